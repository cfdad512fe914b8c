//! A tool's arguments: their schema, and the parts of a message that they come to.

use std::sync::Arc;

use a2a_forge::skill::media_type;
use a2a_forge::v1::Part;
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalog::{MAX_DESCRIPTION, MAX_NAME};
use super::payload_schema::PayloadSchema;
use crate::mcp::schema::{closed, members, nested};
use crate::mcp::text::cut;

pub(super) struct Arguments {
    pub schema: Arc<JsonObject>,
    input: Input,
    /// The media type of a file that names none, if the skill takes files.
    file_type: Option<String>,
    /// The names of the bridge's own arguments: key, follow-up and files.
    reserved: [String; 3],
}

enum Input {
    /// The arguments are the payload.
    Flat(PayloadSchema),
    /// The argument `input` is.
    Wrapped(PayloadSchema),
    /// The arguments are `text` and `data`.
    Untyped,
}

/// What a call asks for.
pub(super) struct Request {
    pub parts: Vec<Part>,
    pub key: Option<String>,
    pub follow_up: Option<String>,
}

impl Arguments {
    /// `modes` are all that the skill takes. `payload` is its typed input, if it has one.
    pub fn new(modes: &[String], payload: Option<PayloadSchema>) -> Self {
        let modes: Vec<_> =
            modes.iter().map(String::as_str).filter(|mode| media_type::is_valid(mode)).collect();
        let payload_type = payload.as_ref().map(|payload| payload.media_type.clone());
        let (input, mut schema) = match payload.map(|mut payload| (payload.listed.take(), payload))
        {
            None => (Input::Untyped, untyped_schema(&modes)),
            Some((Some(schema), payload)) if is_extensible(&schema) => {
                (Input::Flat(payload), schema)
            }
            Some((schema, payload)) => {
                let description = format!("JSON of the media type {}.", payload.media_type);
                let schema = schema.unwrap_or_else(|| json!({"description": description}));
                (Input::Wrapped(payload), wrapped(schema))
            }
        };
        let is_file = |mode: &&str| {
            let is_plain = |plain| media_type::matches(plain, mode);
            Some(*mode) != payload_type.as_deref()
                && !is_plain(media_type::TEXT)
                && !is_plain(media_type::JSON)
        };
        let file_types: Vec<_> = modes.into_iter().filter(is_file).collect();
        let file_type = file_types.first().map(|mode| if mode.contains('*') { "" } else { mode });
        let reserved = ["request_key", "follow_up", "files"].map(|name| {
            let mut names = (0..).map(|count| "_".repeat(count) + name);
            names.find(|name| schema["properties"].get(name).is_none()).unwrap_or_default()
        });
        let [key, follow_up, files] = &reserved;
        schema["properties"][key] = json!({"type": "string", "description":
            "A key that you make up for this request. A retry with the same key starts no second task."});
        schema["properties"][follow_up] = json!({"type": "string", "description":
            "The handle of an earlier call, to go on in its conversation."});
        if file_type.is_some() {
            let text = json!({"type": "string"});
            let file = closed(json!({"url": text, "media_type": text, "name": text}), &["url"]);
            let description = format!("Files for the agent to fetch, of the types {file_types:?}.");
            let description = cut(&description, MAX_DESCRIPTION);
            schema["properties"][files] =
                json!({"type": "array", "items": file, "description": description});
        }
        let file_type = file_type.map(str::to_owned);
        Self { schema: members(schema).into(), input, file_type, reserved }
    }

    pub fn read(&self, mut arguments: JsonObject) -> Result<Request, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            url: String,
            media_type: Option<String>,
            name: Option<String>,
        }
        let [key, follow_up, files] = &self.reserved;
        let mut text = |name| {
            Ok::<_, String>(take::<String>(&mut arguments, name)?.filter(|it| !it.is_empty()))
        };
        let (key, follow_up) = (text(key)?, text(follow_up)?);
        let mut attached = Vec::new();
        if let Some(default) = &self.file_type {
            for file in take::<Vec<File>>(&mut arguments, files)?.into_iter().flatten() {
                let part = Part::url(file.url).with_filename(file.name.unwrap_or_default());
                attached
                    .push(part.with_media_type(file.media_type.unwrap_or_else(|| default.clone())));
            }
        }
        let data = |value: Value, mode: &str| {
            Part::data(&value).map(|part| part.with_media_type(mode)).map_err(|it| it.to_string())
        };
        let typed_data = |value: Value, payload: &PayloadSchema| {
            payload.validate(&value)?;
            data(value, &payload.media_type)
        };
        let mut parts = Vec::new();
        match &self.input {
            Input::Flat(payload) => {
                parts.push(typed_data(std::mem::take(&mut arguments).into(), payload)?);
            }
            Input::Wrapped(payload) => {
                let input = arguments.remove("input").ok_or("`input` is required")?;
                parts
                    .push(typed_data(input, payload).map_err(|cause| format!("`input`: {cause}"))?);
            }
            Input::Untyped => {
                parts.extend(take::<String>(&mut arguments, "text")?.map(Part::text));
                let value = take::<Value>(&mut arguments, "data")?;
                parts.extend(value.map(|value| data(value, media_type::JSON)).transpose()?);
            }
        }
        parts.append(&mut attached);
        match arguments.keys().next() {
            Some(name) => Err(format!("there is no argument {:?}", cut(name, MAX_NAME))),
            None if parts.is_empty() => Err("there is nothing to send: give `text`".into()),
            None => Ok(Request { parts, key, follow_up }),
        }
    }
}

/// Models write `null` for an argument that they mean to leave out.
pub(super) fn take<T: serde::de::DeserializeOwned>(
    arguments: &mut JsonObject,
    name: &str,
) -> Result<Option<T>, String> {
    let value = arguments.remove(name).unwrap_or_default();
    serde_json::from_value(value)
        .map_err(|error| format!("`{name}`: {}", cut(&error.to_string(), 200)))
}

/// Whether it describes an object with named properties, to which others can be added.
fn is_extensible(schema: &Value) -> bool {
    const OBSTACLES: [&str; 12] = [
        "const",
        "enum",
        "minProperties",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "if",
        "maxProperties",
        "patternProperties",
        "propertyNames",
    ];
    schema["type"] == "object"
        && schema.get("properties").is_none_or(Value::is_object)
        && schema.get("additionalProperties").is_none_or(Value::is_boolean)
        && OBSTACLES.iter().all(|keyword| schema.get(keyword).is_none())
}

/// A schema as that of the one argument `input`. Only a root can name the dialect.
fn wrapped(schema: Value) -> Value {
    let dialect = schema.get("$schema").cloned();
    let mut root = closed(json!({"input": nested(schema, "/properties/input")}), &["input"]);
    if let Some(dialect) = dialect {
        root["$schema"] = dialect;
    }
    root
}

fn untyped_schema(modes: &[&str]) -> Value {
    let takes = |kind| {
        modes.iter().any(|it| media_type::matches(it, kind) || media_type::matches(kind, it))
    };
    let mut properties =
        json!({"text": {"type": "string", "description": "The request, in words."}});
    if takes(media_type::JSON) {
        properties["data"] = json!({"type": "object", "description": "Structured input, if any."});
    }
    closed(properties, if takes(media_type::TEXT) || modes.is_empty() { &["text"] } else { &[] })
}
