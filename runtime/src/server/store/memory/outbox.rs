//! The webhooks of the memory store, each with its queue.

use std::collections::{BTreeMap, VecDeque};
use std::future::ready;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use a2a_forge::Id;
use a2a_forge::openwop::server::PushConfig;
use a2a_forge::v1::StreamResponse;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Kept, MemoryStore};
use crate::server::store::change::is_chunk;
use crate::server::store::outbox::MAX_WEBHOOKS;
use crate::server::store::{Key, Outbox, Parcel, Refusal, Stored, Verdict, Webhook};

#[derive(Default)]
pub(super) struct Schedule {
    /// The queues whose head waits to be claimed, by when it is due and by their ticket.
    due: Mutex<BTreeMap<(Instant, i64), Weak<Kept>>>,
    /// Numbers both queues and events.
    counter: AtomicI64,
    pub bytes: Arc<AtomicUsize>,
    bell: Notify,
}

/// Unless it is empty, it is either on the schedule or claimed.
pub(super) struct Queue {
    webhook: Webhook,
    ticket: i64,
    letters: VecDeque<Arc<Letter>>,
    failures: u32,
}

/// It counts towards the store's size for as long as any queue has it.
struct Letter {
    event: Bytes,
    is_chunk: bool,
    sequence: i64,
    total: Arc<AtomicUsize>,
}

impl Drop for Letter {
    fn drop(&mut self) {
        self.total.fetch_sub(self.event.len(), Relaxed);
    }
}

impl Schedule {
    pub fn queue(&self, webhook: Webhook) -> Queue {
        let ticket = self.counter.fetch_add(1, Relaxed);
        Queue { webhook, ticket, letters: VecDeque::new(), failures: 0 }
    }

    pub fn post(&self, kept: &Arc<Kept>, queues: &mut [Queue], event: &StreamResponse) {
        if queues.is_empty() {
            return;
        }
        let letter = Arc::new(Letter {
            event: event.to_json().into_boxed_slice().into(),
            is_chunk: is_chunk(event),
            sequence: self.counter.fetch_add(1, Relaxed),
            total: self.bytes.clone(),
        });
        self.bytes.fetch_add(letter.event.len(), Relaxed);
        for queue in queues {
            queue.letters.push_back(letter.clone());
            if queue.letters.len() == 1 {
                self.enter(kept, queue.ticket, Duration::ZERO);
            }
        }
    }

    fn enter(&self, kept: &Arc<Kept>, ticket: i64, pause: Duration) {
        self.due.lock().insert((Instant::now() + pause, ticket), Arc::downgrade(kept));
        self.bell.notify_one();
    }

    fn next_due(&self) -> Option<(i64, Weak<Kept>)> {
        let mut due = self.due.lock();
        let first = due.first_entry().filter(|first| first.key().0 <= Instant::now())?;
        Some((first.key().1, first.remove()))
    }
}

/// The head of a queue, unless the queue or its task has gone.
fn parcel((ticket, kept): (i64, Weak<Kept>)) -> Option<Parcel> {
    let kept = kept.upgrade()?;
    let live = kept.live.lock();
    let Queue { webhook, letters, failures, .. } =
        live.queues.iter().find(|queue| queue.ticket == ticket)?;
    let Letter { ref event, is_chunk, sequence, .. } = **letters.front()?;
    let (webhook, event, failures) = (webhook.clone(), event.clone(), *failures);
    Some(Parcel { webhook, event, is_chunk, sequence, failures, ticket })
}

impl MemoryStore {
    fn add_webhook_now(&self, webhook: Webhook) -> Result<(), Refusal> {
        let kept = self.find(webhook.key())?;
        let queues = &mut kept.live.lock().queues;
        match queues.iter().position(|queue| queue.webhook.id() == webhook.id()) {
            Some(known) => (queues[known].webhook, queues[known].failures) = (webhook, 0),
            None if queues.len() >= MAX_WEBHOOKS => return Err(Refusal::Crowded),
            None => queues.push(self.shared.schedule.queue(webhook)),
        }
        Ok(())
    }

    fn settle_now(&self, parcel: &Parcel, verdict: Verdict) -> Option<()> {
        let kept = self.find(parcel.webhook.key()).ok()?;
        let mut live = kept.live.lock();
        let queue = live.queues.iter_mut().find(|queue| queue.ticket == parcel.ticket)?;
        match verdict {
            Verdict::Done => drop(queue.letters.pop_front()),
            Verdict::GiveUp => queue.letters.clear(),
            Verdict::Retry(_) | Verdict::Postpone(_) => {}
        }
        let (failures, pause) = verdict.after(queue.failures);
        queue.failures = failures;
        (!queue.letters.is_empty()).then(|| self.shared.schedule.enter(&kept, queue.ticket, pause))
    }
}

impl Outbox for MemoryStore {
    fn add_webhook(&self, webhook: Webhook) -> Stored<'_, ()> {
        Box::pin(ready(self.add_webhook_now(webhook)))
    }

    fn webhooks<'a>(&'a self, key: Key<'a>) -> Stored<'a, Vec<PushConfig>> {
        let configs = |kept: Arc<Kept>| {
            kept.live.lock().queues.iter().map(|queue| queue.webhook.config.clone()).collect()
        };
        Box::pin(ready(self.find(key).map(configs)))
    }

    fn remove_webhook<'a>(&'a self, key: Key<'a>, id: &'a Id) -> Stored<'a, ()> {
        let remove = |kept: Arc<Kept>| kept.live.lock().queues.retain(|it| it.webhook.id() != id);
        Box::pin(ready(self.find(key).map(remove)))
    }

    fn claim(&self, most: usize) -> Stored<'_, Vec<Parcel>> {
        let due = std::iter::from_fn(|| self.shared.schedule.next_due());
        Box::pin(ready(Ok(due.filter_map(parcel).take(most).collect())))
    }

    fn settle(&self, parcel: Parcel, verdict: Verdict) -> Stored<'_, ()> {
        self.settle_now(&parcel, verdict);
        Box::pin(ready(Ok(())))
    }

    fn bell(&self) -> &Notify {
        &self.shared.schedule.bell
    }
}
