//! The workflows.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Run;

/// It stands wherever a host has something that no A2A caller may see.
pub const PRIVATE: &str = "for-the-host-alone";

pub const WORKFLOWS: [(&str, &str); 13] = [
    ("echo", "Gives its inputs back."),
    ("invoice", "Gives its inputs back, and needs an amount."),
    ("fail", "Fails."),
    ("idle", "Works until it is cancelled."),
    ("approval", "Asks for an approval, and again after a request to refine."),
    ("quorum", "Needs two approvals."),
    ("clarify", "Asks one question."),
    ("both", "Asks a question and for an approval at the same time."),
    ("event", "Waits for the order 7 to be paid."),
    ("credential", "Needs access to a calendar."),
    ("count", "Streams the numbers below that of its text, `pause` milliseconds apart."),
    ("report", "Makes artifacts."),
    ("Loud/Name", "Has an id that needs escapes."),
];

pub fn definition(id: &str) -> Option<Value> {
    let (_, description) = WORKFLOWS.iter().find(|(known, _)| *known == id)?;
    let variables = match id {
        "invoice" | "Loud/Name" => json!([
            {"name": "amount", "type": "number", "required": true, "description": "In euros."},
            {"name": "note", "type": "string", "required": true, "defaultValue": PRIVATE},
        ]),
        "count" => json!([{"name": "pause", "type": "number"}]),
        _ => json!([]),
    };
    Some(json!({"id": id, "name": id.to_uppercase(), "description": description, "version": "1.0",
                "nodes": [], "variables": variables, "metadata": {"tags": ["test"]}}))
}

/// An artifact's media type and content.
pub fn artifact(id: &str) -> Option<(&'static str, Vec<u8>)> {
    match id {
        "table" => Some(("application/json", br#"{"rows":3}"#.into())),
        "notes/1" => Some(("text/markdown", b"# Notes".into())),
        "scan" => Some(("image/png", vec![7; 2 << 20])),
        _ => None,
    }
}

pub async fn execute(run: Arc<Run>) -> Option<()> {
    let (id, inputs) = (run.request["workflowId"].as_str()?, &run.request["inputs"]);
    run.append("agent.reasoned", Some("think"), json!({"agentId": "a", "reasoning": PRIVATE}));
    let gate = |required: u8| {
        let data = json!({"artifactId": "draft", "artifactType": "text", "title": "Pay the invoice?",
                          "actions": ["accept", "reject", "refine"], "requiredApprovals": required});
        run.wait("gate", "approval", data)
    };
    let question = || {
        let data = json!({"questions": [{"id": "colour", "question": "Which colour?"}]});
        run.wait("ask", "clarification", data)
    };
    let outputs = match id {
        "fail" => {
            run.fail("internal_error", "The ledger is closed.");
            return None;
        }
        "idle" => return None,
        "approval" | "quorum" => loop {
            match gate(if id == "quorum" { 2 } else { 1 }).await?["action"].as_str()? {
                "accept" => break json!({"verdict": "Paid."}),
                "reject" => run.fail("approval_rejected", "The approval was rejected."),
                _ => continue,
            }
            return None;
        },
        "clarify" => {
            let answers = &question().await?["answers"];
            json!({"colour": run.by_major(&answers["colour"], &answers[0]["answer"])})
        }
        "both" => {
            let (answer, verdict) = tokio::join!(biased; question(), gate(1));
            json!({"answer": answer?, "verdict": verdict?})
        }
        "event" => {
            let data = json!({"eventType": "order.paid", "correlation": {"order": 7}});
            json!({"event": run.wait("payment", "external-event", data).await?})
        }
        "credential" => {
            let data = json!({"provider": "calendar", "scopes": ["read"], "reason": "missing",
                              "connectUrl": "https://host.example/connect"});
            run.wait("connect", "credential", data).await?
        }
        "count" => {
            let count: u32 = inputs["prompt"].as_str()?.parse().ok()?;
            for number in 0..count {
                run.chunk(&format!("{number} "), number + 1 == count);
                if let Some(pause) = inputs["pause"].as_f64() {
                    tokio::time::sleep(Duration::from_secs_f64(pause / 1000.0)).await;
                }
            }
            json!({})
        }
        "report" => {
            for id in ["table", "notes/1", "scan", "lost"] {
                let payload = json!({"artifactId": id, "artifactType": "report"});
                run.append("artifact.created", Some("writer"), payload);
            }
            json!({"summary": "Done.", "total": 3})
        }
        _ => inputs.clone(),
    };
    run.complete(outputs);
    Some(())
}
