//! The REST operations.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::run::Refusal;
use super::workflows::{self, PRIVATE};
use super::{Mishap, Run, Seen, Shared};

pub async fn respond(State(host): State<Arc<Shared>>, head: Parts, bytes: Bytes) -> Response {
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let mishap = {
        let mut state = host.state();
        if state.records {
            let (uri, headers) = (head.uri.to_string(), head.headers.clone());
            state.requests.push(Seen { uri, headers, body: body.clone() });
        }
        state.mishap.take_if(|(path, _)| head.uri.path().contains(*path))
    };
    let request = Request { host: &host, head: &head, bytes: &bytes, body };
    let mut response = request.answer().await.unwrap_or_else(|(status, code)| {
        reply(status, &json!({"error": code, "message": PRIVATE}))
    });
    if host.major == 2 {
        response.headers_mut().insert("openwop-version", HeaderValue::from_static("2.0"));
    }
    match mishap {
        Some((_, Mishap::BadGateway)) => StatusCode::BAD_GATEWAY.into_response(),
        Some((_, Mishap::Silence)) => std::future::pending().await,
        None => response,
    }
}

fn reply(status: u16, body: &Value) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

/// Takes both `%2F` and v2's `~2F`.
fn unescape(text: &str) -> String {
    let mut pieces = text.split(['%', '~']);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, piece| {
        let byte = piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        format!("{all}{}{}", char::from(byte.unwrap_or(b'?')), piece.get(2..).unwrap_or_default())
    })
}

struct Request<'a> {
    host: &'a Arc<Shared>,
    head: &'a Parts,
    bytes: &'a [u8],
    body: Value,
}

