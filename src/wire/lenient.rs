//! Reading JSON that departs from ProtoJSON in the ways that `[lenient]` of `schema/wire.toml` lists.
//!
//! It parses each level separately, so it runs only where the strict reader was not enough.

use super::shape::Seen;
use super::{Key, Read, Scalar, Shape, Source, Value, inspect, json};
use crate::{DecodeError, FindingKind, Json, Map, Metadata};

/// A departure from ProtoJSON that is accepted for one message. Fields are indexes of `FIELDS`.
#[derive(PartialEq, Eq)]
pub enum Tolerance {
    /// Another key of the field.
    Alias(usize, &'static str),
    /// The key of an object whose members are read as the message's own.
    InlinedKey(&'static str),
    /// The field that a bare string stands for.
    BareString(usize),
    /// The oneof member that an object with these keys stands for.
    Unwrapped(usize, &'static [&'static str]),
    /// A field that stays unset if its value is invalid.
    IgnoredIfInvalid(usize),
}

/// An error is that of the strict reader, which has the position.
pub(crate) fn read<M: Shape>(document: &[u8]) -> Result<M, DecodeError> {
    let strict = json::read::<M>(document);
    if strict.as_ref().is_ok_and(|message| !has_unknown_names(message)) {
        return strict;
    }
    let lenient = json::read::<Json>(document).ok().and_then(|root| read_required(&root).ok());
    lenient.map_or(strict, Ok)
}

fn has_unknown_names(message: &impl Value) -> bool {
    inspect::findings(message).iter().any(|finding| {
        matches!(finding.kind, FindingKind::UnknownEnumName | FindingKind::UnknownField { .. })
    })
}

struct Invalid;

struct Input<'a>(&'a Json);

impl Input<'_> {
    fn read_strictly<V: Value>(&self) -> Result<V, Invalid> {
        json::read(self.0.as_str().as_bytes()).map_err(|_| Invalid)
    }

    fn starts_with(&self, opening: char) -> bool {
        self.0.as_str().starts_with(opening)
    }
}

fn read_required<V: Value>(json: &Json) -> Result<V, Invalid> {
    let mut value = V::default();
    value.read(Input(json))?.then_some(value).ok_or(Invalid)
}

impl Source for Input<'_> {
    type Error = Invalid;

    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self> {
        if self.0.is_null() {
            return Ok(false);
        }
        *value = match self.0.to_text() {
            Some(text) => T::from_lenient_text(&text).ok_or(Invalid)?,
            // A version that is written as a number.
            None if self.0.as_str().contains('.') && self.0.as_str().parse::<f64>().is_ok() => {
                self.read_strictly().or_else(|_| T::from_text(self.0.as_str()).ok_or(Invalid))?
            }
            None => self.read_strictly()?,
        };
        Ok(true)
    }

    fn json(self, value: &mut Json) -> Read<Self> {
        value.clone_from(self.0);
        Ok(true)
    }

    /// A single value is read as a list of one.
    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self> {
        if self.0.is_null() {
            return Ok(false);
        }
        *list = match self.starts_with('[') {
            true => {
                let elements: Vec<Json> = self.read_strictly()?;
                elements.iter().map(read_required).collect::<Result<_, _>>()?
            }
            false => vec![read_required(self.0)?],
        };
        Ok(true)
    }

    fn map<K: Key, V: Value>(self, map: &mut Map<K, V>) -> Read<Self> {
        if self.0.is_null() {
            return Ok(false);
        }
        for (key, value) in self.read_strictly::<Map<K, Json>>()? {
            map.insert(key, read_required::<V>(&value)?);
        }
        Ok(true)
    }

    fn message<M: Shape>(self, message: &mut M) -> Read<Self> {
        if self.0.is_null() {
            return Ok(false);
        }
        let bare_field = match self.starts_with('[') {
            true => M::BARE_LIST,
            false => M::TOLERANCES.iter().find_map(|tolerance| match tolerance {
                Tolerance::BareString(index) if self.starts_with('"') => Some(*index),
                _ => None,
            }),
        };
        if let Some(index) = bare_field {
            return message.read_field(index, self);
        }
        let mut members: Metadata = self.read_strictly()?;
        if let Some(index) = find_unwrapped::<M>(&members) {
            return message.read_field(index, self);
        }
        for tolerance in M::TOLERANCES {
            if let Tolerance::InlinedKey(key) = tolerance
                && let Some(inlined) = members.get(*key).and_then(Json::to_object)
            {
                members.remove(*key);
                members.extend(inlined);
            }
        }
        read_members(message, &members).map(|()| true)
    }
}

fn find_unwrapped<M: Shape>(members: &Metadata) -> Option<usize> {
    let index = M::TOLERANCES.iter().find_map(|tolerance| match tolerance {
        Tolerance::Unwrapped(index, keys) if keys.iter().all(|&key| members.contains_key(key)) => {
            Some(*index)
        }
        _ => None,
    })?;
    members.keys().all(|key| M::field_index(key).is_none()).then_some(index)
}

fn find_alias<M: Shape>(key: &str, members: &Metadata) -> Option<usize> {
    let index = M::TOLERANCES.iter().find_map(|tolerance| match tolerance {
        Tolerance::Alias(index, alias) if *alias == key => Some(*index),
        _ => None,
    })?;
    members.keys().all(|key| M::field_index(key) != Some(index)).then_some(index)
}

fn read_members<M: Shape>(message: &mut M, members: &Metadata) -> Result<(), Invalid> {
    let mut seen = Seen::<M>::new();
    for (key, value) in members {
        // A failed read leaves its field half set, so it is first tried on another message.
        let is_valid = |&index: &usize| M::default().read_field(index, Input(value)).is_ok();
        let index = M::field_index(key).or_else(|| find_alias::<M>(key, members).filter(is_valid));
        match index {
            Some(index)
                if M::TOLERANCES.contains(&Tolerance::IgnoredIfInvalid(index))
                    && !is_valid(&index) => {}
            Some(index) => {
                let is_set = message.read_field(index, Input(value))?;
                seen.note(index, is_set).map_err(|_| Invalid)?;
            }
            None => _ = message.unknown_mut().json_mut().insert(key.as_str(), value.clone()),
        }
    }
    Ok(())
}
