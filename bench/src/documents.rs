//! Seeded A2A documents of several shapes, or those of a folder.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde_json::{Value, json};

/// Several documents of one shape, so that the branch predictor cannot learn one.
pub struct Shape {
    /// `Type.shape`.
    pub name: String,
    pub documents: Vec<Vec<u8>>,
}

/// Every second document is respelled as Python's `json.dumps(sort_keys=True)` would write it.
fn shape(name: String, mut documents: Vec<Vec<u8>>) -> Shape {
    for document in documents.iter_mut().skip(1).step_by(2) {
        let mut text = String::new();
        respell(&serde_json::from_slice(document).expect("a document is JSON"), &mut text);
        *document = text.into_bytes();
    }
    Shape { name, documents }
}

fn respell(value: &Value, out: &mut String) {
    match value {
        Value::Array(elements) => {
            out.push('[');
            for (index, element) in elements.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                respell(element, out);
            }
            out.push(']');
        }
        Value::Object(members) => {
            out.push('{');
            for (index, (key, member)) in BTreeMap::from_iter(members).into_iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                respell(&key.as_str().into(), out);
                out.push_str(": ");
                respell(member, out);
            }
            out.push('}');
        }
        leaf => leaf.to_string().encode_utf16().for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ ..0x80) => out.push(byte.into()),
            _ => write!(out, "\\u{unit:04x}").expect("a string takes any text"),
        }),
    }
}

/// Reads files named `Type.shape.json`. Each folder gives one more document of each shape.
pub fn from_folders(folders: &[PathBuf]) -> io::Result<Vec<Shape>> {
    let mut shapes = BTreeMap::<String, Vec<_>>::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            shapes.entry(name).or_default().push(fs::read(path)?);
        }
    }
    Ok(shapes.into_iter().map(|(name, documents)| shape(name, documents)).collect())
}

/// The built-in shapes, from about 200 bytes to over a megabyte.
pub fn built_in(seed: u64) -> Vec<Shape> {
    type Make = fn(&mut Author) -> Value;
    let shapes: [(&str, Make); 10] = [
        (
            "SendMessageRequest.small",
            |a| json!({ "message": a.message("ROLE_USER", 1), "configuration": { "historyLength": 0 } }),
        ),
        ("SendMessageRequest.data", |a| a.request_with_data(10)),
        ("SendMessageRequest.rows", |a| a.request_with_data(1000)),
        ("StreamResponse.status", Author::status_update),
        ("StreamResponse.token", Author::token),
        ("Task.history", |a| a.task(50, 10, json!({ "text": "Done." }))),
        ("Task.chunks", Author::chunked_task),
        ("Task.raw", Author::task_with_file),
        ("AgentCard.skills", Author::card),
        ("ListTasksResponse.page", Author::page),
    ];
    let mut author = Author(Rng::with_seed(seed));
    let mut document = |make: Make| {
        let value = make(&mut author);
        serde_json::to_vec(&value).expect("a value is JSON")
    };
    shapes.map(|(name, make)| shape(name.into(), (0..8).map(|_| document(make)).collect())).into()
}

const WORDS: &str = "a an the we you it is was has will can must not and or but of in on to for with from \
    ticket build deploy region cluster latency budget owner release rollback incident customer \
    forecast quarter supplier contract draft review approve pending because although tomorrow";
const RARE_WORDS: [&str; 7] = ["naïve", "Malmö", "£40", "大阪", "\"urgent\"", "C:\\logs", "🚀"];

struct Author(Rng);

impl Author {
    fn id(&mut self) -> String {
        let hex = format!("{:032x}", self.0.u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    fn word(&mut self) -> &'static str {
        match self.0.u8(..40) {
            0 => RARE_WORDS[self.0.usize(..RARE_WORDS.len())],
            _ => self.0.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap_or_default(),
        }
    }

    fn words(&mut self, count: usize) -> Vec<&'static str> {
        (0..count).map(|_| self.word()).collect()
    }

