//! The types that generated fields are made of.

#[cfg(feature = "serde")]
mod finite;
mod id;
mod json;
mod map;
#[cfg(feature = "serde")]
mod number;
mod secret;
mod time;
mod unknown;

pub use id::Id;
pub use json::Json;
#[cfg(feature = "serde")]
pub use json::JsonError;
pub use map::{Map, Metadata};
#[cfg(feature = "validate")]
pub(crate) use number::Decimal;
#[cfg(feature = "serde")]
pub(crate) use number::Repr as NumberRepr;
#[cfg(feature = "serde")]
pub use number::{Integer, Number, ParseNumberError};
pub use secret::Secret;
pub use time::{Duration, InvalidTime, Timestamp};
pub use unknown::{UnknownFields, Unrecognized};
