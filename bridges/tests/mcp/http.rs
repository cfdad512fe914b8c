//! Who gets in over HTTP, and to what.

use a2a_forge_bridges::mcp::{ToolServer, Tools};
use a2a_forge_runtime::Server;
use a2a_forge_runtime::auth::Jwt;
use a2a_forge_runtime::server::{Limits, Store};
use serde_json::json;

use crate::firm::Firm;
use crate::host::{Bridge, complaint, handle, http, initialization, said};
use crate::support::{ALICE, BOB, provider};

#[track_caller]
fn assert_insufficient_scope(response: &reqwest::Response) {
    let expected = concat!(
        r#"Bearer realm="a2a", error="insufficient_scope", scope="legal", "#,
        r#"resource_metadata="http://localhost/.well-known/oauth-protected-resource/mcp""#,
    );
    assert_eq!(response.status(), 403);
    assert_eq!(response.headers()["www-authenticate"], expected);
}

#[tokio::test]
async fn the_endpoints_own_checks_guard_the_route() {
    let table = Firm::start().await.table();
    let local = Bridge::start(&table).await;
    let public = Bridge::with(&table, |server| server.url("https://bridge.example/team")).await;
    for (bridge, token, (name, value), status) in [
        (&local, "guess", ("origin", "http://localhost:3000"), 401),
        (&local, ALICE, ("origin", "http://localhost:3000"), 200),
        (&local, ALICE, ("origin", "https://page.example"), 403),
        (&local, ALICE, ("host", "rebound.example"), 403),
        (&public, ALICE, ("host", "bridge.example"), 200),
        (&public, ALICE, ("origin", "https://bridge.example"), 200),
        (&public, ALICE, ("origin", "https://page.example"), 403),
        (&public, "guess", ("origin", "https://page.example"), 403),
    ] {
        let request = bridge.host(token, &[]).post("tools/list", json!({})).header(name, value);
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
        assert_eq!(response.headers().contains_key("www-authenticate"), status == 401);
    }
    assert_eq!(said(&public.host(ALICE, &[]).act("hello").await), "Hello.");
}

#[tokio::test]
async fn a_session_belongs_to_its_principal() {
    let bridge = Bridge::start(&Firm::start().await.table()).await;
    let post = |token, method, params| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        (http().post(&bridge.url).bearer_auth(token).body(body.to_string()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    };
    let opened = post(ALICE, "initialize", initialization(&[])).send().await.unwrap();
    let session = opened.headers()["mcp-session-id"].to_str().unwrap();
    let bare = session.split('.').next().unwrap();
    for (token, session, status) in [(ALICE, session, 200), (BOB, session, 404), (BOB, bare, 404)] {
        let request = post(token, "ping", json!({})).header("mcp-session-id", session);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_caller_without_an_agents_scopes_does_not_have_its_tools() {
    let firm = Firm::start().await;
    let bridge =
        Bridge::start(&format!("{}scopes = ['legal']\nskills = ['act']", firm.table())).await;
    for (token, count) in [(ALICE, 2), (BOB, 1)] {
        let listed = bridge.host(token, &[]).request("tools/list", json!({})).await;
        assert_eq!(listed["tools"].as_array().unwrap().len(), count);
    }
    assert_eq!(bridge.host(BOB, &[]).call("absent", json!({})).await["code"], -32602);
    // Without `Mcp-Name`, as in 2025-11-25.
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "act"}});
    let response = http().post(&bridge.url).bearer_auth(BOB).body(call.to_string()).send().await;
    assert_insufficient_scope(&response.unwrap());
    assert!(firm.log.calls("").is_empty());
    assert_eq!(said(&bridge.classic(&[]).await.act("hello").await), "Hello.");
}

