use std::sync::Arc;

use a2a_forge::v1::{AgentCard, AgentCardSignature};
use serde_json::json;

use super::encode;
use super::key::PrivateKey;
use super::payload::Payload;
use crate::auth::jose::Header;

/// Signs cards with one key. The kind of key decides between ES256, EdDSA and RS256.
#[derive(Clone, Debug)]
pub struct CardSigner {
    key: Arc<PrivateKey>,
    key_id: String,
    jwks_url: Option<String>,
}

impl CardSigner {
    /// Takes an unencrypted P-256, Ed25519 or RSA key. Verifiers look it up by `key_id`.
    pub fn from_pem(
        key_id: impl Into<String>,
        pem: impl AsRef<[u8]>,
    ) -> Result<Self, SigningError> {
        Ok(Self::new(key_id.into(), PrivateKey::from_pem(pem.as_ref())?))
    }

    /// Makes a P-256 key that is never stored, for tests and demonstrations.
    pub fn generate(key_id: impl Into<String>) -> Result<Self, SigningError> {
        Ok(Self::new(key_id.into(), PrivateKey::generate().ok_or(SigningError::NoRandomness)?))
    }

    fn new(key_id: String, key: PrivateKey) -> Self {
        Self { key: Arc::new(key), key_id, jwks_url: None }
    }

    /// Says in each signature (`jku`) where you publish [`jwks`](Self::jwks).
    #[must_use]
    pub fn jwks_url(self, url: impl Into<String>) -> Self {
        Self { jwks_url: Some(url.into()), ..self }
    }

    /// The public key as a JWK set, for those who verify.
    pub fn jwks(&self) -> String {
        let mut jwk = self.key.public_jwk();
        jwk["kid"] = self.key_id.as_str().into();
        jwk["alg"] = self.key.algorithm().into();
        jwk["use"] = "sig".into();
        json!({ "keys": [jwk] }).to_string()
    }

    /// Adds a signature, and one more for each SDK that would check other bytes than it should.
    ///
    /// Signatures of other keys stay. Any later change to the card breaks them all.
    pub fn sign(&self, card: &mut AgentCard) -> Result<(), SigningError> {
        let exact = Payload::exact(card)?;
        let mut signatures = vec![self.signature(&exact.encode()?, false)?];
        let stripped = exact.clone().without_unknown_fields(card).stripped();
        if stripped != exact {
            signatures.push(self.signature(&stripped.encode()?, true)?);
        }
        #[cfg(feature = "legacy")]
        if let Some(payload) = super::legacy::payload_of_dual(card) {
            signatures.push(self.signature(&payload, true)?);
        }
        card.signatures.append(&mut signatures);
        Ok(())
    }

    fn signature(&self, payload: &str, stripped: bool) -> Result<AgentCardSignature, SigningError> {
        let protected = encode(serde_json::to_vec(&Header {
            alg: self.key.algorithm().into(),
            typ: Some("JOSE".into()),
            kid: Some(self.key_id.clone()),
            jku: self.jwks_url.clone(),
            stripped,
            crit: None,
        })?);
        let input = format!("{protected}.{payload}");
        let signature = self.key.sign(input.as_bytes()).map_err(|_| SigningError::NoRandomness)?;
        Ok(AgentCardSignature { protected, signature, ..Default::default() })
    }
}

/// Why a key or a card was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SigningError {
    /// The text has no private key, or a broken or encrypted one.
    #[error("expected an unencrypted private key in PEM (`BEGIN PRIVATE KEY`)")]
    NoPrivateKey,
    /// The key is of another kind or size.
    #[error("the key is not P-256, Ed25519, or RSA of 2048 to 8192 bits")]
    UnsupportedKey,
    /// The card has a value that RFC 8785 cannot write, such as `1e999` or a repeated key.
    #[error("the card has no canonical form: {0}")]
    NotCanonical(#[from] serde_json::Error),
    /// The system's random number generator failed.
    #[error("the system gave no random numbers")]
    NoRandomness,
}
