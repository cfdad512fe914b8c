//! Whole streams: bytes of one protocol in, JSON Lines of the other out.
//!
//! ```
//! use a2a_forge::openwop::stream::Translator;
//!
//! let (mut translator, mut out) = (Translator::to_a2a(), Vec::new());
//! translator.push(b"data: {\"runId\":\"r1\",\"status\":\"pau", &mut out)?;
//! translator.push(b"sed\"}\n\n", &mut out)?;
//! translator.finish(&mut out)?;
//! assert_eq!(
//!     String::from_utf8_lossy(&out).trim_end(),
//!     r#"{"task":{"id":"r1","contextId":"r1","status":{"state":"TASK_STATE_WORKING"}}}"#,
//! );
//! # Ok::<(), a2a_forge::openwop::stream::StreamError>(())
//! ```

mod ended;
mod split;
mod to_a2a;
mod to_openwop;

use std::borrow::Cow;
use std::fmt;

use self::split::Splitter;
use self::to_a2a::ToA2a;
use self::to_openwop::ToOpenWop;
use super::client::{RelayError, Warning};
use super::{BlobSink, Major, Malformed};

/// The most bytes that one document may have.
pub const MAX_DOCUMENT: usize = 32 << 20;

/// How many ended runs are remembered, at least, so that their repeated events are ignored.
pub const REMEMBERED: usize = 14_000;

/// Translates JSON Lines, a JSON array or SSE that holds any number of runs or tasks.
///
/// Its memory depends on the runs that have not ended, and not on the length of the stream.
pub struct Translator<'a> {
    splitter: Splitter,
    direction: Direction<'a>,
    notices: Notices,
}

enum Direction<'a> {
    ToA2a(ToA2a),
    ToOpenWop(ToOpenWop<'a>),
}

/// A warning, and where it applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// What had no counterpart.
    pub warning: Warning,
    /// The first line that it applied to.
    pub line: u64,
    /// How often it applied.
    pub count: u64,
}

/// Why a stream cannot be translated further. What came before it has been written.
#[derive(Debug)]
#[non_exhaustive]
pub struct StreamError {
    /// The line on which the bad document begins, from 1.
    pub line: u64,
    /// The line on which its JSON breaks, if that is a later one.
    pub breaks_on: Option<u64>,
    /// What is wrong.
    pub cause: RelayError,
}

impl<'a> Translator<'a> {
    /// From the events, snapshots and errors of OpenWOP hosts to A2A stream responses.
    pub fn to_a2a() -> Self {
        Self::new(Direction::ToA2a(ToA2a::default()))
    }

    /// From the responses of A2A agents to run events and error envelopes.
    pub fn to_openwop(major: Major, blobs: impl BlobSink + Send + 'a) -> Self {
        Self::new(Direction::ToOpenWop(ToOpenWop::new(major, Box::new(blobs))))
    }

    fn new(direction: Direction<'a>) -> Self {
        Self { splitter: Splitter::new(), direction, notices: Notices::default() }
    }

    /// Takes the next bytes, split anywhere, and appends a line to `out` for all that they complete.
    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) -> Result<(), StreamError> {
        let Self { splitter, direction, notices } = self;
        splitter.push(input, &mut |json: &[u8], line| direction.take(json, notices.at(line), out))
    }

    /// Ends the input, and lists what had no counterpart.
    pub fn finish(self, out: &mut Vec<u8>) -> Result<Vec<Notice>, StreamError> {
        let Self { mut splitter, mut direction, mut notices } = self;
        splitter.finish(&mut |json: &[u8], line| direction.take(json, notices.at(line), out))?;
        if let Direction::ToOpenWop(tasks) = direction {
            tasks.finish(&mut notices);
        }
        Ok(notices.all)
    }
}

impl Direction<'_> {
    fn take(
        &mut self,
        json: &[u8],
        notices: &mut Notices,
        out: &mut Vec<u8>,
    ) -> Result<(), RelayError> {
        match self {
            Self::ToA2a(runs) => Ok(runs.take(json, notices, out)?),
            Self::ToOpenWop(tasks) => tasks.take(json, notices, out),
        }
    }
}

/// One notice for each kind of warning.
#[derive(Default)]
struct Notices {
    line: u64,
    all: Vec<Notice>,
}

impl Notices {
    fn at(&mut self, line: u64) -> &mut Self {
        self.line = line;
        self
    }

    fn warn(&mut self, warning: Warning) {
        match self.all.iter_mut().find(|notice| notice.warning == warning) {
            Some(notice) => notice.count += 1,
            None => self.all.push(Notice { warning, line: self.line, count: 1 }),
        }
    }
}

impl StreamError {
    fn at(line: u64, cause: impl Into<Cow<'static, str>>) -> Self {
        Self { line, breaks_on: None, cause: Malformed::new(cause).into() }
    }

    fn new(document: &[u8], line: u64, cause: RelayError) -> Self {
        let offset = if let RelayError::Invalid(it) = &cause { it.syntax_at } else { None };
        let before = document.iter().take(offset.unwrap_or(0));
        let later = before.filter(|&&byte| byte == b'\n').count() as u64;
        Self { line, breaks_on: (later > 0).then_some(line + later), cause }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.warning)?;
        if self.count > 1 { write!(f, " ({} times)", self.count) } else { Ok(()) }
    }
}

impl fmt::Display for StreamError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)?;
        self.breaks_on.map_or(Ok(()), |line| write!(f, " (seen on line {line})"))
    }
}

impl std::error::Error for StreamError {}
