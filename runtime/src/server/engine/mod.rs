//! Every rule of the protocol, once for all bindings and back ends.

mod lifecycle;
mod origin;
mod resume;
pub(super) mod schemas;
mod send;
mod skills;
mod turn;
mod upkeep;
mod webhooks;

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Once};

use a2a_forge::Id;
use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::{
    AgentCard, CancelTaskRequest, ErrorKind, GetExtendedAgentCardRequest, GetTaskRequest,
    ListTasksRequest, ListTasksResponse, StreamResponse, SubscribeToTaskRequest, Task, TaskState,
    TaskStatusUpdateEvent,
};
use tracing::Span;

pub(super) use lifecycle::Lifecycle;
pub(super) use send::Sent;
pub(super) use skills::{Router, Skills};

use super::card::Cards;
use super::context::status_update;
use super::feed::{Encoder, Feed, Feeds, Next, Until};
use super::push::Courier;
use super::store::{Author, Change, Key, Query, Refusal, Storage};
use super::{Backend, Cancellation, Limits};
use crate::A2aError;
use crate::auth::Caller;

const DEFAULT_PAGE_SIZE: i32 = 50;
const MAX_PAGE_SIZE: i32 = 100;

pub(super) struct Engine {
    pub backend: Box<dyn Backend>,
    pub store: Arc<dyn Storage>,
    pub courier: Option<Arc<Courier>>,
    pub skills: Skills,
    pub cards: Cards,
    pub feeds: Arc<Feeds>,
    pub lifecycle: Lifecycle,
    pub woken: Once,
    pub limits: Limits,
    pub deduplicates: bool,
    /// Whether anyone may call. If so, anonymous callers are strangers to each other.
    pub is_public: bool,
}

/// What a request says outside its parameters.
#[derive(Clone, Default)]
pub(super) struct Call {
    pub caller: Caller,
    /// Those of the card that the caller asked for.
    pub extensions: Vec<String>,
    pub trace: Option<TraceContext>,
    pub is_legacy: bool,
}

impl Call {
    fn key<'a>(&'a self, id: &'a Id) -> Key<'a> {
        Key { owner: self.caller.principal(), id }
    }
}

impl Engine {
    pub async fn get(&self, call: Call, request: GetTaskRequest) -> Result<Arc<Task>, A2aError> {
        self.check_tenant(&request.tenant)?;
        let history = history_length("historyLength", request.history_length)?;
        Ok(shortened(self.store.load(call.key(&request.id)).await?.task, history))
    }

