//! Printing what an agent wrote.

use std::io::{self, IsTerminal, Write};

use a2a_forge::Document;

use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::output::{self, printable};

/// Progress beyond this is not visible on one line.
const MAX_PROGRESS_CHARACTERS: usize = 400;

/// Standard output and standard error, which may share a screen.
#[derive(Default)]
pub struct Terminal {
    is_mid_line: bool,
    has_progress: bool,
}

impl Terminal {
    pub fn print(&mut self, text: &str) -> Result<(), Failure> {
        self.clear_progress();
        self.is_mid_line = if text.is_empty() { self.is_mid_line } else { !text.ends_with('\n') };
        print(text)
    }

    pub fn end_line(&mut self) -> Result<(), Failure> {
        self.print(if self.is_mid_line { "\n" } else { "" })
    }

    pub fn note(&mut self, text: &str) -> Result<(), Failure> {
        self.clear_progress();
        // In a file, a note must not break the answer's line.
        if io::stdout().is_terminal() {
            self.end_line()?;
        }
        note(text);
        Ok(())
    }

    /// Shows a line that the next output replaces. Returns false if there is no terminal for it.
    pub fn show_progress(&mut self, text: &str) -> bool {
        let is_supported = io::stderr().is_terminal() && anstyle_query::term_supports_ansi_color();
        if is_supported && !self.is_mid_line {
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let line = printable(&words.chars().take(MAX_PROGRESS_CHARACTERS).collect::<String>());
            // Wrapping is off while the line is written, so that one erase removes all of it.
            let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l[{line}]\x1b[?7h\r");
            self.has_progress = true;
        }
        is_supported
    }

    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.has_progress) {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

/// Keeps line ends and tabs, and escapes whatever else a terminal would obey.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut safe = String::with_capacity(text.len());
    for piece in text.split_inclusive(['\n', '\t']) {
        let content = piece.strip_suffix("\r\n").unwrap_or(piece.trim_end_matches(['\n', '\t']));
        safe.extend([&printable(content), &piece[content.len()..]]);
    }
    output::write(safe.as_bytes())
}

pub fn note(text: &str) {
    output::remark(Severity::Note, text);
}

pub fn print_line(document: &impl Document) -> Result<(), Failure> {
    output::write_json(document.to_json())
}

/// The escapes of [`print`] are those of JSON, so the document keeps its meaning.
pub fn print_indented(document: &impl serde::Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(document);
    print(&(json.map_err(|cause| Failure::Write(cause.into()))? + "\n"))
}
