//! D.4.

use a2a_forge::Timestamp;
use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::{Relay, Warning};
use a2a_forge::openwop::project::Projector;
use a2a_forge::v1::StreamResponse;
use serde_json::{Value, json};

use crate::fixtures::*;

/// The state, its stored name, the statuses that give it, the status that it gives and its last event.
const STATES: [(&str, &str, &[&str], &str, &str); 9] = [
    ("UNSPECIFIED", "", &[], "pending", ""),
    ("SUBMITTED", "submitted", &["pending"], "pending", ""),
    ("WORKING", "working", &["running", "paused", "cancelling"], "running", "run.started"),
    (
        "INPUT_REQUIRED",
        "input-required",
        &["waiting-approval", "waiting-input", "waiting-external"],
        "waiting-input",
        "interrupt.requested",
    ),
    ("AUTH_REQUIRED", "auth-required", &["waiting-input"], "waiting-input", "interrupt.requested"),
    ("COMPLETED", "completed", &["completed"], "completed", "run.completed"),
    ("FAILED", "failed", &["failed"], "failed", "run.failed"),
    ("CANCELED", "canceled", &["cancelled"], "cancelled", "run.cancelled"),
    ("REJECTED", "rejected", &[], "failed", "run.failed"),
];

pub fn shown() -> impl Iterator<Item = String> {
    STATES.iter().map(|(state, ..)| format!("TaskState.TASK_STATE_{state}"))
}

#[test]
fn each_state_translates_both_ways() {
    for (state, stored, statuses, run_status, last_event) in STATES {
        for status in statuses {
            let kind = (state == "AUTH_REQUIRED").then_some("credential");
            let snapshot = json!({"runId": RUN, "status": status, "startedAt": TIME, "interrupt": {"kind": kind}});
            let mut projector = Projector::new(RUN);
            assert_eq!(states(&[value(&feed(&mut projector, &snapshot)[0])]), [state]);
            assert_eq!(projector.record().unwrap().state.as_str(), stored);
        }
        let mut relay = Relay::new(Major::V2, RUN);
        let update: StreamResponse = from(status(state, json!({})));
        let relayed = relay.accept(update, Timestamp::default(), &mut blobs).unwrap();
        let last = relayed.events.last();
        assert_eq!(relay.run_state().status.as_str(), run_status);
        assert_eq!(last.map_or("", |event| event.kind.as_str()), last_event);
        assert_eq!(relayed.warnings == [Warning::UnknownState], state == "UNSPECIFIED");
        assert_eq!(value(relay.metadata())["subkind"] == "auth", state == "AUTH_REQUIRED");
        let reason = last.map(|event| value(&event.payload)["error"]["details"]["reason"].take());
        assert_eq!(reason == Some(json!("rejected_by_remote")), state == "REJECTED");
    }
}

fn task(state: &str, more: Value) -> Value {
    json!({"task": with(json!({"id": "t1", "contextId": "talk", "status": {"state": state}}), more)})
}

rows! {
    "Task.id" "Task.context_id" "Task.status" "Task.metadata" "TaskStatus.state" "TaskStatus.timestamp"
    fn a_task_shows_its_run() {
        let task = value(stored(&[question(), chunk("later", true)]).projector.task());
        assert_eq!((&task["id"], &task["contextId"]), (&json!(RUN), &json!("talk")));
        assert_eq!(task["status"]["state"], "TASK_STATE_INPUT_REQUIRED");
        assert_eq!(task["status"]["timestamp"], "2026-10-01T08:00:01Z");
        assert_eq!(task["metadata"], json!({"openwop": {"interrupt": {"kind": "clarification"}}}));
    }

    "TaskStatus.message"
    fn the_status_message_is_the_question_or_the_failure() {
        let said = |event| stored(&[event]).projector.task().status.unwrap().message.unwrap().text();
        assert_eq!(said(question()), "Which year?");
        assert_eq!(said(approval()), "Pay?\nActions: accept, reject.");
        let credential = interrupt("credential", json!({"provider": "slack", "connectUrl": "https://h.example/c"}));
        assert_eq!(said(credential), "Authorisation with slack is needed.\nGrant it at https://h.example/c");
        assert_eq!(said(("run.failed", json!({"error": {"code": "x", "message": "No funds"}}))), "No funds");
    }

    "Task.artifacts"
    fn polled_tasks_give_each_piece_of_an_artifact_once() {
        let poll = |state, so_far| task(state, json!({"artifacts": [with(json!({"artifactId": "a1"}), text(so_far))]}));
        let polls = [poll("TASK_STATE_WORKING", "ab"), poll("TASK_STATE_WORKING", "ab"), poll("TASK_STATE_COMPLETED", "abc")];
        let events = to_openwop(Major::V2, &polls);
        assert_eq!(types(&events), ["run.started", "output.chunk", "output.chunk", "artifact.created", "run.completed"]);
        assert_eq!(events[2]["payload"]["chunk"], "c");
        assert_eq!(events[4]["payload"]["outputs"]["a1"]["parts"], json!([{"text": "abc"}]));
    }

    "Task.history"
    fn history_and_transcripts_stay_on_their_sides() {
        let events = to_openwop(Major::V2, &[task("TASK_STATE_COMPLETED", json!({"history": [said(CANARY)]}))]);
        assert!(!lines(&events).contains(CANARY));
        let events = [started(), ("agent.reasoned", json!({"text": "Hm"})), question(), ("run.completed", json!({}))];
        let history = fold(&to_a2a(&log(&events))).history;
        assert_eq!(Vec::from_iter(history.iter().map(|message| message.text())), ["Which year?"]);
    }
}
