//! D.6, and the operations on push configs.

use a2a_forge::openwop::server::{Command, PushConfig};
use a2a_forge::v1::ErrorKind::*;
use a2a_forge::v1::Operation::*;
use a2a_forge::v1::Task;
use serde_json::{Value, json};

use crate::fixtures::*;

fn push(more: Value) -> PushConfig {
    let params = with(json!({"taskId": RUN, "url": HOOK}), more);
    let Ok(Command::CreatePush(config)) =
        Call::new().send(CreateTaskPushNotificationConfig, params)
    else {
        panic!()
    };
    config
}

fn configs() -> [PushConfig; 3] {
    [
        push(json!({"id": "p2"})),
        push(json!({"id": "p1", "token": CANARY})),
        push(json!({"id": "p3"})).for_run("other"),
    ]
}

rows! {
    "SendMessageRequest.configuration" "SendMessageConfiguration.accepted_output_modes"
    fn a_skill_must_give_a_mode_that_is_accepted() {
        for modes in [json!([]), json!(["image/png", "TEXT/plain; q=1"]), json!(["text/*"]), json!(["*/*"]), json!(["text"])] {
            Call::new().create(configured(json!({"acceptedOutputModes": modes})));
        }
        let params = configured(json!({"acceptedOutputModes": ["image/png", "text/html"]}));
        assert_eq!(Call::new().refusal(SendMessage, params), ContentTypeNotSupported);
    }

    "SendMessageConfiguration.history_length"
    fn a_history_length_shapes_only_the_reply() {
        let create = Call::new().create(configured(json!({"historyLength": 0})));
        assert_eq!(create.delivery.reply.shape(from::<Task>(json!({"history": [said("a")]}))).history, []);
        assert_eq!(value(create.body()), body(json!({})));
    }

    "SendMessageConfiguration.return_immediately"
    fn a_send_blocks_unless_it_is_told_not_to() {
        let tasks = [stored(&[]), stored(&[question()]), finished()].map(|it| it.projector.task());
        for (immediately, expected) in [(false, [false, true, true]), (true, [true; 3])] {
            let reply = Call::new().create(configured(json!({"returnImmediately": immediately}))).delivery.reply;
            assert_eq!(tasks.each_ref().map(|task| reply.is_due(task)), expected);
        }
        let params = configured(json!({"returnImmediately": true}));
        assert_eq!(Call::to_plain_host().refusal(SendMessage, params), UnsupportedOperation);
    }

    "SendMessageConfiguration.task_push_notification_config"
    fn a_message_may_bring_a_push_config() {
        let params = |url| configured(json!({"taskPushNotificationConfig": {"url": url, "taskId": "another"}}));
        let config = Call::new().create(params(HOOK)).delivery.push.unwrap();
        assert_eq!((config.public().url.as_str(), config.public().task_id.as_str()), (HOOK, ""));
        assert_eq!(Call::new().refusal(SendMessage, params("https://10.0.0.5/")), InvalidParams);
        assert_eq!(Call::to_plain_host().refusal(SendMessage, params(HOOK)), PushNotificationNotSupported);
    }

    "CreateTaskPushNotificationConfig" "TaskPushNotificationConfig.id" "TaskPushNotificationConfig.task_id"
    "TaskPushNotificationConfig.url"
    fn a_push_config_needs_push_a_task_and_a_public_url() {
        assert_eq!(value(push(json!({"id": "p1"})).public()), json!({"id": "p1", "taskId": RUN, "url": HOOK}));
        assert!(!push(json!({})).public().id.is_empty() && push(json!({})) == push(json!({})));
        let refusal = |params| Call::new().refusal(CreateTaskPushNotificationConfig, params);
        assert_eq!(refusal(json!({"taskId": RUN, "url": "http://hooks.example.com/"})), InvalidParams);
        assert_eq!(refusal(json!({"taskId": "other", "url": HOOK})), TaskNotFound);
        for (operation, params) in requests().into_iter().filter(|(it, _)| it.name().contains("Push")) {
            assert_eq!(Call::to_plain_host().refusal(operation, params), PushNotificationNotSupported);
        }
    }

    "TaskPushNotificationConfig.token" "TaskPushNotificationConfig.authentication"
    "AuthenticationInfo.scheme" "AuthenticationInfo.credentials"
    fn secrets_go_only_into_the_authorization_header() {
        let basic = json!({"token": "t", "authentication": {"scheme": "Basic", "credentials": "c"}});
        let header = |more| push(more).authorization().map(|it| it.expose().to_owned());
        assert_eq!([json!({}), json!({"token": "t"}), basic.clone()].map(header), [None, Some("Bearer t".into()), Some("Basic c".into())]);
        let config = push(with(basic, json!({"id": "p1"})));
        assert_eq!(value(config.public()), json!({"id": "p1", "taskId": RUN, "url": HOOK, "authentication": {"scheme": "Basic"}}));
        assert_eq!(PushConfig::restore(config.public().clone(), config.authorization().cloned()), config);
        let split = json!({"taskId": RUN, "url": HOOK, "token": "t\r\nHost: x"});
        assert_eq!(Call::new().refusal(CreateTaskPushNotificationConfig, split), InvalidParams);
    }

    "GetTaskPushNotificationConfig" "GetTaskPushNotificationConfigRequest.task_id" "GetTaskPushNotificationConfigRequest.id"
    fn another_tasks_config_is_like_an_unknown_one() {
        let get = |id| match Call::new().send(GetTaskPushNotificationConfig, json!({"taskId": RUN, "id": id})) {
            Ok(Command::GetPush(selection)) => selection.get(&configs()),
            other => panic!("{other:?}"),
        };
        assert_eq!(value(get("p1").unwrap()), json!({"id": "p1", "taskId": RUN, "url": HOOK}));
        assert_eq!((get("p3"), get("p9")), (Err(TaskNotFound.into()), Err(TaskNotFound.into())));
    }

    "DeleteTaskPushNotificationConfig" "DeleteTaskPushNotificationConfigRequest.task_id" "DeleteTaskPushNotificationConfigRequest.id"
    fn a_delete_selects_at_most_one_config() {
        for (id, expected) in [("p1", [false, true, false]), ("p3", [false; 3])] {
            let command = Call::new().send(DeleteTaskPushNotificationConfig, json!({"taskId": RUN, "id": id}));
            let Ok(Command::DeletePush(selection)) = command else { panic!() };
            assert_eq!(configs().map(|config| selection.matches(&config)), expected);
        }
    }

    "ListTaskPushNotificationConfigs" "ListTaskPushNotificationConfigsRequest.task_id"
    "ListTaskPushNotificationConfigsRequest.page_size" "ListTaskPushNotificationConfigsRequest.page_token"
    "ListTaskPushNotificationConfigsResponse.configs" "ListTaskPushNotificationConfigsResponse.next_page_token"
    fn a_tasks_configs_come_in_pages() {
        let mut token = String::new();
        for id in ["p1", "p2"] {
            let params = json!({"taskId": RUN, "pageSize": 1, "pageToken": token});
            let Ok(Command::ListPush(listing)) = Call::new().send(ListTaskPushNotificationConfigs, params) else { panic!() };
            let page = listing.page(&configs());
            assert_eq!(value(&page.configs), json!([{"id": id, "taskId": RUN, "url": HOOK}]));
            token = page.next_page_token;
        }
        assert_eq!(token, "");
    }
}
