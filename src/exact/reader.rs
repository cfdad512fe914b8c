//! Reads the arrays, objects and scalars of JSON text.

use super::Error;
use crate::wire::json::{Cursor, Next};
use crate::{DecodeErrorKind, MAX_DEPTH, Step};

/// How many times over the input may be read again after failed attempts. Without a limit, nested
/// unions that each fail late would take exponential time.
const MAX_RETRY_FACTOR: usize = 64;

/// A position in JSON text.
pub struct Reader<'j> {
    pub(super) cursor: Cursor<'j>,
    depth: usize,
    retry_budget: usize,
}

impl<'j> Reader<'j> {
    pub(super) fn new(text: &'j str) -> Self {
        let retry_budget = text.len().saturating_mul(MAX_RETRY_FACTOR);
        Self { cursor: Cursor::new(text), depth: 0, retry_budget }
    }

    /// Checks that the next value is of this kind, which `expected` describes.
    pub(super) fn expect(&mut self, kind: Next, expected: &str) -> Result<(), Error> {
        if self.cursor.peek() == kind {
            return Ok(());
        }
        Err(Error::violation("type", format!("expected {expected}")))
    }

    /// Reads a string, and lends its content to `convert`.
    pub fn read_string<T>(&mut self, convert: impl FnOnce(&str) -> T) -> Result<T, Error> {
        self.expect(Next::String, "a string")?;
        Ok(self.cursor.string(convert)?)
    }

    /// Skips the next value, and returns its text.
    pub(super) fn skip_value(&mut self) -> Result<&'j str, Error> {
        Ok(self.cursor.skip_value(MAX_DEPTH - self.depth)?)
    }

    /// Calls `read_element` before each element of an array.
    pub(super) fn read_elements(
        &mut self,
        read_element: &mut dyn FnMut(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(Next::Array, "an array")?;
        self.read_items(b']', |reader, index| {
            read_element(reader, index).map_err(|error| error.within(Step::Index(index)))
        })
    }

    /// Calls `read_member` before the value of each member of an object.
    pub(super) fn read_members(
        &mut self,
        read_member: &mut dyn FnMut(&mut Self, &str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(Next::Object, "an object")?;
        self.read_items(b'}', |reader, _| {
            let (key, _) = reader.cursor.key()?;
            read_member(reader, &key).map_err(|error| error.within(Step::Key(key.into())))
        })
    }

    fn read_items(
        &mut self,
        closing_bracket: u8,
        mut read_item: impl FnMut(&mut Self, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.depth == MAX_DEPTH {
            return Err(Error::new(DecodeErrorKind::TooDeep.to_string()));
        }
        self.depth += 1;
        let (mut has_item, mut index) = (self.cursor.first(closing_bracket), 0);
        while has_item {
            read_item(self, index)?;
            has_item = self.cursor.more(closing_bracket)?;
            index += 1;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Runs `decode`, and rewinds if it fails. The outer error is that the budget is spent.
    pub(super) fn try_decode<T>(
        &mut self,
        decode: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Result<T, Error>, Error> {
        let (offset, depth) = (self.cursor.offset(), self.depth);
        let result = decode(self);
        if result.is_err() {
            let bytes_read = self.cursor.offset() - offset;
            self.retry_budget = self.retry_budget.saturating_sub(bytes_read);
            if self.retry_budget == 0 {
                return Err(Error::new(format!(
                    "selecting variants takes more than {MAX_RETRY_FACTOR} passes over the value"
                )));
            }
            self.cursor.seek(offset);
            self.depth = depth;
        }
        Ok(result)
    }
}
