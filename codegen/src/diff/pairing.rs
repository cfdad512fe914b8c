//! Tells which item of the new proto continues which item of the old one.

use std::collections::HashMap;
use std::hash::Hash;

pub(super) struct Pairing<T> {
    pub both: Vec<(T, T)>,
    pub removed: Vec<T>,
    pub added: Vec<T>,
}

impl<T> Pairing<T> {
    /// Nothing is paired yet.
    pub fn new(old: impl IntoIterator<Item = T>, new: impl IntoIterator<Item = T>) -> Self {
        Self { both: Vec::new(), removed: Vec::from_iter(old), added: Vec::from_iter(new) }
    }

    /// Pairs those that are left and have the same key. A key that several share pairs none.
    pub fn by<K: Eq + Hash>(self, key: impl Fn(&T) -> Option<K>) -> Self {
        self.by_sides(&key, &key)
    }

    /// Like [`Self::by`], with a key of its own for each side.
    pub fn by_sides<K: Eq + Hash>(
        self,
        old_key: impl Fn(&T) -> Option<K>,
        new_key: impl Fn(&T) -> Option<K>,
    ) -> Self {
        let (olds, news) = (positions(&self.removed, &old_key), positions(&self.added, new_key));
        let mut added: Vec<_> = self.added.into_iter().map(Some).collect();
        let (mut both, mut removed) = (self.both, Vec::new());
        for old in self.removed {
            let position = old_key(&old).and_then(|key| olds[&key].and(*news.get(&key)?));
            match position.and_then(|position| added[position].take()) {
                Some(new) => both.push((old, new)),
                None => removed.push(old),
            }
        }
        Self { both, removed, added: added.into_iter().flatten().collect() }
    }
}

/// Where each key is, or `None` if it is in several places.
fn positions<T, K: Eq + Hash>(
    items: &[T],
    key: impl Fn(&T) -> Option<K>,
) -> HashMap<K, Option<usize>> {
    let mut positions = HashMap::new();
    for (position, key) in items.iter().enumerate().filter_map(|(at, item)| Some((at, key(item)?)))
    {
        positions.entry(key).and_modify(|known| *known = None).or_insert(Some(position));
    }
    positions
}
