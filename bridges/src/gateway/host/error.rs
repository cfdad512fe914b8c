use std::time::Duration;

use a2a_forge::openwop::server::Refusal;
use a2a_forge::openwop::types::{ErrorCode as HostCode, ErrorEnvelope};
use a2a_forge::v1::{ErrorKind, Operation};
use a2a_forge_runtime::{A2aError, ErrorCode};
use http::StatusCode;

use crate::exchange::ExchangeError;
use crate::net::root_cause;

/// Why the host did not do something. It holds neither a URL nor the host's own words, either of
/// which may have a secret.
#[derive(Debug, thiserror::Error)]
pub(in crate::gateway) enum HostError {
    #[error("{0}")]
    Unreachable(String),
    #[error("it answered {status}{}", code.as_ref().map(|it| format!(" ({it})")).unwrap_or_default())]
    Refused { status: StatusCode, code: Option<String>, retry_after: Option<Duration> },
    #[error("its answer cannot be read: {0}")]
    Unreadable(String),
    #[error("its answer is larger than {} MiB", super::MAX_BYTES >> 20)]
    TooLarge,
    #[error("it serves the versions {0:?}")]
    Versions(Vec<String>),
    #[error(transparent)]
    Token(#[from] ExchangeError),
}

impl HostError {
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(status.as_u16()) } else { None }
    }

    /// A refusal without one comes from a proxy, and says nothing of the run.
    pub fn code(&self) -> Option<&str> {
        if let Self::Refused { code, .. } = self { code.as_deref() } else { None }
    }

    pub fn is(&self, code: HostCode) -> bool {
        self.code() == Some(code.as_str())
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { None }
    }

    /// Whether the host has heard the request, and would say no again.
    pub fn is_final(&self) -> bool {
        match (self.status(), self.code()) {
            (Some(401 | 408 | 429), _) => false,
            (_, Some("idempotency_in_flight" | "residency_unavailable")) => false,
            (Some(413), _) | (Some(400..500), Some(_)) => true,
            _ => false,
        }
    }

    /// Whether the host says that it has no such thing.
    pub fn is_missing(&self) -> bool {
        self.is_final() && matches!(self.status(), Some(404 | 410))
    }

    /// Whether something optional is not to be had from this host, whenever it is asked.
    pub fn is_withheld(&self) -> bool {
        self.is_final()
            || matches!(self.status(), Some(404 | 405 | 501))
            || matches!(self, Self::Unreadable(_) | Self::TooLarge)
    }

    /// What a caller is told.
    pub fn for_caller(self, operation: Operation) -> A2aError {
        tracing::warn!(operation = operation.name(), "the host failed a request: {self}");
        if let Self::Token(error) = self {
            return error.into();
        }
        let (code, message): (ErrorCode, _) = match self.status() {
            Some(401) => {
                (ErrorCode::Unavailable, "The host does not take the gateway's credential")
            }
            _ if !self.is_final() => {
                (ErrorCode::Unavailable, "The host is not available. Try again later")
            }
            Some(403) => (ErrorCode::PermissionDenied, "The host does not allow it"),
            Some(413) => (ErrorCode::TooLarge, "The message is too large for the host"),
            _ if self.is(HostCode::IdempotencyKeyMismatch) => {
                let problem = "used before, for a message with other content";
                return A2aError::invalid("message.messageId", problem);
            }
            _ => {
                let (error, message) = (self.code().unwrap_or_default().into(), String::new());
                let envelope = ErrorEnvelope { error, message, details: None };
                let kind = match Refusal::of_host(&envelope, Some(operation)).kind {
                    // The gateway has found the task, so what the host lacks is something else.
                    ErrorKind::TaskNotFound => ErrorKind::Internal,
                    kind => kind,
                };
                return A2aError::new(kind, format!("The host refused it: {}", envelope.error));
            }
        };
        A2aError::new(code, message)
    }
}

impl From<reqwest::Error> for HostError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(root_cause(&error.without_url()))
    }
}
