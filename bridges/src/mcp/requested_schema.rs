//! The `requestedSchema` of a question: its MCP form, and the validation of an answer.

use a2a_forge::skill::Schema;
use rmcp::model::{ElicitationSchema, JsonObject};
use serde_json::{Value, json};

use super::content::{REQUESTED_SCHEMA, restore_integers};

/// The only field of a form for an answer that is not an object.
pub(super) const ANSWER_FIELD: &str = "answer";
/// The values of `format` that MCP allows in a form.
const FORM_FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub(super) struct RequestedSchema(pub Value);

impl RequestedSchema {
    pub fn is_object(&self) -> bool {
        self.0["type"] == "object" || self.0.get("properties").is_some()
    }

    /// Returns `None` unless every field is a primitive or a choice, as MCP requires.
    pub fn to_form(&self) -> Option<ElicitationSchema> {
        let mut form = match self.is_object() {
            true => self.0.clone(),
            false => json!({"properties": {ANSWER_FIELD: self.0}, "required": [ANSWER_FIELD]}),
        };
        form["type"] = "object".into();
        let fields = form.as_object_mut()?.entry("properties").or_insert(json!({}));
        for field in fields.as_object_mut()?.values_mut() {
            self.simplify_field(field.as_object_mut()?);
        }
        serde_json::from_value(form).ok()
    }

    /// Rewrites what generators emit for optional values and enums. A form omits an optional
    /// value, and the answer is still validated against the original schema.
    fn simplify_field(&self, field: &mut JsonObject) {
        let is_not_null =
            |value: &Value| !value.is_null() && value != "null" && value["type"] != "null";
        if let Some(Value::Array(alternatives)) = field.get("anyOf")
            && let [Value::Object(only)] =
                &Vec::from_iter(alternatives.iter().filter(|value| is_not_null(value)).cloned())[..]
        {
            field.remove("anyOf");
            field.extend(only.clone());
        }
        self.inline_reference(field);
        if let Some(items) = field.get_mut("items").and_then(Value::as_object_mut) {
            self.inline_reference(items);
        }
        if let Some(Value::Array(types)) = field.get_mut("type") {
            types.retain(is_not_null);
            if let [only] = &types[..] {
                field["type"] = only.clone();
            }
        }
        if let Some(Value::Array(choices)) = field.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
        field.retain(|keyword, value| match keyword.as_str() {
            "format" => FORM_FORMATS.iter().any(|format| value == format),
            _ => !value.is_null(),
        });
    }

    fn inline_reference(&self, field: &mut JsonObject) {
        let pointer =
            field.get("$ref").and_then(Value::as_str).and_then(|uri| uri.strip_prefix('#'));
        let Some(Value::Object(target)) = pointer.and_then(|pointer| self.0.pointer(pointer))
        else {
            return;
        };
        field.remove("$ref");
        for (keyword, value) in target {
            field.entry(keyword).or_insert_with(|| value.clone());
        }
    }

    /// Converts a text answer to the type of the only field, or of the only required field.
    ///
    /// A schema without fields is a confirmation, for which "no" returns `None`.
    pub fn parse_text(&self, text: &str) -> Result<Option<Value>, String> {
        let needs_data =
            || format!("expected a data part that matches the question's {REQUESTED_SCHEMA}");
        let form = json!(self.to_form().ok_or_else(needs_data)?);
        let boolean = match text.trim().to_ascii_lowercase().as_str() {
            "yes" | "true" => Ok(true),
            "no" | "false" => Ok(false),
            _ => Err("expected yes or no".to_owned()),
        };
        let names =
            Vec::from_iter(form["properties"].as_object().into_iter().flat_map(JsonObject::keys));
        let name = match (&names[..], form["required"].as_array().map(Vec::as_slice)) {
            ([], _) => return Ok(boolean?.then(|| json!({}))),
            _ if serde_json::from_str::<JsonObject>(text)
                .is_ok_and(|members| names.iter().any(|name| members.contains_key(*name))) =>
            {
                return Err("the text is the form's JSON: send it as a data part".into());
            }
            ([name], _) => *name,
            (_, Some([Value::String(name)])) => name,
            _ => return Err(needs_data()),
        };
        let value = match form["properties"][name]["type"].as_str() {
            Some("boolean") => boolean?.into(),
            Some("integer" | "number" | "array") => {
                serde_json::from_str(text).unwrap_or(text.into())
            }
            _ => Value::from(text),
        };
        Ok(Some(if self.is_object() { json!({name: value}) } else { value }))
    }

    /// Returns `answer` if it is valid. If the schema does not compile, its author validates it.
    pub fn validate(&self, mut answer: Value) -> Result<Value, String> {
        restore_integers(&mut answer);
        match Schema::new(&self.0) {
            Ok(schema) => schema.validate(&answer.to_string()).map_err(|violation| {
                format!("the answer violates the question's {REQUESTED_SCHEMA}: {violation}")
            })?,
            Err(error) => tracing::warn!("cannot validate against a {REQUESTED_SCHEMA}: {error}"),
        }
        Ok(answer)
    }
}
