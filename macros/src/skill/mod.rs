//! `#[derive(Skill)]`.

mod contract;
mod expand;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use model::Skill;

pub fn derive(input: &DeriveInput) -> TokenStream {
    let mut skill = Skill::new(input);
    // The impl is written even so, from what was read, so that one mistake gives one error.
    let error = skill.read().err().map(syn::Error::into_compile_error);
    let implementation = match &skill.contract {
        Some(other) => contract::implement_contract(&skill, other),
        None => expand::implementation(&skill),
    };
    let checks = error.is_none().then(|| expand::checks(&skill));
    quote!(#error #implementation #checks)
}
