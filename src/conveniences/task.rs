//! Reading a task, and keeping it up to date from its stream.

use std::fmt;

use crate::v1::stream_response::Payload;
use crate::v1::{
    Message, SendMessageResponse, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState,
    TaskStatus, TaskStatusUpdateEvent, send_message_response,
};
use crate::{Id, Metadata, Timestamp};

impl TaskStatus {
    /// This state, as of now.
    pub fn new(state: TaskState) -> Self {
        Self { state, timestamp: Some(Timestamp::now()), ..Self::default() }
    }

    /// Sets what the agent says about the state.
    #[must_use]
    pub fn with_message(self, message: Message) -> Self {
        Self { message: Some(message), ..self }
    }
}

impl Task {
    /// The state, which is unspecified when there is no status.
    pub fn state(&self) -> TaskState {
        self.status.as_ref().map(|status| status.state.clone()).unwrap_or_default()
    }

    /// Brings the task up to date with one event of its stream. An error changes nothing.
    ///
    /// | Event | Effect |
    /// | --- | --- |
    /// | Task | Replaces this one |
    /// | Message | Joins the history |
    /// | Status update | Replaces the status, whose message joins the history, and merges metadata |
    /// | Artifact update | With `append`, adds parts and merges metadata; else adds or replaces |
    ///
    /// A task without an id, such as the default one, takes the ids of its first event.
    ///
    /// A chunk for the latest artifact takes constant time. A new artifact is compared by its id
    /// with each that the task has, so limit their number where the stream is not trusted.
    pub fn apply(&mut self, event: impl Into<StreamResponse>) -> Result<(), ApplyError> {
        match event.into().payload {
            Some(Payload::Task(task)) => {
                self.check_id(&task.id)?;
                self.check_state(&task.state())?;
                *self = task;
            }
            Some(Payload::Message(message)) => {
                self.check_id(&message.task_id)?;
                self.adopt(&message.task_id, &message.context_id);
                self.record(message);
            }
            Some(Payload::StatusUpdate(update)) => self.apply_status(update)?,
            Some(Payload::ArtifactUpdate(update)) => self.apply_artifact(update)?,
            // A member that a later version of the proto adds is no error.
            other => drop(other.ok_or(ApplyError::Empty)?),
        }
        Ok(())
    }

    fn apply_status(&mut self, update: TaskStatusUpdateEvent) -> Result<(), ApplyError> {
        self.check_id(&update.task_id)?;
        let status = update.status.ok_or(ApplyError::Empty)?;
        self.check_state(&status.state)?;
        self.adopt(&update.task_id, &update.context_id);
        if let Some(message) = self.status.replace(status).and_then(|earlier| earlier.message) {
            self.record(message);
        }
        merge(&mut self.metadata, update.metadata);
        Ok(())
    }

    fn apply_artifact(&mut self, update: TaskArtifactUpdateEvent) -> Result<(), ApplyError> {
        self.check_id(&update.task_id)?;
        let chunk = update.artifact.ok_or(ApplyError::Empty)?;
        // From the end, where the artifact that is being streamed nearly always is.
        let known = self.artifacts.iter_mut().rfind(|known| known.artifact_id == chunk.artifact_id);
        match (known, update.append) {
            (Some(known), true) => {
                known.parts.extend(chunk.parts);
                merge(&mut known.metadata, chunk.metadata);
            }
            (Some(known), false) => *known = chunk,
            (None, true) => return Err(ApplyError::UnknownArtifact(chunk.artifact_id)),
            (None, false) => self.artifacts.push(chunk),
        }
        self.adopt(&update.task_id, &update.context_id);
        Ok(())
    }

    /// Some agents list the status message in the history at once; it is not listed again.
    fn record(&mut self, message: Message) {
        if self.history.last() != Some(&message) {
            self.history.push(message);
        }
    }

    fn adopt(&mut self, id: &Id, context_id: &Id) {
        if self.id.is_empty() {
            self.id.clone_from(id);
        }
        if self.context_id.is_empty() {
            self.context_id.clone_from(context_id);
        }
    }

    fn check_id(&self, id: &Id) -> Result<(), ApplyError> {
        let fits = self.id == *id || self.id.is_empty() || id.is_empty();
        if fits { Ok(()) } else { Err(ApplyError::OtherTask(id.clone())) }
    }

    fn check_state(&self, next: &TaskState) -> Result<(), ApplyError> {
        let state = self.state();
        if state.is_terminal() && state != *next {
            Err(ApplyError::Finished(state))
        } else {
            Ok(())
        }
    }
}

/// The answer to a message is what a stream of one event would hold.
impl From<SendMessageResponse> for StreamResponse {
    fn from(response: SendMessageResponse) -> Self {
        match response.payload {
            Some(send_message_response::Payload::Task(task)) => task.into(),
            Some(send_message_response::Payload::Message(message)) => message.into(),
            _ => Self::default(),
        }
    }
}

fn merge(metadata: &mut Option<Metadata>, more: Option<Metadata>) {
    if let Some(more) = more {
        metadata.get_or_insert_default().extend(more);
    }
}

/// Why [`Task::apply`] refused an event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ApplyError {
    /// The event is for the task with this id.
    OtherTask(Id),
    /// The event appends to the artifact with this id, which the task does not have.
    UnknownArtifact(Id),
    /// The event would change this final state.
    Finished(TaskState),
    /// The event has no member that this version knows, or lacks its status or artifact.
    Empty,
}

impl fmt::Display for ApplyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherTask(id) => write!(f, "the event is for another task, {id:?}"),
            Self::UnknownArtifact(id) => write!(f, "cannot append to the unknown artifact {id:?}"),
            Self::Finished(state) => write!(f, "the task has already ended as {state}"),
            Self::Empty => f.write_str("the event has no task, message, status or artifact"),
        }
    }
}

impl std::error::Error for ApplyError {}
