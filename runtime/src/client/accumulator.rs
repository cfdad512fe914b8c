//! Building a task from its events without losing any output, however loosely the agent follows
//! the specification. [`Task::apply`] is the strict counterpart.

use std::mem::take;

use a2a_forge::Id;
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{
    Artifact, Message, Role, SendMessageResponse, StreamResponse, Task, TaskState, TaskStatus,
};

use super::ClientError;

/// Each new artifact is compared with all before it.
const MAX_ARTIFACTS: usize = 10_000;
/// Past twice this number, the oldest status messages are removed from the history.
const RETAINED_STATUS_MESSAGES: usize = 500;

pub(super) struct Accumulator {
    pub task: Task,
    /// The messages in the task's stream, which are output like its artifacts.
    messages: Vec<Message>,
    /// The follow-up that was sent, until the task's status has changed in response.
    follow_up: Option<Message>,
    /// Whether the task's artifacts may all be from before the follow-up, and so not answer it.
    pub may_have_stale_artifacts: bool,
    max_bytes: usize,
    /// The size of the events since the task was last measured.
    unmeasured_bytes: usize,
}

impl Accumulator {
    pub fn new(max_bytes: usize, follow_up: Option<Message>) -> Self {
        Self {
            task: Task::default(),
            messages: Vec::new(),
            may_have_stale_artifacts: follow_up.is_some(),
            follow_up,
            max_bytes,
            unmeasured_bytes: 0,
        }
    }

    pub fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    /// Whether the task is completed with nothing but artifacts that may be stale, so that the
    /// answer to the follow-up could be in the history.
    pub fn needs_reply(&self) -> bool {
        self.may_have_stale_artifacts
            && self.task.state() == TaskState::Completed
            && self.task.answer_message().is_none()
            && self.task.artifacts.iter().any(Artifact::has_content)
            && !self.has_messages()
    }

    /// Rewrites an artifact update that would fail or erase output if it were applied as sent.
    pub fn normalize(&self, event: &mut StreamResponse) {
        if let Some(Payload::Task(snapshot)) = &mut event.payload {
            for (index, artifact) in snapshot.artifacts.iter_mut().enumerate() {
                if artifact.artifact_id.is_empty() {
                    artifact.artifact_id = create_artifact_id(index);
                }
            }
        }
        let Some(Payload::ArtifactUpdate(update)) = &mut event.payload else { return };
        let Some(chunk) = &mut update.artifact else { return };
        let artifacts = &self.task.artifacts;
        if chunk.artifact_id.is_empty() {
            chunk.artifact_id = match artifacts.last().filter(|_| update.append) {
                Some(last) => last.artifact_id.clone(),
                None => create_artifact_id(artifacts.len()),
            };
        }
        // An empty update only marks the last chunk.
        if update.append || !chunk.has_content() {
            update.append =
                artifacts.iter().rev().any(|known| known.artifact_id == chunk.artifact_id);
        }
    }

    /// Applies an event that has been [normalized](Self::normalize).
    pub fn apply(&mut self, event: StreamResponse) -> Result<(), ClientError> {
        if !matches!(event.payload, Some(Payload::Task(_))) {
            self.unmeasured_bytes += event.to_json().len();
        }
        match event.payload {
            Some(Payload::Task(snapshot)) => self.apply_snapshot(snapshot)?,
            Some(Payload::Message(message)) => {
                if self.task.context_id.is_empty() {
                    self.task.context_id.clone_from(&message.context_id);
                }
                // Some agents echo the request into the stream.
                if message.role != Role::User || self.task.id.is_empty() {
                    self.messages.push(message);
                }
            }
            Some(Payload::StatusUpdate(mut update)) => {
                let Some(status) = &mut update.status else { return Ok(()) };
                if self.accept_state(&status.state) {
                    self.retire_status(status);
                    self.task.apply(update).map_err(ClientError::invalid)?;
                }
            }
            Some(Payload::ArtifactUpdate(update)) if update.artifact.is_some() => {
                self.may_have_stale_artifacts = false;
                self.task.apply(update).map_err(ClientError::invalid)?;
                if self.task.artifacts.len() > MAX_ARTIFACTS {
                    return Err(ClientError::invalid(format!("over {MAX_ARTIFACTS} artifacts")));
                }
            }
            // An event of a later version.
            _ => {}
        }
        self.check_size()
    }

