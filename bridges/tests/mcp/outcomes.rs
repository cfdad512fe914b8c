//! Wherever an agent puts its answer or question, a host gets it, and a failure is an error.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::calls::scripted;
use crate::host::{Bridge, accept, complaint, handle, question, said};
use crate::support::{ALICE, Log};

const ANSWER: &str = "High tide at noon";

pub fn build_message(parts: Value) -> Value {
    json!({"messageId": "m", "role": "ROLE_AGENT", "parts": parts})
}

/// `members` are added to the task, except `message`, which is added to its status.
pub fn build_task(state: &str, mut members: Value) -> Value {
    let message = members.as_object_mut().unwrap().remove("message");
    (members["id"], members["contextId"]) = ("t".into(), "c".into());
    members["status"] = json!({"state": format!("TASK_STATE_{state}"), "message": message});
    members
}

fn build_status_event(state: &str, message: &Value) -> Value {
    let status = build_task(state, json!({"message": message}))["status"].take();
    json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": status}})
}

fn build_chunk_event(text: &str, append: bool) -> Value {
    let artifact = json!({"artifactId": "a", "parts": [{"text": text}]});
    json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "append": append, "artifact": artifact}})
}

/// Calls an agent that responds to a send with `response`, and to `GetTask` with `stored`.
async fn call_agent(response: Value, stored: Value) -> Value {
    let card = json!({"capabilities": {"streaming": response.is_array()}});
    let script = move |method: &str| match method {
        "GetTask" if !stored.is_null() => stored.clone(),
        "SendMessage" | "SendStreamingMessage" => response.clone(),
        _ => json!({"code": -32601, "message": "Method not found"}),
    };
    Bridge::start(&scripted(card, script).await.0).await.host(ALICE, &[]).act("When?").await
}

#[tokio::test]
async fn the_answer_is_found_wherever_the_agent_puts_it() {
    let message = build_message(json!([{"text": ANSWER}]));
    let in_history = build_task("COMPLETED", json!({"history": [message]}));
    let (working, empty) = (build_task("WORKING", json!({})), build_task("COMPLETED", json!({})));
    let (opened, completed) =
        (json!({"task": working}), build_status_event("COMPLETED", &Value::Null));
    for (response, stored) in [
        (json!({"task": in_history}), Value::Null),
        (json!({"task": empty}), in_history.clone()),
        (opened.clone(), in_history),
        (json!([opened, build_status_event("WORKING", &message), completed]), Value::Null),
        (json!([opened, {"message": message}, completed]), Value::Null),
        (
            json!([
                opened,
                build_chunk_event("High tide", true),
                build_chunk_event(" at noon", true),
                completed
            ]),
            Value::Null,
        ),
        (
            json!([
                opened,
                build_chunk_event("Draft", false),
                build_chunk_event(ANSWER, false),
                completed
            ]),
            Value::Null,
        ),
        (json!([opened, completed, build_chunk_event(ANSWER, false)]), Value::Null),
    ] {
        let result = call_agent(response.clone(), stored).await;
        assert_eq!(
            (said(&result).as_str(), &result["isError"]),
            (ANSWER, &json!(false)),
            "{response}"
        );
    }
}

#[tokio::test]
async fn a_failure_or_an_unreadable_answer_is_never_a_success() {
    let opened = json!({"task": build_task("WORKING", json!({}))});
    let [failed, completed] =
        ["FAILED", "COMPLETED"].map(|state| build_status_event(state, &Value::Null));
    let message = json!({"message": build_message(json!([{"text": "Looking."}]))});
    for (response, stored) in [
        (json!([opened, build_chunk_event("High", false), failed]), Value::Null),
        (json!([opened, message, failed]), Value::Null),
        (json!([opened, completed, failed]), Value::Null),
        (opened.clone(), build_task("FAILED", json!({}))),
        (json!([opened, build_chunk_event("High", false)]), Value::Null),
        (json!([opened, completed]), json!({"code": -32602, "message": "No history"})),
    ] {
        let result = call_agent(response.clone(), stored).await;
        assert!(complaint(&result).contains("has failed"), "{response}");
    }
}

