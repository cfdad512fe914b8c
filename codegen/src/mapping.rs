//! The files of `schema/`, as they are written. `check` gives them their meaning.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::model::{ErrorRow, EventRow, McpRow, OperationRow, Row, StateRow, Table};
use crate::{Error, Problem, Source};

/// A name, with the place where it is written.
pub(crate) type Name = Spanned<String>;
pub(crate) type Rows<T> = BTreeMap<Name, T>;

/// The mapping tables, wire tolerances and OpenWOP boundary schema that go with a proto.
#[derive(Debug)]
pub struct Schema {
    pub(crate) wire: File<Wire>,
    pub(crate) messages: File<Messages>,
    pub(crate) operations: File<Operations>,
    pub(crate) states: File<States>,
    pub(crate) events: File<Events>,
    pub(crate) errors: File<Errors>,
    pub(crate) mcp: File<Mcp>,
    pub(crate) boundary: File<serde_json::Value>,
}

#[derive(Debug)]
pub(crate) struct File<T> {
    pub source: Source,
    pub content: T,
}

impl Schema {
    /// Reads a folder that is laid out like this project's `schema/`.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        Self::read_as(&folder.to_string_lossy(), folder)
    }

    pub(crate) fn read_as(name: &str, folder: &Path) -> Result<Self, Error> {
        Self::load(|file| Source::read_as(&format!("{name}/{file}"), &folder.join(file)))
    }

    /// Gets each file from `read`, by its path within the folder.
    pub fn load(read: impl Fn(&str) -> Result<Source, Error>) -> Result<Self, Error> {
        Ok(Self {
            wire: File::toml(read("wire.toml")?)?,
            messages: File::toml(read("mapping/messages.toml")?)?,
            operations: File::toml(read("mapping/operations.toml")?)?,
            states: File::toml(read("mapping/states.toml")?)?,
            events: File::toml(read("mapping/events.toml")?)?,
            errors: File::toml(read("mapping/errors.toml")?)?,
            mcp: File::toml(read("mapping/mcp.toml")?)?,
            boundary: File::json(read("openwop.schema.json")?)?,
        })
    }

    #[cfg(feature = "pins")]
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        let Self { wire, messages, operations, states, events, errors, mcp, boundary } = self;
        [
            &wire.source,
            &messages.source,
            &operations.source,
            &states.source,
            &events.source,
            &errors.source,
            &mcp.source,
            &boundary.source,
        ]
        .into_iter()
    }
}

impl<T: DeserializeOwned> File<T> {
    fn toml(source: Source) -> Result<Self, Problem> {
        Ok(Self { content: source.parse_toml()?, source })
    }

    fn json(source: Source) -> Result<Self, Problem> {
        let content = serde_json::from_str(source.text()).map_err(|error| {
            source.problem(source.line_span(error.line().saturating_sub(1)), error.to_string())
        })?;
        Ok(Self { content, source })
    }
}

impl<T> File<T> {
    pub fn problem(&self, name: &Name, message: String) -> Problem {
        self.source.problem(name.span(), message)
    }
}

/// The rows in the order in which they are written.
pub(crate) fn in_order<T>(rows: &Rows<T>) -> Vec<(&Name, &T)> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(name, _)| name.span().start);
    rows
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wire {
    pub specification: String,
    pub identifier_words: Vec<String>,
    pub may_be_empty: Vec<Name>,
    pub required_oneofs: Vec<Name>,
    pub bare_lists: Vec<Name>,
    pub never_boxed: Vec<Name>,
    pub extra_methods: Rows<String>,
    pub lenient: Lenient,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lenient {
    pub inlined_keys: Vec<Name>,
    pub bare_strings: Vec<Name>,
    pub ignored_if_invalid: Vec<Name>,
    pub field_aliases: Rows<Vec<String>>,
    pub value_aliases: Rows<Vec<String>>,
    pub unwrapped: Rows<Vec<String>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Messages {
    pub message: Rows<Owner>,
    pub r#enum: Rows<Owner>,
}

/// A message with its fields, or an enum with its values.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Owner {
    pub meaning: String,
    pub table: Table,
    pub spec: Option<String>,
    #[serde(rename = "field", alias = "value")]
    pub rows: Rows<Row>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Operations {
    pub operation: Rows<OperationRow>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct States {
    pub r#enum: Name,
    pub meaning: String,
    pub spec: Option<String>,
    pub state: Rows<StateRow>,
    pub interrupt: Rows<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Events {
    pub stream: Name,
    pub event: Rows<EventRow>,
    pub emits: Rows<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Errors {
    pub error: Rows<ErrorRow>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mcp {
    pub state: Rows<McpRow>,
}
