//! The driver for PostgreSQL.

mod location;

use std::collections::HashMap;
use std::error::Error;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use futures_util::future::{BoxFuture, join_all};
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{AsyncMessage, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use self::location::Location;
use super::driver::{Answer, Connection, Database, Fault, Statement, Step, within};
use super::lives::Lives;
use super::value::{Row, Value, values};
use super::{Sql, TIMEOUT, schema};
use crate::server::store::{Digest, StoreError};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// The keys in one notice, whose size is limited to 8,000 bytes.
const NOTICE_KEYS: usize = 200;
/// A plan for a table that was analyzed while it had a row or none walks a whole index, and would
/// be kept however the table grew, until its next analysis.
const PLAN_LIFETIME: Duration = Duration::from_secs(5);

/// Every statement is written for an index. The planner would pick a scan while the tables are
/// small, and keep it. A replica that is cut off in a transaction must not hold its locks for long.
/// A session that waits for a lock does not notice that its client has given up and gone.
const SESSION: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan; SET idle_in_transaction_session_timeout = '10s';
    SET lock_timeout = '10s';
    SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

static NOTIFY: Statement = Statement {
    parameters: "notice text",
    sql: "SELECT 1::int8 {from each}, pg_notify('a2a_forge', :notice)",
};

struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    /// Begins this replica's notices, so that it can pass over them.
    signature: String,
}

impl Sql {
    /// The store, and a name for it that has no password.
    pub(in crate::server::store) async fn postgres(
        url: &str,
    ) -> Result<(String, Self), StoreError> {
        let Location { name, config, tls } = Location::read(url)?;
        let signature = format!("{:x} ", fastrand::u64(..));
        let database = Postgres { config, tls: MakeRustlsConnect::new(tls), signature };

        let connection = within(TIMEOUT, database.writer()).await;
        let mut connection = connection.map_err(|fault| StoreError::open(&name, fault))?;
        schema::migrate(&mut *connection, &name).await?;
        let sql = Self::start(database).map_err(|cause| StoreError::open(&name, cause))?;
        Ok((name, sql))
    }
}

impl Postgres {
    /// Connects. `notice` gets the text of each notification.
    async fn connect(&self, notice: impl Fn(&str) + Send + 'static) -> Result<Link, Fault> {
        let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
        let socket = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                if let AsyncMessage::Notification(notification) = message {
                    notice(notification.payload());
                }
            }
        }));
        client.batch_execute(SESSION).await?;
        let (prepared, planned) = (HashMap::new(), Instant::now());
        Ok(Link { client, socket, prepared, planned, signature: self.signature.clone() })
    }

    /// Listens until the connection is lost.
    async fn listen_once(&self, lives: &Arc<Lives>) -> Result<(), Fault> {
        let (signature, told) = (self.signature.clone(), lives.clone());
        let notice = move |notice: &str| {
            if !notice.starts_with(&signature) {
                told.suspect(notice.split(' ').skip(1).filter_map(read_key));
            }
        };
        let mut link = within(TIMEOUT, self.connect(notice)).await?;
        let mut is_new = true;
        loop {
            // Saying it again does nothing, but shows a connection that has died in silence.
            within(TIMEOUT, link.step(&Step::Script("LISTEN a2a_forge"))).await?;
            if std::mem::take(&mut is_new) {
                lives.suspect_all();
            }
            if timeout(TIMEOUT, &mut link.socket).await.is_ok() {
                return Ok(());
            }
        }
    }
}

impl Database for Postgres {
    fn writer(&self) -> Answer<'_, Box<dyn Connection>> {
        Box::pin(async { Ok(Box::new(self.connect(|_| {}).await?) as _) })
    }

    fn reader(&self) -> Answer<'_, Box<dyn Connection>> {
        self.writer()
    }

    fn listen(&self, lives: Arc<Lives>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            loop {
                if let Err(fault) = self.listen_once(&lives).await {
                    tracing::debug!(%fault, "cannot hear the other replicas");
                }
                sleep(RECONNECT_PAUSE).await;
            }
        })
    }
}

fn read_key(hex: &str) -> Option<Digest> {
    u128::from_str_radix(hex, 16).ok().map(|number| Digest(number.to_be_bytes()))
}

struct Link {
    client: Client,
    socket: AbortOnDropHandle<()>,
    /// By the address of the statement.
    prepared: HashMap<usize, tokio_postgres::Statement>,
    planned: Instant,
    signature: String,
}

fn is_for_many(statement: &Statement) -> bool {
    statement.sql.contains("each}")
}

impl Link {
    fn lower(&self, step: Step) -> Step {
        let Step::Announce(keys) = step else { return step };
        let notice = |keys: &[Digest]| {
            let keys: Vec<_> = keys.iter().map(Digest::to_string).collect();
            values![std::borrow::Cow::from(format!("{}{}", self.signature, keys.join(" ")))]
        };
        NOTIFY.with(Vec::from_iter(keys.chunks(NOTICE_KEYS).flat_map(notice)))
    }

