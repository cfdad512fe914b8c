//! Interrupts, and the replies that resolve them.

use std::sync::atomic::Ordering::SeqCst;

use a2a_forge::v1::{ErrorKind, TaskState};
use a2a_forge_runtime::server::Store;
use serde_json::{Value, json};

use crate::host::PRIVATE;
use crate::rig::*;

in_both_majors!(
    an_approval_needs_an_explicit_action,
    a_rejection_fails_the_task,
    a_node_may_wait_again,
    a_vote_may_leave_the_task_waiting,
    text_answers_a_clarification,
    parallel_waits_are_asked_in_turn,
    an_external_event_is_data,
    a_credential_wait_ends_at_the_host,
    a_waiting_task_is_canceled_from_either_side,
    another_branch_streams_while_the_task_waits,
    a_late_approval_does_not_pass_the_next_gate,
    a_task_that_lags_is_canceled_only_if_its_run_is,
);

fn action(name: &str) -> a2a_forge::v1::Part {
    data(json!({"action": name}))
}

async fn an_approval_needs_an_explicit_action(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("approval", "Pay.")).await;
    assert_eq!((task.state(), waits_for(&task)), (TaskState::InputRequired, "approval".into()));
    assert_eq!(said(&task), "Pay the invoice?\nActions: accept, reject, refine.");
    for wrong in ["Yes, accept.".into(), action("edit-accept")] {
        let error = refusal(ada.send(reply(&task, wrong)).await);
        assert_eq!(error.kind(), Some(ErrorKind::InvalidParams));
    }
    assert!(rig.seen("interrupts").is_empty());

    let task = send(&ada, reply(&task, action("accept"))).await;
    assert_eq!((task.state(), task.text().as_str()), (TaskState::Completed, "Paid."));
    assert_eq!((waits_for(&task), task.history.len()), (Value::Null, 3));
}

async fn a_rejection_fails_the_task(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, reply(&send(&ada, to("approval", "Pay.")).await, action("reject"))).await;
    assert_eq!(task.state(), TaskState::Failed);
    let error = json!({"code": "approval_rejected", "message": "The approval was rejected."});
    assert_eq!(json(&task)["metadata"]["openwop"], json!({"error": error}));
}

async fn a_node_may_wait_again(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let first = send(&ada, to("approval", "Pay.")).await;
    let second = send(&ada, reply(&first, action("refine"))).await;
    assert_eq!((second.state(), said(&second)), (TaskState::InputRequired, said(&first)));
    assert_eq!(send(&ada, reply(&second, action("accept"))).await.state(), TaskState::Completed);
}

async fn a_vote_may_leave_the_task_waiting(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, reply(&send(&ada, to("quorum", "Pay.")).await, action("accept"))).await;
    assert_eq!((task.state(), waits_for(&task)), (TaskState::InputRequired, "approval".into()));
    assert!(said(&task).starts_with("The reply was taken, and the task still waits.\nPay the"));
    rig.host.run(&task.id).resolve("gate", json!({"action": "accept"})).unwrap();
    assert_eq!(reaching(&ada, &task.id, TaskState::Completed).await.text(), "Paid.");
}

async fn text_answers_a_clarification(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("clarify", "Paint it.")).await;
    assert_eq!((said(&task).as_str(), waits_for(&task)), ("Which colour?", "clarification".into()));
    assert_eq!(send(&ada, reply(&task, "Blue")).await.text(), "Blue");
}

async fn parallel_waits_are_asked_in_turn(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("both", "Go.")).await;
    assert_eq!(waits_for(&task), "clarification");
    let task = send(&ada, reply(&task, "Blue")).await;
    assert_eq!(waits_for(&task), "approval");
    assert!(said(&task).starts_with("Pay the invoice?"), "{task:?}");
    assert_eq!(send(&ada, reply(&task, action("accept"))).await.state(), TaskState::Completed);
}

async fn an_external_event_is_data(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("event", "Go.")).await;
    assert_eq!(said(&task), "Waiting for the event order.paid.");
    assert_eq!(waits_for(&task), "external-event");

    let task = send(&ada, reply(&task, data(json!({"order": 8})))).await;
    assert_eq!(task.state(), TaskState::InputRequired);
    assert!(said(&task).starts_with("The host refused the reply: "), "{task:?}");

    let task = send(&ada, reply(&task, data(json!({"order": 7})))).await;
    assert_eq!(json(&task)["artifacts"][0]["parts"][0]["data"], json!({"order": 7}));
    assert!(!task.to_json_string().contains(PRIVATE));
}