#[tokio::test]
async fn a_result_states_that_there_is_no_output_and_keeps_unknown_parts() {
    let empty = call_agent(json!({"task": build_task("COMPLETED", json!({}))}), Value::Null).await;
    assert!(
        empty["content"][0]["text"].as_str().unwrap().contains("without any output"),
        "{empty}"
    );
    let unknown = json!({"message": build_message(json!([{"hologram": "tide"}]))});
    assert_eq!(said(&call_agent(unknown, Value::Null).await), r#"{"hologram":"tide"}"#);
}

/// An agent that asks a question with `parts`, and completes the task after any follow-up.
async fn start_asking_agent(parts: Value) -> (Bridge, Log) {
    let asking = build_task("INPUT_REQUIRED", json!({"message": build_message(parts)}));
    let done =
        build_task("COMPLETED", json!({"message": build_message(json!([{"text": "Done."}]))}));
    let has_asked = Arc::new(AtomicBool::new(false));
    let script = move |method: &str| match method {
        "SendMessage" => {
            json!({"task": if has_asked.swap(true, SeqCst) { &done } else { &asking }})
        }
        _ => asking.clone(),
    };
    let (table, log) = scripted(json!({}), script).await;
    (Bridge::start(&table).await, log)
}

fn get_follow_up_parts(log: &Log) -> Vec<Value> {
    let follow_ups = log.calls("Send").into_iter().skip(1);
    follow_ups.map(|request| request.json()["params"]["message"]["parts"][0].take()).collect()
}

#[tokio::test]
async fn the_data_of_a_question_is_shown_and_can_be_answered_with_data() {
    let data = json!({"data": {"message": "Which port?"}});
    for (parts, expected) in [
        (json!([data]), r#"{"message":"Which port?"}"#),
        (json!([{"text": "One thing."}, data]), "One thing.\n{\"message\":\"Which port?\"}"),
    ] {
        let (bridge, log) = start_asking_agent(parts).await;
        let mut host = bridge.classic(&["form"]).await;
        let asking = host.act("When?").await;
        assert_eq!(
            asking["params"]["message"],
            format!("The remote agent \"Odd\" says: {expected}")
        );
        assert_eq!(said(&host.respond(&asking, accept(r#"{"port": "Brest"}"#)).await), "Done.");
        assert_eq!(get_follow_up_parts(&log), [json!({"data": {"port": "Brest"}})]);
    }
}

fn build_guest_question() -> Value {
    json!([{"data": {"requestedSchema": {
        "type": "object", "description": "How many guests?", "required": ["guests"],
        "$defs": {"area": {"type": "string", "enum": ["bar", "terrace"]}},
        "properties": {
            "guests": {"type": "integer", "format": "uint8", "minimum": 1, "multipleOf": 2},
            "area": {"anyOf": [{"$ref": "#/$defs/area"}, {"type": "null"}], "default": null},
            "note": {"type": ["string", "null"]},
        },
    }}}])
}

#[tokio::test]
async fn a_form_is_asked_again_until_its_response_matches_the_schema() {
    let (bridge, log) = start_asking_agent(build_guest_question()).await;
    let mut host = bridge.classic(&["form"]).await;
    let mut asking = host.act("Book.").await;
    let form = &asking["params"];
    assert!(form["message"].as_str().unwrap().ends_with("says: How many guests?"), "{form}");
    let expected = json!({
        "guests": {"type": "integer", "minimum": 1},
        "area": {"type": "string", "enum": ["bar", "terrace"]},
        "note": {"type": "string"},
    });
    assert_eq!(form["requestedSchema"]["properties"], expected);
    for (guests, keyword) in [(0, "(minimum)"), (3, "(multipleOf)")] {
        asking =
            host.respond(&asking, json!({"action": "accept", "content": {"guests": guests}})).await;
        assert!(asking["params"]["message"].as_str().unwrap().contains(keyword), "{asking}");
    }
    host.respond(&asking, json!({"action": "accept", "content": {"guests": 2}})).await;
    assert_eq!(get_follow_up_parts(&log), [json!({"data": {"guests": 2}})]);
}

#[tokio::test]
async fn continue_task_validates_an_answer_against_the_schema() {
    let nested = json!({"type": "array", "items": {"type": "object"}});
    let ask_for = |schema: Value| json!([{"data": {"requestedSchema": schema}}]);
    for (parts, key, invalid, valid, expected) in [
        (
            build_guest_question(),
            "data",
            json!({"guests": 0}),
            json!({"guests": 2}),
            json!({"guests": 2}),
        ),
        (build_guest_question(), "answer", json!("many"), json!("4"), json!({"guests": 4})),
        (
            build_guest_question(),
            "answer",
            json!("{}"),
            json!(r#"{"guests": 6}"#),
            json!({"guests": 6}),
        ),
        (
            ask_for(json!({"type": "integer", "maximum": 3})),
            "answer",
            json!("4"),
            json!("3"),
            json!(3),
        ),
        (ask_for(nested), "answer", json!("[1]"), json!("[{}]"), json!([{}])),
    ] {
        let (bridge, log) = start_asking_agent(parts).await;
        let host = bridge.host(ALICE, &[]);
        let asking = host.act("Book.").await;
        let rejected =
            host.call("continue_task", json!({"handle": handle(&asking), key: invalid})).await;
        assert!(complaint(&rejected).contains("requestedSchema"), "{rejected}");
        let result =
            host.call("continue_task", json!({"handle": handle(&asking), key: valid})).await;
        assert_eq!(said(&result), "Done.");
        assert_eq!(get_follow_up_parts(&log), [json!({"data": expected})]);
    }
}

#[tokio::test]
async fn an_invalid_response_leaves_the_task_waiting() {
    let (bridge, log) = start_asking_agent(build_guest_question()).await;
    let host = bridge.host(ALICE, &["tasks", "form"]);
    let task = host.act("Book.").await;
    let asking = host.until(&task, "input_required").await;
    let responses = json!({question(&asking).0: {"action": "accept", "content": {"guests": -2}}});
    let update = json!({"taskId": task["taskId"], "inputResponses": responses});
    let error = host.request("tasks/update", update).await;
    assert!(
        error["code"] == -32602 && error["message"].as_str().unwrap().contains("$.guests"),
        "{error}"
    );
    assert_eq!(host.task("tasks/get", &task).await, asking);
    assert!(get_follow_up_parts(&log).is_empty());
}

#[tokio::test]
async fn a_question_is_repeated_if_the_agent_removes_it_when_it_rejects_an_answer() {
    let has_asked = Arc::new(AtomicBool::new(false));
    let script = move |method: &str| match method {
        "SendMessage" if !has_asked.swap(true, SeqCst) => {
            let message = build_message(json!([{"text": "Which port?"}]));
            json!({"task": build_task("INPUT_REQUIRED", json!({"message": message}))})
        }
        "SendMessage" => json!({"code": -32602, "message": "Expected data"}),
        _ => build_task("INPUT_REQUIRED", json!({})),
    };
    let host = Bridge::start(&scripted(json!({}), script).await.0).await.host(ALICE, &[]);
    let answer = json!({"handle": handle(&host.act("When?").await), "answer": "Brest"});
    for _ in 0..2 {
        let result = host.call("continue_task", answer.clone()).await;
        assert_eq!(said(&result), "The answer was refused: Expected data\nWhich port?");
    }
}
