//! What a task waits for as an elicitation, and the user's response as its answer.

use a2a_forge::mcp::Outcome;
use a2a_forge::v1::Part;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest,
    InputRequests, JsonObject,
};
use serde_json::{Value, json};
use url::Url;

use super::desk::question_id;
use super::render::View;
use crate::mcp::content::REQUESTED_SCHEMA;
use crate::mcp::requested_schema::{ANSWER_FIELD, RequestedSchema};
use crate::mcp::text::cut;
use crate::net::is_private_channel;

/// A person reads an elicitation's message, so a large data part is truncated there.
const MAX_DATA_BYTES: usize = 8 * 1024;

impl View<'_> {
    /// What the task waits for, if the host can ask the user for that.
    pub fn question(&self) -> Option<ElicitRequestParams> {
        let format_message = |has_form| {
            format!("The remote agent {:?} says: {}", self.agent(), self.format_question(has_form))
        };
        match self.outcome() {
            Outcome::Form if self.host.has_forms => {
                let plain = json!({"type": "object", "required": [ANSWER_FIELD], "properties": {
                    ANSWER_FIELD: {"type": "string", "title": "Answer"}}});
                let form = self.find_requested_schema().and_then(|schema| schema.to_form());
                let message = format_message(form.is_some());
                let requested_schema = form.or_else(|| serde_json::from_value(plain).ok())?;
                Some(ElicitRequestParams::FormElicitationParams {
                    meta: None,
                    message,
                    requested_schema,
                })
            }
            Outcome::Url if self.host.has_urls => {
                let url = self.link()?.into();
                let elicitation_id =
                    if self.host.is_modern { "" } else { question_id(self.task) }.into();
                Some(ElicitRequestParams::UrlElicitationParams {
                    meta: None,
                    message: format_message(false),
                    url,
                    elicitation_id,
                })
            }
            _ => None,
        }
    }

    pub fn requests(&self) -> Option<InputRequests> {
        let request = InputRequest::Elicitation(ElicitRequest::new(self.question()?));
        Some([(question_id(self.task).to_owned(), request)].into())
    }

    /// Every part of the question as text. A schema is omitted if the host shows it as a form.
    fn format_question(&self, has_form: bool) -> String {
        let format_part = |part: &Part| match (part.as_text().or(part.as_url()), part.as_data()) {
            (Some(text), _) => Some(text.to_owned()),
            (_, Some(data)) => {
                let mut data: Value = data.parse().ok()?;
                if let Some(members) = data.as_object_mut().filter(|_| has_form)
                    && members.remove(REQUESTED_SCHEMA).is_some()
                    && members.is_empty()
                {
                    return None;
                }
                let json = data.to_string();
                let suffix = if json.len() > MAX_DATA_BYTES { " (truncated)" } else { "" };
                Some(format!("{}{suffix}", cut(&json, MAX_DATA_BYTES)))
            }
            _ => Some(format!("(file {:?} of type {:?})", part.filename, part.media_type)),
        };
        let lines = Vec::from_iter(self.parts().iter().filter_map(format_part));
        if !lines.is_empty() {
            return lines.join("\n");
        }
        let schema = self.find_requested_schema().map(|schema| schema.0).unwrap_or_default();
        let summary = schema["description"].as_str().or(schema["title"].as_str());
        summary.unwrap_or("Fill in this form.").into()
    }

    /// Converts the user's response to the part for the agent, or to `None` if the user declined.
    pub fn convert_response(&self, response: ElicitResult) -> Result<Option<Part>, String> {
        if response.action != ElicitationAction::Accept {
            return Ok(None);
        }
        if self.outcome() == Outcome::Url {
            return Ok(Some(authorized()));
        }
        let content = response.content.unwrap_or_else(|| json!({}));
        let schema = self.find_requested_schema().filter(|schema| schema.to_form().is_some());
        let field = content.get(ANSWER_FIELD);
        let part = match (schema, field) {
            (Some(schema), _) if schema.is_object() => self.convert_data(content),
            (Some(_), Some(value)) => self.convert_data(value.clone()),
            (None, Some(Value::String(text))) => return self.convert_text(text),
            _ => Err(format!("the response has no valid field `{ANSWER_FIELD}`")),
        };
        part.map(Some)
    }

    /// Validates a structured answer against the question's schema, if it has one.
    pub fn convert_data(&self, mut answer: Value) -> Result<Part, String> {
        if let Some(schema) = self.find_requested_schema() {
            answer = schema.validate(answer)?;
        }
        Part::data(&answer).map_err(|error| error.to_string())
    }

    /// Text becomes data if the question has a schema, or if it has data and `text` is a JSON
    /// object. `None` is the "no" to a confirmation.
    pub fn convert_text(&self, text: &str) -> Result<Option<Part>, String> {
        let has_data = self.parts().iter().any(|part| part.as_data().is_some());
        let object = serde_json::from_str::<JsonObject>(text).ok().filter(|_| has_data);
        let data = match (self.find_requested_schema(), object) {
            (Some(schema), _) if schema.to_form().is_none() => {
                Some(serde_json::from_str(text).unwrap_or(text.into()))
            }
            (Some(schema), Some(object)) if schema.is_object() => Some(object.into()),
            (Some(schema), _) => schema.parse_text(text)?,
            (None, Some(object)) => Some(object.into()),
            (None, None) => return Ok(Some(Part::text(text))),
        };
        data.map(|data| self.convert_data(data)).transpose()
    }

    fn find_requested_schema(&self) -> Option<RequestedSchema> {
        let mut objects = self.parts().iter().filter_map(|part| part.as_data()?.to_object());
        let schema = objects.find_map(|members| members.get(REQUESTED_SCHEMA)?.parse().ok());
        schema.filter(Value::is_object).map(RequestedSchema)
    }

    /// A2A does not say where a request for authorisation has its link, so any part may.
    fn link(&self) -> Option<Url> {
        let parts = self.parts().iter();
        let in_data = parts.clone().filter_map(|part| part.as_data()?.parse().ok()).flat_map(links);
        let words = parts
            .clone()
            .filter_map(Part::as_text)
            .flat_map(|text| text.split(|it: char| it.is_whitespace() || "<>()\"".contains(it)));
        (parts.filter_map(Part::as_url).map(str::to_owned))
            .chain(in_data)
            .chain(words.map(|word| word.trim_end_matches(['.', ',', ';', '!']).to_owned()))
            .filter_map(|text| Url::parse(&text).ok())
            .find(|url| is_private_channel(url) && url.username().is_empty())
    }
}

/// Stands for whatever a host says after an authorisation, so that no credential passes in band.
pub(super) fn authorized() -> Part {
    Part::text("The user has been sent to authorise this. Go on if that is done.")
}

/// The strings in `value` whose keys say that they are links for a user.
fn links(value: Value) -> Vec<String> {
    let Value::Object(members) = value else { return Vec::new() };
    let links = members.into_iter().flat_map(|(key, value)| {
        let key = key.to_ascii_lowercase();
        let stem = ["url", "uri"].iter().find_map(|end| key.strip_suffix(end));
        let is_link = stem
            .is_some_and(|it| it.is_empty() || it.starts_with("auth") || it.starts_with("verif"));
        match value {
            Value::String(text) if is_link => vec![text],
            other => links(other),
        }
    });
    links.collect()
}
