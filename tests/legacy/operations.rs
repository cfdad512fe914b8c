use a2a_forge::legacy::{self, types};
use a2a_forge::v1::*;
use a2a_forge::{Document, for_each_message};
use serde_json::json;

use crate::{downgrades, new, refusal, same, upgrades};

#[test]
fn every_operation_of_0_3_has_its_request_and_response() {
    fn converts<T: Document>() -> Option<&'static str> {
        let result = legacy::from_json::<T>("{}");
        (!matches!(result, Err(legacy::Error::NoCounterpart(_)))).then_some(T::NAME)
    }
    macro_rules! convertible {
        ($($type:ty),*) => { [$(converts::<$type>()),*] };
    }
    let convertible = for_each_message!(convertible);
    for operation in Operation::ALL.iter().filter(|operation| operation.legacy_name().is_some()) {
        for name in [operation.request_type(), operation.response_type()] {
            assert!(convertible.contains(&Some(name)), "{name}");
        }
    }
    assert_eq!(refusal::<ListTasksRequest>("{}"), "A2A 0.3 has nothing like ListTasksRequest");
}

#[test]
fn blocking_is_the_opposite_of_returning_at_once() {
    type Configuration = SendMessageConfiguration;
    same::<Configuration>(json!({"blocking": false}), json!({"returnImmediately": true}));
    same::<Configuration>(
        json!({"blocking": true, "historyLength": 0}),
        json!({"historyLength": 0}),
    );
    upgrades::<Configuration>(&json!({}), &json!({}), &[]);
}

#[test]
fn push_configs_cross() {
    let authentication = json!({"schemes": ["Bearer"], "credentials": "c"});
    let old = json!({"taskId": "t", "pushNotificationConfig": {"id": "p", "url": "u", "token": "k", "authentication": authentication}});
    let config = json!({"taskId": "t", "id": "p", "url": "u", "token": "k", "authentication": {"scheme": "Bearer", "credentials": "c"}});
    same::<TaskPushNotificationConfig>(old.clone(), config.clone());
    same::<ListTaskPushNotificationConfigsResponse>(json!([old]), json!({"configs": [config]}));
    downgrades::<ListTaskPushNotificationConfigsResponse>(
        &json!({"nextPageToken": "n"}),
        &json!([]),
        &["$.nextPageToken"],
    );
    upgrades::<AuthenticationInfo>(
        &json!({"schemes": ["Bearer", "Basic"]}),
        &json!({"scheme": "Bearer"}),
        &["$.schemes[1]"],
    );
}

#[test]
fn the_id_of_a_push_request_is_the_task() {
    let (old, request) =
        (json!({"id": "t", "pushNotificationConfigId": "p"}), json!({"taskId": "t", "id": "p"}));
    same::<GetTaskPushNotificationConfigRequest>(old.clone(), request.clone());
    same::<DeleteTaskPushNotificationConfigRequest>(old, request);
    same::<ListTaskPushNotificationConfigsRequest>(json!({"id": "t"}), json!({"taskId": "t"}));
    same::<Empty>(json!(null), json!({}));
    upgrades::<GetExtendedAgentCardRequest>(&json!(null), &json!({}), &[]);
}

#[test]
fn what_only_one_version_has_is_reported() {
    let id = json!({"id": "t"});
    upgrades::<GetTaskRequest>(&json!({"id": "t", "metadata": {"a": 1}}), &id, &["$.metadata"]);
    upgrades::<GetTaskRequest>(&json!({"id": "t", "tenant": "x"}), &id, &["$.tenant"]);
    downgrades::<GetTaskRequest>(&json!({"id": "t", "tenant": "x"}), &id, &["$.tenant"]);
    same::<CancelTaskRequest>(
        json!({"id": "t", "metadata": {}}),
        json!({"id": "t", "metadata": {}}),
    );
}

#[test]
fn secrets_stay_out_of_debug_and_errors() {
    let config: TaskPushNotificationConfig = new(
        &json!({"url": "u", "token": "CANARY", "key": "CANARY", "authentication": {"scheme": "Bearer", "credentials": "CANARY"}}),
    );
    let old = legacy::to_typed::<types::TaskPushNotificationConfig>(&config).unwrap();
    assert_eq!(old.value.push_notification_config.token.as_deref(), Some("CANARY"));
    let back = legacy::from_typed::<TaskPushNotificationConfig>(&old.value).unwrap();
    let error = refusal::<AuthenticationInfo>(r#"{"credentials":["CANARY"]}"#);
    assert!(!format!("{old:?} {back:?} {error}").contains("CANARY"));
}
