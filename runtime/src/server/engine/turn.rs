//! One turn of a task: storing its message, running its job, and storing how that ended.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::atomic::Ordering::SeqCst;

use a2a_forge::skill::Parts;
use a2a_forge::v1::{Artifact, SendMessageRequest, StreamResponse, Task, TaskState};
use a2a_forge::{Id, Json};
use futures_util::FutureExt;
use futures_util::future::poll_immediate;
use tracing::Span;

use super::schemas::reject_stored_input;
use super::send::{Answer, Manner, Sender};
use super::{Call, Engine, Lifecycle, origin, within};
use crate::A2aError;
use crate::server::context::{artifact_event, status_event, status_update};
use crate::server::store::{Author, Change, Key, Opening, Refusal, Turn, Webhook};
use crate::server::{Job, Stop, TaskContext};

pub(super) type Outcome = Result<Parts, Stop>;

impl Engine {
    pub(super) async fn take_turn(
        &self,
        call: Call,
        request: Box<SendMessageRequest>,
        manner: Manner,
        sender: &mut Sender,
    ) -> Result<(), A2aError> {
        let names_context = request.message.as_ref().is_some_and(|it| !it.context_id.is_empty());
        let mut task = self.prepare(call, request).await?;
        let webhook = match task.take_push_config() {
            Some(config) => Some(Box::new(Box::pin(self.webhook(&task.call, config, true)).await?)),
            None => None,
        };
        let refusal = if let Some(remote) = self.backend.remote() {
            let stored = Box::pin(self.store_remote(remote, &mut task, webhook)).await;
            // The other system may have acted, and only de-duplication makes a resend harmless.
            let may_have_acted = match &stored {
                Err(error) => error.is_retryable(),
                Ok(result) => matches!(result, Err(Refusal::Unavailable(_))),
            };
            if may_have_acted && !self.remembers(task.caller()) {
                sender.mark_accepted(None);
            }
            match stored? {
                Ok(()) => {
                    sender.mark_accepted(Some(task.id()));
                    return Box::pin(self.carry_on(task.into(), manner, sender)).await;
                }
                Err(refusal) => refusal,
            }
        } else {
            'refused: {
                let job = match self.check_and_start(&task).await {
                    Ok(job) => job,
                    // A repeated message gets its task, even if its check would fail by now.
                    Err(error) => {
                        break 'refused self.check_receipt(&task).await.err().ok_or(error)?;
                    }
                };
                if let Err(refusal) = self.store_message(&task, webhook).await {
                    break 'refused refusal;
                }
                sender.mark_accepted(Some(task.id()));
                let span = span(&task);
                let outcome = within(&span, pin!(self.run(&task, job, manner, sender))).await;
                if let Some(outcome) = outcome {
                    within(&span, pin!(self.conclude(task, outcome, sender))).await?;
                }
                return Ok(());
            }
        };
        match refusal {
            Refusal::Repeated(first) => {
                Box::pin(self.check_repeat(&task, names_context, &first)).await?;
                sender.mark_accepted(Some(&first));
                sender.tell(Ok(Answer::Repeat(first, manner)));
                Ok(())
            }
            Refusal::Stale => Err(self.not_waiting(task.key()).await),
            Refusal::InDoubt => {
                sender.mark_accepted(Some(task.id()));
                Err(refusal.into())
            }
            refusal => Err(refusal.into()),
        }
    }

    /// The job for a message that is not stored yet.
    async fn check_and_start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        match self.validate_input(task) {
            Ok(()) => self.backend.check_and_start(task).await,
            Err(error) if task.answer().is_some() => Ok(reject_stored_input(error)),
            Err(error) => Err(error),
        }
    }

    pub(super) fn validate_input(&self, task: &TaskContext) -> Result<(), A2aError> {
        let schemas = self.skills.schemas.as_ref();
        schemas.map_or(Ok(()), |schemas| schemas.validate_input(&*self.backend, task))
    }

    /// Returns an error if the message of `task` was received before.
    pub(super) async fn check_receipt(&self, task: &TaskContext) -> Result<(), Refusal> {
        match task.receipt() {
            Some(receipt) => self.store.check_receipt(task.key().owner, receipt).await,
            None => Ok(()),
        }
    }

    pub(super) async fn store_message(
        &self,
        task: &TaskContext,
        mut webhook: Option<Box<Webhook>>,
    ) -> Result<(), Refusal> {
        if let Some(webhook) = &mut webhook {
            webhook.config = webhook.config.clone().for_run(task.id());
        }
        let is_resumable =
            self.backend.remote().is_some() || self.backend.is_repeatable(task.skill());
        let origin = (is_resumable && self.store.is_durable()).then(|| origin::write(task));
        let Some(answer) = task.answer() else {
            let mut record = task.record.clone();
            record.origin = origin;
            let opening = Opening { record, receipt: task.receipt(), webhook };
            return self.store.create(task.key().owner, opening).await;
        };
        // First, or a crash in between would leave a repeat of the message without its webhook.
        if let Some(webhook) = webhook {
            self.store.add_webhook(*webhook).await?;
        }
        // The new status moves the question into the history, ahead of its answer.
        let events =
            vec![self.transition(task.snapshot(), TaskState::Working), answer.clone().into()];
        let change = Change::new(Author::Answer(task.record.turn), events);
        let change = Change { origin, receipt: task.receipt(), ..change };
        self.store.commit(task.key(), change).await.map(drop)
    }

    /// `None` if the turn is no longer this replica's.
    pub(super) async fn run(
        &self,
        task: &TaskContext,
        job: Job<'_>,
        manner: Manner,
        sender: &mut Sender,
    ) -> Option<Outcome> {
        let mut job = without_panic(job);
        // The message is stored, so the job runs even if its sender cannot be shown the task.
        let mut is_streaming = false;
        match manner {
            Manner::Blocking => {}
            Manner::Immediate => {
                match task.answer() {
                    Some(_) => self.show(task.key(), sender).await,
                    None => sender.tell(Ok(Answer::Task(task.record.task.clone()))),
                }
                tokio::task::yield_now().await;
            }
            Manner::Streaming(watcher) => match self.store.follow(task.key(), watcher).await {
                Ok(_) => is_streaming = true,
                Err(refusal) => sender.tell(Err(refusal.into())),
            },
        }
        // A job that is done at once may still reply in place of the task that a stream begins with.
        if let Some(outcome) = poll_immediate(&mut job).await {
            return Some(outcome);
        }
        if is_streaming {
            sender.tell(Ok(Answer::Streaming));
        }
        Box::pin(self.supervise(task, job, sender)).await
    }

    async fn supervise(
        &self,
        task: &TaskContext,
        mut job: impl Future<Output = Outcome> + Unpin,
        sender: &mut Sender,
    ) -> Option<Outcome> {
        let has_heirs = self.store.is_durable() && self.backend.is_repeatable(task.skill());
        // Work that goes on elsewhere gains nothing from being waited for.
        let is_elsewhere = has_heirs && self.backend.remote().is_some();
        let end = if is_elsewhere { &self.lifecycle.closing } else { &self.lifecycle.overdue };
        tokio::select! {
            biased;
            () = self.store.hold(task.key(), task.turn) => {}
            () = end.cancelled() => {
                if !has_heirs {
                    return Some(Err(Stop::fail("The agent shut down before the task was done.")));
                }
                sender.tell(Err(Lifecycle::shutting_down()));
                self.leave(task.key(), task.turn).await;
                return None;
            }
            outcome = &mut job => return Some(outcome),
        }
        tracing::debug!("canceled");
        self.show(task.key(), sender).await;
        task.cancel();
        if task.is_listening.load(SeqCst) {
            let _ = tokio::time::timeout(self.limits.cancel_grace, job).await;
        }
        None
    }

    /// Leaves a turn to another replica, or to the next start of this one.
    pub(super) async fn leave(&self, key: Key<'_>, turn: Turn) {
        let _ = self.store.commit(key, Change::new(Author::Leaver(turn), Vec::new())).await;
    }

    pub(super) async fn show(&self, key: Key<'_>, sender: &mut Sender) {
        if sender.is_waiting() {
            let record = self.store.load(key).await;
            sender.tell(record.map(|record| Answer::Task(record.task)).map_err(A2aError::from));
        }
    }

    /// Returns whether the task then waits.
    pub(super) async fn conclude(
        &self,
        task: TaskContext,
        outcome: Outcome,
        sender: &mut Sender,
    ) -> Result<bool, A2aError> {
        let outcome = outcome.and_then(|output| match &self.skills.schemas {
            Some(schemas) => schemas.validate_output(task.skill(), &output.0).map(|()| output),
            None => Ok(output),
        });
        let may_reply =
            sender.is_waiting() && task.answer().is_none() && !task.has_sent.load(SeqCst);
        let is_reply = may_reply && outcome.as_ref().is_err_and(|stop| stop.0.is_reply);
        let (turn, caller) = (task.turn, task.caller().clone());
        let (id, context_id) = (task.id().clone(), task.context_id().clone());
        // With its snapshot gone, the store can change the task in place.
        drop(task);
        let task = Task { id, context_id, ..Task::default() };
        let key = Key { owner: caller.principal(), id: &task.id };
        let attends = self.backend.remote().is_some();
        let change = |outcome, is_reply| {
            let author = Author::Outcome { turn, is_reply, attends };
            last_events(&task, outcome)
                .map(|(events, saved)| Change { saved, ..Change::new(author, events) })
        };
        let failure = match change(outcome, is_reply) {
            Err(invalid) => invalid,
            Ok(change) => match self.end_turn(key, change).await {
                Err(refusal) => refusal.into(),
                Ok(ended) => {
                    let state = ended.state();
                    tracing::debug!(%state, "the turn ended");
                    let is_reply = is_reply && state == TaskState::Completed;
                    sender.tell(Ok(if is_reply {
                        Answer::Reply(ended)
                    } else {
                        Answer::Task(ended)
                    }));
                    return Ok(state.is_interrupted());
                }
            },
        };
        let Ok(change) = change(Err(failure), false) else { return Ok(false) };
        let ended = self.end_turn(key, change).await?;
        let waits = ended.state().is_interrupted();
        sender.tell(Ok(Answer::Task(ended)));
        Ok(waits)
    }
}

