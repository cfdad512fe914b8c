//! The server enforces the schemas of its card, for derived agents and other back ends alike.

use std::collections::HashSet;

use a2a_forge::skill::{CardError, Parts, SCHEMAS_URI};
use a2a_forge::v1::{AgentCard, Artifact, Part};
use a2a_forge::{Json, Skill, payload};
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::server::{Backend, Job, Store};
use a2a_forge_runtime::{A2aError, Binding, Handler, ServeError, Server, Stop, TaskContext};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::identity::capture_log;
use crate::peer::{answer, message, on_every_binding, serve, state, text, with};
use crate::stores::Place;

const INPUT: &str = "application/vnd.ship.input.v1+json";
const OUTPUT: &str = "application/vnd.ship.output.v1+json";

on_every_binding!(
    invalid_input_is_rejected_by_every_back_end,
    check_input_runs_once_before_the_task_exists,
    stored_input_that_no_longer_matches_fails_the_task,
);

#[payload]
struct Order {
    #[schemars(range(min = 1))]
    quantity: i32,
}

#[payload]
struct Receipt {
    #[schemars(range(max = 100))]
    parcels: i32,
}

/// Ships an order, and asks first if it is for 13 items.
#[derive(Skill)]
#[skill(id = "ship", tags = ["test"], input = Order, output = Receipt)]
struct ShipSkill;

/// Accepts each quantity once.
#[derive(Default, Skill)]
#[skill(contract = ShipSkill)]
struct Ship {
    quantities: Mutex<HashSet<i32>>,
}

impl Handler for Ship {
    async fn check_input(&self, order: &Order, caller: &Caller) -> Result<(), A2aError> {
        tokio::task::yield_now().await;
        let is_new = self.quantities.lock().insert(order.quantity);
        let reason = format!("{} has ordered that before", caller.principal());
        is_new.ok_or_else(|| A2aError::invalid("quantity", reason))
    }

    async fn run(&self, order: Order, task: &TaskContext) -> Result<Receipt, Stop> {
        if order.quantity == 13 && task.answer().is_none() {
            return Err(Stop::ask("Really?"));
        }
        Ok(Receipt { parcels: order.quantity })
    }
}

/// The same skill as a back end that validates nothing, with this input schema.
struct DynamicShip(Value);

impl DynamicShip {
    fn with_minimum(minimum: i32) -> Self {
        Self(
            json!({"type": "object", "properties": {"quantity": {"type": "integer", "minimum": minimum}}}),
        )
    }
}

impl Backend for DynamicShip {
    fn describe(&self) -> Result<AgentCard, CardError> {
        let output_schema = json!({"properties": {"parcels": {"maximum": 100}}});
        let params = json!({
            "schemas": [{"mediaType": INPUT, "schema": self.0}, {"mediaType": OUTPUT, "schema": output_schema}],
            "skills": [{"skillId": "ship", "canonicalInputMode": INPUT, "canonicalOutputMode": OUTPUT}],
        });
        let card = json!({
            "name": "Ship Skill", "description": "Ships.", "version": "1",
            "skills": [{"id": "ship", "name": "Ship", "description": "Ships.", "tags": ["test"]}],
            "defaultInputModes": [INPUT, "application/json", "text/plain"],
            "defaultOutputModes": [OUTPUT, "application/json"],
            "capabilities": {"extensions": [{"uri": SCHEMAS_URI, "params": params}]},
        });
        Ok(serde_json::from_value(card).unwrap())
    }

    /// Plain text is the quantity.
    fn assemble_input(&self, task: &TaskContext) -> Result<Option<Json>, A2aError> {
        let quantity = task.opening().text().parse::<i32>().ok();
        Ok(quantity.map(|quantity| Json::new(&json!({"quantity": quantity})).unwrap()))
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        Ok(Box::pin(async {
            let input = self.assemble_input(task)?.or(task.opening().data().cloned());
            let quantity = input.ok_or("no input")?.parse::<Value>()?["quantity"].take();
            let output = Part::data(&json!({"parcels": quantity}))?;
            match quantity.as_u64() {
                Some(13) if task.answer().is_none() => Err(Stop::ask("Really?")),
                Some(1_000_000..) => {
                    task.artifact(Artifact::new(output.with_media_type(OUTPUT))).await?;
                    Ok(Parts::default())
                }
                _ => Ok(output.into()),
            }
        }))
    }
}

fn build_request(part: Value) -> Value {
    with(message(""), "/message/parts", json!([part]))
}

fn build_order(quantity: i32) -> Value {
    build_request(json!({"data": {"quantity": quantity}, "mediaType": INPUT}))
}

fn build_servers() -> [Server; 2] {
    [Server::new(Ship::default()), Server::new(DynamicShip::with_minimum(1))]
        .map(|server| configure_server(server, &Place::new()))
}

fn configure_server(server: Server, location: &Place) -> Server {
    server.store(location.open()).auth(Bearer::new(Tokens::new().grant("ann", "token")))
}

