//! A reply as the resume value of an interrupt.

use super::Refusal;
use crate::openwop::declared;
use crate::openwop::json::{self, Object};
use crate::openwop::project::Wait;
use crate::openwop::types::InterruptKind;
use crate::v1::Message;
use crate::{Json, Metadata};

/// What an approval's answer may say. Who decided comes from authentication, never from here.
const APPROVAL_MEMBERS: [&str; 4] = ["action", "feedback", "refineFeedback", "editedArtifactData"];
const OUTCOMES: [&str; 2] = ["authorized", "declined"];

/// The value under `metadata.openwop.interrupt` wins, then the first data part, then the text.
pub(super) fn value(wait: &Wait, message: &Message) -> Result<Json, Refusal> {
    if message.parts.iter().any(|part| part.as_text().is_none() && part.as_data().is_none()) {
        return Err(Refusal::wrong_content("a reply to a waiting task takes only text and data"));
    }
    let carried = declared::read(message.metadata.as_ref()).remove(declared::INTERRUPT);
    let given = carried.or_else(|| message.data().cloned());
    let members = || given.as_ref().and_then(Json::to_object).unwrap_or_default();
    match wait.known_kind() {
        Some(InterruptKind::Approval) => approval(wait, members()),
        Some(InterruptKind::Credential) => credential(&members()),
        Some(InterruptKind::Clarification) => clarification(wait, given, message),
        Some(InterruptKind::ExternalEvent) => given.ok_or_else(|| expected("the event as data")),
        None => Ok(given.unwrap_or_else(|| message.text().into())),
    }
}

fn expected(what: impl std::fmt::Display) -> Refusal {
    Refusal::invalid("message", format!("the task waits for {what}"))
}

/// No text, however much it sounds like a yes, approves anything.
fn approval(wait: &Wait, mut answer: Metadata) -> Result<Json, Refusal> {
    let offered = wait.data.actions.as_ref();
    let action = answer.get("action").and_then(Json::to_text);
    // A gate may list as `edit` what its answer has to call `edit-accept`.
    let names = |action: &str, it: &str| it == action || (it, action) == ("edit", "edit-accept");
    let is_offered =
        |action: String| offered.is_none_or(|all| all.iter().any(|it| names(&action, it)));
    if !action.is_some_and(is_offered) {
        let actions = offered.map(|offered| format!(", one of {offered:?}")).unwrap_or_default();
        return Err(expected(format!("data with an `action`{actions}")));
    }
    answer.retain(|key, _| APPROVAL_MEMBERS.contains(&key.as_str()));
    Ok(json::of(&answer))
}

/// No secret travels in a resume value, so nothing but the outcome is taken.
fn credential(answer: &Metadata) -> Result<Json, Refusal> {
    let outcome = answer.get("outcome").and_then(Json::to_text);
    let outcome = outcome.filter(|outcome| OUTCOMES.contains(&outcome.as_str()));
    let outcome =
        outcome.ok_or_else(|| expected(format!("data with an `outcome`, one of {OUTCOMES:?}")))?;
    Ok(Object::new().text("outcome", &outcome).finish())
}

fn clarification(wait: &Wait, given: Option<Json>, message: &Message) -> Result<Json, Refusal> {
    let ids = Vec::from_iter(wait.data.questions.iter().flatten().map(|it| it.id.as_str()));
    let is_asked = |id: &String| ids.is_empty() || ids.contains(&id.as_str());
    let named = given.as_ref().and_then(named_answers);
    let named = named.filter(|answers| !answers.is_empty() && answers.keys().all(is_asked));
    let is_explicit = given.as_ref().is_some_and(|it| json::at(it.as_str(), "answers").is_some());
    let answers = match (named, &ids[..]) {
        (Some(answers), _) => answers,
        (None, [only]) if !is_explicit => {
            Metadata::from([(*only, given.unwrap_or_else(|| message.text().into()))])
        }
        _ => return Err(expected(format!("data with `answers` to the questions {ids:?}"))),
    };
    if wait.has_keyed_answers {
        return Ok(Object::new().value("answers", &answers).finish());
    }
    let listed = answers.iter().map(|(id, it)| Object::new().text("id", id).value("answer", it));
    Ok(Object::new().value("answers", &Vec::from_iter(listed.map(Object::finish))).finish())
}

/// Reads `{"answers": [{"id", "answer"}]}`, `{"answers": {id: answer}}` or `{id: answer}`.
fn named_answers(given: &Json) -> Option<Metadata> {
    let members = given.to_object()?;
    let Some(answers) = members.get("answers") else { return Some(members) };
    let Ok(Some(listed)) = json::elements(answers.as_str()) else { return answers.to_object() };
    let pairs = listed.into_iter().map(|one| {
        let mut one = one.parse::<Json>().ok()?.to_object()?;
        Some((one.get("id")?.to_text()?, one.remove("answer")?))
    });
    pairs.collect()
}
