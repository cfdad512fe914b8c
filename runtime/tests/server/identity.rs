//! Callers are kept apart, and logs hold nothing of theirs.

use std::io;
use std::sync::Arc;

use a2a_forge::v1::Operation;
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::auth::{Bearer, Tokens};
use parking_lot::Mutex;
use serde_json::json;

use crate::agent::Script;
use crate::peer::{answer, message, on_every_binding, serve, text, with};

on_every_binding!(a_foreign_task_looks_missing, strangers_get_no_list_and_no_earlier_task);

fn bearer() -> Bearer {
    Bearer::new(Tokens::new().grant("alice", "alice-secret").grant("bob", "bob-secret"))
}

async fn a_foreign_task_looks_missing(binding: Binding) {
    let (_server, nobody) = serve(Script::new().server().auth(bearer()), binding).await;
    let (alice, bob) = (nobody.token("alice-secret"), nobody.token("bob-secret"));
    let request = with(message("ask"), "/message/contextId", "shared");
    let task = alice.task(request.clone()).await;

    let missing = bob.get(&json!({"id": "none"})).await.unwrap_err();
    assert_eq!(bob.get(&task).await.unwrap_err(), missing);
    assert_eq!(bob.cancel(&task).await.unwrap_err(), missing);
    assert_eq!(bob.subscribe(&task).await.err().unwrap(), missing);
    assert_eq!(bob.send(answer(&task, "recall")).await.unwrap_err(), missing);
    for filter in [json!({}), json!({"contextId": "shared"})] {
        assert_eq!(bob.list(filter).await.unwrap()["totalSize"], 0);
    }
    assert_ne!(bob.task(request).await["id"], task["id"]);
    assert_eq!(alice.get(&task).await.unwrap(), task);

    assert_eq!(nobody.token("guess").get(&task).await.unwrap_err().reason, "UNAUTHENTICATED");
    if binding != Binding::Grpc {
        let refused = nobody.request(Operation::ListTasks, json!({})).await;
        assert_eq!(refused.status(), 401);
        assert!(refused.headers()["www-authenticate"].to_str().unwrap().starts_with("Bearer"));
    }
}

async fn strangers_get_no_list_and_no_earlier_task(binding: Binding) {
    let (_server, peer) =
        serve(Script::new().server().url("https://agent.example").anonymous(), binding).await;
    let request = message("echo hi");
    let task = peer.task(request.clone()).await;
    assert_ne!(peer.task(request).await["id"], task["id"]);
    assert_eq!(peer.list(json!({})).await.unwrap_err().fields, ["contextId"]);
    assert_eq!(peer.list(json!({"contextId": task["contextId"]})).await.unwrap()["totalSize"], 1);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Captures the log of this process. Each call of the result returns the lines since the last.
pub fn capture_log() -> impl Fn() -> String {
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(move || writer.clone())
        .init();
    move || String::from_utf8(std::mem::take(&mut log.0.lock())).unwrap()
}

#[tokio::test]
async fn logs_follow_the_trace_and_hold_no_content_or_secret() {
    if !crate::load::is_alone("identity::logs_follow_the_trace_and_hold_no_content_or_secret") {
        return;
    }
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let take_log = capture_log();
    for &binding in Binding::AVAILABLE {
        let (_server, peer) = serve(Script::new().server().auth(bearer()), binding).await;
        let peer = peer.header("traceparent", &format!("00-{TRACE}-00f067aa0ba902b7-01"));
        peer.token("wrong-secret").send(message("echo private")).await.unwrap_err();
        let peer = peer.token("alice-secret");
        assert_eq!(text(&peer.task(message("trace")).await["artifacts"][0]), TRACE);
        let failed = peer.task(message("count 300;progress private;error private")).await;
        peer.list(json!({"pageToken": "private"})).await.unwrap_err();

        let log = take_log();
        let line = log.lines().find(|line| line.contains("the handler failed")).unwrap();
        for expected in [TRACE, "SendMessage", binding.name(), failed["id"].as_str().unwrap()] {
            assert!(line.contains(expected), "{line}");
        }
        for line in log.lines().filter(|line| !line.contains("handler_error")) {
            assert!(!line.contains("private") && !line.contains("secret"), "{line}");
        }
    }
}
