//! How a host finds the issuer that it must get a token from: RFC 9728.

use a2a_forge_runtime::server::Endpoint;
use axum::routing::get;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use super::http::{PATH, own_url};
use crate::mcp::Error;
use crate::net::is_loopback_url;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The bridge as a protected resource.
pub(super) struct Resource {
    metadata: Value,
    metadata_url: String,
}

impl Resource {
    pub fn new(gate: &Endpoint, issuer: &str, scopes: Vec<&str>) -> Result<Self, Error> {
        // A host must refuse metadata that names another URL than the one that it calls.
        let url = own_url(gate).filter(|url| !(gate.is_public() && is_loopback_url(url)));
        let unknown = "with an issuer, give the URL at which hosts reach the bridge";
        let url = url.ok_or_else(|| Error::Host(unknown.into()))?;
        let base = url.as_str().trim_end_matches('/');
        let mut metadata =
            json!({"resource": format!("{base}{PATH}"), "authorization_servers": [issuer]});
        if !scopes.is_empty() {
            metadata["scopes_supported"] = scopes.into();
        }
        Ok(Self { metadata, metadata_url: format!("{base}{WELL_KNOWN}{PATH}") })
    }

    pub fn router(&self) -> axum::Router {
        let metadata = get(([(CONTENT_TYPE, "application/json")], self.metadata.to_string()));
        axum::Router::new().route(&format!("{WELL_KNOWN}{PATH}"), metadata)
    }

    /// Names the metadata in a refusal. If the bridge's URL has a path, a host cannot guess it.
    pub fn point_out(&self, refusal: &mut HeaderMap) {
        for (_, value) in refusal.iter_mut().filter(|(name, _)| *name == WWW_AUTHENTICATE) {
            let bearer = value.to_str().ok().filter(|it| it.starts_with("Bearer "));
            let longer =
                bearer.map(|it| format!("{it}, resource_metadata={:?}", self.metadata_url));
            if let Some(Ok(longer)) = longer.map(HeaderValue::try_from) {
                *value = longer;
            }
        }
    }
}
