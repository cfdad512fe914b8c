use std::mem;

use serde::{Deserialize, Serialize};

use super::log::Log;
use super::outputs::{Mapped, Outputs};
use super::{PeerError, RelayError, Relayed, RunEvent, Warning};
use crate::openwop::json::{Malformed, Object};
use crate::openwop::table::{self, RunState};
use crate::openwop::trust::UNTRUSTED;
use crate::openwop::types::{EventType, InterruptKind, RunStatus};
use crate::openwop::{BlobSink, Major, PROTOCOL, Purposes, Untrusted, declared};
use crate::v1::stream_response::Payload;
use crate::v1::{
    Artifact, Message, StreamResponse, TaskArtifactUpdateEvent, TaskState, TaskStatus,
};
use crate::{Id, Metadata, Timestamp};

/// A peer can ask, but it can never raise or answer an approval.
const ASKS: InterruptKind = InterruptKind::Clarification;

/// Follows one task of a peer, and writes the log of the run that stands for it.
///
/// It takes a stream, tasks that were polled, or both: what it has seen gives no event again. It
/// holds the task's artifacts until the end, since `run.completed` carries them. Save it with serde.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Relay {
    major: Major,
    workflow_id: Id,
    log: Log,
    task_id: Id,
    context_id: Id,
    purposes: Purposes,
    state: TaskState,
    has_started: bool,
    question: Option<Question>,
    outputs: Outputs,
    /// The agent's last message, which is one of the outputs.
    reply: Option<Mapped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    interrupt_id: Id,
    message_id: Id,
    text: String,
}

/// A response that is checked and has its files stored, so that taking it in cannot fail.
struct Change<'a> {
    task_id: &'a Id,
    context_id: &'a Id,
    purposes: Purposes,
    artifacts: Vec<Mapped>,
    status: Option<&'a TaskStatus>,
    reply: Option<Mapped>,
}

/// What a task and a status update have in common. It is borrowed, since these types are large.
struct Report<'a> {
    task_id: &'a Id,
    context_id: &'a Id,
    status: Option<&'a mut TaskStatus>,
    metadata: Option<&'a Metadata>,
    artifacts: Vec<Artifact>,
}

impl Relay {
    /// A relay for the run with this id, which the host chooses: see [`run_id_for`](super::run_id_for).
    pub fn new(major: Major, run_id: impl Into<Id>) -> Self {
        Self {
            major,
            workflow_id: PROTOCOL.into(),
            log: Log::new(run_id.into()),
            task_id: Id::default(),
            context_id: Id::default(),
            purposes: Purposes::default(),
            state: TaskState::default(),
            has_started: false,
            question: None,
            outputs: Outputs::default(),
            reply: None,
        }
    }

    /// Names the workflow and the node that call the peer. Both are `a2a` by default.
    #[must_use]
    pub fn called_by(mut self, workflow_id: impl Into<Id>, node_id: impl Into<Id>) -> Self {
        (self.workflow_id, self.log.node_id) = (workflow_id.into(), node_id.into());
        self
    }

    /// Narrows the label of the outputs, such as by that of the data which was sent.
    pub fn narrow(&mut self, purposes: &Purposes) {
        self.purposes.narrow(purposes);
    }

    /// The events that a response gives. `received` is their time where the peer names none.
    pub fn accept(
        &mut self,
        response: impl Into<StreamResponse>,
        received: Timestamp,
        blobs: &mut dyn BlobSink,
    ) -> Result<Relayed, RelayError> {
        let (mut payload, mut warnings) = (response.into().payload, Vec::new());
        self.log.now = received;
        let outcome = self.dispatch(&mut payload, blobs, &mut warnings);
        let events = self.take_events();
        outcome.map(|()| Relayed { events, warnings })
    }

    /// Like [`accept`](Self::accept), but appends each event to `out` as a line, with none built.
    #[inline]
    pub(in crate::openwop) fn accept_as_lines(
        &mut self,
        response: &mut StreamResponse,
        received: Timestamp,
        blobs: &mut dyn BlobSink,
        out: &mut Vec<u8>,
    ) -> Result<Vec<Warning>, RelayError> {
        let mut warnings = Vec::new();
        (self.log.now, self.log.lines) = (received, Some(mem::take(out)));
        let outcome = self.dispatch(&mut response.payload, blobs, &mut warnings);
        *out = self.log.lines.take().unwrap_or_default();
        outcome.map(|()| warnings)
    }

