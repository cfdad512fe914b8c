//! How streams are read, how they end, and how they are taken up again.

use std::time::Duration;

use a2a_forge::v1::TaskState::{AuthRequired, Completed, Failed, InputRequired, Working};
use a2a_forge::v1::{ErrorKind, Message, StreamResponse};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::ClientError;
use tokio::time::Instant;

use crate::mock::*;

async fn sent(mock: &Mock) -> (Vec<StreamResponse>, Option<ClientError>) {
    drain(mock.connect().await.stream(Message::user("go")).await.unwrap()).await
}

fn cut_at_random(mut bytes: Vec<u8>, random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let most = random.usize(1..200);
    let next = || {
        let length = random.usize(0..=most).min(bytes.len());
        (!bytes.is_empty()).then(|| bytes.drain(..length).collect())
    };
    std::iter::from_fn(next).collect()
}

#[tokio::test]
async fn events_are_the_same_however_the_bytes_are_split() {
    let story = [snapshot(Working, &["ü"]), chunk("😀\r\n"), chunk("data: x"), status(Completed)];
    for &binding in Binding::AVAILABLE {
        for seed in 0..60 {
            let cut = move |mut bytes: Vec<u8>| {
                if binding != Binding::Grpc {
                    let text = format!("\u{feff}: hello\n\n{}", String::from_utf8(bytes).unwrap());
                    let text = text.replace(",\"contextId", ",\n: aside\ndata:\"contextId");
                    bytes = text.replace('\n', ["\n", "\r\n", "\r"][seed as usize % 3]).into();
                }
                cut_at_random(bytes, &mut fastrand::Rng::with_seed(seed))
            };
            let (all, error) =
                sent(&Mock::on(binding, [split(story.clone(), End::Close, cut)])).await;
            assert!(all == story && error.is_none(), "{binding} {seed}: {all:?} {error:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_has_said_everything_ends_whatever_the_connection_does() {
    let stories = [
        vec![Message::agent("hello").into()],
        vec![snapshot(Completed, &["a"])],
        vec![snapshot(Working, &[]), status(Failed)],
        vec![snapshot(Working, &[]), status(InputRequired)],
        vec![snapshot(Working, &[]), status(AuthRequired)],
        vec![snapshot(Working, &[]), status(Completed), snapshot(Completed, &["a"])],
        vec![snapshot(InputRequired, &[]), status(Working), status(Completed)],
    ];
    for &binding in Binding::AVAILABLE {
        for story in &stories {
            for end in [End::Close, End::Break, End::Hang] {
                let start = Instant::now();
                let (all, error) = sent(&Mock::on(binding, [events(story.clone(), end)])).await;
                assert!(all == *story && error.is_none(), "{binding} {end:?}: {all:?} {error:?}");
                assert!(start.elapsed() < Duration::from_secs(2));
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_stream_goes_on_without_a_gap_or_a_second_send() {
    for &binding in Binding::AVAILABLE {
        for end in [End::Close, End::Break, End::Hang] {
            let script = [
                events([snapshot(Working, &["a"]), chunk("b")], end),
                events(
                    [snapshot(Working, &["a", "b", "c"]), chunk("d"), status(Completed)],
                    End::Close,
                ),
            ];
            let mock = Mock::on(binding, script);
            let events = mock.connect().await.stream(Message::user("go")).await.unwrap();
            assert_eq!(
                events.finish().await.unwrap(),
                task(Completed, &["a", "b", "c", "d"]).into()
            );
            let again = format!("{:?}", mock.seen()[2]).to_lowercase();
            assert!(again.contains("subscribe"), "{again}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_is_cut_off_is_not_delivered() {
    for &binding in Binding::AVAILABLE {
        let truncate = |bytes: Vec<u8>| vec![bytes[..bytes.len() - 9].to_vec()];
        let script = [
            split([snapshot(Working, &[]), status(Failed)], End::Close, truncate),
            events([snapshot(Completed, &[])], End::Close),
        ];
        let (all, _) = sent(&Mock::on(binding, script)).await;
        assert_eq!(all, [snapshot(Working, &[]), snapshot(Completed, &[])], "{binding}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_ended_during_the_drop_is_fetched() {
    for &binding in Binding::AVAILABLE {
        let script = [
            events([snapshot(Working, &[])], End::Break),
            refusal(ErrorKind::UnsupportedOperation),
            one(task(Completed, &["a"])),
        ];
        let (all, error) = sent(&Mock::on(binding, script)).await;
        assert_eq!(all, [snapshot(Working, &[]), snapshot(Completed, &["a"])]);
        assert!(error.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_was_taken_up_still_ends_at_a_question() {
    let script = [
        events([snapshot(Working, &[])], End::Break),
        events([snapshot(InputRequired, &[])], End::Hang),
    ];
    let (all, error) = sent(&Mock::on(Binding::JsonRpc, script)).await;
    assert_eq!(all.last(), Some(&snapshot(InputRequired, &[])));
    assert!(error.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_subscription_outlasts_a_long_wait() {
    let waiting = (0..6).map(|_| events([snapshot(InputRequired, &[])], End::Hang));
    let last = events([snapshot(InputRequired, &[]), status(Completed)], End::Close);
    let client = Mock::on(Binding::Grpc, waiting.chain([last])).connect().await;
    let events = client.subscribe("t").await.unwrap();
    assert_eq!(events.finish().await.unwrap(), task(Completed, &[]).into());
}

#[tokio::test(start_paused = true)]
async fn any_other_end_is_an_error_that_names_the_task() {
    for &binding in Binding::AVAILABLE {
        for end in [End::Close, End::Break, End::Hang] {
            let mock = Mock::on(binding, (0..5).map(|_| events([snapshot(Working, &[])], end)));
            let (_, error) = sent(&mock).await;
            assert_fails!(error.map_or(Ok(()), Err), ClientError::Interrupted { task_id, .. } if task_id == "t");
            assert_eq!(mock.unused(), 1, "one send and three subscriptions");
        }
        for end in [End::Close, End::Break] {
            let client = Mock::on(binding, [events([], end)]).connect().await;
            assert_fails!(client.stream(Message::user("go")).await, ClientError::Broken(_));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn news_renews_the_retries() {
    let growing = (1..=9).map(|parts| events([snapshot(Working, &["a"; 9][..parts])], End::Break));
    let last = events([snapshot(Completed, &[])], End::Close);
    let (all, error) = sent(&Mock::on(Binding::HttpJson, growing.chain([last]))).await;
    assert!(all.len() == 10 && error.is_none(), "{error:?}");
}

#[tokio::test]
async fn an_error_in_a_stream_reaches_the_caller() {
    for &binding in Binding::AVAILABLE {
        let end = End::Refuse(ErrorKind::InvalidAgentResponse);
        let (all, error) = sent(&Mock::on(binding, [events([snapshot(Working, &[])], end)])).await;
        assert_eq!((all.len(), error.unwrap().kind()), (1, Some(ErrorKind::InvalidAgentResponse)));

        for reply in
            [refusal(ErrorKind::TaskNotFound), events([], End::Refuse(ErrorKind::TaskNotFound))]
        {
            let error =
                Mock::on(binding, [reply]).connect().await.subscribe("t").await.unwrap_err();
            assert_eq!(error.kind(), Some(ErrorKind::TaskNotFound), "{binding}");
        }
    }
}

#[tokio::test]
async fn each_event_is_bounded_and_their_sum_is_not() {
    for &binding in Binding::AVAILABLE {
        let small = std::iter::repeat_n(chunk("a"), 100);
        let story =
            [snapshot(Working, &[])].into_iter().chain(small).chain([chunk(&"a".repeat(1000))]);
        let mock = Mock::on(binding, [events(story, End::Hang)]);
        let client = mock.builder().max_reply(1000).connect().await.unwrap();
        let (all, error) = drain(client.subscribe("t").await.unwrap()).await;
        assert!(
            matches!((all.len(), &error), (101, Some(ClientError::TooLarge(1000)))),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_task_that_is_put_together_is_bounded() {
    let finish = async |news: Vec<StreamResponse>, max_reply| {
        let story = [snapshot(Working, &["a"])].into_iter().chain(news).chain([status(Completed)]);
        let mock = Mock::on(Binding::JsonRpc, [events(story, End::Close)]);
        let client = mock.builder().max_reply(max_reply).connect().await.unwrap();
        client.subscribe("t").await.unwrap().finish().await
    };
    finish(vec![chunk("a"); 50], 1000).await.unwrap();
    assert_fails!(finish(vec![chunk("a"); 100], 1000).await, ClientError::TooLarge(1000));

    let artifact = |id| {
        let update = format!(r#"{{"artifactUpdate":{{"artifact":{{"artifactId":"{id}"}}}}}}"#);
        StreamResponse::from_json(update).unwrap()
    };
    // The snapshot has one more.
    finish((0..9_999).map(artifact).collect(), 1 << 20).await.unwrap();
    let outcome = finish((0..10_000).map(artifact).collect(), 1 << 20).await;
    assert_fails!(outcome, ClientError::InvalidReply(text) if text.contains("10000 artifacts"));
}

#[tokio::test]
async fn an_event_of_an_unknown_kind_does_not_spoil_the_outcome() {
    let unknown = StreamResponse::from_json(r#"{"laterUpdate":{}}"#).unwrap();
    let story = [snapshot(Working, &[]), unknown, status(Completed)];
    let client = Mock::on(Binding::JsonRpc, [events(story, End::Close)]).connect().await;
    let outcome = client.subscribe("t").await.unwrap().finish().await;
    assert_eq!(outcome.unwrap(), task(Completed, &[]).into());
}
