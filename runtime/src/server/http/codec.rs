//! How each binding writes results, events and errors.

use a2a_forge::Id;
use a2a_forge::v1::StreamResponse;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, StatusCode};

use super::body::Body;
#[cfg(feature = "grpc")]
use super::grpc;
use super::reply::Reply;
use super::{Response, head};
use crate::protocol::{self, json_rpc};
use crate::server::engine::Engine;
use crate::server::feed::{Encoder, Feed, Until};
use crate::{A2aError, Binding, ErrorCode};

#[derive(Clone)]
pub(super) enum Codec {
    /// `id` is JSON text.
    JsonRpc {
        id: Id,
        is_legacy: bool,
    },
    HttpJson {
        media_type: &'static str,
    },
    #[cfg(feature = "grpc")]
    Grpc,
}

impl Codec {
    pub fn of(head: &Parts) -> Self {
        match head.uri.path() {
            "" | "/" => Self::JsonRpc { id: "null".into(), is_legacy: false },
            #[cfg(feature = "grpc")]
            _ if head::is_grpc(head) => Self::Grpc,
            _ => Self::HttpJson { media_type: head::reply_type(head) },
        }
    }

    pub fn binding(&self) -> Binding {
        match self {
            Self::JsonRpc { .. } => Binding::JsonRpc,
            Self::HttpJson { .. } => Binding::HttpJson,
            #[cfg(feature = "grpc")]
            Self::Grpc => Binding::Grpc,
        }
    }

    pub fn is_legacy(&self) -> bool {
        matches!(self, Self::JsonRpc { is_legacy: true, .. })
    }

    /// In 0.3 the event that begins a wait is marked as the last.
    pub fn subscription_end(&self) -> Until {
        if self.is_legacy() { Until::NextWait } else { Until::Finished }
    }

    fn media_type(&self) -> &'static str {
        match self {
            Self::JsonRpc { .. } => protocol::JSON,
            Self::HttpJson { media_type } => media_type,
            #[cfg(feature = "grpc")]
            Self::Grpc => grpc::MEDIA_TYPE,
        }
    }

    fn write(&self, result: &impl Reply, out: &mut Vec<u8>) -> Result<(), A2aError> {
        match self {
            #[cfg(feature = "legacy")]
            Self::JsonRpc { id, is_legacy: true } => {
                let converted = result.legacy().map_err(|error| {
                    A2aError::because(a2a_forge::v1::ErrorKind::InvalidAgentResponse, error)
                })?;
                json_rpc::write_result(out, id.as_bytes(), |out| out.extend(converted.value));
            }
            Self::JsonRpc { id, .. } => {
                json_rpc::write_result(out, id.as_bytes(), |out| result.json(out));
            }
            Self::HttpJson { .. } => result.json(out),
            #[cfg(feature = "grpc")]
            Self::Grpc => grpc::frame(result, out)?,
        }
        Ok(())
    }

    fn write_error(&self, status: StatusCode, error: &A2aError, out: &mut Vec<u8>) {
        match self {
            Self::JsonRpc { id, .. } => json_rpc::write_error(out, id.as_bytes(), error),
            _ => {
                let mut body = error.to_http_json();
                body["error"]["code"] = status.as_u16().into();
                out.extend(body.to_string().into_bytes());
            }
        }
    }

    pub fn reply(&self, result: &impl Reply) -> Result<Response, A2aError> {
        // Most replies fit, and from a kilobyte on, glibc's allocator takes its slow path.
        let mut out = Vec::with_capacity(1000);
        self.write(result, &mut out)?;
        let body = Body::whole(out.into()).with_trailers(self.trailers(Ok(())));
        Ok(body.into_response(StatusCode::OK, self.media_type()))
    }

    pub fn refusal(&self, error: &A2aError) -> Response {
        let status = match (self, error.code()) {
            (Self::JsonRpc { .. }, ErrorCode::Protocol(_)) => StatusCode::OK,
            (_, code) => code.spelling().http,
        };
        self.refusal_as(status, error)
    }

    pub fn refusal_as(&self, status: StatusCode, error: &A2aError) -> Response {
        let mut out = Vec::new();
        let (status, mut headers, (name, delay)) = match self.trailers(Err(error)) {
            Some(trailers) => (StatusCode::OK, trailers, (protocol::GRPC_RETRY_PUSHBACK, "1000")),
            None => {
                self.write_error(status, error, &mut out);
                (status, HeaderMap::new(), (header::RETRY_AFTER, "1"))
            }
        };
        // Clients and proxies resend on these headers, so they mean that the request had no effect.
        if error.code() == ErrorCode::Unavailable && !error.is_outcome_unknown() {
            headers.insert(name, HeaderValue::from_static(delay));
        }
        let mut response = Body::whole(out.into()).into_response(status, self.media_type());
        response.headers_mut().extend(headers);
        response
    }

    pub fn trailers(&self, end: Result<(), &A2aError>) -> Option<HeaderMap> {
        match (self, end) {
            #[cfg(feature = "grpc")]
            (Self::Grpc, end) => Some(grpc::trailers(end.map_err(A2aError::clone))),
            _ => None,
        }
    }

    /// Whether a stream is one of server-sent events.
    pub fn has_events(&self) -> bool {
        self.binding() != Binding::Grpc
    }

    pub fn encoder(&self) -> Encoder {
        let codec = self.clone();
        Box::new(move |event: &StreamResponse, out| {
            if !codec.has_events() {
                return codec.write(event, out);
            }
            let start = out.len();
            out.extend_from_slice(b"data: ");
            codec.write(event, out).inspect_err(|_| out.truncate(start))?;
            out.extend_from_slice(b"\n\n");
            Ok(())
        })
    }

    pub fn error_event(&self, error: &A2aError) -> Vec<u8> {
        let mut out = Vec::from(if self.is_legacy() { "data: " } else { "event: error\ndata: " });
        self.write_error(error.code().spelling().http, error, &mut out);
        out.extend_from_slice(b"\n\n");
        out
    }

    pub fn stream(&self, feed: Feed, engine: &Engine) -> Response {
        let body = Body::stream(feed, self.clone(), engine);
        if !self.has_events() {
            return body.into_response(StatusCode::OK, self.media_type());
        }
        let mut response = body.into_response(StatusCode::OK, protocol::EVENT_STREAM);
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        // Without this, nginx holds events back until its buffer is full.
        let buffering = const { header::HeaderName::from_static("x-accel-buffering") };
        headers.insert(buffering, HeaderValue::from_static("no"));
        response
    }
}
