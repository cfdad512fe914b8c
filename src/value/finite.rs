//! Refuses NaN and infinity, which serde_json would write as `null`.

use serde::ser::{self, Error, Serialize, Serializer};

/// A value, or the serializer for one, that lets no such number through at any depth.
pub(super) struct Finite<T>(pub T);

impl<T: Serialize + ?Sized> Serialize for Finite<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Finite(serializer))
    }
}

fn check<E: Error>(number: f64) -> Result<(), E> {
    if number.is_finite() { Ok(()) } else { Err(E::custom("JSON cannot hold NaN or infinity")) }
}

type Name = &'static str;

/// Passes each method on. The argument after `;` is a value within this one, of the type `T`.
macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),* $(; $value:ident: $T:ident)?))*) => {$(
        fn $method<$($T: Serialize + ?Sized)?>(
            self $(, $argument: $type)* $(, $value: &$T)?
        ) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument,)* $(&Finite($value))?)
        }
    )*};
}

/// Passes on each method that opens a collection.
macro_rules! open {
    ($($method:ident($($argument:ident: $type:ty),*) -> $collection:ident)*) => {$(
        type $collection = Finite<S::$collection>;

        fn $method(self, $($argument: $type),*) -> Result<Self::$collection, S::Error> {
            self.0.$method($($argument),*).map(Finite)
        }
    )*};
}

/// Implements the trait of each collection.
macro_rules! collections {
    ($($collection:ident { $($method:ident($($key:ident)?))* })*) => {$(
        impl<S: ser::$collection> ser::$collection for Finite<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(
                &mut self, $($key: Name,)? value: &T
            ) -> Result<(), S::Error> {
                self.0.$method($($key,)? &Finite(value))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

impl<S: Serializer> Serializer for Finite<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        check(number.into()).and_then(|()| self.0.serialize_f32(number))
    }

    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        check(number).and_then(|()| self.0.serialize_f64(number))
    }

    forward! {
        serialize_bool(it: bool) serialize_char(it: char)
        serialize_str(it: &str) serialize_bytes(it: &[u8])
        serialize_i8(it: i8) serialize_i16(it: i16) serialize_i32(it: i32)
        serialize_u8(it: u8) serialize_u16(it: u16) serialize_u32(it: u32)
        serialize_i64(it: i64) serialize_i128(it: i128)
        serialize_u64(it: u64) serialize_u128(it: u128)
        serialize_none() serialize_some(; value: T)
        serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
        serialize_newtype_struct(name: Name; value: T)
        serialize_newtype_variant(name: Name, index: u32, variant: Name; value: T)
    }

    open! {
        serialize_seq(len: Option<usize>) -> SerializeSeq
        serialize_map(len: Option<usize>) -> SerializeMap
        serialize_tuple(len: usize) -> SerializeTuple
        serialize_struct(name: Name, len: usize) -> SerializeStruct
        serialize_tuple_struct(name: Name, len: usize) -> SerializeTupleStruct
        serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeTupleVariant
        serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeStructVariant
    }
}

collections! {
    SerializeSeq { serialize_element() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeTuple { serialize_element() }
    SerializeStruct { serialize_field(key) }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeStructVariant { serialize_field(key) }
}
