//! One turn of a task: the tool runs until it ends or asks.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use a2a_forge::mcp::Outcome;
use a2a_forge::skill::{Parts, media_type};
use a2a_forge::v1::Part;
use a2a_forge_runtime::{Stop, TaskContext};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ElicitRequestParams, ElicitationAction, ErrorCode,
    InputRequest, InputResponses, RequestMetaObject, ServerResult,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::call::{Call, Event};
use super::skills::Skill;
use super::{ToolAgent, form};
use crate::mcp::content::{self, MAX_NOTE_BYTES, MAX_NOTES, untrusted};
use crate::mcp::text::cut;

/// Revision 2025-11-25: the call failed, and will work once the user has been to a URL.
const URL_REQUIRED: ErrorCode = ErrorCode(-32042);
/// How long a question may hold a connection.
const OPEN_QUESTION: Duration = Duration::from_hours(1);
const EXPIRED: &str = "The task took too long, and was given up.";
const LOST: &str = "The connection to the tool was lost while it waited. Send a new message.";

/// What a task saves.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    expires: SystemTime,
    /// The questions without an answer, of which the caller has been asked the first.
    open: BTreeMap<String, ElicitRequestParams>,
    resume: Resume,
}

/// How the tool goes on once its questions are answered.
#[derive(Serialize, Deserialize)]
enum Resume {
    /// It is called from the start.
    Anew,
    /// It is called with the answers and its own state. This outlives the process.
    Round(InputResponses, Option<String>),
    /// Its call is still open.
    Live,
}

impl Saved {
    pub fn new(ttl: Duration) -> Self {
        Self { expires: SystemTime::now() + ttl, open: BTreeMap::new(), resume: Resume::Anew }
    }

    pub fn question(&self) -> Option<&ElicitRequestParams> {
        self.open.values().next()
    }

    fn rest(&self) -> Duration {
        self.expires.duration_since(SystemTime::now()).unwrap_or_default()
    }
}

/// Ends the task's call when the turn ends or is dropped, unless the call has asked something.
struct Holding<'a> {
    agent: &'a ToolAgent,
    task: &'a TaskContext,
    is_asking: bool,
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        if !self.is_asking {
            self.agent.calls.remove(self.task.id());
        }
    }
}

impl ToolAgent {
    pub(super) async fn run(&self, skill: &Skill, task: &TaskContext) -> Result<Parts, Stop> {
        let mut saved: Saved = task.saved()?.ok_or("the task has saved nothing")?;
        let mut holding = Holding { agent: self, task, is_asking: false };
        let mut call = match saved.resume {
            Resume::Live => Some(self.calls.get(task.id()).ok_or_else(|| Stop::fail(LOST))?),
            _ => None,
        };
        if let Some(((key, question), answer)) = saved.open.pop_first().zip(task.answer()) {
            let response = form::response(&question, answer)?;
            if let Resume::Round(responses, _) = &mut saved.resume {
                responses.insert(key, json!(response));
            } else if let Some(reply) = call.as_ref().and_then(|call| call.reply.lock().take()) {
                let _ = reply.send(response);
            } else if response.action != ElicitationAction::Accept {
                return Err(form::stop(Outcome::Cancelled, Vec::new()));
            }
        }
        let params = skill.build_call(task.opening()).map_err(|error| {
            failure(format!("The task's input no longer matches the tool: {error}"))
        })?;
        let mut reports = 0;
        loop {
            if let Some(question) = saved.question() {
                holding.is_asking = matches!(saved.resume, Resume::Live);
                return Err(form::question(question).saving(&saved));
            }
            let current = match call.take() {
                Some(call) => call,
                None => {
                    self.calls.insert(task.id(), self.call(params.clone(), task, &saved).await?)
                }
            };
            match current.next().await {
                Event::Progress(note) => {
                    reports += 1;
                    if reports <= MAX_NOTES {
                        task.progress(Parts(vec![untrusted(cut(&note, MAX_NOTE_BYTES).into())]))
                            .await?;
                    }
                    call = Some(current);
                }
                Event::Question(question, reply) => {
                    *current.reply.lock() = Some(reply);
                    (saved.open, saved.resume) =
                        ([(String::new(), *question)].into(), Resume::Live);
                }
                Event::End(end) => match *end {
                    Ok(ServerResult::CallToolResult(result)) => {
                        return convert_result(skill, &params.name, result);
                    }
                    Ok(ServerResult::InputRequiredResult(round)) => {
                        for (key, request) in round.input_requests.unwrap_or_default() {
                            let InputRequest::Elicitation(request) = request else {
                                return Err(failure(
                                    "The tool needs sampling or roots, which are not offered.",
                                ));
                            };
                            saved.open.insert(key, request.params);
                        }
                        saved.resume = Resume::Round(InputResponses::new(), round.request_state);
                        if saved.open.is_empty() {
                            sleep(Duration::from_millis(250)).await;
                        }
                    }
                    Ok(_) => return Err(failure("The tool's answer is no result.")),
                    Err(ServiceError::McpError(error)) => {
                        let first = error.data.filter(|_| error.code == URL_REQUIRED);
                        let first = first.and_then(|data| {
                            ElicitRequestParams::deserialize(&data["elicitations"][0]).ok()
                        });
                        let question = first
                            .ok_or_else(|| failure(untrusted(error.message.into_owned().into())))?;
                        (saved.open, saved.resume) =
                            ([(String::new(), question)].into(), Resume::Anew);
                    }
                    Err(ServiceError::Timeout { .. }) => return Err(failure(EXPIRED)),
                    Err(error) => {
                        return Err(self.unreachable(task, &self.pool.dialer.explain(&error)));
                    }
                },
            }
        }
    }