    /// A snapshot that omits the artifacts or the agent's messages does not erase them.
    fn apply_snapshot(&mut self, mut snapshot: Task) -> Result<(), ClientError> {
        if !self.accept_state(&snapshot.state()) {
            return Ok(());
        }
        if let Some(status) = &mut snapshot.status
            && self.task.status.is_some()
        {
            self.retire_status(status);
        }
        if self.task.status.is_some()
            && snapshot.artifacts.iter().any(Artifact::has_content)
            && snapshot.artifacts != self.task.artifacts
        {
            self.may_have_stale_artifacts = false;
        }
        if !snapshot.artifacts.iter().any(Artifact::has_content) && !self.task.artifacts.is_empty()
        {
            snapshot.artifacts = take(&mut self.task.artifacts);
        }
        let has_reply =
            |task: &Task| task.history.last().is_some_and(|last| last.role == Role::Agent);
        if snapshot.history.is_empty() || has_reply(&self.task) && !has_reply(&snapshot) {
            snapshot.history = take(&mut self.task.history);
        }
        if snapshot.id.is_empty() {
            snapshot.id.clone_from(&self.task.id);
        }
        if snapshot.context_id.is_empty() {
            snapshot.context_id.clone_from(&self.task.context_id);
        }
        self.task.apply(snapshot).map_err(ClientError::invalid)
    }

    /// A terminal state is final, except that a failure overrides an earlier completion.
    fn accept_state(&mut self, next: &TaskState) -> bool {
        let state = self.task.state();
        if state == TaskState::Completed && next.is_terminal() && *next != state {
            self.task.status = None;
            return true;
        }
        !state.is_terminal() || state == *next
    }

    /// Moves the current status message to the history, before `next` replaces the status.
    fn retire_status(&mut self, next: &mut TaskStatus) {
        let is_repeat = self.task.is_settled() && self.task.state() == next.state;
        let was_interrupted = self.task.state().is_interrupted();
        let Task { status, history, .. } = &mut self.task;
        let message = status.as_mut().and_then(|status| status.message.take());
        if is_repeat && self.follow_up.is_none() && next.message.is_none() {
            next.message = message;
            return;
        }
        if let Some(mut message) = message.filter(|message| history.last() != Some(message)) {
            if message.role == Role::Unspecified {
                message.role = Role::Agent;
            }
            history.push(message);
        }
        // The question precedes its answer in the history, so it cannot pass for the result.
        if let Some(follow_up) = self.follow_up.take().filter(|_| was_interrupted) {
            history.retain(|message| message.message_id != follow_up.message_id);
            history.push(follow_up);
        }
        if history.len() > 2 * RETAINED_STATUS_MESSAGES {
            history.drain(..history.len() - RETAINED_STATUS_MESSAGES);
        }
    }

    /// Events are larger than what they add, so their sum only decides when to measure the task.
    fn check_size(&mut self) -> Result<(), ClientError> {
        if self.unmeasured_bytes <= self.max_bytes {
            return Ok(());
        }
        self.unmeasured_bytes = 0;
        // Progress messages are not output, and only the last can be the answer.
        let history = &mut self.task.history;
        history.drain(..history.len().saturating_sub(1));
        let message_bytes: usize = self.messages.iter().map(|sent| sent.to_json().len()).sum();
        match self.task.to_json().len() + message_bytes > self.max_bytes {
            true => Err(ClientError::TooLarge(self.max_bytes)),
            false => Ok(()),
        }
    }

    /// Call it once, at the end. It moves the stream's messages to where [`Task::answer_message`]
    /// finds them. A task that is not settled by then is completed by those messages.
    pub fn merge_messages(&mut self) {
        if self.needs_reply() {
            self.messages.extend(self.task.last_reply().cloned());
        }
        let mut messages = take(&mut self.messages).into_iter();
        let Some(mut merged) = messages.next() else { return };
        merged.parts.extend(messages.flat_map(|message| message.parts));
        if !self.task.is_settled() {
            self.task.status =
                Some(TaskStatus { state: TaskState::Completed, ..Default::default() });
        }
        let status = self.task.status.get_or_insert_default();
        match &mut status.message {
            None => status.message = Some(merged),
            // A question stays as the agent asked it, so that callers can recognize it later.
            Some(_) if status.state.is_interrupted() => self.task.history.push(merged),
            Some(last) => {
                if !merged.parts.ends_with(&last.parts) {
                    merged.parts.append(&mut last.parts);
                }
                last.parts = merged.parts;
            }
        }
    }

    /// A direct message, which has no task, is returned as a message.
    pub fn into_response(mut self) -> SendMessageResponse {
        let is_direct = self.task.id.is_empty() && self.task.state() == TaskState::Completed;
        let status =
            self.task.status.as_mut().filter(|_| is_direct && self.task.artifacts.is_empty());
        match status.and_then(|status| status.message.take()) {
            Some(message) => message.into(),
            None => self.task.into(),
        }
    }
}

/// Artifacts without an id would otherwise replace each other.
fn create_artifact_id(index: usize) -> Id {
    format!("artifact-{}", index + 1).into()
}