    #[inline]
    fn dispatch(
        &mut self,
        payload: &mut Option<Payload>,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), RelayError> {
        match payload {
            Some(Payload::ArtifactUpdate(_)) if self.is_finished() => {
                warnings.push(Warning::LateArtifact);
            }
            _ if self.is_finished() => {}
            Some(Payload::ArtifactUpdate(update)) => self.chunk(update, blobs, warnings)?,
            Some(Payload::Message(message)) => self.message(mem::take(message), blobs, warnings)?,
            Some(Payload::Task(task)) => {
                let (task_id, context_id) = (&task.id, &task.context_id);
                let (status, metadata) = (task.status.as_mut(), task.metadata.as_ref());
                let artifacts = mem::take(&mut task.artifacts);
                self.report(
                    Report { task_id, context_id, status, metadata, artifacts },
                    blobs,
                    warnings,
                )?;
            }
            Some(Payload::StatusUpdate(update)) => {
                let (task_id, context_id) = (&update.task_id, &update.context_id);
                let (status, metadata) = (update.status.as_mut(), update.metadata.as_ref());
                let artifacts = Vec::new();
                self.report(
                    Report { task_id, context_id, status, metadata, artifacts },
                    blobs,
                    warnings,
                )?;
            }
            _ => warnings.push(Warning::UnknownContent),
        }
        Ok(())
    }

    /// Ends the run because the call failed.
    pub fn fail(&mut self, error: &PeerError, at: Timestamp) -> Vec<RunEvent> {
        if !self.is_finished() {
            let envelope = error.envelope(self.major);
            let error = Object::new().text("code", &envelope.error);
            let error = error.text("message", &envelope.message);
            let error = error.value_if_any("details", envelope.details.as_ref());
            self.log.now = at;
            self.start();
            self.outputs.close(&mut self.log);
            self.log.of_run(EventType::RunFailed, Object::new().object("error", error));
            self.state = table::task_state(RunStatus::Failed, None);
        }
        self.take_events()
    }

    fn take_events(&mut self) -> Vec<RunEvent> {
        self.log.now = Timestamp::default();
        mem::take(&mut self.log.events)
    }

    fn check_task(&self, task_id: &Id) -> Result<(), Malformed> {
        match task_id {
            id if id.is_empty() => Err(Malformed::new("the task has no id")),
            id if self.task_id.is_empty() || self.task_id == *id => Ok(()),
            _ => Err(Malformed::new("it is of another task")),
        }
    }

    fn adopt(&mut self, task_id: &Id, context_id: &Id) {
        if self.task_id.is_empty() {
            self.task_id.clone_from(task_id);
        }
        if self.context_id.is_empty() {
            self.context_id.clone_from(context_id);
        }
    }

    #[inline]
    fn chunk(
        &mut self,
        update: &mut TaskArtifactUpdateEvent,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), RelayError> {
        self.check_task(&update.task_id)?;
        let artifact =
            update.artifact.take().ok_or(Malformed::new("the update has no `artifact`"))?;
        let chunk = Mapped::artifact(artifact, blobs, warnings)?;
        self.adopt(&update.task_id, &update.context_id);
        self.start();
        self.outputs.update(chunk, update.append, update.last_chunk, &mut self.log);
        Ok(())
    }

    #[inline]
    fn report(
        &mut self,
        task: Report<'_>,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), RelayError> {
        self.check_task(task.task_id)?;
        let status = task.status.ok_or(Malformed::new("the task has no `status`"))?;
        let artifacts = task.artifacts.into_iter().map(|it| Mapped::artifact(it, blobs, warnings));
        let artifacts = artifacts.collect::<Result<_, _>>()?;
        let mut purposes = Purposes::of(task.metadata);
        if let Some(message) = &status.message {
            purposes.narrow(&Purposes::of(message.metadata.as_ref()));
        }
        let is_done = table::run_state(&status.state).status == RunStatus::Completed;
        let reply = status.message.as_mut().filter(|_| is_done);
        let reply = reply.map(|it| Mapped::message(mem::take(it), blobs, warnings)).transpose()?;
        let (task_id, context_id, status) = (task.task_id, task.context_id, Some(&*status));
        self.take(Change { task_id, context_id, purposes, artifacts, status, reply }, warnings);
        Ok(())
    }

    /// A message outside any task is the whole answer. Within one, it is kept until the end.
    fn message(
        &mut self,
        message: Message,
        blobs: &mut dyn BlobSink,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), RelayError> {
        let is_direct = self.task_id.is_empty();
        if !message.task_id.is_empty() {
            self.check_task(&message.task_id)?;
        }
        let state = table::task_state(RunStatus::Completed, None);
        let done = TaskStatus { state, ..TaskStatus::default() };
        let change = Change {
            task_id: &message.task_id.clone(),
            context_id: &message.context_id.clone(),
            purposes: Purposes::of(message.metadata.as_ref()),
            status: is_direct.then_some(&done),
            reply: Some(Mapped::message(message, blobs, warnings)?),
            artifacts: Vec::new(),
        };
        self.take(change, warnings);
        Ok(())
    }

