//! Schemas that have no types get an error that names the location, and never a panic.

use a2a_forge_codegen::json_schema::{ModelBuilder, Root};
use serde_json::{Value, json};

fn add(schema: &Value) -> Result<Root, String> {
    ModelBuilder::default().add_schema("Root", schema).map_err(|error| error.to_string())
}

/// `count` definitions, each made from a reference to the next, and then a string.
fn build_chain(count: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut schema =
        json!({"$ref": "#/$defs/d0", "$defs": {format!("d{count}"): {"type": "string"}}});
    for index in 0..count {
        let next = json!({"$ref": format!("#/$defs/d{}", index + 1)});
        schema["$defs"][format!("d{index}")] = link(next);
    }
    schema
}

#[test]
fn errors_have_their_location() {
    for (schema, cause, location) in [
        (json!(3), "expected a schema", "#"),
        (json!({"properties": {"a/b": 3}}), "expected a schema", "#/properties/a~1b"),
        (json!({"type": "text"}), "expected JSON Schema type names", "#/type"),
        (json!({"required": [1]}), "expected strings under `required`", "#"),
        (json!({"$ref": "#/nowhere"}), "/nowhere", "#/$ref"),
        (json!({"items": {"$ref": "https://example.com/other.json"}}), "other.json", "#"),
        (json!({"anyOf": [{"$ref": "#"}, {"type": "string"}]}), "refers to itself", "#"),
    ] {
        let error = add(&schema).unwrap_err();
        assert!(error.contains(cause) && error.ends_with(&format!(" at {location}")), "{error}");
    }
}

#[test]
fn limits_hold() {
    let deep = (0..100).fold(json!({}), |inner, _| json!({"items": inner}));
    let holding = |next| json!({"type": "object", "properties": {"next": next}});
    let two = json!({"anyOf": [{"type": "string"}, {"type": "integer"}]});
    let doubling = json!({"allOf": vec![json!({"anyOf": [two, two]}); 30]});
    for (schema, expected) in [
        (deep, "48 levels of nesting"),
        (build_chain(5_000, |next| next), "32 levels of nested types"),
        (build_chain(5_000, holding), "32 levels of nested types"),
        (doubling, "more than"),
    ] {
        let error = add(&schema).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_untyped_part_is_a_warning() {
    let variants =
        (0..300).map(|index| json!({"type": "object", "required": [format!("p{index}")]}));
    for (part, expected) in [
        (json!({"oneOf": Value::from_iter(variants)}), "more than 256 alternatives"),
        (json!({"properties": {"a": {}}}), "without `type`"),
        (json!({"anyOf": [{"type": "string"}, {}]}), "allows any value"),
        (json!({"type": "array", "prefixItems": [{"type": "string"}]}), "no fixed length"),
        (json!({"type": "object", "patternProperties": {"^a": {}}}), "matches no pattern"),
        (json!({"not": {"type": "string"}}), "describe no type"),
        (json!({"$dynamicRef": "#"}), "dynamic reference"),
    ] {
        let root = add(&json!({"type": "object", "properties": {"part": part}})).unwrap();
        let [warning] = &root.warnings[..] else { panic!("{:?}", root.warnings) };
        assert!(warning.to_string().contains(expected), "{warning}");
        assert_eq!(warning.location, "#/properties/part");
    }
}
