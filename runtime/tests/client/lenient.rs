//! Cards and responses that depart from the specification as real ones do.

use std::time::Duration;

use a2a_forge::openwop::version::Version;
use a2a_forge::v1::TaskState::{Canceled, Completed, Failed};
use a2a_forge::v1::{Message, Part};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::mock::*;

fn get_lines(mock: &Mock) -> Vec<String> {
    mock.seen().into_iter().map(|seen| seen.line).collect()
}

fn create_mock(card: Value) -> Mock {
    Mock::new([http(200, &[], card), one(task(Completed, &[]))])
}

#[tokio::test(start_paused = true)]
async fn a_card_is_found_at_any_url_or_the_older_path_and_refreshed_there() {
    for (given, expected) in [
        ("", &["/.well-known/agent-card.json", "/.well-known/agent.json"][..]),
        ("/a/card", &["/a/card/.well-known/agent-card.json", "/a/card"]),
        ("/a", &["/a/.well-known/agent-card.json", "/a", "/a/.well-known/agent.json"]),
    ] {
        for (status, body) in [(404, ""), (403, ""), (200, "<html>")] {
            let misses = expected[1..].iter().map(|_| http(status, &[], body));
            let mock = Mock::new(misses.chain([0; 2].map(|_| card(&[("JSONRPC", "1.0", HOME)]))));
            let builder = Client::builder(format!("{HOME}{given}")).router(mock.router());
            let client = builder.connect().await.unwrap();
            tokio::time::advance(Duration::from_secs(301)).await;
            client.card().await.unwrap();
            let paths = expected.iter().chain(expected.last());
            assert_eq!(
                get_lines(&mock),
                Vec::from_iter(paths.map(|path| format!("GET agent.test{path}")))
            );
        }
    }
}

#[tokio::test]
async fn an_outage_does_not_lead_to_the_older_card() {
    let mock = Mock::new([http(503, &[], "")]);
    assert_fails!(mock.builder().retries(0).connect().await, ClientError::NoCard { .. });
}

#[tokio::test]
async fn a_relative_url_is_resolved_and_still_needs_trust() {
    for (given, relative, expected) in
        [("/a", "/rpc", "/rpc"), ("/a", "rpc", "/a/rpc"), ("/cards/a.json", "../rpc", "/rpc")]
    {
        let mock = Mock::new([card(&[("JSONRPC", "1.0", relative)])]);
        let client =
            Client::builder(format!("{HOME}{given}")).router(mock.router()).connect().await;
        assert_eq!(client.unwrap().url(), format!("{HOME}{expected}"));
    }
    for other in ["//other.test/rpc", r"/\other.test/rpc"] {
        let mock = Mock::new([card(&[("JSONRPC", "1.0", other)])]);
        assert_fails!(mock.builder().bearer("x").connect().await, ClientError::Untrusted { .. });
    }
}

#[tokio::test]
async fn bindings_and_versions_have_other_names() {
    let interface = |members: Value| json!({"supportedInterfaces": [members]});
    let cases = [
        (
            interface(json!({"url": HOME, "protocolBinding": "REST"})),
            Binding::HttpJson,
            Version::V1_0,
        ),
        (
            interface(json!({"url": HOME, "transport": "json-rpc", "protocolVersion": 1})),
            Binding::JsonRpc,
            Version::V1_0,
        ),
        (
            interface(json!({"url": HOME, "protocolVersion": "2026-01-01"})),
            Binding::JsonRpc,
            Version::V1_0,
        ),
        (
            json!({"protocolVersion": "0.3.0", "supportedInterfaces": [{"url": HOME}]}),
            Binding::JsonRpc,
            Version::V0_3,
        ),
        (json!({"url": HOME, "protocolVersion": "0.2.5"}), Binding::JsonRpc, Version::V0_3),
        (
            json!({"url": HOME, "protocolVersion": "2025-06-18", "skills": ["a"]}),
            Binding::JsonRpc,
            Version::V0_3,
        ),
        (json!({"url": HOME, "preferredTransport": "REST"}), Binding::HttpJson, Version::V0_3),
        (json!({"url": HOME, "protocolVersion": "1.0"}), Binding::JsonRpc, Version::V1_0),
    ];
    for (card, binding, version) in cases {
        let client = create_mock(card.clone()).builder().allow_legacy().connect().await.unwrap();
        assert_eq!((client.binding(), client.version()), (binding, version), "{card}");
    }
}

#[tokio::test]
async fn credentials_never_reach_a_legacy_agent_without_the_full_opt_in() {
    let create_builder = || create_mock(json!({"url": HOME})).builder();
    let error = create_builder().connect().await.unwrap_err().to_string();
    assert!(error.contains("ClientBuilder::allow_legacy"), "{error}");
    let anonymous = || create_builder().allow_legacy_without_credentials();
    for builder in [anonymous().bearer("x"), anonymous().api_key("x")] {
        assert_fails!(builder.connect().await, ClientError::Version(_));
    }
    let client = anonymous().bearer("x").without_credentials().connect().await.unwrap();
    let authenticated = client.with_credentials(|_| async { Ok(HeaderMap::new()) });
    assert_fails!(authenticated.get_task("t").await, ClientError::Version(_));
}

