//! A host with a gateway before it, and ways to speak to both.

use std::time::Duration;

use a2a_forge::v1::send_message_response::Payload;
use a2a_forge::v1::{Message, Part, SendMessageConfiguration, SendMessageRequest, Task, TaskState};
use a2a_forge::{Id, Json};
use a2a_forge_bridges::config::Secret;
use a2a_forge_bridges::gateway::{Config, Gateway};
use a2a_forge_runtime::auth::{Bearer, Tokens};
use a2a_forge_runtime::client::{ClientBuilder, ClientError};
use a2a_forge_runtime::server::{Push, Store};
use a2a_forge_runtime::{A2aError, Client};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::host::{Host, Seen, WORKFLOWS};

/// Each has the token `token-NAME`. Bob may only echo, and Eve is not bound to the host.
const PRINCIPALS: [&str; 3] = ["ada", "bob", "eve"];

pub struct Rig {
    pub host: Host,
    pub url: String,
    pub config: Config,
    store: Store,
    serving: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Rig {
    pub async fn new(major: u8) -> Self {
        Self::with(major, Store::memory(), |_| {}).await
    }

    pub async fn with(major: u8, store: Store, edit: impl FnOnce(&mut Config)) -> Self {
        let host = Host::start(major, 0).unwrap();
        host.shared.state().records = true;
        let all = WORKFLOWS.map(|(id, _)| id);
        let mut config = Config::new(&host.url, Secret::new("key-gateway"), all)
            .principal("ada", Secret::new("key-acme"), all)
            .principal("bob", Secret::new("key-bobco"), ["echo"]);
        edit(&mut config);
        let mut rig = Self { host, url: String::new(), config, store, serving: None };
        rig.start().await;
        rig
    }

    pub async fn start(&mut self) {
        let gateway = Gateway::connect(self.config.clone()).await.unwrap();
        let grant = |tokens: Tokens, name| tokens.grant(name, format!("token-{name}"));
        let server = gateway
            .server()
            .bindings(a2a_forge_runtime::Binding::AVAILABLE.iter().copied())
            .auth(Bearer::new(PRINCIPALS.into_iter().fold(Tokens::new(), grant)))
            .push(Push::new().allow("http://127.0.0.1:*"))
            .store(self.store.clone());
        let listening = gateway.mount(server.bind("127.0.0.1:0").await.unwrap());
        self.url = listening.url();
        let (stop, stopped) = oneshot::channel();
        self.serving = Some((stop, tokio::spawn(listening.run_until(stopped))));
    }

    pub async fn stop(&mut self) {
        let (stop, serving) = self.serving.take().unwrap();
        drop(stop);
        serving.await.unwrap();
    }

    pub fn builder(&self, principal: &str) -> ClientBuilder {
        Client::builder(&self.url).bearer(format!("token-{principal}")).retries(0)
    }

    pub async fn client(&self, principal: &str) -> Client {
        self.builder(principal).connect().await.unwrap()
    }

    /// What the host was asked at paths with this text.
    pub fn seen(&self, path: &str) -> Vec<Seen> {
        let state = self.host.shared.state();
        state.requests.iter().filter(|seen| seen.uri.contains(path)).cloned().collect()
    }

    pub fn runs(&self) -> usize {
        self.host.shared.state().runs.len()
    }
}

pub async fn in_time<T>(test: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), test).await.expect("the test hangs")
}

pub fn data(value: Value) -> Part {
    Json::new(&value).unwrap().into()
}

pub fn to(skill: &str, part: impl Into<Part>) -> Message {
    Message::user(part).with_metadata("skillId", skill)
}

pub fn reply(task: &Task, part: impl Into<Part>) -> Message {
    Message { task_id: task.id.clone(), ..Message::user(part) }
}

pub fn at_once(message: Message) -> SendMessageRequest {
    let configuration = SendMessageConfiguration { return_immediately: true, ..Default::default() };
    SendMessageRequest { configuration: Some(configuration), ..message.into() }
}

pub async fn send(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    match client.send(request).await.unwrap().payload {
        Some(Payload::Task(task)) => task,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn refusal<T: std::fmt::Debug>(outcome: Result<T, ClientError>) -> A2aError {
    match outcome {
        Err(ClientError::Agent(error)) => error,
        other => panic!("{other:?}"),
    }
}

pub async fn until(client: &Client, id: &Id, holds: impl Fn(&Task) -> bool) -> Task {
    loop {
        let task = client.get_task(id.clone()).await.unwrap();
        if holds(&task) {
            return task;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn reaching(client: &Client, id: &Id, state: TaskState) -> Task {
    let task = until(client, id, |task| task.state() == state || task.state().is_terminal()).await;
    assert_eq!(task.state(), state, "{task:?}");
    task
}

pub async fn eventually(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// The text of the status message.
pub fn said(task: &Task) -> String {
    task.status.as_ref().and_then(|it| it.message.as_ref()).map(Message::text).unwrap_or_default()
}

pub fn json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

pub fn waits_for(task: &Task) -> Value {
    json(task)["metadata"]["openwop"]["interrupt"]["kind"].clone()
}

pub fn counted(below: u32) -> String {
    (0..below).map(|number| format!("{number} ")).collect()
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub async fn body(request: reqwest::RequestBuilder) -> Value {
    serde_json::from_slice(&request.send().await.unwrap().bytes().await.unwrap()).unwrap()
}

/// Serves a router on loopback until the test ends, and returns its URL.
pub async fn serve(router: impl FnOnce(&str) -> axum::Router) -> String {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    tokio::spawn(axum::serve(socket, router(&url)).into_future());
    url
}
