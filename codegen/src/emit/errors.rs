//! The error catalogue.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::docs;
use super::rust::{camel, lookup, number, option, or_none};
use crate::model::{ErrorRow, Model};

pub fn variant(name: &str) -> Ident {
    camel(ErrorRow::stem(name))
}

pub fn emit(model: &Model) -> TokenStream {
    let variants: Vec<_> = model.errors.iter().map(|(name, _)| variant(name)).collect();
    let docs = model.errors.iter().map(|(name, row)| {
        docs::paragraphs([
            format!("{}.", row.message),
            format!("`{name}`, JSON-RPC {}.", row.json_rpc),
        ])
    });
    let column = |signature, value: fn(&str, &ErrorRow) -> TokenStream| {
        let arms = model.errors.iter().zip(&variants);
        lookup(
            signature,
            quote!(self),
            arms.map(|((name, row), variant)| (quote!(Self::#variant), value(name, row))),
        )
    };
    let reverse = |signature, key: fn(&str, &ErrorRow) -> Option<TokenStream>| {
        let arms = model.errors.iter().zip(&variants);
        let arms = arms.filter_map(|((name, row), variant)| {
            Some((key(name, row)?, quote!(Some(Self::#variant))))
        });
        lookup(signature, quote!(key), arms.chain(or_none()))
    };
    let methods = [
        column(
            quote! {
                /// The name in the specification.
                pub const fn name(self) -> &'static str
            },
            |name, _| name.to_token_stream(),
        ),
        column(
            quote! {
                /// A message for when there is nothing more to say.
                pub const fn message(self) -> &'static str
            },
            |_, row| row.message.to_token_stream(),
        ),
        column(
            quote! {
                /// The `code` of a JSON-RPC error.
                pub const fn json_rpc_code(self) -> i32
            },
            |_, row| number(row.json_rpc).to_token_stream(),
        ),
        reverse(
            quote! {
                /// The error with this JSON-RPC code.
                pub const fn from_json_rpc_code(key: i32) -> Option<Self>
            },
            |_, row| Some(number(row.json_rpc).to_token_stream()),
        ),
        column(
            quote! {
                /// The `reason` of its `google.rpc.ErrorInfo`. The errors of JSON-RPC itself have none.
                pub const fn reason(self) -> Option<&'static str>
            },
            |name, row| option(row.reason(name)),
        ),
        reverse(
            quote! {
                /// The error with this `ErrorInfo` reason.
                pub fn from_reason(key: &str) -> Option<Self>
            },
            |name, row| row.reason(name).map(ToTokens::into_token_stream),
        ),
        column(
            quote! {
                /// The name of its gRPC status, which HTTP+JSON errors carry too.
                pub const fn grpc_status(self) -> &'static str
            },
            |_, row| row.grpc.spelled().to_token_stream(),
        ),
        column(
            quote! {
                /// The number of its gRPC status.
                pub const fn grpc_code(self) -> i32
            },
            |_, row| number(row.grpc as i32).to_token_stream(),
        ),
        column(
            quote! {
                /// Its HTTP status. Several errors share each, so a status never identifies one.
                pub const fn http_status(self) -> u16
            },
            |_, row| number(row.http).to_token_stream(),
        ),
    ];
    quote! {
        /// An error of the protocol, with its code in each binding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { #(#docs #variants,)* }

        impl ErrorKind {
            /// Every error.
            pub const ALL: &'static [Self] = &[#(Self::#variants),*];
            #(#methods)*
        }

        impl ::std::fmt::Display for ErrorKind {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(self.message())
            }
        }

        impl ::std::error::Error for ErrorKind {}
    }
}
