//! The fields and oneofs of a message that both protos have.

use std::collections::HashMap;

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor, OneofDescriptor};

use super::pairing::Pairing;
use super::{Breaks, Change, Comparison, Item, types};
use crate::model::names::snake;
use crate::proto::{is_required, is_set};

/// A field keeps its name, or else its JSON name, or else its number.
pub(super) fn pair(old: &MessageDescriptor, new: &MessageDescriptor) -> Pairing<FieldDescriptor> {
    Pairing::new(old.fields(), new.fields())
        .by(|field| Some(field.name().to_owned()))
        .by(|field| Some(field.json_name().to_owned()))
        .by(|field| Some(field.number()))
}

/// The type of a field, or of its elements or values.
pub(super) fn element(field: &FieldDescriptor) -> Kind {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        kind => kind,
    }
}

/// Such as `repeated Part = 5, REQUIRED`.
pub(super) fn declare(field: &FieldDescriptor) -> String {
    let oneof = oneof_name(field).map(|name| format!(", in oneof {name}")).unwrap_or_default();
    let required = if is_required(field) { ", REQUIRED" } else { "" };
    format!("{} = {}{oneof}{required}", spell(field, types::name), field.number())
}

impl Comparison<'_> {
    pub(super) fn fields(
        &mut self,
        owners: [&str; 2],
        old: &MessageDescriptor,
        new: &MessageDescriptor,
    ) {
        let fields = pair(old, new);
        let oneofs = self.oneofs(owners, old, new);
        for (old, new) in &fields.both {
            let item = self.member_item("field", &owners, &[old.name(), new.name()]);
            self.follow_member(owners, [old.name(), new.name()]);
            self.field(&item, old, new);
            self.membership(&item, old, new, &oneofs);
        }
        for field in &fields.removed {
            let item = self.member_item("field", &owners, &[field.name()]);
            self.removed(&item, Some(declare(field)), Breaks::ALL);
        }
        for field in &fields.added {
            let item = self.member_item("field", &[owners[1], owners[0]], &[field.name()]);
            let number_was_taken = old.get_field(field.number()).is_some()
                || old.reserved_ranges().any(|range| range.contains(&field.number()));
            let name_was_taken = old.reserved_names().any(|name| name == field.name());
            let breaks = Breaks {
                json: is_required(field) || name_was_taken,
                protobuf: is_required(field) || number_was_taken,
                rust: false,
            };
            self.added(&item, Some(declare(field)), breaks);
        }
    }

    fn field(&mut self, item: &Item, old: &FieldDescriptor, new: &FieldDescriptor) {
        let (names, keys) = ([old.name(), new.name()], [old.json_name(), new.json_name()]);
        if names[0] == names[1] {
            self.compare(item, Change::RenamedInJson, keys, Breaks::JSON);
        } else {
            let (json, rust) = (keys[0] != keys[1], snake(names[0]) != snake(names[1]));
            self.compare(item, Change::Renamed, names, Breaks { json, protobuf: false, rust });
        }
        self.compare(item, Change::Renumbered, [old.number(), new.number()], Breaks::PROTOBUF);
        if spell(old, |kind| self.successor(kind)) != spell(new, types::name) {
            let spelled = [old, new].map(|field| Some(spell(field, types::name)));
            self.note(item, Change::Retyped, spelled, self.retyping(old, new));
        }
        let mut flag = |change, breaks| self.note(item, change, [None, None], breaks);
        match [old, new].map(is_required) {
            [false, true] => flag(Change::MadeRequired, Breaks::WIRE),
            [true, false] => flag(Change::NoLongerRequired, Breaks::NOTHING),
            _ => {}
        }
        match [old, new].map(|field| is_set(&field.options(), "deprecated")) {
            [false, true] => flag(Change::Deprecated, Breaks::NOTHING),
            [true, false] => flag(Change::NoLongerDeprecated, Breaks::NOTHING),
            _ => {}
        }
    }

    fn retyping(&self, old: &FieldDescriptor, new: &FieldDescriptor) -> Breaks {
        if old.is_list() != new.is_list() || key(old) != key(new) {
            return Breaks::ALL;
        }
        let (from, to) = (element(old), element(new));
        let is_same = self.successor(&from) == types::name(&to);
        let breaks = if is_same { Breaks::NOTHING } else { replacing(&from, &to) };
        Breaks { rust: breaks.rust || is_optional(old) != is_optional(new), ..breaks }
    }

    /// Returns the new name of each oneof that goes on: under its name, or with its first member.
    fn oneofs(
        &mut self,
        owners: [&str; 2],
        old: &MessageDescriptor,
        new: &MessageDescriptor,
    ) -> HashMap<String, String> {
        let declared = |oneof: &OneofDescriptor| !oneof.is_synthetic();
        let oneofs = Pairing::new(old.oneofs().filter(declared), new.oneofs().filter(declared))
            .by(|oneof| Some(oneof.name().to_owned()))
            .by(|oneof| oneof.fields().map(|field| field.number()).min());
        for (old, new) in &oneofs.both {
            let name = format!("{}.{}", owners[0], old.name());
            let item = Item { kind: "oneof", name, rows: Vec::new() };
            self.compare(&item, Change::Renamed, [old.name(), new.name()], Breaks::RUST);
        }
        oneofs.both.iter().map(|(old, new)| (old.name().into(), new.name().into())).collect()
    }

    fn membership(
        &mut self,
        item: &Item,
        old: &FieldDescriptor,
        new: &FieldDescriptor,
        successors: &HashMap<String, String>,
    ) {
        let oneofs = [old, new].map(oneof_name);
        if oneofs[0].as_ref().map(|name| successors.get(name)) == oneofs[1].as_ref().map(Some) {
            return;
        }
        // The wire changes only if the field joins or leaves other fields that peers know.
        let known = old.parent_message();
        let has_company = [old, new].into_iter().any(|field| {
            let others = field.containing_oneof().into_iter();
            others
                .flat_map(|oneof| oneof.fields().collect::<Vec<_>>())
                .any(|other| other != *field && known.get_field_by_name(other.name()).is_some())
        });
        let places =
            oneofs.map(|name| Some(name.map_or("no oneof".into(), |n| format!("oneof {n}"))));
        self.note(
            item,
            Change::Moved,
            places,
            if has_company { Breaks::ALL } else { Breaks::RUST },
        );
    }
}

