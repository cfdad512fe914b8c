//! Gets JSON text out of a serde deserializer, and the digits of a number into a serializer.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Codec, Error, Reader};
use crate::value::NumberRepr;
use crate::{Integer, Json, Number};

/// For a newtype of this name, serde_json yields a map with one entry: the value's own text.
const RAW_VALUE_NAME: &str = "$serde_json::private::RawValue";

/// Decodes a value with the codec `C`.
pub fn deserialize<'de, C: Codec, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<C::Value, D::Error> {
    let text = deserializer.deserialize_newtype_struct(RAW_VALUE_NAME, TextVisitor)?;
    C::decode(&mut Reader::new(&text)).map_err(Error::into_serde)
}

/// Unlike `RawValue`, this also works in other formats and inside serde's own buffers.
struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<String, A::Error> {
        map.next_key::<IgnoredAny>()?;
        map.next_value()
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<String, D::Error> {
        Ok(Json::deserialize(inner)?.to_string())
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            NumberRepr::Integer(integer) => serializer.serialize_i64(*integer),
            NumberRepr::Double(double) => serializer.serialize_f64(*double),
            NumberRepr::Text(text) => match text.parse() {
                Ok(integer) => serializer.serialize_u64(integer),
                Err(_) => {
                    let digits: &RawValue =
                        serde_json::from_str(text).map_err(ser::Error::custom)?;
                    digits.serialize(serializer)
                }
            },
        }
    }
}

impl Serialize for Integer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Number::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize::<Self, D>(deserializer)
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize::<Self, D>(deserializer)
    }
}
