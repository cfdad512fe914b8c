//! Both directions validate payloads against the schemas that they publish.

use a2a_forge::skill::{SCHEMAS_URI, Schema};
use a2a_forge::v1::{ErrorKind, Message, Part, TaskState};
use serde_json::{Value, json};

use crate::agent::send;
use crate::calls::scripted;
use crate::host::{Bridge, complaint, said};
use crate::outcomes::build_message;
use crate::servers::{MockServer, connect_agent};
use crate::support::{ALICE, Log};

fn build_order_schema() -> Value {
    json!({"type": "object", "required": ["quantity"], "additionalProperties": false,
        "properties": {"quantity": {"type": "integer", "minimum": 1}}})
}

fn build_bad_schemas() -> Vec<Value> {
    let doubling = (0..40).map(|index| {
        let next = json!({"$ref": format!("#/$defs/d{}", index + 1)});
        (format!("d{index}"), json!({"allOf": [next, next]}))
    });
    let definitions = Value::from_iter(doubling.chain([("d40".into(), json!({}))]));
    vec![
        json!(42),
        Value::Null,
        json!({"type": "objekt"}),
        json!({"type": "object", "$ref": "#"}),
        json!({"type": "object", "$ref": "#/$defs/d0", "$defs": definitions}),
        json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/absent"}}}),
        json!({"type": "object", "properties": {"a": {"pattern": "((a{999}){999}){999}"}}}),
    ]
}

/// An agent that replies with `parts`. Its skill `sN` has `schemas[N]` as input and output.
async fn start_typed_agent(schemas: &[Value], parts: Value) -> (Bridge, Log) {
    let (mut entries, mut modes, mut skills) = (Vec::new(), Vec::new(), Vec::new());
    for (index, schema) in schemas.iter().enumerate() {
        let (id, mode) = (format!("s{index}"), format!("application/vnd.s{index}.v1+json"));
        entries.push(json!({"mediaType": mode, "schema": schema}));
        modes.push(json!({"skillId": id, "canonicalInputMode": mode, "canonicalOutputMode": mode}));
        skills.push(json!({"id": id, "inputModes": [mode], "outputModes": [mode]}));
    }
    let extension = json!({"uri": SCHEMAS_URI, "params": {"schemas": entries, "skills": modes}});
    let card = json!({"skills": skills, "capabilities": {"extensions": [extension]}});
    let (table, log) =
        scripted(card, move |_| json!({"message": build_message(parts.clone())})).await;
    (Bridge::start(&table).await, log)
}

#[tokio::test]
async fn the_agent_gets_exactly_the_arguments_that_match_the_listed_schema() {
    let (bridge, log) =
        start_typed_agent(&[build_order_schema()], json!([{"data": {"quantity": 1}}])).await;
    let host = bridge.host(ALICE, &[]);
    let listed = host.request("tools/list", json!({})).await;
    let listed = Schema::new(&listed["tools"][0]["inputSchema"]).unwrap();
    let values = [json!(-5000), json!(0), json!(1), json!(2.5), json!(7), json!("1"), json!([1])];
    let (mut random, mut valid_count) = (fastrand::Rng::with_seed(13), 0);
    for _ in 0..60 {
        let keys = ["quantity", "quantity", "quantity", "colour"];
        let mut build_member =
            || (*random.choice(&keys).unwrap(), random.choice(&values).unwrap().clone());
        let arguments = Value::from_iter([build_member(), build_member()]);
        let is_valid = listed.validate(&arguments.to_string()).is_ok();
        valid_count += usize::from(is_valid);
        assert_eq!(host.call("s0", arguments.clone()).await["isError"], !is_valid, "{arguments}");
    }
    assert!(valid_count > 0 && log.calls("Send").len() == valid_count, "{valid_count}");
    let rejected = host.call("s0", json!({"quantity": -5000})).await;
    assert!(
        complaint(&rejected).contains("$.quantity") && complaint(&rejected).ends_with("(minimum)")
    );
}

#[tokio::test]
async fn a_schema_that_is_too_large_to_list_is_still_enforced() {
    let mut schema = build_order_schema();
    schema["description"] = "x".repeat(70_000).into();
    let (bridge, _) = start_typed_agent(&[schema], json!([{"data": {"quantity": 0}}])).await;
    let host = bridge.host(ALICE, &[]);
    assert!(
        complaint(&host.call("s0", json!({"input": {"quantity": 0}})).await).contains("(minimum)")
    );
    assert!(
        complaint(&host.call("s0", json!({"input": {"quantity": 1}})).await).contains("violates")
    );
}

