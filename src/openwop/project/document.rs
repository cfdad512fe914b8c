//! Reading what a host sends: tolerantly, and without copying it.

use std::borrow::Cow;

use super::artifacts::plain;
use crate::openwop::json::{self, Malformed, Member};
use crate::openwop::table;
use crate::openwop::types::{ErrorEnvelope, EventType, RunStatus};
use crate::v1::{Artifact, Part};
use crate::{Bytes, Timestamp};

/// One JSON document from a host of either major: a response body, or the data of an SSE frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum HostDocument<'a> {
    /// A run event, or the bare chunk that `streamMode=messages` sends.
    Event(HostEvent<'a>),
    /// A run's snapshot, or the answer to creating, resolving or cancelling it.
    Snapshot(Snapshot<'a>),
    /// A refusal.
    Error(ErrorEnvelope),
    /// The documents of a batch, a poll or a list of runs, not yet read.
    Many(Vec<&'a str>),
}

/// A run event. Of its payload, only what the table lets cross can be reached.
#[derive(Clone)]
pub struct HostEvent<'a> {
    /// The run.
    pub run_id: Cow<'a, str>,
    /// The type, or `None` for one that does not cross.
    pub kind: Option<EventType>,
    /// Its place in the run's log. A bare chunk has none: set it from the frame's `id`.
    pub sequence: Option<u64>,
    /// The content of the artifact that an `artifact.created` announces. Fetch the artifact with
    /// the id [`artifact_id`](Self::artifact_id), and set this before projecting the event.
    pub content: Vec<Part>,
    pub(super) node_id: Option<&'a str>,
    timestamp: Option<&'a str>,
    payload: Vec<Member<'a>>,
}

/// A run as it stands. It has no outputs: those come only as events.
#[derive(Clone)]
pub struct Snapshot<'a> {
    /// The run.
    pub run_id: Cow<'a, str>,
    /// The status, or `None` for one that OpenWOP has added since.
    pub status: Option<RunStatus>,
    json: &'a str,
}

/// The members by which a document is known.
#[derive(Default)]
struct Members<'a> {
    run_id: Option<&'a str>,
    kind: Option<&'a str>,
    sequence: Option<&'a str>,
    node_id: Option<&'a str>,
    timestamp: Option<&'a str>,
    /// The payload, from a host that has only its other name.
    data: Option<&'a str>,
    chunk: Option<&'a str>,
    status: Option<&'a str>,
    inner: Option<&'a str>,
    error: Option<&'a str>,
}

impl<'a> HostDocument<'a> {
    /// Reads a document, which may be the `result` of a JSON-RPC envelope.
    pub fn parse(json: &'a [u8]) -> Result<Self, Malformed> {
        let json = json::utf8(json)?;
        if let Some(batch) = json::elements(json)? {
            return Ok(Self::Many(batch));
        }
        let mut found = Members::default();
        let payload = json::members_around(json, "payload", |key, value| {
            *match key {
                b"runId" => &mut found.run_id,
                b"type" => &mut found.kind,
                b"sequence" | b"seq" => &mut found.sequence,
                b"nodeId" => &mut found.node_id,
                b"timestamp" => &mut found.timestamp,
                b"data" => &mut found.data,
                b"chunk" => &mut found.chunk,
                b"status" => &mut found.status,
                b"events" | b"runs" | b"result" => &mut found.inner,
                b"error" => &mut found.error,
                _ => return,
            } = Some(value);
        })?;
        found.classify(json, payload)
    }
}

impl<'a> Members<'a> {
    fn classify(
        self,
        json: &'a str,
        payload: Option<Vec<Member<'a>>>,
    ) -> Result<HostDocument<'a>, Malformed> {
        if let Some(kind) = self.kind {
            let kind = EventType::from_name(&required(Some(kind), "type")?);
            self.event(
                kind,
                payload.or_else(|| self.data.map(json::members_of)).unwrap_or_default(),
            )
        } else if self.chunk.is_some() {
            self.event(Some(EventType::OutputChunk), json::members_of(json))
        } else if let Some(inner) = self.inner {
            Ok(HostDocument::Many(json::elements(inner)?.unwrap_or_else(|| vec![inner])))
        } else if self.status.is_some() {
            let run_id = required(self.run_id, "runId")?;
            let status = RunStatus::from_name(&required(self.status, "status")?);
            Ok(HostDocument::Snapshot(Snapshot { run_id, status, json }))
        } else if let Some(code) = self.error.and_then(json::text) {
            let message = json::at(json, "message").and_then(json::text).unwrap_or_default().into();
            let details = json::at(json, "details").and_then(|it| serde_json::from_str(it).ok());
            Ok(HostDocument::Error(ErrorEnvelope { error: code.into(), message, details }))
        } else {
            Err(Malformed::new("expected an OpenWOP run event, snapshot or error"))
        }
    }

    fn event(
        &self,
        kind: Option<EventType>,
        payload: Vec<Member<'a>>,
    ) -> Result<HostDocument<'a>, Malformed> {
        let sequence = self.sequence.map(|it| it.strip_suffix(".0").unwrap_or(it).parse());
        let sequence =
            sequence.transpose().or(Err(Malformed::new("`sequence` is not a whole number")))?;
        Ok(HostDocument::Event(HostEvent {
            run_id: required(self.run_id, "runId")?,
            kind,
            sequence,
            content: Vec::new(),
            node_id: self.node_id,
            timestamp: self.timestamp,
            payload,
        }))
    }
}

