//! A bridge, and hosts that speak plain JSON to it.

use a2a_forge_bridges::mcp::{ToolServer, Tools};
use a2a_forge_runtime::Server;
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::server::{Endpoint, Store};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};

use crate::support::{ALICE, BOB, eventually, serve};

pub struct Bridge {
    pub url: String,
    pub endpoint: Endpoint,
    server: ToolServer,
}

impl Bridge {
    pub async fn start(config: &str) -> Self {
        Self::with(config, |server| server).await
    }

    pub async fn with(config: &str, configure: impl FnOnce(Server) -> Server) -> Self {
        let tools = Tools::connect(&config.parse().unwrap()).await.unwrap();
        let alice = Caller::new("alice").with_scopes(["legal"]);
        let tokens = Bearer::new(Tokens::new().grant(alice, ALICE).grant("bob", BOB));
        let server = Server::new(tools.clone()).store(Store::memory()).auth(tokens);
        let endpoint = configure(server).build().unwrap();
        let server = ToolServer::new(tools, &endpoint).unwrap();
        let (url, _) =
            serve(|_| server.router(&endpoint, Some("https://id.example")).unwrap()).await;
        Self { url: format!("{url}/mcp"), endpoint, server }
    }

    /// A host of 2026-07-28 over HTTP, which declares the `abilities` tasks, form or url.
    pub fn host(&self, token: &str, abilities: &[&str]) -> Host {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": capabilities(abilities),
        });
        Host { url: self.url.clone(), token: token.into(), meta, http: http() }
    }

    /// A connection like that of stdio, with no handshake yet.
    pub fn open_pipe(&self) -> Classic {
        let ((near, far), server) = (duplex(1 << 16), self.server.clone());
        let stop = std::future::pending::<()>();
        tokio::spawn(async move { server.serve(split(far), Caller::anonymous(), stop).await });
        Classic(BufReader::new(near))
    }

    /// A host of 2025-11-25 over a pipe.
    pub async fn classic(&self, abilities: &[&str]) -> Classic {
        let mut host = self.open_pipe();
        host.request("initialize", initialization(abilities)).await;
        host.send(json!({"method": "notifications/initialized"})).await;
        host
    }
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub fn initialization(abilities: &[&str]) -> Value {
    let info = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities(abilities), "clientInfo": info})
}

fn capabilities(abilities: &[&str]) -> Value {
    let mut capabilities = json!({});
    for &ability in abilities {
        match ability {
            "tasks" => capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}}),
            mode => capabilities["elicitation"][mode] = json!({}),
        }
    }
    capabilities
}

#[derive(Clone)]
pub struct Host {
    url: String,
    token: String,
    pub meta: Value,
    http: reqwest::Client,
}

impl Host {
    pub fn post(&self, method: &str, mut params: Value) -> reqwest::RequestBuilder {
        params["_meta"] = self.meta.clone();
        let body =
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params});
        let request = (self.http.post(&self.url).bearer_auth(&self.token).body(body.to_string()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", method);
        match params["name"].as_str().or(params["taskId"].as_str()) {
            Some(name) => request.header("mcp-name", name),
            None => request,
        }
    }

    /// The result, or the error.
    pub async fn request(&self, method: &str, params: Value) -> Value {
        let body = self.post(method, params).send().await.unwrap().text().await.unwrap();
        outcome(serde_json::from_str(&body).unwrap_or_else(|_| panic!("{body}")))
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    pub async fn act(&self, text: &str) -> Value {
        self.call("act", json!({"text": text})).await
    }

    pub async fn task(&self, method: &str, task: &Value) -> Value {
        self.request(method, json!({"taskId": task["taskId"]})).await
    }

    /// Polls a task until it has this status.
    pub async fn until(&self, task: &Value, status: &str) -> Value {
        assert!(task["taskId"].is_string(), "{task}");
        eventually(async || {
            Some(self.task("tasks/get", task).await).filter(|it| it["status"] == status)
        })
        .await
    }
}

pub struct Classic(BufReader<DuplexStream>);

impl Classic {
    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.0.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn next(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Sends a request with the id 1. Gives its result or error, or what the bridge sends first.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params})).await;
        outcome(self.next().await)
    }

    pub async fn act(&mut self, text: &str) -> Value {
        self.request("tools/call", json!({"name": "act", "arguments": {"text": text}})).await
    }

    pub async fn respond(&mut self, request: &Value, result: Value) -> Value {
        self.send(json!({"id": request["id"], "result": result})).await;
        outcome(self.next().await)
    }
}

fn outcome(message: Value) -> Value {
    message.get("result").or(message.get("error")).unwrap_or(&message).clone()
}

/// The text that follows a result's label.
#[track_caller]
pub fn said(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no result: {result}"));
    blocks[1..].iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// The first text of a result with `isError`.
#[track_caller]
pub fn complaint(result: &Value) -> &str {
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap()
}

pub fn handle(result: &Value) -> &Value {
    &result["_meta"]["a2a-forge/handle"]
}

pub fn accept(answer: &str) -> Value {
    json!({"action": "accept", "content": {"answer": answer}})
}

/// The key and the parameters of the one open input request.
#[track_caller]
pub fn question(asking: &Value) -> (&str, &Value) {
    let requests = asking["inputRequests"].as_object().unwrap_or_else(|| panic!("{asking}"));
    assert_eq!(requests.len(), 1);
    requests.iter().map(|(key, request)| (key.as_str(), &request["params"])).next().unwrap()
}
