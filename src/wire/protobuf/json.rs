//! Between JSON text and `google.protobuf.Value`, with no tree between.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};
use prost::DecodeError;
use prost::encoding::{WireType, encode_varint, encoded_len_varint};

use super::codec::{Fixed, Varint};
use super::decode::{for_each_field, invalid, utf8};
use crate::wire::json::{close, write_double, write_text};
use crate::{DecodeErrorKind, Json, MAX_DEPTH};

// The members of `Value`.
const NULL: u32 = 1;
const NUMBER: u32 = 2;
const STRING: u32 = 3;
const BOOL: u32 = 4;
const STRUCT: u32 = 5;
const LIST: u32 = 6;
/// The only field of `Struct` and of `ListValue`.
const ITEM: u32 = 1;
// The fields of a map entry.
const ENTRY_KEY: u32 = 1;
const ENTRY_VALUE: u32 = 2;

/// Appends the fields of the `Value` that holds `value`.
pub(super) fn encode(value: &Json, out: &mut Vec<u8>) {
    let text = value.as_str().as_bytes();
    out.reserve(text.len() * 3 / 2 + 16);
    let mut encoder = Encoder { jiter: Jiter::new(text), out, long: Vec::new(), extra: 0 };
    encoder.value().expect("`Json` holds valid JSON");
    encoder.widen_long_lengths();
}

/// Writes in one pass, leaving one byte for each length. Most lengths fit that. Room for the
/// others is made at the end, all at once, so that no byte moves more than once.
struct Encoder<'a> {
    jiter: Jiter<'a>,
    out: &'a mut Vec<u8>,
    /// The position and value of each length that needs more than its byte.
    long: Vec<(usize, usize)>,
    /// How many more bytes those need.
    extra: usize,
}

impl Encoder<'_> {
    fn value(&mut self) -> Result<(), JiterError> {
        match self.jiter.peek()? {
            Peek::String => put_text(STRING, self.jiter.known_str()?, self.out),
            Peek::Null => {
                self.jiter.known_null()?;
                self.out.extend([key(NULL, WireType::Varint), 0]);
            }
            peek @ (Peek::True | Peek::False) => {
                let value = self.jiter.known_bool(peek)?;
                self.out.extend([key(BOOL, WireType::Varint), value.into()]);
            }
            Peek::Array => {
                let list = self.open(LIST);
                let mut next = self.jiter.known_array()?;
                while next.is_some() {
                    self.nested_value(ITEM)?;
                    next = self.jiter.array_step()?;
                }
                self.close(list);
            }
            Peek::Object => {
                let object = self.open(STRUCT);
                let mut next = self.jiter.known_object()?;
                while let Some(name) = next {
                    let entry = open(ITEM, self.out, self.extra);
                    if !name.is_empty() {
                        put_text(ENTRY_KEY, name, self.out);
                    }
                    self.nested_value(ENTRY_VALUE)?;
                    self.close(entry);
                    next = self.jiter.next_key()?;
                }
                self.close(object);
            }
            peek => {
                // Infinity could never be read back as JSON.
                let number = self.jiter.known_float(peek)?.clamp(f64::MIN, f64::MAX);
                self.out.push(key(NUMBER, WireType::SixtyFourBit));
                self.out.extend(number.to_le_bytes());
            }
        }
        Ok(())
    }

    fn nested_value(&mut self, number: u32) -> Result<(), JiterError> {
        let field = self.open(number);
        self.value()?;
        self.close(field);
        Ok(())
    }

    fn open(&mut self, number: u32) -> Open {
        open(number, self.out, self.extra)
    }

    #[inline]
    fn close(&mut self, Open { at, extra }: Open) {
        let len = self.out.len() - (at + 1) + (self.extra - extra);
        if len < 0x80 {
            self.out[at] = len as u8;
        } else {
            self.long.push((at, len));
            self.extra += encoded_len_varint(len as u64) - 1;
        }
    }

    fn widen_long_lengths(mut self) {
        self.long.sort_unstable();
        let mut end = self.out.len();
        self.out.resize(end + self.extra, 0);
        for &(at, len) in self.long.iter().rev() {
            self.out.copy_within(at + 1..end, at + 1 + self.extra);
            self.extra -= encoded_len_varint(len as u64) - 1;
            encode_varint(len as u64, &mut &mut self.out[at + self.extra..]);
            end = at;
        }
    }
}

/// A field whose length is not known yet.
struct Open {
    at: usize,
    extra: usize,
}

