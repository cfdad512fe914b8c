//! An error as the `error` member of a JSON-RPC response, and as the body of an HTTP+JSON one.

use a2a_forge::v1::ErrorKind;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::DOMAIN;
use super::{A2aError, ErrorCode};

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";

impl A2aError {
    /// The `error` member of a JSON-RPC response.
    pub(crate) fn to_json_rpc(&self) -> Value {
        let code = self.code().spelling().json_rpc;
        json!({"code": code, "message": self.message(), "data": self.details()})
    }

    /// Reads the `error` member of a JSON-RPC response. `None` if it has no code.
    pub(crate) fn from_json_rpc(error: &Value) -> Option<Self> {
        let number = i32::deserialize(&error["code"]).ok()?;
        let code = ErrorKind::from_json_rpc_code(number).map(ErrorCode::Protocol);
        Some(Self::read(code.unwrap_or(ErrorCode::Other(number)), error, &error["data"]))
    }

    /// The body of an HTTP+JSON response.
    pub(crate) fn to_http_json(&self) -> Value {
        let spelling = self.code().spelling();
        json!({"error": {
            "code": spelling.http.as_u16(),
            "status": spelling.grpc_name,
            "message": self.message(),
            "details": self.details(),
        }})
    }

    /// Reads a failed HTTP response of either JSON binding, or of a proxy on the way, or an error
    /// event in a stream of HTTP+JSON.
    pub(crate) fn from_http(status: StatusCode, body: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let error = &body["error"];
        let own = u16::deserialize(&error["code"]).ok().and_then(|it| it.try_into().ok());
        let status = own.filter(|_| status.is_success()).unwrap_or(status);
        let code = ErrorCode::from_http(status);
        let mut read = match Self::from_json_rpc(error).filter(|_| own.is_none()) {
            Some(read) if matches!(code, ErrorCode::Other(_)) => read,
            Some(_) => Self::read(code, error, &error["data"]),
            None => Self::read(code, error, &error["details"]),
        };
        if read.message().is_empty() {
            read.0.message = format!("HTTP status {status}").into();
        }
        read
    }

    fn details(&self) -> Vec<Value> {
        let reason = self.code().spelling().reason;
        let mut details = vec![json!({"@type": ERROR_INFO, "reason": reason, "domain": DOMAIN})];
        if !self.metadata().is_empty() {
            details[0]["metadata"] = json!(self.metadata());
        }
        if !self.violations().is_empty() {
            details.push(json!({"@type": BAD_REQUEST, "fieldViolations": self.violations()}));
        }
        details
    }

    /// A reason among the details says more than `code` does.
    fn read(code: ErrorCode, error: &Value, details: &Value) -> Self {
        let mut read = Self::new(code, error["message"].as_str().unwrap_or_default().to_owned());
        for detail in details.as_array().into_iter().flatten() {
            if detail["@type"] == ERROR_INFO {
                let named = detail["reason"].as_str().and_then(ErrorCode::from_reason);
                read.0.code = named.filter(|_| detail["domain"] == DOMAIN).unwrap_or(read.0.code);
                for (key, value) in detail["metadata"].as_object().into_iter().flatten() {
                    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    read.0.metadata.insert(key.clone(), text);
                }
            } else if detail["@type"] == BAD_REQUEST {
                let violations = Vec::deserialize(&detail["fieldViolations"]);
                read.0.violations.extend::<Vec<_>>(violations.unwrap_or_default());
            }
        }
        read
    }
}
