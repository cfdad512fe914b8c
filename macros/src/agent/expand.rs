//! Writes the `Agent` impl.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{WherePredicate, parse_quote_spanned};

use super::model::{Agent, SkillField};

pub fn implementation(agent: &Agent) -> TokenStream {
    let Agent { item, forge, name, description, version, skills } = agent;
    let version = version
        .as_ref()
        .map_or_else(|| quote!(::core::env!("CARGO_PKG_VERSION")), ToTokens::to_token_stream);
    let types = tree(skills, &|skill| skill.ty.to_token_stream());
    let references = tree(skills, &|SkillField { member, .. }| quote!(&self.#member));
    let default = match skills.iter().position(|skill| skill.is_default || skills.len() == 1) {
        Some(index) => quote!(::core::option::Option::Some(#index)),
        None => quote!(::core::option::Option::None),
    };

    let mut generics = item.generics.clone();
    let bounds = skills.iter().map(|SkillField { ty, .. }| -> WherePredicate {
        // All of the bound is placed at the field, which is then where a non-skill is reported.
        let path = forge.to_token_stream().into_iter().map(|mut token| {
            token.set_span(token.span().located_at(ty.span()));
            token
        });
        parse_quote_spanned!(ty.span()=> #ty: #(#path)*::Skill)
    });
    generics.make_where_clause().predicates.extend(bounds);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    let checks = distinctness_checks(agent);
    // The skills of a generic agent are known only once it is used.
    let (now, when_used) =
        if generics.params.is_empty() { (Some(checks), None) } else { (None, Some(checks)) };
    let ident = &item.ident;
    quote! {
        #[automatically_derived]
        impl #impl_generics #forge::Agent for #ident #type_generics #where_clause {
            type Skills = #types;
            const DEFAULT_SKILL: ::core::option::Option<usize> = #default;

            fn skills(&self) -> <Self::Skills as #forge::skill::SkillSet>::Refs<'_> {
                #references
            }

            fn about() -> #forge::v1::AgentCard {
                const { #when_used };
                #forge::v1::AgentCard {
                    name: ::core::convert::From::from(#name),
                    description: #description,
                    version: ::core::convert::From::from(#version),
                    ..::core::default::Default::default()
                }
            }
        }
        const _: () = { #now };
    }
}

/// Balanced, so that the compiler's recursion grows with the logarithm of the number of skills.
fn tree(skills: &[SkillField], leaf: &impl Fn(&SkillField) -> TokenStream) -> TokenStream {
    match skills {
        [] => quote!(()),
        [skill] => {
            let leaf = leaf(skill);
            quote!((#leaf,))
        }
        _ => {
            let (left, right) = skills.split_at(skills.len() / 2);
            let (left, right) = (tree(left, leaf), tree(right, leaf));
            quote!((#left, #right))
        }
    }
}

/// Statements that fail to evaluate, at the second field, if two skills cannot be told apart.
fn distinctness_checks(Agent { forge, skills, .. }: &Agent) -> TokenStream {
    let private = quote!(#forge::skill::__private);
    let keys = skills.iter().map(|SkillField { ty, .. }| quote!(<#private::Probe<#ty>>::KEYS));
    let arms = skills.iter().enumerate().skip(1).map(|(index, SkillField { ty, .. })| {
        let fail = |message: &str| quote_spanned!(ty.span()=> ::core::panic!(#message));
        let id = fail("an earlier skill has the same id: give one of them `#[skill(id = \"...\")]`");
        let media_type = fail(
            "an earlier skill takes the same media type: give each its own `input_media_type`",
        );
        quote!(#private::Clash::Id(#index) => #id, #private::Clash::MediaType(#index) => #media_type,)
    });
    quote! {
        use #private::NotASkill as _;
        match #private::first_clash([#(#keys),*]) {
            #(#arms)*
            _ => {}
        }
    }
}
