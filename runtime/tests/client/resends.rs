//! A message is sent again only if the server has not accepted it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use a2a_forge::Skill;
use a2a_forge::v1::{Message, TaskState};
use a2a_forge_runtime::client::{Client, ClientError};
use a2a_forge_runtime::server::{Endpoint, Limits, Store};
use a2a_forge_runtime::{Binding, Handler, Server, Stop, TaskContext};
use tempfile::TempDir;
use tokio::sync::Notify;
use tower::ServiceExt;

/// Pays, and on the first replica never finishes.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Pay {
    started: Option<Arc<Notify>>,
}

impl Handler for Pay {
    const REPEATABLE: bool = true;

    async fn run(&self, _: String, _: &TaskContext) -> Result<String, Stop> {
        if let Some(started) = &self.started {
            started.notify_one();
            std::future::pending::<()>().await;
        }
        Ok("paid".into())
    }
}

/// Two replicas on one store, with no de-duplication. The first gets the first message only.
struct Cluster {
    client: Client,
    first: Endpoint,
    started: Arc<Notify>,
    _directory: TempDir,
}

async fn start_cluster(binding: Binding) -> Cluster {
    let (directory, started) = (TempDir::new().unwrap(), Arc::new(Notify::new()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let [first, second] = [Some(started.clone()), None].map(|started| {
        let limits = Limits { shutdown_grace: Duration::ZERO, ..Limits::default() };
        let store = Store::sqlite(directory.path().join("tasks.sqlite")).unwrap();
        let server = Server::new(Pay { started }).url(&url).bindings([binding]).anonymous();
        server.deduplicate(false).store(store).limits(limits).build().unwrap()
    });
    let (routers, post_count) = ([first.router(), second.router()], Arc::new(AtomicUsize::new(0)));
    let balancer = axum::Router::new().fallback(move |request: axum::extract::Request| {
        let is_first = request.method() == "POST" && post_count.fetch_add(1, SeqCst) == 0;
        routers[usize::from(!is_first)].clone().oneshot(request)
    });
    tokio::spawn(axum::serve(listener, balancer).into_future());
    Cluster { client: Client::connect(&url).await.unwrap(), first, started, _directory: directory }
}

#[tokio::test]
async fn an_accepted_message_is_not_resent() {
    for &binding in Binding::AVAILABLE {
        let Cluster { client, first, started, _directory } = start_cluster(binding).await;
        let shut_down = async {
            started.notified().await;
            first.shut_down().await;
        };
        let (result, ()) = tokio::join!(client.send(Message::user("pay")), shut_down);
        let tasks = client.list_tasks(Default::default()).await.unwrap().tasks;
        assert_eq!(tasks.len(), 1, "{binding:?}");
        let Err(ClientError::Agent(error)) = result else { panic!("{binding:?}: {result:?}") };
        assert!(error.is_outcome_unknown(), "{binding:?}: {error:?}");
        assert_eq!(error.task_id(), Some(&*tasks[0].id), "{binding:?}");
    }
}

#[tokio::test]
async fn a_rejected_message_is_resent() {
    for &binding in Binding::AVAILABLE {
        let Cluster { client, first, _directory, .. } = start_cluster(binding).await;
        first.shut_down().await;
        client.send(Message::user("pay")).await.unwrap();
        let tasks = client.list_tasks(Default::default()).await.unwrap().tasks;
        let states: Vec<_> = tasks.iter().map(|task| task.state()).collect();
        assert_eq!(states, [TaskState::Completed], "{binding:?}");
    }
}
