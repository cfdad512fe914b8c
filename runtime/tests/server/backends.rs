//! Back ends that are not derived, and those that stand for another system.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use a2a_forge::skill::{CardError, Parts};
use a2a_forge::v1::{AgentCard, Artifact, Part, Task, TaskArtifactUpdateEvent, TaskState};
use a2a_forge::{Json, Metadata};
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::{Admission, Backend, Cancellation, Job, Limits, Remote};
use a2a_forge_runtime::{A2aError, Binding, ErrorCode, Server, Stop, TaskContext};
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::sync::watch;

use crate::peer::{answer, message, serve, state, text, with};
use crate::stores::{Place, on_every_database, on_every_store};

on_every_store!(
    a_refusal_stores_nothing_and_a_repeat_is_not_admitted_again,
    a_back_end_cannot_break_the_protocol,
    the_other_system_moves_a_waiting_task,
    a_cancellation_is_the_other_systems_to_confirm,
    a_file_is_its_owners,
);
on_every_database!(a_restart_loses_and_repeats_nothing);

/// A system elsewhere, whose one run is a log of steps that the test adds to.
#[derive(Clone, Default)]
struct Elsewhere {
    log: watch::Sender<Vec<&'static str>>,
    admitted: Arc<AtomicUsize>,
}

impl Elsewhere {
    fn add(&self, steps: &[&'static str]) {
        self.log.send_modify(|log| log.extend(steps));
    }

    fn server(&self, place: &Place) -> Server {
        let limits = Limits { cancel_grace: Duration::from_millis(200), ..Limits::default() };
        Server::new(self.clone()).store(place.open()).limits(limits)
    }

    /// Passes on the steps after the saved place, until one ends the turn or the wait.
    async fn follow(&self, task: &TaskContext) -> Result<(), Stop> {
        let mut log = self.log.subscribe();
        for place in task.saved::<usize>()?.unwrap_or(0).. {
            let step = log.wait_for(|log| log.len() > place).await?[place];
            let stop = match step {
                "resume" => return task.checkpoint(&(place + 1), Vec::new()).await,
                "ask" => Stop::ask("And?").with_metadata(Metadata::from_iter([("asked", true)])),
                "done" => Stop::new(TaskState::Completed, None),
                "canceled" => Stop::new(TaskState::Canceled, None),
                "working" => Stop::new(TaskState::Working, None),
                "wordless" => Stop::ask(Parts::default()),
                "panic" => panic!("as told"),
                chunk => {
                    let artifact = Some(Artifact::new(Part::text(chunk)));
                    let update = TaskArtifactUpdateEvent { artifact, ..Default::default() };
                    task.checkpoint(&(place + 1), vec![update.into()]).await?;
                    continue;
                }
            };
            return Err(stop.saving(&(place + 1)));
        }
        Ok(())
    }
}

impl Backend for Elsewhere {
    fn describe(&self) -> Result<AgentCard, CardError> {
        let skill = json!({"id": "job", "name": "Job", "description": "Runs.", "tags": ["test"]});
        let card = json!({
            "name": "Remote", "description": "Elsewhere.", "version": "1", "skills": [skill],
            "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        });
        Ok(serde_json::from_value(card).unwrap())
    }

    fn is_repeatable(&self, _: &str) -> bool {
        true
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        Ok(Box::pin(async { self.follow(task).await.map(|()| Parts::default()) }))
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Elsewhere {
    fn admit<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<Admission, A2aError>> {
        Box::pin(async move {
            if task.message().text() == "down" {
                return Err(A2aError::new(ErrorCode::Unavailable, "Out of reach"));
            }
            task.keep_file("note", task.message().text().into()).await?;
            self.admitted.fetch_add(1, SeqCst);
            let id = Some(format!("run-{}", task.idempotency_key()).into());
            Ok(Admission { id, ..Admission::default() })
        })
    }

    fn attend<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<(), Stop>> {
        Box::pin(self.follow(task))
    }

    fn cancel<'a>(
        &'a self,
        _: &'a Caller,
        task: &'a Task,
        _: Option<&'a Json>,
    ) -> BoxFuture<'a, Result<Cancellation, A2aError>> {
        Box::pin(async move {
            match task.history[0].text().as_str() {
                "stubborn" => Err(A2aError::new(ErrorCode::Unavailable, "Out of reach")),
                "slow" => Ok(Cancellation::Requested),
                _ => Ok(Cancellation::Done),
            }
        })
    }
}

async fn a_refusal_stores_nothing_and_a_repeat_is_not_admitted_again() {
    let elsewhere = Elsewhere::default();
    let (_server, peer) = serve(elsewhere.server(&Place::new()), Binding::JsonRpc).await;
    assert_eq!(peer.send(message("down")).await.unwrap_err().reason, "UNAVAILABLE");
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 0);

    elsewhere.add(&["ask"]);
    let request = message("go");
    let task = peer.task(request.clone()).await;
    assert!(task["id"].as_str().unwrap().starts_with("run-"));
    assert_eq!(
        (&task["history"][0]["taskId"], &task["metadata"]["asked"]),
        (&task["id"], &json!(true))
    );
    assert_eq!(peer.task(request).await, task);
    assert_eq!(peer.send(answer(&task, "down")).await.unwrap_err().reason, "UNAVAILABLE");
    assert_eq!(peer.get(&task).await.unwrap(), task);

    let reply = with(answer(&task, "yes"), "/configuration/returnImmediately", true);
    assert_eq!(state(&peer.task(reply.clone()).await), "WORKING");
    assert_eq!(peer.send(answer(&task, "more")).await.unwrap_err().reason, "UNSUPPORTED_OPERATION");
    elsewhere.add(&["done"]);
    assert_eq!(state(&peer.finished(&task).await), "COMPLETED");
    assert_eq!(state(&peer.task(reply).await), "COMPLETED");
    assert_eq!(elsewhere.admitted.load(SeqCst), 2);
}

async fn a_back_end_cannot_break_the_protocol() {
    for steps in [&["working"][..], &["wordless"], &["ask", "panic"]] {
        let elsewhere = Elsewhere::default();
        elsewhere.add(steps);
        let (_server, peer) = serve(elsewhere.server(&Place::new()), Binding::JsonRpc).await;
        let task = peer.task(message("go")).await;
        assert_eq!(state(&peer.finished(&task).await), "FAILED");
    }
}

async fn the_other_system_moves_a_waiting_task() {
    let elsewhere = Elsewhere::default();
    let (_server, peer) = serve(elsewhere.server(&Place::new()), Binding::JsonRpc).await;
    elsewhere.add(&["one", "ask"]);
    let events = peer.subscribe(&peer.task(message("go")).await).await.unwrap();
    elsewhere.add(&["two", "ask", "resume", "three", "ask", "done"]);
    let asks = "INPUT_REQUIRED";
    let expected = ["task INPUT_REQUIRED", "two", asks, "WORKING", "three", asks, "COMPLETED"];
    assert_eq!(events.outline().await, expected);
}

async fn a_cancellation_is_the_other_systems_to_confirm() {
    let elsewhere = Elsewhere::default();
    let (_server, peer) = serve(elsewhere.server(&Place::new()), Binding::JsonRpc).await;
    elsewhere.add(&["ask"]);
    let stubborn = peer.task(message("stubborn")).await;
    assert_eq!(peer.cancel(&stubborn).await.unwrap_err().message, "Out of reach");
    assert_eq!(peer.get(&stubborn).await.unwrap(), stubborn);
    assert_eq!(state(&peer.cancel(&peer.task(message("quick")).await).await.unwrap()), "CANCELED");

    let slow = peer.task(message("slow")).await;
    assert_eq!(peer.cancel(&slow).await.unwrap(), slow);
    elsewhere.add(&["canceled"]);
    assert_eq!(state(&peer.finished(&slow).await), "CANCELED");
}

async fn a_file_is_its_owners() {
    let (elsewhere, place) = (Elsewhere::default(), Place::new());
    let (_server, peer) = serve(elsewhere.server(&place), Binding::JsonRpc).await;
    peer.begin("first").await;
    peer.begin("second").await;
    let store = place.open();
    assert_eq!(store.file("", "note").await.unwrap().unwrap(), "second");
    assert_eq!(store.file("", "other").await.unwrap(), None);
    assert_eq!(store.file("bob", "note").await.unwrap(), None);
}

async fn a_restart_loses_and_repeats_nothing() {
    let (elsewhere, place) = (Elsewhere::default(), Place::new());
    let (server, peer) = serve(elsewhere.server(&place), Binding::JsonRpc).await;
    let mut events = peer.stream(message("go")).await.unwrap();
    let task = events.next().await["task"].take();
    elsewhere.add(&["one"]);
    events.next().await;
    server.shut_down().await.unwrap();

    elsewhere.add(&["two", "ask"]);
    let (server, peer) = serve(elsewhere.server(&place), Binding::JsonRpc).await;
    while state(&peer.get(&task).await.unwrap()) != "INPUT_REQUIRED" {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    server.shut_down().await.unwrap();

    elsewhere.add(&["resume", "three", "done"]);
    let (_server, peer) = serve(elsewhere.server(&place), Binding::JsonRpc).await;
    let task = peer.finished(&task).await;
    let artifacts: Vec<_> = task["artifacts"].as_array().unwrap().iter().map(text).collect();
    assert_eq!((state(&task), &artifacts[..]), ("COMPLETED", &["one", "two", "three"][..]));
}
