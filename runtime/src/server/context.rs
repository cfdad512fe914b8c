//! What a handler knows of its task, and how it speaks to the caller.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use a2a_forge::openwop::TraceContext;
use a2a_forge::skill::{Parts, media_type};
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{
    Artifact, Message, SendMessageRequest, StreamResponse, Task, TaskArtifactUpdateEvent,
    TaskPushNotificationConfig, TaskState, TaskStatus, TaskStatusUpdateEvent,
};
use a2a_forge::{Id, Json, Metadata};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use super::Stop;
use super::engine::schemas::CardSchemas;
use super::engine::{Call, Engine};
use super::stop::agent_message;
use super::store::{Author, Change, Digest, Key, Record, Refusal, Storage, Turn};
use crate::A2aError;
use crate::auth::Caller;

/// One turn of a task: from the message that begins or answers it, until it ends or waits.
///
/// What it sends is stored before any caller sees it. Once the task is canceled, sending gives a
/// [`Stop`], so `?` is all that a handler needs.
pub struct TaskContext {
    store: Arc<dyn Storage>,
    schemas: Option<Arc<CardSchemas>>,
    pub(super) call: Call,
    /// Its message is there only if it is an answer. The first one is in the task's history.
    pub(super) request: Box<SendMessageRequest>,
    /// As it was when it was loaded, which may be before the turn.
    pub(super) record: Record,
    pub(super) turn: Turn,
    /// Whether a repeat of the message gets the same task.
    pub(super) is_remembered: bool,
    /// The ids of the task's artifacts, once the turn has sent one.
    artifacts: Mutex<BTreeSet<Id>>,
    max_artifacts: usize,
    pub(super) has_sent: AtomicBool,
    pub(super) has_artifacts: AtomicBool,
    pub(super) is_listening: AtomicBool,
    is_canceled: AtomicBool,
    cancellation: Notify,
}

impl Engine {
    pub(super) fn context(
        &self,
        call: Call,
        request: Box<SendMessageRequest>,
        record: Record,
        turn: Turn,
    ) -> TaskContext {
        let (artifacts, has_sent, has_artifacts, is_listening, is_canceled, cancellation) =
            Default::default();
        TaskContext {
            store: self.store.clone(),
            schemas: self.skills.schemas.clone(),
            is_remembered: self.remembers(&call.caller),
            call,
            request,
            record,
            turn,
            artifacts,
            max_artifacts: self.limits.artifacts,
            has_sent,
            has_artifacts,
            is_listening,
            is_canceled,
            cancellation,
        }
    }
}

impl TaskContext {
    /// The task's id.
    pub fn id(&self) -> &Id {
        &self.record.task.id
    }

    /// The id of the conversation. The caller may have chosen it, so it proves nothing.
    pub fn context_id(&self) -> &Id {
        &self.record.task.context_id
    }

    /// The id of the skill that runs.
    pub fn skill(&self) -> &Id {
        &self.record.skill
    }

    /// Who sent the message.
    pub fn caller(&self) -> &Caller {
        &self.call.caller
    }

    /// The task as it was when this turn began, with its history and artifacts.
    pub fn snapshot(&self) -> &Task {
        &self.record.task
    }

    /// The message that began the task, which the skill's input is read from in every turn.
    pub fn opening(&self) -> &Message {
        &self.record.task.history[0]
    }

    /// The caller's answer, in any turn but the first.
    pub fn answer(&self) -> Option<&Message> {
        self.request.message.as_ref()
    }

    /// The message that began this turn.
    pub fn message(&self) -> &Message {
        self.answer().unwrap_or_else(|| self.opening())
    }

    /// What the task had last saved when this run began, by [`Stop::saving`] or in a
    /// [`checkpoint`](Self::checkpoint).
    pub fn saved<T: DeserializeOwned>(&self) -> Result<Option<T>, Stop> {
        Ok(self.record.saved.as_ref().map(Json::parse).transpose()?)
    }

    /// How often this turn was begun before, by a process that then stopped.
    pub fn attempt(&self) -> u32 {
        self.turn.attempt
    }

    /// A key for the other systems that the turn calls. It is the same whenever this caller's
    /// message is run again, and for no other message.
    pub fn idempotency_key(&self) -> String {
        let task = if self.is_remembered { "" } else { self.id() };
        Digest::of(&[self.caller().principal(), task, &self.message().message_id]).to_string()
    }

