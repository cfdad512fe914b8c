//! The MCP table as total functions, both ways.

use proc_macro2::TokenStream;
use quote::quote;

use super::rust::{camel, ident, lookup, path};
use crate::model::{Model, Outcome};

pub fn emit(model: &Model) -> TokenStream {
    let ty = path(&model.states.name);
    let name = |outcome: &Outcome| camel(&outcome.spelled().replace('-', "_"));
    let variants = Outcome::ALL.iter().map(|outcome| {
        let (meaning, name) = (format!(" {}", outcome.meaning()), name(outcome));
        quote!(#[doc = #meaning] #name,)
    });
    let rows = || model.states.states.iter().map(|state| ident(&state.variant)).zip(&model.mcp);
    let to = lookup(
        quote! {
            /// What an MCP host is shown for a task in this state.
            pub const fn outcome(state: &#ty) -> Outcome
        },
        quote!(state),
        rows().enumerate().map(|(index, (state, row))| {
            // A value that the schema lacks counts as the zero value, which comes first.
            let (more, to) = ((index == 0).then(|| quote!(| #ty::Unrecognized(_))), name(&row.to));
            (quote!(#ty::#state #more), quote!(Outcome::#to))
        }),
    );
    let from = lookup(
        quote! {
            /// The state of the task that stands for a call of an MCP tool.
            pub const fn task_state(outcome: Outcome) -> #ty
        },
        quote!(outcome),
        rows().filter(|(_, row)| !row.from.is_empty()).map(|(state, row)| {
            let from = row.from.iter().map(name);
            (quote!(#(Outcome::#from)|*), quote!(#ty::#state))
        }),
    );
    quote! {
        use crate::v1;

        /// Where a call of an MCP tool stands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Outcome { #(#variants)* }

        #to
        #from
    }
}
