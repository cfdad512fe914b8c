//! Text that is too long or too secret to be passed on as it is.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub(super) fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// It has no dot, and does not give away what it was made from.
pub(super) fn fingerprint(fields: &[&str]) -> String {
    let joined = serde_json::Value::from(fields).to_string();
    URL_SAFE_NO_PAD.encode(&digest(&SHA256, joined.as_bytes()).as_ref()[..24])
}

/// A URL without its query, or what stands before an `@`: either may hold a secret.
pub(super) fn shown(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let has_user = url.split('/').take(3).any(|piece| piece.contains('@'));
    url.rsplit('@').next().filter(|_| has_user).unwrap_or(url).trim_end_matches('/')
}
