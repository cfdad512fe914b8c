//! Skills enforce their schemas, and a derived schema is true of what serde reads and writes.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use a2a_forge::skill::{Call, CardError, Format, LazySchema, PayloadError, TypedSkills};
use a2a_forge::v1::{AgentCard, AgentSkill, Artifact, Message, Task, TaskState, TaskStatus};
use a2a_forge::{Agent, Json, Skill, payload};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::invoices::ReconcileInvoice;

/// Converts.
#[derive(Skill)]
#[skill(tags = ["a"], input = T, output = T)]
struct Convert<T>(PhantomData<T>);

/// Converts under one media type.
#[derive(Skill)]
#[skill(tags = ["a"], input = T, output = T)]
#[skill(input_media_type = "application/x+json", output_media_type = "application/x+json")]
struct Echo<T>(PhantomData<T>);

#[payload]
#[derive(Debug, PartialEq)]
struct Line {
    #[schemars(range(min = 1))]
    quantity: i32,
}

fn to_message(value: Value) -> Message {
    Message::user(Json::new(&value).unwrap())
}

fn build_card<A: Agent>() -> Result<AgentCard, CardError> {
    A::card().interface("JSONRPC", "https://a.example").build()
}

#[track_caller]
fn assert_keyword<T>(result: Result<T, PayloadError>, expected: &str) {
    let error = result.map(drop).unwrap_err();
    assert!(
        matches!(&error, PayloadError::Unfit { keyword: Some(keyword), .. } if keyword == expected),
        "{error}"
    );
}

#[test]
fn everything_but_a_received_result_is_validated() {
    let invalid = Line { quantity: -5000 };
    assert_keyword(Convert::<Line>::read_input(&to_message(json!(invalid))), "minimum");
    assert_keyword(Convert::<Line>::read_input(&to_message(json!([1]))), "type");
    assert_keyword(Convert::write_output(&invalid), "minimum");
    assert_keyword(Convert::message(&invalid), "minimum");
    // Each instance of a generic skill has its own schema.
    assert_eq!(Convert::<Vec<u8>>::read_input(&to_message(json!([1]))), Ok(vec![1]));

    let artifacts = vec![Artifact::new(Json::new(&invalid).unwrap())];
    let task =
        Task { status: Some(TaskStatus::new(TaskState::Completed)), artifacts, ..Task::default() };
    assert_eq!(Convert::<Line>::read_task(&task), Ok(invalid));
}

#[payload]
#[derive(Debug, PartialEq)]
struct Patch {
    count: u32,
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<Line>,
    #[serde(default = "default_limit")]
    limit: Option<i32>,
    #[serde(default, deserialize_with = "read_present", skip_serializing_if = "Option::is_none")]
    owner: Option<Option<String>>,
    #[serde(skip_deserializing)]
    revision: u8,
    #[serde(flatten)]
    action: Action,
}

#[payload]
#[derive(Debug, PartialEq)]
#[serde(tag = "action")]
enum Action {
    Close,
    Scale { factors: BTreeMap<String, f64>, pair: (char, bool) },
}

fn default_limit() -> Option<i32> {
    Some(10)
}

fn read_present<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(reader).map(Some)
}

#[test]
fn a_derived_schema_states_null_defaults_and_integer_ranges() {
    let schema = Convert::<Patch>::input_schema().unwrap().compile().unwrap().as_value();
    let defaults =
        ["note", "line", "limit", "owner"].map(|name| schema["properties"][name].get("default"));
    assert_eq!(defaults, [Some(&Value::Null), Some(&Value::Null), Some(&json!(10)), None]);
    assert_eq!(schema["properties"]["owner"], json!({"type": ["string", "null"]}));
    assert_eq!(schema["properties"]["count"]["maximum"], u32::MAX);
}

