//! Encoding takes two passes. The first measures every nested message and the second writes, so
//! that the time is linear however deep they nest.

use bytes::BufMut;
use prost::EncodeError;
use prost::encoding::{WireType, encode_varint, encoded_len_varint};
use smallvec::SmallVec;

use super::{Codec, Fields, codec};
use crate::wire::{Key, Value};
use crate::{Json, Map};

pub fn encoded_len(message: &impl Fields) -> usize {
    let mut plan = Plan::default();
    plan.fields(message);
    plan.len
}

pub fn encode_to_vec(message: &impl Fields) -> Vec<u8> {
    let mut plan = Plan::default();
    plan.fields(message);
    let mut out = Vec::with_capacity(plan.len);
    plan.emitter(&mut out).fields(message);
    out
}

/// Appends one field that holds a message.
pub fn encode_field(number: u32, message: &impl Fields, out: &mut Vec<u8>) {
    let mut plan = Plan::default();
    plan.present(codec::Message, number, message);
    out.reserve(plan.len);
    plan.emitter(out).present(codec::Message, number, message);
}

pub fn encode(
    message: &impl Fields,
    buf: &mut impl BufMut,
    room: usize,
) -> Result<(), EncodeError> {
    let mut plan = Plan::default();
    plan.fields(message);
    if plan.len > room {
        // Only prost can make its error, and it does so before it writes anything.
        return prost::Message::encode(&TooLong(plan.len), buf);
    }
    plan.emitter(buf).fields(message);
    Ok(())
}

/// A message that is nothing but a length.
struct TooLong(usize);

impl prost::Message for TooLong {
    fn encoded_len(&self) -> usize {
        self.0
    }

    fn encode_raw(&self, _: &mut impl BufMut) {}

    fn merge_field(
        &mut self,
        number: u32,
        wire_type: WireType,
        buf: &mut impl bytes::Buf,
        context: prost::encoding::DecodeContext,
    ) -> Result<(), prost::DecodeError> {
        prost::encoding::skip_field(wire_type, number, buf, context)
    }

    fn clear(&mut self) {}
}

/// One pass over a message.
pub trait Output: Sized {
    fn varint(&mut self, value: u64);

    fn raw(&mut self, bytes: &[u8]);

    /// Whatever `content` writes, after its length.
    fn delimited(&mut self, content: impl FnOnce(&mut Self));

    /// A `google.protobuf.Value`, after its length.
    fn json(&mut self, value: &Json);

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.varint(bytes.len() as u64);
        self.raw(bytes);
    }

    #[inline]
    fn key(&mut self, number: u32, wire_type: WireType) {
        self.varint(u64::from(number) << 3 | wire_type as u64);
    }

    #[inline]
    fn fields(&mut self, message: &impl Fields) {
        message.put_fields(self);
        if !message.unknown().is_empty() {
            self.raw(message.unknown().protobuf());
        }
    }

    #[inline]
    fn present<C: Codec<T>, T>(&mut self, _: C, number: u32, value: &T) {
        self.key(number, C::WIRE_TYPE);
        C::put(value, self);
    }

    #[inline]
    fn plain<C: Codec<T>, T: Value>(&mut self, codec: C, number: u32, value: &T) {
        if !C::is_default(value) {
            self.present(codec, number, value);
        }
    }

    #[inline]
    fn optional<C: Codec<T>, T>(&mut self, codec: C, number: u32, value: Option<&T>) {
        if let Some(value) = value {
            self.present(codec, number, value);
        }
    }

    #[inline]
    fn list<C: Codec<T>, T>(&mut self, codec: C, number: u32, list: &[T]) {
        list.iter().for_each(|element| self.present(codec, number, element));
    }

    fn packed<C: Codec<T>, T>(&mut self, _: C, number: u32, list: &[T]) {
        if !list.is_empty() {
            self.key(number, WireType::LengthDelimited);
            self.delimited(|out| list.iter().for_each(|element| C::put(element, out)));
        }
    }

    fn map<K: Key + Value, V: Value>(
        &mut self,
        (key_codec, value_codec): (impl Codec<K>, impl Codec<V>),
        number: u32,
        map: &Map<K, V>,
    ) {
        for (key, value) in map {
            self.key(number, WireType::LengthDelimited);
            self.delimited(|out| {
                out.plain(key_codec, 1, key);
                out.plain(value_codec, 2, value);
            });
        }
    }
}

/// The first pass.
#[derive(Default)]
struct Plan {
    len: usize,
    /// The length of everything delimited, in the order in which it begins.
    lengths: SmallVec<usize, 16>,
    /// Each JSON value already encoded, so that its text is parsed once.
    values: Vec<u8>,
}

impl Plan {
    fn emitter<'a, B>(&'a self, buf: &'a mut B) -> Emitter<'a, B> {
        Emitter { buf, lengths: self.lengths.iter(), values: &self.values }
    }
}

impl Output for Plan {
    #[inline]
    fn varint(&mut self, value: u64) {
        self.len += encoded_len_varint(value);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.len += bytes.len();
    }

    #[inline]
    fn delimited(&mut self, content: impl FnOnce(&mut Self)) {
        let (slot, start) = (self.lengths.len(), self.len);
        self.lengths.push(0);
        content(self);
        let len = self.len - start;
        self.lengths[slot] = len;
        self.varint(len as u64);
    }

    fn json(&mut self, value: &Json) {
        self.delimited(|plan| {
            let start = plan.values.len();
            super::json::encode(value, &mut plan.values);
            plan.len += plan.values.len() - start;
        });
    }
}

/// The second pass.
struct Emitter<'a, B> {
    buf: &'a mut B,
    lengths: std::slice::Iter<'a, usize>,
    values: &'a [u8],
}

impl<B> Emitter<'_, B> {
    #[inline]
    fn next_length(&mut self) -> usize {
        *self.lengths.next().expect("both passes see the same message")
    }
}

impl<B: BufMut> Output for Emitter<'_, B> {
    #[inline]
    fn varint(&mut self, value: u64) {
        encode_varint(value, self.buf);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.buf.put_slice(bytes);
    }

    #[inline]
    fn delimited(&mut self, content: impl FnOnce(&mut Self)) {
        let len = self.next_length();
        self.varint(len as u64);
        content(self);
    }

    fn json(&mut self, _: &Json) {
        let value;
        (value, self.values) = self.values.split_at(self.next_length());
        self.bytes(value);
    }
}