    fn text(&mut self, most_sentences: usize) -> String {
        let sentences = (0..self.0.usize(1..=most_sentences)).map(|_| {
            let length = self.0.usize(5..18);
            self.words(length).join(" ") + if self.0.u8(..4) == 0 { ".\n" } else { ". " }
        });
        sentences.collect()
    }

    fn message(&mut self, role: &str, sentences: usize) -> Value {
        json!({ "messageId": self.id(), "contextId": self.id(), "role": role, "parts": [{ "text": self.text(sentences) }] })
    }

    fn status(&mut self, state: &str) -> Value {
        let (day, minute, milli) = (self.0.u8(10..29), self.0.u8(10..60), self.0.u16(100..1000));
        json!({ "state": state, "timestamp": format!("2026-07-{day}T09:{minute}:07.{milli}Z") })
    }

    fn request_with_data(&mut self, rows: usize) -> Value {
        let items = (0..rows).map(|_| {
            let price = f64::from(self.0.u32(..90_000)) / 100.0;
            json!({ "title": self.words(3).join(" "), "quantity": self.0.u8(..), "unitPrice": price, "inStock": self.0.bool(), "tags": self.words(2) })
        });
        let order = json!({ "items": Value::from_iter(items), "orderId": self.id(), "note": null });
        let mut message = self.message("ROLE_USER", 1);
        message["parts"] =
            json!([{ "text": self.text(2) }, { "data": order, "mediaType": "application/json" }]);
        message["metadata"] =
            json!({ "skillId": self.word(), "attempt": 2, "caller": { "team": self.word() } });
        json!({ "message": message })
    }

    fn status_update(&mut self) -> Value {
        let mut status = self.status("TASK_STATE_WORKING");
        status["message"] = self.message("ROLE_AGENT", 1);
        json!({ "statusUpdate": { "taskId": self.id(), "contextId": self.id(), "status": status } })
    }

    fn token(&mut self) -> Value {
        let artifact = json!({ "artifactId": self.id(), "parts": [{ "text": self.word() }] });
        json!({ "artifactUpdate": { "taskId": self.id(), "contextId": self.id(), "artifact": artifact, "append": true } })
    }

    fn task(&mut self, turns: usize, sentences: usize, part: Value) -> Value {
        let history =
            (0..turns).map(|turn| self.message(["ROLE_USER", "ROLE_AGENT"][turn % 2], sentences));
        json!({
            "history": Value::from_iter(history),
            "id": self.id(),
            "contextId": self.id(),
            "status": self.status("TASK_STATE_COMPLETED"),
            "artifacts": [{ "artifactId": self.id(), "name": "answer", "parts": [part] }],
        })
    }

    fn chunked_task(&mut self) -> Value {
        let mut task = self.task(1, 2, Value::Null);
        task["artifacts"][0]["parts"] = (0..2000).map(|_| json!({ "text": self.word() })).collect();
        task
    }

    fn task_with_file(&mut self) -> Value {
        let mut bytes = vec![0; 1 << 20];
        self.0.fill(&mut bytes);
        self.task(1, 2, json!({ "raw": BASE64_STANDARD.encode(bytes), "filename": "plan.pdf", "mediaType": "application/pdf" }))
    }

    fn card(&mut self) -> Value {
        let skills = (0..20).map(|index| {
            json!({
                "id": format!("skill-{index}"), "name": self.words(2).join(" "), "description": self.text(3),
                "tags": self.words(3), "examples": [self.text(1)], "outputModes": ["text/plain", "application/json"],
            })
        });
        json!({
            "skills": Value::from_iter(skills),
            "name": "Release manager", "description": self.text(3), "version": "3.2.0",
            "supportedInterfaces": [{ "url": "https://agent.example/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0" }],
            "capabilities": { "streaming": true },
            "securitySchemes": { "bearer": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } },
            "securityRequirements": [{ "schemes": { "bearer": { "list": ["deploy"] } } }],
            "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        })
    }

    fn page(&mut self) -> Value {
        let tasks = (0..100).map(|_| {
            let part = json!({ "text": self.text(3) });
            self.task(2, 3, part)
        });
        json!({ "tasks": Value::from_iter(tasks), "nextPageToken": self.id(), "pageSize": 100, "totalSize": 4321 })
    }
}
