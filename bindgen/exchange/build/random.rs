//! Seeded random schemas, with instances that the validator has labelled.

use a2a_forge::serde_json::{Value, json};
use a2a_forge::skill::Schema;
use fastrand::Rng;

const KEYS: [&str; 3] = ["a", "b", "A"];
const TYPES: [&str; 9] =
    ["null", "boolean", "integer", "number", "string", "array", "object", "object", "object"];

pub fn generate_lines(count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(13);
    let lines = (0..).filter_map(|index| {
        let mut schema = generate_schema(&mut rng, 3);
        schema["$defs"] = json!({"d": generate_schema(&mut rng, 2)});
        let validator = Schema::new(&schema).ok()?;
        let instances = (0..150).map(|_| generate_value(&mut rng, 3));
        let (mut valid, mut invalid): (Vec<_>, Vec<_>) =
            instances.partition(|instance| validator.validate(&instance.to_string()).is_ok());
        valid.truncate(60);
        invalid.truncate(10);
        Some(json!({"name": format!("random {index}"), "schema": schema, "valid": valid, "invalid": invalid}))
    });
    lines.take(count).map(|line| line.to_string()).collect()
}

fn generate_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 9 }) {
        0..3 => json!([null, true, false, 1, 2, 1.5, "a", "b"])[rng.usize(..8)].clone(),
        3..5 => (0..rng.u8(..3)).map(|_| generate_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (KEYS[rng.usize(..3)], generate_value(rng, depth - 1)))
            .collect(),
    }
}

fn generate_schema(rng: &mut Rng, depth: usize) -> Value {
    let mut schema = json!({});
    for _ in 0..rng.usize(1..4) {
        let [key, other_key] = [(); 2].map(|()| KEYS[rng.usize(..KEYS.len())]);
        let [json_type, other_type] = [(); 2].map(|()| TYPES[rng.usize(..TYPES.len())]);
        let [scalar, value] = [0, 1].map(|depth| generate_value(rng, depth));
        let choice = rng.usize(..if depth == 0 { 9 } else { 26 });
        let mut inner = || generate_schema(rng, depth - 1);
        let keywords = match choice {
            0 | 1 => json!({"type": json_type}),
            2 => json!({"type": [json_type, other_type]}),
            3 => json!({"const": scalar}),
            4 => json!({"enum": ["a", 1, scalar, value]}),
            5 => json!({"$ref": "#/$defs/d"}),
            6 => json!({"required": [key]}),
            7 => json!({"additionalProperties": false}),
            8 => json!({"unevaluatedProperties": false}),
            9 => json!({"items": inner()}),
            10 => json!({"prefixItems": [inner()], "minItems": 1, "maxItems": 1}),
            11 => json!({"prefixItems": [inner(), {"$ref": "#"}]}),
            12 => json!({"additionalProperties": inner()}),
            13 => json!({"patternProperties": {"^a": inner()}}),
            14 => json!({"allOf": [inner(), inner()]}),
            15 | 16 => json!({"oneOf": [inner(), inner()]}),
            17 | 18 => json!({"anyOf": [inner(), inner(), inner()]}),
            19 => json!({"if": inner(), "then": inner(), "else": inner()}),
            20 => json!({"dependentSchemas": {key: inner()}}),
            21 => json!({"not": inner()}),
            22 => json!({"properties": {key: {"const": scalar}, other_key: {"$ref": "#"}}}),
            _ => json!({"type": "object", "properties": {key: inner(), other_key: inner()}}),
        };
        for (keyword, value) in keywords.as_object().into_iter().flatten() {
            schema[keyword] = value.clone();
        }
    }
    schema
}
