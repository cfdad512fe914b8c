//! D.7 inbound: a peer's error at an OpenWOP boundary.

use std::fmt;

use crate::openwop::json::{self, Malformed};
use crate::openwop::types::ErrorEnvelope;
use crate::openwop::version::{SUPPORTED_VERSIONS, Unsupported, Version};
use crate::openwop::{Major, table};
use crate::v1::ErrorKind;
use crate::{Json, Metadata};

/// All that crosses of a peer's error. It has no room for the peer's message or body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerError {
    /// Which error it is. One that A2A does not have counts as internal.
    pub kind: ErrorKind,
    /// The versions that the peer says it serves.
    pub supported: Vec<Version>,
    /// The version that we asked for. Whoever sent the request sets it.
    pub requested: Option<Version>,
    /// The required extension that we did not ask for. Whoever has the peer's card sets it.
    pub extension: Option<String>,
}

impl PeerError {
    /// Reads the body of a JSON-RPC or HTTP+JSON error. It is known by its reason or its JSON-RPC
    /// code, never by a status. A body that is not JSON is an invalid response.
    pub fn read(body: &[u8]) -> Self {
        let Some(body) = json::utf8(body).ok().filter(|it| json::members(it, |_, _| ()).is_ok())
        else {
            return ErrorKind::InvalidAgentResponse.into();
        };
        let error = json::at(body, "error").filter(|it| it.starts_with('{')).unwrap_or(body);
        // The details are a list, or with older peers one object; a problem document has none.
        let details = json::at(error, "data").or_else(|| json::at(error, "details"));
        let details = details.unwrap_or(error);
        let details = json::elements(details).ok().flatten().unwrap_or_else(|| vec![details]);

        let by_code = json::at(error, "code").and_then(|code| code.parse().ok());
        let by_reason = details.iter().filter_map(|it| json::text(json::at(it, "reason")?));
        let kind = by_reason.filter_map(|reason| ErrorKind::from_reason(&reason)).next();
        let kind = kind.or(by_code.and_then(ErrorKind::from_json_rpc_code));
        let listed = details.iter().find_map(|detail| {
            json::at(json::at(detail, "metadata").unwrap_or(detail), SUPPORTED_VERSIONS)
        });
        let supported = listed.map(versions).unwrap_or_default();
        Self { supported, ..kind.unwrap_or(ErrorKind::Internal).into() }
    }

    /// The error as an OpenWOP caller sees it.
    pub fn envelope(&self, major: Major) -> ErrorEnvelope {
        let mut details = Metadata::from_iter(table::error_details(self.kind).iter().copied());
        details.extend(self.kind.reason().map(|reason| ("reason", reason)));
        details.extend(self.extension.as_deref().map(|uri| ("extension", uri)));
        if self.kind == ErrorKind::VersionNotSupported {
            let supported = Vec::from_iter(self.supported.iter().map(Version::to_string));
            details.extend(self.requested.map(|version| ("requested", version.to_string())));
            details.extend((!supported.is_empty()).then(|| ("supported", json::of(&supported))));
            details.extend((major == Major::V1).then(|| ("retriable", Json::from(false))));
        }
        ErrorEnvelope {
            error: table::error_code(self.kind).as_str().into(),
            message: self.kind.message().into(),
            details: Some(details).filter(|details| !details.is_empty()),
        }
    }
}

/// Reads `"1.0,0.3"` or `["1.0","0.3"]`. Only versions are kept, so no other text gets through.
fn versions(listed: &str) -> Vec<Version> {
    let items = json::elements(listed).ok().flatten().unwrap_or_else(|| vec![listed]);
    let texts = Vec::from_iter(items.into_iter().filter_map(json::text));
    texts.iter().flat_map(|text| text.split(',')).flat_map(|it| it.trim().parse()).collect()
}

impl From<ErrorKind> for PeerError {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, supported: Vec::new(), requested: None, extension: None }
    }
}

impl From<Unsupported> for PeerError {
    fn from(Unsupported { requested, supported, .. }: Unsupported) -> Self {
        Self { requested, supported, ..ErrorKind::VersionNotSupported.into() }
    }
}

impl From<Malformed> for PeerError {
    fn from(_: Malformed) -> Self {
        ErrorKind::InvalidAgentResponse.into()
    }
}

impl fmt::Display for PeerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.message())
    }
}

impl std::error::Error for PeerError {}
