use std::hash::{BuildHasher, RandomState};

use foldhash::HashSet;

use super::REMEMBERED;

/// The runs that ended most recently, in bounded memory, so that their repeats can be ignored.
#[derive(Debug, Default)]
pub(super) struct Ended {
    hasher: RandomState,
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Ended {
    pub fn insert(&mut self, id: &str) {
        if self.newer.len() == REMEMBERED {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(self.hasher.hash_one(id));
    }

    pub fn contains(&self, id: &str) -> bool {
        let fingerprint = self.hasher.hash_one(id);
        self.newer.contains(&fingerprint) || self.older.contains(&fingerprint)
    }
}
