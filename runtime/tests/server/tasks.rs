//! What becomes of a task.

use a2a_forge::v1::rpc;
use a2a_forge_runtime::Binding;
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{Running, answer, message, on_every_binding, serve, state, text, with};

on_every_binding!(
    a_turn_ends_as_its_handler_says,
    a_broken_handler_fails_the_task_and_leaks_nothing,
    a_direct_reply_makes_no_task,
    a_waiting_task_goes_on_with_its_answer,
    follow_ups_are_checked,
    history_length_changes_only_the_reply,
    chunks_are_appended_or_replaced,
    cancel_stops_any_handler,
    a_task_goes_on_when_its_caller_leaves,
    a_repeated_message_does_not_run_again,
    replicas_share_a_task,
);

fn history(task: &Value) -> Vec<&str> {
    task["history"].as_array().into_iter().flatten().map(text).collect()
}

async fn a_turn_ends_as_its_handler_says(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    for (script, expected, said) in [
        ("ask", "INPUT_REQUIRED", "Which one?"),
        ("authorize", "AUTH_REQUIRED", "Approve it."),
        ("reject", "REJECTED", "Not here."),
        ("fail", "FAILED", "It broke."),
    ] {
        let task = peer.task(message(script)).await;
        let status = &task["status"]["message"];
        assert_eq!((state(&task), text(status)), (expected, said));
        assert_eq!((&status["taskId"], &status["role"]), (&task["id"], &json!("ROLE_AGENT")));
        assert_eq!(peer.get(&task).await.unwrap(), task);
        assert_eq!(
            peer.stream(message(script)).await.unwrap().outline().await,
            ["task WORKING", expected]
        );
    }
}

async fn a_broken_handler_fails_the_task_and_leaks_nothing(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    for script in ["panic password", "error password", "count 200;panic password"] {
        let task = peer.task(message(script)).await;
        assert_eq!(state(&task), "FAILED");
        assert_eq!(text(&task["status"]["message"]), "The agent could not complete the task.");
        assert!(!task["status"].to_string().contains("password"));
    }
    assert_eq!(state(&peer.task(message("echo still here")).await), "COMPLETED");
}

async fn a_direct_reply_makes_no_task(binding: Binding) {
    let script = Script::new();
    let (_server, peer) = serve(script.server(), binding).await;
    let request = message("reply hi");
    let reply = peer.send(request.clone()).await.unwrap();
    assert_eq!((text(&reply["message"]), &reply["message"]["taskId"]), ("hi", &Value::Null));
    assert!(reply["message"]["contextId"].is_string());
    assert_eq!((peer.send(request).await.unwrap(), script.runs()), (reply, 1));
    assert_eq!(peer.stream(message("reply hi")).await.unwrap().outline().await, ["message hi"]);
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 0);

    let late = peer.finished(&peer.begin("reply hi").await).await;
    assert_eq!((state(&late), text(&late["status"]["message"])), ("COMPLETED", "hi"));
}

async fn a_waiting_task_goes_on_with_its_answer(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let task = peer.task(message("ask")).await;
    assert_eq!(state(&peer.task(answer(&task, "ask again")).await), "INPUT_REQUIRED");
    let done = peer.task(answer(&task, "recall")).await;
    assert_eq!(text(&done["artifacts"][0]), "ask after 2");
    assert_eq!(history(&done), ["ask", "Which one?", "ask again", "Which one?", "recall"]);
    assert_eq!(done["history"][4]["contextId"], task["contextId"]);
}

async fn follow_ups_are_checked(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let waiting = peer.task(with(message("ask"), "/message/contextId", "mine")).await;
    assert_eq!(waiting["contextId"], "mine");
    let elsewhere = with(answer(&waiting, "recall"), "/message/contextId", "other");
    assert_eq!(peer.send(elsewhere).await.unwrap_err().fields, ["message.contextId"]);
    assert_eq!(peer.get(&waiting).await.unwrap(), waiting);

    for task in [peer.task(message("echo done")).await, peer.begin("hang").await] {
        assert_eq!(
            peer.send(answer(&task, "recall")).await.unwrap_err().reason,
            "UNSUPPORTED_OPERATION"
        );
        assert_eq!(peer.get(&task).await.unwrap(), task);
    }
    let unknown = peer.stream(answer(&json!({"id": "none"}), "recall")).await;
    assert_eq!(unknown.err().unwrap().reason, "TASK_NOT_FOUND");
}

