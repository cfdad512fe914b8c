//! Cards as lists of tools.

use a2a_forge::skill::SCHEMAS_URI;
use serde_json::{Value, json};

use crate::calls::scripted;
use crate::firm::Firm;
use crate::host::Bridge;
use crate::support::{ALICE, Log};

fn reply(_: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Fine."}]}})
}

async fn tools(bridge: &Bridge) -> Vec<Value> {
    bridge.host(ALICE, &[]).request("tools/list", json!({})).await["tools"]
        .as_array()
        .unwrap()
        .clone()
}

/// The input schema of the tool for a skill that publishes `schema`.
async fn typed(schema: Value) -> (Value, Bridge, Log) {
    let mode = "application/vnd.odd.v1+json";
    let params = json!({
        "schemas": [{"mediaType": mode, "schema": schema}],
        "skills": [{"skillId": "act", "canonicalInputMode": mode}],
    });
    let extensions = json!([{"uri": SCHEMAS_URI, "params": params}]);
    let card = json!({"defaultInputModes": [mode], "capabilities": {"extensions": extensions}});
    let (table, log) = scripted(card, reply).await;
    let bridge = Bridge::start(&table).await;
    (tools(&bridge).await[0]["inputSchema"].take(), bridge, log)
}

fn keys(object: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}

#[tokio::test]
async fn a_skill_has_its_published_schemas_or_takes_text() {
    let listed = tools(&Bridge::start(&Firm::start().await.table()).await).await;
    let [act, review, own] = &listed[..] else { panic!("{listed:?}") };
    assert_eq!(keys(&act["inputSchema"]["properties"]), ["follow_up", "request_key", "text"]);
    assert!(
        act["description"].as_str().unwrap().ends_with("Does what its text says.\nExample: hello")
    );
    assert_eq!(act.get("outputSchema"), None);
    assert_eq!(keys(&review["inputSchema"]["properties"]), ["follow_up", "pages", "request_key"]);
    assert_eq!(review["inputSchema"]["required"], json!(["pages"]));
    assert_eq!(review["outputSchema"]["required"], json!(["risks"]));
    assert_eq!(own["name"], "continue_task");
}

#[tokio::test]
async fn a_payload_that_is_no_plain_object_is_one_argument() {
    let tree = json!({"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/leaf"}]},
        "$defs": {"leaf": {"type": "integer"}}});
    let (schema, bridge, log) = typed(tree).await;
    for choice in schema["properties"]["input"]["items"]["anyOf"].as_array().unwrap() {
        let target = schema.pointer(&choice["$ref"].as_str().unwrap()[1..]).unwrap();
        assert!(target["type"] == "array" || target["type"] == "integer");
    }
    bridge.host(ALICE, &[]).call("act", json!({"input": [1, [2]]})).await;
    assert_eq!(
        log.calls("Send")[0].json()["params"]["message"]["parts"][0]["data"],
        json!([1, [2]])
    );
}

#[tokio::test]
async fn a_schema_keeps_its_dialect_and_its_values_and_asks_for_no_header() {
    const DIALECT: &str = "http://json-schema.org/draft-07/schema#";
    let sample = json!({"$ref": "#/a", "x-mcp-header": "A"});
    let item = |region| json!({"default": sample, "properties": {"x-mcp-header": region}});
    let marked = item(json!({"type": "string", "x-mcp-header": "Region"}));
    let (schema, ..) = typed(json!({"$schema": DIALECT, "type": "array", "items": [marked]})).await;
    assert_eq!(schema["$schema"], DIALECT);
    assert_eq!(schema["properties"]["input"]["items"], json!([item(json!({"type": "string"}))]));
}

#[tokio::test]
async fn the_bridges_arguments_give_way_to_the_skills() {
    let own = json!({"type": "object", "properties": {"request_key": {"type": "integer"}}});
    let (schema, bridge, log) = typed(own).await;
    assert_eq!(keys(&schema["properties"]), ["_request_key", "follow_up", "request_key"]);
    bridge.host(ALICE, &[]).call("act", json!({"request_key": 1, "_request_key": "k"})).await;
    let sent = log.calls("Send")[0].json();
    assert_eq!(sent["params"]["message"]["parts"][0]["data"], json!({"request_key": 1}));
}

#[tokio::test]
async fn a_schema_that_points_elsewhere_or_is_huge_is_not_offered() {
    let remote = json!({"type": "object", "properties": {"a": {"$ref": "https://else.example/a"}}});
    for published in [remote, json!({"type": "object", "description": "x".repeat(70_000)})] {
        assert_eq!(keys(&typed(published).await.0["properties"]["input"]), ["description"]);
    }
}

#[tokio::test]
async fn names_are_distinct_and_fit_any_host_whatever_the_cards_say() {
    let mut random = fastrand::Rng::with_seed(8);
    let pieces = ["a", "-", "_", " ", "é", "continue_task", &"long".repeat(20)];
    let mut id =
        || (0..random.usize(..4)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>();
    let skills: Vec<_> = (0..200).map(|_| json!({"id": id()})).collect();
    let (table, _) = scripted(json!({"skills": skills}), reply).await;
    for (config, count) in [(table.clone(), 201), (table + &Firm::start().await.table(), 203)] {
        let listed = tools(&Bridge::start(&config).await).await;
        let names: std::collections::HashSet<_> =
            listed.iter().map(|it| it["name"].as_str().unwrap()).collect();
        assert_eq!((names.len(), names.contains("legal_review")), (count, count == 203));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        assert!(
            names.iter().all(|name| (1..=64).contains(&name.len()) && name.bytes().all(is_plain))
        );
    }
}
