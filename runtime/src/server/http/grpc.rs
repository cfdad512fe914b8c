//! The framing and statuses of gRPC.

use a2a_forge::v1::{ErrorKind, Operation};
use http::{HeaderMap, HeaderValue};
use tonic::Status;

use super::reply::Reply;
use crate::A2aError;

pub(super) const MEDIA_TYPE: &str = "application/grpc";

pub(super) fn operation(path: &str) -> Result<Operation, A2aError> {
    let known = Operation::ALL.iter().find(|operation| operation.grpc_path() == path);
    Ok(*known.ok_or(ErrorKind::MethodNotFound)?)
}

/// The one message of a request.
pub(super) fn unframe(body: &[u8]) -> Result<&[u8], A2aError> {
    match body.split_first_chunk() {
        Some((&[0, a, b, c, d], message))
            if u32::from_be_bytes([a, b, c, d]) as usize == message.len() =>
        {
            Ok(message)
        }
        // gRPC asks for the status of an unknown method here.
        Some(([1, ..], _)) => {
            Err(A2aError::new(ErrorKind::MethodNotFound, "Compression is not supported"))
        }
        _ => Err(A2aError::because(ErrorKind::InvalidRequest, "expected one whole gRPC message")),
    }
}

pub(super) fn decode<R: prost::Message + Default>(bytes: &[u8]) -> Result<R, A2aError> {
    R::decode(bytes).map_err(|error| A2aError::invalid("", error.to_string()))
}

pub(super) fn frame(message: &impl Reply, out: &mut Vec<u8>) -> Result<(), A2aError> {
    let start = out.len();
    out.extend_from_slice(&[0; 5]);
    message.protobuf(out);
    let Ok(length) = u32::try_from(out.len() - start - 5) else {
        out.truncate(start);
        return Err(A2aError::because(ErrorKind::Internal, "the response is too large for gRPC"));
    };
    out[start + 1..start + 5].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

pub(super) fn trailers(end: Result<(), A2aError>) -> HeaderMap {
    let mut trailers = HeaderMap::with_capacity(1);
    let code = match end
        .map_err(|error| Status::from(within_header_limit(error)).add_header(&mut trailers))
    {
        Ok(()) => "0",
        Err(Ok(())) => return trailers,
        Err(Err(_)) => "13",
    };
    trailers.insert(Status::GRPC_STATUS, HeaderValue::from_static(code));
    trailers
}

/// Clients drop trailers past 8 KiB, and those hold the message twice and the violations once more.
fn within_header_limit(error: A2aError) -> A2aError {
    const LONGEST: usize = 1024;
    let message = error.message();
    match message.len() > LONGEST {
        true => A2aError::new(
            error.code(),
            format!("{}…", &message[..message.floor_char_boundary(LONGEST)]),
        ),
        false => error,
    }
}
