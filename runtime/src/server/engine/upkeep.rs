//! What a server does with no request: recovery, retention and push.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use super::Engine;
use crate::server::push;
use crate::server::store::{Author, Change, Key, Orphan};

const RECOVERY_INTERVAL: Duration = Duration::from_secs(1);
/// Retention is applied each tenth of its length, within these bounds.
const TIDY_INTERVAL: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(60)];

impl Engine {
    /// Starts the upkeep, the first time that it is called inside a tokio runtime.
    pub fn wake(self: &Arc<Self>) {
        if self.woken.is_completed() {
            return;
        }
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        self.woken.call_once(|| {
            let closing = || self.lifecycle.closing.clone();
            runtime.spawn(closing().run_until_cancelled_owned(tidy(Arc::downgrade(self))));
            if self.store.is_durable() {
                runtime.spawn(recover(Arc::downgrade(self)));
            }
            if let Some(courier) = &self.courier {
                let deliveries = push::deliver(
                    self.store.clone(),
                    courier.clone(),
                    self.lifecycle.ended.clone(),
                );
                runtime.spawn(self.lifecycle.chores.track_future(deliveries));
            }
        });
    }

    /// Takes over one orphan, unless another replica is quicker.
    async fn adopt(self: &Arc<Self>, orphan: Orphan) -> Option<()> {
        let token = self.lifecycle.admit().ok()?;
        let key = Key { owner: &orphan.owner, id: &orphan.task };
        self.store.commit(key, Change::new(Author::Heir(orphan.turn), Vec::new())).await.ok()?;
        let engine = self.clone();
        tokio::spawn(async move { (engine.inherit(orphan).await, token) });
        Some(())
    }
}

/// A failure is logged by the store, and the next round tries again.
async fn tidy(engine: Weak<Engine>) {
    while let Some((store, retention)) =
        engine.upgrade().map(|it| (it.store.clone(), it.limits.retention))
    {
        let _ = store.tidy(retention).await;
        drop(store);
        sleep((retention / 10).clamp(TIDY_INTERVAL[0], TIDY_INTERVAL[1])).await;
    }
}

async fn recover(engine: Weak<Engine>) {
    while let Some(engine) = engine.upgrade().filter(|it| !it.lifecycle.closing.is_cancelled()) {
        let orphans = engine.store.orphans().await.unwrap_or_default();
        let adopted = join_all(orphans.into_iter().map(|orphan| engine.adopt(orphan))).await;
        drop(engine);
        if !adopted.iter().any(Option::is_some) {
            sleep(RECOVERY_INTERVAL).await;
        }
    }
}
