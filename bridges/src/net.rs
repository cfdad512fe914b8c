//! What the HTTP clients of both bridges share.

pub(crate) use a2a_forge_runtime::auth::{http_client, is_loopback_url};
use url::Url;

/// The layers above the first cause only say that a request failed.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Whether nobody on the way can read what is sent there.
pub(crate) fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback_url(url)
}