#[tokio::test]
async fn output_that_violates_its_schema_is_an_error_that_keeps_the_content() {
    let typed = |quantity: i32| json!({"data": {"quantity": quantity}, "mediaType": "application/vnd.s0.v1+json"});
    for (parts, expected) in [
        (
            json!([typed(0)]),
            r#"(minimum)
{"quantity":0}"#,
        ),
        (json!([typed(1), typed(0)]), "(minimum)"),
        (json!([{"data": {"amount": 1}}]), r#"{"amount":1}"#),
        (json!([{"text": "One."}]), "no data part of the type application/vnd.s0.v1+json\nOne."),
    ] {
        let (bridge, _) = start_typed_agent(&[build_order_schema()], parts).await;
        let result = bridge.host(ALICE, &[]).call("s0", json!({"quantity": 1})).await;
        assert!(complaint(&result).contains("violates the schema"), "{result}");
        assert!(
            said(&result).contains(expected) && result.get("structuredContent").is_none(),
            "{result}"
        );
    }
}

#[tokio::test]
async fn output_that_is_not_an_object_is_validated_for_a_host_of_2025_11_25() {
    for (output, is_error) in [(json!([1]), false), (json!([]), true)] {
        let schemas = [json!({"type": "array", "minItems": 1})];
        let (bridge, _) = start_typed_agent(&schemas, json!([{"data": output}])).await;
        let mut host = bridge.classic(&[]).await;
        assert_eq!(
            host.request("tools/list", json!({})).await["tools"][0].get("outputSchema"),
            None
        );
        let result =
            host.request("tools/call", json!({"name": "s0", "arguments": {"input": [1]}})).await;
        assert_eq!(result["isError"], is_error, "{result}");
    }
}

#[tokio::test]
async fn a_bad_schema_on_a_card_affects_only_its_own_tool() {
    let schemas = [vec![build_order_schema()], build_bad_schemas()].concat();
    let (bridge, _) = start_typed_agent(&schemas, json!([{"data": {"quantity": 1}}])).await;
    let host = bridge.host(ALICE, &[]);
    let listed = host.request("tools/list", json!({})).await;
    for (index, tool) in listed["tools"].as_array().unwrap()[..schemas.len()].iter().enumerate() {
        Schema::new(&tool["inputSchema"]).unwrap();
        assert_eq!(tool.get("outputSchema").is_some(), index == 0, "{tool}");
        let arguments =
            if index == 0 { json!({"quantity": 1}) } else { json!({"input": {"a": "b"}}) };
        assert_eq!(host.call(&format!("s{index}"), arguments).await["isError"], false, "{tool}");
    }
    assert!(complaint(&host.call("s0", json!({"quantity": 0})).await).contains("(minimum)"));
}

fn build_call(skill: &str, payload: Value) -> Message {
    Message::user(Part::data(&payload).unwrap()).with_metadata("skillId", skill)
}

const GROUP: &str = "[[skill]]\nid = 'group'\ntools = ['order', 'other']\n";

#[tokio::test]
async fn a_tool_is_not_called_with_invalid_arguments() {
    let name = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "maxLength": 3}}});
    let tools = [
        json!({"name": "order", "inputSchema": build_order_schema()}),
        json!({"name": "other", "inputSchema": name}),
    ];
    let (table, log) = MockServer::new(tools).start().await;
    let client = connect_agent(&(table + GROUP), &["order", "other"]).await.unwrap();
    let typed = Part::data(&json!({"quantity": 0}))
        .unwrap()
        .with_media_type("application/vnd.order.input.v1+json");
    for (message, keyword) in [
        (Message::user(typed), "(minimum)"),
        (build_call("order", json!({"quantity": -5000})), "(minimum)"),
        (build_call("group", json!({"tool": "order", "arguments": {"quantity": 0}})), "(minimum)"),
        (Message::user("Augusta").with_metadata("skillId", "other"), "(maxLength)"),
    ] {
        let error = send(&client, message).await.unwrap_err();
        assert!(
            error.kind() == Some(ErrorKind::InvalidParams) && error.to_string().contains(keyword),
            "{error}"
        );
    }
    assert!(log.calls("tools/call").is_empty());
}

