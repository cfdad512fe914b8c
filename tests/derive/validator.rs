//! `Schema`: dialects, error reports, and the limits on untrusted schemas and documents.

use a2a_forge::skill::Schema;
use serde_json::{Map, Value, json};

/// The violation as text, or "valid".
fn validate(schema: &Value, json: &str) -> String {
    let result = Schema::new(schema).unwrap().validate(json);
    result.map_or_else(|violation| violation.to_string(), |()| "valid".into())
}

#[track_caller]
fn assert_violation(schema: &Value, json: &str, path: &str, keyword: &str) {
    let violation = Schema::new(schema).unwrap().validate(json).unwrap_err();
    assert_eq!((&*violation.path.to_string(), &*violation.keyword), (path, keyword), "{violation}");
}

#[track_caller]
fn assert_rejected(schema: &Value, expected: &str) {
    let error = Schema::new(schema).map(drop).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

/// Definitions `0` to `count`, of which each is `link` to the next, and the last is `last`.
fn build_chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let reference = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
    let mut definitions: Map<_, _> =
        (0..count).map(|index| (index.to_string(), link(reference(index + 1)))).collect();
    definitions.insert(count.to_string(), last);
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

#[test]
fn each_dialect_has_its_own_rules() {
    let draft = |number| format!("http://json-schema.org/draft-0{number}/schema#");
    let draft4 = json!({"$schema": draft(4), "minimum": 1, "exclusiveMinimum": true});
    assert_violation(&draft4, "1", "$", "exclusiveMinimum");
    for dialect in [draft(6), draft(7), "https://json-schema.org/draft/2019-09/schema".into()] {
        let tuple =
            json!({"$schema": dialect, "items": [{"type": "string"}], "additionalItems": false});
        assert_violation(&tuple, "[1]", "$[0]", "type");
        assert_violation(&tuple, r#"["a",1]"#, "$", "additionalItems");
    }
    assert_violation(&json!({"prefixItems": [{"format": "uuid"}]}), r#"["x"]"#, "$[0]", "format");
    assert_eq!(validate(&json!({"format": "unknown"}), r#""x""#), "valid");
    assert_rejected(&json!({"$schema": "https://example.com/dialect"}), "is not one of drafts");
    assert_rejected(&json!({"properties": {"a": {"minimum": "1"}}}), "#/properties/a/minimum");
}

#[test]
fn references_resolve_only_within_the_document() {
    for id in ["https://example.com/order.json", "https://example.com/order.json#", "/a/order.json"]
    {
        let bundle = json!({
            "$id": id,
            "properties": {"0": {"$ref": "amount.json"}, "a/b": {"$ref": "#name"}},
            "$defs": {
                "amount": {"$id": "amount.json", "type": "integer"},
                "name": {"$anchor": "name", "pattern": "^a"},
            },
        });
        assert_violation(&bundle, r#"{"0":"1"}"#, "$.0", "type");
        assert_violation(&bundle, r#"{"a/b":"b"}"#, "$.a/b", "pattern");
    }
    assert_rejected(&json!({"$ref": "https://example.com/a.json"}), "not fetched");
    assert_rejected(&json!({"$ref": "#/$defs/missing"}), "/$defs/missing");
}

#[test]
fn a_union_reports_its_closest_alternative() {
    let variant = |tag: &str, field: &str| {
        json!({"type": "object", "required": ["kind", field], "properties": {
            "kind": {"const": tag}, field: {"type": "string", "minLength": 4, "pattern": "^[A-Z0-9]*$"},
        }})
    };
    let method = json!({"oneOf": [variant("card", "last4"), variant("bank", "iban")]});
    let schema = json!({"properties": {"method": {"anyOf": [{"type": "null"}, method]}}});
    for (method, expected) in [
        (
            r#"{"kind":"bank","iban":"D"}"#,
            ".iban: the value is shorter than 4 characters (minLength)",
        ),
        (r#"{"kind":"bank","last4":"1234"}"#, r#": "iban" is a required property (required)"#),
        (
            r#"{"kind":"bank","iban":"de12"}"#,
            r#".iban: the value does not match "^[A-Z0-9]*$" (pattern)"#,
        ),
        (r#"{"kind":"cash"}"#, r#".kind: the value is not one of "card", "bank" (const)"#),
    ] {
        let json = format!(r#"{{"method":{method}}}"#);
        assert_eq!(validate(&schema, &json), format!("$.method{expected}"));
    }
}

#[test]
fn an_integer_format_asserts_its_range() {
    for (format, valid, invalid) in [
        ("uint64", "18446744073709551615", "18446744073709551616"),
        ("int64", "-9223372036854775808", "9223372036854775808"),
        ("uint8", "255.0", "-1"),
    ] {
        let schema = json!({"format": format});
        assert_eq!(validate(&schema, valid), "valid");
        assert_violation(&schema, invalid, "$", "format");
    }
}

#[test]
fn explaining_a_recursive_union_takes_bounded_work() {
    let variant =
        |tag| json!({"type": "object", "properties": {"op": {"const": tag}, "of": {"$ref": "#"}}});
    let leaf = json!({"type": "integer", "minimum": 0});
    let schema = json!({"oneOf": [variant("abs"), variant("neg"), variant("sqrt"), leaf]});
    let nest = |depth, leaf| {
        format!("{}{leaf}{}", r#"{"op":"sqrt","of":"#.repeat(depth), "}".repeat(depth))
    };
    assert_eq!(validate(&schema, &nest(99, 1)), "valid");
    assert_violation(&schema, &nest(3, -1), "$.of.of.of", "minimum");
    // The complete tree of errors has 3^99 leaves.
    assert_violation(&schema, &nest(99, -1), "$", "oneOf");

    let list = json!({"anyOf": [{"items": {"type": "string"}}, {"type": "null"}]});
    assert_violation(&list, &json!(vec![0; 50_000]).to_string(), "$[0]", "type");
    // Each error holds its path, and 20,000 of these would take 10 GB.
    let map = json!({"anyOf": [{"additionalProperties": {"items": false}}, false]});
    let json = json!({"k".repeat(500_000): vec![0; 20_000]}).to_string();
    assert_eq!(Schema::new(&map).unwrap().validate(&json).unwrap_err().path.steps().len(), 2);
}

#[test]
fn a_repeated_key_is_rejected() {
    assert_violation(&json!(true), r#"[{"a":-1,"b":0,"\u0061":1}]"#, "$[0].a", "syntax");
    let members: String = (0..40).map(|index| format!(r#""k{index}":0,"#)).collect();
    assert_violation(&json!(true), &format!(r#"{{{members}"k7":1}}"#), "$.k7", "syntax");
    assert_eq!(validate(&json!(true), &format!(r#"{{{members}"a":{{"k7":1}}}}"#)), "valid");
    for not_json in ["", "{", "[1,]", "1 2", "1e999"] {
        assert_violation(&json!(true), not_json, "$", "syntax");
    }
}

#[test]
fn a_number_must_be_valid_both_exactly_and_rounded() {
    for (schema, number, keyword) in [
        (json!({"maximum": 10}), "10.00000000000000000001", "maximum"),
        (json!({"minimum": 10}), "9.99999999999999999999", "minimum"),
        (json!({"minimum": 0}), "-1e-400", "minimum"),
        (json!({"exclusiveMinimum": 0}), "1e-400", "exclusiveMinimum"),
        (json!({"type": "integer"}), "1.0000000000000001", "type"),
        (json!({"maximum": 1e20}), "100000000000000000001", "maximum"),
        (json!({"minimum": i64::MIN}), "-9223372036854775809", "minimum"),
        (json!({"maximum": u64::MAX - 1}), "18446744073709551615", "maximum"),
    ] {
        assert_violation(&json!({"items": schema}), &format!("[{number}]"), "$[0]", keyword);
    }
    for (schema, number) in [
        (json!({"type": "integer", "minimum": 0}), "123456789012345678901234567890"),
        (json!({"const": 0.1}), "0.10000000000000001"),
        (json!({"const": 1e20}), "100000000000000000000"),
        (json!({"const": 0}), "0e99999999999999999999"),
    ] {
        assert_eq!(validate(&schema, number), "valid", "{number}");
    }
    let mut rng = fastrand::Rng::with_seed(13);
    for number in (0..300).map(|_| f64::from_bits(rng.u64(..))).filter(|number| number.is_finite())
    {
        let schema = Schema::new(&json!({"minimum": number, "maximum": number})).unwrap();
        for literal in [format!("{number:e}"), format!("{number:.16E}"), format!("{number:.30e}")] {
            assert_eq!(schema.validate(&literal), Ok(()), "{literal}");
        }
    }
}

#[test]
fn a_hostile_structure_is_rejected() {
    let nest = |depth| (0..depth).fold(json!({}), |inner, _| json!({"items": inner}));
    assert_eq!(validate(&nest(99), "[[1]]"), "valid");
    assert_rejected(&nest(100), "more than 100 levels deep");
    assert_rejected(&json!({"description": "x".repeat(5 << 20)}), "larger than");
    let long_key = "k".repeat(1 << 20);
    assert_rejected(&json!({"properties": {long_key: {"anyOf": vec![true; 1000]}}}), "paths");

    assert_rejected(&json!({"$ref": "#"}), "`$ref` cycle");
    assert_rejected(
        &build_chain(3, |next| json!({"not": next}), json!({"$ref": "#"})),
        "`$ref` cycle",
    );
    assert_rejected(&build_chain(5000, |next| next, json!(true)), "more than 64 nested");
    let doubling = build_chain(30, |next| json!({"anyOf": [next, next]}), json!(false));
    assert_rejected(&doubling, "more than 50000 subschemas");
    let names: Vec<_> = (0..1000).map(|index| index.to_string()).collect();
    let doubling =
        build_chain(10, |next| json!({"anyOf": [next, next]}), json!({"required": names}));
    assert_rejected(&doubling, "more than 50000 subschemas");
}

#[test]
fn the_deepest_accepted_document_fits_the_stack() {
    for length in [1, 2, 5, 30] {
        let last = json!({"type": "array", "items": {"$ref": "#"}});
        let link = |next| json!({"anyOf": [next], "unevaluatedItems": false});
        let schema = Schema::new(&build_chain(length, link, last)).unwrap();
        let keywords: Vec<_> = (0..=101)
            .map(|depth| format!("{}0{}", "[".repeat(depth), "]".repeat(depth)))
            .map(|json| schema.validate(&json).unwrap_err().keyword)
            .collect();
        assert_eq!((&*keywords[1], &*keywords[101]), ("type", "limit"));
    }
    let nest = |next| (0..90).fold(next, |inner, _| json!({"items": inner}));
    assert_eq!(validate(&build_chain(20, nest, json!(false)), "[[]]"), "valid");
    let wide =
        build_chain(2000, |next| json!({"properties": {"a": next, "b": next}}), json!(false));
    assert_eq!(validate(&wide, r#"{"a":{"b":{}}}"#), "valid");
}

#[test]
fn patterns_are_bounded() {
    let pattern = |source: &str| json!({"pattern": source});
    for (source, valid, invalid) in [
        (r"^P(?!$)(\d+Y)?(\d+D)?$", "P1D", "P"),
        (r"^(?=.*\d)(?=.*[a-z]).{3,}$", "ab1", "abc"),
        (r"^((?!ab).)*$", "ba", "cab"),
        (r"^\p{L}{1,50}$", "é", "1"),
        (r"^\d$", "1", "١"),
        ("^(a+)+$", "aa", &format!("{}!", "a".repeat(10_000))),
    ] {
        assert_eq!(validate(&pattern(source), &json!(valid).to_string()), "valid", "{source}");
        assert_violation(&pattern(source), &json!(invalid).to_string(), "$", "pattern");
    }
    assert_rejected(&pattern("("), "not a valid regular expression");
    assert_rejected(&pattern("^(a+)+(?=b)"), "backtracks exponentially");
    assert_rejected(
        &json!({"patternProperties": {r"^(a*)*\1b": true}}),
        "backtracks exponentially",
    );
    assert_rejected(&pattern("((a{1000}){1000}){1000}"), "compiles to more than");
    assert_rejected(&pattern(&"a".repeat(10_000)), "longer than");

    // A match that is stopped must not count as a mismatch, which `not` would accept.
    let negated = json!({"not": pattern("^((?!b)a|aa)+$")});
    for length in [100, 100_000] {
        assert_violation(&negated, &json!("a".repeat(length) + "!").to_string(), "$", "limit");
    }
    let keyed = json!({"patternProperties": {"(?!a).*b": true}});
    assert_violation(&keyed, &json!({"c".repeat(100_000): 0}).to_string(), "$", "limit");
}

#[test]
#[ignore = "needs the reference schemas: set A2A_FORGE_REFERENCE"]
fn real_schemas_classify_their_instances() {
    let directory = std::env::var("A2A_FORGE_REFERENCE").unwrap();
    for file in ["minimal", "real"] {
        let lines = std::fs::read_to_string(format!("{directory}/schemas/{file}.jsonl")).unwrap();
        for case in lines.lines().map(|line| line.parse::<Value>().unwrap()) {
            let name = &case["name"];
            let schema = Schema::new(&case["schema"]).unwrap_or_else(|why| panic!("{name}: {why}"));
            for instance in case["valid"].as_array().unwrap() {
                assert_eq!(schema.validate(&instance.to_string()), Ok(()), "{name}");
            }
            for instance in case["invalid"].as_array().unwrap() {
                let violation = schema.validate(&instance.to_string()).unwrap_err();
                assert!(!["anyOf", "limit"].contains(&&*violation.keyword), "{name}: {violation}");
            }
        }
    }
}
