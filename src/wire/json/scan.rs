//! Goes over JSON text without building anything.

use std::ops::Range;

use super::cursor::Cursor;
use crate::DecodeError;

/// Where each number is, in text whose structure is not checked. An error is the last item.
pub(crate) fn numbers(json: &str) -> impl Iterator<Item = Result<Range<usize>, DecodeError>> {
    let mut cursor = Some(Cursor::new(json));
    std::iter::from_fn(move || {
        next_number(cursor.as_mut()?).inspect_err(|_| cursor = None).transpose()
    })
}

fn next_number(cursor: &mut Cursor<'_>) -> Result<Option<Range<usize>>, DecodeError> {
    while let Some(byte) = cursor.skip_space() {
        let start = cursor.offset();
        match byte {
            b'-' | b'0'..=b'9' => return cursor.number().map(|_| Some(start..cursor.offset())),
            b'"' => cursor.skip_string()?,
            _ => cursor.advance(1),
        }
    }
    Ok(None)
}

#[cfg(feature = "serde")]
impl<'j> Cursor<'j> {
    /// Checks the next value, which may nest `levels` deep, and returns its text.
    pub fn skip_value(&mut self, levels: usize) -> Result<&'j str, DecodeError> {
        use super::cursor::Next;
        let (next, start) = (self.peek(), self.offset());
        match next {
            Next::String => self.skip_string()?,
            Next::Number => _ = self.number()?,
            Next::Bool => _ = self.bool()?,
            Next::Null => self.null()?,
            _ if levels == 0 => return Err(self.error(crate::DecodeErrorKind::TooDeep, start)),
            Next::Array | Next::Object => {
                let close = if next == Next::Array { b']' } else { b'}' };
                let mut has_item = self.first(close);
                while has_item {
                    if next == Next::Object {
                        self.key()?;
                    }
                    self.skip_value(levels - 1)?;
                    has_item = self.more(close)?;
                }
            }
        }
        Ok(self.slice(start, self.offset()))
    }
}
