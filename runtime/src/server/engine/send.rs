//! Sending a message: what is refused, and what the sender gets back.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use a2a_forge::Id;
use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::{ErrorKind, Message, Role, SendMessageRequest, Task, TaskState, TaskStatus};
use futures_util::FutureExt;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tracing::Instrument;

use super::{Call, Engine, ended, history_length, shortened};
use crate::server::TaskContext;
use crate::server::feed::{Encoder, Feed, Until, Watcher};
use crate::server::store::{Digest, Key, Record};
use crate::{A2aError, ErrorCode};

/// How the sender follows the turn.
pub(super) enum Manner {
    Blocking,
    Immediate,
    Streaming(Watcher),
}

/// What the sender is told. A stream needs only to know that it may begin.
pub(super) enum Answer {
    Task(Arc<Task>),
    /// The status message of this task, and not the task.
    Reply(Arc<Task>),
    Streaming,
    /// The message was sent before, and this is its task.
    Repeat(Id, Manner),
}

/// What a sender who asked for no stream gets.
pub(in crate::server) enum Sent {
    Task(Arc<Task>),
    Reply(Box<Message>),
}

/// The way back to the sender, who is told once and may have left.
#[derive(Default)]
pub(super) struct Sender {
    channel: Option<oneshot::Sender<Result<Answer, A2aError>>>,
    /// Set once the message may have an effect, with the id of its task if that is known.
    acceptance: Arc<OnceLock<Option<Id>>>,
}

impl Sender {
    /// From now on, an error reports that the message's outcome is unknown.
    pub fn mark_accepted(&self, task_id: Option<&Id>) {
        let _ = self.acceptance.set(task_id.cloned());
    }

    pub fn tell(&mut self, answer: Result<Answer, A2aError>) {
        if let Some(sender) = self.channel.take() {
            let _ = sender.send(answer);
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.channel.is_some()
    }
}

impl Engine {
    /// Begins the turn, and returns the wait for its answer.
    pub fn send(
        self: &Arc<Self>,
        call: Call,
        request: Box<SendMessageRequest>,
    ) -> Result<impl Future<Output = Result<Sent, A2aError>>, A2aError> {
        let history = self.check_send(&call, &request)?;
        let is_immediate = request.configuration.as_ref().is_some_and(|it| it.return_immediately);
        let manner = if is_immediate { Manner::Immediate } else { Manner::Blocking };
        Ok(self.deliver(call, request, manner)?.map(move |answer| match answer? {
            Answer::Task(task) if !is_immediate && task.state() == TaskState::Working => {
                let error = A2aError::new(
                    ErrorCode::Unavailable,
                    "Another replica has taken the task over",
                );
                Err(error.with_unknown_outcome(Some(&task.id)))
            }
            Answer::Task(task) => Ok(Sent::Task(shortened(task, history))),
            Answer::Reply(task) => Ok(Sent::Reply(Box::new(reply(&task)))),
            Answer::Streaming | Answer::Repeat(..) => Err(ErrorKind::Internal.into()),
        }))
    }

    /// Begins the turn, and returns the wait for its stream.
    pub fn send_streaming(
        self: &Arc<Self>,
        call: Call,
        request: Box<SendMessageRequest>,
        encode: Encoder,
    ) -> Result<impl Future<Output = Result<Feed, A2aError>>, A2aError> {
        self.check_streaming()?;
        let history = self.check_send(&call, &request)?;
        let (watcher, feed) = self.feeds.open(encode, Until::Waiting, history)?;
        Ok(self.deliver(call, request, Manner::Streaming(watcher))?.map(|answer| {
            if let Answer::Reply(task) = answer? {
                feed.replace(&reply(&task).into());
            }
            Ok(feed)
        }))
    }

