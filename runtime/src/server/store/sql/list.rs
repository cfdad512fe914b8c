//! A page of tasks, at a cost that does not grow with the number stored.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use super::Shared;
use super::driver::{Statement, Step};
use super::rows::{EVENTS, Entries, REPLY, kind, updated_from};
use super::value::{Row, values};
use crate::server::store::{Digest, Page, Query, Refusal};

static COUNTS: Statement = Statement {
    parameters: "owner bytea",
    sql: "SELECT state, CAST(sum(tasks) AS BIGINT) FROM a2a_counts WHERE owner = :owner
          GROUP BY state",
};

/// The page and the total of the tasks that meet a condition on `scope` and `state`.
macro_rules! listing {
    ($condition:literal) => {
        [
            Statement {
                parameters: "scope bytea, state text, since int8, before int8, below int8, most int8",
                sql: concat!(
                    "SELECT updated, number, version FROM a2a_tasks WHERE ",
                    $condition,
                    " AND updated >= :since AND (updated, number) < (:before, :below)
                      ORDER BY updated DESC, number DESC LIMIT :most"
                ),
            },
            Statement {
                parameters: "scope bytea, state text, since int8",
                sql: concat!("SELECT count(*) FROM a2a_tasks WHERE ", $condition, " AND updated >= :since"),
            },
        ]
    };
}
static OF_OWNER: [Statement; 2] = listing!("owner = :scope AND state = :state");
static OF_CONTEXT: [Statement; 2] =
    listing!("context = :scope AND state <> 'REPLY' AND :state IN (state, '')");

/// Where a task stands in a list: its `updated` and its `number`.
type Position = (i64, i64);

impl Shared {
    pub async fn list(&self, owner: &str, query: Query<'_>) -> Result<Page, Refusal> {
        let end = query.cursor.map_or(Some((i64::MAX, 0)), read_cursor).ok_or(Refusal::Cursor)?;
        let (mut found, total) = self.find(owner, &query, end).await?;
        found.sort_unstable_by_key(|&(position, _)| Reverse(position));
        // A task that changed its state between two of the statements is there twice.
        let mut seen = std::collections::HashSet::new();
        found.retain(|&((_, number), _)| seen.insert(number));
        let has_more = found.len() > query.size;
        found.truncate(query.size);
        let next = found
            .last()
            .filter(|_| has_more)
            .map(|((time, number), _)| format!("{time:x}-{number:x}"));

        let most = if query.needs_artifacts { kind::CHUNK } else { kind::MESSAGE };
        let ranges =
            found.iter().flat_map(|&((_, number), version)| values![number, most, 1_i64, version]);
        let entries = Entries::read(self.query(EVENTS.with(Vec::from_iter(ranges))).await?)?;
        let tasks =
            found.iter().map(|&((_, number), version)| entries.task(number, version).map(Arc::new));
        let tasks = tasks.filter(|task| !matches!(task, Err(Refusal::Missing)));
        Ok(Page { tasks: tasks.collect::<Result<_, _>>()?, next, total })
    }

    /// At least one more than a page of the tasks before `end` with their versions, and the total.
    async fn find(
        &self,
        owner: &str,
        query: &Query<'_>,
        end: Position,
    ) -> Result<(Vec<(Position, i64)>, usize), Refusal> {
        let wanted = query.state.map(ToString::to_string);
        let (listing, scope, states, mut total) = match query.context {
            Some(context) => {
                (&OF_CONTEXT, Digest::of(&[owner, context]), vec![wanted.unwrap_or_default()], None)
            }
            None => {
                let owner = Digest::of(&[owner]);
                let (states, total) = self.lists(owner, wanted.as_deref()).await?;
                (&OF_OWNER, owner, states, query.since.is_none().then_some(total))
            }
        };
        let ([page, count], since) = (listing, query.since.map_or(i64::MIN, updated_from));
        let states = states.into_iter().map(Cow::<str>::from);
        let page = |state| page.with(values![scope, state, since, end.0, end.1, query.size + 1]);
        let mut steps: Vec<Step> = states.clone().map(page).collect();
        let pages = steps.len();
        if total.is_none() {
            steps.extend(states.map(|state| count.with(values![scope, state, since])));
        }
        let mut rows = self.read(steps).await?;
        for mut row in rows.split_off(pages).into_iter().flatten() {
            *total.get_or_insert(0) += row.integer::<usize>()?;
        }
        let position = |mut row: Row| Ok(((row.integer()?, row.integer()?), row.integer()?));
        let found = rows.into_iter().flatten().map(position).collect::<Result<_, Refusal>>()?;
        Ok((found, total.unwrap_or(0)))
    }

    /// The states that the owner has tasks in, and how many tasks those are.
    async fn lists(
        &self,
        owner: Digest,
        wanted: Option<&str>,
    ) -> Result<(Vec<String>, usize), Refusal> {
        let (mut states, mut total) = (Vec::new(), 0);
        for mut row in self.query(COUNTS.with(values![owner])).await? {
            let (state, count) = (row.text()?, row.integer::<usize>()?);
            if count > 0 && wanted.map_or(state != REPLY, |wanted| state == wanted) {
                states.push(state.into());
                total += count;
            }
        }
        Ok((states, total))
    }
}

fn read_cursor(cursor: &str) -> Option<Position> {
    let (time, number) = cursor.split_once('-')?;
    Some((i64::from_str_radix(time, 16).ok()?, i64::from_str_radix(number, 16).ok()?))
}
