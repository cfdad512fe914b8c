//! What a call comes to, for hosts with and without tasks.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::SeqCst;

use a2a_forge::v1::TaskState;
use axum::Router;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::firm::Firm;
use crate::host::{Bridge, complaint, handle, said};
use crate::support::{ALICE, Log, eventually, serve};

/// An agent with this card, whose answer to each JSON-RPC request is `script(method)`: a result,
/// an error, an HTTP status, or an array of events to stream.
pub async fn scripted(
    card: Value,
    script: impl Fn(&str) -> Value + Clone + Send + Sync + 'static,
) -> (String, Log) {
    let answer = async move |body: String| {
        let request: Value = serde_json::from_str(&body).unwrap();
        let result = script(request["method"].as_str().unwrap());
        if let Some(events) = result.as_array() {
            let to_event = |event| {
                format!(
                    "data: {}\n\n",
                    json!({"jsonrpc": "2.0", "id": request["id"], "result": event})
                )
            };
            let body = String::from_iter(events.iter().map(to_event));
            return ([("content-type", "text/event-stream")], body).into_response();
        }
        let status = result.as_u64().map_or(200, |status| status as u16);
        let member = if result["code"].is_number() { "error" } else { "result" };
        let body = json!({"jsonrpc": "2.0", "id": request["id"], member: result}).to_string();
        (http::StatusCode::from_u16(status).unwrap(), body).into_response()
    };
    let (url, log) = serve(|url| {
        let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
        let mut whole =
            json!({"name": "Odd", "skills": [{"id": "act"}], "supportedInterfaces": [interface]});
        whole.as_object_mut().unwrap().extend(card.as_object().unwrap().clone());
        Router::new().route("/", post(answer)).fallback(get(whole.to_string()))
    })
    .await;
    (format!("[[agent]]\nurl = '{url}'\n"), log)
}

#[tokio::test]
async fn each_kind_of_part_has_its_block() {
    let bridge = Bridge::start(&Firm::start().await.table()).await;
    let result = bridge.host(ALICE, &[]).act("files").await;
    let blocks = json!([
        {"type": "image", "data": "UE5H", "mimeType": "image/png"},
        {"type": "audio", "data": "V0FW", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "attachment:a%20b.pdf", "mimeType": "application/pdf", "blob": "UERG"}},
        {"type": "resource", "resource": {"uri": "attachment:file", "mimeType": "text/csv", "text": "a,b"}},
        {"type": "resource_link", "uri": "https://files.example/a.zip", "name": "a.zip"},
        {"type": "text", "text": "[1,2]"},
    ]);
    assert_eq!(json!(result["content"].as_array().unwrap()[1..]), blocks);
    assert_eq!(result["structuredContent"], json!([1, 2]));

    // There, only an object may be structured content.
    let classic = bridge.classic(&[]).await.act("files").await;
    assert_eq!(json!(classic["content"].as_array().unwrap()[1..]), blocks);
    assert_eq!(classic.get("structuredContent"), None);
}

#[tokio::test]
async fn a_typed_skill_takes_its_arguments_and_gives_structured_content() {
    let firm = Firm::start().await;
    let host = Bridge::start(&firm.table()).await.host(ALICE, &[]);
    firm.release();
    let result =
        host.call("review", json!({"pages": 4, "request_key": "k", "follow_up": null})).await;
    assert_eq!(
        (&result["structuredContent"], &result["isError"]),
        (&json!({"risks": 8}), &json!(false))
    );
    let sent = firm.log.calls("Send")[0].json();
    assert_eq!(sent["params"]["message"]["parts"][0]["data"], json!({"pages": 4}));
    assert_eq!(sent["params"]["configuration"]["historyLength"], 1);

    let refused = host.call("review", json!({"pages": "many"})).await;
    assert!(complaint(&refused).contains("$.pages"), "{refused}");
}

#[tokio::test]
async fn bad_arguments_are_a_result_and_an_unknown_tool_is_an_error() {
    let firm = Firm::start().await;
    let host = Bridge::start(&firm.table()).await.host(ALICE, &[]);
    for (tool, arguments, cause) in [
        ("act", json!({}), "give `text`"),
        ("act", json!({"text": 7}), "`text`: invalid type"),
        ("act", json!({"text": "hello", "txet": 1}), "no argument \"txet\""),
        ("act", json!({"text": "hello", "follow_up": "nothing"}), "no such task"),
        ("continue_task", json!({}), "`handle` is required"),
        ("continue_task", json!({"handle": ""}), "no such task"),
    ] {
        let result = host.call(tool, arguments).await;
        assert!(complaint(&result).contains(cause), "{result}");
    }
    assert_eq!(host.call("nothing", json!({})).await["code"], -32602);
    assert!(firm.log.calls("").is_empty());
}

#[tokio::test]
async fn an_agents_own_failure_is_a_completed_task_with_an_error_result() {
    let bridge = Bridge::start(&Firm::start().await.table()).await;
    for (text, reason) in [("fail", "The printer is on fire."), ("reject", "Not my field.")] {
        let result = bridge.host(ALICE, &[]).act(text).await;
        assert_eq!((said(&result).as_str(), &result["isError"]), (reason, &json!(true)));
        let task = json!({"taskId": handle(&result)});
        assert_eq!(
            bridge.host(ALICE, &["tasks"]).until(&task, "completed").await["result"],
            result
        );
    }
}

