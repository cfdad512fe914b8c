//! The package, services, operations and routes.

use std::collections::HashSet;

use prost_reflect::{FileDescriptor, Kind, MethodDescriptor};

use super::pairing::Pairing;
use super::{Breaks, Change, Comparison, Item, types};
use crate::model::Route;
use crate::proto::routes;

/// An operation keeps its name, or else its main route, or else its signature.
pub(super) fn pair(old: &FileDescriptor, new: &FileDescriptor) -> Pairing<MethodDescriptor> {
    let all = |file: &FileDescriptor| -> Vec<_> {
        file.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect()
    };
    Pairing::new(all(old), all(new))
        .by(|method| Some((method.parent_service().name().to_owned(), method.name().to_owned())))
        .by(|method| Some(method.name().to_owned()))
        .by(|method| routes(method).first().map(address))
        .by(|method| Some(signature(method, types::name)))
}

impl Comparison<'_> {
    /// Both names are in the path of every gRPC call.
    pub(super) fn services(&mut self, old: &FileDescriptor, new: &FileDescriptor) {
        let item = |kind, name: &str| Item { kind, name: name.into(), rows: Vec::new() };
        let packages = [old.package_name(), new.package_name()];
        self.compare(&item("package", packages[0]), Change::Renamed, packages, Breaks::PROTOBUF);

        let services = Pairing::new(old.services(), new.services())
            .by(|service| Some(service.name().to_owned()))
            .by(|_| Some(()));
        let grpc = Breaks { json: false, ..Breaks::ALL };
        for (old, new) in &services.both {
            let names = [old.name(), new.name()];
            self.compare(&item("service", names[0]), Change::Renamed, names, grpc);
            self.successors.insert(names[0].into(), names[1].into());
        }
        for old in &services.removed {
            self.removed(&item("service", old.name()), None, grpc);
        }
        for new in &services.added {
            self.added(&item("service", new.name()), None, Breaks::NOTHING);
        }
    }

    pub(super) fn operations(&mut self, operations: &Pairing<MethodDescriptor>) {
        for (old, new) in &operations.both {
            self.operation(old, new);
        }
        for old in &operations.removed {
            let item = self.operation_item("operation", &[old.name()]);
            self.removed(&item, Some(signature(old, types::name)), Breaks::ALL);
            self.routes(&[old.name()], routes(old), Vec::new());
        }
        for new in &operations.added {
            let item = self.operation_item("operation", &[new.name()]);
            self.added(&item, Some(signature(new, types::name)), Breaks::NOTHING);
            self.routes(&[new.name()], Vec::new(), routes(new));
        }
    }

    fn operation(&mut self, old: &MethodDescriptor, new: &MethodDescriptor) {
        let names = [old.name(), new.name()];
        let item = self.operation_item("operation", &names);
        self.compare(&item, Change::Renamed, names, Breaks::ALL);
        let services = [old, new].map(|method| method.parent_service().name().to_owned());
        if self.successors.get(&services[0]) != Some(&services[1]) {
            self.compare(&item, Change::Moved, services, Breaks { json: false, ..Breaks::ALL });
        }
        if signature(old, |kind| self.successor(kind)) != signature(new, types::name) {
            let signatures = [old, new].map(|method| signature(method, types::name));
            self.compare(&item, Change::Retyped, signatures, Breaks::ALL);
        }
        self.routes(&names, routes(old), routes(new));
    }

    fn routes(&mut self, operation: &[&str], old: Vec<Route>, new: Vec<Route>) {
        let item = self.operation_item("route", operation);
        let routes = Pairing::new(distinct(old), distinct(new)).by(|route| Some(address(route)));
        for (old, new) in &routes.both {
            self.compare(&item, Change::Retyped, [old, new].map(describe), Breaks::JSON);
        }
        for old in &routes.removed {
            self.removed(&item, Some(describe(old)), Breaks::JSON);
        }
        for new in &routes.added {
            self.added(&item, Some(describe(new)), Breaks::NOTHING);
        }
    }
}

fn signature(method: &MethodDescriptor, name: impl Fn(&Kind) -> String) -> String {
    let side = |streams, message| {
        format!("({}{})", if streams { "stream " } else { "" }, name(&Kind::Message(message)))
    };
    let request = side(method.is_client_streaming(), method.input());
    format!("{request} returns {}", side(method.is_server_streaming(), method.output()))
}

/// Of two routes at one address, only the first can be reached.
fn distinct(routes: Vec<Route>) -> impl Iterator<Item = Route> {
    let mut seen = HashSet::new();
    routes.into_iter().filter(move |route| seen.insert(address(route)))
}

fn address(route: &Route) -> String {
    format!("{} {}", route.method, route.path)
}

fn describe(route: &Route) -> String {
    let body = route.body.as_ref().map(|body| format!(" with body {body}"));
    address(route) + body.as_deref().unwrap_or_default()
}
