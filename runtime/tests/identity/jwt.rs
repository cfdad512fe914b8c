use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2a_forge_runtime::auth::{AuthError, Authenticator, Bearer, Caller, Jwt, Tokens};
use axum::routing::get;
use futures_util::FutureExt;
use futures_util::future::join_all;
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{Key, bearer, changed, encode};

/// An identity provider on loopback.
struct Provider {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    configuration: Value,
    status: StatusCode,
    jwks: String,
    fetches: usize,
}

impl Provider {
    async fn start(key: &Key) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let configuration = json!({ "issuer": url, "jwks_uri": format!("{url}/keys") });
        let state = Arc::new(Mutex::new(State { configuration, ..Default::default() }));
        let (first, second) = (state.clone(), state.clone());
        let configuration = async move || first.lock().configuration.to_string();
        let keys = async move || {
            let mut state = second.lock();
            state.fetches += 1;
            (state.status, [("location", "/keys")], state.jwks.clone())
        };
        let routes = axum::Router::new()
            .route("/.well-known/openid-configuration", get(configuration))
            .route("/keys", get(keys));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let provider = Self { url, state };
        provider.publish(json!([key.jwk()]));
        provider
    }

    fn publish(&self, keys: Value) {
        self.state.lock().jwks = json!({ "keys": keys }).to_string();
    }

    async fn discover(&self) -> Jwt {
        Jwt::discover(&self.url, "agent").await.unwrap()
    }

    fn claims(&self, changes: Value) -> String {
        let usual =
            json!({ "iss": self.url, "sub": "alice", "aud": "agent", "exp": now() + 600.0 });
        changed(usual, changes).to_string()
    }

    fn token(&self, key: &Key) -> String {
        key.sign(json!({}), &self.claims(json!({})))
    }

    fn alice(&self) -> Caller {
        Caller::new(format!("{}#alice", self.url))
    }
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[track_caller]
fn assert_refused(verdict: Result<Caller, AuthError>, reason: &str) {
    let error = verdict.expect_err(reason).to_string();
    assert!(error.contains(reason), "{error:?} should say {reason:?}");
}

#[tokio::test]
async fn claims_give_the_principal_and_scopes() {
    let key = Key::new("a");
    let provider = Provider::start(&key).await;
    let jwt = provider.discover().await;
    for claims in [
        json!({ "scope": "read write" }),
        json!({ "scp": ["read", "write"], "aud": ["other", "agent"] }),
        json!({ "scp": "read write", "nbf": now() + 30.0, "exp": now() - 30.0 }),
    ] {
        let token = key.sign(json!({ "typ": "at+JWT", "kid": null }), &provider.claims(claims));
        assert_eq!(bearer(&jwt, &token).await, Ok(provider.alice().with_scopes(["read", "write"])));
    }
    let token = key.sign(json!({}), &provider.claims(json!({})));
    // The second time it is remembered, and not checked again.
    for _ in 0..2 {
        let caller = bearer(&jwt, &token).await.unwrap();
        assert!(caller.subject_token() == Some(&token) && !format!("{caller:?}").contains(&token));
    }
    let url = format!("{}/.well-known/openid-configuration", provider.url);
    let scheme = json!({ "openIdConnectSecurityScheme": { "openIdConnectUrl": url } });
    assert_eq!(json!(jwt.schemes().get("oidc")), scheme);
}

