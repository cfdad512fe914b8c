//! An HTTP response as the replies of an operation, in each binding.

use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::openwop::sse;
use a2a_forge::openwop::version::Version;
use a2a_forge::v1::Operation;
use axum::body::Body;
use bytes::{Buf, Bytes};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::Value;

use super::builder::Settings;
use super::interface::Endpoint;
use super::transport::{Response, header};
use super::{ClientError, Wire};
use crate::protocol::EVENT_STREAM;
use crate::protocol::json_rpc::Envelope;
use crate::{A2aError, Binding};

/// Reads a body of at most `limit` bytes.
pub(super) async fn whole(body: Body, limit: usize) -> Result<Bytes, ClientError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(ClientError::TooLarge(limit));
    }
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(cause) if cause.is::<LengthLimitError>() => Err(ClientError::TooLarge(limit)),
        Err(cause) => Err(ClientError::Broken(cause)),
    }
}

/// The replies to one request. All but those of a stream are just one.
pub(super) struct Replies {
    framing: Framing,
    format: Format,
}

enum Framing {
    Whole(Option<Bytes>),
    Events(Incoming, sse::Decoder, Bytes),
    #[cfg(feature = "grpc")]
    Grpc(super::grpc::Messages),
}

impl Replies {
    /// Reads the first reply too, since JSON-RPC and gRPC may refuse a request only there.
    pub async fn open<M: Wire>(
        settings: &Settings,
        endpoint: &Endpoint,
        (operation, id): (Operation, &Id),
        response: Response,
    ) -> Result<(M, Self), ClientError> {
        let (head, body) = response.into_parts();
        let Settings { max_reply: limit, idle_timeout, .. } = *settings;
        if !head.status.is_success() {
            let body = whole(body, limit).await.unwrap_or_default();
            #[cfg(feature = "legacy")]
            if (endpoint.version, endpoint.binding) == (Version::V0_3, Binding::HttpJson) {
                return Err(super::legacy_rest::read_error(head.status, &body).into());
            }
            return Err(A2aError::from_http(head.status, &body).into());
        }
        let media_type = header(&head.headers, CONTENT_TYPE).and_then(|it| it.split(';').next());
        let framing = match endpoint.binding {
            #[cfg(feature = "grpc")]
            Binding::Grpc => {
                let incoming = Incoming { body, idle_timeout };
                Framing::Grpc(super::grpc::Messages::new(&head.headers, incoming, limit)?)
            }
            _ if media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(EVENT_STREAM)) => {
                let incoming = Incoming { body, idle_timeout };
                Framing::Events(incoming, sse::Decoder::new(limit), Bytes::new())
            }
            _ => Framing::Whole(Some(whole(body, limit).await?)),
        };
        let (binding, version) = (endpoint.binding, endpoint.version);
        let format = Format { binding, version, id: id.clone() };
        let mut replies = Self { framing, format };
        let first = replies.next::<M>().await?;
        let first =
            first.ok_or_else(|| ClientError::Broken("it closed before any reply".into()))?;
        check_substance(&first)?;
        // gRPC tells only afterwards whether the reply stands.
        if binding == Binding::Grpc
            && !operation.server_streams()
            && replies.next::<M>().await?.is_some()
        {
            return Err(ClientError::invalid("expected one reply, found a second"));
        }
        Ok((first, replies))
    }

    /// `None` at an orderly end.
    pub async fn next<M: Wire>(&mut self) -> Result<Option<M>, ClientError> {
        match &mut self.framing {
            Framing::Whole(body) => body.take().map(|body| self.format.read(&body)).transpose(),
            Framing::Events(incoming, decoder, piece) => loop {
                let mut rest = &piece[..];
                let event = decoder.decode(&mut rest);
                let event = event.map_err(|fault| ClientError::TooLarge(fault.limit))?;
                piece.advance(piece.len() - rest.len());
                match event {
                    Some(event) if event.name == b"error" => {
                        return Err(A2aError::from_http(StatusCode::OK, event.data).into());
                    }
                    Some(event) if event.name == b"ping" || event.data.trim_ascii().is_empty() => {}
                    Some(event) => return self.format.read(event.data).map(Some),
                    None => match incoming.next().await? {
                        Some(frame) => *piece = frame.into_data().unwrap_or_default(),
                        None => return Ok(None),
                    },
                }
            },
            #[cfg(feature = "grpc")]
            Framing::Grpc(messages) => messages.next().await,
        }
    }
}

/// A body that may not be silent for long.
pub(super) struct Incoming {
    body: Body,
    idle_timeout: Duration,
}

impl Incoming {
    pub async fn next(&mut self) -> Result<Option<Frame<Bytes>>, ClientError> {
        let frame = tokio::time::timeout(self.idle_timeout, self.body.frame()).await;
        let frame = frame.map_err(|_| ClientError::Timeout(self.idle_timeout))?;
        frame.transpose().map_err(|cause| ClientError::Broken(cause.into_inner()))
    }
}

/// How one reply is written in JSON.
struct Format {
    binding: Binding,
    version: Version,
    id: Id,
}

impl Format {
    fn read<M: Wire>(&self, mut json: &[u8]) -> Result<M, ClientError> {
        if self.binding == Binding::JsonRpc {
            let envelope = Envelope::read(json).map_err(ClientError::invalid)?;
            json = match envelope.outcome() {
                Some(outcome) => outcome?,
                // The Python SDK for 0.3 leaves out a result that is null.
                None if serde_json::from_slice(json)
                    .is_ok_and(|it: Value| it["error"].is_null()) =>
                {
                    b""
                }
                None => return Err(ClientError::invalid("its error has no code")),
            };
            if !matches!(envelope.id(), [b'"', id @ .., b'"'] if id == self.id.as_bytes()) {
                return Err(ClientError::invalid("it has the id of another request"));
            }
        }
        if matches!(json.trim_ascii(), b"" | b"null") {
            return Ok(M::default());
        }
        let reply: M = match (self.version, self.binding) {
            #[cfg(feature = "legacy")]
            (Version::V0_3, Binding::HttpJson) if M::NAME != "AgentCard" => {
                super::legacy_rest::read_response(json)?
            }
            #[cfg(feature = "legacy")]
            (Version::V0_3, _) => super::legacy::read_response(json)?,
            _ => M::from_json_lenient(json).map_err(ClientError::invalid)?,
        };
        if self.binding == Binding::HttpJson && reply.unknown().json().contains_key("error") {
            return Err(A2aError::from_http(StatusCode::OK, json).into());
        }
        Ok(reply)
    }
}

/// Any JSON object reads as any message, so a reply must have at least one field of its own.
/// Full validation would refuse the useful replies of lax agents.
fn check_substance<M: Wire>(reply: &M) -> Result<(), ClientError> {
    let mut blank = M::default();
    blank.unknown_mut().clone_from(reply.unknown());
    if *reply == blank { blank.validate().map_err(ClientError::invalid) } else { Ok(()) }
}
