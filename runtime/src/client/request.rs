//! An operation as an HTTP request, in each binding.

use a2a_forge::Id;
use a2a_forge::openwop::TraceContext;
use a2a_forge::openwop::version::Version;
use a2a_forge::v1::Operation;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use super::builder::Settings;
use super::interface::Endpoint;
use super::transport::{Request, Sender, below};
use super::{ClientError, Wire};
use crate::Binding;
use crate::protocol::{self, A2A_JSON, EVENT_STREAM, JSON, json_rpc, routes};

/// The service parameters, which are the same in every request of a client.
pub(super) fn parameters(
    settings: &Settings,
    endpoint: &Endpoint,
) -> Result<HeaderMap, ClientError> {
    let mut headers = HeaderMap::new();
    set(&mut headers, protocol::VERSION, &endpoint.version.to_string())?;
    if !settings.extensions.is_empty() {
        let is_legacy = endpoint.version == Version::V0_3;
        let name = if is_legacy { protocol::LEGACY_EXTENSIONS } else { protocol::EXTENSIONS };
        set(&mut headers, name, &settings.extensions.join(","))?;
    }
    Ok(headers)
}

/// Puts the request in the caller's trace, or in a new one.
pub(super) fn trace(
    headers: &mut HeaderMap,
    parent: Option<&TraceContext>,
    span: &tracing::Span,
) -> Result<(), ClientError> {
    let traceparent = match parent {
        // The caller's tracer knows no span of ours, so its own stays the parent.
        Some(parent) => parent.traceparent(),
        None => &format!("00-{:032x}-{:016x}-00", fastrand::u128(1..), fastrand::u64(1..)),
    };
    span.record("trace_id", traceparent.split('-').nth(1));
    set(headers, protocol::TRACEPARENT, traceparent)?;
    let state = parent.and_then(TraceContext::tracestate);
    state.map_or(Ok(()), |state| set(headers, protocol::TRACESTATE, state))
}

fn set(headers: &mut HeaderMap, name: HeaderName, value: &str) -> Result<(), ClientError> {
    let fault = |_| ClientError::Setting(format!("the value of {name} has a control character"));
    headers.insert(&name, HeaderValue::try_from(value).map_err(fault)?);
    Ok(())
}

/// `id` is for JSON-RPC.
pub(super) fn write<M: Wire>(
    settings: &Settings,
    endpoint: &Endpoint,
    (operation, id): (Operation, &Id),
    mut message: M,
    mut headers: HeaderMap,
    sender: Sender,
) -> Result<Request, ClientError> {
    if !endpoint.tenant.is_empty() {
        routes::set(&mut message, "tenant", &endpoint.tenant)?;
    }
    let is_grpc = endpoint.binding == Binding::Grpc;
    let (method, mut url, media_type, body) = match endpoint.binding {
        #[cfg(feature = "legacy")]
        Binding::HttpJson if endpoint.version == Version::V0_3 => {
            let routes::Expanded { method, target, body } =
                super::legacy_rest::write_request(operation, &message)?;
            let method = method.parse().map_err(ClientError::invalid)?;
            (method, below(&endpoint.url, &target), JSON, body.unwrap_or_default())
        }
        Binding::HttpJson => {
            let routes::Expanded { method, target, body } =
                routes::expand(operation.routes(), &message)?;
            let method = method.parse().map_err(ClientError::invalid)?;
            (method, below(&endpoint.url, &target), A2A_JSON, body.unwrap_or_default())
        }
        #[cfg(feature = "grpc")]
        Binding::Grpc => {
            headers.insert(http::header::TE, HeaderValue::from_static("trailers"));
            let url = below(&endpoint.url, operation.grpc_path());
            (Method::POST, url, super::grpc::MEDIA_TYPE, super::grpc::frame(&message)?)
        }
        _ => {
            let mut body = Vec::with_capacity(1024);
            let id = format!("\"{id}\"");
            match endpoint.version {
                #[cfg(feature = "legacy")]
                Version::V0_3 => {
                    let (name, params) = super::legacy::request(operation, &message)?;
                    json_rpc::write_request(&mut body, id.as_bytes(), name, |out| {
                        out.extend(params)
                    });
                }
                _ => json_rpc::write_request(&mut body, id.as_bytes(), operation.name(), |out| {
                    message.write_json(out);
                }),
            }
            (Method::POST, endpoint.url.clone(), JSON, body)
        }
    };
    if let Some((name, key)) = &settings.query_api_key {
        url.query_pairs_mut().append_pair(name, key.expose());
    }
    if !body.is_empty() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    }
    if !is_grpc {
        let accept = if operation.server_streams() {
            EVENT_STREAM
        } else {
            "application/a2a+json, application/json"
        };
        headers.insert(ACCEPT, HeaderValue::from_static(accept));
    }
    let may_repeat = |route: &a2a_forge::Route| matches!(route.method, "GET" | "DELETE");
    let is_idempotent =
        operation.routes().iter().any(may_repeat) || operation == Operation::CancelTask;
    let waits = operation.server_streams() || operation == Operation::SendMessage;
    let timeout = if waits { settings.idle_timeout } else { settings.timeout };
    let body = body.into();
    Ok(Request { method, url, headers, body, is_grpc, is_idempotent, timeout, sender })
}
