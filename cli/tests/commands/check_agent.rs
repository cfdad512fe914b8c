//! `check URL`, against agents that do and do not match their cards.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::server::{MockAgent, Request, Response, build_card};
use crate::{Run, command, finish, run};

const TASK_NOT_FOUND: Response = Response::Error(-32001);

fn build_protected_card(url: &str) -> Value {
    let mut card = build_card(url);
    card["securitySchemes"] = json!({"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    card["securityRequirements"] = json!([{"schemes": {"bearer": {}}}]);
    card
}

fn require_token(request: &Request) -> Response {
    if request.token.as_deref() == Some("Bearer secret") {
        TASK_NOT_FOUND
    } else {
        Response::Unauthorized
    }
}

fn check_with_token(arguments: &str, token: &str) -> Run {
    finish(command(&format!("check {arguments}"), "").env("A2A_TOKEN", token))
}

#[test]
fn the_demo_matches_its_card_on_every_binding() {
    let arguments =
        "demo --listen 127.0.0.1:0 --store memory --legacy --bindings jsonrpc,http+json,grpc";
    let mut demo = command(arguments, "").stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(demo.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let checked = run(&format!("check --send hello --skill echo {url}"), "");
    demo.kill().and_then(|()| demo.wait()).unwrap();
    for interface in ["JSONRPC 1.0", "HTTP+JSON 1.0", "GRPC 1.0", "JSONRPC 0.3"] {
        let is_confirmed = |line: &str| {
            line.starts_with(&format!("  {interface}: responds, streaming"))
                && line.ends_with("message accepted")
        };
        assert!(
            checked.exits(0).text().lines().any(is_confirmed),
            "{}{}",
            checked.text(),
            checked.stderr
        );
    }
}

#[test]
fn a_message_is_sent_only_on_request() {
    let agent = MockAgent::start(build_card, |request| match request.method.as_str() {
        "SendMessage" => {
            Response::Result(json!({"task": {"id": "t", "status": {"state": "TASK_STATE_FAILED"}}}))
        }
        _ => TASK_NOT_FOUND,
    });
    run(&format!("check {}", agent.url), "").exits(0);
    assert_eq!(agent.get_methods(), ["", "GetTask"]);
    run(&format!("check --send hello {}", agent.url), "").exits(1).says("TASK_STATE_FAILED");
    run("check --send hello -", "").exits(2).says("needs the URL");
}

#[test]
fn each_interface_must_respond_in_its_version() {
    let create_card = |url: &str| {
        let mut card = build_card(url);
        let mut second = card["supportedInterfaces"][0].clone();
        // The mock responds to any GET with its card, which is no response to GetTask.
        second["protocolBinding"] = json!("HTTP+JSON");
        card["supportedInterfaces"].as_array_mut().unwrap().push(second);
        card
    };
    let agent = MockAgent::start(create_card, |_| Response::Error(-32009));
    let checked = run(&format!("check {}", agent.url), "");
    checked
        .exits(1)
        .says("[0]: the agent rejects the declared protocol version")
        .says("[1]: GetTask for a missing task");
}

#[test]
fn each_declared_capability_must_work() {
    let create_card = |url: &str| {
        let mut card = build_protected_card(url);
        card["capabilities"] =
            json!({"streaming": true, "pushNotifications": true, "extendedAgentCard": true});
        card
    };
    let agent = MockAgent::start(create_card, |request| match require_token(request) {
        Response::Error(_) if request.method != "GetTask" => Response::Error(-32004),
        response => response,
    });
    let checked = check_with_token(&agent.url, "secret");
    for capability in ["streaming", "pushNotifications", "extendedAgentCard"] {
        checked.exits(1).says(&format!("the card declares {capability}, but"));
    }
    run(&format!("check {}", agent.url), "")
        .exits(0)
        .says("not fully checked: it needs credentials");
}

#[test]
fn authentication_must_be_enforced_as_declared() {
    let agent = MockAgent::start(build_protected_card, require_token);
    assert!(
        check_with_token(&agent.url, "secret")
            .exits(0)
            .text()
            .ends_with("responds, authentication enforced")
    );
    check_with_token(&agent.url, "wrong").exits(1).says("rejects the given credentials");

    let accept_any_token = |request: &Request| {
        request.token.as_ref().map_or(Response::Unauthorized, |_| TASK_NOT_FOUND)
    };
    for (agent, message) in [
        (MockAgent::start(build_protected_card, |_| TASK_NOT_FOUND), "works without credentials"),
        (MockAgent::start(build_protected_card, accept_any_token), "accepts an invalid credential"),
        (MockAgent::start(build_card, require_token), "but the card does not"),
    ] {
        run(&format!("check {}", agent.url), "").exits(1).says(message);
    }
}

#[test]
fn credentials_reach_another_origin_only_if_it_is_trusted() {
    let backend = MockAgent::start(build_card, require_token);
    let agent = MockAgent::start(|_| build_protected_card(&backend.url), require_token);
    check_with_token(&agent.url, "secret").exits(0).says("would get the credentials");
    assert_eq!(backend.get_tokens(), [None]);
    let trusted = check_with_token(&format!("--trust {} {}", backend.url, agent.url), "secret");
    assert_eq!(trusted.exits(0).stderr, "");
}

#[test]
fn the_fetched_card_is_checked_strictly() {
    let agent = MockAgent::start(|_| build_card("/rpc"), |_| TASK_NOT_FOUND);
    let checked = run(&format!("check {}/?key=CANARY", agent.url), "");
    checked.exits(1).says("expected an absolute http or https URL");
    assert!(!format!("{}{}", checked.text(), checked.stderr).contains("CANARY"));
}