pub(super) fn span(task: &TaskContext) -> Span {
    tracing::info_span!("turn", task = %task.id(), skill = %task.skill())
}

pub(super) fn without_panic<T>(
    work: impl Future<Output = Result<T, Stop>> + Unpin,
) -> impl Future<Output = Result<T, Stop>> + Unpin {
    AssertUnwindSafe(work).catch_unwind().map(|outcome| {
        outcome.unwrap_or_else(|_| Err(Stop::broken("panic", "the handler panicked".into())))
    })
}

/// The events that end a turn and what it saves, unless they would break the protocol.
fn last_events(task: &Task, outcome: Outcome) -> Result<(Vec<StreamResponse>, Option<Json>), Stop> {
    let (events, saved) = match outcome {
        Ok(Parts(parts)) => {
            let completed = status_event(task, TaskState::Completed, None);
            if parts.is_empty() {
                return Ok((vec![completed], None));
            }
            let output = Artifact { artifact_id: Id::random(), parts, ..Artifact::default() };
            (vec![artifact_event(task, output, false, true), completed], None)
        }
        Err(Stop(ending)) => {
            if let Some((kind, text)) = &ending.cause {
                tracing::error!(error = kind, "the handler failed");
                // An error may quote the content that it is about, so its text must be asked for.
                tracing::debug!(target: "a2a_forge_handler_error", ?text);
            }
            let waits = ending.state.is_interrupted();
            if !waits && !ending.state.is_terminal() {
                return Err("a turn must end in a final or a waiting state".into());
            }
            let mut update = status_update(task, ending.state, ending.message);
            update.metadata = ending.metadata;
            (vec![update.into()], ending.saved.filter(|_| waits))
        }
    };
    events[0].validate()?;
    Ok((events, saved))
}