    /// Returns how much history the sender wants.
    fn check_send(
        &self,
        call: &Call,
        request: &SendMessageRequest,
    ) -> Result<Option<usize>, A2aError> {
        self.check_tenant(&request.tenant)?;
        let mut extensions = self.cards.capabilities().extensions.iter();
        if let Some(missing) =
            extensions.find(|it| it.required && !call.extensions.contains(&it.uri))
        {
            return Err(A2aError::because(ErrorKind::ExtensionSupportRequired, &missing.uri));
        }
        if let Some(message) = &request.message {
            let limits = &self.limits;
            limits.check_parts(message.parts.len())?;
            let ids = [("messageId", &message.message_id), ("contextId", &message.context_id)];
            if let Some((field, _)) = ids.iter().find(|(_, id)| id.len() > limits.id_bytes) {
                let limit = format!("longer than the limit of {} bytes", limits.id_bytes);
                return Err(A2aError::invalid(format!("message.{field}"), limit));
            }
            if message.role != Role::User {
                return Err(A2aError::invalid("message.role", format!("must be {}", Role::User)));
            }
        }
        let Some(configuration) = &request.configuration else { return Ok(None) };
        if configuration.task_push_notification_config.is_some() {
            self.courier()?;
        }
        history_length("configuration.historyLength", configuration.history_length)
    }

    /// The turn must outlive the request, yet most turns never wait. So it begins here, and moves
    /// to a task of its own only when it has to.
    fn deliver(
        self: &Arc<Self>,
        call: Call,
        request: Box<SendMessageRequest>,
        manner: Manner,
    ) -> Result<impl Future<Output = Result<Answer, A2aError>>, A2aError> {
        let (engine, token) = (self.clone(), self.lifecycle.admit()?);
        let caller = call.caller.clone();
        let (channel, mut answer) = oneshot::channel();
        let mut sender = Sender { channel: Some(channel), acceptance: Arc::default() };
        let acceptance = sender.acceptance.clone();
        let turn = Box::pin(async move {
            if let Err(error) = engine.take_turn(call, request, manner, &mut sender).await {
                sender.tell(Err(error));
            }
            drop(token);
        });
        let mut turn = AssertUnwindSafe(turn).catch_unwind();
        if (&mut turn).now_or_never().is_none() {
            tokio::spawn(turn.in_current_span());
        }
        Ok(async move {
            let answer = match answer.try_recv() {
                Ok(answer) => answer,
                Err(TryRecvError::Closed) => Err(ErrorKind::Internal.into()),
                Err(TryRecvError::Empty) => Box::pin(self.await_answer(answer)).await,
            };
            let answer = match answer {
                Ok(Answer::Repeat(id, manner)) => {
                    Box::pin(self.repeat(Key { owner: caller.principal(), id: &id }, manner)).await
                }
                answer => answer,
            };
            answer.map_err(|error| match acceptance.get() {
                Some(task_id) => error.with_unknown_outcome(task_id.as_deref()),
                None => error,
            })
        })
    }

