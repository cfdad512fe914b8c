//! An agent that does what its message says.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use a2a_forge::v1::{Artifact, Part, TaskArtifactUpdateEvent};
use a2a_forge::{Metadata, Skill};
use a2a_forge_runtime::{Handler, Server, Stop, TaskContext};
use tokio::sync::Semaphore;

/// Follows a script.
#[derive(Skill, Clone)]
#[skill(tags = ["test"])]
pub struct Script(pub Arc<Probe>);

pub struct Probe {
    pub runs: AtomicUsize,
    /// Each `wait` in a script takes one permit.
    pub gate: Semaphore,
    /// Gets a permit when a handler that hangs is dropped, or one that listens has cleaned up.
    pub stopped: Semaphore,
}

impl Script {
    pub fn new() -> Self {
        Self(Arc::new(Probe {
            runs: 0.into(),
            gate: Semaphore::new(0),
            stopped: Semaphore::new(0),
        }))
    }

    pub fn server(&self) -> Server {
        Server::new(self.clone()).store(crate::stores::Place::new().open())
    }

    pub fn runs(&self) -> usize {
        self.0.runs.load(SeqCst)
    }

    pub fn open_gate(&self) {
        self.0.gate.add_permits(1);
    }

    pub async fn stopped(&self) {
        crate::peer::soon(self.0.stopped.acquire()).await.unwrap().forget();
    }
}

struct OnDrop<'a>(&'a Semaphore);

impl Drop for OnDrop<'_> {
    fn drop(&mut self) {
        self.0.add_permits(1);
    }
}

impl Handler for Script {
    /// Runs the steps of the latest message, which `;` separates.
    async fn run(&self, opening: String, task: &TaskContext) -> Result<String, Stop> {
        self.0.runs.fetch_add(1, SeqCst);
        let asked = task.saved::<u32>()?.unwrap_or(0);
        for step in task.message().text().split(';') {
            match step.split_once(' ').unwrap_or((step, "")) {
                ("echo", text) => return Ok(text.into()),
                ("recall", _) => return Ok(format!("{opening} after {asked}")),
                ("extensions", _) => return Ok(task.extensions().join(" ")),
                ("trace", _) => return Ok(task.trace_context().ok_or("none")?.trace_id().into()),
                ("ask", _) => return Err(Stop::ask("Which one?").saving(&(asked + 1))),
                ("authorize", _) => return Err(Stop::authorize("Approve it.")),
                ("reject", _) => return Err(Stop::reject("Not here.")),
                ("fail", _) => return Err(Stop::fail("It broke.")),
                ("reply", text) => return Err(Stop::reply(text)),
                ("error", text) => return Err(std::io::Error::other(text).into()),
                ("panic", text) => panic!("{text}"),
                ("progress", text) => task.progress(text).await?,
                ("wait", _) => self.0.gate.acquire().await?.forget(),
                ("hang", _) => {
                    let _stopped = OnDrop(&self.0.stopped);
                    pending().await
                }
                ("listen", _) => {
                    task.canceled().await;
                    tokio::task::yield_now().await;
                    assert!(task.progress("too late").await.is_err());
                    self.0.stopped.add_permits(1);
                }
                ("count", arguments) => {
                    let (count, width) = arguments.split_once(' ').unwrap_or((arguments, "0"));
                    let (count, width): (usize, usize) = (count.parse()?, width.parse()?);
                    let mut chunks = task.chunks("numbers");
                    for number in 0..count - 1 {
                        chunks.send(format!("{number}{}", " ".repeat(width))).await?;
                    }
                    chunks.finish((count - 1).to_string()).await?;
                }
                (verb @ ("put" | "append"), text) => {
                    let mut metadata = Metadata::new();
                    metadata.insert(text, true);
                    let artifact = Some(Artifact {
                        artifact_id: "a".into(),
                        metadata: Some(metadata),
                        ..Artifact::new(Part::text(text))
                    });
                    let append = verb == "append";
                    task.update_artifact(TaskArtifactUpdateEvent {
                        artifact,
                        append,
                        ..Default::default()
                    })
                    .await?;
                }
                _ => return Err(Stop::reject("No such step.")),
            }
        }
        Ok(String::new())
    }
}
