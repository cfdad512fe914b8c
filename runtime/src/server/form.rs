//! The `requestedSchema` of a typed question.
//!
//! An MCP host shows a form only for a flat object of strings, numbers, booleans and choices, with
//! no `$ref` and no `null`. A type that can be described so is.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use a2a_forge::schemars::JsonSchema;
use a2a_forge::schemars::generate::SchemaSettings;
use a2a_forge::skill::Schema;
use a2a_forge::v1::Part;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::Stop;

/// The one field of the form for a type that is not an object.
pub(super) const ANSWER_FIELD: &str = "answer";
const MCP_FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub(super) struct Form {
    /// The data part that holds `requestedSchema`.
    pub part: Part,
    /// The complete schema of the type, which may be stricter than a form can be.
    pub schema: Schema,
    /// The JSON type of [`ANSWER_FIELD`], if the form wraps the value in it.
    pub wrapped_type: Option<Value>,
}

impl Form {
    /// The form for `T`, which is built once.
    pub fn load<T: JsonSchema + 'static>() -> Result<Arc<Self>, Stop> {
        static FORMS: Mutex<BTreeMap<TypeId, Arc<Form>>> = Mutex::new(BTreeMap::new());
        if let Some(form) = FORMS.lock().get(&TypeId::of::<T>()) {
            return Ok(Arc::clone(form));
        }
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let form = Arc::new(Self::build(
            settings.into_generator().into_root_schema_for::<T>().as_value(),
        )?);
        FORMS.lock().insert(TypeId::of::<T>(), Arc::clone(&form));
        Ok(form)
    }

    fn build(schema: &Value) -> Result<Self, Stop> {
        let field = to_field(schema);
        let wrapped_type = field.as_ref().map(|field| field["type"].clone());
        let requested = match field {
            Some(mut field) => {
                // It is the name of the Rust type, such as `uint8`.
                field.remove("title");
                json!({"type": "object", "properties": {ANSWER_FIELD: field}, "required": [ANSWER_FIELD]})
            }
            None => to_flat_object(schema).unwrap_or_else(|| schema.clone()),
        };
        let part = Part::data(&json!({"requestedSchema": requested}))?;
        Ok(Self { part, schema: Schema::new(schema)?, wrapped_type })
    }
}

fn to_flat_object(schema: &Value) -> Option<Value> {
    let mut form = schema.as_object()?.clone();
    form.remove("$schema");
    for property in form.get_mut("properties")?.as_object_mut()?.values_mut() {
        *property = to_field(property)?.into();
    }
    Some(form.into())
}

/// `schema` as one field of a form, if it can be one. An `Option` is a field that is left out.
fn to_field(schema: &Value) -> Option<Map<String, Value>> {
    let mut field = schema.as_object()?.clone();
    if let Some(Value::Array(alternatives)) = field.remove("anyOf") {
        let [inner, null] = &alternatives[..] else { return None };
        let inner = to_field(inner).filter(|_| null["type"] == "null")?;
        field = inner.into_iter().chain(field).collect();
    } else if let Some(variants) = field.remove("oneOf") {
        field.insert("oneOf".into(), to_titled_choices(&variants)?);
        field.insert("type".into(), "string".into());
    }
    if let Some(Value::Array(choices)) = field.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    let type_name = match field.get("type")? {
        Value::Array(names) if names.len() == 2 && names[1] == "null" => names[0].clone(),
        name => name.clone(),
    };
    match type_name.as_str()? {
        "string" | "number" | "integer" | "boolean" => {}
        "array" => {
            let item = to_field(field.get("items")?)?;
            let items = match item.get("oneOf") {
                Some(choices) => json!({"anyOf": choices}),
                None => json!({"type": "string", "enum": item.get("enum")?}),
            };
            field.insert("items".into(), items);
        }
        _ => return None,
    }
    field.insert("type".into(), type_name);
    field.retain(|keyword, value| match keyword.as_str() {
        "$schema" => false,
        "default" => !value.is_null(),
        "format" => MCP_FORMATS.iter().any(|format| value == format),
        _ => true,
    });
    Some(field)
}

/// The unit variants of an enum, each titled by its doc comment or else by its name.
fn to_titled_choices(variants: &Value) -> Option<Value> {
    let mut choices = Vec::new();
    for variant in variants.as_array()? {
        let names = match variant.get("const") {
            Some(name) => std::slice::from_ref(name),
            None => variant.get("enum")?.as_array()?,
        };
        let title = variant.get("title").or(variant.get("description"));
        for name in names {
            choices.push(json!({"const": name.as_str()?, "title": title.unwrap_or(name)}));
        }
    }
    Some(choices.into())
}
