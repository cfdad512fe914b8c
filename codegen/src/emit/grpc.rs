//! tonic's client and server, over our own types.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use tonic_build::CodeGenBuilder;
use tonic_build::manual::{Method, Service};

use super::docs::one_line;
use super::rust::local_path;
use crate::model::{Model, Operation, names};

pub fn emit(model: &Model) -> TokenStream {
    let Some(service) = &model.proto.service else { return TokenStream::new() };
    let builder = Service::builder().name(&service.name).package(&model.proto.package);
    let builder = builder.comment(format!(" The gRPC binding of `{}`.", service.name));
    let stubs = service
        .operations
        .iter()
        .map(method)
        .fold(builder, |builder, method| builder.method(method))
        .build();

    let mut generator = CodeGenBuilder::new();
    generator.emit_package(true).build_transport(false);
    let (client, server) =
        (generator.generate_client(&stubs, ""), generator.generate_server(&stubs, ""));
    let (client_module, server_module) = (module_name(&client), module_name(&server));
    let [service, client_type, server_type] =
        ["", "Client", "Server"].map(|end| format_ident!("{}{end}", service.name));
    quote! {
        pub use stubs::#client_module::#client_type;
        pub use stubs::#server_module::{#service, #server_type};

        mod stubs { #client #server }
    }
}

fn method(operation: &Operation) -> Method {
    let path = |name| format!("crate::v1::{}", local_path(name));
    let mut method = Method::builder()
        .name(names::snake(&operation.name))
        .route_name(&operation.name)
        .comment(format!(" {}", one_line(&operation.row.meaning)))
        .input_type(path(&operation.request))
        .output_type(path(&operation.response))
        .codec_path("tonic_prost::ProstCodec");
    if operation.client_streams {
        method = method.client_streaming();
    }
    if operation.server_streams {
        method = method.server_streaming();
    }
    method.build()
}

/// tonic names its modules by a rule of its own, which makes `a2_a_service_client`.
fn module_name(module: &TokenStream) -> Option<proc_macro2::TokenTree> {
    module.clone().into_iter().skip_while(|token| token.to_string() != "mod").nth(1)
}
