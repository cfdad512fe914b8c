//! D.1.

use a2a_forge::openwop::Major;
use a2a_forge::openwop::server::Command;
use a2a_forge::v1::ErrorKind::*;
use a2a_forge::v1::Operation::*;
use a2a_forge::v1::{SendMessageResponse, Task};
use serde_json::{Value, json};

use crate::fixtures::*;

/// Lists Ada's tasks t0 to t4, of which t3 and t4 have the same time, beside one of Bob's.
fn list(params: Value) -> Value {
    let Ok(Command::List(list)) = Call::new().send(ListTasks, params) else { panic!() };
    let tasks = Vec::from_iter((0..6).map(|n| {
        let state = if n == 1 { "TASK_STATE_FAILED" } else { "TASK_STATE_WORKING" };
        let status = json!({"state": state, "timestamp": format!("2026-10-01T08:00:0{}Z", n.min(3))});
        let task = json!({"id": format!("t{n}"), "contextId": format!("c{}", n % 2), "status": status,
                          "history": [said("a"), said("b")], "artifacts": [{"artifactId": "a1"}]});
        (if n < 5 { ada() } else { caller("acme", "bob") }, from::<Task>(task))
    }));
    value(list.page(tasks.iter().map(|(caller, task)| (caller.owner(), task))))
}

