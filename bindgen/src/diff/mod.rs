//! Compares two Agent Cards: will a caller of the old one still work against the new one?

mod budget;
mod card;
mod payloads;
mod schema;
mod security;

use std::fmt;

use a2a_forge::v1::AgentCard;
use serde_json::Value;

/// Lists the changes from `old` to `new` that can break a caller of `old`.
///
/// The list is empty if the cards are compatible. A change that cannot be decided is in the list,
/// as [`ChangeKind::Undecided`]. Neither card needs to be trusted, and nothing is fetched.
///
/// # Errors
///
/// If a card has a duplicate skill id, breaks a rule of the typed-skill extension, has a schema
/// that does not compile, or exceeds a limit.
pub fn find_breaking_changes(
    old: &AgentCard,
    new: &AgentCard,
) -> Result<Vec<BreakingChange>, DiffError> {
    card::compare_cards(old, new)
}

/// A change that can break a caller of the old card. Its text may come from either card.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BreakingChange {
    /// The category of the change.
    pub kind: ChangeKind,
    /// The id of the affected skill, or `None` if the change affects the whole agent.
    pub skill: Option<String>,
    /// For a change of a mode or a schema: whether it affects the input or the output.
    pub direction: Option<Direction>,
    /// For a change of a schema: the media type that the schema describes.
    pub media_type: Option<String>,
    /// For a change of a schema: the location in the payload, such as `$.lines[*].quantity`.
    pub path: Option<String>,
    /// A description of the change, on one line.
    pub message: String,
    /// A whole payload that shows the change, confirmed by the validator. See [`ChangeKind`].
    pub example: Option<Value>,
}

impl BreakingChange {
    fn new(kind: ChangeKind, message: String) -> Self {
        Self {
            kind,
            skill: None,
            direction: None,
            media_type: None,
            path: None,
            message,
            example: None,
        }
    }
}

/// One line, without the example.
impl fmt::Display for BreakingChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(skill) = &self.skill {
            write!(f, "skill {:?}: ", truncate(skill))?;
        }
        if let (Some(direction), Some(path)) = (self.direction, &self.path) {
            write!(f, "{direction} {path}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// The category of a [`BreakingChange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// No interface offers a protocol version any more.
    ProtocolVersionRemoved,
    /// A protocol version is no longer offered over a binding.
    InterfaceRemoved,
    /// Streaming, push notifications, the extended card or an optional extension is removed.
    CapabilityRemoved,
    /// An extension has become required.
    ExtensionRequired,
    /// Credentials that were sufficient satisfy no security requirement any more.
    AuthenticationAdded,
    /// The same credentials need an additional scope.
    ScopeAdded,
    /// A skill is removed, or has another id.
    SkillRemoved,
    /// An input or output media type is removed.
    ModeRemoved,
    /// The old input schema accepts the example, and the new one rejects it.
    InputNarrowed,
    /// The old input schema accepts the example, which has a property that the new one ignores.
    InputPropertyRemoved,
    /// The new output schema allows the example, and the old one does not.
    OutputWidened,
    /// A schema changed, and neither compatibility nor a counterexample could be established.
    Undecided,
}

impl ChangeKind {
    /// The stable name of this category in JSON output, such as `input-narrowed`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ProtocolVersionRemoved => "protocol-version-removed",
            Self::InterfaceRemoved => "interface-removed",
            Self::CapabilityRemoved => "capability-removed",
            Self::ExtensionRequired => "extension-required",
            Self::AuthenticationAdded => "authentication-added",
            Self::ScopeAdded => "scope-added",
            Self::SkillRemoved => "skill-removed",
            Self::ModeRemoved => "mode-removed",
            Self::InputNarrowed => "input-narrowed",
            Self::InputPropertyRemoved => "input-property-removed",
            Self::OutputWidened => "output-widened",
            Self::Undecided => "undecided",
        }
    }
}

/// Which payload of a skill a change affects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// What the caller sends.
    Input,
    /// What the agent returns.
    Output,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Input { "input" } else { "output" })
    }
}

/// Why two cards cannot be compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// The old card is invalid. The text has the path and the cause.
    #[error("the old card is invalid: {0}")]
    InvalidOldCard(String),
    /// The new card is invalid. The text has the path and the cause.
    #[error("the new card is invalid: {0}")]
    InvalidNewCard(String),
    /// The cards have too many combinations of skills, modes and security requirements.
    #[error("the cards have too many skills, modes or security requirements to compare")]
    TooLarge,
}

/// Shortens a card's text for use in a message.
fn truncate(text: &str) -> String {
    const MAX_BYTES: usize = 120;
    match text.len() > MAX_BYTES {
        true => format!("{}…", &text[..text.floor_char_boundary(MAX_BYTES)]),
        false => text.into(),
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/diff.md")]
struct Page;