    #[inline]
    fn take(&mut self, change: Change<'_>, warnings: &mut Vec<Warning>) {
        self.adopt(change.task_id, change.context_id);
        self.purposes.narrow(&change.purposes);
        if change.reply.is_some() {
            self.reply = change.reply;
        }
        let Some(TaskStatus { state, message, timestamp, .. }) = change.status else { return };
        self.log.now = timestamp.unwrap_or(self.log.now);
        let next = table::run_state(state);
        if next.status != RunStatus::Pending || !change.artifacts.is_empty() {
            self.start();
        }
        if matches!(next.status, RunStatus::Running | RunStatus::Completed) {
            self.resolve();
        }
        for artifact in change.artifacts {
            self.outputs.reconcile(artifact, state.is_terminal(), &mut self.log);
        }
        if table::stored_state(state).is_none() {
            return warnings.push(Warning::UnknownState);
        }
        if state.is_interrupted() {
            self.ask(state, message.as_ref().unwrap_or(&Message::default()));
        } else if state.is_terminal() {
            self.end(next, message.as_ref(), warnings);
        } else if next.status == RunStatus::Pending && self.has_started {
            // A task that is submitted again has taken its answer.
            self.resolve();
        }
        self.state.clone_from(state);
    }

    fn start(&mut self) {
        if !mem::replace(&mut self.has_started, true) {
            let payload = Object::new()
                .text("workflowId", &self.workflow_id)
                .text("transport", PROTOCOL)
                .object("metadata", self.metadata_object());
            self.log.of_run(EventType::RunStarted, payload);
        }
    }

    fn ask(&mut self, state: &TaskState, message: &Message) {
        let mut text = message.text();
        if text.is_empty() {
            text = "The agent is waiting for a reply.".into();
        }
        let is_repeat = |open: &Question| {
            message.parts.is_empty() || (open.message_id == message.message_id && open.text == text)
        };
        if self.state == *state && self.question.as_ref().is_some_and(is_repeat) {
            return;
        }
        self.resolve();
        let interrupt_id = self.log.next_interrupt_id();
        let question = Object::new().text("id", "reply").text("question", &text).finish();
        let data = Object::new()
            .value("questions", &vec![question])
            .text_if_any("contextType", table::run_state(state).subkind.unwrap_or_default());
        let payload = Object::new().text("kind", ASKS.as_str()).text("key", &interrupt_id);
        self.log.of_node(EventType::InterruptRequested, payload.object("data", data));
        self.question =
            Some(Question { interrupt_id, message_id: message.message_id.clone(), text });
    }

    fn resolve(&mut self) {
        if let Some(question) = self.question.take() {
            let payload = Object::new()
                .text("nodeId", &self.log.node_id)
                .text("interruptId", &question.interrupt_id)
                .text("kind", ASKS.as_str());
            self.log.of_node(EventType::InterruptResolved, payload);
        }
    }

    fn end(&mut self, end: RunState, message: Option<&Message>, warnings: &mut Vec<Warning>) {
        self.outputs.close(&mut self.log);
        let payload = match end.status {
            RunStatus::Completed => Object::new().value("outputs", self.outputs().as_untrusted()),
            RunStatus::Failed => Object::new()
                .object("error", self.error(end, &message.map(Message::text).unwrap_or_default())),
            _ => Object::new(),
        };
        if end.status != RunStatus::Completed && self.outputs.has_more_than_text() {
            warnings.push(Warning::UnsentOutputs);
        }
        if let Some(kind) = table::announcement(end.status) {
            self.log.of_run(kind, payload);
        }
    }

    fn error(&self, end: RunState, said: &str) -> Object {
        let code = end.reason.unwrap_or("task_failed");
        // In v2 a code that is not registered needs a vendor's prefix.
        let code = if self.major == Major::V1 { code.into() } else { format!("{PROTOCOL}.{code}") };
        let details = Object::new().text_if_any("reason", end.reason.unwrap_or_default());
        Object::new()
            .text("code", &code)
            .text("message", if said.is_empty() { "The agent did not do the task." } else { said })
            .object("details", details.text(UNTRUSTED.0, UNTRUSTED.1))
    }

    /// The run's `metadata`: the mark of untrusted content, the peer's ids, the label and the
    /// `subkind` of a wait.
    pub fn metadata(&self) -> Metadata {
        self.metadata_object().finish().to_object().unwrap_or_default()
    }

    fn metadata_object(&self) -> Object {
        let ids = Object::new().text_if_any("taskId", &self.task_id);
        let label = self.purposes.to_json();
        let label = label.map(|label| Object::new().value(declared::PURPOSES, &label).finish());
        Object::new()
            .text(UNTRUSTED.0, UNTRUSTED.1)
            .object(PROTOCOL, ids.text_if_any("contextId", &self.context_id))
            .text_if_any("subkind", self.run_state().subkind.unwrap_or_default())
            .value_if_any(declared::NAMESPACE, label.as_ref())
    }

    /// The outputs so far, as `run.completed` would carry them.
    pub fn outputs(&self) -> Untrusted<Metadata> {
        Untrusted(self.outputs.to_metadata(self.reply.as_ref(), &self.purposes))
    }

    pub(in crate::openwop) fn has_more_than_text(&self) -> bool {
        self.outputs.has_more_than_text()
    }

    /// Where the run stands.
    pub fn run_state(&self) -> RunState {
        let state = table::run_state(&self.state);
        let has_begun = self.has_started && state.status == RunStatus::Pending;
        RunState { status: if has_begun { RunStatus::Running } else { state.status }, ..state }
    }

    /// Whether the run has ended.
    pub fn is_finished(&self) -> bool {
        self.state.is_terminal()
    }
}
