//! Many tasks and many streams.

use std::process::Command;
use std::time::Duration;

use a2a_forge_runtime::Binding;
use a2a_forge_runtime::server::MemoryStore;
use axum::body::Body;
use futures_util::future::join_all;
use http_body_util::BodyExt;
use tokio::time::{Instant, sleep};
use tower::ServiceExt;

use crate::agent::Script;
use crate::peer::{answer, message, on_every_binding, serve};

on_every_binding!(five_thousand_streams_are_held);

async fn five_thousand_streams_are_held(binding: Binding) {
    let (_server, mut peer) = serve(Script::new().server(), binding).await;
    // On one connection, since a process may have as few as 256 descriptors.
    peer.http = crate::peer::http2();
    let task = peer.task(message("ask")).await;
    let mut streams = Vec::new();
    for _ in 0..50 {
        streams.extend(join_all((0..100).map(|_| peer.subscribe(&task))).await);
    }
    let outlines: Vec<_> =
        streams.into_iter().map(|events| tokio::spawn(events.unwrap().outline())).collect();
    peer.task(answer(&task, "echo all")).await;
    for outline in outlines {
        assert_eq!(outline.await.unwrap(), ["task INPUT_REQUIRED", "WORKING", "all", "COMPLETED"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_events_that_follow_a_write_closely_are_gathered() {
    let script = Script::new();
    let router = script.server().store(MemoryStore::new()).router().unwrap();
    let body = message(&format!("{}wait", "wait;progress step;".repeat(5))).to_string();
    let request = http::Request::post("/message:stream?A2A-Version=1.0").body(Body::from(body));
    let mut body = router.oneshot(request.unwrap()).await.unwrap().into_body();
    let reader = tokio::spawn(async move {
        let (mut writes, began) = (Vec::new(), Instant::now());
        while let Some(frame) = body.frame().await {
            let events =
                memchr::memmem::find_iter(frame.unwrap().data_ref().unwrap(), "data: ").count();
            writes.push((began.elapsed().as_millis(), events));
        }
        writes
    });
    // Four events in a row. Later one more, and right after it the last two.
    for events in [4, 2] {
        sleep(Duration::from_millis(100)).await;
        for _ in 0..events {
            script.open_gate();
            for _ in 0..3 {
                tokio::task::yield_now().await;
            }
        }
    }
    assert_eq!(reader.await.unwrap(), [(0, 1), (100, 1), (101, 3), (200, 1), (200, 2)]);
}

/// For a test that needs a process to itself. If this is not that process, runs it and says no.
pub fn is_alone(test: &str) -> bool {
    const MARK: &str = "A2A_FORGE_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output =
        child.args(["--exact", test, "--include-ignored"]).env(MARK, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

#[cfg(target_os = "linux")]
mod memory {
    use super::{Body, MemoryStore, Script, ServiceExt, is_alone, message};

    #[tokio::test]
    async fn is_flat_in_a_small_store() {
        if is_alone("load::memory::is_flat_in_a_small_store") {
            assert_flat(MemoryStore::new().max_tasks(100), 1500, 8000).await;
        }
    }

    #[tokio::test]
    #[ignore = "takes minutes without optimisation"]
    async fn is_flat_over_a_million_tasks() {
        if is_alone("load::memory::is_flat_over_a_million_tasks") {
            assert_flat(MemoryStore::new(), 400_000, 1_000_000).await;
        }
    }

    /// A leak of 32 bytes for each task after the warm-up fails this.
    async fn assert_flat(store: MemoryStore, warm_up: usize, total: usize) {
        let router = Script::new().server().store(store).router().unwrap();
        let mut warm = 0;
        for number in 0..total {
            let verb = ["send", "stream"][number % 2];
            let body = message(["echo hi", "count 2", "reply hi"][number % 3]).to_string();
            let request = http::Request::post(format!("/message:{verb}?A2A-Version=1.0"));
            let response =
                router.clone().oneshot(request.body(Body::from(body)).unwrap()).await.unwrap();
            assert_eq!(response.status(), 200);
            if number == warm_up {
                warm = resident_bytes();
            }
        }
        let growth = resident_bytes().saturating_sub(warm);
        assert!(growth < 32 * (total - warm_up), "grew by {growth} bytes from {warm}");
    }

    fn resident_bytes() -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    }
}
