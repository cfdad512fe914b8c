//! The options that the calling commands share, and those of `send` and `card`.

use std::fs;

use a2a_forge::v1::AgentCard;
use a2a_forge_runtime::signing::CardSigner;
use serde_json::{Value, json};

use crate::{Ran, card_for, command, mock, run, start_mock};

/// An agent that responds with the head and the message of each request.
fn start_reflector() -> String {
    let create_card = |url: &str| {
        let mut card = card_for(url);
        let scheme = json!({"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}});
        card["securitySchemes"] = json!({"key": scheme});
        card
    };
    start_mock(
        create_card,
        |head, body| json!({"message": {"parts": [{"data": {"head": head, "message": body["message"]}}]}}),
    )
}

#[test]
fn headers_and_secrets_come_from_options_and_the_environment() {
    let url = start_reflector();
    let mut send = command(&["send", "--header", "X-A: a:1", "--extension", "urn:x", &url, "go"]);
    send.env("A2A_HEADERS", "X-B: b\r\n\r\nX-A: overridden\r\n").env("A2A_API_KEY", "secret");
    let head = Ran::of(&mut send, "").json()[0]["head"].clone();
    for line in ["x-a: a:1", "x-b: b", "x-key: secret", "a2a-extensions: urn:x"] {
        assert!(head.as_array().unwrap().contains(&line.into()), "{line} {head}");
    }
    let invalid = run(&["send", "--header", "secret", &url, "go"]);
    assert!(!invalid.err.contains("secret"), "{invalid:?}");
    invalid.fails(2, "NAME: VALUE");
}

#[test]
fn a_message_has_its_context_and_files() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    fs::write(&path, [0xff, 0xfe, 0]).unwrap();
    let (url, path) = (start_reflector(), path.to_str().unwrap());
    let message =
        &run(&["send", "--context", "c", "--file", path, &url, "go"]).json()[0]["message"];
    let file = json!({"raw": "//4A", "filename": "a.png", "mediaType": "image/png"});
    assert_eq!(
        (&message["contextId"], &message["parts"]),
        (&json!("c"), &json!([{"text": "go"}, file]))
    );
    assert_eq!(run(&["send", "--file", path, &url]).json()[0]["message"]["parts"], json!([file]));
    run(&["send", "--file", "missing.png", &url, "go"]).fails(2, "cannot read missing.png");
}

#[test]
fn a_card_file_gets_credentials_only_with_trust_or_an_endpoint() {
    let (url, file) = (start_reflector(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, format!("\u{feff}{:#}\r\n", card_for(&url))).unwrap();
    let send = |options: &[&str], token| {
        let mut send = command(&["send", file.path().to_str().unwrap(), "go"]);
        Ran::of(send.args(options).env("A2A_TOKEN", token), "")
    };
    send(&[], "").succeeds();
    send(&[], "t").fails(1, "--trust");
    send(&["--trust", &url], "t").succeeds();
    let head = &send(&["--endpoint", &format!("{url}/tunnel")], "t").json()[0]["head"];
    assert_eq!(head[0], "POST /tunnel/message:send HTTP/1.1");
}

#[test]
fn the_extended_card_is_printed_and_both_cards_are_verified() {
    let signer = CardSigner::generate("key").unwrap();
    let keys = tempfile::NamedTempFile::new().unwrap();
    fs::write(&keys, signer.jwks()).unwrap();
    let create_signed = |url: &str| {
        let mut card = AgentCard::from_json(card_for(url).to_string()).unwrap();
        signer.sign(&mut card).unwrap();
        serde_json::to_value(card).unwrap()
    };
    let (signed, keys) =
        (mock(create_signed, |_| json!({"name": "Extended"})), keys.path().to_str().unwrap());
    assert_eq!(run(&["card", "--extended", &signed]).json()[0]["name"], "Extended");
    run(&["card", "--verify", keys, &signed]).succeeds();
    run(&["card", "--verify", keys, "--extended", &signed]).fails(1, "not signed");
    let create_changed = |url: &str| {
        let mut card = create_signed(url);
        card["name"] = "Changed".into();
        card
    };
    let changed = mock(create_changed, |_| Value::Null);
    run(&["card", "--verify", keys, &changed]).fails(1, "does not match its signature");
    run(&["send", "--verify", keys, &changed, "go"]).fails(1, "does not match its signature");
}
