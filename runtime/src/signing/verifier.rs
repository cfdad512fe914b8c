use a2a_forge::v1::{AgentCard, AgentCardSignature};

use super::payload::Payload;
use crate::auth::jose::{self, Header, KeySet, Refusal};

/// Each signature costs a pass over the card, and a card's author chooses how many there are.
const MAX_SIGNATURES: usize = 32;

/// Checks that a card was signed with a key that you trust. It never fetches a key.
#[derive(Clone, Debug)]
pub struct CardVerifier {
    keys: KeySet,
    accept_stripped: bool,
}

impl CardVerifier {
    /// Trusts the keys of this JWK set, for any card that it is asked about.
    pub fn from_jwks(json: impl AsRef<[u8]>) -> Result<Self, VerifyError> {
        let keys = KeySet::from_jwks(json.as_ref()).map_err(VerifyError::UnusableKeys)?;
        Ok(Self { keys, accept_stripped: false })
    }

    /// Also accepts a signature that leaves out security requirements with no scopes, other empty
    /// values about security, or fields that A2A does not define.
    ///
    /// The Python and JavaScript SDKs sign so. Anyone can then add or remove those values unseen.
    #[must_use]
    pub fn accept_stripped(self) -> Self {
        Self { accept_stripped: true, ..self }
    }

    /// Succeeds if any one signature is good.
    pub fn verify(&self, card: &AgentCard) -> Result<(), VerifyError> {
        let exact = Payload::exact(card)?;
        let stripped = exact.clone().stripped();
        let bare = exact.clone().without_unknown_fields(card).stripped();
        let forms = [
            (exact.encode()?, true),
            (stripped.encode()?, stripped.has_security_of(&exact)),
            (bare.encode()?, false),
        ];
        self.check(&card.signatures, &forms)
    }

    /// Each form is a payload, and whether it covers all that matters.
    pub(super) fn check(
        &self,
        signatures: &[AgentCardSignature],
        forms: &[(String, bool)],
    ) -> Result<(), VerifyError> {
        match signatures.len() {
            0 => return Err(VerifyError::Unsigned),
            1..=MAX_SIGNATURES => {}
            _ => return Err(VerifyError::TooManySignatures),
        }
        let signatures: Vec<_> = signatures.iter().filter_map(Signature::decode).collect();
        let mut error = VerifyError::UnknownKey;
        for &(ref payload, complete) in forms {
            for Signature { protected, header, bytes } in &signatures {
                let input = format!("{protected}.{payload}");
                match self.keys.verify(header, input.as_bytes(), bytes) {
                    // A card that was cut down to what a stripped signature covers looks
                    // complete. Only the mark in the header gives that away.
                    Ok(()) if self.accept_stripped || (complete && !header.stripped) => {
                        return Ok(());
                    }
                    Ok(()) => error = VerifyError::Stripped,
                    Err(Refusal::BadSignature) if matches!(error, VerifyError::UnknownKey) => {
                        error = VerifyError::BadSignature;
                    }
                    Err(_) => {}
                }
            }
        }
        Err(if signatures.is_empty() { VerifyError::BadSignature } else { error })
    }
}

struct Signature<'a> {
    protected: &'a str,
    header: Header,
    bytes: Vec<u8>,
}

impl<'a> Signature<'a> {
    fn decode(signature: &'a AgentCardSignature) -> Option<Self> {
        Some(Self {
            protected: &signature.protected,
            header: jose::decode_json(&signature.protected)?,
            bytes: jose::decode(&signature.signature)?,
        })
    }
}

/// Why a card, or the keys to check it with, cannot be trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The trusted keys could not be read.
    #[error("cannot use the JWK set: {0}")]
    UnusableKeys(&'static str),
    /// The card has no signature.
    #[error("the card is not signed")]
    Unsigned,
    /// The card has more signatures than any rotation of keys needs.
    #[error("the card has more than {MAX_SIGNATURES} signatures")]
    TooManySignatures,
    /// No signature names a trusted key.
    #[error("the card is not signed with a trusted key")]
    UnknownKey,
    /// The card was changed, or the signature is forged or malformed.
    #[error("the card does not match its signature")]
    BadSignature,
    /// Only [`CardVerifier::accept_stripped`] would accept the card.
    #[error(
        "the card's signature leaves out empty security values or unknown fields, as those of the \
         Python and JavaScript SDKs do; `accept_stripped` allows that"
    )]
    Stripped,
    /// The card has a value that RFC 8785 cannot write, such as `1e999` or a repeated key.
    #[error("the card has no canonical form: {0}")]
    NotCanonical(#[from] serde_json::Error),
}
