use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use serde::de::DeserializeOwned;

use crate::{Error, Problem};

/// The text of an input file, under the name that diagnostics give it.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: Arc<str>,
    pub(crate) text: Arc<str>,
    listing: Arc<OnceLock<Listing>>,
}

/// What only problems need.
#[derive(Debug)]
struct Listing {
    printable: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Takes text as an editor may have saved it: a byte order mark and line ends make no difference.
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), text: text.into(), listing: Arc::default() }
    }

    /// Reads a UTF-8 file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_as(&path.to_string_lossy(), path)
    }

    pub(crate) fn read_as(name: &str, path: &Path) -> Result<Self, Error> {
        Ok(Self::new(name, &fs::read_to_string(path).map_err(Error::io("read", path))?))
    }

    /// The text, with LF line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn parse_toml<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        toml::from_str(&self.text)
            .map_err(|error| self.problem(error.span().unwrap_or_default(), error.message()))
    }

    pub(crate) fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Problem {
        Problem { source: self.clone(), span, message: printable(&message.into()), help: None }
    }

    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
            let line_starts = [0].into_iter().chain(after_breaks).collect();
            Listing { printable: printable(&self.text), line_starts }
        })
    }

    fn line_start(&self, line: usize) -> usize {
        self.listing().line_starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// The line that holds this offset, counted from 0.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.listing().line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// The span of a whole line, counted from 0, without its indentation.
    pub(crate) fn line_span(&self, line: usize) -> Range<usize> {
        let start = self.line_start(line);
        let text = self.text[start..].lines().next().unwrap_or_default();
        start + text.len() - text.trim_start().len()..start + text.len()
    }

    /// 64-bit FNV-1a of the lines. The root `build.rs` computes the same.
    #[cfg(feature = "pins")]
    pub(crate) fn fingerprint(&self) -> String {
        let bytes = self.text.lines().flat_map(|line| line.bytes().chain(*b"\n"));
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
    }
}

/// Takes out what would steer a terminal, and keeps every offset.
fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && !matches!(c, '\n' | '\t') {
            true => printable.push_str(&"?".repeat(c.len_utf8())),
            false => printable.push(c),
        }
    }
    printable
}

/// Whole lines, found by the index: miette's own search starts at the top for each problem.
impl SourceCode for Source {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        lines_before: usize,
        lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let first = self.line_of(span.offset()).saturating_sub(lines_before);
        let last = self.line_of(span.offset() + span.len()) + lines_after;
        let lines = self.line_start(first)..self.line_start(last + 1);
        let text = &self.listing().printable.as_bytes()[lines.clone()];
        Ok(Box::new(MietteSpanContents::new(text, lines.into(), first, 0, last + 1 - first)))
    }
}
