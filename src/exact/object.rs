//! Objects with declared properties.

use serde::ser::{SerializeMap, Serializer};

use super::{Codec, Encoded, Error, Fit, Literal, Probe, Reader};
use crate::Json;
use crate::wire::json::Next;

/// A property that has a field. Its constructors correspond to the methods of [`Reader`].
pub struct Property {
    key: &'static str,
    is_required: bool,
    measure_fit: fn(&Probe<'_>) -> Option<Fit>,
}

#[allow(missing_docs, reason = "the methods of `Reader` with these names describe them")]
impl Property {
    pub const fn required<C: Codec>(key: &'static str) -> Self {
        Self { is_required: true, ..Self::optional::<C>(key) }
    }

    pub const fn optional<C: Codec>(key: &'static str) -> Self {
        Self { key, is_required: false, measure_fit: C::measure_fit }
    }

    pub const fn nullable<C: Codec>(key: &'static str) -> Self {
        Self::optional::<Option<C>>(key)
    }

    pub const fn conditional<C: Codec>(key: &'static str) -> Self {
        Self::optional::<Json>(key)
    }
}

/// A property with one value. It has no field, and is always written.
pub struct Constant {
    key: &'static str,
    value: Literal,
    is_required: bool,
}

impl Constant {
    /// One that an object must have.
    pub const fn required(key: &'static str, value: Literal) -> Self {
        Self { key, value, is_required: true }
    }

    /// A tag that an object may omit.
    pub const fn optional(key: &'static str, value: Literal) -> Self {
        Self { key, value, is_required: false }
    }
}

/// The codec of a map, which holds a whole object or its undeclared properties.
pub trait MapCodec: Codec<Value: Default> {
    /// The codec of the map's values.
    type Item: Codec;

    /// Adds an entry, and returns whether `key` is new.
    fn insert(map: &mut Self::Value, key: &str, item: <Self::Item as Codec>::Value) -> bool;

    /// The entries.
    fn iter(map: &Self::Value) -> impl Iterator<Item = (&String, &<Self::Item as Codec>::Value)>;
}

impl Probe<'_> {
    /// The fit of an object. A constant with another value excludes the type.
    pub fn fit_object(&self, constants: &[Constant], properties: &[Property]) -> Option<Fit> {
        let mut fit = self.fit_kind(Next::Object)?;
        let Some(members) = &self.members else { return Some(fit) };
        let mut missing_count = constants.iter().filter(|constant| constant.is_required).count()
            + properties.iter().filter(|property| property.is_required).count();
        for (key, value) in members {
            let is_required = if let Some(constant) =
                constants.iter().find(|constant| constant.key == key)
            {
                value.fit_literal(constant.value)?;
                fit.is_untagged = false;
                constant.is_required
            } else if let Some(property) = properties.iter().find(|property| property.key == key) {
                fit.violation_count += usize::from((property.measure_fit)(value).is_none());
                property.is_required
            } else {
                fit.undeclared_count += 1;
                false
            };
            missing_count = missing_count.saturating_sub(is_required.into());
        }
        fit.violation_count += missing_count;
        Some(fit)
    }
}

/// The methods that are named for a property's presence return whether they consumed the value. If
/// not, it belongs with the undeclared properties.
impl Reader<'_> {
    /// Reads an object: checks `constants`, and calls `read_member` for every other member.
    pub fn read_object(
        &mut self,
        constants: &[Constant],
        read_member: &mut dyn FnMut(&mut Self, &str) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut is_present = vec![false; constants.len()];
        self.read_members(&mut |reader, key| {
            if let Some(index) = constants.iter().position(|constant| constant.key == key) {
                is_present[index] = true;
                let expected = constants[index].value;
                let mismatch = || Error::violation("const", format!("expected {expected}"));
                return Probe::read(reader)?.fit_literal(expected).map(drop).ok_or_else(mismatch);
            }
            match read_member(reader, key)? {
                true => Ok(()),
                false if reader.cursor.peek() == Next::Null => {
                    Err(Error::violation("type", "null is not allowed"))
                }
                false => Err(Error::violation("additionalProperties", "no such property")),
            }
        })?;
        let mut constants = constants.iter().zip(is_present);
        match constants.find(|(constant, is_present)| constant.is_required && !is_present) {
            Some((constant, _)) => Err(Error::missing_property(constant.key)),
            None => Ok(()),
        }
    }

    /// Reads a property that the object must have.
    pub fn required<C: Codec>(&mut self, field: &mut Option<C::Value>) -> Result<bool, Error> {
        field.replace(C::decode(self)?).map_or(Ok(true), |_| Err(Error::duplicate_key()))
    }

    /// Reads an optional property. Agents send `null` for those, whatever their schema allows.
    pub fn optional<C: Codec>(&mut self, field: &mut Option<C::Value>) -> Result<bool, Error> {
        match self.cursor.peek() {
            Next::Null => self.conditional::<C>(field),
            _ => self.required::<C>(field),
        }
    }

    /// Reads an optional property for which `null` and absent are the same.
    pub fn nullable<C: Codec>(&mut self, field: &mut Option<C::Value>) -> Result<bool, Error> {
        match self.cursor.peek() {
            Next::Null => self.skip_value().map(|_| true),
            _ => self.required::<C>(field),
        }
    }

    /// Reads a property that has its type only under a condition, and may be anything otherwise.
    pub fn conditional<C: Codec>(&mut self, field: &mut Option<C::Value>) -> Result<bool, Error> {
        let Ok(value) = self.try_decode(C::decode)? else { return Ok(false) };
        field.replace(value).map_or(Ok(true), |_| Err(Error::duplicate_key()))
    }

    /// Reads the value of `key` into a map.
    pub fn read_entry<C: MapCodec>(&mut self, map: &mut C::Value, key: &str) -> Result<(), Error> {
        let is_new = C::insert(map, key, C::Item::decode(self)?);
        if is_new { Ok(()) } else { Err(Error::duplicate_key()) }
    }
}

/// Writes an object with declared properties.
pub struct ObjectWriter<S: Serializer> {
    map: S::SerializeMap,
    /// Recorded only if there are undeclared properties, which must not repeat one.
    written_keys: Option<Vec<&'static str>>,
}

impl<S: Serializer> ObjectWriter<S> {
    /// Opens the object, and writes `constants`.
    pub fn new(serializer: S, constants: &[Constant], has_extra: bool) -> Result<Self, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        constants
            .iter()
            .try_for_each(|constant| map.serialize_entry(constant.key, &constant.value))?;
        let keys = constants.iter().map(|constant| constant.key);
        Ok(Self { map, written_keys: has_extra.then(|| keys.collect()) })
    }

    /// Writes a field, if it has a value.
    pub fn write_field<C: Codec>(
        &mut self,
        key: &'static str,
        value: Option<&C::Value>,
    ) -> Result<(), S::Error> {
        let Some(value) = value else { return Ok(()) };
        self.written_keys.iter_mut().for_each(|keys| keys.push(key));
        self.map.serialize_entry(key, &Encoded::<C>(value))
    }

    /// Writes the undeclared properties. A field wins over an entry with its key.
    pub fn write_extra<C: MapCodec>(&mut self, extra: &C::Value) -> Result<(), S::Error> {
        let written_keys = self.written_keys.as_deref().unwrap_or_default();
        C::iter(extra)
            .filter(|(key, _)| !written_keys.contains(&key.as_str()))
            .try_for_each(|(key, item)| self.map.serialize_entry(key, &Encoded::<C::Item>(item)))
    }

    /// Closes the object.
    pub fn finish(self) -> Result<S::Ok, S::Error> {
        self.map.end()
    }
}
