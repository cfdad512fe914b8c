use std::borrow::Cow;

use super::cursor::{Cursor, Next};
use super::opaque;
use crate::wire::shape::Seen;
use crate::wire::value::next_element;
use crate::wire::{Key, Read, Scalar, Shape, Source, Value};
use crate::{DecodeError, DecodeErrorKind as Kind, Json, MAX_DEPTH, Map, Step};

/// Reads a whole document.
#[inline]
pub(crate) fn read<V: Value>(document: &[u8]) -> Result<V, DecodeError> {
    let input = document.strip_prefix("\u{feff}".as_bytes()).unwrap_or(document);
    let mut value = V::default();
    let outcome = match simdutf8::basic::from_utf8(input) {
        Ok(text) => read_into(text, &mut value),
        Err(_) => Err(not_utf8(input, &mut |text| read_into(text, &mut value))),
    };
    match outcome {
        Ok(()) => Ok(value),
        Err(error) => Err(error.after(document.len() - input.len())),
    }
}

/// Reads a whole document into a value that has its default.
pub(crate) fn read_into<V: Value>(text: &str, value: &mut V) -> Result<(), DecodeError> {
    let mut reader = Reader { cursor: Cursor::new(text), depth: 0 };
    reader.required(value)?;
    reader.cursor.finish()
}

/// Reads up to the first bad byte, to learn which value holds it.
#[cold]
fn not_utf8(input: &[u8], read: &mut dyn FnMut(&str) -> Result<(), DecodeError>) -> DecodeError {
    let valid = input.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let error = DecodeError::new(Kind::Syntax("invalid UTF-8".into()), input, valid.len());
    match read(valid) {
        Err(earlier) if earlier.offset() < valid.len() => earlier,
        Err(there) => there.path().steps().iter().rev().cloned().fold(error, DecodeError::within),
        Ok(()) => error,
    }
}

struct Reader<'j> {
    cursor: Cursor<'j>,
    /// How many messages are open.
    depth: usize,
}

impl Reader<'_> {
    /// Reads a value in a place where `null` cannot mean "unset".
    #[inline]
    fn required<V: Value>(&mut self, value: &mut V) -> Result<(), DecodeError> {
        if value.read(&mut *self)? {
            return Ok(());
        }
        Err(self.mismatch(V::EXPECTED, "null", self.cursor.offset() - "null".len()))
    }

    #[inline(never)]
    fn unquoted<T: Scalar>(&mut self, value: &mut T) -> Result<bool, DecodeError> {
        let start = self.cursor.offset();
        let (read, found) = match self.cursor.peek() {
            Next::Bool => (T::from_bool(self.cursor.bool()?), "a boolean"),
            Next::Number => (T::from_number(self.cursor.number()?), "a number"),
            _ => return self.null(T::FORM),
        };
        *value = read.ok_or_else(|| self.mismatch(T::FORM, found, start))?;
        Ok(true)
    }

    /// Deals with a value that is not of the right JSON type: only `null` passes.
    #[cold]
    fn null(&mut self, expected: &'static str) -> Result<bool, DecodeError> {
        let start = self.cursor.offset();
        let found = match self.cursor.peek() {
            Next::Null => return self.cursor.null().map(|()| false),
            Next::Array => "an array",
            Next::Object => "an object",
            Next::String => "a string",
            Next::Bool => self.cursor.bool().map(|_| "a boolean")?,
            Next::Number => self.cursor.number().map(|_| "a number")?,
        };
        Err(self.mismatch(expected, found, start))
    }

    #[inline]
    fn fields<M: Shape>(&mut self, message: &mut M) -> Result<(), DecodeError> {
        let mut seen = Seen::<M>::new();
        let mut has_member = self.cursor.first(b'}');
        while has_member {
            self.cursor.skip_space();
            let start = self.cursor.offset();
            let index = match M::field_at(self.cursor.rest()) {
                Some(index) => {
                    self.cursor.advance(M::FIELDS[index].key.len() - ",".len());
                    Some(index)
                }
                None => self.unusual_key(message)?,
            };
            if let Some(index) = index {
                match message.read_field(index, &mut *self) {
                    Ok(is_set) => {
                        seen.note(index, is_set).map_err(|kind| self.at_key(kind, start))?
                    }
                    Err(error) => return Err(self.within(error, start)),
                }
            }
            has_member = self.cursor.more(b'}')?;
        }
        Ok(())
    }

    /// Finds the field of a key that is not spelled as we would, or else keeps the member.
    #[inline(never)]
    fn unusual_key<M: Shape>(&mut self, message: &mut M) -> Result<Option<usize>, DecodeError> {
        let (key, start) = self.cursor.key()?;
        let index = M::field_index(&key);
        if index.is_none() {
            self.entry(message.unknown_mut().json_mut(), key, start)?;
        }
        Ok(index)
    }

    #[inline(never)]
    fn entry<K: Key, V: Value>(
        &mut self,
        map: &mut Map<K, V>,
        key: Cow<'_, str>,
        start: usize,
    ) -> Result<(), DecodeError> {
        let key = K::from_key(key.into_owned()).map_err(|expected| {
            self.at_key(Kind::Mismatch { expected, found: "another key" }, start)
        })?;
        let mut value = V::default();
        self.required(&mut value).map_err(|error| self.within(error, start))?;
        map.insert(key, value).map_or(Ok(()), |_| Err(self.at_key(Kind::Duplicate, start)))
    }

    #[cold]
    fn mismatch(&self, expected: &'static str, found: &'static str, start: usize) -> DecodeError {
        self.cursor.error(Kind::Mismatch { expected, found }, start)
    }

    #[cold]
    fn at_key(&self, kind: Kind, start: usize) -> DecodeError {
        self.within(self.cursor.error(kind, start), start)
    }

    /// Adds the key that begins at `start` to the path of an error.
    #[cold]
    fn within(&self, error: DecodeError, start: usize) -> DecodeError {
        let key = Cursor::new(self.cursor.slice(start, self.cursor.offset())).string(str::to_owned);
        error.within(Step::Key(key.unwrap_or_default()))
    }
}

