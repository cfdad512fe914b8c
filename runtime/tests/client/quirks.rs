//! What the official SDKs really send and insist on.

use a2a_forge::skill::{Call, Format};
use a2a_forge::v1::TaskState::{Completed, Working};
use a2a_forge::v1::{
    DeleteTaskPushNotificationConfigRequest, ErrorKind, ListTaskPushNotificationConfigsRequest,
    Message, TaskPushNotificationConfig, rpc,
};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::{Client, ClientError};
use serde_json::{Value, json};

use crate::mock::*;

fn result(value: Value) -> Reply {
    Box::new(move |seen| http(200, &[], seen.envelope("result", &value.to_string()))(seen))
}

/// JSON-RPC results or errors as unnamed events, with CRLF as Python writes them.
fn sse(key: &'static str, values: Vec<Value>, end: End) -> Reply {
    Box::new(move |seen| {
        let event =
            |value: &Value| format!("data: {}\r\n\r\n", seen.envelope(key, &value.to_string()));
        pieces("text/event-stream", values.iter().map(|it| event(it).into()).collect(), end)
    })
}

#[tokio::test]
async fn an_integer_may_come_back_as_a_float() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Total {
        n: u32,
    }

    /// As bindings from a card have it.
    struct Count;

    impl Call for Count {
        const SKILL_ID: &'static str = "count";
        const REQUEST: Format = Format::Text;
        const RESPONSE: Format = Format::Typed("application/vnd.total.v1+json");
        type Request = String;
        type Response = Total;
    }

    let reply = json!({"message": {"role": "ROLE_AGENT", "parts": [{"data": {"n": 42.0}}]}});
    let mock = Mock::on(Binding::JsonRpc, [result(reply)]);
    assert_eq!(mock.connect().await.call::<Count>(&"go".into()).await.unwrap(), Total { n: 42 });
    assert_eq!(mock.seen()[1].json()["params"]["message"]["metadata"]["skillId"], "count");
    assert_eq!(mock.seen()[1].header("content-type"), Some("application/json"));
}

#[tokio::test]
async fn error_info_may_hold_arrays_and_the_reason_invalid_params() {
    let mut info = info("INVALID_PARAMS");
    info["metadata"] = json!({"errors": [{"field": "id"}]});
    let body = json!({"error": {"code": 400, "message": "bad\u{1b}[2J", "details": [info]}});
    let client = Mock::on(Binding::HttpJson, [http(400, &[], body)]).connect().await;
    let Err(ClientError::Agent(error)) = client.get_task("t").await else { panic!() };
    assert_eq!(error.kind(), Some(ErrorKind::InvalidParams));
    assert_eq!(error.metadata()["errors"], r#"[{"field":"id"}]"#);
    assert!(!error.to_string().contains('\u{1b}'));
}

#[tokio::test]
async fn push_configs_come_as_201_204_null_and_an_empty_object() {
    let config = json!({"id": "p", "taskId": "t", "url": "https://hook.test"});
    let rest = [http(201, &[], &config), http(200, &[], "{}"), http(204, &[], "")];
    let json_rpc = [result(config.clone()), result(json!({})), result(Value::Null)];
    let config = TaskPushNotificationConfig::from_json(config.to_string()).unwrap();
    for mock in [Mock::on(Binding::HttpJson, rest), Mock::on(Binding::JsonRpc, json_rpc)] {
        let client = mock.connect().await;
        let made = client.invoke::<rpc::CreateTaskPushNotificationConfig>(config.clone()).await;
        assert_eq!(made.unwrap(), config);
        let list =
            ListTaskPushNotificationConfigsRequest { task_id: "t".into(), ..Default::default() };
        let listed = client.invoke::<rpc::ListTaskPushNotificationConfigs>(list).await;
        assert_eq!(listed.unwrap().configs, []);
        let (task_id, id) = ("t".into(), "p".into());
        let delete = DeleteTaskPushNotificationConfigRequest { task_id, id, ..Default::default() };
        client.invoke::<rpc::DeleteTaskPushNotificationConfig>(delete).await.unwrap();
    }
}

fn legacy(script: impl IntoIterator<Item = Reply>) -> Mock {
    let card = json!({"name": "Old", "url": HOME, "protocolVersion": "0.3.0"});
    Mock::new([http(200, &[], card)].into_iter().chain(script))
}

async fn connect(mock: &Mock) -> Client {
    mock.builder().allow_legacy().extension("urn:a").connect().await.unwrap()
}

fn legacy_task(state: &str, chunks: &[&str]) -> Value {
    let parts: Value = chunks.iter().map(|text| json!({"kind": "text", "text": text})).collect();
    let artifacts = json!([{"artifactId": "a", "parts": parts}]);
    json!({"kind": "task", "id": "t", "contextId": "c", "status": {"state": state}, "artifacts": artifacts})
}

#[tokio::test]
async fn a_card_of_0_3_is_refused_by_name() {
    let error = legacy([]).builder().connect().await.unwrap_err();
    assert!(
        matches!(error, ClientError::Version(_)) && error.to_string().contains("0.3"),
        "{error}"
    );
}

#[tokio::test]
async fn version_0_3_has_its_own_names_and_timestamps() {
    let mut reply = legacy_task("completed", &["a"]);
    reply["status"]["timestamp"] = "2026-01-02T03:04:05.123456+00:00".into();
    let mock = legacy([result(reply)]);
    let client = connect(&mock).await;
    let reply = client.send(Message::user("go")).await.unwrap();
    let reply: Value = serde_json::from_slice(&reply.to_json()).unwrap();
    let status =
        json!({"state": "TASK_STATE_COMPLETED", "timestamp": "2026-01-02T03:04:05.123456Z"});
    assert_eq!(reply["task"]["status"], status);

    let seen = &mock.seen()[1];
    assert_eq!(seen.json()["method"], "message/send");
    assert_eq!(seen.json()["params"]["message"]["parts"], json!([{"kind": "text", "text": "go"}]));
    assert_eq!(
        (seen.header("a2a-version"), seen.header("x-a2a-extensions")),
        (Some("0.3"), Some("urn:a"))
    );
    let error = client.list_tasks(Default::default()).await.unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::UnsupportedOperation));
}

