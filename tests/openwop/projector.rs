use a2a_forge::openwop::project::{HostDocument, Projector};
use a2a_forge::openwop::stream::Translator;
use serde_json::json;

use crate::fixtures::*;

#[test]
fn it_resumes_from_any_point_with_nothing_lost_or_repeated() {
    let done = ("run.completed", json!({"outputs": {"total": 1}}));
    let log = log(&[
        started(),
        chunk("a", false),
        approval(),
        ("node.resumed", json!({})),
        chunk("b", true),
        done,
        chunk("late", true),
    ]);
    let whole = to_a2a(&log);
    for saved_at in 0..log.len() {
        for replayed_from in 0..=saved_at {
            let mut projector = Projector::new(RUN);
            let mut stream =
                Vec::from_iter(log[..saved_at].iter().flat_map(|it| feed(&mut projector, it)));
            assert_eq!(projector.cursor(), saved_at.checked_sub(1).map(|it| it as u64));
            let mut resumed: Projector = from(value(&projector));
            stream.extend(log[replayed_from..].iter().flat_map(|it| feed(&mut resumed, it)));
            assert_eq!(value(stream), json!(whole));
        }
    }
}

#[test]
fn a_task_waits_until_no_node_does() {
    let at = |node: &str, (kind, payload)| (kind, with(payload, json!({"nodeId": node})));
    let resolved = || ("interrupt.resolved", json!({}));
    let events =
        [at("a", approval()), at("b", question()), at("a", resolved()), at("b", resolved())];
    let waits =
        (1..=4).map(|count| stored(&events[..count]).projector.wait().map(|it| it.node_id.clone()));
    assert_eq!(value(Vec::from_iter(waits)), json!(["a", "a", "b", null]));
    let paused = stored(&[approval(), ("run.paused", json!({})), ("run.resumed", json!({}))]);
    assert_eq!(paused.projector.wait().unwrap().kind, "approval");
}

#[test]
fn a_question_that_comes_after_its_wait_is_still_shown() {
    let suspended = ("node.suspended", json!({"nodeId": "gate", "kind": "clarification"}));
    assert_eq!(fold(&to_a2a(&log(&[suspended, question()]))).text(), "Which year?");
}

#[test]
fn a_snapshot_neither_goes_back_nor_breaks_on_a_new_status() {
    let mut projector = stored(&[]).projector;
    for status in ["pending", "hibernating", "cancelling"] {
        assert_eq!(feed(&mut projector, &json!({"runId": RUN, "status": status})), []);
    }
    let mut projector = stored(&[interrupt("credential", json!({}))]).projector;
    assert_eq!(
        feed(
            &mut projector,
            &json!({"runId": RUN, "status": "waiting-input", "currentNodeId": "gate"})
        ),
        []
    );
}

#[test]
fn a_bad_event_changes_nothing() {
    let mut projector = stored(&[]).projector;
    for bad in [
        json!({"runId": "other", "type": "run.failed"}),
        json!({"runId": RUN, "type": "output.chunk", "sequence": 9}),
    ] {
        let bad = bad.to_string();
        let Ok(HostDocument::Event(event)) = HostDocument::parse(bad.as_bytes()) else { panic!() };
        assert!(projector.project(&event).is_err());
        assert_eq!(projector, stored(&[]).projector);
    }
}

#[test]
fn an_error_that_is_bare_text_is_the_reason() {
    let error = json!({"error": "No \"ledger\"."});
    let snapshot = with(json!({"runId": RUN, "status": "failed"}), error.clone());
    for documents in [log(&[("run.failed", error)]), vec![snapshot]] {
        assert_eq!(fold(&to_a2a(&documents)).text(), "No \"ledger\".");
    }
}

#[test]
fn a_payload_is_read_under_either_name_and_in_any_place() {
    let [own, other] = ["own", "other"].map(|it| json!({"outputs": {"a": it}, "nodeId": null}));
    for (members, expected) in [
        (format!(r#""payload":{own},"data":{other}"#), "own"),
        (format!(r#""data":{other},"payload":{own}"#), "own"),
        (format!(r#""payload":null,"data":{other}"#), "other"),
        (format!(r#""payload":[{own}]"#), ""),
    ] {
        let event = format!(r#"{{{members},"type":"run.completed","runId":"r"}}"#);
        assert_eq!(fold(&translate(Translator::to_a2a(), &event).unwrap()).text(), expected);
    }
    let broken = r#"{"type":"node.started","runId":"r","payload":{"a":nul}}"#;
    assert!(translate(Translator::to_a2a(), broken).unwrap_err().contains("invalid JSON"));
}

#[test]
fn a_whole_artifact_is_no_chunk() {
    let created = ("artifact.created", json!({"artifactId": "a1"}));
    let stream = to_a2a(&log(&[created, ("run.completed", json!({"outputs": {"total": 1}}))]));
    let updates = stream.iter().filter_map(|it| it.get("artifactUpdate"));
    let flags = updates.map(|it| [it.get("append"), it.get("lastChunk")]);
    assert_eq!(Vec::from_iter(flags), [[None; 2]; 2]);
}

#[test]
fn a_gate_that_lists_edit_takes_edit_accept() {
    let answer = json!({"action": "edit-accept", "editedArtifactData": 7});
    let gate = interrupt("approval", json!({"actions": ["accept", "edit"]}));
    assert_eq!(Call::about(stored(&[gate])).resume(data(answer.clone())), Ok(answer.clone()));
    assert!(Call::about(stored(&[approval()])).resume(data(answer)).is_err());
}
