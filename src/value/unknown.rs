use std::fmt;

use crate::{Json, Metadata};

/// The fields of a message that the schema does not have.
///
/// They are written back in the encoding that they came in, and never take on a meaning. `Debug`
/// shows only their names, since nobody knows whether they hold a secret.
#[derive(Clone, Default)]
pub struct UnknownFields(Option<Box<Kept>>);

#[derive(Clone, Default)]
struct Kept {
    json: Metadata,
    protobuf: Vec<u8>,
}

static NO_MEMBERS: Metadata = Metadata::new();

impl UnknownFields {
    /// Whether there are none, in either encoding.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|kept| kept.json.is_empty() && kept.protobuf.is_empty())
    }

    /// The unknown JSON members, in the order that they came in.
    #[inline]
    pub fn json(&self) -> &Metadata {
        self.0.as_ref().map_or(&NO_MEMBERS, |kept| &kept.json)
    }

    /// The unknown JSON members, to change. A key that names a known field is never written.
    pub fn json_mut(&mut self) -> &mut Metadata {
        &mut self.0.get_or_insert_default().json
    }

    /// The unknown JSON member of this name.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.json().get(key)
    }

    /// The unknown protobuf fields, encoded.
    #[inline]
    pub fn protobuf(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |kept| &kept.protobuf)
    }

    #[cfg(feature = "prost")]
    pub(crate) fn protobuf_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0.get_or_insert_default().protobuf
    }
}

impl PartialEq for UnknownFields {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json() && self.protobuf() == other.protobuf()
    }
}

impl Eq for UnknownFields {}

impl fmt::Debug for UnknownFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        list.entries(self.json().keys());
        if !self.protobuf().is_empty() {
            list.entry(&format_args!("<{} bytes of protobuf>", self.protobuf().len()));
        }
        list.finish()
    }
}

/// An enum value that the schema does not have, kept so that it can be written back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unrecognized {
    /// It came as a name, in JSON.
    Name(Box<str>),
    /// It came as a number.
    Number(i32),
}

impl fmt::Display for Unrecognized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.escape_debug().fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}
