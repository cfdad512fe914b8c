//! What is kept of a task, and who may change it when.

use std::sync::Arc;

use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{StreamResponse, Task, TaskState, TaskStatus};
use a2a_forge::{Id, Json};
use bytes::Bytes;

use super::Refusal;

/// A task, and what callers do not see of it.
#[derive(Clone, Default)]
pub(in crate::server) struct Record {
    pub task: Arc<Task>,
    pub skill: Id,
    pub turn: Turn,
    /// What the handler last saved.
    pub saved: Option<Json>,
    /// What another replica needs of the request to run the turn again.
    pub origin: Option<Bytes>,
    /// The caller got the status message and no task. It is kept for a repeat, and not listed.
    pub is_reply: bool,
}

/// The fencing token. It only grows, so a handler that has been replaced can change nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::server) struct Turn {
    /// How often the task has begun or ceased to wait.
    pub number: u32,
    /// How often a replica has taken this turn over.
    pub attempt: u32,
}

impl Turn {
    pub fn next(self) -> Self {
        Self { number: self.number.saturating_add(1), attempt: 0 }
    }

    pub fn again(self) -> Self {
        Self { attempt: self.attempt.saturating_add(1), ..self }
    }
}

/// Events for one task, stored all together or not at all.
pub(in crate::server) struct Change<'a> {
    pub author: Author,
    /// A message joins the history, and is not shown to watchers.
    pub events: Vec<StreamResponse>,
    /// These two replace those of the [`Record`].
    pub saved: Option<Json>,
    pub origin: Option<Bytes>,
    /// One that the owner has used before changes nothing.
    pub receipt: Option<&'a Id>,
}

#[derive(Clone, Copy)]
pub(in crate::server) enum Author {
    /// The handler of this turn, which goes on.
    Handler(Turn),
    /// The handler of this turn, which is over. If it `attends`, its replica holds the wait too.
    Outcome { turn: Turn, is_reply: bool, attends: bool },
    /// Whoever ends this wait, and then holds the next turn.
    Answer(Turn),
    /// The caller, who ends the task in any turn.
    Cancel,
    /// A replica that takes this turn over.
    Heir(Turn),
    /// The replica that holds this turn, and leaves it to an heir.
    Leaver(Turn),
}

impl Author {
    /// The turn after a change by this author, to a task that is in this turn and state.
    pub fn check(self, turn: Turn, state: &TaskState) -> Result<Turn, Refusal> {
        let (is_due, after) = match self {
            Self::Handler(own) | Self::Leaver(own) => (own == turn, turn),
            Self::Outcome { turn: own, .. } => (own == turn, turn.next()),
            Self::Answer(own) => (own.number == turn.number && state.is_interrupted(), turn.next()),
            Self::Cancel => (true, turn.next()),
            Self::Heir(own) => (own == turn, turn.again()),
        };
        if is_due && !state.is_terminal() { Ok(after) } else { Err(Refusal::Stale) }
    }

    pub fn ends_turn(self) -> bool {
        matches!(self, Self::Outcome { .. } | Self::Cancel)
    }

    pub fn is_reply(self) -> bool {
        matches!(self, Self::Outcome { is_reply: true, .. })
    }
}

impl Change<'_> {
    pub fn new(author: Author, events: Vec<StreamResponse>) -> Self {
        Self { author, events, saved: None, origin: None, receipt: None }
    }
}

/// The status that these events leave a task in, if they set one.
pub(super) fn last_status(events: &[StreamResponse]) -> Option<&TaskStatus> {
    events.iter().rev().find_map(|event| match &event.payload {
        Some(Payload::StatusUpdate(update)) => update.status.as_ref(),
        Some(Payload::Task(task)) => task.status.as_ref(),
        _ => None,
    })
}

/// Whether watchers and webhooks hear of this event.
pub(super) fn is_shown(event: &StreamResponse) -> bool {
    !matches!(event.payload, Some(Payload::Message(_)))
}

pub(super) fn is_chunk(event: &StreamResponse) -> bool {
    matches!(event.payload, Some(Payload::ArtifactUpdate(_)))
}
