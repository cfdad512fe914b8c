//! Receiving push notifications.

use std::convert::Infallible;

use a2a_forge::Secret;
use a2a_forge::v1::{AuthenticationInfo, StreamResponse, TaskPushNotificationConfig};
use axum::extract::Request;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};

use crate::auth::{Authenticator, Bearer, Tokens};
use crate::protocol::PUSH_KEY;

const MAX_BODY: usize = 64 << 20;

/// A webhook of yours: its config for an agent, and the route that takes what the agent sends.
#[derive(Clone, Debug)]
pub struct PushReceiver {
    url: String,
    secret: Secret,
}

/// An event that an agent has pushed. It may come more than once.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pushed {
    /// The event. Check that its task is one of yours.
    pub event: StreamResponse,
    /// The `Idempotency-Key` header, which is the same for each copy of an event.
    pub key: Option<String>,
}

impl PushReceiver {
    /// A receiver that the agent reaches at `url`, and that takes only requests with `secret`.
    pub fn new(url: impl Into<String>, secret: impl Into<Secret>) -> Self {
        Self { url: url.into(), secret: secret.into() }
    }

    /// The config to send with a message, or to give a `task_id` and create.
    pub fn config(&self) -> TaskPushNotificationConfig {
        let (scheme, credentials) = ("Bearer".into(), self.secret.clone());
        let authentication = Some(AuthenticationInfo { scheme, credentials, ..Default::default() });
        TaskPushNotificationConfig { url: self.url.clone(), authentication, ..Default::default() }
    }

    /// Answers on every path. An event is acknowledged once `handle` returns `Ok`, and else the
    /// agent sends it again.
    pub fn router<F, E>(
        &self,
        handle: impl Fn(Pushed) -> F + Clone + Send + Sync + 'static,
    ) -> axum::Router
    where
        F: Future<Output = Result<(), E>> + Send,
    {
        let bearer =
            std::sync::Arc::new(Bearer::new(Tokens::new().grant("agent", self.secret.expose())));
        axum::Router::new().fallback_service(tower::service_fn(move |request| {
            let (bearer, handle) = (bearer.clone(), handle.clone());
            async move {
                let pushed = match read(&bearer, request).await {
                    Ok(pushed) => pushed,
                    Err(status) => return Ok::<_, Infallible>(status),
                };
                Ok(handle(pushed)
                    .await
                    .map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT))
            }
        }))
    }
}

async fn read(bearer: &Bearer, request: Request) -> Result<Pushed, StatusCode> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }
    bearer.authenticate(&head).await.map_err(|_| StatusCode::UNAUTHORIZED)?;
    let body = Limited::new(body, MAX_BODY).collect().await.map_err(|error| {
        let is_too_large = error.is::<http_body_util::LengthLimitError>();
        if is_too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST }
    })?;
    let event = StreamResponse::from_json(body.to_bytes()).ok().filter(|it| it.payload.is_some());
    let key = head.headers.get(PUSH_KEY).and_then(|key| key.to_str().ok()).map(str::to_owned);
    Ok(Pushed { event: event.ok_or(StatusCode::BAD_REQUEST)?, key })
}