#[inline]
fn open(number: u32, out: &mut Vec<u8>, extra: usize) -> Open {
    out.extend([key(number, WireType::LengthDelimited), 0]);
    Open { at: out.len() - 1, extra }
}

#[inline]
fn put_text(number: u32, text: &str, out: &mut Vec<u8>) {
    out.push(key(number, WireType::LengthDelimited));
    encode_varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

const fn key(number: u32, wire_type: WireType) -> u8 {
    (number << 3) as u8 | wire_type as u8
}

/// Reads the fields of a `Value` into `value`, which an earlier occurrence may have filled.
pub(super) fn merge(value: &mut Json, input: &[u8]) -> Result<(), DecodeError> {
    let mut out = Vec::with_capacity(input.len());
    write_value(input, &mut out, 0)?;
    if !value.is_null() {
        let earlier = match value.as_str().as_bytes() {
            [b'[', ..] => Some(LIST),
            [b'{', ..] => Some(STRUCT),
            _ => None,
        };
        let (mut is_empty, mut goes_on) = (true, true);
        for_each_field(input, 0, |field| {
            if (NULL..=LIST).contains(&field.number) {
                (is_empty, goes_on) = (false, goes_on && Some(field.number) == earlier);
            }
            field.skip()
        })?;
        if goes_on {
            if !is_empty {
                value.append(&Json::written(out));
            }
            return Ok(());
        }
    }
    // The escaper may have reserved far more than it used.
    if out.capacity() > 2 * out.len() + 256 {
        out.shrink_to_fit();
    }
    *value = Json::written(out);
    Ok(())
}

fn write_value(input: &[u8], out: &mut Vec<u8>, depth: usize) -> Result<(), DecodeError> {
    let start = out.len();
    let mut member = None;
    for_each_field(input, 0, |field| {
        let number = field.number;
        if !(NULL..=LIST).contains(&number) {
            return field.skip();
        }
        // A later member replaces an earlier one, but a struct or list that repeats goes on.
        if member.replace(number) != Some(number) || number < STRUCT {
            out.truncate(start);
        }
        match number {
            NULL | BOOL => {
                let mut value = false;
                field.plain(Varint, &mut value)?;
                let word = if number == NULL {
                    "null"
                } else if value {
                    "true"
                } else {
                    "false"
                };
                out.extend_from_slice(word.as_bytes());
            }
            NUMBER => {
                let mut value = 0.0;
                field.plain(Fixed, &mut value)?;
                write_number(value, out)?;
            }
            STRING => write_text(utf8(field.delimited()?)?, out),
            _ if depth == MAX_DEPTH => return Err(invalid(DecodeErrorKind::TooDeep)),
            _ => for_each_field(field.delimited()?, 0, |item| {
                if item.number != ITEM {
                    return item.skip();
                }
                out.push(b',');
                match number {
                    LIST => write_value(item.delimited()?, out, depth + 1),
                    _ => write_entry(item.delimited()?, out, depth + 1),
                }
            })?,
        }
        Ok(())
    })?;
    match member {
        Some(STRUCT) => close(out, start, *b"{}"),
        Some(LIST) => close(out, start, *b"[]"),
        Some(_) => {}
        None => out.extend_from_slice(b"null"),
    }
    Ok(())
}

fn write_entry(input: &[u8], out: &mut Vec<u8>, depth: usize) -> Result<(), DecodeError> {
    let (mut name, mut value): (&str, Cow<'_, [u8]>) = Default::default();
    for_each_field(input, 0, |field| match field.number {
        ENTRY_KEY => field.delimited().and_then(utf8).map(|text| name = text),
        ENTRY_VALUE if value.is_empty() => field.delimited().map(|bytes| value = bytes.into()),
        ENTRY_VALUE => field.delimited().map(|bytes| value.to_mut().extend(bytes)),
        _ => field.skip(),
    })?;
    write_text(name, out);
    out.push(b':');
    write_value(&value, out, depth)
}

/// A whole number is written without a fraction, so that `4` comes back as `4`.
/// From 2^53 on it may have been rounded, and must not pass for an integer.
fn write_number(value: f64, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let whole = value as i64;
    if whole.unsigned_abs() < 1 << 53 && (whole as f64).to_bits() == value.to_bits() {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else if value.is_finite() {
        write_double(value, out);
    } else {
        return Err(invalid("a free-form value holds NaN or infinity, which JSON cannot"));
    }
    Ok(())
}