/// What breaks when the values of one type become values of another.
fn replacing(from: &Kind, to: &Kind) -> Breaks {
    use Kind::*;
    // The types in each group differ only in how protobuf encodes them.
    let group = |kind: &Kind| match kind {
        Int32 | Sint32 | Sfixed32 => Some("i32"),
        Int64 | Sint64 | Sfixed64 => Some("i64"),
        Uint32 | Fixed32 => Some("u32"),
        Uint64 | Fixed64 => Some("u64"),
        _ => None,
    };
    let same_values = group(from).is_some() && group(from) == group(to);
    let same_bytes = matches!(
        (from, to),
        (Int32 | Uint32, Int64)
            | (Uint32, Uint64)
            | (Sint32, Sint64)
            | (Enum(_), Int32 | Int64)
            | (String, Bytes)
    );
    // JSON has 64-bit integers as strings, so a wider integer is another JSON type.
    let same_json = same_values || matches!((from, to), (Float, Double));
    Breaks { json: !same_json, protobuf: !same_bytes, rust: !same_values }
}

fn spell(field: &FieldDescriptor, name: impl Fn(&Kind) -> String) -> String {
    let element = name(&element(field));
    match key(field) {
        Some(key) => format!("map<{}, {element}>", name(&key)),
        None if field.is_list() => format!("repeated {element}"),
        None if is_optional(field) => format!("optional {element}"),
        None => element,
    }
}

fn key(field: &FieldDescriptor) -> Option<Kind> {
    Some(field.kind().as_message().filter(|_| field.is_map())?.map_entry_key_field().kind())
}

/// On a field of a message type, `optional` means nothing.
fn is_optional(field: &FieldDescriptor) -> bool {
    field.supports_presence() && field.kind().as_message().is_none() && oneof_name(field).is_none()
}

fn oneof_name(field: &FieldDescriptor) -> Option<String> {
    field.containing_oneof().filter(|oneof| !oneof.is_synthetic()).map(|oneof| oneof.name().into())
}
