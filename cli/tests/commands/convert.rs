use serde_json::Value;

use crate::{MESSAGE, OLD_MESSAGE, TASK, reference, request, response, run};

#[test]
fn versions_convert_both_ways() {
    assert_eq!(run("convert --to 0.3 -", MESSAGE).exits(0).text(), OLD_MESSAGE);
    let upgraded = run("convert -", OLD_MESSAGE);
    assert_eq!(upgraded.says("as Message, A2A 0.3").text(), MESSAGE);
    let told = run("convert --from 0.3 --type Message -", OLD_MESSAGE);
    assert_eq!((told.text(), &*told.stderr), (MESSAGE, ""));
    run("convert --type Message -", OLD_MESSAGE).says("use --from 0.3");
}

#[test]
fn an_envelope_stays_around_its_message() {
    let wrapped = |message| format!(r#"{{"message":{message}}}"#);
    let bare_request = |method| format!(r#"{{"jsonrpc":"2.0","id":1.50,"method":"{method}"}}"#);
    let error = r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"No"}}"#;
    for (old, new) in [
        (
            request("message/stream", &wrapped(OLD_MESSAGE)),
            request("SendStreamingMessage", &wrapped(MESSAGE)),
        ),
        (response(OLD_MESSAGE), response(&wrapped(MESSAGE))),
        (response("null"), response("{}")),
        (bare_request("agent/getAuthenticatedExtendedCard"), bare_request("GetExtendedAgentCard")),
        (error.into(), error.into()),
    ] {
        assert_eq!(run("convert --from 0.3 -", &old).exits(0).text(), new);
        assert_eq!(run("convert --to 0.3 -", &new).exits(0).text(), old);
    }
    run("convert --to 0.3 -", request("ListTasks", "{}")).exits(1).says("A2A 0.3 has no");
}

#[test]
fn protobuf_converts_both_ways() {
    let binary = run("convert --to proto -", TASK).exits(0).stdout.clone();
    assert_eq!(binary, b"\x0a\x01t\x12\x01c\x1a\x02\x08\x02");
    assert_eq!(run("convert --from proto --type Task -", &binary).text(), TASK);
    run("convert --from proto -", &binary).exits(2).says("--type");
    run("convert --from proto --type Task -", &binary[..5]).exits(1).says("not a Task");
    run("convert --to proto -", response(TASK)).exits(0).says("envelope");
}

#[test]
fn losses_are_reported() {
    let part = r#"{"data":[9007199254740993],"mediaType":"a/b","extra":1}"#;
    run("convert --to proto -", part).exits(0).says("$.data: ").says("$.extra: ");
    run("convert --to 0.3 -", part).exits(0).says(":1:28: warning: $.mediaType: dropped");
    assert_eq!(run("convert --type Part -", part).stderr, "");

    let with_field_999 = b"\x0a\x01x\xb8\x3e\x01";
    for to in ["1.0", "0.3"] {
        run(&format!("convert --from proto --type Part --to {to} -"), with_field_999)
            .says("unknown protobuf fields");
    }
    let old = request("tasks/get", r#"{"id":"t","metadata":{}}"#);
    run("convert -", old).exits(0).says("$.params.metadata: dropped");
}

#[test]
fn an_incomplete_message_converts_unless_0_3_needs_what_it_lacks() {
    let no_role = MESSAGE.replace(r#""role":"ROLE_USER","#, "");
    run("convert -", &no_role).exits(0).says("$.role: required");
    assert_eq!(run("convert --to 0.3 -", &no_role).exits(1).says("error: $.role").text(), "");
}

#[test]
#[ignore = "needs the wire cases, under A2A_FORGE_REFERENCE"]
fn the_wire_cases_hold() {
    let cases = std::fs::read_to_string(reference("a2a/wire-cases.jsonl")).unwrap();
    assert!(!cases.is_empty());
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        let converted = run(&format!("convert --type {} -", text("type")), text("input"));
        if text("expect") == "ok" {
            let output: Value = serde_json::from_str(converted.exits(0).text()).unwrap();
            assert_eq!(output, case["output"], "{}", text("id"));
        } else {
            converted.exits(1).says(text("path"));
        }
    }
}
