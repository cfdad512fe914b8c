//! D.4 and D.5: a run as an A2A task and its stream.

mod artifacts;
mod document;
mod wait;

use serde::{Deserialize, Serialize};

use self::artifacts::Streams;
use self::document::Crossing;
pub use self::document::{HostDocument, HostEvent, Snapshot, artifact_content};
pub use self::wait::Wait;
use super::json::{self, Malformed, Object};
use super::table::{self, Effect};
use super::types::{EventType, InterruptKind, RunStatus, TaskRecord};
use super::{Purposes, declared};
use crate::v1::{
    Message, Part, Role, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use crate::{Id, Metadata, Timestamp};

/// Follows one run, and says what changes for its task.
///
/// The same input gives the same output, ids included. It keeps no output of the run, so it stays
/// small: fold its responses into a task with [`Task::apply`]. Save it with serde, and resume after
/// its [`cursor`](Self::cursor) or from any earlier point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Projector {
    run_id: Id,
    context_id: Id,
    purposes: Purposes,
    cursor: Option<u64>,
    status: RunStatus,
    /// The oldest first, which is the one that the task shows.
    waits: Vec<Wait>,
    failure: Option<Failure>,
    streams: Streams,
    /// What the peer was last told. `None` before the first response.
    shown: Option<Shown>,
    changes: u64,
    updated_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Failure {
    code: String,
    message: String,
}

/// A status update is due when this changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Shown {
    state: TaskState,
    node: Option<String>,
    has_question: bool,
}

impl Projector {
    /// A projector for a run of which nothing has been seen.
    pub fn new(run_id: impl Into<Id>) -> Self {
        Self {
            run_id: run_id.into(),
            context_id: Id::default(),
            purposes: Purposes::default(),
            cursor: None,
            status: RunStatus::Pending,
            waits: Vec::new(),
            failure: None,
            streams: Streams::default(),
            shown: None,
            changes: 0,
            updated_at: None,
        }
    }

    /// Sets the task's context. Without one it is the run's `metadata.a2a.contextId`, or its id.
    #[must_use]
    pub fn in_context(self, context_id: impl Into<Id>) -> Self {
        Self { context_id: context_id.into(), ..self }
    }

    /// Narrows the label that the task carries.
    pub fn narrow(&mut self, purposes: &Purposes) {
        self.purposes.narrow(purposes);
    }

    /// What an event changes. One that was seen before, does not cross or follows the end changes
    /// nothing, and neither does an error.
    pub fn project(&mut self, event: &HostEvent<'_>) -> Result<Vec<StreamResponse>, Malformed> {
        let mut out = Vec::new();
        self.project_into(event, &mut out)?;
        Ok(out)
    }

    pub(super) fn project_into(
        &mut self,
        event: &HostEvent<'_>,
        out: &mut Vec<StreamResponse>,
    ) -> Result<(), Malformed> {
        self.check_run(&event.run_id)?;
        if self.is_finished() || self.is_past(event) {
            return Ok(());
        }
        if let Some(kind) = event.kind {
            self.cross(kind, event, out)?;
        }
        self.cursor = self.cursor.max(event.sequence);
        Ok(())
    }

    pub(super) fn is_past(&self, event: &HostEvent<'_>) -> bool {
        event.sequence.is_some() && event.sequence <= self.cursor
    }

    fn cross(
        &mut self,
        kind: EventType,
        event: &HostEvent<'_>,
        out: &mut Vec<StreamResponse>,
    ) -> Result<(), Malformed> {
        let payload = event.crossing();
        let node = event.node_id.and_then(json::text).or_else(|| payload.text("nodeId"));
        let node = node.unwrap_or_default();
        // Most events are chunks of a run that is under way, and they change nothing else.
        if kind == EventType::OutputChunk && self.status != RunStatus::Pending {
            let update = self.streams.chunk(&node, &payload)?;
            self.send(update, out);
            return Ok(());
        }
        let at = event.timestamp()?;
        let updates = match kind {
            EventType::OutputChunk => vec![self.streams.chunk(&node, &payload)?],
            EventType::ArtifactCreated => {
                Vec::from_iter(self.streams.created(&payload, &event.content)?)
            }
            _ => payload.get("outputs").map(artifacts::outputs).transpose()?.unwrap_or_default(),
        };
        let effect = table::effect(kind);
        self.learn(&payload);
        if self.status == RunStatus::Pending {
            // A stream that is joined late shows a run that has started.
            if kind != EventType::RunStarted {
                self.status = RunStatus::Running;
            }
            self.show(at, out);
        }
        updates.into_iter().for_each(|update| self.send(update, out));
        match effect {
            Effect::None => return Ok(()),
            Effect::Status(status) => self.enter(status),
            Effect::Wait(kind) => self.begin_wait(Wait::of_event(&node, kind, &payload)),
            Effect::Resolve(status) => self.end_wait(&node, status),
        }
        self.fail(payload.text("error.code"), payload.text("error.message"));
        self.show(at, out);
        Ok(())
    }

