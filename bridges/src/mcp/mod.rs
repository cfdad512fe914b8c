#![doc = include_str!("guide.md")]

mod agent;
mod config;
mod content;
mod requested_schema;
mod schema;
mod text;
mod tools;

use a2a_forge_runtime::client::ClientError;
use rmcp::model::Implementation;

pub use self::agent::ToolAgent;
pub use self::config::{Config, Credentials};
pub use self::tools::{ToolServer, Tools};
use crate::config::ConfigError;

/// What the bridge calls itself, to hosts and to servers.
fn implementation() -> Implementation {
    Implementation::new("a2a-forge", env!("CARGO_PKG_VERSION"))
}

/// Names the setting of the bridge that fixes the error.
fn describe_cause(cause: &ClientError) -> String {
    match cause {
        ClientError::Version(version) if version.is_downgrade => {
            format!(
                "{version}; `mcp tools --legacy` allows it, as does `legacy = true` in [[agent]]"
            )
        }
        ClientError::Untrusted { .. } => {
            format!("{cause}; `trust` or `endpoint` in [[agent]] allows it")
        }
        _ => cause.to_string(),
    }
}

/// Why a bridge did not start, or lost its host.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration is wrong, or does not fit what the other side offers.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An A2A agent cannot be used.
    #[error("cannot use the agent at {url}: {}", describe_cause(cause))]
    Agent {
        /// Its URL, without any query.
        url: String,
        /// What went wrong.
        cause: ClientError,
    },
    /// The MCP server cannot be used.
    #[error("cannot use the MCP server: {0}")]
    Server(String),
    /// The MCP host cannot be served.
    #[error("cannot serve the MCP host: {0}")]
    Host(String),
}
