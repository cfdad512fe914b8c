//! Messages and enums.

use std::collections::HashMap;

use prost_reflect::prost_types::source_code_info::Location;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor,
    Syntax, Value,
};

use crate::model::{Enum, EnumValue, Field, Label, Message, Oneof, Origin, Proto, Type, TypeName};
use crate::{Problem, Source};

const EMPTY: &str = "google.protobuf.Empty";
/// The number of `google.api.FieldBehavior.REQUIRED`.
const REQUIRED: i32 = 2;

pub(super) fn lower(
    source: &Source,
    file: &FileDescriptor,
    locations: &[Location],
    keep_comments: bool,
) -> (Proto, Vec<Problem>) {
    let mut lowering = Lowering {
        file,
        locations: locations.iter().map(|location| (location.path.as_slice(), location)).collect(),
        keep_comments,
        uses_empty: false,
        problems: Vec::new(),
        proto: Proto {
            source: source.clone(),
            package: file.package_name().to_owned(),
            messages: Vec::new(),
            enums: Vec::new(),
            service: None,
        },
    };
    lowering.lower_file();
    (lowering.proto, lowering.problems)
}

pub(super) struct Lowering<'a> {
    file: &'a FileDescriptor,
    locations: HashMap<&'a [i32], &'a Location>,
    keep_comments: bool,
    uses_empty: bool,
    problems: Vec<Problem>,
    proto: Proto,
}

