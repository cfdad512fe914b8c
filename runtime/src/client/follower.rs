//! Following a remote task to its outcome.

use std::fmt;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{
    Artifact, ErrorKind, GetTaskRequest, Message, SendMessageRequest, SendMessageResponse,
    StreamResponse, Task, TaskState, rpc,
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::accumulator::Accumulator;
use super::event_source::EventSource;
use super::{Client, ClientError, Events};

/// How long to poll a task whose reported state may be outdated or is unspecified.
const STATUS_CHANGE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long to poll a task whose stream closed after a message, before that message is the result.
const FINAL_MESSAGE_TIMEOUT: Duration = Duration::from_secs(2);
/// Some agents return no history unless a length is requested.
const ANSWER_HISTORY_LENGTH: i32 = 20;

type Predicate = dyn Fn(&Task) -> bool + Send + Sync;

/// Follows one task until it [is settled](Task::is_settled), and accumulates its events.
/// [`Client::follow`] and [`Client::follow_task`] create one. Dropping it leaves the task running.
///
/// The outcome is always a [`Task`], whose [`text`](Task::text) and
/// [`answer_parts`](Task::answer_parts) return the answer wherever the agent put it. A direct
/// message becomes a completed task with an empty id.
#[must_use]
pub struct Follower {
    client: Client,
    accumulator: Accumulator,
    /// The response to the send, which is applied but not yet yielded.
    first_event: Option<StreamResponse>,
    /// The mutex is never locked. It makes the follower `Sync`.
    events: Option<Mutex<Events>>,
    predicate: Option<Box<Predicate>>,
    history_length: Option<i32>,
    /// When the task is accepted as it is, unless its status changes first.
    deadline: Option<Instant>,
    /// `events` is the stream of a send, which ends by itself at an interrupted state.
    is_send_stream: bool,
    /// The status may be the one from before the follow-up message.
    is_status_stale: bool,
    /// The task existed before the send, and no snapshot has shown its earlier artifacts.
    lacks_snapshot: bool,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Following,
    FetchingAnswer,
    Finished,
}

impl Follower {
    fn new(client: &Client, follow_up: Option<Message>) -> Self {
        Self {
            client: client.clone(),
            lacks_snapshot: follow_up.is_some(),
            accumulator: Accumulator::new(client.settings().max_reply, follow_up),
            first_event: None,
            events: None,
            predicate: None,
            history_length: None,
            deadline: None,
            is_send_stream: false,
            is_status_stale: false,
            phase: Phase::Following,
        }
    }

    pub(super) async fn send(
        client: &Client,
        request: SendMessageRequest,
        streams: bool,
    ) -> Result<Self, ClientError> {
        let follow_up = request.message.as_ref().filter(|message| !message.task_id.is_empty());
        let is_follow_up = follow_up.is_some();
        let mut follower = Self::new(client, follow_up.cloned());
        let configuration = request.configuration.as_ref();
        let is_blocking = !configuration.is_some_and(|options| options.return_immediately);
        follower.history_length = configuration.and_then(|options| options.history_length);

        let mut first = match streams {
            true => follower.open_stream(request).await?,
            false => client.send_once(request).await?.into(),
        };
        follower.accumulator.normalize(&mut first);
        follower.apply(first.clone())?;
        let state = follower.task().state();
        let is_snapshot = matches!(first.payload, Some(Payload::Task(_)));
        follower.is_status_stale = is_follow_up
            && is_snapshot
            && state.is_interrupted()
            && (follower.is_send_stream || !is_blocking);
        if !follower.is_send_stream && follower.is_status_stale {
            follower.deadline = Some(Instant::now() + STATUS_CHANGE_TIMEOUT);
        }
        // Polling needs the earlier state to know the earlier artifacts. Without it, the last
        // progress message would pass for an answer.
        follower.accumulator.may_have_stale_artifacts &=
            is_blocking || follower.is_send_stream || state.is_interrupted();
        follower.first_event = Some(first);
        Ok(follower)
    }

    /// Sends without streaming if the agent rejects the operation that its card declares.
    async fn open_stream(
        &mut self,
        request: SendMessageRequest,
    ) -> Result<StreamResponse, ClientError> {
        let mut source = self.create_source();
        match source.send(request.clone()).await {
            Ok(first) => {
                (self.events, self.is_send_stream) = (Some(Events::new(source, None).into()), true);
                Ok(first)
            }
            Err(error)
                if error.is_unsupported() && error.kind() != Some(ErrorKind::TaskNotFound) =>
            {
                Ok(self.client.send_once(request).await?.into())
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn watch(client: &Client, task_id: Id) -> Self {
        let mut follower = Self::new(client, None);
        follower.accumulator.task.id = task_id;
        follower
    }

    pub(super) fn resume(
        client: &Client,
        task: Task,
        history_length: Option<i32>,
    ) -> Result<Self, ClientError> {
        let mut follower = Self { history_length, ..Self::new(client, None) };
        follower.apply(task.into())?;
        Ok(follower)
    }

    /// Follows until `is_done` returns true, in place of [`Task::is_settled`]. A terminal state
    /// always ends the follower, so `|_| false` follows through every interruption.
    pub fn until(mut self, is_done: impl Fn(&Task) -> bool + Send + Sync + 'static) -> Self {
        self.predicate = Some(Box::new(is_done));
        self.deadline = None;
        self
    }

    /// Requests at most `length` history messages in each poll. The default is that of the send.
    pub fn history_length(mut self, length: i32) -> Self {
        self.history_length = Some(length);
        self
    }

    /// The task as of the last event. It is the outcome once [`next`](Self::next) returns `None`.
    pub fn task(&self) -> &Task {
        &self.accumulator.task
    }

    /// The next event, which is already applied to [`task`](Self::task). The first chunk of an
    /// artifact never has `append` set. An error ends the follower.
    ///
    /// It is safe to cancel, as in `tokio::select!`.
    pub async fn next(&mut self) -> Option<Result<StreamResponse, ClientError>> {
        if let Some(first) = self.first_event.take() {
            return Some(Ok(first));
        }
        let event = self.receive().await.transpose()?;
        let applied = event.and_then(|event| self.apply(event.clone()).map(|()| event));
        if applied.is_err() {
            (self.phase, self.events) = (Phase::Finished, None);
        }
        Some(applied)
    }

    /// Reads the remaining events, and returns the outcome. Check its state: the task may have
    /// failed, or may need input.
    ///
    /// It fails for a task that grows past `max_reply`, or streams more than 10,000 artifacts.
    pub async fn finish(self) -> Result<Task, ClientError> {
        Ok(self.read_remaining().await?.task)
    }

    pub(super) async fn finish_as_response(mut self) -> Result<SendMessageResponse, ClientError> {
        // The caller gets the task as the agent has it, with its history.
        self.accumulator.may_have_stale_artifacts = false;
        Ok(self.read_remaining().await?.into_response())
    }

    async fn read_remaining(mut self) -> Result<Accumulator, ClientError> {
        while let Some(event) = self.receive().await? {
            self.apply(event)?;
        }
        Ok(self.accumulator)
    }

    fn apply(&mut self, event: StreamResponse) -> Result<(), ClientError> {
        let has_new_status = match &event.payload {
            Some(Payload::Task(snapshot)) => {
                self.lacks_snapshot = false;
                self.is_send_stream || snapshot.status != self.task().status
            }
            Some(Payload::StatusUpdate(_)) => true,
            _ => false,
        };
        if has_new_status {
            (self.is_status_stale, self.deadline) = (false, None);
        }
        self.accumulator.apply(event)?;
        if !self.is_send_stream && self.predicate.is_none() {
            self.limit_unspecified_state();
        }
        Ok(())
    }

    /// A task that reports no state would otherwise be polled forever.
    fn limit_unspecified_state(&mut self) {
        if self.task().state() == TaskState::Unspecified {
            self.deadline.get_or_insert_with(|| Instant::now() + STATUS_CHANGE_TIMEOUT);
        }
    }

    async fn receive(&mut self) -> Result<Option<StreamResponse>, ClientError> {
        if self.phase == Phase::Following {
            if let Some(mut event) = self.receive_update().await? {
                self.accumulator.normalize(&mut event);
                return Ok(Some(event));
            }
            (self.phase, self.events) = (Phase::FetchingAnswer, None);
        }
        if self.phase == Phase::FetchingAnswer {
            let snapshot = self.fetch_answer().await?;
            self.phase = Phase::Finished;
            if let Some(mut event) = snapshot.map(StreamResponse::from) {
                self.accumulator.normalize(&mut event);
                return Ok(Some(event));
            }
        }
        self.accumulator.merge_messages();
        Ok(None)
    }

    async fn receive_update(&mut self) -> Result<Option<StreamResponse>, ClientError> {
        loop {
            let state = self.task().state();
            // A stream that is about to close is read to its end, since artifacts may still follow.
            let is_closing = state.is_terminal() || self.is_send_stream && state.is_interrupted();
            if self.is_done() && !(is_closing && self.events.is_some()) {
                return Ok(None);
            }
            if self.events.is_none() && self.task().id.is_empty() {
                return match self.accumulator.has_messages() {
                    true => Ok(None),
                    false => Err(ClientError::invalid("the unfinished task has no id")),
                };
            }
            let events = self.events.take().unwrap_or_else(|| self.open_updates().into());
            let next = self.events.insert(events).get_mut().next();
            let received = match self.deadline {
                Some(deadline) => match timeout_at(deadline, next).await {
                    Ok(Some(Err(error))) if !error.is_transient() => return Ok(None),
                    Ok(received) => received,
                    Err(_) => return Ok(None),
                },
                None => next.await,
            };
            if let Some(received) = received {
                return received.map(Some);
            }
            if self.is_send_stream && self.accumulator.has_messages() && !self.task().is_settled() {
                self.deadline = Some(Instant::now() + FINAL_MESSAGE_TIMEOUT);
            }
            self.limit_unspecified_state();
            (self.events, self.is_send_stream, self.is_status_stale) = (None, false, false);
        }
    }

    fn is_done(&self) -> bool {
        let task = self.task();
        match &self.predicate {
            _ if task.state().is_terminal() => true,
            Some(is_done) => task.status.is_some() && is_done(task),
            None => task.is_settled() && !self.is_status_stale,
        }
    }

    fn create_source(&self) -> EventSource {
        let mut source = EventSource::new(&self.client, self.task().id.clone());
        source.falls_back_to_polling = true;
        source.history_length = self.history_length;
        source
    }

    fn open_updates(&self) -> Events {
        let mut source = self.create_source();
        source.polls |= !self.client.supports_streaming() || self.deadline.is_some();
        if self.task().status.is_some() {
            source.skip_snapshot(self.task());
        }
        Events::new(source, None)
    }

    /// Reads the stored task if the events may have omitted its answer.
    async fn fetch_answer(&mut self) -> Result<Option<Task>, ClientError> {
        let task = self.task();
        let state = task.state();
        let has_output = task.artifacts.iter().any(Artifact::has_content) && state.is_terminal()
            || task.answer_message().is_some() && task.history_answer().is_none()
            || self.accumulator.has_messages();
        let expects_output = state == TaskState::Completed || state.is_interrupted();
        let lacks_reply = self.accumulator.needs_reply() && task.last_reply().is_none();
        let needs_history = !has_output || lacks_reply;
        if task.id.is_empty() || !expects_output || !needs_history && !self.lacks_snapshot {
            return Ok(None);
        }
        let history_length = Some(if needs_history { ANSWER_HISTORY_LENGTH } else { 0 });
        let request = GetTaskRequest { id: task.id.clone(), history_length, ..Default::default() };
        match self.client.invoke::<rpc::GetTask>(request).await {
            Ok(stored) if lacks_reply && stored.last_reply().is_some() => Ok(Some(stored)),
            Ok(stored) => Ok(Some(stored).filter(|stored| adds_information(stored, task))),
            // An agent need not store its tasks.
            Err(error) if error.is_unsupported() => Ok(None),
            Err(_) if has_output || state.is_interrupted() || task.history_answer().is_some() => {
                Ok(None)
            }
            Err(cause) => {
                Err(ClientError::Interrupted { task_id: task.id.clone(), cause: cause.into() })
            }
        }
    }
}

fn adds_information(stored: &Task, known: &Task) -> bool {
    if stored.state() != known.state() {
        return stored.state().is_terminal() && known.state() == TaskState::Completed;
    }
    // A stored history may lack the last working status of the stream.
    let is_older = stored.history_answer().is_some() && known.history_answer().is_some();
    let parts = stored.answer_parts();
    !is_older && !parts.is_empty() && parts != known.answer_parts()
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").field("task_id", &self.task().id).finish_non_exhaustive()
    }
}