    async fn call(
        &self,
        mut params: CallToolRequestParams,
        task: &TaskContext,
        saved: &Saved,
    ) -> Result<Call, Stop> {
        if saved.rest().is_zero() {
            return Err(failure(EXPIRED));
        }
        if let Resume::Round(responses, state) = &saved.resume {
            params.input_responses = Some(responses.clone()).filter(|it| !it.is_empty());
            params.request_state.clone_from(state);
        }
        let mut meta = RequestMetaObject::new();
        if let Some(trace) = task.trace_context() {
            meta.set_traceparent(trace.traceparent());
            trace.tracestate().into_iter().for_each(|state| meta.set_tracestate(state));
        }
        let connection =
            self.pool.lease(task.caller()).await.map_err(|why| self.unreachable(task, &why))?;
        Ok(Call::start(connection, params, meta, saved.rest()))
    }

    /// The cause names what is behind the agent, so it is the operator's to read.
    fn unreachable(&self, task: &TaskContext, cause: &str) -> Stop {
        tracing::warn!(cause, "cannot use the MCP server");
        // The server may have refused the token.
        self.pool.forget_token(task.caller());
        failure("The agent cannot reach its tools.")
    }

    /// While the task waits: `Ok` if the tool has stopped waiting.
    pub(super) async fn wait(&self, task: &TaskContext) -> Result<(), Stop> {
        let saved: Saved = task.saved()?.ok_or("the task has saved nothing")?;
        if let Resume::Live = saved.resume {
            let ended = self.calls.get(task.id()).ok_or_else(|| Stop::fail(LOST))?.ended.clone();
            if timeout(OPEN_QUESTION, ended.cancelled()).await.is_ok() {
                return Ok(());
            }
            self.calls.remove(task.id());
        } else {
            sleep(saved.rest()).await;
        }
        Err(failure(EXPIRED))
    }
}

/// Only a successful result is held to the tool's `outputSchema`, and gets its media type.
fn convert_result(skill: &Skill, tool: &str, result: CallToolResult) -> Result<Parts, Stop> {
    let to_parts = |result, media_type: &str| {
        content::parts(result, media_type)
            .map_err(|cause| failure(format!("The tool's result cannot be used: {cause}")))
    };
    if result.is_error == Some(true) {
        return Err(form::stop(Outcome::ErrorResult, to_parts(result, media_type::JSON)?));
    }
    if let Err(violation) = skill.validate_output(tool, result.structured_content.as_ref()) {
        tracing::warn!(tool, violation, "a result violates the tool's `outputSchema`");
        return Err(failure("The tool ran, but its result violates its output schema."));
    }
    to_parts(result, &skill.output_mode()).map(Parts)
}

fn failure(reason: impl Into<Part>) -> Stop {
    form::stop(Outcome::Failed, vec![reason.into()])
}
