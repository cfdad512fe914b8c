//! Where tasks are kept.
//!
//! The engine holds nothing about a task between requests, so replicas need only share a store.
//! What makes a change legal is decided once, by [`Author::check`]. A store adds atomicity, order
//! and, if it has it, durability.

mod change;
mod digest;
mod handle;
mod memory;
mod outbox;
mod sql;

use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::v1::{AgentCard, ErrorKind, Task, TaskState};
use a2a_forge::{Id, Timestamp};
use bytes::Bytes;
use futures_util::future::BoxFuture;

pub(super) use change::{Author, Change, Record, Turn};
pub(super) use digest::Digest;
pub use handle::{Store, StoreError};
pub use memory::MemoryStore;
pub(super) use outbox::{CLAIM, Outbox, Parcel, Verdict, Webhook};

use super::feed::Watcher;
use crate::{A2aError, ErrorCode};

/// A file is kept this long at least, since its task may be stored after it.
const FILE_GRACE: Duration = Duration::from_secs(600);

pub(super) type Stored<'a, T> = BoxFuture<'a, Result<T, Refusal>>;

/// Each call is atomic, and what it writes is as durable as the store can make it before any
/// caller can see it.
pub(super) trait Storage: Outbox + Send + Sync + 'static {
    /// Adds a task, whose first turn this replica then holds.
    fn create<'a>(&'a self, owner: &'a str, opening: Opening<'a>) -> Stored<'a, ()>;

    /// Makes a change that its author may make, and shows its events to the task's watchers.
    ///
    /// A handler's change is never lost to an outage: it waits. One that saves nothing may return
    /// before it is written. Returns the task, if the turn has ended and the task is at hand.
    fn commit<'a>(&'a self, key: Key<'a>, change: Change<'a>) -> Stored<'a, Option<Arc<Task>>>;

    fn load<'a>(&'a self, key: Key<'a>) -> Stored<'a, Record>;

    /// Refuses a receipt that the owner has used.
    fn check_receipt<'a>(&'a self, owner: &'a str, receipt: &'a Id) -> Stored<'a, ()>;

    /// Shows `watcher` the task as it is, and then each later event once and in order, whichever
    /// replica commits it. Returns the state that it was shown.
    fn watch<'a>(&'a self, key: Key<'a>, watcher: Watcher) -> Stored<'a, TaskState>;

    /// Like [`watch`](Self::watch), for the sender of a turn that this replica has just stored.
    fn follow<'a>(&'a self, key: Key<'a>, watcher: Watcher) -> Stored<'a, TaskState> {
        self.watch(key, watcher)
    }

    /// Resolves when this replica no longer holds the turn.
    fn hold<'a>(&'a self, key: Key<'a>, turn: Turn) -> BoxFuture<'a, ()>;

    /// The owner's tasks, the one with the latest status first.
    fn list<'a>(&'a self, owner: &'a str, query: Query<'a>) -> Stored<'a, Page>;

    /// Keeps a file while the owner has a task in its context.
    fn put_file<'a>(&'a self, key: Key<'a>, context: &'a Id, bytes: Bytes) -> Stored<'a, ()>;

    fn file<'a>(&'a self, key: Key<'a>) -> Stored<'a, Bytes>;

    /// Deletes the tasks that finished longer ago than `retention`, and all that goes with them.
    fn tidy(&self, retention: Duration) -> Stored<'_, ()>;

    /// Whether tasks outlive the process, so that a turn can be left to another.
    fn is_durable(&self) -> bool {
        false
    }

    /// Keeps the store for this agent, or else names the other agent that it is kept for. It blocks.
    fn dedicate(&self, _card: &AgentCard) -> Result<Option<String>, Refusal> {
        Ok(None)
    }

    /// Some of the turns whose replica has died or let go of them.
    fn orphans(&self) -> Stored<'_, Vec<Orphan>> {
        Box::pin(ready(Ok(Vec::new())))
    }

    /// Resolves when writes have been failing for some time.
    fn outage(&self) -> BoxFuture<'_, ()> {
        Box::pin(pending())
    }
}

/// A task or a file can be named only together with its owner, so another's looks missing.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub owner: &'a str,
    pub id: &'a Id,
}

pub(super) struct Opening<'a> {
    pub record: Record,
    /// One that the owner has used before adds nothing.
    pub receipt: Option<&'a Id>,
    /// It hears of the task from its beginning.
    pub webhook: Option<Box<Webhook>>,
}

pub(super) struct Orphan {
    pub owner: String,
    pub task: Id,
    pub turn: Turn,
}

pub(super) struct Query<'a> {
    pub context: Option<&'a Id>,
    pub state: Option<&'a TaskState>,
    pub since: Option<Timestamp>,
    /// The `next` of the page before.
    pub cursor: Option<&'a str>,
    pub size: usize,
    /// If not, the tasks may come without them.
    pub needs_artifacts: bool,
}

pub(super) struct Page {
    pub tasks: Vec<Arc<Task>>,
    pub next: Option<String>,
    pub total: usize,
}

/// Why a store did nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("there is no such task")]
    Missing,
    #[error("the task {0} has the receipt or the id")]
    Repeated(Id),
    #[error("the task has ended, or is in another turn")]
    Stale,
    #[error("the cursor is not from this store")]
    Cursor,
    #[error("the task has all the webhooks that it may have")]
    Crowded,
    #[error("the change is too large for the store")]
    TooLarge,
    #[error("the stored task cannot be read")]
    Damaged,
    #[error("{0}")]
    Unavailable(&'static str),
    /// The change may have been made.
    #[error("The agent's store failed during a commit")]
    InDoubt,
}

impl From<Refusal> for A2aError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Missing => ErrorKind::TaskNotFound.into(),
            Refusal::Cursor => Self::invalid("pageToken", "not the token of an earlier page"),
            Refusal::Crowded => {
                let most = outbox::MAX_WEBHOOKS;
                Self::invalid("id", format!("the task has its limit of {most} push configs"))
            }
            Refusal::TooLarge => Self::new(ErrorCode::TooLarge, "It is too large to be stored"),
            Refusal::Unavailable(cause) => Self::new(ErrorCode::Unavailable, cause),
            Refusal::InDoubt => {
                Self::new(ErrorCode::Unavailable, refusal.to_string()).with_unknown_outcome(None)
            }
            Refusal::Repeated(_) | Refusal::Stale | Refusal::Damaged => ErrorKind::Internal.into(),
        }
    }
}
