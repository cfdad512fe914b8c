//! Finds the tools that can only be called as MCP 2025-11-25 tasks.
//!
//! rmcp discards a tool's `execution` member when it parses `tools/list`. So for a server that
//! declares the `tasks` capability, a separate session reads the list as plain JSON.

use std::process::Stdio;

use a2a_forge::Secret;
use a2a_forge::openwop::sse::Decoder;
use a2a_forge::skill::media_type;
use a2a_forge_runtime::client::BoxError;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use rmcp::model::ProtocolVersion;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use url::Url;

use super::dial::{Target, build_command};
use super::tool_list::{MAX_PAGES, Page};
use crate::mcp::implementation;

const SESSION_HEADER: &str = "mcp-session-id";
/// The limit that rmcp has for one message.
const MAX_RESPONSE_BYTES: usize = 16 << 20;

/// Returns the definitions of the tools whose `execution.taskSupport` is `required`.
pub(super) async fn list_task_only_tools(
    target: &Target,
    token: Option<&Secret>,
) -> Result<Vec<Value>, BoxError> {
    let mut session = RawSession::open(target, token)?;
    let params = json!({
        "protocolVersion": ProtocolVersion::V_2025_11_25,
        "capabilities": {"elicitation": {"form": {}, "url": {}}},
        "clientInfo": implementation(),
    });
    session.send(json!({"id": 0, "method": "initialize", "params": params})).await?;
    session.send(json!({"method": "notifications/initialized"})).await?;
    let (mut tools, mut params) = (Vec::new(), json!({}));
    for id in 1..=MAX_PAGES {
        let request = json!({"id": id, "method": "tools/list", "params": params});
        let mut page: Page = serde_json::from_value(session.send(request).await?)?;
        page.tools.retain(|tool| tool["execution"]["taskSupport"] == "required");
        tools.append(&mut page.tools);
        let Some(cursor) = page.next_cursor.filter(|cursor| !cursor.is_empty()) else { break };
        params["cursor"] = cursor.into();
    }
    session.close().await;
    Ok(tools)
}

enum RawSession<'a> {
    Stdio { child: Box<Child>, stdout: BufReader<ChildStdout> },
    Http { url: &'a Url, http: &'a reqwest::Client, headers: HeaderMap },
}

impl<'a> RawSession<'a> {
    fn open(target: &'a Target, token: Option<&Secret>) -> Result<Self, BoxError> {
        Ok(match target {
            Target::Program { command, env } => {
                let mut command = build_command(command, env)?;
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
                let mut child = command.spawn()?;
                let stdout = child.stdout.take().ok_or("the process has no standard output")?;
                Self::Stdio { child: child.into(), stdout: BufReader::new(stdout) }
            }
            Target::Web { url, http } => {
                let mut headers = HeaderMap::from_iter([
                    (ACCEPT, HeaderValue::from_static("application/json, text/event-stream")),
                    (CONTENT_TYPE, HeaderValue::from_static(media_type::JSON)),
                ]);
                let version = ProtocolVersion::V_2025_11_25.as_str().try_into()?;
                headers.insert("mcp-protocol-version", version);
                if let Some(token) = token {
                    headers
                        .insert("authorization", format!("Bearer {}", token.expose()).try_into()?);
                }
                Self::Http { url, http, headers }
            }
        })
    }

    /// Returns the result of a request, or `null` for a notification.
    async fn send(&mut self, mut message: Value) -> Result<Value, BoxError> {
        message["jsonrpc"] = "2.0".into();
        let is_notification = message.get("id").is_none();
        let parse_result = |bytes: &[u8]| {
            let mut response: Value = serde_json::from_slice(bytes).ok()?;
            let is_response = response["id"] == message["id"] && response.get("method").is_none();
            is_response.then(|| response["result"].take())
        };
        match self {
            Self::Stdio { child, stdout } => {
                let stdin = child.stdin.as_mut().ok_or("the process has no standard input")?;
                stdin.write_all(format!("{message}\n").as_bytes()).await?;
                if is_notification {
                    return Ok(Value::Null);
                }
                let mut lines = stdout.take(MAX_RESPONSE_BYTES as u64).split(b'\n');
                while let Some(line) = lines.next_segment().await? {
                    if let Some(result) = parse_result(&line) {
                        return Ok(result);
                    }
                }
            }
            Self::Http { url, http, headers } => {
                let request = http.post(url.clone()).headers(headers.clone());
                let mut response =
                    request.body(message.to_string()).send().await?.error_for_status()?;
                if let Some(id) = response.headers().get(SESSION_HEADER) {
                    headers.insert(SESSION_HEADER, id.clone());
                }
                if is_notification {
                    return Ok(Value::Null);
                }
                // The body is either an event stream or one JSON document.
                let (mut events, mut body) = (Decoder::new(MAX_RESPONSE_BYTES), Vec::new());
                while let Some(chunk) = response.chunk().await?
                    && body.len() <= MAX_RESPONSE_BYTES
                {
                    let mut unread = &chunk[..];
                    while let Some(event) = events.decode(&mut unread)? {
                        if let Some(result) = parse_result(event.data) {
                            return Ok(result);
                        }
                    }
                    body.extend(chunk);
                }
                if let Some(result) = parse_result(&body) {
                    return Ok(result);
                }
            }
        }
        Err(format!("no response to {}", message["method"]).into())
    }

    /// Dropping a process closes its standard input and kills it.
    async fn close(self) {
        if let Self::Http { url, http, headers } = self
            && headers.contains_key(SESSION_HEADER)
        {
            // A server may reject this, and then expires the session itself.
            let _ = http.delete(url.clone()).headers(headers).send().await;
        }
    }
}
