//! Picking a skill, and its typed input.

use a2a_forge::{Agent, Skill, payload};
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::server::Store;
use a2a_forge_runtime::{Binding, Handler, Server, Stop, TaskContext};
use serde_json::{Value, json};

use crate::agent::Script;
use crate::peer::{Peer, Running, answer, message, on_every_binding, serve, state, text, with};

#[payload]
pub struct Order {
    quantities: Vec<u32>,
}

/// Adds quantities.
#[derive(Skill)]
#[skill(tags = ["test"], input = Order, output = u32)]
pub struct Total;

impl Handler for Total {
    async fn run(&self, order: Order, task: &TaskContext) -> Result<u32, Stop> {
        match task.answer() {
            None if order.quantities.is_empty() => Err(Stop::ask("How many?")),
            None => Ok(order.quantities.iter().sum()),
            Some(answer) => Ok(answer.text().parse()?),
        }
    }
}

/// Gives money back.
#[derive(Skill)]
#[skill(tags = ["test"], scopes = ["refunds"])]
pub struct Refund;

impl Handler for Refund {
    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        task.answer()
            .map(|_| task.caller().principal().into())
            .ok_or_else(|| Stop::authorize("Sure?"))
    }
}

/// Keeps a shop.
#[derive(Agent)]
pub struct Shop {
    script: Script,
    total: Total,
    refund: Refund,
}

pub fn shop() -> Server {
    let tokens = Tokens::new().grant("ann", "clerk-token");
    let tokens = tokens.grant(Caller::new("ann").with_scopes(["refunds"]), "manager-token");
    Server::new(Shop { script: Script::new(), total: Total, refund: Refund })
        .store(crate::stores::Place::new().open())
        .auth(Bearer::new(tokens))
}

const ORDER: &str = "application/vnd.total.input.v1+json";

fn order(quantities: Value, media_type: &str) -> Value {
    let part = json!({"data": {"quantities": quantities}, "mediaType": media_type});
    with(message(""), "/message/parts", json!([part]))
}

fn named(request: Value, skill: &str) -> Value {
    with(request, "/message/metadata/skillId", skill)
}

async fn clerk(server: Server, binding: Binding) -> (Running, Peer) {
    let (server, peer) = serve(server, binding).await;
    (server, peer.token("clerk-token"))
}

on_every_binding!(
    skills_are_picked_and_never_guessed,
    input_is_checked_before_any_task_exists,
    scopes_are_enforced,
    a_typed_answer_that_does_not_fit_is_asked_for_again
);

async fn skills_are_picked_and_never_guessed(binding: Binding) {
    let (_server, peer) = clerk(shop(), binding).await;
    let result = async |request| peer.task(request).await["artifacts"][0]["parts"][0].take();
    let sum = json!({"data": 6, "mediaType": "application/vnd.total.output.v1+json"});
    assert_eq!(result(order(json!([2, 4.0]), ORDER)).await, sum);
    assert_eq!(result(named(order(json!([6]), ""), "total")).await, sum);
    assert_eq!(result(with(message("echo hi"), "/metadata/skillId", "script")).await["text"], "hi");
    let plain = with(
        order(json!([6]), ORDER),
        "/configuration/acceptedOutputModes",
        json!(["application/json"]),
    );
    assert_eq!(result(plain).await["mediaType"], "application/json");
    let asked = peer.task(order(json!([]), ORDER)).await;
    assert_eq!(result(named(answer(&asked, "6"), "script")).await, sum);

    for request in [message("echo hi"), named(message("echo hi"), "other")] {
        let refused = peer.send(request).await.unwrap_err();
        assert_eq!(refused.fields, ["message.metadata.skillId"]);
        assert!(refused.message.ends_with("[script, total]"), "{refused:?}");
    }
    let routed = shop().route(|message, _| message.text().starts_with("echo").then_some("script"));
    let (_server, peer) = clerk(routed, binding).await;
    assert_eq!(state(&peer.task(message("echo hi")).await), "COMPLETED");
    assert_eq!(peer.send(message("ask")).await.unwrap_err().reason, "INVALID_PARAMS");
}

