use super::{Key, Scalar, Shape};
use crate::{Json, Map, Timestamp, Unrecognized};

/// A type that a field can have.
pub trait Value: Default {
    /// What it looks like in JSON, for errors.
    const EXPECTED: &'static str;

    /// Reads into `self`, which has its default value.
    fn read<S: Source>(&mut self, source: S) -> Read<S>;

    fn write<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error>;

    fn is_default(&self) -> bool;
}

/// Whether a value was there: `false` for a `null` that means "unset".
pub type Read<S> = Result<bool, <S as Source>::Error>;

/// One value of some input, not yet read.
pub trait Source: Sized {
    type Error;

    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self>;
    fn json(self, value: &mut Json) -> Read<Self>;
    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self>;
    fn map<K: Key, V: Value>(self, map: &mut Map<K, V>) -> Read<Self>;
    fn message<M: Shape>(self, message: &mut M) -> Read<Self>;

    /// Reads a field whose default value means that it is unset.
    #[inline]
    fn plain<V: Value>(self, field: &mut V) -> Read<Self> {
        field.read(self)
    }

    /// Reads a field that is set or not, in place.
    #[inline]
    fn optional<V: Value>(self, field: &mut Option<V>) -> Read<Self> {
        let is_set = field.insert(V::default()).read(self)?;
        if !is_set {
            *field = None;
        }
        Ok(is_set)
    }

    /// Reads a oneof member or a boxed field: `wrap` makes the field of the value.
    #[inline]
    fn member<V: Value, F>(self, field: &mut Option<F>, wrap: impl FnOnce(V) -> F) -> Read<Self> {
        let mut value = V::default();
        let is_set = value.read(self)?;
        if is_set {
            *field = Some(wrap(value));
        }
        Ok(is_set)
    }
}

/// The place for one value in some output.
pub trait Sink: Sized {
    type Ok;
    type Error;

    fn text(self, text: &str) -> Result<Self::Ok, Self::Error>;
    fn bool(self, value: bool) -> Result<Self::Ok, Self::Error>;
    fn integer(self, value: i64) -> Result<Self::Ok, Self::Error>;
    /// A finite number.
    fn double(self, value: f64) -> Result<Self::Ok, Self::Error>;
    fn bytes(self, bytes: &[u8]) -> Result<Self::Ok, Self::Error>;
    fn json(self, value: &Json) -> Result<Self::Ok, Self::Error>;
    fn list<T: Value>(self, list: &[T]) -> Result<Self::Ok, Self::Error>;
    fn map<K: Key, V: Value>(self, map: &Map<K, V>) -> Result<Self::Ok, Self::Error>;
    fn message<M: Shape>(self, message: &M) -> Result<Self::Ok, Self::Error>;

    /// Text that needs no escaping.
    #[inline]
    fn word(self, word: &str) -> Result<Self::Ok, Self::Error> {
        self.text(word)
    }

    #[inline]
    fn time(self, time: Timestamp) -> Result<Self::Ok, Self::Error> {
        self.word(time.spell(&mut [0; 30]))
    }

    fn unrecognized(self, value: &Unrecognized) -> Result<Self::Ok, Self::Error> {
        match value {
            Unrecognized::Name(name) => self.text(name),
            Unrecognized::Number(number) => self.integer((*number).into()),
        }
    }
}

/// Adds an element to a list, to be read in place.
#[inline]
pub(super) fn next_element<T: Default>(list: &mut Vec<T>) -> &mut T {
    // Most lists of messages have one element, and `Vec` would make room for four.
    if size_of::<T>() > 64 && list.capacity() == 0 {
        *list = Vec::with_capacity(1);
    }
    list.resize_with(list.len() + 1, T::default);
    list.last_mut().expect("an element was added")
}

impl<T: Scalar> Value for T {
    const EXPECTED: &'static str = T::FORM;

    #[inline]
    fn read<S: Source>(&mut self, source: S) -> Read<S> {
        source.scalar(self)
    }

    #[inline]
    fn write<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        self.put(sink)
    }

    #[inline]
    fn is_default(&self) -> bool {
        self.is_zero()
    }
}

impl Value for Json {
    const EXPECTED: &'static str = "any JSON value";

    #[inline]
    fn read<S: Source>(&mut self, source: S) -> Read<S> {
        source.json(self)
    }

    #[inline]
    fn write<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.json(self)
    }

    fn is_default(&self) -> bool {
        false
    }
}

impl<T: Value> Value for Vec<T> {
    const EXPECTED: &'static str = "an array";

    #[inline]
    fn read<S: Source>(&mut self, source: S) -> Read<S> {
        source.list(self)
    }

    #[inline]
    fn write<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.list(self)
    }

    #[inline]
    fn is_default(&self) -> bool {
        self.is_empty()
    }
}

impl<K: Key, V: Value> Value for Map<K, V> {
    const EXPECTED: &'static str = "an object";

    #[inline]
    fn read<S: Source>(&mut self, source: S) -> Read<S> {
        source.map(self)
    }

    #[inline]
    fn write<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.map(self)
    }

    #[inline]
    fn is_default(&self) -> bool {
        self.is_empty()
    }
}
