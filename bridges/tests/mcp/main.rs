//! The MCP bridge, in both directions, against agents and servers on loopback.

mod agent;
mod bistro;
mod calls;
mod config;
mod discovery;
mod exchange;
mod failure_modes;
mod firm;
mod host;
mod http;
mod outcomes;
mod questions;
mod schemas;
mod servers;
mod support;
mod validation;
