//! The store in a database: one implementation, with a small driver for SQLite and for PostgreSQL.
//!
//! A task is a log of events and a row that says where it stands. Each replica has one writer, which
//! commits in groups, and one lease, which covers all the turns that it holds. Both run on a thread
//! of the store's own, so a busy handler cannot make a living replica look dead.

mod agent;
mod driver;
mod list;
mod lives;
mod loads;
mod outbox;
mod plan;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod schema;
mod sqlite;
mod tasks;
mod upkeep;
mod value;
mod work;
mod writer;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use self::driver::{Connection, Database, Step, UNAVAILABLE, within};
use self::lives::Lives;
use self::value::Row;
use self::work::Work;
use self::writer::{Done, Order, Writer};
use super::Refusal;

/// How long the database may take to answer.
const TIMEOUT: Duration = Duration::from_secs(10);
const READERS: usize = 8;
/// The writes that nobody waits for may fill this many places, of a KiB each.
const ROOM: u32 = 4096;
/// Half of what either database takes in one value.
const MAX_WRITE: usize = 512 << 20;

pub(super) struct Sql {
    shared: Arc<Shared>,
    orders: mpsc::UnboundedSender<Order>,
    room: Arc<Semaphore>,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    /// Before the database, so that they close first.
    idle_readers: Mutex<Vec<Box<dyn Connection>>>,
    readers: Semaphore,
    loads: Mutex<Vec<loads::Load>>,
    database: Box<dyn Database>,
    lives: Arc<Lives>,
    bell: Notify,
    outage: Notify,
    /// When the database last failed.
    troubled: Mutex<Option<Instant>>,
}

impl Sql {
    /// Starts on a database that is up to date.
    fn start(database: impl Database) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            idle_readers: Mutex::default(),
            readers: Semaphore::new(READERS),
            loads: Mutex::default(),
            database: Box::new(database),
            lives: Arc::new(Lives::new()),
            bell: Notify::new(),
            outage: Notify::new(),
            // It may have been down until now.
            troubled: Mutex::new(Some(Instant::now())),
        });
        let ((orders, received), stop) = (mpsc::unbounded_channel(), CancellationToken::new());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (own, stopped) = (shared.clone(), stop.clone().cancelled_owned());
        let work = async move {
            tokio::select! {
                () = stopped => {}
                () = Writer::new(own.clone()).run(received) => {}
                () = own.tend_lives() => {}
                () = own.database.listen(own.lives.clone()) => {}
            }
        };
        let thread = thread::Builder::new().name("a2a-forge-store".into());
        let thread = Some(thread.spawn(move || runtime.block_on(work))?);
        Ok(Self { shared, orders, room: Arc::new(Semaphore::new(ROOM as usize)), stop, thread })
    }

    fn send(&self, order: Order) -> Result<(), Refusal> {
        if order.work.bytes() > MAX_WRITE {
            return Err(Refusal::TooLarge);
        }
        self.orders.send(order).map_err(|_| UNAVAILABLE)
    }

    /// Resolves once the write is durable.
    async fn write(&self, order: Order) -> Result<Done, Refusal> {
        let (reply, done) = oneshot::channel();
        self.send(Order { reply: Some(reply), ..order })?;
        done.await.map_err(|_| Refusal::InDoubt)?
    }

    /// Resolves once the write is queued, so that a handler's chunks share their commits.
    async fn write_behind(&self, order: Order) -> Result<(), Refusal> {
        let places = u32::try_from(order.work.bytes() / 1024 + 1).unwrap_or(ROOM).min(ROOM);
        let room = self.room.clone().acquire_many_owned(places).await.ok();
        self.send(Order { _room: room, ..order })
    }

    /// Writes with a step that is about no one task.
    async fn run(&self, step: Step) -> Result<Vec<Row>, Refusal> {
        Ok(self.write(Order::new(Work::Run(None, vec![step]))).await?.rows)
    }
}

/// Waits for the thread, so that the database is closed when the last handle has gone.
impl Drop for Sql {
    fn drop(&mut self) {
        self.stop.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    /// Runs steps outside any transaction.
    async fn read(&self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, Refusal> {
        let read = async {
            let _place = self.readers.acquire().await;
            let idle =
                std::iter::from_fn(|| self.idle_readers.lock().pop()).find(|it| !it.is_closed());
            let mut connection = match idle {
                Some(connection) => connection,
                None => self.database.reader().await?,
            };
            let rows = connection.run(steps).await?;
            self.idle_readers.lock().push(connection);
            Ok(rows)
        };
        within(TIMEOUT, read).await.map_err(|fault| {
            if self.note_trouble() {
                tracing::error!(%fault, "the store cannot be read");
            }
            UNAVAILABLE
        })
    }

    async fn query(&self, step: Step) -> Result<Vec<Row>, Refusal> {
        if step.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.read(vec![step]).await?.pop().unwrap_or_default())
    }

    /// Returns whether the trouble is new.
    fn note_trouble(&self) -> bool {
        self.troubled.lock().replace(Instant::now()).is_none_or(|last| last.elapsed() > TIMEOUT / 2)
    }
}
