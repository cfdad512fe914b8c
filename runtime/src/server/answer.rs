//! Typed questions, and the caller's answer as a type.

use a2a_forge::Json;
use a2a_forge::schemars::JsonSchema;
use a2a_forge::skill::{Format, FromParts, Parts, PayloadError, media_type};
use a2a_forge::v1::{Message, Part, Role};
use serde::de::DeserializeOwned;

use super::form::{ANSWER_FIELD, Form};
use super::{Stop, TaskContext};

const INVALID_ANSWER: &str = "The answer does not fit, so send another: ";
const JSON: Format = Format::Typed(media_type::JSON);

impl TaskContext {
    /// Asks the caller for a `T`, and returns it once the caller has answered.
    ///
    /// Until then, the [`Stop`] makes the task wait with `question` and a `requestedSchema` for
    /// `T`. An answer that violates the schema gets the reason and the question again.
    ///
    /// The answer is found in the task's history by its question. So a handler may ask several
    /// different questions in sequence, and must word each the same in every turn.
    #[doc(alias = "elicit")]
    pub fn ask<T>(&self, question: impl Into<Parts>) -> Result<T, Stop>
    where
        T: DeserializeOwned + JsonSchema + 'static,
    {
        let (form, Parts(mut question)) = (Form::load::<T>()?, question.into());
        question.push(form.part.clone());
        let Some(answer) = self.find_answer(&question) else {
            return Err(Stop::ask(Parts(question)));
        };
        let parts = to_json_parts(answer, &form);
        let read = || {
            form.schema.validate_payload(&parts, JSON).and_then(|()| T::from_parts(&parts, JSON))
        };
        read().map_err(|error| repeat_question(&question, &error))
    }

    /// The JSON of the caller's answer to [`Stop::ask`], deserialized with no schema. If the answer
    /// has no part of JSON, its text is taken for that, since some callers can send nothing else.
    ///
    /// For an answer that is not a `T`, the [`Stop`] says why and repeats the question.
    pub fn answer_as<T: DeserializeOwned>(&self) -> Result<Option<T>, Stop> {
        let read = |answer| T::from_parts(&ensure_json_part(answer), JSON);
        self.answer().map(read).transpose().map_err(|error| {
            let question = self.list_messages().rfind(|message| message.role == Role::Agent);
            repeat_question(question.map_or(&[], strip_error_part), &error)
        })
    }

    /// The conversation in order, up to the message that began this turn.
    fn list_messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        let task = self.snapshot();
        // A snapshot from before the answer was stored has the question as its status.
        let status = task.status.as_ref().filter(|status| status.state.is_interrupted());
        let latest =
            status.into_iter().flat_map(|status| status.message.iter().chain(self.answer()));
        task.history.iter().chain(latest)
    }

    /// The latest answer to `question`.
    fn find_answer(&self, question: &[Part]) -> Option<&Message> {
        let mut pairs = self.list_messages().rev().zip(self.list_messages().rev().skip(1));
        let (answer, _) = pairs.find(|(answer, asked)| {
            (asked.role == Role::Agent && answer.role == Role::User)
                && strip_error_part(asked) == question
        })?;
        Some(answer)
    }
}

fn repeat_question(question: &[Part], error: &PayloadError) -> Stop {
    let error = Part::text(format!("{INVALID_ANSWER}{error}"));
    Stop::ask(Parts([&[error], question].concat()))
}

/// The parts of a question, without the one that [`repeat_question`] adds.
fn strip_error_part(question: &Message) -> &[Part] {
    match &question.parts[..] {
        [first, rest @ ..]
            if first.as_text().is_some_and(|text| text.starts_with(INVALID_ANSWER)) =>
        {
            rest
        }
        parts => parts,
    }
}

fn is_json(part: &Part) -> bool {
    media_type::matches(media_type::JSON, media_type::of(part))
}

fn ensure_json_part(answer: &Message) -> Vec<Part> {
    if answer.parts.iter().any(is_json) {
        return answer.parts.clone();
    }
    vec![Part::text(answer.text()).with_media_type(media_type::JSON)]
}

/// The parts of `answer`, with the value for `form` as JSON. A single value may come in the form's
/// field, by itself, or as plain text.
fn to_json_parts(answer: &Message, form: &Form) -> Vec<Part> {
    let Some(type_name) = &form.wrapped_type else { return ensure_json_part(answer) };
    if answer.parts.iter().any(is_json) {
        let unwrap =
            |part: &Part| Some(part.as_data()?.to_object()?.get(ANSWER_FIELD)?.clone().into());
        return answer
            .parts
            .iter()
            .map(|part| unwrap(part).unwrap_or_else(|| part.clone()))
            .collect();
    }
    let text = answer.text();
    let object = text.parse::<Json>().ok().and_then(|json| json.to_object());
    let value = match (type_name.as_str(), text.trim().to_ascii_lowercase().as_str()) {
        _ if let Some(field) = object.as_ref().and_then(|object| object.get(ANSWER_FIELD)) => {
            field.clone()
        }
        (Some("string"), _) => Json::from(text.trim()),
        (Some("boolean"), "yes" | "true") => Json::from(true),
        (Some("boolean"), "no" | "false") => Json::from(false),
        _ => text.parse().unwrap_or_else(|_| Json::from(text.as_str())),
    };
    vec![value.into()]
}
