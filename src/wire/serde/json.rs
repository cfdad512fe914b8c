//! Streams a [`Json`] value into and out of serde's data model, with no tree between.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, SerializeMap, SerializeSeq, Serializer};

use crate::wire::json::{Cursor, Next, close, write_double, write_text};
use crate::{DecodeError, DecodeErrorKind, Json, MAX_DEPTH, Number};

/// When any crate in a build turns on serde_json's `arbitrary_precision`, a number arrives as an
/// object with this one key.
pub(super) const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Reads the value that follows [`NUMBER_KEY`].
pub(super) fn number<'de, A: MapAccess<'de>>(object: &mut A) -> Result<Json, A::Error> {
    let is_number =
        |json: &Json| json.as_str().starts_with(|c: char| c == '-' || c.is_ascii_digit());
    let number = object.next_value::<String>()?.parse().ok().filter(is_number);
    number.ok_or_else(|| de::Error::custom("expected a number"))
}

pub(super) fn serialize<S: Serializer>(value: &Json, serializer: S) -> Result<S::Ok, S::Error> {
    Upcoming::<false>(&RefCell::new(Cursor::new(value.as_str()))).serialize(serializer)
}

/// Like [`serialize`], but writes each number as a [`Number`] does, so that none is rounded.
pub(crate) fn serialize_exactly<S: Serializer>(
    value: &Json,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Upcoming::<true>(&RefCell::new(Cursor::new(value.as_str()))).serialize(serializer)
}

/// The value that the cursor stands before.
struct Upcoming<'a, 'j, const IS_EXACT: bool>(&'a RefCell<Cursor<'j>>);

impl<const IS_EXACT: bool> Serialize for Upcoming<'_, '_, IS_EXACT> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut cursor = self.0.borrow_mut();
        match cursor.peek() {
            Next::String => {
                cursor.string(|text| serializer.serialize_str(text)).map_err(invalid)?
            }
            Next::Number if IS_EXACT => {
                Number::from_token(cursor.number().map_err(invalid)?).serialize(serializer)
            }
            Next::Number => serialize_number(cursor.number().map_err(invalid)?, serializer),
            Next::Bool => serializer.serialize_bool(cursor.bool().map_err(invalid)?),
            Next::Null => cursor.null().map_err(invalid).and_then(|()| serializer.serialize_unit()),
            Next::Array => {
                drop(cursor);
                self.array(serializer)
            }
            Next::Object => {
                drop(cursor);
                self.object(serializer)
            }
        }
    }
}

impl<const IS_EXACT: bool> Upcoming<'_, '_, IS_EXACT> {
    fn array<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_seq(None)?;
        let mut has_element = self.0.borrow_mut().first(b']');
        while has_element {
            array.serialize_element(self)?;
            has_element = self.0.borrow_mut().more(b']').map_err(invalid)?;
        }
        array.end()
    }

    fn object<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        let mut has_member = self.0.borrow_mut().first(b'}');
        while has_member {
            let (key, _) = self.0.borrow_mut().key().map_err(invalid)?;
            object.serialize_key(&*key)?;
            object.serialize_value(self)?;
            has_member = self.0.borrow_mut().more(b'}').map_err(invalid)?;
        }
        object.end()
    }
}

#[cold]
fn invalid<E: ser::Error>(error: DecodeError) -> E {
    E::custom(error)
}

fn serialize_number<S: Serializer>(number: &str, serializer: S) -> Result<S::Ok, S::Error> {
    if let Ok(whole) = number.parse() {
        serializer.serialize_u64(whole)
    } else if let Ok(whole @ ..0) = number.parse() {
        serializer.serialize_i64(whole)
    } else if let Some(value) = number.parse().ok().filter(|value: &f64| value.is_finite()) {
        serializer.serialize_f64(value)
    } else {
        Err(ser::Error::custom("a number does not fit a double"))
    }
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
    let mut out = Vec::new();
    deserializer.deserialize_any(Text { out: &mut out, depth: 0 })?;
    out.shrink_to_fit();
    Ok(Json::written(out))
}

/// Appends whatever the format finds, as JSON text.
struct Text<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
}

impl Text<'_> {
    /// The writer for an item of this array or object, after `separator`.
    fn item(&mut self, separator: u8) -> Item<'_> {
        Item(separator, Text { out: self.out, depth: self.depth + 1 })
    }

    fn check_depth<E: de::Error>(&self) -> Result<(), E> {
        if self.depth < MAX_DEPTH { Ok(()) } else { Err(E::custom(DecodeErrorKind::TooDeep)) }
    }

    fn literal<E>(self, text: &str) -> Result<(), E> {
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

struct Item<'a>(u8, Text<'a>);

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.1.out.push(self.0);
        deserializer.deserialize_any(self.1)
    }
}

impl<'de> Visitor<'de> for Text<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.literal("null")
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.literal(if value { "true" } else { "false" })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.literal(itoa::Buffer::new().format(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.literal(itoa::Buffer::new().format(value))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<(), E> {
        self.literal(itoa::Buffer::new().format(value))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<(), E> {
        self.literal(itoa::Buffer::new().format(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        if !value.is_finite() {
            return Err(E::custom("JSON cannot hold NaN or infinity"));
        }
        write_double(value, self.out);
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        write_text(text, self.out);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        self.check_depth()?;
        let start = self.out.len();
        while array.next_element_seed(self.item(b','))?.is_some() {}
        close(self.out, start, *b"[]");
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        let start = self.out.len();
        let mut key_start = start;
        while object.next_key_seed(self.item(b','))?.is_some() {
            let [b',', b'"', key @ .., b'"'] = &self.out[key_start..] else {
                return Err(de::Error::custom("JSON takes only strings as keys"));
            };
            if key_start == start && key == NUMBER_KEY.as_bytes() {
                self.out.truncate(start);
                return self.literal(number(&mut object)?.as_str());
            }
            self.check_depth()?;
            object.next_value_seed(self.item(b':'))?;
            key_start = self.out.len();
        }
        close(self.out, start, *b"{}");
        self.check_depth()
    }
}
