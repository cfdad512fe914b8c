//! The error that an agent answers with, whatever the binding.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use a2a_forge::v1::ErrorKind;
use a2a_forge::{DecodeError, DecodeErrorKind, Path, ValidationError};
use http::StatusCode;
use serde::{Deserialize, Serialize};

/// The `domain` of the `google.rpc.ErrorInfo` that names an error.
pub(super) const DOMAIN: &str = "a2a-protocol.org";

/// The most violations that an error lists, so that its size does not follow the request's.
const MAX_VIOLATIONS: usize = 16;

/// The `ErrorInfo` metadata of an error after which the request may still take effect.
const OUTCOME_UNKNOWN: (&str, &str) = ("outcome", "unknown");
const TASK_ID_KEY: &str = "taskId";

/// An agent's refusal of a request. It reads the same on every binding.
///
/// ```
/// use a2a_forge::v1::ErrorKind;
/// use a2a_forge_runtime::A2aError;
///
/// let error = A2aError::invalid("pageSize", "must be from 1 to 100");
/// assert_eq!(error.kind(), Some(ErrorKind::InvalidParams));
/// assert_eq!(error.to_string(), "Invalid parameters: pageSize: must be from 1 to 100");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct A2aError(pub(super) Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Details {
    pub code: ErrorCode,
    pub message: Cow<'static, str>,
    pub metadata: BTreeMap<String, String>,
    pub violations: Vec<Violation>,
}

/// What an [`A2aError`] is: an error of the protocol, or a refusal that A2A leaves to the transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// An error that A2A defines.
    Protocol(ErrorKind),
    /// Credentials are missing or not valid.
    Unauthenticated,
    /// The caller is known, and may not do this.
    PermissionDenied,
    /// The request is past a limit of size.
    TooLarge,
    /// The request took too long to arrive.
    Timeout,
    /// The agent cannot do it now. Asking again later may work.
    Unavailable,
    /// A JSON-RPC code, HTTP status or gRPC status of another meaning.
    Other(i32),
}

/// One field of a request that is wrong, as in a `google.rpc.BadRequest`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Violation {
    /// The path of the field, such as `message.parts[0].data.total`.
    pub field: String,
    /// What is wrong with it.
    pub description: String,
}

impl A2aError {
    /// An error with a message of your own. The caller reads it, so it must hold no secret.
    pub fn new(code: impl Into<ErrorCode>, message: impl Into<Cow<'static, str>>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self(Box::new(Details { code, message, metadata: BTreeMap::new(), violations: Vec::new() }))
    }

    /// Invalid parameters, because of one field.
    pub fn invalid(field: impl Into<String>, description: impl Into<String>) -> Self {
        Self::violating([Violation { field: field.into(), description: description.into() }])
    }

    fn violating(violations: impl IntoIterator<Item = Violation>) -> Self {
        let violations: Vec<_> = violations.into_iter().take(MAX_VIOLATIONS).collect();
        let causes = violations.iter().map(|one| match one.field.as_str() {
            "" => one.description.clone(),
            field => format!("{field}: {}", one.description),
        });
        let mut error =
            Self::because(ErrorKind::InvalidParams, causes.collect::<Vec<_>>().join("; "));
        error.0.violations = violations;
        error
    }

    /// The standard message of `kind`, then the cause.
    pub(crate) fn because(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self::new(kind, format!("{kind}: {cause}"))
    }

    /// Adds to the `metadata` of the error's `google.rpc.ErrorInfo`.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.metadata.insert(key.into(), value.into());
        self
    }

    /// What the error is.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// What the error is, if A2A defines it.
    pub fn kind(&self) -> Option<ErrorKind> {
        if let ErrorCode::Protocol(kind) = self.0.code { Some(kind) } else { None }
    }

    /// The agent's own words. `Display` shows them with control characters escaped.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The `metadata` of the error's `google.rpc.ErrorInfo`.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.0.metadata
    }

    /// The fields of the request that are wrong.
    pub fn violations(&self) -> &[Violation] {
        &self.0.violations
    }

    /// Whether the same request may succeed later. To know whether repeating it is safe, see
    /// [`is_outcome_unknown`](Self::is_outcome_unknown).
    pub fn is_retryable(&self) -> bool {
        matches!(self.0.code, ErrorCode::Unavailable | ErrorCode::Timeout)
    }

    /// Whether the agent reports that it may have accepted the request before this error. Sending
    /// a message again could then start a second task.
    pub fn is_outcome_unknown(&self) -> bool {
        let (key, value) = OUTCOME_UNKNOWN;
        self.0.metadata.get(key).is_some_and(|actual| actual == value)
    }

    /// The task that the error is about, if the agent names one.
    pub fn task_id(&self) -> Option<&str> {
        self.0.metadata.get(TASK_ID_KEY).map(String::as_str)
    }

    /// Marks an error after which the request may still take effect, in this task if it is known.
    pub(crate) fn with_unknown_outcome(mut self, task_id: Option<&str>) -> Self {
        if let Some(task_id) = task_id {
            let advice = format!(". The message may have been accepted: get the task {task_id}");
            self.0.message.to_mut().push_str(&advice);
            self = self.with_metadata(TASK_ID_KEY, task_id);
        }
        self.with_metadata(OUTCOME_UNKNOWN.0, OUTCOME_UNKNOWN.1)
    }
}

