//! Picking members out of JSON text and putting objects together, with no tree in between.

use std::borrow::Cow;
use std::fmt;

use jiter::Jiter;

use crate::wire;
use crate::wire::json::{Cursor, Next, write_text};
use crate::{DecodeError, DecodeErrorKind, Json, MAX_DEPTH};

/// A document from the other side cannot be read. It never quotes a value from the document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    cause: Cow<'static, str>,
    /// Where the JSON itself breaks, if it does.
    pub(super) syntax_at: Option<usize>,
}

impl Malformed {
    pub(super) fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Self { cause: cause.into(), syntax_at: None }
    }

    fn syntax(cause: impl fmt::Display, offset: usize) -> Self {
        Self { cause: format!("invalid JSON: {cause}").into(), syntax_at: Some(offset) }
    }

    pub(super) fn decoding(error: DecodeError) -> Self {
        match error.kind() {
            DecodeErrorKind::Syntax(cause) => Self::syntax(cause, error.offset()),
            kind => Self::new(format!("{}: {kind}", error.path())),
        }
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Malformed {}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Malformed> {
    simdutf8::basic::from_utf8(bytes)
        .or_else(|_| str::from_utf8(bytes))
        .map_err(|error| Malformed::syntax("invalid UTF-8", error.valid_up_to()))
}

/// Visits each member of an object that is not `null`, with the text of its value.
#[inline]
pub(super) fn members<'a>(
    object: &'a str,
    mut visit: impl FnMut(&[u8], &'a str),
) -> Result<(), Malformed> {
    all_members(object, |key, value| {
        if !value.starts_with('n') {
            visit(key, value);
        }
    })
}

/// Like [`members`], with those that are `null`.
#[inline]
pub(super) fn all_members<'a>(
    object: &'a str,
    mut visit: impl FnMut(&[u8], &'a str),
) -> Result<(), Malformed> {
    document(object, |key, cursor| skip(cursor, 0).map(|value| visit(key.as_bytes(), value)))
}

/// A key, and the text of its value.
pub(super) type Member<'a> = (Cow<'a, str>, &'a str);

/// Like [`members`], but an object under the key `inner` is not visited: its own members are
/// listed in the same pass.
#[inline]
pub(super) fn members_around<'a>(
    object: &'a str,
    inner: &str,
    mut visit: impl FnMut(&[u8], &'a str),
) -> Result<Option<Vec<Member<'a>>>, Malformed> {
    let mut listed = None;
    document(object, |key, cursor| {
        match cursor.peek() {
            Next::Object if key == inner => listed = Some(list(cursor)?),
            Next::Null => cursor.null()?,
            _ => visit(key.as_bytes(), skip(cursor, 0)?),
        }
        Ok(())
    })?;
    Ok(listed)
}

/// The members that are not `null`, of a value that is known to be JSON. Only an object has any.
pub(super) fn members_of(value: &str) -> Vec<Member<'_>> {
    let mut cursor = Cursor::new(value);
    if cursor.peek() == Next::Object { list(&mut cursor).unwrap_or_default() } else { Vec::new() }
}

#[inline]
fn list<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<Member<'a>>, DecodeError> {
    // Growing would cost more than reading a member does.
    let mut listed = Vec::with_capacity(8);
    walk(cursor, |key, cursor| match cursor.peek() {
        Next::Null => cursor.null(),
        _ => skip(cursor, 1).map(|value| listed.push((key, value))),
    })?;
    Ok(listed)
}

/// [Walks](walk) text that must be one object.
#[inline(always)]
fn document<'a>(
    object: &'a str,
    take: impl FnMut(Cow<'a, str>, &mut Cursor<'a>) -> Result<(), DecodeError>,
) -> Result<(), Malformed> {
    let mut cursor = Cursor::new(object);
    if cursor.peek() != Next::Object {
        return Err(Malformed::new("expected a JSON object"));
    }
    walk(&mut cursor, take).and_then(|()| cursor.finish()).map_err(Malformed::decoding)
}

/// Gives `take` each key of the object at the cursor, to take the value that follows.
#[inline(always)]
fn walk<'a>(
    cursor: &mut Cursor<'a>,
    mut take: impl FnMut(Cow<'a, str>, &mut Cursor<'a>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let mut has_member = cursor.first(b'}');
    while has_member {
        let (key, _) = cursor.key()?;
        take(key, cursor)?;
        has_member = cursor.more(b'}')?;
    }
    Ok(())
}

/// The text of each element, or `None` if this is no array.
#[inline]
pub(super) fn elements(array: &str) -> Result<Option<Vec<&str>>, Malformed> {
    let (mut cursor, mut elements) = (Cursor::new(array), Vec::new());
    if cursor.peek() != Next::Array {
        return Ok(None);
    }
    let mut has_element = cursor.first(b']');
    while has_element {
        elements.push(skip(&mut cursor, 0).map_err(Malformed::decoding)?);
        has_element = cursor.more(b']').map_err(Malformed::decoding)?;
    }
    cursor.finish().map_err(Malformed::decoding)?;
    Ok(Some(elements))
}

