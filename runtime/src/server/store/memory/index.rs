//! Finds the tasks of the memory store: by id, by receipt, in order of status, and by age.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::Arc;

use a2a_forge::v1::{Task, TaskState};
use a2a_forge::{Id, Timestamp};
use smallvec::SmallVec;

use super::table::{Mixer, Slot, Table};
use crate::server::store::{Key, Query, Refusal};

/// Where a task stands in its owner's list: when its status was set, then a count of such times.
pub(super) type Position = (Timestamp, u64);

pub(super) struct Index<T> {
    slots: Vec<Option<Entry<T>>>,
    free: Vec<Slot>,
    tasks: Table,
    contexts: Table,
    receipts: Table,
    owners: BTreeMap<Arc<str>, Owner>,
    /// The finished tasks of all owners, the oldest first.
    finished: VecDeque<Slot>,
    /// For the ids that callers choose.
    hasher: RandomState,
}

#[derive(Default)]
struct Owner {
    name: Arc<str>,
    tasks: usize,
    /// One list for each state, so that neither a filter nor its total needs a scan.
    lists: Vec<(TaskState, BTreeMap<Position, Slot>)>,
    updates: u64,
}

struct Entry<T> {
    value: T,
    owner: Arc<str>,
    id: Id,
    context: Hashed,
    receipts: SmallVec<Hashed, 1>,
    state: TaskState,
    position: Position,
    is_listed: bool,
}

/// An id that a caller chose, with the hash of it and its owner.
#[derive(PartialEq)]
pub(super) struct Hashed(u32, Id);

fn task_hash(id: &Id) -> u32 {
    let mut mixer = Mixer::default();
    mixer.write(id.as_bytes());
    mixer.finish() as u32
}

impl Owner {
    fn list(&mut self, state: &TaskState) -> &mut BTreeMap<Position, Slot> {
        let index = self.lists.iter().position(|(known, _)| known == state).unwrap_or_else(|| {
            self.lists.push((state.clone(), BTreeMap::new()));
            self.lists.len() - 1
        });
        &mut self.lists[index].1
    }

    fn next_position(&mut self, task: &Task) -> Position {
        self.updates += 1;
        (task.status.as_ref().and_then(|status| status.timestamp).unwrap_or_default(), self.updates)
    }
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        let (slots, free, tasks, contexts, receipts, owners, finished, hasher) = Default::default();
        Self { slots, free, tasks, contexts, receipts, owners, finished, hasher }
    }
}

impl<T: Clone> Index<T> {
    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    fn hashed(&self, owner: &str, id: &Id) -> Hashed {
        Hashed(self.hasher.hash_one((owner, id)) as u32, id.clone())
    }

    /// The owner's entries among some slots.
    fn owned(
        &self,
        owner: &str,
        slots: impl Iterator<Item = Slot>,
    ) -> impl Iterator<Item = (Slot, &Entry<T>)> {
        let entries = slots.filter_map(|slot| Some((slot, self.slots[slot as usize].as_ref()?)));
        entries.filter(move |(_, entry)| *entry.owner == *owner)
    }

    pub fn get(&self, key: Key) -> Option<(Slot, T)> {
        let mut entries = self.owned(key.owner, self.tasks.get(task_hash(key.id)));
        let (slot, entry) = entries.find(|(_, entry)| entry.id == *key.id)?;
        Some((slot, entry.value.clone()))
    }

    pub fn has_context(&self, owner: &str, context: &Id) -> bool {
        let context = self.hashed(owner, context);
        self.owned(owner, self.contexts.get(context.0)).any(|(_, entry)| entry.context == context)
    }

    /// The receipt for a message, unless a task has it already.
    pub fn receipt(&self, owner: &str, id: &Id) -> Result<Hashed, Refusal> {
        let receipt = self.hashed(owner, id);
        let mut entries = self.owned(owner, self.receipts.get(receipt.0));
        match entries.find(|(_, entry)| entry.receipts.contains(&receipt)) {
            Some((_, entry)) => Err(Refusal::Repeated(entry.id.clone())),
            None => Ok(receipt),
        }
    }

