use std::fmt;

use crate::{MAX_DEPTH, Path, Step};

/// Why JSON could not be read, and where. It never quotes a value from the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: DecodeErrorKind,
    path: Path,
    offset: usize,
    line: usize,
    column: usize,
}

/// The cause of a [`DecodeError`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The input is not JSON.
    Syntax(String),
    /// A value does not fit its field.
    Mismatch {
        /// What the field takes.
        expected: &'static str,
        /// What kind of value stands there.
        found: &'static str,
    },
    /// A field or key is given twice, in any spelling.
    Duplicate,
    /// A second of these members of a oneof is set.
    Conflict(Vec<&'static str>),
    /// The input nests deeper than [`MAX_DEPTH`].
    TooDeep,
}

impl DecodeError {
    #[cold]
    pub(crate) fn new(kind: DecodeErrorKind, input: &[u8], offset: usize) -> Self {
        let offset = offset.min(input.len());
        let before = &input[..offset];
        let last_line = before.rsplit(|&byte| byte == b'\n').next();
        let last_line = String::from_utf8_lossy(last_line.unwrap_or_default());
        Self(Box::new(Details {
            kind,
            path: Path::default(),
            offset,
            line: 1 + before.iter().filter(|&&byte| byte == b'\n').count(),
            column: 1 + last_line.chars().count(),
        }))
    }

    #[cold]
    pub(crate) fn within(mut self, step: Step) -> Self {
        self.0.path.prepend(step);
        self
    }

    /// Accounts for bytes that were skipped before reading began.
    pub(crate) fn after(mut self, skipped: usize) -> Self {
        self.0.offset += skipped;
        self
    }

    /// The cause.
    pub fn kind(&self) -> &DecodeErrorKind {
        &self.0.kind
    }

    /// The value that could not be read, with keys spelled as in the input.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The position in bytes from the start of the input.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.0.column
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, path, line, column, .. } = &*self.0;
        write!(f, "{path}: {kind} at line {line} column {column}")
    }
}

impl fmt::Display for DecodeErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(cause) => write!(f, "invalid JSON: {cause}"),
            Self::Mismatch { expected, found } => write!(f, "expected {expected}, found {found}"),
            Self::Duplicate => f.write_str("expected each key once, found this one again"),
            Self::Conflict(members) => {
                write!(f, "expected only one of {}, found a second", members.join(", "))
            }
            Self::TooDeep => write!(f, "nested deeper than the limit of {MAX_DEPTH} levels"),
        }
    }
}

impl std::error::Error for DecodeError {}