impl Request<'_> {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    fn query(&self, name: &str) -> Option<String> {
        let mut pairs = self.head.uri.query()?.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(unescape)
    }

    async fn answer(&self) -> Result<Response, Refusal> {
        let (path, is_v1) = (self.head.uri.path(), self.host.major == 1);
        if !is_v1 && !self.header("openwop-version").is_some_and(|it| it.starts_with('2')) {
            return Err((406, "protocol_version_unsupported"));
        }
        if path == "/.well-known/openwop" {
            let v1 = json!({"protocolVersion": "1.0", "supportedEnvelopes": [], "limits": {}});
            let v2 = json!({"protocolVersions": ["2.0"], "preferredVersion": "2.0"});
            return Ok(reply(200, if is_v1 { &v1 } else { &v2 }));
        }
        let missing = |v1| (404, if is_v1 { v1 } else { "not_found" });
        let path =
            path.strip_prefix(if is_v1 { "/v1/" } else { "/" }).ok_or(missing("not_found"))?;
        let path = Vec::from_iter(path.split('/').map(unescape));
        let path = Vec::from_iter(path.iter().map(String::as_str));
        let tenant = self.header("authorization").and_then(|it| it.strip_prefix("Bearer key-"));
        let tenant = tenant.ok_or((401, "unauthenticated"))?;
        let run = |id: &str| {
            let run = self.host.state().runs.get(id).cloned();
            run.filter(|run| run.tenant == tenant).ok_or(missing("run_not_found"))
        };
        let value = || self.body["resumeValue"].clone();
        let answer = match (self.head.method.as_str(), &path[..]) {
            ("GET", ["workflows", id]) => {
                workflows::definition(id).ok_or(missing("workflow_not_found"))?
            }
            ("POST", ["runs"]) => {
                return Ok(reply(201, &self.once(tenant, || self.create(tenant))?));
            }
            ("GET", ["runs", id]) => run(id)?.snapshot(),
            ("GET", ["runs", id, "events"]) => return self.stream(run(id)?),
            ("GET", ["runs", id, "events", "poll"]) => self.poll(&*run(id)?).await,
            ("GET", ["runs", id, "artifacts", artifact]) => {
                let artifact = run(id).ok().and_then(|_| workflows::artifact(artifact));
                let (media_type, content) = artifact.ok_or(missing("artifact_not_found"))?;
                return Ok(([(CONTENT_TYPE, media_type)], content).into_response());
            }
            ("POST", ["runs", id, "cancel"]) => self.cancel(run(id)?)?,
            ("POST", ["runs", id, "interrupts", node]) => {
                let run = run(id)?;
                let resolve = || {
                    run.resolve(node, value())?;
                    Ok(json!({"runId": id, "nodeId": node, "status": run.status()}))
                };
                match run.status() {
                    "waiting-external" if is_v1 => return Err(missing("interrupt_not_found")),
                    _ if is_v1 => resolve()?,
                    _ => self.once(tenant, resolve)?,
                }
            }
            ("POST", ["interrupts", token]) if is_v1 => {
                let run = run(token.trim_start_matches(PRIVATE))?;
                run.resolve("payment", value())?;
                json!({"runId": run.id, "status": "running"})
            }
            _ => return Err((404, "not_found")),
        };
        Ok(reply(200, &answer))
    }

    fn once(
        &self,
        tenant: &str,
        act: impl FnOnce() -> Result<Value, Refusal>,
    ) -> Result<Value, Refusal> {
        let Some(key) = self.header("idempotency-key") else { return act() };
        if !(22..=128).contains(&key.len()) {
            return Err((400, "idempotency_key_invalid"));
        }
        let key = [tenant, self.head.uri.path(), key].map(String::from);
        if let Some((bytes, answer)) = self.host.state().replays.get(&key) {
            return (bytes == self.bytes)
                .then(|| answer.clone())
                .ok_or((409, "idempotency_key_mismatch"));
        }
        let answer = act()?;
        self.host.state().replays.insert(key, (self.bytes.into(), answer.clone()));
        Ok(answer)
    }

    fn create(&self, tenant: &str) -> Result<Value, Refusal> {
        let workflow = self.body["workflowId"].as_str().unwrap_or_default();
        workflows::definition(workflow).ok_or((400, "validation_error"))?;
        let run = Arc::new(Run::new(self.host.major, tenant, self.body.clone()));
        run.append("run.started", None, run.by_major(Value::Null, json!({"workflowId": workflow})));
        self.host.state().runs.insert(run.id.clone(), run.clone());
        let events = format!("{}/{}/events", self.head.uri.path(), run.id.replace('/', "~2F"));
        let answer = json!({"runId": run.id, "status": "running", "eventsUrl": events});
        self.host.workers.spawn(workflows::execute(run));
        Ok(answer)
    }

    /// A run at work takes a moment to stop.
    fn cancel(&self, run: Arc<Run>) -> Result<Value, Refusal> {
        match run.status() {
            "completed" | "failed" | "cancelled" if run.major == 2 => {
                return Err((409, "run_terminal"));
            }
            "running" => {
                run.record().is_cancelling = true;
                let run = run.clone();
                self.host.workers.spawn(async move {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    run.append("run.cancelled", None, json!({}));
                });
            }
            _ => run.append("run.cancelled", None, json!({})),
        }
        Ok(json!({"runId": run.id, "status": run.status()}))
    }

    async fn poll(&self, run: &Run) -> Value {
        let next = next(self.query(run.by_major("lastSequence", "afterSequence")).as_deref());
        let mut changes = run.changes.subscribe();
        if run.major == 2 && run.record().log.len() <= next {
            let _ = tokio::time::timeout(Duration::from_millis(50), changes.changed()).await;
        }
        let (status, record) = (run.status(), run.record());
        json!({"runId": run.id, "events": record.log.get(next..).unwrap_or_default(),
               "lastSequence": record.log.len() - 1, "status": status,
               "isTerminal": record.end.is_some()})
    }

    /// Like the reference hosts, it lets events through that the mode should leave out.
    fn stream(&self, run: Arc<Run>) -> Result<Response, Refusal> {
        let has_chunks = self.query("streamMode").is_some_and(|it| it.contains("messages"));
        if has_chunks && self.host.state().is_minimal {
            return Err((400, "unsupported_stream_mode"));
        }
        self.host.open_streams.fetch_add(1, SeqCst);
        let (changes, next) = (run.changes.subscribe(), next(self.header("last-event-id")));
        let start = (run, changes, next, Counted(self.host.clone()));
        let frames = futures_util::stream::unfold(start, move |mut place| async move {
            let (run, changes, next, _) = &mut place;
            loop {
                let (event, has_ended) = {
                    let record = run.record();
                    (
                        record.log.get(*next).map(|it| frame(run, it, has_chunks)),
                        record.end.is_some(),
                    )
                };
                match event {
                    Some(frame) => {
                        *next += 1;
                        return Some((Ok::<_, Infallible>(frame), place));
                    }
                    None if has_ended => return None,
                    None => changes.changed().await.ok()?,
                }
            }
        });
        Ok(([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(frames)).into_response())
    }
}

fn next(after: Option<&str>) -> usize {
    after.and_then(|it| it.parse().ok()).map_or(0, |after: usize| after + 1)
}

fn frame(run: &Run, event: &Value, has_chunks: bool) -> String {
    let (name, data) = match event["type"].as_str().unwrap_or_default() {
        "output.chunk" if !has_chunks => return ": left out\n\n".into(),
        "output.chunk" if run.major == 2 => ("ai.message.chunk", &event["payload"]),
        name => (name, event),
    };
    format!("id: {}\nevent: {name}\ndata: {data}\n\n", event["sequence"])
}

struct Counted(Arc<Shared>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.open_streams.fetch_sub(1, SeqCst);
    }
}
