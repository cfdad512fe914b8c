//! One turn of a local task: its message goes to the agent, and the agent's outcome comes back.

use std::pin::pin;
use std::time::Duration;

use a2a_forge::mcp::{self, Outcome};
use a2a_forge::openwop::TraceContext;
use a2a_forge::skill::SKILL_ID_KEY;
use a2a_forge::v1::{Artifact, ErrorKind, Message, Part, Role, Task, TaskState};
use a2a_forge::{Id, Json};
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::client::{ClientError, Follower};
use a2a_forge_runtime::{A2aError, Client, ErrorCode, Stop, TaskContext};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::catalog::Tool;
use super::notes::{Fault, Notes};
use super::remote::{Backoff, Mark, abandon, build_request, get_cause, is_retryable, mark};
use super::upstream::Purpose;
use crate::mcp::content::{MAX_NOTE_BYTES, MAX_NOTES};
use crate::mcp::text::cut;

/// In the metadata of a local message: the agent's id of the conversation that it goes on in.
pub(super) const CONTEXT: &str = "context";
/// In the metadata of a local request: the baggage that may cross.
pub(super) const BAGGAGE: &str = "baggage";

const REJECTION_PREFIX: &str = "The answer was refused: ";
/// How long the id of the agent's task is left unsaved. One that ends sooner is spared that write.
const UNSAVED: Duration = Duration::from_millis(20);

/// What a local task saves.
#[derive(Default, Serialize, Deserialize)]
struct Link {
    task: Id,
    /// Of the question that the agent's task last waited on.
    mark: Mark,
}

pub(super) struct Relay<'a> {
    task: &'a TaskContext,
    tool: &'a Tool,
    notes: Notes,
    ttl: Duration,
    /// How many notes of progress were passed on, and the last.
    reported: Mutex<(usize, String)>,
}

impl<'a> Relay<'a> {
    pub fn new(task: &'a TaskContext, tool: &'a Tool, ttl: Duration) -> Self {
        Self { task, tool, notes: Notes::of(task.snapshot()), ttl, reported: Mutex::default() }
    }

    pub async fn run(self) -> Stop {
        let link = match self.task.saved::<Link>() {
            Ok(link) => link,
            Err(stop) => return stop,
        };
        let (learned, known) = watch::channel(link.as_ref().map(|link| link.task.clone()));
        let work = async {
            match (&link, self.task.answer()) {
                (None, _) => self.begin(learned).await,
                (Some(link), Some(answer)) => self.answer(link, answer).await,
                (Some(link), None) => {
                    self.conclude(self.follow(&link.task, Task::is_settled).await?)
                }
            }
        };
        let failure = tokio::select! {
            biased;
            // The cancellation itself reaches the agent, but only once its task's id is saved.
            () = self.task.canceled(), if link.is_none() => Stop::new(TaskState::Canceled, None),
            () = self.expiry() => return self.expire(known).await,
            outcome = work => match outcome {
                Ok(stop) => return stop,
                Err(failure) => failure,
            },
        };
        tokio::spawn(abandon(self.client(Purpose::Follow), known));
        failure
    }

    /// Waits for the agent's task to go on by itself, as it may once the user has authorised it.
    pub async fn attend(self) -> Result<(), Stop> {
        let link = self.task.saved::<Link>()?.unwrap_or_default();
        let asked = link.mark.clone();
        tokio::select! {
            biased;
            () = self.expiry() => Err(self.expire(watch::channel(Some(link.task.clone())).1).await),
            moved = self.follow(&link.task, move |remote| asked.is_superseded_by(remote)) => moved.map(drop),
        }
    }

    async fn expiry(&self) {
        match self.ttl.checked_sub(self.notes.age()) {
            Some(rest) => sleep(rest).await,
            None => tokio::task::coop::consume_budget().await,
        }
    }

    async fn expire(&self, known: watch::Receiver<Option<Id>>) -> Stop {
        let is_named = known.borrow().is_some();
        let abandoning = Box::pin(abandon(self.client(Purpose::Follow), known));
        if !is_named {
            tokio::spawn(abandoning);
        // Waited for, so that a restart in the meantime tries again.
        } else if let Some(ended) = abandoning.await {
            // It may have ended in good time, while the bridge was not running.
            return self.conclude(ended).unwrap_or_else(|failure| failure);
        }
        Stop::fail(format!(
            "The task took longer than the limit of {:?}, and was given up.",
            self.ttl
        ))
    }

    fn client(&self, purpose: Purpose) -> Client {
        let baggage =
            self.task.metadata().and_then(|it| it.get(BAGGAGE)?.to_text()?.try_into().ok());
        let client = self.tool.client(self.task.caller(), purpose);
        client.in_trace(self.task.trace_context().cloned()).with_baggage(baggage)
    }

