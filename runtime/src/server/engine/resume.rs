//! Turns that begin from the store: those of a remote back end, and those of a dead replica.

use std::future::ready;
use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::v1::{SendMessageRequest, TaskState};

use super::send::{Manner, Sender};
use super::turn::{Outcome, span, without_panic};
use super::{Call, Engine, Lifecycle, origin, within};
use crate::A2aError;
use crate::auth::Caller;
use crate::server::store::{Author, Change, Key, Orphan, Record, Refusal, Turn, Webhook};
use crate::server::{Admission, Job, Remote, Stop, TaskContext};

const PAUSE: Duration = Duration::from_millis(500);

const INTERRUPTED: &str = "The agent stopped before the task was done, and it is not safe to \
    run again. Check what it has done, then send a new message.";
const EXHAUSTED: &str = "The agent stopped each time that it ran the task, and has given up.";

/// A turn that this replica holds.
pub(super) struct Held {
    call: Call,
    request: Box<SendMessageRequest>,
    id: Id,
    turn: Turn,
    /// If it has been loaded.
    record: Option<Record>,
}

impl From<TaskContext> for Held {
    fn from(task: TaskContext) -> Self {
        let id = task.id().clone();
        Self { id, turn: task.turn, call: task.call, request: task.request, record: None }
    }
}

/// How the attendance of a wait ended.
enum Woken {
    Resumed,
    Stopped(Outcome),
    Lost,
}

impl Engine {
    /// Has a remote back end admit a message, and stores it. The outer error is the back end's.
    pub(super) async fn store_remote(
        &self,
        remote: &dyn Remote,
        task: &mut TaskContext,
        webhook: Option<Box<Webhook>>,
    ) -> Result<Result<(), Refusal>, A2aError> {
        if let Err(refusal) = self.check_receipt(task).await {
            return Ok(Err(refusal));
        }
        if task.answer().is_some() && !task.snapshot().state().is_interrupted() {
            return Ok(Err(Refusal::Stale));
        }
        // The other system has accepted the input of a task that exists, so that is not checked again.
        if task.answer().is_none() {
            self.validate_input(task)?;
        }
        let Admission { id, metadata, saved } = remote.admit(task).await?;
        if task.answer().is_none() {
            let new = Arc::make_mut(&mut task.record.task);
            if let Some(id) = id {
                (new.history[0].task_id, new.id) = (id.clone(), id);
            }
            (new.metadata, task.record.saved) = (metadata, saved);
        }
        Ok(self.store_message(task, webhook).await)
    }

    /// Goes on with a turn that this replica has taken over from one that has gone.
    pub(super) async fn inherit(&self, orphan: Orphan) -> Result<(), A2aError> {
        let Orphan { owner, task: id, turn } = orphan;
        let (key, turn) = (Key { owner: &owner, id: &id }, turn.again());
        tracing::info!(task = %id, "taking over a task whose replica has gone");
        let Some(record) = self.reload(key, turn).await else { return Ok(()) };
        let (call, request) = origin::read(&owner, &record).unwrap_or_else(|| {
            (Call { caller: Caller::new(&*owner), ..Call::default() }, Default::default())
        });
        let held = Held { call, request, id, turn, record: Some(record) };
        self.carry_on(held, Manner::Blocking, &mut Sender::default()).await
    }

