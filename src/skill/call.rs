//! The caller's side of a skill.

use super::payload::write_validated;
use super::{Format, FromParts, LazySchema, PayloadError, ToParts};
use crate::v1::send_message_response::Payload;
use crate::v1::{Message, Part, SendMessageResponse, Task, TaskState};

/// The key in a message's or request's `metadata` that names the skill which it is for.
pub const SKILL_ID_KEY: &str = "skillId";

/// A typed call to a skill: it builds the message and reads the result, and any client sends it.
///
/// `a2a-forge-bindgen` implements it from a card. Every `Skill` has it too, if its input can be
/// written and its output read.
pub trait Call {
    /// The skill's id on its agent's card.
    const SKILL_ID: &'static str;
    /// How the request travels.
    const REQUEST: Format;
    /// How the response travels.
    const RESPONSE: Format;
    /// The skill's input.
    type Request: ToParts;
    /// The skill's output.
    type Response: FromParts;

    /// The schema of a typed request, which [`message`](Self::message) enforces.
    fn request_schema() -> Option<&'static LazySchema> {
        None
    }

    /// A new message that picks this skill and carries `request`.
    ///
    /// # Errors
    ///
    /// If the request has no JSON form, or violates the schema.
    fn message(request: &Self::Request) -> Result<Message, PayloadError> {
        let parts = write_validated(request, Self::REQUEST, Self::request_schema())?;
        let message = Message { parts, ..Message::user(Part::default()) };
        Ok(message.with_metadata(SKILL_ID_KEY, Self::SKILL_ID))
    }

    /// The result in an agent's answer, whether that is a task or a message.
    ///
    /// It is not validated against a schema, so a result that a newer agent extended is still read.
    ///
    /// # Errors
    ///
    /// As for [`read_task`](Self::read_task).
    fn read(answer: &SendMessageResponse) -> Result<Self::Response, PayloadError> {
        match &answer.payload {
            Some(Payload::Task(task)) => Self::read_task(task),
            Some(Payload::Message(reply)) => FromParts::from_parts(&reply.parts, Self::RESPONSE),
            _ => Err(PayloadError::NotCompleted(TaskState::default())),
        }
    }

    /// The result in a task's artifacts or, if they have no content, in its
    /// [`answer_message`](Task::answer_message).
    ///
    /// # Errors
    ///
    /// If the task is not completed, or its result is missing or does not fit the type.
    fn read_task(task: &Task) -> Result<Self::Response, PayloadError> {
        if task.state() != TaskState::Completed {
            return Err(PayloadError::NotCompleted(task.state()));
        }
        let artifacts = task.artifacts.iter().flat_map(|artifact| &artifact.parts);
        let has_content = artifacts.clone().any(Part::has_content);
        let reply =
            task.answer_message().filter(|_| !has_content).into_iter().flat_map(|m| &m.parts);
        let parts = artifacts.chain(reply);
        let is_text = |part: &Part| part.as_text().is_some();
        if Self::RESPONSE == Format::Text
            && (parts.clone().any(is_text) || parts.clone().count() == 0)
        {
            // The parts may be the chunks of a stream, which a task knows how to join.
            return FromParts::from_parts([&Part::text(task.text())], Format::Text);
        }
        FromParts::from_parts(parts, Self::RESPONSE)
    }
}
