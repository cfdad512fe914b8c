//! Signed agent cards: JWS over canonical JSON (A2A, section 8.4).

mod key;
#[cfg(feature = "legacy")]
mod legacy;
mod payload;
mod signer;
mod verifier;

pub use signer::{CardSigner, SigningError};
pub use verifier::{CardVerifier, VerifyError};

use base64::Engine;

fn encode(bytes: impl AsRef<[u8]>) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes)
}
