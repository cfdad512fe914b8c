//! An agent that answers from a script, in any binding, and notes what it is asked.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use a2a_forge::v1::{
    Artifact, ErrorKind, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError, Events, Wire};
use a2a_forge_runtime::{A2aError, Binding};
use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderName};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const HOME: &str = "https://agent.test";

#[derive(Clone, Debug)]
pub struct Seen {
    /// The method, host, path and query.
    pub line: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Seen {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    fn binding(&self) -> Binding {
        match self.header("content-type") {
            Some("application/grpc") => Binding::Grpc,
            _ if self.json()["jsonrpc"].is_string() => Binding::JsonRpc,
            _ => Binding::HttpJson,
        }
    }

    fn encode(&self, message: &impl Wire) -> Vec<u8> {
        let json = String::from_utf8(message.to_json()).unwrap();
        match self.binding() {
            Binding::JsonRpc => self.envelope("result", &json).into(),
            Binding::HttpJson => json.into(),
            Binding::Grpc => {
                let bytes = message.encode_to_vec();
                [&[0][..], &u32::try_from(bytes.len()).unwrap().to_be_bytes(), &bytes].concat()
            }
        }
    }

    pub fn envelope(&self, key: &str, json: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{json}}}"#, self.json()["id"])
    }

    fn error(&self, kind: ErrorKind) -> String {
        let reason = kind.reason().unwrap_or("INTERNAL_ERROR");
        match self.binding() {
            Binding::JsonRpc => {
                let error = json!({"code": kind.json_rpc_code(), "message": "no"});
                self.envelope("error", &error.to_string())
            }
            _ => json!({"error": {"code": kind.http_status(), "details": [info(reason)]}})
                .to_string(),
        }
    }
}

pub fn info(reason: &str) -> Value {
    json!({
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "domain": "a2a-protocol.org",
        "reason": reason,
    })
}

pub type Reply = Box<dyn FnOnce(&Seen) -> Response + Send>;

/// How a body ends.
#[derive(Clone, Copy, Debug)]
pub enum End {
    Close,
    Break,
    Hang,
    Refuse(ErrorKind),
}

#[derive(Clone, Default)]
pub struct Mock(Arc<Mutex<(VecDeque<Reply>, Vec<Seen>)>>);

impl Mock {
    pub fn new(script: impl IntoIterator<Item = Reply>) -> Self {
        Self(Arc::new(Mutex::new((script.into_iter().collect(), Vec::new()))))
    }

    /// The script starts with a card that offers just this binding.
    pub fn on(binding: Binding, script: impl IntoIterator<Item = Reply>) -> Self {
        Self::new([card(&[(binding.name(), "1.0", HOME)])].into_iter().chain(script))
    }

    pub fn router(&self) -> Router {
        let mock = self.clone();
        Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let host = head.headers["host"].to_str().unwrap();
            let line = format!("{} {host}{}", head.method, head.uri);
            let body = body.collect().await.unwrap().to_bytes();
            let seen = Seen { line, headers: head.headers, body };
            let (script, all) = &mut *mock.0.lock();
            let reply = script.pop_front().unwrap_or_else(|| panic!("no reply for {seen:?}"));
            reply(all.push_mut(seen))
        })
    }

    pub fn builder(&self) -> ClientBuilder {
        Client::builder(HOME).router(self.router())
    }

    pub async fn connect(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.0.lock().1.clone()
    }

    pub fn unused(&self) -> usize {
        self.0.lock().0.len()
    }
}

/// Each interface is a binding, a version and a URL.
pub fn card_json(interfaces: &[(&str, &str, &str)]) -> Value {
    let interfaces = interfaces.iter().map(|(binding, version, url)| {
        json!({"url": url, "protocolBinding": binding, "protocolVersion": version})
    });
    json!({"name": "Mock", "supportedInterfaces": interfaces.collect::<Value>()})
}

pub fn card(interfaces: &[(&str, &str, &str)]) -> Reply {
    http(200, &[], card_json(interfaces))
}

