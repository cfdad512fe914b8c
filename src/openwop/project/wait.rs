//! What a run waits for, and how that is put to a peer.

use serde::{Deserialize, Serialize};

use super::document::{Crossing, Snapshot};
use crate::Json;
use crate::openwop::table;
use crate::openwop::types::{InterruptData, InterruptKind, RunStatus};
use crate::v1::Part;

/// An open interrupt. It has no room for the interrupt's token.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Wait {
    /// The node to resolve. It is empty if the host has not said.
    pub node_id: String,
    /// The kind as the host spells it, which may be one that has no row.
    pub kind: String,
    /// What a peer may see of it.
    pub data: InterruptData,
    /// It came under `config`, as from the v1 reference hosts, which want answers keyed by id.
    pub(in crate::openwop) has_keyed_answers: bool,
}

impl Wait {
    /// The kind, if the table has it.
    pub fn known_kind(&self) -> Option<InterruptKind> {
        InterruptKind::from_name(&self.kind)
    }

    /// A kind without a row is taken to wait for input, like a clarification.
    pub(super) fn status(&self) -> RunStatus {
        table::waiting_status(self.known_kind().unwrap_or(InterruptKind::Clarification))
    }

    pub(super) fn of_event(node: &str, kind: Option<InterruptKind>, payload: &Crossing) -> Self {
        let config = payload.get("config");
        let mut data: InterruptData = read(payload.get("data").or(config)).unwrap_or_default();
        data.title = data.title.or_else(|| read(payload.get("title")));
        data.actions = data.actions.or_else(|| read(payload.get("actions")));
        data.questions = data.questions.or_else(|| read(payload.get("questions")));
        let kind = kind.map(|kind| kind.as_str().into()).or_else(|| payload.text("kind"));
        let kind = kind.unwrap_or_default().into();
        Self { node_id: node.into(), kind, data, has_keyed_answers: config.is_some() }
    }

    pub(super) fn of_snapshot(snapshot: &Snapshot<'_>) -> Self {
        let config = snapshot.get("interrupt.payload.config");
        let node = snapshot.text("currentNodeId").or_else(|| snapshot.text("interrupt.nodeId"));
        Self {
            node_id: node.unwrap_or_default().into(),
            kind: snapshot.text("interrupt.kind").unwrap_or_default().into(),
            data: read(config.or_else(|| snapshot.get("interrupt.data"))).unwrap_or_default(),
            has_keyed_answers: config.is_some(),
        }
    }

    /// One wait is announced by up to three events, each with a part of the facts.
    pub(super) fn learn(&mut self, more: Self) {
        if self.node_id.is_empty() {
            self.node_id = more.node_id;
        }
        if !more.kind.is_empty() {
            self.kind = more.kind;
        }
        if !self.has_question() {
            self.data = more.data;
        }
        self.has_keyed_answers |= more.has_keyed_answers;
    }

    pub(super) fn has_question(&self) -> bool {
        self.data != InterruptData::default()
    }

    /// The question as text for people, then as data for programs.
    pub(super) fn parts(&self) -> Vec<Part> {
        let data = &self.data;
        let said = [&data.title, &data.description, &data.prompt].into_iter().flatten();
        let asked = data.questions.iter().flatten().map(|question| &question.question);
        let mut lines: Vec<String> = said.chain(asked).cloned().collect();
        lines.extend(data.actions.iter().map(|it| format!("Actions: {}.", it.join(", "))));
        lines.extend(data.event_type.iter().map(|it| format!("Waiting for the event {it}.")));
        lines.extend(data.provider.iter().map(|it| format!("Authorisation with {it} is needed.")));
        lines.extend(data.connect_url.iter().map(|it| format!("Grant it at {it}")));
        if lines.is_empty() {
            lines.push("The task is waiting for a reply.".into());
        }
        let data = self.has_question().then(|| serde_json::to_string(data).map(Json::trusted));
        [Part::text(lines.join("\n"))]
            .into_iter()
            .chain(data.into_iter().flatten().map(Part::from))
            .collect()
    }
}

/// A question that cannot be read must not hide the wait itself.
fn read<T: serde::de::DeserializeOwned>(value: Option<&str>) -> Option<T> {
    serde_json::from_str(value?).ok()
}