impl Lowering<'_> {
    fn lower_file(&mut self) {
        let file = self.file;
        if file.syntax() != Syntax::Proto3 {
            const SYNTAX: i32 = 12;
            return self.refuse(&[SYNTAX], "only proto3 is supported".into());
        }
        file.messages().for_each(|message| self.lower_message(&message));
        file.enums().for_each(|descriptor| self.lower_enum(&descriptor));
        for service in file.services() {
            let lowered = self.lower_service(&service);
            if self.proto.service.replace(lowered).is_some() {
                self.refuse(service.path(), "only one service is supported".into());
            }
        }
        if self.uses_empty {
            self.proto.messages.push(Message {
                name: TypeName::new("Empty"),
                package: "google.protobuf".into(),
                ..Message::default()
            });
        }
    }

    pub(super) fn origin(&self, path: &[i32]) -> Origin {
        let Some(location) = self.locations.get(path) else { return Origin::default() };
        let comment = location.leading_comments.as_ref().or(location.trailing_comments.as_ref());
        Origin {
            line: location.span.first().map_or(0, |&line| line.unsigned_abs() as usize),
            comment: comment.filter(|_| self.keep_comments).cloned(),
        }
    }

    pub(super) fn refuse(&mut self, path: &[i32], message: String) {
        self.problems.push(self.proto.problem(&self.origin(path), message));
    }

    fn type_name(&self, full_name: &str) -> TypeName {
        TypeName::new(full_name[self.file.package_name().len()..].trim_start_matches('.'))
    }

    fn lower_message(&mut self, message: &MessageDescriptor) {
        if message.is_map_entry() {
            return;
        }
        let oneofs: Vec<Oneof> = message
            .oneofs()
            .filter(|oneof| !oneof.is_synthetic())
            .map(|oneof| Oneof {
                name: oneof.name().to_owned(),
                origin: self.origin(oneof.path()),
                is_required: false,
            })
            .collect();
        let mut fields: Vec<FieldDescriptor> = message.fields().collect();
        fields.sort_by(|a, b| a.path().cmp(b.path()));
        let lowered = Message {
            name: self.type_name(message.full_name()),
            package: self.file.package_name().to_owned(),
            origin: self.origin(message.path()),
            fields: fields.iter().map(|field| self.lower_field(field, &oneofs)).collect(),
            oneofs,
            ..Message::default()
        };
        self.proto.messages.push(lowered);
        message.child_messages().for_each(|child| self.lower_message(&child));
        message.child_enums().for_each(|child| self.lower_enum(&child));
    }

    fn lower_field(&mut self, field: &FieldDescriptor, oneofs: &[Oneof]) -> Field {
        let oneof = field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
        let oneof =
            oneof.and_then(|oneof| oneofs.iter().position(|known| known.name == oneof.name()));
        let (label, kind) = match (field.kind(), oneof) {
            (Kind::Message(entry), _) if field.is_map() => {
                let key = self.lower_type(entry.map_entry_key_field().kind(), field.path());
                (Label::Map(key), entry.map_entry_value_field().kind())
            }
            (kind, Some(oneof)) => (Label::Member(oneof), kind),
            (kind, _) if field.is_list() => (Label::List { is_packed: field.is_packed() }, kind),
            (kind, _) if field.supports_presence() => (Label::Optional, kind),
            (kind, _) => (Label::Plain, kind),
        };
        Field {
            name: field.name().to_owned(),
            json_name: field.json_name().to_owned(),
            number: field.number(),
            ty: self.lower_type(kind, field.path()),
            label,
            is_required: is_required(field),
            is_deprecated: is_set(&field.options(), "deprecated"),
            origin: self.origin(field.path()),
            ..Field::default()
        }
    }

    pub(super) fn lower_type(&mut self, kind: Kind, path: &[i32]) -> Type {
        let foreign = match kind {
            Kind::Double => return Type::Double,
            Kind::Float => return Type::Float,
            Kind::Int32 => return Type::Int32,
            Kind::Int64 => return Type::Int64,
            Kind::Uint32 => return Type::Uint32,
            Kind::Uint64 => return Type::Uint64,
            Kind::Sint32 => return Type::Sint32,
            Kind::Sint64 => return Type::Sint64,
            Kind::Fixed32 => return Type::Fixed32,
            Kind::Fixed64 => return Type::Fixed64,
            Kind::Sfixed32 => return Type::Sfixed32,
            Kind::Sfixed64 => return Type::Sfixed64,
            Kind::Bool => return Type::Bool,
            Kind::String => return Type::String,
            Kind::Bytes => return Type::Bytes,
            Kind::Enum(own) if own.parent_file() == *self.file => {
                return Type::Enum(self.type_name(own.full_name()));
            }
            Kind::Message(own) if own.parent_file() == *self.file => {
                return Type::Message(self.type_name(own.full_name()));
            }
            Kind::Enum(foreign) => foreign.full_name().to_owned(),
            Kind::Message(foreign) => foreign.full_name().to_owned(),
        };
        self.well_known(&foreign).unwrap_or_else(|| {
            let known = "Struct, Value, Timestamp, Duration and Empty";
            self.refuse(
                path,
                format!("`{foreign}` is not supported: of other files' types, only {known} are"),
            );
            Type::Message(TypeName::new(&foreign))
        })
    }

    fn well_known(&mut self, name: &str) -> Option<Type> {
        Some(match name {
            "google.protobuf.Struct" => Type::Struct,
            "google.protobuf.Value" => Type::Value,
            "google.protobuf.Timestamp" => Type::Timestamp,
            "google.protobuf.Duration" => Type::Duration,
            EMPTY => {
                self.uses_empty = true;
                Type::Message(TypeName::new("Empty"))
            }
            _ => return None,
        })
    }

    fn lower_enum(&mut self, descriptor: &EnumDescriptor) {
        if is_set(&descriptor.options(), "allow_alias") {
            self.refuse(descriptor.path(), "`allow_alias` is not supported".into());
        }
        let mut values: Vec<_> = descriptor.values().collect();
        values.sort_by(|a, b| a.path().cmp(b.path()));
        let values = values.iter().map(|value| EnumValue {
            name: value.name().to_owned(),
            number: value.number(),
            origin: self.origin(value.path()),
            ..EnumValue::default()
        });
        let lowered = Enum {
            name: self.type_name(descriptor.full_name()),
            origin: self.origin(descriptor.path()),
            values: values.collect(),
            ..Enum::default()
        };
        self.proto.enums.push(lowered);
    }
}

/// The value of a custom option, by its full name.
pub(super) fn option<'a>(options: &'a DynamicMessage, name: &str) -> Option<&'a Value> {
    options
        .extensions()
        .find(|(extension, _)| extension.full_name() == name)
        .map(|(_, value)| value)
}

/// Whether a standard option such as `deprecated` is true.
pub(crate) fn is_set(options: &DynamicMessage, name: &str) -> bool {
    options.get_field_by_name(name).is_some_and(|value| value.as_bool() == Some(true))
}

/// Whether `google.api.field_behavior` says REQUIRED.
pub(crate) fn is_required(field: &FieldDescriptor) -> bool {
    let options = field.options();
    let behaviors = option(&options, "google.api.field_behavior").and_then(Value::as_list);
    behaviors.unwrap_or_default().contains(&Value::EnumNumber(REQUIRED))
}
