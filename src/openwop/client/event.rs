use crate::openwop::types::EventType;
use crate::wire::json::{write, write_text};
use crate::{Id, Json, Timestamp};

/// A run event that is valid in the major of the [`Relay`](super::Relay) that made it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RunEvent {
    /// Unique, and the same each time that the same stream is relayed.
    pub event_id: Id,
    /// The run.
    pub run_id: Id,
    /// The node, for an event that is about one.
    pub node_id: Option<Id>,
    /// The type.
    pub kind: EventType,
    /// The place in the run's log, from 0.
    pub sequence: u64,
    /// When the peer says that it happened, or else when it was received.
    pub timestamp: Timestamp,
    /// The payload. What a peer wrote in it is untrusted, as `run.started` says of the whole run.
    pub payload: Json,
}

impl RunEvent {
    /// Appends the event to `out` as one line of JSON.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let Self { event_id, run_id, kind, sequence, timestamp, .. } = self;
        let (node_id, kind, sequence, timestamp) =
            (self.node_id.as_ref(), *kind, *sequence, *timestamp);
        let head = Head { event_id, run_id, node_id, kind, sequence, timestamp };
        head.write(out, |out| write(&self.payload, out));
    }

    /// Writes the event as one line of JSON.
    pub fn to_json(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_json(&mut out);
        out
    }
}

/// All of an event but its payload, borrowed.
pub(super) struct Head<'a> {
    pub event_id: &'a str,
    pub run_id: &'a Id,
    pub node_id: Option<&'a Id>,
    pub kind: EventType,
    pub sequence: u64,
    pub timestamp: Timestamp,
}

impl Head<'_> {
    pub fn with(self, payload: Json) -> RunEvent {
        let Self { kind, sequence, timestamp, .. } = self;
        let (event_id, run_id, node_id) =
            (self.event_id.into(), self.run_id.clone(), self.node_id.cloned());
        RunEvent { event_id, run_id, node_id, kind, sequence, timestamp, payload }
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, payload: impl FnOnce(&mut Vec<u8>)) {
        out.extend_from_slice(b"{\"eventId\":");
        write_text(self.event_id, out);
        out.extend_from_slice(b",\"runId\":");
        write_text(self.run_id, out);
        if let Some(node_id) = self.node_id {
            out.extend_from_slice(b",\"nodeId\":");
            write_text(node_id, out);
        }
        out.extend_from_slice(b",\"type\":\"");
        out.extend_from_slice(self.kind.as_str().as_bytes());
        out.extend_from_slice(b"\",\"sequence\":");
        out.extend_from_slice(itoa::Buffer::new().format(self.sequence).as_bytes());
        out.extend_from_slice(b",\"schemaVersion\":1,\"timestamp\":");
        write(&self.timestamp, out);
        out.extend_from_slice(b",\"payload\":");
        payload(out);
        out.push(b'}');
    }
}
