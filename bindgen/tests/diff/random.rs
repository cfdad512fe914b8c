//! Holds the comparison to the validator, on random schemas that use every keyword.

use a2a_forge_bindgen::diff::Direction;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::mutation::{EDITS, REFACTOR, mutate_schema};
use crate::{Tally, build_validator, compare_schemas, is_undecided};

const NAMES: [&str; 3] = ["a", "b", "c"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];

fn choose(rng: &mut Rng, options: &[&'static str]) -> &'static str {
    options[rng.usize(..options.len())]
}

fn generate_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 | 3 => json!(f64::from(rng.i8(-2..10)) / 2.0),
        4 | 5 => json!(choose(rng, &["", "a", "b", "ab", "ba", "abc", "2020-01-01"])),
        6 | 7 => (0..rng.u8(..4)).map(|_| generate_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (choose(rng, &["a", "b", "c", "ab", "z"]), generate_value(rng, depth - 1)))
            .collect(),
    }
}

/// `may_recurse` is false where a `$ref` could form a cycle that consumes no input.
fn generate_schema(rng: &mut Rng, depth: u32, may_recurse: bool) -> Value {
    if may_recurse && rng.u8(..8) == 0 {
        return json!({"$ref": "#/$defs/node"});
    }
    let mut schema = json!({});
    for _ in 0..rng.u8(1..4) {
        let child = |rng: &mut Rng| match rng.u8(..8) {
            0 => json!(false),
            _ => generate_schema(rng, depth - 1, true),
        };
        let sibling = |rng: &mut Rng| generate_schema(rng, depth - 1, may_recurse);
        let (keyword, value) = match rng.u8(..if depth == 0 { 11 } else { 25 }) {
            0 | 1 => ("type", json!(choose(rng, &TYPES))),
            2 => ("type", json!([choose(rng, &TYPES[..3]), choose(rng, &TYPES[3..])])),
            3 => ("enum", json!([generate_value(rng, 0), generate_value(rng, 1)])),
            4 => {
                let keywords =
                    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
                (choose(rng, &keywords), json!(rng.u8(1..4)))
            }
            5 => (
                choose(rng, &["minLength", "minItems", "minProperties", "minContains"]),
                json!(rng.u8(..3)),
            ),
            6 => (
                choose(rng, &["maxLength", "maxItems", "maxProperties", "maxContains"]),
                json!(rng.u8(..3)),
            ),
            7 => ("pattern", json!(choose(rng, &["^a", "b$", "^[ab]*$"]))),
            8 => ("required", json!([choose(rng, &NAMES)])),
            9 if rng.bool() => ("format", json!("date")),
            9 => ("uniqueItems", json!(true)),
            10 => ("dependentRequired", json!({choose(rng, &NAMES): [choose(rng, &NAMES)]})),
            11..=14 => (
                "properties",
                json!({choose(rng, &NAMES): child(rng), choose(rng, &NAMES): child(rng)}),
            ),
            15 => (choose(rng, &["additionalProperties", "unevaluatedProperties"]), child(rng)),
            16 => ("patternProperties", json!({choose(rng, &["^a", "b$"]): child(rng)})),
            17 => (
                choose(rng, &["items", "contains", "unevaluatedItems", "propertyNames"]),
                child(rng),
            ),
            18 => ("prefixItems", json!([child(rng), child(rng)])),
            19..=21 => {
                (choose(rng, &["allOf", "anyOf", "oneOf"]), json!([sibling(rng), sibling(rng)]))
            }
            22 => ("not", sibling(rng)),
            23 => ("dependentSchemas", json!({choose(rng, &NAMES): sibling(rng)})),
            _ => {
                schema["if"] = sibling(rng);
                (choose(rng, &["then", "else"]), sibling(rng))
            }
        };
        schema[keyword] = value;
    }
    schema
}

/// Declares every name at every depth, so that no property counts as added or removed.
fn declare_names(node: &Value) -> Value {
    let any = json!({"$ref": "#/$defs/any"});
    let declarations = json!({"additionalProperties": any, "items": any});
    json!({"$defs": {"node": node, "any": declarations}, "allOf": [{"$ref": "#/$defs/node"}, any]})
}

#[test]
fn no_sampled_value_contradicts_the_result() {
    let case_count = std::env::var("DIFF_CASE_COUNT").map_or(400, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..case_count {
        let rng = &mut Rng::with_seed(seed);
        let old = generate_schema(rng, 2, false);
        let (name, new) = match rng
            .choice(EDITS)
            .and_then(|(name, edit)| Some((name, mutate_schema(&old, edit, rng)?)))
        {
            Some(mutation) => mutation,
            None => {
                let mut new = old.clone();
                let keywords = generate_schema(rng, 2, false).as_object().unwrap().clone();
                new.as_object_mut().unwrap().extend(keywords.into_iter().take(1));
                ("set a keyword", new)
            }
        };
        let [old, new] = [&old, &new].map(declare_names);
        let direction = if rng.bool() { Direction::Input } else { Direction::Output };
        let context = format!("seed {seed}, {name}, {direction}\nold: {old}\nnew: {new}");
        let changes = compare_schemas(direction, &old, &new).expect(&context);
        assert!(name != REFACTOR || changes.is_empty() || is_undecided(&changes), "{context}");
        tally.record(&changes);
        if changes.is_empty() {
            let pair = if direction == Direction::Input { [&old, &new] } else { [&new, &old] };
            let [source, target] = pair.map(build_validator);
            for value in (0..300).map(|_| generate_value(rng, 3)) {
                assert!(!source.is_valid(&value) || target.is_valid(&value), "{value}\n{context}");
            }
        }
    }
    tally.assert_mostly_decided();
}
