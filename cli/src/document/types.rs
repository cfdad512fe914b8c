//! Every message of A2A 1.0, by its name.

use std::any::Any;

use a2a_forge::legacy::{self, Converted};
use a2a_forge::wire::Field;
use a2a_forge::{Document, Finding, for_each_message, prost};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Version;

type Read = Result<Converted<Box<dyn AnyMessage>>, legacy::Error>;
type ReadProtobuf = Result<Box<dyn AnyMessage>, prost::DecodeError>;

#[derive(Clone, Copy)]
pub struct Type {
    pub name: &'static str,
    fields: &'static [Field],
    field_index: fn(&str) -> Option<usize>,
    read_json: fn(&[u8], Version) -> Read,
    read_protobuf: fn(&[u8]) -> ReadProtobuf,
}

macro_rules! types {
    ($($message:ty),*) => { &[$(Type::of::<$message>()),*] };
}

impl Type {
    pub const ALL: &[Self] = for_each_message!(types);

    const fn of<T: Document + prost::Message>() -> Self {
        Self {
            name: T::NAME,
            fields: T::FIELDS,
            field_index: T::field_index,
            read_json: |json, version| {
                let Converted { value, losses } = match version {
                    Version::Current => Converted { value: T::from_json(json)?, losses: vec![] },
                    Version::Legacy => legacy::from_json::<T>(json)?,
                };
                Ok(Converted { value: Box::new(value), losses })
            },
            read_protobuf: |bytes| Ok(Box::new(T::decode(bytes)?)),
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|type_| type_.name.eq_ignore_ascii_case(name))
    }

    /// Parses `--type`.
    pub fn parser() -> impl TypedValueParser<Value = &'static Self> {
        let names = PossibleValuesParser::new(Self::ALL.iter().map(|type_| type_.name));
        names.try_map(|name| Self::named(&name).ok_or("not the name of a message"))
    }

    pub fn has_field(&self, key: &str) -> bool {
        (self.field_index)(key).is_some()
    }

    pub fn field_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields.iter().map(|field| field.name)
    }

    pub fn read_json(&self, json: &[u8], version: Version) -> Read {
        (self.read_json)(json, version)
    }

    pub fn read_protobuf(&self, bytes: &[u8]) -> ReadProtobuf {
        (self.read_protobuf)(bytes)
    }
}

/// A message whose type is chosen at run time.
pub trait AnyMessage: Any {
    fn is_valid(&self) -> bool;
    fn findings(&self) -> Vec<Finding>;
    fn json(&self, version: Version) -> Result<Converted<Vec<u8>>, legacy::Error>;
    fn protobuf(&self) -> Vec<u8>;
}

impl<T: Document + prost::Message> AnyMessage for T {
    fn is_valid(&self) -> bool {
        self.validate().is_ok()
    }

    fn findings(&self) -> Vec<Finding> {
        self.inspect()
    }

    fn json(&self, version: Version) -> Result<Converted<Vec<u8>>, legacy::Error> {
        match version {
            Version::Current => Ok(Converted { value: self.to_json(), losses: Vec::new() }),
            Version::Legacy => legacy::to_json(self),
        }
    }

    fn protobuf(&self) -> Vec<u8> {
        self.encode_to_vec()
    }
}
