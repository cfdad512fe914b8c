//! The generator behind `a2a-forge`.
//!
//! `pins -> proto + mapping -> check -> emit -> output`
//!
//! It depends on nothing that it generates, so it builds when `generated/` is missing or broken.
//! Without the `proto` feature only [`json_schema`] is left.

pub mod json_schema;

#[cfg(feature = "xtask")]
mod bump;
#[cfg(feature = "proto")]
mod check;
#[cfg(feature = "xtask")]
mod diff;
#[cfg(feature = "proto")]
mod emit;
#[cfg(feature = "proto")]
mod error;
#[cfg(feature = "proto")]
mod generate;
#[cfg(feature = "proto")]
mod mapping;
#[cfg(feature = "proto")]
mod model;
#[cfg(feature = "proto")]
mod output;
#[cfg(feature = "pins")]
mod pins;
#[cfg(feature = "pins")]
mod project;
#[cfg(feature = "proto")]
mod proto;
#[cfg(feature = "proto")]
mod source;

#[cfg(feature = "xtask")]
pub use {
    bump::{Bump, Release},
    diff::Diff,
};
#[cfg(feature = "proto")]
pub use {
    error::{Error, Problem},
    generate::{Generated, Options, generate},
    mapping::Schema,
    output::{Change, Files},
    proto::descriptors,
    source::Source,
};
#[cfg(feature = "pins")]
pub use {
    pins::Pin,
    project::{Outcome, Project},
};
