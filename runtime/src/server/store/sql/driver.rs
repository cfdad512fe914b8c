//! What SQLite and PostgreSQL each supply, so that every statement is written once.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::lives::Lives;
use super::value::{Row, Value};
use crate::server::store::{Digest, Refusal};

pub(super) type Answer<'a, T> = BoxFuture<'a, Result<T, Fault>>;

pub(super) trait Database: Send + Sync + 'static {
    /// The connection that writes, which is used only on the store's own thread.
    fn writer(&self) -> Answer<'_, Box<dyn Connection>>;

    fn reader(&self) -> Answer<'_, Box<dyn Connection>>;

    /// Tells `lives` of the tasks that other replicas change, for as long as it is polled.
    fn listen(&self, lives: Arc<Lives>) -> BoxFuture<'_, ()>;
}

/// After a fault it is dropped, which rolls back whatever it had begun.
pub(super) trait Connection: Send {
    /// Runs the steps in order, in one exchange, and gives the rows of each.
    fn run(&mut self, steps: Vec<Step>) -> Answer<'_, Vec<Vec<Row>>>;

    fn is_closed(&self) -> bool {
        false
    }
}

#[derive(Clone)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "SQLite has one writer"))]
pub(super) enum Step {
    /// Begins to write, once any earlier transaction with this number has ended.
    Begin(i64),
    Commit,
    /// Statements without parameters. They may use the types `{key}` and `{bytes}`, and mark
    /// a table of small rows as `{narrow}`.
    Script(&'static str),
    /// A statement, and its parameters for each row that it is run for.
    Run(&'static Statement, Vec<Value>),
    /// Within a transaction: tells the other replicas that these tasks have changed.
    Announce(Vec<Digest>),
    /// After a commit: leaves no copy of what it deleted, where that can be done.
    Shred,
}

impl Step {
    /// Whether it is for no rows, and so need not be run.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Run(statement, values) => values.is_empty() && !statement.parameters.is_empty(),
            Self::Announce(keys) => keys.is_empty(),
            _ => false,
        }
    }

    /// The size of its parameters, but for the small ones.
    pub fn bytes(&self) -> usize {
        let Self::Run(_, values) = self else { return 0 };
        values.iter().map(|value| if let Value::Bytes(it) = value { it.len() } else { 0 }).sum()
    }
}

/// SQL that both databases understand, with parameters as `:name`, and these marks:
///
/// | Mark | Meaning |
/// | --- | --- |
/// | `{now}` | The database's clock, in milliseconds |
/// | `{lock}`, `{skip locked}` | Locks the selected rows |
/// | `{each}`, `{from each}`, `{and each}`, `{using each}` | The statement is for many rows of parameters |
///
/// PostgreSQL takes all those rows at once, as arrays that are joined where the mark is. SQLite is
/// in the process, and runs the statement for one after another.
pub(super) struct Statement {
    /// As in `key bytea, turn int8, state text`.
    pub parameters: &'static str,
    pub sql: &'static str,
}

impl Statement {
    pub fn with(&'static self, values: impl Into<Vec<Value>>) -> Step {
        Step::Run(self, values.into())
    }

    /// What a connection knows it by.
    pub fn address(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The name and type of each.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.parameters.split(',').filter_map(|parameter| parameter.trim().split_once(' '))
    }

    /// The text, with `marks` replaced, and each parameter spelled from its number, name and type.
    pub fn render(
        &self,
        marks: &[(&str, &str)],
        spell: impl Fn(usize, &str, &str) -> String,
    ) -> String {
        let mut parameters = Vec::from_iter((1..).zip(self.parameters()));
        // One name may begin with another.
        parameters.sort_by_key(|(_, (name, _))| std::cmp::Reverse(name.len()));
        let sql =
            parameters.into_iter().fold(self.sql.to_owned(), |sql, (number, (name, kind))| {
                sql.replace(&format!(":{name}"), &spell(number, name, kind))
            });
        marks.iter().fold(sql, |sql, (mark, text)| sql.replace(mark, text))
    }
}

/// A failure of the database. Its text quotes no stored value.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    /// Another replica got there first. Nothing was written, and a second try will see its work.
    #[error("the transaction conflicts with another")]
    Conflict,
    #[error("the database did not answer in time")]
    Timeout,
    #[error("{0}")]
    Other(Box<dyn Error + Send + Sync>),
}

pub(super) async fn within<T>(
    limit: Duration,
    exchange: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, exchange).await.unwrap_or(Err(Fault::Timeout))
}

pub(super) const UNAVAILABLE: Refusal =
    Refusal::Unavailable("The agent cannot reach or write its store at present");
