//! Every valid instance of a schema passes through its generated types with its value, and no
//! invalid one can be sent.

use std::collections::BTreeMap;

use a2a_forge::serde::Deserialize;
use a2a_forge::serde_json::{self, Value, value::RawValue};
use a2a_forge::skill::{Call, FromParts, PayloadError};
use a2a_forge::v1::{AgentCard, Part};
use a2a_forge::{Agent, Json, Number, Skill};
use a2a_forge_bindgen::diff::find_breaking_changes;

mod corpus {
    include!(concat!(env!("OUT_DIR"), "/corpus.rs"));
}

mod random {
    include!(concat!(env!("OUT_DIR"), "/random.rs"));
}

mod reference {
    include!(concat!(env!("OUT_DIR"), "/reference.rs"));
}

type RoundTrip = fn(&[Part]) -> Result<Vec<Part>, PayloadError>;

struct Case {
    line: &'static str,
    round_trips: [(&'static str, RoundTrip); 2],
}

impl Case {
    const fn new<Request: Call<Request: FromParts>, Response: Skill<Output: FromParts>>(
        line: &'static str,
    ) -> Self {
        let as_request: RoundTrip =
            |parts| Ok(Request::message(&FromParts::from_parts(parts, Request::REQUEST)?)?.parts);
        let as_response: RoundTrip =
            |parts| Response::write_output(&FromParts::from_parts(parts, Response::OUTPUT)?);
        Self { line, round_trips: [("request", as_request), ("response", as_response)] }
    }
}

#[derive(Deserialize)]
#[serde(crate = "a2a_forge::serde")]
struct Instances<'a> {
    name: String,
    #[serde(borrow)]
    valid: Vec<&'a RawValue>,
    #[serde(borrow)]
    invalid: Vec<&'a RawValue>,
    /// Pairs of a valid instance and what it is written as: a tag is added, a default `null` is not.
    #[serde(borrow, default)]
    normalized: Vec<[&'a RawValue; 2]>,
}

/// Whether two texts are one JSON value, with numbers compared to their last digit.
fn is_same_value(left: &str, right: &str) -> bool {
    fn parse<'a, T: Deserialize<'a>>(texts: [&'a str; 2]) -> Option<(T, T)> {
        serde_json::from_str(texts[0]).ok().zip(serde_json::from_str(texts[1]).ok())
    }
    let are_same = |(left, right): (&&RawValue, &&RawValue)| is_same_value(left.get(), right.get());
    if let Some((left, right)) = parse::<Vec<&RawValue>>([left, right]) {
        left.len() == right.len() && left.iter().zip(&right).all(are_same)
    } else if let Some((left, right)) = parse::<BTreeMap<String, &RawValue>>([left, right]) {
        left.keys().eq(right.keys()) && left.values().zip(right.values()).all(are_same)
    } else if let Some((left, right)) = parse::<Number>([left, right]) {
        left == right
    } else {
        parse::<Value>([left, right]).is_some_and(|(left, right)| left == right)
    }
}

fn assert_cases_hold(cases: &[Case]) {
    assert!(!cases.is_empty(), "the build script found no schemas");
    let mut failures = Vec::new();
    for Case { line, round_trips } in cases {
        let Instances { name, valid, invalid, normalized } = serde_json::from_str(line).unwrap();
        for (side, round_trip) in round_trips {
            let run = |instance: &RawValue| {
                let parts = round_trip(&[instance.get().parse::<Json>().unwrap().into()])?;
                Ok::<_, PayloadError>(parts[0].as_data().unwrap().to_string())
            };
            for [instance, expected] in
                valid.iter().map(|&same| [same; 2]).chain(normalized.clone())
            {
                match run(instance) {
                    Ok(written) if is_same_value(expected.get(), &written) => {}
                    result => failures.push(format!("{name} {side}: {instance} gave {result:?}")),
                }
            }
            for instance in invalid.iter().filter(|instance| run(instance).is_ok()) {
                failures.push(format!("{name} {side}: the invalid {instance} was sent"));
            }
        }
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

/// Serving the skills that were generated from a card changes none of them, in either direction.
fn assert_same_skills<A: Agent>(original: &str) {
    let original = AgentCard::from_json(original).unwrap();
    let served = A::card().interface("JSONRPC", "https://example.com").build().unwrap();
    for (old, new) in [(&original, &served), (&served, &original)] {
        let mut changes = find_breaking_changes(old, new).unwrap();
        changes.retain(|change| change.skill.is_some());
        assert_eq!(changes, []);
    }
}

macro_rules! assert_module_holds {
    ($module:ident) => {
        assert_cases_hold($module::CASES);
        assert_same_skills::<$module::requests::AllSkills>($module::requests::CARD);
        assert_same_skills::<$module::responses::AllSkills>($module::responses::CARD);
    };
}

#[test]
fn every_construct_round_trips() {
    assert_module_holds!(corpus);
}

#[test]
fn random_schemas_round_trip() {
    assert_module_holds!(random);
}

#[test]
#[ignore = "needs schemas/ in the directory named by A2A_FORGE_REFERENCE, at build time"]
fn published_schemas_round_trip() {
    assert_module_holds!(reference);
}
