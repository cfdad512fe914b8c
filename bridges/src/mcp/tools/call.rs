//! One call, in whichever of three ways its host can wait and be asked.

use std::time::Duration;

use a2a_forge::mcp::Outcome;
use a2a_forge::v1::{Part, Task};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CreateTaskResult, ElicitRequestParams,
    InputRequiredResult, InputResponses, JsonObject, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::time::{Instant, sleep, sleep_until};

use super::Tools;
use super::arguments::take;
use super::catalog::CONTINUE;
use super::desk::{Desk, Refusal, Watch, question_id};
use super::host::Host;
use super::question::authorized;
use super::render::View;

/// How long a host with tasks is kept waiting for a result that would spare it the polling.
const HEAD_START: Duration = Duration::from_millis(250);
/// How often a silent wait sends progress, which keeps a host from timing out.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The questions within one call, after which the host gets a handle.
const MAX_QUESTIONS: usize = 20;

pub(super) type Context = RequestContext<RoleServer>;

/// One request of a host.
pub(super) struct Call<'a> {
    pub tools: &'a Tools,
    pub desk: Desk<'a>,
    pub context: &'a Context,
    pub host: Host,
}

impl Call<'_> {
    pub fn view<'a>(&'a self, task: &'a Task) -> View<'a> {
        View { task, tool: self.tools.find_tool(task).ok(), host: self.host }
    }

    /// The task that a `tools/call` is about, and whether the host could find it again.
    ///
    /// With `has_strangers`, anonymous callers may be different people, who must share no key.
    pub async fn open(
        &self,
        params: CallToolRequestParams,
        has_strangers: bool,
    ) -> Result<(Watch, bool), Failure> {
        let (name, caller) = (&params.name, &self.desk.caller);
        let tool = self.tools.get_tool(name).filter(|tool| tool.is_open_to(caller));
        if tool.is_none() && name != CONTINUE {
            return Err(
                ErrorData::invalid_params(format!("There is no tool {name:?}"), None).into()
            );
        }
        // The state needs no seal: it is a random handle, of use only to its owner and its tool.
        if let Some(handle) = &params.request_state {
            let watch = self.desk.get(handle).await.map_err(ErrorData::from)?;
            let task_tool = self.tools.find_tool(&watch.task).ok();
            if tool.is_some_and(|tool| task_tool.is_none_or(|other| other.name != tool.name)) {
                return Err(ErrorData::from(Refusal::UnknownTask).into());
            }
            let responses = params.input_responses.unwrap_or_default();
            return Ok((self.respond(watch, responses).await?, true));
        }
        let arguments = params.arguments.unwrap_or_default();
        let Some(tool) = tool else { return Ok((self.resume(arguments).await?, true)) };
        let mut request = tool.arguments.read(arguments).map_err(Refusal::Arguments)?;
        request.key.take_if(|_| has_strangers && caller.is_anonymous());
        let has_key = request.key.is_some();
        Ok((self.desk.begin(&tool, request).await?, has_key))
    }

    /// The bridge's own tool.
    async fn resume(&self, mut arguments: JsonObject) -> Result<Watch, Refusal> {
        let read = |arguments: &mut JsonObject| {
            let handle = take::<String>(arguments, "handle")?.ok_or("`handle` is required")?;
            let text = take::<String>(arguments, "answer")?;
            let read = (handle, text, take(arguments, "data")?, take(arguments, "cancel")?);
            if arguments.is_empty() {
                Ok(read)
            } else {
                Err("there are only `handle`, `answer`, `data` and `cancel`".to_owned())
            }
        };
        let (handle, text, data, cancel) = read(&mut arguments).map_err(Refusal::Arguments)?;
        let watch = self.desk.get(&handle).await?;
        let view = self.view(&watch.task);
        let answer = match (view.outcome(), text, data) {
            _ if cancel == Some(true) => Ok(None),
            (_, None, None) => return Ok(watch),
            (Outcome::Form, Some(text), None) => view.convert_text(&text),
            (Outcome::Form, None, Some(data)) => view.convert_data(data).map(Some),
            (Outcome::Form, ..) => Err("expected either `answer` or `data`, not both".into()),
            (Outcome::Url, ..) => Ok(Some(authorized())),
            _ => Err("the task waits for no answer, so this one was not sent; leave it out".into()),
        };
        self.submit(&watch.task, answer.map_err(Refusal::Arguments)?).await
    }

    /// A response to any question but the open one is stale, and is ignored.
    pub async fn respond(
        &self,
        watch: Watch,
        mut responses: InputResponses,
    ) -> Result<Watch, ErrorData> {
        let response = responses.remove(question_id(&watch.task));
        let Some(response) = response.filter(|_| watch.task.state().is_interrupted()) else {
            return Ok(watch);
        };
        let unfit =
            |_| ErrorData::invalid_params("The response is no result of an elicitation", None);
        let response = serde_json::from_value(response).map_err(unfit)?;
        let answer = self.view(&watch.task).convert_response(response);
        Ok(self.submit(&watch.task, answer.map_err(Refusal::Arguments)?).await?)
    }

    /// Sends `answer` to the task, or cancels the task if there is none.
    async fn submit(&self, task: &Task, answer: Option<Part>) -> Result<Watch, Refusal> {
        match answer {
            Some(answer) => self.desk.answer(task, answer).await,
            None => self.desk.cancel(&task.id).await,
        }
    }

    pub async fn finish(
        &self,
        mut watch: Watch,
        is_first: bool,
    ) -> Result<CallToolResponse, ErrorData> {
        let config = &self.tools.config;
        let patience = if self.host.has_tasks { HEAD_START.min(config.wait) } else { config.wait };
        let (mut ticks, mut violation) = (0, None);
        for _ in 0..MAX_QUESTIONS {
            self.wait(&mut watch, patience, &mut ticks).await;
            let (view, id) = (self.view(&watch.task), &watch.task.id);
            let question = view.question();
            if self.host.has_tasks && (question.is_some() || view.outcome() == Outcome::Working) {
                // An MCP task that ended in a handle stays ended, so going on makes another.
                let id =
                    if is_first { id.to_string() } else { format!("{id}.{:x}", fastrand::u32(..)) };
                return Ok(CreateTaskResult::new(view.summary(&id, config.ttl)).into());
            }
            let Some(mut question) = question else { break };
            if let (ElicitRequestParams::FormElicitationParams { message, .. }, Some(violation)) =
                (&mut question, violation.take())
            {
                message.insert_str(0, &format!("Invalid response: {violation}\n"));
            }
            if self.host.is_modern {
                return Ok(InputRequiredResult::new(view.requests(), Some(id.to_string())).into());
            }
            let asked = question_id(&watch.task).to_owned();
            let moved_on = async {
                while question_id(&watch.task) == asked && self.desk.advance(&mut watch).await {}
            };
            let response = tokio::select! {
                response = self.context.peer.create_elicitation(question) => Some(response),
                () = moved_on => None,
            };
            match response {
                Some(Ok(response)) => match self.view(&watch.task).convert_response(response) {
                    Ok(answer) => watch = self.submit(&watch.task, answer).await?,
                    // The host cannot repeat its response, so the user is asked again.
                    Err(problem) => violation = Some(problem),
                },
                None if question_id(&watch.task) != asked => {}
                _ => break,
            }
        }
        self.view(&watch.task).result().map(Into::into)
    }

    /// Until the task ends or asks, for at most `patience`. If the engine stops, so does this.
    async fn wait(&self, watch: &mut Watch, patience: Duration, ticks: &mut u32) {
        let deadline = Instant::now() + patience;
        let token = self.context.meta.get_progress_token().filter(|_| !self.host.has_tasks);
        while self.view(&watch.task).outcome() == Outcome::Working {
            tokio::select! {
                is_updated = self.desk.advance(watch) => if !is_updated { return },
                () = sleep_until(deadline) => return,
                () = sleep(HEARTBEAT.min(patience / 2)), if token.is_some() => {}
            }
            let view = self.view(&watch.task);
            if let Some(token) = token.clone().filter(|_| view.outcome() == Outcome::Working) {
                *ticks += 1;
                let mut progress = ProgressNotificationParam::new(token, (*ticks).into());
                progress.message = view.status();
                let _ = self.context.peer.notify_progress(progress).await;
            }
        }
    }
}

/// A model can put right what is refused, so that is a result. A host's own mistake is an error.
pub(super) enum Failure {
    Refused(Refusal),
    Protocol(ErrorData),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<ErrorData> for Failure {
    fn from(error: ErrorData) -> Self {
        Self::Protocol(error)
    }
}

impl From<Refusal> for ErrorData {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Engine(error) => Self::internal_error(error.to_string(), None),
            other => Self::invalid_params(other.to_string(), None),
        }
    }
}