#[tokio::test]
async fn each_broken_rule_is_refused_by_name() {
    let (key, stranger) = (Key::new("a"), Key::new("a"));
    let provider = Provider::start(&key).await;
    let jwt = provider.discover().await;
    for (claims, reason) in [
        (json!({ "iss": format!("{}/", provider.url) }), "not known"),
        (json!({ "aud": "agent2" }), "another audience"),
        (json!({ "aud": null }), "another audience"),
        (json!({ "exp": now() - 90.0 }), "expired"),
        (json!({ "exp": null }), "no expiry"),
        (json!({ "nbf": now() + 90.0 }), "not valid yet"),
        (json!({ "sub": "" }), "no subject"),
        (json!({ "cnf": { "jkt": "x" } }), "bound to a key"),
        (json!({ "padding": "x".repeat(16 * 1024) }), "longer than"),
    ] {
        let token = key.sign(json!({}), &provider.claims(claims));
        // The second answer may come from memory.
        assert_refused(bearer(&jwt, &token).await, reason);
        assert_refused(bearer(&jwt, &token).await, reason);
    }
    let claims = provider.claims(json!({}));
    let listed = json!([provider.url, "alice", "agent", now() + 600.0, null, null, null, null]);
    for (token, reason) in [
        (key.sign(json!({}), &listed.to_string()), "not known"),
        (key.sign(json!({ "typ": "logout+jwt" }), &claims), "not an access token"),
        (key.sign(json!({ "crit": ["b64"] }), &claims), "signature"),
        (key.sign(json!({ "alg": "HS256" }), &claims), "signature"),
        (key.sign(json!({ "kid": "b" }), &claims), "does not publish"),
        (stranger.sign(json!({ "jwk": stranger.jwk() }), &claims), "signature"),
        (format!("{}.{}.", encode(r#"{"alg":"none"}"#), encode(&claims)), "signature"),
    ] {
        assert_refused(bearer(&jwt, &token).await, reason);
    }
}

#[tokio::test]
async fn no_change_to_a_token_is_accepted() {
    let key = Key::new("a");
    let provider = Provider::start(&key).await;
    let (jwt, token) = (provider.discover().await, provider.token(&key));
    assert!(bearer(&jwt, &token).await.is_ok());
    let mut random = fastrand::Rng::with_seed(5);
    for at in 0..token.len() {
        let mut other = token.clone();
        other.replace_range(at..=at, &random.char('!'..='~').to_string());
        assert_eq!(bearer(&jwt, &other).await.is_ok(), other == token, "{other}");
        assert!(bearer(&jwt, &token[..at]).await.is_err());
    }
}

#[tokio::test]
async fn a_remembered_token_still_expires() {
    let key = Key::new("a");
    let provider = Provider::start(&key).await;
    let jwt = provider.discover().await;
    let end = now() + 2.0;
    let token = key.sign(json!({}), &provider.claims(json!({ "exp": end - 60.0 })));
    assert!(bearer(&jwt, &token).await.is_ok() || now() >= end);
    tokio::time::sleep(Duration::from_millis(2050)).await;
    assert_refused(bearer(&jwt, &token).await, "expired");
}

#[tokio::test]
async fn a_new_key_costs_one_fetch_however_many_ask() {
    let (old, new, stranger) = (Key::new("old"), Key::new("new"), Key::new("stranger"));
    let provider = Provider::start(&old).await;
    let jwt = provider.discover().await;
    let [old_token, new_token, strange] = [&old, &new, &stranger].map(|key| provider.token(key));
    assert!(bearer(&jwt, &old_token).await.is_ok());

    provider.publish(json!([{ "kty": "oct", "k": "AA" }, 7, new.jwk()]));
    skip(10).await;
    // The request that starts the fetch leaves at once.
    assert!(bearer(&jwt, &strange).now_or_never().is_none());
    for verdict in join_all((0..20).map(|_| bearer(&jwt, &new_token))).await {
        assert_eq!(verdict, Ok(provider.alice()));
    }
    for token in [&old_token, &strange, &strange] {
        assert_refused(bearer(&jwt, token).await, "does not publish");
    }
    assert_eq!(provider.state.lock().fetches, 2);
}

#[tokio::test]
async fn a_withdrawn_key_stops_working_unprompted() {
    let key = Key::new("a");
    let provider = Provider::start(&key).await;
    let (jwt, token) = (provider.discover().await, provider.token(&key));
    provider.publish(json!([Key::new("b").jwk()]));
    skip(300).await;
    let refused = async {
        while bearer(&jwt, &token).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), refused).await.unwrap();
}

#[tokio::test]
async fn an_outage_is_bridged_for_an_hour_and_is_never_the_callers_fault() {
    let key = Key::new("a");
    let provider = Provider::start(&key).await;
    let auth = provider.discover().await.or(Bearer::new(Tokens::new().grant("bob", "fixed")));
    let token = provider.token(&key);

    provider.state.lock().status = StatusCode::BAD_GATEWAY;
    skip(3000).await;
    assert_eq!(bearer(&auth, &provider.token(&Key::new("b"))).await, Err(AuthError::Unavailable));
    assert_eq!(bearer(&auth, &token).await, Ok(provider.alice()));
    skip(600).await;
    assert_eq!(bearer(&auth, &token).await, Err(AuthError::Unavailable));
    assert_eq!(bearer(&auth, "fixed").await, Ok("bob".into()));

    provider.state.lock().status = StatusCode::OK;
    skip(10).await;
    assert_eq!(bearer(&auth, &token).await, Ok(provider.alice()));
}

#[tokio::test]
async fn discovery_says_what_is_wrong() {
    let key = Key::new("a");
    let encrypting = json!({ "keys": [changed(key.jwk(), json!({ "use": "enc" }))] }).to_string();
    type Fault<'a> = &'a dyn Fn(&mut State);
    let faults: [(Fault, _); 6] = [
        (&|state| state.configuration["issuer"] = "other".into(), "calls itself"),
        (&|state| state.configuration["jwks_uri"] = "file:///keys".into(), "not an https URL"),
        (&|state| state.configuration = json!([]), "`jwks_uri`"),
        (&|state| state.status = StatusCode::FOUND, "302"),
        (&|state| state.jwks += &" ".repeat(1 << 20), "length limit"),
        (&|state| state.jwks = encrypting.clone(), "for signatures"),
    ];
    for (fault, reason) in faults {
        let provider = Provider::start(&key).await;
        fault(&mut provider.state.lock());
        let error = Jwt::discover(&provider.url, "agent").await.unwrap_err();
        let cause = std::error::Error::source(&error).map(ToString::to_string);
        assert!(format!("{error} {cause:?}").contains(reason), "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_provider_times_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let discovery = tokio::time::timeout(Duration::from_secs(5), Jwt::discover(&url, "agent"));
    assert!(discovery.await.unwrap().is_err());
}

/// Serves an issuer at `issuer_path` whose only metadata is at `metadata_path`, and returns its
/// origin. Any other path responds with `fallback_status` and HTML.
async fn serve_metadata(
    key: &Key,
    [issuer_path, metadata_path]: [&str; 2],
    members: Value,
    fallback_status: StatusCode,
) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let required =
        json!({ "issuer": format!("{origin}{issuer_path}"), "jwks_uri": format!("{origin}/keys") });
    let routes = axum::Router::new()
        .route(metadata_path, get(changed(required, members).to_string()))
        .route("/keys", get(json!({ "keys": [key.jwk()] }).to_string()))
        .fallback((fallback_status, "<html>"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

#[tokio::test]
async fn metadata_is_found_at_each_well_known_url() {
    let key = Key::new("a");
    for (paths, scheme_name) in [
        (["", "/.well-known/oauth-authorization-server"], "oauth2"),
        (["/", "/.well-known/oauth-authorization-server"], "oauth2"),
        (["/tenant", "/.well-known/oauth-authorization-server/tenant"], "oauth2"),
        (["/tenant/", "/.well-known/openid-configuration/tenant"], "oidc"),
        (["/tenant", "/tenant/.well-known/openid-configuration"], "oidc"),
    ] {
        for fallback_status in [StatusCode::NOT_FOUND, StatusCode::FOUND, StatusCode::OK] {
            let members = json!({
                "authorization_endpoint": "https://id.example/authorize",
                "token_endpoint": "https://id.example/token",
            });
            let issuer = serve_metadata(&key, paths, members, fallback_status).await + paths[0];
            let jwt = Jwt::discover(&issuer, "agent").await.unwrap();
            let claims = json!({ "iss": issuer, "sub": "a", "aud": "agent", "exp": now() + 600.0 });
            let caller = bearer(&jwt, &key.sign(json!({}), &claims.to_string())).await;
            assert_eq!(caller, Ok(Caller::new(format!("{issuer}#a"))));
            assert!(json!(jwt.schemes().get(scheme_name)).to_string().contains(paths[1]));
        }
    }
}

#[tokio::test]
async fn rfc_8414_metadata_becomes_a_valid_scheme_with_a_supported_flow() {
    let (key, paths) = (Key::new("a"), ["", "/.well-known/oauth-authorization-server"]);
    let endpoints = json!({
        "authorization_endpoint": "https://id.example/authorize",
        "token_endpoint": "https://id.example/token",
    });
    for (changes, expected) in [
        (json!({}), "authorizationCode"),
        (json!({ "grant_types_supported": ["client_credentials"] }), "clientCredentials"),
        (json!({ "grant_types_supported": ["implicit"] }), "httpAuthSecurityScheme"),
    ] {
        let members = changed(endpoints.clone(), changes);
        let issuer = serve_metadata(&key, paths, members, StatusCode::NOT_FOUND).await;
        let schemes = Jwt::discover(&issuer, "agent").await.unwrap().schemes();
        let scheme = schemes.values().next().unwrap();
        scheme.validate().unwrap();
        assert!(scheme.to_json_string().contains(expected), "{scheme:?}");
    }
}

#[tokio::test]
async fn rfc_8414_metadata_of_another_issuer_or_at_another_path_is_rejected() {
    let key = Key::new("a");
    for (metadata_path, expected) in [
        ("/.well-known/oauth-authorization-server", "calls itself"),
        ("/elsewhere", "oauth-authorization-server: the response status is 404"),
    ] {
        let members = json!({ "issuer": "https://other.example" });
        let issuer =
            serve_metadata(&key, ["", metadata_path], members, StatusCode::NOT_FOUND).await;
        let error = Jwt::discover(&issuer, "agent").await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