    pub fn insert(&mut self, owner: &str, task: &Task, receipt: Option<Hashed>, value: T) {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as Slot - 1
        });
        let context = self.hashed(owner, &task.context_id);
        self.tasks.insert(task_hash(&task.id), slot);
        self.contexts.insert(context.0, slot);
        receipt.iter().for_each(|receipt| self.receipts.insert(receipt.0, slot));

        let owner = match self.owners.get_mut(owner) {
            Some(known) => known,
            None => {
                let name = Arc::<str>::from(owner);
                self.owners.entry(name.clone()).or_insert(Owner { name, ..Owner::default() })
            }
        };
        let (state, position) = (task.state(), owner.next_position(task));
        owner.tasks += 1;
        owner.list(&state).insert(position, slot);
        self.slots[slot as usize] = Some(Entry {
            value,
            owner: owner.name.clone(),
            id: task.id.clone(),
            context,
            receipts: receipt.into_iter().collect(),
            state,
            position,
            is_listed: true,
        });
    }

    pub fn add_receipt(&mut self, slot: Slot, receipt: Hashed) {
        if let Some(entry) = &mut self.slots[slot as usize] {
            self.receipts.insert(receipt.0, slot);
            entry.receipts.push(receipt);
        }
    }

    /// Takes note of a task's new status.
    pub fn update(&mut self, slot: Slot, task: &Task, is_listed: bool) {
        let Some(entry) = &mut self.slots[slot as usize] else { return };
        let Some(owner) = self.owners.get_mut(&entry.owner) else { return };
        owner.list(&entry.state).remove(&entry.position);
        (entry.state, entry.position) = (task.state(), owner.next_position(task));
        entry.is_listed = is_listed;
        if is_listed {
            owner.list(&entry.state).insert(entry.position, slot);
        }
        if entry.state.is_terminal() {
            self.finished.push_back(slot);
        }
    }

    /// Removes the task that finished first, if `is_due` says so of the time at which it did.
    pub fn evict(&mut self, is_due: impl FnOnce(Timestamp) -> bool) -> Option<T> {
        let slot = *self.finished.front()?;
        let entry = self.slots[slot as usize].take_if(|entry| is_due(entry.position.0))?;
        self.finished.pop_front();
        self.free.push(slot);
        self.tasks.remove(task_hash(&entry.id), slot);
        self.contexts.remove(entry.context.0, slot);
        entry.receipts.iter().for_each(|receipt| self.receipts.remove(receipt.0, slot));
        let owner = self.owners.get_mut(&entry.owner)?;
        owner.list(&entry.state).remove(&entry.position);
        owner.tasks -= 1;
        if owner.tasks == 0 {
            self.owners.remove(&entry.owner);
        }
        Some(entry.value)
    }

    /// One more than a page of the tasks that stand before `end`, and the total on all pages.
    pub fn list(&self, owner: &str, query: &Query, end: Position) -> (Vec<(Position, T)>, usize) {
        let Some(owner) = self.owners.get(owner) else { return Default::default() };
        let start = (query.since.unwrap_or_default(), 0);
        let is_wanted = |state: &TaskState| query.state.is_none_or(|wanted| wanted == state);
        let (mut found, mut total) = (Vec::new(), 0);
        if let Some(context) = query.context {
            let context = self.hashed(&owner.name, context);
            let entries = self.owned(&owner.name, self.contexts.get(context.0)).map(|it| it.1);
            found.extend(entries.filter(|entry| entry.is_listed && entry.context == context));
            found.retain(|entry| is_wanted(&entry.state) && entry.position >= start);
            total = found.len();
            found.retain(|entry| entry.position < end);
        } else {
            for (_, list) in owner.lists.iter().filter(|(state, _)| is_wanted(state)) {
                total += query.since.map_or(list.len(), |_| list.range(start..).count());
                let latest = list.range(start..end.max(start)).rev().take(query.size + 1);
                found.extend(latest.filter_map(|(_, &slot)| self.slots[slot as usize].as_ref()));
            }
        }
        if found.len() > query.size {
            found.select_nth_unstable_by_key(query.size, |entry| Reverse(entry.position));
            found.truncate(query.size + 1);
        }
        found.sort_unstable_by_key(|entry| Reverse(entry.position));
        (found.into_iter().map(|entry| (entry.position, entry.value.clone())).collect(), total)
    }
}
