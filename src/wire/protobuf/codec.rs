//! One codec for each protobuf type. Several can serve the same Rust type.

use prost::DecodeError;
use prost::encoding::{WireType, decode_varint};

use super::decode::{delimited, for_each_field, invalid, merge_fields, truncated, utf8};
use super::{Fields, Output};
use crate::wire::{self, OpenEnum};
use crate::{Id, Json, Metadata, Secret};

/// How values of `T` are written after their key.
pub trait Codec<T>: Copy {
    const WIRE_TYPE: WireType = WireType::LengthDelimited;

    fn put<O: Output>(value: &T, out: &mut O);

    /// `depth` counts the messages that are open.
    fn merge(value: &mut T, input: &mut &[u8], depth: usize) -> Result<(), DecodeError>;

    #[inline]
    fn is_default(value: &T) -> bool
    where
        T: wire::Value,
    {
        value.is_default()
    }
}

macro_rules! codecs {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name;
    )*};
}
codecs!(Varint ZigZag Fixed Enum Text Bytes Message Timestamp Duration Struct Value);

macro_rules! varint {
    ($($codec:ident for $type:ty: $encode:expr, $decode:expr;)*) => {$(
        impl Codec<$type> for $codec {
            const WIRE_TYPE: WireType = WireType::Varint;

            #[inline]
            fn put<O: Output>(value: &$type, out: &mut O) {
                let encode: fn($type) -> u64 = $encode;
                out.varint(encode(*value));
            }

            #[inline]
            fn merge(value: &mut $type, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
                *value = decode_varint(input).map($decode)?;
                Ok(())
            }
        }
    )*};
}
varint! {
    Varint for bool: u64::from, |n| n != 0;
    Varint for i32: |v| v as u64, |n| n as i32;
    Varint for i64: |v| v as u64, |n| n as i64;
    Varint for u32: u64::from, |n| n as u32;
    Varint for u64: u64::from, u64::from;
    ZigZag for i32: |v| u64::from((v << 1 ^ v >> 31) as u32), |n| (n as u32 >> 1) as i32 ^ -(n as i32 & 1);
    ZigZag for i64: |v| (v << 1 ^ v >> 63) as u64, |n| (n >> 1) as i64 ^ -(n as i64 & 1);
}

macro_rules! fixed {
    ($($wire_type:ident: $($type:ty),*;)*) => {$($(
        impl Codec<$type> for Fixed {
            const WIRE_TYPE: WireType = WireType::$wire_type;

            #[inline]
            fn put<O: Output>(value: &$type, out: &mut O) {
                out.raw(&value.to_le_bytes());
            }

            #[inline]
            fn merge(value: &mut $type, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
                let (bytes, rest) = input.split_first_chunk().ok_or_else(truncated)?;
                (*value, *input) = (<$type>::from_le_bytes(*bytes), rest);
                Ok(())
            }
        }
    )*)*};
}
fixed! {
    ThirtyTwoBit: i32, u32, f32;
    SixtyFourBit: i64, u64, f64;
}

macro_rules! text {
    ($($type:ty: $as_str:path),*) => {$(
        impl Codec<$type> for Text {
            #[inline]
            fn put<O: Output>(value: &$type, out: &mut O) {
                out.bytes($as_str(value).as_bytes());
            }

            #[inline]
            fn merge(value: &mut $type, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
                *value = utf8(delimited(input)?)?.into();
                Ok(())
            }
        }
    )*};
}
text!(String: String::as_str, Id: Id::as_str, Secret: Secret::expose);

impl Codec<bytes::Bytes> for Bytes {
    fn put<O: Output>(value: &bytes::Bytes, out: &mut O) {
        out.bytes(value);
    }

    fn merge(value: &mut bytes::Bytes, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
        *value = bytes::Bytes::copy_from_slice(delimited(input)?);
        Ok(())
    }
}

/// An unrecognized name has no number, and goes as the zero value.
impl<E: OpenEnum> Codec<E> for Enum {
    const WIRE_TYPE: WireType = WireType::Varint;

    #[inline]
    fn put<O: Output>(value: &E, out: &mut O) {
        Varint::put(&value.to_number().unwrap_or(0), out);
    }

    #[inline]
    fn merge(value: &mut E, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
        *value = E::numbered(decode_varint(input)? as i32);
        Ok(())
    }

    #[inline]
    fn is_default(value: &E) -> bool {
        value.to_number().unwrap_or(0) == 0
    }
}

impl<M: Fields> Codec<M> for Message {
    fn put<O: Output>(message: &M, out: &mut O) {
        out.delimited(|out| out.fields(message));
    }

    fn merge(message: &mut M, input: &mut &[u8], depth: usize) -> Result<(), DecodeError> {
        merge_fields(message, delimited(input)?, depth)
    }
}

macro_rules! time {
    ($($name:ident: $new:expr;)*) => {$(
        impl Codec<crate::$name> for $name {
            fn put<O: Output>(time: &crate::$name, out: &mut O) {
                out.delimited(|out| {
                    out.plain(Varint, 1, &time.seconds());
                    out.plain(Varint, 2, &time.nanos());
                });
            }

            fn merge(time: &mut crate::$name, input: &mut &[u8], depth: usize) -> Result<(), DecodeError> {
                let (mut seconds, mut nanos) = (time.seconds(), time.nanos());
                for_each_field(delimited(input)?, depth, |field| match field.number {
                    1 => field.plain(Varint, &mut seconds),
                    2 => field.plain(Varint, &mut nanos),
                    _ => field.skip(),
                })?;
                *time = $new(seconds, nanos).map_err(invalid)?;
                Ok(())
            }
        }
    )*};
}
time! {
    Timestamp: crate::Timestamp::from_unix;
    Duration: crate::Duration::new;
}

impl Codec<Metadata> for Struct {
    fn put<O: Output>(members: &Metadata, out: &mut O) {
        out.delimited(|out| out.map((Text, Value), 1, members));
    }

    fn merge(members: &mut Metadata, input: &mut &[u8], depth: usize) -> Result<(), DecodeError> {
        for_each_field(delimited(input)?, depth, |field| match field.number {
            1 => field.map((Text, Value), members),
            _ => field.skip(),
        })
    }
}

impl Codec<Json> for Value {
    fn put<O: Output>(value: &Json, out: &mut O) {
        out.json(value);
    }

    fn merge(value: &mut Json, input: &mut &[u8], _: usize) -> Result<(), DecodeError> {
        super::json::merge(value, delimited(input)?)
    }
}
