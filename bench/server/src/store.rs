//! A new, empty store for one server.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;

use crate::Result;

const POSTGRES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// With the server's default bounds.
    Memory,
    /// In memory, with no bound. Only our server is asked for it.
    Unbounded,
    Sqlite,
    /// A cluster of its own with default settings, so that all its CPU time is for one server.
    Postgres,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory | Self::Unbounded => "memory",
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
        }
    }
}

pub struct Store {
    pub location: String,
    kind: Kind,
    folder: TempDir,
}

impl Store {
    pub fn create(kind: Kind) -> Result<Self> {
        let mut store = Self { location: String::new(), kind, folder: TempDir::new()? };
        let folder = store.folder.path();
        store.location = match kind {
            Kind::Memory => "memory".into(),
            Kind::Unbounded => "unbounded".into(),
            Kind::Sqlite => format!("sqlite:{}/tasks", folder.display()),
            Kind::Postgres => {
                let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
                let mut start = Command::new(POSTGRES);
                start.arg("start").arg(folder).arg(port).stderr(Stdio::inherit());
                String::from_utf8(start.output()?.stdout)?.trim().into()
            }
        };
        Ok(store)
    }

    /// Does now what PostgreSQL would do by itself in the minutes after many writes.
    pub async fn settle(&self) -> Result<()> {
        if self.kind == Kind::Postgres {
            let mut connection = PgConnection::connect(&self.location).await?;
            connection.execute("VACUUM ANALYZE").await?;
            connection.execute("CHECKPOINT").await?;
        }
        Ok(())
    }

    /// Brings its files into the page cache, from which a long fill may have pushed some.
    pub fn warm(&self) -> io::Result<()> {
        read_all(self.folder.path())
    }

    /// The first process of the database server, if there is one.
    pub fn server(&self) -> Option<i32> {
        let file = fs::read_to_string(self.folder.path().join("postmaster.pid")).ok()?;
        file.lines().next()?.parse().ok()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.kind == Kind::Postgres {
            let _ = Command::new(POSTGRES).arg("stop").arg(self.folder.path()).status();
        }
    }
}

fn read_all(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| read_all(&entry?.path()));
    }
    match fs::File::open(path) {
        // PostgreSQL has just removed it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        file => io::copy(&mut file?, &mut io::sink()).map(drop),
    }
}
