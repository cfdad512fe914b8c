//! A2A -> OpenWOP -> A2A loses only what docs/openwop.md lists.

use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::{Relay, run_id_for};
use a2a_forge::v1::{Artifact, Part, StreamResponse, Task};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures::*;

fn words(rng: &mut Rng) -> String {
    (0..rng.usize(1..4)).map(|_| ["a", " ", "é", "\"", "\n", "\\", "🦀"][rng.usize(..7)]).collect()
}

fn parts(rng: &mut Rng) -> Value {
    let part = |rng: &mut Rng| match rng.u8(..8) {
        0 => json!({"data": [null, 1.5, {"k": words(rng)}], "metadata": {"opaque": 1}}),
        1 => json!({"data": words(rng)}),
        2 => json!({"url": "https://files.example/a", "filename": words(rng)}),
        3 => json!({"raw": "aGk=", "mediaType": "image/png"}),
        _ => json!({"text": words(rng)}),
    };
    (0..rng.usize(1..3)).map(|_| part(rng)).collect()
}

/// The stream of one task, which may end in any state.
pub fn stream(rng: &mut Rng) -> Vec<Value> {
    let (mut stream, mut open) = (vec![status("WORKING", json!({}))], [false; 3]);
    for _ in 0..rng.usize(..8) {
        let (index, is_last) = (rng.usize(..3), rng.bool());
        let more = json!({"artifactId": format!("a{index}"), "name": (["", "memo", "memo"][index]), "description": "d", "parts": parts(rng)});
        stream.push(artifact(more, open[index] && rng.u8(..4) > 0, is_last));
        open[index] = !is_last;
        if rng.u8(..5) == 0 {
            stream.extend([
                status("INPUT_REQUIRED", json!({"message": said("Hm?")})),
                status("WORKING", json!({})),
            ]);
        }
    }
    let ends = ["COMPLETED", "FAILED", "CANCELED", "REJECTED", "INPUT_REQUIRED", "AUTH_REQUIRED"];
    let end = ends[rng.usize(..10).saturating_sub(4)];
    let message = rng.bool().then(|| said(&words(rng)));
    stream.push(status(end, json!({"message": message, "timestamp": "2026-10-02T00:00:00.250Z"})));
    stream
}

/// Opaque fields go, bytes become a reference, and neighbouring texts join.
fn with_losses(artifact: &Artifact) -> Artifact {
    let mut parts: Vec<Part> = Vec::new();
    for part in &artifact.parts {
        let mut part = Part { metadata: None, ..part.clone() };
        if let Some(bytes) = part.as_raw() {
            part.content = Part::url(blobs(bytes).unwrap()).content;
        }
        let joined = parts.last().and_then(Part::as_text).zip(part.as_text());
        match joined.map(|(before, text)| format!("{before}{text}")) {
            Some(text) => *parts.last_mut().unwrap() = Part::text(text),
            None => parts.push(part),
        }
    }
    Artifact { parts, ..artifact.clone() }
}

fn assert_only_documented_losses(major: Major, sent: &Task, back: &Task) {
    let (status, state) = (sent.status.as_ref().unwrap(), sent.state().to_string());
    let expected = state.replace("REJECTED", "FAILED").replace("AUTH_", "INPUT_");
    assert_eq!((&back.id, &back.context_id), (&run_id_for(major, &sent.id), &sent.context_id));
    assert_eq!(
        (back.state().to_string(), back.status.as_ref().unwrap().timestamp),
        (expected, status.timestamp)
    );
    let find = |id: &str| back.artifacts.iter().find(|it| it.artifact_id == id);
    if !state.ends_with("COMPLETED") {
        for artifact in sent.artifacts.iter().filter(|it| !it.text().is_empty()) {
            assert_eq!(find(&artifact.artifact_id).unwrap().text(), artifact.text());
        }
        if let Some(said) = status.message.as_ref().filter(|_| !state.ends_with("CANCELED")) {
            assert_eq!(back.status.clone().unwrap().message.unwrap().text(), said.text());
        }
        return;
    }
    for artifact in &sent.artifacts {
        assert_eq!(find(&artifact.artifact_id), Some(&with_losses(artifact)));
    }
    if let Some(said) = &status.message {
        assert_eq!(find(&said.message_id).unwrap().parts, said.parts);
    }
    assert_eq!(back.artifacts.len(), sent.artifacts.len() + status.message.iter().len());
}

#[test]
fn a_task_comes_back_with_only_the_documented_losses() {
    for seed in 0..400 {
        let (stream, major) =
            (stream(&mut Rng::with_seed(seed)), [Major::V1, Major::V2][seed as usize % 2]);
        let mut sent = Task::default();
        stream.iter().for_each(|it| sent.apply(from::<StreamResponse>(it.clone())).unwrap());
        println!("seed {seed}");
        for form in [stream, vec![value(&sent)]] {
            assert_only_documented_losses(major, &sent, &fold(&to_a2a(&to_openwop(major, &form))));
        }
    }
}

#[test]
fn a_relay_that_is_saved_after_each_response_writes_the_same_log() {
    for seed in 0..100 {
        let stream = stream(&mut Rng::with_seed(seed));
        let (mut saved, mut log) =
            (value(Relay::new(Major::V2, run_id_for(Major::V2, "t1"))), Vec::new());
        for response in &stream {
            let mut relay: Relay = from(saved);
            let relayed = relay.accept(
                from::<StreamResponse>(response.clone()),
                TIME.parse().unwrap(),
                &mut blobs,
            );
            log.extend(
                relayed
                    .unwrap()
                    .events
                    .iter()
                    .map(|it| serde_json::from_slice::<Value>(&it.to_json()).unwrap()),
            );
            saved = value(relay);
        }
        assert_eq!(log, to_openwop(Major::V2, &stream), "seed {seed}");
    }
}

#[test]
fn a_response_that_is_refused_leaves_the_relay_as_it_was() {
    let mut relay = Relay::new(Major::V2, RUN).called_by("order", "ask-supplier");
    let mut accept = |response: Value| {
        let (before, mut full) =
            (relay.clone(), |_: &a2a_forge::Bytes| Err(std::io::Error::other("full")));
        let outcome =
            relay.accept(from::<StreamResponse>(response), TIME.parse().unwrap(), &mut full);
        assert!(outcome.is_ok() || relay == before);
        outcome
            .map(|it| value(&it.events[0].payload)["workflowId"].take())
            .map_err(|it| it.to_string())
    };
    assert_eq!(
        accept(artifact(json!({"parts": [{"text": "a"}, {"raw": "aGk="}]}), false, true)),
        Err("cannot store a file: full".into())
    );
    assert_eq!(accept(status("WORKING", json!({}))), Ok(json!("order")));
    assert_eq!(
        accept(json!({"task": {"id": "t2", "status": {}}})),
        Err("it is of another task".into())
    );
}
