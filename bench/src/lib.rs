//! What the benchmarks share: documents to work on, and a fair way to time.

pub mod documents;
pub mod race;
