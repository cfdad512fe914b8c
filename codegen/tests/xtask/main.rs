//! `cargo xtask` and the root `build.rs`, run as a user runs them, on scratch checkouts.

#![cfg(feature = "xtask")]

mod bump;
mod checkout;
mod codegen;
mod diff;
mod end_to_end;
mod guard;
mod pins;
mod refusals;
mod scratch;
mod server;