    /// The `metadata` of the request, as opposed to that of its message.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.request.metadata.as_ref()
    }

    /// Whether the caller takes output of this media type, or of any in this range.
    pub fn accepts(&self, mode: &str) -> bool {
        let configuration = self.request.configuration.iter();
        let accepted = configuration.flat_map(|it| &it.accepted_output_modes);
        // Older callers send words such as `text`, which rule out nothing.
        let mut accepted = accepted.filter(|accepted| media_type::is_valid(accepted)).peekable();
        accepted.peek().is_none()
            || accepted.any(|it| media_type::matches(it, mode) || media_type::matches(mode, it))
    }

    /// The URIs of the card's extensions that the caller asked for.
    pub fn extensions(&self) -> &[String] {
        &self.call.extensions
    }

    /// The caller's W3C trace context, to pass on to whatever the handler calls.
    pub fn trace_context(&self) -> Option<&TraceContext> {
        self.call.trace.as_ref()
    }

    /// Tells the caller how the work is going.
    pub async fn progress(&self, note: impl Into<Parts>) -> Result<(), Stop> {
        let event =
            status_event(self.snapshot(), TaskState::Working, Some(agent_message(note.into())));
        self.send(event).await
    }

    /// Adds an artifact, or replaces the one with its id.
    pub async fn artifact(&self, artifact: Artifact) -> Result<(), Stop> {
        self.send(artifact_event(self.snapshot(), artifact, false, true)).await
    }

    /// Begins an artifact that is sent in chunks.
    pub fn chunks(&self, name: impl Into<String>) -> Chunks<'_> {
        Chunks { task: self, id: Id::random(), name: Some(name.into()) }
    }

    /// Sends an update of an artifact as it is, but for the ids of the task and context.
    ///
    /// Appending to an artifact that the task does not have is an error.
    pub async fn update_artifact(&self, update: TaskArtifactUpdateEvent) -> Result<(), Stop> {
        self.send(self.own(update.into())?).await
    }

    /// Saves `state` and sends `events`, all or none, and resolves once that is durable.
    ///
    /// If the turn is run again it finds the state [`saved`](Self::saved), and so can go on with no
    /// event lost or sent twice. The events update artifacts, or the status within its state.
    pub async fn checkpoint(
        &self,
        state: &impl Serialize,
        events: Vec<StreamResponse>,
    ) -> Result<(), Stop> {
        let events = events.into_iter().map(|event| self.own(event)).collect::<Result<_, _>>()?;
        self.commit(events, Some(Json::new(state)?)).await
    }

    /// Keeps a file for [`Store::file`](super::Store::file), in place of any that the caller has
    /// under this name. It is deleted after the last task of this context.
    pub async fn keep_file(&self, name: &str, bytes: Bytes) -> Result<(), A2aError> {
        let key = Key { id: &name.into(), ..self.key() };
        Ok(self.store.put_file(key, self.context_id(), bytes).await?)
    }

    /// Resolves when the task is canceled.
    ///
    /// The handler of a canceled task is dropped where it waits. One that has awaited this first
    /// gets [some time](super::Limits::cancel_grace) to clean up.
    pub async fn canceled(&self) {
        self.is_listening.store(true, SeqCst);
        let canceled = self.cancellation.notified();
        if !self.is_canceled.load(SeqCst) {
            canceled.await;
        }
    }

    pub(super) fn cancel(&self) {
        self.is_canceled.store(true, SeqCst);
        self.cancellation.notify_waiters();
    }

    pub(super) fn key(&self) -> Key<'_> {
        Key { owner: self.caller().principal(), id: self.id() }
    }

    pub(super) fn receipt(&self) -> Option<&Id> {
        self.is_remembered.then(|| &self.message().message_id)
    }

    pub(super) fn take_push_config(&mut self) -> Option<TaskPushNotificationConfig> {
        self.request.configuration.as_mut()?.task_push_notification_config.take()
    }

    /// An event that a handler has made, with this task's ids.
    fn own(&self, mut event: StreamResponse) -> Result<StreamResponse, Stop> {
        let ids = (self.id().clone(), self.context_id().clone());
        let is_attending = self.answer().is_none() && self.snapshot().state().is_interrupted();
        let state = if is_attending { self.snapshot().state() } else { TaskState::Working };
        match &mut event.payload {
            Some(Payload::ArtifactUpdate(update)) => (update.task_id, update.context_id) = ids,
            Some(Payload::StatusUpdate(update)) => {
                let status = update.status.take().filter(|status| status.state == state);
                let status = status.ok_or("only a `Stop` can change the state of a task")?;
                let metadata = update.metadata.take();
                *update = status_update(self.snapshot(), state, status.message);
                update.metadata = metadata;
            }
            _ => return Err("a handler can send only updates".into()),
        }
        Ok(event)
    }

    /// Only the handler adds artifacts during its turn, so the store need not be asked. Returns the
    /// ids that are new.
    fn note_artifacts(&self, events: &[StreamResponse]) -> Result<BTreeSet<Id>, Stop> {
        let (mut known, mut added) = (self.artifacts.lock(), BTreeSet::new());
        for event in events {
            let Some(Payload::ArtifactUpdate(update)) = &event.payload else { continue };
            let Some(Artifact { artifact_id: id, .. }) = &update.artifact else { continue };
            if !self.has_artifacts.swap(true, Relaxed) {
                known.extend(self.snapshot().artifacts.iter().map(|it| it.artifact_id.clone()));
            }
            if known.contains(id) || added.contains(id) {
                continue;
            }
            if update.append {
                return Err(
                    "a chunk was appended to an artifact that the task does not have".into()
                );
            }
            added.insert(id.clone());
        }
        if known.len() + added.len() > self.max_artifacts {
            let most = self.max_artifacts;
            return Err(Stop::fail(format!(
                "The task has more than the limit of {most} artifacts."
            )));
        }
        known.extend(added.iter().cloned());
        Ok(added)
    }

    async fn send(&self, event: StreamResponse) -> Result<(), Stop> {
        self.commit(vec![event], None).await
    }

    async fn commit(&self, events: Vec<StreamResponse>, saved: Option<Json>) -> Result<(), Stop> {
        // A handler that never waits must still let its chunks be written, and others run.
        tokio::task::coop::consume_budget().await;
        events.iter().try_for_each(StreamResponse::validate)?;
        if let Some(schemas) = &self.schemas {
            events.iter().try_for_each(|event| schemas.validate_event(event))?;
        }
        let added = self.note_artifacts(&events)?;
        self.has_sent.store(true, Relaxed);
        let change = Change { saved, ..Change::new(Author::Handler(self.turn), events) };
        match self.store.commit(self.key(), change).await {
            Ok(_) => Ok(()),
            Err(Refusal::Stale | Refusal::Missing) => Err(Stop::new(TaskState::Canceled, None)),
            Err(refusal) => {
                // The store has none of them, so no chunk may be appended to one.
                self.artifacts.lock().retain(|id| !added.contains(id));
                Err(refusal.into())
            }
        }
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskContext").field("id", self.id()).finish_non_exhaustive()
    }
}

