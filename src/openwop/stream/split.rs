//! Finding the documents in JSON Lines, a JSON array or SSE, as the bytes arrive.

use std::mem;

use super::{MAX_DOCUMENT, StreamError};
use crate::openwop::client::RelayError;
use crate::openwop::{Malformed, sse};

/// Takes a document and the line that it begins on.
pub(super) trait Take: FnMut(&[u8], u64) -> Result<(), RelayError> {}

impl<F: FnMut(&[u8], u64) -> Result<(), RelayError>> Take for F {}

#[derive(Debug)]
pub(super) struct Splitter {
    is_sse: Option<bool>,
    sse: sse::Decoder,
    json: JsonSplitter,
}

impl Splitter {
    pub fn new() -> Self {
        let json = JsonSplitter { line: 1, is_line_start: true, ..JsonSplitter::default() };
        Self { is_sse: None, sse: sse::Decoder::new(MAX_DOCUMENT), json }
    }

    pub fn push(&mut self, mut input: &[u8], take: &mut impl Take) -> Result<(), StreamError> {
        if self.is_sse.is_none() {
            let is_blank = |byte: &u8| byte.is_ascii_whitespace() || BOM.contains(byte);
            let blank;
            (blank, input) = input.split_at(input.iter().take_while(|it| is_blank(it)).count());
            for _ in blank.iter().filter(|&&byte| byte == b'\n') {
                self.json.line += 1;
                self.push_sse(b"\n", take)?;
            }
            self.is_sse = input.first().map(|first| !b"{[".contains(first));
        }
        match self.is_sse {
            Some(true) => self.push_sse(input, take),
            _ => self.json.push(input, take),
        }
    }

    fn push_sse(&mut self, mut input: &[u8], take: &mut impl Take) -> Result<(), StreamError> {
        while !input.is_empty() {
            let event = self.sse.decode(&mut input);
            if let Some(event) = event.map_err(|error| too_large(error.line))? {
                take_frame(event, take)?;
            }
            self.check_sse()?;
        }
        Ok(())
    }

    /// A line that SSE would skip may be a document that lost its `data:`.
    fn check_sse(&self) -> Result<(), StreamError> {
        let Some(line) = self.sse.first_stray_line() else { return Ok(()) };
        Err(StreamError::at(line, "expected a JSON object or array, or a field of SSE"))
    }

    pub fn finish(&mut self, take: &mut impl Take) -> Result<(), StreamError> {
        if self.is_sse != Some(true) {
            return self.json.finish(take);
        }
        self.sse.finish().map_or(Ok(()), |event| take_frame(event, take))?;
        self.check_sse()
    }
}

const BOM: &[u8] = "\u{feff}".as_bytes();

fn take_frame(event: sse::Event<'_>, take: &mut impl Take) -> Result<(), StreamError> {
    match event.data.trim_ascii() {
        b"" | b"[DONE]" => Ok(()),
        // That line is an error, and nothing after an error is translated.
        _ if event.follows_stray_line => Ok(()),
        _ => {
            take(event.data, event.line).map_err(|it| StreamError::new(event.data, event.line, it))
        }
    }
}

fn too_large(line: u64) -> StreamError {
    let limit = MAX_DOCUMENT >> 20;
    StreamError::at(line, format!("the document is not closed within the limit of {limit} MiB"))
}

/// Splits any sequence of objects, and of arrays of objects, whatever their layout.
#[derive(Debug, Default)]
struct JsonSplitter {
    line: u64,
    is_line_start: bool,
    array: Array,
    /// The object that has begun, with its first line.
    open: Option<(Extent, u64)>,
    /// Its bytes from earlier pieces.
    begun: Vec<u8>,
}

/// What a top-level array allows next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Array {
    #[default]
    Outside,
    ElementOrEnd,
    Element,
    CommaOrEnd,
}

impl JsonSplitter {
    fn push(&mut self, mut input: &[u8], take: &mut impl Take) -> Result<(), StreamError> {
        while let Some(&byte) = input.first() {
            let used = if self.open.is_some() {
                self.continue_object(input, take)?
            } else if byte == b'{' && self.array != Array::CommaOrEnd {
                self.begin_object(input, take)?
            } else {
                self.between(byte)?;
                1
            };
            input = &input[used..];
        }
        Ok(())
    }

