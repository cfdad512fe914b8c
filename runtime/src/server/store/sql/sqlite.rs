//! The driver for SQLite.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::future::ready;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rusqlite::OpenFlags;
use rusqlite::types::{Null, ValueRef};

use super::driver::{Answer, Connection, Database, Fault, Statement, Step};
use super::lives::Lives;
use super::value::{Row, Value, values};
use super::{Sql, schema};
use crate::server::store::StoreError;

/// SQLite has no notices, so processes that share a file look this often for each other's changes.
const POLL: Duration = Duration::from_millis(200);
/// How long to wait for another process that writes.
const BUSY: Duration = Duration::from_secs(5);

/// Each commit is synced. A long log lets a checkpoint write each hot page once.
const WRITER: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 8192;
    PRAGMA journal_size_limit = 67108864";
const READER: &str = "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY";

static OTHERS: Statement = Statement {
    parameters: "replica int8",
    sql: "SELECT 1 FROM a2a_replicas WHERE number <> :replica AND expires > {now} LIMIT 1",
};

struct Sqlite {
    path: PathBuf,
    /// Each process that has the store open shares a lock on this.
    _presence: File,
}

impl Sql {
    pub(in crate::server::store) fn sqlite(path: &Path, name: &str) -> Result<Self, StoreError> {
        let unusable = |cause: io::Error| StoreError::open(name, cause);
        // Closing a file drops the locks that this process has on it, so only a new one is opened.
        match private().create_new(true).open(path).map_err(|error| (error.kind(), error)) {
            Err(_) if path.exists() && !path.is_file() => {
                return Err(StoreError::open(name, "it is a folder or a device, not a file"));
            }
            Ok(_) | Err((io::ErrorKind::AlreadyExists, _)) => {}
            Err((io::ErrorKind::NotFound, _)) => {
                return Err(StoreError::open(name, "its folder does not exist"));
            }
            Err((_, error)) => return Err(unusable(error)),
        }
        // Every process then finds the same lock, and SQLite reads no meaning into a name.
        let path = path.canonicalize().map_err(unusable)?;
        let mut link = Link::open(&path, WRITER).map_err(|cause| StoreError::open(name, cause))?;

        let lock = path.with_added_extension("lock");
        let presence = private().read(true).create(true).open(lock).map_err(unusable)?;
        let is_alone = presence.try_lock().is_ok();
        if !is_alone {
            presence.lock_shared().map_err(unusable)?;
        }
        let migrated = schema::migrate(&mut link, name).now_or_never();
        migrated.ok_or_else(|| StoreError::open(name, Fault::Timeout))??;
        #[cfg(unix)]
        make_private(&path);
        if is_alone {
            // No other process has it open, so no lease needs to be waited out.
            let alone = "PRAGMA journal_mode = WAL; UPDATE a2a_replicas SET expires = 0";
            link.database.execute_batch(alone).map_err(|cause| StoreError::open(name, cause))?;
            presence.unlock().and_then(|()| presence.lock_shared()).map_err(unusable)?;
        }
        Self::start(Sqlite { path, _presence: presence }).map_err(unusable)
    }
}

/// SQLite gives its other files the permissions of the first.
fn private() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// For a file that was made some other way, such as a restored copy. One that is another user's
/// stays as they have it.
#[cfg(unix)]
fn make_private(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    for suffix in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(suffix);
        let _ = std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o600));
    }
}

impl Database for Sqlite {
    fn writer(&self) -> Answer<'_, Box<dyn Connection>> {
        Box::pin(async { Ok(Box::new(Link::open(&self.path, WRITER)?) as _) })
    }

    fn reader(&self) -> Answer<'_, Box<dyn Connection>> {
        Box::pin(async { Ok(Box::new(Offloaded(Some(Link::open(&self.path, READER)?))) as _) })
    }

    fn listen(&self, lives: Arc<Lives>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let mut link = None;
            loop {
                tokio::time::sleep(POLL).await;
                if lives.is_empty() {
                    continue;
                }
                link = link.or_else(|| Link::open(&self.path, READER).ok());
                let others =
                    link.as_mut().map(|link| link.step(OTHERS.with(values![lives.replica])));
                if !matches!(others, Some(Ok(rows)) if rows.is_empty()) {
                    lives.suspect_all();
                }
            }
        })
    }
}

/// A connection that blocks its thread.
struct Link {
    database: rusqlite::Connection,
    /// By the address of the statement.
    texts: HashMap<usize, String>,
}

