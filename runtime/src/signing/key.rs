//! Private keys.

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, Ed25519KeyPair, KeyPair,
    RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{SigningError, encode};
use crate::auth::without_bom;

/// The `Debug` of each shows only the public half.
#[derive(Debug)]
pub(super) enum PrivateKey {
    P256(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
    Rsa(RsaKeyPair),
}

impl PrivateKey {
    pub fn from_pem(pem: &[u8]) -> Result<Self, SigningError> {
        let key = match PrivateKeyDer::from_pem_slice(without_bom(pem)) {
            Ok(PrivateKeyDer::Pkcs8(der)) => Self::from_pkcs8(der.secret_pkcs8_der()),
            Ok(PrivateKeyDer::Sec1(der)) => {
                EcdsaKeyPair::from_private_key_der(&ES256, der.secret_sec1_der())
                    .ok()
                    .map(Self::P256)
            }
            Ok(PrivateKeyDer::Pkcs1(der)) => {
                RsaKeyPair::from_der(der.secret_pkcs1_der()).ok().map(Self::Rsa)
            }
            _ => return Err(SigningError::NoPrivateKey),
        };
        key.ok_or(SigningError::UnsupportedKey)
    }

    pub fn generate() -> Option<Self> {
        EcdsaKeyPair::generate(&ES256).ok().map(Self::P256)
    }

    fn from_pkcs8(der: &[u8]) -> Option<Self> {
        (EcdsaKeyPair::from_pkcs8(&ES256, der).map(Self::P256))
            .or_else(|_| Ed25519KeyPair::from_pkcs8(der).map(Self::Ed25519))
            .or_else(|_| RsaKeyPair::from_pkcs8(der).map(Self::Rsa))
            .ok()
    }

    pub fn algorithm(&self) -> &'static str {
        match self {
            Self::P256(_) => "ES256",
            Self::Ed25519(_) => "EdDSA",
            Self::Rsa(_) => "RS256",
        }
    }

    pub fn sign(&self, input: &[u8]) -> Result<String, Unspecified> {
        Ok(match self {
            Self::P256(key) => encode(key.sign(&SystemRandom::new(), input)?),
            Self::Ed25519(key) => encode(key.sign(input)),
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public_modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), input, &mut signature)?;
                encode(signature)
            }
        })
    }

    pub fn public_jwk(&self) -> Value {
        match self {
            Self::P256(key) => {
                let (x, y) = key.public_key().as_ref()[1..].split_at(32);
                json!({ "kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y) })
            }
            Self::Ed25519(key) => {
                json!({ "kty": "OKP", "crv": "Ed25519", "x": encode(key.public_key()) })
            }
            Self::Rsa(key) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
                json!({ "kty": "RSA", "n": encode(n), "e": encode(e) })
            }
        }
    }
}