    /// Here and below, an `Err` ends the local task while the agent's may be running.
    async fn begin(&self, learned: watch::Sender<Option<Id>>) -> Result<Stop, Stop> {
        let opening = self.task.opening();
        let context = opening.metadata.as_ref().and_then(|it| it.get(CONTEXT)?.to_text());
        let context = Id::from(context.unwrap_or_default());
        let backoff = Backoff::new();
        let follower = loop {
            let (client, streams) = (self.client(Purpose::Send), self.tool.agent.streams());
            let mut message = outbound(opening).with_context_id(context.clone());
            if !self.tool.skill.is_empty() {
                message = message.with_metadata(SKILL_ID_KEY, self.tool.skill.as_str());
            }
            let learned = learned.clone();
            // It outlives the turn, so that a task which the agent reports late is still canceled.
            let sending = tokio::spawn(async move {
                let follower = client.follow(build_request(message, streams)).await?;
                learned.send_replace(Some(follower.task().id.clone()).filter(|id| !id.is_empty()));
                Ok(follower)
            });
            match sending.await? {
                Ok(follower) => break follower,
                // After a restart there is no token to exchange until the host is heard again.
                Err(error) if self.task.attempt() > 0 && is_retryable(&error) => {
                    backoff.wait().await
                }
                Err(error) => {
                    let notes = Notes { fault: Some(Fault::Unsent), ..self.notes.clone() };
                    return Ok(failure(&error).with_metadata(notes.into()));
                }
            }
        };
        let id = follower.task().id.clone();
        let mut outcome = pin!(async { self.conclude(self.finish(follower, &id).await?) });
        if id.is_empty() {
            return outcome.await;
        }
        if let Ok(outcome) = timeout(UNSAVED, &mut outcome).await {
            return outcome;
        }
        self.task.checkpoint(&Link { task: id.clone(), ..Link::default() }, Vec::new()).await?;
        outcome.await
    }

    async fn answer(&self, link: &Link, answer: &Message) -> Result<Stop, Stop> {
        let message = outbound(answer).with_task_id(link.task.clone());
        let message = message.with_context_id(self.notes.context.clone());
        let request = build_request(message, self.tool.agent.streams());
        let (backoff, mut may_have_arrived) = (Backoff::new(), self.task.attempt() > 0);
        let (mut direct_reply, mut rejection) = (Vec::new(), None);
        while !may_have_arrived || mark(&self.follow(&link.task, |_| true).await?) == link.mark {
            match Box::pin(self.client(Purpose::Send).follow(request.clone())).await {
                Ok(follower) => match self.finish(follower, &link.task).await? {
                    reply if reply.id.is_empty() => direct_reply = reply.answer_parts(),
                    remote => return self.conclude(remote),
                },
                Err(error)
                    if error.is_transient() || self.task.attempt() > 0 && is_retryable(&error) =>
                {
                    may_have_arrived = true;
                    backoff.wait().await;
                    continue;
                }
                Err(error) => rejection = Some(format!("{REJECTION_PREFIX}{error}").into()),
            }
            break;
        }
        let remote = self.follow(&link.task, Task::is_settled).await?;
        // The Python SDK removes the question from the status before its agent rejects the answer.
        let lacks_question = remote.state().is_interrupted() && remote.answer_message().is_none();
        direct_reply.extend(rejection.filter(|_| lacks_question || mark(&remote) == link.mark));
        if lacks_question {
            direct_reply.extend(self.find_last_question().cloned());
        }
        self.conclude_after(direct_reply, remote)
    }

    /// The parts of the question that this turn answers, without any earlier rejection.
    fn find_last_question(&self) -> impl Iterator<Item = &Part> {
        let history = &self.task.snapshot().history;
        let question = history.iter().rfind(|message| message.role == Role::Agent);
        let is_rejection =
            |part: &Part| part.as_text().is_some_and(|text| text.starts_with(REJECTION_PREFIX));
        question
            .into_iter()
            .flat_map(|message| &message.parts)
            .filter(move |part| !is_rejection(part))
    }

    /// Returns the outcome of a send, and follows the task `id` anew after a retryable error.
    async fn finish(&self, follower: Follower, id: &Id) -> Result<Task, Stop> {
        match Box::pin(self.report_progress(follower)).await {
            Ok(remote) => Ok(remote),
            Err(error) if is_retryable(&error) && !id.is_empty() => {
                self.follow(id, Task::is_settled).await
            }
            Err(error) => Err(failure(&error)),
        }
    }

    /// Returns the agent's task once `is_done`. An outage delays this, and fails nothing.
    async fn follow(
        &self,
        id: &Id,
        is_done: impl Fn(&Task) -> bool + Clone + Send + Sync + 'static,
    ) -> Result<Task, Stop> {
        let (client, backoff) = (self.client(Purpose::Follow), Backoff::new());
        loop {
            let follower = client.follow_task(id.clone()).until(is_done.clone());
            match Box::pin(self.report_progress(follower)).await {
                Ok(remote) => return Ok(remote),
                // A task may be idle for longer than the client's idle timeout.
                Err(error) if matches!(get_cause(&error), ClientError::Timeout(_)) => {}
                Err(error) if is_retryable(&error) => {
                    // `error` itself may contain the id of the agent's task.
                    let cause = get_cause(&error);
                    self.note(&format!(
                        "The bridge cannot follow the task, and keeps trying: {cause}"
                    ))
                    .await;
                }
                Err(error) => return Err(failure(&error)),
            }
            backoff.wait().await;
        }
    }

