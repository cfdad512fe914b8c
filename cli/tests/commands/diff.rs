use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::server::{MockAgent, build_card};
use crate::{Run, command, finish};

fn build_typed_card(schema: Value) -> Value {
    const MODE: &str = "application/vnd.order.v1+json";
    let mut card = build_card("https://shop.example");
    let params = json!({"schemas": [{"mediaType": MODE, "schema": schema}]});
    card["capabilities"]["extensions"] =
        json!([{"uri": a2a_forge::skill::SCHEMAS_URI, "params": params}]);
    card["skills"][0]["inputModes"] = json!([MODE]);
    card
}

fn create_command(directory: &Path, options: &str, old: &Value, new: &Value) -> Command {
    std::fs::write(directory.join("old.json"), old.to_string()).unwrap();
    let mut command = command(&format!("diff {options}old.json -"), new.to_string());
    command.current_dir(directory);
    command
}

fn run_diff(options: &str, old: &Value, new: &Value) -> Run {
    finish(&mut create_command(tempfile::tempdir().unwrap().path(), options, old, new))
}

#[test]
fn the_exit_status_and_json_report_a_breaking_change() {
    let [old, new] = [json!(["string", "null"]), json!("string")]
        .map(|types| build_typed_card(json!({"type": types})));
    assert_eq!(run_diff("", &new, &old).exits(0).text(), "no breaking changes");
    let report: Value = run_diff("--format json ", &old, &new).exits(1).text().parse().unwrap();
    let change = json!({
        "kind": "input-narrowed",
        "skill": "order",
        "direction": "input",
        "mediaType": "application/vnd.order.v1+json",
        "path": "$",
        "message": "now requires type string",
        "example": null,
    });
    assert_eq!(report, json!({"compatible": false, "changes": [change]}));

    let directory = tempfile::tempdir().unwrap();
    let closed_pipe = std::io::pipe().unwrap().1;
    finish(create_command(directory.path(), "", &old, &new).stdout(closed_pipe)).exits(1);
}

#[test]
fn a_url_is_fetched_without_credentials() {
    let agent = MockAgent::start(build_card, |_| unreachable!());
    let mut old = build_card("https://shop.example");
    old["capabilities"]["streaming"] = json!(true);
    let run = finish(
        command(&format!("diff - {}", agent.url), old.to_string()).env("A2A_TOKEN", "secret"),
    );
    assert_eq!(
        run.exits(1).text(),
        "breaking: the capability streaming is removed\n1 breaking change"
    );
    assert_eq!(agent.get_tokens(), [None]);
}

#[test]
fn a_card_of_version_0_3_is_converted() {
    let mut old = build_card("https://shop.example");
    old.as_object_mut().unwrap().remove("supportedInterfaces");
    old["url"] = json!("https://shop.example");
    old["protocolVersion"] = json!("0.3.0");
    let run = run_diff("", &old, &build_card("https://shop.example"));
    assert!(
        run.exits(1).text().starts_with(r#"breaking: protocol version "0.3" is removed"#),
        "{run:?}"
    );
}

#[test]
fn an_input_that_is_no_usable_card_is_an_error() {
    let card = build_typed_card(json!({}));
    let deep = (0..200).fold(json!({}), |schema, _| json!({"not": schema}));
    for (invalid, cause) in [
        (json!({}), "supportedInterfaces"),
        (build_typed_card(json!({"$ref": "#"})), "schemas[0]"),
        (build_typed_card(json!({"pattern": "((a{999}){999}){999}"})), "pattern"),
        (build_typed_card(deep), "deep"),
    ] {
        run_diff("", &card, &invalid).exits(2).says("standard input: ").says(cause);
        run_diff("", &invalid, &card).exits(2).says("old.json: ");
    }
    crate::run("diff - -", "").exits(2).says("only one");
    crate::run("diff - missing.json", card.to_string()).exits(2).says("cannot read missing.json");
}

#[test]
fn text_from_a_card_cannot_control_the_terminal() {
    const TEXT: &str = "\u{1b}[2J\u{9b}\u{202e}\nforged";
    let old = build_typed_card(json!({"properties": {TEXT: {"enum": [TEXT, 1]}}}));
    let new = build_typed_card(json!({"properties": {TEXT: {"enum": [1]}}}));
    let run = run_diff("", &old, &new);
    assert_eq!(run.exits(1).text().lines().count(), 3);
    assert!(!run.text().contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{run:?}");
}
