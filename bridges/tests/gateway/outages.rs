//! Hosts that are down or lose answers, and gateways that restart.

use std::time::Duration;

use a2a_forge::v1::{Task, TaskState};
use a2a_forge_runtime::server::Store;
use serde_json::json;

use crate::host::Mishap;
use crate::rig::*;

in_both_majors!(
    a_host_that_is_down_fails_no_task,
    a_stream_that_breaks_at_any_point_loses_and_repeats_nothing,
    a_lost_answer_to_creating_makes_no_second_run,
    a_lost_answer_to_resolving_does_not_resolve_the_next_wait,
    a_restarted_gateway_goes_on,
    a_run_that_the_host_has_lost_fails,
    a_reply_to_a_lost_run_fails_its_task,
    a_snapshot_ends_a_run_whose_log_does_not,
);

async fn a_host_that_is_down_fails_no_task(major: u8) {
    let mut rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("clarify", "Paint it.")).await;
    rig.host.kill();
    assert!(refusal(ada.send(to("echo", "Hello.")).await).is_retryable());
    assert!(refusal(ada.send(reply(&task, "Blue")).await).is_retryable());
    assert!(refusal(ada.cancel_task(task.id.clone()).await).is_retryable());
    assert_eq!(ada.list_tasks(Default::default()).await.unwrap().total_size, 1);
    assert_eq!(ada.get_task(task.id.clone()).await.unwrap(), task);
    rig.host.revive();
    assert_eq!(send(&ada, reply(&task, "Blue")).await.text(), "Blue");
}

async fn a_stream_that_breaks_at_any_point_loses_and_repeats_nothing(major: u8) {
    let mut rig = Rig::new(major).await;
    let mut random = fastrand::Rng::with_seed(major.into());
    let mut events = rig.client("ada").await.stream(to("idle", "Go.")).await.unwrap();
    let mut task = Task::default();
    task.apply(events.next().await.unwrap().unwrap()).unwrap();
    let run = rig.host.run(&task.id);
    for number in 0..300 {
        run.chunk(&format!("{number} "), false);
        match random.u8(..40) {
            0 => rig.host.kill(),
            1..4 => rig.host.revive(),
            4..12 => tokio::time::sleep(Duration::from_millis(random.u64(..30))).await,
            _ => {}
        }
    }
    run.complete(json!({}));
    rig.host.revive();
    while let Some(event) = events.next().await {
        task.apply(event.unwrap()).unwrap();
    }
    assert_eq!((task.state(), task.text()), (TaskState::Completed, counted(300)));
    assert!(rig.seen("events").iter().any(|it| it.headers.contains_key("last-event-id")));
}

async fn a_lost_answer_to_creating_makes_no_second_run(major: u8) {
    let rig = Rig::new(major).await;
    let (ada, mut message) = (rig.client("ada").await, to("echo", "Hello."));
    message.parts.push(a2a_forge::v1::Part::raw(&b"bytes"[..]));
    rig.host.shared.state().mishap = Some(("runs", Mishap::BadGateway));
    assert!(refusal(ada.send(message.clone()).await).is_retryable());
    assert_eq!(rig.runs(), 1);
    let task = send(&ada, message).await;
    assert_eq!((task.state(), rig.runs()), (TaskState::Completed, 1));
    let request = &rig.host.run(&task.id).request;
    assert_eq!(request["metadata"]["a2a"]["contextId"], task.context_id.as_str());
}

async fn a_lost_answer_to_resolving_does_not_resolve_the_next_wait(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("approval", "Pay.")).await;
    rig.host.shared.state().mishap = Some(("interrupts", Mishap::BadGateway));
    let task = send(&ada, reply(&task, data(json!({"action": "refine"})))).await;
    assert_eq!((task.state(), rig.seen("interrupts").len()), (TaskState::InputRequired, 1));
}

async fn a_restarted_gateway_goes_on(major: u8) {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::with(major, Store::sqlite(folder.path().join("db")).unwrap(), |_| {}).await;
    let ada = rig.client("ada").await;
    let working = send(&ada, at_once(to("idle", "Go."))).await;
    let resolved = send(&ada, to("approval", "Pay.")).await;
    let waiting = send(&ada, to("clarify", "Paint it.")).await;
    let run = rig.host.run(&working.id);
    run.chunk("Before, ", false);
    until(&ada, &working.id, |task| !task.artifacts.is_empty()).await;

    rig.stop().await;
    run.chunk("after.", true);
    run.complete(json!({}));
    rig.host.run(&resolved.id).resolve("gate", json!({"action": "accept"})).unwrap();
    rig.start().await;

    let ada = rig.client("ada").await;
    assert_eq!(reaching(&ada, &working.id, TaskState::Completed).await.text(), "Before, after.");
    assert_eq!(reaching(&ada, &resolved.id, TaskState::Completed).await.text(), "Paid.");
    assert_eq!(ada.get_task(waiting.id.clone()).await.unwrap(), waiting);
    assert_eq!(send(&ada, reply(&waiting, "Blue")).await.text(), "Blue");
}

#[tokio::test]
async fn another_host_cannot_say_that_a_run_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::with(2, Store::sqlite(folder.path().join("db")).unwrap(), |_| {}).await;
    let task = send(&rig.client("ada").await, to("clarify", "Paint it.")).await;
    rig.stop().await;
    let other = Rig::new(2).await;
    rig.config.host.url.clone_from(&other.host.url);
    rig.start().await;
    in_time(eventually(|| other.seen("events").len() > 1)).await;
    assert_eq!(rig.client("ada").await.get_task(task.id.clone()).await.unwrap(), task);
}

async fn a_run_that_the_host_has_lost_fails(major: u8) {
    let mut rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("approval", "Pay.")).await;
    rig.host.shared.state().runs.clear();
    rig.host.revive();
    let task = reaching(&ada, &task.id, TaskState::Failed).await;
    assert_eq!(said(&task), "The host no longer has the run.");
    assert!(waits_for(&task).is_null());
}

async fn a_reply_to_a_lost_run_fails_its_task(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, to("clarify", "Paint it.")).await;
    // Its stream stays open, so only the reply can find out.
    eventually(|| rig.seen("events").len() == 2).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    rig.host.shared.state().runs.clear();
    let task = send(&ada, reply(&task, "Blue")).await;
    assert_eq!(said(&task), "The host no longer has the run.");
}

async fn a_snapshot_ends_a_run_whose_log_does_not(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, at_once(to("idle", "Go."))).await;
    let run = rig.host.run(&task.id);
    run.chunk("All of it.", true);
    run.record().end = Some("completed");
    run.changes.send_replace(());
    assert_eq!(reaching(&ada, &task.id, TaskState::Completed).await.text(), "All of it.");
}

#[tokio::test]
async fn an_event_that_cannot_be_read_leaves_no_hole_in_a_result() {
    let rig = Rig::new(1).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, at_once(to("idle", "Go."))).await;
    let run = rig.host.run(&task.id);
    run.append("vendor.noise", None, json!([1]));
    run.chunk("Kept.", false);
    run.append("output.chunk", Some("writer"), json!({"chunk": 7}));
    run.complete(json!({}));
    let task = in_time(reaching(&ada, &task.id, TaskState::Failed)).await;
    assert!(said(&task).contains("expected `chunk` to be a string"), "{task:?}");
    assert_eq!(json(&task)["artifacts"][0]["parts"], json!([{"text": "Kept."}]));
}
