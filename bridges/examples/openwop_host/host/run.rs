//! A run: its log, its waits and its snapshot.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use a2a_forge::Timestamp;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::workflows::PRIVATE;

pub struct Run {
    pub id: String,
    pub tenant: String,
    pub request: Value,
    pub major: u8,
    /// Ticks with each change.
    pub changes: watch::Sender<()>,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub log: Vec<Value>,
    pub waits: Vec<Wait>,
    pub end: Option<&'static str>,
    pub is_cancelling: bool,
    error: Value,
}

pub struct Wait {
    pub node: String,
    pub kind: &'static str,
    pub data: Value,
    votes: u64,
    answer: oneshot::Sender<Value>,
}

/// An HTTP status and an error code.
pub type Refusal = (u16, &'static str);

impl Run {
    pub fn new(major: u8, tenant: &str, request: Value) -> Self {
        let opaque = format!("run-{}", a2a_forge::Id::random());
        let id = if major == 1 { opaque } else { format!("{tenant}/{opaque}") };
        let (changes, record) = Default::default();
        Self { id, tenant: tenant.into(), request, major, changes, record }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    pub fn by_major<T>(&self, v1: T, v2: T) -> T {
        if self.major == 1 { v1 } else { v2 }
    }

    pub fn append(&self, kind: &str, node: Option<&str>, payload: Value) {
        let mut record = self.record();
        if record.end.is_some() {
            return;
        }
        let sequence = record.log.len();
        let mut event = json!({
            "eventId": a2a_forge::Id::random().as_str(), "runId": self.id, "type": kind,
            "sequence": sequence, "timestamp": Timestamp::now().to_string(), "payload": payload,
        });
        if self.major == 1 || node.is_some() {
            event["nodeId"] = node.into();
        }
        if self.major == 2 {
            event["schemaVersion"] = 1.into();
        }
        record.end = ["completed", "failed", "cancelled"]
            .into_iter()
            .find(|end| kind.strip_prefix("run.") == Some(end));
        if record.end.is_some() {
            record.error = event["payload"]["error"].clone();
            record.waits.clear();
        }
        record.log.push(event);
        self.changes.send_replace(());
    }

    pub fn chunk(&self, text: &str, is_last: bool) {
        let chunk = json!({"nodeId": "writer", "runId": self.id, "chunk": text, "isLast": is_last,
                           "meta": {"model": PRIVATE}});
        self.append("output.chunk", Some("writer"), chunk);
    }

    pub fn complete(&self, outputs: Value) {
        self.append("run.completed", None, json!({"outputs": outputs}));
    }

    pub fn fail(&self, code: &str, message: &str) {
        self.append("run.failed", None, json!({"error": {"code": code, "message": message}}));
    }

    /// `None` if the run ends first.
    pub async fn wait(&self, node: &str, kind: &'static str, data: Value) -> Option<Value> {
        let (answer, answered) = oneshot::channel();
        let wait = Wait { node: node.into(), kind, data: data.clone(), votes: 0, answer };
        self.record().waits.push(wait);
        if self.major == 1 {
            let payload =
                json!({"kind": kind, "nodeId": node, "config": data, "interruptToken": PRIVATE});
            self.append("node.suspended", Some(node), payload);
        } else {
            let payload = json!({"nodeId": node, "interruptId": self.interrupt_id(), "kind": kind});
            self.append("node.suspended", Some(node), payload);
            tokio::time::sleep(Duration::from_millis(5)).await;
            let payload = json!({"kind": kind, "key": node, "data": data});
            self.append("interrupt.requested", Some(node), payload);
        }
        answered.await.ok()
    }

    pub fn resolve(&self, node: &str, value: Value) -> Result<(), Refusal> {
        let mut record = self.record();
        let gone = self.by_major((404, "interrupt_not_found"), (409, "interrupt_already_resolved"));
        let index = record.waits.iter().position(|wait| wait.node == node).ok_or(gone)?;
        let wait = &mut record.waits[index];
        match wait.kind {
            "clarification" if value["answers"].is_array() != (self.major == 2) => {
                return Err((self.by_major(422, 400), "validation_error"));
            }
            "external-event"
                if value["order"].as_f64() != wait.data["correlation"]["order"].as_f64() =>
            {
                return Err(self.by_major((422, "correlation_mismatch"), (400, "validation_error")));
            }
            _ => wait.votes += 1,
        }
        if Some(wait.votes) < wait.data["requiredApprovals"].as_u64() {
            return Ok(());
        }
        let wait = record.waits.remove(index);
        drop(record);
        let payload = json!({"nodeId": node, "interruptId": self.interrupt_id()});
        self.append(self.by_major("node.resumed", "interrupt.resolved"), Some(node), payload);
        let _ = wait.answer.send(value);
        Ok(())
    }

    fn interrupt_id(&self) -> String {
        format!("{}-interrupt", self.id)
    }

    pub fn status(&self) -> &'static str {
        let record = self.record();
        record.end.unwrap_or(match record.waits.first().map(|wait| wait.kind) {
            _ if record.is_cancelling => "cancelling",
            Some("approval") => "waiting-approval",
            Some("external-event") => "waiting-external",
            Some(_) => "waiting-input",
            None => "running",
        })
    }

    pub fn snapshot(&self) -> Value {
        let mut snapshot = json!({"runId": self.id, "workflowId": self.request["workflowId"],
                                  "status": self.status(), "variables": self.request["inputs"]});
        let record = self.record();
        if let Some(wait) = record.waits.first() {
            snapshot["currentNodeId"] = wait.node.as_str().into();
            if self.major == 1 && wait.kind == "external-event" {
                snapshot["interrupt"] = json!({"interruptToken": format!("{PRIVATE}{}", self.id)});
            }
        }
        if !record.error.is_null() {
            snapshot["error"] = record.error.clone();
        }
        if self.major == 2 {
            let subject = json!({"issuer": "urn:test", "subjectId": self.tenant,
                                 "tenant": self.tenant, "lane": "api-key", "kind": "workload"});
            snapshot["owner"] = json!({"tenant": self.tenant, "subject": subject});
            snapshot["eventLogSchemaVersion"] = 3.into();
        }
        snapshot
    }
}
