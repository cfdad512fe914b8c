//! This replica's copies of the tasks that it holds or that are watched here.
//!
//! Events are numbered, so a copy takes each once and in order, whether it comes from the writer or
//! from the database. A notice from another replica only says that there is something to read.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::v1::{StreamResponse, Task, TaskState};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Shared;
use super::rows::{EVENTS, Entries, Entry, HEADS, Head, kind};
use super::value::{Value, values};
use crate::server::feed::Watcher;
use crate::server::store::change::is_shown;
use crate::server::store::{Digest, Refusal, Turn};

const PAUSE: Duration = Duration::from_secs(1);
/// How many tasks are caught up with in one exchange.
const GROUP: usize = 1024;

pub(super) struct Lives {
    /// The number of this replica.
    pub replica: i64,
    all: Mutex<HashMap<Digest, Arc<Live>>>,
    /// Those that may be behind the database.
    suspects: Mutex<HashSet<Digest>>,
    alarm: Notify,
}

#[derive(Default)]
pub(super) struct Live {
    view: Mutex<View>,
    turned: Notify,
}

#[derive(Default)]
struct View {
    task: Arc<Task>,
    /// The events that `task` has had: none until it is first read.
    version: i64,
    turn: Turn,
    is_held: bool,
    watchers: Vec<Watcher>,
}

impl View {
    fn is_needed(&mut self) -> bool {
        self.watchers.retain(Watcher::is_open);
        self.is_held || !self.watchers.is_empty()
    }
}

impl Live {
    /// Takes the events that lead up to `head`, but for those that it has. Returns whether it has
    /// then reached the head, which a gap before them prevents.
    fn advance(&self, head: &Head, events: Vec<StreamResponse>, replica: i64) -> bool {
        let view = &mut *self.view.lock();
        let missing = usize::try_from(head.version - view.version).unwrap_or(0);
        let Some(known) = events.len().checked_sub(missing) else { return false };
        for event in events.into_iter().skip(known) {
            if is_shown(&event) {
                view.watchers.retain(|watcher| watcher.publish(&event));
            }
            let applied = Arc::make_mut(&mut view.task).apply(event);
            debug_assert_eq!(applied, Ok(()));
            view.version += 1;
        }
        let standing = (head.turn, head.holder == Some(replica));
        if head.turn >= view.turn && standing != (view.turn, view.is_held) {
            (view.turn, view.is_held) = standing;
            self.turned.notify_waiters();
        }
        true
    }

    /// Begins a stream, unless the task has not been read.
    pub fn watch(&self, watcher: Watcher) -> Result<TaskState, Refusal> {
        let View { task, watchers, version: 1.., .. } = &mut *self.view.lock() else {
            return Err(Refusal::Missing);
        };
        if watcher.begin(task) {
            watchers.push(watcher);
        }
        Ok(task.state())
    }

    pub fn has_left(&self, turn: Turn) -> bool {
        let view = self.view.lock();
        view.version > 0 && (view.turn > turn || (view.turn == turn && !view.is_held))
    }

    pub fn has_reached(&self, turn: Turn) -> bool {
        let view = self.view.lock();
        view.version > 0 && view.turn >= turn
    }

    pub fn is_running(&self) -> bool {
        let view = self.view.lock();
        view.is_held && !view.task.state().is_interrupted()
    }

    pub async fn left(&self, turn: Turn) {
        loop {
            let turned = self.turned.notified();
            if self.has_left(turn) {
                return;
            }
            turned.await;
        }
    }
}

impl Lives {
    pub fn new() -> Self {
        let (all, suspects, alarm) = Default::default();
        Self { replica: fastrand::i64(1..), all, suspects, alarm }
    }

    pub fn is_empty(&self) -> bool {
        self.all.lock().is_empty()
    }

    pub fn get(&self, key: Digest) -> Option<Arc<Live>> {
        self.all.lock().get(&key).cloned()
    }

