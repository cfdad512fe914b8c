//! Finds names that differ in the proto but would be the same in Rust.

use std::collections::HashMap;

use crate::Problem;
use crate::model::{Origin, Proto, Route, names};

/// What generated code itself defines or uses beside the messages.
const TAKEN: [&str; 9] =
    ["Box", "Option", "String", "Vec", "Operation", "ErrorKind", "grpc", "impls", "rpc"];
/// What tonic's client has beside one method for each operation.
const CLIENT_METHODS: [&str; 7] = [
    "new",
    "with_origin",
    "with_interceptor",
    "send_compressed",
    "accept_compressed",
    "max_decoding_message_size",
    "max_encoding_message_size",
];

pub(super) fn clashes(proto: &Proto) -> Vec<Problem> {
    let mut claims = Claims { proto, owners: HashMap::new(), problems: Vec::new() };
    let parents = proto.messages.iter().map(|message| &message.name);
    let parents = parents.chain(proto.enums.iter().map(|descriptor| &descriptor.name));
    let parents: std::collections::HashSet<_> = parents.filter_map(|name| name.parent()).collect();

    for message in &proto.messages {
        let (name, module) = (&message.name, message.name.module().join("::"));
        let own_module = name.own_module().join("::");
        claims.item(&module, &name.ident(), name, &message.origin);
        if !message.oneofs.is_empty() || parents.contains(name.as_str()) {
            claims.item(&module, &names::snake(name.last()), name, &message.origin);
        }
        let fields = format!("struct {name}");
        claims.reserve(&fields, "unknown_fields");
        for oneof in &message.oneofs {
            claims.claim(&fields, &names::snake(&oneof.name), &oneof.name, &oneof.origin);
            claims.item(&own_module, &names::camel(&oneof.name), &oneof.name, &oneof.origin);
        }
        for field in &message.fields {
            let (scope, ident) = match field.oneof() {
                Some(oneof) => (format!("oneof {name} {oneof}"), names::camel(&field.name)),
                None => (fields.clone(), names::snake(&field.name)),
            };
            claims.claim(&scope, &ident, &field.name, &field.origin);
            for key in field.keys() {
                claims.claim(&format!("keys {name}"), key, &field.name, &field.origin);
            }
        }
    }
    for descriptor in &proto.enums {
        let name = &descriptor.name;
        claims.item(&name.module().join("::"), &name.ident(), name, &descriptor.origin);
        let variants = format!("enum {name}");
        claims.reserve(&variants, "Unrecognized");
        for value in &descriptor.values {
            claims.claim(&variants, &descriptor.variant(value), &value.name, &value.origin);
        }
    }
    CLIENT_METHODS.iter().for_each(|method| claims.reserve("service", &names::camel(method)));
    for operation in proto.operations() {
        claims.claim("service", &names::camel(&operation.name), &operation.name, &operation.origin);
        for Route { method, path, .. } in &operation.routes {
            claims.claim("routes", &format!("{method} {path}"), &operation.name, &operation.origin);
        }
    }
    claims.problems
}

struct Claims<'a> {
    proto: &'a Proto,
    /// Who has each name of each scope.
    owners: HashMap<(String, String), String>,
    problems: Vec<Problem>,
}

impl Claims<'_> {
    fn reserve(&mut self, scope: &str, ident: &str) {
        self.owners.insert((scope.into(), ident.into()), "generated code".into());
    }

    fn item(&mut self, module: &str, ident: &str, name: &impl ToString, origin: &Origin) {
        if TAKEN.contains(&ident) && (module.is_empty() || TAKEN[..4].contains(&ident)) {
            self.reserve(module, ident);
        }
        self.claim(module, ident, &name.to_string(), origin);
    }

    fn claim(&mut self, scope: &str, ident: &str, name: &str, origin: &Origin) {
        if let Some(owner) = self.owners.insert((scope.into(), ident.into()), format!("`{name}`")) {
            let message = format!("`{name}` needs the name `{ident}`, which {owner} has");
            self.problems.push(self.proto.problem(origin, message).fix("rename one of them"));
        }
    }
}
