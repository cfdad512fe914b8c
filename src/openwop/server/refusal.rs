//! D.7 outbound: the A2A errors that a host answers with.

use std::fmt;

use crate::openwop::json::{self, Object};
use crate::openwop::table;
use crate::openwop::types::{ErrorCode, ErrorEnvelope};
use crate::openwop::version::{SUPPORTED_VERSIONS, Unsupported};
use crate::v1::{ErrorKind, Operation};
use crate::{Json, Metadata, ValidationError};

/// An A2A error for the caller. Its text is ours: never a host's message or a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// Which error it is, with its code in each binding.
    pub kind: ErrorKind,
    /// What is wrong, for people.
    pub message: String,
    /// The field of the request that is wrong.
    pub field: Option<String>,
    /// The `metadata` of its `ErrorInfo`.
    pub metadata: Vec<(&'static str, String)>,
}

impl Refusal {
    /// An error with a message of its own.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), field: None, metadata: Vec::new() }
    }

    /// Invalid parameters, at this field.
    pub fn invalid(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        let refusal = Self::new(ErrorKind::InvalidParams, format!("{field}: {problem}"));
        Self { field: Some(field), ..refusal }
    }

    /// The message, without the field that it begins with.
    pub fn problem(&self) -> &str {
        let rest = self.field.as_ref().and_then(|field| self.message.strip_prefix(field));
        rest.and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&self.message)
    }

    /// The same refusal, for a request that has the wrong value inside `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        match &self.field {
            Some(field) => Self::invalid(format!("{parent}.{field}"), self.problem()),
            None => self,
        }
    }

    pub(super) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::UnsupportedOperation, message)
    }

    pub(super) fn wrong_content(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::ContentTypeNotSupported, message)
    }

    /// The answer to a caller whose `operation` the host refused. Only the host's code crosses.
    pub fn of_host(error: &ErrorEnvelope, operation: Option<Operation>) -> Self {
        let kind =
            ErrorCode::from_name(&error.error).map_or(ErrorKind::Internal, table::error_kind);
        let is_other = operation.is_some_and(|operation| operation != Operation::CancelTask);
        // The host has one code for whatever is asked of a finished run.
        let is_misnamed = kind == ErrorKind::TaskNotCancelable && is_other;
        if is_misnamed { ErrorKind::UnsupportedOperation } else { kind }.into()
    }

    /// The `details` of HTTP+JSON and gRPC, which are the `data` of JSON-RPC.
    pub fn details(&self) -> Vec<Json> {
        let typed =
            |name| Object::new().text("@type", &format!("type.googleapis.com/google.rpc.{name}"));
        let info = self.kind.reason().map(|reason| {
            let metadata = Metadata::from_iter(self.metadata.iter().cloned());
            let info = typed("ErrorInfo").text("reason", reason).text("domain", "a2a-protocol.org");
            info.value_if_any("metadata", Some(&metadata).filter(|it| !it.is_empty()))
        });
        let violation = self.field.as_deref().map(|field| {
            let violation = Object::new().text("field", field).text("description", &self.message);
            typed("BadRequest").value("fieldViolations", &vec![violation.finish()])
        });
        info.into_iter().chain(violation).map(Object::finish).collect()
    }

    /// The `error` member of a JSON-RPC response.
    pub fn to_json_rpc(&self) -> Json {
        let details = Some(self.details()).filter(|details| !details.is_empty());
        let error = Object::new().value("code", &Json::from(self.kind.json_rpc_code()));
        let data = details.as_ref().map(json::of);
        error.text("message", &self.message).value_if_any("data", data.as_ref()).finish()
    }
}

impl From<ErrorKind> for Refusal {
    fn from(kind: ErrorKind) -> Self {
        Self::new(kind, kind.message())
    }
}

impl From<Unsupported> for Refusal {
    fn from(refused: Unsupported) -> Self {
        let metadata = vec![(SUPPORTED_VERSIONS, refused.supported_versions())];
        Self { metadata, ..Self::new(ErrorKind::VersionNotSupported, refused.to_string()) }
    }
}

impl From<ValidationError> for Refusal {
    fn from(error: ValidationError) -> Self {
        let field = error.violations().first().map(|first| field_of(&first.path));
        Self { field, ..Self::new(ErrorKind::InvalidParams, error.to_string()) }
    }
}

pub(super) fn field_of(path: &crate::Path) -> String {
    path.to_string().trim_start_matches(['$', '.']).into()
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
