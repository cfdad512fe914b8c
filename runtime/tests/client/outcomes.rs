//! Following a task to its outcome, wherever the agent puts the answer.

use std::time::Duration;

use a2a_forge::skill::{Call, Format};
use a2a_forge::v1::TaskState::{self, Completed, Failed, InputRequired, Submitted, Working};
use a2a_forge::v1::{
    Artifact, ErrorKind, Message, Part, SendMessageConfiguration, SendMessageRequest,
    SendMessageResponse, StreamResponse, Task, TaskArtifactUpdateEvent, TaskStatus,
    TaskStatusUpdateEvent,
};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::ClientError;
use serde_json::json;
use tokio::time::timeout;

use crate::mock::*;

fn create_streaming_mock(binding: Binding, script: impl IntoIterator<Item = Reply>) -> Mock {
    let mut card = card_json(&[(binding.name(), "1.0", HOME)]);
    card["capabilities"] = json!({"streaming": true});
    Mock::new([http(200, &[], card)].into_iter().chain(script))
}

fn create_status(state: TaskState, text: &str) -> StreamResponse {
    let status = TaskStatus { state, ..Default::default() }.with_message(Message::agent(text));
    TaskStatusUpdateEvent { task_id: "t".into(), status: Some(status), ..Default::default() }.into()
}

fn create_update(id: &str, text: &str, append: bool) -> StreamResponse {
    let artifact = Some(Artifact { artifact_id: id.into(), ..Artifact::new(text) });
    TaskArtifactUpdateEvent { task_id: "t".into(), artifact, append, ..Default::default() }.into()
}

fn create_question(text: &str) -> Task {
    let mut question = task(InputRequired, &[]);
    question.apply(create_status(InputRequired, text)).unwrap();
    question
}

fn create_history_task() -> Task {
    let history = vec![Message::user("go"), Message::agent("thinking"), Message::agent("noon")];
    Task { history, ..task(Completed, &[]) }
}

fn respond_with(task: Task) -> Reply {
    one(SendMessageResponse::from(task))
}

fn get_texts(task: &Task) -> Vec<String> {
    task.answer_parts().iter().filter_map(Part::as_text).map(String::from).collect()
}

async fn follow_request(mock: &Mock, request: impl Into<SendMessageRequest>) -> Task {
    let outcome = mock.connect().await.follow(request).await.unwrap().finish().await.unwrap();
    assert_eq!(mock.unused(), 0);
    outcome
}

