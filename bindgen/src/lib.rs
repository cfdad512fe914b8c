//! From an A2A Agent Card to Rust: the payload types of its skills, and a typed call for each.
//!
//! ```no_run
//! // In build.rs:
//! a2a_forge_bindgen::Builder::new().card("cards/invoices.json").write("invoices.rs")?;
//! # Ok::<(), a2a_forge_bindgen::Error>(())
//! ```
//!
//! The output is for `include!(concat!(env!("OUT_DIR"), "/invoices.rs"))`, and needs only
//! `a2a-forge` with its default features. A card need not be trusted: none of its text becomes
//! code, and nothing is fetched.

pub mod diff;

mod builder;
mod bundle;
mod error;
mod input;
mod modes;
mod plan;
mod planner;
mod rust;

pub use builder::{Bindings, Builder};
pub use error::{Error, Warning};
pub use input::MAX_INPUT_BYTES;

/// The formatted Rust source for the JSON of a card, with the default options.
///
/// # Errors
///
/// As for [`Builder::build`].
pub fn bindings(card: &[u8]) -> Result<String, Error> {
    Builder::new().card_json(card).generate()
}