    /// A copy, which is kept at least for as long as the result is.
    pub fn enter(&self, key: Digest) -> Arc<Live> {
        self.all.lock().entry(key).or_default().clone()
    }

    pub fn created(&self, head: &Head, events: Vec<StreamResponse>) {
        self.enter(head.key).advance(head, events, self.replica);
    }

    /// Takes a change that this replica has committed. Returns the task if that `ends_turn`.
    pub fn amended(
        &self,
        head: &Head,
        events: Vec<StreamResponse>,
        ends_turn: bool,
    ) -> Option<Arc<Task>> {
        let live = self.get(head.key)?;
        if !live.advance(head, events, self.replica) {
            self.suspect([head.key]);
            return None;
        }
        let mut view = ends_turn.then(|| live.view.lock())?;
        let (task, is_needed) = (view.task.clone(), view.is_needed());
        drop(view);
        if !is_needed {
            let mut all = self.all.lock();
            // The map has one reference and this function another. A third is about to use it.
            if Arc::strong_count(&live) == 2 && !live.view.lock().is_needed() {
                all.remove(&head.key);
            }
        }
        Some(task)
    }

    pub fn suspect(&self, keys: impl IntoIterator<Item = Digest>) {
        let all = self.all.lock();
        let mut known = keys.into_iter().filter(|key| all.contains_key(key)).peekable();
        if known.peek().is_some() {
            self.suspects.lock().extend(known);
            self.alarm.notify_one();
        }
    }

    pub fn suspect_all(&self) {
        let keys = Vec::from_iter(self.all.lock().keys().copied());
        self.suspect(keys);
    }

    /// Ends the streams of these tasks with an error.
    pub fn cut_off(&self, keys: impl Iterator<Item = Digest>) {
        keys.filter_map(|key| self.get(key)).for_each(|live| live.view.lock().watchers.clear());
    }

    fn prune(&self) {
        let is_needed =
            |live: &Arc<Live>| Arc::strong_count(live) > 1 || live.view.lock().is_needed();
        self.all.lock().retain(|_, live| is_needed(live));
    }
}

impl Shared {
    /// Brings the copies of these tasks up to date.
    pub async fn catch_up(&self, keys: &[Digest]) -> Result<(), Refusal> {
        let heads = HEADS.with(Vec::from_iter(keys.iter().copied().map(Value::from)));
        let (mut behind, mut ranges) = (Vec::new(), Vec::new());
        for mut row in self.query(heads).await? {
            let head = Head::read(&mut row)?;
            let Some(live) = self.lives.get(head.key) else { continue };
            let version = live.view.lock().version;
            if version < head.version {
                ranges.extend(values![head.number, kind::CHUNK, version + 1, head.version]);
            }
            behind.push((live, head));
        }
        let entries = Entries::read(self.query(EVENTS.with(ranges)).await?)?;
        for (live, head) in behind {
            let events: Result<_, _> = entries.of(head.number).map(Entry::event).collect();
            if !events.is_ok_and(|events| live.advance(&head, events, self.lives.replica)) {
                // The task is damaged, or has been deleted since its head was read.
                live.view.lock().watchers.clear();
            }
        }
        Ok(())
    }

    /// Catches up with the suspects, and drops the copies that nobody needs.
    pub async fn tend_lives(&self) {
        let mut pruned = std::time::Instant::now();
        loop {
            let _ = timeout(PAUSE, self.lives.alarm.notified()).await;
            if pruned.elapsed() >= PAUSE {
                self.lives.prune();
                pruned = std::time::Instant::now();
            }
            let suspects = Vec::from_iter(mem::take(&mut *self.lives.suspects.lock()));
            for group in suspects.chunks(GROUP) {
                if self.catch_up(group).await.is_err() {
                    sleep(PAUSE).await;
                    self.lives.suspect(suspects.iter().copied());
                    break;
                }
            }
        }
    }
}
