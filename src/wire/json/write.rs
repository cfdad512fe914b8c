use std::convert::Infallible;

use base64::Engine;

use crate::wire::scalar::BASE64;
use crate::wire::shape::unknown_members;
use crate::wire::{Field, FieldSink, Key, Shape, Sink, Value};
use crate::{Json, Map, Timestamp};

/// The escaper reserves six times the length of its input, so long text goes in pieces.
const PIECE: usize = 4096;

#[inline]
pub(crate) fn write<V: Value>(value: &V, out: &mut Vec<u8>) {
    let Ok(()) = value.write(out);
}

#[inline]
pub(crate) fn to_vec<V: Value>(value: &V) -> Vec<u8> {
    // Most messages fit, and growing a buffer costs more than writing one of them.
    let mut out = Vec::with_capacity(1024);
    write(value, &mut out);
    out
}

/// The text of what this module wrote.
pub(crate) fn into_text(json: Vec<u8>) -> String {
    String::from_utf8(json).expect("the JSON writer emits UTF-8")
}

/// Writes a JSON string.
#[inline]
pub(crate) fn write_text(text: &str, out: &mut Vec<u8>) {
    if text.len() <= PIECE {
        json_escape_simd::escape_into(text, out);
    } else {
        write_long_text(text, out);
    }
}

#[inline]
fn write_quoted(word: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(word);
    out.push(b'"');
}

fn write_long_text(mut text: &str, out: &mut Vec<u8>) {
    out.reserve(text.len());
    out.push(b'"');
    while !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(PIECE));
        // The piece's opening quote lands on our last byte, which is then put back.
        let seam = out.len() - 1;
        let last = out[seam];
        out.truncate(seam);
        json_escape_simd::escape_into(piece, out);
        out[seam] = last;
        out.pop();
    }
    out.push(b'"');
}

/// Writes a finite number.
pub(crate) fn write_double(value: f64, out: &mut Vec<u8>) {
    out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
}

/// Ends an array or object that began at `start`.
///
/// Every item is written after a comma, which spares a branch for each. The first comma becomes
/// the opening bracket here.
#[inline]
pub(crate) fn close(out: &mut Vec<u8>, start: usize, [open, close]: [u8; 2]) {
    match out.get_mut(start) {
        Some(comma) => *comma = open,
        None => out.push(open),
    }
    out.push(close);
}

fn write_member<V: Value>(key: &str, value: &V, out: &mut Vec<u8>) {
    out.push(b',');
    write_text(key, out);
    out.push(b':');
    write(value, out);
}

#[cold]
fn write_unknown<M: Shape>(message: &M, out: &mut Vec<u8>) {
    unknown_members(message).for_each(|(key, value)| write_member(key, value, out));
}

type Written = Result<(), Infallible>;

impl Sink for &mut Vec<u8> {
    type Ok = ();
    type Error = Infallible;

    #[inline]
    fn text(self, text: &str) -> Written {
        write_text(text, self);
        Ok(())
    }

    #[inline]
    fn word(self, word: &str) -> Written {
        write_quoted(word.as_bytes(), self);
        Ok(())
    }

    #[inline]
    fn time(self, time: Timestamp) -> Written {
        write_quoted(time.spell_ascii(&mut [0; 30]), self);
        Ok(())
    }

    #[inline]
    fn bool(self, value: bool) -> Written {
        self.extend_from_slice(if value { b"true" } else { b"false" });
        Ok(())
    }

    fn integer(self, value: i64) -> Written {
        self.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        Ok(())
    }

    fn double(self, value: f64) -> Written {
        write_double(value, self);
        Ok(())
    }

    fn bytes(self, bytes: &[u8]) -> Written {
        // With room for what follows, so that a large buffer is not doubled for a few bytes.
        self.reserve(bytes.len().div_ceil(3) * 4 + PIECE);
        self.push(b'"');
        let mut encoded = [0; PIECE];
        for piece in bytes.chunks(PIECE / 4 * 3) {
            let len = BASE64.encode_slice(piece, &mut encoded).expect("a piece fits the buffer");
            self.extend_from_slice(&encoded[..len]);
        }
        self.push(b'"');
        Ok(())
    }

    #[inline]
    fn json(self, value: &Json) -> Written {
        self.extend_from_slice(value.as_str().as_bytes());
        Ok(())
    }

    #[inline]
    fn list<T: Value>(self, list: &[T]) -> Written {
        let start = self.len();
        for element in list {
            self.push(b',');
            write(element, self);
        }
        close(self, start, *b"[]");
        Ok(())
    }

    fn map<K: Key, V: Value>(self, map: &Map<K, V>) -> Written {
        let start = self.len();
        for (key, value) in map {
            write_member(&key.to_key(), value, self);
        }
        close(self, start, *b"{}");
        Ok(())
    }

    #[inline]
    fn message<M: Shape>(self, message: &M) -> Written {
        let start = self.len();
        message.write_fields(self)?;
        if !message.unknown().is_empty() {
            write_unknown(message, self);
        }
        close(self, start, *b"{}");
        Ok(())
    }
}

impl FieldSink for Vec<u8> {
    type Error = Infallible;

    // Inlined so that the key is a constant, and copying it takes no call.
    #[inline(always)]
    fn present<V: Value>(&mut self, field: &'static Field, value: &V) -> Written {
        self.extend_from_slice(field.key.as_bytes());
        value.write(self)
    }
}
