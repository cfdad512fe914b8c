//! The translation table for other languages.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::rows::flatten;
use crate::model::{Disposition, Model};

pub fn emit(model: &Model) -> Value {
    let dispositions: Map<_, _> = Disposition::ALL
        .iter()
        .map(|value| (value.spelled().to_owned(), value.meaning().into()))
        .collect();
    let operations = model.proto.operations().iter().map(|operation| {
        let mut entry = named(&operation.name, &operation.row);
        entry["request"] = operation.request.as_str().into();
        entry["response"] = operation.response.as_str().into();
        entry["clientStreams"] = operation.client_streams.into();
        entry["serverStreams"] = operation.server_streams.into();
        entry["routes"] = json!(operation.routes);
        entry
    });
    let errors = model.errors.iter().map(|(name, row)| {
        let mut entry = named(name, row);
        entry["reason"] = row.reason(name).into();
        entry
    });
    json!({
        "package": model.proto.package,
        "dispositions": dispositions,
        "rows": flatten(model),
        "operations": Value::from_iter(operations),
        "states": Value::from_iter(model.states.states.iter().map(|state| named(&state.name, &state.row))),
        "interrupts": Value::from_iter(model.states.interrupts.iter().cloned()),
        "events": Value::from_iter(model.events.types.iter().map(|(name, row)| named(name, row))),
        "emits": Value::from_iter(model.events.members.iter().cloned()),
        "errors": Value::from_iter(errors),
    })
}

fn named(name: &str, row: &impl Serialize) -> Value {
    let mut entry = json!(row);
    entry["name"] = name.into();
    entry
}
