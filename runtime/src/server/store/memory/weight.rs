//! About how much memory a message holds, whatever fields the schema gives it.

use std::convert::Infallible;

use a2a_forge::wire::{Field, FieldSink, Key, Shape, Sink, Value};
use a2a_forge::{Json, Map};

/// The bytes that `value` points to.
pub(super) fn weight(value: &impl Value) -> usize {
    let Ok(weight) = value.write(Scale(0));
    weight
}

struct Scale(usize);

type Weighed = Result<usize, Infallible>;

impl Sink for Scale {
    type Ok = usize;
    type Error = Infallible;

    fn text(self, text: &str) -> Weighed {
        Ok(text.len())
    }

    fn bytes(self, bytes: &[u8]) -> Weighed {
        Ok(bytes.len())
    }

    fn json(self, value: &Json) -> Weighed {
        Ok(value.as_str().len())
    }

    fn bool(self, _: bool) -> Weighed {
        Ok(0)
    }

    fn integer(self, _: i64) -> Weighed {
        Ok(0)
    }

    fn double(self, _: f64) -> Weighed {
        Ok(0)
    }

    fn list<T: Value>(self, list: &[T]) -> Weighed {
        Ok(size_of_val(list) + list.iter().map(weight).sum::<usize>())
    }

    fn map<K: Key, V: Value>(self, map: &Map<K, V>) -> Weighed {
        let entry =
            |(key, value): (&K, &V)| size_of::<(K, V)>() + key.to_key().len() + weight(value);
        Ok(map.iter().map(entry).sum())
    }

    fn message<M: Shape>(mut self, message: &M) -> Weighed {
        let Ok(()) = message.write_fields(&mut self);
        let unknown = message.unknown();
        if !unknown.is_empty() {
            self.0 += weight(unknown.json()) + unknown.protobuf().len();
        }
        Ok(self.0)
    }
}

impl FieldSink for Scale {
    type Error = Infallible;

    fn present<V: Value>(&mut self, _: &'static Field, value: &V) -> Result<(), Infallible> {
        self.0 += weight(value);
        Ok(())
    }
}
