//! The writes that a replica asks its writer for.

use a2a_forge::Id;
use a2a_forge::v1::StreamResponse;

use super::driver::Step;
use super::rows::Entry;
use crate::server::store::{Author, Digest};

/// One write. It stays as it is until it is committed, so that it can be decided again.
pub(super) enum Work {
    Create(Box<Creation>),
    Amend(Amendment),
    /// Deletes a task that has finished.
    Expire(Digest),
    /// Steps that need no decision, with the task whose rows they change. They run after the others.
    Run(Option<Digest>, Vec<Step>),
}

pub(super) struct Creation {
    pub key: Digest,
    pub context: Digest,
    pub principal: String,
    pub id: Id,
    pub skill: Id,
    /// The task, as its first event.
    pub events: Vec<StreamResponse>,
    pub entries: Vec<Entry>,
    pub receipt: Option<Digest>,
    /// The step that adds its webhook.
    pub webhook: Option<Step>,
}

pub(super) struct Amendment {
    pub key: Digest,
    pub author: Author,
    pub events: Vec<StreamResponse>,
    pub entries: Vec<Entry>,
    pub receipt: Option<Digest>,
    /// Its place among all the writes of this replica.
    pub serial: i64,
}

impl Work {
    /// The task to lock. A group locks all its tasks first and in order, so replicas that go on to
    /// those tasks' other rows do not deadlock.
    pub fn key(&self) -> Option<Digest> {
        match self {
            Self::Create(creation) => Some(creation.key),
            Self::Amend(Amendment { key, .. }) | Self::Expire(key) => Some(*key),
            Self::Run(key, _) => *key,
        }
    }

    pub fn receipt(&self) -> Option<Digest> {
        match self {
            Self::Create(creation) => creation.receipt,
            Self::Amend(amendment) => amendment.receipt,
            Self::Expire(_) | Self::Run(..) => None,
        }
    }

    /// Whether it is the holder's, and so must wait out an outage.
    pub fn is_holders(&self) -> bool {
        matches!(self, Self::Amend(amendment) if amendment.is_holders())
    }

    pub fn bytes(&self) -> usize {
        let entries = match self {
            Self::Create(creation) => &creation.entries,
            Self::Amend(amendment) => &amendment.entries,
            Self::Expire(_) => return 0,
            Self::Run(_, steps) => return steps.iter().map(Step::bytes).sum(),
        };
        entries.iter().map(|entry| entry.body.len()).sum()
    }
}

impl Amendment {
    pub fn is_holders(&self) -> bool {
        matches!(self.author, Author::Handler(_) | Author::Outcome { .. } | Author::Leaver(_))
    }
}