#[test]
fn the_published_schema_agrees_with_serde() {
    let typed = TypedSkills::from_card(&build_card::<Echo<Patch>>().unwrap()).unwrap();
    let [entry] = typed.schemas() else { panic!("expected one schema") };
    let schema = entry.compile().unwrap().unwrap();
    let values =
        json!([null, 1, -1, 1_u64 << 32, 0.5, "x", {"quantity": 2}, {"7": 0.5}, ["x", true]]);
    let mut rng = fastrand::Rng::with_seed(13);
    let mut valid_count = 0;
    for _ in 0..1000 {
        let mut input = json!({"count": 1, "factors": {}, "pair": ["a", false]});
        input["action"] = json!(rng.choice(["Close", "Scale", "Open"]));
        let name =
            rng.choice(["count", "note", "line", "limit", "owner", "factors", "pair"]).unwrap();
        input[name] = rng.choice(values.as_array().unwrap()).unwrap().clone();

        let read = serde_json::from_str::<Patch>(&input.to_string());
        assert_eq!(schema.validate(&input.to_string()).is_ok(), read.is_ok(), "{input}");
        if let Ok(patch) = read {
            let parts = Echo::write_output(&patch).unwrap();
            assert_eq!(schema.validate_part(0, &parts[0]), Ok(()));
            valid_count += 1;
        }
    }
    assert!(valid_count > 100);
}

#[test]
fn one_media_type_cannot_describe_a_type_that_is_written_in_another_form() {
    #[payload]
    struct Renamed {
        #[serde(rename(serialize = "total"))]
        amount: u8,
    }

    assert!(build_card::<Convert<Renamed>>().is_ok());
    assert!(matches!(build_card::<Echo<Renamed>>(), Err(CardError::TypedSkills(_))));
}

/// A skill as generated code implements it, with a schema under plain JSON.
struct Generated<const IS_VALID: bool>;

impl<const IS_VALID: bool> Skill for Generated<IS_VALID> {
    const ID: &str = "generated";
    const SCOPES: &[&str] = &[];
    const VERSION: &str = "1";
    const INPUT: Format = Format::Typed("application/json");
    const OUTPUT: Format = Format::Typed("application/vnd.untyped+json");
    type Input = i64;
    type Output = Json;

    fn descriptor() -> AgentSkill {
        AgentSkill { id: Self::ID.into(), ..ReconcileInvoice::descriptor() }
    }

    fn input_schema() -> Option<&'static LazySchema> {
        static VALID: LazySchema = LazySchema::from_json(
            r#"{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer", "maximum": 5}"#,
        );
        static INVALID: LazySchema = LazySchema::from_json(r##"{"$ref": "#"}"##);
        Some(if IS_VALID { &VALID } else { &INVALID })
    }
}

#[test]
fn a_schema_for_plain_json_is_enforced_but_not_published() {
    assert_eq!(build_card::<Generated<true>>().unwrap().capabilities.unwrap().extensions, []);
    assert_eq!(Generated::<true>::read_input(&to_message(json!(4.0))), Ok(4));
    assert_keyword(Generated::<true>::read_input(&to_message(json!(6))), "maximum");
    assert!(Generated::<true>::write_output(&Json::NULL).is_ok());

    assert!(matches!(build_card::<Generated<false>>(), Err(CardError::Schema { .. })));
    assert!(matches!(Generated::<false>::message(&1), Err(PayloadError::Schema(_))));
}

#[test]
fn a_typed_output_is_enforced_for_a_skill_with_text_input() {
    /// Reads a line.
    #[derive(Skill)]
    #[skill(tags = ["a"], output = Line)]
    struct ReadLine;

    assert_keyword(ReadLine::write_output(&Line { quantity: 0 }), "minimum");
}

#[test]
fn a_contract_supplies_the_whole_skill() {
    #[derive(Skill)]
    #[skill(contract = C)]
    struct Served<C>(PhantomData<C>);

    assert_eq!(Served::<ReconcileInvoice>::SCOPES, ["invoices:read"]);
    assert_eq!(
        build_card::<Served<Convert<Line>>>().unwrap(),
        build_card::<Convert<Line>>().unwrap()
    );
    assert_keyword(Served::<Convert<Line>>::message(&Line { quantity: 0 }), "minimum");
}
