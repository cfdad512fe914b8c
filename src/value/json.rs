use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiter::Jiter;

use crate::{DecodeError, wire};

/// Any JSON value, held as checked text on one line.
///
/// Nothing in it is reinterpreted: `20.0` stays `20.0` and a 64-bit integer stays exact. Two values
/// are equal when their text is, so the order of keys counts. The default is `null`.
///
/// `From<&str>` makes a JSON string; `str::parse` reads JSON text.
///
/// ```
/// use a2a_forge::Json;
///
/// let order: Json = r#"{ "price": 20.0 }"#.parse()?;
/// assert_eq!(order.as_str(), r#"{"price":20.0}"#);
/// assert_eq!(Json::from("hi").as_str(), r#""hi""#);
/// # Ok::<(), a2a_forge::DecodeError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(Cow<'static, str>);

impl Json {
    /// The value `null`.
    pub const NULL: Self = Self(Cow::Borrowed("null"));

    /// Wraps text that is known to be compact JSON within the depth limit.
    #[inline]
    pub(crate) fn trusted(text: String) -> Self {
        Self(Cow::Owned(text))
    }

    /// Like [`Self::trusted`], for text that this crate wrote into a byte buffer.
    pub(crate) fn written(text: Vec<u8>) -> Self {
        Self::trusted(wire::json::into_text(text))
    }

    /// Adds the items of an array to this array, or the members of an object to this object.
    #[cfg(feature = "prost")]
    pub(crate) fn append(&mut self, more: &Self) {
        let [is_empty, more_is_empty] = [&*self, more].map(|json| json.0.len() == "[]".len());
        if !more_is_empty {
            let text = self.0.to_mut();
            text.pop();
            text.extend([if is_empty { "" } else { "," }, &more.0[1..]]);
        }
    }

    /// The JSON text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        *self == Self::NULL
    }

    /// The content of a JSON string, or `None` for any other value.
    pub fn to_text(&self) -> Option<String> {
        Jiter::new(self.0.as_bytes()).next_str().ok().map(str::to_owned)
    }

    /// The members of a JSON object, or `None` for any other value and for repeated keys.
    pub fn to_object(&self) -> Option<crate::Metadata> {
        wire::json::read(self.0.as_bytes()).ok()
    }
}

#[cfg(feature = "serde")]
impl Json {
    /// Serialises a value, such as a struct of yours or a `serde_json::Value`.
    ///
    /// It is an error if the value holds NaN or infinity, which JSON does not have.
    pub fn new<T: serde::Serialize + ?Sized>(value: &T) -> Result<Self, JsonError> {
        let text = serde_json::to_vec(&super::finite::Finite(value)).map_err(JsonError)?;
        wire::json::read(&text).map_err(|error| JsonError(serde::ser::Error::custom(error.kind())))
    }

    /// Deserialises the value, into a type that may borrow from it.
    pub fn parse<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T, JsonError> {
        serde_json::from_str(&self.0).map_err(JsonError)
    }
}

/// A Rust value could not be turned into [`Json`], or the other way round.
#[cfg(feature = "serde")]
#[derive(Debug)]
pub struct JsonError(serde_json::Error);

#[cfg(feature = "serde")]
impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(feature = "serde")]
impl std::error::Error for JsonError {}

#[cfg(feature = "serde")]
impl TryFrom<serde_json::Value> for Json {
    type Error = JsonError;

    fn try_from(value: serde_json::Value) -> Result<Self, JsonError> {
        Self::new(&value)
    }
}

impl Default for Json {
    #[inline]
    fn default() -> Self {
        Self::NULL
    }
}

impl FromStr for Json {
    type Err = DecodeError;

    fn from_str(text: &str) -> Result<Self, DecodeError> {
        wire::json::read(text.as_bytes())
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let mut out = Vec::new();
        wire::json::write_text(text, &mut out);
        out.shrink_to_fit();
        Self::written(out)
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

macro_rules! from_literal {
    ($($type:ty),*) => {$(
        impl From<$type> for Json {
            fn from(value: $type) -> Self {
                Self::trusted(value.to_string())
            }
        }
    )*};
}
from_literal!(bool, i32, i64, u32, u64, usize);

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
