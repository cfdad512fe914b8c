//! Keeps a value as text: checks it, and drops the white space between its tokens.

use super::cursor::{Cursor, Next};
use crate::{DecodeError, DecodeErrorKind, Json, MAX_DEPTH};

pub(crate) fn read(cursor: &mut Cursor<'_>) -> Result<Json, DecodeError> {
    cursor.skip_space();
    let mut copier = Copier { copied: cursor.offset(), cursor, out: String::new() };
    copier.value(0)?;
    let Copier { cursor, copied, mut out } = copier;
    let rest = cursor.slice(copied, cursor.offset());
    out.reserve_exact(rest.len());
    out.push_str(rest);
    Ok(Json::trusted(out))
}

struct Copier<'c, 'j> {
    cursor: &'c mut Cursor<'j>,
    /// Text is copied only when white space interrupts it. This is how far that has come.
    copied: usize,
    out: String,
}

impl Copier<'_, '_> {
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<(), DecodeError> {
        match self.cursor.peek() {
            Next::String => self.cursor.skip_string(),
            Next::Number => self.cursor.number().map(drop),
            Next::Bool => self.cursor.bool().map(drop),
            Next::Null => self.cursor.null(),
            Next::Array => self.items(b']', depth),
            Next::Object => self.items(b'}', depth),
        }
    }

    fn items(&mut self, close: u8, depth: usize) -> Result<(), DecodeError> {
        if depth == MAX_DEPTH {
            return Err(self.cursor.error(DecodeErrorKind::TooDeep, self.cursor.offset()));
        }
        self.cursor.open();
        self.drop_space();
        let mut has_item = !self.cursor.eat(close);
        while has_item {
            self.drop_space();
            if close == b'}' {
                self.cursor.before_key()?;
                self.cursor.skip_string()?;
                self.drop_space();
                self.cursor.colon()?;
                self.drop_space();
            }
            self.value(depth + 1)?;
            self.drop_space();
            has_item = self.cursor.more(close)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn drop_space(&mut self) {
        let end = self.cursor.offset();
        self.cursor.skip_space();
        if self.cursor.offset() != end {
            self.out.push_str(self.cursor.slice(self.copied, end));
            self.copied = self.cursor.offset();
        }
    }
}
