//! The fast JSON codec.

mod cursor;
mod opaque;
mod read;
mod scan;
mod write;

#[cfg(feature = "serde")]
pub(crate) use cursor::{Cursor, Next};
#[cfg(feature = "serde")]
pub(crate) use opaque::read as read_opaque;
pub(crate) use read::read;
#[cfg(any(feature = "legacy", feature = "openwop"))]
pub(crate) use read::read_into;
pub(crate) use scan::numbers;
#[cfg(any(feature = "serde", feature = "prost"))]
pub(crate) use write::{close, write_double};
pub(crate) use write::{into_text, to_vec, write, write_text};
