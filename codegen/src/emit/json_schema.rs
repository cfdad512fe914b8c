//! The JSON Schema of what we write: as one document, and as `JsonSchema` impls.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Map, Value, json};

use super::rust::path;
use crate::model::{Enum, Field, Label, Message, Model, Type, TypeName};

pub fn document(model: &Model) -> Value {
    let definitions: Map<_, _> =
        definitions(model).map(|(name, schema, _)| (name.to_string(), schema)).collect();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": model.proto.package,
        "$defs": definitions,
    })
}

pub fn impls(model: &Model) -> TokenStream {
    let impls = definitions(model).map(|(name, mut schema, uses)| {
        schema.sort_all_objects();
        let (ty, name, schema) = (path(name), name.as_str(), schema.to_string());
        let (references, targets) = (uses.iter().map(|name| reference(name)), uses.iter().map(|name| path(name)));
        quote!(crate::wire::schema::impl_schema!(#ty, #name, #schema, [#(#references => #targets),*]);)
    });
    impls.collect()
}

/// Each type with its schema and the types that the schema refers to.
fn definitions(model: &Model) -> impl Iterator<Item = (&TypeName, Value, BTreeSet<&TypeName>)> {
    let messages = model.proto.messages.iter().map(|message| {
        let uses = message.fields.iter().filter_map(|field| match &field.ty {
            Type::Enum(name) | Type::Message(name) => Some(name),
            _ => None,
        });
        (&message.name, message_schema(message), uses.collect())
    });
    let enums = model.proto.enums.iter();
    messages
        .chain(enums.map(|descriptor| (&descriptor.name, enum_schema(descriptor), BTreeSet::new())))
}

fn reference(name: &TypeName) -> String {
    format!("#/$defs/{name}")
}

fn described(mut schema: Value, meaning: &str) -> Value {
    if !meaning.is_empty() {
        schema["description"] = meaning.into();
    }
    schema
}

/// Unknown fields are kept, so the object is open.
fn message_schema(message: &Message) -> Value {
    let properties: Map<_, _> =
        message.fields.iter().map(|field| (field.json_name.clone(), field_schema(field))).collect();
    let mut schema = json!({ "type": "object", "properties": properties });
    let required =
        message.fields.iter().filter(|field| field.is_required && field.oneof().is_none());
    let required: Vec<_> = required.map(|field| &field.json_name).collect();
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    let choices = message.oneofs.iter().enumerate().map(|(index, oneof)| {
        let mut members: Vec<_> = message
            .members(index)
            .map(|(_, field)| json!({ "required": [field.json_name] }))
            .collect();
        if !oneof.is_required {
            members.push(json!({ "not": { "anyOf": members } }));
        }
        json!({ "oneOf": members })
    });
    match choices.collect::<Vec<_>>().as_mut_slice() {
        [] => {}
        [only] => schema["oneOf"] = only["oneOf"].take(),
        several => schema["allOf"] = json!(several),
    }
    described(schema, &message.about.meaning)
}

fn field_schema(field: &Field) -> Value {
    let value = type_schema(&field.ty);
    let mut schema = match field.label {
        Label::List { .. } => json!({ "type": "array", "items": value }),
        Label::Map(_) => json!({ "type": "object", "additionalProperties": value }),
        _ => value,
    };
    if field.is_deprecated {
        schema["deprecated"] = true.into();
    }
    described(schema, &field.row.meaning)
}

fn type_schema(ty: &Type) -> Value {
    match ty {
        Type::Double | Type::Float => {
            json!({ "anyOf": [{ "type": "number" }, { "enum": ["NaN", "Infinity", "-Infinity"] }] })
        }
        Type::Int32 | Type::Sint32 | Type::Sfixed32 => {
            json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX })
        }
        Type::Uint32 | Type::Fixed32 => {
            json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
        }
        Type::Int64 | Type::Sint64 | Type::Sfixed64 => {
            json!({ "type": "string", "pattern": "^-?[0-9]+$" })
        }
        Type::Uint64 | Type::Fixed64 => json!({ "type": "string", "pattern": "^[0-9]+$" }),
        Type::Bool => json!({ "type": "boolean" }),
        Type::String => json!({ "type": "string" }),
        Type::Bytes => json!({ "type": "string", "contentEncoding": "base64" }),
        Type::Struct => json!({ "type": "object" }),
        Type::Value => json!({}),
        Type::Timestamp => json!({ "type": "string", "format": "date-time" }),
        Type::Duration => json!({ "type": "string", "pattern": r"^-?[0-9]+(\.[0-9]{1,9})?s$" }),
        Type::Enum(name) | Type::Message(name) => json!({ "$ref": reference(name) }),
    }
}

/// The names come first, for tools that make types of a schema. Any other value is valid too.
fn enum_schema(descriptor: &Enum) -> Value {
    let names: Vec<_> = descriptor.values.iter().map(|value| &value.name).collect();
    let schema = json!({ "anyOf": [{ "type": "string", "enum": names }, { "type": ["string", "integer"] }] });
    described(schema, &descriptor.about.meaning)
}
