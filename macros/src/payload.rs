//! `#[payload]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Error, Field, Path, parse_quote};

use crate::manifest;

/// After one of these words in an attribute, the type of a field may need none of the traits.
const EXEMPTIONS: [&str; 6] = ["cfg", "from", "into", "remote", "skip", "with"];

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let refusal = arguments.into_iter().next().map(|token| {
        let message = "`payload` takes no arguments; put options in `#[serde(...)]` below it";
        Error::new(token.span(), message).into_compile_error()
    });
    let forge = manifest::crate_path();
    let parsed = syn::parse2::<DeriveInput>(item.clone()).ok();
    let checks = parsed.as_ref().and_then(|item| field_checks(item, &forge));
    let item = parsed.map_or(item, |item| mark_distinct_nulls(item).into_token_stream());
    let path = forge.to_token_stream();
    let (serde, schemars) = (format!("{path}::serde"), format!("{path}::schemars"));
    quote! {
        #refusal
        #checks
        #[derive(#forge::serde::Serialize, #forge::serde::Deserialize, #forge::schemars::JsonSchema)]
        #[serde(crate = #serde)]
        #[schemars(crate = #schemars)]
        #item
    }
}

/// Keeps `"default": null` off each nested `Option` with a deserializer of its own, which is how
/// serde distinguishes `null` from an absent field.
fn mark_distinct_nulls(mut item: DeriveInput) -> DeriveInput {
    let fields: Vec<&mut Field> = match &mut item.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => {
            data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    for field in fields.into_iter().filter(|field| field.ident.is_some()) {
        let mut options = field.attrs.iter().filter(|attr| attr.path().is_ident("serde"));
        if field.ty.to_token_stream().to_string().replace(' ', "").contains("Option<Option<")
            && options.any(|attr| attr.to_token_stream().to_string().contains("with"))
        {
            field.attrs.push(parse_quote!(#[schemars(extend("x-a2a-forge-distinct-null" = true))]));
        }
    }
    item
}

/// Makes the first error for a nested type advise `#[payload]`. Those of the derives advise serde.
fn field_checks(item: &DeriveInput, forge: &Path) -> Option<TokenStream> {
    let fields: Vec<&Field> = match &item.data {
        _ if !item.generics.params.is_empty() || !are_plain(&item.attrs) => return None,
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => {
            let variants = data.variants.iter().filter(|variant| are_plain(&variant.attrs));
            variants.flat_map(|variant| &variant.fields).collect()
        }
        Data::Union(_) => return None,
    };
    let types = fields.iter().filter(|field| are_plain(&field.attrs)).map(|field| &field.ty);
    let ident = &item.ident;
    // In an impl, since a field's type may name `Self`.
    Some(quote! {
        #[automatically_derived]
        impl #forge::skill::__private::Fields for #ident {
            fn check() { #(#forge::skill::__private::has_schema::<#types>();)* }
        }
    })
}

fn are_plain(attrs: &[Attribute]) -> bool {
    let options = attrs.iter().filter(|attr| !attr.path().is_ident("doc"));
    let mut texts = options.map(|attr| attr.meta.to_token_stream().to_string());
    !texts.any(|text| EXEMPTIONS.iter().any(|word| text.contains(word)))
}
