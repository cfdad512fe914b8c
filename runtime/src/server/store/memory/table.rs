//! A table from a hash to the slots that have it.
//!
//! It holds no keys, so it stays small enough for the processor's cache, and removing from it reads
//! no task. Whoever looks something up compares the real key.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasherDefault, Hasher};
use std::iter::once_with;

/// The number of a task, which is used again after the task is gone.
pub(super) type Slot = u32;

#[derive(Default)]
pub(super) struct Table {
    /// Nearly every hash has one slot.
    first: HashMap<u32, Slot, BuildHasherDefault<Mixer>>,
    more: BTreeSet<(u32, Slot)>,
}

impl Table {
    pub fn get(&self, hash: u32) -> impl Iterator<Item = Slot> {
        let more = once_with(move || self.more.range((hash, 0)..=(hash, Slot::MAX)));
        self.first.get(&hash).into_iter().chain(more.flatten().map(|(_, slot)| slot)).copied()
    }

    pub fn insert(&mut self, hash: u32, slot: Slot) {
        if *self.first.entry(hash).or_insert(slot) != slot {
            self.more.insert((hash, slot));
        }
    }

    pub fn remove(&mut self, hash: u32, slot: Slot) {
        match self.first.entry(hash) {
            Entry::Occupied(first) if *first.get() == slot => drop(first.remove()),
            _ => drop(self.more.remove(&(hash, slot))),
        }
    }
}

/// A quick hasher, only for values that no caller can choose.
#[derive(Default)]
pub(super) struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_le_bytes(word)));
        self.write_u64(rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::{BTreeSet, Table};

    #[test]
    fn slots_that_share_a_hash_are_all_found() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut table, mut model) = (Table::default(), BTreeSet::new());
        for _ in 0..2000 {
            let (hash, slot) = (random.u32(..3), random.u32(..4));
            if model.insert((hash, slot)) {
                table.insert(hash, slot);
            } else {
                model.remove(&(hash, slot));
                table.remove(hash, slot);
            }
            let mut found =
                Vec::from_iter((0..3).flat_map(|hash| table.get(hash).map(move |it| (hash, it))));
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(model.iter().copied()));
        }
    }
}