async fn history_length_changes_only_the_reply(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let none = |request| with(request, "/configuration/historyLength", 0);
    let task = peer.task(none(message("ask"))).await;
    assert_eq!(task.get("history"), None);
    let events = peer.stream(none(answer(&task, "recall"))).await.unwrap().rest().await;
    assert_eq!(events[0]["task"].get("history"), None);

    let get = async |length: i32| {
        peer.call::<rpc::GetTask>(json!({"id": task["id"], "historyLength": length})).await
    };
    assert_eq!(history(&get(1).await.unwrap()), ["recall"]);
    assert_eq!(history(&get(9).await.unwrap()).len(), 3);
    assert_eq!(get(-1).await.unwrap_err().fields, ["historyLength"]);
    assert_eq!(history(&peer.get(&task).await.unwrap()), ["ask", "Which one?", "recall"]);
}

async fn chunks_are_appended_or_replaced(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    let task = peer.task(message("put old;append older;put x;append y")).await;
    let expected = json!({
        "artifactId": "a",
        "parts": [{"text": "x"}, {"text": "y"}],
        "metadata": {"x": true, "y": true},
    });
    assert_eq!(task["artifacts"], json!([expected]));
    let unknown = peer.stream(message("append y")).await.unwrap();
    assert_eq!(unknown.outline().await, ["task WORKING", "FAILED"]);
}

async fn cancel_stops_any_handler(binding: Binding) {
    let script = Script::new();
    let (_server, peer) = serve(script.server(), binding).await;
    for running in ["hang", "listen"] {
        let mut events = peer.stream(message(running)).await.unwrap();
        let task = events.next().await["task"].take();
        let canceled = peer.cancel(&task).await.unwrap();
        assert_eq!(events.outline().await, ["CANCELED"]);
        script.stopped().await;
        assert_eq!(peer.get(&task).await.unwrap(), canceled);
    }
    let waiting = peer.task(message("ask")).await;
    assert_eq!(state(&peer.cancel(&waiting).await.unwrap()), "CANCELED");
    let done = peer.task(message("echo done")).await;
    assert_eq!(peer.cancel(&done).await.unwrap_err().reason, "TASK_NOT_CANCELABLE");

    let (blocked, _) = tokio::join!(peer.task(message("hang")), async {
        peer.cancel(&first_working(&peer).await).await.unwrap()
    });
    assert_eq!(state(&blocked), "CANCELED");
}

