//! The macros of `a2a-forge`. Use them through that crate, whose `skill` module has their manual.

mod agent;
mod attr;
mod manifest;
mod payload;
mod skill;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Implements `Skill`, from the type's name, its doc comment and `#[skill(...)]`.
#[proc_macro_derive(Skill, attributes(skill))]
pub fn derive_skill(input: TokenStream) -> TokenStream {
    skill::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Implements `Agent` for a struct whose fields are skills.
#[proc_macro_derive(Agent, attributes(agent))]
pub fn derive_agent(input: TokenStream) -> TokenStream {
    agent::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Derives `Serialize`, `Deserialize` and `JsonSchema` with no dependency on serde or schemars.
///
/// Put it above any `#[serde(...)]` or `#[schemars(...)]` attribute.
#[proc_macro_attribute]
pub fn payload(arguments: TokenStream, item: TokenStream) -> TokenStream {
    payload::expand(arguments.into(), item.into()).into()
}
