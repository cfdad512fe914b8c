//! An error as a gRPC status.

use std::collections::HashMap;

use tonic::Status;
use tonic_types::{ErrorDetails, StatusExt};

use super::error::DOMAIN;
use super::{A2aError, ErrorCode, Violation};

impl From<A2aError> for Status {
    fn from(error: A2aError) -> Self {
        let spelling = error.code().spelling();
        let metadata: HashMap<_, _> = error.0.metadata.into_iter().collect();
        let mut details = ErrorDetails::with_error_info(spelling.reason, DOMAIN, metadata);
        for violation in error.0.violations {
            details.add_bad_request_violation(violation.field, violation.description);
        }
        Self::with_error_details(spelling.grpc.into(), error.0.message, details)
    }
}

impl From<Status> for A2aError {
    fn from(status: Status) -> Self {
        let code = ErrorCode::from_grpc(status.code().into());
        let mut error = Self::new(code, status.message().to_owned());
        let details = status.get_error_details();
        if let Some(info) = details.error_info() {
            let named = ErrorCode::from_reason(&info.reason).filter(|_| info.domain == DOMAIN);
            error.0.code = named.unwrap_or(code);
            error.0.metadata.extend(info.metadata.clone());
        }
        for one in details.bad_request().into_iter().flat_map(|all| &all.field_violations) {
            let (field, description) = (one.field.clone(), one.description.clone());
            error.0.violations.push(Violation { field, description });
        }
        error
    }
}
