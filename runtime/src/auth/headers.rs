//! Fixed secrets that travel in a header.

use a2a_forge::Map;
use a2a_forge::v1::{APIKeySecurityScheme, SecurityScheme};
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderName, HeaderValue};

use super::{AuthError, Authentication, Authenticator, Caller, Tokens};

/// Accepts fixed tokens in `Authorization: Bearer TOKEN`.
#[derive(Clone, Debug)]
pub struct Bearer(Tokens);

impl Bearer {
    /// Accepts these tokens.
    pub fn new(tokens: Tokens) -> Self {
        Self(tokens)
    }
}

impl Authenticator for Bearer {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        let caller = |token| Ok(bearing(self.0.caller(token)?, token));
        Authentication::ready(bearer_token(head).and_then(caller))
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        [("bearer", SecurityScheme::bearer())].into()
    }

    fn challenges(&self, error: &AuthError) -> Vec<HeaderValue> {
        vec![bearer_challenge(error)]
    }
}

/// Accepts fixed keys in a header of their own.
#[derive(Clone, Debug)]
pub struct ApiKey {
    header: HeaderName,
    keys: Tokens,
}

impl ApiKey {
    /// Accepts these keys in `X-API-Key`.
    pub fn new(keys: Tokens) -> Self {
        Self { header: HeaderName::from_static("x-api-key"), keys }
    }

    /// Reads the key from another header.
    #[must_use]
    pub fn header(self, header: HeaderName) -> Self {
        Self { header, ..self }
    }
}

impl Authenticator for ApiKey {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        Authentication::ready(sole(head, &self.header).and_then(|key| self.keys.caller(key)))
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        let (location, name) = ("header".into(), self.header.to_string());
        let scheme = APIKeySecurityScheme { location, name, ..Default::default() };
        [("apiKey", SecurityScheme::from(scheme))].into()
    }

    // No scheme is registered for API keys, yet a 401 must carry a challenge (RFC 9110, 15.5.2).
    fn challenges(&self, _error: &AuthError) -> Vec<HeaderValue> {
        HeaderValue::try_from(format!("ApiKey header=\"{}\"", self.header)).into_iter().collect()
    }
}

/// A repeated header is refused, since a proxy in front may have looked at the other one.
fn sole<'a>(head: &'a Parts, name: &HeaderName) -> Result<&'a [u8], AuthError> {
    let mut values = head.headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (None, _) => Err(AuthError::Missing),
        (Some(value), None) => Ok(value.as_bytes()),
        (Some(_), Some(_)) => Err(AuthError::Invalid("their header is repeated")),
    }
}

pub(super) fn bearer_token(head: &Parts) -> Result<&[u8], AuthError> {
    const PREFIX: &[u8] = b"Bearer ";
    match sole(head, &AUTHORIZATION)?.split_at_checked(PREFIX.len()) {
        Some((prefix, token)) if prefix.eq_ignore_ascii_case(PREFIX) => Ok(token.trim_ascii()),
        _ => Err(AuthError::Missing),
    }
}

pub(super) fn bearing(caller: Caller, token: &[u8]) -> Caller {
    caller.with_subject_token(&String::from_utf8_lossy(token))
}

/// RFC 6750, section 3: a request that had no credentials gets no error code.
pub(super) fn bearer_challenge(error: &AuthError) -> HeaderValue {
    HeaderValue::from_static(match error {
        AuthError::Missing => "Bearer realm=\"a2a\"",
        _ => "Bearer realm=\"a2a\", error=\"invalid_token\"",
    })
}

/// The `WWW-Authenticate` value of a 403 for a bearer token that lacks a scope (RFC 6750, 3.1).
///
/// `scopes` lists all that the operation requires, separated by spaces. The attribute `scope` is
/// omitted if they contain a character that section 3 does not allow in it.
pub fn build_scope_challenge(scopes: &str) -> HeaderValue {
    const CHALLENGE: &str = "Bearer realm=\"a2a\", error=\"insufficient_scope\"";
    let is_valid =
        scopes.bytes().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~'));
    let with_scope = is_valid.then(|| format!("{CHALLENGE}, scope=\"{scopes}\"").try_into().ok());
    with_scope.flatten().unwrap_or(HeaderValue::from_static(CHALLENGE))
}
