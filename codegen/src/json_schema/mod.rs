//! From JSON Schema (draft 4 to 2020-12) to a [`Model`] of types, for an emitter to write.
//!
//! | Pass | Job |
//! | --- | --- |
//! | `read` | Reduces a document's keywords to definitions, within limits |
//! | `check` | Rejects references that a compiler or a decoder could not follow to their end |
//! | `tags` | Finds the properties that have one value, and those that select a variant |
//! | `merge` | Keeps one of the definitions that several documents have in common |
//!
//! A schema need not be trusted, and the order of its keys makes no difference. A reference to
//! another document must have been bundled into it.

mod check;
mod identifiers;
mod merge;
mod model;
mod read;
mod tags;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use identifiers::{Scope, inert_doc, name_fields, name_skills, name_variants};
pub use model::{
    Definition, Extra, Form, Kind, Literal, Model, Object, Presence, Property, Type, Variant,
};

/// Existing types to use in place of generated ones. Each becomes a [`Type::External`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By the name of a definition, as the schema or the model writes it.
    pub replacements: BTreeMap<String, String>,
    /// By the `format` of a string or a number.
    pub formats: BTreeMap<String, String>,
}

/// Something about the schema at one location: why it has no types, or why a part is untyped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at {}", location.escape_debug())]
#[non_exhaustive]
pub struct Error {
    /// A JSON pointer, from the document's root (`#`) or from the target of a `$ref`.
    pub location: String,
    /// What was found there.
    pub problem: Problem,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// A keyword's value is not what JSON Schema allows.
    #[error("expected {0}")]
    Expected(&'static str),
    /// A `$ref` or an `$id` cannot be resolved.
    #[error("{}", .0.escape_debug())]
    Reference(String),
    /// A definition is itself, with no object or array in between.
    #[error("the schema refers to itself with no object or array in between")]
    Circular,
    /// The schema exceeds a limit.
    #[error("the schema has more than {limit} {unit}")]
    Limit {
        /// The maximum.
        limit: usize,
        /// What was counted.
        unit: &'static str,
    },
    /// This construct has no type, so its values are plain JSON.
    #[error("{0}")]
    Untyped(&'static str),
}

impl Problem {
    fn at(self, location: &str) -> Error {
        Error { location: location.to_owned(), problem: self }
    }
}

/// The type of one schema in a [`ModelBuilder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Root {
    /// The index of its definition.
    pub index: usize,
    /// The parts of the schema that are [`Type::Any`] because they have no exact type.
    pub warnings: Vec<Error>,
}

/// Builds one model of several schemas. A definition that two of them have, with one name and one
/// meaning, becomes one type.
#[derive(Default)]
pub struct ModelBuilder {
    options: Options,
    merged: merge::Merged,
    replaced_names: BTreeSet<String>,
}

impl ModelBuilder {
    /// A builder with no schemas.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Adds the type of `schema` and the types that it uses. It is named after `name`, unless it is
    /// only a `$ref`: then it is the target's type.
    ///
    /// # Errors
    ///
    /// If the schema is malformed, refers outside itself or exceeds a limit. Nothing is added then.
    pub fn add_schema(&mut self, name: &str, schema: &Value) -> Result<Root, Error> {
        self.add(schema, read::Start::Root(name))
    }

    /// Like [`add_schema`](Self::add_schema), but the type is always a new one named after `name`.
    ///
    /// # Errors
    ///
    /// As for `add_schema`.
    pub fn add_named_schema(&mut self, name: &str, schema: &Value) -> Result<Root, Error> {
        self.add(schema, read::Start::NamedRoot(name))
    }

    /// Adds a type for each of the `$defs` or `definitions` of `schema`.
    ///
    /// # Errors
    ///
    /// As for [`add_schema`](Self::add_schema).
    pub fn add_definitions(&mut self, schema: &Value) -> Result<(), Error> {
        self.add(schema, read::Start::Definitions).map(drop)
    }

    fn add(&mut self, schema: &Value, start: read::Start) -> Result<Root, Error> {
        let mut document = read::read_document(schema, start, &self.options)?;
        check::check_references(&document.definitions, &document.locations)?;
        tags::mark_constants(&mut document.definitions, &document.discriminators);
        self.replaced_names.extend(document.replaced_names);
        let indices = self.merged.add(document.definitions);
        Ok(Root {
            index: indices.first().copied().unwrap_or_default(),
            warnings: document.warnings,
        })
    }

    /// A name in [`Options::replacements`] that no schema has used, if there is one.
    pub fn find_unused_replacement(&self) -> Option<&str> {
        let mut names = self.options.replacements.keys();
        names.find(|name| !self.replaced_names.contains(*name)).map(String::as_str)
    }

    /// The model, with no name that is taken in `scope`.
    pub fn build(self, mut scope: Scope) -> Model {
        let mut definitions = self.merged.definitions;
        let mut by_priority: Vec<_> = definitions.iter_mut().collect();
        by_priority.sort_by_key(|definition| definition.is_inline);
        for definition in by_priority {
            definition.name = scope.claim_type_name(&definition.name);
        }
        Model { definitions }
    }
}
