//! What the server and the client agree on: names, envelopes, routes and errors.

mod error;
#[cfg(feature = "grpc")]
mod error_grpc;
mod error_json;
pub(crate) mod json_rpc;
pub(crate) mod routes;
#[cfg(test)]
mod tests;

use std::fmt;

use a2a_forge::Document;
use http::HeaderName;

pub use error::{A2aError, ErrorCode, Violation};

/// Where an agent's card is, below its base URL.
pub const CARD_PATH: &str = "/.well-known/agent-card.json";

pub(crate) const VERSION: HeaderName = HeaderName::from_static("a2a-version");
pub(crate) const EXTENSIONS: HeaderName = HeaderName::from_static("a2a-extensions");
/// What A2A 0.3 calls [`EXTENSIONS`].
pub(crate) const LEGACY_EXTENSIONS: HeaderName = HeaderName::from_static("x-a2a-extensions");
pub(crate) const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub(crate) const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");
/// Where the official SDKs expect the `token` of a push config.
pub(crate) const PUSH_TOKEN: HeaderName = HeaderName::from_static("x-a2a-notification-token");
pub(crate) const PUSH_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// gRPC's counterpart of `Retry-After`, in milliseconds.
pub(crate) const GRPC_RETRY_PUSHBACK: HeaderName =
    HeaderName::from_static("grpc-retry-pushback-ms");
pub(crate) const JSON: &str = "application/json";
pub(crate) const A2A_JSON: &str = "application/a2a+json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// A message that every binding of this build can carry. All those of A2A are.
#[cfg(feature = "grpc")]
pub trait Wire: Document + prost::Message {}
#[cfg(feature = "grpc")]
impl<M: Document + prost::Message> Wire for M {}

/// A message that every binding of this build can carry. All those of A2A are.
#[cfg(not(feature = "grpc"))]
pub trait Wire: Document {}
#[cfg(not(feature = "grpc"))]
impl<M: Document> Wire for M {}

/// One of the three standard ways to carry A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// JSON-RPC 2.0 over HTTP, with server-sent events.
    JsonRpc,
    /// A route for each operation, with server-sent events.
    HttpJson,
    /// gRPC, which needs the feature `grpc`.
    Grpc,
}

impl Binding {
    /// The bindings that this build speaks, in order of preference.
    pub const AVAILABLE: &'static [Self] = &[
        Self::JsonRpc,
        Self::HttpJson,
        #[cfg(feature = "grpc")]
        Self::Grpc,
    ];

    /// The `protocolBinding` of an interface on a card.
    pub const fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::HttpJson => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }

    /// The binding with this name, in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        let all = [Self::JsonRpc, Self::HttpJson, Self::Grpc];
        all.into_iter().find(|binding| binding.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
