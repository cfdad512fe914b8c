//! The codecs of scalars, collections and the user's own types.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use super::{Codec, Encoded, Error, Fit, MapCodec, Probe, Reader};
use crate::wire::json::{Next, read_opaque};
use crate::{Integer, Json, Metadata, Number};

/// Implements [`Codec`] for a type whose `Serialize` is exact.
macro_rules! impl_scalar {
    ($($type:ty: $kind:ident, $expected:literal, |$reader:ident| $decode:expr;)*) => {$(
        impl Codec for $type {
            type Value = Self;

            fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
                probe.fit_kind(Next::$kind)
            }

            fn decode($reader: &mut Reader<'_>) -> Result<Self, Error> {
                $reader.expect(Next::$kind, $expected)?;
                $decode
            }

            fn encode<S: Serializer>(value: &Self, serializer: S) -> Result<S::Ok, S::Error> {
                value.serialize(serializer)
            }
        }
    )*};
}

impl_scalar! {
    (): Null, "null", |reader| Ok(reader.cursor.null()?);
    bool: Bool, "a boolean", |reader| Ok(reader.cursor.bool()?);
    String: String, "a string", |reader| reader.read_string(str::to_owned);
    Number: Number, "a number", |reader| Ok(Number::from_token(reader.cursor.number()?));
    Integer: Number, "an integer", |reader| {
        let integer = Number::decode(reader)?.to_integer();
        integer.ok_or_else(|| Error::violation("type", "expected an integer"))
    };
    f64: Number, "a number", |reader| {
        let double = reader.cursor.number()?.parse().ok().filter(|double: &f64| double.is_finite());
        double.ok_or_else(|| Error::violation("format", "out of the range of f64"))
    };
}

macro_rules! impl_integer {
    ($($type:ty),*) => {
        impl_scalar! {$(
            $type: Number, "an integer", |reader| {
                let integer = Integer::decode(reader)?.as_i128().and_then(|wide| wide.try_into().ok());
                let reason = concat!("out of the range of ", stringify!($type));
                integer.ok_or_else(|| Error::violation("format", reason))
            };
        )*}
    };
}
impl_integer!(i8, i16, i32, i64, u8, u16, u32, u64);

impl Codec for Json {
    type Value = Self;

    fn measure_fit(_: &Probe<'_>) -> Option<Fit> {
        Some(Fit::CATCH_ALL)
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(read_opaque(&mut reader.cursor)?)
    }

    fn encode<S: Serializer>(value: &Self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::wire::serde::serialize_exactly(value, serializer)
    }
}

/// The codec of a type of the user's, which is its own `Serialize` and `Deserialize`.
pub struct Serde<T>(PhantomData<T>);

impl<T: Serialize + DeserializeOwned + 'static> Codec for Serde<T> {
    type Value = T;

    fn measure_fit(_: &Probe<'_>) -> Option<Fit> {
        Some(Fit::UNTAGGED)
    }

    fn decode(reader: &mut Reader<'_>) -> Result<T, Error> {
        serde_json::from_str(reader.skip_value()?).map_err(|error| Error::new(error.to_string()))
    }

    fn encode<S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value.serialize(serializer)
    }
}

impl<C: Codec> Codec for Box<C> {
    type Value = Box<C::Value>;

    fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
        C::measure_fit(probe)
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self::Value, Error> {
        C::decode(reader).map(Box::new)
    }

    fn encode<S: Serializer>(value: &Self::Value, serializer: S) -> Result<S::Ok, S::Error> {
        C::encode(value, serializer)
    }
}

impl<C: Codec> Codec for Option<C> {
    type Value = Option<C::Value>;

    fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
        probe.fit_kind(Next::Null).or_else(|| C::measure_fit(probe))
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self::Value, Error> {
        match reader.cursor.peek() {
            Next::Null => <()>::decode(reader).map(|()| None),
            _ => C::decode(reader).map(Some),
        }
    }

    fn encode<S: Serializer>(value: &Self::Value, serializer: S) -> Result<S::Ok, S::Error> {
        value.as_ref().map(Encoded::<C>).serialize(serializer)
    }
}

impl<C: Codec> Codec for Vec<C> {
    type Value = Vec<C::Value>;

    fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
        probe.fit_kind(Next::Array)
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self::Value, Error> {
        let mut elements = Vec::new();
        reader
            .read_elements(&mut |reader, _| C::decode(reader).map(|value| elements.push(value)))?;
        Ok(elements)
    }

    fn encode<S: Serializer>(value: &Self::Value, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(value.iter().map(Encoded::<C>))
    }
}

/// Implements [`Codec`] for the tuple of the listed elements, and for each shorter one.
macro_rules! impl_tuples {
    ([$($codec:ident $index:tt)*]) => {};
    ([$($codec:ident $index:tt)*] $next_codec:ident $next_index:tt $($rest:tt)*) => {
        impl_tuples!(@impl $($codec $index)* $next_codec $next_index);
        impl_tuples!([$($codec $index)* $next_codec $next_index] $($rest)*);
    };
    (@impl $($codec:ident $index:tt)*) => {
        impl<$($codec: Codec),*> Codec for ($($codec,)*) {
            type Value = ($($codec::Value,)*);

            fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
                probe.fit_kind(Next::Array)
            }

            fn decode(reader: &mut Reader<'_>) -> Result<Self::Value, Error> {
                let mut elements = ($(None::<$codec::Value>,)*);
                reader.read_elements(&mut |reader, index| match index {
                    $($index => $codec::decode(reader).map(|value| elements.$index = Some(value)),)*
                    _ => Err(Error::violation("maxItems", "the array has too many elements")),
                })?;
                let too_short = || Error::violation("minItems", "the array has too few elements");
                Ok(($(elements.$index.ok_or_else(too_short)?,)*))
            }

            fn encode<S: Serializer>(value: &Self::Value, serializer: S) -> Result<S::Ok, S::Error> {
                ($(Encoded::<$codec>(&value.$index),)*).serialize(serializer)
            }
        }
    };
}
impl_tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

macro_rules! impl_map {
    ($([$($parameter:ident)?] $codec:ty => $map:ty, $item:ty;)*) => {$(
        impl<$($parameter: Codec)?> MapCodec for $codec {
            type Item = $item;

            fn insert(map: &mut $map, key: &str, item: <$item as Codec>::Value) -> bool {
                map.insert(key.to_owned(), item).is_none()
            }

            fn iter(map: &$map) -> impl Iterator<Item = (&String, &<$item as Codec>::Value)> {
                map.iter()
            }
        }

        impl<$($parameter: Codec)?> Codec for $codec {
            type Value = $map;

            fn measure_fit(probe: &Probe<'_>) -> Option<Fit> {
                probe.fit_object(&[], &[])
            }

            fn decode(reader: &mut Reader<'_>) -> Result<$map, Error> {
                let mut map = <$map>::new();
                reader.read_members(&mut |reader, key| reader.read_entry::<Self>(&mut map, key))?;
                Ok(map)
            }

            fn encode<S: Serializer>(map: &$map, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(map.iter().map(|(key, item)| (key, Encoded::<$item>(item))))
            }
        }
    )*};
}

impl_map! {
    [] Metadata => Metadata, Json;
    [C] BTreeMap<String, C> => BTreeMap<String, C::Value>, C;
}
