//! The events that wait to be pushed.

use std::time::Duration;

use a2a_forge::openwop::server::PushConfig;
use a2a_forge::{Id, Secret};
use bytes::Bytes;
use tokio::sync::Notify;

use super::{Key, Stored};

/// The most push configs of one task.
pub(super) const MAX_WEBHOOKS: usize = 16;

/// How long a parcel belongs to the replica that claimed it.
pub(in crate::server) const CLAIM: Duration = Duration::from_secs(30);

/// An event joins the queue of each of its task's webhooks in the commit that stores it. Only the
/// head of a queue is ever handed out, which keeps the order.
pub(in crate::server) trait Outbox {
    /// Adds a webhook for later events, or replaces the one with its id and keeps that one's queue.
    fn add_webhook(&self, webhook: Webhook) -> Stored<'_, ()>;

    fn webhooks<'a>(&'a self, key: Key<'a>) -> Stored<'a, Vec<PushConfig>>;

    /// Deletes a webhook, if it is there, with its secrets and its queue.
    fn remove_webhook<'a>(&'a self, key: Key<'a>, id: &'a Id) -> Stored<'a, ()>;

    /// Takes some of the parcels that are due, the most overdue first.
    fn claim(&self, most: usize) -> Stored<'_, Vec<Parcel>>;

    fn settle(&self, parcel: Parcel, verdict: Verdict) -> Stored<'_, ()>;

    /// Rung when this replica has made a parcel due.
    fn bell(&self) -> &Notify;
}

#[derive(Clone)]
pub(in crate::server) struct Webhook {
    pub owner: String,
    pub config: PushConfig,
    pub token: Secret,
    /// Whether it was registered over A2A 0.3, and so expects that form.
    pub is_legacy: bool,
}

impl Webhook {
    pub fn id(&self) -> &Id {
        &self.config.public().id
    }

    pub fn key(&self) -> Key<'_> {
        Key { owner: &self.owner, id: &self.config.public().task_id }
    }
}

/// The next event for one webhook.
pub(in crate::server) struct Parcel {
    pub webhook: Webhook,
    /// A `StreamResponse` as JSON.
    pub event: Bytes,
    pub is_chunk: bool,
    /// The event's place among those of its task.
    pub sequence: i64,
    /// The attempts that have failed since the last delivery.
    pub failures: u32,
    /// Names the claim, so that one which has lapsed settles nothing.
    pub(super) ticket: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::server) enum Verdict {
    /// Go on to the next event.
    Done,
    /// The attempt failed: try again after this pause.
    Retry(Duration),
    /// No attempt was made: come back after this pause.
    Postpone(Duration),
    /// Drop all that is queued.
    GiveUp,
}

impl Verdict {
    /// The count of failures after this verdict, and the pause before the next attempt.
    pub(super) fn after(self, failures: u32) -> (u32, Duration) {
        match self {
            Self::Done | Self::GiveUp => (0, Duration::ZERO),
            Self::Retry(pause) => (failures + 1, pause),
            Self::Postpone(pause) => (failures, pause),
        }
    }
}