#[tokio::test(start_paused = true)]
async fn the_answer_is_found_in_every_position_of_a_stream() {
    let message = |text| StreamResponse::from(Message::agent(text));
    let cases = [
        (vec![chunk("no"), chunk("on"), status(Completed)], &["noon"][..]),
        (vec![create_status(Completed, "noon")], &["noon"]),
        (vec![create_status(Completed, "noon"), snapshot(Completed, &[])], &["noon"]),
        (vec![chunk("noon"), create_status(Completed, "noon")], &["noon"]),
        (vec![chunk("noon"), create_status(Completed, "done")], &["noon", "done"]),
        (vec![chunk("draft"), create_update("a", "noon", false), status(Completed)], &["noon"]),
        (vec![chunk("noon"), create_update("a", "", false), status(Completed)], &["noon"]),
        (vec![chunk("noon"), snapshot(Completed, &[])], &["noon"]),
        (vec![status(Completed), chunk("noon"), status(Working)], &["noon"]),
        (vec![message("noon"), create_status(Working, "saving"), status(Completed)], &["noon"]),
        (vec![message("noon"), message("midnight"), status(Completed)], &["noon", "midnight"]),
        (vec![message("noon"), create_status(Completed, "noon")], &["noon"]),
        (vec![chunk("chart"), message("noon"), status(Completed)], &["chart", "noon"]),
        (
            vec![
                create_update("", "a", false),
                create_update("", "b", true),
                create_update("", "c", false),
                status(Completed),
            ],
            &["ab", "c"],
        ),
    ];
    for &binding in Binding::AVAILABLE {
        for (updates, expected) in &cases {
            let stream = [snapshot(Submitted, &[])].into_iter().chain(updates.clone());
            let mock = create_streaming_mock(binding, [events(stream, End::Close)]);
            let outcome = follow_request(&mock, Message::user("go")).await;
            assert_eq!(outcome.state(), Completed);
            assert_eq!(get_texts(&outcome), *expected, "{binding} {updates:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_working_status_is_the_answer_unless_the_stored_task_has_one() {
    let cases = [
        (refusal(ErrorKind::TaskNotFound), "noon"),
        (refusal(ErrorKind::InvalidParams), "noon"),
        (one(task(Completed, &[])), "noon"),
        (one(Task { history: vec![Message::agent("thinking")], ..task(Completed, &[]) }), "noon"),
        (one(task(Completed, &["stored"])), "stored"),
    ];
    for (stored, expected) in cases {
        let stream = [snapshot(Submitted, &[]), create_status(Working, "noon"), status(Completed)];
        let mock = create_streaming_mock(Binding::JsonRpc, [events(stream, End::Close), stored]);
        assert_eq!(follow_request(&mock, Message::user("go")).await.text(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_omitted_history_is_fetched_and_a_failure_to_fetch_it_is_an_error() {
    let script = [respond_with(task(Completed, &[])), one(create_history_task())];
    let mock = Mock::on(Binding::JsonRpc, script);
    assert_eq!(follow_request(&mock, Message::user("go")).await.text(), "noon");
    assert_eq!(mock.seen()[2].json()["params"]["historyLength"], 20);

    let script = [respond_with(task(Completed, &[])), http(500, &[], "")];
    let client = Mock::on(Binding::JsonRpc, script).connect().await;
    let outcome = client.follow(Message::user("go")).await.unwrap().finish().await;
    assert_fails!(outcome, ClientError::Interrupted { task_id, .. } if task_id == "t");
}

#[test]
fn the_history_is_not_the_answer_of_a_failed_task_or_of_a_later_request() {
    let failed = Task { history: create_history_task().history, ..task(Failed, &[]) };
    assert_eq!(failed.answer_parts(), []);
    let mut continued = create_history_task();
    continued.history.push(Message::user("and tomorrow?"));
    assert_eq!(continued.answer_parts(), []);
}

struct Tide;

impl Call for Tide {
    const SKILL_ID: &'static str = "tide";
    const REQUEST: Format = Format::Text;
    const RESPONSE: Format = Format::Text;
    type Request = String;
    type Response = String;
}

#[tokio::test(start_paused = true)]
async fn a_task_that_a_blocking_send_left_working_is_polled() {
    for &binding in Binding::AVAILABLE {
        let create_mock = || {
            let polls =
                [task(Working, &[]), task(Working, &["no"]), task(Completed, &["no", "on"])];
            Mock::on(
                binding,
                [respond_with(task(Submitted, &[]))].into_iter().chain(polls.map(one)),
            )
        };
        assert_eq!(follow_request(&create_mock(), Message::user("go")).await.text(), "noon");
        let response = create_mock().connect().await.send(Message::user("go")).await.unwrap();
        assert_eq!(response, task(Completed, &["no", "on"]).into());
        let result = create_mock().connect().await.call::<Tide>(&"go".into()).await;
        assert_eq!(result.unwrap(), "noon");
    }
}

#[tokio::test(start_paused = true)]
async fn a_typed_call_reads_an_answer_from_the_history() {
    let script = [respond_with(task(Completed, &[])), one(create_history_task())];
    let client = Mock::on(Binding::JsonRpc, script).connect().await;
    assert_eq!(client.call::<Tide>(&"go".into()).await.unwrap(), "noon");
}

#[tokio::test(start_paused = true)]
async fn a_direct_message_is_a_completed_task_without_an_id() {
    let reply = Message::agent("noon").with_context_id("c");
    let mocks = [
        Mock::on(Binding::JsonRpc, [one(SendMessageResponse::from(reply.clone()))]),
        create_streaming_mock(Binding::JsonRpc, [events([reply.into()], End::Hang)]),
    ];
    for mock in mocks {
        let outcome = follow_request(&mock, Message::user("go")).await;
        assert_eq!((outcome.state(), outcome.text()), (Completed, "noon".into()));
        assert_eq!((outcome.id.as_str(), outcome.context_id.as_str()), ("", "c"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_closes_the_stream_is_the_result_unless_the_task_continues() {
    let stream = || events([snapshot(Working, &[]), Message::agent("noon").into()], End::Close);
    let unchanged = (0..30).map(|_| one(task(Working, &[])));
    let mock = create_streaming_mock(Binding::JsonRpc, [stream()].into_iter().chain(unchanged));
    let follower = mock.connect().await.follow(Message::user("go")).await.unwrap();
    let outcome = follower.finish().await.unwrap();
    assert_eq!((outcome.state(), outcome.text()), (Completed, "noon".into()));

    let mock = create_streaming_mock(Binding::JsonRpc, [stream(), one(task(Failed, &[]))]);
    assert_eq!(follow_request(&mock, Message::user("go")).await.state(), Failed);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_never_reported_as_a_completion() {
    for states in [[Completed, Failed], [Failed, Completed]] {
        let stream = [snapshot(Working, &["a"])].into_iter().chain(states.map(status));
        let mock = create_streaming_mock(Binding::JsonRpc, [events(stream, End::Close)]);
        assert_eq!(follow_request(&mock, Message::user("go")).await.state(), Failed);
    }
    let mock =
        Mock::on(Binding::JsonRpc, [respond_with(task(Completed, &[])), one(task(Failed, &[]))]);
    assert_eq!(follow_request(&mock, Message::user("go")).await.state(), Failed);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_state_ends_the_follower() {
    let unknown = TaskState::from_name("TASK_STATE_HIBERNATING");
    let stream = events([snapshot(Working, &[]), status(unknown.clone())], End::Hang);
    let mock = create_streaming_mock(Binding::JsonRpc, [stream]);
    assert_eq!(follow_request(&mock, Message::user("go")).await.state(), unknown);
}

#[tokio::test(start_paused = true)]
async fn a_task_with_no_state_is_not_polled_forever() {
    let stream = events([snapshot(Working, &[]), status(TaskState::Unspecified)], End::Close);
    let polls = (0..100).map(|_| one(task(TaskState::Unspecified, &[])));
    let mock = create_streaming_mock(Binding::JsonRpc, [stream].into_iter().chain(polls));
    let follower = mock.connect().await.follow(Message::user("go")).await.unwrap();
    assert_eq!(follower.finish().await.unwrap().state(), TaskState::Unspecified);
    assert!(mock.unused() > 0);
}

#[tokio::test(start_paused = true)]
async fn an_earlier_artifact_does_not_hide_the_answer_to_a_follow_up() {
    let follow_up = Message::user("yes").with_task_id("t");
    let draft = || snapshot(InputRequired, &["draft"]);
    let stored = Task { artifacts: task(Completed, &["draft"]).artifacts, ..create_history_task() };
    let progress = || create_status(Working, "noon");
    let cases = [
        (vec![draft(), status(Completed)], Some(one(stored)), &["draft", "noon"][..]),
        (vec![draft(), progress(), status(Completed)], None, &["draft", "noon"]),
        (
            vec![draft(), progress(), create_update("b", "final", false), status(Completed)],
            None,
            &["draft", "final"],
        ),
    ];
    for (stream, stored, expected) in cases {
        let mock = create_streaming_mock(
            Binding::JsonRpc,
            [events(stream, End::Close)].into_iter().chain(stored),
        );
        assert_eq!(get_texts(&follow_request(&mock, follow_up.clone()).await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_polled_new_artifact_is_the_whole_answer_to_a_follow_up() {
    let stored = Task { artifacts: task(Completed, &["final"]).artifacts, ..create_history_task() };
    for first in [task(InputRequired, &["draft"]), task(Working, &["final"])] {
        let mock = Mock::on(Binding::JsonRpc, [respond_with(first), one(stored.clone())]);
        let mut request = SendMessageRequest::from(Message::user("yes").with_task_id("t"));
        request.configuration.get_or_insert_default().return_immediately = true;
        assert_eq!(get_texts(&follow_request(&mock, request).await), ["final"]);
    }
}

#[tokio::test(start_paused = true)]
async fn operations_that_the_card_declares_falsely_are_replaced() {
    let script = [
        refusal(ErrorKind::MethodNotFound),
        respond_with(task(Working, &[])),
        refusal(ErrorKind::UnsupportedOperation),
        one(task(Working, &[])),
        one(task(Completed, &["noon"])),
    ];
    let mock = create_streaming_mock(Binding::JsonRpc, script);
    assert_eq!(follow_request(&mock, Message::user("go")).await.text(), "noon");
}

#[tokio::test(start_paused = true)]
async fn subscriptions_that_keep_closing_are_replaced_by_polling() {
    let streams = (0..4).map(|_| events([snapshot(Working, &[])], End::Close));
    let polls = [task(Working, &[]), task(Working, &[]), task(Completed, &["noon"])].map(one);
    let mock = create_streaming_mock(Binding::JsonRpc, streams.chain(polls));
    assert_eq!(follow_request(&mock, Message::user("go")).await.text(), "noon");
}

#[tokio::test(start_paused = true)]
async fn the_question_that_a_follow_up_answers_is_not_its_outcome() {
    let follow_up = Message::user("Dover").with_task_id("t");
    let question = create_question("Where?");
    let stream = [question.clone().into(), status(Working), status(Completed)];
    let script = [events(stream, End::Close), refusal(ErrorKind::TaskNotFound)];
    let outcome =
        follow_request(&create_streaming_mock(Binding::JsonRpc, script), follow_up.clone()).await;
    assert_eq!((outcome.state(), outcome.text()), (Completed, String::new()));

    let script = [respond_with(question.clone()), one(question), one(create_question("When?"))];
    let configuration = SendMessageConfiguration { return_immediately: true, ..Default::default() };
    let request = SendMessageRequest { configuration: Some(configuration), ..follow_up.into() };
    assert_eq!(follow_request(&Mock::on(Binding::JsonRpc, script), request).await.text(), "When?");
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_without_a_snapshot_fetches_the_earlier_artifacts() {
    let stream = events([chunk("on"), status(Completed)], End::Close);
    let mock =
        create_streaming_mock(Binding::JsonRpc, [stream, one(task(Completed, &["no", "on"]))]);
    assert_eq!(follow_request(&mock, Message::user("go").with_task_id("t")).await.text(), "noon");
}

#[tokio::test(start_paused = true)]
async fn a_predicate_follows_through_an_interruption_and_next_can_be_canceled() {
    let question = create_question("Where?");
    let script = [question.clone(), question.clone(), task(Completed, &["noon"])].map(one);
    let client = Mock::on(Binding::JsonRpc, script).connect().await;
    let mut follower = client.follow_task("t").until(|_| false);
    let mut received = Vec::new();
    loop {
        match timeout(Duration::from_millis(1), follower.next()).await {
            Ok(Some(event)) => received.push(event.unwrap()),
            Ok(None) => break,
            Err(_) => {}
        }
    }
    assert_eq!(received, [question.into(), snapshot(Completed, &["noon"])]);
}

#[tokio::test(start_paused = true)]
async fn progress_messages_do_not_count_as_output() {
    let progress = (0..200).map(|step| create_status(Working, &format!("step {step}")));
    let stream =
        [snapshot(Working, &["noon"])].into_iter().chain(progress).chain([status(Completed)]);
    let mock = create_streaming_mock(Binding::JsonRpc, [events(stream, End::Close)]);
    let client = mock.builder().max_reply(1000).connect().await.unwrap();
    let outcome = client.follow(Message::user("go")).await.unwrap().finish().await.unwrap();
    assert_eq!(outcome.text(), "noon");
}

#[tokio::test(start_paused = true)]
async fn random_chunks_and_reconnections_yield_the_text_once() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let chunks: Vec<String> =
            (0..random.usize(1..12)).map(|index| format!("{index},")).collect();
        let chunks: Vec<&str> = chunks.iter().map(String::as_str).collect();
        let (mut script, mut stream) = (Vec::new(), vec![snapshot(Working, &[])]);
        for index in 0..chunks.len() {
            if random.u8(..4) == 0 {
                let resumed = vec![snapshot(Working, &chunks[..=index])];
                let end = if random.bool() { End::Break } else { End::Close };
                script.push(events(std::mem::replace(&mut stream, resumed), end));
            } else {
                stream.push(chunk(chunks[index]));
            }
        }
        stream.push(if random.bool() { status(Completed) } else { snapshot(Completed, &[]) });
        script.push(events(stream, End::Close));
        let mock = create_streaming_mock(Binding::HttpJson, script);
        assert_eq!(
            follow_request(&mock, Message::user("go")).await.text(),
            chunks.concat(),
            "{seed}"
        );
    }
}
