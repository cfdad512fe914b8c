//! What a host can do with the bridge's tasks, as one caller of its engine.

use a2a_forge::openwop::TraceContext;
use a2a_forge::skill::SKILL_ID_KEY;
use a2a_forge::v1::{
    ErrorKind, GetTaskRequest, Message, Part, SendMessageConfiguration, SendMessageRequest, Task,
    rpc,
};
use a2a_forge::{Id, Metadata};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::client::{ClientError, Follower};

use super::arguments::Request;
use super::catalog::Tool;
use super::notes::{Fault, Notes};
use super::relay::{BAGGAGE, CONTEXT};
use super::{ENGINE_SKILL, TOOL_KEY, Tools};
use crate::mcp::text::fingerprint;

/// How often one key may be tried against an agent that does not take its message.
const MAX_ATTEMPTS: usize = 100;

pub(super) struct Desk<'a> {
    tools: &'a Tools,
    pub engine: Client,
    pub caller: Caller,
    trace: Option<TraceContext>,
    baggage: Option<String>,
}

/// Why a request came to nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    /// Another's task is as unknown as one that never was.
    #[error("There is no such task")]
    UnknownTask,
    #[error("Invalid arguments: {0}")]
    Arguments(String),
    #[error("{0}")]
    Engine(ClientError),
}

impl From<ClientError> for Refusal {
    fn from(error: ClientError) -> Self {
        match &error {
            _ if error.kind() == Some(ErrorKind::TaskNotFound) => Self::UnknownTask,
            ClientError::Agent(it)
                if it.violations().iter().any(|it| it.field == "message.messageId") =>
            {
                Self::Arguments(
                    "the key was used before, with other arguments; make up a new one".into(),
                )
            }
            _ => Self::Engine(error),
        }
    }
}

/// A local task without its history, and the source of its updates.
pub(super) struct Watch {
    pub task: Task,
    follower: Option<Box<Follower>>,
}

impl<'a> Desk<'a> {
    pub fn new(
        tools: &'a Tools,
        engine: &Client,
        caller: Caller,
        trace: Option<TraceContext>,
        baggage: Option<String>,
    ) -> Self {
        tools.note(&caller);
        // Made here, all the requests of a turn are in the same trace.
        let trace = trace.or_else(|| {
            let parent = format!("00-{:032x}-{:016x}-00", fastrand::u128(1..), fastrand::u64(1..));
            TraceContext::parse(&parent, None)
        });
        Self { tools, engine: engine.as_caller(caller.clone()), caller, trace, baggage }
    }

    pub async fn begin(&self, tool: &Tool, request: Request) -> Result<Watch, Refusal> {
        let mut message = Message { parts: request.parts, ..Message::user("") }
            .with_metadata(SKILL_ID_KEY, ENGINE_SKILL)
            .with_metadata(TOOL_KEY, tool.name.as_str());
        if let Some(handle) = &request.follow_up {
            let earlier = self.get(handle).await.map_err(|refusal| match refusal {
                Refusal::UnknownTask => Refusal::Arguments("`follow_up`: no such task".into()),
                other => other,
            });
            let notes = Notes::of(&earlier?.task);
            if notes.agent != tool.agent.url || notes.context.is_empty() {
                return Err(Refusal::Arguments(
                    "that task has no conversation with this agent".into(),
                ));
            }
            message = message.with_metadata(CONTEXT, notes.context.as_str());
        }
        let Some(key) = &request.key else { return self.send(message).await };
        let stable = fingerprint(&[self.caller.principal(), &tool.agent.url, &tool.skill, key]);
        for attempt in 0..MAX_ATTEMPTS {
            message.message_id = format!("{stable}.{attempt}").into();
            let watch = self.send(message.clone()).await?;
            // A new task is first seen at work, so this one failed before, and may be tried anew.
            if Notes::of(&watch.task).fault != Some(Fault::Unsent) {
                return Ok(watch);
            }
        }
        Err(Refusal::Arguments(format!("the key has failed {MAX_ATTEMPTS} times; use another")))
    }

