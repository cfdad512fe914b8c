//! The same wire form through serde, for any self-describing format.

mod de;
mod json;
mod ser;

pub use de::deserialize;
pub(crate) use json::serialize_exactly;
pub use ser::serialize;

use super::{Key, Value};
use crate::{__impl_serde as impl_serde, Duration, Id, Json, Map, Timestamp};

// `Secret` is left out on purpose: it is written only as part of the message that carries it.
impl_serde!(Id);
impl_serde!(Json);
impl_serde!(Timestamp);
impl_serde!(Duration);
impl_serde!(Map<K, V> where K: Key, V: Value);
