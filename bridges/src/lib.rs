//! The OpenWOP gateway and the MCP bridge: back ends of the runtime's engine.

pub mod config;
pub mod exchange;
pub mod gateway;
#[cfg(feature = "mcp")]
pub mod mcp;
mod net;
