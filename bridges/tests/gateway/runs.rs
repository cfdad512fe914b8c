//! Runs that need no answer: inputs, outputs, artifacts and cancellation.

use std::fmt::Debug;
use std::sync::Arc;

use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::{ErrorKind, Message, TaskState};
use a2a_forge_runtime::server::Store;
use parking_lot::Mutex;
use serde_json::json;
use tracing::field::Field;
use tracing::span;

use crate::host::PRIVATE;
use crate::rig::*;

in_both_majors!(
    a_failed_run_gives_its_error,
    inputs_are_held_to_the_published_schema,
    chunks_make_one_artifact,
    artifacts_come_with_their_content,
    a_run_at_work_is_canceled_with_its_output,
    a_repeated_message_is_the_same_run,
);

async fn a_failed_run_gives_its_error(major: u8) {
    let rig = Rig::new(major).await;
    let task = send(&rig.client("ada").await, to("fail", "Go.")).await;
    assert_eq!((task.state(), said(&task).as_str()), (TaskState::Failed, "The ledger is closed."));
    assert_eq!(json(&task)["metadata"]["openwop"]["error"]["code"], "internal_error");
}

async fn inputs_are_held_to_the_published_schema(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    for (given, cause) in [
        (json!({}), "(required)"),
        (json!({"amount": "7"}), "$.amount"),
        (json!({"amount": 7, "admin": true}), r#""admin" is none of the inputs"#),
    ] {
        let error = refusal(ada.send(to("invoice", data(given))).await);
        assert_eq!(error.kind(), Some(ErrorKind::InvalidParams));
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(rig.runs(), 0);

    // The schema's media type is enough to pick the skill.
    let part =
        data(json!({"amount": 7.5})).with_media_type("application/vnd.invoice.input.v1+json");
    let task = send(&ada, Message::user(part)).await;
    assert_eq!(json(&task)["artifacts"][0]["parts"], json!([{"data": 7.5}]));
    let task = send(&ada, to("Loud/Name", data(json!({"amount": -1})))).await;
    assert_eq!(task.state(), TaskState::Completed);
}

async fn chunks_make_one_artifact(major: u8) {
    let rig = Rig::new(major).await;
    let events = rig.client("ada").await.stream(to("count", "3000")).await.unwrap();
    let task = json(&events.finish().await.unwrap())["task"].take();
    let task: a2a_forge::v1::Task = serde_json::from_value(task).unwrap();
    assert_eq!((task.state(), task.artifacts.len()), (TaskState::Completed, 1));
    assert_eq!(task.text(), counted(3000));
    assert!(!task.to_json_string().contains(PRIVATE));
}

async fn artifacts_come_with_their_content(major: u8) {
    let rig = Rig::new(major).await;
    let task = json(&send(&rig.client("ada").await, to("report", "Go.")).await);
    let artifacts = task["artifacts"].as_array().unwrap();
    let part = |id: &str| &artifacts.iter().find(|it| it["artifactId"] == id).unwrap()["parts"][0];
    assert_eq!(part("table")["data"], json!({"rows": 3}));
    assert_eq!(*part("notes/1"), json!({"text": "# Notes", "mediaType": "text/markdown"}));
    assert_eq!(part("lost")["data"]["artifactId"], "lost");
    assert_eq!(part("output:summary")["text"], "Done.");
    assert_eq!(part("output:total")["data"], 3);

    assert_eq!(part("scan")["mediaType"], "image/png");
    let fetch = |token| http().get(part("scan")["url"].as_str().unwrap()).bearer_auth(token).send();
    assert_eq!(fetch("token-ada").await.unwrap().bytes().await.unwrap(), vec![7; 2 << 20]);
    assert_eq!(fetch("token-bob").await.unwrap().status(), 404);
}

async fn a_run_at_work_is_canceled_with_its_output(major: u8) {
    let rig = Rig::new(major).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, at_once(to("idle", "Go."))).await;
    let error = refusal(ada.send(reply(&task, "Hurry.")).await);
    assert_eq!(error.kind(), Some(ErrorKind::UnsupportedOperation));
    rig.host.run(&task.id).chunk("So far", false);
    rig.host.run(&task.id).chunk("", true);
    let task = ada.cancel_task(task.id).await.unwrap();
    assert_eq!((task.state(), task.text().as_str()), (TaskState::Canceled, "So far"));
    assert_eq!(rig.host.run(&task.id).status(), "cancelled");

    let done = send(&ada, to("echo", "Hello.")).await;
    assert_eq!(
        ada.cancel_task(done.id).await.unwrap_err().kind(),
        Some(ErrorKind::TaskNotCancelable)
    );
}

async fn a_repeated_message_is_the_same_run(major: u8) {
    let rig = Rig::new(major).await;
    let (ada, message) = (rig.client("ada").await, to("echo", "Hello."));
    let (one, two) = tokio::join!(send(&ada, message.clone()), send(&ada, message.clone()));
    assert_eq!((one.id, rig.runs()), (two.id, 1));
    send(&rig.client("bob").await, message).await;
    assert_eq!(rig.runs(), 2);
}

#[tokio::test]
async fn text_can_fill_another_input() {
    let rig = Rig::with(2, Store::memory(), |config| {
        config.workflows.get_mut("invoice").unwrap().text_input = Some("note".into());
    });
    let rig = rig.await;
    let mut message = to("invoice", "Late.");
    message.parts.push(data(json!({"amount": 1})));
    let task = send(&rig.client("ada").await, message).await;
    assert_eq!(rig.host.run(&task.id).request["inputs"], json!({"amount": 1, "note": "Late."}));
}

#[tokio::test]
async fn only_the_variables_that_are_named_are_results() {
    let warnings = Arc::new(Warnings::default());
    let _listening = tracing::subscriber::set_default(warnings.clone());
    let rig = Rig::with(1, Store::memory(), |config| {
        let count = config.workflows.get_mut("count").unwrap();
        count.output_variables = vec!["pause".into(), "unset".into()];
    });
    let (rig, mut message) = (rig.await, to("count", "0"));
    message.parts.push(data(json!({"pause": 1})));
    let task = json(&send(&rig.client("ada").await, message).await);
    let only = json!({"artifactId": "variable:pause", "name": "pause", "parts": [{"data": 1}]});
    assert_eq!(task["artifacts"], json!([only]));
    assert_eq!(*warnings.0.lock(), [r#"the run did not set "unset" of `output_variables`"#]);
}

/// The messages of the warnings that are logged.
#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl tracing::Subscriber for Warnings {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::WARN
    }

    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            self.0.lock().extend((field.name() == "message").then(|| format!("{value:?}")));
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[tokio::test]
async fn an_output_of_any_kind_crosses() {
    let rig = Rig::new(2).await;
    let ada = rig.client("ada").await;
    let task = send(&ada, at_once(to("idle", "Go."))).await;
    rig.host.run(&task.id).complete(json!({"": "", "list": [], "none": null, "object": {}}));
    let task = json(&reaching(&ada, &task.id, TaskState::Completed).await);
    let parts = task["artifacts"].as_array().unwrap().iter().map(|it| it["parts"][0].clone());
    assert_eq!(
        json(&Vec::from_iter(parts)),
        json!([{"text": ""}, {"data": []}, {"data": null}, {"data": {}}])
    );
}

#[tokio::test]
async fn a_null_skill_id_picks_none() {
    let rig = Rig::new(2).await;
    let message = Message::user("Hello.").with_metadata("skillId", a2a_forge::Json::default());
    assert_eq!(send(&rig.client("bob").await, message).await.text(), "Hello.");
}

#[tokio::test]
async fn a_host_with_only_the_mandatory_stream_mode_works() {
    let rig = Rig::new(2).await;
    rig.host.shared.state().is_minimal = true;
    assert_eq!(send(&rig.client("ada").await, to("echo", "Hello.")).await.text(), "Hello.");
}

#[tokio::test]
async fn the_trace_goes_on_to_the_host() {
    let rig = Rig::new(2).await;
    let trace =
        TraceContext::parse("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", None);
    send(&rig.client("ada").await.in_trace(trace), to("echo", "Hello.")).await;
    let traces =
        Vec::from_iter(rig.seen("/runs").iter().map(|it| it.headers["traceparent"].clone()));
    assert_eq!(traces.len(), 2);
    assert!(traces.iter().all(|it| it.as_bytes().starts_with(b"00-0af7651916cd43dd")));
}

#[tokio::test]
async fn inputs_are_validated_after_all_parts_are_merged() {
    let rig = Rig::new(2).await;
    let ada = rig.client("ada").await;
    let build_message = |amount| {
        let mut message = to("invoice", "Undeclared text.");
        let amount = data(json!({"amount": amount})).with_media_type("application/other+json");
        message.parts.extend([data(json!({"note": "Late."})), amount]);
        message
    };
    let error = refusal(ada.send(build_message(json!("7"))).await);
    assert!(error.message().contains("$.amount") && error.message().contains("(type)"), "{error}");
    let error = refusal(ada.send(to("invoice", "Only text.")).await);
    assert!(error.message().contains("(required)"), "{error}");
    assert_eq!(rig.runs(), 0);
    assert_eq!(send(&ada, build_message(json!(7))).await.state(), TaskState::Completed);
}
