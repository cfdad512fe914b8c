//! The eight checks that any A2A server should pass, and one scenario on all bindings.

use a2a_forge::v1::rpc;
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::auth::{Bearer, Tokens};
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{answer, http, json_of, message, on_every_binding, serve, state, with};

on_every_binding!(the_eight_checks_hold);

async fn the_eight_checks_hold(binding: Binding) {
    let script = Script::new();
    let tokens = Tokens::new().grant("alice", "alice-secret").grant("bob", "bob-secret");
    let (server, nobody) = serve(script.server().auth(Bearer::new(tokens)), binding).await;
    let (alice, bob) = (nobody.token("alice-secret"), nobody.token("bob-secret"));
    let code = |codes: [i64; 3]| codes[binding as usize];

    let card =
        http().get(format!("{}/.well-known/agent-card.json", server.url)).send().await.unwrap();
    assert_eq!(card.status(), 200);
    assert!(card.headers().contains_key("cache-control") && card.headers().contains_key("etag"));
    assert_eq!(json_of(card).await["skills"][0]["id"], "script");

    let refused = nobody.send(message("hang")).await.unwrap_err();
    assert_eq!((refused.code, &*refused.reason), (code([-32000, 401, 16]), "UNAUTHENTICATED"));
    assert_eq!(script.runs(), 0);

    let task = alice.begin("hang").await;
    assert_eq!((state(&task), task["id"].as_str().unwrap().len()), ("WORKING", 36));

    let foreign = bob.get(&task).await.unwrap_err();
    assert_eq!((foreign.code, &*foreign.reason), (code([-32001, 404, 5]), "TASK_NOT_FOUND"));

    let canceled = alice.cancel(&task).await.unwrap();
    assert_eq!(state(&canceled), "CANCELED");
    assert_eq!(alice.cancel(&task).await.unwrap(), canceled);

    let events = alice.stream(message("echo hi")).await.unwrap();
    assert_eq!(events.outline().await, ["task WORKING", "hi", "COMPLETED"]);

    let future = alice.header("a2a-version", "9.9").send(message("echo hi")).await.unwrap_err();
    assert_eq!((future.code, &*future.reason), (code([-32009, 400, 9]), "VERSION_NOT_SUPPORTED"));

    let webhook = json!({"taskId": task["id"], "url": "http://127.0.0.1"});
    let refused = alice.call::<rpc::CreateTaskPushNotificationConfig>(webhook).await.unwrap_err();
    assert_eq!(
        (refused.code, &*refused.reason),
        (code([-32003, 400, 9]), "PUSH_NOTIFICATION_NOT_SUPPORTED")
    );
    let inline = with(
        message("echo hi"),
        "/configuration/taskPushNotificationConfig/url",
        "http://127.0.0.1",
    );
    assert_eq!(alice.send(inline).await.unwrap_err(), refused);
}

#[tokio::test]
async fn one_scenario_gives_equal_results_on_all_bindings() {
    let expected = scenario(Binding::JsonRpc).await;
    assert_eq!(scenario(Binding::HttpJson).await, expected);
    assert_eq!(scenario(Binding::Grpc).await, expected);
}

async fn scenario(binding: Binding) -> Value {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let opening = with(message("progress größe;ask"), "/message/metadata/n", json!([1, 2.5, null]));
    let asked = peer.task(opening).await;
    let watching = peer.subscribe(&asked).await.unwrap();
    let streamed = peer.stream(answer(&asked, "count 3;recall")).await.unwrap().rest().await;
    let canceled = peer.cancel(&peer.task(message("authorize")).await).await.unwrap();
    let config = json!({"taskId": asked["id"], "id": "c"});
    let failures = [
        peer.cancel(&asked).await,
        peer.send(answer(&asked, "recall")).await,
        peer.get(&json!({"id": "none"})).await,
        peer.list(json!({"pageSize": 101})).await,
        peer.send(with(message(""), "/message/parts", json!([]))).await,
        peer.send(with(message(""), "/message/parts", json!([{"raw": "AA=="}]))).await,
        peer.call::<rpc::GetExtendedAgentCard>(json!({})).await,
        peer.call::<rpc::GetTaskPushNotificationConfig>(config.clone()).await,
        peer.call::<rpc::DeleteTaskPushNotificationConfig>(config).await,
        peer.call::<rpc::ListTaskPushNotificationConfigs>(json!({"taskId": asked["id"]})).await,
    ];
    let mut results = json!([
        asked,
        streamed,
        watching.rest().await,
        canceled,
        peer.send(message("reply hello")).await.unwrap(),
        peer.list(json!({"includeArtifacts": true, "historyLength": 2})).await.unwrap(),
        failures.map(Result::unwrap_err).map(|it| json!([it.reason, it.message, it.fields])),
    ]);
    anonymise(&mut results, &mut Vec::new());
    results
}

/// Numbers the ids in order of appearance, and drops the times.
fn anonymise(value: &mut Value, ids: &mut Vec<String>) {
    match value {
        Value::String(id) if id.len() == 36 && id.matches('-').count() == 4 => {
            ids.push(id.clone());
            *value = ids.iter().position(|known| known == id).into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| anonymise(item, ids)),
        Value::Object(members) => {
            members.remove("timestamp");
            members.values_mut().for_each(|member| anonymise(member, ids));
        }
        _ => {}
    }
}
