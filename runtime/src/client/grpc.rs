//! The framing of gRPC. It rides on the same HTTP as the other bindings, and so shares their
//! credentials, limits and retries.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use bytes::{Buf, BytesMut};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use prost::Message;

use super::ClientError;
use super::reply::Incoming;
use super::transport::header;
use crate::{A2aError, ErrorCode};

pub(super) const MEDIA_TYPE: &str = "application/grpc";

/// A flag for compression, and the length.
const PREFIX: usize = 5;

pub(super) fn frame(message: &impl Message) -> Result<Vec<u8>, A2aError> {
    let message = message.encode_to_vec();
    let length = u32::try_from(message.len())
        .map_err(|_| A2aError::new(ErrorCode::TooLarge, "gRPC cannot carry 4 GiB in a message"))?;
    Ok([&[0][..], &length.to_be_bytes(), &message].concat())
}

pub(super) struct Messages {
    incoming: Incoming,
    buffer: BytesMut,
    limit: usize,
    has_ended: bool,
}

impl Messages {
    pub fn new(headers: &HeaderMap, incoming: Incoming, limit: usize) -> Result<Self, ClientError> {
        let has_ended = status(headers)?;
        if !header(headers, CONTENT_TYPE).is_some_and(|it| it.starts_with(MEDIA_TYPE)) {
            return Err(ClientError::invalid("it is not gRPC"));
        }
        Ok(Self { incoming, buffer: BytesMut::new(), limit, has_ended })
    }

    pub async fn next<M: Message + Default>(&mut self) -> Result<Option<M>, ClientError> {
        loop {
            if let Some(&[is_compressed, length @ ..]) = self.buffer.first_chunk::<PREFIX>() {
                let length = u32::from_be_bytes(length) as usize;
                if is_compressed != 0 {
                    return Err(ClientError::invalid("it is compressed, which was not asked for"));
                } else if length > self.limit {
                    return Err(ClientError::TooLarge(self.limit));
                } else if self.buffer.len() - PREFIX >= length {
                    self.buffer.advance(PREFIX);
                    let message = M::decode(self.buffer.split_to(length).freeze());
                    return message.map(Some).map_err(ClientError::invalid);
                }
            }
            if self.has_ended && self.buffer.is_empty() {
                return Ok(None);
            }
            let frame = self.incoming.next().await?;
            match frame.ok_or_else(|| ClientError::Broken("it closed early".into()))?.into_data() {
                Ok(data) => self.buffer.extend_from_slice(&data),
                Err(frame) => self.has_ended = frame.trailers_ref().map_or(Ok(false), status)?,
            }
        }
    }
}

/// Whether the headers or trailers end the call, unless they end it with an error.
fn status(headers: &HeaderMap) -> Result<bool, ClientError> {
    let details = headers.get(tonic::Status::GRPC_STATUS_DETAILS);
    // tonic panics on them.
    if details.is_some_and(|details| STANDARD_PAD_INDIFFERENT.decode(details).is_err()) {
        return Err(ClientError::invalid("the details of its gRPC status are not base64"));
    }
    match tonic::Status::from_header_map(headers) {
        Some(status) if status.code() != tonic::Code::Ok => Err(A2aError::from(status).into()),
        status => Ok(status.is_some()),
    }
}
