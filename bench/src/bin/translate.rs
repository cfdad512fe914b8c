//! Translating a stream, against only parsing the same stream into `serde_json::Value`.
//!
//! ```text
//! cargo run --release --bin translate [EVENTS]                  the comparison, a million by default
//! cargo run --release --bin translate EVENTS SHAPE > stream     one stream, to time the command on
//! ```

use std::hint::black_box;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use a2a_forge::openwop::Major;
use a2a_forge::openwop::stream::Translator;
use a2a_forge::{Bytes, Timestamp};
use cpu_time::ThreadTime;
use fastrand::Rng;
use serde_json::{Value, json};

const ROUNDS: usize = 5;
/// How many runs or tasks are interleaved.
const LIVE: usize = 64;

struct Shape {
    name: &'static str,
    is_openwop: bool,
    is_sse: bool,
    /// The documents of one run or task.
    story: fn(&mut Rng) -> Vec<Value>,
}

const SHAPES: [Shape; 6] = [
    Shape { name: "run-log", is_openwop: true, is_sse: false, story: |rng| run(rng, 4) },
    Shape { name: "run-chunks", is_openwop: true, is_sse: false, story: |rng| run(rng, 400) },
    Shape { name: "run-sse", is_openwop: true, is_sse: true, story: |rng| run(rng, 40) },
    Shape { name: "task-short", is_openwop: false, is_sse: false, story: |rng| task(rng, 4) },
    Shape { name: "task-chunks", is_openwop: false, is_sse: false, story: |rng| task(rng, 400) },
    Shape { name: "task-sse", is_openwop: false, is_sse: true, story: |rng| in_rpc(task(rng, 40)) },
];

fn id(rng: &mut Rng) -> String {
    format!("{:018x}-{:017x}", rng.u64(..), rng.u64(..))
}

