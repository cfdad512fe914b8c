//! What has no row in `mapping/messages.toml`, and can be taken as opaque.

use crate::model::{Origin, Proto, TypeName};
use crate::{Problem, Schema};

/// The words for a message and its fields, or for an enum and its values, as the file has them.
#[derive(Clone, Copy)]
pub(crate) struct Words {
    pub owner: &'static str,
    pub row: &'static str,
}

pub(super) const MESSAGE: Words = Words { owner: "message", row: "field" };
pub(super) const ENUM: Words = Words { owner: "enum", row: "value" };

pub(crate) struct Gap {
    pub words: Words,
    pub owner: TypeName,
    /// A field or value, or `None` for a message that has no fields.
    pub member: Option<String>,
    origin: Origin,
}

impl Gap {
    pub(super) fn new(words: Words, owner: &TypeName, member: Option<&str>, at: &Origin) -> Self {
        Self { words, owner: owner.clone(), member: member.map(str::to_owned), origin: at.clone() }
    }

    /// The proto name, such as `Task.status`.
    pub fn name(&self) -> String {
        let owner = &self.owner;
        self.member.as_ref().map_or_else(|| owner.to_string(), |name| format!("{owner}.{name}"))
    }

    /// The header of the owner's table.
    pub fn heading(&self) -> String {
        let quote = if self.owner.parent().is_some() { "\"" } else { "" };
        format!("[{}.{quote}{}{quote}]", self.words.owner, self.owner)
    }

    /// The line that makes the member opaque.
    pub fn row(&self) -> Option<String> {
        Some(format!(
            "{}.{} = {{ disposition = \"opaque\" }}",
            self.words.row,
            self.member.as_ref()?
        ))
    }

    pub fn problem(&self, proto: &Proto, schema: &Schema) -> Problem {
        let (file, heading) = (&schema.messages.source.name, self.heading());
        let (what, help) = match self.row() {
            Some(row) => (
                self.words.row,
                format!("decide what it becomes, and add it under {heading} in {file}:\n{row}"),
            ),
            None => (self.words.owner, format!("add to {file}:\n{heading}")),
        };
        proto.problem(&self.origin, format!("the {what} `{}` has no row", self.name())).fix(help)
    }
}
