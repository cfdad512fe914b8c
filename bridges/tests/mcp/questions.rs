//! An agent's questions, in each way that a host can be asked.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use a2a_forge::v1::{Message, TaskState};
use serde_json::{Value, json};

use crate::calls::scripted;
use crate::firm::{Firm, SIGN_IN};
use crate::host::{Bridge, Host, accept, complaint, handle, question, said};
use crate::support::{ALICE, eventually};

async fn update(host: &Host, task: &Value, key: &str, response: Value) -> Value {
    host.request(
        "tasks/update",
        json!({"taskId": task["taskId"], "inputResponses": {key: response}}),
    )
    .await
}

async fn retry(host: &Host, text: &str, asking: &Value, response: Value) -> Value {
    let (state, responses) = (&asking["requestState"], json!({question(asking).0: response}));
    let params = json!({"name": "act", "arguments": {"text": text}, "requestState": state, "inputResponses": responses});
    host.request("tools/call", params).await
}

#[tokio::test]
async fn a_task_takes_an_answer_only_for_its_open_question() {
    for streams in [true, false] {
        let firm = Firm::with(|server| server.streaming(streams)).await;
        let host = Bridge::start(&firm.table()).await.host(ALICE, &["tasks", "form"]);
        let task = host.act("ask").await;
        let asking = host.until(&task, "input_required").await;
        let (first, form) = question(&asking);
        assert_eq!(form["message"], "The remote agent \"Legal\" says: Which law?");
        assert_eq!(update(&host, &task, first, json!({"action": "accept"})).await["code"], -32602);
        update(&host, &task, first, accept("?")).await;

        let again = host.until(&task, "input_required").await;
        assert_ne!(question(&again).0, first);
        update(&host, &task, first, accept("stale")).await;
        update(&host, &task, question(&again).0, accept("Delaware")).await;
        assert_eq!(said(&host.until(&task, "completed").await["result"]), "Noted: Delaware");

        let sent: Vec<_> =
            firm.log.calls("Send").iter().map(|it| it.json()["params"]["message"].take()).collect();
        let remote = &firm.tasks("").await[0];
        assert_eq!(sent.len(), 3);
        assert_eq!(
            (&sent[2]["taskId"], &sent[2]["contextId"]),
            (&json!(remote.id), &json!(remote.context_id))
        );
        assert_ne!(sent[1]["messageId"], sent[2]["messageId"]);
    }
}

#[tokio::test]
async fn a_call_without_a_task_is_repeated_with_the_answer() {
    let firm = Firm::start().await;
    let host = Bridge::start(&firm.table()).await.host(ALICE, &["form"]);
    let asking = host.act("ask").await;
    assert_eq!(asking["resultType"], "input_required");
    let misplaced = json!({"name": "review", "requestState": asking["requestState"]});
    assert_eq!(host.request("tools/call", misplaced).await["code"], -32602);
    for _ in 0..2 {
        assert_eq!(
            said(&retry(&host, "ask", &asking, accept("Delaware")).await),
            "Noted: Delaware"
        );
    }
    assert_eq!(firm.log.calls("Send").len(), 2);
}

#[tokio::test]
async fn a_classic_host_is_asked_within_the_call_and_may_decline() {
    let firm = Firm::start().await;
    let mut host = Bridge::start(&firm.table()).await.classic(&["form"]).await;
    let asking = host.act("ask").await;
    assert_eq!(asking["method"], "elicitation/create");
    assert_eq!(said(&host.respond(&asking, accept("Delaware")).await), "Noted: Delaware");

    let asking = host.act("ask").await;
    assert!(
        complaint(&host.respond(&asking, json!({"action": "decline"})).await).contains("canceled")
    );
    firm.reaches("", &[TaskState::Canceled, TaskState::Completed]).await;
}

#[tokio::test]
async fn a_host_that_cannot_ask_leaves_the_question_to_its_model() {
    let bridge = Bridge::start(&Firm::start().await.table()).await;
    let host = bridge.host(ALICE, &[]);
    let asking = host.act("ask").await;
    assert_eq!(
        (said(&asking).as_str(), &asking["_meta"]["a2a-forge/pending"]),
        ("Which law?", &json!("input"))
    );
    let task = json!({"taskId": handle(&asking)});
    assert_eq!(bridge.host(ALICE, &["tasks"]).until(&task, "completed").await["result"], asking);
    let done =
        host.call("continue_task", json!({"handle": handle(&asking), "answer": "Delaware"})).await;
    assert_eq!(said(&done), "Noted: Delaware");
}

