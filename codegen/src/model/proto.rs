//! What the proto says. The members after a blank line in each struct come from `schema/`, and
//! have their default values until `check` has run.

use heck::ToShoutySnakeCase;

use super::{About, OperationRow, Row, TypeName, names};
use crate::{Problem, Source};

#[derive(Debug)]
pub(crate) struct Proto {
    pub source: Source,
    pub package: String,
    /// Each is followed by those nested in it.
    pub messages: Vec<Message>,
    pub enums: Vec<Enum>,
    pub service: Option<Service>,
}

impl Proto {
    pub fn operations(&self) -> &[Operation] {
        self.service.as_ref().map_or(&[], |service| &service.operations)
    }

    pub fn problem(&self, origin: &Origin, message: String) -> Problem {
        self.source.problem(self.source.line_span(origin.line), message)
    }
}

/// Where something is declared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// From 0.
    pub line: usize,
    /// Upstream's comment, where the output may carry it.
    pub comment: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Message {
    pub name: TypeName,
    pub package: String,
    /// In the order of their declaration, oneof members among them.
    pub fields: Vec<Field>,
    pub oneofs: Vec<Oneof>,
    pub origin: Origin,

    pub about: About,
    /// The position of the list field that a bare array stands for.
    pub bare_list: Option<usize>,
    pub inlined_keys: Vec<String>,
}

/// One field of a generated struct.
pub(crate) enum Slot<'a> {
    Field(usize, &'a Field),
    Oneof(usize, &'a Oneof),
}

impl Message {
    /// The struct's fields. A oneof stands where its first member does.
    pub fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.fields.iter().enumerate().filter_map(|(index, field)| match field.oneof() {
            None => Some(Slot::Field(index, field)),
            Some(oneof) if index > 0 && self.fields[index - 1].oneof() == Some(oneof) => None,
            Some(oneof) => Some(Slot::Oneof(oneof, &self.oneofs[oneof])),
        })
    }

    /// The members of a oneof, with their positions among the fields.
    pub fn members(&self, oneof: usize) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(move |(_, field)| field.oneof() == Some(oneof))
    }
}

#[derive(Debug)]
pub(crate) struct Oneof {
    pub name: String,
    pub origin: Origin,

    pub is_required: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Field {
    pub name: String,
    pub json_name: String,
    pub number: u32,
    /// Of the field, or of its elements or values.
    pub ty: Type,
    pub label: Label,
    pub is_required: bool,
    pub is_deprecated: bool,
    pub origin: Origin,

    pub row: Row,
    pub may_be_empty: bool,
    pub is_identifier: bool,
    pub is_never_boxed: bool,
    pub is_boxed: bool,
    pub aliases: Vec<String>,
    pub is_bare_string: bool,
    pub is_ignored_if_invalid: bool,
    /// The keys by which this oneof member is recognized without its wrapper.
    pub unwrapped_keys: Vec<String>,
}

impl Field {
    pub fn oneof(&self) -> Option<usize> {
        if let Label::Member(oneof) = self.label { Some(oneof) } else { None }
    }

    /// The JSON keys that name it.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let proto_name = (self.name != self.json_name).then_some(self.name.as_str());
        [self.json_name.as_str()].into_iter().chain(proto_name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Label {
    /// Its default value means that it is unset.
    #[default]
    Plain,
    /// Marked `optional`, or of a message type.
    Optional,
    /// In the oneof at this position.
    Member(usize),
    List {
        is_packed: bool,
    },
    /// With keys of this type.
    Map(Type),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Type {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    #[default]
    String,
    Bytes,
    Struct,
    Value,
    Timestamp,
    Duration,
    Enum(TypeName),
    Message(TypeName),
}

#[derive(Debug, Default)]
pub(crate) struct Enum {
    pub name: TypeName,
    /// The first has the number 0.
    pub values: Vec<EnumValue>,
    pub origin: Origin,

    pub about: About,
}

impl Enum {
    /// A value's identifier: its name without the prefix that repeats the enum's.
    pub fn variant(&self, value: &EnumValue) -> String {
        let prefix = self.name.last().to_shouty_snake_case() + "_";
        let short = value.name.strip_prefix(&prefix);
        names::camel(
            short.filter(|short| short.starts_with(char::is_alphabetic)).unwrap_or(&value.name),
        )
    }
}

#[derive(Debug, Default)]
pub(crate) struct EnumValue {
    pub name: String,
    pub number: i32,
    pub origin: Origin,

    pub row: Row,
    pub aliases: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Service {
    pub name: String,
    pub operations: Vec<Operation>,
}

#[derive(Debug, Default)]
pub(crate) struct Operation {
    pub name: String,
    pub request: TypeName,
    pub response: TypeName,
    pub client_streams: bool,
    pub server_streams: bool,
    pub routes: Vec<Route>,
    pub origin: Origin,

    pub row: OperationRow,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Route {
    pub method: String,
    pub path: String,
    pub body: Option<String>,
}
