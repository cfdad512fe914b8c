//! Works out which message a document is.

use a2a_forge::v1::{self, Operation, Role};
use a2a_forge::{Document, legacy};

use super::json::Value;
use super::{Type, Version};
use crate::diagnostic::near_miss;

/// Among types that fit equally, those that people keep in files come first.
const USUAL: [&str; 9] = [
    v1::AgentCard::NAME,
    v1::Message::NAME,
    v1::Task::NAME,
    v1::SendMessageRequest::NAME,
    v1::SendMessageResponse::NAME,
    v1::StreamResponse::NAME,
    v1::Part::NAME,
    v1::Artifact::NAME,
    v1::GetTaskRequest::NAME,
];

/// How many keys are compared for near misses, which costs far more than looking them up.
const SPELL_CHECKED: usize = 32;

/// The types that fit a document equally well, the likeliest first.
pub fn candidates(document: &Value<'_>, version: Version, is_result: bool) -> Vec<&'static Type> {
    let is_empty = document.is_object() && document.children().len() == 0;
    let evident = match version {
        _ if is_result && (is_empty || document.text == b"null") => Some(v1::Empty::NAME),
        Version::Legacy => legacy_type(document, is_result),
        Version::Current => None,
    };
    if let Some(name) = evident {
        return Type::named(name).into_iter().collect();
    }
    let is_response = |name| Operation::ALL.iter().any(|it| it.response_type() == name);
    let mut types = best_fits(document, |type_| !is_result || is_response(type_.name));
    if types.is_empty() && is_result {
        types = best_fits(document, |_| true);
    }
    let is_from_agent = || {
        let role = document.get("message").and_then(|message| message.open().string("role"));
        role.is_some_and(|role| Role::from_name(&role) == Role::Agent)
    };
    types.sort_by_key(|type_| match USUAL.iter().position(|&name| name == type_.name) {
        Some(_) if type_.name == v1::SendMessageRequest::NAME && is_from_agent() => USUAL.len(),
        position => position.unwrap_or(usize::MAX),
    });
    types
}

/// The types that know the most keys of a document.
fn best_fits(document: &Value<'_>, is_possible: impl Fn(&Type) -> bool) -> Vec<&'static Type> {
    let fit = |type_: &Type| {
        let keys = || document.children().map(|(key, _)| key);
        let known = keys().filter(|key| type_.has_field(key)).count();
        let unknown = keys().take(SPELL_CHECKED).filter(|key| !type_.has_field(key));
        let near = unknown.filter(|key| near_miss(key, type_.field_names()).is_some()).count();
        (known + near, known)
    };
    let fits: Vec<_> =
        Type::ALL.iter().filter(|it| is_possible(it)).map(|it| (fit(it), it)).collect();
    let best = fits.iter().map(|&(fit, _)| fit).max().unwrap_or_default();
    // One `id` or `name` among many other keys is chance.
    let is_chance = best.0 == 0 || best.0 == 1 && document.children().len() > 2;
    fits.into_iter().filter(|&(fit, _)| fit == best && !is_chance).map(|(_, type_)| type_).collect()
}

/// The type of a 0.3 document whose keys are not those of 1.0.
fn legacy_type(document: &Value<'_>, is_result: bool) -> Option<&'static str> {
    let has = |key| document.has(key);
    Some(match document.string("kind").as_deref().and_then(type_of_kind) {
        Some(v1::Task::NAME | v1::Message::NAME) if is_result => v1::SendMessageResponse::NAME,
        Some(_) if is_result => v1::StreamResponse::NAME,
        Some(name) => name,
        None if document.is_array() => v1::ListTaskPushNotificationConfigsResponse::NAME,
        None if is_result && (has("parts") || has("status") && has("id")) => {
            v1::SendMessageResponse::NAME
        }
        None if is_result && (has("artifact") || has("status")) => v1::StreamResponse::NAME,
        None if has("pushNotificationConfig") && has("taskId") => {
            v1::TaskPushNotificationConfig::NAME
        }
        None if has("pushNotificationConfig") || has("blocking") => {
            v1::SendMessageConfiguration::NAME
        }
        None if has("pushNotificationConfigId") => v1::GetTaskPushNotificationConfigRequest::NAME,
        None if has("file") => v1::Part::NAME,
        None if is_legacy_scheme(document) => v1::SecurityScheme::NAME,
        None => return None,
    })
}

/// The type that the `kind` of a 0.3 object stands for.
pub fn type_of_kind(kind: &str) -> Option<&'static str> {
    match kind {
        "task" => Some(v1::Task::NAME),
        "message" => Some(v1::Message::NAME),
        "status-update" => Some(v1::TaskStatusUpdateEvent::NAME),
        "artifact-update" => Some(v1::TaskArtifactUpdateEvent::NAME),
        "text" | "file" | "data" => Some(v1::Part::NAME),
        _ => None,
    }
}

pub fn is_legacy_scheme(document: &Value<'_>) -> bool {
    document.has("type") && legacy::from_json::<v1::SecurityScheme>(document.text).is_ok()
}
