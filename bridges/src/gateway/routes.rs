//! What the gateway serves beside A2A: its discovery block, and files.

use a2a_forge::Timestamp;
use a2a_forge::openwop::Major;
use a2a_forge::openwop::server::Host;
use a2a_forge::openwop::types::Capability;
use a2a_forge_runtime::CARD_PATH;
use a2a_forge_runtime::server::{Endpoint, Listening};
use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::json;

use super::host::DISCOVERY_PATH;
use super::{Gateway, files};

impl Gateway {
    /// Adds the gateway's own [routes](Self::routes) to its server's socket.
    pub fn mount(&self, listening: Listening) -> Listening {
        let (endpoint, url) = (listening.endpoint().clone(), listening.url());
        listening.with_router(|router| self.routes(router, &endpoint, &url))
    }

    /// Adds the discovery document and the files to the `router` of the `endpoint` that callers
    /// reach at `url`. Without them, a message with a file is refused.
    pub fn routes(&self, router: Router, endpoint: &Endpoint, url: &str) -> Router {
        let url = self.0.files.base.get_or_init(|| url.trim_end_matches('/').into());
        let card_url = format!("{url}{CARD_PATH}");
        let served = || (self.clone(), endpoint.clone());

        let (gateway, endpoint) = served();
        let discovery = get(async move || gateway.discovery(&endpoint, &card_url));
        let (gateway, endpoint) = served();
        let file = get(async move |request: Request| {
            files::serve(&gateway.0, &endpoint, &request.into_parts().0).await
        });
        let router = router.route(DISCOVERY_PATH, discovery);
        let router = router.route(&format!("{}{{name}}", files::PATH), file);
        if !self.0.principals.exchanges() {
            return router;
        }
        // Tokens are not stored, so after a restart any request lets its caller's runs go on.
        let (gateway, endpoint) = served();
        router.layer(middleware::from_fn(move |request: Request, next: Next| {
            let (gateway, endpoint) = (gateway.clone(), endpoint.clone());
            async move {
                let (mut head, body) = request.into_parts();
                if let Ok(caller) = endpoint.identify(&head).await {
                    gateway.0.principals.note(&caller);
                    head.extensions.insert(caller);
                }
                next.run(Request::from_parts(head, body)).await
            }
        }))
    }

    /// The block is made from the card, which is made from what is served.
    fn discovery(&self, endpoint: &Endpoint, card_url: &str) -> Response {
        let (api, card) = (&self.0.api, endpoint.card());
        let Ok(host) = Host::new(api.major, card.clone()) else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let flags = card.capabilities.clone().unwrap_or_default();
        let offered = [
            (Capability::Streaming, flags.streaming == Some(true)),
            (Capability::PushNotifications, flags.push_notifications == Some(true)),
            (Capability::DurableTasks, endpoint.store().is_durable()),
        ];
        let host = host.offering(offered.into_iter().filter(|it| it.1).map(|it| it.0));
        let (block, version) = (host.discovery(card_url, Timestamp::now()), &api.version);
        let document = match api.major {
            Major::V1 => json!({"protocolVersion": version, "a2a": block}),
            Major::V2 => {
                json!({"protocolVersions": [version], "preferredVersion": version, "a2a": block})
            }
        };
        ([(CONTENT_TYPE, "application/json")], document.to_string()).into_response()
    }
}
