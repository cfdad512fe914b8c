//! A plain caller for each binding, which speaks JSON values to the tests.

use std::net::SocketAddr;
use std::time::Duration;

use a2a_forge::v1::{self, Operation, StreamResponse};
use a2a_forge::{Document, Id, Rpc};
use a2a_forge_runtime::{Binding, Server};
use http::HeaderMap;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tonic_prost::ProstCodec;
use tonic_types::StatusExt;

/// Makes a test for each binding of each `async fn(Binding)`, and one for each database.
macro_rules! on_every_binding {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use a2a_forge_runtime::Binding;

            #[tokio::test]
            async fn json_rpc() {
                crate::peer::soon(super::$test(Binding::JsonRpc)).await;
            }

            #[tokio::test]
            async fn http_json() {
                crate::peer::soon(super::$test(Binding::HttpJson)).await;
            }

            #[tokio::test]
            async fn grpc() {
                crate::peer::soon(super::$test(Binding::Grpc)).await;
            }

            crate::stores::on_databases!(super::$test(Binding::JsonRpc));
        }
    )*};
}
pub(crate) use on_every_binding;

/// Turns a hang into a failure.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), Box::pin(future)).await.expect("it hangs")
}

pub fn http() -> reqwest::Client {
    local_client().build().unwrap()
}

pub fn http2() -> reqwest::Client {
    local_client().http2_prior_knowledge().build().unwrap()
}

