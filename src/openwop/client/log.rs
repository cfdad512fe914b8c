//! Numbering and wrapping the events of one run.

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};

use super::event::{Head, RunEvent};
use crate::openwop::json::Object;
use crate::openwop::types::EventType;
use crate::openwop::{Major, PROTOCOL, digest};
use crate::{Id, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Log {
    pub run_id: Id,
    pub node_id: Id,
    /// Begins every id that is made for the run.
    stem: Id,
    next: u64,
    #[serde(skip)]
    pub now: Timestamp,
    /// Empty between calls.
    #[serde(skip)]
    pub events: Vec<RunEvent>,
    /// Where events go instead, as JSON Lines, during a call that wants only those.
    #[serde(skip)]
    pub lines: Option<Vec<u8>>,
}

impl Log {
    pub fn new(run_id: Id) -> Self {
        let stem = digest::short::<18>(run_id.as_bytes()).as_str().into();
        let (now, events) = Default::default();
        Self { run_id, node_id: PROTOCOL.into(), stem, next: 0, now, events, lines: None }
    }

    pub fn of_run(&mut self, kind: EventType, payload: Object) {
        self.append(kind, false, payload);
    }

    pub fn of_node(&mut self, kind: EventType, payload: Object) {
        self.append(kind, true, payload);
    }

    fn append(&mut self, kind: EventType, is_of_node: bool, payload: Object) {
        let (event_id, node_id) = (self.next_id(), is_of_node.then_some(&self.node_id));
        let (run_id, sequence, timestamp) = (&self.run_id, self.next, self.now);
        let head = Head { event_id: &event_id, run_id, node_id, kind, sequence, timestamp };
        match &mut self.lines {
            Some(out) => {
                head.write(out, |out| payload.write(out));
                out.push(b'\n');
            }
            None => self.events.push(head.with(payload.finish())),
        }
        self.next += 1;
    }

    fn next_id(&self) -> ArrayString<40> {
        let (mut id, mut digits) = (ArrayString::new(), itoa::Buffer::new());
        // The stem and the 20 digits of any number fit.
        for piece in [self.stem.as_str(), "-", digits.format(self.next)] {
            let _ = id.try_push_str(piece);
        }
        id
    }

    /// An id for the interrupt that the next event requests. In v2 it has the run's tenant.
    pub fn next_interrupt_id(&self) -> Id {
        let tenant = self.run_id.split_once('/').map(|(tenant, _)| format!("{tenant}/"));
        format!("{}{}", tenant.unwrap_or_default(), self.next_id()).into()
    }
}

/// A valid run id for a peer's task, where no host has given one: the task's own id if that is
/// valid, and else one that is made from it.
pub fn run_id_for(major: Major, task_id: &str) -> Id {
    let is_segment = |text: &str, least| {
        let is_safe =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'~' | b'-');
        (least..=128).contains(&text.len())
            && text.bytes().fold(true, |all, byte| all & is_safe(byte))
    };
    let is_valid = match (major, task_id.split_once('/')) {
        (Major::V1, _) => (1..=128).contains(&task_id.len()),
        (Major::V2, Some((tenant, opaque))) => is_segment(tenant, 1) && is_segment(opaque, 16),
        (Major::V2, None) => false,
    };
    if is_valid {
        task_id.into()
    } else if is_segment(task_id, 16) && major == Major::V2 {
        [PROTOCOL, "/", task_id].concat().into()
    } else {
        format!("{PROTOCOL}/{}", digest::short::<32>(task_id.as_bytes())).into()
    }
}
