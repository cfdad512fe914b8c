//! The rows of a task: its head, and the entries that make it up.

use std::borrow::Cow;

use a2a_forge::v1::{StreamResponse, Task, TaskState};
use a2a_forge::{Id, Timestamp};
use bytes::Bytes;

use super::driver::Statement;
use super::value::Row;
use crate::server::store::change::{is_chunk, is_shown};
use crate::server::store::{Digest, Key, Refusal, Turn};

/// The columns that [`Head::read`] takes, and then `$rest`.
macro_rules! select_head {
    ($rest:literal) => {
        concat!(
            "SELECT t.key, number, owner, state, updated, turn, attempt, version, serial, holder,
                    has_webhooks, id",
            $rest
        )
    };
}
pub(super) use select_head;

/// The heads of tasks, each followed by its skill.
pub(super) static HEADS: Statement = Statement {
    parameters: "key bytea",
    sql: select_head!(", skill FROM a2a_tasks t {and each} WHERE t.key = :key"),
};

/// The events of tasks, of the kinds up to `most`.
pub(super) static EVENTS: Statement = Statement {
    parameters: "task int8, most int8, first int8, last int8",
    sql: "SELECT e.task, kind, sequence, body FROM a2a_entries e {and each}
          WHERE e.task = :task AND kind IN (0, 1, :most) AND sequence BETWEEN :first AND :last",
};

/// The `state` of a task that is not listed.
pub(super) const REPLY: &str = "REPLY";

pub(super) mod kind {
    pub const STATUS: i64 = 0;
    pub const MESSAGE: i64 = 1;
    pub const CHUNK: i64 = 2;
    pub const SAVED: i64 = 3;
    pub const ORIGIN: i64 = 4;
}

/// What decides whether a task may be changed.
#[derive(Clone)]
pub(super) struct Head {
    pub key: Digest,
    pub number: i64,
    pub owner: Digest,
    pub state: TaskState,
    pub is_reply: bool,
    pub updated: i64,
    pub turn: Turn,
    pub version: i64,
    pub serial: i64,
    pub holder: Option<i64>,
    pub has_webhooks: bool,
    pub id: Id,
}

impl Head {
    pub fn read(row: &mut Row) -> Result<Self, Refusal> {
        let (key, number, owner, state) =
            (row.digest()?, row.integer()?, row.digest()?, row.text()?);
        let is_reply = state == REPLY;
        Ok(Self {
            key,
            number,
            owner,
            state: if is_reply { TaskState::Completed } else { TaskState::from_name(&state) },
            is_reply,
            updated: row.integer()?,
            turn: Turn { number: row.integer()?, attempt: row.integer()? },
            version: row.integer()?,
            serial: row.integer()?,
            holder: row.optional(),
            has_webhooks: row.integer::<u8>()? != 0,
            id: row.text()?,
        })
    }

    /// The value of the column `state`.
    pub fn list(&self) -> Cow<'static, str> {
        if self.is_reply { REPLY.into() } else { self.state.to_string().into() }
    }
}

impl Key<'_> {
    pub(super) fn digest(self) -> Digest {
        Digest::of(&[self.owner, self.id])
    }
}

/// The least `updated` of a status that is not older than `time`.
pub(super) fn updated_from(time: Timestamp) -> i64 {
    let nanos = time.nanos().next_multiple_of(1_000_000);
    time.seconds().saturating_mul(1_000_000_000).saturating_add(nanos.into())
}

#[derive(Clone)]
pub(super) struct Entry {
    pub kind: i64,
    /// For an event that is not stored yet, and for what is no event, 0.
    pub sequence: i64,
    pub body: Bytes,
}

impl Entry {
    pub fn of(event: &StreamResponse) -> Self {
        let kind = match event {
            _ if is_chunk(event) => kind::CHUNK,
            _ if is_shown(event) => kind::STATUS,
            _ => kind::MESSAGE,
        };
        Self::new(kind, event.to_json())
    }

    pub fn new(kind: i64, body: impl Into<Bytes>) -> Self {
        Self { kind, sequence: 0, body: body.into() }
    }

    pub fn is_event(&self) -> bool {
        self.kind <= kind::CHUNK
    }

    pub fn event(&self) -> Result<StreamResponse, Refusal> {
        StreamResponse::from_json(&self.body).map_err(|_| Refusal::Damaged)
    }
}

/// Entries, by the number of their task and then in order.
pub(super) struct Entries(Vec<(i64, Entry)>);

impl Entries {
    pub fn read(rows: Vec<Row>) -> Result<Self, Refusal> {
        let entry = |mut row: Row| {
            let task = row.integer()?;
            Ok((task, Entry { kind: row.integer()?, sequence: row.integer()?, body: row.bytes()? }))
        };
        let mut entries = rows.into_iter().map(entry).collect::<Result<Vec<_>, Refusal>>()?;
        entries.sort_by_key(|(task, entry)| (*task, entry.sequence));
        Ok(Self(entries))
    }

    pub fn of(&self, task: i64) -> impl Iterator<Item = &Entry> {
        let rest = &self.0[self.0.partition_point(|(number, _)| *number < task)..];
        rest.iter().take_while(move |(number, _)| *number == task).map(|(_, entry)| entry)
    }

    /// The task as it was at `version`. Retention may have deleted it since that was read.
    pub fn task(&self, number: i64, version: i64) -> Result<Task, Refusal> {
        let mut task = Task::default();
        for entry in self.of(number).filter(|entry| (1..=version).contains(&entry.sequence)) {
            task.apply(entry.event()?).map_err(|_| Refusal::Damaged)?;
        }
        if task.id.is_empty() { Err(Refusal::Missing) } else { Ok(task) }
    }
}
