//! Operations and their HTTP routes.

use prost_reflect::{
    DynamicMessage, Kind, MessageDescriptor, MethodDescriptor, ServiceDescriptor, Value,
};

use super::lower::{Lowering, option};
use crate::model::{Operation, Route, Service, Type, TypeName};

impl Lowering<'_> {
    pub(super) fn lower_service(&mut self, service: &ServiceDescriptor) -> Service {
        Service {
            name: service.name().to_owned(),
            operations: service.methods().map(|method| self.lower_operation(&method)).collect(),
        }
    }

    fn lower_operation(&mut self, method: &MethodDescriptor) -> Operation {
        let routes = routes(method);
        for cause in routes.iter().filter_map(|route| fault(route, &method.input())) {
            self.refuse(method.path(), format!("a route of `{}` {cause}", method.name()));
        }
        Operation {
            name: method.name().to_owned(),
            request: self.payload(method.input(), method),
            response: self.payload(method.output(), method),
            client_streams: method.is_client_streaming(),
            server_streams: method.is_server_streaming(),
            routes,
            origin: self.origin(method.path()),
            ..Operation::default()
        }
    }

    fn payload(&mut self, message: MessageDescriptor, method: &MethodDescriptor) -> TypeName {
        let refusal = format!("`{}` cannot be a request or response", message.full_name());
        match self.lower_type(Kind::Message(message), method.path()) {
            Type::Message(name) => name,
            _ => {
                self.refuse(method.path(), refusal);
                TypeName::default()
            }
        }
    }
}

/// The routes in `google.api.http`, the main one first.
pub(crate) fn routes(method: &MethodDescriptor) -> Vec<Route> {
    let options = method.options();
    let Some(rule) = option(&options, "google.api.http").and_then(Value::as_message) else {
        return Vec::new();
    };
    let more = rule.get_field_by_name("additional_bindings");
    let more = more.iter().filter_map(|more| more.as_list()).flatten();
    [rule].into_iter().chain(more.filter_map(Value::as_message)).map(route).collect()
}

fn route(rule: &DynamicMessage) -> Route {
    let (method, path) = rule
        .fields()
        .filter(|(field, _)| field.containing_oneof().is_some())
        .find_map(|(field, path)| Some((field.name().to_uppercase(), path.as_str()?)))
        .unwrap_or_default();
    let body = rule.get_field_by_name("body");
    let body = body.as_deref().and_then(Value::as_str).filter(|body| !body.is_empty());
    // `{id=*}` is the long way to write `{id}`.
    Route { method, path: path.replace("=*}", "}"), body: body.map(str::to_owned) }
}

fn fault(Route { method, path, body }: &Route, request: &MessageDescriptor) -> Option<String> {
    if method.is_empty() {
        return Some("has no method".into());
    }
    let is_balanced = path.matches('{').count() == path.matches('}').count();
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/{}=*.:_~-".contains(c));
    if !(path.starts_with('/') && is_balanced && is_plain) {
        return Some(format!("has {path:?}, which is no path template"));
    }
    let variables = path.split('{').skip(1).filter_map(|rest| rest.split(['}', '=', '.']).next());
    let mut named = variables.chain(body.as_deref().filter(|&body| body != "*"));
    let unknown = named.find(|name| request.get_field_by_name(name).is_none())?;
    Some(format!("names `{}`, which `{}` lacks", unknown.escape_debug(), request.name()))
}
