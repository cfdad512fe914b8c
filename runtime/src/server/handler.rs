//! Serves derived skills.

use std::sync::atomic::Ordering::Relaxed;

use a2a_forge::skill::{CardError, Format, Parts, SkillSet, media_type};
use a2a_forge::v1::{AgentCard, ErrorKind, SecurityScheme};
use a2a_forge::{Agent, Skill};
use futures_util::future::BoxFuture;

use super::engine::schemas::{reject_input, reject_output, reject_stored_input};
use super::{Backend, Job, Stop, TaskContext};
use crate::auth::Caller;
use crate::{A2aError, Binding};

/// What a [`Skill`] does. The [guide](crate::server) has examples.
#[diagnostic::on_unimplemented(
    message = "the skill `{Self}` has no handler",
    note = "add `impl Handler for {Self}`, with `async fn run`"
)]
pub trait Handler: Skill<Input: Send> + Send + Sync + 'static {
    /// Whether a turn may be run again from its start, if its process dies. If not, the task fails.
    const REPEATABLE: bool = false;

    /// Enforces a rule that no schema can state, such as that an order exists.
    ///
    /// It runs after `input` has passed its schema, and before the task exists. An error, such as
    /// [`A2aError::invalid`], goes to the caller, and no task is created. Later turns skip it.
    fn check_input(
        &self,
        _input: &Self::Input,
        _caller: &Caller,
    ) -> impl Future<Output = Result<(), A2aError>> + Send {
        std::future::ready(Ok(()))
    }

    /// Runs one turn of a task, and returns the output or [stops](Stop) the task.
    ///
    /// A task that waits holds no handler. When the caller answers, this is called again with the
    /// same `input`, and `task` has the answer and what was saved.
    ///
    /// The output becomes an artifact. Empty text adds none if the turn has sent its own.
    fn run(
        &self,
        input: Self::Input,
        task: &TaskContext,
    ) -> impl Future<Output = Result<Self::Output, Stop>> + Send;
}

/// What is declared of one skill.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    scopes: &'static [&'static str],
    is_repeatable: bool,
}

/// A [`Handler`] of any type.
pub trait DynHandler: Sync {
    /// Reads the input of a task that may be stored already.
    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError>;

    /// Reads and checks the input of a new task.
    fn check_and_start<'a>(&'a self, task: &'a TaskContext) -> PendingJob<'a>;
}

type PendingJob<'a> = BoxFuture<'a, Result<Job<'a>, A2aError>>;

/// A tree of skills that all have handlers.
pub trait Handlers: SkillSet {
    fn declared(skill: &str) -> Option<Declared>;

    fn find_handler<'a>(skills: Self::Refs<'a>, id: &str) -> Option<&'a dyn DynHandler>
    where
        Self: 'a;
}

impl Handlers for () {
    fn declared(_: &str) -> Option<Declared> {
        None
    }

    fn find_handler<'a>((): (), _: &str) -> Option<&'a dyn DynHandler>
    where
        Self: 'a,
    {
        None
    }
}

impl<H: Handler> Handlers for (H,) {
    fn declared(skill: &str) -> Option<Declared> {
        (skill == H::ID).then_some(Declared { scopes: H::SCOPES, is_repeatable: H::REPEATABLE })
    }

    fn find_handler<'a>(skills: (&'a H,), id: &str) -> Option<&'a dyn DynHandler>
    where
        Self: 'a,
    {
        (id == H::ID).then_some(skills.0)
    }
}

impl<L: Handlers, R: Handlers> Handlers for (L, R) {
    fn declared(skill: &str) -> Option<Declared> {
        L::declared(skill).or_else(|| R::declared(skill))
    }

    fn find_handler<'a>(skills: Self::Refs<'a>, id: &str) -> Option<&'a dyn DynHandler>
    where
        Self: 'a,
    {
        L::find_handler(skills.0, id).or_else(|| R::find_handler(skills.1, id))
    }
}

impl<H: Handler> DynHandler for H {
    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        match H::read_input(task.opening()).map_err(reject_input) {
            Ok(input) => Ok(build_job(self, input, task)),
            Err(error) if task.answer().is_none() && task.attempt() == 0 => Err(error),
            Err(error) => Ok(reject_stored_input(error)),
        }
    }

    fn check_and_start<'a>(&'a self, task: &'a TaskContext) -> PendingJob<'a> {
        Box::pin(async move {
            let input = H::read_input(task.opening()).map_err(reject_input)?;
            self.check_input(&input, task.caller()).await?;
            Ok(build_job(self, input, task))
        })
    }
}

fn build_job<'a, H: Handler>(handler: &'a H, input: H::Input, task: &'a TaskContext) -> Job<'a> {
    Box::pin(async move {
        let mut parts = H::write_output(&handler.run(input, task).await?).map_err(reject_output)?;
        match H::OUTPUT {
            Format::Text if task.has_artifacts.load(Relaxed) || task.attempt() > 0 => {
                parts.retain(|part| part.as_text() != Some(""))
            }
            Format::Typed(own) if !task.accepts(own) => {
                parts.iter_mut().for_each(|part| part.media_type = media_type::JSON.into());
            }
            _ => {}
        }
        Ok(Parts(parts))
    })
}

impl<A: Agent<Skills: Handlers> + Send + Sync + 'static> Backend for A {
    fn describe(&self) -> Result<AgentCard, CardError> {
        // The builder makes only whole cards. The server replaces these two with the real ones.
        let card = A::card().interface(Binding::JsonRpc.name(), "http://localhost");
        card.security_scheme("bearer", SecurityScheme::bearer()).build()
    }

    fn scopes(&self, skill: &str) -> Vec<String> {
        let scopes = A::Skills::declared(skill).unwrap_or_default().scopes;
        scopes.iter().map(|&scope| scope.into()).collect()
    }

    fn is_repeatable(&self, skill: &str) -> bool {
        A::Skills::declared(skill).is_some_and(|declared| declared.is_repeatable)
    }

    fn default_skill(&self) -> Option<usize> {
        A::DEFAULT_SKILL
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        let handler = A::Skills::find_handler(self.skills(), task.skill());
        handler.ok_or(ErrorKind::Internal)?.start(task)
    }

    fn check_and_start<'a>(&'a self, task: &'a TaskContext) -> PendingJob<'a> {
        match A::Skills::find_handler(self.skills(), task.skill()) {
            Some(handler) if task.answer().is_none() => handler.check_and_start(task),
            _ => Box::pin(async move { Backend::start(self, task) }),
        }
    }

    fn validates_payloads(&self) -> bool {
        true
    }
}
