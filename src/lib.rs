//! The A2A (Agent2Agent) protocol in Rust, generated from the pinned 1.0 schema.
//!
//! ```
//! use a2a_forge::v1::{Message, Role};
//!
//! let bytes = Message::user("What is the weather in Zürich?").to_json();
//!
//! let message = Message::from_json(&bytes)?;
//! message.validate()?;
//! assert_eq!(message.role, Role::User);
//! assert_eq!(message.text(), "What is the weather in Zürich?");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`v1`] holds every message, enum, operation and error of the protocol. This crate does no I/O.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `serde` (default) | `Serialize` and `Deserialize`, and typed access to [`Json`] values |
//! | `derive` (default) | `#[derive(Skill)]` and `#[derive(Agent)]` |
//! | `validate` | `skill::Schema`, a JSON Schema validator. `derive` implies it |
//! | `schemars` | `JsonSchema` for every type |
//! | `prost` | Protobuf: `prost::Message` for every message |
//! | `grpc` | tonic client and server stubs |
//! | `openwop` | The translation to OpenWOP (RFC 0152) |
//! | `legacy` | A2A 0.3 types, and conversions both ways |
//! | `regenerate` | Generation at build time, from a proto of your choice |

/// Pulls in one file of generator output: committed, or made by `build.rs`.
macro_rules! generated {
    ($file:literal) => {
        #[cfg(not(regenerated))]
        include!(concat!(env!("CARGO_MANIFEST_DIR"), "/generated/", $file));
        #[cfg(regenerated)]
        include!(concat!(env!("OUT_DIR"), "/generated/", $file));
    };
}

#[cfg(feature = "serde")]
mod card_rules;
mod conveniences;
mod document;
mod error;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub mod exact;
mod finding;
#[cfg(feature = "legacy")]
pub mod legacy;
/// Task states as an MCP host sees them, and the other way round.
pub mod mcp {
    generated!("mcp/states.rs");
}
#[cfg(feature = "openwop")]
pub mod openwop;
mod operation;
mod path;
#[cfg(feature = "serde")]
pub mod skill;
pub mod v1;
mod value;
#[doc(hidden)]
pub mod wire;

#[cfg(feature = "derive")]
pub use a2a_forge_macros::{Agent, Skill, payload};
pub use bytes::Bytes;
#[cfg(feature = "prost")]
pub use prost;
#[cfg(feature = "schemars")]
pub use schemars;
#[cfg(feature = "grpc")]
pub use tonic;
#[cfg(feature = "serde")]
pub use {serde, serde_json};

#[cfg(feature = "serde")]
pub use card_rules::CardProblem;
pub use conveniences::ApplyError;
pub use document::Document;
pub use error::{DecodeError, DecodeErrorKind};
pub use finding::{Finding, FindingKind, ValidationError};
pub use operation::{Route, Rpc};
pub use path::{Path, Step};
#[cfg(feature = "serde")]
pub use skill::{Agent, Skill};
pub use value::{
    Duration, Id, InvalidTime, Json, Map, Metadata, Secret, Timestamp, UnknownFields, Unrecognized,
};
#[cfg(feature = "serde")]
pub use value::{Integer, JsonError, Number, ParseNumberError};

/// How deep messages may nest, and how deep each [`Json`] value may nest.
///
/// The two are counted apart, so a value that was accepted once stays readable in whatever
/// message it is put.
pub const MAX_DEPTH: usize = 100;

#[cfg(all(doctest, feature = "derive"))]
#[doc = include_str!("../docs/types.md")]
struct Page;
