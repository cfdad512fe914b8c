//! Empties the outbox. Each receiver has a lane of its own, so one that is dead delays no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::courier::{Courier, TIMEOUT};
use crate::server::store::{CLAIM, Parcel, Refusal, Storage, Verdict};

/// The deliveries to one origin at once.
const LANE_WIDTH: usize = 16;
/// The parcels in one lane, with those that wait. Any more go back to the store.
const LANE_LENGTH: usize = 64;
/// Nothing more is claimed while the lanes have this many parcels, or this many bytes.
const MAX_PARCELS: usize = 4096;
const MAX_BYTES: usize = 256 << 20;
const CLAIMED_AT_ONCE: usize = 64;
/// How long a parcel waits in its lane, which leaves it the time to be delivered within its claim.
const WAIT: Duration = Duration::from_secs((CLAIM.as_secs() - TIMEOUT.as_secs()) / 2);
/// How often to look for retries, and for what a dead replica has left.
const POLL: Duration = Duration::from_millis(500);

struct Lane {
    places: Semaphore,
    /// When the receiver last took an event, or else when the lane was opened.
    heard: Mutex<Instant>,
}

impl Lane {
    fn new() -> Arc<Self> {
        Arc::new(Self { places: Semaphore::new(LANE_WIDTH), heard: Mutex::new(Instant::now()) })
    }

    /// The longer a receiver is silent, the less its backlog costs the store.
    fn postpone(&self) -> Verdict {
        let silence = self.heard.lock().elapsed().min(Duration::from_secs(60));
        Verdict::Postpone((silence + Duration::from_secs(2)).mul_f64(0.1 + 0.9 * fastrand::f64()))
    }

    /// `None` if no attempt could be made.
    async fn pass(
        &self,
        store: &dyn Storage,
        courier: &Courier,
        parcel: &Parcel,
    ) -> Option<Verdict> {
        let waits = self.places.available_permits() == 0;
        let _place = timeout(WAIT, self.places.acquire()).await.ok()?;
        // The webhook may have been deleted or replaced in the meantime.
        if waits
            && !store.webhooks(parcel.webhook.key()).await.ok()?.contains(&parcel.webhook.config)
        {
            return None;
        }
        let Some(body) = body(store, parcel).await.ok()? else { return Some(Verdict::Done) };
        let verdict = courier.deliver(parcel, body).await;
        if verdict == Verdict::Done {
            *self.heard.lock() = Instant::now();
        }
        Some(verdict)
    }
}

/// Delivers until `ended`, and then for as long as something is due.
pub(in crate::server) async fn deliver(
    store: Arc<dyn Storage>,
    courier: Arc<Courier>,
    ended: CancellationToken,
) {
    let mut lanes = HashMap::<String, Arc<Lane>>::new();
    let (mut deliveries, mut bytes) = (JoinSet::new(), 0);
    loop {
        while let Some(done) = deliveries.try_join_next() {
            bytes -= done.unwrap_or(0);
        }
        lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        let (is_over, mut parcels) = (ended.is_cancelled() && deliveries.is_empty(), Vec::new());
        if deliveries.len() < MAX_PARCELS && bytes < MAX_BYTES {
            parcels = store.claim(CLAIMED_AT_ONCE).await.unwrap_or_default();
        }
        if is_over && parcels.is_empty() {
            return;
        }
        let has_more = parcels.len() == CLAIMED_AT_ONCE;
        for parcel in parcels {
            let lane = lanes.entry(origin(&parcel)).or_insert_with(Lane::new);
            let later = lane.postpone();
            let lane = (Arc::strong_count(lane) <= LANE_LENGTH).then(|| lane.clone());
            let (store, courier, size) = (store.clone(), courier.clone(), parcel.event.len());
            bytes += size;
            deliveries.spawn(async move {
                let verdict = match lane {
                    Some(lane) => lane.pass(&*store, &courier, &parcel).await,
                    None => None,
                };
                // If this fails the claim lapses, and the event is delivered again.
                let _ = store.settle(parcel, verdict.unwrap_or(later)).await;
                size
            });
        }
        tokio::select! {
            () = tokio::task::yield_now(), if has_more => {}
            () = store.bell().notified() => {}
            () = sleep(POLL) => {}
            () = ended.cancelled(), if deliveries.is_empty() => {}
            Some(done) = deliveries.join_next(), if ended.is_cancelled() => bytes -= done.unwrap_or(0),
        }
    }
}

fn origin(parcel: &Parcel) -> String {
    let uri = parcel.webhook.config.public().url.parse::<http::Uri>().unwrap_or_default();
    uri.authority().map(|authority| authority.as_str().to_ascii_lowercase()).unwrap_or_default()
}

/// What to send, if anything. A receiver of A2A 0.3 expects the whole task, so it gets no chunk.
async fn body(store: &dyn Storage, parcel: &Parcel) -> Result<Option<Bytes>, Refusal> {
    Ok(match (parcel.webhook.is_legacy, parcel.is_chunk) {
        (false, _) => Some(parcel.event.clone()),
        (true, true) => None,
        (true, false) => legacy(&store.load(parcel.webhook.key()).await?.task),
    })
}

#[cfg(feature = "legacy")]
fn legacy(task: &a2a_forge::v1::Task) -> Option<Bytes> {
    a2a_forge::legacy::to_json(task).ok().map(|converted| converted.value.into())
}

#[cfg(not(feature = "legacy"))]
fn legacy(_: &a2a_forge::v1::Task) -> Option<Bytes> {
    None
}
