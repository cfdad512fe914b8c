use a2a_forge_runtime::auth::{ApiKey, AuthError, Authenticator, Bearer, Caller, Tokens};
use http::HeaderName;
use serde_json::json;

use crate::support::{bearer, head};

fn alice() -> Tokens {
    Tokens::new().grant("alice", "s3cret")
}

#[tokio::test]
async fn only_the_whole_token_under_the_bearer_scheme_is_accepted() {
    let auth = Bearer::new(alice().grant("unset", ""));
    for (header, expected) in [
        ("Bearer s3cret", Ok(Caller::new("alice"))),
        ("bEARER   s3cret", Ok(Caller::new("alice"))),
        ("Bearer S3CRET", Err(AuthError::Unknown)),
        ("Bearer s3cre", Err(AuthError::Unknown)),
        ("Bearer s3cret more", Err(AuthError::Unknown)),
        ("Bearer ", Err(AuthError::Missing)),
        ("Basic s3cret", Err(AuthError::Missing)),
        ("s3cret", Err(AuthError::Missing)),
    ] {
        assert_eq!(
            auth.authenticate(&head(&[("authorization", header)])).await,
            expected,
            "{header}"
        );
    }
    let twice = head(&[("authorization", "Bearer s3cret"), ("authorization", "Bearer other")]);
    assert!(matches!(auth.authenticate(&twice).await, Err(AuthError::Invalid(_))));
    assert!(!format!("{auth:?}").contains("s3cret"));
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "alice one scopes=read,write\nbob two\n";
    let untidy = "\u{feff}# Callers\r\n\r\n  alice\tone  scopes=read,write, \r\nbob two";
    for text in [clean, untidy, &untidy.replace("\r\n", "\r")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let auth = Bearer::new(Tokens::read(&file).unwrap());
        let alice = Caller::new("alice").with_scopes(["read", "write"]);
        assert_eq!(bearer(&auth, "one").await, Ok(alice));
        assert_eq!(bearer(&auth, "two").await, Ok(Caller::new("bob")));
    }
}

#[test]
fn a_bad_file_is_refused_by_line_and_never_quoted() {
    for (text, expected) in [
        ("a b\ns3cret", "line 2 of"),
        ("Alice Smith s3cret", "line 1 of"),
        ("alice scopes=s3cret", "line 1 of"),
        ("alice s3cret\n\nbob s3cret", "line 3 is also"),
        ("alice s3cret\u{200b}", "printable ASCII"),
        ("# s3cret\n", "no tokens"),
    ] {
        let error = text.parse::<Tokens>().unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
    }
}

#[tokio::test]
async fn alternatives_are_all_accepted_declared_and_offered() {
    let partner = ApiKey::new(Tokens::new().grant("partner", "p"));
    let auth = Bearer::new(alice())
        .or(Bearer::new(Tokens::new().grant("bob", "b")))
        .or(ApiKey::new(Tokens::new().grant("batch", "k")))
        .or(partner.header(HeaderName::from_static("x-partner")));

    for (header, value, expected) in [
        ("authorization", "Bearer s3cret", Ok("alice".into())),
        ("authorization", "Bearer b", Ok("bob".into())),
        ("x-api-key", "k", Ok("batch".into())),
        ("x-partner", "p", Ok("partner".into())),
        ("x-api-key", "p", Err(AuthError::Unknown)),
        ("cookie", "k", Err(AuthError::Missing)),
    ] {
        assert_eq!(auth.authenticate(&head(&[(header, value)])).await, expected);
    }
    let needs = |name: &str| json!({ "schemes": { name: { "list": ["pay"] } } });
    assert_eq!(
        json!(auth.requirements(&["pay"])),
        json!(["bearer", "apiKey", "apiKey2"].map(needs))
    );
    assert_eq!(
        json!(auth.schemes().get("apiKey2")),
        json!({ "apiKeySecurityScheme": { "location": "header", "name": "x-partner" } })
    );
    assert_eq!(
        auth.challenges(&AuthError::Missing),
        [r#"Bearer realm="a2a""#, r#"ApiKey header="x-api-key""#, r#"ApiKey header="x-partner""#]
    );
    assert_eq!(
        auth.challenges(&AuthError::Unknown)[0],
        r#"Bearer realm="a2a", error="invalid_token""#
    );
}

#[test]
fn a_scope_challenge_omits_scopes_that_would_end_its_quoted_string() {
    use a2a_forge_runtime::auth::build_scope_challenge;
    let prefix = r#"Bearer realm="a2a", error="insufficient_scope""#;
    assert_eq!(build_scope_challenge("a:read b"), format!(r#"{prefix}, scope="a:read b""#));
    for scopes in ["a\", error=\"other", "a\\", "a\r\nb", "é"] {
        assert_eq!(build_scope_challenge(scopes), prefix);
    }
}
