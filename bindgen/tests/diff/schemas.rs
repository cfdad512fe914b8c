//! The path, message and result for each kind of schema change.

use a2a_forge_bindgen::diff::{DiffError, Direction};
use serde_json::{Value, json};

use crate::compare_schemas;

/// `expected` has one `path: message` for each change.
#[track_caller]
fn assert_changes(direction: Direction, old: &Value, new: &Value, expected: &[&str]) {
    let changes = compare_schemas(direction, old, new).unwrap();
    let lines = changes
        .iter()
        .map(|change| format!("{}: {}", change.path.as_ref().unwrap(), change.message));
    assert_eq!(lines.collect::<Vec<_>>(), expected, "\nold: {old}\nnew: {new}");
}

#[track_caller]
fn assert_equivalent(left: &Value, right: &Value) {
    for direction in [Direction::Input, Direction::Output] {
        assert_changes(direction, left, right, &[]);
        assert_changes(direction, right, left, &[]);
    }
}

fn build_object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn build_variant(tag: &str, mut properties: Value) -> Value {
    properties["kind"] = json!({"const": tag});
    json!({"type": "object", "properties": properties, "required": ["kind"]})
}

#[test]
fn a_narrower_schema_breaks_input_and_a_wider_one_breaks_output() {
    let string = json!({"type": "string"});
    let cases = [
        (json!({"type": "number"}), json!({"type": "integer"}), "", "type integer"),
        (json!({"type": ["string", "null"]}), string.clone(), "", "type string"),
        (json!({"minimum": 0}), json!({"minimum": 1}), "", "`minimum: 1`"),
        (json!({"maximum": 0.3}), json!({"exclusiveMaximum": 0.3}), "", "`exclusiveMaximum: 0.3`"),
        (
            json!({"maximum": u64::MAX}),
            json!({"maximum": i64::MAX}),
            "",
            "`maximum: 9223372036854775807`",
        ),
        (json!({"multipleOf": 0.1}), json!({"multipleOf": 0.2}), "", "`multipleOf: 0.2`"),
        (
            json!({"enum": ["a", "b", "c"]}),
            json!({"enum": ["b"]}),
            "",
            r#"a value other than "a" or "c""#,
        ),
        (json!({"maxLength": 5000}), json!({"maxLength": 4999}), "", "`maxLength: 4999`"),
        (
            json!({"pattern": "^[A-Z]{2,3}$"}),
            json!({"pattern": "^[A-Z]{2}$"}),
            "",
            r#"`pattern: "^[A-Z]{2}$"`"#,
        ),
        (string.clone(), json!({"type": "string", "format": "uuid"}), "", r#"`format: "uuid"`"#),
        (
            json!({"format": "email"}),
            json!({"format": "email", "maxLength": 30}),
            "",
            "`maxLength: 30`",
        ),
        (json!({}), json!({"required": ["id"]}), ".id", "this property"),
        (
            json!({}),
            json!({"additionalProperties": false}),
            ".*",
            "that no other property is present",
        ),
        (
            json!({}),
            json!({"unevaluatedProperties": false}),
            ".*",
            "that no other property is present",
        ),
        (
            json!({"additionalProperties": {"minimum": 0}}),
            json!({"additionalProperties": {"minimum": 1}}),
            ".*",
            "`minimum: 1`",
        ),
        (
            json!({"items": string}),
            json!({"items": string, "uniqueItems": true}),
            "",
            "`uniqueItems: true`",
        ),
        (
            json!({"uniqueItems": true}),
            json!({"uniqueItems": true, "maxItems": 30}),
            "",
            "`maxItems: 30`",
        ),
        (
            json!({"prefixItems": [string, {}]}),
            json!({"prefixItems": [string, string]}),
            "[1]",
            "type string",
        ),
        (
            json!({}),
            json!({"if": {"required": ["a"]}, "then": {"required": ["b"]}}),
            ".b",
            "this property",
        ),
    ];
    let nest = |schema| {
        let mut root =
            build_object(json!({"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}}));
        root["$defs"] = json!({"line": build_object(json!({"x": schema}))});
        root
    };
    for (wide, narrow, suffix, constraint) in cases {
        let (wide, narrow, path) = (nest(wide), nest(narrow), format!("$.lines[*].x{suffix}"));
        assert_changes(
            Direction::Input,
            &wide,
            &narrow,
            &[&format!("{path}: now requires {constraint}")],
        );
        assert_changes(
            Direction::Output,
            &narrow,
            &wide,
            &[&format!("{path}: no longer guarantees {constraint}")],
        );
        assert_changes(Direction::Input, &narrow, &wide, &[]);
        assert_changes(Direction::Output, &wide, &narrow, &[]);
    }
}

#[test]
fn properties_can_be_added_to_an_open_object_but_not_removed() {
    let few = build_object(json!({"a": {}}));
    let more = build_object(json!({"a": {}, "b": {"type": "integer"}}));
    assert_changes(Direction::Input, &few, &more, &[]);
    assert_changes(Direction::Output, &few, &more, &[]);
    assert_changes(Direction::Input, &more, &few, &["$.b: no longer declares this property"]);
    assert_changes(Direction::Output, &more, &few, &["$.b: no longer guarantees type integer"]);
    let [few_items, more_items] = [&few, &more].map(|item| json!({"contains": item}));
    assert_changes(Direction::Input, &few_items, &more_items, &[]);
    let renamed = build_object(json!({"c": {}}));
    assert_changes(Direction::Input, &few, &renamed, &["$.a: no longer declares this property"]);

    let [mut few, mut more] = [few, more];
    for (additional, expected) in
        [(json!(false), &[][..]), (json!({"type": "string"}), &["$.b: now requires type integer"])]
    {
        few["additionalProperties"] = additional.clone();
        more["additionalProperties"] = additional;
        assert_changes(Direction::Input, &few, &more, expected);
    }
    few["additionalProperties"] = json!(false);
    more["additionalProperties"] = json!(false);
    assert_changes(Direction::Input, &more, &few, &["$.b: now requires that this value is absent"]);
    assert_changes(
        Direction::Output,
        &few,
        &more,
        &["$.b: no longer guarantees that this value is absent"],
    );
}

#[test]
fn a_change_is_attributed_to_its_variant() {
    let bank = build_variant("bank", json!({"name": {"type": "string"}}));
    let build_union = |card| json!({"oneOf": [bank, build_variant("card", card)]});
    let (without, with) =
        (build_union(json!({})), build_union(json!({"name": {"type": "integer"}})));
    assert_changes(Direction::Input, &without, &with, &[]);
    assert_changes(
        Direction::Input,
        &with,
        &without,
        &["$.name: no longer declares this property"],
    );
    let bounded = build_union(json!({"name": {"type": "integer", "minimum": 1}}));
    assert_changes(Direction::Input, &with, &bounded, &["$.name: now requires `minimum: 1`"]);

    let mut extended = with.clone();
    extended["oneOf"].as_array_mut().unwrap().push(build_variant("cash", json!({"amount": {}})));
    assert_changes(Direction::Input, &with, &extended, &[]);
    assert_changes(
        Direction::Input,
        &extended,
        &with,
        &["$: now requires a match with one of 2 alternatives"],
    );
}

#[test]
fn a_property_that_becomes_constant_is_no_tag() {
    let build = |speeds: &[&str]| {
        let courier = build_variant("courier", json!({"speed": {"enum": speeds}}));
        json!({"oneOf": [build_variant("pickup", json!({})), courier]})
    };
    let expected = [r#"$.speed: now requires a value other than "express""#];
    assert_changes(
        Direction::Input,
        &build(&["standard", "express"]),
        &build(&["standard"]),
        &expected,
    );
}

#[test]
fn an_integer_format_is_a_range() {
    let build = |format| json!({"type": "integer", "format": format, "minimum": 0});
    let expected = ["$: now requires `maximum: 9223372036854775807`"];
    assert_changes(Direction::Input, &build("uint64"), &build("int64"), &expected);
    assert_changes(Direction::Output, &build("uint64"), &build("int64"), &[]);
    let expected = ["$: no longer guarantees `maximum: 18446744073709551615`"];
    assert_changes(Direction::Output, &build("uint64"), &build("uint128"), &expected);
}

#[test]
fn each_use_of_a_changed_definition_is_reported() {
    let build = |zip| {
        let mut root = build_object(
            json!({"from": {"$ref": "#/$defs/zip"}, "to": {"anyOf": [{"$ref": "#/$defs/zip"}, {"type": "null"}]}}),
        );
        root["$defs"] = json!({"zip": {"type": "string", "maxLength": zip}});
        root
    };
    let expected = ["$.from: now requires `maxLength: 5`", "$.to: now requires `maxLength: 5`"];
    assert_changes(Direction::Input, &build(10), &build(5), &expected);
}

#[test]
fn recursive_schemas_are_decided() {
    let build = |leaf| {
        let operands = json!({"type": "array", "minItems": 1, "items": {"$ref": "#"}});
        let mut sum = build_variant("sum", json!({"operands": operands}));
        sum["required"] = json!(["kind", "operands"]);
        json!({"oneOf": [sum, build_variant("leaf", leaf)]})
    };
    let (old, new) = (
        build(json!({"x": {"minimum": 0}})),
        build(json!({"x": {"minimum": 1}, "y": {"type": "null"}})),
    );
    assert_changes(Direction::Input, &old, &new, &["$.x: now requires `minimum: 1`"]);
    assert_changes(Direction::Output, &old, &new, &[]);
    assert_changes(Direction::Input, &old, &build(json!({"x": {}, "y": {"type": "null"}})), &[]);
}

#[test]
fn refactoring_is_no_change() {
    let inline = json!({
        "type": "object",
        "description": "An order",
        "properties": {
            "id": {"type": "integer", "minimum": 1, "format": "uint32"},
            "note": {"type": ["string", "null"]},
            "state": {"enum": ["open", "paid"]},
            "parent": {"$ref": "#"},
        },
        "required": ["id", "state"],
        "additionalProperties": false,
    });
    let factored = json!({
        "$id": "https://shop.example/order",
        "$ref": "#order",
        "$defs": {
            "id": {"$id": "id", "required": ["id"], "properties": {"id": {"exclusiveMinimum": 0, "maximum": u32::MAX, "type": "integer"}}},
            "order": {
                "$anchor": "order",
                "type": "object",
                "allOf": [{"required": ["state"]}, {"$ref": "id"}],
                "properties": {
                    "note": {"anyOf": [{"type": "null"}, {"type": "string"}]},
                    "state": {"oneOf": [{"const": "paid"}, {"const": "open"}]},
                    "parent": {"$ref": "#order"},
                },
                "unevaluatedProperties": false,
            },
        },
    });
    assert_equivalent(&inline, &factored);
    let pair = json!({"prefixItems": [{"type": "string"}, {"type": "null"}], "maxItems": 2});
    assert_equivalent(&pair, &json!({"allOf": [pair], "uniqueItems": true}));
    let draft_7 = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"any": {}},
        "items": [{"$ref": "#/definitions/any", "type": "string"}, {"type": "null"}],
        "additionalItems": false,
    });
    assert_equivalent(&draft_7, &json!({"prefixItems": [{}, {"type": "null"}], "maxItems": 2}));
    assert_equivalent(&json!({"pattern": "^[0-9]+$"}), &json!({"pattern": "^\\d\\d*$"}));
}

#[test]
fn what_cannot_be_decided_is_breaking() {
    let (old, new) = (json!({"pattern": "^(a)\\1$"}), json!({"pattern": "^(a+)\\1$"}));
    let changes = compare_schemas(Direction::Input, &old, &new).unwrap();
    assert!(
        crate::is_undecided(&changes) && changes[0].message.starts_with("cannot decide"),
        "{changes:?}"
    );
}

#[test]
fn exponential_schemas_end_undecided() {
    // The smallest value has 2^40 leaves.
    let build = |minimum| {
        let mut definitions = json!({"40": {"type": "integer", "minimum": minimum}});
        for level in 0..40 {
            let child = json!({"$ref": format!("#/$defs/{}", level + 1)});
            let object = json!({"type": "object", "properties": {"a": child, "b": child}, "required": ["a", "b"]});
            definitions[level.to_string()] = object;
        }
        json!({"$ref": "#/$defs/0", "$defs": definitions})
    };
    assert!(crate::is_undecided(&compare_schemas(Direction::Input, &build(0), &build(1)).unwrap()));
    assert_changes(Direction::Input, &build(1), &build(0), &[]);
}

#[test]
fn a_hostile_schema_is_an_error_even_if_it_is_unchanged() {
    let cycle = json!({"$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"allOf": [{"$ref": "#/$defs/a"}]}}, "$ref": "#/$defs/a"});
    for schema in [
        cycle,
        json!({"pattern": "((a{1000}){1000}){1000}"}),
        json!({"$ref": "https://shop.example/a.json"}),
    ] {
        let error = compare_schemas(Direction::Input, &schema, &schema).unwrap_err();
        assert!(
            matches!(&error, DiffError::InvalidOldCard(text) if text.contains("schemas[0].schema")),
            "{error}"
        );
    }
}

#[test]
fn a_property_can_be_added_inside_an_untagged_recursive_union() {
    let build = |literal| {
        let expression = json!({"$ref": "#"});
        let require = |properties: Value| {
            let names: Vec<_> = properties.as_object().unwrap().keys().collect();
            json!({"type": "object", "properties": properties, "required": names})
        };
        let binary = require(json!({"left": expression, "right": expression}));
        let leaf = json!({"type": "object", "properties": literal, "required": ["value"]});
        json!({"anyOf": [leaf, binary, require(json!({"negated": expression}))]})
    };
    let old = build(json!({"value": {"type": "integer"}}));
    let new = build(json!({"value": {"type": "integer"}, "unit": {"type": "string"}}));
    assert_changes(Direction::Input, &old, &new, &[]);
    assert_changes(Direction::Input, &new, &old, &["$.unit: no longer declares this property"]);
    let with_rival_name = build(json!({"value": {"type": "integer"}, "left": {"type": "string"}}));
    assert_changes(Direction::Input, &old, &with_rival_name, &[]);
}

#[test]
fn a_long_chain_of_references_does_not_overflow_the_stack() {
    for length in [90, 120, 300] {
        let [old, new] = [0, 1].map(|minimum| {
            let mut definitions = json!({length.to_string(): {"minimum": minimum}});
            for level in 0..length {
                let child = json!({"$ref": format!("#/$defs/{}", level + 1)});
                definitions[level.to_string()] = build_object(json!({"a": child}));
            }
            json!({"$ref": "#/$defs/0", "$defs": definitions})
        });
        assert_eq!(compare_schemas(Direction::Input, &old, &new).unwrap().len(), 1);
    }
}