fn local_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub async fn json_of(response: reqwest::Response) -> Value {
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

/// A server that runs until this is dropped.
pub struct Running {
    pub address: SocketAddr,
    pub url: String,
    stop: oneshot::Sender<()>,
    done: JoinHandle<()>,
}

impl Running {
    pub async fn start(server: Server) -> Self {
        let listening = server.bind("127.0.0.1:0").await.unwrap();
        let (address, (stop, stopped)) = (listening.address(), oneshot::channel());
        let done = tokio::spawn(listening.run_until(stopped));
        Self { address, url: format!("http://{address}"), stop, done }
    }

    pub fn shut_down(self) -> JoinHandle<()> {
        self.stop.send(()).unwrap();
        self.done
    }

    pub async fn peer(&self, binding: Binding) -> Peer {
        Peer::connect(self.address, binding).await
    }

    pub async fn card(&self) -> Value {
        let url = format!("{}/.well-known/agent-card.json", self.url);
        json_of(http().get(url).send().await.unwrap()).await
    }
}

/// A server, and a caller of it.
pub async fn serve(server: Server, binding: Binding) -> (Running, Peer) {
    let running = Running::start(server).await;
    let peer = running.peer(binding).await;
    (running, peer)
}

#[derive(Clone)]
pub struct Peer {
    pub url: String,
    pub http: reqwest::Client,
    binding: Binding,
    headers: HeaderMap,
    grpc: Option<SendRequest<tonic::body::Body>>,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    /// The JSON-RPC code, HTTP status or gRPC status.
    pub code: i64,
    pub reason: String,
    pub message: String,
    /// The fields of the `BadRequest`.
    pub fields: Vec<String>,
}

pub fn message(text: &str) -> Value {
    json!({"message": {"messageId": Id::random(), "role": "ROLE_USER", "parts": [{"text": text}]}})
}

pub fn answer(task: &Value, text: &str) -> Value {
    with(message(text), "/message/taskId", task["id"].clone())
}

/// Sets the member at a JSON pointer.
pub fn with(mut value: Value, pointer: &str, member: impl Into<Value>) -> Value {
    *pointer.split('/').skip(1).fold(&mut value, |value, key| &mut value[key]) = member.into();
    value
}

/// The state of a task or status update, without its prefix.
pub fn state(task: &Value) -> &str {
    task["status"]["state"].as_str().unwrap().strip_prefix("TASK_STATE_").unwrap()
}

pub fn text(holder: &Value) -> &str {
    holder["parts"][0]["text"].as_str().unwrap()
}

impl Peer {
    pub async fn connect(address: SocketAddr, binding: Binding) -> Self {
        let mut grpc = None;
        if binding == Binding::Grpc {
            let stream = TcpStream::connect(address).await.unwrap();
            stream.set_nodelay(true).unwrap();
            let (sender, connection) =
                http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
            tokio::spawn(connection);
            grpc = Some(sender);
        }
        let (url, headers) = (format!("http://{address}"), HeaderMap::new());
        Self { url, http: http(), binding, headers, grpc }.header("a2a-version", "1.0")
    }

    /// An empty value removes the header.
    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut peer = self.clone();
        match value {
            "" => peer.headers.remove(name),
            _ => peer.headers.insert(name, value.parse().unwrap()),
        };
        peer
    }

    pub fn token(&self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub async fn send(&self, params: Value) -> Result<Value, Failure> {
        self.call::<v1::rpc::SendMessage>(params).await
    }

    /// The task that a blocking send gives.
    pub async fn task(&self, params: Value) -> Value {
        self.send(params).await.unwrap()["task"].take()
    }

    /// Sends a script and does not wait.
    pub async fn begin(&self, script: &str) -> Value {
        self.task(with(message(script), "/configuration/returnImmediately", true)).await
    }

    pub async fn get(&self, task: &Value) -> Result<Value, Failure> {
        self.call::<v1::rpc::GetTask>(json!({"id": task["id"]})).await
    }

    pub async fn cancel(&self, task: &Value) -> Result<Value, Failure> {
        self.call::<v1::rpc::CancelTask>(json!({"id": task["id"]})).await
    }

    pub async fn list(&self, params: Value) -> Result<Value, Failure> {
        self.call::<v1::rpc::ListTasks>(params).await
    }

    pub async fn stream(&self, params: Value) -> Result<Events, Failure> {
        self.open::<v1::rpc::SendStreamingMessage>(params).await
    }

    pub async fn subscribe(&self, task: &Value) -> Result<Events, Failure> {
        self.open::<v1::rpc::SubscribeToTask>(json!({"id": task["id"]})).await
    }

    /// The task, once it has finished.
    pub async fn finished(&self, task: &Value) -> Value {
        if let Ok(events) = self.subscribe(task).await {
            events.rest().await;
        }
        self.get(task).await.unwrap()
    }

    pub async fn call<R>(&self, params: Value) -> Result<Value, Failure>
    where
        R: Rpc<Request: prost::Message, Response: prost::Message + Default>,
    {
        if self.binding == Binding::Grpc {
            let mut replies = self.grpc::<R::Request, R::Response>(R::OPERATION, params).await?;
            let reply = replies.message().await?.unwrap();
            assert!(replies.message().await?.is_none());
            return Ok(value(&reply));
        }
        unwrap_reply(json_of(self.request(R::OPERATION, params).await).await)
    }

    async fn open<R>(&self, params: Value) -> Result<Events, Failure>
    where
        R: Rpc<Request: prost::Message>,
    {
        if self.binding == Binding::Grpc {
            let events = self.grpc::<R::Request, _>(R::OPERATION, params).await?;
            return Ok(Events::Grpc(Box::new(events)));
        }
        let response = self.request(R::OPERATION, params).await;
        match response.headers()["content-type"] == "text/event-stream" {
            true => Ok(Events::Sse(response, Default::default())),
            false => Err(unwrap_reply(json_of(response).await).unwrap_err()),
        }
    }

    pub async fn request(&self, operation: Operation, mut params: Value) -> reqwest::Response {
        let request = if self.binding == Binding::JsonRpc {
            let call =
                json!({"jsonrpc": "2.0", "id": 7, "method": operation.name(), "params": params});
            self.http.post(&self.url).body(call.to_string())
        } else {
            let (route, fields) = (operation.routes()[0], params.as_object_mut().unwrap());
            let mut path = route.path.to_owned();
            for (variable, field) in [("{id}", "id"), ("{task_id}", "taskId")] {
                if path.contains(variable) {
                    path = path.replace(variable, fields.remove(field).unwrap().as_str().unwrap());
                }
            }
            let request =
                self.http.request(route.method.parse().unwrap(), format!("{}{path}", self.url));
            if route.body.is_some() {
                request.body(params.to_string())
            } else {
                request.query(&params)
            }
        };
        request.headers(self.headers.clone()).send().await.unwrap()
    }

    async fn grpc<Q: Document + prost::Message, A: prost::Message + Default + 'static>(
        &self,
        operation: Operation,
        params: Value,
    ) -> Result<tonic::Streaming<A>, Failure> {
        let sender = self.grpc.clone().unwrap();
        let service = tower::service_fn(move |request| sender.clone().send_request(request));
        let client = tonic::client::Grpc::with_origin(service, self.url.parse().unwrap());
        let mut client = client.max_decoding_message_size(usize::MAX);
        let mut request = tonic::Request::new(Q::from_json(params.to_string().as_bytes()).unwrap());
        *request.metadata_mut() = tonic::metadata::MetadataMap::from_headers(self.headers.clone());
        let path = operation.grpc_path().parse().unwrap();
        Ok(client.server_streaming(request, path, ProstCodec::default()).await?.into_inner())
    }
}

