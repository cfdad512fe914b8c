//! The parameters of a statement, and the rows of its result.

use std::borrow::Cow;
use std::fmt;

use a2a_forge::Id;
use bytes::Bytes;

use crate::server::store::{Digest, Refusal};

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Integer(i64),
    Text(Cow<'static, str>),
    Bytes(Bytes),
    Digest(Digest),
}

/// Shows nothing, since tokio-postgres logs each parameter at the level `DEBUG`.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

/// Makes the parameters of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::server::store::sql::value::Value::from($value)),*] };
}
pub(super) use values;

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<Cow<'static, str>> for Value {
    fn from(text: Cow<'static, str>) -> Self {
        Self::Text(text)
    }
}

impl From<Bytes> for Value {
    fn from(bytes: Bytes) -> Self {
        Self::Bytes(bytes)
    }
}

/// Others' text is kept as bytes, since PostgreSQL refuses text with a NUL in it.
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl From<Digest> for Value {
    fn from(digest: Digest) -> Self {
        Self::Digest(digest)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The columns of a result, which are taken from left to right.
pub(super) struct Row(pub std::vec::IntoIter<Value>);

impl Row {
    pub fn optional(&mut self) -> Option<i64> {
        if let Some(Value::Integer(number)) = self.0.next() { Some(number) } else { None }
    }

    pub fn integer<T: TryFrom<i64>>(&mut self) -> Result<T, Refusal> {
        self.optional().and_then(|number| number.try_into().ok()).ok_or(Refusal::Damaged)
    }

    pub fn bytes(&mut self) -> Result<Bytes, Refusal> {
        if let Some(Value::Bytes(bytes)) = self.0.next() {
            Ok(bytes)
        } else {
            Err(Refusal::Damaged)
        }
    }

    pub fn digest(&mut self) -> Result<Digest, Refusal> {
        self.bytes()?[..].try_into().map(Digest).map_err(|_| Refusal::Damaged)
    }

    pub fn text(&mut self) -> Result<Id, Refusal> {
        str::from_utf8(&self.bytes()?).map(Id::from).map_err(|_| Refusal::Damaged)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parameter_cannot_reach_a_log() {
        assert!(!format!("{:?}", values!["hunter2"]).contains("hunter2"));
    }
}
