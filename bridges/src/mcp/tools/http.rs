//! Streamable HTTP, behind the authentication of an A2A endpoint.

use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge_runtime::auth::{Caller, build_scope_challenge};
use a2a_forge_runtime::server::Endpoint;
use aws_lc_rs::hmac;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use url::Url;

use super::elicitation_id;
use super::resource::Resource;
use super::server::ToolServer;
use super::session::Session;

pub(super) const PATH: &str = "/mcp";
const SESSION: &str = "mcp-session-id";
const MAX_SESSIONS: usize = 10_000;
const SESSION_IDLE: Duration = Duration::from_hours(1);

struct Door {
    server: ToolServer,
    gate: Endpoint,
    origin: Option<String>,
    resource: Option<Resource>,
    service: StreamableHttpService<Session, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// Seals a session's id to its principal. Both end with the process.
    key: hmac::Key,
}

pub(super) fn router(
    server: ToolServer,
    gate: &Endpoint,
    resource: Option<Resource>,
) -> axum::Router {
    // The gate checks `Host` and `Origin`.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_json_response(true)
        .with_max_request_body_bytes(gate.limits().body_bytes);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE);
    let sessions = Arc::new(sessions);
    let (session_server, has_strangers) = (server.clone(), gate.is_public());
    let create_session = move || Ok(Session::new(session_server.clone(), None, has_strangers));
    let service = StreamableHttpService::new(create_session, sessions.clone(), config);
    let secret = format!("{}{}", Id::random(), Id::random());
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let metadata = resource.as_ref().map(Resource::router).unwrap_or_default();
    let origin = own_url(gate).map(|url| url.origin().ascii_serialization());
    let door = Door { server, gate: gate.clone(), origin, resource, service, sessions, key };
    axum::Router::new().route(PATH, any(serve)).with_state(Arc::new(door)).merge(metadata)
}

/// The URL that `gate` advertises.
pub(super) fn own_url(gate: &Endpoint) -> Option<Url> {
    gate.card().supported_interfaces.first()?.url.parse().ok()
}

async fn serve(State(door): State<Arc<Door>>, request: Request) -> Response {
    let (mut head, mut body) = request.into_parts();
    if door.gate.is_public() && !door.is_own_origin(&head.headers) {
        return (StatusCode::FORBIDDEN, "The request's Origin is another").into_response();
    }
    let caller = match door.gate.identify(&head).await {
        Ok(caller) => caller,
        Err(mut refusal) => {
            if let Some(resource) = &door.resource {
                resource.point_out(refusal.headers_mut());
            }
            return refusal;
        }
    };
    if let Some(sealed) = head.headers.remove(SESSION) {
        let Some(id) = door.unseal(&sealed, caller.principal()) else {
            return (StatusCode::NOT_FOUND, "There is no such session").into_response();
        };
        head.headers.insert(SESSION, id);
    }
    if !door.server.allows_all_agents(&caller) {
        let limit = door.gate.limits().body_bytes;
        let Ok(bytes) = to_bytes(body, limit).await else {
            let message = format!("The request body is incomplete or exceeds {limit} bytes");
            return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
        };
        if let Some(scopes) = door.server.check_scopes(&caller, &bytes).await {
            return door.reject_scopes(&caller, &scopes.join(" "));
        }
        body = bytes.into();
    }
    // Revision 2026-07-28 requires this header.
    let method = head.headers.get("mcp-method");
    let may_ask = method.is_some_and(|method| method == "tools/call" || method == "tasks/get");
    head.headers.remove(AUTHORIZATION);
    head.extensions.insert(caller.clone());
    let ends_session = head.method == Method::DELETE;
    let mut response = door.service.handle(Request::from_parts(head, body)).await;
    // The Python SDK takes rmcp's 202 for a failure.
    if ends_session && response.status() == StatusCode::ACCEPTED {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    if let Some(header) = response.headers_mut().get_mut(SESSION)
        && let Ok(id) = header.to_str()
    {
        if door.sessions.sessions.read().await.len() > MAX_SESSIONS {
            let _ = door.sessions.close_session(&id.into()).await;
            return (StatusCode::SERVICE_UNAVAILABLE, "There are too many sessions")
                .into_response();
        }
        *header = door.seal(id, caller.principal()).unwrap_or(HeaderValue::from_static(""));
    }
    let response = response.map(Body::new);
    if may_ask { response.map(elicitation_id::filter_body) } else { response }
}

impl Door {
    /// The challenge lets a host request a token with `scopes`, and retry.
    fn reject_scopes(&self, caller: &Caller, scopes: &str) -> Response {
        let message = format!("The request requires the scopes: {scopes}");
        let mut response = (StatusCode::FORBIDDEN, message).into_response();
        if caller.subject_token().is_some() {
            response.headers_mut().insert(WWW_AUTHENTICATE, build_scope_challenge(scopes));
        }
        if let Some(resource) = &self.resource {
            resource.point_out(response.headers_mut());
        }
        response
    }

    /// MCP wants `Origin` checked on every address, and not only on loopback.
    fn is_own_origin(&self, headers: &HeaderMap) -> bool {
        headers
            .get(ORIGIN)
            .is_none_or(|origin| self.origin.as_ref().is_some_and(|own| origin == own))
    }

    fn seal(&self, id: &str, principal: &str) -> Option<HeaderValue> {
        let tag = hmac::sign(&self.key, format!("{id} {principal}").as_bytes());
        format!("{id}.{}", URL_SAFE_NO_PAD.encode(tag)).try_into().ok()
    }

    fn unseal(&self, sealed: &HeaderValue, principal: &str) -> Option<HeaderValue> {
        let (id, tag) = sealed.to_str().ok()?.rsplit_once('.')?;
        let tag = URL_SAFE_NO_PAD.decode(tag).ok()?;
        hmac::verify(&self.key, format!("{id} {principal}").as_bytes(), &tag).ok()?;
        id.try_into().ok()
    }
}