impl From<a2a_forge::openwop::server::Refusal> for A2aError {
    fn from(refusal: a2a_forge::openwop::server::Refusal) -> Self {
        let error = match &refusal.field {
            Some(field) => Self::invalid(field, refusal.problem()),
            None => Self::new(refusal.kind, refusal.message),
        };
        refusal
            .metadata
            .into_iter()
            .fold(error, |error, (key, value)| error.with_metadata(key, value))
    }
}

/// How one code is spelled in each binding.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    pub reason: &'static str,
    pub json_rpc: i32,
    pub http: StatusCode,
    #[cfg_attr(not(feature = "grpc"), expect(dead_code))]
    pub grpc: i32,
    pub grpc_name: &'static str,
}

impl ErrorCode {
    pub(super) const TRANSPORT: [Self; 5] = [
        Self::Unauthenticated,
        Self::PermissionDenied,
        Self::TooLarge,
        Self::Timeout,
        Self::Unavailable,
    ];

    pub(crate) fn spelling(self) -> Spelling {
        /// The one code for servers' own errors that A2A has not reserved.
        const SERVER_ERROR: i32 = -32000;
        let invalid = ErrorKind::InvalidRequest.json_rpc_code();
        let internal = ErrorKind::Internal.json_rpc_code();
        let (reason, json_rpc, http, grpc, grpc_name) = match self {
            Self::Protocol(kind) => (
                reason(kind),
                kind.json_rpc_code(),
                kind.http_status(),
                kind.grpc_code(),
                kind.grpc_status(),
            ),
            Self::Unauthenticated => ("UNAUTHENTICATED", SERVER_ERROR, 401, 16, "UNAUTHENTICATED"),
            Self::PermissionDenied => {
                ("PERMISSION_DENIED", SERVER_ERROR, 403, 7, "PERMISSION_DENIED")
            }
            Self::TooLarge => ("REQUEST_TOO_LARGE", invalid, 413, 8, "RESOURCE_EXHAUSTED"),
            Self::Timeout => ("REQUEST_TIMEOUT", invalid, 408, 4, "DEADLINE_EXCEEDED"),
            Self::Unavailable => ("UNAVAILABLE", internal, 503, 14, "UNAVAILABLE"),
            Self::Other(_) => ("UNKNOWN", SERVER_ERROR, 500, 2, "UNKNOWN"),
        };
        let http = StatusCode::from_u16(http).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Spelling { reason, json_rpc, http, grpc, grpc_name }
    }

    pub(super) fn from_reason(reason: &str) -> Option<Self> {
        let all = ErrorKind::ALL.iter().copied().map(Self::Protocol).chain(Self::TRANSPORT);
        all.into_iter().find(|code| code.spelling().reason == reason)
    }

    /// What an HTTP status says by itself. It never names an error of the protocol.
    pub(super) fn from_http(status: StatusCode) -> Self {
        let known = Self::TRANSPORT.into_iter().find(|code| code.spelling().http == status);
        known.unwrap_or(match status.as_u16() {
            429 | 502 | 504 => Self::Unavailable,
            other => Self::Other(other.into()),
        })
    }

    #[cfg(feature = "grpc")]
    pub(super) fn from_grpc(code: i32) -> Self {
        let general = [ErrorKind::InvalidParams, ErrorKind::MethodNotFound, ErrorKind::Internal];
        let mut known = Self::TRANSPORT.into_iter().chain(general.map(Self::Protocol));
        known.find(|known| known.spelling().grpc == code).unwrap_or(Self::Other(code))
    }
}

/// A2A gives the errors of JSON-RPC no reason, yet only a reason tells them apart on the other
/// bindings.
fn reason(kind: ErrorKind) -> &'static str {
    kind.reason().unwrap_or(match kind {
        ErrorKind::JsonParse => "PARSE_ERROR",
        ErrorKind::InvalidRequest => "INVALID_REQUEST",
        ErrorKind::MethodNotFound => "METHOD_NOT_FOUND",
        ErrorKind::InvalidParams => "INVALID_PARAMS",
        _ => "INTERNAL_ERROR",
    })
}

impl From<ErrorKind> for ErrorCode {
    fn from(kind: ErrorKind) -> Self {
        Self::Protocol(kind)
    }
}

impl From<ErrorKind> for A2aError {
    fn from(kind: ErrorKind) -> Self {
        Self::new(kind, kind.message())
    }
}

impl From<DecodeError> for A2aError {
    fn from(error: DecodeError) -> Self {
        match error.kind() {
            DecodeErrorKind::Syntax(_) => Self::because(ErrorKind::JsonParse, error),
            cause => Self::invalid(field(error.path()), cause.to_string()),
        }
    }
}

impl From<ValidationError> for A2aError {
    fn from(error: ValidationError) -> Self {
        let violations = error.violations().iter();
        Self::violating(violations.map(|finding| Violation {
            field: field(&finding.path),
            description: finding.kind.to_string(),
        }))
    }
}

fn field(path: &Path) -> String {
    let steps: String = path.steps().iter().map(ToString::to_string).collect();
    steps.trim_start_matches('.').to_owned()
}

impl fmt::Display for A2aError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}

impl std::error::Error for A2aError {}
