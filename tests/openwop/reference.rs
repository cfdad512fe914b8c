//! Against OpenWOP's own schemas, and traffic that was recorded from its reference hosts.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::PeerError;
use a2a_forge::openwop::project::Projector;
use a2a_forge::openwop::stream::Translator;
use a2a_forge::v1::{ErrorKind, Operation};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures::*;

fn folder(name: &str) -> Vec<PathBuf> {
    let reference = std::env::var_os("A2A_FORGE_REFERENCE").expect("A2A_FORGE_REFERENCE is set");
    let entries = fs::read_dir(Path::new(&reference).join("openwop/data").join(name)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "json")).collect()
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The states of each scenario's whole log, after SUBMITTED and WORKING.
fn expected_states(scenario: &str) -> &'static [&'static str] {
    match scenario {
        "complete" | "stream-resume" | "agent-events" | "pause-resume" => &["COMPLETED"],
        "fail" => &["FAILED"],
        "cancel" => &["CANCELED"],
        "approval-accept" | "clarification" | "external-event" => {
            &["INPUT_REQUIRED", "WORKING", "COMPLETED"]
        }
        "approval-reject" => &["INPUT_REQUIRED", "FAILED"],
        "approval-cancel" => &["INPUT_REQUIRED", "CANCELED"],
        "discovery" | "errors" | "cancel-completed" | "idempotent-repeat" => &[],
        _ => panic!("say which states {scenario} has"),
    }
}

#[test]
#[ignore = "needs A2A_FORGE_REFERENCE"]
fn every_recorded_answer_translates() {
    for path in ["postgres", "sqlite", "python"]
        .into_iter()
        .flat_map(|host| folder(&format!("traces/{host}")))
    {
        let trace = read(&path);
        let expected = expected_states(trace["scenario"].as_str().unwrap());
        let whole = [&["SUBMITTED", "WORKING"], expected].concat();
        let mut whole_logs = 0;
        for step in trace["steps"].as_array().unwrap() {
            let (response, note) = (&step["response"], step["note"].as_str().unwrap());
            let is_refusal = response["status"].as_u64().unwrap() >= 400;
            let route = step["request"]["path"].as_str().unwrap();
            if !is_refusal && !route.contains("/runs") && !route.contains("/interrupts") {
                continue;
            }
            let body = response["bodyText"].as_str().unwrap();
            let stream = translate(Translator::to_a2a(), body)
                .unwrap_or_else(|it| panic!("{path:?}, {note}: {it}"));
            if is_refusal {
                assert!(stream[0]["error"]["code"].is_i64(), "{path:?}, {note}");
            } else if !stream.is_empty() {
                fold(&stream);
            }
            if ["live stream", "whole log", "default mode", "batched"]
                .iter()
                .any(|it| note.starts_with(it))
            {
                assert_eq!(states(&stream), whole, "{path:?}, {note}");
                whole_logs += 1;
            }
            if note == "suspended snapshot" {
                assert_eq!(
                    value(fold(&stream))["metadata"]["openwop"]["interrupt"]["kind"],
                    response["body"]["interrupt"]["kind"]
                );
            } else if note == "final snapshot" {
                assert_eq!(states(&stream), whole[whole.len() - 1..], "{path:?}");
            }
            let tokens =
                body.split("\"interruptToken\":\"").skip(1).map(|it| it.split('"').next().unwrap());
            for secret in tokens.chain(["agent."]) {
                assert!(!lines(&stream).contains(secret), "{path:?}, {note}");
            }
        }
        assert_eq!(whole_logs > 0, !expected.is_empty(), "{path:?}");
    }
}

#[test]
#[ignore = "needs A2A_FORGE_REFERENCE"]
fn our_answers_are_those_that_the_hosts_took() {
    let mut compared = 0;
    for path in
        ["postgres", "sqlite"].into_iter().flat_map(|host| folder(&format!("traces/{host}")))
    {
        let trace = read(&path);
        let step =
            |note| trace["steps"].as_array().unwrap().iter().find(|step| step["note"] == note);
        let Some(taken) = step("keyed form").or(step("accept")).or(step("reject")) else {
            continue;
        };
        let mut task = stored(&[]);
        task.projector = Projector::new(RUN);
        feed(
            &mut task.projector,
            &with(
                step("suspended snapshot").unwrap()["response"]["body"].clone(),
                json!({"runId": RUN}),
            ),
        );
        let request = &taken["request"];
        let body = request["bodyText"]
            .as_str()
            .map_or(request["body"].clone(), |it| serde_json::from_str(it).unwrap());
        let expected = &body["resumeValue"];
        assert!(
            request["path"].as_str().unwrap().ends_with(&task.projector.wait().unwrap().node_id)
        );
        let reply = expected["answers"]["q1"].as_str().map_or(data(expected.clone()), text);
        assert_eq!(Call::about(task).resume(reply).as_ref(), Ok(expected), "{path:?}");
        compared += 1;
    }
    assert_eq!(compared, 6);
}

