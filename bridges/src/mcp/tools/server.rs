//! The MCP server, on each of its transports.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge_runtime::Client;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::Endpoint;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::claims::Claims;
use super::elicitation_id::FilteredService;
use super::rate::Rate;
use super::resource::Resource;
use super::session::Session;
use super::{Tools, http};
use crate::config::ConfigError;
use crate::mcp::Error;

/// The time for the last cancellations to reach their agents, once the host has gone.
const LAST_CALL: Duration = Duration::from_secs(5);

/// Serves [`Tools`] to MCP hosts of the revisions 2025-11-25 and 2026-07-28.
#[derive(Clone)]
pub struct ToolServer {
    pub(super) tools: Tools,
    pub(super) engine: Client,
    /// The latest call that waits on each task. Only that one may give the task up.
    pub(super) waiters: Claims<Id>,
    pub(super) calls: TaskTracker,
    pub(super) rate: Arc<Rate>,
}

impl ToolServer {
    /// `endpoint` is that of a server of `tools`, and keeps the tasks.
    pub fn new(tools: Tools, endpoint: &Endpoint) -> Result<Self, Error> {
        let engine = Client::of(endpoint).map_err(|cause| Error::Host(cause.to_string()))?;
        let rate = Rate::per_minute(tools.config.calls_per_minute).into();
        Ok(Self { tools, engine, waiters: Claims::new(), calls: TaskTracker::new(), rate })
    }

    /// Streamable HTTP at `/mcp`, for exactly the callers that `gate` would let in.
    ///
    /// `issuer` is the OAuth server that gives them their tokens, for hosts to discover (RFC 9728).
    /// It is an error if an agent needs scopes and `gate` asks nobody for credentials.
    pub fn router(&self, gate: &Endpoint, issuer: Option<&str>) -> Result<axum::Router, Error> {
        let config = &self.tools.config;
        if gate.card().security_schemes.is_empty()
            && let Some(index) = config.agents.iter().position(|agent| !agent.scopes.is_empty())
        {
            let problem = "no caller can have any, since the server has no authentication";
            return Err(ConfigError::new(format!("agent[{index}].scopes"), problem).into());
        }
        let resource = issuer.map(|issuer| Resource::new(gate, issuer, config.scopes()));
        Ok(http::router(self.clone(), gate, resource.transpose()?))
    }

    /// Serves the host at standard input and output, as [`serve`](Self::serve) does.
    pub async fn serve_stdio(&self, caller: Caller, stop: impl Future) -> Result<(), Error> {
        self.serve(rmcp::transport::stdio_pipes(), caller, stop).await
    }

    /// Serves one host, until it leaves or `stop` resolves.
    ///
    /// The host acts as `caller`, and may use every tool.
    pub async fn serve(
        &self,
        streams: (
            impl AsyncRead + Send + Unpin + 'static,
            impl AsyncWrite + Send + Unpin + 'static,
        ),
        caller: Caller,
        stop: impl Future,
    ) -> Result<(), Error> {
        let caller = caller.with_scopes(self.tools.config.scopes());
        self.tools.note(&caller);
        let serving = async {
            let session = FilteredService(Session::new(self.clone(), Some(caller), false));
            match session.serve(streams).await {
                Ok(running) => running.waiting().await.map(drop).map_err(|it| it.to_string()),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(error.to_string()),
            }
        };
        let served = tokio::select! { served = serving => served, _ = stop => Ok(()) };
        self.calls.close();
        let _ = timeout(LAST_CALL, self.calls.wait()).await;
        served.map_err(Error::Host)
    }
}

impl fmt::Debug for ToolServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolServer").field(&self.tools).finish()
    }
}
