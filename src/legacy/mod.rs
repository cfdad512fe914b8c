//! A2A 0.3: its types, and conversions between its JSON-RPC form and 1.0.
//!
//! ```
//! use a2a_forge::legacy;
//! use a2a_forge::v1::{Task, TaskState};
//!
//! let old = r#"{"kind":"task","id":"t1","contextId":"c1","status":{"state":"input-required"}}"#;
//! let task = legacy::from_json::<Task>(old)?.value;
//! assert_eq!(task.status.as_ref().unwrap().state, TaskState::InputRequired);
//!
//! let written = legacy::to_json(&task)?;
//! assert_eq!(written.value, old.as_bytes());
//! assert!(written.losses.is_empty());
//! # Ok::<(), legacy::Error>(())
//! ```
//!
//! The request and the response of each [`Operation`](crate::v1::Operation) convert to the `params`
//! and the `result` of its [0.3 method](crate::v1::Operation::legacy_name). Whatever does not
//! cross unchanged is reported as a [`Loss`].

mod card;
mod content;
mod members;
mod operations;
mod read;
mod report;
mod security;
pub mod types;
mod write;

use std::any::Any;

pub use card::dual_card;
pub use report::{Converted, Error, Loss, LossKind};

use crate::{DecodeError, Document, v1};

#[cfg(doctest)]
#[doc = include_str!("../../docs/legacy.md")]
struct Page;

/// The version as it is written in `A2A-Version` and in an interface of a 1.0 card.
pub const VERSION: &str = "0.3";

/// Reads 0.3 JSON as the 1.0 message `T`. Paths in errors and losses are those of the input.
///
/// As with 1.0, a missing member is for `validate` to report. An [`AgentCard`](v1::AgentCard) may
/// also be one that [both generations can read](dual_card).
pub fn from_json<T: Document>(json: impl AsRef<[u8]>) -> Result<Converted<T>, Error> {
    let mut value = T::default();
    let losses = read_any(json.as_ref(), &mut value).ok_or(Error::NoCounterpart(T::NAME))??;
    Ok(Converted { value, losses })
}

/// Writes a 1.0 message as one line of 0.3 JSON. Paths in errors and losses are those of 1.0.
pub fn to_json<T: Document>(message: &T) -> Result<Converted<Vec<u8>>, Error> {
    let mut value = Vec::with_capacity(1024);
    let losses = write_json(message, &mut value)?;
    Ok(Converted { value, losses })
}

/// Like [`to_json`], but appends to `out`, which an error leaves as it was.
pub fn write_json<T: Document>(message: &T, out: &mut Vec<u8>) -> Result<Vec<Loss>, Error> {
    write_any(message, out).ok_or(Error::NoCounterpart(T::NAME))?
}

/// Converts one of the 0.3 [`types`] to the 1.0 message `T`.
pub fn from_typed<T: Document>(old: &impl serde::Serialize) -> Result<Converted<T>, Error> {
    from_json(serde_json::to_vec(old).map_err(Error::Typed)?)
}

/// Converts a 1.0 message to `L`, its counterpart among the 0.3 [`types`].
pub fn to_typed<L: serde::de::DeserializeOwned>(
    message: &impl Document,
) -> Result<Converted<L>, Error> {
    let Converted { value, losses } = to_json(message)?;
    Ok(Converted { value: serde_json::from_slice(&value).map_err(Error::Typed)?, losses })
}

/// A 1.0 message that has a 0.3 form.
///
/// An impl names only the members in which the two differ. The rest are matched by name against
/// the generated [`members`], so a field that a later 1.x adds is reported without an edit here.
trait Convert: Document {
    fn from_legacy(from: read::Input<'_>) -> Result<Self, DecodeError>;

    /// Writes nothing if 0.3 has no such thing, and the caller then reports it.
    fn to_legacy(&self, to: write::Output<'_>) -> Result<(), Error>;
}

/// Implements [`Convert`] for messages whose members need no more than matching by name.
macro_rules! alike {
    ($($type:ident: $members:ident),* $(,)?) => {$(
        impl super::Convert for crate::v1::$type {
            fn from_legacy(from: super::read::Input<'_>) -> Result<Self, crate::DecodeError> {
                from.object()?.rest(super::members::$members)
            }

            fn to_legacy(&self, to: super::write::Output<'_>) -> Result<(), super::Error> {
                to.message(super::members::$members, self, |to, field| to.copy(field))
            }
        }
    )*};
}
use alike;

/// Picks the impl at run time, so that code which is generic over operations needs no more bounds.
macro_rules! dispatch {
    ($($type:ident),* $(,)?) => {
        fn read_any(json: &[u8], into: &mut dyn Any) -> Option<Result<Vec<Loss>, DecodeError>> {
            $(if let Some(into) = into.downcast_mut::<v1::$type>() {
                return Some(read::document(json, into));
            })*
            None
        }

        fn write_any(message: &dyn Any, out: &mut Vec<u8>) -> Option<Result<Vec<Loss>, Error>> {
            $(if let Some(message) = message.downcast_ref::<v1::$type>() {
                return Some(write::document(message, out));
            })*
            None
        }
    };
}

dispatch! {
    StreamResponse, SendMessageRequest, SendMessageResponse, Task, Message, Part, Artifact,
    TaskStatus, TaskStatusUpdateEvent, TaskArtifactUpdateEvent, SendMessageConfiguration,
    GetTaskRequest, CancelTaskRequest, SubscribeToTaskRequest, GetExtendedAgentCardRequest, Empty,
    TaskPushNotificationConfig, AuthenticationInfo, GetTaskPushNotificationConfigRequest,
    DeleteTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, AgentCard, AgentInterface, AgentProvider,
    AgentCapabilities, AgentExtension, AgentSkill, AgentCardSignature, SecurityRequirement,
    SecurityScheme, APIKeySecurityScheme, HTTPAuthSecurityScheme, OAuth2SecurityScheme,
    OpenIdConnectSecurityScheme, MutualTlsSecurityScheme, OAuthFlows, AuthorizationCodeOAuthFlow,
    ClientCredentialsOAuthFlow, ImplicitOAuthFlow, PasswordOAuthFlow,
}
