//! Files that travel by reference, and who may fetch them.

use std::sync::OnceLock;

use a2a_forge::openwop::blob_digest;
use a2a_forge_runtime::TaskContext;
use a2a_forge_runtime::auth::{Authenticator, Bearer, Tokens};
use a2a_forge_runtime::server::Endpoint;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;

use super::Shared;
use super::principals::Credential;
use crate::config::Secret;

pub(super) const PATH: &str = "/files/";

pub(super) struct Files {
    /// The gateway's URL, once its routes are served.
    pub base: OnceLock<String>,
    pub key: Option<Secret>,
}

impl Files {
    /// The name to keep a file under, and its URL. Both are the same when the message comes again.
    pub fn locate(&self, task: &TaskContext, bytes: &[u8]) -> Option<(String, String)> {
        let base = self.base.get()?;
        // Each message has its own copy, which then lasts as long as that message's context.
        let name = blob_digest((task.idempotency_key() + &blob_digest(bytes)).as_bytes());
        let owner = URL_SAFE_NO_PAD.encode(task.caller().principal());
        let url = format!("{base}{PATH}{name}-{owner}");
        Some((name, url))
    }
}

/// Another's file is answered like none.
pub(super) async fn serve(gateway: &Shared, endpoint: &Endpoint, head: &Parts) -> Response {
    let missing = || StatusCode::NOT_FOUND.into_response();
    let Some((name, owner)) = parse(head.uri.path()) else { return missing() };
    if !is_host(gateway, &owner, head).await {
        match endpoint.identify(head).await {
            Ok(caller) if caller.principal() == owner => {}
            Ok(_) => return missing(),
            Err(refusal) => return refusal,
        }
    }
    // They are a stranger's bytes, so no browser may take them for a page of this origin.
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    match endpoint.store().file(&owner, name).await {
        Ok(Some(bytes)) => (headers, bytes).into_response(),
        Ok(None) => missing(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

/// The name and the owner.
fn parse(path: &str) -> Option<(&str, String)> {
    let (name, owner) = path.strip_prefix(PATH)?.split_once('-')?;
    Some((name, String::from_utf8(URL_SAFE_NO_PAD.decode(owner).ok()?).ok()?))
}

async fn is_host(gateway: &Shared, owner: &str, head: &Parts) -> bool {
    let credential = gateway.principals.binding(owner).map(|binding| &binding.credential);
    let ((Some(key), _) | (None, Ok(Credential::Key(key)))) = (&gateway.files.key, credential)
    else {
        return false;
    };
    Bearer::new(Tokens::new().grant("host", key.expose())).authenticate(head).await.is_ok()
}
