//! The store's side of each call of the engine.

use std::sync::Arc;
use std::time::Duration;

use a2a_forge::v1::{AgentCard, StreamResponse, Task, TaskState};
use a2a_forge::{Id, Json};
use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::driver::Statement;
use super::plan::RECEIPTS;
use super::rows::{Entry, kind};
use super::value::values;
use super::work::{Amendment, Creation, Work};
use super::writer::Order;
use super::{Sql, outbox};
use crate::server::feed::Watcher;
use crate::server::store::{
    Author, Change, Digest, Key, Opening, Orphan, Page, Query, Record, Refusal, Storage, Stored,
    Turn,
};

static PUT_FILE: Statement = Statement {
    parameters: "key bytea, context bytea, body bytea",
    sql: "INSERT INTO a2a_files VALUES (:key, :context, {now}, :body) ON CONFLICT (key)
          DO UPDATE SET context = excluded.context, since = excluded.since, body = excluded.body",
};
static FILE: Statement =
    Statement { parameters: "key bytea", sql: "SELECT body FROM a2a_files WHERE key = :key" };

fn entries(events: &[StreamResponse], saved: Option<Json>, origin: Option<Bytes>) -> Vec<Entry> {
    let saved = saved.map(|saved| Entry::new(kind::SAVED, saved.as_str().to_owned()));
    let origin = origin.map(|origin| Entry::new(kind::ORIGIN, origin));
    events.iter().map(Entry::of).chain(saved).chain(origin).collect()
}

fn receipt(owner: &str, id: &Id) -> Digest {
    Key { owner, id }.digest()
}

impl Storage for Sql {
    fn create<'a>(&'a self, owner: &'a str, opening: Opening<'a>) -> Stored<'a, ()> {
        Box::pin(async move {
            let Record { task, skill, saved, origin, .. } = opening.record;
            // The copy becomes this replica's own, so its first change need not make another.
            let events = vec![Task::clone(&task).into()];
            let creation = Creation {
                key: Key { owner, id: &task.id }.digest(),
                context: Key { owner, id: &task.context_id }.digest(),
                principal: owner.into(),
                id: task.id.clone(),
                skill,
                entries: entries(&events, saved, origin),
                events,
                receipt: opening.receipt.map(|id| receipt(owner, id)),
                webhook: opening.webhook.map(|it| outbox::add(&it, Some(0))).transpose()?,
            };
            self.write(Order::new(Work::Create(Box::new(creation)))).await.map(drop)
        })
    }

    fn commit<'a>(&'a self, key: Key<'a>, change: Change<'a>) -> Stored<'a, Option<Arc<Task>>> {
        let Change { author, events, saved, origin, receipt: id } = change;
        let (key, receipt, is_awaited) =
            (key.digest(), id.map(|id| receipt(key.owner, id)), saved.is_some());
        let entries = entries(&events, saved, origin);
        let order =
            Order::new(Work::Amend(Amendment { key, author, events, entries, receipt, serial: 0 }));
        Box::pin(async move {
            match author {
                Author::Handler(turn) if !is_awaited => {
                    if self.shared.lives.get(key).is_some_and(|live| live.has_left(turn)) {
                        return Err(Refusal::Stale);
                    }
                    self.write_behind(order).await.map(|()| None)
                }
                _ => Ok(self.write(order).await?.task),
            }
        })
    }

    fn load<'a>(&'a self, key: Key<'a>) -> Stored<'a, Record> {
        Box::pin(self.shared.load(key.digest()))
    }

    fn check_receipt<'a>(&'a self, owner: &'a str, id: &'a Id) -> Stored<'a, ()> {
        Box::pin(async move {
            let mut rows = self.shared.query(RECEIPTS.with(values![receipt(owner, id)])).await?;
            let Some(mut row) = rows.pop() else { return Ok(()) };
            row.digest()?;
            Err(Refusal::Repeated(row.text()?))
        })
    }

    fn watch<'a>(&'a self, key: Key<'a>, watcher: Watcher) -> Stored<'a, TaskState> {
        Box::pin(async move {
            // It is entered before it is read, so that no notice is missed in between.
            let key = key.digest();
            let live = self.shared.lives.enter(key);
            self.shared.catch_up(&[key]).await?;
            live.watch(watcher)
        })
    }

    fn follow<'a>(&'a self, key: Key<'a>, watcher: Watcher) -> Stored<'a, TaskState> {
        match self.shared.lives.get(key.digest()).filter(|live| live.is_running()) {
            Some(live) => Box::pin(async move { live.watch(watcher) }),
            None => self.watch(key, watcher),
        }
    }

    fn hold<'a>(&'a self, key: Key<'a>, turn: Turn) -> BoxFuture<'a, ()> {
        let (key, lives) = (key.digest(), &self.shared.lives);
        let live = lives.enter(key);
        if !live.has_reached(turn) {
            lives.suspect([key]);
        }
        Box::pin(async move { live.left(turn).await })
    }

    fn list<'a>(&'a self, owner: &'a str, query: Query<'a>) -> Stored<'a, Page> {
        Box::pin(self.shared.list(owner, query))
    }

    fn put_file<'a>(&'a self, key: Key<'a>, context: &'a Id, bytes: Bytes) -> Stored<'a, ()> {
        let values = values![key.digest(), Key { id: context, ..key }.digest(), bytes];
        Box::pin(async move { self.run(PUT_FILE.with(values)).await.map(drop) })
    }

    fn file<'a>(&'a self, key: Key<'a>) -> Stored<'a, Bytes> {
        Box::pin(async move {
            let mut rows = self.shared.query(FILE.with(values![key.digest()])).await?;
            rows.pop().ok_or(Refusal::Missing)?.bytes()
        })
    }

    fn tidy(&self, retention: Duration) -> Stored<'_, ()> {
        Box::pin(self.expire(retention))
    }

    fn dedicate(&self, card: &AgentCard) -> Result<Option<String>, Refusal> {
        self.keep_for(card)
    }

    fn is_durable(&self) -> bool {
        true
    }

    fn orphans(&self) -> Stored<'_, Vec<Orphan>> {
        Box::pin(self.find_orphans())
    }

    fn outage(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.shared.outage.notified())
    }
}
