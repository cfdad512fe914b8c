//! What generated code is built on. Not part of the public API.
//!
//! Generated code says only which fields a message has, as a [`Shape`]. The rules of ProtoJSON
//! are written once, here. Each way to read JSON is a [`Source`], and each way to write or examine
//! it is a [`Sink`], so the fast codec, serde and validation cannot disagree about a message.

pub(crate) mod inspect;
pub(crate) mod json;
pub(crate) mod lenient;
mod macros;
#[cfg(feature = "prost")]
pub mod protobuf;
mod scalar;
#[cfg(feature = "schemars")]
pub mod schema;
#[cfg(feature = "serde")]
pub mod serde;
mod shape;
mod value;

pub use lenient::Tolerance;
pub use scalar::{Key, OpenEnum, Scalar};
pub use shape::{Field, FieldSink, Need, Shape};
pub use value::{Read, Sink, Source, Value};

pub use crate::{__impl_enum as impl_enum, __impl_message as impl_message};