pub fn http(status: u16, headers: &[(&'static str, &str)], body: impl ToString) -> Reply {
    let mut response = Response::new(Body::from(body.to_string()));
    *response.status_mut() = status.try_into().unwrap();
    for (name, value) in headers {
        response.headers_mut().append(HeaderName::from_static(name), value.parse().unwrap());
    }
    Box::new(|_| response)
}

/// A body in exactly these pieces.
pub fn pieces(media_type: &str, pieces: Vec<Vec<u8>>, end: End) -> Response {
    let mut frames: Vec<_> =
        pieces.into_iter().map(|it| Ok(Frame::data(Bytes::from(it)))).collect();
    let mut trailers = HeaderMap::new();
    match end {
        End::Break => frames.push(Err(io::Error::from(io::ErrorKind::ConnectionReset))),
        End::Close => tonic::Status::ok("").add_header(&mut trailers).unwrap(),
        End::Refuse(kind) => {
            tonic::Status::from(A2aError::from(kind)).add_header(&mut trailers).unwrap();
        }
        End::Hang => {}
    }
    if media_type == "application/grpc" && !trailers.is_empty() {
        frames.push(Ok(Frame::trailers(trailers)));
    }
    let hang = stream::pending().take(matches!(end, End::Hang).into());
    let body = Body::new(StreamBody::new(stream::iter(frames).chain(hang)));
    Response::builder().header("content-type", media_type).body(body).unwrap()
}

pub fn one(message: impl Wire) -> Reply {
    ending(message, End::Close)
}

pub fn ending(message: impl Wire, end: End) -> Reply {
    Box::new(move |seen| {
        let is_grpc = seen.binding() == Binding::Grpc;
        let media_type = if is_grpc { "application/grpc" } else { "application/json" };
        pieces(media_type, vec![seen.encode(&message)], end)
    })
}

pub fn refusal(kind: ErrorKind) -> Reply {
    Box::new(move |seen| match seen.binding() {
        Binding::Grpc => tonic::Status::from(A2aError::from(kind)).into_http(),
        Binding::JsonRpc => http(200, &[], seen.error(kind))(seen),
        Binding::HttpJson => http(kind.http_status(), &[], seen.error(kind))(seen),
    })
}

pub fn events(events: impl IntoIterator<Item = StreamResponse>, end: End) -> Reply {
    split(events, end, |bytes| vec![bytes])
}

pub fn split(
    events: impl IntoIterator<Item = StreamResponse>,
    end: End,
    cut: impl FnOnce(Vec<u8>) -> Vec<Vec<u8>> + Send + 'static,
) -> Reply {
    let events: Vec<_> = events.into_iter().collect();
    Box::new(move |seen| {
        let encoded = events.iter().map(|event| seen.encode(event));
        if seen.binding() == Binding::Grpc {
            return pieces("application/grpc", cut(encoded.flatten().collect()), end);
        }
        let mut bytes: Vec<u8> =
            encoded.flat_map(|json| [b"data: ", &json[..], b"\n\n"].concat()).collect();
        if let End::Refuse(kind) = end {
            bytes.extend(format!("event: error\ndata: {}\n\n", seen.error(kind)).bytes());
        }
        pieces("text/event-stream; charset=utf-8", cut(bytes), end)
    })
}

/// The task `t`, with these chunks in its one artifact.
pub fn task(state: TaskState, chunks: &[&str]) -> Task {
    let parts: Vec<_> = chunks.iter().map(|&chunk| chunk.into()).collect();
    let artifact = Artifact { artifact_id: "a".into(), parts, ..Default::default() };
    Task {
        id: "t".into(),
        context_id: "c".into(),
        status: Some(TaskStatus { state, ..Default::default() }),
        artifacts: [artifact].into_iter().filter(|_| !chunks.is_empty()).collect(),
        ..Default::default()
    }
}

pub fn snapshot(state: TaskState, chunks: &[&str]) -> StreamResponse {
    task(state, chunks).into()
}

pub fn status(state: TaskState) -> StreamResponse {
    let Task { id: task_id, context_id, status, .. } = task(state, &[]);
    TaskStatusUpdateEvent { task_id, context_id, status, ..Default::default() }.into()
}

pub fn chunk(text: &str) -> StreamResponse {
    let Task { id: task_id, context_id, mut artifacts, .. } = task(TaskState::Working, &[text]);
    let artifact = artifacts.pop();
    TaskArtifactUpdateEvent { task_id, context_id, artifact, append: true, ..Default::default() }
        .into()
}

/// Every event, and the error that ended the stream.
pub async fn drain(mut events: Events) -> (Vec<StreamResponse>, Option<ClientError>) {
    let (mut all, mut error) = (Vec::new(), None);
    while let Some(event) = events.next().await {
        assert!(error.is_none(), "the stream went on after an error");
        match event {
            Ok(event) => all.push(event),
            Err(cause) => error = Some(cause),
        }
    }
    (all, error)
}

macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, found {other:?}", stringify!($pattern)),
        }
    };
}
pub(crate) use assert_fails;