fn words(rng: &mut Rng, most: usize) -> String {
    const WORDS: [&str; 8] =
        ["the ", "invoice ", "Zürich ", "\"total\" ", "is ", "42.\n", "of ", "due "];
    (0..rng.usize(1..=most)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect()
}

fn time(rng: &mut Rng) -> Timestamp {
    Timestamp::from_unix(1_790_000_000 + rng.i64(0..1 << 20), rng.u32(..1000) * 1_000_000).unwrap()
}

fn run(rng: &mut Rng, most_chunks: usize) -> Vec<Value> {
    let run_id = format!("acme/{}", id(rng));
    let mut log = vec![
        ("run.started", json!({"workflowId": "reconcile", "inputs": {"prompt": words(rng, 20)}})),
        ("node.started", json!({"nodeId": "draft", "typeId": "core.ai"})),
        ("agent.reasoned", json!({"agentId": "planner", "reasoning": words(rng, 40)})),
    ];
    for left in (0..rng.usize(1..=most_chunks)).rev() {
        let (chunk, is_last) = (words(rng, 6), left == 0);
        let chunk = json!({"nodeId": "draft", "runId": run_id, "chunk": chunk, "isLast": is_last});
        log.push(("output.chunk", chunk));
    }
    if rng.bool() {
        let data = json!({"questions": [{"id": "q1", "question": words(rng, 10)}]});
        log.push((
            "interrupt.requested",
            json!({"kind": "clarification", "key": "k", "data": data}),
        ));
        log.push(("interrupt.resolved", json!({"nodeId": "draft", "interruptId": id(rng)})));
    }
    let outputs = json!({"summary": words(rng, 30), "verdict": {"matches": true, "total": 12.5}});
    log.push(("run.completed", json!({"outputs": outputs, "durationMs": rng.u16(..)})));
    let events = log.into_iter().enumerate().map(|(sequence, (kind, payload))| {
        json!({"eventId": id(rng), "runId": run_id, "nodeId": "draft", "type": kind, "payload": payload,
               "timestamp": time(rng), "sequence": sequence, "schemaVersion": 1})
    });
    events.collect()
}

fn task(rng: &mut Rng, most_chunks: usize) -> Vec<Value> {
    let (task_id, context_id, artifact_id) = (id(rng), id(rng), id(rng));
    let status = |rng: &mut Rng, state: &str| {
        let status = json!({"state": format!("TASK_STATE_{state}"), "timestamp": time(rng)});
        json!({"statusUpdate": {"taskId": task_id, "contextId": context_id, "status": status}})
    };
    let asked =
        json!({"messageId": id(rng), "role": "ROLE_USER", "parts": [{"text": words(rng, 20)}]});
    let first = json!({"id": task_id, "contextId": context_id, "history": [asked],
                       "status": {"state": "TASK_STATE_SUBMITTED", "timestamp": time(rng)}});
    let mut stream = vec![json!({"task": first}), status(rng, "WORKING")];
    let chunks = rng.usize(1..=most_chunks);
    stream.extend((0..chunks).map(|index| {
        let artifact = json!({"artifactId": artifact_id, "parts": [{"text": words(rng, 6)}]});
        json!({"artifactUpdate": {"taskId": task_id, "contextId": context_id, "artifact": artifact,
                                  "append": index > 0, "lastChunk": index + 1 == chunks}})
    }));
    stream.push(status(rng, "COMPLETED"));
    stream
}

fn in_rpc(stream: Vec<Value>) -> Vec<Value> {
    stream.into_iter().map(|result| json!({"jsonrpc": "2.0", "id": 1, "result": result})).collect()
}

fn generate(shape: &Shape, events: usize, out: &mut impl Write) -> io::Result<()> {
    let mut rng = Rng::with_seed(152);
    let mut live = vec![Vec::new().into_iter(); LIVE];
    for _ in 0..events {
        let story = &mut live[rng.usize(..LIVE)];
        if story.len() == 0 {
            *story = (shape.story)(&mut rng).into_iter();
        }
        let document = story.next().unwrap();
        let (before, after) = if shape.is_sse { ("data: ", "\n") } else { ("", "") };
        writeln!(out, "{before}{document}{after}")?;
    }
    out.flush()
}

fn parse(stream: &str) {
    for line in stream.lines().filter(|line| !line.is_empty()) {
        let json = line.strip_prefix("data: ").unwrap_or(line);
        black_box(serde_json::from_str::<Value>(json).unwrap());
    }
}

/// In pieces, as the command reads them.
fn translate(shape: &Shape, stream: &str) {
    let mut translator = match shape.is_openwop {
        true => Translator::to_a2a(),
        false => Translator::to_openwop(Major::V2, |_: &Bytes| Ok(String::new())),
    };
    let mut out = Vec::new();
    for piece in stream.as_bytes().chunks(1 << 16) {
        translator.push(piece, &mut out).unwrap();
        black_box(&mut out).clear();
    }
    translator.finish(&mut out).unwrap();
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = ThreadTime::now();
    work();
    start.elapsed()
}

fn main() -> io::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let events = arguments.next().map_or(1_000_000, |it| it.parse().expect("a number of events"));
    if let Some(name) = arguments.next() {
        let shape = SHAPES.iter().find(|shape| shape.name == name).expect("the name of a shape");
        return generate(shape, events, &mut BufWriter::new(io::stdout().lock()));
    }
    println!("| Stream of {events} events | MB | Parse, CPU s | Translate, CPU s | Speed |");
    println!("| --- | --: | --: | --: | --: |");
    for shape in &SHAPES {
        let mut stream = Vec::new();
        generate(shape, events, &mut stream)?;
        let stream = String::from_utf8(stream).unwrap();
        // They take turns, and each is given its best, since noise only ever adds time.
        let mut best = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            best[0] = best[0].min(timed(|| parse(&stream)));
            best[1] = best[1].min(timed(|| translate(shape, &stream)));
        }
        let ([parsing, translating], size) =
            (best.map(|it| it.as_secs_f64()), stream.len() / 1_000_000);
        let (name, speed) = (shape.name, parsing / translating);
        println!("| {name} | {size} | {parsing:.2} | {translating:.2} | {speed:.2}x |");
    }
    Ok(())
}
