//! RFC 8693.

use std::fs;

use a2a_forge_bridges::exchange::{ExchangeError, TokenExchange};
use a2a_forge_runtime::auth::Caller;
use axum::Router;
use axum::routing::post;
use futures_util::future::join_all;
use http::StatusCode;
use serde_json::json;

use crate::support::{ALICE, form, issuer, serve};

fn alice(token: &str) -> Caller {
    Caller::new("alice").with_subject_token(token)
}

#[tokio::test]
async fn the_request_is_that_of_the_rfc_and_calls_at_once_share_it() {
    let (url, log) = issuer().await;
    let exchange = TokenExchange::new(&url).unwrap().client("a b", "c:d");
    let (caller, scopes) = (alice(ALICE), ["read".to_owned(), "write".to_owned()]);
    for token in
        join_all((0..10).map(|_| exchange.token(&caller, "https://a.example", &scopes))).await
    {
        assert_eq!(token.unwrap().expose(), "exchanged-alice");
    }
    let [seen] = &log.all()[..] else { panic!("{:?}", log.all()) };
    // "a+b:c%3Ad"
    assert_eq!(seen.header("authorization"), Some("Basic YStiOmMlM0Fk"));
    let expected = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "subject_token": ALICE,
        "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "resource": "https://a.example",
        "scope": "read write",
    });
    assert_eq!(json!(form(&seen.body)), expected);
    assert!(!format!("{caller:?} {exchange:?}").contains(ALICE));
}

#[tokio::test]
async fn a_token_is_reused_only_for_its_own_subject_token_and_audience() {
    let (url, log) = issuer().await;
    let exchange = TokenExchange::new(&url).unwrap();
    let caller = alice(ALICE);
    for audience in ["a", "b", "a"] {
        exchange.token(&caller, audience, &[]).await.unwrap();
    }
    exchange.forget(&caller, "a", &[]);
    exchange.token(&caller, "a", &[]).await.unwrap();
    assert_eq!(log.all().len(), 3);
    assert_eq!(
        exchange.token(&alice("old"), "a", &[]).await,
        Err(ExchangeError::Refused("invalid_grant"))
    );

    let restored = Caller::new("alice");
    assert_eq!(exchange.token(&restored, "a", &[]).await, Err(ExchangeError::NoSubject));
    assert_eq!(exchange.latest(&restored).subject_token(), Some(ALICE));
    assert_eq!(exchange.latest(&Caller::new("bob")).subject_token(), None);
}

#[tokio::test]
async fn neither_a_failure_nor_a_spent_token_is_kept() {
    for (status, body, expected) in [
        (200, json!({"access_token": "brief", "token_type": "bearer", "expires_in": 0}), "brief"),
        (200, json!({"access_token": ALICE, "token_type": "Bearer"}), "the caller's own token"),
        (200, json!({"access_token": "a\r\nb", "token_type": "Bearer"}), "no valid `access_token`"),
        (200, json!({"access_token": "a", "token_type": "N_A"}), "not Bearer"),
        (400, json!({"error": "invalid_target", "expires_in": "0"}), "refused: invalid_target"),
        (200, json!("x".repeat(70_000)), "64 KiB"),
        (400, json!({"error": ALICE}), "no known reason"),
        (307, json!({}), "not available: it answered 307"),
        (503, json!({}), "not available: it answered 503"),
    ] {
        let answer = (StatusCode::from_u16(status).unwrap(), [("location", "/")], body.to_string());
        let (url, log) = serve(|_| Router::new().route("/", post(answer))).await;
        let exchange = TokenExchange::new(&url).unwrap();
        for _ in 0..2 {
            let token = exchange.token(&alice(ALICE), "a", &[]).await;
            let text = token.map_or_else(|error| error.to_string(), |token| token.expose().into());
            assert!(text.contains(expected) && !text.contains(ALICE), "{text}");
        }
        assert_eq!(log.all().len(), 2);
    }
}

#[tokio::test]
async fn a_url_is_sent_as_resource_and_a_name_as_audience() {
    const URL: &str = "https://a.example/agent";
    const SERVER: &str = "https://server.example/mcp";
    let (endpoint, log) = issuer().await;
    let exchange = TokenExchange::new(&endpoint).unwrap();
    for (exchange, target, expected) in [
        (exchange.clone(), "https://a.example/agent#fragment", [Some(URL), None]),
        (exchange.clone(), "billing", [None, Some("billing")]),
        (exchange.clone(), "api://billing", [None, Some("api://billing")]),
        (exchange.clone().resource(SERVER), "billing", [Some(SERVER), Some("billing")]),
        (exchange.clone().resource(SERVER), "https://b.example", [Some("https://b.example"), None]),
        (exchange.clone().url_as_audience(true), URL, [None, Some(URL)]),
    ] {
        exchange.token(&alice(ALICE), target, &[]).await.unwrap();
        let request = form(&log.all().pop().unwrap().body);
        assert_eq!(
            ["resource", "audience"].map(|key| request.get(key).map(String::as_str)),
            expected
        );
    }
}

#[tokio::test]
async fn the_reason_for_a_rejection_is_logged_without_secrets() {
    const TOKEN: &str = "eyJoZWFkZXIi.eyJwYXlsb2FkIjoxfQ.c2lnbmF0dXJl";
    let description =
        format!("Client may not exchange\n{TOKEN} (eyJwYXlsb2...) with secret p@ss at billing");
    let body = json!({"error": "access_denied", "error_description": description}).to_string();
    let (url, _) = serve(|_| Router::new().route("/", post((StatusCode::FORBIDDEN, body)))).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
    let _guard =
        tracing::subscriber::set_default(subscriber.with_writer(file.reopen().unwrap()).finish());
    // With a single dispatcher, another test's thread may cache the call site as disabled.
    let _second_dispatcher = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());

    let exchange = TokenExchange::new(&url).unwrap().client("bridge", "p@ss");
    let error = exchange.token(&alice(TOKEN), "billing", &[]).await.unwrap_err();
    assert!(!error.to_string().contains("Client may not"), "callers do not get the description");
    let logged = fs::read_to_string(file.path()).unwrap();
    let expected = concat!(
        r#"principal="alice" service="billing" status=403 error_code="access_denied" "#,
        r#"error_description="Client may not exchange\n<redacted> (<redacted>...) "#,
        r#"with secret <redacted> at billing""#,
    );
    assert!(logged.trim_end().ends_with(expected), "{logged}");
}

#[test]
fn a_full_cache_evicts_only_the_least_recent_principal() {
    let exchange = TokenExchange::new("https://id.example").unwrap();
    let build_caller = |index: usize| Caller::new(index.to_string());
    (0..=10_000).for_each(|index| exchange.note(&build_caller(index).with_subject_token("t")));
    let is_cached = |index| exchange.latest(&build_caller(index)).subject_token().is_some();
    assert_eq!([0, 1, 10_000].map(is_cached), [false, true, true]);
}
