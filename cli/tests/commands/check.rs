use serde_json::json;

use crate::{MESSAGE, OLD_MESSAGE, TASK, command, finish, reference, request, response, run};

#[test]
fn it_names_the_type_that_it_took() {
    let from_agent = MESSAGE.replace("USER", "AGENT");
    for (input, subject) in [
        (MESSAGE.into(), "Message (inferred)"),
        (TASK.into(), "Task (inferred)"),
        (r#"{"id":"t"}"#.into(), "GetTaskRequest (inferred)"),
        (format!(r#"{{"message":{MESSAGE}}}"#), "SendMessageRequest (inferred)"),
        (format!(r#"{{"message":{from_agent}}}"#), "SendMessageResponse (inferred)"),
        (request("CancelTask", r#"{"id":"t"}"#), "CancelTaskRequest (inferred) in JSON-RPC params"),
        (response(TASK), "Task (inferred) in JSON-RPC result"),
        (response("{}"), "Empty (inferred) in JSON-RPC result"),
        (response("null"), "Empty (inferred) in JSON-RPC result"),
        (
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"No"}}"#.into(),
            "JSON-RPC error response",
        ),
    ] {
        assert_eq!(
            run("check -", input).exits(0).text(),
            format!("standard input: valid {subject}")
        );
    }
    let typed = run("check --type Task -", response(TASK));
    assert_eq!(typed.exits(0).text(), "standard input: valid Task in JSON-RPC result");
}

#[test]
fn a_slip_does_not_pass_as_a_smaller_type() {
    let slip = run("check -", TASK.replace(r#""contextId":"c","status"#, r#""stauts"#));
    slip.exits(1).says("$.status: required").says("did you mean `status`?");
    run("check -", r#"{"id":"t","colour":1,"weight":2}"#).exits(1).says("--type");
    for nothing in ["[1]", "{}"] {
        run("check -", nothing).exits(1).says("--type");
    }
    run("check --type Empty -", "{}").exits(0);
}

#[test]
fn diagnostics_point_into_the_file() {
    let input = "{\n  \"message_id\": \"é\", \"ContextId\": \"c\",\n  \"role\": \"ROLE_USER\",\n  \"parts\": [{\"text\": \"\"}, {}]\n}";
    let expected = r#"standard input:4:27: error: $.parts[1]: needs one of text, raw, url, data
  4 |   "parts": [{"text": ""}, {}]
    |                           ^
standard input:2:22: warning: $.ContextId: unknown field; did you mean `contextId`?
  2 |   "message_id": "é", "ContextId": "c",
    |                      ^
"#;
    let checked = run("check -", input);
    // A later version of the protocol may have more kinds of part.
    let (before, after) = expected.split_once("data\n").unwrap();
    assert!(checked.stderr.starts_with(before) && checked.stderr.ends_with(after), "{checked:?}");
    assert!(checked.exits(1).text().ends_with("invalid Message (inferred), 1 error, 1 warning"));

    let in_envelope = request("GetTask", "\n{\"id\": 5}");
    run("check -", in_envelope).exits(1).says(":2:8: error: $.params.id: expected a string");
    run("check -", "{\"id\":\n tru}").exits(1).says(":2:2: error: $.id: invalid JSON");
    let cut_short = r#"{"jsonrpc":"2.0","id":1,"result":{"#;
    run("check --type Task -", cut_short).exits(1).says("$.result: invalid JSON");
    run("check -", " \n").exits(1).says("empty");
}

#[test]
fn every_finding_of_many_has_its_line() {
    let input = format!(r#"{{"artifactId":"a","parts":[{}{{"text":""}}]}}"#, "{},\n".repeat(5000));
    let checked = run("check -", input);
    checked.exits(1).says(":5000:1: error: $.parts[4999]: ");
    assert_eq!(checked.stderr.matches(": error: ").count(), 5000);
}

#[test]
fn envelopes_are_checked() {
    run("check -", request("GetTsak", "{}")).exits(1).says("did you mean `GetTask`?");
    run("check -", response(TASK).replace("2.0", "1.0")).exits(1).says("$.jsonrpc: ");
    run("check -", r#"{"jsonrpc":"2.0","id":1}"#).exits(1).says("exactly one of");
    run("check -", r#"{"jsonrpc":"2.0","id":1,"error":{}}"#).exits(1).says("$.error: ");
    run("check -", r#"{"jsonrpc":"2.0","id":1,"method":"GetExtendedAgentCard"}"#).exits(0);
    run("check --type Task -", request("GetTask", TASK)).says("takes GetTaskRequest, not Task");
}

#[test]
fn it_recognises_0_3() {
    let card = r#"{"name":"n","url":"u","skills":[]}"#;
    for input in [OLD_MESSAGE, card, &request("tasks/get", r#"{"id":"t"}"#), &response(OLD_MESSAGE)]
    {
        run("check -", input).exits(1).says("convert --from 0.3");
    }
    run("check -", r#"{"kind":"text","text":"hi"}"#).exits(0).says("A2A 0.3");
    let in_data = r#"{"data":{"kind":"task","blocking":true}}"#;
    assert_eq!(run("check -", in_data).exits(0).stderr, "");
}

#[test]
fn a_card_must_keep_the_rules_of_typed_skills() {
    let card = |media_type| {
        let params = json!({"schemas": [{"mediaType": media_type, "schema": {}}]});
        let card = json!({
            "name": "n", "description": "d", "version": "1",
            "supportedInterfaces": [{"url": "https://a.example", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
            "capabilities": {"extensions": [{"uri": a2a_forge::skill::SCHEMAS_URI, "params": params}]},
            "defaultInputModes": [media_type], "defaultOutputModes": ["text/plain"],
            "skills": [{"id": "s", "name": "s", "description": "d", "tags": ["t"]}],
        });
        card.to_string()
    };
    run("check -", card("application/vnd.order.v1+json")).exits(0);
    let path = "$.capabilities.extensions[0].params.schemas[0].mediaType: ";
    run("check -", card("application/*")).exits(1).says(path);
}

#[test]
fn the_worst_file_sets_the_status_and_all_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("good"), TASK).unwrap();
    std::fs::write(folder.path().join("bad"), "{").unwrap();
    let check = |arguments| finish(command(arguments, "").current_dir(folder.path()));
    assert!(check("check bad good").exits(1).text().ends_with("good: valid Task (inferred)"));
    check("check absent bad good").exits(2).says("cannot read absent").says("bad:1:");
    check("check --type Tsak good").exits(2).says("Task");
}

#[test]
#[ignore = "needs the specification's examples, under A2A_FORGE_REFERENCE"]
fn the_examples_of_the_specification_get_their_verdicts() {
    let index = std::fs::read_to_string(reference("a2a/examples/index.tsv")).unwrap();
    assert!(index.lines().count() > 1);
    for row in index.lines().skip(1) {
        let [file, _, _, verdict, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        let input = std::fs::read(reference("a2a/examples").join(file)).unwrap();
        let typed = format!("check --type {} -", file.split('.').next().unwrap());
        for arguments in [&typed, "check -"] {
            assert_eq!(run(arguments, &input).status, i32::from(verdict != "valid"), "{file}");
        }
    }
}