    /// Runs the turn, and then attends each wait and runs each turn that no message begins.
    pub(super) async fn carry_on(
        &self,
        held: Held,
        mut manner: Manner,
        sender: &mut Sender,
    ) -> Result<(), A2aError> {
        let Held { call, mut request, id, mut turn, mut record } = held;
        let key = call.key(&id);
        loop {
            if record.is_none() {
                record = self.reload(key, turn).await;
            }
            let Some(record) = record.take() else {
                // It was canceled as soon as it was stored.
                return self.show_late(key, manner, sender).await;
            };
            let is_waiting = record.task.state().is_interrupted();
            let message = request.message.take().filter(|_| !is_waiting);
            let request = Box::new(SendMessageRequest { message, ..(*request).clone() });
            let task = self.context(call.clone(), request, record, turn);
            let span = span(&task);
            turn = turn.next();
            let outcome = if is_waiting {
                match within(&span, pin!(self.attend(&task))).await {
                    Woken::Resumed => continue,
                    Woken::Stopped(outcome) => Some(outcome),
                    Woken::Lost => None,
                }
            } else {
                let (job, manner) =
                    (self.restart(&task), mem::replace(&mut manner, Manner::Blocking));
                within(&span, pin!(self.run(&task, job, manner, sender))).await
            };
            let Some(outcome) = outcome else { return Ok(()) };
            let waits = within(&span, pin!(self.conclude(task, outcome, sender))).await?;
            if !waits || self.backend.remote().is_none() {
                return Ok(());
            }
        }
    }

    /// The record, if it is still in this turn. The turn is this replica's, so it outwaits a failure.
    async fn reload(&self, key: Key<'_>, turn: Turn) -> Option<Record> {
        loop {
            match self.store.load(key).await {
                Err(Refusal::Unavailable(_)) => {
                    self.lifecycle.overdue.run_until_cancelled(tokio::time::sleep(PAUSE)).await?;
                }
                loaded => return loaded.ok().filter(|record| record.turn == turn),
            }
        }
    }

    async fn show_late(
        &self,
        key: Key<'_>,
        manner: Manner,
        sender: &mut Sender,
    ) -> Result<(), A2aError> {
        if self.lifecycle.overdue.is_cancelled() {
            return Err(Lifecycle::shutting_down());
        }
        if sender.is_waiting() {
            sender.tell(self.repeat(key, manner).await);
        }
        Ok(())
    }

    /// The job of a turn whose message is stored, and so can no longer be refused.
    fn restart<'a>(&'a self, task: &'a TaskContext) -> Job<'a> {
        let is_repeatable =
            task.record.origin.is_some() && self.backend.is_repeatable(task.skill());
        // The limit is for a task that kills its process, which work that runs elsewhere cannot.
        let is_exhausted =
            task.turn.attempt >= self.limits.attempts && self.backend.remote().is_none();
        let stop = match task.turn.attempt {
            1.. if !is_repeatable => Stop::fail(INTERRUPTED),
            1.. if is_exhausted => Stop::fail(EXHAUSTED),
            _ => match self.backend.start(task) {
                Ok(job) => return job,
                Err(error) => Stop::fail(error.message()),
            },
        };
        tracing::warn!(task = %task.id(), "a stored turn cannot be run, so its task fails");
        Box::pin(ready(Err(stop)))
    }

    async fn attend(&self, task: &TaskContext) -> Woken {
        let Some(remote) = self.backend.remote() else { return Woken::Lost };
        let woken = tokio::select! {
            biased;
            () = self.store.hold(task.key(), task.turn) => return Woken::Lost,
            () = self.lifecycle.closing.cancelled() => {
                self.leave(task.key(), task.turn).await;
                return Woken::Lost;
            }
            woken = without_panic(remote.attend(task)) => woken,
        };
        match woken {
            Ok(()) => self.resume(task).await,
            Err(stop) => Woken::Stopped(Err(stop)),
        }
    }

    /// Ends a wait with no answer.
    async fn resume(&self, task: &TaskContext) -> Woken {
        let events = vec![self.transition(task.snapshot(), TaskState::Working)];
        let origin = self.store.is_durable().then(|| origin::write(task));
        let change = Change { origin, ..Change::new(Author::Answer(task.turn), events) };
        match self.store.commit(task.key(), change).await {
            Ok(_) => Woken::Resumed,
            Err(_) => {
                // Whichever replica inherits the wait will find again that it is over.
                self.leave(task.key(), task.turn).await;
                Woken::Lost
            }
        }
    }
}
