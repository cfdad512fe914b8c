//! Writes the `Skill` impl.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{LitStr, parse_quote};

use super::model::{Side, Skill};

pub fn implementation(skill: &Skill) -> TokenStream {
    let Skill { item, forge, id, name, description, tags, examples, scopes, input, output, .. } =
        skill;
    let (input_type, output_type) = (rust_type(skill, input), rust_type(skill, output));
    let (input_format, output_format) = (format(skill, input), format(skill, output));
    let (input_modes, output_modes) = (&input.modes, &output.modes);
    let (input_schema, output_schema) =
        (schema_function(skill, input), schema_function(skill, output));
    let modes = quote!(#forge::skill::__private::modes);

    let mut generics = item.generics.clone();
    if !generics.params.is_empty() {
        generics.make_where_clause().predicates.extend::<[syn::WherePredicate; 2]>([
            parse_quote!(#input_type: #forge::skill::FromParts + #forge::schemars::JsonSchema + 'static),
            parse_quote!(#output_type: #forge::skill::ToParts + #forge::schemars::JsonSchema + 'static),
        ]);
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let ident = &item.ident;
    quote! {
        #[automatically_derived]
        impl #impl_generics #forge::Skill for #ident #type_generics #where_clause {
            const ID: &'static str = #id;
            const SCOPES: &'static [&'static str] = &[#(#scopes),*];
            const VERSION: &'static str = ::core::env!("CARGO_PKG_VERSION");
            const INPUT: #forge::skill::Format = #input_format;
            const OUTPUT: #forge::skill::Format = #output_format;
            type Input = #input_type;
            type Output = #output_type;

            #input_schema
            #output_schema

            fn descriptor() -> #forge::v1::AgentSkill {
                #forge::v1::AgentSkill {
                    id: ::core::convert::From::from(#id),
                    name: ::core::convert::From::from(#name),
                    description: #description,
                    tags: ::std::vec![#(::core::convert::From::from(#tags)),*],
                    examples: ::std::vec![#(::core::convert::From::from(#examples)),*],
                    input_modes: #modes(<Self as #forge::Skill>::INPUT, &[#(#input_modes),*]),
                    output_modes: #modes(<Self as #forge::Skill>::OUTPUT, &[#(#output_modes),*]),
                    ..::core::default::Default::default()
                }
            }
        }
    }
}

/// Assertions on the media types, made with the same functions that check a card.
pub fn checks(skill: &Skill) -> TokenStream {
    let forge = &skill.forge;
    let assert = |text: &LitStr, rule: TokenStream, message: &str| {
        let holds = quote!(#forge::skill::#rule(#text));
        quote_spanned!(text.span()=> const _: () = ::core::assert!(#holds, #message);)
    };
    let mut checks = TokenStream::new();
    for side in [&skill.input, &skill.output] {
        checks.extend(side.modes.iter().map(|mode| {
            assert(
                mode,
                quote!(media_type::is_valid),
                "not a media type: write `type/subtype`, as in `text/plain`",
            )
        }));
        checks.extend(side.media_type.iter().map(|media_type| {
            let message =
                "a schema needs a media type of its own: write `application/vnd.NAME.v1+json`";
            assert(media_type, quote!(__private::is_specific), message)
        }));
    }
    checks
}

/// `fn input_schema` or `fn output_schema`, for a side that names its type.
fn schema_function(skill: &Skill, side: &Side) -> Option<TokenStream> {
    let (forge, ty) = (&skill.forge, side.ty.as_ref()?);
    let name = format_ident!("{}_schema", side.name);
    let format = format_ident!("{}", side.name.to_uppercase());
    let build = format_ident!("build_{}_schema", side.name);
    let build = quote!(#forge::skill::__private::#build::<#ty>);
    let schema = if skill.item.generics.params.is_empty() {
        quote! {{
            static SCHEMA: ::std::sync::OnceLock<#forge::skill::LazySchema> = ::std::sync::OnceLock::new();
            SCHEMA.get_or_init(|| #forge::skill::LazySchema::from_fn(#build))
        }}
    } else {
        quote! {{
            enum Key {}
            #forge::skill::__private::intern_schema::<(Key, #ty)>(#build)
        }}
    };
    Some(quote! {
        fn #name() -> ::core::option::Option<&'static #forge::skill::LazySchema> {
            <Self as #forge::Skill>::#format.media_type().map(|_| #schema)
        }
    })
}

fn rust_type(skill: &Skill, side: &Side) -> TokenStream {
    let forge = &skill.forge;
    match &side.ty {
        Some(ty) => ty.to_token_stream(),
        None if side.modes.is_empty() => quote!(::std::string::String),
        None => quote!(#forge::skill::Parts),
    }
}

fn format(skill: &Skill, side: &Side) -> TokenStream {
    let (forge, ty) = (&skill.forge, rust_type(skill, side));
    let media_type = side.media_type.as_ref().map_or_else(
        || format!("application/vnd.{}.{}.v1+json", skill.id.value().to_lowercase(), side.name),
        LitStr::value,
    );
    let is_named = side.media_type.is_some();
    quote! {{
        use #forge::skill::__private::Typed as _;
        <#forge::skill::__private::Probe<#ty>>::KIND.format(#media_type, #is_named)
    }}
}
