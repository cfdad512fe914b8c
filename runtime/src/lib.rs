//! Serve and call A2A agents over JSON-RPC, HTTP+JSON and gRPC.
//!
//! To serve a skill, implement [`Handler`] for it and give it to a [`Server`]: [`server`] is the
//! guide. To call an agent, connect a [`Client`]: [`client`] is the guide.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `grpc` | The gRPC binding, in server and client |
//! | `jwt` | Callers identified by tokens of an OpenID Connect provider |
//! | `legacy` | A2A 0.3 over JSON-RPC, behind a switch in server and client |
//! | `postgres` | PostgreSQL as the store, for any number of replicas |
//! | `signing` | Signing and verifying cards |

pub mod auth;
pub mod client;
mod protocol;
pub mod server;
#[cfg(feature = "signing")]
pub mod signing;

pub use client::Client;
pub use protocol::{A2aError, Binding, CARD_PATH, ErrorCode, Violation};
pub use server::{Handler, ServeError, Server, Stop, TaskContext};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
