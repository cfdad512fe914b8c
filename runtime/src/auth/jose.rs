//! Checking a JWS (RFC 7515) against a JWK set (RFC 7517), for access tokens and cards alike.

use aws_lc_rs::signature::{self as algorithms, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

pub(crate) fn decode(text: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

/// It must be an object, though serde would read a struct from a list too.
pub(crate) fn decode_json<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> Option<T> {
    let json = decode(text).filter(|json| json.trim_ascii_start().starts_with(b"{"))?;
    serde_json::from_slice(&json).ok()
}

/// A protected header. Keys that it names or embeds (`jku`, `jwk`, `x5u`) are never trusted.
#[derive(Debug, Default, Deserialize, Serialize)]
pub(crate) struct Header {
    pub alg: String,
    pub typ: Option<String>,
    pub kid: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub jku: Option<String>,
    /// Ours: the signature is of a card from which values were stripped.
    #[serde(default, rename = "a2aStripped", skip_serializing_if = "std::ops::Not::not")]
    pub stripped: bool,
    /// Extensions that must be understood, of which we know none.
    #[serde(skip_serializing)]
    pub crit: Option<IgnoredAny>,
}

/// Why a signature was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    UnknownKey,
    BadSignature,
}

/// The public keys of a JWK set that can check a signature.
#[derive(Clone, Debug)]
pub(crate) struct KeySet(Vec<Key>);

impl KeySet {
    /// Keys of other kinds and uses are passed over, as RFC 7517, section 5 asks.
    pub fn from_jwks(json: &[u8]) -> Result<Self, &'static str> {
        #[derive(Deserialize)]
        struct Jwks {
            keys: Vec<serde_json::Value>,
        }
        let Jwks { keys } = serde_json::from_slice(super::without_bom(json))
            .map_err(|_| "it is not a JSON object with a list of `keys`")?;
        let keys: Vec<_> =
            keys.iter().filter_map(|jwk| Jwk::deserialize(jwk).ok()?.key()).collect();
        if keys.is_empty() {
            return Err("it has no P-256, P-384, Ed25519 or RSA key for signatures");
        }
        Ok(Self(keys))
    }

    /// Checks a signature of `input`, which is `BASE64URL(header).BASE64URL(payload)`.
    pub fn verify(&self, header: &Header, input: &[u8], signature: &[u8]) -> Result<(), Refusal> {
        let named = |key: &&Key| header.kid.is_none() || key.id == header.kid;
        let mut keys = self.0.iter().filter(named).peekable();
        keys.peek().ok_or(Refusal::UnknownKey)?;
        let good = header.crit.is_none() && keys.any(|key| key.made(&header.alg, input, signature));
        good.then_some(()).ok_or(Refusal::BadSignature)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Jwk {
    kty: String,
    kid: Option<String>,
    alg: Option<String>,
    #[serde(rename = "use")]
    purpose: Option<String>,
    key_ops: Option<Vec<String>>,
    crv: String,
    x: String,
    y: String,
    n: String,
    e: String,
}

impl Jwk {
    fn key(self) -> Option<Key> {
        if self.purpose.is_some_and(|purpose| purpose != "sig")
            || self.key_ops.is_some_and(|operations| !operations.iter().any(|op| op == "verify"))
        {
            return None;
        }
        let bytes = |text: &str| decode(text.trim_end_matches('=')).filter(|it| !it.is_empty());
        // Some issuers write a sign byte, which the library refuses.
        let number = |text| Some(bytes(text)?.into_iter().skip_while(|&byte| byte == 0).collect());
        let point = || Some([vec![UNCOMPRESSED], bytes(&self.x)?, bytes(&self.y)?].concat());
        let public = match (&*self.kty, &*self.crv) {
            ("EC", "P-256") => Public::P256(point()?),
            ("EC", "P-384") => Public::P384(point()?),
            ("OKP", "Ed25519") => Public::Ed25519(bytes(&self.x)?),
            ("RSA", _) => {
                Public::Rsa(RsaPublicKeyComponents { n: number(&self.n)?, e: number(&self.e)? })
            }
            _ => return None,
        };
        Some(Key { id: self.kid, algorithm: self.alg, public })
    }
}

/// The first byte of a curve point that has both coordinates (SEC 1, 2.3.3).
const UNCOMPRESSED: u8 = 4;

#[derive(Clone, Debug)]
struct Key {
    id: Option<String>,
    algorithm: Option<String>,
    public: Public,
}

#[derive(Clone, Debug)]
enum Public {
    P256(Vec<u8>),
    P384(Vec<u8>),
    Ed25519(Vec<u8>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
}

impl Key {
    /// The key decides which algorithms are possible, so `none` and HMAC never are.
    fn made(&self, algorithm: &str, input: &[u8], signature: &[u8]) -> bool {
        if self.algorithm.as_ref().is_some_and(|only| only != algorithm) {
            return false;
        }
        let curve =
            |curve, key| UnparsedPublicKey::new(curve, key).verify(input, signature).is_ok();
        match (&self.public, algorithm) {
            (Public::P256(key), "ES256") => curve(&algorithms::ECDSA_P256_SHA256_FIXED, key),
            (Public::P384(key), "ES384") => curve(&algorithms::ECDSA_P384_SHA384_FIXED, key),
            (Public::Ed25519(key), "EdDSA" | "Ed25519") => curve(&algorithms::ED25519, key),
            (Public::Rsa(key), _) => {
                let padding = match algorithm {
                    "RS256" => &algorithms::RSA_PKCS1_2048_8192_SHA256,
                    "RS384" => &algorithms::RSA_PKCS1_2048_8192_SHA384,
                    "RS512" => &algorithms::RSA_PKCS1_2048_8192_SHA512,
                    "PS256" => &algorithms::RSA_PSS_2048_8192_SHA256,
                    "PS384" => &algorithms::RSA_PSS_2048_8192_SHA384,
                    "PS512" => &algorithms::RSA_PSS_2048_8192_SHA512,
                    _ => return false,
                };
                key.verify(padding, input, signature).is_ok()
            }
            _ => false,
        }
    }
}
