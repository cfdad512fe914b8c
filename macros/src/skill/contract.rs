//! `#[skill(contract = Other)]`: a `Skill` impl that forwards to another skill's.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Type, parse_quote};

use super::model::Skill;

pub fn implement_contract(skill: &Skill, contract: &Type) -> TokenStream {
    let Skill { item, forge, .. } = skill;
    let mut generics = item.generics.clone();
    generics.make_where_clause().predicates.push(parse_quote!(#contract: #forge::Skill));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (ident, other) = (&item.ident, quote!(<#contract as #forge::Skill>));
    let schema = quote!(::core::option::Option<&'static #forge::skill::LazySchema>);
    let (result, error) = (quote!(::core::result::Result), quote!(#forge::skill::PayloadError));
    quote! {
        #[automatically_derived]
        impl #impl_generics #forge::Skill for #ident #type_generics #where_clause {
            const ID: &'static str = #other::ID;
            const SCOPES: &'static [&'static str] = #other::SCOPES;
            const VERSION: &'static str = ::core::env!("CARGO_PKG_VERSION");
            const INPUT: #forge::skill::Format = #other::INPUT;
            const OUTPUT: #forge::skill::Format = #other::OUTPUT;
            const IS_INPUT_CANONICAL: bool = #other::IS_INPUT_CANONICAL;
            type Input = #other::Input;
            type Output = #other::Output;

            fn descriptor() -> #forge::v1::AgentSkill {
                #other::descriptor()
            }

            fn input_schema() -> #schema {
                #other::input_schema()
            }

            fn output_schema() -> #schema {
                #other::output_schema()
            }

            fn read_input(message: &#forge::v1::Message) -> #result<Self::Input, #error> {
                #other::read_input(message)
            }

            fn write_output(output: &Self::Output) -> #result<::std::vec::Vec<#forge::v1::Part>, #error> {
                #other::write_output(output)
            }
        }
    }
}
