//! MCP servers whose messages rmcp's own server cannot produce.

use a2a_forge::v1::{ErrorKind, Message, Part, TaskState};
use a2a_forge_bridges::mcp::ToolAgent;
use a2a_forge_runtime::server::Store;
use a2a_forge_runtime::{Client, Server};
use axum::Router;
use axum::response::IntoResponse;
use axum::routing::post;
use http::StatusCode;
use serde_json::{Value, json};

use crate::agent::send;
use crate::support::{Log, serve};

/// A mock server over HTTP. Each page of its `tools/list` has one tool.
#[derive(Clone)]
pub struct MockServer {
    pub is_modern: bool,
    pub uses_event_streams: bool,
    pub tools: Vec<Value>,
    /// Maps the parameters of `tools/call` to its result.
    pub call_tool: fn(&Value) -> Value,
}

impl MockServer {
    /// A server of 2026-07-28 whose tools return their arguments as structured content.
    pub fn new(tools: impl Into<Vec<Value>>) -> Self {
        let call_tool =
            |params: &Value| json!({"content": [], "structuredContent": params["arguments"]});
        Self { is_modern: true, uses_event_streams: false, tools: tools.into(), call_tool }
    }

    /// Returns its `[server]` table.
    pub async fn start(self) -> (String, Log) {
        let respond = async move |body: String| {
            let request: Value = serde_json::from_str(&body).unwrap();
            let Some(id) = request.get("id") else { return StatusCode::ACCEPTED.into_response() };
            let mut response = json!({"jsonrpc": "2.0", "id": id});
            match self.build_result(request["method"].as_str().unwrap(), &request["params"]) {
                Some(result) => response["result"] = result,
                None => response["error"] = json!({"code": -32601, "message": "Method not found"}),
            }
            let (media_type, body) = match self.uses_event_streams {
                true => ("text/event-stream", format!("data:\n\ndata: {response}\n\n")),
                false => ("application/json", response.to_string()),
            };
            ([("content-type", media_type)], body).into_response()
        };
        let (url, log) = serve(|_| Router::new().route("/", post(respond))).await;
        (format!("[server]\nurl = '{url}'\n"), log)
    }