#[tokio::test]
async fn authorisation_is_a_url_and_never_a_form() {
    let firm = Firm::start().await;
    let bridge = Bridge::start(&firm.table()).await;
    let host = bridge.host(ALICE, &["form", "url"]);
    let asking = host.act("sign in").await;
    let mut classic = bridge.classic(&["form", "url"]).await;
    for request in [question(&asking).1, &classic.act("sign in").await["params"]] {
        assert_eq!((&request["mode"], &request["url"]), (&json!("url"), &json!(SIGN_IN)));
    }
    assert!(said(&retry(&host, "sign in", &asking, accept("hunter2")).await).starts_with("Noted"));

    // One host has no URL mode, and one request has no link that is safe to open.
    for (host, text) in [(bridge.host(ALICE, &["form"]), "sign in"), (host, "password")] {
        let pending = host.act(text).await;
        assert_eq!(pending["_meta"]["a2a-forge/pending"], "authorization", "{pending}");
        let done = host
            .call("continue_task", json!({"handle": handle(&pending), "answer": "hunter2"}))
            .await;
        assert!(said(&done).starts_with("Noted"));
    }
    assert!(!firm.log.text().contains("hunter2"));
}

#[tokio::test]
async fn a_task_that_is_authorised_elsewhere_goes_on_unanswered() {
    for streams in [true, false] {
        let firm = Firm::with(|server| server.streaming(streams)).await;
        let bridge = Bridge::start(&firm.table()).await;
        let host = bridge.host(ALICE, &["tasks", "url"]);
        let task = host.act("sign in").await;
        host.until(&task, "input_required").await;
        let mut classic = bridge.classic(&["url"]).await;
        classic.act("sign in").await;
        for remote in firm.tasks("").await {
            firm.client("").send(Message::user("callback").with_task_id(remote.id)).await.unwrap();
        }
        assert_eq!(said(&host.until(&task, "completed").await["result"]), "Noted: callback");
        let result = eventually(async || classic.next().await.get("result").cloned()).await;
        assert_eq!(said(&result), "Noted: callback");
    }
}

#[tokio::test]
async fn a_refused_answer_is_asked_for_again_and_a_lost_one_is_sent_again() {
    static SENDS: AtomicUsize = AtomicUsize::new(0);
    let (table, log) = scripted(json!({}), |method| {
        let message = json!({"messageId": "q", "role": "ROLE_AGENT", "parts": [{"text": "When?"}]});
        let task = |state| json!({"id": "t", "status": {"state": state, "message": message}});
        match (method == "SendMessage").then(|| SENDS.fetch_add(1, SeqCst)) {
            None => task("TASK_STATE_INPUT_REQUIRED"),
            Some(0) => json!({"task": task("TASK_STATE_INPUT_REQUIRED")}),
            Some(1) => json!({"code": -32602, "message": "No date"}),
            Some(2) => 502.into(),
            Some(_) => json!({"task": task("TASK_STATE_COMPLETED")}),
        }
    })
    .await;
    let host = Bridge::start(&table).await.host(ALICE, &["form"]);
    let again = retry(&host, "go", &host.act("go").await, accept("soon")).await;
    assert!(
        question(&again).1["message"].as_str().unwrap().ends_with("refused: No date\nWhen?"),
        "{again}"
    );
    assert_eq!(retry(&host, "go", &again, accept("Friday")).await["isError"], false);
    let ids: Vec<_> = log
        .calls("Send")
        .iter()
        .map(|it| it.json()["params"]["message"]["messageId"].take())
        .collect();
    assert!(
        matches!(&ids[..], [_, refused, lost, sent] if refused != lost && lost == sent),
        "{ids:?}"
    );
}

#[tokio::test]
async fn an_answer_that_no_question_waits_for_is_refused() {
    let host = Bridge::start(&Firm::start().await.table()).await.host(ALICE, &[]);
    let late = json!({"handle": handle(&host.act("hello").await), "answer": "Eve"});
    assert!(complaint(&host.call("continue_task", late).await).contains("was not sent"));
}

#[tokio::test]
async fn only_2025_11_25_has_an_elicitation_id() {
    let bridge = Bridge::start(&Firm::start().await.table()).await;
    let mut classic = bridge.classic(&["url"]).await;
    assert!(!classic.act("sign in").await["params"]["elicitationId"].as_str().unwrap().is_empty());

    let (host, task_host) = (bridge.host(ALICE, &["url"]), bridge.host(ALICE, &["tasks", "url"]));
    let polled = task_host.until(&task_host.act("sign in").await, "input_required").await;
    let call = json!({"name": "act", "arguments": {"text": "sign in"}, "_meta": host.meta});
    let over_stdio = bridge.open_pipe().request("tools/call", call).await;
    for asking in [host.act("sign in").await, polled, over_stdio] {
        let params = question(&asking).1;
        assert_eq!((&params["url"], params.get("elicitationId")), (&json!(SIGN_IN), None));
    }
}