async fn a_credential_wait_ends_at_the_host(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("credential", "Go.")).await;
    assert_eq!((task.state(), waits_for(&task)), (TaskState::AuthRequired, "credential".into()));
    assert!(said(&task).contains("calendar") && said(&task).ends_with("host.example/connect"));
    let mut events = ada.subscribe(task.id.clone()).await.unwrap();
    rig.host.run(&task.id).resolve("connect", json!({"outcome": "authorized"})).unwrap();
    let mut states = Vec::new();
    while let Some(event) = events.next().await {
        states.extend(json(&event.unwrap()).pointer("/statusUpdate/status/state").cloned());
    }
    assert_eq!(states, ["TASK_STATE_WORKING", "TASK_STATE_COMPLETED"]);
    assert_eq!(waits_for(&ada.get_task(task.id).await.unwrap()), Value::Null);

    let task = send(&ada, to("credential", "Go.")).await;
    let answer = data(json!({"outcome": "declined", "password": "secret"}));
    assert_eq!(send(&ada, reply(&task, answer)).await.text(), "declined");
    assert_eq!(rig.seen("interrupts")[0].body, json!({"resumeValue": {"outcome": "declined"}}));
}

async fn a_waiting_task_is_canceled_from_either_side(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = ada.cancel_task(send(&ada, to("approval", "Pay.")).await.id).await.unwrap();
    assert_eq!((task.state(), waits_for(&task)), (TaskState::Canceled, Value::Null));
    assert_eq!(rig.host.run(&task.id).status(), "cancelled");

    let task = send(&ada, to("approval", "Pay.")).await;
    rig.host.run(&task.id).append("run.cancelled", None, json!({}));
    assert_eq!(waits_for(&reaching(&ada, &task.id, TaskState::Canceled).await), Value::Null);
    eventually(|| rig.host.shared.open_streams.load(SeqCst) == 0).await;
}

async fn another_branch_streams_while_the_task_waits(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("clarify", "Paint it.")).await;
    rig.host.run(&task.id).chunk("Meanwhile", false);
    let task = until(&ada, &task.id, |task| !task.artifacts.is_empty()).await;
    assert_eq!((task.state(), said(&task).as_str()), (TaskState::InputRequired, "Which colour?"));
    rig.host.run(&task.id).chunk(", more.", true);
    assert_eq!(send(&ada, reply(&task, "Blue")).await.text(), "Meanwhile, more.\nBlue");
}

async fn a_late_approval_does_not_pass_the_next_gate(major: u8) {
    let rig = Rig::with(major, Store::memory(), |it| it.host.waiting_streams = 1.try_into().ok());
    let rig = rig.await;
    let ada = rig.client("ada").await;
    // The first has the only stream, so the second lags behind its run.
    send(&ada, to("approval", "Pay.")).await;
    let task = send(&ada, to("approval", "Pay.")).await;
    rig.host.run(&task.id).resolve("gate", json!({"action": "refine"})).unwrap();
    let task = send(&ada, reply(&task, action("accept"))).await;
    assert_eq!((task.state(), rig.seen("interrupts").len()), (TaskState::InputRequired, 0));
    assert_eq!(task.history[3].text(), "The reply was not used, since the wait had ended.");
}

async fn a_task_that_lags_is_canceled_only_if_its_run_is(major: u8) {
    let rig = Rig::with(major, Store::memory(), |it| it.host.waiting_streams = 1.try_into().ok());
    let rig = rig.await;
    let (ada, mut tasks) = (rig.client("ada").await, Vec::new());
    // The last two get no stream for longer than a cancellation is waited for.
    for _ in 0..5 {
        tasks.push(send(&ada, to("approval", "Pay.")).await.id);
    }
    rig.host.run(&tasks[3]).complete(json!({}));
    let error = refusal(ada.cancel_task(tasks[3].clone()).await);
    assert_eq!(error.kind(), Some(ErrorKind::TaskNotCancelable));
    rig.host.run(&tasks[4]).append("run.cancelled", None, json!({}));
    assert_eq!(ada.cancel_task(tasks[4].clone()).await.unwrap().state(), TaskState::Canceled);
}

#[tokio::test]
async fn waiting_runs_take_turns_at_a_bounded_number_of_streams() {
    in_time(async {
        let rig = Rig::with(2, Store::memory(), |it| it.host.waiting_streams = 2.try_into().ok());
        let rig = rig.await;
        let (ada, mut tasks) = (rig.client("ada").await, Vec::new());
        for _ in 0..4 {
            tasks.push(send(&ada, to("approval", "Pay.")).await);
        }
        eventually(|| rig.host.shared.open_streams.load(SeqCst) == 2).await;
        // Neither of these has a stream, and only the second has to wait for one.
        assert_eq!(send(&ada, reply(&tasks[2], action("accept"))).await.text(), "Paid.");
        rig.host.run(&tasks[3].id).resolve("gate", json!({"action": "accept"})).unwrap();
        reaching(&ada, &tasks[3].id, TaskState::Completed).await;
    })
    .await;
}