    fn build_result(&self, method: &str, params: &Value) -> Option<Value> {
        Some(match method {
            "server/discover" if self.is_modern => json!({"resultType": "complete", "ttlMs": 0,
                "cacheScope": "private", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
            "initialize" => build_initialize_result(),
            "tools/list" => {
                let index: usize = params["cursor"].as_str().unwrap_or("0").parse().unwrap();
                let cursor = (index + 1 < self.tools.len()).then(|| (index + 1).to_string());
                json!({"tools": [self.tools[index]], "nextCursor": cursor})
            }
            "tools/call" => (self.call_tool)(params),
            _ => return None,
        })
    }
}

fn build_initialize_result() -> Value {
    json!({"protocolVersion": "2025-11-25", "serverInfo": {"name": "mock", "version": "1"},
        "capabilities": {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}})
}

/// One skill for each of `tool_names`, with the tool's name as its id.
pub async fn connect_agent(table: &str, tool_names: &[&str]) -> Result<Client, String> {
    let skills =
        tool_names.iter().map(|name| format!("[[skill]]\nid = '{name}'\ntools = ['{name}']\n"));
    let config = format!("{table}\n{}", String::from_iter(skills)).parse().unwrap();
    let agent = ToolAgent::connect(&config).await.map_err(|error| error.to_string())?;
    Ok(Client::of(&Server::new(agent).store(Store::memory()).build().unwrap()).unwrap())
}

fn build_task_tools() -> [Value; 2] {
    [("quick", "optional"), ("research", "required")].map(|(name, support)| {
        json!({"name": name, "inputSchema": {"type": "object"}, "execution": {"taskSupport": support}})
    })
}

async fn assert_only_the_task_only_tool_is_rejected(table: &str) {
    let error = connect_agent(table, &["quick", "research"]).await.unwrap_err();
    assert!(
        error.starts_with(r#"skill[1].tools: the tool "research" requires MCP tasks"#),
        "{error}"
    );
    let client = connect_agent(table, &["quick"]).await.unwrap();
    assert_eq!(send(&client, Message::user("go")).await.unwrap().state(), TaskState::Completed);
}

#[tokio::test]
async fn a_tool_that_requires_tasks_is_rejected_at_start_up() {
    for uses_event_streams in [false, true] {
        let tools = MockServer::new(build_task_tools());
        let (table, _) = MockServer { is_modern: false, uses_event_streams, ..tools }.start().await;
        assert_only_the_task_only_tool_is_rejected(&table).await;
    }
}

/// A stdio server of 2025-11-25 that runs the shell command `on_probe` for `server/discover`.
#[cfg(unix)]
fn build_script_table(on_probe: &str) -> String {
    let (initialized, tools) = (build_initialize_result(), json!({"tools": build_task_tools()}));
    let script = format!(
        r#"respond() {{ echo "{{\"jsonrpc\":\"2.0\",\"id\":$id,$1}}"; }}
            while read -r line; do
              id=${{line#*\"id\":}}; id=${{id%%[,\}}]*}}
              case $line in
                *server/discover*) {on_probe} ;;
                *'"initialize"'*) respond '"result":{initialized}' ;;
                *tools/list*) respond '"result":{tools}' ;;
                *tools/call*) respond '"result":{{"content":[]}}' ;;
              esac
            done"#
    );
    format!("[server]\ncommand = {}", json!(["sh", "-c", script]))
}

/// The Python SDK 1.9 crashes on the probe, and exits only when it reads another line.
#[cfg(unix)]
#[tokio::test]
async fn a_process_that_hangs_on_the_probe_is_restarted_with_initialize() {
    let client = connect_agent(&build_script_table("read -r line; exit 1"), &["quick"]).await;
    let task = send(&client.unwrap(), Message::user("go")).await.unwrap();
    assert_eq!(task.state(), TaskState::Completed);
}

#[cfg(unix)]
#[tokio::test]
async fn a_process_that_fails_on_the_probe_is_restarted_with_initialize() {
    const ERROR: &str = r#""error":{"code":-32600,"message":"Not initialized"}"#;
    for on_probe in [
        "exit 1".to_owned(),
        format!("respond '{ERROR}'; exit 0"),
        format!("id=null; respond '{ERROR}'"),
    ] {
        let table = build_script_table(&on_probe);
        assert_only_the_task_only_tool_is_rejected(&table).await;
    }
}

#[tokio::test]
async fn a_url_elicitation_of_2026_07_28_needs_no_id() {
    let call_tool = |params: &Value| match params["inputResponses"]["key"]["action"].as_str() {
        Some(action) => json!({"content": [{"type": "text", "text": action}]}),
        None => json!({"resultType": "input_required", "inputRequests": {"key": {
            "method": "elicitation/create",
            "params": {"mode": "url", "message": "Pay.", "url": "https://pay.example"}}}}),
    };
    let tools = MockServer::new([json!({"name": "pay", "inputSchema": {"type": "object"}})]);
    let (table, _) = MockServer { call_tool, ..tools }.start().await;
    let client = connect_agent(&table, &["pay"]).await.unwrap();
    let task = send(&client, Message::user("go")).await.unwrap();
    assert_eq!(task.state(), TaskState::AuthRequired);
    let follow_up = Message::user("done").with_task_id(task.id);
    assert_eq!(send(&client, follow_up).await.unwrap().text(), "accept");
}

#[tokio::test]
async fn a_malformed_tool_definition_does_not_hide_the_others() {
    let tools = [
        json!({"name": "broken", "inputSchema": {}, "description": 7}),
        json!({"name": "echo", "inputSchema": {"type": "object"}}),
    ];
    let (table, _) = MockServer::new(tools).start().await;
    let error = connect_agent(&table, &["broken"]).await.unwrap_err();
    assert!(error.contains("invalid definition: description"), "{error}");
    let client = connect_agent(&table, &["echo"]).await.unwrap();
    let task = send(&client, Message::user(Part::data(&json!({"a": 1})).unwrap())).await.unwrap();
    assert_eq!(task.data().unwrap().as_str(), r#"{"a":1}"#);
}

#[tokio::test]
async fn the_default_skill_gets_messages_that_select_none() {
    let tools =
        ["first", "second"].map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
    let (table, log) = MockServer::new(tools).start().await;
    let connect = async |setting: &str| {
        connect_agent(&format!("{setting}\n{table}"), &["first", "second"]).await
    };
    let error = send(&connect("").await.unwrap(), Message::user("go")).await.unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::InvalidParams));
    let expected = r#"default_skill: "third" is not one of the skills ["first", "second"]"#;
    assert_eq!(connect("default_skill = 'third'").await.unwrap_err(), expected);

    let client = connect("default_skill = 'second'").await.unwrap();
    send(&client, Message::user("go")).await.unwrap();
    send(&client, Message::user("go").with_metadata("skillId", "first")).await.unwrap();
    let called =
        log.calls("tools/call").into_iter().map(|call| call.json()["params"]["name"].take());
    assert_eq!(Vec::from_iter(called), ["second", "first"]);
}
