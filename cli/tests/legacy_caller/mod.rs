//! An A2A 0.3 caller that selects no skill, like the standard clients.

use a2a_forge_runtime::auth::http_client;
use serde_json::json;

/// Sends a text message to `url`, and asserts that its task completes with that text.
pub async fn assert_echoes_over_0_3(url: &str) {
    let message = json!({"kind": "message", "messageId": "1", "role": "user",
        "parts": [{"kind": "text", "text": "marco"}]});
    let params = json!({"message": message, "configuration": {"blocking": true}});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params});
    let request = http_client(&url.parse().unwrap()).build().unwrap().post(url);
    let response = request.header("content-type", "application/json").body(body.to_string()).send();
    let response = response.await.unwrap().text().await.unwrap();
    let task = serde_json::from_str::<serde_json::Value>(&response).unwrap()["result"].take();
    assert_eq!(task["status"]["state"], "completed", "{response}");
    assert!(task["artifacts"].to_string().contains("marco"), "{response}");
}