    #[inline]
    fn send(&self, mut update: TaskArtifactUpdateEvent, out: &mut Vec<StreamResponse>) {
        (update.task_id, update.context_id) = (self.run_id.clone(), self.context_id().clone());
        out.push(update.into());
    }

    /// What a snapshot changes.
    ///
    /// A final snapshot ends the projection, and holds no outputs: project the run's events first.
    pub fn observe(&mut self, snapshot: &Snapshot<'_>) -> Result<Vec<StreamResponse>, Malformed> {
        self.check_run(&snapshot.run_id)?;
        let mut out = Vec::new();
        if self.is_finished() {
            return Ok(out);
        }
        let at = snapshot.timestamp()?;
        self.adopt(snapshot.text("metadata.a2a.contextId").as_deref());
        self.label(snapshot.get("metadata.openwop.permittedPurposes"));
        match (snapshot.status, snapshot.status.and_then(table::implied_interrupt)) {
            (_, Some(implied)) => {
                let wait = Wait::of_snapshot(snapshot);
                self.waits.retain(|open| is_same_node(&open.node_id, &wait.node_id));
                self.begin_wait(wait);
                for wait in self.waits.iter_mut().filter(|wait| wait.kind.is_empty()) {
                    wait.kind = implied.as_str().into();
                }
                self.settle(RunStatus::Running);
            }
            // No run goes back, but a replayed answer to its creation says so.
            (Some(RunStatus::Pending), _) => {}
            (Some(status), _) => {
                self.waits.clear();
                self.status = status;
            }
            (None, _) if self.status == RunStatus::Pending => self.status = RunStatus::Running,
            (None, _) => {}
        }
        self.fail(snapshot.text("error.code"), snapshot.text("error.message"));
        self.show(at.max(self.updated_at), &mut out);
        Ok(out)
    }

    fn check_run(&self, run_id: &str) -> Result<(), Malformed> {
        if self.run_id == run_id { Ok(()) } else { Err(Malformed::new("it is of another run")) }
    }

    fn learn(&mut self, payload: &Crossing) {
        self.adopt(payload.text("metadata.a2a.contextId").as_deref());
        self.label(payload.get("metadata.openwop.permittedPurposes"));
    }

    fn adopt(&mut self, context_id: Option<&str>) {
        if self.shown.is_none() && self.context_id.is_empty() {
            self.context_id = context_id.unwrap_or_default().into();
        }
    }

    fn label(&mut self, label: Option<&str>) {
        self.purposes.narrow(&label.map(Purposes::read).unwrap_or_default());
    }

    fn fail(&mut self, code: Option<impl Into<String>>, message: Option<impl Into<String>>) {
        if self.status == RunStatus::Failed && (code.is_some() || message.is_some()) {
            let code = code.map(Into::into).unwrap_or_default();
            self.failure =
                Some(Failure { code, message: message.map(Into::into).unwrap_or_default() });
        }
    }

    fn enter(&mut self, status: RunStatus) {
        // An operator's pause, and its end, leave a wait open.
        let is_pause = status == RunStatus::Paused
            || (self.status == RunStatus::Paused && status == RunStatus::Running);
        if !is_pause {
            self.waits.clear();
        }
        self.status = status;
        if status == RunStatus::Running {
            self.settle(status);
        }
    }

    fn begin_wait(&mut self, wait: Wait) {
        match self.waits.iter_mut().find(|open| is_same_node(&open.node_id, &wait.node_id)) {
            Some(open) => open.learn(wait),
            None => self.waits.push(wait),
        }
        self.settle(RunStatus::Running);
    }

    fn end_wait(&mut self, node: &str, otherwise: RunStatus) {
        self.waits.retain(|wait| !is_same_node(&wait.node_id, node));
        self.settle(otherwise);
    }

    /// Takes the status of the oldest wait, if there is one.
    fn settle(&mut self, otherwise: RunStatus) {
        self.status = self.waits.first().map_or(otherwise, Wait::status);
    }

