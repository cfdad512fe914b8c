//! Reading the typed-skill extension from other people's cards.

use a2a_forge::skill::{Faults, SCHEMAS_URI, TypedSkills};
use a2a_forge::v1::AgentCard;
use serde_json::{Value, json};

const HINTS_URI: &str = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";
const PARAMS: &str = "/capabilities/extensions/0/params";

fn card() -> Value {
    json!({
        "defaultInputModes": ["a/other"],
        "skills": [{"id": "one", "inputModes": ["a/in"], "outputModes": ["a/out"]}, {"id": "two"}],
        "capabilities": {"extensions": [{"uri": SCHEMAS_URI, "params": {
            "schemas": [
                {"mediaType": "a/in", "schema": {"type": "object"}},
                {"mediaType": "a/out", "url": "https://example.com/s.json", "digest": "sha256-x"},
                {"mediaType": "a/other", "schema": true},
                {"mediaType": "a/spare", "schema": true},
            ],
            "skills": [
                {"skillId": "one", "canonicalInputMode": "A/In", "canonicalOutputMode": "a/out"},
                {"skillId": "two", "canonicalInputMode": "a/other"},
            ],
        }}]},
    })
}

fn read(card: &Value) -> Result<TypedSkills, Faults> {
    TypedSkills::from_card(&AgentCard::from_json(card.to_string()).unwrap())
}

#[test]
fn both_drafts_say_the_same() {
    let mut card = card();
    let first = read(&card).unwrap();
    assert_eq!(first.skill("one").unwrap().output_mode.as_deref(), Some("a/out"));
    assert_eq!(first.schema("A/IN; v=1").unwrap().media_type, "a/in");

    let extensions = card["capabilities"]["extensions"].as_array_mut().unwrap();
    let skills = extensions[0]["params"]["skills"].clone();
    extensions.push(json!({"uri": HINTS_URI, "params": {"skills": skills}}));
    assert_eq!(read(&card).unwrap(), first);
    card.pointer_mut(PARAMS).unwrap().as_object_mut().unwrap().remove("skills");
    assert_eq!(read(&card).unwrap(), first);
}

#[test]
fn each_broken_rule_is_named_with_its_path() {
    let one = json!({"skillId": "one", "canonicalInputMode": "a/in"});
    for (pointer, value, expected) in [
        ("/schemas", Value::Null, "schemas: is required"),
        ("/schemas/3", json!(1), "schemas[3]: expected an object"),
        ("/schemas/3/mediaType", json!(1), "schemas[3].mediaType: expected a string"),
        ("/schemas/3/mediaType", json!("a/*"), "schemas[3].mediaType: expected a media type"),
        ("/schemas/3/mediaType", json!("A/IN;v=1"), "schemas[3].mediaType: an earlier schema"),
        ("/schemas/3/schema", Value::Null, "schemas[3]: expected exactly one"),
        ("/schemas/3/schema", json!("object"), "schemas[3].schema: expected an object"),
        ("/schemas/1/url", json!("http://example.com"), "schemas[1].url: expected an https URL"),
        ("/schemas/2/mediaType", json!("a/b"), "skills[1].canonicalInputMode: has no entry"),
        ("/skills", json!({}), "skills: expected an array"),
        ("/skills/1/skillId", json!("three"), "skills[1].skillId: the card has no skill"),
        ("/skills/1", one, "skills[1].skillId: an earlier entry"),
        (
            "/skills/0/canonicalOutputMode",
            json!("a/spare"),
            "skills[0].canonicalOutputMode: is not",
        ),
        ("/skills/1/canonicalInputMode", json!("a/in"), "skills[1].canonicalInputMode: an earlier"),
    ] {
        let mut card = card();
        *card.pointer_mut(&format!("{PARAMS}{pointer}")).unwrap() = value;
        let faults = read(&card).unwrap_err().to_string();
        assert!(
            faults.contains(&format!("$.capabilities.extensions[0].params.{expected}")),
            "{faults}"
        );
    }
}

#[test]
fn advice_that_is_not_followed_is_a_warning() {
    let mut card = card();
    card["capabilities"]["extensions"][0]["required"] = true.into();
    card.pointer_mut(PARAMS).unwrap()["schemas"][3]["mediaType"] = "application/json".into();
    let typed = read(&card).unwrap();
    let paths: Vec<_> = typed.warnings().iter().map(|warning| warning.path.to_string()).collect();
    let extension = "$.capabilities.extensions[0]";
    assert_eq!(
        paths,
        [".required", ".params.schemas[3].mediaType"].map(|at| format!("{extension}{at}"))
    );
}
