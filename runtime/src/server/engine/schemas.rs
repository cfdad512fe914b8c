//! Enforces the schemas that the card publishes, for a back end that does not do so itself.

use std::collections::HashMap;
use std::sync::Arc;

use a2a_forge::skill::{CardError, PayloadError, Schema, TypedSkills, media_type};
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{ErrorKind, Part, StreamResponse};

use crate::A2aError;
use crate::server::{Backend, Job, Stop, TaskContext};

/// The compiled schemas of a card.
pub(in crate::server) struct CardSchemas {
    typed: TypedSkills,
    /// By the media type as its entry writes it.
    compiled: HashMap<String, Schema>,
}

impl CardSchemas {
    /// Returns `None` if there is nothing for the engine to enforce.
    pub fn compile(
        backend: &dyn Backend,
        typed: TypedSkills,
    ) -> Result<Option<Arc<Self>>, CardError> {
        // `Server::card` may have published other schemas than those that the back end enforces.
        let enforced = if backend.validates_payloads() {
            TypedSkills::from_card(&backend.describe()?).map_err(CardError::TypedSkills)?
        } else {
            TypedSkills::default()
        };
        let mut compiled = HashMap::new();
        for entry in typed.schemas() {
            let media_type = entry.media_type.clone();
            if enforced.schema(&media_type).is_some_and(|own| own.source == entry.source) {
                continue;
            }
            match entry.compile()? {
                Some(schema) => _ = compiled.insert(media_type, schema),
                None => tracing::warn!(
                    media_type,
                    "the schema is not inline JSON Schema, so it is not enforced"
                ),
            }
        }
        Ok((!compiled.is_empty()).then(|| Arc::new(Self { typed, compiled })))
    }

    /// Validates the message that began `task`.
    pub fn validate_input(
        &self,
        backend: &dyn Backend,
        task: &TaskContext,
    ) -> Result<(), A2aError> {
        let canonical = self.typed.skill(task.skill()).map(|skill| skill.input_mode.as_str());
        if let Some(schema) = canonical.and_then(|mode| self.find_schema(mode))
            && let Some(input) = backend.assemble_input(task)?
        {
            let result = schema.validate(input.as_str());
            return result.map_err(|error| A2aError::invalid("message.parts", error.to_string()));
        }
        self.validate_parts(&task.opening().parts, canonical).map_err(reject_input)
    }

    /// Validates the parts that a job of `skill_id` returned.
    pub fn validate_output(&self, skill_id: &str, parts: &[Part]) -> Result<(), Stop> {
        let canonical = self.typed.skill(skill_id).and_then(|skill| skill.output_mode.as_deref());
        self.validate_parts(parts, canonical).map_err(reject_output)
    }

    /// Validates the data parts of an artifact update. Other parts may be chunks of a document.
    pub fn validate_event(&self, event: &StreamResponse) -> Result<(), Stop> {
        let Some(Payload::ArtifactUpdate(update)) = &event.payload else { return Ok(()) };
        let data_parts = update
            .artifact
            .iter()
            .flat_map(|artifact| &artifact.parts)
            .enumerate()
            .filter(|(_, part)| part.as_data().is_some());
        for (index, part) in data_parts {
            if let Some(schema) = self.find_schema(media_type::of(part)) {
                schema.validate_part(index, part).map_err(reject_output)?;
            }
        }
        Ok(())
    }

    /// A part of plain JSON stands for the `canonical` media type, unless another part has that.
    fn validate_parts(&self, parts: &[Part], canonical: Option<&str>) -> Result<(), PayloadError> {
        let has_type = |mode, part| media_type::matches(mode, media_type::of(part));
        let implied = canonical.filter(|&mode| !parts.iter().any(|part| has_type(mode, part)));
        for (index, part) in parts.iter().enumerate() {
            let mode = match canonical {
                Some(mode) if has_type(mode, part) => mode,
                _ => implied
                    .filter(|_| has_type(media_type::JSON, part))
                    .unwrap_or(media_type::of(part)),
            };
            if let Some(schema) = self.find_schema(mode) {
                schema.validate_part(index, part)?;
            }
        }
        Ok(())
    }

    fn find_schema(&self, media_type: &str) -> Option<&Schema> {
        self.compiled.get(&self.typed.schema(media_type)?.media_type)
    }
}

/// The error for the sender of invalid input.
pub(in crate::server) fn reject_input(error: PayloadError) -> A2aError {
    match error {
        PayloadError::Unfit { path, reason, .. } => A2aError::invalid(
            format!("message{}", path.to_string().trim_start_matches('$')),
            reason,
        ),
        PayloadError::Missing(_) => A2aError::because(ErrorKind::ContentTypeNotSupported, error),
        _ => ErrorKind::Internal.into(),
    }
}

/// Fails the task of an invalid output. The log gets its path, and not its value.
pub(in crate::server) fn reject_output(error: PayloadError) -> Stop {
    if let PayloadError::Unfit { path, keyword, .. } = &error {
        tracing::error!(%path, keyword, "the output violates its schema");
    }
    error.into()
}

/// The job that fails a task whose input was valid when it was stored, but is not after a deployment.
pub(in crate::server) fn reject_stored_input<'a>(error: A2aError) -> Job<'a> {
    Box::pin(async move {
        tracing::warn!("the task's stored input no longer matches its skill, so the task fails");
        Err(Stop::fail(format!(
            "The skill has changed since this task began, and the task's stored input no longer \
             matches it. Send a new message. {}",
            error.message()
        )))
    })
}