    /// Forwards each working status of `follower` to the local task, and returns the outcome.
    async fn report_progress(&self, follower: Follower) -> Result<Task, ClientError> {
        let mut follower = follower.history_length(0);
        while follower.next().await.transpose()?.is_some() {
            let remote = follower.task();
            let status = remote.status.as_ref().filter(|_| !remote.is_settled());
            let text = status.and_then(|status| status.message.as_ref()).map(Message::text);
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                self.note(&format!("The remote agent {:?} says: {text}", self.tool.agent_name()))
                    .await;
            }
        }
        follower.finish().await
    }

    async fn note(&self, said: &str) {
        let said = cut(said, MAX_NOTE_BYTES);
        {
            let (count, last) = &mut *self.reported.lock();
            // A task that waits goes on showing its question.
            let waits = self.task.snapshot().state().is_interrupted();
            if waits || said == last || *count == MAX_NOTES {
                return;
            }
            (*count, *last) = (*count + 1, said.to_owned());
        }
        // A canceled task is noticed elsewhere.
        let _ = self.task.progress(said).await;
    }

    fn conclude(&self, remote: Task) -> Result<Stop, Stop> {
        self.conclude_after(Vec::new(), remote)
    }

    /// `prefix` is the agent's direct response to a follow-up, or the reason why it was rejected.
    fn conclude_after(&self, mut prefix: Vec<Part>, remote: Task) -> Result<Stop, Stop> {
        let (state, link) = (remote.state(), Link { task: remote.id.clone(), mark: mark(&remote) });
        let notes = Notes { context: remote.context_id.clone(), ..self.notes.clone() };
        let message_parts = remote.answer_message().into_iter().flat_map(|message| &message.parts);
        let artifact_parts = remote.artifacts.iter().flat_map(Artifact::joined_parts);
        match mcp::outcome(&state) {
            Outcome::Result => prefix.extend(remote.answer_parts()),
            Outcome::Failed | Outcome::Working => {
                let text = format!(
                    "The agent's task is in the unknown state {:?}.",
                    cut(&state.to_string(), 64)
                );
                let notes = Notes { fault: Some(Fault::UnknownState), ..notes };
                return Err(stop(TaskState::Failed, vec![text.into()], notes));
            }
            // The link that a user is sent to must be one that the request itself names.
            Outcome::Url => prefix.extend(message_parts.cloned()),
            _ => prefix.extend(message_parts.cloned().chain(artifact_parts)),
        }
        Ok(stop(state, prefix, notes).saving(&link))
    }
}

/// Passes on a host's cancellation. An error leaves the local task following the agent's.
pub(super) async fn cancel(
    tool: &Tool,
    caller: &Caller,
    local: &Task,
    saved: &Json,
) -> Result<(), A2aError> {
    let Link { task, .. } = saved.parse().unwrap_or_default();
    let trace = local.history.iter().rev().find_map(TraceContext::from_message);
    match tool.client(caller, Purpose::Follow).in_trace(trace).cancel_task(task).await {
        Err(error) if is_retryable(&error) => {
            Err(A2aError::new(ErrorCode::Unavailable, error.to_string()))
        }
        Err(error) if error.kind() != Some(ErrorKind::TaskNotFound) => {
            Err(ErrorKind::TaskNotCancelable.into())
        }
        _ => Ok(()),
    }
}

/// A local id may end in the number of its attempt, which the agent must not see a difference in.
fn outbound(local: &Message) -> Message {
    let message_id = local.message_id.split('.').next().unwrap_or_default().into();
    Message { message_id, parts: local.parts.clone(), ..Message::user("") }
}

/// The whole outcome is the status message, so that storing it is one write.
fn stop(state: TaskState, mut parts: Vec<Part>, notes: Notes) -> Stop {
    // A part of an unknown kind is not valid in the bridge's own task, and is shown as its JSON.
    parts.retain(Part::has_content);
    for part in parts.iter_mut().filter(|part| part.content.is_none()) {
        *part = Part::text(part.to_json_string());
    }
    if parts.is_empty() && state.is_interrupted() {
        parts.push("The agent waits, and has not said for what.".into());
    }
    let message = (!parts.is_empty()).then(|| Message { parts, ..Message::agent("") });
    Stop::new(state, message).with_metadata(notes.into())
}

fn failure(error: &ClientError) -> Stop {
    let error = get_cause(error);
    Stop::fail(match error {
        // Its message may name the agent's task.
        _ if error.kind() == Some(ErrorKind::TaskNotFound) => "The agent has lost the task.".into(),
        ClientError::Agent(error) => format!("The agent returned an error: {error}"),
        _ => format!("The call to the agent failed: {error}"),
    })
}
