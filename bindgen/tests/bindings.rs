//! What is rejected, and what a file's form does not change. `exchange/` compiles and runs the output.

use a2a_forge::skill::SCHEMAS_URI;
use a2a_forge_bindgen::{Builder, MAX_INPUT_BYTES, bindings};
use serde_json::{Value, json};

/// A card with one skill for each schema.
fn card(schemas: &[Value]) -> String {
    let mode = |at| format!("application/vnd.s{at}+json");
    let skill = |at| json!({"id": format!("s{at}"), "inputModes": [mode(at)]});
    let entry = |(at, schema)| json!({"mediaType": mode(at), "schema": schema});
    let params = json!({"schemas": Value::from_iter(schemas.iter().enumerate().map(entry))});
    let card = json!({
        "skills": Value::from_iter((0..schemas.len()).map(skill)),
        "capabilities": {"extensions": [{"uri": SCHEMAS_URI, "params": params}]},
    });
    format!("{card:#}")
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!({}), |inner, _| json!({"type": "array", "items": inner}))
}

#[test]
fn an_error_names_its_cause_and_location() {
    let remote = json!({"items": {"$ref": "https://example.com/s.json"}});
    for (card, expected) in [
        ("[]".to_owned(), "not an Agent Card"),
        ("{}".to_owned(), "the card has no skills"),
        (r#"{"skills":[{"id":"a"},{"id":"a"}]}"#.to_owned(), r#"two skills have the id "a""#),
        (card(&[json!(1)]), "params.schemas[0].schema: expected an object or a boolean"),
        (card(&[remote]), "params.schemas[0].schema: "),
        (card(&[json!({"$ref": "#"})]), "params.schemas[0].schema: "),
        (card(&[json!({"pattern": "((a{1000}){1000}){1000}"})]), "pattern"),
        (card(&[nested(120)]), "not an Agent Card"),
        (" ".repeat(MAX_INPUT_BYTES + 1), "larger than the limit of 16 MiB"),
    ] {
        let error = bindings(card.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_bad_schema_costs_only_its_own_skill_its_types() {
    let good = json!({"title": "Good", "type": "object", "properties": {"a": {"type": "string"}}});
    for (bad, cause, is_validated) in [
        (json!({"$ref": "https://example.com/s.json\ncargo::rustc-cfg=x"}), "not validated", false),
        (json!({"$ref": "#"}), "not validated", false),
        (nested(40), "more than 32 levels", true),
    ] {
        let bindings = Builder::new().card_json(card(&[bad, good.clone()])).build().unwrap();
        let [warning] = &bindings.warnings[..] else { panic!("{:?}", bindings.warnings) };
        assert!(warning.origin.ends_with("params.schemas[0].schema"), "{warning}");
        assert!(warning.message.contains(cause) && !warning.message.contains('\n'), "{warning}");
        let source = bindings.source;
        assert!(
            source.contains("S0Input(pub ::a2a_forge::Json)") && source.contains("struct Good")
        );
        assert_eq!(source.matches("fn input_schema").count(), 1 + usize::from(is_validated));
    }
}

#[test]
fn a_card_reaches_no_file_outside_the_schema_directories() {
    let directory = tempfile::tempdir().unwrap();
    let schemas = directory.path().join("schemas");
    std::fs::create_dir(&schemas).unwrap();
    std::fs::write(schemas.join("public.json"), r#"{"const": "public"}"#).unwrap();
    let secret = directory.path().join("secret.json");
    std::fs::write(&secret, r#"{"const": "secret"}"#).unwrap();
    let generate = |reference: &str| {
        Builder::new()
            .card_json(card(&[json!({"$ref": reference})]))
            .schema_directory(&schemas)
            .generate()
    };
    assert!(generate("https://example.com/v1/public.json").unwrap().contains("Public"));
    let absolute = format!("file://{}", secret.display());
    for reference in ["../secret.json", "%2e%2e/secret.json", "..%2Fsecret.json", &absolute] {
        let error = generate(reference).unwrap_err().to_string();
        assert!(error.contains("no local file has it"), "{reference}: {error}");
    }
}

#[test]
fn a_byte_order_mark_and_line_ends_change_nothing() {
    let clean = card(&[nested(32)]);
    let saved = format!("\u{feff}\r\n{}\r\n\r\n", clean.replace('\n', "\r\n"));
    assert_eq!(bindings(saved.as_bytes()).unwrap(), bindings(clean.as_bytes()).unwrap());
}

#[test]
fn definitions_are_shared_only_if_the_same_to_any_depth() {
    let tree = |leaf: &str| {
        json!({"type": "array", "items": {"$ref": "#/$defs/Tree"}, "$defs": {
            "Tree": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Tree"}, "node": {"$ref": "#/$defs/Node"}}},
            "Node": {"type": "object", "properties": {"leaf": {"$ref": "#/$defs/Leaf"}}},
            "Leaf": {"type": leaf},
        }})
    };
    let source = bindings(card(&["string", "string", "integer"].map(tree)).as_bytes()).unwrap();
    for expected in ["S0Input(pub Vec<Tree>)", "S1Input(pub Vec<Tree>)", "S2Input(pub Vec<Tree2>)"]
    {
        assert!(source.contains(expected), "no {expected} in {source}");
    }
}

#[test]
fn names_in_any_script_are_spelled_in_ascii() {
    let properties = json!({"größe": {"enum": ["cafe\u{301}", "чай"]}, "名": {"type": "string"}});
    let card = card(&[json!({"title": "Überweisung", "type": "object", "properties": properties})]);
    let source = bindings(card.as_bytes()).unwrap();
    for expected in
        ["struct Uberweisung ", "pub grosse:", "\"größe\"", "Cafe,", "Chai,", "pub ming:"]
    {
        assert!(source.contains(expected), "no {expected} in {source}");
    }
}

#[test]
fn the_builder_names_files_and_its_own_misuse() {
    let directory = tempfile::tempdir().unwrap();
    let [path, schema, bad] =
        ["card.json", "schema.json", "bad.json"].map(|n| directory.path().join(n));
    std::fs::write(&path, card(&[json!({})])).unwrap();
    std::fs::write(&schema, "{}").unwrap();
    std::fs::write(&bad, r#"{"type": 1}"#).unwrap();
    let builder = || Builder::new().card(&path);

    let renamed = builder().crate_path("::forge").generate().unwrap();
    assert!(renamed.contains("::forge::exact") && !renamed.contains("a2a_forge"), "{renamed}");
    for (builder, expected) in [
        (Builder::new(), "nothing to generate"),
        (builder().card("missing.json"), "missing.json: "),
        (builder().card(&schema), "schema.json: the card has no skills"),
        (
            builder().extension("A", "urn:a", &bad),
            "bad.json: expected JSON Schema type names at #/type",
        ),
        (
            builder().extension("A", "urn:a", &schema).extension("A", "urn:b", &schema),
            "two extensions",
        ),
        (builder().schema("a/typo+json", &schema), "no skill has a typed payload"),
        (builder().input_schema("typo", &schema), r#"no skill has the id "typo""#),
        (builder().input_schema("s0", &bad), "bad.json: "),
        (builder().schema_directory("missing"), "missing: "),
        (builder().map_definition("Typo", "u8"), r#"definition named "Typo""#),
        (builder().derive_for("Typo", "Eq"), r#"no payload type is named "Typo""#),
        (builder().derive("not a path"), "not the path of a derive"),
        (builder().crate_path("a2a-forge"), "not the path of a crate"),
    ] {
        let error = builder.generate().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
