//! Finding the answer in a task, wherever the agent put it.

use crate::Json;
use crate::v1::part::Content;
use crate::v1::{Artifact, Message, Part, Role, Task, TaskState};

impl Task {
    /// Whether waiting is pointless: the state is terminal, interrupted, or unknown to this version.
    pub fn is_settled(&self) -> bool {
        !matches!(self.state(), TaskState::Unspecified | TaskState::Submitted | TaskState::Working)
    }

    /// The complete answer: the [joined parts](Artifact::joined_parts) of each artifact, then the
    /// parts of [`answer_message`](Self::answer_message) that do not repeat an artifact.
    pub fn answer_parts(&self) -> Vec<Part> {
        let mut parts: Vec<Part> = self.artifacts.iter().flat_map(Artifact::joined_parts).collect();
        let last_index = parts.len().checked_sub(1);
        for part in self.answer_message().iter().flat_map(|message| &message.parts) {
            let is_repeat = last_index.is_some_and(|index| parts[index].content == part.content);
            if part.has_content() && !is_repeat {
                parts.push(part.clone());
            }
        }
        parts
    }

    /// The status message if it has content, or else [`history_answer`](Self::history_answer).
    pub fn answer_message(&self) -> Option<&Message> {
        self.status_message().or_else(|| self.history_answer())
    }

    /// The last agent message after the last user message, if the task has no other answer or
    /// question. Some agents complete a task with their answer only in the history, or in a
    /// working status, whose message [`apply`](Self::apply) moves to the history.
    pub fn history_answer(&self) -> Option<&Message> {
        let needs_message = self.state().is_interrupted()
            || (self.status.is_none() || self.state() == TaskState::Completed)
                && !self.artifacts.iter().any(Artifact::has_content);
        self.last_reply().filter(|_| needs_message && self.status_message().is_none())
    }

    /// The last agent message with content that the history has after its last user message.
    pub fn last_reply(&self) -> Option<&Message> {
        let mut replies =
            self.history.iter().rev().take_while(|message| message.role != Role::User);
        replies.find(|message| message.role == Role::Agent && message.has_content())
    }

    /// The answer as text: that of each artifact, a line each, or else that of
    /// [`answer_message`](Self::answer_message).
    pub fn text(&self) -> String {
        let texts = self.artifacts.iter().map(Artifact::text).filter(|text| !text.is_empty());
        let texts: Vec<String> = texts.collect();
        match self.answer_message() {
            Some(message) if texts.is_empty() => message.text(),
            _ => texts.join("\n"),
        }
    }

    /// The first structured part of the artifacts or, once the task is completed, of
    /// [`answer_message`](Self::answer_message).
    pub fn data(&self) -> Option<&Json> {
        let message = self.answer_message().filter(|_| self.state() == TaskState::Completed);
        self.artifacts.iter().find_map(Artifact::data).or_else(|| message?.data())
    }

    fn status_message(&self) -> Option<&Message> {
        self.status.as_ref()?.message.as_ref().filter(|message| message.has_content())
    }
}

impl Artifact {
    /// The parts that have content, with each run of text chunks joined into one part.
    pub fn joined_parts(&self) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        for part in self.parts.iter().filter(|part| part.has_content()) {
            match (parts.last_mut().and_then(|last| last.content.as_mut()), part.as_text()) {
                (Some(Content::Text(text)), Some(chunk)) => text.push_str(chunk),
                _ => parts.push(part.clone()),
            }
        }
        parts
    }

    /// Whether any part [has content](Part::has_content).
    pub fn has_content(&self) -> bool {
        self.parts.iter().any(Part::has_content)
    }
}

impl Message {
    /// Whether any part [has content](Part::has_content).
    pub fn has_content(&self) -> bool {
        self.parts.iter().any(Part::has_content)
    }
}

impl Part {
    /// False for empty text and for a part with no member. A member that this version does not
    /// know counts as content.
    pub fn has_content(&self) -> bool {
        match &self.content {
            Some(Content::Text(text)) => !text.is_empty(),
            Some(_) => true,
            None => !self.unknown_fields.is_empty(),
        }
    }
}
