//! The rules of `check` for a card.

use serde_json::{Value, json};

use crate::server::build_card;
use crate::{Run, run};

/// Checks the valid card, with the member at `pointer` set to `value`.
fn check_edited_card(pointer: &str, value: &Value) -> Run {
    let mut card = build_card("https://shop.example");
    card["supportedInterfaces"].as_array_mut().unwrap().push(json!({
        "url": "shop.example:443", "protocolBinding": "GRPC", "protocolVersion": "1.0",
    }));
    let flow = json!({"tokenUrl": "https://id.example/token", "scopes": {"read": "Read"}});
    card["securitySchemes"] = json!({
        "key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}},
        "oauth": {"oauth2SecurityScheme": {"flows": {"clientCredentials": flow}}},
    });
    card["securityRequirements"] = json!([{"schemes": {"oauth": {"list": ["read"]}}}]);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    card.pointer_mut(parent).unwrap()[key] = value.clone();
    run("check -", card.to_string())
}

const URL: &str = "/supportedInterfaces/0/url";
const GRPC_URL: &str = "/supportedInterfaces/1/url";
const VERSION: &str = "/supportedInterfaces/0/protocolVersion";

#[test]
fn what_makes_a_card_unusable_is_an_error() {
    let skill = &build_card("")["skills"][0];
    let schemas =
        json!({"schemas": [{"mediaType": "application/vnd.a+json", "schema": {"type": "text"}}]});
    for (pointer, value, message) in [
        ("/skills", json!([skill, skill]), "$.skills[1].id: an earlier skill has the same id"),
        ("/defaultInputModes", json!(["text"]), "$.defaultInputModes[0]: expected a media type"),
        (
            "/skills/0/outputModes",
            json!(["text/plain", "json"]),
            "outputModes[1]: expected a media type",
        ),
        (
            "/securityRequirements/0/schemes",
            json!({"missing": {}}),
            "schemes.missing: is not declared",
        ),
        (
            "/skills/0/securityRequirements",
            json!([{"schemes": {"missing": {}}}]),
            "is not declared",
        ),
        ("/securityRequirements", json!([{"oauth": ["read"]}]), "requires nothing"),
        (
            "/securitySchemes/key/apiKeySecurityScheme/location",
            json!("body"),
            "expected header, query",
        ),
        ("/securitySchemes/key/apiKeySecurityScheme/name", json!("X Key"), "the name of a header"),
        (
            "/securitySchemes/oauth/oauth2SecurityScheme/flows/clientCredentials/tokenUrl",
            json!("/token"),
            "tokenUrl: expected an absolute",
        ),
        ("/supportedInterfaces/0/protocolBinding", json!("REST"), "expected JSONRPC, HTTP+JSON"),
        ("/capabilities/extensions", json!([{"required": true}]), "uri: expected an absolute URI"),
        (
            "/capabilities/extensions",
            json!([{"uri": a2a_forge::skill::SCHEMAS_URI, "params": schemas}]),
            "schemas[0].schema: ",
        ),
        (URL, json!("/a2a"), "expected an absolute http or https URL"),
        (URL, json!("shop.example:443"), "expected an absolute http or https URL"),
        (URL, json!("http://0.0.0.0:8080/"), "wildcard"),
        (URL, json!("http://[::]/"), "wildcard"),
        (URL, json!("https://*.shop.example"), "wildcard"),
        (URL, json!("https://{tenant}.shop.example"), "placeholder"),
        (URL, json!("https://shop.example:99999"), "invalid host or port"),
        (URL, json!("https:///a2a"), "invalid host or port"),
        (URL, json!("https://user@shop.example"), "user name"),
        (GRPC_URL, json!("0.0.0.0:50051"), "wildcard"),
        (VERSION, json!("2025-06-18"), "is a date"),
        (VERSION, json!("2025.06"), "is a date"),
        (VERSION, json!("v1"), "major.minor"),
    ] {
        let run = check_edited_card(pointer, &value);
        assert!(run.exits(1).says(message).text().contains(", 1 error"), "{run:?}");
    }
}

#[test]
fn what_clients_can_work_with_is_a_warning() {
    for (pointer, value, message) in [
        (URL, json!("http://shop.example"), "has no TLS"),
        (VERSION, json!("1.0.0"), "has a patch number"),
        (VERSION, json!("2.1"), "is not a known version"),
        ("/iconUrl", json!("icon.png"), "expected an absolute URL"),
        ("/securityRequirements", json!([]), "clients send no credentials"),
        ("/securityRequirements/0/schemes/oauth/list", json!(["write"]), "flow does not list"),
    ] {
        assert!(
            check_edited_card(pointer, &value)
                .exits(0)
                .says(message)
                .text()
                .ends_with(", 1 warning")
        );
    }
}

#[test]
fn unusual_but_usable_values_pass() {
    for (pointer, value) in [
        (URL, json!("http://localhost:8080/a2a?tenant=a@b")),
        (URL, json!("http://[::1]:8080")),
        (URL, json!("HTTPS://bücher.example/")),
        (GRPC_URL, json!("https://shop.example")),
        (GRPC_URL, json!("[2001:db8::1]:50051")),
        (VERSION, json!("0.3")),
        ("/supportedInterfaces/0/protocolBinding", json!("https://bindings.example/websocket")),
        ("/defaultInputModes", json!(["*/*", "text/plain; charset=utf-8"])),
    ] {
        assert_eq!(check_edited_card(pointer, &value).exits(0).stderr, "");
    }
}
