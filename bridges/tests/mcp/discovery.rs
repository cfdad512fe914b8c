//! Agents that are unavailable at start-up, have no skills, or offer only A2A 0.3.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use a2a_forge_bridges::mcp::{Config, Tools};
use a2a_forge_runtime::server::Store;
use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::routing::any;
use http::StatusCode;
use serde_json::{Value, json};

use crate::calls::scripted;
use crate::firm::Firm;
use crate::host::{Bridge, Host, accept, complaint, question, said};
use crate::support::{ALICE, BOB, eventually, serve};

/// Returns an agent that responds with 404 unless the flag is set.
async fn start_switchable_agent(is_up: bool) -> (Firm, Arc<AtomicBool>) {
    let is_up = Arc::new(AtomicBool::new(is_up));
    let flag = is_up.clone();
    let filter = move |request: Request, next: axum::middleware::Next| {
        let is_up = flag.load(SeqCst);
        async move {
            if is_up { next.run(request).await } else { StatusCode::NOT_FOUND.into_response() }
        }
    };
    let add_filter = |router: Router| router.layer(axum::middleware::from_fn(filter));
    (Firm::with_router(|server| server, add_filter).await, is_up)
}

async fn list_names(host: &Host) -> Vec<String> {
    let list = host.request("tools/list", json!({})).await;
    let tools = list["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

fn reply_with_text(_: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Noon."}]}})
}

#[tokio::test]
async fn an_unavailable_agent_is_added_later_and_hosts_are_notified() {
    let ((late, is_up), healthy) = (start_switchable_agent(false).await, Firm::start().await);
    let bridge = Bridge::start(&(late.table() + &healthy.table())).await;
    let (host, mut classic) = (bridge.host(ALICE, &[]), bridge.classic(&[]).await);
    assert_eq!(list_names(&host).await, ["legal_act", "legal_review", "continue_task"]);
    let discovered = host.request("server/discover", json!({})).await;
    assert_eq!(discovered["capabilities"]["tools"]["listChanged"], true);
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let mut subscription = host.post("subscriptions/listen", filter).send().await.unwrap();

    is_up.store(true, SeqCst);
    assert_eq!(classic.next().await["method"], "notifications/tools/list_changed");
    let mut events = String::new();
    while !events.contains("notifications/tools/list_changed") {
        events += str::from_utf8(&subscription.chunk().await.unwrap().unwrap()).unwrap();
    }
    // Both cards have the same name. The tools that were listed first keep theirs.
    for (name, agent) in [("legal_act", &healthy), ("legal_act_2", &late)] {
        assert_eq!(said(&host.call(name, json!({"text": "hello"})).await), "Hello.");
        assert_eq!(agent.log.calls("Send").len(), 1);
    }
}

#[tokio::test]
async fn an_agent_that_never_responds_does_not_block_start_up() {
    let (silent, log) = serve(|_| Router::new().fallback(any(std::future::pending::<()>))).await;
    let config = format!("[[agent]]\nurl = '{silent}'\n{}", Firm::start().await.table());
    let host = Bridge::start(&config).await.host(ALICE, &[]);
    assert_eq!(said(&host.call("legal_act", json!({"text": "hello"})).await), "Hello.");
    assert_eq!(log.all().len(), 1, "the first request for the card is still pending");
}

#[tokio::test]
async fn stored_tasks_wait_for_an_agent_that_is_unavailable_after_a_restart() {
    let ((agent, is_up), other) = (start_switchable_agent(true).await, Firm::start().await);
    let directory = tempfile::tempdir().unwrap();
    let start_bridge = async || {
        let store = Store::sqlite(directory.path().join("tasks")).unwrap();
        Bridge::with(&(agent.table() + &other.table()), |server| server.store(store)).await
    };
    let bridge = start_bridge().await;
    let host = bridge.host(ALICE, &["tasks", "form"]);
    let working = host.call("legal_act", json!({"text": "slow"})).await;
    let waiting = host.call("legal_act", json!({"text": "ask"})).await;
    let asking = host.until(&waiting, "input_required").await;
    eventually(async || host.task("tasks/get", &working).await.get("statusMessage").cloned()).await;
    bridge.endpoint.shut_down().await;
    is_up.store(false, SeqCst);
    agent.release();

    // The other agent now has the name `legal_act`, and must get neither task.
    let host = start_bridge().await.host(ALICE, &["tasks", "form"]);
    let responses = json!({question(&asking).0: accept("Delaware")});
    let update = json!({"taskId": waiting["taskId"], "inputResponses": responses});
    host.request("tasks/update", update).await;
    assert_eq!(host.task("tasks/cancel", &working).await["code"], -32603);
    is_up.store(true, SeqCst);
    assert_eq!(said(&host.until(&working, "completed").await["result"]), "All done.");
    assert_eq!(said(&host.until(&waiting, "completed").await["result"]), "Noted: Delaware");
    assert!(other.log.calls("").is_empty());
}

#[tokio::test]
async fn start_up_fails_if_there_is_nothing_to_serve_or_a_url_is_invalid() {
    let ((down, _), healthy) = (start_switchable_agent(false).await, Firm::start().await);
    let connect = async |config: String| Tools::connect(&config.parse().unwrap()).await;
    let error = connect(down.table() + &down.table()).await.unwrap_err();
    assert!(error.to_string().contains("no agent card"), "{error}");
    connect(healthy.table() + "[[agent]]\nurl = 'ftp://localhost'").await.unwrap_err();
    connect(down.table() + "[server]\ncommand = ['server']").await.unwrap();
}

#[tokio::test]
async fn an_agent_without_skills_is_one_tool_that_sends_no_skill_id() {
    for (card_name, setting, expected_name) in [
        ("Tide Tables", "", "tide_tables"),
        ("潮汐", "", "agent"),
        ("Tides", "name = 'sea'", "sea"),
    ] {
        let card = json!({"name": card_name, "description": "Reports tides.", "skills": [],
            "defaultInputModes": ["application/json"]});
        let (table, log) = scripted(card, reply_with_text).await;
        let host = Bridge::start(&(table + setting)).await.host(BOB, &[]);
        assert_eq!(list_names(&host).await, [expected_name, "continue_task"]);
        let list = host.request("tools/list", json!({})).await;
        assert!(list["tools"][0]["description"].as_str().unwrap().ends_with("Reports tides."));
        assert!(complaint(&host.call(expected_name, json!({})).await).contains("`text`"));
        assert_eq!(said(&host.call(expected_name, json!({"text": "When?"})).await), "Noon.");
        assert!(!log.text().contains("skillId"));
    }
}

#[tokio::test]
async fn an_agent_of_0_3_needs_an_opt_in_only_with_credentials() {
    const TOKEN: &str = "token_env = 'CARGO_PKG_NAME'\n";
    let (url, log) = serve(|url| {
        let card = json!({"name": "Tides", "description": "Tides.", "version": "1", "url": url,
            "protocolVersion": "0.3.0", "capabilities": {}, "skills": [],
            "defaultInputModes": ["text"], "defaultOutputModes": ["text"]});
        Router::new().fallback(async move |body: String| {
            let Ok(request) = serde_json::from_str::<Value>(&body) else { return card.to_string() };
            let message = json!({"kind": "message", "messageId": "m", "role": "agent",
                "parts": [{"kind": "text", "text": "Noon."}]});
            json!({"jsonrpc": "2.0", "id": request["id"], "result": message}).to_string()
        })
    })
    .await;
    let table = format!("[[agent]]\nurl = '{url}'\n");
    for settings in [
        TOKEN,
        "headers_env = { Key = 'CARGO_PKG_NAME' }",
        "exchange = true\n[exchange]\nurl = 'http://127.0.0.1:1'",
        "legacy = false",
    ] {
        let config: Config = format!("{table}{settings}").parse().unwrap();
        let error = Tools::connect(&config).await.unwrap_err().to_string();
        assert!(error.contains("--legacy") && error.contains("`legacy = true`"), "{error}");
    }
    assert!(log.calls("").is_empty());
    for settings in [String::new(), format!("{TOKEN}legacy = true")] {
        let host = Bridge::start(&format!("{table}{settings}")).await.host(ALICE, &[]);
        assert_eq!(said(&host.call("tides", json!({"text": "When?"})).await), "Noon.");
    }
}

#[tokio::test]
async fn a_card_file_is_called_and_gets_credentials_only_at_an_endpoint() {
    let (table, log) = scripted(json!({}), reply_with_text).await;
    let url = table.split('\'').nth(1).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let interface = json!({"url": url, "protocolBinding": "JSONRPC"});
    let card = json!({"name": "Tides", "supportedInterfaces": [interface]});
    std::fs::write(&file, format!("\u{feff}{card:#}\r\n")).unwrap();
    let anonymous = format!("[[agent]]\nurl = {}\n", json!(file.path()));
    let with_token = format!("{anonymous}token_env = 'CARGO_PKG_NAME'\n");

    let error = Tools::connect(&with_token.parse().unwrap()).await.unwrap_err().to_string();
    assert!(error.contains("`trust` or `endpoint`") && log.all().is_empty(), "{error}");
    for setting in ["endpoint = 'http://a.example'", "trust = ['http://a.example']"] {
        let error = format!("{with_token}{setting}").parse::<Config>().unwrap_err().to_string();
        assert!(error.contains("in the clear"), "{error}");
    }
    for config in [anonymous, format!("{with_token}endpoint = '{url}/?tunnel'")] {
        let host = Bridge::start(&config).await.host(ALICE, &[]);
        assert_eq!(said(&host.call("tides", json!({"text": "When?"})).await), "Noon.");
    }
    let calls = log.calls("Send");
    let sent = calls.iter().map(|call| (call.uri.as_str(), call.header("authorization").is_some()));
    assert_eq!(Vec::from_iter(sent), [("/", false), ("/?tunnel", true)]);
}