    pub async fn get(&self, handle: &str) -> Result<Watch, Refusal> {
        let task = get_task_by_handle(&self.engine, handle).await?;
        let settings = self.tools.find_agent_settings(&task);
        if settings.is_some_and(|settings| !settings.allows_caller(&self.caller)) {
            return Err(Refusal::UnknownTask);
        }
        Ok(Watch { task, follower: None })
    }

    /// Answers the question that `task` shows. An answer that comes too late is dropped.
    pub async fn answer(&self, task: &Task, answer: Part) -> Result<Watch, Refusal> {
        let message_id = fingerprint(&[&task.id, question_id(task)]).into();
        match self
            .send(Message { message_id, ..Message::user(answer) }.with_task_id(task.id.clone()))
            .await
        {
            Err(Refusal::Arguments(_)) => self.get(&task.id).await,
            Err(Refusal::Engine(error))
                if error.kind() == Some(ErrorKind::UnsupportedOperation) =>
            {
                self.get(&task.id).await
            }
            sent => sent,
        }
    }

    /// The task afterwards, which the agent may have finished or refused to stop.
    pub async fn cancel(&self, id: &Id) -> Result<Watch, Refusal> {
        match Box::pin(self.engine.cancel_task(id.clone())).await {
            Ok(task) => Ok(Watch { task, follower: None }),
            Err(error) if error.kind() == Some(ErrorKind::TaskNotCancelable) => self.get(id).await,
            Err(error) => Err(error.into()),
        }
    }

    /// Waits for the next update of the task. Returns false if there can be none.
    pub async fn advance(&self, watch: &mut Watch) -> bool {
        let follower = watch.follower.get_or_insert_with(|| {
            self.engine.follow_task(watch.task.id.clone()).history_length(0).until(|_| false).into()
        });
        let is_updated = matches!(Box::pin(follower.next()).await, Some(Ok(_)));
        if is_updated {
            let Task { id, status, metadata, .. } = follower.task();
            let (id, status, metadata) = (id.clone(), status.clone(), metadata.clone());
            watch.task = Task { id, status, metadata, ..Task::default() };
        }
        is_updated
    }

    async fn send(&self, mut message: Message) -> Result<Watch, Refusal> {
        // In the stored message, it is still there when the task is canceled.
        if let Some(trace) = &self.trace {
            trace.attach(&mut message);
        }
        let metadata = self.baggage.as_deref().map(|it| Metadata::from_iter([(BAGGAGE, it)]));
        let configuration =
            Some(SendMessageConfiguration { history_length: Some(0), ..Default::default() });
        let request = SendMessageRequest { metadata, configuration, ..message.into() };
        let follower = Box::new(Box::pin(self.engine.follow(request)).await?.until(|_| false));
        let mut watch = Watch { task: Task::default(), follower: Some(follower) };
        self.advance(&mut watch).await;
        Ok(watch)
    }
}

/// A handle is a task's id, and may have a suffix after a dot.
pub(super) async fn get_task_by_handle(engine: &Client, handle: &str) -> Result<Task, Refusal> {
    let id = handle.split('.').next().filter(|id| !id.is_empty()).ok_or(Refusal::UnknownTask)?;
    let request = GetTaskRequest { id: id.into(), history_length: Some(0), ..Default::default() };
    Ok(Box::pin(engine.invoke::<rpc::GetTask>(request)).await?)
}

/// Names the question that a task waits on. No other question of the task has the same name.
pub(super) fn question_id(task: &Task) -> &str {
    said(task).map_or("", |message| &message.message_id)
}

/// The task's outcome, its question, or its latest note of progress.
pub(super) fn said(task: &Task) -> Option<&Message> {
    task.status.as_ref()?.message.as_ref()
}
