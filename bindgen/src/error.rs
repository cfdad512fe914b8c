//! Errors and warnings.

use std::path::PathBuf;
use std::{fmt, io};

use a2a_forge::DecodeError;
use a2a_forge::skill::Faults;

/// Why there are no bindings. `Debug` shows the message, since that is what a `build.rs` prints.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is wrong with one file.
    #[error("{}: {error}", path.display())]
    InFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An input is past [`MAX_INPUT_BYTES`](crate::MAX_INPUT_BYTES).
    #[error("larger than the limit of {} MiB", crate::MAX_INPUT_BYTES >> 20)]
    TooLarge,
    /// The input is not an Agent Card.
    #[error("not an Agent Card: {0}")]
    NotACard(DecodeError),
    /// The card has nothing to call.
    #[error("the card has no skills")]
    NoSkills,
    /// Two skills have this id, so no call could pick one of them.
    #[error("two skills have the id {0:?}")]
    SameId(String),
    /// The card breaks rules of the typed-skill extension.
    #[error(transparent)]
    TypedSkills(#[from] Faults),
    /// A schema file is not JSON.
    #[error("not JSON: {0}")]
    NotJson(serde_json::Error),
    /// A schema is invalid, exceeds a limit, or refers to a document that is not there.
    #[error("{}", escape_controls(.0))]
    Schema(String),
    /// The [`Builder`](crate::Builder) was used wrongly.
    #[error("{0}")]
    Usage(String),
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    pub(crate) fn in_file(self, path: impl Into<PathBuf>) -> Self {
        Self::InFile { path: path.into(), error: self.into() }
    }
}

/// A payload, or a part of one, that has no exact type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The schema's path on the card, or its file.
    pub origin: String,
    /// The cause and its effect, on one line.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(origin: &impl fmt::Display, message: &str) -> Self {
        Self { origin: escape_controls(&origin.to_string()), message: escape_controls(message) }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}

/// A line break in a card's text would otherwise start an instruction to cargo.
pub(crate) fn escape_controls(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}
