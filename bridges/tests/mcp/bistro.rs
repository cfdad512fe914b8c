//! An MCP server of either revision.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::map_request_with_state;
use http::StatusCode;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ErrorCode, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::support::{Log, serve};

pub struct Bistro {
    pub url: String,
    pub log: Log,
    /// Each call's own notice of cancellation.
    pub calls: Arc<Mutex<Vec<CancellationToken>>>,
    /// What the next request is refused with.
    pub refusal: Arc<Mutex<Option<StatusCode>>>,
}

impl Bistro {
    pub async fn start(is_modern: bool) -> Self {
        let kitchen = Kitchen { is_modern, calls: Arc::default() };
        let calls = kitchen.calls.clone();
        let sessions = Arc::new(LocalSessionManager::default());
        let service =
            StreamableHttpService::new(move || Ok(kitchen.clone()), sessions, Default::default());
        let refusal = Arc::<Mutex<_>>::default();
        let check = async |State(refusal): State<Arc<Mutex<Option<StatusCode>>>>,
                           request: Request| {
            refusal.lock().take().map_or(Ok(request), Err)
        };
        let router = axum::Router::new().fallback_service(service);
        let (url, log) =
            serve(|_| router.layer(map_request_with_state(refusal.clone(), check))).await;
        Self { url, log, calls, refusal }
    }

    pub fn table(&self) -> String {
        format!("[server]\nurl = '{}'\n", self.url)
    }
}

#[derive(Clone)]
struct Kitchen {
    is_modern: bool,
    calls: Arc<Mutex<Vec<CancellationToken>>>,
}

fn of<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn text(text: String) -> CallToolResult {
    of(json!({"content": [{"type": "text", "text": text}]}))
}

impl ServerHandler for Kitchen {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![if self.is_modern {
            ProtocolVersion::V_2026_07_28
        } else {
            ProtocolVersion::V_2025_11_25
        }]
        .into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let place = json!({"type": "object", "properties": {"place": {"type": "string", "x-mcp-header": "Place"}}, "required": ["place"]});
        let terms = json!({"type": "object", "required": ["a", "b"], "$defs": {"term": {"type": "integer"}},
            "properties": {"a": {"$ref": "#/$defs/term"}, "b": {"$ref": "#/$defs/term"}}});
        let mut tools = vec![
            json!({"name": "book", "inputSchema": place}),
            json!({"name": "add", "inputSchema": terms}),
        ];
        let plain = ["menu", "pay", "linger", "burn", "secret"];
        tools.extend(plain.map(|name| json!({"name": name, "inputSchema": {"type": "object"}})));
        Ok(ListToolsResult::with_all_items(of(tools.into())))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.calls.lock().push(context.ct.clone());
        let arguments = Value::from(params.arguments.unwrap_or_default());
        let form = json!({"mode": "form", "message": format!("How many at {}?", arguments["place"]), "requestedSchema":
            {"type": "object", "properties": {"guests": {"type": "integer"}}, "required": ["guests"]}});
        let url = json!({"mode": "url", "message": "Pay.", "url": "https://pay.example", "elicitationId": "1"});
        let request = if params.name == "pay" { url } else { form };
        let noted = |answer: &Value| {
            text(format!(
                "{} {} {}",
                arguments["place"], answer["action"], answer["content"]["guests"]
            ))
        };
        let result = match (&*params.name, params.input_responses) {
            ("add", _) => {
                let sum = arguments["a"].as_i64().zip(arguments["b"].as_i64()).map(|(a, b)| a + b);
                CallToolResult::structured(json!({"sum": sum}))
            }
            ("menu", _) => of(json!({"content": [
                {"type": "image", "data": "UE5H", "mimeType": "image/png"},
                {"type": "resource", "resource": {"uri": "file:///srv/menu.md", "mimeType": "text/markdown", "text": "Soup"}},
                {"type": "resource_link", "uri": "https://files.example/wine", "name": "wine"},
            ]})),
            ("burn", _) => CallToolResult::error(text("It is burnt.".into()).content),
            ("linger", _) => {
                let token = context.meta.get_progress_token().unwrap();
                let note =
                    json!({"progressToken": token, "progress": 1, "message": "é".repeat(600)});
                let _ = context.peer.notify_progress(of(note)).await;
                std::future::pending().await
            }
            (_, Some(responses)) => {
                assert_eq!(params.request_state.as_deref(), Some("sealed"));
                noted(&responses["q"])
            }
            _ if self.is_modern => {
                let requests =
                    of(json!({"q": {"method": "elicitation/create", "params": request}}));
                return Ok(InputRequiredResult::new(Some(requests), Some("sealed".into())).into());
            }
            ("pay", _) => {
                return Err(ErrorData::new(
                    ErrorCode(-32042),
                    "Pay.",
                    Some(json!({"elicitations": [request]})),
                ));
            }
            _ => match context.peer.create_elicitation(of(request)).await.map(|it| json!(it)) {
                Ok(answer) if answer["action"] != "cancel" => noted(&answer),
                // So that only the bridge can end the call.
                _ => std::future::pending().await,
            },
        };
        Ok(result.into())
    }
}
