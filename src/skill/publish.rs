//! Writes the extension that publishes the schemas of an agent's skills.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{CardError, Format, LazySchema, SCHEMAS_URI, Skill, media_type};
use crate::Json;
use crate::v1::AgentExtension;

/// The typed input and output of one skill.
#[derive(Clone, Debug)]
pub(super) struct SkillSchemas {
    skill_id: &'static str,
    is_input_canonical: bool,
    input: Option<TypedPayload>,
    output: Option<TypedPayload>,
}

#[derive(Clone, Copy, Debug)]
struct TypedPayload {
    media_type: &'static str,
    schema: &'static LazySchema,
}

impl SkillSchemas {
    pub fn of<S: Skill>() -> Self {
        Self {
            skill_id: S::ID,
            is_input_canonical: S::IS_INPUT_CANONICAL,
            input: TypedPayload::new(S::INPUT, S::input_schema()),
            output: TypedPayload::new(S::OUTPUT, S::output_schema()),
        }
    }

    fn to_canonical_modes(&self) -> Option<Value> {
        let input = self.input.filter(|input| self.is_input_canonical && input.is_published())?;
        let mut entry = json!({"skillId": self.skill_id, "canonicalInputMode": input.media_type});
        if let Some(output) = self.output.filter(TypedPayload::is_published) {
            entry["canonicalOutputMode"] = output.media_type.into();
        }
        Some(entry)
    }
}

impl TypedPayload {
    fn new(format: Format, schema: Option<&'static LazySchema>) -> Option<Self> {
        Some(Self { media_type: format.media_type()?, schema: schema? })
    }

    /// A schema for plain JSON or text would apply to every skill of the card.
    fn is_published(&self) -> bool {
        media_type::is_specific(self.media_type) && self.media_type != media_type::TEXT
    }

    fn load_schema(&self) -> Result<&'static Value, CardError> {
        let to_error = |reason: &dyn ToString| CardError::Schema {
            media_type: self.media_type.into(),
            reason: reason.to_string(),
        };
        #[cfg(feature = "validate")]
        self.schema.compile().map_err(|error| to_error(error))?;
        self.schema.as_value().map_err(|reason| to_error(&reason))
    }
}

pub(super) fn build_extension(
    skills: &[SkillSchemas],
) -> Result<Option<AgentExtension>, CardError> {
    let inputs = skills.iter().filter_map(|skill| Some((skill.input?, false)));
    let outputs = skills.iter().filter_map(|skill| Some((skill.output?, true)));
    let mut published = HashMap::new();
    let mut schemas = Vec::new();
    for (payload, is_output) in inputs.chain(outputs) {
        let schema = payload.load_schema()?;
        // A type that is both read and written under one media type is published as it is read.
        // Any other second schema gets its own entry, which `TypedSkills` rejects.
        let is_covered = published.get(payload.media_type).is_some_and(|&earlier| {
            earlier == schema || (is_output && is_written_form(schema, earlier))
        });
        if payload.is_published() && !is_covered {
            published.insert(payload.media_type, schema);
            schemas.push(json!({"mediaType": payload.media_type, "schema": schema}));
        }
    }
    if schemas.is_empty() {
        return Ok(None);
    }
    let modes: Vec<_> = skills.iter().filter_map(SkillSchemas::to_canonical_modes).collect();
    let params = [("schemas", schemas), ("skills", modes)]
        .into_iter()
        .map(|(key, list)| Ok((key.to_owned(), Json::new(&list).map_err(CardError::Json)?)));
    Ok(Some(AgentExtension {
        uri: SCHEMAS_URI.into(),
        description: "The schemas of the skills' inputs and outputs.".into(),
        params: Some(params.collect::<Result<_, CardError>>()?),
        ..AgentExtension::default()
    }))
}

/// Whether the schemas differ only as those for writing and reading one Rust type may, such that
/// whatever is written matches `read`: defaulted fields are required, and skipped ones are absent.
fn is_written_form(written: &Value, read: &Value) -> bool {
    match (written, read) {
        (Value::Array(written), Value::Array(read)) => {
            written.len() == read.len()
                && written.iter().zip(read).all(|(written, read)| is_written_form(written, read))
        }
        (Value::Object(written), Value::Object(read)) => {
            written.keys().chain(read.keys()).all(|keyword| is_keyword_kept(keyword, written, read))
        }
        _ => written == read,
    }
}

fn is_keyword_kept(keyword: &str, written: &Map<String, Value>, read: &Map<String, Value>) -> bool {
    let is_open =
        !read.contains_key("additionalProperties") && !read.contains_key("unevaluatedProperties");
    let [written, read] = [written, read].map(|schema| schema.get(keyword).unwrap_or(&Value::Null));
    match keyword {
        "default" => true,
        "required" => {
            let written = written.as_array().map_or(&[][..], Vec::as_slice);
            read.as_array().into_iter().flatten().all(|name| written.contains(name))
        }
        "properties" | "$defs" => {
            written.as_object().into_iter().flatten().all(|(name, written)| {
                read.get(name)
                    .map_or(is_open || keyword == "$defs", |read| is_written_form(written, read))
            })
        }
        _ => is_written_form(written, read),
    }
}
