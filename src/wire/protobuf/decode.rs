use bytes::{Buf, BufMut};
use prost::DecodeError;
use prost::encoding::{
    WireType, check_wire_type, decode_key, decode_varint, encode_key, encode_varint,
};

use super::{Codec, Fields};
use crate::wire::Key;
use crate::wire::value::next_element;
use crate::{DecodeErrorKind, MAX_DEPTH, Map, UnknownFields};

/// Reads a whole buffer into a message.
pub fn merge(message: &mut impl Fields, mut buf: impl Buf) -> Result<(), DecodeError> {
    let len = buf.remaining();
    if buf.chunk().len() < len {
        return merge_fields(message, &buf.copy_to_bytes(len), 0);
    }
    merge_fields(message, buf.chunk(), 0)?;
    buf.advance(len);
    Ok(())
}

/// Reads one field, for a message of ours inside one that prost derived.
pub fn merge_one(
    message: &mut impl Fields,
    number: u32,
    wire_type: WireType,
    buf: &mut impl Buf,
) -> Result<(), DecodeError> {
    let mut field = Vec::new();
    copy_field(number, wire_type, buf, &mut field, 0)?;
    merge_fields(message, &field, 0)
}

pub(super) fn merge_fields<M: Fields>(
    message: &mut M,
    input: &[u8],
    depth: usize,
) -> Result<(), DecodeError> {
    if depth == MAX_DEPTH {
        return Err(invalid(DecodeErrorKind::TooDeep));
    }
    for_each_field(input, depth + 1, |field| message.merge_field(field))
}

#[inline]
pub(super) fn for_each_field<'a>(
    mut input: &'a [u8],
    depth: usize,
    mut read: impl FnMut(Field<'_, 'a>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    while !input.is_empty() {
        let (number, wire_type) = decode_key(&mut input)?;
        read(Field { number, wire_type, input: &mut input, depth })?;
    }
    Ok(())
}

/// One occurrence of a field, whose key has been read.
pub struct Field<'i, 'a> {
    pub number: u32,
    wire_type: WireType,
    input: &'i mut &'a [u8],
    /// How many messages are open.
    depth: usize,
}

impl<'a> Field<'_, 'a> {
    #[inline]
    pub fn plain<C: Codec<T>, T>(self, _: C, value: &mut T) -> Result<(), DecodeError> {
        check_wire_type(C::WIRE_TYPE, self.wire_type)?;
        C::merge(value, self.input, self.depth)
    }

    /// Packed or not, as a reader must take both.
    #[inline]
    pub fn list<C: Codec<T>, T: Default>(
        self,
        codec: C,
        list: &mut Vec<T>,
    ) -> Result<(), DecodeError> {
        if C::WIRE_TYPE == WireType::LengthDelimited || self.wire_type != WireType::LengthDelimited
        {
            return self.plain(codec, next_element(list));
        }
        let mut packed = delimited(self.input)?;
        while !packed.is_empty() {
            C::merge(next_element(list), &mut packed, self.depth)?;
        }
        Ok(())
    }

    pub fn map<K: Key + Default, V: Default>(
        self,
        (key_codec, value_codec): (impl Codec<K>, impl Codec<V>),
        map: &mut Map<K, V>,
    ) -> Result<(), DecodeError> {
        let (mut key, mut value, depth) = (K::default(), V::default(), self.depth);
        for_each_field(self.delimited()?, depth, |field| match field.number {
            1 => field.plain(key_codec, &mut key),
            2 => field.plain(value_codec, &mut value),
            _ => field.skip(),
        })?;
        map.insert(key, value);
        Ok(())
    }

    #[cold]
    pub fn keep(self, unknown: &mut UnknownFields) -> Result<(), DecodeError> {
        copy_field(self.number, self.wire_type, self.input, unknown.protobuf_mut(), 0)
    }

    #[cold]
    pub(super) fn skip(self) -> Result<(), DecodeError> {
        prost::encoding::skip_field(self.wire_type, self.number, self.input, Default::default())
    }

    #[inline]
    pub(super) fn delimited(self) -> Result<&'a [u8], DecodeError> {
        check_wire_type(WireType::LengthDelimited, self.wire_type)?;
        delimited(self.input)
    }
}

/// Takes a length and that many bytes.
#[inline]
pub(super) fn delimited<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], DecodeError> {
    let len = usize::try_from(decode_varint(input)?).unwrap_or(usize::MAX);
    input.split_off(..len).ok_or_else(truncated)
}

#[inline]
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, DecodeError> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| invalid("a string is not UTF-8"))
}

/// Copies a field of any type to `out`, key included.
fn copy_field(
    number: u32,
    wire_type: WireType,
    input: &mut impl Buf,
    out: &mut Vec<u8>,
    depth: usize,
) -> Result<(), DecodeError> {
    encode_key(number, wire_type, out);
    let len = match wire_type {
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::Varint | WireType::LengthDelimited => {
            let value = decode_varint(input)?;
            encode_varint(value, out);
            if wire_type == WireType::Varint { 0 } else { value }
        }
        WireType::StartGroup if depth == MAX_DEPTH => {
            return Err(invalid(DecodeErrorKind::TooDeep));
        }
        WireType::StartGroup => loop {
            match decode_key(input)? {
                (end, WireType::EndGroup) if end == number => {
                    encode_key(end, WireType::EndGroup, out);
                    break 0;
                }
                (number, wire_type) => copy_field(number, wire_type, input, out, depth + 1)?,
            }
        },
        WireType::EndGroup => return Err(invalid("a group ends that never began")),
    };
    let len = usize::try_from(len).ok().filter(|&len| len <= input.remaining());
    out.put(input.take(len.ok_or_else(truncated)?));
    Ok(())
}

#[cold]
pub(super) fn truncated() -> DecodeError {
    invalid("the input ends inside a field")
}

#[cold]
#[expect(deprecated, reason = "prost has no other way to make its error")]
pub(super) fn invalid(cause: impl ToString) -> DecodeError {
    DecodeError::new(cause.to_string())
}
