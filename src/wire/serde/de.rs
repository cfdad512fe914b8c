use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::json::NUMBER_KEY;
use crate::path::Trail;
use crate::wire::shape::Seen;
use crate::wire::value::next_element;
use crate::wire::{Key, Read, Scalar, Shape, Source, Value};
use crate::{DecodeErrorKind as Kind, Json, MAX_DEPTH, Map};

pub fn deserialize<'de, V: Value, D: Deserializer<'de>>(deserializer: D) -> Result<V, D::Error> {
    let mut value = V::default();
    Required(&mut value, &Place { trail: Trail::Root, depth: 0 }).deserialize(deserializer)?;
    Ok(value)
}

/// Where a value stands.
struct Place<'a> {
    trail: Trail<'a>,
    /// How many messages are open.
    depth: usize,
}

impl Place<'_> {
    fn key<'a>(&'a self, key: &'a str) -> Place<'a> {
        Place { trail: Trail::Key(&self.trail, key), depth: self.depth }
    }

    #[cold]
    fn error<E: Error>(&self, kind: Kind) -> E {
        E::custom(format_args!("{}: {kind}", self.trail.to_path()))
    }

    /// Serde's own message for this would quote the value, which may be a secret.
    #[cold]
    fn mismatch<T, E: Error>(&self, expected: &'static str, found: &'static str) -> Result<T, E> {
        Err(self.error(Kind::Mismatch { expected, found }))
    }
}

/// A value in a place where `null` cannot mean "unset".
struct Required<'a, V>(&'a mut V, &'a Place<'a>);

impl<'de, V: Value> DeserializeSeed<'de> for Required<'_, V> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0.read(Input(deserializer, self.1, PhantomData))? {
            true => Ok(()),
            false => self.1.mismatch(V::EXPECTED, "null"),
        }
    }
}

/// The value of one field of a message.
struct FieldOf<'a, M>(&'a mut M, usize, &'a Place<'a>);

impl<'de, M: Shape> DeserializeSeed<'de> for FieldOf<'_, M> {
    type Value = bool;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        self.0.read_field(self.1, Input(deserializer, self.2, PhantomData))
    }
}

struct Input<'a, 'de, D>(D, &'a Place<'a>, PhantomData<&'de ()>);

impl<'de, D: Deserializer<'de>> Source for Input<'_, 'de, D> {
    type Error = D::Error;

    #[inline]
    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self> {
        self.0.deserialize_any(Visit(Leaf(value), self.1))
    }

    fn json(self, value: &mut Json) -> Read<Self> {
        *value = super::json::deserialize(self.0)?;
        Ok(true)
    }

    #[inline]
    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self> {
        self.0.deserialize_any(Visit(list, self.1))
    }

    #[inline]
    fn map<K: Key, V: Value>(self, map: &mut Map<K, V>) -> Read<Self> {
        self.0.deserialize_any(Visit(map, self.1))
    }

    #[inline]
    fn message<M: Shape>(self, message: &mut M) -> Read<Self> {
        self.0.deserialize_any(Visit(Fields(message), self.1))
    }
}

/// What is being filled. Each kind takes some JSON types and refuses the others.
trait Target<'de>: Sized {
    const EXPECTED: &'static str;

    fn text(self, _text: &str) -> Option<()> {
        None
    }

    fn number(self, _number: &str) -> Option<()> {
        None
    }

    fn bool(self, _value: bool) -> Option<()> {
        None
    }

    fn array<A: SeqAccess<'de>>(self, _array: A, at: &Place<'_>) -> Result<(), A::Error> {
        at.mismatch(Self::EXPECTED, "an array")
    }

    fn object<A: MapAccess<'de>>(self, _object: A, at: &Place<'_>) -> Result<(), A::Error> {
        at.mismatch(Self::EXPECTED, "an object")
    }
}

struct Leaf<'a, T>(&'a mut T);

impl<'de, T: Scalar> Target<'de> for Leaf<'_, T> {
    const EXPECTED: &'static str = T::FORM;

    #[inline]
    fn text(self, text: &str) -> Option<()> {
        T::from_text(text).map(|value| *self.0 = value)
    }

    fn number(self, number: &str) -> Option<()> {
        T::from_number(number).map(|value| *self.0 = value)
    }

    fn bool(self, value: bool) -> Option<()> {
        T::from_bool(value).map(|value| *self.0 = value)
    }

    #[cold]
    fn object<A: MapAccess<'de>>(self, mut object: A, at: &Place<'_>) -> Result<(), A::Error> {
        if object.next_key::<String>()?.as_deref() != Some(NUMBER_KEY) {
            return at.mismatch(T::FORM, "an object");
        }
        let number = super::json::number(&mut object)?;
        self.number(number.as_str()).map_or_else(|| at.mismatch(T::FORM, "a number"), Ok)
    }
}

