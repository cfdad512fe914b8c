//! The agent that is killed. Its text is `CHUNKS MILLISECONDS`, or `ask`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use a2a_forge::v1::{Artifact, Part, TaskArtifactUpdateEvent};
use a2a_forge::{Agent, Skill};
use a2a_forge_runtime::server::Store;
use a2a_forge_runtime::{Handler, Server, Stop, TaskContext};

/// Counts.
#[derive(Agent)]
struct Counter {
    once: Once,
    again: Again,
}

/// Notes in a file that it has run, and counts.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Once(File);

/// Counts, and goes on from its last checkpoint.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Again;

fn read(task: &TaskContext) -> Result<(u64, Duration), Stop> {
    let text = task.message().text();
    let (chunks, pause) = text.split_once(' ').ok_or_else(|| Stop::ask("How far?"))?;
    Ok((chunks.parse()?, Duration::from_millis(pause.parse()?)))
}

impl Handler for Once {
    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        (&self.0).write_all(format!("{}\n", task.message().message_id).as_bytes())?;
        let ((count, pause), mut chunks) = (read(task)?, task.chunks("numbers"));
        for number in 0..count {
            tokio::time::sleep(pause).await;
            chunks.send(number.to_string()).await?;
        }
        Ok(String::new())
    }
}

impl Handler for Again {
    const REPEATABLE: bool = true;

    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        let (count, pause) = read(task)?;
        for number in task.saved()?.unwrap_or(0)..count {
            tokio::time::sleep(pause).await;
            let chunk = Artifact::new(Part::text(number.to_string()));
            let artifact = Some(Artifact { artifact_id: "numbers".into(), ..chunk });
            let update =
                TaskArtifactUpdateEvent { artifact, append: number > 0, ..Default::default() };
            task.checkpoint(&(number + 1), vec![update.into()]).await?;
        }
        Ok(String::new())
    }
}

pub async fn serve(store: &str, runs: PathBuf) {
    let once = Once(File::options().append(true).create(true).open(runs).unwrap());
    let limits = a2a_forge_runtime::server::Limits { attempts: 100, ..Default::default() };
    let server = Server::new(Counter { once, again: Again }).limits(limits);
    let server = server.store(Store::open(store).await.unwrap());
    let listening = server.bind("127.0.0.1:0").await.unwrap();
    println!("{}", listening.url());
    listening.run().await.unwrap();
}
