//! Server-sent events, decoded from bytes that arrive in any pieces.
//!
//! ```
//! use a2a_forge::openwop::sse::Decoder;
//!
//! let mut decoder = Decoder::new(1 << 20);
//! let mut seen = Vec::new();
//! for mut piece in [&b"id: 7\r\nda"[..], b"ta: one\r\n: ping\r\ndata: two\r\n\r\n"] {
//!     while let Some(event) = decoder.decode(&mut piece)? {
//!         seen.push((event.id.to_vec(), event.data.to_vec()));
//!     }
//! }
//! assert_eq!(seen, [(b"7".to_vec(), b"one\ntwo".to_vec())]);
//! # Ok::<(), a2a_forge::openwop::sse::TooLarge>(())
//! ```

use std::{fmt, mem};

/// An incremental decoder of `text/event-stream`, as the HTML standard defines it.
#[derive(Clone, Debug)]
pub struct Decoder {
    limit: usize,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    /// The last line ended in CR, so an LF that follows belongs to it.
    after_cr: bool,
    lines: u64,
    frame: Frame,
}

#[derive(Clone, Debug, Default)]
struct Frame {
    name: Vec<u8>,
    /// Each line with an LF after it.
    data: Vec<u8>,
    id: Vec<u8>,
    line: u64,
    is_delivered: bool,
    stray: Option<u64>,
}

/// One event. Its bytes are not checked to be UTF-8, which reading them as JSON does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The `event` field, which is empty for an unnamed event.
    pub name: &'a [u8],
    /// The `data` fields, joined by LF.
    pub data: &'a [u8],
    /// The last `id` of the stream so far: what to send as `Last-Event-ID`.
    pub id: &'a [u8],
    /// The number of its first `data` line, from 1.
    pub line: u64,
    pub(super) follows_stray_line: bool,
}

/// An event is larger than the decoder's limit. The stream cannot be read further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooLarge {
    /// The limit in bytes.
    pub limit: usize,
    /// The line at which it was passed, from 1.
    pub line: u64,
}

impl Decoder {
    /// A decoder that refuses an event of more than `limit` bytes, field names included.
    pub fn new(limit: usize) -> Self {
        Self { limit, partial: Vec::new(), after_cr: false, lines: 0, frame: Frame::default() }
    }

    /// Takes bytes from the front of `input` until an event is whole, or until none are left.
    pub fn decode(&mut self, input: &mut &[u8]) -> Result<Option<Event<'_>>, TooLarge> {
        self.frame.reset();
        while !input.is_empty() {
            if mem::take(&mut self.after_cr) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let end = memchr::memchr2(b'\n', b'\r', input);
            let piece = &input[..end.unwrap_or(input.len())];
            if self.frame.data.len() + self.partial.len() + piece.len() > self.limit {
                return Err(TooLarge { limit: self.limit, line: self.lines + 1 });
            }
            let Some(end) = end else {
                self.partial.extend_from_slice(mem::take(input));
                break;
            };
            self.after_cr = input[end] == b'\r';
            *input = &input[end + 1..];
            if self.end_line(piece) {
                return Ok(self.frame.deliver());
            }
        }
        Ok(None)
    }

    /// The event that the input broke off in, for a saved stream without its last blank line.
    ///
    /// On a connection that event may be incomplete, and the standard says to drop it.
    pub fn finish(&mut self) -> Option<Event<'_>> {
        self.frame.reset();
        self.end_line(b"");
        self.frame.deliver()
    }

    /// The first line that was skipped because it is neither a comment nor a field of SSE.
    pub fn first_stray_line(&self) -> Option<u64> {
        self.frame.stray
    }

    /// Takes in the line that `piece` ends, and says whether it completes an event.
    fn end_line(&mut self, piece: &[u8]) -> bool {
        let mut line = piece;
        if !self.partial.is_empty() {
            self.partial.extend_from_slice(piece);
            line = &self.partial;
        }
        if self.lines == 0 {
            line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        }
        self.lines += 1;
        let is_whole = self.frame.take(line, self.lines);
        self.partial.clear();
        is_whole
    }
}

impl Frame {
    fn take(&mut self, line: &[u8], number: u64) -> bool {
        if line.is_empty() {
            if self.data.is_empty() {
                self.name.clear();
            }
            return !self.data.is_empty();
        }
        let mut halves = line.splitn(2, |&byte| byte == b':');
        let (field, value) = (halves.next().unwrap_or(line), halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => {
                if self.data.is_empty() {
                    self.line = number;
                }
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"event" => value.clone_into(&mut self.name),
            b"id" if !value.contains(&0) => value.clone_into(&mut self.id),
            b"" | b"id" | b"retry" => {}
            _ if line.trim_ascii().is_empty() => {}
            _ => self.stray = self.stray.or(Some(number)),
        }
        false
    }

    fn deliver(&mut self) -> Option<Event<'_>> {
        self.is_delivered = true;
        let (_, data) = self.data.split_last()?;
        Some(Event {
            name: &self.name,
            data,
            id: &self.id,
            line: self.line,
            follows_stray_line: self.stray.is_some(),
        })
    }

    fn reset(&mut self) {
        if mem::take(&mut self.is_delivered) {
            self.name.clear();
            self.data.clear();
        }
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an event is larger than the limit of {} bytes", self.limit)
    }
}

impl std::error::Error for TooLarge {}
