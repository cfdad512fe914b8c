use a2a_forge::v1::*;
use a2a_forge::{Document, FindingKind};

fn violations<D: Document>(json: &str) -> Vec<String> {
    let error = D::from_json(json.as_bytes()).unwrap().validate().err();
    error.iter().flat_map(|error| error.violations()).map(ToString::to_string).collect()
}

#[test]
fn every_violation_is_reported_with_its_path() {
    let found = violations::<Task>(
        r#"{"id":"","history":[{"messageId":"m","role":0,"parts":[{"text":""},{}]}]}"#,
    );
    assert_eq!(
        found[..3],
        ["$.id", "$.status", "$.history[0].role"]
            .map(|path| format!("{path}: required, but missing or empty"))
    );
    assert!(found[3].starts_with("$.history[0].parts[1]: needs one of text, raw, url, data"));
    assert_eq!(found.len(), 4);
}

#[test]
fn map_values_and_oneof_members_are_validated() {
    let found =
        violations::<AgentCard>(r#"{"securitySchemes":{"corp":{"httpAuthSecurityScheme":{}}}}"#);
    assert!(found.iter().any(|found| found.starts_with("$.securitySchemes.corp.httpAuthSecurityScheme.scheme:")));
    assert_eq!(violations::<StreamResponse>(r#"{"heartbeat":{}}"#).len(), 1);
}

#[test]
fn the_declared_exceptions_may_be_empty() {
    assert_eq!(violations::<ListTasksResponse>("{}"), [""; 0]);
    assert_eq!(
        violations::<ClientCredentialsOAuthFlow>(r#"{"tokenUrl":"https://a.example"}"#),
        [""; 0]
    );
    assert_eq!(violations::<Artifact>(r#"{"artifactId":"a","parts":[]}"#).len(), 1);
}

#[test]
fn what_is_kept_unread_is_valid_and_can_be_listed() {
    let json = r#"{"messageId":"m","role":"user","kind":"message","parts":[{"data":[9007199254740991,0.1,"1e999"]},{"data":{"n":9007199254740993}}]}"#;
    let message = Message::from_json(json).unwrap();
    assert_eq!(message.validate(), Ok(()));
    let findings = message.inspect();
    let paths: Vec<_> = findings.iter().map(|finding| finding.path.to_string()).collect();
    assert_eq!(paths, ["$.role", "$.parts[1].data", "$.kind"]);
    assert!(findings.iter().all(|finding| finding.kind.is_lost_in_protobuf()));
    assert!(
        matches!(&findings[2].kind, FindingKind::UnknownField { known } if known.contains(&"contextId"))
    );
}

#[test]
fn secrets_travel_but_do_not_show_in_debug() {
    let config = r#"{"url":"u","token":"hunter2","authentication":{"scheme":"Bearer","credentials":"hunter2"}}"#;
    let json =
        format!(r#"{{"taskPushNotificationConfig":{config},"pushNotificationConfig":{config}}}"#);
    let configuration = SendMessageConfiguration::from_json(&json).unwrap();
    assert!(!format!("{configuration:?} {configuration:#?}").contains("hunter2"));
    assert_eq!(configuration.to_json(), json.as_bytes());
}
