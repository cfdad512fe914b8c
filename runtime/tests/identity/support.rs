use a2a_forge_runtime::auth::{AuthError, Authenticator, Caller};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::request::Parts;
use serde_json::{Value, json};

pub fn head(headers: &[(&str, &str)]) -> Parts {
    let request = headers.iter().fold(http::Request::builder(), |it, (k, v)| it.header(*k, *v));
    request.body(()).unwrap().into_parts().0
}

pub async fn bearer(auth: &impl Authenticator, token: &str) -> Result<Caller, AuthError> {
    auth.authenticate(&head(&[("authorization", &format!("Bearer {token}"))])).await
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(text: &str) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(text).unwrap()
}

/// A signer that shares no code with the product.
pub struct Key {
    pub id: &'static str,
    pair: EcdsaKeyPair,
}

impl Key {
    pub fn new(id: &'static str) -> Self {
        Self { id, pair: EcdsaKeyPair::generate(&ES256).unwrap() }
    }

    pub fn jwk(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        json!({ "kty": "EC", "crv": "P-256", "kid": self.id, "x": encode(x), "y": encode(y) })
    }

    /// A compact JWS, whose header is the usual one with `changes`.
    pub fn sign(&self, changes: Value, payload: &str) -> String {
        let header = changed(json!({ "alg": "ES256", "kid": self.id }), changes);
        let input = format!("{}.{}", encode(header.to_string()), encode(payload));
        let signature = self.pair.sign(&SystemRandom::new(), input.as_bytes()).unwrap();
        format!("{input}.{}", encode(signature))
    }
}

/// Sets the members of `changes`, and removes those that are null.
pub fn changed(mut value: Value, changes: Value) -> Value {
    let members = value.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, member| !member.is_null());
    value
}
