//! A2A 0.3, through the public API.

#![cfg(feature = "legacy")]

mod cards;
mod content;
mod operations;
mod properties;
mod random;

use a2a_forge::{Document, legacy};
use serde_json::Value;

fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap()
}

fn new<T: Document>(json: &Value) -> T {
    T::from_json(json.to_string().as_bytes()).unwrap()
}

fn paths(losses: &[legacy::Loss]) -> Vec<String> {
    losses.iter().map(|loss| loss.path.to_string()).collect()
}

/// Checks the 1.0 form of a 0.3 document, and what is reported on the way.
#[track_caller]
fn upgrades<T: Document>(old: &Value, expected: &Value, lost: &[&str]) {
    let converted = legacy::from_json::<T>(old.to_string()).unwrap();
    assert_eq!(&parse(&converted.value.to_json()), expected);
    assert_eq!(paths(&converted.losses), lost);
}

/// Checks the 0.3 form of a 1.0 document, and what is reported on the way.
#[track_caller]
fn downgrades<T: Document>(json: &Value, expected: &Value, lost: &[&str]) {
    let converted = legacy::to_json(&new::<T>(json)).unwrap();
    assert_eq!(&parse(&converted.value), expected);
    assert_eq!(paths(&converted.losses), lost);
}

#[track_caller]
fn same<T: Document>(old: Value, json: Value) {
    upgrades::<T>(&old, &json, &[]);
    downgrades::<T>(&json, &old, &[]);
}

fn refusal<T: Document>(old: &str) -> String {
    legacy::from_json::<T>(old).unwrap_err().to_string()
}
