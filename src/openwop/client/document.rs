//! Reading what a peer sends.

use super::PeerError;
use crate::Document;
use crate::openwop::json::{self, Malformed};
use crate::v1::{Message, StreamResponse, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent};
use crate::wire::Shape;
use crate::wire::json::read_into;

/// One JSON document from an A2A 1.0 peer: a response body, or the data of an SSE frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every document is the large one")]
pub enum PeerDocument<'a> {
    /// An event of a stream, the answer to a message, or a bare task, message or update.
    Response(StreamResponse),
    /// An error.
    Error(PeerError),
    /// The documents of a JSON-RPC batch or a list of tasks, not yet read.
    Many(Vec<&'a str>),
}

impl<'a> PeerDocument<'a> {
    /// Reads a document, bare or inside a JSON-RPC envelope.
    #[inline]
    pub fn parse(json: &'a [u8]) -> Result<Self, Malformed> {
        let text = json::utf8(json)?;
        // Most documents say what they are in their first key, which spares a pass. One that then
        // turns out to be something else, or wrong, goes the slower way.
        let likely = json::from_result_on(text).unwrap_or(text);
        let first_member = likely.trim_ascii_start().as_bytes().strip_prefix(b"{");
        let mut response = StreamResponse::default();
        if first_member.and_then(StreamResponse::field_at).is_some()
            && read_into(likely, &mut response).is_ok()
            && response.payload.is_some()
        {
            return Ok(Self::Response(response));
        }
        if let Some(batch) = json::elements(text)? {
            return Ok(Self::Many(batch));
        }
        let mut found = Members::default();
        json::members(text, |key, value| found.note(key, value))?;
        found.classify(text)
    }
}

fn is_member(key: &[u8]) -> bool {
    str::from_utf8(key).is_ok_and(|key| StreamResponse::field_index(key).is_some())
}

/// The members by which a document is known.
#[derive(Default)]
struct Members<'a> {
    result: Option<&'a str>,
    tasks: Option<&'a str>,
    error: bool,
    method: bool,
    kind: bool,
    member: bool,
    task_id: bool,
    message_id: bool,
    id: bool,
    status: bool,
    artifact: bool,
    page: bool,
}

impl<'a> Members<'a> {
    fn note(&mut self, key: &[u8], value: &'a str) {
        match key {
            b"result" => self.result = Some(value),
            b"tasks" => self.tasks = Some(value),
            b"error" => self.error = value.starts_with('{'),
            b"method" => self.method = true,
            b"kind" => self.kind = true,
            b"taskId" | b"task_id" => self.task_id = true,
            b"messageId" | b"message_id" => self.message_id = true,
            b"id" => self.id = true,
            b"jsonrpc" => {}
            b"status" => self.status = true,
            b"artifact" => self.artifact = true,
            b"nextPageToken" | b"pageSize" => self.page = true,
            _ => self.member |= is_member(key) && value.starts_with('{'),
        }
    }

    fn classify(self, json: &'a str) -> Result<PeerDocument<'a>, Malformed> {
        match self {
            Self { result: Some(result), .. } => PeerDocument::parse(result.as_bytes()),
            Self { error: true, .. } => Ok(PeerDocument::Error(PeerError::read(json.as_bytes()))),
            Self { method: true, .. } => {
                Err(Malformed::new("expected a response, found a request"))
            }
            Self { member: true, .. } => read::<StreamResponse>(json),
            Self { kind: true, .. } => Err(Malformed::new(
                "expected A2A 1.0, found the `kind` of A2A 0.3; `a2a-forge convert` turns one into the other",
            )),
            Self { message_id: true, .. } => read::<Message>(json),
            Self { task_id: true, artifact: true, .. } => read::<TaskArtifactUpdateEvent>(json),
            Self { task_id: true, status: true, .. } => read::<TaskStatusUpdateEvent>(json),
            Self { id: true, status: true, .. } => read::<Task>(json),
            Self { tasks: Some(_), .. } | Self { page: true, .. } => {
                let tasks = json::elements(self.tasks.unwrap_or("[]"))?;
                tasks.map(PeerDocument::Many).ok_or(Malformed::new("`tasks` is not an array"))
            }
            _ => Err(Malformed::new("expected an A2A task, message, update or error")),
        }
    }
}

fn read<T: Document + Into<StreamResponse>>(json: &str) -> Result<PeerDocument<'_>, Malformed> {
    let response = T::from_json(json.as_bytes()).map_err(Malformed::decoding)?;
    Ok(PeerDocument::Response(response.into()))
}
