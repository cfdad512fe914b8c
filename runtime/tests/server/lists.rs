//! Listing tasks, and the bounds of the memory store.

use std::time::Duration;

use a2a_forge_runtime::Binding;
use a2a_forge_runtime::server::{Limits, MemoryStore};
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{Peer, answer, message, on_every_binding, serve, state, with};

crate::stores::on_every_store!(finished_tasks_expire_with_their_receipts);
on_every_binding!(
    lists_agree_with_a_model,
    list_parameters_are_checked,
    a_full_store_drops_finished_tasks_and_never_others,
);

async fn all_pages(peer: &Peer, filter: &Value, size: usize) -> Vec<Value> {
    let (mut ids, mut token) = (Vec::new(), json!(""));
    loop {
        let request = with(with(filter.clone(), "/pageSize", size), "/pageToken", token);
        let mut page = peer.list(request).await.unwrap();
        let tasks = page["tasks"].as_array().unwrap();
        ids.extend(tasks.iter().map(|task| task["id"].clone()));
        if page["nextPageToken"] == "" {
            assert_eq!(page["totalSize"], ids.len());
            return ids;
        }
        assert_eq!(tasks.len(), size);
        token = page["nextPageToken"].take();
    }
}

async fn lists_agree_with_a_model(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let mut random = fastrand::Rng::with_seed(binding as u64);
    let mut latest_first: Vec<Value> = Vec::new();
    for _ in 0..60 {
        let script = random.choice(["echo hi", "ask", "fail"]).unwrap();
        let request = match latest_first.iter().rposition(|task| state(task) == "INPUT_REQUIRED") {
            Some(waiting) if random.u8(..4) == 0 => answer(&latest_first.remove(waiting), script),
            _ => with(message(script), "/message/contextId", format!("c {}", random.u8(..3))),
        };
        latest_first.insert(0, peer.task(request).await);
    }
    let time = |task: &Value| {
        task["status"]["timestamp"].as_str().unwrap().parse::<a2a_forge::Timestamp>().unwrap()
    };
    for _ in 0..30 {
        let like = random.choice(&latest_first).unwrap();
        let (mut filter, mut expected) = (json!({}), Vec::from_iter(&latest_first));
        if random.bool() {
            filter["contextId"] = like["contextId"].clone();
            expected.retain(|task| task["contextId"] == like["contextId"]);
        }
        if random.bool() {
            filter["status"] = like["status"]["state"].clone();
            expected.retain(|task| state(task) == state(like));
        }
        if random.bool() {
            filter["statusTimestampAfter"] = like["status"]["timestamp"].clone();
            expected.retain(|task| time(task) >= time(like));
        }
        let expected: Vec<_> = expected.iter().map(|task| task["id"].clone()).collect();
        assert_eq!(all_pages(&peer, &filter, random.usize(1..20)).await, expected, "{filter}");
    }
}

async fn list_parameters_are_checked(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let empty = json!({"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0});
    assert_eq!(peer.list(json!({"contextId": "unknown"})).await.unwrap(), empty);
    let task = peer.task(message("echo hi")).await;
    assert_eq!(peer.list(json!({})).await.unwrap()["tasks"][0].get("artifacts"), None);
    assert_eq!(peer.list(json!({"includeArtifacts": true})).await.unwrap()["tasks"][0], task);

    for (field, value) in [
        ("pageSize", json!(0)),
        ("pageSize", json!(101)),
        ("pageToken", json!("nonsense")),
        ("historyLength", json!(-1)),
        ("status", json!(99)),
        ("tenant", json!("other")),
    ] {
        assert_eq!(peer.list(json!({field: value})).await.unwrap_err().fields, [field]);
    }
}

async fn a_full_store_drops_finished_tasks_and_never_others(binding: Binding) {
    let padding = " ".repeat(100_000);
    for store in [MemoryStore::new().max_tasks(3), MemoryStore::new().max_bytes(350_000)] {
        let (_server, peer) = serve(Script::new().server().store(store), binding).await;
        let send = async |script: &str| peer.send(message(&format!("{script} {padding}"))).await;
        let mut tasks = Vec::new();
        for script in ["ask", "fail", "fail", "ask"] {
            tasks.push(send(script).await.unwrap()["task"].take());
        }
        assert_eq!(peer.get(&tasks[1]).await.unwrap_err().reason, "TASK_NOT_FOUND");
        assert_eq!(peer.get(&tasks[2]).await.unwrap(), tasks[2]);

        send("ask").await.unwrap();
        let full = send("fail").await.unwrap_err();
        assert_eq!(
            (full.code, &*full.reason),
            ([-32603, 503, 14][binding as usize], "UNAVAILABLE")
        );
        assert_eq!(state(&peer.task(answer(&tasks[0], "echo done")).await), "COMPLETED");
        send("fail").await.unwrap();
    }
}

#[tokio::test]
async fn only_what_a_task_holds_counts_against_the_store() {
    let store = MemoryStore::new().max_bytes(200_000);
    let (_server, peer) = serve(Script::new().server().store(store), Binding::JsonRpc).await;
    assert_eq!(state(&peer.task(message(&["put again"; 2000].join(";"))).await), "COMPLETED");
    assert_eq!(state(&peer.task(message("count 100 10000")).await), "FAILED");
    assert_eq!(state(&peer.task(message("count 10 10000")).await), "COMPLETED");
}

async fn finished_tasks_expire_with_their_receipts() {
    let limits = Limits { retention: Duration::from_millis(300), ..Limits::default() };
    let (_server, peer) = serve(Script::new().server().limits(limits), Binding::JsonRpc).await;
    let (waiting, request) = (peer.task(message("ask")).await, message("echo hi"));
    let done = peer.task(request.clone()).await;
    while peer.get(&done).await.is_ok() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(peer.get(&done).await.unwrap_err().reason, "TASK_NOT_FOUND");
    assert_eq!(peer.get(&waiting).await.unwrap(), waiting);
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 1);
    assert_ne!(peer.task(request).await["id"], done["id"]);
}
