//! D.3 outbound: chunks, announced artifacts and outputs as A2A artifacts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::document::{Crossing, required};
use crate::openwop::blob::BLOB;
use crate::openwop::json::{self, Malformed, Object};
use crate::openwop::{Purposes, declared};
use crate::v1::{Artifact, Part, TaskArtifactUpdateEvent as Update};
use crate::{Id, Json, Map};

/// The texts that a run streams. A chunk has no artifact id, so one is made for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Streams {
    /// The artifact that each node is writing, by node and channel. Empty once that is whole.
    open: BTreeMap<Id, Map<String, Id>>,
    /// How many streams have had each name. Zero once `artifact.created` has claimed it, so that
    /// the next stream is a new version of that artifact.
    uses: BTreeMap<Id, u64>,
}

impl Streams {
    #[inline]
    pub fn chunk(&mut self, node: &str, payload: &Crossing) -> Result<Update, Malformed> {
        let text =
            payload.text("chunk").ok_or(Malformed::new("expected `chunk` to be a string"))?;
        let channel = payload.text("channel").unwrap_or_default();
        let last_chunk = payload.get("isLast") == Some("true");
        let open = self.open.get_mut(node).and_then(|channels| channels.get_mut(&*channel));
        let known = open.map(|id| if last_chunk { std::mem::take(id) } else { id.clone() });
        let known = known.filter(|id| !id.is_empty());
        let append = known.is_some();
        let artifact_id = known.unwrap_or_else(|| self.name(node, &channel));
        if !append && !last_chunk {
            self.open.entry(node.into()).or_default().insert(channel, artifact_id.clone());
        }
        let artifact =
            Artifact { artifact_id, parts: vec![Part::text(text)], ..Default::default() };
        Ok(Update { append, last_chunk, artifact: Some(artifact), ..Update::default() })
    }

    fn name(&mut self, node: &str, channel: &str) -> Id {
        let name = [channel, node].into_iter().find(|name| !name.is_empty()).unwrap_or("output");
        let uses = self.uses.entry(name.into()).or_default();
        *uses += 1;
        if *uses == 1 { name.into() } else { format!("{name}#{uses}").into() }
    }

    /// Nothing, if the content has already crossed as chunks.
    pub fn created(
        &mut self,
        payload: &Crossing,
        content: &[Part],
    ) -> Result<Option<Update>, Malformed> {
        let id = required(payload.get("artifactId"), "artifactId")?;
        let was_streamed = self.uses.get_mut(&*id).map(std::mem::take).is_some_and(|it| it > 0);
        if was_streamed && content.is_empty() {
            return Ok(None);
        }
        let kind = payload.text("artifactType").unwrap_or_default();
        let mut artifact = Artifact {
            artifact_id: (&*id).into(),
            description: payload.text("summary").unwrap_or_default().into(),
            parts: content.to_vec(),
            ..Artifact::default()
        };
        if content.is_empty() {
            let reference =
                Object::new().text("artifactId", &id).text_if_any("artifactType", &kind);
            artifact.parts.push(reference.finish().into());
        }
        if !kind.is_empty() {
            declared::edit(&mut artifact.metadata, |it| drop(it.insert("artifactTypeId", &*kind)));
        }
        Ok(Some(whole(artifact)))
    }
}

/// D.5 keeps `lastChunk` for an artifact that comes in chunks.
fn whole(artifact: Artifact) -> Update {
    Update { artifact: Some(artifact), ..Update::default() }
}

/// One artifact for each of a run's outputs.
pub(super) fn outputs(outputs: &str) -> Result<Vec<Update>, Malformed> {
    let mut named = Vec::new();
    let visit = |key: &[u8], value| named.push((String::from_utf8_lossy(key).into_owned(), value));
    if json::all_members(outputs, visit).is_err() {
        named = vec![("result".into(), outputs)];
    }
    let mut updates = Vec::with_capacity(named.len());
    for (name, value) in named {
        updates.push(whole(in_a2a_form(value).map_or_else(|| plain("output", name, value), Ok)?));
    }
    Ok(updates)
}

/// Text for a string, and else data.
pub(super) fn plain(kind: &str, name: String, value: &str) -> Result<Artifact, Malformed> {
    let part = match json::text(value) {
        Some(text) => Part::text(text),
        None => value.parse::<Json>().map_err(Malformed::decoding)?.into(),
    };
    let artifact_id = [kind, ":", &name].concat().into();
    Ok(Artifact { artifact_id, name, parts: vec![part], ..Artifact::default() })
}

/// The mapped fields of a value that is an A2A artifact already.
pub(super) fn in_a2a_form(value: &str) -> Option<Artifact> {
    (!value.starts_with('"') && value.contains("\"artifactId\"")).then_some(())?;
    let mut given = Artifact::from_json(value.as_bytes()).ok()?;
    let parts = given.parts.drain(..).map(|mut part| {
        let stored = part.unknown_fields.get(BLOB).and_then(Json::to_text);
        let content = part.content.take().or_else(|| Part::url(stored?).content);
        Part { content, filename: part.filename, media_type: part.media_type, ..Part::default() }
    });
    let mut artifact = Artifact {
        parts: parts.collect(),
        artifact_id: given.artifact_id,
        name: given.name,
        description: given.description,
        ..Artifact::default()
    };
    Purposes::of(given.metadata.as_ref()).mark(&mut artifact.metadata);
    artifact.validate().is_ok().then_some(artifact)
}
