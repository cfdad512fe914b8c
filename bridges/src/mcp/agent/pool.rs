//! Connections to the MCP server.
//!
//! Before 2026-07-28 a server's question does not say which call it belongs to, and a connection
//! has state. So there a connection serves one principal, and one call at a time.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2a_forge::Secret;
use a2a_forge_runtime::auth::Caller;
use parking_lot::Mutex;
use rmcp::model::Implementation;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::dial::{Dialer, Service, is_legacy};
use super::task_support::list_task_only_tools;
use super::tool_list::ToolList;
use crate::exchange::TokenExchange;
use crate::mcp::{Error, config};

const DEFAULT_CONNECTIONS: u16 = 32;
/// For a free connection and its handshake. A server may have to be downloaded first.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Pool {
    pub dialer: Dialer,
    own_token: Option<Secret>,
    /// Where callers' tokens are exchanged, and for which audience.
    exchange: Option<(TokenExchange, String)>,
    /// The least recently taken comes first. One is idle if this is its only reference.
    connections: Mutex<Vec<Arc<Connection>>>,
    room: Arc<Semaphore>,
}

pub(super) struct Connection {
    pub service: Service,
    pub is_legacy: bool,
    token: Option<Secret>,
    principal: OnceLock<String>,
    _room: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(settings: &config::Server, exchange: Option<&TokenExchange>) -> Result<Self, Error> {
        let exchange = exchange.filter(|_| settings.exchange).zip(settings.url.as_ref());
        let exchange = exchange.map(|(exchange, url)| {
            let resource = url.split(['?', '#']).next().unwrap_or(url);
            let audience = settings.audience.as_deref().unwrap_or(resource);
            (exchange.clone().resource(resource), audience.to_owned())
        });
        let room = settings.connections.map_or(DEFAULT_CONNECTIONS, Into::into);
        Ok(Self {
            dialer: Dialer::new(settings)?,
            own_token: settings.token_env.as_ref().map(|token| token.expose().into()),
            exchange,
            connections: Mutex::default(),
            room: Arc::new(Semaphore::new(room.into())),
        })
    }

    /// The server's name and tools, as the bridge's own credential shows them.
    pub async fn list_tools(&self) -> Result<(Option<Implementation>, ToolList), String> {
        let connection = self.take(None, self.own_token.clone()).await?;
        let tools = timeout(CONNECT_TIMEOUT, ToolList::fetch(&connection.service)).await;
        let tools = tools.map_err(|_| format!("it listed no tools within {CONNECT_TIMEOUT:?}"))?;
        let mut tools = tools.map_err(|error| self.dialer.explain(&error))?;
        let info = connection.service.peer_info();
        // `taskSupport` has no effect without this capability.
        if info.as_ref().is_some_and(|info| info.capabilities.extra.contains_key("tasks")) {
            self.reject_task_only_tools(&mut tools).await;
        }
        Ok((info.and_then(|info| info.server_info.clone()), tools))
    }

    /// A server that allows no second session is still usable, so a failure is only logged.
    async fn reject_task_only_tools(&self, tools: &mut ToolList) {
        const REASON: &str = "requires MCP tasks (`execution.taskSupport` is \"required\"), \
            which the bridge does not use as a client";
        let listing = list_task_only_tools(&self.dialer.target, self.own_token.as_ref());
        match timeout(CONNECT_TIMEOUT, listing).await.unwrap_or_else(|error| Err(error.into())) {
            Ok(definitions) => {
                definitions.iter().for_each(|tool| tools.reject_tool(tool, REASON.into()));
            }
            Err(error) => {
                let cause = self.dialer.explain(&*error);
                tracing::warn!(cause, "cannot check whether a tool requires MCP tasks");
            }
        }
    }

    /// rmcp learns which arguments are `x-mcp-header` only from a list on the same connection.
    /// If this fails, a call that needs such a header reports its own error.
    async fn load_header_arguments(&self, service: &Service) {
        if self.dialer.mirrors_arguments(service) {
            let _ = ToolList::fetch(service).await;
        }
    }

    /// A connection for a call of `caller`, whose own token goes only to the token endpoint.
    pub async fn lease(&self, caller: &Caller) -> Result<Arc<Connection>, String> {
        let token = match &self.exchange {
            Some((exchange, audience)) => {
                Some(exchange.token(caller, audience, &[]).await.map_err(|it| it.to_string())?)
            }
            None => self.own_token.clone(),
        };
        self.take(Some(caller.principal()), token).await
    }

    /// Has the next call of `caller` get a new token.
    pub fn forget_token(&self, caller: &Caller) {
        if let Some((exchange, audience)) = &self.exchange {
            exchange.forget(caller, audience, &[]);
        }
    }

    async fn take(
        &self,
        principal: Option<&str>,
        token: Option<Secret>,
    ) -> Result<Arc<Connection>, String> {
        let taking = async {
            let room = loop {
                if let Some(connection) = self.reuse(principal, token.as_ref()) {
                    return Ok(connection);
                }
                if let Ok(room) = self.room.clone().try_acquire_owned() {
                    break room;
                }
                if !self.evict() {
                    sleep(Duration::from_millis(20)).await;
                }
            };
            let service = self.dialer.connect(token.as_ref()).await?;
            // `list_tools` fetches its own list.
            if principal.is_some() {
                self.load_header_arguments(&service).await;
            }
            let is_legacy = is_legacy(&service);
            let principal = principal.map_or_else(OnceLock::new, |it| it.to_owned().into());
            let connection =
                Arc::new(Connection { service, is_legacy, token, principal, _room: room });
            self.connections.lock().push(connection.clone());
            Ok(connection)
        };
        timeout(CONNECT_TIMEOUT, taking)
            .await
            .unwrap_or_else(|_| Err(format!("no connection within {CONNECT_TIMEOUT:?}")))
    }

    fn reuse(&self, principal: Option<&str>, token: Option<&Secret>) -> Option<Arc<Connection>> {
        let mut connections = self.connections.lock();
        connections.retain(|connection| !connection.service.is_transport_closed());
        let is_free = |it: &Arc<Connection>| {
            let is_own =
                |principal: &str| it.principal.get_or_init(|| principal.into()) == principal;
            !it.is_legacy || Arc::strong_count(it) == 1 && principal.is_some_and(is_own)
        };
        let index = connections.iter().rposition(|it| it.token.as_ref() == token && is_free(it))?;
        connections[index..].rotate_left(1);
        connections.last().cloned()
    }

    fn evict(&self) -> bool {
        let mut connections = self.connections.lock();
        let idle = connections.iter().position(|connection| Arc::strong_count(connection) == 1);
        idle.map(|index| connections.remove(index)).is_some()
    }
}