async fn input_is_checked_before_any_task_exists(binding: Binding) {
    let (_server, peer) = clerk(shop(), binding).await;
    let unfit = peer.send(order(json!([1, "two"]), ORDER)).await.unwrap_err();
    assert_eq!(unfit.fields, ["message.parts[0].data.quantities[1]"]);
    for request in [
        named(message("six"), "total"),
        named(order(json!([6]), "image/png"), "total"),
        with(order(json!([6]), ORDER), "/configuration/acceptedOutputModes", json!(["image/*"])),
    ] {
        assert_eq!(peer.send(request).await.unwrap_err().reason, "CONTENT_TYPE_NOT_SUPPORTED");
    }
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 0);
}

async fn scopes_are_enforced(binding: Binding) {
    let (_server, clerk) = clerk(shop(), binding).await;
    let manager = clerk.token("manager-token");
    let denied = clerk.send(named(message("all"), "refund")).await.unwrap_err();
    assert_eq!(
        (denied.code, &*denied.reason),
        ([-32000, 403, 7][binding as usize], "PERMISSION_DENIED")
    );
    assert!(denied.message.contains("refunds"));

    let task = manager.task(named(message("all"), "refund")).await;
    assert_eq!(clerk.send(answer(&task, "yes")).await.unwrap_err(), denied);
    assert_eq!(text(&manager.task(answer(&task, "yes")).await["artifacts"][0]), "ann");
}

/// Multiplies quantities by what it has saved.
#[derive(Skill)]
#[skill(tags = ["test"], output = u32)]
struct Scale;

impl Handler for Scale {
    async fn run(&self, _: String, task: &TaskContext) -> Result<u32, Stop> {
        match (task.answer_as::<Order>()?, task.saved::<u32>()?) {
            (Some(order), Some(factor)) => Ok(order.quantities[0] * factor),
            _ => Err(Stop::ask("How many?").saving(&3)),
        }
    }
}

async fn a_typed_answer_that_does_not_fit_is_asked_for_again(binding: Binding) {
    let (_server, peer) = serve(Server::new(Scale).store(Store::memory()), binding).await;
    let asked = peer.task(message("Go.")).await;
    let typed = |quantities| with(order(quantities, ""), "/message/taskId", asked["id"].clone());
    for (unfit, cause) in [
        (answer(&asked, "two"), "$.parts[0].text"),
        (typed(json!([2.5])), "$.parts[0].data.quantities[0]"),
    ] {
        let task = peer.task(unfit).await;
        assert_eq!(state(&task), "INPUT_REQUIRED");
        assert!(text(&task["status"]["message"]).contains(cause), "{task}");
        let parts = task["status"]["message"]["parts"].as_array().unwrap();
        assert_eq!(parts[1..], [json!({"text": "How many?"})]);
    }
    assert_eq!(peer.task(typed(json!([2.0]))).await["artifacts"][0]["parts"][0]["data"], 6);

    let in_text = answer(&peer.task(message("Go.")).await, r#"{"quantities": [3]}"#);
    assert_eq!(peer.task(in_text).await["artifacts"][0]["parts"][0]["data"], 9);
}

/// Has a default.
#[derive(Agent)]
struct Counter {
    total: Total,
    #[agent(default)]
    script: Script,
}

#[tokio::test]
async fn the_default_skill_stays_when_the_card_is_reordered() {
    let server =
        Server::new(Counter { total: Total, script: Script::new() }).store(Store::memory());
    let (_server, peer) = serve(server.card(|card| card.skills.reverse()), Binding::JsonRpc).await;
    assert_eq!(text(&peer.task(message("echo hi")).await["artifacts"][0]), "hi");
    assert_eq!(peer.task(order(json!([6]), ORDER)).await["artifacts"][0]["parts"][0]["data"], 6);
}
