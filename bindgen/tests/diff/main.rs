//! The comparison of two cards.

mod cards;
mod mutation;
mod published;
mod random;
mod schemas;

use a2a_forge::skill::SCHEMAS_URI;
use a2a_forge::v1::AgentCard;
use a2a_forge_bindgen::diff::{
    BreakingChange, ChangeKind, DiffError, Direction, find_breaking_changes,
};
use jsonschema::Validator;
use serde_json::{Value, json};

const INPUT_MODE: &str = "application/vnd.order.v1+json";
const OUTPUT_MODE: &str = "application/vnd.receipt.v1+json";

/// A card with the one typed skill `order`.
fn build_card(input: &Value, output: &Value) -> Value {
    json!({
        "name": "Shop",
        "supportedInterfaces": [
            {"url": "https://shop.example", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
        ],
        "capabilities": {"streaming": true, "extensions": [{"uri": SCHEMAS_URI, "params": {
            "schemas": [
                {"mediaType": INPUT_MODE, "schema": input},
                {"mediaType": OUTPUT_MODE, "schema": output},
            ],
            "skills": [
                {"skillId": "order", "canonicalInputMode": INPUT_MODE, "canonicalOutputMode": OUTPUT_MODE},
            ],
        }}]},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [
            {"id": "order", "inputModes": [INPUT_MODE, "application/json"], "outputModes": [OUTPUT_MODE]},
        ],
    })
}

fn compare_cards(old: &Value, new: &Value) -> Result<Vec<BreakingChange>, DiffError> {
    let [old, new] =
        [old, new].map(|card| AgentCard::from_json(card.to_string().as_bytes()).unwrap());
    find_breaking_changes(&old, &new)
}

fn build_validator(schema: &Value) -> Validator {
    let options = jsonschema::options()
        .with_number_format("int64", |number| number.is_i64())
        .with_number_format("uint64", |number| number.is_u64());
    options.should_validate_formats(true).build(schema).unwrap()
}

/// Compares two schemas, and asserts that each example proves its change.
fn compare_schemas(
    direction: Direction,
    old: &Value,
    new: &Value,
) -> Result<Vec<BreakingChange>, DiffError> {
    let [old_card, new_card] = [old, new].map(|schema| match direction {
        Direction::Input => build_card(schema, &json!(true)),
        Direction::Output => build_card(&json!(true), schema),
    });
    let changes = compare_cards(&old_card, &new_card)?;
    let validators = std::cell::LazyCell::new(|| [old, new].map(build_validator));
    for change in &changes {
        let results = change
            .example
            .as_ref()
            .map(|example| validators.each_ref().map(|v| v.is_valid(example)));
        let is_proof = match change.kind {
            ChangeKind::InputNarrowed => results == Some([true, false]),
            ChangeKind::OutputWidened => results == Some([false, true]),
            ChangeKind::InputPropertyRemoved => matches!(results, Some([true, _])),
            kind => kind == ChangeKind::Undecided && results.is_none(),
        };
        assert!(is_proof, "{change:?}\nold: {old}\nnew: {new}");
    }
    Ok(changes)
}

fn is_undecided(changes: &[BreakingChange]) -> bool {
    !changes.is_empty() && changes.iter().all(|change| change.kind == ChangeKind::Undecided)
}

/// How many comparisons had each result.
#[derive(Debug, Default)]
struct Tally {
    compatible: u64,
    proved: u64,
    undecided: u64,
}

impl Tally {
    fn record(&mut self, changes: &[BreakingChange]) {
        match changes {
            [] => self.compatible += 1,
            _ if is_undecided(changes) => self.undecided += 1,
            _ => self.proved += 1,
        }
    }

    /// Asserts that both results are common, and that under 2% are undecided.
    fn assert_mostly_decided(&self) {
        println!("{self:?}");
        let decided = self.compatible + self.proved;
        assert!(self.compatible.min(self.proved) * 5 > decided && self.undecided * 50 < decided);
    }
}
