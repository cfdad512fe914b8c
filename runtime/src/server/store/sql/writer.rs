//! The one writer of a replica. It commits whatever has gathered in one transaction.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_forge::v1::Task;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::driver::{Connection, Fault, Statement, Step, UNAVAILABLE, within};
use super::plan::{Clock, Effect, Plan};
use super::value::{Row, values};
use super::work::{Amendment, Work};
use super::{Shared, TIMEOUT};
use crate::server::store::{Author, Digest, Refusal, Turn};

/// A lease is renewed this often, and lasts five times as long.
pub(super) const RENEWAL: Duration = Duration::from_secs(3);
const LEASE_MILLISECONDS: i64 = 5 * RENEWAL.as_millis() as i64;

/// A group has at most this many writes and, unless it has only one, this many bytes.
const GROUP: (usize, usize) = (4096, 64 << 20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// How long writes may fail before those who wait for them are told.
const PATIENCE: Duration = Duration::from_secs(3);
const CONFLICTS: usize = 8;

static RENEW: Statement = Statement {
    parameters: "replica int8, lease int8",
    sql: "INSERT INTO a2a_replicas VALUES (:replica, {now} + :lease)
          ON CONFLICT (number) DO UPDATE SET expires = excluded.expires",
};

pub(super) struct Order {
    pub work: Work,
    pub reply: Option<oneshot::Sender<Result<Done, Refusal>>>,
    /// Its share of the queue, if nobody waits for it.
    pub _room: Option<OwnedSemaphorePermit>,
    /// Whether it deletes a secret.
    pub shreds: bool,
}

#[derive(Default)]
pub(super) struct Done {
    pub task: Option<Arc<Task>>,
    pub rows: Vec<Row>,
}

impl Order {
    pub fn new(work: Work) -> Self {
        Self { work, reply: None, _room: None, shreds: false }
    }

    fn answer(&mut self, result: Result<Done, Refusal>) {
        if let Some(reply) = self.reply.take() {
            let _ = reply.send(result);
        }
    }
}

pub(super) struct Writer {
    shared: Arc<Shared>,
    connection: Option<Box<dyn Connection>>,
    queue: VecDeque<Order>,
    clock: Clock,
    serial: i64,
    renewed: Option<Instant>,
    failing_since: Option<Instant>,
    /// The turns that a commit whose answer was lost may have given to this replica.
    in_doubt: Vec<(Digest, Turn)>,
    /// Whether a commit has been sent and not acknowledged.
    is_committing: bool,
}

struct Committed {
    effects: Vec<Result<Effect, Refusal>>,
    extras: Vec<Vec<Row>>,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        let (connection, queue, clock, serial, renewed, failing_since, in_doubt) =
            Default::default();
        Self {
            shared,
            connection,
            queue,
            clock,
            serial,
            renewed,
            failing_since,
            in_doubt,
            is_committing: false,
        }
    }

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        loop {
            if self.queue.is_empty() && self.failing_since.is_none() {
                match timeout(RENEWAL / 3, orders.recv()).await {
                    Ok(Some(order)) => self.enqueue(order),
                    Ok(None) => return,
                    Err(_) if self.is_renewal_due() && !self.shared.lives.is_empty() => {}
                    Err(_) => continue,
                }
            }
            // A write to SQLite never yields, and the thread has other work.
            tokio::task::yield_now().await;
            while let Ok(order) = orders.try_recv() {
                self.enqueue(order);
            }
            let size = self.group_size();
            match self.commit(size).await {
                Ok(committed) => self.finish(committed),
                Err(fault) => {
                    self.fail(&fault);
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    fn enqueue(&mut self, mut order: Order) {
        if let Work::Amend(amendment) = &mut order.work {
            self.serial += 1;
            amendment.serial = self.serial;
        }
        self.queue.push_back(order);
    }

    fn is_renewal_due(&self) -> bool {
        self.renewed.is_none_or(|renewed| renewed.elapsed() >= RENEWAL)
    }

    fn group_size(&self) -> usize {
        let mut bytes = 0;
        let fits = |order: &&Order| {
            let is_first = bytes == 0;
            bytes += order.work.bytes();
            is_first || bytes <= GROUP.1
        };
        self.queue.iter().take(GROUP.0).take_while(fits).count()
    }

    async fn commit(&mut self, size: usize) -> Result<Committed, Fault> {
        // A second for each 4 MiB, on top.
        let bytes: usize = self.queue.range(..size).map(|order| order.work.bytes()).sum();
        let limit = TIMEOUT + Duration::from_secs(bytes as u64 >> 22);
        for _ in 0..CONFLICTS {
            match within(limit, self.try_commit(size)).await {
                Err(Fault::Conflict) => self.in_doubt.clear(),
                result => return result,
            }
        }
        Err(Fault::Conflict)
    }

    /// The connection is put back only if all went well.
    async fn try_commit(&mut self, size: usize) -> Result<Committed, Fault> {
        let mut connection = match self.connection.take().filter(|it| !it.is_closed()) {
            Some(connection) => connection,
            None => self.shared.database.writer().await?,
        };
        let (replica, begun, is_renewal_due) =
            (self.shared.lives.replica, Instant::now(), self.is_renewal_due());
        let group = self.queue.range(..size).map(|order| &order.work);
        let [heads, receipts] = Plan::questions(group.clone());
        let mut rows = connection.run(vec![Step::Begin(replica), heads, receipts]).await?;
        let (receipts, heads) = (rows.pop().unwrap_or_default(), rows.pop().unwrap_or_default());

        let mut plan = Plan::new(replica, &mut self.clock, heads, receipts);
        let effects = group.map(|work| plan.decide(work)).collect();
        let (mut steps, first_extra) = plan.steps();
        // After a failure, only a commit that writes something shows that the store is back.
        let is_needed = plan.changes_tasks() || !self.shared.lives.is_empty();
        let renews = (is_renewal_due && is_needed) || self.failing_since.is_some();
        steps.extend(renews.then(|| RENEW.with(values![replica, LEASE_MILLISECONDS])));
        steps.push(Step::Commit);
        steps.extend(self.queue.range(..size).any(|order| order.shreds).then_some(Step::Shred));

        (self.in_doubt, self.is_committing) = (plan.taken, true);
        let extras = connection.run(steps).await?.split_off(first_extra);
        self.in_doubt.clear();
        self.is_committing = false;
        self.connection = Some(connection);
        self.renewed = renews.then_some(begun).or(self.renewed);
        Ok(Committed { effects, extras })
    }

    fn finish(&mut self, Committed { effects, mut extras }: Committed) {
        let Shared { lives, bell, .. } = &*self.shared;
        if self.failing_since.take().is_some() {
            tracing::warn!("the store can be written again");
            lives.suspect_all();
        }
        for (mut order, effect) in self.queue.drain(..effects.len()).zip(effects) {
            let mut done = Done::default();
            match (&mut order.work, &effect) {
                (Work::Create(creation), Ok(Effect::Stored(head))) => {
                    lives.created(head, mem::take(&mut creation.events));
                }
                (Work::Amend(Amendment { author, events, .. }), Ok(Effect::Stored(head))) => {
                    done.task = lives.amended(head, mem::take(events), author.ends_turn());
                }
                (Work::Amend(amendment), _) => lives.suspect([amendment.key]),
                (_, Ok(Effect::Rows(index))) => done.rows = mem::take(&mut extras[*index]),
                _ => {}
            }
            if matches!(&effect, Ok(Effect::Stored(head)) if head.has_webhooks) {
                bell.notify_one();
            }
            order.answer(effect.map(|_| done));
        }
    }

    /// Refuses what a caller waits for, and keeps what handlers have done for the next try.
    fn fail(&mut self, fault: &Fault) {
        let since = *self.failing_since.get_or_insert_with(|| {
            tracing::error!(%fault, "the store cannot be written");
            Instant::now()
        });
        self.shared.note_trouble();
        let error = if mem::take(&mut self.is_committing) { Refusal::InDoubt } else { UNAVAILABLE };
        self.queue.retain_mut(|order| {
            let is_kept = order.work.is_holders();
            if !is_kept {
                order.answer(Err(error.clone()));
            }
            is_kept
        });
        // No handler runs these, since their senders have been refused.
        for (key, turn) in mem::take(&mut self.in_doubt) {
            let (author, (events, entries, receipt, serial)) =
                (Author::Leaver(turn), Default::default());
            let release = Amendment { key, author, events, entries, receipt, serial };
            self.queue.push_front(Order::new(Work::Amend(release)));
        }
        if since.elapsed() >= PATIENCE {
            self.shared.outage.notify_waiters();
            self.shared.lives.cut_off(self.queue.iter().filter_map(|order| order.work.key()));
        }
    }
}
