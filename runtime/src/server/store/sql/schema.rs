//! The tables, and how a database comes to have them.

use super::driver::{Connection, Statement, Step};
use super::value::values;
use crate::server::store::StoreError;

/// Each entry takes a store from one version of the format to the next. Never edit one: add one.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// No replica has this number, so it lets those that start together take turns.
const LOCK: i64 = -0xa2a;

const CREATE: &str = "CREATE TABLE IF NOT EXISTS a2a_format (version BIGINT NOT NULL)";
static VERSION: Statement =
    Statement { parameters: "", sql: "SELECT COALESCE(max(version), 0) FROM a2a_format" };
static RECORD: Statement =
    Statement { parameters: "version int8", sql: "INSERT INTO a2a_format VALUES (:version)" };

/// Brings the store up to date in one transaction. One that is newer is not changed.
pub(super) async fn migrate(
    connection: &mut dyn Connection,
    store: &str,
) -> Result<(), StoreError> {
    let steps = vec![Step::Begin(LOCK), Step::Script(CREATE), VERSION.with([])];
    let rows = connection.run(steps).await.map_err(|fault| StoreError::open(store, fault))?;
    let found = rows.into_iter().flatten().find_map(|mut row| row.optional()).unwrap_or_default();
    let known = MIGRATIONS.len() as i64;
    if found > known {
        return Err(StoreError::Newer { store: store.into(), found, known });
    }
    let due = (1_i64..).zip(MIGRATIONS).filter(|&(version, _)| version > found);
    let steps = due.flat_map(|(version, sql)| [Step::Script(sql), RECORD.with(values![version])]);
    let done = connection.run(steps.chain([Step::Commit]).collect()).await;
    done.map(drop).map_err(|fault| StoreError::open(store, fault))
}