#[tokio::test]
async fn a_host_can_find_the_issuer_and_the_scopes_even_below_a_path() {
    const METADATA: &str = "/.well-known/oauth-protected-resource/mcp";
    let config = Firm::start().await.table() + "scopes = ['legal']";
    let bridge = Bridge::with(&config, |server| server.url("https://bridge.example/team")).await;
    let refusal = http().post(&bridge.url).send().await.unwrap();
    let challenge = refusal.headers()["www-authenticate"].to_str().unwrap();
    let pointer = format!(r#", resource_metadata="https://bridge.example/team{METADATA}""#);
    assert!(challenge.starts_with("Bearer ") && challenge.ends_with(&pointer), "{challenge}");

    let found = http().get(bridge.url.replace("/mcp", METADATA)).send().await.unwrap();
    let expected = json!({
        "resource": "https://bridge.example/team/mcp",
        "authorization_servers": ["https://id.example"],
        "scopes_supported": ["legal"],
    });
    assert_eq!(found.text().await.unwrap(), expected.to_string());
}

#[tokio::test]
async fn a_jwt_counts_only_for_its_audience_subject_and_scopes() {
    const AUDIENCE: &str = "https://bridge.example/mcp";
    let (firm, (issuer, sign)) = (Firm::start().await, provider().await);
    let jwt = Jwt::discover(&issuer, AUDIENCE).await.unwrap();
    let bridge = Bridge::with(&(firm.table() + "scopes = ['legal']"), |it| it.auth(jwt)).await;
    let host = |subject, audience, scope| {
        bridge.host(&sign(json!({"sub": subject, "aud": audience, "scope": scope})), &[])
    };
    let result = host("alice", AUDIENCE, "legal").act("hello").await;
    assert_eq!(said(&result), "Hello.");
    let again = json!({"handle": handle(&result)});
    let renewed = host("alice", AUDIENCE, "legal more").call("continue_task", again.clone()).await;
    assert_eq!(renewed, result);
    let stolen = host("bob", AUDIENCE, "legal").call("continue_task", again).await;
    assert!(complaint(&stolen).contains("no such task"));
    let continue_call = json!({"name": "continue_task", "arguments": {"handle": handle(&result)}});
    for (method, params) in [
        ("tools/call", json!({"name": "act", "arguments": {"text": "hello"}})),
        ("tools/call", continue_call.clone()),
        ("tasks/get", json!({"taskId": handle(&result)})),
    ] {
        let response = host("alice", AUDIENCE, "other").post(method, params).send().await;
        assert_insufficient_scope(&response.unwrap());
    }
    let foreign_task = host("bob", AUDIENCE, "other").request("tools/call", continue_call).await;
    assert!(complaint(&foreign_task).contains("no such task"));

    let foreign = host("alice", &firm.url, "legal").post("tools/list", json!({}));
    let refusal = foreign.send().await.unwrap();
    let challenge = refusal.headers()["www-authenticate"].to_str().unwrap();
    assert!(refusal.status() == 401 && challenge.contains("invalid_token"), "{challenge}");
    assert!(firm.log.all().iter().all(|seen| seen.header("authorization").is_none()));
}

#[tokio::test]
async fn a_route_that_no_host_could_use_is_refused() {
    let table = Firm::start().await.table();
    for (scopes, issuer, expected) in [
        ("scopes = ['legal']", None, "agent[0].scopes: no caller can have any"),
        ("", Some("https://id.example"), "give the URL at which hosts reach the bridge"),
    ] {
        let tools = Tools::connect(&format!("{table}{scopes}").parse().unwrap()).await.unwrap();
        // Public, and yet with no URL, like a server on every address.
        let server = Server::new(tools.clone()).anonymous().grpc_url("https://bridge.example");
        let endpoint = server.store(Store::memory()).build().unwrap();
        let error =
            ToolServer::new(tools, &endpoint).unwrap().router(&endpoint, issuer).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_request_has_the_endpoints_limit() {
    let limits = Limits { body_bytes: 2000, ..Limits::default() };
    let bridge = Bridge::with(&Firm::start().await.table(), |server| server.limits(limits)).await;
    for (bytes, status) in [(1000, 200), (2000, 413)] {
        let request = bridge.host(ALICE, &[]).post("tools/list", json!({"x": "x".repeat(bytes)}));
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}
