//! Receiving a task's events: from the stream of a send, else a subscription, else by polling.

use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::openwop::version::Version;
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{
    GetTaskRequest, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task, TaskState,
    TaskStatus, rpc,
};
use tokio::time::{Instant, sleep, timeout};

use super::reply::Replies;
use super::transport::backoff;
use super::{Client, ClientError};

/// How long an agent has to close a stream after its final event. It may still repeat the task,
/// and a connection that is read to its end can be reused.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const MIN_POLL_DELAY: Duration = Duration::from_millis(25);
const MAX_POLL_DELAY: Duration = Duration::from_secs(10);

/// The status and the part count of a snapshot, which show whether the next one differs.
type Progress = (Option<TaskStatus>, usize);

/// Holds no content, so a stream's memory does not grow with its length.
pub(super) struct EventSource {
    pub client: Client,
    /// Set for a [`Follower`](super::Follower), which needs the outcome rather than a stream: the
    /// source then polls where it would otherwise fail or end.
    pub falls_back_to_polling: bool,
    /// A subscription that does not open with the task would leave a gap. Those of A2A 0.3 need
    /// not, and in its Python SDK they also miss a cancel. So there the task is polled.
    pub polls: bool,
    pub history_length: Option<i32>,
    replies: Option<Replies>,
    task_id: Id,
    state: TaskState,
    /// A send's stream ends when its task is interrupted. A subscription continues.
    is_send: bool,
    is_open: bool,
    is_finished: bool,
    is_after_message: bool,
    /// The last status had no state, so the follower decides how long to wait for one.
    has_unspecified_status: bool,
    progress: Progress,
    /// Resubscriptions since the last change of the task.
    retries: u32,
    created_at: Instant,
}

impl EventSource {
    pub fn new(client: &Client, task_id: Id) -> Self {
        Self {
            client: client.clone(),
            falls_back_to_polling: false,
            polls: client.version() == Version::V0_3,
            history_length: None,
            replies: None,
            task_id,
            state: TaskState::default(),
            is_send: false,
            is_open: false,
            is_finished: false,
            is_after_message: false,
            has_unspecified_status: false,
            progress: (None, 0),
            retries: 0,
            created_at: Instant::now(),
        }
    }

    /// Sends a streaming message, and returns the first event.
    pub async fn send(
        &mut self,
        mut request: SendMessageRequest,
    ) -> Result<StreamResponse, ClientError> {
        let is_follow_up = request.message.as_ref().is_some_and(|sent| !sent.task_id.is_empty());
        self.client.fill_context_id(&mut request).await;
        let (first, replies) = self.client.open::<rpc::SendStreamingMessage>(request).await?;
        (self.replies, self.is_send) = (Some(replies), true);
        self.record(&first);
        match first.payload {
            Some(Payload::Message(_)) => self.is_finished = true,
            // The stream of a follow-up may open with the state that the follow-up answers.
            Some(Payload::Task(_)) if is_follow_up || !self.falls_back_to_polling => {
                self.is_finished = self.state.is_terminal();
            }
            _ => {}
        }
        Ok(first)
    }

    /// Subscribes, and returns the first event, which is a snapshot.
    pub async fn open(&mut self) -> Result<StreamResponse, ClientError> {
        let snapshot = match self.falls_back_to_polling {
            true => self.reconnect().await?,
            false => match self.subscribe().await? {
                Some(snapshot) => snapshot,
                None => self.get_task().await?,
            },
        };
        let first = snapshot.into();
        self.record(&first);
        Ok(first)
    }

    /// Starts from a task that the caller already has, so that polling yields only changes.
    pub fn skip_snapshot(&mut self, task: &Task) {
        (self.is_open, self.state, self.progress) = (self.polls, task.state(), get_progress(task));
    }

    pub async fn next(&mut self) -> Result<Option<StreamResponse>, ClientError> {
        if !self.is_open {
            return self.open().await.map(Some);
        }
        let received = match &mut self.replies {
            Some(replies) if self.is_finished => {
                Ok(timeout(CLOSE_TIMEOUT, replies.next()).await.ok().and_then(Result::ok).flatten())
            }
            Some(replies) => replies.next().await,
            None if self.polls && !self.is_finished => self.poll().await.map(Some),
            None => Ok(None),
        };
        let event = match received {
            Ok(Some(event)) => event,
            Ok(None) if self.accepts_close() => return Ok(None),
            Ok(None) => self.resume(ClientError::Broken("the stream ended early".into())).await?,
            Err(error) if error.is_transient() => self.resume(error).await?,
            Err(error) => return Err(error),
        };
        self.record(&event);
        Ok(Some(event))
    }

