//! Reading inputs and results from parts, and writing them.

use a2a_forge::skill::{Call, Format, FromParts, PayloadError};
use a2a_forge::v1::{Artifact, Message, Part, SendMessageResponse, Task, TaskState, TaskStatus};
use a2a_forge::{Json, Skill};
use serde_json::{Value, json};

use crate::invoices::*;

const INPUT: &str = ReconcileInvoice::INPUT.media_type().unwrap();

fn data(json: &str) -> Part {
    json.parse::<Json>().unwrap().into()
}

fn invoice_id(parts: impl Into<Vec<Part>>) -> Result<String, String> {
    let read = ReconcileInvoice::read_input(&Message { parts: parts.into(), ..Message::default() });
    read.map(|request| request.invoice_id).map_err(|error| error.to_string())
}

fn read<T: FromParts>(json: &str) -> Result<T, PayloadError> {
    T::from_parts([&data(json)], ReconcileInvoice::INPUT)
}

fn task(state: TaskState, parts: Vec<Part>) -> Task {
    let artifacts = vec![Artifact { parts, ..Artifact::default() }];
    Task { status: Some(TaskStatus::new(state)), artifacts, ..Task::default() }
}

#[test]
fn the_part_with_the_skills_media_type_wins() {
    let (plain, json) = (data(r#"{"invoiceId":"plain"}"#), r#"{"invoiceId":"typed"}"#);
    assert_eq!(invoice_id([Part::text("Please."), plain.clone()]).unwrap(), "plain");
    for typed in [data(json), Part::text(json), Part::raw(json)] {
        let typed = typed.with_media_type(format!("{}; charset=utf-8", INPUT.to_uppercase()));
        assert_eq!(invoice_id([plain.clone(), typed]).unwrap(), "typed");
    }
}

#[test]
fn errors_name_the_part_and_the_path() {
    let good = data(r#"{"invoiceId":"a"}"#);
    let bad = data(
        r#"{"invoiceId":"a","lines":[{"quantity":1.0,"price":1},{"quantity":1.5,"price":1}]}"#,
    );
    let missing = format!("no part has the media type {INPUT}");
    for (parts, expected) in [
        (
            vec![Part::text("Please."), bad],
            "$.parts[1].data.lines[1].quantity: the value is not of type \"integer\" (type)",
        ),
        (vec![data("{}")], r#"$.parts[0].data: "invoiceId" is a required property (required)"#),
        (vec![good.clone(), good.clone()], "$.parts[1]: parts[0] holds the payload already"),
        (
            vec![Part::text(r#"{"invoiceId":"a"} x"#).with_media_type(INPUT)],
            "$.parts[0].text: trailing characters at line 1 column 19 (syntax)",
        ),
        (
            vec![Part::url("https://example.com").with_media_type(INPUT)],
            "$.parts[0]: the payload must be in the part itself",
        ),
        (vec![Part::text("Please."), good.with_media_type("application/other+json")], &missing),
    ] {
        assert_eq!(invoice_id(parts).unwrap_err(), expected);
    }
}

#[test]
fn an_error_repeats_little_of_the_payload() {
    let kind = format!("\u{1b}{}", "é".repeat(10_000));
    let error = read::<Verdict>(&json!({"kind": kind}).to_string()).unwrap_err().to_string();
    assert!(error.len() < 300 && !error.contains('\u{1b}'), "{error}");
    assert!(error.ends_with("expected `Match` or `Variance`"), "{error}");
}

#[test]
fn whole_floats_are_integers_even_in_a_tagged_enum() {
    assert_eq!(read(r#"{"kind":"Variance","cents":-4.0}"#), Ok(Verdict::Variance { cents: -4 }));
    assert_eq!(read("[1e2, 18446744073709551615]"), Ok([100, u64::MAX]));
    assert!(read::<u8>("256.0").is_err());
    for not_json in ["04", "4.", "[4.0,04]"] {
        let part = Part::text(not_json).with_media_type("application/json");
        assert!(Value::from_parts([&part], Format::Parts).is_err(), "{not_json}");
    }
    assert!(read::<u64>("9007199254740993.0").is_err(), "a float this large may have been rounded");
}

#[test]
fn whole_floats_change_nothing_else() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let text: String =
            (0..8).filter_map(|_| rng.choice("\"\\4.0e-é".chars().collect::<Vec<_>>())).collect();
        let (whole, fraction) = (rng.i32(..), rng.f64());
        let json = json!([text, f64::from(whole), fraction, true]).to_string();
        assert_eq!(read(&json), Ok((text, whole, fraction, Value::Bool(true))), "{json}");
    }
}

#[test]
fn a_call_reaches_its_skill_and_reads_the_result() {
    let request = Request { invoice_id: "a".into(), lines: vec![Line { quantity: 2, price: 0.1 }] };
    let message = ReconcileInvoice::message(&request).unwrap();
    message.validate().unwrap();
    assert_eq!(json!(message.metadata), json!({"skillId": "reconcile-invoice"}));
    assert_eq!(ReconcileInvoice::read_input(&message), Ok(request));

    let parts = ReconcileInvoice::write_output(&Verdict::Match).unwrap();
    let done = task(TaskState::Completed, parts.clone());
    let reply = Message { parts: parts.clone(), ..Message::default() };
    for answer in [json!({"task": done}), json!({"message": reply})] {
        let answer = SendMessageResponse::from_json(answer.to_string()).unwrap();
        assert_eq!(ReconcileInvoice::read(&answer), Ok(Verdict::Match));
    }
    let failed = ReconcileInvoice::read_task(&task(TaskState::Failed, parts));
    assert_eq!(failed, Err(PayloadError::NotCompleted(TaskState::Failed)));
}

#[test]
fn untyped_skills_take_text_or_parts() {
    let message = Message::user("one").with_part(Part::raw("scan")).with_part("two");
    assert_eq!(ExplainVariance::read_input(&message).unwrap(), "one\ntwo");
    assert_eq!(ReadScan::read_input(&message).unwrap().0, message.parts);
    assert_eq!(
        String::from_parts([&data("1")], Format::Text),
        Err(PayloadError::Missing("text/plain"))
    );
    assert_eq!(ExplainVariance::write_output(&"hi".into()), Ok(vec![Part::text("hi")]));
    let chunks = task(TaskState::Completed, vec!["Hel".into(), "lo".into()]);
    assert_eq!(ExplainVariance::read_task(&chunks).unwrap(), "Hello");
}

#[test]
fn a_field_that_does_not_travel_needs_no_schema() {
    #[derive(Default)]
    struct Cache;

    #[a2a_forge::payload]
    struct Tree {
        children: Vec<Self>,
        #[serde(skip)]
        _cache: Cache,
    }

    assert_eq!(read::<Tree>(r#"{"children":[{"children":[]}]}"#).unwrap().children.len(), 1);
}
