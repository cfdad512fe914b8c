//! The gateway as a back end of the engine: a task is a run.

use a2a_forge::openwop::project::{self, Projector};
use a2a_forge::openwop::server::{Command, Headers, Request, ResolveInterrupt, StoredTask};
use a2a_forge::openwop::types::RunStatus;
use a2a_forge::openwop::{BlobSink, TraceContext};
use a2a_forge::skill::{CardError, Parts, SKILL_ID_KEY};
use a2a_forge::v1::{AgentCard, ErrorKind, Operation, SendMessageRequest, Task};
use a2a_forge::{Bytes, Id, Json, Metadata};
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::{Admission, Backend, Cancellation, Job, Remote};
use a2a_forge_runtime::{A2aError, ErrorCode, Stop, TaskContext};
use futures_util::future::BoxFuture;

use super::follow::{Follower, Place};
use super::host::Link;
use super::{Gateway, Shared, answer, skills};

impl Backend for Gateway {
    fn describe(&self) -> Result<AgentCard, CardError> {
        let mut card = self.0.identity.clone();
        skills::publish(self.0.skills.iter(), &mut card)?;
        Ok(card)
    }

    fn default_skill(&self) -> Option<usize> {
        self.0.default_skill_index
    }

    fn is_repeatable(&self, _: &str) -> bool {
        true
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        Ok(Box::pin(async move {
            let mut follower = Follower::new(&self.0, task).await?;
            answer::deliver(&mut follower).await?;
            follower.follow().await.map(|()| Parts::default())
        }))
    }

    /// The inputs may come from the text and from several data parts.
    fn assemble_input(&self, task: &TaskContext) -> Result<Option<Json>, A2aError> {
        let mut skip_file = |_: &Bytes| Ok(String::new());
        let command = self.0.command(task, None, &mut skip_file)?;
        let skill = self.0.skills.iter().find(|skill| skill.id() == task.skill().as_str());
        let (Command::Create(create), Some(skill)) = (command, skill) else {
            return Err(ErrorKind::Internal.into());
        };
        let inputs = skill.select_declared_inputs(create.inputs.as_untrusted().clone());
        let to_error = |error| A2aError::invalid("message.parts", format!("{error}"));
        Json::new(&inputs).map(Some).map_err(to_error)
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Gateway {
    fn admit<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<Admission, A2aError>> {
        match task.answer() {
            None => Box::pin(self.0.create(task)),
            Some(_) => Box::pin(self.0.check_answer(task)),
        }
    }

    fn attend<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<(), Stop>> {
        Box::pin(async move { Follower::new(&self.0, task).await?.attend().await })
    }

    fn after_wait(&self, task: &Task) -> Option<Metadata> {
        Some(project::after_wait(task.metadata.as_ref()))
    }

    fn cancel<'a>(
        &'a self,
        caller: &'a Caller,
        task: &'a Task,
        _: Option<&'a Json>,
    ) -> BoxFuture<'a, Result<Cancellation, A2aError>> {
        Box::pin(async move {
            match self.0.link(caller, None)?.cancel(&task.id).await {
                // A run at work may have output that is yet to be read. One that waits may have no
                // stream just now.
                Ok(Some(RunStatus::Cancelled)) if task.state().is_interrupted() => {
                    Ok(Cancellation::Done)
                }
                Ok(Some(RunStatus::Completed | RunStatus::Failed)) => {
                    Err(ErrorKind::TaskNotCancelable.into())
                }
                Ok(_) => Ok(Cancellation::Requested),
                Err(error) if error.is_missing() => Ok(Cancellation::Done),
                Err(error) => Err(error.for_caller(Operation::CancelTask)),
            }
        })
    }
}

impl Shared {
    pub(super) fn link<'a>(
        &'a self,
        caller: &Caller,
        trace: Option<&'a TraceContext>,
    ) -> Result<Link<'a>, A2aError> {
        let credential = &self.principals.binding(caller.principal())?.credential;
        Ok(Link { api: &self.api, credential, caller: caller.clone(), trace })
    }

    /// The key and the body are the same when the message comes again, so the run is too.
    async fn create(&self, task: &TaskContext) -> Result<Admission, A2aError> {
        let mut files = Vec::new();
        let mut keep = |bytes: &Bytes| {
            let (name, url) = self.files.locate(task, bytes).ok_or(std::io::ErrorKind::NotFound)?;
            files.push((name, bytes.clone()));
            Ok(url)
        };
        let Command::Create(create) = self.command(task, None, &mut keep)? else {
            return Err(ErrorKind::Internal.into());
        };
        for (name, bytes) in files {
            task.keep_file(&name, bytes).await?;
        }
        let link = self.link(task.caller(), task.trace_context())?;
        let id = link.create(&create, &task.idempotency_key()).await;
        let id = id.map_err(|error| error.for_caller(Operation::SendMessage))?;
        let projector = create.stored(id.clone()).projector;
        let metadata = projector.task().metadata;
        let saved = Json::new(&Place::new(projector, self.api.base()));
        let saved = saved.or(Err(ErrorKind::Internal))?;
        Ok(Admission { id: Some(id), metadata, saved: Some(saved) })
    }

    /// The answer is delivered once it is stored. Here the host only has to be there.
    async fn check_answer(&self, task: &TaskContext) -> Result<Admission, A2aError> {
        let binding = self.principals.binding(task.caller().principal())?;
        if !binding.workflows.contains(task.skill().as_str()) {
            let message = "The caller may no longer run this workflow";
            return Err(A2aError::new(ErrorCode::PermissionDenied, message));
        }
        let place = task.saved::<Place>().ok().flatten().ok_or(ErrorKind::Internal)?;
        self.resolution(task, place.projector)?;
        let link = self.link(task.caller(), task.trace_context())?;
        match link.snapshot(task.id()).await {
            Err(error) if !error.is_final() => Err(error.for_caller(Operation::SendMessage)),
            _ => Ok(Admission::default()),
        }
    }

    /// What the turn's answer asks of the run.
    pub(super) fn resolution(
        &self,
        task: &TaskContext,
        run: Projector,
    ) -> Result<ResolveInterrupt, A2aError> {
        let mut no_files = |_: &Bytes| Err(std::io::ErrorKind::Unsupported.into());
        match self.command(task, Some(run), &mut no_files)? {
            Command::Resolve(resolve) => Ok(resolve),
            _ => Err(ErrorKind::Internal.into()),
        }
    }

    /// The engine has seen to versions, ownership and how to reply. The library reads the content.
    fn command(
        &self,
        task: &TaskContext,
        run: Option<Projector>,
        blobs: &mut dyn BlobSink,
    ) -> Result<Command, A2aError> {
        let principal = task.caller().principal();
        let unknown = |_: &_| tracing::warn!(principal, "a caller is not among the `principals`");
        let caller = self.principals.binding(principal).inspect_err(unknown)?.grant(principal);
        let mut message = task.message().clone();
        if run.is_none() {
            message.task_id = Id::default();
        }
        let metadata = Some(Metadata::from([(SKILL_ID_KEY, task.skill().as_str())]));
        let request = Request::SendMessage(SendMessageRequest { metadata, ..message.into() });
        let stored = run.map(|projector| StoredTask { owner: caller.owner().clone(), projector });
        let version = self.routing.versions().preferred().to_string();
        let headers = Headers { version: Some(&version), ..Headers::default() };
        Ok(self.routing.admit(&caller, &headers, request, stored.as_ref(), blobs)?)
    }
}