impl Link {
    fn open(path: &Path, settings: &str) -> rusqlite::Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = rusqlite::Connection::open_with_flags(path, flags)?;
        database.busy_timeout(BUSY)?;
        database.set_prepared_statement_cache_capacity(64);
        database.execute_batch(settings)?;
        Ok(Self { database, texts: HashMap::new() })
    }

    fn steps(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, Fault> {
        steps.into_iter().map(|step| Ok(self.step(step)?)).collect()
    }

    /// In one transaction, or each row of parameters would lock and unlock the file.
    fn read(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, Fault> {
        self.database.prepare_cached("BEGIN")?.raw_execute()?;
        let rows = self.steps(steps)?;
        self.step(Step::Commit)?;
        Ok(rows)
    }

    fn step(&mut self, step: Step) -> rusqlite::Result<Vec<Row>> {
        let command = |sql| self.database.prepare_cached(sql)?.raw_execute().map(drop);
        match step {
            _ if step.is_empty() => {}
            Step::Run(statement, values) => return self.statement(statement, &values),
            Step::Begin(_) => command("BEGIN IMMEDIATE")?,
            Step::Commit => command("COMMIT")?,
            Step::Script(sql) => {
                let sql = sql.replace("{key}", "INTEGER").replace("{bytes}", "BLOB");
                self.database.execute_batch(&sql.replace("{narrow}", " WITHOUT ROWID"))?;
            }
            // The log still has the old pages. A long reader, such as a backup, must not hold the
            // writer up, and they are then overwritten a little later.
            Step::Shred => {
                self.database.busy_timeout(Duration::from_millis(100))?;
                let _ = self.database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
                self.database.busy_timeout(BUSY)?;
            }
            Step::Announce(_) => {}
        }
        Ok(Vec::new())
    }

    fn statement(
        &mut self,
        statement: &'static Statement,
        values: &[Value],
    ) -> rusqlite::Result<Vec<Row>> {
        let text = self.texts.entry(statement.address());
        let mut prepared =
            self.database.prepare_cached(text.or_insert_with(|| render(statement)))?;
        let (width, columns, mut found) =
            (prepared.parameter_count(), prepared.column_count(), Vec::new());
        for parameters in values.chunks(width.max(1)).chain((width == 0).then_some(&[][..])) {
            (1..)
                .zip(parameters)
                .try_for_each(|(number, value)| bind(&mut prepared, number, value))?;
            let mut rows = prepared.raw_query();
            while let Some(row) = rows.next()? {
                let row = (0..columns).map(|column| row.get_ref(column).map(value));
                found.push(Row(row.collect::<Result<Vec<_>, _>>()?.into_iter()));
            }
        }
        Ok(found)
    }
}

fn render(statement: &Statement) -> String {
    let each = Vec::from_iter((1..=statement.parameters().count()).map(|it| format!("?{it}")));
    let each = format!("VALUES ({})", each.join(", "));
    let mut marks =
        vec![("{each}", &*each), ("{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)")];
    let unneeded = ["{from each}", "{and each}", "{using each}", "{lock}", "{skip locked}"];
    marks.extend(unneeded.map(|mark| (mark, "")));
    statement.render(&marks, |number, _, _| format!("?{number}"))
}

fn value(value: ValueRef) -> Value {
    match value {
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            Value::Bytes(Bytes::copy_from_slice(bytes))
        }
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
    }
}

fn bind(statement: &mut rusqlite::Statement, number: usize, value: &Value) -> rusqlite::Result<()> {
    match value {
        Value::Null => statement.raw_bind_parameter(number, Null),
        Value::Integer(integer) => statement.raw_bind_parameter(number, integer),
        Value::Text(text) => statement.raw_bind_parameter(number, &**text),
        Value::Bytes(bytes) => statement.raw_bind_parameter(number, &**bytes),
        Value::Digest(digest) => statement.raw_bind_parameter(number, &digest.0[..]),
    }
}

impl Connection for Link {
    fn run(&mut self, steps: Vec<Step>) -> Answer<'_, Vec<Vec<Row>>> {
        Box::pin(ready(self.steps(steps)))
    }
}

/// A connection that blocks another thread than its caller's.
struct Offloaded(Option<Link>);

impl Connection for Offloaded {
    fn run(&mut self, steps: Vec<Step>) -> Answer<'_, Vec<Vec<Row>>> {
        Box::pin(async move {
            let mut link = self.0.take().ok_or(Fault::Timeout)?;
            let done = tokio::task::spawn_blocking(move || (link.read(steps), link)).await;
            let (rows, link) = done.map_err(|error| Fault::Other(error.into()))?;
            self.0 = Some(link);
            rows
        })
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Other(error.into())
    }
}
