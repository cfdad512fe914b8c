//! The store that keeps tasks in the process.

mod index;
mod outbox;
mod table;
mod weight;

use std::collections::HashMap;
use std::fmt;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{StreamResponse, Task, TaskState};
use a2a_forge::{Id, Timestamp};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::index::{Index, Position};
use self::outbox::{Queue, Schedule};
use self::table::Slot;
use self::weight::weight;
use super::change::{is_chunk, is_shown, last_status};
use super::{
    Change, FILE_GRACE, Key, Opening, Page, Query, Record, Refusal, Storage, Stored, Turn,
};
use crate::server::feed::Watcher;

/// About what a task costs before it has any content.
const TASK_WEIGHT: usize = 1536;

const FULL: Refusal = Refusal::Unavailable("The agent has no room for more work at present");

/// Keeps tasks in memory, within bounds, until the process ends.
///
/// To make room it drops the tasks that finished first. A task that is not finished is never
/// dropped, so a store full of those refuses new work. Clones share their tasks, as the replicas
/// of one agent do.
#[derive(Clone)]
#[must_use]
pub struct MemoryStore {
    shared: Arc<Shared>,
    max_tasks: usize,
    max_bytes: usize,
}

/// Whoever needs several locks takes that of a task or of the files first.
#[derive(Default)]
struct Shared {
    index: Mutex<Index<Arc<Kept>>>,
    bytes: AtomicUsize,
    /// The part of `bytes` that no eviction can free.
    unfinished_bytes: AtomicUsize,
    schedule: Schedule,
    /// By owner and name.
    files: Mutex<HashMap<(String, Id), File>>,
}

struct File {
    bytes: Bytes,
    context: Id,
    since: Instant,
}

struct Kept {
    bytes: AtomicUsize,
    live: Mutex<Live>,
}

struct Live {
    record: Record,
    watchers: Vec<Watcher>,
    queues: Vec<Queue>,
    /// Dropping it tells the handler that its turn is over.
    holder: Option<oneshot::Sender<()>>,
}

impl MemoryStore {
    /// An empty store of at most 100,000 tasks and 512 MiB.
    pub fn new() -> Self {
        Self { shared: Arc::default(), max_tasks: 100_000, max_bytes: 512 << 20 }
    }

    /// Sets the most tasks that it holds.
    pub fn max_tasks(self, max_tasks: usize) -> Self {
        Self { max_tasks, ..self }
    }

    /// Sets about how many bytes its tasks may take.
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    fn evict(&self, index: &mut Index<Arc<Kept>>, is_due: impl FnOnce(Timestamp) -> bool) -> bool {
        let evicted = index.evict(is_due);
        evicted.map(|kept| self.shared.bytes.fetch_sub(kept.bytes.load(Relaxed), Relaxed)).is_some()
    }

    fn tidy_now(&self, retention: Duration) {
        let cutoff = SystemTime::now().checked_sub(retention);
        let cutoff = cutoff.and_then(|time| Timestamp::try_from(time).ok());
        while self.evict(&mut self.shared.index.lock(), |finished| Some(finished) <= cutoff) {}

        let mut files = self.shared.files.lock();
        let unused = files.extract_if(|(owner, _), file| {
            file.since.elapsed() > FILE_GRACE
                && !self.shared.index.lock().has_context(owner, &file.context)
        });
        self.count(0, unused.map(|(_, file)| file.bytes.len()).sum());
    }

    fn put_file_now(&self, key: Key, context: &Id, bytes: Bytes) -> Result<(), Refusal> {
        let added = bytes.len();
        self.check_room(added)?;
        let file = File { bytes, context: context.clone(), since: Instant::now() };
        let replaced = self.shared.files.lock().insert((key.owner.into(), key.id.clone()), file);
        self.count(added, replaced.map_or(0, |file| file.bytes.len()));
        Ok(())
    }

    /// What cannot fit is refused before it has evicted anything.
    fn check_room(&self, bytes: usize) -> Result<(), Refusal> {
        let Shared { unfinished_bytes, schedule, .. } = &*self.shared;
        let needed = unfinished_bytes.load(Relaxed) + schedule.bytes.load(Relaxed) + bytes;
        if needed > self.max_bytes { Err(FULL) } else { Ok(()) }
    }

    fn is_overfull(&self) -> bool {
        self.shared.bytes.load(Relaxed) > self.max_bytes
    }

    fn account(&self, kept: &Kept, added: usize, removed: usize) {
        kept.bytes.fetch_add(added.wrapping_sub(removed), Relaxed);
        self.count(added, removed);
    }

    fn count(&self, added: usize, removed: usize) {
        for counter in [&self.shared.bytes, &self.shared.unfinished_bytes] {
            counter.fetch_add(added.wrapping_sub(removed), Relaxed);
        }
    }

