//! Messages and enums as wholes, and enum values.

use std::collections::{HashMap, HashSet};

use prost_reflect::{
    EnumDescriptor, EnumValueDescriptor, FileDescriptor, Kind, MessageDescriptor, MethodDescriptor,
};

use super::pairing::Pairing;
use super::{Breaks, Change, Comparison, Item, fields};
use crate::proto::MAIN;

/// A type as a field would name it, without the proto's own package.
pub(super) fn name(kind: &Kind) -> String {
    let (full_name, file) = match kind {
        Kind::Message(message) => (message.full_name(), message.parent_file()),
        Kind::Enum(descriptor) => (descriptor.full_name(), descriptor.parent_file()),
        scalar => return format!("{scalar:?}"),
    };
    let package = if file.name() == MAIN { file.package_name() } else { "" };
    full_name[package.len()..].trim_start_matches('.').to_owned()
}

/// A type keeps its name, or else the places where it is used, or else all its members.
pub(super) fn pair(
    old: &FileDescriptor,
    new: &FileDescriptor,
    operations: &Pairing<MethodDescriptor>,
) -> Pairing<Kind> {
    let payloads = operations.both.iter().flat_map(|(old, new)| {
        [(old.input(), new.input()), (old.output(), new.output())]
            .map(|(old, new)| (Kind::Message(old), Kind::Message(new)))
    });
    let types = Pairing::new(all(old), all(new)).by(|kind| Some(identity(kind)));
    by_use(by_use(types, payloads.collect()).by(members), Vec::new())
}

fn all(file: &FileDescriptor) -> Vec<Kind> {
    fn add(message: MessageDescriptor, all: &mut Vec<Kind>) {
        if !message.is_map_entry() {
            all.push(Kind::Message(message.clone()));
            all.extend(message.child_enums().map(Kind::Enum));
            message.child_messages().for_each(|child| add(child, all));
        }
    }
    let mut all = Vec::new();
    file.messages().for_each(|message| add(message, &mut all));
    all.extend(file.enums().map(Kind::Enum));
    all
}

fn word(kind: &Kind) -> &'static str {
    if kind.as_enum().is_some() { "enum" } else { "message" }
}

fn identity(kind: &Kind) -> (&'static str, String) {
    (word(kind), name(kind))
}

fn members(kind: &Kind) -> Option<(&'static str, Vec<String>)> {
    let members: Vec<_> = match kind {
        Kind::Enum(own) => own.values().map(|v| format!("{} {}", v.name(), v.number())).collect(),
        _ => kind.as_message()?.fields().map(|f| format!("{} {}", f.name(), f.number())).collect(),
    };
    (!members.is_empty()).then_some((word(kind), members))
}

/// Pairs a type that has gone with the new one that stands in its place.
fn by_use(types: Pairing<Kind>, mut uses: Vec<(Kind, Kind)>) -> Pairing<Kind> {
    let held = |old: &Kind, new: &Kind| match (old, new) {
        (Kind::Message(old), Kind::Message(new)) => (fields::pair(old, new).both.iter())
            .map(|(old, new)| (fields::element(old), fields::element(new)))
            .collect(),
        _ => Vec::new(),
    };
    let mut gone: HashSet<_> = types.removed.iter().map(identity).collect();
    let mut fresh: HashSet<_> = types.added.iter().map(identity).collect();
    let mut successors = HashMap::new();
    uses.extend(types.both.iter().flat_map(|(old, new)| held(old, new)));
    while let Some((old, new)) = uses.pop() {
        let (from, to) = (identity(&old), identity(&new));
        if from.0 == to.0 && gone.contains(&from) && fresh.remove(&to) {
            gone.remove(&from);
            successors.insert(from, to);
            uses.extend(held(&old, &new));
        }
    }
    types.by_sides(|old| successors.get(&identity(old)).cloned(), |new| Some(identity(new)))
}

impl Comparison<'_> {
    /// What a type of the old proto is called in the new one.
    pub(super) fn successor(&self, old: &Kind) -> String {
        let name = name(old);
        self.successors.get(&name).cloned().unwrap_or(name)
    }

    pub(super) fn types(&mut self, types: &Pairing<Kind>) {
        for (old, new) in &types.both {
            let names = [name(old), name(new)];
            self.follow(names.clone());
            let names = [names[0].as_str(), &names[1]];
            self.compare(&self.type_item(word(old), &names), Change::Renamed, names, Breaks::RUST);
            match (old, new) {
                (Kind::Message(old), Kind::Message(new)) => self.fields(names, old, new),
                (Kind::Enum(old), Kind::Enum(new)) => self.values(names, old, new),
                _ => {}
            }
        }
        // On the wire, a type comes and goes with the field or operation that uses it.
        for old in &types.removed {
            for (item, declaration) in self.whole(old) {
                self.removed(&item, declaration, Breaks::RUST);
            }
        }
        for new in &types.added {
            for (item, declaration) in self.whole(new) {
                self.added(&item, declaration, Breaks::NOTHING);
            }
        }
    }

    /// A type and then each of its members, which name their own rows.
    fn whole(&self, kind: &Kind) -> Vec<(Item, Option<String>)> {
        let owner = name(kind);
        let fields =
            kind.as_message().into_iter().flat_map(MessageDescriptor::fields).map(|field| {
                (
                    self.member_item("field", &[&owner], &[field.name()]),
                    Some(fields::declare(&field)),
                )
            });
        let values =
            kind.as_enum().into_iter().flat_map(EnumDescriptor::values).map(|value| {
                (self.member_item("value", &[&owner], &[value.name()]), number(&value))
            });
        let own = Item { kind: word(kind), name: owner.clone(), rows: Vec::new() };
        [(own, None)].into_iter().chain(fields).chain(values).collect()
    }

    fn values(&mut self, owners: [&str; 2], old: &EnumDescriptor, new: &EnumDescriptor) {
        let values = Pairing::new(old.values().collect::<Vec<_>>(), new.values())
            .by(|value| Some(value.name().to_owned()))
            .by(|value| Some(value.number()));
        for (old, new) in &values.both {
            let names = [old.name(), new.name()];
            let item = self.member_item("value", &owners, &names);
            self.follow_member(owners, names);
            self.compare(&item, Change::Renamed, names, Breaks { protobuf: false, ..Breaks::ALL });
            self.compare(&item, Change::Renumbered, [old.number(), new.number()], Breaks::PROTOBUF);
        }
        for old in &values.removed {
            let item = self.member_item("value", &owners, &[old.name()]);
            self.removed(&item, number(old), Breaks::ALL);
        }
        for value in &values.added {
            let item = self.member_item("value", &[owners[1], owners[0]], &[value.name()]);
            let protobuf = old.get_value(value.number()).is_some()
                || old.reserved_ranges().any(|range| range.contains(&value.number()));
            let json = old.reserved_names().any(|name| name == value.name());
            self.added(&item, number(value), Breaks { json, protobuf, rust: false });
        }
    }
}

fn number(value: &EnumValueDescriptor) -> Option<String> {
    Some(value.number().to_string())
}
