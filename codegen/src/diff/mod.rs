//! What changes in meaning from one proto to another.
//!
//! It reads descriptors and not the model, so that it also works on a proto that generation refuses.

mod fields;
mod operations;
mod pairing;
mod report;
mod rows;
mod types;

use std::collections::HashMap;

use prost_reflect::FileDescriptor;
use serde::Serialize;

pub(crate) use self::report::code;
use self::rows::RowName;
use crate::check::Rename;
use crate::{Error, Project, Schema, Source, descriptors};

/// Every change of meaning between two protos. `Display` gives it as text for people.
#[derive(Debug, Serialize)]
pub struct Diff {
    old: String,
    new: String,
    breaking: bool,
    changes: Vec<Difference>,
    #[serde(skip)]
    renames: Vec<Rename>,
}

impl Diff {
    /// Whether any change breaks JSON, protobuf or Rust callers.
    pub fn is_breaking(&self) -> bool {
        self.breaking
    }

    /// Each type and member whose full name changes, if only by that of its owner.
    pub(crate) fn renames(&self) -> &[Rename] {
        &self.renames
    }
}

impl Project {
    /// Compares two protos, and names the rows of this project's mapping that each change touches.
    pub fn diff(&self, old: &Source, new: &Source) -> Result<Diff, Error> {
        let files = (compile(old)?, compile(new)?);
        let operations = operations::pair(&files.0, &files.1);
        let types = types::pair(&files.0, &files.1, &operations);
        let successors = types.both.iter().map(|(old, new)| (types::name(old), types::name(new)));

        let mut comparison = Comparison {
            schema: &self.schema,
            successors: successors.collect(),
            changes: Vec::new(),
            renames: Vec::new(),
        };
        comparison.services(&files.0, &files.1);
        comparison.operations(&operations);
        comparison.types(&types);
        let Comparison { changes, renames, .. } = comparison;
        Ok(Diff {
            old: old.name.to_string(),
            new: new.name.to_string(),
            breaking: changes.iter().any(|change| change.breaks.any()),
            changes,
            renames,
        })
    }
}

/// An empty file compiles, but it is a failed download and no version of a protocol.
fn compile(source: &Source) -> Result<FileDescriptor, Error> {
    let file = descriptors(source)?;
    if file.messages().len() + file.enums().len() + file.services().len() == 0 {
        return Err(source.problem(0..0, "the file declares no message, enum or service").into());
    }
    Ok(file)
}

struct Comparison<'a> {
    schema: &'a Schema,
    /// The new name of each message and enum that both protos have.
    successors: HashMap<String, String>,
    changes: Vec<Difference>,
    renames: Vec<Rename>,
}

impl Comparison<'_> {
    /// Notes the two full names of one thing, if they differ.
    fn follow(&mut self, [old, new]: [String; 2]) {
        self.renames.extend((old != new).then_some(Rename { old, new }));
    }

    fn follow_member(&mut self, owners: [&str; 2], names: [&str; 2]) {
        self.follow([0, 1].map(|side| format!("{}.{}", owners[side], names[side])));
    }

    fn added(&mut self, item: &Item, new: Option<String>, breaks: Breaks) {
        self.note(item, Change::Added, [None, new], breaks);
    }

    fn removed(&mut self, item: &Item, old: Option<String>, breaks: Breaks) {
        self.note(item, Change::Removed, [old, None], breaks);
    }

    /// Notes the change if the two values differ.
    fn compare(&mut self, item: &Item, change: Change, values: [impl ToString; 2], breaks: Breaks) {
        let [old, new] = values.map(|value| Some(value.to_string()));
        if old != new {
            self.note(item, change, [old, new], breaks);
        }
    }

    fn note(&mut self, item: &Item, change: Change, values: [Option<String>; 2], breaks: Breaks) {
        let [old, new] = values;
        self.changes.push(Difference { item: item.clone(), change, old, new, breaks });
    }
}

#[derive(Debug, Serialize)]
struct Difference {
    #[serde(flatten)]
    item: Item,
    change: Change,
    old: Option<String>,
    new: Option<String>,
    breaks: Breaks,
}

/// What a change is about.
#[derive(Clone, Debug, Serialize)]
struct Item {
    /// `field`, `operation`, `route` and so on.
    kind: &'static str,
    /// The proto name: the old one, unless the item is new.
    name: String,
    rows: Vec<RowName>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Added,
    Removed,
    Renamed,
    RenamedInJson,
    Renumbered,
    Retyped,
    Moved,
    MadeRequired,
    NoLongerRequired,
    Deprecated,
    NoLongerDeprecated,
}

/// JSON or protobuf breaks when something that was valid is no longer understood the same way.
/// Rust breaks when code that uses the generated types may stop compiling.
#[derive(Clone, Copy, Debug, Serialize)]
struct Breaks {
    json: bool,
    protobuf: bool,
    rust: bool,
}

impl Breaks {
    const NOTHING: Self = Self { json: false, protobuf: false, rust: false };
    const JSON: Self = Self { json: true, ..Self::NOTHING };
    const PROTOBUF: Self = Self { protobuf: true, ..Self::NOTHING };
    const RUST: Self = Self { rust: true, ..Self::NOTHING };
    const WIRE: Self = Self { rust: false, ..Self::ALL };
    const ALL: Self = Self { json: true, protobuf: true, rust: true };

    fn any(self) -> bool {
        self.json || self.protobuf || self.rust
    }
}
