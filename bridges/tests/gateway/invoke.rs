//! An agent's task as run events. The gateway serves as the agent.

use a2a_forge::Bytes;
use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::Relay;
use a2a_forge_bridges::gateway::{Config, Gateway, Invocation, InvokeError};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::server::Store;
use serde_json::{Value, json};

use crate::rig::*;

pub fn relay() -> Relay {
    Relay::new(Major::V2, "acme/0123456789abcdef")
}

pub async fn log(call: &mut Invocation, relay: &mut Relay) -> Result<Vec<Value>, InvokeError> {
    let (mut log, mut blobs) = (Vec::new(), |_: &Bytes| Ok(String::new()));
    while let Some(relayed) = call.next(relay, &mut blobs).await? {
        log.extend(
            relayed.events.iter().map(|it| serde_json::from_slice::<Value>(&it.to_json()).unwrap()),
        );
    }
    Ok(log)
}

pub fn types(log: &[Value]) -> Vec<&str> {
    log.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

async fn interview(client: Client) {
    let mut relay = relay();
    let mut call = Invocation::send(Ok(client.clone()), at_once(to("clarify", "Paint it."))).await;
    let first = log(&mut call, &mut relay).await.unwrap();
    assert_eq!(types(&first), ["run.started", "interrupt.requested"]);
    let task = client.get_task(call.task_id().clone()).await.unwrap();

    // A refused answer leaves the run as it was.
    let (wrong, before) = (reply(&task, data(json!({"answers": {"size": 1}}))), relay.clone());
    assert!(log(&mut Invocation::send(Ok(client.clone()), wrong).await, &mut relay).await.is_err());
    assert_eq!(relay, before);

    let mut call = Invocation::send(Ok(client), reply(&task, "Blue")).await;
    let second = log(&mut call, &mut relay).await.unwrap();
    assert_eq!(
        (&second[0]["type"], &second[0]["sequence"]),
        (&json!("interrupt.resolved"), &json!(2))
    );
    let output = &second.last().unwrap()["payload"]["outputs"]["colour"];
    assert_eq!(output["parts"], json!([{"text": "Blue"}]));
    assert_eq!(output["contentTrust"], "untrusted");
}

#[tokio::test]
async fn a_wait_and_its_answer_make_one_log() {
    let rig = Rig::new(2).await;
    in_time(interview(rig.client("ada").await)).await;
}

#[tokio::test]
async fn an_agent_without_streams_is_polled() {
    let rig = Rig::new(2).await;
    let config = Config::new(&rig.host.url, rig.config.host.key.clone(), ["clarify"]);
    let server = Gateway::connect(config).await.unwrap().server();
    let router = server.streaming(false).store(Store::memory()).router().unwrap();
    in_time(interview(Client::in_process(router).await.unwrap())).await;
}

#[tokio::test]
async fn a_refusal_fails_the_run_and_an_outage_does_not() {
    let mut rig = Rig::new(2).await;
    let ada = rig.client("ada").await;
    let mut call = Invocation::send(Ok(ada.clone()), to("no-such-skill", "Go.")).await;
    let failed = log(&mut call, &mut relay()).await.unwrap();
    assert_eq!(types(&failed), ["run.started", "run.failed"]);
    assert_eq!(failed[1]["payload"]["error"]["code"], "validation_error");

    rig.host.kill();
    let mut call = Invocation::send(Ok(ada), to("echo", "Go.")).await;
    assert!(matches!(log(&mut call, &mut relay()).await, Err(InvokeError::Client(_))));
}

#[tokio::test]
async fn a_task_is_taken_up_again_with_no_event_repeated() {
    let rig = Rig::new(2).await;
    let (ada, mut relay) = (rig.client("ada").await, relay());
    let mut call = Invocation::send(Ok(ada.clone()), to("idle", "Go.")).await;
    call.next(&mut relay, &mut |_: &Bytes| Ok(String::new())).await.unwrap();
    rig.host.run(call.task_id()).complete(json!({}));
    let rest = in_time(log(&mut Invocation::resume(ada, call.task_id().clone()), &mut relay)).await;
    assert_eq!(types(&rest.unwrap()), ["run.completed"]);
}

#[tokio::test]
async fn a_refusal_has_the_details_of_its_row_and_none_of_the_agents_words() {
    let info = json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "domain": "a2a-protocol.org",
                      "reason": "VERSION_NOT_SUPPORTED", "metadata": {"supportedVersions": "2.0, soon,0.3"}});
    for (error, details) in [
        (
            json!({"code": -32009, "message": "No.", "data": [info]}),
            json!({"reason": "VERSION_NOT_SUPPORTED", "protocol": "a2a", "requested": "1.0",
                   "supported": ["2.0", "0.3"]}),
        ),
        (
            json!({"code": -32008, "message": "Ask for urn:geo:v2."}),
            json!({"reason": "EXTENSION_SUPPORT_REQUIRED", "extension": "urn:geo:v2"}),
        ),
    ] {
        let url = serve(|url| {
            let required = ["urn:geo", "urn:geo:v2", "urn:payments:v1"];
            let card = json!({
                "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
                "capabilities": {"extensions": required.map(|uri| json!({"uri": uri, "required": true}))},
            });
            axum::Router::new().fallback(async move |request: String| {
                let refusal =
                    |call: Value| json!({"jsonrpc": "2.0", "id": call["id"], "error": error});
                let body = serde_json::from_str(&request).map_or(card, refusal);
                ([("content-type", "application/json")], body.to_string())
            })
        });
        let mut call = Invocation::send(Client::connect(url.await).await, to("echo", "Go.")).await;
        let failed = log(&mut call, &mut relay()).await.unwrap();
        assert_eq!(failed[1]["payload"]["error"]["details"], details);
    }
}

