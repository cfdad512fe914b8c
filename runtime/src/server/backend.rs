use a2a_forge::skill::{CardError, Parts};
use a2a_forge::v1::{AgentCard, Task};
use a2a_forge::{Id, Json, Metadata};
use futures_util::future::BoxFuture;

use super::{Stop, TaskContext};
use crate::A2aError;
use crate::auth::Caller;

/// The work of one turn. Any parts that it returns become the task's last artifact.
pub type Job<'a> = BoxFuture<'a, Result<Parts, Stop>>;

/// What a [`Server`](super::Server) serves.
///
/// Every derived agent whose skills are [`Handler`](super::Handler)s is one. Implement it yourself
/// when the skills are known only at run time. The server keeps the rules of the protocol.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be served",
    note = "derive `Skill` or `Agent` for it, and implement `Handler` for each skill"
)]
pub trait Backend: Send + Sync + 'static {
    /// The card with its skills and extensions. The server sets the interfaces, the security and
    /// the other capabilities.
    fn describe(&self) -> Result<AgentCard, CardError>;

    /// The scopes that a caller of this skill must all have.
    fn scopes(&self, _skill: &str) -> Vec<String> {
        Vec::new()
    }

    /// The position on the card of the skill for messages that pick none. A lone skill needs none.
    fn default_skill(&self) -> Option<usize> {
        None
    }

    /// Whether a turn of this skill may be run again, if its process dies. If not, the task fails.
    fn is_repeatable(&self, _skill: &str) -> bool {
        false
    }

    /// Checks a message, and returns the work that it asks for.
    ///
    /// An error refuses the message, and no task is made or changed. The job is polled only once
    /// the message is stored, and never for a repeated message.
    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError>;

    /// Like [`start`](Self::start), with checks that have to wait. The server calls this for a
    /// message that is not stored yet, unless the back end is [`Remote`].
    fn check_and_start<'a>(
        &'a self,
        task: &'a TaskContext,
    ) -> BoxFuture<'a, Result<Job<'a>, A2aError>> {
        Box::pin(async move { self.start(task) })
    }

    /// The skill's input, if the back end builds it from the text or from several parts of the
    /// [opening](TaskContext::opening) message.
    ///
    /// The server validates it against the skill's input schema, in place of the message's parts.
    fn assemble_input(&self, _task: &TaskContext) -> Result<Option<Json>, A2aError> {
        Ok(None)
    }

    /// Whether the back end enforces the schemas that it [describes](Self::describe), as a derived
    /// agent does. If not, the server validates each input and output.
    fn validates_payloads(&self) -> bool {
        false
    }

    /// The further duties of a back end whose tasks really run in another system.
    fn remote(&self) -> Option<&dyn Remote> {
        None
    }
}

/// A [`Backend`] that stands for another system, which may refuse a message or move a task by itself.
///
/// [`admit`](Self::admit) checks its messages. [`Backend::start`] is called once they are stored,
/// and its error fails the task.
pub trait Remote: Send + Sync {
    /// Decides on a message that is new, and that begins a task or answers one that waits.
    ///
    /// An error refuses it, and nothing is stored. The process may die before the message is
    /// stored, so whatever this does must be safe to do again: see
    /// [`TaskContext::idempotency_key`].
    fn admit<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<Admission, A2aError>>;

    /// Runs on one replica for as long as the task waits, and begins again after a restart.
    ///
    /// `Ok` ends the wait, and a turn with no answer begins. A [`Stop`] ends the task or replaces
    /// its question. This is dropped if the caller answers or cancels first.
    fn attend<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<(), Stop>>;

    /// The metadata of the status update with which the server ends a wait or cancels the task.
    fn after_wait(&self, _task: &Task) -> Option<Metadata> {
        None
    }

    /// Passes on a cancellation, whether the task runs or waits. An error refuses it.
    ///
    /// `saved` is what the task last saved.
    fn cancel<'a>(
        &'a self,
        caller: &'a Caller,
        task: &'a Task,
        saved: Option<&'a Json>,
    ) -> BoxFuture<'a, Result<Cancellation, A2aError>>;
}

/// What a new task begins with. None of it counts for an answer.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    /// Its id, in place of a random one.
    pub id: Option<Id>,
    /// Its metadata.
    pub metadata: Option<Metadata>,
    /// What its first turn finds [saved](TaskContext::saved).
    pub saved: Option<Json>,
}

/// How far the other system has got with a cancellation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    /// The server ends the task as canceled.
    Done,
    /// The back end will end the task. The caller gets it then or, after
    /// [`cancel_grace`](super::Limits::cancel_grace), as it is.
    Requested,
}
