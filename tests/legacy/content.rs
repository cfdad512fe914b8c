use a2a_forge::legacy::{self, types};
use a2a_forge::v1::*;
use serde_json::json;

use crate::{downgrades, new, refusal, same, upgrades};

#[test]
fn each_kind_of_part_crosses() {
    same::<Part>(json!({"kind": "text", "text": ""}), json!({"text": ""}));
    same::<Part>(
        json!({"kind": "file", "file": {"bytes": "aGk=", "name": "a.txt", "mimeType": "text/plain"}}),
        json!({"raw": "aGk=", "filename": "a.txt", "mediaType": "text/plain"}),
    );
    same::<Part>(
        json!({"kind": "file", "file": {"uri": "https://example.com/a"}, "metadata": {}}),
        json!({"url": "https://example.com/a", "metadata": {}}),
    );
    same::<Part>(
        json!({"kind": "data", "data": {"n": 1}, "x": 2}),
        json!({"data": {"n": 1}, "x": 2}),
    );
}

#[test]
fn numbers_keep_their_spelling() {
    let old = r#"{"kind":"data","data":{"a":20.0,"b":123456789012345678901234567890,"c":1e2}}"#;
    let part = legacy::from_json::<Part>(old).unwrap().value;
    assert_eq!(legacy::to_json(&part).unwrap().value, old.as_bytes());
}

#[test]
fn data_that_is_no_object_is_wrapped_as_the_official_sdks_do() {
    for data in [json!([1]), json!(null), json!("x")] {
        let old = json!({"kind": "data", "data": {"value": data}, "metadata": {"data_part_compat": true}});
        downgrades::<Part>(&json!({"data": data}), &old, &["$.data"]);
        upgrades::<Part>(&old, &json!({"data": data}), &[]);
    }
}

#[test]
fn the_kind_decides_and_other_members_gain_no_meaning() {
    upgrades::<Part>(
        &json!({"kind": "data", "data": {}, "text": "x"}),
        &json!({"data": {}}),
        &["$.text"],
    );
    upgrades::<Part>(
        &json!({"kind": "text", "text": "x", "data": null, "metadata": null}),
        &json!({"text": "x"}),
        &[],
    );
    downgrades::<Part>(
        &json!({"text": "x", "kind": "file", "mediaType": "text/markdown"}),
        &json!({"kind": "text", "text": "x"}),
        &["$.mediaType", "$.kind"],
    );
}

#[test]
fn a_missing_kind_and_snake_case_are_understood() {
    upgrades::<StreamResponse>(
        &json!({"message_id": "m", "role": "agent", "parts": [{"file": {"uri": "u", "mime_type": "a/b"}}]}),
        &json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"url": "u", "mediaType": "a/b"}]}}),
        &[],
    );
}

#[test]
fn every_state_has_its_0_3_spelling() {
    for state in TaskState::ALL {
        let name = state.name().unwrap();
        let old = name["TASK_STATE_".len()..].to_lowercase().replace('_', "-");
        let old = if *state == TaskState::Unspecified { "unknown" } else { &old };
        same::<TaskStatus>(json!({"state": old}), json!({"state": name}));
    }
    downgrades::<TaskStatus>(&json!({"state": 77}), &json!({"state": "unknown"}), &["$.state"]);
    upgrades::<TaskStatus>(&json!({"state": "paused"}), &json!({"state": "paused"}), &["$.state"]);
}

#[test]
fn timestamps_need_no_zone() {
    let status = |timestamp| json!({"state": "working", "timestamp": timestamp});
    let in_utc = json!({"state": "TASK_STATE_WORKING", "timestamp": "2025-04-02T16:59:25.331844Z"});
    upgrades::<TaskStatus>(&status("2025-04-02T18:59:25.331844+02:00"), &in_utc, &[]);
    upgrades::<TaskStatus>(&status("2025-04-02T16:59:25.331844"), &in_utc, &["$.timestamp"]);
    upgrades::<TaskStatus>(
        &status("noon"),
        &json!({"state": "TASK_STATE_WORKING"}),
        &["$.timestamp"],
    );
}

#[test]
fn final_follows_the_state() {
    let old = |state, is_final| json!({"kind": "status-update", "taskId": "t", "contextId": "c", "status": {"state": state}, "final": is_final});
    let update = |state| json!({"statusUpdate": {"taskId": "t", "contextId": "c", "status": {"state": state}}});
    same::<StreamResponse>(old("working", false), update("TASK_STATE_WORKING"));
    same::<StreamResponse>(old("input-required", true), update("TASK_STATE_INPUT_REQUIRED"));
    same::<StreamResponse>(old("failed", true), update("TASK_STATE_FAILED"));
    upgrades::<StreamResponse>(&old("working", true), &update("TASK_STATE_WORKING"), &["$.final"]);
}

#[test]
fn a_part_of_a_later_version_is_reported() {
    downgrades::<Artifact>(
        &json!({"artifactId": "a", "parts": [{"hologram": 1}, {"text": "x"}]}),
        &json!({"artifactId": "a", "parts": [{"kind": "text", "text": "x"}]}),
        &["$.parts[0]"],
    );
}

#[test]
fn errors_name_the_place_in_the_input() {
    let old = "\u{feff}{\"history\": [{\"parts\": [\n  {\"kind\": \"file\", \"file\": {\"bytes\": \"!\"}}]}]}";
    let error = refusal::<Task>(old);
    assert!(error.starts_with("$.history[0].parts[0].file.bytes: expected"), "{error}");
    assert!(error.ends_with("line 2 column 38"), "{error}");
    for (old, path) in [
        (r#"{"kind":"message"}"#, "$.kind: "),
        (r#"{"id":"a","id":"b"}"#, "$.id: "),
        (r#"{"contextId":"a","context_id":"b"}"#, "$.context_id: "),
        (r#"{"status":{},"status":{}}"#, "$.status: "),
        (r#"{"x":1,"x":2}"#, "$.x: "),
        (r#"{"artifacts":[null]}"#, "$.artifacts[0]: "),
        (r#"{"artifacts":[{"parts":[{"kind":"video"}]}]}"#, "$.artifacts[0].parts[0].kind: "),
        (r#"{"metadata":{"a":tru}}"#, "$.metadata: invalid JSON"),
        (r#"{"history":[{},]}"#, "$.history: invalid JSON"),
        (&format!(r#"{{"status":{}"#, "[".repeat(100_000)), "$.status: nested deeper"),
        ("{} {}", "$: invalid JSON"),
        ("", "$: invalid JSON"),
    ] {
        assert!(refusal::<Task>(old).starts_with(path), "{old}: {}", refusal::<Task>(old));
    }
}

#[test]
fn what_0_3_requires_is_not_invented() {
    let task: Task = new(&json!({"id": "t", "status": {"message": {"messageId": "m"}}}));
    let mut out = b"kept".to_vec();
    let error = legacy::write_json(&task, &mut out).unwrap_err();
    assert!(error.to_string().starts_with("$.status.message.role: "), "{error}");
    assert_eq!(out, b"kept");
}

#[test]
fn the_generated_types_convert() {
    let message = Message::user("hi");
    let old = legacy::to_typed::<types::Message>(&message).unwrap().value;
    assert_eq!(old.role, types::MessageRole::User);
    assert_eq!(legacy::from_typed::<Message>(&old).unwrap().value, message);
}
