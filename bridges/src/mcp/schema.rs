//! JSON Schemas, as they pass from cards to tools and back.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

/// Makes the references within `schema` hold once it stands at `pointer` in another.
pub(super) fn nested(mut schema: Value, pointer: &str) -> Value {
    if let Some(root) = schema.as_object_mut() {
        root.remove("$schema");
        root.remove("$id");
    }
    walk(&mut schema, &mut |keywords| {
        for reference in references(keywords).filter(|it| *it == "#" || it.starts_with("#/")) {
            reference.insert_str(1, pointer);
        }
    });
    schema
}

/// Visits the keywords of `schema` and of each schema within it, but no value that only looks so.
pub(super) fn walk(schema: &mut Value, visit: &mut impl FnMut(&mut JsonObject)) {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter_mut().for_each(|it| walk(it, visit)),
        _ => return,
    };
    visit(keywords);
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("const" | "default" | "enum" | "examples", _) => {}
            (
                "$defs" | "definitions" | "dependencies" | "dependentRequired" | "dependentSchemas"
                | "patternProperties" | "properties",
                Value::Object(by_name),
            ) => by_name.values_mut().for_each(|it| walk(it, visit)),
            (_, value) => walk(value, visit),
        }
    }
}

pub(super) fn references(keywords: &mut JsonObject) -> impl Iterator<Item = &mut String> {
    keywords.iter_mut().filter_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("$ref" | "$dynamicRef", Value::String(reference)) => Some(reference),
        _ => None,
    })
}

/// The schema of an object that has no other properties than these.
pub(super) fn closed(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub(super) fn members(object: Value) -> JsonObject {
    if let Value::Object(members) = object { members } else { JsonObject::new() }
}
