//! The codec behind the payload types that `a2a-forge-bindgen` generates. Only the syntax of the
//! macros is stable.
//!
//! serde's derives cannot be exact: they buffer flattened and untagged values, which rounds
//! numbers, they accept an array for a struct, and a failed union reports no path. So these types
//! are decoded from JSON text by a [`Reader`], and are only encoded through serde.

mod codecs;
mod error;
mod macros;
mod object;
mod probe;
mod reader;
mod text;
mod union;

use serde::{Serialize, Serializer};

pub use crate::{
    __exact_names as names, __exact_newtype as newtype, __exact_object as object,
    __exact_union as union,
};
pub use codecs::Serde;
pub use error::Error;
pub use object::{Constant, MapCodec, ObjectWriter, Property};
pub use probe::{Fit, Probe};
pub use reader::Reader;
pub use text::deserialize;
pub use union::{Literal, Pattern, Variant, encode_keyed};

/// Converts between JSON and [`Self::Value`], which is `Self` unless it contains a [`Serde`].
pub trait Codec {
    /// The Rust type.
    type Value: 'static;

    /// How closely a value matches, without decoding it; `None` if it cannot be of this type.
    fn measure_fit(probe: &Probe<'_>) -> Option<Fit>;

    /// Decodes the next value.
    fn decode(reader: &mut Reader<'_>) -> Result<Self::Value, Error>;

    /// Encodes `value`.
    fn encode<S: Serializer>(value: &Self::Value, serializer: S) -> Result<S::Ok, S::Error>;
}

/// Serializes a value with its codec.
struct Encoded<'a, C: Codec>(&'a C::Value);

impl<C: Codec> Serialize for Encoded<'_, C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        C::encode(self.0, serializer)
    }
}
