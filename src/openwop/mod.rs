//! A2A as an OpenWOP host sees it (RFC 0152), with no I/O. `docs/openwop.md` is the guide.
//!
//! | Module | Turns | Into |
//! | --- | --- | --- |
//! | [`server`] | An A2A request | A command for the host, or a refusal |
//! | [`project`] | A run's snapshots and events | A task and its stream |
//! | [`client`] | A peer's task, stream and errors | Run events and error envelopes |
//! | [`stream`] | The bytes of many runs or tasks | JSON Lines of the other protocol |
//!
//! All of them follow the generated [`table`].

mod blob;
pub mod client;
mod declared;
mod digest;
mod json;
pub mod project;
pub mod server;
pub mod sse;
pub mod stream;
pub mod table;
mod trace;
mod trust;
pub mod version;

pub use blob::{BlobSink, blob_digest};
pub use json::Malformed;
pub use trace::TraceContext;
pub use trust::{Purposes, Untrusted};

pub mod types {
    //! The OpenWOP shapes that meet A2A, generated from `schema/openwop.schema.json`.
    generated!("openwop/types.rs");
}

/// How OpenWOP names A2A: in errors, records, `run.started` and a run's metadata.
const PROTOCOL: &str = "a2a";

/// The major version of OpenWOP to write. Both are always read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Major {
    /// OpenWOP 1.
    V1,
    /// OpenWOP 2, the current one.
    #[default]
    V2,
}

impl Major {
    /// Its number, as the header `OpenWOP-Version` has it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "1",
            Self::V2 => "2",
        }
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/openwop.md")]
struct Page;
