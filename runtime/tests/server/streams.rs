//! What subscribers get.

use std::time::Duration;

use a2a_forge::v1::Operation;
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::server::Limits;
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{Events, message, on_every_binding, serve, state, text};

on_every_binding!(
    an_instant_handler_loses_no_event,
    a_subscriber_gets_the_snapshot_and_each_later_event_once,
    a_slow_subscriber_is_cut_off_with_an_error,
    streams_are_limited_and_can_be_off,
);

async fn an_instant_handler_loses_no_event(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let events = peer.stream(message("progress begun;count 3000")).await.unwrap().rest().await;
    assert_eq!(text(&events[1]["statusUpdate"]["status"]["message"]), "begun");
    let [_, _, chunks @ .., last] = &events[..] else { panic!("too few events") };
    assert_eq!((chunks.len(), state(&last["statusUpdate"])), (3000, "COMPLETED"));
    for (number, chunk) in chunks.iter().map(|event| &event["artifactUpdate"]).enumerate() {
        assert_eq!(text(&chunk["artifact"]), number.to_string());
        assert_eq!(
            (chunk["append"] == true, chunk["lastChunk"] == true),
            (number > 0, number == 2999)
        );
    }
}

/// The numbers in a stream's snapshot and chunks.
fn numbers(events: &[Value]) -> Vec<usize> {
    let artifacts = events
        .iter()
        .flat_map(|it| [&it["task"]["artifacts"][0], &it["artifactUpdate"]["artifact"]]);
    let parts = artifacts.filter_map(|artifact| artifact["parts"].as_array()).flatten();
    parts.map(|part| part["text"].as_str().unwrap().trim().parse().unwrap()).collect()
}

async fn a_subscriber_gets_the_snapshot_and_each_later_event_once(binding: Binding) {
    let script = Script::new();
    let (_server, peer) = serve(script.server(), binding).await;
    let task = peer.begin("wait;count 3000;wait").await;
    let mut subscribers = vec![tokio::spawn(peer.subscribe(&task).await.unwrap().rest())];
    script.open_gate();
    for _ in 0..4 {
        subscribers.push(tokio::spawn(peer.subscribe(&task).await.unwrap().rest()));
    }
    script.open_gate();
    for events in subscribers {
        assert_eq!(numbers(&events.await.unwrap()), Vec::from_iter(0..3000));
    }
    assert_eq!(peer.subscribe(&task).await.err().unwrap().reason, "UNSUPPORTED_OPERATION");
}

async fn until_error(mut events: Events) -> (Vec<Value>, crate::peer::Failure) {
    let mut seen = Vec::new();
    loop {
        match events.try_next().await {
            Ok(event) => seen.push(event.expect("the stream ended without an error")),
            Err(failure) => return (seen, failure),
        }
    }
}

async fn a_slow_subscriber_is_cut_off_with_an_error(binding: Binding) {
    let own = Limits { backlog_bytes: 1 << 20, ..Limits::default() };
    let shared = Limits { total_backlog_bytes: 1 << 20, ..Limits::default() };
    for limits in [own, shared] {
        let script = Script::new();
        let (server, peer) = serve(script.server().limits(limits), binding).await;
        let task = peer.begin("wait;count 800 40000").await;
        let stalled = server.peer(binding).await.subscribe(&task).await.unwrap();
        script.open_gate();
        while peer.list(json!({"status": "TASK_STATE_COMPLETED"})).await.unwrap()["totalSize"] == 0
        {
        }

        let (seen, failure) = until_error(stalled).await;
        assert_eq!(failure.reason, "UNAVAILABLE");
        let numbers = numbers(&seen);
        assert!(numbers.len() < 800 && numbers.iter().copied().eq(0..numbers.len()));
        // What it held is free again.
        assert_eq!(peer.stream(message("count 8 40000")).await.unwrap().rest().await.len(), 10);
    }
}

async fn streams_are_limited_and_can_be_off(binding: Binding) {
    let script = Script::new();
    let (_server, peer) =
        serve(script.server().limits(Limits { streams: 1, ..Limits::default() }), binding).await;
    let only = peer.stream(message("wait;echo hi")).await.unwrap();
    assert_eq!(peer.stream(message("echo hi")).await.err().unwrap().reason, "UNAVAILABLE");
    script.open_gate();
    only.rest().await;
    assert_eq!(peer.stream(message("echo hi")).await.unwrap().rest().await.len(), 3);

    let (server, peer) = serve(script.server().streaming(false), binding).await;
    assert_eq!(server.card().await["capabilities"]["streaming"], false);
    assert_eq!(
        peer.stream(message("echo hi")).await.err().unwrap().reason,
        "UNSUPPORTED_OPERATION"
    );
    let waiting = peer.task(message("ask")).await;
    assert_eq!(peer.subscribe(&waiting).await.err().unwrap().reason, "UNSUPPORTED_OPERATION");
}

#[tokio::test]
async fn an_idle_stream_gets_comments_and_outlives_the_idle_timeout() {
    let brief = Duration::from_millis(20);
    let limits = Limits {
        keep_alive: brief,
        idle_timeout: brief,
        request_timeout: brief * 10,
        ..Limits::default()
    };
    for binding in [Binding::JsonRpc, Binding::HttpJson] {
        let (_server, peer) = serve(Script::new().server().limits(limits), binding).await;
        let mut response = peer.request(Operation::SendStreamingMessage, message("hang")).await;
        let mut read = String::new();
        while read.matches(": keep-alive\n\n").count() < 25 {
            read += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
        }
        assert!(read.starts_with("data: {"));
    }
}
