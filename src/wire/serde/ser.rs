use base64::Engine;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::wire::scalar::BASE64;
use crate::wire::shape::unknown_members;
use crate::wire::{Field, FieldSink, Key, Shape, Sink, Value};
use crate::{Json, Map};

#[inline]
pub fn serialize<V: Value, S: Serializer>(value: &V, serializer: S) -> Result<S::Ok, S::Error> {
    value.write(Output(serializer))
}

/// A field's value in its wire form, which is not always what its type's own `Serialize` gives.
struct OnWire<'a, V>(&'a V);

impl<V: Value> Serialize for OnWire<'_, V> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(self.0, serializer)
    }
}

struct Output<S>(S);

impl<S: Serializer> Sink for Output<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn text(self, text: &str) -> Result<S::Ok, S::Error> {
        self.0.serialize_str(text)
    }

    fn bool(self, value: bool) -> Result<S::Ok, S::Error> {
        self.0.serialize_bool(value)
    }

    fn integer(self, value: i64) -> Result<S::Ok, S::Error> {
        self.0.serialize_i64(value)
    }

    fn double(self, value: f64) -> Result<S::Ok, S::Error> {
        self.0.serialize_f64(value)
    }

    fn bytes(self, bytes: &[u8]) -> Result<S::Ok, S::Error> {
        self.0.serialize_str(&BASE64.encode(bytes))
    }

    fn json(self, value: &Json) -> Result<S::Ok, S::Error> {
        super::json::serialize(value, self.0)
    }

    #[inline]
    fn list<T: Value>(self, list: &[T]) -> Result<S::Ok, S::Error> {
        self.0.collect_seq(list.iter().map(OnWire))
    }

    fn map<K: Key, V: Value>(self, map: &Map<K, V>) -> Result<S::Ok, S::Error> {
        self.0.collect_map(map.iter().map(|(key, value)| (key.to_key(), OnWire(value))))
    }

    #[inline]
    fn message<M: Shape>(self, message: &M) -> Result<S::Ok, S::Error> {
        let mut members = Members(self.0.serialize_map(None)?);
        message.write_fields(&mut members)?;
        if !message.unknown().is_empty() {
            unknown_members(message)
                .try_for_each(|(key, value)| members.0.serialize_entry(key, value))?;
        }
        members.0.end()
    }
}

struct Members<M>(M);

impl<M: SerializeMap> FieldSink for Members<M> {
    type Error = M::Error;

    #[inline]
    fn present<V: Value>(&mut self, field: &'static Field, value: &V) -> Result<(), M::Error> {
        self.0.serialize_key(field.name)?;
        self.0.serialize_value(&OnWire(value))
    }
}
