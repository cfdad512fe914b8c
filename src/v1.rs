//! A2A 1.0: every message and enum by its name in the proto, the operations and the errors.
//!
//! Build a message with `..Default::default()`, since later versions of the protocol add fields.

/// The version as it is written in `A2A-Version` and in an interface of a card.
///
/// A bump of the proto leaves it alone, since a version also stands for rules that no proto holds.
pub const VERSION: &str = "1.0";

generated!("v1/mod.rs");
