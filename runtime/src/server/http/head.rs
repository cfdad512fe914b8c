//! What the head of a request says.

use std::borrow::Cow;

use a2a_forge::openwop::TraceContext;
use a2a_forge::openwop::version::{self, Version, Versions};
use a2a_forge::v1::{AgentExtension, ErrorKind};
use http::header::{self, AsHeaderName, HeaderName};
use http::request::Parts;
use http::uri::Authority;

use crate::auth::is_loopback;
use crate::protocol::{self, A2A_JSON, JSON};
use crate::{A2aError, ErrorCode};

/// A value that is not ASCII is there all the same, and matches nothing.
pub(super) fn text(head: &Parts, name: impl AsHeaderName) -> Option<&str> {
    head.headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn authority(head: &Parts) -> Option<&str> {
    head.uri.authority().map(Authority::as_str).or_else(|| text(head, header::HOST))
}

/// The host and port that the request names, if they can stand in a URL.
pub(super) fn host(head: &Parts) -> Option<&str> {
    authority(head).filter(|host| !host.contains('@') && host.parse::<Authority>().is_ok())
}

/// Keeps web pages away from a server on loopback, also through a name that they point at it.
pub(super) fn check_local(head: &Parts) -> Result<(), A2aError> {
    let is_local = |origin: &str| origin.split_once("://").is_some_and(|(_, it)| is_loopback(it));
    let message = if !authority(head).is_none_or(is_loopback) {
        "The agent is served on loopback, and the request's Host is another. Set the server's URL"
    } else if !text(head, header::ORIGIN).is_none_or(is_local) {
        "The agent is served on loopback, and the request's Origin is another"
    } else {
        return Ok(());
    };
    Err(A2aError::new(ErrorCode::PermissionDenied, message))
}

fn content_type(head: &Parts) -> Option<&str> {
    text(head, header::CONTENT_TYPE).and_then(|value| value.split(';').next()).map(str::trim_ascii)
}

pub(super) fn is_json(head: &Parts) -> bool {
    content_type(head)
        .is_none_or(|it| [JSON, A2A_JSON].iter().any(|json| it.eq_ignore_ascii_case(json)))
}

#[cfg(feature = "grpc")]
pub(super) fn is_grpc(head: &Parts) -> bool {
    matches!(content_type(head), Some("application/grpc" | "application/grpc+proto"))
}

/// A2A's own media type, unless the caller speaks only of plain JSON.
pub(super) fn reply_type(head: &Parts) -> &'static str {
    let named = [text(head, header::ACCEPT), content_type(head)];
    let names = |wanted| named.iter().flatten().any(|value| value.contains(wanted));
    if names(JSON) && !names(A2A_JSON) { JSON } else { A2A_JSON }
}

pub(super) fn version(head: &Parts, served: &Versions) -> Result<Version, A2aError> {
    let is_usual =
        head.headers.get(protocol::VERSION).is_some_and(|named| named == a2a_forge::v1::VERSION);
    if is_usual && served.preferred() == Version::V1_0 {
        return Ok(Version::V1_0);
    }
    let named = text(head, protocol::VERSION).map(Cow::Borrowed).or_else(|| {
        let mut query = form_urlencoded::parse(head.uri.query()?.as_bytes());
        query.find(|(name, _)| name.eq_ignore_ascii_case(version::HEADER)).map(|(_, value)| value)
    });
    served.accept(named.as_deref()).map_err(|refusal| {
        let hint = match named.as_deref() {
            None | Some("") => ". A request without A2A-Version is of 0.3",
            Some(_) => "",
        };
        A2aError::new(ErrorKind::VersionNotSupported, format!("{refusal}{hint}"))
            .with_metadata(version::SUPPORTED_VERSIONS, refusal.supported_versions())
    })
}

/// For the bindings on which 0.3 is never served.
pub(super) fn current_version(head: &Parts, served: &Versions) -> Result<Version, A2aError> {
    match version(head, served) {
        Ok(named) if named == served.preferred() => Ok(named),
        _ => version(head, &Versions::new(served.preferred())),
    }
}

/// Those of the declared extensions that the request asks for.
pub(super) fn extensions(
    head: &Parts,
    name: &HeaderName,
    declared: &[AgentExtension],
) -> Vec<String> {
    let is_asked = |uri: &&String| {
        let values = head.headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
        values.flat_map(|value| value.split(',')).any(|asked| asked.trim_ascii() == *uri)
    };
    declared.iter().map(|extension| &extension.uri).filter(is_asked).cloned().collect()
}

pub(super) fn trace_context(head: &Parts) -> Option<TraceContext> {
    TraceContext::parse(text(head, protocol::TRACEPARENT)?, text(head, protocol::TRACESTATE))
}

/// Whether the caller has this version of a resource already.
pub(super) fn is_fresh(head: &Parts, etag: &str, modified: &str) -> bool {
    let is_ours = |tag: &str| tag == "*" || tag.strip_prefix("W/").unwrap_or(tag) == etag;
    match text(head, header::IF_NONE_MATCH) {
        Some(tags) => tags.split(',').map(str::trim_ascii).any(is_ours),
        None => text(head, header::IF_MODIFIED_SINCE) == Some(modified),
    }
}
