//! Remarks that point into a file.

mod excerpt;
mod locate;
mod suggest;

use std::fmt;
use std::io::{self, BufWriter, Write};

use a2a_forge::skill::Fault;
use a2a_forge::v1::{Role, TaskState};
use a2a_forge::{DecodeError, DecodeErrorKind, Finding, FindingKind, Path, Step};
use anstyle::{AnsiColor, Style};

use crate::output::printable;

pub use suggest::near_miss;

/// How many diagnostics of a file come with an excerpt. The rest take one line each.
const EXCERPTS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    fn style(self) -> Style {
        let colour = match self {
            Self::Error => AnsiColor::Red,
            Self::Warning => AnsiColor::Yellow,
            Self::Note => AnsiColor::Cyan,
        };
        colour.on_default().bold()
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        };
        write!(f, "{style}{name}{style:#}", style = self.style())
    }
}

pub struct Diagnostic {
    pub severity: Severity,
    path: Path,
    message: String,
    /// The position in the file, where the path need not be followed to find it.
    offset: Option<usize>,
    /// Whether the text after the position is unfit to be shown.
    is_syntax: bool,
}

impl Diagnostic {
    pub fn new(severity: Severity, path: Path, message: impl fmt::Display) -> Self {
        Self { severity, path, message: message.to_string(), offset: None, is_syntax: false }
    }

    /// An error about a member of the outermost object.
    pub fn at_member(key: &str, message: impl fmt::Display) -> Self {
        Self::new(Severity::Error, Path::default(), message).within(Some(key))
    }

    /// An error from reading the text that begins at `start`.
    pub fn unreadable(error: &DecodeError, start: usize) -> Self {
        Self {
            offset: Some(start + error.offset()),
            is_syntax: matches!(error.kind(), DecodeErrorKind::Syntax(_)),
            ..Self::new(Severity::Error, error.path().clone(), error.kind())
        }
    }

    /// A finding, with what may have been meant.
    pub fn explaining(severity: Severity, Finding { path, kind }: Finding) -> Self {
        let key = match path.steps().last() {
            Some(Step::Key(key)) => key.as_str(),
            _ => "",
        };
        let help = match &kind {
            FindingKind::UnknownField { known } => did_you_mean(key, known.iter().copied()),
            FindingKind::UnknownEnumName => match key {
                "role" => one_of(Role::ALL.iter().map(Role::name)),
                "state" | "status" => one_of(TaskState::ALL.iter().map(TaskState::name)),
                _ => String::new(),
            },
            _ => String::new(),
        };
        Self::new(severity, path, format_args!("{kind}{help}"))
    }

    /// The faults of a card against the rules of typed skills.
    pub fn for_skills(severity: Severity, faults: Vec<Fault>) -> Vec<Self> {
        faults.into_iter().map(|fault| Self::new(severity, fault.path, fault.message)).collect()
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Makes the path that of the file, for a message that is one member of an envelope.
    pub fn within(mut self, key: Option<&str>) -> Self {
        if let Some(key) = key {
            let steps = self.path.steps().iter().cloned();
            self.path = [Step::Key(key.into())].into_iter().chain(steps).collect();
        }
        self
    }
}

/// The end of a message about an unknown name.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    near_miss(name, known).map_or_else(String::new, |near| format!("; did you mean `{near}`?"))
}

/// The end of a message about an enum, whose first value only says that none is set.
fn one_of<'a>(names: impl Iterator<Item = Option<&'a str>>) -> String {
    format!("; expected one of {}", names.skip(1).flatten().collect::<Vec<_>>().join(", "))
}

/// Prints the diagnostics of a file to standard error, errors first. Protobuf has no `text`.
pub fn print(name: &str, text: Option<&[u8]>, mut diagnostics: Vec<Diagnostic>) {
    if diagnostics.is_empty() {
        return;
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    let mut stderr = BufWriter::with_capacity(1 << 16, anstream::stderr().lock());
    // With standard error closed, the exit status still tells.
    let _ = render(name, text, &diagnostics, &mut stderr).and_then(|()| stderr.flush());
}

fn render(
    name: &str,
    text: Option<&[u8]>,
    diagnostics: &[Diagnostic],
    out: &mut impl Write,
) -> io::Result<()> {
    let source = text.map(|text| (locate::all(text, diagnostics), excerpt::Source::new(text)));
    for (index, diagnostic) in diagnostics.iter().enumerate() {
        let Diagnostic { severity, path, message, is_syntax, .. } = diagnostic;
        let message = printable(&format!("{path}: {message}"));
        let Some((places, source)) = &source else {
            writeln!(out, "{name}: {severity}: {message}")?;
            continue;
        };
        let locate::Place { offset, line, column } = places[index];
        writeln!(out, "{name}:{line}:{column}: {severity}: {message}")?;
        let is_about_the_whole = path.steps().is_empty() && diagnostic.offset.is_none();
        if index < EXCERPTS && !is_about_the_whole {
            let (shown, caret) = source.around(offset, *is_syntax);
            let (style, gutter) = (severity.style(), line.to_string().len());
            writeln!(out, "  {line} | {shown}")?;
            writeln!(out, "  {:gutter$} | {:caret$}{style}^{style:#}", "", "")?;
        }
    }
    Ok(())
}