async fn invalid_input_is_rejected_by_every_back_end(binding: Binding) {
    for server in build_servers() {
        let (_server, peer) = serve(server, binding).await;
        let peer = peer.token("token");
        let json = r#"{"quantity": -5000}"#;
        for (part, field, keyword) in [
            (json!({"data": {"quantity": -5000}, "mediaType": INPUT}), "data.quantity", "minimum"),
            (json!({"data": {"quantity": -5000}}), "data.quantity", "minimum"),
            (json!({"text": json, "mediaType": INPUT}), "text.quantity", "minimum"),
            (json!({"text": json, "mediaType": "application/json"}), "text.quantity", "minimum"),
            (json!({"data": [5]}), "data", "type"),
            (
                json!({"text": r#"{"quantity":0,"quantity":1}"#, "mediaType": INPUT}),
                "text.quantity",
                "syntax",
            ),
        ] {
            let error = peer.send(build_request(part)).await.unwrap_err();
            assert_eq!(error.reason, "INVALID_PARAMS");
            assert_eq!(error.fields, [format!("message.parts[0].{field}")]);
            assert!(error.message.ends_with(&format!("({keyword})")), "{error:?}");
        }
        assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 0);
        assert_eq!(state(&peer.task(build_order(1)).await), "COMPLETED");
    }
}

#[tokio::test]
async fn input_that_a_back_end_assembles_is_validated() {
    let server = Server::new(DynamicShip::with_minimum(1)).store(Store::memory());
    let (_server, peer) = serve(server, Binding::JsonRpc).await;
    let error = peer.send(message("0")).await.unwrap_err();
    assert!(
        error.message.ends_with("$.quantity: the value is less than the minimum of 1 (minimum)")
    );
    assert_eq!(state(&peer.task(message("1")).await), "COMPLETED");
}

async fn check_input_runs_once_before_the_task_exists(binding: Binding) {
    let server = configure_server(Server::new(Ship::default()), &Place::new());
    let (_server, peer) = serve(server, binding).await;
    let (peer, request) = (peer.token("token"), build_order(13));
    let task = peer.task(request.clone()).await;

    let error = peer.send(build_order(13)).await.unwrap_err();
    assert!(error.message.ends_with("quantity: ann has ordered that before"), "{error:?}");
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 1);
    assert_eq!(peer.task(request).await["id"], task["id"], "a retry gets its task");
    assert_eq!(state(&peer.task(answer(&task, "yes")).await), "COMPLETED");
}

#[payload]
struct BulkOrder {
    #[schemars(range(min = 20))]
    quantity: i32,
}

/// Ships only in bulk.
#[derive(Skill)]
#[skill(id = "ship", name = "Ship Skill", tags = ["test"], input = BulkOrder)]
struct ShipInBulk;

impl Handler for ShipInBulk {
    async fn run(&self, order: BulkOrder, _: &TaskContext) -> Result<String, Stop> {
        Ok(order.quantity.to_string())
    }
}

async fn stored_input_that_no_longer_matches_fails_the_task(binding: Binding) {
    for upgraded in [Server::new(ShipInBulk), Server::new(DynamicShip::with_minimum(20))] {
        let location = Place::new();
        let (server, peer) =
            serve(configure_server(Server::new(Ship::default()), &location), binding).await;
        let task = peer.token("token").task(build_order(13)).await;
        drop(peer);
        server.shut_down().await.unwrap();

        let (_server, peer) = serve(configure_server(upgraded, &location), binding).await;
        let task = peer.token("token").task(answer(&task, "yes")).await;
        assert_eq!(state(&task), "FAILED");
        let reason = text(&task["status"]["message"]);
        assert!(reason.contains("stored input no longer matches"), "{reason}");
        assert!(reason.contains("data.quantity") && reason.ends_with("(minimum)"), "{reason}");
    }
}

#[tokio::test]
async fn invalid_output_fails_the_task_and_logs_only_its_path() {
    if !crate::load::is_alone("contracts::invalid_output_fails_the_task_and_logs_only_its_path") {
        return;
    }
    let take_log = capture_log();
    for server in build_servers() {
        let (_server, peer) = serve(server, Binding::JsonRpc).await;
        for quantity in [987_654, 987_654_321] {
            let task = peer.token("token").task(build_order(quantity)).await;
            assert_eq!((state(&task), &task["artifacts"]), ("FAILED", &Value::Null));
            let log = take_log();
            let line = log.lines().find(|line| line.contains("violates its schema")).unwrap();
            assert!(line.contains("$.parts[0].data.parcels") && line.contains("maximum"), "{line}");
            assert!(!log.contains("987654"), "{log}");
        }
    }
}

#[tokio::test]
async fn a_hostile_schema_fails_the_build() {
    let nested = (0..200).fold(json!({}), |inner, _| json!({"not": inner}));
    let chain = (0..70).fold(json!({}), |inner, _| json!({"not": inner}));
    assert!(Json::new(&nested).is_err(), "no card can hold it");
    for (schema, expected) in [
        (json!({"$ref": "#"}), "`$ref` cycle"),
        (json!({"$ref": "https://example.com/order.json"}), "not fetched"),
        (json!({"pattern": r"^(a*)*\1$"}), "backtracks exponentially"),
        (json!({"type": "whole"}), "#/type"),
        (chain, "more than 64 nested"),
    ] {
        let result = Server::new(DynamicShip(schema)).store(Store::memory()).build();
        let Err(error @ ServeError::Card(CardError::Schema { .. })) = result else {
            panic!("expected an error with {expected}")
        };
        let error = error.to_string();
        assert!(error.contains(INPUT) && error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_schema_that_is_edited_on_the_card_is_enforced() {
    let capabilities = DynamicShip::with_minimum(20).describe().unwrap().capabilities;
    let server = Server::new(Ship::default()).store(Store::memory());
    let (_server, peer) =
        serve(server.card(|card| card.capabilities = capabilities), Binding::JsonRpc).await;
    assert!(peer.send(build_order(19)).await.unwrap_err().message.contains("minimum of 20"));
    assert_eq!(state(&peer.task(build_order(20)).await), "COMPLETED");
}