    pub async fn list(
        &self,
        call: Call,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        self.check_tenant(&request.tenant)?;
        let history = history_length("historyLength", request.history_length)?;
        let page_size = request.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
            return Err(A2aError::invalid(
                "pageSize",
                format!("must be from 1 to {MAX_PAGE_SIZE}"),
            ));
        }
        if matches!(request.status, TaskState::Unrecognized(_)) {
            return Err(A2aError::invalid("status", "not a state of a task"));
        }
        if request.context_id.is_empty() && self.is_stranger(&call.caller) {
            return Err(A2aError::invalid("contextId", "required, since callers are anonymous"));
        }
        let with_artifacts = request.include_artifacts == Some(true);
        let query = Query {
            context: Some(&request.context_id).filter(|id| !id.is_empty()),
            state: Some(&request.status).filter(|&state| *state != TaskState::Unspecified),
            since: request.status_timestamp_after,
            cursor: Some(request.page_token.as_str()).filter(|token| !token.is_empty()),
            size: page_size.unsigned_abs() as usize,
            needs_artifacts: with_artifacts,
        };
        let page = self.store.list(call.caller.principal(), query).await?;
        Ok(ListTasksResponse {
            tasks: page.tasks.iter().map(|task| view(task, history, with_artifacts)).collect(),
            next_page_token: page.next.unwrap_or_default(),
            page_size,
            total_size: page.total.try_into().unwrap_or(i32::MAX),
            ..ListTasksResponse::default()
        })
    }

    pub async fn cancel(
        &self,
        call: Call,
        request: CancelTaskRequest,
    ) -> Result<Arc<Task>, A2aError> {
        self.check_tenant(&request.tenant)?;
        let key = call.key(&request.id);
        let record = self.store.load(key).await?;
        let mut task = record.task;
        if !task.state().is_terminal() {
            let cancellation = match self.backend.remote() {
                Some(remote) => remote.cancel(&call.caller, &task, record.saved.as_ref()).await?,
                None => Cancellation::Done,
            };
            let events = vec![self.transition(&task, TaskState::Canceled)];
            drop(task);
            task = match cancellation {
                Cancellation::Done => {
                    self.end_turn(key, Change::new(Author::Cancel, events)).await?
                }
                Cancellation::Requested => {
                    let end = self.wait(key, Until::Finished);
                    let _ = tokio::time::timeout(self.limits.cancel_grace, end).await;
                    self.store.load(key).await?.task
                }
            };
        }
        match task.state() {
            // A second request gets the task too, so one whose answer was lost can be sent again.
            state if state.is_terminal() && state != TaskState::Canceled => {
                Err(ended(ErrorKind::TaskNotCancelable, &state))
            }
            _ => Ok(task),
        }
    }

    pub async fn subscribe(
        &self,
        call: Call,
        request: SubscribeToTaskRequest,
        encode: Encoder,
        until: Until,
    ) -> Result<Feed, A2aError> {
        self.check_tenant(&request.tenant)?;
        self.check_streaming()?;
        let (watcher, feed) = self.feeds.open(encode, until, None)?;
        match self.store.watch(call.key(&request.id), watcher).await? {
            state if state.is_terminal() => Err(ended(ErrorKind::UnsupportedOperation, &state)),
            _ => Ok(feed),
        }
    }

    pub fn extended_card(
        &self,
        call: &Call,
        request: &GetExtendedAgentCardRequest,
        host: Option<&str>,
    ) -> Result<AgentCard, A2aError> {
        self.check_tenant(&request.tenant)?;
        self.cards.extended(&call.caller, host, |skill| self.skills.may_use(&call.caller, skill))
    }

    /// The task after a change that ends its turn, or after whatever ended the turn first.
    async fn end_turn(&self, key: Key<'_>, change: Change<'_>) -> Result<Arc<Task>, Refusal> {
        match self.store.commit(key, change).await {
            Ok(Some(task)) => Ok(task),
            Ok(None) | Err(Refusal::Stale) => Ok(self.store.load(key).await?.task),
            Err(refusal) => Err(refusal),
        }
    }

    /// A change of state that no handler asks for.
    fn transition(&self, task: &Task, state: TaskState) -> StreamResponse {
        let metadata = self.backend.remote().and_then(|remote| remote.after_wait(task));
        TaskStatusUpdateEvent { metadata, ..status_update(task, state, None) }.into()
    }

    async fn wait(&self, key: Key<'_>, until: Until) -> Result<(), A2aError> {
        let (watcher, feed) = self.feeds.open(Box::new(|_, _| Ok(())), until, Some(0))?;
        self.store.watch(key, watcher).await?;
        let end = self.lifecycle.ended.run_until_cancelled(poll_fn(|it| feed.poll_next(it)));
        match end.await.ok_or_else(Lifecycle::shutting_down)? {
            Next::End(end) => end,
            Next::Events(_) => Ok(()),
        }
    }

    /// Whether this caller gets the same task for a repeated message.
    pub fn remembers(&self, caller: &Caller) -> bool {
        self.deduplicates && !self.is_stranger(caller)
    }

    fn is_stranger(&self, caller: &Caller) -> bool {
        self.is_public && caller.is_anonymous()
    }

    fn check_tenant(&self, tenant: &str) -> Result<(), A2aError> {
        match tenant.is_empty() || tenant == self.cards.tenant() {
            true => Ok(()),
            false => Err(A2aError::invalid("tenant", "not the tenant of this interface")),
        }
    }

    fn check_streaming(&self) -> Result<(), A2aError> {
        match self.cards.capabilities().streaming {
            Some(true) => Ok(()),
            _ => {
                Err(A2aError::because(ErrorKind::UnsupportedOperation, "the agent does not stream"))
            }
        }
    }
}

/// Like `Instrument::instrument`, but it moves no future, and is free when nothing is traced.
pub(super) fn within<F: Future>(
    span: &Span,
    mut future: Pin<&mut F>,
) -> impl Future<Output = F::Output> {
    poll_fn(move |context| {
        let _entered = (!span.is_disabled()).then(|| span.enter());
        future.as_mut().poll(context)
    })
}

fn ended(kind: ErrorKind, state: &TaskState) -> A2aError {
    A2aError::because(kind, format_args!("the task has ended as {state}"))
}

fn history_length(field: &str, length: Option<i32>) -> Result<Option<usize>, A2aError> {
    let length = length.map(usize::try_from).transpose();
    length.map_err(|_| A2aError::invalid(field, "must not be negative"))
}

/// The task with at most `history` messages. It is copied only if it has more.
fn shortened(task: Arc<Task>, history: Option<usize>) -> Arc<Task> {
    match history {
        Some(most) if most < task.history.len() => Arc::new(view(&task, history, true)),
        _ => task,
    }
}

/// A copy of a task with at most `history` messages, the latest ones.
pub(super) fn view(task: &Task, history: Option<usize>, with_artifacts: bool) -> Task {
    let skipped = history.map_or(0, |length| task.history.len().saturating_sub(length));
    Task {
        id: task.id.clone(),
        context_id: task.context_id.clone(),
        status: task.status.clone(),
        artifacts: if with_artifacts { task.artifacts.clone() } else { Vec::new() },
        history: task.history[skipped..].to_vec(),
        metadata: task.metadata.clone(),
        ..Task::default()
    }
}
