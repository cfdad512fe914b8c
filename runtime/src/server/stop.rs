use std::error::Error;
use std::fmt;

use a2a_forge::skill::Parts;
use a2a_forge::v1::{Message, Part, TaskState};
use a2a_forge::{Json, Metadata};
use serde::Serialize;

/// The end of a handler's turn, when that is not the skill's output.
///
/// Any error becomes one through `?`. The task then fails with a plain message, and the error's
/// text stays on the server. What the constructors take is for the caller to read.
pub struct Stop(pub(super) Box<Ending>);

pub(super) struct Ending {
    pub state: TaskState,
    pub message: Option<Message>,
    pub metadata: Option<Metadata>,
    pub saved: Option<Json>,
    pub is_reply: bool,
    /// The type of an error, and its text.
    pub cause: Option<(&'static str, String)>,
}

impl Stop {
    /// Waits for input. The handler is called again with the [answer](super::TaskContext::answer).
    pub fn ask(question: impl Into<Parts>) -> Self {
        Self::saying(TaskState::InputRequired, question.into())
    }

    /// Waits for authorisation, and says what is needed. It goes on as after [`ask`](Self::ask).
    pub fn authorize(request: impl Into<Parts>) -> Self {
        Self::saying(TaskState::AuthRequired, request.into())
    }

    /// Declines the work, so that the caller does not try again.
    pub fn reject(reason: impl Into<Parts>) -> Self {
        Self::saying(TaskState::Rejected, reason.into())
    }

    /// Reports that the work broke.
    pub fn fail(reason: impl Into<Parts>) -> Self {
        Self::saying(TaskState::Failed, reason.into())
    }

    /// Answers with a message in place of a task.
    ///
    /// If the caller has the task already, it is completed with this as its status message.
    pub fn reply(answer: impl Into<Parts>) -> Self {
        let mut stop = Self::saying(TaskState::Completed, answer.into());
        stop.0.is_reply = true;
        stop
    }

    /// Leaves the task in any final or waiting state, with any message.
    pub fn new(state: TaskState, message: Option<Message>) -> Self {
        let (metadata, saved, is_reply, cause) = Default::default();
        Self(Box::new(Ending { state, message, metadata, saved, is_reply, cause }))
    }

    /// Adds to the task's metadata, as that of the status update.
    #[must_use]
    pub fn with_metadata(mut self, metadata: Metadata) -> Self {
        self.0.metadata = Some(metadata);
        self
    }

    /// Keeps `state` for later turns, where it is [`saved`](super::TaskContext::saved).
    /// No caller sees it.
    #[must_use]
    pub fn saving(mut self, state: &impl Serialize) -> Self {
        match Json::new(state) {
            Ok(state) => self.0.saved = Some(state),
            Err(error) => return error.into(),
        }
        self
    }

    fn saying(state: TaskState, parts: Parts) -> Self {
        Self::new(state, Some(agent_message(parts)))
    }

    pub(super) fn broken(kind: &'static str, text: String) -> Self {
        let mut stop = Self::fail("The agent could not complete the task.");
        stop.0.cause = Some((kind, text));
        stop
    }
}

pub(super) fn agent_message(Parts(parts): Parts) -> Message {
    Message { parts, ..Message::agent(Part::default()) }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::broken(std::any::type_name::<E>(), error.into().to_string())
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop").field("state", &self.0.state).finish_non_exhaustive()
    }
}
