//! The operation table: one enum for code that dispatches, one type each for code that is generic.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::docs;
use super::rust::{camel, local_path, lookup, option, or_none};
use crate::model::{About, Model, Operation, Route};

pub fn emit(model: &Model) -> TokenStream {
    let Some(service) = &model.proto.service else { return TokenStream::new() };
    let operations = &service.operations;
    let variants: Vec<_> = operations.iter().map(|operation| camel(&operation.name)).collect();
    let docs: Vec<_> = operations.iter().map(|operation| doc(model, operation)).collect();
    let requests = operations.iter().map(|operation| local_path(&operation.request));
    let responses = operations.iter().map(|operation| local_path(&operation.response));

    let column = |signature, value: &dyn Fn(&Operation) -> TokenStream| {
        let patterns = variants.iter().map(|variant| quote!(Self::#variant));
        lookup(signature, quote!(self), patterns.zip(operations.iter().map(value)))
    };
    let reverse = |signature, key: fn(&Operation) -> Option<&String>| {
        let arms = operations.iter().zip(&variants).filter_map(|(operation, variant)| {
            Some((key(operation)?.to_token_stream(), quote!(Some(Self::#variant))))
        });
        lookup(signature, quote!(name), arms.chain(or_none()))
    };
    let service_path = format!("{}.{}", model.proto.package, service.name);
    let service_path = service_path.trim_start_matches('.');
    let methods = [
        column(
            quote! {
                /// The name in the proto, which is also the JSON-RPC method.
                pub const fn name(self) -> &'static str
            },
            &|operation| operation.name.to_token_stream(),
        ),
        reverse(
            quote! {
                /// The operation with this JSON-RPC method.
                pub fn from_name(name: &str) -> Option<Self>
            },
            |operation| Some(&operation.name),
        ),
        column(
            quote! {
                /// The JSON-RPC method in A2A 0.3, if that has the operation.
                pub const fn legacy_name(self) -> Option<&'static str>
            },
            &|operation| option(operation.row.legacy.as_ref()),
        ),
        reverse(
            quote! {
                /// The operation with this JSON-RPC method of A2A 0.3.
                pub fn from_legacy_name(name: &str) -> Option<Self>
            },
            |operation| operation.row.legacy.as_ref(),
        ),
        column(
            quote! {
                /// The path of the gRPC method.
                pub const fn grpc_path(self) -> &'static str
            },
            &|operation| format!("/{service_path}/{}", operation.name).to_token_stream(),
        ),
        column(
            quote! {
                /// The HTTP+JSON routes, the main one first.
                pub const fn routes(self) -> &'static [crate::Route]
            },
            &|operation| routes(&operation.routes),
        ),
        column(
            quote! {
                /// The name of the request's message.
                pub const fn request_type(self) -> &'static str
            },
            &|operation| operation.request.as_str().to_token_stream(),
        ),
        column(
            quote! {
                /// The name of the response's message.
                pub const fn response_type(self) -> &'static str
            },
            &|operation| operation.response.as_str().to_token_stream(),
        ),
        column(
            quote! {
                /// Whether the caller sends a stream of requests.
                pub const fn client_streams(self) -> bool
            },
            &|operation| operation.client_streams.to_token_stream(),
        ),
        column(
            quote! {
                /// Whether the agent answers with a stream of responses.
                pub const fn server_streams(self) -> bool
            },
            &|operation| operation.server_streams.to_token_stream(),
        ),
    ];
    quote! {
        /// An operation of the protocol, with its name and routes in each binding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation { #(#docs #variants,)* }

        impl Operation {
            /// Every operation, in the order of the proto.
            pub const ALL: &'static [Self] = &[#(Self::#variants),*];
            #(#methods)*
        }

        /// Each operation as a type that implements [`Rpc`](crate::Rpc).
        pub mod rpc {
            #(
                #docs
                #[derive(Clone, Copy, Debug)]
                pub struct #variants;

                impl crate::Rpc for #variants {
                    type Request = super::#requests;
                    type Response = super::#responses;
                    const OPERATION: super::Operation = super::Operation::#variants;
                }
            )*
        }
    }
}

fn doc(model: &Model, operation: &Operation) -> TokenStream {
    let about = About { meaning: operation.row.meaning.clone(), spec: operation.row.spec.clone() };
    docs::item(model, &operation.name, &about, &operation.origin)
}

fn routes(routes: &[Route]) -> TokenStream {
    let routes = routes.iter().map(|Route { method, path, body }| {
        let body = option(body.as_ref());
        quote!(crate::Route { method: #method, path: #path, body: #body })
    });
    quote!(&[#(#routes),*])
}
