//! What "opaque" means: whatever such a field holds, the other side gets what it got without it.

use a2a_forge::openwop::Major;
use a2a_forge::openwop::server::{Command, Request};
use a2a_forge::openwop::stream::Translator;
use a2a_forge::openwop::table::{Disposition, Kind};
use a2a_forge::v1::{ListTaskPushNotificationConfigsResponse, Operation};
use serde_json::{Value, json};

use crate::fixtures::*;

/// A document of a named type, and what becomes of it.
struct Sample {
    message: &'static str,
    document: Value,
    /// `None` is for a peer's response.
    operation: Option<Operation>,
}

enum Outcome {
    Unreadable(String),
    Refused,
    Effect(String),
}

impl Sample {
    fn all() -> Vec<Self> {
        let requests = requests().into_iter().map(|(operation, document)| Self {
            message: operation.request_type(),
            document,
            operation: Some(operation),
        });
        let done = json!({"state": "TASK_STATE_COMPLETED", "message": said("Done")});
        let artifacts = [with(json!({"artifactId": "a1"}), text("Hi"))];
        let task =
            json!({"id": "t1", "status": done, "artifacts": artifacts, "history": [said("Hm")]});
        let responses = [
            ("StreamResponse", json!({"task": task})),
            ("StreamResponse", status("INPUT_REQUIRED", json!({"message": said("Which?")}))),
            ("StreamResponse", artifact(text("Hi"), false, true)),
            ("SendMessageResponse", json!({"message": said("Hi")})),
            ("ListTasksResponse", json!({"tasks": [task]})),
        ];
        let responses =
            responses.map(|(message, document)| Self { message, document, operation: None });
        requests.chain(responses).collect()
    }

    fn outcome(&self, call: &Call, document: &Value) -> Outcome {
        let Some(operation) = self.operation else {
            let events = translate(Translator::to_openwop(Major::V2, blobs), &document.to_string());
            return events
                .map_or_else(Outcome::Unreadable, |events| Outcome::Effect(lines(&events)));
        };
        if let Err(refusal) = Request::from_json(operation, document.to_string().as_bytes()) {
            return Outcome::Unreadable(refusal.message);
        }
        Outcome::Effect(match call.send(operation, document.clone()) {
            Ok(Command::Create(it)) => format!("{} {it:?}", it.body()),
            Ok(Command::Resolve(it)) => {
                format!("{} {:?} {it:?}", it.body(), it.delivery.metadata())
            }
            Ok(command) => format!("{command:?}"),
            Err(_) => return Outcome::Refused,
        })
    }

    /// The JSON pointer of each value of the type `wanted`.
    fn places(&self, schema: &Value, wanted: &str) -> Vec<String> {
        let (mut found, mut open) = (Vec::new(), vec![(String::new(), self.message)]);
        while let Some((pointer, name)) = open.pop() {
            for (key, member) in
                self.document.pointer(&pointer).unwrap().as_object().into_iter().flatten()
            {
                let property = &schema["$defs"][name]["properties"][key];
                let reference = property["$ref"].as_str().or(property["items"]["$ref"].as_str());
                let first = if member.is_array() { "/0" } else { "" };
                let name = reference.and_then(|it| it.strip_prefix("#/$defs/"));
                open.extend(name.map(|name| (format!("{pointer}/{key}{first}"), name)));
            }
            found.extend((name == wanted).then_some(pointer));
        }
        found
    }
}

/// One of these fits a field of any type.
fn probes() -> Vec<Value> {
    let object = json!({CANARY: CANARY, "action": "reject", "amount": 1});
    let single =
        [json!(CANARY), json!(true), json!(7), json!(TIME), json!("7s"), object, json!({})];
    single.into_iter().flat_map(|probe| [json!([probe]), probe]).collect()
}

/// Sets `key` in every `owner` of every sample, and says how often that could be read.
fn try_field(schema: &Value, owner: &str, key: &str) -> usize {
    let (call, mut read) = (Call::about(stored(&[approval()])), 0);
    for sample in Sample::all() {
        let Outcome::Effect(clean) = sample.outcome(&call, &sample.document) else {
            panic!("{}", sample.document)
        };
        for (place, probe) in sample
            .places(schema, owner)
            .iter()
            .flat_map(|it| probes().into_iter().map(move |probe| (it, probe)))
        {
            let mut document = sample.document.clone();
            document.pointer_mut(place).unwrap()[key] = probe.clone();
            match sample.outcome(&call, &document) {
                Outcome::Effect(effect) => assert_eq!(effect, clean, "{owner}.{key} in {document}"),
                // A member of a oneof stands alone, and then it is all that the object says.
                Outcome::Unreadable(cause) if cause.contains("only one of") => {
                    *document.pointer_mut(place).unwrap() = json!({key: probe});
                    if let Outcome::Effect(effect) = sample.outcome(&call, &document) {
                        assert!(!effect.contains(CANARY), "{owner}.{key} in {document}");
                    }
                }
                Outcome::Unreadable(_) => continue,
                Outcome::Refused => {}
            }
            read += 1;
        }
    }
    read
}

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../generated/a2a.schema.json")).unwrap()
}

fn opaque(kind: Kind) -> impl Iterator<Item = &'static a2a_forge::openwop::table::Row> {
    super::of_section_d()
        .filter(move |row| row.disposition == Disposition::Opaque && row.kind == kind)
}

#[test]
fn an_opaque_field_changes_nothing() {
    let schema = schema();
    for row in opaque(Kind::Field) {
        if row.owner != <ListTaskPushNotificationConfigsResponse as a2a_forge::Document>::NAME {
            assert!(try_field(&schema, row.owner, row.json_name) > 0, "no sample has {row:?}");
            continue;
        }
        // This message is only ever sent, and then without its opaque fields.
        let listing =
            Call::new().send(Operation::ListTaskPushNotificationConfigs, json!({"taskId": RUN}));
        let Ok(Command::ListPush(listing)) = listing else { panic!() };
        assert_eq!(value(listing.page([]))[row.json_name], Value::Null);
    }
}

#[test]
fn a_field_without_a_row_is_opaque() {
    let schema = schema();
    let owners =
        ["Message", "Part", "Artifact", "Task", "TaskStatus", "TaskPushNotificationConfig"];
    for owner in owners {
        for key in ["kind", "blob", "inputs"] {
            assert!(try_field(&schema, owner, key) > 0, "{owner}");
        }
    }
}

#[test]
fn an_opaque_enum_value_changes_nothing_or_is_refused() {
    let (schema, call) = (schema(), Call::about(stored(&[approval()])));
    for row in opaque(Kind::Value) {
        let mut tried = 0;
        for sample in Sample::all() {
            let Outcome::Effect(clean) = sample.outcome(&call, &sample.document) else { panic!() };
            for place in sample.places(&schema, row.owner) {
                let mut document = sample.document.clone();
                *document.pointer_mut(&place).unwrap() = row.name.into();
                if let Outcome::Effect(effect) = sample.outcome(&call, &document) {
                    assert_eq!(effect, clean, "{row:?}");
                }
                tried += 1;
            }
        }
        assert!(tried > 0, "no sample has {row:?}");
    }
}