#[tokio::test]
async fn an_unknown_state_fails_and_its_task_is_canceled() {
    let (table, log) = scripted(json!({}), |method| match method {
        "SendMessage" => json!({"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}}),
        _ => json!({"id": "t", "status": {"state": "TASK_STATE_HIBERNATING"}}),
    })
    .await;
    let bridge = Bridge::start(&format!("wait = 0.001\n{table}")).await;
    let host = bridge.host(ALICE, &["tasks"]);
    let task = host.act("go").await;
    let error = if task["taskId"].is_string() {
        let mut failed = host.until(&task, "failed").await;
        assert_eq!(failed["statusMessage"], failed["error"]["message"]);
        failed["error"].take()
    } else {
        task
    };
    assert_eq!(error["code"], -32603);
    assert!(error["message"].as_str().unwrap().contains("TASK_STATE_HIBERNATING"), "{error}");
    eventually(async || log.calls("CancelTask").pop()).await;
}

#[tokio::test]
async fn a_host_with_tasks_polls_whether_the_agent_streams_or_not() {
    for streams in [true, false] {
        let firm = Firm::with(|server| server.streaming(streams)).await;
        let host =
            Bridge::start(&format!("ttl = 600\n{}", firm.table())).await.host(ALICE, &["tasks"]);
        let task = host.act("slow").await;
        assert_eq!((&task["resultType"], &task["ttlMs"]), (&json!("task"), &json!(600_000)));
        let has_note = |task: &Value| {
            task["statusMessage"].as_str().is_some_and(|it| it.ends_with("Reading."))
        };
        eventually(async || Some(host.task("tasks/get", &task).await).filter(has_note)).await;
        firm.release();
        let done = host.until(&task, "completed").await;
        assert_eq!(
            (said(&done["result"]).as_str(), &done["createdAt"]),
            ("All done.", &task["createdAt"])
        );
    }
}

#[tokio::test]
async fn a_host_without_tasks_gets_progress_and_then_a_handle() {
    let firm = Firm::start().await;
    let bridge = Bridge::start(&format!("wait = 0.4\n{}", firm.table())).await;
    // The extension does not exist in its revision.
    let mut host = bridge.classic(&["tasks"]).await;
    let call =
        json!({"name": "act", "arguments": {"text": "slow"}, "_meta": {"progressToken": "p"}});
    let (mut message, mut progress) = (host.request("tools/call", call).await, Vec::new());
    while message["method"] == "notifications/progress" {
        progress.push(message["params"]["progress"].as_f64().unwrap());
        message = host.next().await;
    }
    assert!(!progress.is_empty() && progress.is_sorted_by(|a, b| a < b), "{progress:?}");
    let pending = &message["result"];
    assert_eq!(
        (&pending["_meta"]["a2a-forge/pending"], &pending["isError"]),
        (&json!("working"), &json!(false))
    );
    assert!(
        pending["content"][0]["text"].as_str().unwrap().contains(handle(pending).as_str().unwrap())
    );
    assert_eq!(host.request("tasks/get", json!({"taskId": handle(pending)})).await["code"], -32601);

    firm.release();
    firm.reaches("", &[TaskState::Completed]).await;
    let call = json!({"name": "continue_task", "arguments": {"handle": handle(pending)}});
    eventually(async || {
        (said(&host.request("tools/call", call.clone()).await) == "All done.").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_handle_in_place_of_promised_output_is_marked_as_an_error() {
    let table = format!("wait = 0.05\n{}", Firm::start().await.table());
    let pending =
        Bridge::start(&table).await.host(ALICE, &[]).call("review", json!({"pages": 1})).await;
    assert!(
        complaint(&pending).contains("still at work") && pending.get("structuredContent").is_none()
    );
}

#[tokio::test]
async fn an_outage_is_reported_and_outwaited_but_a_lost_task_fails() {
    static STATUS: AtomicU16 = AtomicU16::new(502);
    let (table, _) = scripted(json!({}), |method| match (method, STATUS.load(SeqCst)) {
        ("SendMessage", _) => {
            json!({"task": {"id": "remote-1", "status": {"state": "TASK_STATE_WORKING"}}})
        }
        (_, 200) => json!({"id": "remote-1", "status": {"state": "TASK_STATE_COMPLETED"}}),
        (_, 404) => json!({"code": -32001, "message": "No remote-1"}),
        (_, status) => status.into(),
    })
    .await;
    let host = Bridge::start(&table).await.host(ALICE, &["tasks"]);
    for (outage, end, outcome) in [(502, 200, ""), (401, 404, "The agent has lost the task.")] {
        STATUS.store(outage, SeqCst);
        let task = host.act("go").await;
        let note =
            eventually(async || host.task("tasks/get", &task).await.get("statusMessage").cloned())
                .await;
        assert!(note.as_str().unwrap().contains("keeps trying"), "{note}");
        STATUS.store(end, SeqCst);
        let result = host.until(&task, "completed").await["result"].take();
        assert_eq!((said(&result).as_str(), &result["isError"]), (outcome, &json!(end == 404)));
    }
}
