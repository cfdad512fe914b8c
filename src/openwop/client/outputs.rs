//! D.3 inbound: a peer's artifacts as chunks, announcements and the run's outputs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::log::Log;
use super::{RelayError, Warning};
use crate::openwop::blob::BLOB;
use crate::openwop::json::{Malformed, Object};
use crate::openwop::trust::UNTRUSTED;
use crate::openwop::types::EventType;
use crate::openwop::{BlobSink, Purposes};
use crate::v1::part::Content;
use crate::v1::{Artifact, Message, Part};
use crate::{Id, Metadata};

/// The `artifactType` of what a peer gives.
const ARTIFACT_TYPE: &str = "a2a.artifact";

/// The mapped fields of an artifact, with its bytes stored. Nothing else can enter [`Outputs`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Mapped {
    id: Id,
    name: String,
    description: String,
    parts: Vec<Part>,
}

impl Mapped {
    #[inline]
    pub fn artifact(
        artifact: Artifact,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, RelayError> {
        let Artifact { artifact_id: id, name, description, mut parts, .. } = artifact;
        if id.is_empty() {
            return Err(Malformed::new("an artifact has no `artifactId`").into());
        }
        for part in &mut parts {
            let Part { content, filename, media_type, .. } = std::mem::take(part);
            *part = Part { filename, media_type, ..Part::default() };
            match content {
                Some(Content::Text(_) | Content::Data(_) | Content::Url(_)) => {
                    part.content = content;
                }
                Some(Content::Raw(bytes)) => {
                    let reference = blobs.store(&bytes).map_err(RelayError::Blob)?;
                    part.unknown_fields.json_mut().insert(BLOB, reference);
                }
                _ => warnings.push(Warning::UnknownContent),
            }
        }
        parts.retain(|part| part.content.is_some() || !part.unknown_fields.is_empty());
        Ok(Self { id, name, description, parts })
    }

    pub fn message(
        message: Message,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, RelayError> {
        let name = String::from("message");
        let Message { message_id, parts, .. } = message;
        let artifact_id = if message_id.is_empty() { Id::from(&name) } else { message_id };
        Self::artifact(Artifact { artifact_id, name, parts, ..Default::default() }, blobs, warnings)
    }

    fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.parts.iter().filter_map(Part::as_text)
    }

    /// Adds parts. Text joins the text before it, unless it says that it is something else.
    fn extend(&mut self, parts: Vec<Part>) {
        // The usual first chunk, whose allocation will do.
        if self.parts.is_empty() && parts.len() == 1 {
            self.parts = parts;
            return;
        }
        for part in parts {
            if let (Some(last), Some(more)) = (self.parts.last_mut(), part.as_text())
                && (part.media_type.is_empty() || part.media_type == last.media_type)
                && (part.filename.is_empty() || part.filename == last.filename)
                && let Some(Content::Text(text)) = &mut last.content
            {
                text.push_str(more);
            } else {
                self.parts.push(part);
            }
        }
    }

    fn joined(mut self) -> Self {
        let parts = std::mem::take(&mut self.parts);
        self.extend(parts);
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Outputs {
    all: Vec<Output>,
    places: BTreeMap<Id, usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    artifact: Mapped,
    is_streaming: bool,
    is_announced: bool,
}

impl Outputs {
    /// Takes an artifact update.
    pub fn update(&mut self, chunk: Mapped, append: bool, is_last: bool, log: &mut Log) {
        let place = match self.places.get(&chunk.id) {
            Some(&place) if append => place,
            Some(&place) => {
                self.all[place].close(log);
                self.all[place] = Output::empty(&chunk.id);
                place
            }
            None => {
                self.places.insert(chunk.id.clone(), self.all.len());
                self.all.push(Output::empty(&chunk.id));
                self.all.len() - 1
            }
        };
        let output = &mut self.all[place];
        let mut texts = chunk.texts().peekable();
        while let Some(text) = texts.next() {
            output.stream(text, is_last && texts.peek().is_none(), log);
        }
        drop(texts);
        output.absorb(chunk);
        if is_last {
            output.close(log);
        }
    }

    /// Takes an artifact as a task has it, which may repeat or continue what is known.
    pub fn reconcile(&mut self, whole: Mapped, is_last: bool, log: &mut Log) {
        let whole = whole.joined();
        let Some(output) = self.places.get(&whole.id).map(|&place| &mut self.all[place]) else {
            return self.update(whole, false, is_last, log);
        };
        if output.artifact.parts == whole.parts {
            output.artifact = whole;
            return;
        }
        let [known, text] = [&output.artifact, &whole].map(|it| String::from_iter(it.texts()));
        match text.strip_prefix(&known).filter(|_| !output.is_announced) {
            Some(rest) => {
                if !rest.is_empty() {
                    output.stream(rest, is_last, log);
                }
                output.artifact = whole;
            }
            None => self.update(whole, false, is_last, log),
        }
    }

    /// The task is over, so every artifact is whole.
    pub fn close(&mut self, log: &mut Log) {
        self.all.iter_mut().for_each(|output| output.close(log));
    }

    /// Whether some content is in no chunk.
    pub fn has_more_than_text(&self) -> bool {
        self.all.iter().flat_map(|it| &it.artifact.parts).any(|part| part.as_text().is_none())
    }

    /// Each artifact under its name, or under its id where the name is missing or taken.
    pub fn to_metadata(&self, reply: Option<&Mapped>, purposes: &Purposes) -> Metadata {
        let mut label = None;
        purposes.mark(&mut label);
        let mut outputs = Metadata::new();
        let artifacts = self.all.iter().map(|output| &output.artifact).chain(reply);
        for artifact in artifacts.filter(|artifact| !artifact.parts.is_empty()) {
            let mut key = artifact.name.clone();
            if key.is_empty() || outputs.contains_key(&key) {
                key = artifact.id.to_string();
            }
            while outputs.contains_key(&key) {
                key.push('_');
            }
            let value = Object::new()
                .value("artifactId", &artifact.id)
                .text_if_any("name", &artifact.name)
                .text_if_any("description", &artifact.description)
                .text(UNTRUSTED.0, UNTRUSTED.1)
                .value("parts", &artifact.parts)
                .value_if_any("metadata", label.as_ref());
            outputs.insert(key, value.finish());
        }
        outputs
    }
}

impl Output {
    fn empty(id: &Id) -> Self {
        let (name, description, parts) = Default::default();
        let artifact = Mapped { id: id.clone(), name, description, parts };
        Self { artifact, is_streaming: false, is_announced: false }
    }

    fn absorb(&mut self, chunk: Mapped) {
        if !chunk.name.is_empty() {
            self.artifact.name = chunk.name;
        }
        if !chunk.description.is_empty() {
            self.artifact.description = chunk.description;
        }
        self.artifact.extend(chunk.parts);
    }

    fn stream(&mut self, text: &str, is_last: bool, log: &mut Log) {
        self.is_streaming = !is_last;
        let payload = Object::new()
            .text("nodeId", &log.node_id)
            .text("runId", &log.run_id)
            .text("channel", &self.artifact.id)
            .text("chunk", text)
            .value("isLast", &is_last);
        log.of_node(EventType::OutputChunk, payload);
    }

    fn close(&mut self, log: &mut Log) {
        if self.is_streaming {
            self.stream("", true, log);
        }
        if !std::mem::replace(&mut self.is_announced, true) {
            let payload = Object::new()
                .text("artifactId", &self.artifact.id)
                .text("artifactType", ARTIFACT_TYPE)
                .text("nodeId", &log.node_id)
                .text_if_any("summary", &self.artifact.description);
            log.of_node(EventType::ArtifactCreated, payload);
        }
    }
}
