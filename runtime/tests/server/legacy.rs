//! A2A 0.3, behind its switch.

use a2a_forge::legacy::types;
use a2a_forge_runtime::Binding;
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{Events, Failure, Running, answer, http, json_of, message, state, unwrap_reply};

async fn post(server: &Running, method: &str, params: Value) -> reqwest::Response {
    let call = json!({"jsonrpc": "2.0", "id": "old", "method": method, "params": params});
    http().post(&server.url).body(call.to_string()).send().await.unwrap()
}

async fn call(server: &Running, method: &str, params: Value) -> Result<Value, Failure> {
    unwrap_reply(json_of(post(server, method, params).await).await)
}

fn old_message(text: &str) -> Value {
    let parts = json!([{"kind": "text", "text": text}]);
    json!({"message": {"kind": "message", "messageId": text, "role": "user", "parts": parts}})
}

#[tokio::test]
async fn it_is_off_by_default() {
    let server = Running::start(Script::new().server()).await;
    let refused = call(&server, "message/send", old_message("echo hi")).await.unwrap_err();
    assert!(refused.code == -32009 && refused.message.contains("0.3"));
    assert_eq!(server.card().await.get("url"), None);
}

#[tokio::test]
async fn both_generations_share_the_tasks() {
    let server = Running::start(Script::new().server().legacy(true)).await;
    let task = call(&server, "message/send", old_message("ask")).await.unwrap();
    serde_json::from_value::<types::Task>(task.clone()).unwrap();
    assert_eq!(task["status"]["state"], "input-required");

    let id = json!({"id": task["id"]});
    let watching =
        Events::Sse(post(&server, "tasks/resubscribe", id.clone()).await, Default::default());
    let current = server.peer(Binding::Grpc).await;
    assert_eq!(state(&current.task(answer(&task, "ask")).await), "INPUT_REQUIRED");
    let finals: Vec<_> = watching.rest().await.iter().map(|event| event["final"].clone()).collect();
    assert_eq!(finals, [Value::Null, false.into(), true.into()]);

    assert_eq!(
        call(&server, "tasks/cancel", id.clone()).await.unwrap()["status"]["state"],
        "canceled"
    );
    assert_eq!(call(&server, "tasks/get", id).await.unwrap()["kind"], "task");
    assert_eq!(
        call(&server, "message/send", old_message("reply hi")).await.unwrap()["kind"],
        "message"
    );
    let events = Events::Sse(
        post(&server, "message/stream", old_message("echo hi")).await,
        Default::default(),
    );
    let kinds: Vec<_> = events.rest().await.iter().map(|event| event["kind"].clone()).collect();
    assert_eq!(kinds, ["task", "artifact-update", "status-update"]);
}

#[tokio::test]
async fn generations_are_never_mixed() {
    let server = Running::start(Script::new().server().legacy(true)).await;
    let refused = call(&server, "SendMessage", message("echo")).await.unwrap_err();
    assert!(refused.code == -32601 && refused.message.contains("A2A-Version: 1.0"));
    assert_eq!(
        call(&server, "message/send", json!({"message": 5})).await.unwrap_err().code,
        -32602
    );
    for binding in [Binding::HttpJson, Binding::Grpc] {
        let unnamed = server.peer(binding).await.header("a2a-version", "");
        assert_eq!(
            unnamed.send(message("echo")).await.unwrap_err().reason,
            "VERSION_NOT_SUPPORTED"
        );
    }

    let dual = server.card().await;
    assert_eq!(serde_json::from_value::<types::AgentCard>(dual.clone()).unwrap().url, server.url);
    let pure = http().get(format!("{}/.well-known/agent-card.json", server.url));
    let pure = pure.header("a2a-version", "1.0").send().await.unwrap();
    assert_eq!(pure.headers()["vary"], "A2A-Version");
    let pure = json_of(pure).await;
    assert_eq!(
        (pure.get("url"), &pure["supportedInterfaces"]),
        (None, &dual["supportedInterfaces"])
    );
}

#[tokio::test]
async fn a_stream_is_refused_inside_a_stream() {
    let server = Running::start(Script::new().server().legacy(true)).await;
    let response = post(&server, "tasks/resubscribe", json!({"id": "none"})).await;
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut events = Events::Sse(response, Default::default());
    assert_eq!(events.try_next().await.unwrap_err().code, -32001);
}