    fn find(&self, key: Key) -> Result<Arc<Kept>, Refusal> {
        Ok(self.shared.index.lock().get(key).ok_or(Refusal::Missing)?.1)
    }

    fn create_now(&self, owner: &str, opening: Opening) -> Result<(), Refusal> {
        let Opening { record, receipt, webhook } = opening;
        let (task, schedule) = (record.task.clone(), &self.shared.schedule);
        let bytes = TASK_WEIGHT + weight(&*task) + saved_weight(&record);
        let live = Live { record, watchers: Vec::new(), queues: Vec::new(), holder: None };
        let kept = Arc::new(Kept { bytes: AtomicUsize::new(0), live: Mutex::new(live) });

        let mut live = kept.live.lock();
        let mut index = self.shared.index.lock();
        let receipt = receipt.map(|id| index.receipt(owner, id)).transpose()?;
        if index.get(Key { owner, id: &task.id }).is_some() {
            return Err(Refusal::Repeated(task.id.clone()));
        }
        self.check_room(bytes)?;
        while index.len() >= self.max_tasks {
            self.evict(&mut index, |_| true).then_some(()).ok_or(FULL)?;
        }
        self.account(&kept, bytes, 0);
        while self.is_overfull() && self.evict(&mut index, |_| true) {}
        index.insert(owner, &task, receipt, kept.clone());
        drop(index);
        if let Some(webhook) = webhook {
            live.queues.push(schedule.queue(*webhook));
            schedule.post(&kept, &mut live.queues, &Task::clone(&task).into());
        }
        Ok(())
    }

    fn commit_now(&self, key: Key, change: Change) -> Result<Option<Arc<Task>>, Refusal> {
        let (slot, kept) = self.shared.index.lock().get(key).ok_or(Refusal::Missing)?;
        let Live { record, watchers, queues, holder } = &mut *kept.live.lock();
        let (turn, added, removed) = self.admit(key, slot, record, &change)?;
        let (author, has_status) = (change.author, last_status(&change.events).is_some());

        for event in change.events.iter().filter(|event| is_shown(event)) {
            watchers.retain(|watcher| watcher.publish(event));
            self.shared.schedule.post(&kept, queues, event);
        }
        let saved_before = saved_weight(record);
        apply(record, change);
        self.account(&kept, added + saved_weight(record), removed + saved_before);

        if has_status || self.is_overfull() {
            let mut index = self.shared.index.lock();
            while self.is_overfull() && self.evict(&mut index, |_| true) {}
            if has_status {
                index.update(slot, &record.task, !record.is_reply);
            }
        }
        if turn != record.turn {
            (record.turn, *holder) = (turn, None);
        }
        if !author.ends_turn() {
            return Ok(None);
        }
        watchers.shrink_to_fit();
        if record.task.state().is_terminal() {
            self.shared.unfinished_bytes.fetch_sub(kept.bytes.load(Relaxed), Relaxed);
        }
        Ok(Some(record.task.clone()))
    }

    /// Decides on a change, and takes its receipt. Returns the turn after it, and the bytes that
    /// it adds and removes.
    fn admit(
        &self,
        key: Key,
        slot: Slot,
        record: &Record,
        change: &Change,
    ) -> Result<(Turn, usize, usize), Refusal> {
        let added = change.events.iter().map(weight).sum();
        // The lock is held from the check of a receipt until it is taken.
        let receipt = change.receipt.map(|id| {
            let index = self.shared.index.lock();
            index.receipt(key.owner, id).map(|receipt| (receipt, index))
        });
        let receipt = receipt.transpose()?;
        let turn = change.author.check(record.turn, &record.task.state())?;
        let removed = change.events.iter().map(|event| replaced_weight(&record.task, event)).sum();
        // A turn can always end, or a full store could never empty.
        if !change.author.ends_turn() || change.events.iter().any(is_chunk) {
            self.check_room(usize::saturating_sub(added, removed))?;
        }
        if let Some((receipt, mut index)) = receipt {
            index.add_receipt(slot, receipt);
        }
        Ok((turn, added, removed))
    }

    fn watch_now(&self, key: Key, watcher: Watcher) -> Result<TaskState, Refusal> {
        let kept = self.find(key)?;
        let Live { record, watchers, .. } = &mut *kept.live.lock();
        if watcher.begin(&record.task) {
            if watchers.len() == watchers.capacity() {
                watchers.retain(Watcher::is_open);
            }
            watchers.push(watcher);
        }
        Ok(record.task.state())
    }

    fn hold_now(&self, key: Key, turn: Turn) -> Option<oneshot::Receiver<()>> {
        let kept = self.find(key).ok()?;
        let Live { record, holder, .. } = &mut *kept.live.lock();
        (record.turn == turn).then(|| {
            let (sender, receiver) = oneshot::channel();
            *holder = Some(sender);
            receiver
        })
    }

