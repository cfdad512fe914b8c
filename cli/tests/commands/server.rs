//! A JSON-RPC agent on loopback whose card and responses a test chooses.

use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use serde_json::{Value, json};

/// A valid card with one interface, at `url`.
pub fn build_card(url: &str) -> Value {
    json!({
        "name": "Shop", "description": "Takes orders", "version": "1",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "order", "name": "Order", "description": "Orders", "tags": ["shop"]}],
    })
}

#[derive(Clone)]
pub struct Request {
    /// The JSON-RPC method. It is empty in a request for the card.
    pub method: String,
    /// The value of the `Authorization` header.
    pub token: Option<String>,
}

pub enum Response {
    Result(Value),
    Error(i32),
    Unauthorized,
}

pub struct MockAgent {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

impl MockAgent {
    /// `create_card` receives the agent's URL.
    pub fn start(
        create_card: impl FnOnce(&str) -> Value,
        respond: fn(&Request) -> Response,
    ) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (card, requests) = (create_card(&url), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&requests);
        let handler = async move |headers: HeaderMap, body: String| {
            let body: Value = body.parse().unwrap_or_default();
            let token = headers.get("authorization").map(|value| value.to_str().unwrap().into());
            let request = Request { method: body["method"].as_str().unwrap_or("").into(), token };
            log.lock().unwrap().push(request.clone());
            let (status, response) = match (!body.is_null()).then(|| respond(&request)) {
                None => (200, card.clone()),
                Some(Response::Result(result)) => {
                    (200, json!({"jsonrpc": "2.0", "id": body["id"], "result": result}))
                }
                Some(Response::Error(code)) => (
                    200,
                    json!({"jsonrpc": "2.0", "id": body["id"], "error": {"code": code, "message": "No"}}),
                ),
                Some(Response::Unauthorized) => (401, json!({})),
            };
            let status = axum::http::StatusCode::from_u16(status).unwrap();
            (status, [("content-type", "application/json")], response.to_string())
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, requests, _runtime: runtime }
    }

    pub fn get_methods(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.method.clone()).collect()
    }

    pub fn get_tokens(&self) -> Vec<Option<String>> {
        self.requests.lock().unwrap().iter().map(|request| request.token.clone()).collect()
    }
}
