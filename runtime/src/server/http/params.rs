//! The parameters of a request, still in the form of their binding.

use a2a_forge::Route;
use a2a_forge::v1::SendMessageRequest;
use http::Uri;

use super::crowd;
use crate::A2aError;
use crate::protocol::{Wire, routes};
use crate::server::Limits;

/// Below this size, reading a message costs too little to count its parts first.
const SMALL: usize = 64 << 10;

pub(super) enum Params<'a> {
    Json(&'a [u8]),
    Routed {
        route: &'static Route,
        uri: &'a Uri,
        body: &'a [u8],
    },
    #[cfg(feature = "legacy")]
    Legacy(&'a [u8]),
    #[cfg(feature = "grpc")]
    Protobuf(&'a [u8]),
}

impl Params<'_> {
    /// A valid request.
    pub fn read<R: Wire>(&self) -> Result<R, A2aError> {
        let request: R = match *self {
            Self::Json(json) => R::from_json(json)?,
            Self::Routed { route, uri, body } => {
                routes::bind(route, uri.path(), uri.query().unwrap_or_default(), body)?
            }
            #[cfg(feature = "legacy")]
            Self::Legacy(json) => match a2a_forge::legacy::from_json(json) {
                Ok(converted) => converted.value,
                Err(a2a_forge::legacy::Error::Decode(error)) => return Err(error.into()),
                Err(other) => return Err(A2aError::invalid("", other.to_string())),
            },
            #[cfg(feature = "grpc")]
            Self::Protobuf(bytes) => super::grpc::decode(bytes)?,
        };
        request.validate()?;
        Ok(request)
    }

    /// Like [`read`](Self::read), but too many parts are refused before they take any memory.
    /// It is boxed, since each future that it passes through would hold a copy.
    pub fn message(&self, limits: &Limits) -> Result<Box<SendMessageRequest>, A2aError> {
        let count = match *self {
            Self::Json(json) | Self::Routed { body: json, .. } if json.len() > SMALL => {
                crowd::in_json(json)
            }
            #[cfg(feature = "legacy")]
            Self::Legacy(json) if json.len() > SMALL => crowd::in_json(json),
            #[cfg(feature = "grpc")]
            Self::Protobuf(bytes) if bytes.len() > SMALL => crowd::in_protobuf(bytes),
            _ => 0,
        };
        limits.check_parts(count)?;
        self.read().map(Box::new)
    }
}