#[tokio::test]
async fn a_result_that_violates_the_tools_output_schema_fails_the_task() {
    let tools = ["order", "other"]
        .map(|name| json!({"name": name, "inputSchema": {"type": "object"}, "outputSchema": build_order_schema()}));
    let call_tool = |params: &Value| params["arguments"].clone();
    let (table, _) = MockServer { call_tool, ..MockServer::new(tools) }.start().await;
    let client = connect_agent(&(table + GROUP), &["order"]).await.unwrap();
    let text = json!([{"type": "text", "text": "Sold out."}]);
    for (result, state, expected) in [
        (
            json!({"content": text, "structuredContent": {"quantity": 1}}),
            TaskState::Completed,
            "Sold out.",
        ),
        (
            json!({"content": text, "structuredContent": {"quantity": 0}}),
            TaskState::Failed,
            "output schema",
        ),
        (json!({"content": text}), TaskState::Failed, "output schema"),
        (
            json!({"content": text, "structuredContent": {}, "isError": true}),
            TaskState::Failed,
            "Sold out.",
        ),
    ] {
        let grouped = build_call("group", json!({"tool": "order", "arguments": result}));
        for message in [build_call("order", result), grouped] {
            let task = send(&client, message).await.unwrap();
            assert!(task.state() == state && task.text().contains(expected), "{task:?}");
        }
    }
}

#[tokio::test]
async fn a_bad_schema_in_a_tool_list_affects_only_its_own_tool() {
    for schema in build_bad_schemas() {
        let tools = [
            json!({"name": "order", "inputSchema": build_order_schema()}),
            json!({"name": "other", "inputSchema": schema, "outputSchema": schema}),
        ];
        let (table, _) = MockServer::new(tools).start().await;
        let client = connect_agent(&(table + GROUP), &["other"]).await.unwrap();
        let order = |quantity: i32| {
            build_call("group", json!({"tool": "order", "arguments": {"quantity": quantity}}))
        };
        for message in [order(1), build_call("other", json!({"a": "b"}))] {
            assert_eq!(
                send(&client, message).await.unwrap().state(),
                TaskState::Completed,
                "{schema}"
            );
        }
        assert_eq!(
            send(&client, order(0)).await.unwrap_err().kind(),
            Some(ErrorKind::InvalidParams)
        );
    }
}

#[tokio::test]
async fn a_draft_7_schema_is_enforced_in_a_skill_with_several_tools() {
    let pair = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object",
        "properties": {"pair": {"items": [{"type": "integer"}, {"type": "string"}]}}});
    for other in [pair.clone(), build_order_schema()] {
        let tools = [
            json!({"name": "order", "inputSchema": pair}),
            json!({"name": "other", "inputSchema": other}),
        ];
        let (table, _) = MockServer::new(tools).start().await;
        let client = connect_agent(&(table + GROUP), &[]).await.unwrap();
        let call = |pair: Value| {
            build_call("group", json!({"tool": "order", "arguments": {"pair": pair}}))
        };
        assert_eq!(
            send(&client, call(json!([1, "a"]))).await.unwrap().state(),
            TaskState::Completed
        );
        assert_eq!(
            send(&client, call(json!(["a", 1]))).await.unwrap_err().kind(),
            Some(ErrorKind::InvalidParams)
        );
    }
}

#[tokio::test]
async fn an_answer_to_a_tools_form_is_held_to_its_bounds_and_formats() {
    let call_tool = |params: &Value| match params.pointer("/inputResponses/key/content") {
        Some(content) => json!({"content": [], "structuredContent": content}),
        None => {
            json!({"resultType": "input_required", "inputRequests": {"key": {"method": "elicitation/create",
            "params": {"mode": "form", "message": "Who?", "requestedSchema": {"type": "object", "required": ["age"],
                "properties": {"age": {"type": "integer", "minimum": 18}, "email": {"type": "string", "format": "email"}}}}}}})
        }
    };
    let tools = MockServer::new([json!({"name": "ask", "inputSchema": {"type": "object"}})]);
    let (table, _) = MockServer { call_tool, ..tools }.start().await;
    let client = connect_agent(&table, &["ask"]).await.unwrap();
    let task = send(&client, Message::user("go")).await.unwrap();
    let answer =
        async |part: Part| send(&client, Message::user(part).with_task_id(task.id.clone())).await;
    let bad_email = Part::data(&json!({"age": 30, "email": "nobody"})).unwrap();
    for (part, keyword) in [(Part::text("17"), "(minimum)"), (bad_email, "(format)")] {
        let error = answer(part).await.unwrap_err().to_string();
        assert!(error.contains(keyword), "{error}");
    }
    assert_eq!(answer(Part::text("18")).await.unwrap().data().unwrap().as_str(), r#"{"age":18}"#);
}
