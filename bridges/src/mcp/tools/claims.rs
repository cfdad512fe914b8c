//! Which call waits on a task or stands for a request, so that others can reach or replace it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// A token for each key that is claimed. Clones are the same.
#[derive(Clone)]
pub(super) struct Claims<K>(Arc<Mutex<HashMap<K, Arc<CancellationToken>>>>);

/// Lasts until it is dropped, or its key is claimed again.
pub(super) struct Claim<K: Hash + Eq> {
    all: Claims<K>,
    pub key: K,
    pub token: Arc<CancellationToken>,
}

impl<K: Clone + Hash + Eq> Claims<K> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn claim(&self, key: &K) -> Claim<K> {
        let token = Arc::new(CancellationToken::new());
        self.0.lock().insert(key.clone(), token.clone());
        Claim { all: self.clone(), key: key.clone(), token }
    }

    pub fn cancel(&self, key: &K) {
        self.0.lock().get(key).inspect(|token| token.cancel());
    }
}

impl<K: Hash + Eq> Claim<K> {
    pub fn is_latest(&self) -> bool {
        self.is_in(&self.all.0.lock())
    }

    fn is_in(&self, all: &HashMap<K, Arc<CancellationToken>>) -> bool {
        all.get(&self.key).is_some_and(|token| Arc::ptr_eq(token, &self.token))
    }
}

impl<K: Hash + Eq> Drop for Claim<K> {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        if self.is_in(&all) {
            all.remove(&self.key);
        }
    }
}
