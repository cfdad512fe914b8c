//! The tokens of JSON text.
//!
//! Fixed tokens and strings without escapes are nearly all of an A2A document. They are taken
//! here, inline, because a call into jiter for each costs a third of the time. jiter takes what is
//! hard to get right: escapes and numbers.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

use crate::{DecodeError, DecodeErrorKind};

pub(crate) struct Cursor<'j> {
    text: &'j str,
    at: usize,
    /// jiter's buffer for unescaped text.
    tape: Vec<u8>,
}

/// The kind of value that begins at the cursor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    Null,
    Bool,
    String,
    Array,
    Object,
    /// Or anything that is not JSON, which reading it as a number reports.
    Number,
}

impl<'j> Cursor<'j> {
    #[inline]
    pub fn new(text: &'j str) -> Self {
        Self { text, at: 0, tape: Vec::new() }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn slice(&self, start: usize, end: usize) -> &'j str {
        &self.text[start..end]
    }

    /// What has not been taken yet.
    #[inline]
    pub fn rest(&self) -> &'j [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Takes whole tokens that the caller has found in [`Self::rest`].
    #[inline]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
    }

    /// Goes back to an earlier [`Self::offset`].
    #[cfg(feature = "serde")]
    pub fn seek(&mut self, offset: usize) {
        self.at = offset;
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    pub fn skip_space(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Next {
        match self.skip_space() {
            Some(b'"') => Next::String,
            Some(b'{') => Next::Object,
            Some(b'[') => Next::Array,
            Some(b't' | b'f') => Next::Bool,
            Some(b'n') => Next::Null,
            _ => Next::Number,
        }
    }

    /// Takes `byte` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.skip_space() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    /// Takes the bracket that [`Self::peek`] saw.
    #[inline(always)]
    pub fn open(&mut self) {
        self.at += 1;
    }

    /// Opens an array or object, and says whether it has a first item.
    #[inline(always)]
    pub fn first(&mut self, close: u8) -> bool {
        self.open();
        !self.eat(close)
    }

    /// After an item, says whether another follows.
    #[inline(always)]
    pub fn more(&mut self, close: u8) -> Result<bool, DecodeError> {
        if self.eat(b',') {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else {
            Err(self.expected(if close == b']' { "`,` or `]`" } else { "`,` or `}`" }))
        }
    }

    /// Takes a key and its colon, and returns the key and where it begins.
    #[inline(always)]
    pub fn key(&mut self) -> Result<(Cow<'j, str>, usize), DecodeError> {
        self.before_key()?;
        let start = self.at;
        let key = match self.plain_string() {
            Some(key) => Cow::Borrowed(key),
            None => Cow::Owned(self.lex(|jiter| jiter.known_str().map(str::to_owned))?),
        };
        self.colon()?;
        Ok((key, start))
    }

    #[inline(always)]
    pub fn before_key(&mut self) -> Result<(), DecodeError> {
        if self.skip_space() == Some(b'"') { Ok(()) } else { Err(self.expected("a quoted key")) }
    }

    #[inline(always)]
    pub fn colon(&mut self) -> Result<(), DecodeError> {
        if self.eat(b':') { Ok(()) } else { Err(self.expected("`:`")) }
    }

    /// Takes a string, and lends its content to `read`.
    #[inline(always)]
    pub fn string<T>(&mut self, read: impl FnOnce(&str) -> T) -> Result<T, DecodeError> {
        match self.plain_string() {
            Some(text) => Ok(read(text)),
            None => self.lex(|jiter| jiter.known_str().map(read)),
        }
    }

    #[inline(always)]
    pub fn skip_string(&mut self) -> Result<(), DecodeError> {
        match self.plain_string() {
            Some(_) => Ok(()),
            None => self.lex(|jiter| jiter.known_bytes().map(drop)),
        }
    }

    /// Takes a string without looking at its content, if `read` accepts that as it stands.
    /// `read` must refuse backslashes and control characters.
    pub fn verbatim_string<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let rest = &self.text[self.at + 1..];
        let len = memchr::memchr(b'"', rest.as_bytes())?;
        read(&rest[..len]).inspect(|_| self.at += len + 2)
    }

    /// Takes a string if it has no escape and no fault.
    #[inline(always)]
    fn plain_string(&mut self) -> Option<&'j str> {
        let start = self.at + 1;
        let end = plain_text_end(self.text.as_bytes(), start);
        if self.text.as_bytes().get(end) != Some(&b'"') {
            return None;
        }
        self.at = end + 1;
        self.text.get(start..end)
    }

    /// Takes a number, and returns its text.
    #[inline]
    pub fn number(&mut self) -> Result<&'j str, DecodeError> {
        let (start, rest) = (self.at, self.rest());
        // Most numbers are small whole ones.
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_whole = digits == 1 || (digits > 1 && rest[0] != b'0');
        if is_whole && matches!(rest.get(digits), Some(b',' | b'}' | b']')) {
            self.advance(digits);
            return Ok(self.slice(start, self.at));
        }
        self.lex(|jiter| match jiter.peek()? {
            peek if peek.is_num() => jiter.known_number_bytes(peek).map(drop),
            // Reports that there is no value at all.
            peek => jiter.known_skip(peek),
        })?;
        Ok(self.slice(start, self.at))
    }

    #[inline]
    pub fn bool(&mut self) -> Result<bool, DecodeError> {
        let value = self.rest().first() == Some(&b't');
        if value { self.literal("true") } else { self.literal("false") }.map(|()| value)
    }

    #[inline]
    pub fn null(&mut self) -> Result<(), DecodeError> {
        self.literal("null")
    }

    #[inline(always)]
    fn literal(&mut self, word: &str) -> Result<(), DecodeError> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.expected("a value"));
        }
        self.advance(word.len());
        Ok(())
    }

    #[inline]
    pub fn finish(&mut self) -> Result<(), DecodeError> {
        self.skip_space().map_or(Ok(()), |_| Err(self.expected("the end of the input")))
    }

    /// Has jiter take the next token.
    #[inline(never)]
    fn lex<T>(
        &mut self,
        take: impl FnOnce(&mut Jiter<'j>) -> Result<T, JiterError>,
    ) -> Result<T, DecodeError> {
        let mut jiter = Jiter::with_tape(self.rest(), std::mem::take(&mut self.tape));
        let token = take(&mut jiter).map_err(|error| self.refused(&error))?;
        self.at += jiter.current_index();
        self.tape = jiter.into_tape();
        Ok(token)
    }

    #[cold]
    pub fn error(&self, kind: DecodeErrorKind, offset: usize) -> DecodeError {
        DecodeError::new(kind, self.text.as_bytes(), offset)
    }

    #[cold]
    fn expected(&self, token: &str) -> DecodeError {
        let found = if self.at == self.text.len() { ", but the input ends" } else { "" };
        self.error(DecodeErrorKind::Syntax(format!("expected {token}{found}")), self.at)
    }

    #[cold]
    fn refused(&self, error: &JiterError) -> DecodeError {
        use JsonErrorType::{LoneLeadingSurrogateInHexEscape, UnexpectedEndOfHexEscape};
        let cause = match &error.error_type {
            JiterErrorType::JsonError(
                LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape,
            ) => "half of a surrogate pair".into(),
            other => other.to_string(),
        };
        self.error(DecodeErrorKind::Syntax(cause), self.at + error.index)
    }
}

/// The first quote, backslash or control character from `at` on, or else the end.
#[inline(always)]
fn plain_text_end(bytes: &[u8], mut at: usize) -> usize {
    let ends = |byte: u8| (byte == b'"') | (byte == b'\\') | (byte < b' ');
    // The compiler turns this into vector comparisons.
    while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
        let mut marks = [0; 16];
        for (mark, &byte) in marks.iter_mut().zip(block) {
            *mark = if ends(byte) { 0xff } else { 0 };
        }
        let marks = u128::from_le_bytes(marks);
        if marks != 0 {
            return at + marks.trailing_zeros() as usize / 8;
        }
        at += 16;
    }
    while bytes.get(at).is_some_and(|&byte| !ends(byte)) {
        at += 1;
    }
    at
}
