//! What a conversion gives back.

use std::fmt;

use crate::{DecodeError, Path};

/// The result of a conversion, with everything that did not cross unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Converted<T> {
    /// The result.
    pub value: T,
    /// Empty if the result says just what the input said.
    pub losses: Vec<Loss>,
}

/// One thing that did not cross unchanged. It never holds a value from the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// Where it is in the input.
    pub path: Path,
    /// What became of it.
    pub kind: LossKind,
}

/// What became of the value that a [`Loss`] points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LossKind {
    /// The other version has no place for it.
    Dropped,
    /// An unknown member was left out, since its name has a meaning in the other version.
    Clash,
    /// The nearest thing that the other version has, as described, stands in its place.
    Replaced(&'static str),
    /// The input does not say what 1.0 requires, so the described value was taken.
    Assumed(&'static str),
    /// A role or a state that neither version has was kept as it is spelled.
    UnknownName,
    /// A card's signatures were kept, but were made over its other form.
    StaleSignatures,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind)
    }
}

impl fmt::Display for LossKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dropped => f.write_str("dropped, since the other version cannot carry it"),
            Self::Clash => f.write_str("dropped, since the other version would give it a meaning"),
            Self::Replaced(by) => write!(f, "replaced by {by}"),
            Self::Assumed(value) => write!(f, "1.0 needs more than is given, so assumed {value}"),
            Self::UnknownName => f.write_str("kept, but neither version has a value of this name"),
            Self::StaleSignatures => f.write_str("kept, but the converted card needs signing anew"),
        }
    }
}

/// Why there is no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The input is not 0.3 JSON of the type asked for.
    Decode(DecodeError),
    /// 0.3 cannot do without the value at this path, which is unset or has no 0.3 form.
    Inexpressible(Path),
    /// 0.3 has nothing like the 1.0 message of this name.
    NoCounterpart(&'static str),
    /// The 0.3 type asked for is not the counterpart of the message.
    Typed(serde_json::Error),
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::Decode(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decode(error) => error.fmt(f),
            Self::Inexpressible(path) => {
                write!(f, "{path}: A2A 0.3 needs this, but it is unset or has no 0.3 form")
            }
            Self::NoCounterpart(name) => write!(f, "A2A 0.3 has nothing like {name}"),
            Self::Typed(error) => write!(f, "not the 0.3 type of this message: {error}"),
        }
    }
}

impl std::error::Error for Error {}