    /// Sends the task if nothing has been sent, and else the status if it has changed.
    fn show(&mut self, at: Option<Timestamp>, out: &mut Vec<StreamResponse>) {
        let wait = self.wait();
        let now = Shown {
            state: self.state(),
            node: wait.map(|wait| wait.node_id.clone()),
            has_question: wait.is_some_and(Wait::has_question),
        };
        if self.shown.as_ref() == Some(&now) {
            return;
        }
        self.changes += 1;
        self.updated_at = at.or(self.updated_at);
        let Some(before) = self.shown.replace(now) else { return out.push(self.task().into()) };
        let mut metadata = self.metadata();
        if before.node.is_some() && metadata.is_none() {
            metadata = Some(after_wait(None));
        }
        let update = TaskStatusUpdateEvent {
            task_id: self.run_id.clone(),
            context_id: self.context_id().clone(),
            status: Some(self.task_status()),
            metadata,
            ..Default::default()
        };
        out.push(update.into());
    }

    /// The task without its artifacts and history.
    pub fn task(&self) -> Task {
        Task {
            id: self.run_id.clone(),
            context_id: self.context_id().clone(),
            status: Some(self.task_status()),
            metadata: self.metadata(),
            ..Task::default()
        }
    }

    fn task_status(&self) -> TaskStatus {
        let failure = self.failure.as_ref().filter(|failure| !failure.message.is_empty());
        let parts = failure.map(|failure| vec![Part::text(&failure.message)]);
        let message = parts.or_else(|| self.wait().map(Wait::parts)).map(|parts| Message {
            message_id: format!("{}:{}", self.run_id, self.changes).into(),
            context_id: self.context_id().clone(),
            task_id: self.run_id.clone(),
            role: Role::Agent,
            parts,
            ..Message::default()
        });
        TaskStatus {
            state: self.state(),
            message,
            timestamp: self.updated_at,
            ..Default::default()
        }
    }

    fn metadata(&self) -> Option<Metadata> {
        let mut named = Metadata::new();
        named.extend(self.wait().map(|wait| {
            (declared::INTERRUPT, Object::new().text_if_any("kind", &wait.kind).finish())
        }));
        named.extend(self.failure.as_ref().map(|Failure { code, message }| {
            ("error", Object::new().text("code", code).text("message", message).finish())
        }));
        named.extend(self.purposes.to_json().map(|label| (declared::PURPOSES, label)));
        (!named.is_empty()).then(|| Metadata::from([(declared::NAMESPACE, json::of(&named))]))
    }

    /// What a host with durable tasks stores, once an event or snapshot has given a time.
    pub fn record(&self) -> Option<TaskRecord> {
        // The record's schema has no value for an external event.
        let kind = self.wait().and_then(Wait::known_kind);
        Some(TaskRecord {
            task_id: self.run_id.to_string(),
            run_id: self.run_id.to_string(),
            context_id: Some(self.context_id().to_string()),
            state: table::stored_state(&self.state())?,
            interrupt_kind: kind.filter(|kind| *kind != InterruptKind::ExternalEvent),
            updated_at: self.updated_at?,
            push_config: None,
        })
    }

    /// The run, whose id is the task's.
    pub fn run_id(&self) -> &Id {
        &self.run_id
    }

    /// The task's context.
    pub fn context_id(&self) -> &Id {
        if self.context_id.is_empty() { &self.run_id } else { &self.context_id }
    }

    /// The highest sequence number seen: the `Last-Event-ID` to resume with.
    pub fn cursor(&self) -> Option<u64> {
        self.cursor
    }

    /// The task's state.
    pub fn state(&self) -> TaskState {
        table::task_state(self.status, self.waits.first().and_then(Wait::known_kind))
    }

    /// The interrupt that a message to the task would resolve.
    pub fn wait(&self) -> Option<&Wait> {
        self.waits.first().filter(|_| self.state().is_interrupted())
    }

    /// Whether the run has ended.
    pub fn is_finished(&self) -> bool {
        self.state().is_terminal()
    }
}

/// The metadata of a status update that ends the wait of a task with this metadata.
///
/// Clients merge metadata key by key, so the wait has to be overwritten.
pub fn after_wait(metadata: Option<&Metadata>) -> Metadata {
    let mut named = declared::read(metadata);
    named.remove(declared::INTERRUPT);
    Metadata::from([(declared::NAMESPACE, json::of(&named))])
}

/// Hosts leave the node out of some events.
fn is_same_node(one: &str, other: &str) -> bool {
    one == other || one.is_empty() || other.is_empty()
}
