//! Values go from an agent's own types to those generated from its card, and back.

use a2a_forge::serde_json::{self, json};
use a2a_forge::skill::{Call, ExtensionData, FromParts, Parts, ToParts};
use a2a_forge::v1::{Message, Part};
use a2a_forge::{Json, Skill};
use a2a_forge_bindgen_exchange::{agent, awkward, warehouse};
use fastrand::Rng;

fn money(rng: &mut Rng) -> agent::Money {
    agent::Money { cents: rng.i64(..), rate: rng.f64() }
}

fn parcel(rng: &mut Rng, depth: u8) -> agent::Parcel {
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => agent::Parcel::Empty,
        1 => agent::Parcel::Item { sku: rng.char(..).into(), grams: rng.u64(..) },
        2 => agent::Parcel::Wrapped(parcel(rng, depth - 1).into()),
        _ => agent::Parcel::Crate((0..rng.u8(..3)).map(|_| parcel(rng, depth - 1)).collect()),
    }
}

fn order(rng: &mut Rng) -> agent::Order {
    let street =
        agent::Destination::Street { line: "1 Main St".into(), floor: rng.bool().then_some(-1) };
    agent::Order {
        parcel: parcel(rng, 4),
        ship_to: rng.choice([None, Some(agent::Destination::Locker(7)), Some(street)]).flatten(),
        priority: if rng.bool() { agent::Priority::NextDay } else { agent::Priority::Standard },
        budget: money(rng),
        labels: (0..rng.u8(..3)).map(|at| (at.to_string(), (at, rng.bool()))).collect(),
        notes: Json::new(&json!([null, {"a": rng.u64(..)}, 20.0])).unwrap(),
    }
}

fn outcome(rng: &mut Rng, depth: u8) -> agent::Outcome {
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => agent::Outcome::Lost,
        1 => agent::Outcome::Shipped(money(rng)),
        2 => agent::Outcome::Held { reason: agent::Reason::Weather },
        3 => agent::Outcome::Held { reason: agent::Reason::Customs(money(rng)) },
        _ => agent::Outcome::Split {
            first: outcome(rng, depth - 1).into(),
            rest: rng.bool().then(|| outcome(rng, depth - 1).into()),
        },
    }
}

#[test]
fn any_value_survives_the_other_teams_types() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..500 {
        let ours = order(&mut rng);
        let parts = ours.to_parts(agent::Ship::INPUT).unwrap();
        let theirs = warehouse::Order::from_parts(&parts, warehouse::Ship::REQUEST).unwrap();
        assert_eq!(agent::Ship::read_input(&warehouse::Ship::message(&theirs).unwrap()), Ok(ours));

        let ours = outcome(&mut rng, 3);
        let parts = agent::Ship::write_output(&ours).unwrap();
        let theirs = warehouse::Outcome::from_parts(&parts, warehouse::Ship::RESPONSE).unwrap();
        let parts = theirs.to_parts(warehouse::Ship::RESPONSE).unwrap();
        assert_eq!(agent::Outcome::from_parts(&parts, agent::Ship::OUTPUT), Ok(ours));
    }
}

/// Stands for a client: one function for derived and for generated calls.
fn call<C: Call>(request: &C::Request, serve: impl Fn(&Message) -> Vec<Part>) -> C::Response {
    let parts = serve(&C::message(request).unwrap());
    let answer = json!({"message": Message { parts, ..Message::default() }});
    C::read(&serde_json::from_value(answer).unwrap()).unwrap()
}

#[test]
fn skills_share_their_types_and_the_trait() {
    let quote = |message: &Message| {
        let cents = agent::Quote::read_input(message).unwrap().len() as i64;
        agent::Quote::write_output(&agent::Money { cents, rate: 1.0 }).unwrap()
    };
    assert_eq!(call::<agent::Quote>(&vec![agent::Parcel::Empty], quote).cents, 1);
    let parcel = warehouse::Parcel::Wrapped(warehouse::Parcel::Empty.into());
    let budget = call::<warehouse::Quote>(&warehouse::QuoteInput(vec![parcel.clone(); 2]), quote);

    let priority = warehouse::Priority::NextDay;
    let order = warehouse::Order::new(budget, Default::default(), Json::NULL, parcel, priority);
    let received = agent::Ship::read_input(&warehouse::Ship::message(&order).unwrap()).unwrap();
    assert_eq!((received.budget.cents, received.priority), (2, agent::Priority::NextDay));
}

#[test]
fn untyped_sides_are_text_or_parts() {
    let price = agent::Estimate::write_output(&agent::Money { cents: 5, rate: 0.5 }).unwrap();
    let estimate = call::<warehouse::Estimate>(&"a piano".into(), |_| price.clone());
    assert_eq!(estimate, warehouse::Money::new(5, 0.5));
    let label =
        call::<warehouse::PrintLabel>(&"%PDF".into(), |message| vec![Part::raw(message.text())]);
    assert_eq!(label, Parts::from(Part::raw("%PDF")));
}

#[test]
fn an_extension_has_a_typed_accessor() {
    use warehouse::Trace;
    let mut message = Message::user("hi").with_metadata("other", 1);
    assert_eq!(Trace::get(&message.metadata), Ok(None));

    let trace = Trace::new(2.into());
    trace.attach(&mut message).unwrap();
    trace.attach(&mut message).unwrap();
    assert_eq!(json!(message.metadata), json!({"other": 1, Trace::URI: {"hops": 2}}));
    assert_eq!(message.extensions, ["https://example.com/ext/trace/v1"]);

    let with =
        |value| message.clone().with_metadata(Trace::URI, Json::new(&value).unwrap()).metadata;
    assert_eq!(Trace::get(&with(json!({"hops": 2.0}))), Ok(Some(trace)));
    let error = Trace::get(&with(json!({"hops": "two"}))).unwrap_err().to_string();
    let expected =
        r#"$.metadata["https://example.com/ext/trace/v1"].hops: expected an integer (type)"#;
    assert_eq!(error, expected);
}

#[test]
fn awkward_text_stays_text() {
    assert_eq!(awkward::Panic::SKILL_ID, r#""; panic!(); //"#);
    let value = json!({"fn": "", "self": "*/", "": true, "a-b": 1, "a_b": 2, "\"]\u{202e}": "x"});
    let message =
        awkward::Struct::message(&serde_json::from_value(value.clone()).unwrap()).unwrap();
    assert_eq!(json!(message.parts[0].as_data()), value);
    assert_eq!(message.parts[0].media_type, r#"application/vnd.awkward+json; v="\"*/""#);

    // Both schemas have an `Item`, and each keeps its own.
    let reply = |_: &Message| vec![Part::data(&json!({"item": {"a": 1}})).unwrap()];
    assert_eq!(call::<awkward::Struct>(&Default::default(), reply).item.unwrap().a, Some(1.into()));
}

#[test]
fn a_schema_that_is_elsewhere_is_json_unless_supplied() {
    let echo = |message: &Message| vec![message.data().unwrap().clone().into()];
    let request: Json = r#"{"hops": 3}"#.parse().unwrap();
    assert_eq!(call::<awkward::Remote>(&request, echo).hops, 3);
    assert_eq!(awkward::Xml::REQUEST, a2a_forge::skill::Format::Parts);
}