pub(super) fn required<'a>(value: Option<&'a str>, name: &str) -> Result<Cow<'a, str>, Malformed> {
    let text = value.and_then(json::text).filter(|text| !text.is_empty());
    text.ok_or_else(|| Malformed::new(format!("expected `{name}` to be a string with content")))
}

fn timestamp(value: &str, name: &str) -> Result<Timestamp, Malformed> {
    let time = json::text(value).and_then(|text| text.parse().ok());
    time.ok_or_else(|| Malformed::new(format!("expected `{name}` to be {}", Timestamp::EXPECTED)))
}

impl<'a> HostEvent<'a> {
    /// The artifact that the event announces without its content.
    pub fn artifact_id(&self) -> Option<Cow<'a, str>> {
        self.crossing().text("artifactId")
    }

    pub(super) fn timestamp(&self) -> Result<Option<Timestamp>, Malformed> {
        self.timestamp.map(|value| timestamp(value, "timestamp")).transpose()
    }

    /// The only way into the payload.
    pub(super) fn crossing(&self) -> Crossing<'_, 'a> {
        let paths = self.kind.map(table::payload_members).unwrap_or_default();
        Crossing { paths, members: &self.payload }
    }
}

/// The members of a payload that may cross, by their paths in the table.
pub(super) struct Crossing<'e, 'a> {
    paths: &'static [&'static str],
    members: &'e [Member<'a>],
}

impl<'a> Crossing<'_, 'a> {
    #[inline]
    pub fn get(&self, path: &str) -> Option<&'a str> {
        self.paths.contains(&path).then_some(())?;
        let first = path.as_bytes().first();
        let mut alike = self.members.iter().filter(|(key, _)| key.as_bytes().first() == first);
        alike.find_map(|(key, value)| match path.strip_prefix(&**key)? {
            "" => Some(*value),
            rest => within(value, rest.strip_prefix('.')?),
        })
    }

    #[inline]
    pub fn text(&self, path: &str) -> Option<Cow<'a, str>> {
        json::text(self.get(path)?)
    }
}

/// The value at a path within a member. An error that is bare text is its own `message`.
fn within<'a>(member: &'a str, path: &str) -> Option<&'a str> {
    if path == "message" && member.starts_with('"') { Some(member) } else { json::at(member, path) }
}

impl<'a> Snapshot<'a> {
    /// The variables of these names, each as the artifact `variable:NAME`, for a host whose runs
    /// have no outputs. The names are the declared mapping: variables hold inputs and secrets too.
    pub fn variables(&self, names: &[String]) -> Result<Vec<Artifact>, Malformed> {
        let mut found = Vec::new();
        if let Some(variables) = self.get("variables") {
            json::all_members(variables, |key, value| {
                found.extend(names.iter().find(|it| it.as_bytes() == key).map(|it| (it, value)));
            })?;
        }
        let artifact = |(name, value): (&String, _)| plain("variable", name.clone(), value);
        found.into_iter().map(artifact).collect()
    }

    pub(super) fn get(&self, path: &str) -> Option<&'a str> {
        match path.split_once('.') {
            Some((name, rest)) => within(json::at(self.json, name)?, rest),
            None => json::at(self.json, path),
        }
    }

    pub(super) fn text(&self, path: &str) -> Option<Cow<'a, str>> {
        json::text(self.get(path)?)
    }

    /// The latest time that it has. The v1 reference hosts say `endedAt`.
    pub(super) fn timestamp(&self) -> Result<Option<Timestamp>, Malformed> {
        let names = ["completedAt", "endedAt", "startedAt"];
        names.iter().find_map(|name| Some(timestamp(self.get(name)?, name))).transpose()
    }
}

// Neither shows its text, which may hold an interrupt's token.
impl std::fmt::Debug for HostEvent<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { run_id, kind, sequence, .. } = self;
        f.debug_tuple("HostEvent").field(run_id).field(kind).field(sequence).finish()
    }
}

impl std::fmt::Debug for Snapshot<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Snapshot").field(&self.run_id).field(&self.status).finish()
    }
}

/// The body of a host's `getArtifact` answer as parts, for [`HostEvent::content`].
///
/// It is `None` for a body of more than `limit` bytes: give a `url` part for that.
pub fn artifact_content(content_type: &str, body: Bytes, limit: usize) -> Option<Vec<Part>> {
    if body.len() > limit {
        return None;
    }
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let text = json::utf8(&body).ok();
    if media_type == "application/a2a+json"
        && let Some(artifact) = text.and_then(super::artifacts::in_a2a_form)
    {
        return Some(artifact.parts);
    }
    let is_json = media_type == "application/json" || media_type.ends_with("+json");
    let part = match text {
        Some(text) if is_json => text.parse::<crate::Json>().ok().map(Part::from),
        Some(text) if media_type.starts_with("text/") => Some(Part::text(text)),
        _ => None,
    };
    Some(vec![part.unwrap_or_else(|| Part::raw(body)).with_media_type(media_type)])
}
