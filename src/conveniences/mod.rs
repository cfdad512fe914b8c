//! Hand-written methods on the generated types, for the common cases.

mod answer;
mod content;
mod security;
mod task;

pub use task::ApplyError;
