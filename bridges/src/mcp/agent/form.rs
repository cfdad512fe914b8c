//! An elicitation as a task's question, and the caller's answer as its result.

use a2a_forge::mcp::{self, Outcome};
use a2a_forge::v1::{Message, Part};
use a2a_forge_runtime::{A2aError, Stop};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::{Value, json};

use crate::mcp::content::{REQUESTED_SCHEMA, untrusted};
use crate::mcp::requested_schema::RequestedSchema;

/// The data part that refuses to answer is `{"a2a-forge/decline": true}`, which no form asks for.
const DECLINE: &str = "a2a-forge/decline";

pub(super) fn question(request: &ElicitRequestParams) -> Stop {
    let (outcome, message, detail) = match request {
        ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
            (Outcome::Form, message, Part::data(&json!({REQUESTED_SCHEMA: requested_schema})).ok())
        }
        ElicitRequestParams::UrlElicitationParams { message, url, .. } => {
            (Outcome::Url, message, Some(Part::url(url).with_media_type("text/html")))
        }
        _ => return Stop::fail("The tool asks for input of an unknown kind."),
    };
    stop(outcome, [Part::text(message)].into_iter().chain(detail).map(untrusted).collect())
}

pub(super) fn stop(outcome: Outcome, parts: Vec<Part>) -> Stop {
    let message = (!parts.is_empty()).then(|| Message { parts, ..Message::agent("") });
    Stop::new(mcp::task_state(outcome), message)
}

pub(super) fn response(
    request: &ElicitRequestParams,
    answer: &Message,
) -> Result<ElicitResult, A2aError> {
    let data = answer.data().and_then(|data| data.parse::<Value>().ok());
    if data.as_ref().is_some_and(|data| data[DECLINE] == true) {
        return Ok(ElicitResult::new(ElicitationAction::Decline));
    }
    let mut result = ElicitResult::new(ElicitationAction::Accept);
    let ElicitRequestParams::FormElicitationParams { requested_schema, .. } = request else {
        return Ok(result);
    };
    let mut schema = RequestedSchema(json!(requested_schema));
    // The server would ignore a field that its form does not have.
    schema.0["additionalProperties"] = false.into();
    let to_error = |problem: String| A2aError::invalid("message.parts", problem);
    let content = match data {
        Some(data) => Some(data),
        None => schema.parse_text(&answer.text()).map_err(to_error)?,
    };
    let Some(content) = content else { return Ok(ElicitResult::new(ElicitationAction::Decline)) };
    result.content = Some(schema.validate(content).map_err(to_error)?);
    Ok(result)
}
