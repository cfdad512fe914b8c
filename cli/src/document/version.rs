//! Tells A2A 0.3 from 1.0.

use a2a_forge::legacy::{self, types};
use a2a_forge::v1::{self, Role, TaskState};

use super::infer;
use super::json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Current,
    Legacy,
}

impl Version {
    pub fn number(self) -> &'static str {
        match self {
            Self::Current => v1::VERSION,
            Self::Legacy => legacy::VERSION,
        }
    }
}

/// Keys that only 0.3 has.
const LEGACY_KEYS: [&str; 7] = [
    "additionalInterfaces",
    "blocking",
    "preferredTransport",
    "pushNotificationConfig",
    "pushNotificationConfigId",
    "stateTransitionHistory",
    "supportsAuthenticatedExtendedCard",
];

/// The keys that lead to more of the protocol in 0.3. Other values may be anyone's data.
const STRUCTURE: [&str; 8] = [
    "artifact",
    "artifacts",
    "capabilities",
    "configuration",
    "history",
    "message",
    "parts",
    "status",
];

/// A part of a message in the history of a task is this far down.
const DEEPEST: usize = 4;

/// Ordered so that one sign of 1.0 outweighs those of 0.3, which may be stray unknown fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    None,
    Legacy,
    Current,
}

pub fn looks_legacy(document: &Value<'_>) -> bool {
    let is_card = ["skills", "capabilities"].iter().any(|key| document.has(key));
    match strongest_sign(document, 0) {
        Sign::None => is_card && document.has("url") || infer::is_legacy_scheme(document),
        sign => sign == Sign::Legacy,
    }
}

fn strongest_sign(value: &Value<'_>, depth: usize) -> Sign {
    let mut strongest = Sign::None;
    for (key, child) in value.children() {
        let text = || child.as_string().unwrap_or_default();
        let sign = match key {
            // Cards of 0.3 borrow this name, but only 1.0 gives each interface a version.
            "supportedInterfaces" if has_versions(&child.open()) => Sign::Current,
            "role" if Role::from_name(&text()).number().is_some() => Sign::Current,
            "state" if TaskState::from_name(&text()).number().is_some() => Sign::Current,
            "role" if types::MessageRole::from_name(&text()).is_some() => Sign::Legacy,
            "state" if types::TaskState::from_name(&text()).is_some() => Sign::Legacy,
            "kind" if infer::type_of_kind(&text()).is_some() => Sign::Legacy,
            _ if LEGACY_KEYS.contains(&key) => Sign::Legacy,
            _ if depth < DEEPEST && (value.is_array() || STRUCTURE.contains(&key)) => {
                strongest_sign(&child.open(), depth + 1)
            }
            _ => Sign::None,
        };
        if sign == Sign::Current {
            return sign;
        }
        strongest = strongest.max(sign);
    }
    strongest
}

fn has_versions(interfaces: &Value<'_>) -> bool {
    interfaces.children().any(|(_, interface)| interface.open().has("protocolVersion"))
}
