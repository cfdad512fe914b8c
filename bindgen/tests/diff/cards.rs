//! Changes to the parts of a card other than its schemas.

use a2a_forge_bindgen::diff::DiffError;
use serde_json::{Value, json};

use crate::{INPUT_MODE, build_card, compare_cards};

/// The base card, with each member at a JSON pointer set to a value.
fn edit_card(edits: &[(&str, Value)]) -> Value {
    let mut card = build_card(&json!({"type": "object"}), &json!({"type": "object"}));
    let oauth = json!({"flows": {"clientCredentials": {"tokenUrl": "https://id.example/token"}}});
    card["securitySchemes"] = json!({
        "bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}},
        "token": {"httpAuthSecurityScheme": {"scheme": "bearer", "description": "Another name"}},
        "oauth": {"oauth2SecurityScheme": oauth},
    });
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match card.pointer_mut(parent).unwrap() {
            Value::Array(items) => items.push(value.clone()),
            object => object[key] = value.clone(),
        }
    }
    card
}

#[track_caller]
fn assert_kinds(old: &[(&str, Value)], new: &[(&str, Value)], expected: &[&str]) {
    let changes = compare_cards(&edit_card(old), &edit_card(new)).unwrap();
    let kinds: Vec<_> = changes.iter().map(|change| change.kind.name()).collect();
    assert_eq!(kinds, expected, "{old:?} to {new:?}: {changes:?}");
}

fn build_interface(binding: &str, version: &str) -> Value {
    json!({"url": "https://other.example", "protocolBinding": binding, "protocolVersion": version})
}

fn require(scheme: &str, scopes: &[&str]) -> Value {
    json!({"schemes": {scheme: {"list": scopes}}})
}

#[test]
fn removing_an_offer_breaks_callers_and_adding_it_does_not() {
    for (pointer, value, kind) in [
        ("/skills/-", json!({"id": "refund"}), "skill-removed"),
        ("/supportedInterfaces/-", build_interface("GRPC", "1.0"), "interface-removed"),
        ("/supportedInterfaces/-", build_interface("JSONRPC", "0.3"), "protocol-version-removed"),
        ("/defaultInputModes/-", json!("image/png"), "mode-removed"),
        ("/skills/0/inputModes/-", json!("image/png"), "mode-removed"),
        ("/skills/0/outputModes/-", json!("image/png"), "mode-removed"),
        ("/capabilities/pushNotifications", json!(true), "capability-removed"),
        ("/capabilities/extendedAgentCard", json!(true), "capability-removed"),
        ("/capabilities/extensions/-", json!({"uri": "urn:trace"}), "capability-removed"),
    ] {
        let edits = [(pointer, value)];
        assert_kinds(&edits, &[], &[kind]);
        assert_kinds(&[], &edits, &[]);
    }
}

#[test]
fn adding_a_requirement_breaks_callers_and_removing_it_does_not() {
    const AGENT: &str = "/securityRequirements";
    const SKILL: &str = "/skills/0/securityRequirements";
    let oauth = |pointer, scopes| (pointer, json!([require("oauth", scopes)]));
    let either = json!([require("oauth", &[]), require("bearer", &[])]);
    let both = json!([{"schemes": {"oauth": {}, "bearer": {}}}]);
    let extension = json!({"uri": "urn:pay", "required": true});
    for (lenient, strict, kind) in [
        (vec![], vec![oauth(AGENT, &[])], "authentication-added"),
        (vec![], vec![oauth(SKILL, &[])], "authentication-added"),
        (vec![(AGENT, either)], vec![oauth(AGENT, &[])], "authentication-added"),
        (vec![oauth(AGENT, &[])], vec![(AGENT, both)], "authentication-added"),
        (vec![oauth(AGENT, &["read"])], vec![oauth(AGENT, &["read", "write"])], "scope-added"),
        (vec![oauth(AGENT, &[])], vec![oauth(AGENT, &[]), oauth(SKILL, &["write"])], "scope-added"),
        (vec![], vec![("/capabilities/extensions/-", extension)], "extension-required"),
    ] {
        assert_kinds(&lenient, &strict, &[kind]);
        assert_kinds(&strict, &lenient, &[]);
    }
    let moved = (
        "/securitySchemes/oauth/oauth2SecurityScheme/flows/clientCredentials/tokenUrl",
        json!("https://b.example"),
    );
    assert_kinds(&[oauth(AGENT, &[])], &[oauth(AGENT, &[]), moved], &["authentication-added"]);
    assert_kinds(&[oauth(AGENT, &["read"])], &[oauth(SKILL, &["read"])], &[]);
    assert_kinds(
        &[(AGENT, json!([require("bearer", &[])]))],
        &[(AGENT, json!([require("token", &[])]))],
        &[],
    );
}

#[test]
fn text_urls_and_wider_modes_are_no_change() {
    let edits = [
        ("/description", json!("New")),
        ("/skills/0/tags", json!(["new"])),
        ("/supportedInterfaces", json!([build_interface("JSONRPC", "1.0.1")])),
        ("/defaultInputModes", json!(["Text/*"])),
        ("/capabilities/extensions/0/params/schemas/0/schema/title", json!("New")),
    ];
    assert_kinds(&[], &edits, &[]);
}

#[test]
fn a_schema_that_appears_disappears_or_moves_is_compared() {
    let untyped = [("/capabilities/extensions", json!([]))];
    assert_kinds(&untyped, &[], &["input-narrowed"]);
    assert_kinds(&[], &untyped, &["output-widened"]);
    let remote = |url| {
        let [schema, location] = ["schema", "url"]
            .map(|key| &*format!("/capabilities/extensions/0/params/schemas/0/{key}").leak());
        [(schema, Value::Null), (location, json!(url))]
    };
    assert_kinds(&remote("https://shop.example/1"), &remote("https://shop.example/1"), &[]);
    assert_kinds(
        &remote("https://shop.example/1"),
        &remote("https://shop.example/2"),
        &["undecided"],
    );
}

#[test]
fn plain_json_callers_get_the_new_canonical_schema() {
    const NEXT_MODE: &str = "application/vnd.order.v2+json";
    let next_version = |modes: &[&str]| {
        let entry = json!({"mediaType": NEXT_MODE, "schema": {"required": ["id"]}});
        [
            ("/capabilities/extensions/0/params/schemas/-", entry),
            ("/capabilities/extensions/0/params/skills/0/canonicalInputMode", json!(NEXT_MODE)),
            ("/skills/0/inputModes", json!(modes)),
        ]
    };
    assert_kinds(
        &[],
        &next_version(&[NEXT_MODE, INPUT_MODE, "application/json"]),
        &["input-narrowed"],
    );
    assert_kinds(
        &[("/skills/0/inputModes", json!([INPUT_MODE]))],
        &next_version(&[NEXT_MODE, INPUT_MODE]),
        &[],
    );
}

#[test]
fn a_duplicate_skill_id_is_an_error() {
    let error =
        compare_cards(&edit_card(&[]), &edit_card(&[("/skills/-", json!({"id": "order"}))]));
    assert_eq!(
        error,
        Err(DiffError::InvalidNewCard(r#"$.skills[1].id: duplicate skill id "order""#.into()))
    );
}