/// An artifact that is being sent in chunks. [`TaskContext::chunks`] begins one.
#[derive(Debug)]
pub struct Chunks<'a> {
    task: &'a TaskContext,
    id: Id,
    /// The first chunk takes it.
    name: Option<String>,
}

impl Chunks<'_> {
    /// Sends a chunk.
    pub async fn send(&mut self, chunk: impl Into<Parts>) -> Result<(), Stop> {
        self.task.send(self.event(chunk.into(), false)).await
    }

    /// Sends a chunk, and says that it is the last.
    pub async fn finish(mut self, chunk: impl Into<Parts>) -> Result<(), Stop> {
        self.task.send(self.event(chunk.into(), true)).await
    }

    fn event(&mut self, Parts(parts): Parts, is_last: bool) -> StreamResponse {
        let (append, name) = (self.name.is_none(), self.name.take().unwrap_or_default());
        let chunk = Artifact { artifact_id: self.id.clone(), name, parts, ..Artifact::default() };
        artifact_event(self.task.snapshot(), chunk, append, is_last)
    }
}

pub(super) fn status_event(
    task: &Task,
    state: TaskState,
    message: Option<Message>,
) -> StreamResponse {
    status_update(task, state, message).into()
}

pub(super) fn status_update(
    task: &Task,
    state: TaskState,
    message: Option<Message>,
) -> TaskStatusUpdateEvent {
    let (task_id, context_id) = (task.id.clone(), task.context_id.clone());
    let message = message.map(|it| Message {
        task_id: task_id.clone(),
        context_id: context_id.clone(),
        ..it
    });
    let status = Some(TaskStatus { message, ..TaskStatus::new(state) });
    TaskStatusUpdateEvent { task_id, context_id, status, ..Default::default() }
}

pub(super) fn artifact_event(
    task: &Task,
    artifact: Artifact,
    append: bool,
    last_chunk: bool,
) -> StreamResponse {
    let (task_id, context_id, artifact) =
        (task.id.clone(), task.context_id.clone(), Some(artifact));
    TaskArtifactUpdateEvent {
        task_id,
        context_id,
        artifact,
        append,
        last_chunk,
        ..Default::default()
    }
    .into()
}
