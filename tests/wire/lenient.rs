//! What only `from_json_lenient` reads.

use a2a_forge::Document;
use a2a_forge::v1::{AgentCard, Message, SendMessageResponse, StreamResponse, TaskStatus};

#[track_caller]
fn assert_lenient<M: Document>(loose: &str, canonical: &str) {
    let expected = M::from_json(canonical.as_bytes()).unwrap();
    assert_eq!(M::from_json_lenient(loose.as_bytes()).unwrap(), expected);
    assert_ne!(M::from_json(loose.as_bytes()).ok(), Some(expected), "the strict reader accepts it");
}

#[test]
fn states_and_roles_have_other_names() {
    for (loose, canonical) in [
        ("failed", "FAILED"),
        ("input-required", "INPUT_REQUIRED"),
        ("INPUT_REQUIRED", "INPUT_REQUIRED"),
        ("task_state_completed", "COMPLETED"),
        ("TASK_STATE_CANCELLED", "CANCELED"),
    ] {
        let [loose, canonical] = [loose.into(), format!("TASK_STATE_{canonical}")]
            .map(|state| format!(r#"{{"state":"{state}"}}"#));
        assert_lenient::<TaskStatus>(&loose, &canonical);
    }
    assert_lenient::<Message>(r#"{"role":"agent"}"#, r#"{"role":"ROLE_AGENT"}"#);
    let unknown = TaskStatus::from_json_lenient(br#"{"state":"hibernating"}"#).unwrap();
    assert_eq!(unknown.state.name(), Some("hibernating"));
}

#[test]
fn a_timestamp_without_a_zone_is_utc_and_an_invalid_one_is_unset() {
    let canonical = r#"{"timestamp":"2027-01-05T10:00:00.123456Z"}"#;
    assert_lenient::<TaskStatus>(r#"{"timestamp":"2027-01-05T10:00:00.123456"}"#, canonical);
    assert_lenient::<TaskStatus>(r#"{"timestamp":"2027-01-05 10:00:00.123456"}"#, canonical);
    assert_lenient::<TaskStatus>(r#"{"timestamp":1799143200}"#, "{}");
}

#[test]
fn parts_have_the_forms_of_earlier_versions() {
    assert_lenient::<Message>(
        r#"{"messageId":7,"content":[{"file":{"bytes":"AAA=","name":"a","mimeType":"b/c"}},"text"]}"#,
        r#"{"parts":[{"raw":"AAA=","filename":"a","mediaType":"b/c"},{"text":"text"}]}"#,
    );
    assert_lenient::<Message>(r#"{"content":"text"}"#, r#"{"parts":[{"text":"text"}]}"#);
}

#[test]
fn a_response_may_lack_its_wrapper() {
    let status = r#""status":{"state":"TASK_STATE_WORKING"}"#;
    for (member, members) in [
        ("task", format!(r#""id":"t",{status}"#)),
        ("statusUpdate", format!(r#""taskId":"t",{status}"#)),
        ("artifactUpdate", r#""taskId":"t","artifact":{}"#.into()),
        ("message", r#""parts":[]"#.into()),
    ] {
        assert_lenient::<StreamResponse>(
            &format!("{{{members}}}"),
            &format!(r#"{{"{member}":{{{members}}}}}"#),
        );
    }
    assert_lenient::<SendMessageResponse>(r#"{"parts":[]}"#, r#"{"message":{}}"#);
}

#[test]
fn an_invalid_optional_member_does_not_spoil_a_card() {
    assert_lenient::<AgentCard>(
        r#"{"version":1.0,"provider":"Acme","capabilities":["chat"],"skills":[{"id":"a","examples":[{}]}]}"#,
        r#"{"version":"1.0","skills":[{"id":"a"}]}"#,
    );
}

#[test]
fn free_form_values_stay_exact_and_invalid_content_stays_an_error() {
    let data = r#"{"role":"agent","state":"failed","n":12345678901234567890123}"#;
    let message = Message::from_json_lenient(
        format!(r#"{{"role":"agent","parts":[{{"data":{data}}}]}}"#).as_bytes(),
    );
    assert_eq!(message.unwrap().data().unwrap().as_str(), data);
    for invalid in
        [r#"{"parts":[{"raw":"?"}]}"#, r#"{"parts":[{"text":"a","url":"b"}]}"#, "{", "null"]
    {
        assert_eq!(
            Message::from_json_lenient(invalid.as_bytes()),
            Err(Message::from_json(invalid).unwrap_err())
        );
    }
}
