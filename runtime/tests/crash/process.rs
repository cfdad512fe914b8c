//! The processes of a test, and what it asks of them.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use a2a_forge::v1::send_message_response::Payload;
use a2a_forge::v1::{Message, Part, SendMessageConfiguration, SendMessageRequest, Task};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::client::ClientError;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub struct Replica {
    child: Child,
    /// It makes no second attempt, so that a test sees each failure.
    pub client: Client,
}

impl Replica {
    pub async fn start(store: &str, runs: &Path) -> Self {
        // A write past a limit of size must fail, as on a full disk, and not end the process.
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh"])
            .arg(std::env::current_exe().unwrap());
        command.args(["serve", store]).arg(runs).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        Self { child, client: Client::builder(url.unwrap()).retries(0).connect().await.unwrap() }
    }

    /// With SIGKILL.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }

    /// Runs a command that ends in the id of the process.
    pub async fn apply(&self, command: &[&str]) {
        let id = self.child.id().unwrap().to_string();
        assert!(
            Command::new(command[0]).args(&command[1..]).arg(id).status().await.unwrap().success()
        );
    }
}

pub struct Postgres {
    folder: TempDir,
    port: String,
}

impl Postgres {
    /// The database, and its URL.
    pub fn new() -> (Self, String) {
        let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let database = Self { folder: TempDir::new().unwrap(), port: free.port().to_string() };
        let url = database.start();
        (database, url)
    }

    pub fn start(&self) -> String {
        self.control("start").expect("PostgreSQL did not start")
    }

    pub fn stop(&self) {
        self.control("stop");
    }

    fn control(&self, verb: &str) -> Option<String> {
        let mut script =
            std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/postgres"));
        let output = script
            .arg(verb)
            .arg(self.folder.path())
            .arg(&self.port)
            .stderr(Stdio::inherit())
            .output()
            .ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn message(skill: &str, text: &str) -> Message {
    let metadata = Some([("skillId", skill)].into_iter().collect());
    Message { metadata, ..Message::user(Part::text(text)) }
}

pub fn answer(task: &Task, text: &str) -> Message {
    Message { task_id: task.id.clone(), ..Message::user(Part::text(text)) }
}

pub async fn send(
    client: &Client,
    message: &Message,
    return_immediately: bool,
) -> Result<Task, ClientError> {
    let configuration = Some(SendMessageConfiguration { return_immediately, ..Default::default() });
    let request = SendMessageRequest { configuration, ..message.clone().into() };
    match client.send(request).await?.payload {
        Some(Payload::Task(task)) => Ok(task),
        other => panic!("not a task: {other:?}"),
    }
}

/// The first result of `attempt`.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    loop {
        match attempt().await {
            Some(result) => return result,
            None => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// The task, once it no longer runs.
pub async fn settled(client: &Client, task: &Task) -> Task {
    let is_settled = |task: &Task| task.state().is_terminal() || task.state().is_interrupted();
    eventually(async || client.get_task(&task.id).await.ok().filter(is_settled)).await
}

/// How far the task has counted, which it must have done with no gap and no repeat.
pub fn count(task: &Task) -> usize {
    let parts = Vec::from_iter(task.artifacts.iter().flat_map(|artifact| &artifact.parts));
    for (number, part) in parts.iter().enumerate() {
        assert_eq!(part.as_text(), Some(&*number.to_string()), "in {}", task.id);
    }
    parts.len()
}
