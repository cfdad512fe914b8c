//! The callers. Every message is new, and every reply is checked.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use a2a_forge::prost::Message as _;
use a2a_forge::v1::{Message, Part, SendMessageRequest};
use a2a_forge::{Bytes, Id, Json};
use a2a_forge_runtime::Binding;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper::{Request, Response, body::Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use memchr::memmem;
use script::CHUNK;
use tokio::net::TcpStream;

use crate::Result;
use crate::process::Process;

pub const SMALL: Work = Work::Unary(60);

const ORDER_MEDIA_TYPE: &str = "application/vnd.price.input.v1+json";
const PAGE: usize = 50;
const PATIENCE: Duration = Duration::from_secs(60);

/// Those that read are sent only over JSON-RPC.
#[derive(Clone, Copy)]
pub enum Work {
    /// `SendMessage` with about this many bytes of text.
    Unary(usize),
    /// `SendMessage` with any of these orders.
    Typed(&'static [Json]),
    /// `SendStreamingMessage`, for chunks at this pace.
    Stream { pace: &'static str, chunks: usize },
    /// `GetTask` of any task that a `SendMessage` has made.
    Get,
    /// `GetTask` of any task that a stream has made, when each has this many chunks.
    GetChunks(usize),
    /// The first page of `ListTasks`.
    List,
}

impl Work {
    /// The text of its message, if it has one.
    pub fn text(self) -> String {
        match self {
            Self::Unary(bytes) => prose(bytes),
            Self::Stream { pace, chunks } => format!("{pace} {chunks}"),
            Self::Typed(_) | Self::Get | Self::GetChunks(_) | Self::List => String::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Load {
    pub binding: Binding,
    pub work: Work,
    pub requests: usize,
    /// Each waits for a reply before it sends again.
    pub callers: usize,
    /// Whether gRPC callers share one connection, rather than have one each.
    pub is_multiplexed: bool,
}

impl Load {
    pub fn new(binding: Binding, work: Work, requests: usize) -> Self {
        Self { binding, work, requests, callers: 16, is_multiplexed: false }
    }

    /// The number of its requests, or of their chunks.
    pub fn units(self) -> usize {
        match self.work {
            Work::Stream { chunks, .. } | Work::GetChunks(chunks) => self.requests * chunks,
            _ => self.requests,
        }
    }

    pub async fn run(self, server: &Process) -> Result<()> {
        let mut connections = Vec::new();
        for _ in 0..self.callers {
            connections.push(match connections.last() {
                Some(Connection::Http2(it)) if self.is_multiplexed => Connection::Http2(it.clone()),
                _ => Connection::open(server, self.binding).await?,
            });
        }
        let sent = Cell::new(0);
        let callers = connections.into_iter().map(async |mut connection| {
            while sent.replace(sent.get() + 1) < self.requests {
                tokio::time::timeout(PATIENCE, self.call(&mut connection, server)).await??;
            }
            Ok(())
        });
        futures_util::future::try_join_all(callers).await.map(drop)
    }

    async fn call(self, connection: &mut Connection, server: &Process) -> Result<()> {
        let (request, text) = self.request(server)?;
        let reply = connection.send(request).await?.into_body().collect().await?;
        let status = reply.trailers().and_then(|trailers| trailers.get("grpc-status")).cloned();
        let reply = reply.to_bytes();
        let count = |text: &str| memmem::find_iter(&reply, text).count();
        let completed = match self.binding {
            Binding::Grpc => status.is_some_and(|status| status == "0"),
            _ => count("TASK_STATE_COMPLETED") > 0,
        };
        let whole = match self.work {
            Work::Unary(_) | Work::Get => count(&text) > 0,
            Work::Stream { chunks, .. } | Work::GetChunks(chunks) => count(CHUNK) == chunks,
            Work::Typed(_) => count("totalCents") == 1,
            Work::List => count("TASK_STATE_COMPLETED") == PAGE,
        };
        if !(completed && whole) {
            let end = reply[reply.len().saturating_sub(200)..].escape_ascii();
            return Err(format!("a reply ended in {end}").into());
        }
        let made = match (self.binding, self.work) {
            (Binding::JsonRpc, Work::Unary(_)) => &server.echoes,
            (Binding::JsonRpc, Work::Stream { .. }) => &server.streams,
            _ => return Ok(()),
        };
        made.borrow_mut().push(task_id(&reply).ok_or("a reply has no task")?);
        Ok(())
    }

    /// A request, and its text or the id that it asks for.
    fn request(self, server: &Process) -> Result<(Request<Full<Bytes>>, String)> {
        let (text, method, route) = match self.work {
            Work::Unary(_) | Work::Typed(_) => (self.work.text(), "SendMessage", "/message:send"),
            Work::Stream { .. } => (self.work.text(), "SendStreamingMessage", "/message:stream"),
            Work::Get => (any(&server.echoes)?, "GetTask", ""),
            Work::GetChunks(_) => (any(&server.streams)?, "GetTask", ""),
            Work::List => (String::new(), "ListTasks", ""),
        };
        let part = match self.work {
            Work::Typed(orders) => {
                let order = fastrand::choice(orders).ok_or("no orders")?;
                Part::from(order.clone()).with_media_type(ORDER_MEDIA_TYPE)
            }
            _ => Part::text(&*text),
        };
        let send =
            || SendMessageRequest { message: Some(Message::user(part)), ..Default::default() };
        let request = Request::builder().method("POST").header("a2a-version", "1.0");
        let json = |request: hyper::http::request::Builder, path| {
            let host = server.http.to_string();
            request.uri(path).header("host", host).header("content-type", "application/json")
        };
        let (request, body) = match self.binding {
            Binding::Grpc => {
                let uri = format!("http://{}/lf.a2a.v1.A2AService/{method}", server.grpc);
                let request = request.uri(uri).header("content-type", "application/grpc");
                let message = send().encode_to_vec();
                let length = u32::try_from(message.len())?.to_be_bytes();
                (request.header("te", "trailers"), [&[0][..], &length, &message].concat())
            }
            Binding::JsonRpc => {
                let params = match self.work {
                    Work::Unary(_) | Work::Typed(_) | Work::Stream { .. } => send().to_json(),
                    Work::Get | Work::GetChunks(_) => format!(r#"{{"id":"{text}"}}"#).into(),
                    Work::List => format!(r#"{{"pageSize":{PAGE}}}"#).into(),
                };
                let head = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":"#);
                (json(request, "/"), [head.as_bytes(), &params, b"}"].concat())
            }
            _ => (json(request, route), send().to_json()),
        };
        Ok((request.body(body.into())?, text))
    }
}

fn task_id(reply: &[u8]) -> Option<Id> {
    const KEY: &str = r#""id":""#;
    let rest = &reply[memmem::find(reply, KEY.as_bytes())? + KEY.len()..];
    Some(str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()?.into())
}

fn any(tasks: &RefCell<Vec<Id>>) -> Result<String> {
    Ok(fastrand::choice(&*tasks.borrow()).ok_or("no task to read")?.to_string())
}

/// Text of varying length, so that no branch predictor learns one request.
fn prose(bytes: usize) -> String {
    const SENTENCE: &str = "Reconcile invoice 2291 of Müller AG against its order. ";
    let length = fastrand::usize(bytes / 2..bytes * 3 / 2);
    let mut text = SENTENCE.repeat(length / SENTENCE.len() + 1);
    text.truncate(text.floor_char_boundary(length));
    text
}

enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

impl Connection {
    async fn open(server: &Process, binding: Binding) -> Result<Self> {
        let is_grpc = binding == Binding::Grpc;
        let socket = TcpStream::connect(if is_grpc { server.grpc } else { server.http }).await?;
        socket.set_nodelay(true)?;
        if is_grpc {
            let (sender, io) = http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
            tokio::spawn(io);
            Ok(Self::Http2(sender))
        } else {
            let (sender, io) = http1::handshake(TokioIo::new(socket)).await?;
            tokio::spawn(io);
            Ok(Self::Http1(sender))
        }
    }

    async fn send(&mut self, request: Request<Full<Bytes>>) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Self::Http2(sender) => sender.send_request(request).await,
        }
    }
}
