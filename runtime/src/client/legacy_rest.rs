//! HTTP+JSON of A2A 0.3, which is the ProtoJSON of that version's proto under `/v1`.
//!
//! It is close enough to 1.0 to be converted as JSON. That version carries free-form values as
//! protobuf doubles, so reading them into a `Value` loses nothing more.

use a2a_forge::Document;
use a2a_forge::v1::{ErrorKind, Operation};
use http::StatusCode;
use serde_json::{Value, json};

use super::ClientError;
use crate::A2aError;
use crate::protocol::routes::{self, Expanded};

pub(super) fn write_request(
    operation: Operation,
    request: &impl Document,
) -> Result<Expanded, A2aError> {
    let Expanded { method, target, .. } = routes::expand(operation.routes(), request)?;
    let body = match operation {
        Operation::SendMessage | Operation::SendStreamingMessage => Some(convert_send(request)?),
        Operation::CancelTask => Some(json!({})),
        Operation::GetTask => None,
        Operation::GetExtendedAgentCard => {
            return Ok(Expanded { method, target: "/v1/card".into(), body: None });
        }
        _ => return Err(create_unsupported_error(operation.name())),
    };
    let body = body.map(|body| body.to_string().into_bytes());
    Ok(Expanded { method, target: format!("/v1{target}"), body })
}

fn create_unsupported_error(feature: &str) -> A2aError {
    let cause = format!("the client does not support {feature} over HTTP+JSON of A2A 0.3");
    A2aError::because(ErrorKind::UnsupportedOperation, cause)
}

fn convert_send(request: &impl Document) -> Result<Value, A2aError> {
    let mut request: Value = serde_json::from_slice(&request.to_json())
        .map_err(|cause| A2aError::invalid("", cause.to_string()))?;
    let mut configuration = remove_key(&mut request, "configuration").unwrap_or_else(|| json!({}));
    if configuration.get("taskPushNotificationConfig").is_some() {
        return Err(create_unsupported_error("taskPushNotificationConfig"));
    }
    configuration["blocking"] =
        remove_key(&mut configuration, "returnImmediately").is_none().into();
    request["configuration"] = configuration;
    if let Some(Value::Array(parts)) = remove_key(&mut request["message"], "parts") {
        request["message"]["content"] = parts.into_iter().map(convert_part).collect();
    }
    Ok(request)
}

fn convert_part(mut part: Value) -> Value {
    let descriptors = [("filename", "name"), ("mediaType", "mimeType")]
        .map(|(key, legacy_key)| Some((legacy_key, remove_key(&mut part, key)?)));
    for (key, legacy_key) in [("raw", "fileWithBytes"), ("url", "fileWithUri")] {
        if let Some(content) = remove_key(&mut part, key) {
            part["file"] =
                descriptors.iter().flatten().cloned().chain([(legacy_key, content)]).collect();
        }
    }
    if let Some(data) = part.get_mut("data") {
        *data = json!({"data": data.take()});
    }
    part
}

fn remove_key(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

/// The lenient reader knows all the differences except the wrapper of a data part.
pub(super) fn read_response<M: Document>(json: &[u8]) -> Result<M, ClientError> {
    let mut response: Value = serde_json::from_slice(json).map_err(ClientError::invalid)?;
    unwrap_data(&mut response);
    M::from_json_lenient(response.to_string().as_bytes()).map_err(ClientError::invalid)
}

/// The recursion is bounded by the depth limit of `serde_json`.
fn unwrap_data(value: &mut Value) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(unwrap_data),
        Value::Object(members) => {
            for (key, member) in members {
                match key.as_str() {
                    "metadata" => {}
                    "data" if member.as_object().is_some_and(|wrapper| wrapper.len() == 1) => {
                        if let Some(data) = remove_key(member, "data") {
                            *member = data;
                        }
                    }
                    "data" => {}
                    _ => unwrap_data(member),
                }
            }
        }
        _ => {}
    }
}

/// The Python SDK writes an error as `{"message": ...}`.
pub(super) fn read_error(status: StatusCode, body: &[u8]) -> A2aError {
    let error = A2aError::from_http(status, body);
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    body["message"]
        .as_str()
        .map_or(error.clone(), |text| A2aError::new(error.code(), text.to_owned()))
}
