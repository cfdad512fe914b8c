//! SIGKILL under load. Whatever a caller has been told must still be true at the end.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::v1::{ListTasksRequest, Message, Task, TaskState};
use a2a_forge_runtime::Client;
use futures_util::future::join_all;
use tempfile::TempDir;

use crate::process::{Postgres, Replica, answer, count, eventually, message, send};

const KILLS: usize = 50;
const CALLERS: u64 = 8;
const CHUNKS: usize = 4;

pub async fn on_sqlite() {
    let folder = TempDir::new().unwrap();
    kill_under_load(&format!("sqlite:{}/tasks.sqlite", folder.path().display())).await;
}

pub async fn on_postgres() {
    let (_database, url) = Postgres::new();
    kill_under_load(&url).await;
}

struct Caller {
    random: fastrand::Rng,
    /// It is sent again, to each new server, until it is acknowledged.
    next: Option<Message>,
    is_repeat: bool,
    /// Each message that was acknowledged, and each task as it was told.
    told: Vec<(Id, Task)>,
}

impl Caller {
    async fn step(&mut self, client: &Client) -> Option<()> {
        let work = format!("{CHUNKS} {}", self.random.u8(..8));
        let skill = if self.random.bool() { "once" } else { "again" };
        let text = if self.random.u8(..4) == 0 { "ask" } else { &work };
        let sent = self.next.get_or_insert_with(|| message(skill, text)).clone();
        // A repeat does not wait, since its task may be a dead server's until a lease runs out.
        let is_immediate = std::mem::replace(&mut self.is_repeat, true) || self.random.u8(..4) == 0;
        let task = send(client, &sent, is_immediate).await.ok()?;
        self.is_repeat = false;
        self.next = task.state().is_interrupted().then(|| answer(&task, &work));
        self.told.push((sent.message_id.clone(), task.clone()));
        if task.state() == TaskState::Working && self.random.u8(..4) == 0 {
            self.told.extend(client.cancel_task(&task.id).await.map(|it| (sent.message_id, it)));
        }
        Some(())
    }
}

async fn kill_under_load(store: &str) {
    let folder = TempDir::new().unwrap();
    let runs = folder.path().join("runs");
    let caller = |seed| Caller {
        random: fastrand::Rng::with_seed(seed),
        next: None,
        is_repeat: false,
        told: Vec::new(),
    };
    let (mut callers, mut random) =
        (Vec::from_iter((0..CALLERS).map(caller)), fastrand::Rng::with_seed(6));
    for _ in 0..KILLS {
        let replica = Replica::start(store, &runs).await;
        let (client, acknowledged) = (replica.client.clone(), tokio::sync::Semaphore::new(0));
        let load = join_all(callers.iter_mut().map(async |caller| {
            while caller.step(&client).await.is_some() {
                acknowledged.add_permits(1);
            }
        }));
        let kill = async {
            let _ = acknowledged.acquire_many(random.u32(1..60)).await;
            tokio::time::sleep(Duration::from_micros(random.u64(..5000))).await;
            replica.kill().await;
        };
        tokio::join!(load, kill);
    }

    let replica = Replica::start(store, &runs).await;
    let working = ListTasksRequest { status: TaskState::Working, ..Default::default() };
    let is_idle =
        async || replica.client.list_tasks(working.clone()).await.unwrap().tasks.is_empty();
    eventually(async || is_idle().await.then_some(())).await;
    let tasks = all_tasks(&replica.client).await;

    for (message, told) in callers.iter().flat_map(|caller| &caller.told) {
        let task = tasks.get(&told.id).expect("an acknowledged task was lost");
        assert!(task.history.iter().any(|it| it.message_id == *message));
        assert!(task.history.starts_with(&told.history) && count(task) >= count(told));
        assert!(!told.state().is_terminal() || task == told, "a final state changed");
    }
    let mut messages =
        tasks.values().flat_map(|task| &task.history).map(|it| it.message_id.as_str());
    let mut stored = HashSet::new();
    assert!(messages.all(|id| stored.insert(id)), "a message is in two tasks");
    let runs = std::fs::read_to_string(runs).unwrap();
    assert!(
        runs.lines().all(|id| stored.remove(id)),
        "a message ran twice, or before it was stored"
    );

    let failed = Vec::from_iter(tasks.values().filter(|task| task.state() == TaskState::Failed));
    for task in &failed {
        assert_eq!(task.history[0].metadata, message("once", "").metadata);
        assert!(
            task.status
                .as_ref()
                .unwrap()
                .message
                .as_ref()
                .unwrap()
                .text()
                .contains("stopped before")
        );
    }
    assert!(!failed.is_empty(), "no kill hit a running task");
    assert!(
        tasks.values().all(|task| task.state() != TaskState::Completed || count(task) == CHUNKS)
    );
    println!("{} tasks, of which {} were cut short", tasks.len(), failed.len());
}

async fn all_tasks(client: &Client) -> HashMap<Id, Task> {
    let mut tasks = HashMap::new();
    let mut request = ListTasksRequest {
        page_size: Some(100),
        include_artifacts: Some(true),
        ..Default::default()
    };
    loop {
        let page = client.list_tasks(request.clone()).await.unwrap();
        tasks.extend(page.tasks.into_iter().map(|task| (task.id.clone(), task)));
        if page.next_page_token.is_empty() {
            assert_eq!(page.total_size as usize, tasks.len());
            return tasks;
        }
        request.page_token = page.next_page_token;
    }
}
