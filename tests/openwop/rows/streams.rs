//! D.5.

use a2a_forge::openwop::Major;
use serde_json::{Value, json};

use crate::fixtures::*;

type Event = (&'static str, Value);

/// An event, the event before it, and the state that it shows. No state is shown twice.
fn events() -> Vec<(Event, Event, &'static [&'static str])> {
    let (bare, gate) = (|kind| (kind, json!({})), |kind| (kind, json!({"nodeId": "gate"})));
    vec![
        (started(), bare("node.started"), &["SUBMITTED", "WORKING"]),
        (bare("run.paused"), approval(), &["WORKING"]),
        (bare("run.paused"), started(), &[]),
        (bare("run.resumed"), approval(), &["WORKING"]),
        (bare("run.completed"), started(), &["COMPLETED"]),
        (bare("run.failed"), approval(), &["FAILED"]),
        (bare("run.cancelled"), approval(), &["CANCELED"]),
        (interrupt("credential", json!({})), started(), &["AUTH_REQUIRED"]),
        (interrupt("low-confidence", json!({})), started(), &["INPUT_REQUIRED"]),
        (gate("node.suspended"), started(), &["INPUT_REQUIRED"]),
        (gate("node.suspended"), approval(), &[]),
        (gate("approval.requested"), started(), &["INPUT_REQUIRED"]),
        (gate("clarification.requested"), started(), &["INPUT_REQUIRED"]),
        (gate("interrupt.resolved"), approval(), &["WORKING"]),
        (gate("node.resumed"), approval(), &["WORKING"]),
        (gate("approval.received"), approval(), &["WORKING"]),
        (gate("clarification.resolved"), question(), &["WORKING"]),
    ]
}

pub fn shown() -> impl Iterator<Item = String> {
    events().into_iter().map(|((kind, _), ..)| kind.into())
}

#[test]
fn each_event_shows_its_change_of_state() {
    for (event, before, expected) in events() {
        let log = log(&[before, event]);
        let stream = to_a2a(&log);
        assert_eq!(states(&stream[to_a2a(&log[..1]).len()..]), expected, "{log:?}");
        fold(&stream);
    }
}

rows! {
    "StreamResponse.task" "StreamResponse.status_update" "TaskStatusUpdateEvent.task_id"
    "TaskStatusUpdateEvent.context_id" "TaskStatusUpdateEvent.status" "TaskStatusUpdateEvent.metadata"
    fn a_stream_is_the_task_and_then_its_changes() {
        let start = ("run.started", json!({"metadata": {"a2a": {"contextId": "talk"}}}));
        let stream = to_a2a(&log(&[start, ("approval.requested", json!({"title": "Pay?"})), ("node.resumed", json!(null))]));
        assert_eq!(states(&stream), ["SUBMITTED", "WORKING", "INPUT_REQUIRED", "WORKING"]);
        let update = &stream[2]["statusUpdate"];
        assert_eq!((&update["taskId"], &update["contextId"]), (&json!(RUN), &json!("talk")));
        assert_eq!(update["metadata"]["openwop"]["interrupt"]["kind"], "approval");
        assert_eq!(value(fold(&stream))["metadata"]["openwop"]["interrupt"], Value::Null);
    }

    "StreamResponse.status_update"
    fn a_peers_question_is_a_clarification() {
        let ask = |text| status("INPUT_REQUIRED", json!({"message": said(text)}));
        let events = to_openwop(Major::V2, &[ask("Who?"), ask("Who?"), ask("Why?"), status("COMPLETED", json!({}))]);
        let wait = ["interrupt.requested", "interrupt.resolved"];
        assert_eq!(types(&events), [&["run.started"][..], &wait, &wait, &["run.completed"]].concat());
        assert_eq!(events[1]["payload"]["data"]["questions"][0]["question"], "Who?");
        assert_eq!(events[1]["payload"]["key"], events[2]["payload"]["interruptId"]);
        assert_ne!(events[1]["payload"]["key"], events[3]["payload"]["key"]);
    }

    "StreamResponse.message"
    fn a_message_is_the_output_of_its_run() {
        let within = json!({"message": with(said("Hi"), json!({"taskId": "t1"}))});
        let task = [status("WORKING", json!({})), within, status("COMPLETED", json!({}))];
        for stream in [&[json!({"message": said("Hi")})][..], &task] {
            let events = to_openwop(Major::V2, stream);
            assert_eq!(types(&events), ["run.started", "run.completed"]);
            assert_eq!(events[1]["payload"]["outputs"]["message"]["parts"], json!([{"text": "Hi"}]));
        }
    }

    "StreamResponse.artifact_update" "output.chunk" "TaskArtifactUpdateEvent.task_id"
    "TaskArtifactUpdateEvent.context_id" "TaskArtifactUpdateEvent.artifact"
    "TaskArtifactUpdateEvent.append" "TaskArtifactUpdateEvent.last_chunk"
    fn chunks_cross_both_ways() {
        let stream = to_a2a(&log(&[chunk("a", false), chunk("b", true), chunk("again", true)]));
        let update = |id, more| json!({"artifactUpdate": with(json!({"taskId": RUN, "contextId": RUN, "artifact": id}), more)});
        let piece = |id: &str, it| with(json!({"artifactId": id}), text(it));
        assert_eq!(stream[1..], [
            update(piece("draft", "a"), json!({})),
            update(piece("draft", "b"), json!({"append": true, "lastChunk": true})),
            update(piece("draft#2", "again"), json!({"lastChunk": true})),
        ]);

        let events = to_openwop(Major::V2, &[artifact(text("a"), false, false), artifact(text("b"), true, true)]);
        assert_eq!(types(&events), ["run.started", "output.chunk", "output.chunk", "artifact.created"]);
        let chunks = events[1..3].iter().map(|it| json!([it["payload"]["chunk"], it["payload"]["isLast"]]));
        assert_eq!(Value::from_iter(chunks), json!([["a", false], ["b", true]]));
    }

    "artifact.created"
    fn an_announced_artifact_is_a_reference_until_it_is_fetched() {
        use a2a_forge::openwop::project::{HostDocument, Projector};
        let payload = json!({"artifactId": "a1", "artifactType": "doc.prd", "summary": "Plan"});
        let log = log(&[("artifact.created", payload)]);
        let artifact = value(&fold(&to_a2a(&log)).artifacts[0]);
        assert_eq!(artifact, json!({"artifactId": "a1", "description": "Plan", "metadata": {"openwop": {"artifactTypeId": "doc.prd"}},
                                    "parts": [{"data": {"artifactId": "a1", "artifactType": "doc.prd"}}]}));

        let json = log[0].to_string();
        let Ok(HostDocument::Event(mut event)) = HostDocument::parse(json.as_bytes()) else { panic!() };
        assert_eq!(event.artifact_id().unwrap(), "a1");
        event.content = vec!["The plan".into()];
        let stream = Vec::from_iter(Projector::new(RUN).project(&event).unwrap().iter().map(value));
        assert_eq!(fold(&stream).text(), "The plan");
    }
}
