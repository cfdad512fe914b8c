//! Decides a group of writes in memory, so that the database gets one statement for each table.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::{SystemTime, UNIX_EPOCH};

use a2a_forge::Id;
use a2a_forge::v1::TaskStatus;

use super::driver::{Statement, Step};
use super::rows::{Entry, Head, select_head, updated_from};
use super::value::{Row, Value, values};
use super::work::{Amendment, Creation, Work};
use crate::server::store::change::last_status;
use crate::server::store::{Author, Digest, Refusal, Turn};

/// The replica that holds what has been let go of.
const NOBODY: i64 = 0;
const SHARDS: i64 = 16;

static LOCK_HEADS: Statement = Statement {
    parameters: "key bytea",
    sql: select_head!(" FROM a2a_tasks t {and each} WHERE t.key = :key {lock}"),
};
pub(super) static RECEIPTS: Statement = Statement {
    parameters: "key bytea",
    sql: "SELECT r.key, t.id FROM a2a_receipts r, a2a_tasks t {and each}
          WHERE r.key = :key AND t.number = r.task",
};
static INSERT_TASKS: Statement = Statement {
    parameters: "number int8, key bytea, owner bytea, context bytea, state text, updated int8,
                 turn int8, attempt int8, version int8, serial int8, holder int8,
                 has_webhooks int8, principal bytea, id bytea, skill bytea",
    sql: "INSERT INTO a2a_tasks {each}",
};
static UPDATE_TASKS: Statement = Statement {
    parameters: "number int8, state text, updated int8, turn int8, attempt int8, version int8,
                 serial int8, holder int8",
    sql: "UPDATE a2a_tasks AS t SET state = :state, updated = :updated, turn = :turn,
                 attempt = :attempt, version = :version, serial = :serial, holder = :holder
          {from each} WHERE t.number = :number",
};
static INSERT_EVENTS: Statement = Statement {
    parameters: "task int8, kind int8, sequence int8, body bytea",
    sql: "INSERT INTO a2a_entries {each}",
};
static REPLACE_NOTES: Statement = Statement {
    parameters: INSERT_EVENTS.parameters,
    sql: "INSERT INTO a2a_entries {each}
          ON CONFLICT (task, kind, sequence) DO UPDATE SET body = excluded.body",
};
static INSERT_RECEIPTS: Statement =
    Statement { parameters: "key bytea, task int8", sql: "INSERT INTO a2a_receipts {each}" };
static COUNT: Statement = Statement {
    parameters: "owner bytea, state text, shard int8, tasks int8",
    sql: "INSERT INTO a2a_counts AS c {each}
          ON CONFLICT (owner, state, shard) DO UPDATE SET tasks = c.tasks + excluded.tasks",
};
static POST: Statement = Statement {
    parameters: "task int8, latest int8",
    sql: "UPDATE a2a_webhooks AS w SET latest = :latest, due = COALESCE(due, {now})
          {from each} WHERE w.task = :task AND w.latest < :latest",
};

macro_rules! delete {
    ($table:literal, $column:literal) => {
        Statement {
            parameters: "doomed int8",
            sql: concat!("DELETE FROM ", $table, " {using each} WHERE ", $column, " = :doomed"),
        }
    };
}
static DELETE: [Statement; 4] = [
    delete!("a2a_tasks", "number"),
    delete!("a2a_entries", "task"),
    delete!("a2a_receipts", "task"),
    delete!("a2a_webhooks", "task"),
];

/// What a write comes to, once its group is committed.
pub(super) enum Effect {
    /// The head after it.
    Stored(Head),
    /// It was stored by an earlier commit whose answer was lost, or has nothing to show.
    Nothing,
    /// The result of the step that is this far into the extra ones.
    Rows(usize),
}

/// What makes numbers that rise, across the groups of one replica.
#[derive(Default)]
pub(super) struct Clock {
    number: i64,
    updated: i64,
}

impl Clock {
    /// The least number of a task that is made at this time.
    pub fn number_at(time: SystemTime) -> i64 {
        (time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64) << 10
    }

    /// Two replicas rarely pick the same, and the second then tries again.
    fn number(&mut self) -> i64 {
        self.number =
            (self.number + 1).max(Self::number_at(SystemTime::now()) + fastrand::i64(0..1024));
        self.number
    }

