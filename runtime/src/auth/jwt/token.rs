//! One token, and the rules for its claims (RFC 7519, RFC 8725).

use std::time::SystemTime;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::auth::authenticator::Verdict;
use crate::auth::jose::{self, Header, KeySet, Refusal};
use crate::auth::{AuthError, Caller};

const MAX_BYTES: usize = 16 * 1024;

/// How far, in seconds, the issuer's clock may be from ours.
const LEEWAY: f64 = 60.0;

/// A token whose signature has not been checked.
pub(super) struct Token<'a> {
    pub text: &'a [u8],
    signed: &'a [u8],
    header: Header,
    claims: Claims,
    signature: Vec<u8>,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    sub: Option<String>,
    aud: Option<OneOrMany>,
    exp: Option<f64>,
    nbf: Option<f64>,
    scope: Option<OneOrMany>,
    scp: Option<OneOrMany>,
    cnf: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl<'a> Token<'a> {
    /// Anything but a JWT that names this issuer is unknown, and costs no fetch.
    pub fn parse(text: &'a [u8], issuer: &str) -> Result<Self, AuthError> {
        if text.len() > MAX_BYTES {
            return Err(AuthError::Invalid("the token is longer than 16 KiB"));
        }
        Self::split(text).filter(|token| token.claims.iss == issuer).ok_or(AuthError::Unknown)
    }

    fn split(text: &'a [u8]) -> Option<Self> {
        let [header, claims, signature] = text.split(|&byte| byte == b'.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            text,
            signed: &text[..header.len() + 1 + claims.len()],
            header: jose::decode_json(header)?,
            claims: jose::decode_json(claims)?,
            signature: jose::decode(signature)?,
        })
    }

    pub fn verify(&self, keys: &KeySet) -> Result<(), Refusal> {
        keys.verify(&self.header, self.signed, &self.signature)
    }

    /// What the token allows, once its signature is known to be good.
    pub fn grant(&self, audience: &str) -> Result<Grant, AuthError> {
        let Claims { iss, sub, aud, exp, nbf, scope, scp, cnf } = &self.claims;
        let kind = self.header.typ.as_deref().unwrap_or_default().to_ascii_lowercase();
        if kind.ends_with("+jwt") && kind.trim_start_matches("application/") != "at+jwt" {
            return Err(AuthError::Invalid("the token is not an access token"));
        }
        if cnf.is_some() {
            return Err(AuthError::Invalid("the token is bound to a key, not a bearer token"));
        }
        if !aud.iter().flat_map(OneOrMany::all).any(|named| named == audience) {
            return Err(AuthError::Invalid("the token is for another audience"));
        }
        let subject = sub.as_ref().filter(|subject| !subject.is_empty());
        let subject = subject.ok_or(AuthError::Invalid("the token has no subject"))?;
        let scopes = scope.iter().chain(scp).flat_map(OneOrMany::all);
        Ok(Grant {
            caller: Caller::new(format!("{iss}#{subject}"))
                .with_scopes(scopes.flat_map(|list| list.split_ascii_whitespace())),
            from: nbf.unwrap_or_default() - LEEWAY,
            until: exp.ok_or(AuthError::Invalid("the token has no expiry"))? + LEEWAY,
        })
    }
}

/// A caller, for a span of Unix time.
pub(super) struct Grant {
    caller: Caller,
    from: f64,
    until: f64,
}

impl Grant {
    pub fn caller(&self) -> Verdict {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_err(|_| AuthError::Unavailable)?;
        match now.as_secs_f64() {
            now if now >= self.until => Err(AuthError::Invalid("the token has expired")),
            now if now < self.from => Err(AuthError::Invalid("the token is not valid yet")),
            _ => Ok(self.caller.clone()),
        }
    }
}
