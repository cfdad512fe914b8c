//! What generated types do beyond a round trip: tolerance, errors, local schemas and serving.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use a2a_forge::serde_json::{self, json};
use a2a_forge::skill::{Call, Format, FromParts, PayloadError, ToParts};
use a2a_forge::v1::{Message, Part};
use a2a_forge::{Json, Skill, Timestamp};
use a2a_forge_bindgen_exchange::{shop, warehouse};
use a2a_forge_runtime::server::Store;
use a2a_forge_runtime::{Client, Handler, Server, Stop, TaskContext};

const JSON: Format = Format::Typed("application/json");

fn read<T: FromParts>(json: &str) -> Result<T, PayloadError> {
    T::from_parts([&json.parse::<Json>().unwrap().into()], JSON)
}

fn write(value: &impl ToParts) -> String {
    value.to_parts(JSON).unwrap()[0].as_data().unwrap().to_string()
}

#[test]
fn a_response_keeps_what_a_newer_agent_added() {
    let json = r#"{"status":"returned","days":3}"#;
    let outcome: warehouse::Outcome = read(json).unwrap();
    assert_eq!(outcome, warehouse::Outcome::Unrecognized(json.parse().unwrap()));
    assert_eq!(write(&outcome), json);

    let json = r#"{"at":"2026-01-02T03:04:05Z","state":"refunded","fee":1}"#;
    let receipt: shop::Receipt = read(json).unwrap();
    assert_eq!(receipt.state.as_ref().map(shop::ReceiptState::as_str), Some("refunded"));
    assert_eq!(write(&receipt), json);
    let receipt: shop::Receipt = read(r#"{"at":"2026-01-02T03:04:05Z","state":null}"#).unwrap();
    assert_eq!(receipt.state, None);
}

#[test]
fn a_failed_union_reports_the_path_and_the_keyword() {
    for (json, expected) in [
        (r#"{"cents":"1","rate":1,"status":"shipped"}"#, ".cents: expected an integer (type)"),
        (r#"{"status":"shipped","rate":1}"#, ".cents: the property is missing (required)"),
        (
            r#"{"status":"split","rest":null,"first":{"status":"shipped","cents":1e30,"rate":1}}"#,
            ".first.cents: out of the range of i64 (format)",
        ),
    ] {
        let error = read::<warehouse::Outcome>(json).unwrap_err();
        assert_eq!(error.to_string(), format!("$.parts[0].data{expected}"));
    }
}

#[test]
fn depth_is_limited() {
    let nest = |depth| r#"{"Wrapped":"#.repeat(depth) + r#""Empty""# + &"}".repeat(depth);
    assert_eq!(write(&serde_json::from_str::<warehouse::Parcel>(&nest(100)).unwrap()), nest(100));
    let error = serde_json::from_str::<warehouse::Parcel>(&nest(100_000)).unwrap_err();
    assert!(error.to_string().contains("100 levels"), "{error}");
}

#[test]
fn a_field_wins_over_an_extra_entry_with_its_key() {
    let mut address = shop::Address::new("Bern".into());
    address.extra.extend([("city", "Basel"), ("zip", "3000")]);
    assert_eq!(write(&address), r#"{"city":"Bern","zip":"3000"}"#);
}

#[test]
fn generated_types_work_inside_serde_buffers() {
    #[derive(a2a_forge::serde::Deserialize)]
    #[serde(crate = "a2a_forge::serde", tag = "kind")]
    enum Event {
        Moved { to: shop::Address },
    }
    let event = json!({"to": {"city": "Bern"}, "kind": "Moved"});
    let Event::Moved { to } = serde_json::from_value(event).unwrap();
    assert_eq!(HashSet::from([to]), [shop::Address::new("Bern".into())].into());
}

#[test]
fn local_schemas_type_and_validate_a_skill_that_has_none() {
    let build_order = |total: f64| shop::Purchase {
        hops: Some(vec![Ipv4Addr::LOCALHOST]),
        ..shop::Purchase::new(shop::Address::new("Bern".into()), shop::Amount(total.into()))
    };
    let message = shop::Order::message(&build_order(2.5)).unwrap();
    let expected = r#"{"shipTo":{"city":"Bern"},"total":2.5,"hops":["127.0.0.1"]}"#;
    assert_eq!(message.data().unwrap().as_str(), expected);
    assert_eq!(shop::Order::read_input(&message), Ok(build_order(2.5)));
    let error = shop::Order::message(&build_order(-1.0)).unwrap_err().to_string();
    assert!(
        error.starts_with("$.parts[0].data.total: ") && error.ends_with("(minimum)"),
        "{error}"
    );
    let error = shop::Order::message(&build_order(f64::NAN)).unwrap_err().to_string();
    assert!(error.contains("NaN"), "{error}");
}

#[test]
fn text_modes_give_a_string_or_json_as_text() {
    assert_eq!(shop::Chat::message(&"Hello".to_owned()).unwrap().parts, [Part::text("Hello")]);
    let message = shop::Lookup::message(&shop::Address::new("Bern".into())).unwrap();
    assert_eq!(message.parts, [Part::text(r#"{"city":"Bern"}"#)]);
}

#[derive(Skill)]
#[skill(contract = shop::Order)]
struct Checkout {
    now: Timestamp,
}

impl Handler for Checkout {
    async fn run(&self, order: shop::Purchase, _: &TaskContext) -> Result<shop::Receipt, Stop> {
        let state =
            if order.total.0 > 0 { shop::ReceiptState::Due } else { shop::ReceiptState::Paid };
        Ok(shop::Receipt { state: Some(state), ..shop::Receipt::new(self.now) })
    }
}

#[tokio::test]
async fn a_generated_skill_is_served_and_enforced() {
    let now = Timestamp::now();
    let server = Server::new(Checkout { now }).store(Store::memory());
    let server = server.bind("127.0.0.1:0").await.unwrap();
    let url = server.url();
    tokio::spawn(server.run_until(std::future::pending::<()>()));
    let client = Client::connect(&url).await.unwrap();

    let order = shop::Purchase::new(shop::Address::new("Bern".into()), shop::Amount(3.into()));
    let receipt = client.call::<shop::Order>(&order).await.unwrap();
    assert_eq!((receipt.at, receipt.state), (now, Some(shop::ReceiptState::Due)));

    let invalid: Json = r#"{"shipTo":{"city":""},"total":1}"#.parse().unwrap();
    let error = client.send(Message::user(invalid)).await.unwrap_err().to_string();
    assert!(error.contains("shipTo.city") && error.contains("minLength"), "{error}");
}
