//! Sockets that record what they get, and issuers of tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// The bearer tokens of Alice and Bob at a bridge.
pub const ALICE: &str = "inbound-secret-of-alice";
pub const BOB: &str = "inbound-secret-of-bob";

#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

/// Every request that a server has had.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<Seen>>>);

impl Log {
    pub fn record(&self, router: Router) -> Router {
        let log = self.clone();
        router.layer(from_fn(move |request: Request, next: Next| {
            let log = log.clone();
            async move {
                let (head, body) = request.into_parts();
                let bytes = to_bytes(body, usize::MAX).await.unwrap();
                let (uri, body) = (head.uri.to_string(), String::from_utf8_lossy(&bytes).into());
                log.0.lock().push(Seen { uri, headers: head.headers.clone(), body });
                next.run(Request::from_parts(head, Body::from(bytes))).await
            }
        }))
    }

    pub fn all(&self) -> Vec<Seen> {
        self.0.lock().clone()
    }

    /// The JSON-RPC requests whose method begins so.
    pub fn calls(&self, method: &str) -> Vec<Seen> {
        let fits =
            |seen: &Seen| seen.json()["method"].as_str().is_some_and(|it| it.starts_with(method));
        self.all().into_iter().filter(fits).collect()
    }

    /// The whole of each request, even what a header marks as sensitive.
    pub fn text(&self) -> String {
        let all = self.all();
        let values =
            all.iter().flat_map(|seen| seen.headers.values()).map(|it| it.to_str().unwrap());
        values.chain(all.iter().flat_map(|seen| [&*seen.uri, &seen.body])).collect()
    }
}

/// Serves what `make` makes of its own URL, until the test ends.
pub async fn serve(make: impl FnOnce(&str) -> Router) -> (String, Log) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), Log::default());
    tokio::spawn(axum::serve(listener, log.record(make(&url))).into_future());
    (url, log)
}

pub fn form(body: &str) -> HashMap<String, String> {
    form_urlencoded::parse(body.as_bytes()).into_owned().collect()
}

/// A token endpoint that gives `exchanged-alice` for [`ALICE`], and so on.
pub async fn issuer() -> (String, Log) {
    let issue = async |body: String| match form(&body)["subject_token"]
        .strip_prefix("inbound-secret-of-")
    {
        Some(name) => {
            let token =
                json!({"access_token": format!("exchanged-{name}"), "token_type": "Bearer"});
            (StatusCode::OK, token.to_string())
        }
        None => (StatusCode::BAD_REQUEST, json!({"error": "invalid_grant"}).to_string()),
    };
    serve(|_| Router::new().route("/", post(issue))).await
}

/// The URL of an OpenID Connect provider, and what makes a JWT of it from some claims.
pub async fn provider() -> (String, impl Fn(Value) -> String) {
    let (random, encode) = (SystemRandom::new(), |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes));
    let pair = EcdsaKeyPair::generate(&ES256).unwrap();
    let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
    let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y)}]});
    let (url, _) = serve(|url| {
        let configuration = json!({"issuer": url, "jwks_uri": format!("{url}/keys")});
        Router::new().route("/keys", get(keys.to_string())).fallback(get(configuration.to_string()))
    })
    .await;
    let issuer = url.clone();
    (url, move |mut claims: Value| {
        (claims["iss"], claims["exp"]) = (issuer.as_str().into(), u32::MAX.into());
        let texts = [json!({"alg": "ES256"}), claims].map(|it| encode(it.to_string().as_bytes()));
        let signed = texts.join(".");
        format!("{signed}.{}", encode(pair.sign(&random, signed.as_bytes()).unwrap().as_ref()))
    })
}

pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let probing = async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(30), probing).await.expect("it never happened")
}
