use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use miette::{Diagnostic, LabeledSpan, SourceCode};

use crate::Source;

/// Why a command failed. Every file is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The inputs are malformed, or do not agree with each other.
    #[error("{}", .0.iter().map(|problem| format!("{problem:#}")).collect::<Vec<_>>().join("\n"))]
    Problems(Vec<Problem>),
    /// A file could not be read or written.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
    /// A file is not the one that its pin names.
    #[error(
        "{origin} does not match the pin `{pin}`\n  pinned sha256: {pinned}\n  actual sha256: {actual}"
    )]
    WrongHash {
        /// The pin's name in `schema/pins.toml`.
        pin: String,
        /// Where the file came from.
        origin: String,
        /// The hash in the pin.
        pinned: String,
        /// The hash of the file.
        actual: String,
    },
    /// A pinned file could not be had from anywhere.
    #[error(
        "cannot get the pinned file {file}: {cause}\nPut it in a folder and name that in A2A_FORGE_MIRROR."
    )]
    Unavailable {
        /// The file's name in the pin.
        file: String,
        /// Why the last source failed.
        cause: String,
    },
    /// Committed output has to be made again, and its pinned file could not be had.
    #[error("{reason}, so the pinned file is needed\n{cause}")]
    CannotKeep {
        /// What has changed.
        reason: String,
        /// Why the file could not be had.
        cause: Box<Self>,
    },
    /// A release could not be downloaded.
    #[error("cannot download {url}: {cause}")]
    Download {
        /// What was asked for.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// A bump adds things that have no row yet.
    #[error(
        "the proto has new things that need a decision. Add these rows to {file}, each with its \
         disposition, and bump again; --accept-opaque adds them as they stand.\n\n{rows}"
    )]
    Undecided {
        /// The mapping file.
        file: String,
        /// TOML to paste into it.
        rows: String,
        /// What else stands in the way.
        problems: Vec<Problem>,
    },
    /// An emitter wrote something that is not Rust, which is a bug in the generator.
    #[error("the generator wrote invalid Rust into {file}: {cause}")]
    InvalidOutput {
        /// The output file.
        file: String,
        /// The parser's complaint.
        cause: syn::Error,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// Passes `value` on unless there are problems.
    pub(crate) fn unless<T>(problems: Vec<Problem>, value: T) -> Result<T, Self> {
        if problems.is_empty() { Ok(value) } else { Err(Self::Problems(problems)) }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Problems(vec![problem])
    }
}

/// One fault in an input, with its file and line. `{:#}` shows the fix as well.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) source: Source,
    pub(crate) span: Range<usize>,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Problem {
    pub(crate) fn fix(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = 1 + self.source.line_of(self.span.start);
        write!(f, "{}:{line}: {}", self.source.name, self.message)?;
        match &self.help {
            Some(help) if f.alternate() => write!(f, "\n  help: {help}"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::underline(self.span.clone())].into_iter()))
    }
}