impl<'de, T: Value> Target<'de> for &mut Vec<T> {
    const EXPECTED: &'static str = Vec::<T>::EXPECTED;

    fn array<A: SeqAccess<'de>>(self, mut array: A, at: &Place<'_>) -> Result<(), A::Error> {
        loop {
            let at = Place { trail: Trail::Index(&at.trail, self.len()), depth: at.depth };
            if array.next_element_seed(Element(self, &at))?.is_none() {
                return Ok(());
            }
        }
    }
}

/// The next element of a list, read in place.
struct Element<'a, T>(&'a mut Vec<T>, &'a Place<'a>);

impl<'de, T: Value> DeserializeSeed<'de> for Element<'_, T> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        Required(next_element(self.0), self.1).deserialize(deserializer)
    }
}

impl<'de, K: Key, V: Value> Target<'de> for &mut Map<K, V> {
    const EXPECTED: &'static str = Map::<K, V>::EXPECTED;

    fn object<A: MapAccess<'de>>(self, mut object: A, at: &Place<'_>) -> Result<(), A::Error> {
        while let Some(key) = object.next_key()? {
            read_entry(self, key, &mut object, at)?;
        }
        Ok(())
    }
}

fn read_entry<'de, K: Key, V: Value, A: MapAccess<'de>>(
    map: &mut Map<K, V>,
    key: String,
    object: &mut A,
    at: &Place<'_>,
) -> Result<(), A::Error> {
    let key = K::from_key(key).or_else(|expected| at.mismatch(expected, "another key"))?;
    let mut value = V::default();
    let spelled = key.to_key();
    if map.contains_key(&key) {
        return Err(at.key(&spelled).error(Kind::Duplicate));
    }
    object.next_value_seed(Required(&mut value, &at.key(&spelled)))?;
    map.push(key, value);
    Ok(())
}

struct Fields<'a, M>(&'a mut M);

impl<'de, M: Shape> Target<'de> for Fields<'_, M> {
    const EXPECTED: &'static str = M::EXPECTED;

    fn array<A: SeqAccess<'de>>(self, array: A, at: &Place<'_>) -> Result<(), A::Error> {
        let Some(list) = M::BARE_LIST else { return at.mismatch(M::EXPECTED, "an array") };
        let array = serde::de::value::SeqAccessDeserializer::new(array);
        FieldOf(self.0, list, at).deserialize(array).map(drop)
    }

    fn object<A: MapAccess<'de>>(self, mut object: A, at: &Place<'_>) -> Result<(), A::Error> {
        if at.depth == MAX_DEPTH {
            return Err(at.error(Kind::TooDeep));
        }
        let mut seen = Seen::<M>::new();
        while let Some(key) = object.next_key_seed(FieldKey::<M>(PhantomData))? {
            match key {
                Ok(index) => {
                    let at = Place { depth: at.depth + 1, ..at.key(M::FIELDS[index].name) };
                    let is_set = object.next_value_seed(FieldOf(self.0, index, &at))?;
                    seen.note(index, is_set).map_err(|kind| at.error(kind))?;
                }
                Err(key) => read_entry(self.0.unknown_mut().json_mut(), key, &mut object, at)?,
            }
        }
        Ok(())
    }
}

/// Reads a key as the index of a field, or else as its text.
struct FieldKey<M>(PhantomData<M>);

impl<'de, M: Shape> DeserializeSeed<'de> for FieldKey<M> {
    type Value = Result<usize, String>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<M: Shape> Visitor<'_> for FieldKey<M> {
    type Value = Result<usize, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field name")
    }

    #[inline]
    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        Ok(M::field_index(key).ok_or_else(|| key.to_owned()))
    }
}

/// Hands whatever the format finds to a [`Target`], and says whether it was more than `null`.
struct Visit<'a, T>(T, &'a Place<'a>);

impl<'de, T: Target<'de>> Visit<'_, T> {
    #[inline]
    fn leaf<E: Error>(
        self,
        found: &'static str,
        take: impl FnOnce(T) -> Option<()>,
    ) -> Result<bool, E> {
        match take(self.0) {
            Some(()) => Ok(true),
            None => self.1.mismatch(T::EXPECTED, found),
        }
    }
}

impl<'de, T: Target<'de>> Visitor<'de> for Visit<'_, T> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_none<E: Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<bool, E> {
        self.leaf("a boolean", |target| target.bool(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<bool, E> {
        self.leaf("a number", |target| target.number(itoa::Buffer::new().format(value)))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<bool, E> {
        self.leaf("a number", |target| target.number(itoa::Buffer::new().format(value)))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<bool, E> {
        self.leaf("a number", |target| target.number(zmij::Buffer::new().format(value)))
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<bool, E> {
        self.leaf("a string", |target| target.text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<bool, A::Error> {
        self.0.array(array, self.1).map(|()| true)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<bool, A::Error> {
        self.0.object(object, self.1).map(|()| true)
    }
}
