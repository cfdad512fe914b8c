//! The operations on runs, in the name of one principal.

use a2a_forge::openwop::server::{CreateRun, ResolveInterrupt};
use a2a_forge::openwop::types::{ErrorCode, RunStatus};
use a2a_forge::openwop::{Major, TraceContext};
use a2a_forge::{Id, Json};
use a2a_forge_runtime::auth::Caller;
use bytes::Bytes;
use futures_util::{TryFutureExt, TryStreamExt};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, Response};
use serde::Deserialize;

use super::{Api, Events, HostError, TIMEOUT, body, json, send};
use crate::gateway::principals::Credential;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// The caller's own token is only ever shown to its [`Credential`].
#[derive(Clone)]
pub(in crate::gateway) struct Link<'a> {
    pub api: &'a Api,
    pub credential: &'a Credential,
    pub caller: Caller,
    pub trace: Option<&'a TraceContext>,
}

/// What the host's answers say of a run.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    run_id: Option<String>,
    status: Option<String>,
    current_node_id: Option<String>,
    interrupt: Option<Interrupt>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Interrupt {
    interrupt_token: Option<String>,
}

impl Run {
    fn status(&self) -> Option<RunStatus> {
        RunStatus::from_name(self.status.as_deref()?)
    }
}

impl<'a> Link<'a> {
    /// The same link, for work that may have outlasted the caller's token.
    pub fn renewed(&self) -> Self {
        Self { caller: self.credential.latest(&self.caller), ..*self }
    }

    pub async fn create(&self, create: &CreateRun, key: &str) -> Result<Id, HostError> {
        let request = self.post(&["runs"], &create.body()).header(IDEMPOTENCY_KEY, key);
        let run: Run = json(self.send(request).await?).await?;
        let id = run.run_id.filter(|id| !id.is_empty());
        id.map(Id::from).ok_or_else(|| HostError::unreadable("it has no `runId`"))
    }

    /// Returns the run's status afterwards, if the host names one that is known.
    pub async fn resolve(
        &self,
        resolve: &ResolveInterrupt,
        key: &str,
    ) -> Result<Option<RunStatus>, HostError> {
        let post = async |path: &[&str]| {
            let request = self.post(path, &resolve.body()).header(IDEMPOTENCY_KEY, key);
            let answer = body(self.send(request).await?).await?;
            Ok::<_, HostError>(serde_json::from_slice(&answer).ok().and_then(|it: Run| it.status()))
        };
        let mut node = resolve.node_id.clone();
        if node.is_empty() {
            node = self.run(&resolve.run_id).await?.current_node_id.unwrap_or_default();
        }
        match post(&["runs", &self.api.segment(&resolve.run_id), "interrupts", &node]).await {
            // The v1 reference hosts take an external event only with the interrupt's token.
            Err(error) if error.is(ErrorCode::InterruptNotFound) && self.api.major == Major::V1 => {
                let run = self.run(&resolve.run_id).await?;
                let interrupt = run.interrupt.filter(|_| run.current_node_id == Some(node));
                post(&["interrupts", &interrupt.and_then(|it| it.interrupt_token).ok_or(error)?])
                    .await
            }
            outcome => outcome,
        }
    }

    /// Returns the run's status afterwards, also if it had ended before.
    pub async fn cancel(&self, run: &str) -> Result<Option<RunStatus>, HostError> {
        let nothing = Json::new(&serde_json::Map::new()).unwrap_or_default();
        let request = self.post(&["runs", &self.api.segment(run), "cancel"], &nothing);
        let run: Run = match self.send(request).await {
            Err(error) if error.is(ErrorCode::RunTerminal) => self.run(run).await?,
            response => json(response?).await?,
        };
        Ok(run.status())
    }

    pub async fn snapshot(&self, run: &str) -> Result<Bytes, HostError> {
        body(self.send(self.get(run, &[]).timeout(TIMEOUT)).await?).await
    }

    /// The events that the log has by now, after this one.
    pub async fn poll(&self, run: &str, after: Option<u64>) -> Result<Bytes, HostError> {
        let cursor = if self.api.major == Major::V1 { "lastSequence" } else { "afterSequence" };
        let request = self.get(run, &["events", "poll"]).query(&[("timeout", 1)]);
        let request = request.query(after.map(|after| (cursor, after)).as_slice());
        body(self.send(request.timeout(TIMEOUT)).await?).await
    }

    /// An artifact's media type and content.
    pub async fn artifact(&self, run: &str, id: &str) -> Result<(String, Bytes), HostError> {
        let request = self.get(run, &["artifacts", id]).timeout(TIMEOUT);
        let response = self.send(request.header(ACCEPT, "application/a2a+json, */*;q=0.5")).await?;
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let media_type = media_type.unwrap_or("application/octet-stream").to_owned();
        Ok((media_type, body(response).await?))
    }

    /// Opening it counts as silence, since hosts send no head until they have an event.
    pub fn events(self, run: &'a str, after: Option<u64>) -> Events<'a> {
        let opening = async move {
            let open = |modes: &str| {
                let request = self.get(run, &["events"]).query(&[("streamMode", modes)]);
                let request = request.header(ACCEPT, "text/event-stream");
                self.send(after.into_iter().fold(request, |it, id| it.header("last-event-id", id)))
            };
            let response = match open("updates,messages").await {
                Err(error) if error.code() == Some("unsupported_stream_mode") => {
                    open("updates").await?
                }
                response => response?,
            };
            Ok(response.bytes_stream().err_into())
        };
        Events::new(Box::pin(opening.try_flatten_stream()))
    }

    async fn run(&self, run: &str) -> Result<Run, HostError> {
        serde_json::from_slice(&self.snapshot(run).await?).map_err(HostError::unreadable)
    }

    fn get(&self, run: &str, rest: &[&str]) -> RequestBuilder {
        self.api.request(Method::GET, &[&["runs", &self.api.segment(run)], rest].concat())
    }

    fn post(&self, path: &[&str], body: &Json) -> RequestBuilder {
        let request = self.api.request(Method::POST, path).timeout(TIMEOUT);
        request.header(CONTENT_TYPE, "application/json").body(body.as_str().to_owned())
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Response, HostError> {
        if let Some(trace) = self.trace {
            request = request.header(TraceContext::TRACEPARENT, trace.traceparent());
            let state = trace.tracestate().into_iter();
            request = state.fold(request, |it, state| it.header(TraceContext::TRACESTATE, state));
        }
        let token = self.credential.token(&self.caller).await?;
        let response = send(request.bearer_auth(token.expose())).await;
        if response.as_ref().is_err_and(|error| error.status() == Some(401)) {
            self.credential.forget(&self.caller);
        }
        response
    }
}