impl Source for &mut Reader<'_> {
    type Error = DecodeError;

    #[inline]
    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self> {
        if self.cursor.skip_space() != Some(b'"') {
            return self.unquoted(value);
        }
        let start = self.cursor.offset();
        let mut store = |text: &str| T::from_text(text).map(|read| *value = read);
        if T::IS_BULK && self.cursor.verbatim_string(&mut store).is_some() {
            return Ok(true);
        }
        match self.cursor.string(store)? {
            Some(()) => Ok(true),
            None => Err(self.mismatch(T::FORM, "a string", start)),
        }
    }

    fn json(self, value: &mut Json) -> Read<Self> {
        *value = opaque::read(&mut self.cursor)?;
        Ok(true)
    }

    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self> {
        if self.cursor.peek() != Next::Array {
            return self.null(Vec::<T>::EXPECTED);
        }
        let mut has_element = self.cursor.first(b']');
        while has_element {
            let index = list.len();
            self.required(next_element(list)).map_err(|error| error.within(Step::Index(index)))?;
            has_element = self.cursor.more(b']')?;
        }
        Ok(true)
    }

    fn map<K: Key, V: Value>(self, map: &mut Map<K, V>) -> Read<Self> {
        if self.cursor.peek() != Next::Object {
            return self.null(Map::<K, V>::EXPECTED);
        }
        let mut has_member = self.cursor.first(b'}');
        while has_member {
            let (key, start) = self.cursor.key()?;
            self.entry(map, key, start)?;
            has_member = self.cursor.more(b'}')?;
        }
        Ok(true)
    }

    #[inline]
    fn message<M: Shape>(self, message: &mut M) -> Read<Self> {
        match (self.cursor.peek(), M::BARE_LIST) {
            (Next::Object, _) if self.depth == MAX_DEPTH => {
                Err(self.cursor.error(Kind::TooDeep, self.cursor.offset()))
            }
            (Next::Object, _) => {
                self.depth += 1;
                self.fields(message)?;
                self.depth -= 1;
                Ok(true)
            }
            (Next::Array, Some(list)) => message.read_field(list, self),
            _ => self.null(M::EXPECTED),
        }
    }
}