    /// The turn outwaits a store that cannot be written, but its sender does not.
    async fn await_answer(
        &self,
        answer: oneshot::Receiver<Result<Answer, A2aError>>,
    ) -> Result<Answer, A2aError> {
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| ErrorKind::Internal)?,
            () = self.store.outage() => {
                // The turn goes on, so it may store the message later if it has not yet.
                let error = A2aError::new(ErrorCode::Unavailable, "The agent cannot write its store at present");
                Err(error.with_unknown_outcome(None))
            }
        }
    }

    /// Answers a repeated message as its first copy would be answered now.
    pub(super) async fn repeat(&self, key: Key<'_>, manner: Manner) -> Result<Answer, A2aError> {
        if let Manner::Blocking = manner {
            self.wait(key, Until::Waiting).await?;
        }
        let record = self.store.load(key).await?;
        match manner {
            _ if record.is_reply => Ok(Answer::Reply(record.task)),
            Manner::Streaming(watcher) => {
                self.store.watch(key, watcher).await?;
                Ok(Answer::Streaming)
            }
            Manner::Blocking | Manner::Immediate => Ok(Answer::Task(record.task)),
        }
    }

    /// The turn that a message asks for. Nothing is stored yet.
    pub(super) async fn prepare(
        &self,
        mut call: Call,
        mut request: Box<SendMessageRequest>,
    ) -> Result<TaskContext, A2aError> {
        let mut message = request.message.take().unwrap_or_default();
        if message.metadata.is_some() {
            call.trace = TraceContext::from_message(&message).or(call.trace);
        }
        let (skill, record) = if message.task_id.is_empty() {
            let skill = self.skills.pick(&call.caller, &message, request.metadata.as_ref())?;
            if message.context_id.is_empty() {
                message.context_id = self.new_context(&call, &message);
            }
            let (task, id) = (Arc::new(new_task(message)), skill.id.clone());
            (skill, Record { task, skill: id, ..Record::default() })
        } else {
            let record = self.store.load(call.key(&message.task_id)).await?;
            if !message.context_id.is_empty() && message.context_id != record.task.context_id {
                return Err(A2aError::invalid("message.contextId", "not the context of the task"));
            }
            message.context_id.clone_from(&record.task.context_id);
            request.message = Some(message);
            let gone = || {
                let cause = format!("the agent no longer has the task's skill, {}", record.skill);
                A2aError::because(ErrorKind::UnsupportedOperation, cause)
            };
            (self.skills.find(&record.skill).ok_or_else(gone)?, record)
        };
        skill.check_scopes(&call.caller)?;
        let turn = if request.message.is_some() { record.turn.next() } else { record.turn };
        let task = self.context(call, request, record, turn);
        skill.check_modes(&task)?;
        Ok(task)
    }

    /// Another system may have seen the first copy of a message that was then not stored, so a
    /// second copy must look the same to it.
    fn new_context(&self, call: &Call, message: &Message) -> Id {
        if self.backend.remote().is_some() && self.remembers(&call.caller) {
            let texts = ["context", call.caller.principal(), &message.message_id, ""];
            Digest::of(&texts).to_string().into()
        } else {
            Id::random()
        }
    }

    /// Checks that the message of `task` is the one that the task `first` has under the same id.
    pub(super) async fn check_repeat(
        &self,
        task: &TaskContext,
        names_context: bool,
        first: &Id,
    ) -> Result<(), A2aError> {
        let record = self.store.load(task.call.key(first)).await?;
        let mut again = task.message().clone();
        let candidates = match task.answer() {
            Some(_) => &record.task.history[1..],
            None => {
                again.task_id.clone_from(first);
                if !names_context {
                    again.context_id.clone_from(&record.task.context_id);
                }
                &record.task.history[..1]
            }
        };
        let mut candidates = candidates.iter().filter(|it| it.message_id == again.message_id);
        if record.skill == *task.skill() && candidates.any(|it| is_same(it, &again)) {
            return Ok(());
        }
        Err(A2aError::invalid("message.messageId", "used before, for a message with other content"))
    }

    /// Why a task takes no message.
    pub(super) async fn not_waiting(&self, key: Key<'_>) -> A2aError {
        match self.store.load(key).await.map(|record| record.task.state()) {
            Ok(state) if state.is_terminal() => ended(ErrorKind::UnsupportedOperation, &state),
            Ok(_) => A2aError::because(
                ErrorKind::UnsupportedOperation,
                "the task takes a message only while it waits for one",
            ),
            Err(refusal) => refusal.into(),
        }
    }
}

/// A second attempt may belong to another trace.
fn is_same(first: &Message, again: &Message) -> bool {
    // A database keeps the JSON, which has no place for unknown fields of protobuf.
    let first_json = first.to_json();
    first_json == again.to_json()
        || TraceContext::from_message(first).is_some_and(|trace| {
            let mut again = again.clone();
            trace.attach(&mut again);
            first_json == again.to_json()
        })
}

/// The handler starts at once, so the task is never seen as merely submitted.
fn new_task(mut message: Message) -> Task {
    message.task_id = Id::random();
    message.parts.shrink_to_fit();
    Task {
        id: message.task_id.clone(),
        context_id: message.context_id.clone(),
        status: Some(TaskStatus::new(TaskState::Working)),
        history: vec![message],
        ..Task::default()
    }
}

fn reply(task: &Task) -> Message {
    let message = task.status.as_ref().and_then(|status| status.message.clone());
    Message { task_id: Id::default(), ..message.unwrap_or_default() }
}
