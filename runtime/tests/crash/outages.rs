//! A disk that is full, a database that is gone, and replicas that die or seem to.

use a2a_forge::v1::{Task, TaskState};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::client::{ClientError, Events};
use tempfile::TempDir;

use crate::process::{Postgres, Replica, answer, count, eventually, message, send, settled};

fn assert_retryable<T: std::fmt::Debug>(result: Result<T, ClientError>) {
    assert!(
        matches!(&result, Err(ClientError::Agent(error)) if error.is_retryable()),
        "{result:?}"
    );
}

/// The task, once it has sent a chunk more than `task` has.
async fn under_way(client: &Client, task: &Task) -> Task {
    eventually(async || client.get_task(&task.id).await.ok().filter(|it| count(it) > count(task)))
        .await
}

/// What a subscriber makes of its stream, which must end well.
async fn followed(mut events: Events) -> Task {
    let mut task = Task::default();
    while let Some(event) = events.next().await {
        task.apply(event.unwrap()).unwrap();
    }
    task
}

pub async fn full_disk() {
    let folder = TempDir::new().unwrap();
    let store = format!("sqlite:{}/tasks.sqlite", folder.path().display());
    let replica = Replica::start(&store, &folder.path().join("runs")).await;
    let client = &replica.client;
    let waiting = send(client, &message("once", "ask"), false).await.unwrap();
    let (long, later) = (message("once", "100 20"), message("once", "1 0"));
    let running = under_way(client, &send(client, &long, true).await.unwrap()).await;
    let mut watching = client.subscribe(&running.id).await.unwrap();

    replica.apply(&["prlimit", "--fsize=0:unlimited", "--pid"]).await;
    assert_retryable(send(client, &later, false).await);
    assert_retryable(send(client, &answer(&waiting, "1 0"), false).await);
    assert_retryable(client.cancel_task(&waiting.id).await);
    assert_eq!(client.get_task(&waiting.id).await.unwrap(), waiting);
    let cut_off = eventually(async || watching.next().await?.err()).await;
    let ClientError::Interrupted { cause, .. } = cut_off else { panic!("{cut_off}") };
    assert_retryable::<()>(Err(*cause));
    assert_eq!(client.get_task(&running.id).await.unwrap().state(), TaskState::Working);

    replica.apply(&["prlimit", "--fsize=unlimited", "--pid"]).await;
    let done = eventually(async || send(client, &long, false).await.ok()).await;
    assert_eq!((&done.id, done.state(), count(&done)), (&running.id, TaskState::Completed, 100));
    assert_eq!(send(client, &later, false).await.unwrap().state(), TaskState::Completed);
}

pub async fn replicas() {
    let (folder, (database, url)) = (TempDir::new().unwrap(), Postgres::new());
    let runs = folder.path().join("runs");
    let start = || Replica::start(&url, &runs);
    let (first, second, third) = tokio::join!(start(), start(), start());

    let mut tasks = Vec::new();
    for (skill, owner) in [("again", &second), ("once", &second), ("once", &first)] {
        let task = send(&first.client, &message(skill, "ask"), false).await.unwrap();
        let events = third.client.subscribe(&task.id).await.unwrap();
        tasks.push((task, owner.client.clone(), tokio::spawn(followed(events))));
    }
    for (task, owner, _) in &tasks {
        send(owner, &answer(task, "200 20"), true).await.unwrap();
    }
    for (task, ..) in &tasks {
        under_way(&third.client, task).await;
    }
    second.kill().await;

    database.stop();
    let later = message("once", "1 0");
    assert_retryable(send(&first.client, &later, false).await);
    assert_retryable(third.client.get_task(&tasks[0].0.id).await);
    database.start();
    eventually(async || send(&first.client, &later, false).await.ok()).await;

    let ends = [TaskState::Completed, TaskState::Failed, TaskState::Completed];
    for ((task, _, watched), end) in tasks.into_iter().zip(ends) {
        let task = settled(&first.client, &task).await;
        // A stream does not show the answer, which joins the history.
        let watched = watched.await.unwrap();
        assert_eq!((&watched.status, &watched.artifacts), (&task.status, &task.artifacts));
        assert_eq!((task.state(), count(&task) == 200), (end.clone(), end == TaskState::Completed));
    }
}

pub async fn fencing() {
    let folder = TempDir::new().unwrap();
    let (store, runs) =
        (format!("sqlite:{}/tasks.sqlite", folder.path().display()), folder.path().join("runs"));
    let (frozen, heir) = (Replica::start(&store, &runs).await, Replica::start(&store, &runs).await);
    let (client, counting) = (frozen.client.clone(), message("again", "60 50"));
    let first = counting.clone();
    let sender = tokio::spawn(async move { send(&client, &first, false).await });
    let listed = async || heir.client.list_tasks(Default::default()).await.ok()?.tasks.pop();
    let task = under_way(&heir.client, &eventually(listed).await).await;

    // With the file's lock taken here, it cannot be stopped in the middle of a write.
    let lock = rusqlite::Connection::open(folder.path().join("tasks.sqlite")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    frozen.apply(&["sh", "-c", "kill -STOP $0"]).await;
    drop(lock);
    under_way(&heir.client, &heir.client.get_task(&task.id).await.unwrap()).await;
    frozen.apply(&["sh", "-c", "kill -CONT $0"]).await;

    // Its sender blocks, and so must never be given a task that still works.
    let done = match sender.await.unwrap() {
        Ok(done) => done,
        refused => {
            assert_retryable(refused);
            send(&frozen.client, &counting, false).await.unwrap()
        }
    };
    assert_eq!((done.state(), count(&done)), (TaskState::Completed, 60));
}
