use super::{ListRuns, Owner, PushConfig, PushListing, PushSelection, Refusal, StoredTask};
use crate::openwop::json::Object;
use crate::openwop::project::Projector;
use crate::openwop::trust::UNTRUSTED;
use crate::openwop::{PROTOCOL, Purposes, TraceContext, Untrusted, declared};
use crate::v1::{AgentCard, Message, Task};
use crate::{Id, Json, Metadata};

/// What the host has to do for a request that was admitted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one for a request, and it is matched at once"
)]
pub enum Command {
    /// `createRun`.
    Create(CreateRun),
    /// `resolveInterruptByRun`.
    Resolve(ResolveInterrupt),
    /// `getRun`, then answer with the task.
    Read {
        /// The run.
        run_id: Id,
        /// How to shape the task.
        reply: Reply,
    },
    /// `listRuns`, or the host's own index of tasks.
    List(ListRuns),
    /// `cancelRun`, then answer with the task.
    Cancel {
        /// The run.
        run_id: Id,
    },
    /// Send the task, then follow `streamRunEvents` to the end of the run.
    Subscribe {
        /// The run.
        run_id: Id,
    },
    /// Store a push config, in place of any with its id, and answer with its public form.
    CreatePush(PushConfig),
    /// Answer with one push config.
    GetPush(PushSelection),
    /// Answer with a page of push configs.
    ListPush(PushListing),
    /// Remove a push config, if it is there.
    DeletePush(PushSelection),
    /// Answer with this card.
    Card(AgentCard),
}

/// Starts a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CreateRun {
    /// The workflow, whose id is the skill's.
    pub workflow_id: Id,
    /// The run's inputs.
    pub inputs: Untrusted<Metadata>,
    /// The message.
    pub delivery: Delivery,
}

/// Answers what a run waits for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResolveInterrupt {
    /// The run.
    pub run_id: Id,
    /// The node that waits.
    pub node_id: String,
    /// The answer, in the form that this host takes.
    pub resume_value: Untrusted<Json>,
    /// The message.
    pub delivery: Delivery,
}

/// What goes with a message, whether it starts a run or answers one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Delivery {
    /// Who sent it.
    pub owner: Owner,
    /// The value of `Idempotency-Key`.
    pub idempotency_key: String,
    /// The task's context: the message's, the task's, or a new one.
    pub context_id: Id,
    /// The message, for the task's history.
    pub message: Untrusted<Message>,
    /// The label of its data, for [`Projector::narrow`].
    pub purposes: Purposes,
    /// For the headers of the call. It is not in the body, which must be the same on a retry.
    pub trace: Option<TraceContext>,
    /// A push config to store with the task. For a new run, give it the run's id.
    pub push: Option<PushConfig>,
    /// When and how to answer.
    pub reply: Reply,
}

/// When and how to answer with a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// Whether the answer is a stream.
    pub streams: bool,
    /// Whether the caller does not want to wait.
    pub is_immediate: bool,
    /// The most history messages to send.
    pub history_length: Option<usize>,
}

impl CreateRun {
    /// The body of `createRun`, in either major. The same request gives the same bytes.
    pub fn body(&self) -> Json {
        let body = Object::new().text("workflowId", &self.workflow_id);
        body.value("inputs", &self.inputs.0).value("metadata", &self.delivery.metadata()).finish()
    }

    /// What to store once the host has given the run an id.
    pub fn stored(&self, run_id: impl Into<Id>) -> StoredTask {
        let mut projector = Projector::new(run_id).in_context(&self.delivery.context_id);
        projector.narrow(&self.delivery.purposes);
        StoredTask { owner: self.delivery.owner.clone(), projector }
    }
}

impl ResolveInterrupt {
    /// The body of `resolveInterruptByRun`.
    pub fn body(&self) -> Json {
        Object::new().value("resumeValue", &self.resume_value.0).finish()
    }
}

impl Delivery {
    /// What the run's `metadata` records of the message. A host never executes on metadata.
    pub fn metadata(&self) -> Metadata {
        let message = &self.message.0;
        let mut opaque = message.metadata.clone();
        declared::edit(&mut opaque, |named| {
            let trace = [TraceContext::TRACEPARENT, TraceContext::TRACESTATE];
            for key in [declared::INTERRUPT, declared::PURPOSES].into_iter().chain(trace) {
                named.remove(key);
            }
        });
        let opaque = opaque.filter(|opaque| !opaque.is_empty());
        let ids = Object::new()
            .text("messageId", &message.message_id)
            .text("contextId", &self.context_id)
            .value_if_any("messageMetadata", opaque.as_ref());
        let mark = (UNTRUSTED.0, Json::from(UNTRUSTED.1));
        let mut metadata = Some(Metadata::from([mark, (PROTOCOL, ids.finish())]));
        self.purposes.mark(&mut metadata);
        metadata.unwrap_or_default()
    }
}

impl Reply {
    pub(super) fn with_history(field: &str, length: Option<i32>) -> Result<Self, Refusal> {
        let length = length.map(usize::try_from).transpose();
        let history_length = length.or(Err(Refusal::invalid(field, "must not be negative")))?;
        Ok(Self { history_length, ..Self::default() })
    }

    /// Whether to answer a message now, or to close its stream. On a time-out, answer all the same.
    pub fn is_due(&self, task: &Task) -> bool {
        let state = task.state();
        (self.is_immediate && !self.streams) || state.is_terminal() || state.is_interrupted()
    }

    /// The task to answer with: the latest messages of its history, and all else as it is.
    pub fn shape(&self, mut task: Task) -> Task {
        let keep = self.history_length.unwrap_or(usize::MAX);
        task.history.drain(..task.history.len().saturating_sub(keep));
        task
    }
}
