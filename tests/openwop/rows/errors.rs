//! D.7.

use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::{PeerError, Relay};
use a2a_forge::openwop::server::Refusal;
use a2a_forge::openwop::version::Version;
use a2a_forge::v1::{ErrorKind, Operation};
use serde_json::{Value, json};

use crate::fixtures::*;

/// The error, its JSON-RPC code, its reason and its code at an OpenWOP boundary.
const ERRORS: [(&str, i32, &str, &str); 14] = [
    ("TaskNotFoundError", -32001, "TASK_NOT_FOUND", "not_found"),
    ("TaskNotCancelableError", -32002, "TASK_NOT_CANCELABLE", "run_terminal"),
    (
        "PushNotificationNotSupportedError",
        -32003,
        "PUSH_NOTIFICATION_NOT_SUPPORTED",
        "capability_required",
    ),
    ("UnsupportedOperationError", -32004, "UNSUPPORTED_OPERATION", "capability_required"),
    ("ContentTypeNotSupportedError", -32005, "CONTENT_TYPE_NOT_SUPPORTED", "validation_error"),
    ("InvalidAgentResponseError", -32006, "INVALID_AGENT_RESPONSE", "validation_error"),
    (
        "ExtendedAgentCardNotConfiguredError",
        -32007,
        "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
        "not_found",
    ),
    ("ExtensionSupportRequiredError", -32008, "EXTENSION_SUPPORT_REQUIRED", "validation_error"),
    ("VersionNotSupportedError", -32009, "VERSION_NOT_SUPPORTED", "interop_version_unsupported"),
    ("JSONParseError", -32700, "", "validation_error"),
    ("InvalidRequestError", -32600, "", "validation_error"),
    ("MethodNotFoundError", -32601, "", "capability_required"),
    ("InvalidParamsError", -32602, "", "validation_error"),
    ("InternalError", -32603, "", "internal_error"),
];

pub fn shown() -> impl Iterator<Item = String> {
    ERRORS.iter().map(|(name, ..)| name.to_string())
}

fn read(body: Value) -> PeerError {
    PeerError::read(body.to_string().as_bytes())
}

#[test]
fn each_error_is_known_by_its_code_or_reason_and_sent_with_both() {
    for (name, code, reason, boundary) in ERRORS {
        let error =
            read(json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "x"}}));
        assert_eq!((error.kind.name(), error.envelope(Major::V2).error.as_str()), (name, boundary));
        let sent = value(Refusal::from(error.kind).to_json_rpc());
        assert_eq!(sent["code"], code);
        if reason.is_empty() {
            continue;
        }
        let info = json!({"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason, "domain": "a2a-protocol.org"});
        assert_eq!(sent["data"], json!([info]));
        for status in [400, 409, 415, 502] {
            assert_eq!(read(json!({"error": {"code": status, "details": [info]}})), error);
        }
        assert_eq!(read(json!({"error": {"code": -32000, "data": {"reason": reason}}})), error);
    }
    assert_eq!(
        read(json!({"error": {"code": 404, "status": "NOT_FOUND"}})).kind,
        ErrorKind::Internal
    );
    assert_eq!(PeerError::read(b"<html>").kind, ErrorKind::InvalidAgentResponse);
}

#[test]
fn envelopes_have_the_details_of_their_rows() {
    let details = |error: PeerError, major| value(error.envelope(major).details);
    assert_eq!(
        details(ErrorKind::PushNotificationNotSupported.into(), Major::V2)["requiredCapability"],
        "a2a.pushNotifications"
    );
    assert_eq!(details(ErrorKind::InvalidAgentResponse.into(), Major::V2)["protocol"], "a2a");
    let mut error = PeerError::from(ErrorKind::ExtensionSupportRequired);
    error.extension = Some("urn:x".into());
    assert_eq!(details(error, Major::V2)["extension"], "urn:x");
    for listed in [json!("0.3, 2.0"), json!(["0.3", 7, "2.0"])] {
        let mut error = read(
            json!({"error": {"code": -32009, "data": [{"metadata": {"supportedVersions": listed}}]}}),
        );
        error.requested = Some(Version::V1_0);
        let expected = json!({"protocol": "a2a", "reason": "VERSION_NOT_SUPPORTED", "requested": "1.0", "supported": ["0.3", "2.0"]});
        assert_eq!(details(error.clone(), Major::V2), expected);
        assert_eq!(details(error, Major::V1), with(expected, json!({"retriable": false})));
    }
}

#[test]
fn a_failed_call_fails_its_run_once() {
    let (mut relay, error) = (Relay::new(Major::V2, RUN), ErrorKind::TaskNotFound.into());
    let events = relay.fail(&error, TIME.parse().unwrap());
    assert_eq!(value(&events[1].payload)["error"]["code"], "not_found");
    assert_eq!(relay.fail(&error, TIME.parse().unwrap()), []);
}

#[test]
fn a_hosts_refusal_is_answered_by_its_code() {
    for (code, operation, expected) in [
        ("id_tenant_mismatch", Operation::GetTask, ErrorKind::TaskNotFound),
        ("run_not_found", Operation::GetTask, ErrorKind::TaskNotFound),
        ("run_terminal", Operation::CancelTask, ErrorKind::TaskNotCancelable),
        ("run_terminal", Operation::SendMessage, ErrorKind::UnsupportedOperation),
        ("interrupt_already_resolved", Operation::SendMessage, ErrorKind::UnsupportedOperation),
        ("idempotency_key_mismatch", Operation::SendMessage, ErrorKind::InvalidParams),
        ("acme.on_fire", Operation::GetTask, ErrorKind::Internal),
    ] {
        let error = from(json!({"error": code, "message": CANARY}));
        assert_eq!(Refusal::of_host(&error, Some(operation)), expected.into(), "{code}");
    }
}

#[test]
fn a_refusal_names_what_is_missing() {
    let refusal =
        Call::new().send(Operation::SendMessage, message(json!({"messageId": ""}))).unwrap_err();
    assert_eq!(value(refusal.details())[0]["fieldViolations"][0]["field"], "message.messageId");

    let mut identity = identity();
    identity.capabilities =
        Some(from(json!({"extensions": [{"uri": "urn:x", "required": true}, {"uri": "urn:y"}]})));
    let mut call = Call { host: plain_host(Major::V2, identity), ..Call::new() };
    let refusal = call.send(Operation::GetTask, json!({"id": RUN})).unwrap_err();
    assert_eq!(
        (refusal.kind, &value(refusal.details())[0]["metadata"]),
        (ErrorKind::ExtensionSupportRequired, &json!({"extension": "urn:x"}))
    );
    call.headers.extensions = Some("urn:z, urn:x");
    assert!(call.send(Operation::GetTask, json!({"id": RUN})).is_ok());
}