fn ids(page: &Value) -> String {
    page["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect()
}

rows! {
    "SendMessage" "SendMessageRequest.message"
    fn a_message_creates_a_run_or_resolves_its_wait() {
        assert_eq!(body(json!({}))["workflowId"], "reconcile");
        let reply = message(json!({"taskId": RUN}));
        let Ok(Command::Resolve(it)) = Call::about(stored(&[question()])).send(SendMessage, reply.clone()) else { panic!() };
        assert_eq!((it.run_id.as_str(), it.node_id.as_str()), (RUN, "gate"));
        assert_eq!(Call::new().refusal(SendMessage, reply.clone()), UnsupportedOperation);
        assert_eq!(Call::about(finished()).refusal(SendMessage, reply), UnsupportedOperation);
        assert_eq!(Call::new().refusal(SendMessage, json!({})), InvalidParams);
    }

    "SendMessage"
    fn a_skill_is_picked_and_never_guessed() {
        let call = Call { caller: ada().with_workflows(["payroll"]), ..Call::new() };
        let refusal = call.send(SendMessage, message(json!({}))).unwrap_err();
        assert_eq!(refusal.message, "message.metadata.skillId: name one of [reconcile, payroll]");
        let picked = json!({"metadata": {"skillId": "payroll"}});
        assert_eq!(call.create(message(picked.clone())).workflow_id, "payroll");
        assert_eq!(call.create(with(message(json!({})), picked)).workflow_id, "payroll");
    }

    "SendStreamingMessage"
    fn a_streamed_message_needs_streaming() {
        let Ok(Command::Create(it)) = Call::new().send(SendStreamingMessage, message(json!({}))) else { panic!() };
        assert!(it.delivery.reply.streams && !Call::new().create(message(json!({}))).delivery.reply.streams);
        assert_eq!(Call::to_plain_host().refusal(SendStreamingMessage, message(json!({}))), UnsupportedOperation);
    }

    "SendMessageResponse.task" "SendMessageResponse.message"
    fn either_answer_to_a_message_is_a_run() {
        let task = json!({"task": {"id": "t1", "status": {"state": "TASK_STATE_WORKING"}}});
        let direct = json!({"message": said("Hi")});
        for (answer, expected) in [(task, &["run.started"][..]), (direct, &["run.started", "run.completed"])] {
            let answer = value(from::<SendMessageResponse>(answer));
            assert_eq!(types(&to_openwop(Major::V2, &[answer])), expected);
        }
    }

    "GetTask" "GetTaskRequest.id" "GetTaskRequest.history_length"
    fn a_task_is_read_with_the_end_of_its_history() {
        let task: Task = from(json!({"id": RUN, "history": [said("a"), said("b")]}));
        for (length, expected) in [(json!(null), "ab"), (json!(9), "ab"), (json!(1), "b"), (json!(0), "")] {
            let command = Call::new().send(GetTask, json!({"id": RUN, "historyLength": length}));
            let Ok(Command::Read { run_id, reply }) = command else { panic!() };
            assert_eq!(run_id, RUN);
            assert_eq!(String::from_iter(reply.shape(task.clone()).history.iter().map(|it| it.text())), expected);
        }
        assert_eq!(Call::new().refusal(GetTask, json!({"id": RUN, "historyLength": -1})), InvalidParams);
        assert_eq!(Call::new().refusal(GetTask, json!({"id": "other"})), TaskNotFound);
    }

    "ListTasks" "ListTasksResponse.tasks" "ListTasksRequest.context_id" "ListTasksRequest.status"
    "ListTasksRequest.status_timestamp_after"
    fn a_list_has_the_callers_own_tasks_newest_first() {
        assert_eq!(ids(&list(json!({}))), "t4t3t2t1t0");
        assert_eq!(ids(&list(json!({"contextId": "c1"}))), "t3t1");
        assert_eq!(ids(&list(json!({"status": "TASK_STATE_FAILED"}))), "t1");
        assert_eq!(ids(&list(json!({"statusTimestampAfter": "2026-10-01T08:00:02Z"}))), "t4t3t2");
        assert_eq!(Call::new().refusal(ListTasks, json!({"status": "BUSY"})), InvalidParams);
    }

    "ListTasksRequest.page_size" "ListTasksRequest.page_token" "ListTasksResponse.next_page_token"
    "ListTasksResponse.page_size" "ListTasksResponse.total_size"
    fn pages_hold_each_task_once() {
        let mut token = json!("");
        for expected in ["t4", "t3", "t2", "t1", "t0"] {
            let page = list(json!({"pageSize": 1, "pageToken": token}));
            assert_eq!((ids(&page).as_str(), &page["totalSize"], &page["pageSize"]), (expected, &json!(5), &json!(1)));
            token = page["nextPageToken"].clone();
        }
        assert_eq!((token, &list(json!({}))["pageSize"]), (json!(""), &json!(50)));
        for bad in [json!({"pageSize": 0}), json!({"pageSize": 101}), json!({"pageToken": "x"})] {
            assert_eq!(Call::new().refusal(ListTasks, bad), InvalidParams);
        }
    }

    "ListTasksRequest.history_length" "ListTasksRequest.include_artifacts"
    fn a_list_has_artifacts_only_on_request() {
        assert_eq!(list(json!({}))["tasks"][0]["artifacts"], Value::Null);
        let task = list(json!({"includeArtifacts": true, "historyLength": 1}))["tasks"][0].take();
        assert_eq!((&task["artifacts"][0]["artifactId"], &task["history"]), (&json!("a1"), &json!([said("b")])));
    }

    "CancelTask" "CancelTaskRequest.id"
    fn only_a_live_run_is_cancelled() {
        let params = json!({"id": RUN});
        assert_eq!(Call::new().send(CancelTask, params.clone()), Ok(Command::Cancel { run_id: RUN.into() }));
        assert_eq!(Call::about(finished()).refusal(CancelTask, params), TaskNotCancelable);
    }

    "SubscribeToTask" "SubscribeToTaskRequest.id"
    fn a_subscription_needs_a_live_durable_task() {
        let params = json!({"id": RUN});
        assert_eq!(Call::new().send(SubscribeToTask, params.clone()), Ok(Command::Subscribe { run_id: RUN.into() }));
        assert_eq!(Call::about(finished()).refusal(SubscribeToTask, params.clone()), UnsupportedOperation);
        let host = Call::to_plain_host().host.offering([a2a_forge::openwop::types::Capability::Streaming]);
        assert_eq!(Call { host, ..Call::new() }.refusal(SubscribeToTask, params), UnsupportedOperation);
    }

    "GetExtendedAgentCard"
    fn an_extended_card_shows_what_its_caller_may_use() {
        let Ok(Command::Card(card)) = Call::new().send(GetExtendedAgentCard, json!({})) else { panic!() };
        assert_eq!(Vec::from_iter(card.skills.iter().map(|it| it.id.as_str())), ["reconcile"]);
        assert_eq!(Call::to_plain_host().refusal(GetExtendedAgentCard, json!({})), UnsupportedOperation);
    }
}
