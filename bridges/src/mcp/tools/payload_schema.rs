//! A schema that a card publishes, compiled for validation and prepared for hosts.

use a2a_forge::skill::{Schema, SchemaSource, TypedSkills};
use serde_json::Value;

use crate::mcp::schema::{references, walk};

const MAX_LISTED_BYTES: usize = 64 * 1024;

pub(super) struct PayloadSchema {
    pub media_type: String,
    /// `None` for a schema that is published by URL or does not compile.
    pub validator: Option<Schema>,
    /// What `tools/list` shows. It is always valid, since one invalid schema can make a host
    /// reject the whole list.
    pub listed: Option<Value>,
}

impl PayloadSchema {
    pub fn new(typed: &TypedSkills, media_type: &str, agent_url: &str) -> Self {
        let validator = match typed.schema(media_type).map(|entry| &entry.source) {
            Some(SchemaSource::Inline(source)) => {
                Schema::new(source).map_err(|error| error.to_string())
            }
            _ => Err("the schema is not on the card, and the bridge fetches none".into()),
        };
        let validator = validator
            .inspect_err(|cause| {
                tracing::warn!(
                    agent_url,
                    media_type,
                    cause,
                    "payloads of this type are not validated"
                );
            })
            .ok();
        let listed = validator.as_ref().and_then(|schema| prepare_for_hosts(schema.as_value()));
        Self { media_type: media_type.into(), validator, listed }
    }

    pub fn validate(&self, payload: &Value) -> Result<(), String> {
        let Some(schema) = &self.validator else { return Ok(()) };
        schema.validate(&payload.to_string()).map_err(|violation| violation.to_string())
    }
}

/// A schema with a reference by URI is not listed, since a host might fetch it.
fn prepare_for_hosts(schema: &Value) -> Option<Value> {
    let (mut schema, mut is_self_contained) = (schema.clone(), true);
    walk(&mut schema, &mut |keywords| {
        is_self_contained &= references(keywords).all(|reference| reference.starts_with('#'));
        // The bridge checks no such header, and a host drops a tool that has this out of place.
        keywords.remove("x-mcp-header");
    });
    (is_self_contained && schema.is_object() && schema.to_string().len() <= MAX_LISTED_BYTES)
        .then_some(schema)
}