    fn updated(&mut self, status: Option<&TaskStatus>) -> i64 {
        let time = updated_from(status.and_then(|status| status.timestamp).unwrap_or_default());
        let is_tie = (time..time.saturating_add(999_999)).contains(&self.updated);
        self.updated = if is_tie { self.updated + 1 } else { time };
        self.updated
    }
}

pub(super) struct Plan<'a> {
    replica: i64,
    clock: &'a mut Clock,
    /// Each task that the group names, and whether the group has amended it.
    heads: HashMap<Digest, (Head, bool)>,
    receipts: HashMap<Digest, Id>,
    tasks: Vec<Value>,
    events: Vec<Value>,
    notes: HashMap<(i64, i64), Entry>,
    new_receipts: Vec<Value>,
    /// In order, so that replicas lock them alike.
    counts: BTreeMap<(Digest, Cow<'static, str>), i64>,
    doomed: Vec<Value>,
    extras: Vec<Step>,
    /// The turns that this replica holds if the group is committed, and did not before.
    pub taken: Vec<(Digest, Turn)>,
}

impl<'a> Plan<'a> {
    /// The two steps whose rows a plan is made from.
    pub fn questions<'w>(group: impl Iterator<Item = &'w Work> + Clone) -> [Step; 2] {
        let distinct = |mut keys: Vec<Digest>| {
            keys.sort_unstable();
            keys.dedup();
            Vec::from_iter(keys.into_iter().map(Value::from))
        };
        [
            LOCK_HEADS.with(distinct(group.clone().filter_map(Work::key).collect())),
            RECEIPTS.with(distinct(group.filter_map(Work::receipt).collect())),
        ]
    }

    /// A row that cannot be read counts as missing, so that it stops only its own task.
    pub fn new(replica: i64, clock: &'a mut Clock, heads: Vec<Row>, receipts: Vec<Row>) -> Self {
        let heads = heads.into_iter().filter_map(|mut row| Head::read(&mut row).ok());
        let receipt = |mut row: Row| Some((row.digest().ok()?, row.text().ok()?));
        let (tasks, events, notes, new_receipts, counts, doomed, extras, taken) =
            Default::default();
        Self {
            replica,
            clock,
            heads: heads.map(|head| (head.key, (head, false))).collect(),
            receipts: receipts.into_iter().filter_map(receipt).collect(),
            tasks,
            events,
            notes,
            new_receipts,
            counts,
            doomed,
            extras,
            taken,
        }
    }

    pub fn decide(&mut self, work: &Work) -> Result<Effect, Refusal> {
        if let Some(first) = work.receipt().and_then(|receipt| self.receipts.get(&receipt)) {
            return Err(Refusal::Repeated(first.clone()));
        }
        let effect = match work {
            Work::Create(creation) => self.create(creation)?,
            Work::Amend(amendment) => self.amend(amendment)?,
            Work::Expire(key) => self.expire(*key)?,
            Work::Run(_, steps) => {
                self.extras.extend_from_slice(steps);
                Effect::Rows(self.extras.len() - 1)
            }
        };
        if let (Some(receipt), Effect::Stored(head)) = (work.receipt(), &effect) {
            self.receipts.insert(receipt, head.id.clone());
            self.new_receipts.extend(values![receipt, head.number]);
        }
        Ok(effect)
    }

    fn create(&mut self, creation: &Creation) -> Result<Effect, Refusal> {
        let Creation { key, context, principal, id, skill, events, entries, webhook, .. } =
            creation;
        if self.heads.contains_key(key) {
            return Err(Refusal::Repeated(id.clone()));
        }
        let status = last_status(events);
        let mut head = Head {
            key: *key,
            number: self.clock.number(),
            owner: Digest::of(&[principal]),
            state: status.map(|status| status.state.clone()).unwrap_or_default(),
            is_reply: false,
            updated: self.clock.updated(status),
            turn: Turn::default(),
            version: 0,
            serial: 0,
            holder: Some(self.replica),
            has_webhooks: webhook.is_some(),
            id: id.clone(),
        };
        self.append(&mut head, entries);
        self.count(&head, 1);
        self.tasks.extend(values![
            head.number,
            *key,
            head.owner,
            *context,
            head.list(),
            head.updated
        ]);
        self.tasks.extend(values![head.turn.number, head.turn.attempt, head.version, head.serial]);
        self.tasks.extend(values![head.holder, i64::from(head.has_webhooks)]);
        self.tasks.extend(values![principal.as_str(), id.as_str(), skill.as_str()]);
        self.extras.extend(webhook.clone());
        self.taken.push((*key, head.turn));
        self.heads.insert(*key, (head.clone(), false));
        Ok(Effect::Stored(head))
    }

    fn amend(&mut self, amendment: &Amendment) -> Result<Effect, Refusal> {
        let Amendment { key, author, events, entries, serial, .. } = amendment;
        let mut head = self.heads.get(key).ok_or(Refusal::Missing)?.0.clone();
        let turn = author.check(head.turn, &head.state)?;
        if amendment.is_holders() && head.holder != Some(self.replica) {
            return Err(Refusal::Stale);
        }
        if matches!(author, Author::Handler(_)) && *serial <= head.serial {
            return Ok(Effect::Nothing);
        }
        head.serial = if turn == head.turn { *serial } else { 0 };
        head.turn = turn;
        if let Some(status) = last_status(events) {
            self.count(&head, -1);
            (head.state, head.is_reply) = (status.state.clone(), author.is_reply());
            head.updated = self.clock.updated(Some(status));
            self.count(&head, 1);
        }
        head.holder = match author {
            Author::Outcome { attends, .. } if *attends && !head.state.is_terminal() => head.holder,
            Author::Outcome { .. } | Author::Cancel => None,
            Author::Handler(_) => head.holder,
            Author::Leaver(_) => Some(NOBODY),
            Author::Answer(_) | Author::Heir(_) => {
                self.taken.push((*key, turn));
                Some(self.replica)
            }
        };
        self.append(&mut head, entries);
        self.heads.insert(*key, (head.clone(), true));
        Ok(Effect::Stored(head))
    }

    fn expire(&mut self, key: Digest) -> Result<Effect, Refusal> {
        let is_finished = self.heads.get(&key).is_some_and(|(head, _)| head.state.is_terminal());
        if let Some((head, _)) = is_finished.then(|| self.heads.remove(&key)).flatten() {
            self.count(&head, -1);
            self.doomed.push(head.number.into());
        }
        Ok(Effect::Nothing)
    }

    fn append(&mut self, head: &mut Head, entries: &[Entry]) {
        for entry in entries {
            if entry.is_event() {
                head.version += 1;
                self.events.extend(values![
                    head.number,
                    entry.kind,
                    head.version,
                    entry.body.clone()
                ]);
            } else {
                self.notes.insert((head.number, entry.kind), entry.clone());
            }
        }
    }

    fn count(&mut self, head: &Head, change: i64) {
        *self.counts.entry((head.owner, head.list())).or_default() += change;
    }

    pub fn changes_tasks(&self) -> bool {
        !self.taken.is_empty() || self.heads.values().any(|(_, is_amended)| *is_amended)
    }

    /// The steps that carry it out, and where the extra ones begin.
    pub fn steps(&mut self) -> (Vec<Step>, usize) {
        let amended = self.heads.values().filter(|(_, is_amended)| *is_amended).map(|it| &it.0);
        let update = |head: &Head| {
            let Head { number, updated, turn, version, serial, holder, .. } = *head;
            values![
                number,
                head.list(),
                updated,
                turn.number,
                turn.attempt,
                version,
                serial,
                holder
            ]
        };
        let posts = amended.clone().filter(|head| head.has_webhooks);
        let notes = self.notes.drain();
        let counts = mem::take(&mut self.counts).into_iter().filter(|&(_, change)| change != 0);
        let shard = self.replica % SHARDS;
        let mut steps = vec![
            INSERT_TASKS.with(mem::take(&mut self.tasks)),
            UPDATE_TASKS.with(Vec::from_iter(amended.clone().flat_map(update))),
            INSERT_EVENTS.with(mem::take(&mut self.events)),
            REPLACE_NOTES.with(Vec::from_iter(
                notes.flat_map(|((task, kind), it)| values![task, kind, it.sequence, it.body]),
            )),
            INSERT_RECEIPTS.with(mem::take(&mut self.new_receipts)),
            POST.with(Vec::from_iter(posts.flat_map(|head| values![head.number, head.version]))),
            COUNT.with(Vec::from_iter(
                counts.flat_map(|((owner, state), change)| values![owner, state, shard, change]),
            )),
            Step::Announce(amended.map(|head| head.key).collect()),
        ];
        steps.extend(DELETE.iter().map(|delete| delete.with(self.doomed.clone())));
        let first_extra = steps.len();
        steps.append(&mut self.extras);
        (steps, first_extra)
    }
}
