//! Single edits of schemas that other projects publish.

use std::path::Path;
use std::time::Instant;

use a2a_forge_bindgen::diff::{ChangeKind, Direction};
use fastrand::Rng;
use serde_json::Value;

use crate::mutation::{ADDITION, EDITS, REFACTOR, mutate_schema};
use crate::{Tally, build_validator, compare_schemas};

/// Larger schemas take seconds each in a debug build. `DIFF_MAX_BYTES` overrides this.
const MAX_LINE_BYTES: usize = 30_000;

#[test]
#[ignore = "needs the reference material in A2A_FORGE_REFERENCE"]
fn edits_of_published_schemas_are_decided() {
    let directory = std::env::var("A2A_FORGE_REFERENCE").expect("A2A_FORGE_REFERENCE is set");
    let lines = std::fs::read_to_string(Path::new(&directory).join("schemas/real.jsonl")).unwrap();
    let max_bytes =
        std::env::var("DIFF_MAX_BYTES").map_or(MAX_LINE_BYTES, |text| text.parse().unwrap());
    let rng = &mut Rng::with_seed(1);
    let mut tally = Tally::default();
    for line in lines.lines().filter(|line| line.len() <= max_bytes) {
        let record: Value = serde_json::from_str(line).unwrap();
        let (old, start) = (&record["schema"], Instant::now());
        for (name, edit) in EDITS {
            let Some(new) = mutate_schema(old, edit, rng) else { continue };
            for direction in [Direction::Input, Direction::Output] {
                let context = format!("{}, {name}, {direction}", record["name"]);
                let changes = compare_schemas(direction, old, &new).expect(&context);
                let is_compatible =
                    name == REFACTOR || name == ADDITION && direction == Direction::Input;
                assert!(!is_compatible || changes.is_empty(), "{context}: {changes:?}");
                for change in changes.iter().filter(|change| change.kind == ChangeKind::Undecided) {
                    println!("{context}: {change}");
                }
                tally.record(&changes);
                if changes.is_empty() && direction == Direction::Input {
                    let [old, new] = [old, &new].map(build_validator);
                    for value in record["valid"].as_array().unwrap() {
                        assert!(!old.is_valid(value) || new.is_valid(value), "{context}: {value}");
                    }
                }
            }
        }
        println!("{}: {:.1?}", record["name"], start.elapsed());
    }
    tally.assert_mostly_decided();
}