    fn accepts_close(&self) -> bool {
        match (self.falls_back_to_polling, self.is_send) {
            _ if self.is_finished => true,
            (false, _) => self.state.is_interrupted(),
            // The official SDKs close a stream after any message, even if it has a task.
            (true, true) => {
                self.state.is_interrupted() || self.is_after_message || self.has_unspecified_status
            }
            (true, false) => false,
        }
    }

    fn record(&mut self, event: &StreamResponse) {
        self.is_open = true;
        self.is_after_message = matches!(event.payload, Some(Payload::Message(_)));
        let (task_id, status) = match &event.payload {
            Some(Payload::Task(task)) => (&task.id, task.status.as_ref()),
            Some(Payload::StatusUpdate(update)) => (&update.task_id, update.status.as_ref()),
            Some(Payload::ArtifactUpdate(update)) => (&update.task_id, None),
            _ => return,
        };
        if self.task_id.is_empty() {
            self.task_id.clone_from(task_id);
        }
        if let Some(status) = status.filter(|_| !self.state.is_terminal()) {
            self.state = status.state.clone();
            self.has_unspecified_status = self.state == TaskState::Unspecified;
            self.is_finished =
                self.state.is_terminal() || self.is_send && self.state.is_interrupted();
        }
        if let Some(Payload::Task(task)) = &event.payload
            && std::mem::replace(&mut self.progress, get_progress(task)) == self.progress
        {
            return;
        }
        self.retries = 0;
    }

    async fn resume(&mut self, cause: ClientError) -> Result<StreamResponse, ClientError> {
        let is_idle = matches!(cause, ClientError::Timeout(_));
        // An interrupted task is expected to be idle.
        if is_idle && self.state.is_interrupted() {
            self.retries = 0;
        }
        let snapshot = if self.retries < self.client.settings().retries {
            tracing::debug!(task_id = ?self.task_id, "resubscribing");
            sleep(backoff(self.retries)).await;
            self.retries += 1;
            self.reconnect().await
        } else if self.falls_back_to_polling && !self.polls && !is_idle {
            (self.polls, self.replies, self.retries) = (true, None, 0);
            self.get_task().await
        } else {
            Err(cause)
        };
        let task_id = self.task_id.clone();
        snapshot
            .map(Into::into)
            .map_err(|cause| ClientError::Interrupted { task_id, cause: cause.into() })
    }

    /// Returns a snapshot, from a new subscription if the agent accepts one.
    async fn reconnect(&mut self) -> Result<Task, ClientError> {
        match self.subscribe().await {
            Ok(Some(snapshot)) => Ok(snapshot),
            Ok(None) => self.get_task().await,
            Err(error @ (ClientError::Connect { .. } | ClientError::Timeout(_))) => Err(error),
            // Either the task has ended, or the agent does not support subscriptions.
            Err(error) => {
                self.polls = self.falls_back_to_polling && !error.is_transient();
                self.get_task().await
            }
        }
    }

    /// Returns `None` if the task has to be polled.
    async fn subscribe(&mut self) -> Result<Option<Task>, ClientError> {
        self.replies = None;
        if self.polls {
            return Ok(None);
        }
        let request = SubscribeToTaskRequest { id: self.task_id.clone(), ..Default::default() };
        let (first, replies) = self.client.open::<rpc::SubscribeToTask>(request).await?;
        let Some(Payload::Task(snapshot)) = first.payload else {
            self.polls = true;
            return Ok(None);
        };
        self.replies = Some(replies);
        Ok(Some(snapshot))
    }

    /// The delay is a quarter of the time so far, so a short task is seen to end promptly and a
    /// long one costs few requests.
    async fn poll(&mut self) -> Result<StreamResponse, ClientError> {
        let (start, idle_timeout) = (Instant::now(), self.client.settings().idle_timeout);
        while start.elapsed() < idle_timeout {
            sleep((self.created_at.elapsed() / 4).clamp(MIN_POLL_DELAY, MAX_POLL_DELAY)).await;
            let task = self.get_task().await?;
            if get_progress(&task) != self.progress {
                return Ok(task.into());
            }
        }
        Err(ClientError::Timeout(idle_timeout))
    }

    async fn get_task(&mut self) -> Result<Task, ClientError> {
        let (id, history_length) = (self.task_id.clone(), self.history_length);
        let request = GetTaskRequest { id, history_length, ..Default::default() };
        self.client.invoke::<rpc::GetTask>(request).await
    }
}

fn get_progress(task: &Task) -> Progress {
    (task.status.clone(), task.artifacts.iter().map(|artifact| artifact.parts.len()).sum())
}
