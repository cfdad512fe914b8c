//! D.2 and D.3.

use a2a_forge::Metadata;
use a2a_forge::openwop::project::artifact_content;
use a2a_forge::openwop::{Major, Purposes, TraceContext};
use a2a_forge::v1::ErrorKind::*;
use a2a_forge::v1::Operation::SendMessage;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::trace::PARENT;

fn outputs(stream: &[Value]) -> Value {
    let events = to_openwop(Major::V2, &[stream, &[status("COMPLETED", json!({}))]].concat());
    events.last().unwrap()["payload"]["outputs"].clone()
}

rows! {
    "Message.message_id"
    fn the_id_and_the_principal_make_the_idempotency_key() {
        let create = |caller, id| Call { caller, ..Call::new() }.create(message(json!({"messageId": id})));
        let first = create(ada(), "é /1");
        assert_eq!(value(first.body())["metadata"]["a2a"]["messageId"], "é /1");
        assert_eq!((&first, first.body()), (&create(ada(), "é /1"), create(ada(), "é /1").body()));
        let key = first.delivery.idempotency_key;
        assert!((22..=128).contains(&key.len()) && key.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'));
        for (who, id) in [(ada(), "é /2"), (caller("acme", "bob"), "é /1"), (caller("acm", "eada"), "é /1")] {
            assert_ne!(create(who, id).delivery.idempotency_key, key);
        }
    }

    "Message.context_id" "Message.task_id"
    fn a_context_is_kept_and_must_be_the_tasks() {
        let created = Call::new().create(message(json!({"contextId": "globex"}))).stored(RUN);
        assert_eq!((created.projector.context_id().as_str(), created.owner.tenant.as_str()), ("globex", "acme"));
        assert!(!Call::new().create(message(json!({}))).delivery.context_id.is_empty());
        let call = Call::about(stored(&[question()]));
        assert!(call.resume(json!({"contextId": "talk"})).is_ok());
        assert_eq!(call.resume(json!({"contextId": "other"})), Err(InvalidParams));
        assert_eq!(call.resume(json!({"taskId": "unknown"})), Err(TaskNotFound));
    }

    "Message.role" "Role.ROLE_USER" "Role.ROLE_AGENT"
    fn either_role_is_recorded_and_untrusted() {
        for role in ["ROLE_USER", "ROLE_AGENT"] {
            let create = Call::new().create(message(json!({"role": role})));
            assert_eq!(value(create.delivery.message.as_untrusted())["role"], role);
            assert_eq!(value(create.body())["metadata"]["contentTrust"], "untrusted");
            assert_eq!(value(create.body()), body(json!({})));
        }
    }

    "Message.metadata"
    fn metadata_is_carried_apart_from_its_declared_keys() {
        let named = json!({"traceparent": PARENT, "tracestate": "a=1", "permittedPurposes": ["billing"], "interrupt": {}, "x": 1});
        let header = TraceContext::parse(&PARENT.replace('4', "5"), None);
        let mut call = Call::new();
        call.headers.trace = header.clone();
        let create = call.create(message(json!({"metadata": {"amount": 9, "openwop": named}})));
        let body = value(create.body());
        assert_eq!(body["inputs"], json!({"prompt": "Go"}));
        assert_eq!(body["metadata"]["a2a"]["messageMetadata"], json!({"amount": 9, "openwop": {"x": 1}}));
        assert_eq!(body["metadata"]["openwop"], json!({"permittedPurposes": ["billing"]}));
        assert_eq!(create.delivery.purposes, Purposes::only(["billing"]));
        assert_eq!(create.delivery.trace, TraceContext::parse(PARENT, Some("a=1")));

        let named = json!({"traceparent": "broken", "permittedPurposes": "all"});
        let broken = call.create(message(json!({"metadata": {"openwop": named}}))).delivery;
        assert_eq!((broken.trace, broken.purposes.may_be_passed_on()), (header, false));
    }

    "Message.parts" "Part.text" "Part.data"
    fn text_and_data_become_inputs() {
        let parts = json!({"parts": [{"text": "a"}, {"data": {"amount": 2.5}}, {"text": "b"}]});
        assert_eq!(body(parts)["inputs"], json!({"prompt": "a\nb", "amount": 2.5}));
        let twice = json!({"parts": [{"data": {"amount": 1}}, {"data": {"amount": 2}}]});
        for bad in [data(json!({"role": "admin"})), data(json!({"files": [{"blob": "b"}]})), data(json!([1])), twice] {
            assert_eq!(Call::new().refusal(SendMessage, message(bad)), InvalidParams);
        }
        let own = workflow("reconcile").with_mapping(|it| Ok(Metadata::from([("query", it.texts.concat())])));
        let call = Call { host: host().routing(own), ..Call::new() };
        assert_eq!(value(call.create(message(json!({}))).body())["inputs"], json!({"query": "Go"}));

        let outputs = json!({"outputs": {"note": "Paid", "total": {"sum": 2}}});
        let task = value(fold(&to_a2a(&log(&[("run.completed", outputs)]))));
        assert_eq!(task["artifacts"], json!([
            {"artifactId": "output:note", "name": "note", "parts": [{"text": "Paid"}]},
            {"artifactId": "output:total", "name": "total", "parts": [{"data": {"sum": 2}}]},
        ]));
    }

    "Message.parts"
    fn a_reply_becomes_the_resume_value_of_its_kind() {
        let accept = json!({"action": "accept"});
        let call = Call::about(stored(&[approval()]));
        let carried = with(data(json!({"action": "reject"})), json!({"metadata": {"openwop": {"interrupt": accept}}}));
        assert_eq!((call.resume(data(accept.clone())), call.resume(carried)), (Ok(accept.clone()), Ok(accept)));
        assert_eq!(call.resume(data(json!({"action": "refine"}))), Err(InvalidParams));

        let call = Call::about(stored(&[question()]));
        let listed = json!({"answers": [{"id": "q1", "answer": "1999"}]});
        for reply in [text("1999"), data(listed.clone()), data(json!({"answers": {"q1": "1999"}})), data(json!({"q1": "1999"}))] {
            assert_eq!(call.resume(reply), Ok(listed.clone()));
        }
        assert_eq!(call.resume(data(json!({"answers": {"q2": "x"}}))), Err(InvalidParams));
        assert_eq!(call.resume(json!({"parts": [{"text": "1999"}, {"raw": "AA=="}]})), Err(ContentTypeNotSupported));
        let of_v1 = ("node.suspended", json!({"kind": "clarification", "config": question().1["data"]}));
        assert_eq!(Call::about(stored(&[of_v1])).resume(text("1999")), Ok(json!({"answers": {"q1": "1999"}})));

        let call = Call::about(stored(&[interrupt("credential", json!({}))]));
        assert_eq!(call.resume(data(json!({"outcome": "declined", "token": CANARY}))), Ok(json!({"outcome": "declined"})));
        assert_eq!(call.resume(text(CANARY)), Err(InvalidParams));
        let call = Call::about(stored(&[interrupt("external-event", json!({}))]));
        assert_eq!((call.resume(data(json!([1]))), call.resume(text("x"))), (Ok(json!([1])), Err(InvalidParams)));
    }

    "Part.raw" "Part.url" "Part.filename" "Part.media_type"
    fn files_cross_by_reference() {
        let parts = json!({"parts": [{"raw": "aGk=", "mediaType": "image/png", "filename": "a.png"}, {"url": "blob:8f434346"}]});
        let files = json!([{"blob": "blob:8f434346", "mediaType": "image/png", "filename": "a.png"}, {"url": "blob:8f434346"}]);
        assert_eq!(body(parts.clone())["inputs"], json!({"files": files}));
        assert_eq!(outputs(&[artifact(parts, false, true)])["a1"]["parts"], files);
        let video = json!({"parts": [{"raw": "aGk=", "mediaType": "video/mp4"}]});
        assert_eq!(Call::new().refusal(SendMessage, message(video)), ContentTypeNotSupported);

        let content = |kind, body: &'static str| artifact_content(kind, body.into(), 60).map(value);
        assert_eq!(content("image/png", "hi"), Some(json!([{"raw": "aGk=", "mediaType": "image/png"}])));
        assert_eq!(content("Text/CSV; charset=utf-8", "a"), Some(json!([{"text": "a", "mediaType": "text/csv"}])));
        assert_eq!(content("application/json", "[1]"), Some(json!([{"data": [1], "mediaType": "application/json"}])));
        assert_eq!(content("application/a2a+json", r#"{"artifactId":"a","parts":[{"text":"b"}]}"#), Some(json!([{"text": "b"}])));
        assert_eq!(artifact_content("image/png", "hi".into(), 1), None);
    }

    "Artifact.artifact_id" "Artifact.name" "Artifact.description" "Artifact.parts"
    fn an_artifact_is_an_output_under_its_name() {
        let named = |id: &str| artifact(with(text("Hi"), json!({"artifactId": id, "name": "memo", "description": "Short"})), false, true);
        let outputs = outputs(&[named("a1"), named("a2")]);
        let expected = json!({"artifactId": "a1", "name": "memo", "description": "Short", "contentTrust": "untrusted"});
        assert_eq!((&outputs["memo"], &outputs["a2"]["name"]), (&with(expected, text("Hi")), &json!("memo")));
        let created = &to_openwop(Major::V2, &[named("a1")])[2]["payload"];
        assert_eq!((&created["artifactId"], &created["summary"]), (&json!("a1"), &json!("Short")));
    }
}
