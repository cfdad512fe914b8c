//! The translation between A2A and OpenWOP.
#![cfg(feature = "openwop")]

mod canaries;
mod discovery;
mod egress;
mod fixtures;
mod invariants;
mod projector;
mod reference;
mod round_trip;
mod rows;
mod sse;
mod stream;
mod trace;
mod version;