    fn between(&mut self, byte: u8) -> Result<(), StreamError> {
        use Array::{CommaOrEnd, Element, ElementOrEnd, Outside};
        self.array = match (self.array, byte) {
            (array, b'\n') => {
                self.line += 1;
                self.is_line_start = true;
                array
            }
            (array, _) if byte.is_ascii_whitespace() => array,
            // Files that were joined have a byte order mark each.
            (Outside, _) if BOM.contains(&byte) => Outside,
            (Outside, b'[') => ElementOrEnd,
            (ElementOrEnd | CommaOrEnd, b']') => Outside,
            (CommaOrEnd, b',') => Element,
            (CommaOrEnd, _) => return Err(StreamError::at(self.line, "expected `,` or `]`")),
            _ => return Err(StreamError::at(self.line, "expected a JSON object")),
        };
        Ok(())
    }

    /// A line that looks like one object is tried as such, which spares finding the object's end.
    fn begin_object(&mut self, input: &[u8], take: &mut impl Take) -> Result<usize, StreamError> {
        if self.array != Array::Outside {
            self.array = Array::CommaOrEnd;
        }
        if mem::take(&mut self.is_line_start)
            && let Some(end) = memchr::memchr(b'\n', input)
            && let line = input[..end].trim_ascii_end()
            && let object @ [.., b'}'] = line.strip_suffix(b",").unwrap_or(line)
        {
            match take(object, self.line) {
                Ok(()) => return Ok(object.len()),
                // Nothing has been taken from text that is not one JSON value.
                Err(RelayError::Invalid(Malformed { syntax_at: Some(_), .. })) => {}
                Err(cause) => return Err(StreamError::new(object, self.line, cause)),
            }
        }
        self.open = Some((Extent::default(), self.line));
        Ok(0)
    }

    fn continue_object(
        &mut self,
        input: &[u8],
        take: &mut impl Take,
    ) -> Result<usize, StreamError> {
        let Some((extent, first_line)) = &mut self.open else { return Ok(0) };
        let (end, first_line) = (extent.end(input), *first_line);
        let piece = &input[..end.unwrap_or(input.len())];
        if self.begun.len() + piece.len() > MAX_DOCUMENT {
            return Err(too_large(first_line));
        }
        self.line += memchr::memchr_iter(b'\n', piece).count() as u64;
        if end.is_none() || !self.begun.is_empty() {
            self.begun.extend_from_slice(piece);
        }
        if end.is_some() {
            let object = if self.begun.is_empty() { piece } else { &self.begun };
            take(object, first_line).map_err(|it| StreamError::new(object, first_line, it))?;
            self.open = None;
            self.begun.clear();
        }
        Ok(piece.len())
    }

    fn finish(&mut self, take: &mut impl Take) -> Result<(), StreamError> {
        if let Some((_, line)) = self.open.take() {
            // It is not closed, and its reader says where it breaks.
            take(&self.begun, line).map_err(|it| StreamError::new(&self.begun, line, it))?;
        }
        match self.array {
            Array::Outside => Ok(()),
            _ => Err(StreamError::at(self.line, "the input ends before its array does")),
        }
    }
}

/// Finds the end of an object by its brackets and quotes alone.
#[derive(Debug, Default)]
struct Extent {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Extent {
    /// How much of `input` belongs to the object, if it ends there or is certain to be broken.
    fn end(&mut self, input: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < input.len() {
            if self.in_string && !self.is_escaped {
                at += memchr::memchr3(b'"', b'\\', b'\n', &input[at..])?;
            }
            at += 1;
            match (self.in_string, input[at - 1]) {
                (true, b'\n') => return Some(at),
                (true, _) if mem::take(&mut self.is_escaped) => {}
                (true, b'\\') => self.is_escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (_, b'{' | b'[') => self.depth += 1,
                (_, b'}' | b']') if self.depth <= 1 => return Some(at),
                (_, b'}' | b']') => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}
