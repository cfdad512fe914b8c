//! `#[derive(Agent)]`.

mod expand;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

pub fn derive(input: &DeriveInput) -> TokenStream {
    let mut agent = model::Agent::new(input);
    // An agent with no skills stands in after an error, so that one mistake gives one error.
    let error = agent.read().inspect_err(|_| agent.skills.clear()).err();
    let error = error.map(syn::Error::into_compile_error);
    let implementation = expand::implementation(&agent);
    quote!(#error #implementation)
}
