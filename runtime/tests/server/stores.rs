//! Gives each test a store of its own, of the kind that the test is run for.

use std::cell::{Cell, RefCell};

use a2a_forge_runtime::server::Store;
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Memory,
    Sqlite,
    Postgres,
}

thread_local! {
    pub static KIND: Cell<Kind> = const { Cell::new(Kind::Memory) };
    static FOLDERS: RefCell<Vec<TempDir>> = const { RefCell::new(Vec::new()) };
}

/// Makes a test for each store of each `async fn()`.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn memory() {
                crate::peer::soon(super::$test()).await;
            }

            crate::stores::on_databases!(super::$test());
        }
    )*};
}

/// The same, for what memory cannot do.
macro_rules! on_every_database {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            crate::stores::on_databases!(super::$test());
        }
    )*};
}

macro_rules! on_databases {
    ($test:expr) => {
        #[tokio::test]
        async fn sqlite() {
            crate::stores::KIND.set(crate::stores::Kind::Sqlite);
            crate::peer::soon($test).await;
        }

        #[tokio::test]
        #[ignore = "needs a throwaway PostgreSQL, named by A2A_FORGE_TEST_POSTGRES"]
        async fn postgres() {
            crate::stores::KIND.set(crate::stores::Kind::Postgres);
            crate::peer::soon($test).await;
        }
    };
}
pub(crate) use {on_databases, on_every_database, on_every_store};

/// An empty store, which each replica opens for itself.
pub struct Place {
    pub location: String,
    memory: Store,
}

impl Place {
    pub fn new() -> Self {
        let location = match KIND.get() {
            Kind::Memory => "memory".into(),
            Kind::Sqlite => format!("sqlite:{}", folder().join("tasks.sqlite").display()),
            Kind::Postgres => {
                let url = std::env::var("A2A_FORGE_TEST_POSTGRES").unwrap();
                let schema = format!("test_{:x}", fastrand::u64(..));
                execute(&url, &format!("CREATE SCHEMA {schema}"));
                format!("{url}?options=-csearch_path%3D{schema}")
            }
        };
        Self { location, memory: Store::memory() }
    }

    pub fn open(&self) -> Store {
        match KIND.get() {
            Kind::Memory => self.memory.clone(),
            _ => aside(Store::open(&self.location)).unwrap(),
        }
    }

    /// Runs SQL behind the back of the store.
    pub fn execute(&self, sql: &str) {
        match self.location.strip_prefix("sqlite:") {
            Some(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap(),
            None => execute(&self.location, sql),
        }
    }
}

/// A folder that lasts as long as the test.
pub fn folder() -> std::path::PathBuf {
    FOLDERS.with_borrow_mut(|folders| folders.push_mut(TempDir::new().unwrap()).path().into())
}

fn execute(url: &str, sql: &str) {
    aside(async {
        let (client, socket) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(socket);
        client.batch_execute(sql).await.unwrap();
    });
}

/// Runs a future on another thread, for callers that cannot await.
fn aside<T: Send>(future: impl Future<Output = T> + Send) -> T {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(future)).join().unwrap())
}
