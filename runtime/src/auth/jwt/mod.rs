//! Access tokens from an OpenID Connect provider or an OAuth authorization server.

mod issuer;
mod metadata;
mod token;

use std::sync::Arc;

use a2a_forge::Map;
use a2a_forge::v1::SecurityScheme;
use http::HeaderValue;
use http::request::Parts;

pub use self::issuer::DiscoveryError;
use self::issuer::{Issuer, Keys};
use self::token::{Grant, Token};
use super::authenticator::Verdict;
use super::headers::{bearer_challenge, bearer_token, bearing};
use super::jose::Refusal;
use super::tokens::digest;
use super::{AuthError, Authentication, Authenticator};

/// How many checked tokens are remembered, to spare a signature check on every request.
const REMEMBERED: usize = 10_000;

/// Accepts JWT access tokens that an OpenID Connect or OAuth (RFC 8414) issuer made for this agent.
///
/// The principal is `ISSUER#SUBJECT`, so that no other issuer or token file can claim it by
/// accident. Scopes come from the claim `scope` or `scp`.
#[derive(Clone)]
pub struct Jwt {
    issuer: Arc<Issuer>,
    audience: String,
}

impl Jwt {
    /// Fetches the keys of `issuer`, which is spelled exactly as in the claim `iss`.
    ///
    /// `audience` names this agent at the provider. Tokens for any other audience are refused.
    pub async fn discover(issuer: &str, audience: &str) -> Result<Self, DiscoveryError> {
        Ok(Self { issuer: Arc::new(Issuer::discover(issuer).await?), audience: audience.into() })
    }

    fn check<'a>(&'a self, text: &'a [u8]) -> Result<Authentication<'a>, AuthError> {
        let keys = self.issuer.keys();
        let remembered =
            |keys: &Arc<Keys>| keys.grants.lock().get(&digest(text)).map(Grant::caller);
        if let Some(verdict) = keys.as_ref().and_then(remembered) {
            return Ok(Authentication::ready(verdict.map(|caller| bearing(caller, text))));
        }
        let token = Token::parse(text, self.issuer.name())?;
        let refusal = match keys.map(|keys| self.admit(&token, &keys)) {
            Some(Ok(verdict)) => return Ok(Authentication::ready(verdict)),
            Some(Err(refusal)) => refusal,
            None => Refusal::UnknownKey,
        };
        // The issuer may have rotated its keys.
        Ok(Authentication::later(async move {
            match self.issuer.refresh().await {
                Some(keys) => self.admit(&token, &keys).map_err(explain)?,
                None if refusal == Refusal::UnknownKey => Err(AuthError::Unavailable),
                None => Err(explain(refusal)),
            }
        }))
    }

    fn admit(&self, token: &Token<'_>, keys: &Keys) -> Result<Verdict, Refusal> {
        token.verify(&keys.set)?;
        Ok(token.grant(&self.audience).and_then(|grant| {
            let verdict = grant.caller().map(|caller| bearing(caller, token.text));
            let mut grants = keys.grants.lock();
            if grants.len() == REMEMBERED {
                grants.clear();
            }
            grants.insert(digest(token.text), grant);
            verdict
        }))
    }
}

fn explain(refusal: Refusal) -> AuthError {
    AuthError::Invalid(match refusal {
        Refusal::UnknownKey => "the token is signed with a key that its issuer does not publish",
        Refusal::BadSignature => "the token's signature is wrong",
    })
}

impl Authenticator for Jwt {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        let checked = bearer_token(head).and_then(|text| self.check(text));
        checked.unwrap_or_else(|error| Authentication::ready(Err(error)))
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        [self.issuer.scheme.clone()].into()
    }

    fn challenges(&self, error: &AuthError) -> Vec<HeaderValue> {
        vec![bearer_challenge(error)]
    }
}

impl std::fmt::Debug for Jwt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Jwt").field(&self.issuer.name()).field(&self.audience).finish()
    }
}
