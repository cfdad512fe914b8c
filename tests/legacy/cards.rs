use a2a_forge::legacy::{self, types};
use a2a_forge::v1::*;
use serde_json::{Value, json};

use crate::{downgrades, new, parse, paths, same, upgrades};

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn card(more: Value) -> Value {
    let common = json!({
        "name": "Ledger", "description": "Keeps books.", "version": "2",
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
    });
    merged(common, more)
}

fn skill(more: Value) -> Value {
    merged(json!({"id": "post", "name": "Post", "description": "Posts.", "tags": ["books"]}), more)
}

fn interface(url: &str, binding: &str, version: &str) -> Value {
    json!({"url": url, "protocolBinding": binding, "protocolVersion": version})
}

fn full_card() -> Value {
    let requirements = json!([{"schemes": {"key": {"list": ["write"]}}}]);
    card(json!({
        "supportedInterfaces": [interface("a", "JSONRPC", "0.3"), interface("b", "GRPC", "0.3")],
        "capabilities": {"streaming": true, "extendedAgentCard": true},
        "securitySchemes": {"key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}}},
        "securityRequirements": requirements,
        "skills": [skill(json!({"securityRequirements": requirements}))],
    }))
}

#[test]
fn a_card_crosses() {
    let old = card(json!({
        "url": "a", "preferredTransport": "JSONRPC", "protocolVersion": "0.3.0",
        "additionalInterfaces": [{"url": "a", "transport": "JSONRPC"}, {"url": "b", "transport": "GRPC"}],
        "capabilities": {"streaming": true}, "supportsAuthenticatedExtendedCard": true,
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "security": [{"key": ["write"]}],
        "skills": [skill(json!({"security": [{"key": ["write"]}]}))],
    }));
    same::<AgentCard>(old, full_card());
}

#[test]
fn a_sparse_card_becomes_valid_and_says_what_was_assumed() {
    let old = json!({
        "name": "Ledger", "version": "2", "url": "a", "provider": {"organization": "Acme"},
        "skills": [{"id": "post", "tags": []}],
    });
    let converted = legacy::from_json::<AgentCard>(old.to_string()).unwrap();
    converted.value.validate().unwrap();
    assert_eq!(converted.value.supported_interfaces, [new(&interface("a", "JSONRPC", "0.3"))]);
    let in_skill = ["$.skills[0].name", "$.skills[0].description", "$.skills[0].tags"];
    let in_card = ["$.provider", "$.description", "$.defaultInputModes", "$.defaultOutputModes"];
    assert_eq!(paths(&converted.losses), [&in_skill[..], &in_card].concat());
}

#[test]
fn capabilities_as_a_list_are_reported() {
    let old = card(json!({"url": "a", "capabilities": ["chat"], "skills": [skill(json!({}))]}));
    let converted = legacy::from_json::<AgentCard>(old.to_string()).unwrap();
    converted.value.validate().unwrap();
    assert_eq!(paths(&converted.losses), ["$.capabilities"]);
}

#[test]
fn old_clients_are_sent_to_the_interface_that_speaks_their_version() {
    let mut card: AgentCard = new(&full_card());
    card.supported_interfaces[0].protocol_version = "1.0".into();
    let old = legacy::to_typed::<types::AgentCard>(&card).unwrap();
    assert_eq!(old.value.url, "b");
    assert_eq!(paths(&old.losses), ["$.supportedInterfaces[0]"]);

    card.supported_interfaces.truncate(1);
    let old = legacy::to_typed::<types::AgentCard>(&card).unwrap();
    assert_eq!((&*old.value.url, &*old.value.protocol_version), ("a", "0.3.0"));
    assert_eq!(paths(&old.losses), ["$.supportedInterfaces[0].protocolVersion"]);

    card.supported_interfaces.clear();
    let error = legacy::to_json(&card).unwrap_err().to_string();
    assert!(error.starts_with("$.supportedInterfaces: "), "{error}");
}

#[test]
fn both_generations_read_the_dual_card() {
    let mut card: AgentCard = new(&full_card());
    card.supported_interfaces.insert(0, new(&interface("a", "JSONRPC", "1.0")));
    let dual = legacy::dual_card(&card).unwrap().value;
    assert_eq!(legacy::dual_card(&dual).unwrap().value, dual);
    let json = dual.to_json();

    let old: types::AgentCard = serde_json::from_slice(&json).unwrap();
    assert_eq!((&*old.url, old.supports_authenticated_extended_card), ("a", Some(true)));
    assert_eq!(parse(&json)["skills"][0]["security"], json!([{"key": ["write"]}]));

    let read = AgentCard::from_json(&json).unwrap();
    assert_eq!(read.supported_interfaces, card.supported_interfaces);
    assert_eq!(
        read.security_schemes.get("key").unwrap().scheme,
        card.security_schemes.get("key").unwrap().scheme
    );
    upgrades::<AgentCard>(&parse(&json), &parse(&card.to_json()), &[]);
}

#[test]
fn oauth_has_one_flow_in_1_0_and_no_device_code_in_0_3() {
    let flow = json!({"tokenUrl": "t", "scopes": {}});
    upgrades::<SecurityScheme>(
        &json!({"type": "oauth2", "flows": {"password": flow, "clientCredentials": flow}}),
        &json!({"oauth2SecurityScheme": {"flows": {"clientCredentials": flow}}}),
        &["$.flows.password"],
    );
    downgrades::<SecurityScheme>(
        &json!({"oauth2SecurityScheme": {"flows": {"deviceCode": flow}}}),
        &json!({"type": "oauth2", "flows": {}}),
        &["$.oauth2SecurityScheme.flows.deviceCode"],
    );
}

#[test]
fn a_requirement_outlives_a_scheme_that_cannot_cross() {
    let old = json!({"securitySchemes": {"x": {"type": "magic"}}, "security": [{"x": []}]});
    let converted = legacy::from_json::<AgentCard>(card(old).to_string()).unwrap();
    assert_eq!(paths(&converted.losses), ["$.securitySchemes.x"]);
    assert!(converted.value.security_requirements[0].schemes.contains_key("x"));
}