async fn first_working(peer: &crate::peer::Peer) -> Value {
    loop {
        let working = peer.list(json!({"status": "TASK_STATE_WORKING"})).await.unwrap();
        if let Some(task) = working["tasks"].get(0) {
            return task.clone();
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn cancel_raced_against_completion_leaves_one_final_state() {
    let script = Script::new();
    let server = Running::start(script.server()).await;
    let mut random = fastrand::Rng::with_seed(5);
    for &binding in Binding::AVAILABLE {
        let peer = server.peer(binding).await;
        for _ in 0..50 {
            let mut events =
                peer.stream(message(&format!("wait;count {}", random.usize(1..60)))).await.unwrap();
            let task = events.next().await["task"].take();
            script.open_gate();
            let canceled = peer.cancel(&task).await;
            let mut seen = events.outline().await;
            let expected = if canceled.is_ok() { "CANCELED" } else { "COMPLETED" };
            assert_eq!(seen.pop().unwrap(), expected);
            let stored = peer.get(&task).await.unwrap();
            assert_eq!(state(&stored), expected);
            assert_eq!(stored["artifacts"][0]["parts"].as_array().map_or(0, Vec::len), seen.len());
            script.0.gate.forget_permits(usize::MAX);
        }
    }
}

async fn a_task_goes_on_when_its_caller_leaves(binding: Binding) {
    let script = Script::new();
    let (_server, peer) = serve(script.server(), binding).await;
    let task = tokio::select! {
        _ = peer.send(message("wait;echo kept")) => unreachable!("the gate is shut"),
        task = first_working(&peer) => task,
    };
    let mut events = peer.stream(message("wait;echo kept")).await.unwrap();
    let streamed = events.next().await["task"].take();
    drop(events);
    assert_eq!(state(&peer.get(&streamed).await.unwrap()), "WORKING");

    script.0.gate.add_permits(2);
    for task in [task, streamed] {
        assert_eq!(text(&peer.finished(&task).await["artifacts"][0]), "kept");
    }
}

async fn a_repeated_message_does_not_run_again(binding: Binding) {
    let script = Script::new();
    let (_server, peer) = serve(script.server(), binding).await;
    let request = message("wait;ask");
    let first = peer.task(with(request.clone(), "/configuration/returnImmediately", true)).await;
    let streamed = peer.stream(request.clone()).await.unwrap();
    let (blocked, ()) = tokio::join!(peer.task(request.clone()), async {
        peer.get(&first).await.unwrap();
        script.open_gate();
    });
    assert_eq!((&blocked["id"], state(&blocked)), (&first["id"], "INPUT_REQUIRED"));
    assert_eq!(streamed.outline().await, ["task WORKING", "INPUT_REQUIRED"]);
    assert_eq!(
        peer.stream(request.clone()).await.unwrap().outline().await,
        ["task INPUT_REQUIRED"]
    );

    let follow_up = answer(&first, "recall");
    let done = peer.task(follow_up.clone()).await;
    assert_eq!(peer.task(follow_up.clone()).await, done);
    for changed in [
        with(request.clone(), "/message/parts", json!([{"text": "echo other"}])),
        with(request.clone(), "/message/contextId", "other"),
        with(request.clone(), "/message/taskId", first["id"].clone()),
        with(follow_up, "/message/taskId", ""),
    ] {
        assert_eq!(peer.send(changed).await.unwrap_err().fields, ["message.messageId"]);
    }
    assert_eq!(script.runs(), 2);

    let request = message("trace");
    let traced = |digit: &str| {
        let parent = format!("00-{}-{}-01", digit.repeat(32), digit.repeat(16));
        with(request.clone(), "/message/metadata/openwop/traceparent", parent)
    };
    for attempt in ["1", "2"] {
        assert_eq!(text(&peer.task(traced(attempt)).await["artifacts"][0]), "1".repeat(32));
    }

    let (_server, peer) = serve(script.server().deduplicate(false), binding).await;
    let request = message("echo again");
    assert_ne!(peer.task(request.clone()).await["id"], peer.task(request).await["id"]);
}

async fn replicas_share_a_task(binding: Binding) {
    let (script, place) = (Script::new(), crate::stores::Place::new());
    let (_a, a) = serve(script.server().store(place.open()), binding).await;
    let (_b, b) = serve(script.server().store(place.open()), binding).await;
    let task = a.task(message("put one;ask")).await;
    let events = b.subscribe(&task).await.unwrap();
    b.task(answer(&task, "append two;ask")).await;
    let done = a.task(answer(&task, "recall")).await;
    assert_eq!(text(&done["artifacts"][1]), "put one;ask after 2");
    let expected = [
        "task INPUT_REQUIRED",
        "WORKING",
        "two",
        "INPUT_REQUIRED",
        "WORKING",
        "put one;ask after 2",
        "COMPLETED",
    ];
    assert_eq!(events.outline().await, expected);

    let running = a.stream(message("hang")).await.unwrap().next().await["task"].take();
    b.cancel(&running).await.unwrap();
    script.stopped().await;
}
