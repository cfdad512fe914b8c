use std::collections::BTreeSet;

use a2a_forge::legacy::{self, LossKind};
use a2a_forge::v1::*;
use a2a_forge::{Document, Step};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::random::{self, Maker};
use crate::{new, parse};

/// Calls a function for each kind of random document, with its type and its 0.3 definition.
macro_rules! for_each_kind {
    ($check:ident $(, $argument:expr)?) => {
        $check::<Task>(random::task, "Task" $(, $argument)?);
        $check::<StreamResponse>(random::event, "SendStreamingMessageSuccessResponse/properties/result" $(, $argument)?);
        $check::<SendMessageRequest>(random::send, "MessageSendParams" $(, $argument)?);
        $check::<GetTaskRequest>(random::task_request, "TaskQueryParams" $(, $argument)?);
        $check::<CancelTaskRequest>(random::task_request, "TaskIdParams" $(, $argument)?);
        $check::<SubscribeToTaskRequest>(random::task_request, "TaskIdParams" $(, $argument)?);
        $check::<TaskPushNotificationConfig>(random::push_config, "TaskPushNotificationConfig" $(, $argument)?);
        $check::<GetTaskPushNotificationConfigRequest>(random::push_request, "GetTaskPushNotificationConfigParams" $(, $argument)?);
        $check::<DeleteTaskPushNotificationConfigRequest>(random::push_request, "DeleteTaskPushNotificationConfigParams" $(, $argument)?);
        $check::<ListTaskPushNotificationConfigsRequest>(random::push_list_request, "ListTaskPushNotificationConfigParams" $(, $argument)?);
        $check::<AgentCard>(random::card, "AgentCard" $(, $argument)?);
    };
}

fn samples<T: Document>(make: Maker) -> impl Iterator<Item = T> {
    (0..150).map(move |seed| new(&make(&mut Rng::with_seed(seed))))
}

/// Sends documents to 0.3 and back, and expects just the changes that were reported.
fn round_trips<T: Document>(make: Maker, _: &str, lost: &mut BTreeSet<String>) {
    for message in samples::<T>(make) {
        let old = legacy::to_json(&message).unwrap();
        let mut expected = parse(&message.to_json());
        for loss in &old.losses {
            let [parents @ .., Step::Key(name)] = loss.path.steps() else { panic!("{loss}") };
            let parent = parents.iter().fold(&mut expected, |value, step| match step {
                Step::Key(key) => &mut value[key],
                Step::Index(index) => &mut value[index],
            });
            match loss.kind {
                LossKind::Dropped => _ = parent.as_object_mut().unwrap().remove(name).unwrap(),
                LossKind::Replaced(legacy::VERSION) => parent[name] = json!(legacy::VERSION),
                // The flag of wrapped data takes the place of empty metadata.
                LossKind::Replaced(_) if parent["metadata"] == json!({}) => {
                    parent.as_object_mut().unwrap().remove("metadata");
                }
                _ => {}
            }
            lost.insert(name.clone());
        }
        let back = legacy::from_json::<T>(&old.value).unwrap();
        assert_eq!(parse(&back.value.to_json()), expected);
        assert!(back.losses.iter().all(|loss| loss.kind == LossKind::StaleSignatures), "{back:?}");
    }
}

#[test]
fn only_the_documented_losses_occur() {
    let mut lost = BTreeSet::new();
    for_each_kind!(round_trips, &mut lost);
    let documented = [
        "data",
        "deviceCode",
        "filename",
        "mediaType",
        "pageSize",
        "pageToken",
        "pkceRequired",
        "protocolVersion",
        "signatures",
        "taskId",
        "tenant",
    ];
    assert_eq!(Vec::from_iter(lost), documented);
}

#[test]
fn damaged_input_is_refused_without_a_panic() {
    let mut rng = Rng::with_seed(1);
    for card in samples::<AgentCard>(random::card) {
        let mut old = legacy::to_json(&card).unwrap().value;
        assert!(legacy::from_json::<AgentCard>(&old[..rng.usize(..old.len())]).is_err());
        let at = rng.usize(..old.len());
        old[at] = 0xff;
        let Err(legacy::Error::Decode(error)) = legacy::from_json::<AgentCard>(&old) else {
            panic!("byte {at} went unread");
        };
        assert!(error.offset() <= old.len());
    }
}

fn validator(definition: &str) -> jsonschema::Validator {
    let folder = std::env::var("A2A_FORGE_REFERENCE").expect("A2A_FORGE_REFERENCE is set");
    let path = std::path::Path::new(&folder).join("upstream/a2a-0.3.0.schema.json");
    let mut schema: Value = parse(&std::fs::read(path).unwrap());
    schema["$ref"] = format!("#/definitions/{definition}").into();
    jsonschema::validator_for(&schema).unwrap()
}

#[test]
#[ignore = "needs the 0.3 schema, under A2A_FORGE_REFERENCE"]
fn output_is_valid_by_the_pinned_schema() {
    fn validates<T: Document>(make: Maker, definition: &str) {
        let validator = validator(definition);
        assert!(!validator.is_valid(&json!({})));
        for message in samples::<T>(make) {
            validator.validate(&parse(&legacy::to_json(&message).unwrap().value)).unwrap();
        }
    }
    for_each_kind!(validates);
    let validator = validator("AgentCard");
    for card in samples::<AgentCard>(random::card) {
        validator.validate(&parse(&legacy::dual_card(&card).unwrap().value.to_json())).unwrap();
    }
}