fn value(message: &impl Document) -> Value {
    serde_json::from_slice(&message.to_json()).unwrap()
}

pub fn unwrap_reply(mut reply: Value) -> Result<Value, Failure> {
    let is_json_rpc = reply["jsonrpc"] == "2.0";
    let Some(error) = reply.get("error") else {
        return Ok(if is_json_rpc { reply["result"].take() } else { reply });
    };
    let details = &error[if is_json_rpc { "data" } else { "details" }];
    assert_eq!(details[0]["@type"], "type.googleapis.com/google.rpc.ErrorInfo");
    assert_eq!(details[0]["domain"], "a2a-protocol.org");
    let violations = details[1]["fieldViolations"].as_array().into_iter().flatten();
    Err(Failure {
        code: error["code"].as_i64().unwrap(),
        reason: details[0]["reason"].as_str().unwrap().into(),
        message: error["message"].as_str().unwrap().into(),
        fields: violations.map(|violation| violation["field"].as_str().unwrap().into()).collect(),
    })
}

impl From<tonic::Status> for Failure {
    fn from(status: tonic::Status) -> Self {
        let info = status.get_details_error_info().unwrap_or_else(|| panic!("no info: {status}"));
        let violations =
            status.get_details_bad_request().into_iter().flat_map(|it| it.field_violations);
        Self {
            code: i32::from(status.code()).into(),
            reason: info.reason,
            message: status.message().into(),
            fields: violations.map(|violation| violation.field).collect(),
        }
    }
}

pub enum Events {
    Sse(reqwest::Response, bytes::BytesMut),
    Grpc(Box<tonic::Streaming<StreamResponse>>),
}

impl Events {
    pub async fn try_next(&mut self) -> Result<Option<Value>, Failure> {
        let (response, unread) = match self {
            Self::Grpc(events) => return Ok(events.message().await?.as_ref().map(value)),
            Self::Sse(response, unread) => (response, unread),
        };
        loop {
            while let Some(end) = memchr::memchr(b'\n', unread) {
                if let Some(data) = unread.split_to(end + 1).strip_prefix(b"data: ") {
                    return unwrap_reply(serde_json::from_slice(data).unwrap()).map(Some);
                }
            }
            match response.chunk().await.unwrap() {
                Some(chunk) => unread.extend_from_slice(&chunk),
                None => return Ok(None),
            }
        }
    }

    pub async fn next(&mut self) -> Value {
        self.try_next().await.unwrap().unwrap()
    }

    /// Reads to a clean end.
    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.try_next().await.unwrap() {
            events.push(event);
        }
        events
    }

    /// Reads to a clean end, and gives a word for each event.
    pub async fn outline(self) -> Vec<String> {
        self.rest().await.iter().map(word).collect()
    }
}

/// A word or two for an event.
pub fn word(event: &Value) -> String {
    match event.as_object().unwrap().iter().next().unwrap() {
        (kind, task) if kind == "task" => format!("task {}", state(task)),
        (kind, update) if kind == "statusUpdate" => state(update).into(),
        (kind, update) if kind == "artifactUpdate" => text(&update["artifact"]).into(),
        (kind, message) => format!("{kind} {}", text(message)),
    }
}
