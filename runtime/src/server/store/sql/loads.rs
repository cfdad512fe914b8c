//! Reads together the tasks that are asked for together, since a statement costs more than its rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use a2a_forge::Id;
use bytes::Bytes;
use tokio::sync::oneshot;

use super::Shared;
use super::driver::{Statement, UNAVAILABLE};
use super::rows::{Entries, HEADS, Head, kind};
use super::value::Value;
use crate::server::store::{Digest, Record, Refusal};

/// The most tasks in one exchange.
const GROUP: usize = 32;

static ENTRIES: Statement = Statement {
    parameters: "key bytea",
    sql: "SELECT task, kind, sequence, body FROM a2a_tasks t, a2a_entries {and each}
          WHERE t.key = :key AND task = t.number",
};

/// A task that is asked for, and the way back.
pub(super) type Load = (Digest, oneshot::Sender<Result<Arc<Group>, Refusal>>);

pub(super) struct Group {
    /// Each with its skill.
    heads: Vec<Result<(Head, Id), Refusal>>,
    entries: Entries,
}

impl Shared {
    pub async fn load(self: &Arc<Self>, key: Digest) -> Result<Record, Refusal> {
        let (reply, group) = oneshot::channel();
        self.loads.lock().push((key, reply));
        // In a task of its own, since others may depend on it when this caller has gone.
        tokio::spawn(self.clone().load_group());
        group.await.map_err(|_| UNAVAILABLE)??.record(key)
    }

    async fn load_group(self: Arc<Self>) {
        // The other requests that have arrived get their turn first.
        tokio::task::yield_now().await;
        let loads = {
            let mut loads = self.loads.lock();
            let size = loads.len().min(GROUP);
            Vec::from_iter(loads.drain(..size))
        };
        if loads.is_empty() {
            return;
        }
        let group =
            self.read_group(loads.iter().map(|(key, _)| *key).collect()).await.map(Arc::new);
        for (_, reply) in loads {
            let _ = reply.send(group.clone());
        }
    }

    async fn read_group(&self, keys: BTreeSet<Digest>) -> Result<Group, Refusal> {
        let keys = Vec::from_iter(keys.into_iter().map(Value::from));
        // The heads come first, so the entries have all that they count.
        let mut rows = self.read(vec![HEADS.with(keys.clone()), ENTRIES.with(keys)]).await?;
        let entries = Entries::read(rows.pop().unwrap_or_default())?;
        let head = |mut row| Ok((Head::read(&mut row)?, row.text()?));
        Ok(Group { heads: rows.into_iter().flatten().map(head).collect(), entries })
    }
}

impl Group {
    fn record(&self, key: Digest) -> Result<Record, Refusal> {
        let Some((head, skill)) = self.heads.iter().flatten().find(|it| it.0.key == key) else {
            // A head that cannot be read may be this task's.
            let is_sound = self.heads.iter().all(Result::is_ok);
            return Err(if is_sound { Refusal::Missing } else { Refusal::Damaged });
        };
        let notes = || self.entries.of(head.number).take_while(|entry| !entry.is_event());
        let note = |kind| notes().find(|entry| entry.kind == kind).map(|entry| &entry.body);
        let json = |body: &Bytes| str::from_utf8(body).ok()?.parse().ok();
        Ok(Record {
            task: Arc::new(self.entries.task(head.number, head.version)?),
            skill: skill.clone(),
            turn: head.turn,
            saved: note(kind::SAVED).map(|body| json(body).ok_or(Refusal::Damaged)).transpose()?,
            origin: note(kind::ORIGIN).cloned(),
            is_reply: head.is_reply,
        })
    }
}