#[tokio::test]
async fn version_0_3_puts_untyped_errors_in_a_stream() {
    let error = json!({"code": -32001, "message": "gone", "data": [{"loc": ["id"]}]});
    let client = connect(&legacy([sse("error", vec![error], End::Close)])).await;
    assert_eq!(
        client.stream(Message::user("go")).await.unwrap_err().kind(),
        Some(ErrorKind::TaskNotFound)
    );
}

#[tokio::test(start_paused = true)]
async fn version_0_3_is_polled_after_a_drop() {
    let polls = [("working", 2), ("working", 2), ("completed", 3)];
    let polls = polls.map(|(state, parts)| result(legacy_task(state, &["a", "b", "c"][..parts])));
    let dropped = sse("result", vec![legacy_task("working", &["a"])], End::Break);
    let client = connect(&legacy([dropped].into_iter().chain(polls))).await;
    let (all, _) = drain(client.stream(Message::user("go")).await.unwrap()).await;
    let last = snapshot(Completed, &["a", "b", "c"]);
    assert_eq!(all, [snapshot(Working, &["a"]), snapshot(Working, &["a", "b"]), last]);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_without_a_snapshot_leaves_no_gap() {
    let script = [
        events([chunk("b")], End::Hang),
        one(task(Working, &["a", "b"])),
        one(task(Completed, &["a", "b"])),
    ];
    let client = Mock::on(Binding::JsonRpc, script).connect().await;
    let (all, _) = drain(client.subscribe("t").await.unwrap()).await;
    assert_eq!(all, [snapshot(Working, &["a", "b"]), snapshot(Completed, &["a", "b"])]);
}

#[tokio::test]
async fn version_0_3_leaves_out_a_null_result() {
    let reply = |key, json| -> Reply {
        Box::new(move |seen| http(200, &[], seen.envelope(key, json))(seen))
    };
    let client = connect(&legacy([reply("other", "1"), reply("error", r#""no""#)])).await;
    let (task_id, id) = ("t".into(), "p".into());
    let request = DeleteTaskPushNotificationConfigRequest { task_id, id, ..Default::default() };
    let delete = || client.invoke::<rpc::DeleteTaskPushNotificationConfig>(request.clone());
    delete().await.unwrap();
    assert_fails!(delete().await, ClientError::InvalidReply(_));
}

#[tokio::test]
async fn a_follow_up_in_version_0_3_gets_the_context_of_its_task() {
    let [question, done] = ["input-required", "completed"].map(|state| legacy_task(state, &["a"]));
    let mock = legacy([&question, &done, &question, &done].map(|task| result(task.clone())));
    let (client, follow_up) = (connect(&mock).await, Message::user("Ada").with_task_id("t"));
    client.send(follow_up.clone()).await.unwrap();
    client.stream(follow_up).await.unwrap().finish().await.unwrap();
    for index in [2, 4] {
        assert_eq!(mock.seen()[index].json()["params"]["message"]["contextId"], "c");
    }
}