    /// It is sent when it is first polled.
    async fn step(&self, step: &Step) -> Result<Vec<Row>, Fault> {
        let script = match step {
            Step::Run(statement, values) if !step.is_empty() => {
                return self.statement(statement, values).await;
            }
            Step::Begin(lock) => format!("BEGIN; SELECT pg_advisory_xact_lock({lock})"),
            Step::Commit => "COMMIT".into(),
            Step::Script(sql) => {
                sql.replace("{key}", "BIGINT").replace("{bytes}", "BYTEA").replace("{narrow}", "")
            }
            Step::Run(..) | Step::Announce(_) | Step::Shred => return Ok(Vec::new()),
        };
        self.client.batch_execute(&script).await?;
        Ok(Vec::new())
    }

    async fn statement(
        &self,
        statement: &'static Statement,
        values: &[Value],
    ) -> Result<Vec<Row>, Fault> {
        let prepared = &self.prepared[&statement.address()];
        let width = prepared.params().len();
        let column = |first| Vec::from_iter(values.iter().skip(first).step_by(width));
        let arrays = Vec::from_iter((0..width).filter(|_| is_for_many(statement)).map(column));
        let parameters: Vec<&(dyn ToSql + Sync)> = match is_for_many(statement) {
            true => arrays.iter().map(|array| array as _).collect(),
            false => values.iter().map(|value| value as _).collect(),
        };
        self.client.query(prepared, &parameters).await?.iter().map(row).collect()
    }
}

impl Connection for Link {
    fn run(&mut self, steps: Vec<Step>) -> Answer<'_, Vec<Vec<Row>>> {
        Box::pin(async move {
            if self.planned.elapsed() > PLAN_LIFETIME {
                self.client.batch_execute("DISCARD PLANS").await?;
                self.planned = Instant::now();
            }
            let steps: Vec<_> = steps.into_iter().map(|step| self.lower(step)).collect();
            let mut rows = Vec::with_capacity(steps.len());
            // A statement can be prepared only once a script has made its tables.
            for steps in steps.split_inclusive(|step| matches!(step, Step::Script(_))) {
                for step in steps.iter().filter(|step| !step.is_empty()) {
                    if let Step::Run(statement, _) = *step
                        && !self.prepared.contains_key(&statement.address())
                    {
                        let prepared = self.client.prepare(&render(statement)).await?;
                        self.prepared.insert(statement.address(), prepared);
                    }
                }
                // If one fails, so do the later ones, and a COMMIT among them rolls back.
                for result in join_all(steps.iter().map(|step| self.step(step))).await {
                    rows.push(result?);
                }
            }
            Ok(rows)
        })
    }

    fn is_closed(&self) -> bool {
        self.client.is_closed()
    }
}

fn render(statement: &Statement) -> String {
    let (arrays, names): (Vec<_>, Vec<_>) = (1..)
        .zip(statement.parameters())
        .map(|(number, (name, kind))| (format!("${number}::{kind}[]"), format!("p_{name}")))
        .unzip();
    let each = format!("unnest({}) AS p({})", arrays.join(", "), names.join(", "));
    let marks = [
        ("{each}", &*format!("SELECT * FROM {each}")),
        ("{from each}", &format!("FROM {each}")),
        ("{and each}", &format!(", {each}")),
        ("{using each}", &format!("USING {each}")),
        ("{lock}", "FOR UPDATE"),
        ("{skip locked}", "FOR UPDATE SKIP LOCKED"),
        ("{now}", "(date_part('epoch', statement_timestamp()) * 1000)::int8"),
    ];
    statement.render(&marks, |number, name, kind| match is_for_many(statement) {
        true => format!("p_{name}"),
        false => format!("${number}::{kind}"),
    })
}

fn row(row: &tokio_postgres::Row) -> Result<Row, Fault> {
    let value = |(index, column): (usize, &tokio_postgres::Column)| {
        Ok(match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
            Type::TEXT => row.try_get::<_, Option<&str>>(index)?.into(),
            _ => row.try_get::<_, Option<&[u8]>>(index)?.map(Bytes::copy_from_slice).into(),
        })
    };
    let values = row.columns().iter().enumerate().map(value).collect::<Result<Vec<_>, Fault>>()?;
    Ok(Row(values.into_iter()))
}

impl ToSql for Value {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Send + Sync>> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Integer(number) => out.extend_from_slice(&number.to_be_bytes()),
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Bytes(bytes) => out.extend_from_slice(bytes),
            Self::Digest(digest) => out.extend_from_slice(&digest.0),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // The detail of a server's error may quote a row, so only its message is kept.
        match (error.as_db_error(), error.source()) {
            (Some(error), _) => match *error.code() {
                SqlState::UNIQUE_VIOLATION | SqlState::T_R_DEADLOCK_DETECTED => Self::Conflict,
                _ => Self::Other(error.message().into()),
            },
            (None, Some(cause)) => Self::Other(format!("{error}: {cause}").into()),
            (None, None) => Self::Other(error.into()),
        }
    }
}