#[tokio::test]
async fn a_given_card_gets_credentials_only_with_trust_or_an_endpoint() {
    let json = card_json(&[("JSONRPC", "1.0", HOME)]).to_string();
    let create_builder = || ClientBuilder::from_card(json.as_str());
    assert_eq!(create_builder().connect().await.unwrap().card().await.unwrap().name, "Mock");
    assert_fails!(create_builder().bearer("x").connect().await, ClientError::Untrusted { .. });
    create_builder().bearer("x").trust(HOME).connect().await.unwrap();
    Client::builder(HOME).with_card(json.as_str()).bearer("x").connect().await.unwrap();
    let client = create_builder().bearer("x").endpoint("https://tunnel.test/rpc").connect().await;
    assert_eq!(client.unwrap().url(), "https://tunnel.test/rpc");
}

#[tokio::test]
async fn an_api_key_goes_where_the_card_says_and_only_to_a_trusted_origin() {
    let create_card = |location: &str, url: &str| {
        let mut card = card_json(&[("JSONRPC", "1.0", url)]);
        card["securitySchemes"] =
            json!({"key": {"apiKeySecurityScheme": {"location": location, "name": "k"}}});
        card
    };
    for location in ["header", "cookie", "query"] {
        let mock = create_mock(create_card(location, HOME));
        let client = mock.builder().api_key("s&1").connect().await.unwrap();
        client.get_task("t").await.unwrap();
        let seen = &mock.seen()[1];
        let found = [
            seen.header("k") == Some("s&1"),
            seen.header("cookie") == Some("k=s&1"),
            seen.line.ends_with("?k=s%261"),
        ];
        assert_eq!(found, ["header", "cookie", "query"].map(|name| name == location));
        assert_eq!(client.url(), format!("{HOME}/"));

        let mock = create_mock(create_card(location, "https://other.test"));
        assert_fails!(mock.builder().api_key("s").connect().await, ClientError::Untrusted { .. });
    }
    let mock = Mock::on(Binding::JsonRpc, []);
    assert_fails!(mock.builder().api_key("s").connect().await, ClientError::Setting(_));
}

#[tokio::test]
async fn a_state_of_the_other_version_is_understood() {
    let cards = [card_json(&[("JSONRPC", "1.0", HOME)]), json!({"url": HOME})];
    for card in cards {
        for state in ["failed", "TASK_STATE_FAILED", "FAILED"] {
            let task = json!({"kind": "task", "id": "t", "status": {"state": state, "timestamp": "2027-01-05T10:00:00"}});
            let respond: Reply = Box::new(move |seen| {
                http(200, &[], seen.envelope("result", &task.to_string()))(seen)
            });
            let mock = Mock::new([http(200, &[], &card), respond]);
            let client = mock.builder().allow_legacy().connect().await.unwrap();
            let outcome = client.follow(Message::user("go")).await.unwrap().finish().await;
            assert_eq!(outcome.unwrap().state(), Failed, "{state} {card}");
        }
    }
}

#[tokio::test]
async fn http_json_of_0_3_has_its_own_paths_and_parts() {
    let content = json!([
        {"text": "go"},
        {"data": {"data": {"data": 1}}},
        {"file": {"name": "a", "fileWithBytes": "AAA="}},
    ]);
    let message = json!({"messageId": "m", "role": "ROLE_USER", "content": content});
    let mock = Mock::new([
        http(200, &[], json!({"url": HOME, "preferredTransport": "HTTP+JSON"})),
        http(200, &[], json!({"message": message})),
        http(200, &[], json!({"id": "t", "status": {"state": "TASK_STATE_CANCELLED"}})),
        http(404, &[], json!({"message": "Task not found"})),
    ]);
    let client = mock.builder().allow_legacy().connect().await.unwrap();
    let sent = Message { message_id: "m".into(), ..Message::user("go") }
        .with_part(Part::data(&json!({"data": 1})).unwrap())
        .with_part(Part::raw(vec![0, 0]).with_filename("a"));
    assert_eq!(client.send(sent.clone()).await.unwrap(), sent.into());
    assert_eq!(
        mock.seen()[1].json(),
        json!({"message": message, "configuration": {"blocking": true}})
    );
    assert_eq!(client.cancel_task("t").await.unwrap().state(), Canceled);
    assert!(client.get_task("t").await.unwrap_err().to_string().contains("Task not found"));
    let expected = [
        "POST agent.test/v1/message:send",
        "POST agent.test/v1/tasks/t:cancel",
        "GET agent.test/v1/tasks/t",
    ];
    assert_eq!(get_lines(&mock)[1..], expected);
}
