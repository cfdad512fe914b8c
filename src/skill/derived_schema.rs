//! The schemas of derived skills, from their Rust types.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use super::LazySchema;

/// `#[payload]` puts this keyword on a field for which `null` and absence may differ.
const DISTINCT_NULL: &str = "x-a2a-forge-distinct-null";

/// The schema of what serde reads as a `T`.
pub fn build_input_schema<T: JsonSchema>() -> Value {
    build_schema::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// The schema of what serde writes for a `T`.
pub fn build_output_schema<T: JsonSchema>() -> Value {
    build_schema::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn build_schema<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let settings = settings
        .with_transform(RecursiveTransform(add_integer_bounds))
        .with_transform(RecursiveTransform(add_null_defaults));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema for the type `Key`. A `static` in a generic impl would be shared by all its instances.
pub fn intern_schema<Key: 'static>(build: fn() -> Value) -> &'static LazySchema {
    static SCHEMAS: RwLock<BTreeMap<TypeId, &LazySchema>> = RwLock::new(BTreeMap::new());
    let key = TypeId::of::<Key>();
    let existing = SCHEMAS.read().unwrap_or_else(PoisonError::into_inner).get(&key).copied();
    existing.unwrap_or_else(|| {
        let mut schemas = SCHEMAS.write().unwrap_or_else(PoisonError::into_inner);
        *schemas.entry(key).or_insert_with(|| Box::leak(Box::new(LazySchema::from_fn(build))))
    })
}

/// schemars states the range of 8-bit and 16-bit integers only. That of a 64-bit integer stays in
/// its `format`, since a card that passes through protobuf or JavaScript would round the bounds.
fn add_integer_bounds(schema: &mut Schema) {
    let (minimum, maximum): (i64, i64) = match schema.get("format").and_then(Value::as_str) {
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("uint32") => (0, u32::MAX.into()),
        _ => return,
    };
    let keywords = schema.ensure_object();
    keywords.entry("minimum").or_insert(minimum.into());
    keywords.entry("maximum").or_insert(maximum.into());
}

/// States that an absent `Option` is `null`, so that generated clients need only one `None`.
fn add_null_defaults(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, property) in properties.into_iter().flatten() {
        let is_optional = !required.iter().any(|required| required == name);
        let is_nullable = allows_null_explicitly(property);
        let Some(keywords) = property.as_object_mut() else { continue };
        if keywords.remove(DISTINCT_NULL).is_some() {
            keywords.retain(|keyword, value| !(keyword == "default" && value.is_null()));
        } else if is_optional && is_nullable {
            keywords.entry("default").or_insert(Value::Null);
        }
    }
}

fn allows_null_explicitly(schema: &Value) -> bool {
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    list("type").any(|name| name == "null") || list("anyOf").any(|branch| branch["type"] == "null")
}
