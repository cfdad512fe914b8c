//! Text that must never cross is planted everywhere that it could be.

use a2a_forge::openwop::Major;
use a2a_forge::openwop::project::{HostDocument, Projector};
use a2a_forge::openwop::server::Command;
use a2a_forge::openwop::table::{self, Kind, ROWS};
use a2a_forge::openwop::types::EventType;
use a2a_forge::v1::Operation;
use serde_json::{Value, json};

use crate::fixtures::*;

/// Neither the stream, nor what is saved, recorded or logged, has the canary.
fn assert_kept_from_peers(documents: &[Value]) {
    let (mut projector, mut seen) = (Projector::new(RUN), String::new());
    for document in documents {
        let responses = value(feed(&mut projector, document));
        let logged = format!("{:?}", HostDocument::parse(document.to_string().as_bytes()));
        seen +=
            &format!("{responses} {} {} {logged}", value(&projector), value(projector.record()));
    }
    assert!(seen.contains("TASK_STATE_") && !seen.contains(CANARY), "{seen}");
}

#[test]
fn events_without_a_row_do_not_cross() {
    let payload = json!({"chunk": CANARY, "outputs": {"a": CANARY}, "error": {"message": CANARY}, "artifactId": CANARY, "data": {"title": CANARY}});
    for kind in [
        "agent.reasoned",
        "agent.toolCalled",
        "agent.tool-returned",
        "agent.reasoning.delta",
        "provider.usage",
        "node.completed",
        "acme.thing",
    ] {
        assert_kept_from_peers(&log(&[started(), (kind, payload.clone())]));
    }
}

#[test]
fn members_without_a_row_do_not_cross() {
    let secrets = json!({"meta": {"toolCalls": CANARY}, "interruptToken": CANARY, "callbackUrl": CANARY, "resumeValue": CANARY,
                         "inputs": CANARY, "reason": CANARY, "details": {"stack": CANARY}, "correlation": {"id": CANARY}, "approversList": [CANARY]});
    let nested = json!({"data": secrets, "config": secrets, "error": secrets, "metadata": secrets});
    for row in ROWS.iter().filter(|row| row.kind == Kind::Event) {
        let mut payload = with(secrets.clone(), nested.clone());
        for member in ["chunk", "artifactId", "summary", "title", "channel", "outputs", "kind"] {
            let crosses =
                table::payload_members(EventType::from_name(row.name).unwrap()).contains(&member);
            payload[member] = if crosses { "fine" } else { CANARY }.into();
        }
        assert_kept_from_peers(&log(&[started(), (row.name, payload)]));
    }
    let interrupt = with(json!({"kind": "external-event", "payload": nested}), secrets.clone());
    assert_kept_from_peers(&[
        json!({"runId": RUN, "status": "waiting-external", "variables": secrets, "interrupt": interrupt}),
    ]);
}

#[test]
fn push_secrets_reach_no_run_record_reply_or_log() {
    for secrets in [
        json!({"token": CANARY}),
        json!({"authentication": {"scheme": "Basic", "credentials": CANARY}}),
    ] {
        let config = with(json!({"taskId": RUN, "url": HOOK}), secrets);
        let create = Call::new().create(configured(json!({"taskPushNotificationConfig": config})));
        let Ok(Command::CreatePush(push)) =
            Call::new().send(Operation::CreateTaskPushNotificationConfig, config)
        else {
            panic!()
        };
        let kept = json!([create.body(), create.stored(RUN), push.public(), push.target()]);
        assert!(!format!("{kept} {create:?} {push:?}").contains(CANARY));
        assert!(push.authorization().unwrap().expose().ends_with(CANARY));
    }
}

#[test]
fn error_bodies_do_not_cross() {
    let detail = json!({"reason": CANARY, "metadata": {"supportedVersions": format!("1.0,{CANARY}"), "requested": CANARY, "extension": CANARY}});
    for code in (-32009..=-32000).chain([-32603, 500]) {
        let error = json!({"error": {"code": code, "message": CANARY, "data": [detail], "details": [detail]}});
        let out = lines(&to_openwop(Major::V2, &[error]));
        assert!(out.contains("\"error\"") && !out.contains(CANARY), "{out}");
    }
    let out =
        to_a2a(&[json!({"error": "run_not_found", "message": CANARY, "details": {"sql": CANARY}})]);
    assert!(out[0]["error"]["code"] == -32001 && !lines(&out).contains(CANARY));
}
