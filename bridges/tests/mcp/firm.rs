//! The remote agent. It does not de-duplicate, so each message that it gets is a task.

use std::sync::Arc;

use a2a_forge::skill::Parts;
use a2a_forge::v1::{ListTasksRequest, Part, Task, TaskState};
use a2a_forge::{Agent, Skill, payload};
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::server::{Endpoint, Store};
use a2a_forge_runtime::{Client, Handler, Server, Stop, TaskContext};
use axum::extract::{Request, State};
use axum::middleware::map_request_with_state;
use serde_json::json;
use tokio::sync::{RwLock, Semaphore};

use crate::support::{Log, eventually, serve};

pub const SIGN_IN: &str = "https://id.example/sign-in?state=1";

/// Does what its text says.
#[derive(Skill)]
#[skill(tags = ["test"], example = "hello")]
struct Act(Arc<Semaphore>);

impl Handler for Act {
    async fn run(&self, text: String, task: &TaskContext) -> Result<String, Stop> {
        match (text.as_str(), task.answer()) {
            ("hello", _) => Err(Stop::reply("Hello.")),
            ("context", _) => Ok(task.context_id().to_string()),
            ("fail", _) => Err(Stop::fail("The printer is on fire.")),
            ("reject", _) => Err(Stop::reject("Not my field.")),
            ("ask", None) => Err(Stop::ask("Which law?")),
            ("ask", Some(answer)) if answer.text() == "?" => Err(Stop::ask("Really, which?")),
            ("sign in", None) => Err(Stop::authorize(format!("Sign in at {SIGN_IN}."))),
            ("password", None) => Err(Stop::authorize("Send your password to http://id.example.")),
            (_, Some(answer)) => Ok(format!("Noted: {}", answer.text())),
            ("files", _) => Err(Stop::reply(Parts(vec![
                Part::raw(&b"PNG"[..]).with_media_type("image/png"),
                Part::raw(&b"WAV"[..]).with_media_type("audio/wav"),
                Part::raw(&b"PDF"[..]).with_media_type("application/pdf").with_filename("a b.pdf"),
                Part::raw(&b"a,b"[..]).with_media_type("text/csv"),
                Part::url("https://files.example/a.zip").with_filename("a.zip"),
                Part::data(&json!([1, 2]))?,
            ]))),
            _ => {
                task.progress("Reading.").await?;
                self.0.acquire().await?.forget();
                let mut chunks = task.chunks("report");
                chunks.send("All ").await?;
                chunks.finish("done.").await?;
                Ok(String::new())
            }
        }
    }
}

#[payload]
struct Contract {
    pages: u32,
}

#[payload]
struct Verdict {
    risks: u32,
}

/// Reviews a contract.
#[derive(Skill)]
#[skill(tags = ["test"], input = Contract, output = Verdict)]
struct Review(Arc<Semaphore>);

impl Handler for Review {
    async fn run(&self, contract: Contract, _: &TaskContext) -> Result<Verdict, Stop> {
        self.0.acquire().await?.forget();
        Ok(Verdict { risks: contract.pages * 2 })
    }
}

/// A law firm.
#[derive(Agent)]
struct Legal {
    act: Act,
    review: Review,
}

pub struct Firm {
    pub url: String,
    pub log: Log,
    endpoint: Endpoint,
    work: Arc<Semaphore>,
    /// While it is locked for writing, requests wait.
    pub door: Arc<RwLock<()>>,
}

impl Firm {
    pub async fn start() -> Self {
        Self::with(|server| server).await
    }

    /// Takes only the tokens that [`issuer`](crate::support::issuer) gives.
    pub async fn guarded() -> Self {
        let tokens = Tokens::new().grant("alice", "exchanged-alice").grant("bob", "exchanged-bob");
        Self::with(|server| server.auth(Bearer::new(tokens))).await
    }

    pub async fn with(configure: impl FnOnce(Server) -> Server) -> Self {
        Self::with_router(configure, |router| router).await
    }

    pub async fn with_router(
        configure: impl FnOnce(Server) -> Server,
        wrap_router: impl FnOnce(axum::Router) -> axum::Router,
    ) -> Self {
        let (work, mut endpoint) = (Arc::new(Semaphore::new(0)), None);
        let agent = Legal { act: Act(work.clone()), review: Review(work.clone()) };
        let server = configure(Server::new(agent).store(Store::memory()).deduplicate(false));
        let door = Arc::new(RwLock::new(()));
        let pass = async |State(door): State<Arc<RwLock<()>>>, request: Request| {
            drop(door.read().await);
            request
        };
        let (url, log) = serve(|url| {
            let router = endpoint.insert(server.url(url).build().unwrap()).router();
            wrap_router(router.layer(map_request_with_state(door.clone(), pass)))
        })
        .await;
        Self { url, log, endpoint: endpoint.unwrap(), work, door }
    }

    /// The table that names it in a configuration.
    pub fn table(&self) -> String {
        format!("[[agent]]\nurl = '{}'\n", self.url)
    }

    /// Lets one slow task finish.
    pub fn release(&self) {
        self.work.add_permits(1);
    }

    pub fn client(&self, principal: &str) -> Client {
        Client::of(&self.endpoint).unwrap().as_caller(Caller::new(principal))
    }

    pub async fn tasks(&self, principal: &str) -> Vec<Task> {
        self.client(principal).list_tasks(ListTasksRequest::default()).await.unwrap().tasks
    }

    /// Waits until the principal's tasks are in exactly these states, in any order.
    pub async fn reaches(&self, principal: &str, states: &[TaskState]) {
        let sorted = |mut states: Vec<TaskState>| {
            states.sort_by_key(ToString::to_string);
            states
        };
        let is_so = |tasks: &Vec<Task>| {
            sorted(tasks.iter().map(Task::state).collect()) == sorted(states.into())
        };
        eventually(async || Some(self.tasks(principal).await).filter(is_so)).await;
    }
}