    fn list_now(&self, owner: &str, query: &Query) -> Result<Page, Refusal> {
        let last = Timestamp::from_unix(253_402_300_799, 0).unwrap_or_default();
        let end = query.cursor.map_or(Some((last, 0)), read_cursor).ok_or(Refusal::Cursor)?;
        let (mut found, total) = self.shared.index.lock().list(owner, query, end);
        let has_more = found.len() > query.size;
        found.truncate(query.size);
        let next = found.last().filter(|_| has_more).map(|&(position, _)| write_cursor(position));
        let tasks = found.iter().map(|(_, kept)| kept.live.lock().record.task.clone());
        // A task may have moved on since the index was asked.
        let tasks = tasks.filter(|task| query.state.is_none_or(|state| *state == task.state()));
        Ok(Page { tasks: tasks.collect(), next, total })
    }
}

fn apply(record: &mut Record, change: Change) {
    let task = Arc::make_mut(&mut record.task);
    if task.artifacts.is_empty() && change.events.iter().any(is_chunk) {
        // Most tasks have one, and a vector would make room for four.
        task.artifacts.reserve_exact(1);
    }
    for event in change.events {
        let applied = task.apply(event);
        debug_assert_eq!(applied, Ok(()));
    }
    record.is_reply = change.author.is_reply();
    record.saved = change.saved.or(record.saved.take()).filter(|_| !task.state().is_terminal());
}

fn saved_weight(record: &Record) -> usize {
    record.saved.as_ref().map_or(0, weight)
}

/// The weight of the artifact that an event takes the place of.
fn replaced_weight(task: &Task, event: &StreamResponse) -> usize {
    let Some(Payload::ArtifactUpdate(update)) = &event.payload else { return 0 };
    let Some(new) = update.artifact.as_ref().filter(|_| !update.append) else { return 0 };
    task.artifacts.iter().rfind(|old| old.artifact_id == new.artifact_id).map_or(0, weight)
}

fn write_cursor((time, count): Position) -> String {
    format!("{:x}-{:x}-{count:x}", time.seconds(), time.nanos())
}

fn read_cursor(cursor: &str) -> Option<Position> {
    let mut numbers = cursor.splitn(3, '-').map(|number| u64::from_str_radix(number, 16).ok());
    let (seconds, nanos, count) = (numbers.next()??, numbers.next()??, numbers.next()??);
    Some((Timestamp::from_unix(seconds.try_into().ok()?, nanos.try_into().ok()?).ok()?, count))
}

impl Storage for MemoryStore {
    fn create<'a>(&'a self, owner: &'a str, opening: Opening<'a>) -> Stored<'a, ()> {
        Box::pin(ready(self.create_now(owner, opening)))
    }

    fn commit<'a>(&'a self, key: Key<'a>, change: Change<'a>) -> Stored<'a, Option<Arc<Task>>> {
        Box::pin(ready(self.commit_now(key, change)))
    }

    fn load<'a>(&'a self, key: Key<'a>) -> Stored<'a, Record> {
        Box::pin(ready(self.find(key).map(|kept| kept.live.lock().record.clone())))
    }

    fn check_receipt<'a>(&'a self, owner: &'a str, receipt: &'a Id) -> Stored<'a, ()> {
        Box::pin(ready(self.shared.index.lock().receipt(owner, receipt).map(drop)))
    }

    fn watch<'a>(&'a self, key: Key<'a>, watcher: Watcher) -> Stored<'a, TaskState> {
        Box::pin(ready(self.watch_now(key, watcher)))
    }

    fn hold<'a>(&'a self, key: Key<'a>, turn: Turn) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if let Some(ended) = self.hold_now(key, turn) {
                let _ = ended.await;
            }
        })
    }

    fn list<'a>(&'a self, owner: &'a str, query: Query<'a>) -> Stored<'a, Page> {
        Box::pin(ready(self.list_now(owner, &query)))
    }

    fn put_file<'a>(&'a self, key: Key<'a>, context: &'a Id, bytes: Bytes) -> Stored<'a, ()> {
        Box::pin(ready(self.put_file_now(key, context, bytes)))
    }

    fn file<'a>(&'a self, key: Key<'a>) -> Stored<'a, Bytes> {
        let files = self.shared.files.lock();
        let file = files.get(&(key.owner.into(), key.id.clone()));
        Box::pin(ready(file.map(|file| file.bytes.clone()).ok_or(Refusal::Missing)))
    }

    fn tidy(&self, retention: Duration) -> Stored<'_, ()> {
        self.tidy_now(retention);
        Box::pin(ready(Ok(())))
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, bytes) = (self.shared.index.lock().len(), &self.shared.bytes);
        f.debug_struct("MemoryStore").field("tasks", &tasks).field("bytes", bytes).finish()
    }
}
