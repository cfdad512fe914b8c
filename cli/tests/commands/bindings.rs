use serde_json::{Value, json};

use crate::run;

const ORDER: &str = "application/vnd.order.v1+json";

fn card(schema: Value, input_mode: &str) -> String {
    let params = json!({
        "schemas": [{"mediaType": ORDER, "schema": schema}],
        "skills": [{"skillId": "place-order", "canonicalInputMode": input_mode}],
    });
    let card = json!({
        "capabilities": {"extensions": [{"uri": a2a_forge::skill::SCHEMAS_URI, "params": params}]},
        "skills": [{"id": "place-order", "description": "Orders.\u{1b}[2J", "inputModes": [ORDER]}],
    });
    card.to_string()
}

#[test]
fn a_typed_skill_gets_its_types_and_its_call() {
    let schema = json!({"type": "object", "properties": {"itemCount": {"type": "integer"}}});
    let card = card(schema, ORDER);
    let printed = run("bindings -", &card);
    let source = printed.exits(0).text();
    assert!(source.contains("pub struct PlaceOrder") && source.contains("item_count"), "{source}");
    assert!(!source.contains('\x1b'));
    assert_eq!(run("bindings -", format!("\u{feff}{card}\r\n")), printed);
}

#[test]
fn a_card_without_bindings_gets_the_reason() {
    let remote = card(json!({"$ref": "https://example.com/order.json"}), ORDER);
    assert_eq!(run("bindings -", remote).exits(1).says("example.com/order.json").text(), "");
    let unpublished = card(json!({}), "application/vnd.other+json");
    run("bindings -", unpublished).exits(1).says("input:1:").says(".canonicalInputMode: ");
    run("bindings -", "{\n\"skills\": 1}").exits(1).says(":2:11: error: $.skills: ");
    run("bindings -", "{}").exits(1).says("no skills");
}

#[test]
fn a_local_schema_is_attached_to_a_skill() {
    let directory = tempfile::tempdir().unwrap();
    let schema = directory.path().join("booking.json");
    let properties = json!({"id": {"type": "string", "format": "uuid"}, "rest": {"not": {}}});
    let booking = json!({"title": "Booking", "type": "object", "properties": properties});
    std::fs::write(&schema, format!("\u{feff}{booking}\r\n")).unwrap();
    let card = r#"{"skills": [{"id": "book"}]}"#;
    let options = "--map-format uuid=::uuid::Uuid --derive Booking=Eq";
    let printed =
        run(&format!("bindings - {options} --input-schema book={}", schema.display()), card);
    let source = printed.exits(0).says("warning: ").says("#/properties/rest").text();
    for expected in ["type Input = Booking;", "pub id: Option<::uuid::Uuid>", "Default, Eq)]"] {
        assert!(source.contains(expected), "no {expected} in {source}");
    }
    run(&format!("bindings - --input-schema typo={}", schema.display()), card)
        .exits(2)
        .says("typo");
    run("bindings - --input-schema book=missing.json", card).exits(2).says("missing.json");
}