/// Invokes an agent that responds to a send with `response`, which it streams if that is an array,
/// and to `GetTask` with `stored`.
async fn invoke_mock_agent(response: Value, stored: Value) -> Result<Vec<Value>, InvokeError> {
    let url = serve(|url| {
        let card = json!({
            "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
            "capabilities": {"streaming": response.is_array()},
        });
        axum::Router::new().fallback(async move |body: String| {
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            let wrap =
                |result: &Value| json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
            let (media_type, body) = match (request["method"].as_str(), response.as_array()) {
                (None, _) => ("application/json", card.to_string()),
                (Some("GetTask"), _) => ("application/json", wrap(&stored).to_string()),
                (_, None) => ("application/json", wrap(&response).to_string()),
                (_, Some(events)) => {
                    let events = events.iter().map(|event| format!("data: {}\n\n", wrap(event)));
                    ("text/event-stream", events.collect())
                }
            };
            ([("content-type", media_type)], body)
        })
    });
    let mut call = Invocation::send(Client::connect(url.await).await, to("tide", "When?")).await;
    in_time(log(&mut call, &mut relay())).await
}

fn build_task(state: &str, message: &Value) -> Value {
    json!({"id": "t", "status": {"state": format!("TASK_STATE_{state}"), "message": message}})
}

fn build_status_event(state: &str, message: &Value) -> Value {
    json!({"statusUpdate": {"taskId": "t", "status": build_task(state, message)["status"]}})
}

#[tokio::test]
async fn the_answer_is_an_output_wherever_the_agent_puts_it() {
    let (parts, none) = (json!([{"text": "Noon."}]), Value::Null);
    let message = json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts});
    let (empty, completed) =
        (build_task("COMPLETED", &none), build_status_event("COMPLETED", &none));
    let mut in_history = empty.clone();
    in_history["history"] = json!([message]);
    let opened = json!({"task": build_task("WORKING", &none)});
    let artifact = json!({"artifactId": "a", "parts": parts});
    let chunk = json!({"artifactUpdate": {"taskId": "t", "append": true, "artifact": artifact}});
    for (response, stored) in [
        (json!({"message": message}), &empty),
        (json!({"task": in_history}), &empty),
        (opened.clone(), &in_history),
        (json!([opened, completed]), &in_history),
        (json!([opened, build_status_event("WORKING", &message), completed]), &empty),
        (json!([opened, {"message": message}, completed]), &empty),
        (json!([opened, chunk, completed]), &empty),
        (json!([opened, completed, chunk]), &empty),
    ] {
        let events = invoke_mock_agent(response.clone(), stored.clone()).await.unwrap();
        let outputs = events.last().unwrap()["payload"]["outputs"].as_object().unwrap().values();
        assert_eq!(Vec::from_iter(outputs.map(|output| &output["parts"])), [&parts], "{response}");
    }
}

#[tokio::test]
async fn a_run_completes_only_if_its_task_does() {
    let none = Value::Null;
    let opened = json!({"task": build_task("WORKING", &none)});
    let message = |parts| json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts});
    let early = json!({"message": message(json!([{"text": "Looking."}]))});
    let failed = json!([opened, early, build_status_event("FAILED", &none)]);
    assert_eq!(
        types(&invoke_mock_agent(failed, none.clone()).await.unwrap()),
        ["run.started", "run.failed"]
    );

    let error = invoke_mock_agent(opened, build_task("HIBERNATING", &none)).await.unwrap_err();
    assert!(error.to_string().contains("unknown task state \"TASK_STATE_HIBERNATING\""), "{error}");

    let asking = build_task("INPUT_REQUIRED", &message(json!([{"data": {"ask": "Port?"}}])));
    let events = invoke_mock_agent(json!({"task": asking}), none).await.unwrap();
    assert_eq!(events[1]["payload"]["data"]["questions"][0]["question"], r#"{"ask":"Port?"}"#);
}
