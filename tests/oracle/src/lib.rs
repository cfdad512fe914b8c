//! The code under test, and the oracles. The tests are in `tests/`.

// Generated code finds the wire primitives at the root of its crate.
pub use a2a_forge::{
    Bytes, Duration, Id, Json, Map, Metadata, Route, Timestamp, UnknownFields, Unrecognized, wire,
};

/// `a2a_forge::Rpc`, for the operations of `everything.proto`.
#[allow(missing_docs)]
pub trait Rpc {
    type Request;
    type Response;
    const OPERATION: v1::Operation;
}

/// Our output for `everything.proto`.
pub mod v1 {
    include!(concat!(env!("OUT_DIR"), "/ours/v1/mod.rs"));
}

/// Our JSON Schema for `everything.proto`.
pub const EVERYTHING_SCHEMA: &str = include_str!(concat!(env!("OUT_DIR"), "/ours/a2a.schema.json"));

/// A message's full name, and a function that has stock prost read and write it.
pub type Stock = (&'static str, fn(&[u8]) -> Result<Vec<u8>, prost::DecodeError>);

fn rewrite<M: prost::Message + Default>(bytes: &[u8]) -> Result<Vec<u8>, prost::DecodeError> {
    M::decode(bytes).map(|message| message.encode_to_vec())
}

macro_rules! stock {
    ($($name:ident)*) => {$(
        #[allow(missing_docs, deprecated, clippy::all)]
        pub mod $name {
            pub const DESCRIPTORS: &[u8] =
                include_bytes!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/descriptors.bin"));
            pub const STOCK: &[crate::Stock] =
                include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/all.rs"));
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/stock.rs"));
        }
    )*};
}
stock!(a2a everything);