/// The schemas of one major, which refer to each other by `$id`.
#[derive(Clone)]
struct Schemas(Vec<(String, Value)>);

impl jsonschema::Retrieve for Schemas {
    fn retrieve(
        &self,
        uri: &jsonschema::Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let found = self.0.iter().find(|(name, _)| uri.as_str().ends_with(&format!("/{name}")));
        Ok(found.ok_or("no such schema")?.1.clone())
    }
}

impl Schemas {
    fn of(major: &str) -> Self {
        let named =
            |path: PathBuf| (path.file_name().unwrap().to_str().unwrap().into(), read(&path));
        Self(folder(major).into_iter().map(named).collect())
    }

    /// How the documents break the schema at `reference`.
    fn faults(&self, reference: &str, documents: impl IntoIterator<Item = Value>) -> Vec<String> {
        let schema = json!({"$ref": format!("https://openwop.dev/spec/{reference}")});
        let options =
            jsonschema::options().should_validate_formats(true).with_retriever(self.clone());
        let (validator, documents) = (options.build(&schema).unwrap(), Vec::from_iter(documents));
        assert!(!documents.is_empty(), "nothing was checked against {reference}");
        let errors = documents.iter().flat_map(|document| validator.iter_errors(document));
        errors.map(|error| format!("{reference}: {error}")).collect()
    }
}

/// The v1 schemas are older than RFC 0152 and RFC 0199, and these are what they lack.
const KNOWN_GAPS: [(&str, &[&str]); 2] = [
    ("v1/a2a-task-state", &["\"credential\" is not one of"]),
    (
        "v1/capabilities",
        &["Additional properties", "'preferredVersion'", "'profiles'", "'protocolVersions'"],
    ),
];

#[test]
#[ignore = "needs A2A_FORGE_REFERENCE"]
fn what_we_emit_fits_the_upstream_schemas() {
    let (mut faults, payloads) = (BTreeSet::new(), Schemas::of("v1"));
    for (major, name, block) in [
        (Major::V1, "v1", "capabilities.schema.json#/properties/a2a"),
        (Major::V2, "v2", "a2a-facet.schema.json"),
    ] {
        let schemas = Schemas::of(name);
        let ids = ["t1", "0b8f1c52-7a3e-4c59-9d41-52f0c6f0a111", RUN, "a b/ü", &"x".repeat(200)];
        let events = Vec::from_iter((0..100).flat_map(|seed| {
            let stream = lines(&crate::round_trip::stream(&mut Rng::with_seed(seed)));
            translate(
                Translator::to_openwop(major, blobs),
                &stream.replace("t1", ids[seed as usize % ids.len()]),
            )
            .unwrap()
        }));
        // Only v1's payload schemas are at hand; the payloads that we write are the same in v2.
        for kind in BTreeSet::from_iter(types(&events)) {
            let of_kind =
                events.iter().filter(|it| it["type"] == kind).map(|it| it["payload"].clone());
            let (family, verb) = kind.split_once('.').unwrap();
            let definition = format!("{family}{}{}", verb[..1].to_uppercase(), &verb[1..]);
            faults.extend(payloads.faults(
                &format!("v1/run-event-payloads.schema.json#/$defs/{definition}"),
                of_kind,
            ));
        }
        let codes = events.iter().filter_map(|it| it["payload"]["error"]["code"].as_str());
        let envelopes =
            ErrorKind::ALL.iter().map(|&kind| value(PeerError::from(kind).envelope(major)));
        let envelopes =
            envelopes.chain(codes.map(|code| json!({"error": code, "message": "of a failed run"})));
        faults.extend(schemas.faults(&format!("{name}/error-envelope.schema.json"), envelopes));
        faults.extend(schemas.faults(&format!("{name}/run-event.schema.json"), events));

        let push = Call::new().send(
            Operation::CreateTaskPushNotificationConfig,
            json!({"taskId": RUN, "url": HOOK, "token": "t"}),
        );
        let Ok(a2a_forge::openwop::server::Command::CreatePush(push)) = push else { panic!() };
        let waits = ["approval", "clarification", "external-event", "credential", "custom"]
            .map(|it| stored(&[interrupt(it, json!({}))]));
        let records = waits
            .into_iter()
            .chain([stored(&[]), finished()])
            .map(|task| with(value(task.projector.record()), json!({"pushConfig": push.target()})));
        faults.extend(schemas.faults(&format!("{name}/a2a-task-state.schema.json"), records));
        let discovery = plain_host(major, identity())
            .discovery("https://host.example/card", TIME.parse().unwrap());
        faults.extend(schemas.faults(&format!("{name}/{block}"), [value(discovery)]));
    }
    assert_eq!(faults.len(), KNOWN_GAPS.len(), "{faults:#?}");
    for (fault, (schema, words)) in faults.iter().zip(KNOWN_GAPS) {
        assert!(fault.starts_with(schema) && words.iter().all(|it| fault.contains(it)), "{fault}");
    }
}