/// Checks the next value, and returns its text.
#[inline(always)]
fn skip<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Result<&'a str, DecodeError> {
    let (next, start) = (cursor.peek(), cursor.offset());
    match next {
        Next::String => cursor.skip_string(),
        Next::Number => cursor.number().map(drop),
        Next::Bool => cursor.bool().map(drop),
        Next::Null => cursor.null(),
        Next::Array => skip_items(cursor, b']', depth),
        Next::Object => skip_items(cursor, b'}', depth),
    }?;
    Ok(cursor.slice(start, cursor.offset()))
}

fn skip_items(cursor: &mut Cursor<'_>, close: u8, depth: usize) -> Result<(), DecodeError> {
    // A value may be as deep as the limit, and so may what is around it.
    if depth == 2 * MAX_DEPTH {
        return Err(cursor.error(DecodeErrorKind::TooDeep, cursor.offset()));
    }
    let mut has_item = cursor.first(close);
    while has_item {
        if close == b'}' {
            cursor.before_key()?;
            cursor.skip_string()?;
            cursor.colon()?;
        }
        skip(cursor, depth + 1)?;
        has_item = cursor.more(close)?;
    }
    Ok(())
}

/// What lies between the `result` key of a JSON-RPC envelope and its closing brace, unchecked.
/// If that is one value, it is the result and the envelope is whole.
#[inline]
pub(super) fn from_result_on(envelope: &str) -> Option<&str> {
    let mut cursor = Cursor::new(envelope);
    let mut has_member = cursor.peek() == Next::Object && cursor.first(b'}');
    while has_member {
        match &*cursor.key().ok()?.0 {
            "result" => return envelope[cursor.offset()..].strip_suffix('}'),
            "jsonrpc" | "id" => skip(&mut cursor, 0).ok()?,
            _ => return None,
        };
        has_member = cursor.more(b'}').ok()?;
    }
    None
}

/// The value at a dotted path within a value that is known to be JSON.
pub(super) fn at<'a>(value: &'a str, path: &str) -> Option<&'a str> {
    path.split('.').try_fold(value, |object, name| {
        let mut found = None;
        let visit = |key: &[u8], value| found = found.or((key == name.as_bytes()).then_some(value));
        members(object, visit).ok().and(found)
    })
}

/// The content of a JSON string.
#[inline]
pub(super) fn text(value: &str) -> Option<Cow<'_, str>> {
    let content = value.strip_prefix('"')?.strip_suffix('"')?;
    // Without an early exit, the compiler compares many bytes at once.
    if content.bytes().fold(true, |is_plain, byte| is_plain & (byte != b'\\')) {
        return Some(content.into());
    }
    // No escape is shorter than what it stands for, so the buffer never grows.
    let mut jiter = Jiter::with_tape(value.as_bytes(), Vec::with_capacity(content.len()));
    jiter.next_str().ok().map(|text| text.to_owned().into())
}

/// Anything that the wire codec can write, as a JSON value.
pub(super) fn of(value: &impl wire::Value) -> Json {
    fitted(&wire::json::to_vec(value))
}

/// A copy of the right size, since the buffers here have room to spare.
fn fitted(buffer: &[u8]) -> Json {
    Json::written(buffer.into())
}

/// A JSON object that is written member by member. Its keys need no escapes.
pub(super) struct Object(Vec<u8>);

impl Object {
    pub fn new() -> Self {
        // The escaper asks for six times the length of a text.
        let mut out = Vec::with_capacity(1000);
        out.push(b'{');
        Self(out)
    }

    #[inline(always)]
    fn member(mut self, key: &str, value: impl FnOnce(&mut Vec<u8>)) -> Self {
        self.0.push(b'"');
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
        value(&mut self.0);
        self.0.push(b',');
        self
    }

    #[inline(always)]
    pub fn text(self, key: &str, text: &str) -> Self {
        self.member(key, |out| write_text(text, out))
    }

    /// A member that is left out when the text is empty.
    pub fn text_if_any(self, key: &str, text: &str) -> Self {
        if text.is_empty() { self } else { self.text(key, text) }
    }

    #[inline(always)]
    pub fn value(self, key: &str, value: &impl wire::Value) -> Self {
        self.member(key, |out| wire::json::write(value, out))
    }

    pub fn value_if_any(self, key: &str, value: Option<&impl wire::Value>) -> Self {
        match value {
            Some(value) => self.value(key, value),
            None => self,
        }
    }

    pub fn object(self, key: &str, object: Self) -> Self {
        self.member(key, |out| object.write(out))
    }

    /// Appends the object to `out`.
    #[inline]
    pub fn write(mut self, out: &mut Vec<u8>) {
        self.close();
        out.extend_from_slice(&self.0);
    }

    pub fn finish(mut self) -> Json {
        self.close();
        fitted(&self.0)
    }

    #[inline]
    fn close(&mut self) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(b'}');
    }
}
