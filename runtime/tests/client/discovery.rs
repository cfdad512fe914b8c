//! Finding and caching the card, picking an interface, and what every request carries.

use std::time::Duration;

use a2a_forge::openwop::TraceContext;
use a2a_forge::openwop::version::Version;
use a2a_forge::v1::TaskState::Completed;
use a2a_forge::v1::{AgentCard, GetTaskRequest, ListTasksRequest, ListTasksResponse, TaskState};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::{Client, ClientError};
use a2a_forge_runtime::signing::{CardSigner, CardVerifier};
use prost::Message;
use serde_json::json;
use tokio::time::advance;

use crate::mock::*;

#[tokio::test]
async fn the_card_is_below_the_url_unless_that_names_a_file() {
    for (given, asked) in [
        ("", "/.well-known/agent-card.json"),
        ("/a/b/", "/a/b/.well-known/agent-card.json"),
        ("/a?x=1", "/a/.well-known/agent-card.json?x=1"),
        ("/cards/b.json", "/cards/b.json"),
    ] {
        let mock = Mock::on(Binding::JsonRpc, []);
        Client::builder(format!("{HOME}{given}")).router(mock.router()).connect().await.unwrap();
        assert_eq!(mock.seen()[0].line, format!("GET agent.test{asked}"));
        assert_eq!(mock.seen()[0].header("a2a-version"), Some("1.0"));
    }
}

#[tokio::test]
async fn a_missing_card_says_where_it_was_sought() {
    for (status, body) in [(404, ""), (200, "<html>"), (200, "{}")] {
        let error = Mock::new([0; 3].map(|_| http(status, &[], body)))
            .builder()
            .connect()
            .await
            .unwrap_err()
            .to_string();
        let start = "no agent card at https://agent.test/.well-known/agent-card.json: ";
        assert!(error.starts_with(start), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_card_is_cached_and_then_revalidated() {
    let first = card_json(&[("JSONRPC", "1.0", HOME)]);
    let mut second = first.clone();
    second["name"] = "New".into();
    let mock = Mock::new([
        http(
            200,
            &[("cache-control", "public, Max-Age=70"), ("age", "10"), ("etag", "\"1\"")],
            &first,
        ),
        http(304, &[], ""),
        http(200, &[("cache-control", "max-age=70, no-cache")], &second),
        http(200, &[], &first),
    ]);
    let client = mock.connect().await;
    for (wait, name, requests) in [
        (59, "Mock", 1),
        (2, "Mock", 2),
        (69, "Mock", 2),
        (2, "New", 3),
        (0, "Mock", 4),
        (299, "Mock", 4),
    ] {
        advance(Duration::from_secs(wait)).await;
        assert_eq!((&*client.card().await.unwrap().name, mock.seen().len()), (name, requests));
    }
    assert_eq!(mock.seen()[2].header("if-none-match"), Some("\"1\""));
    assert_eq!(mock.seen()[3].header("if-none-match"), None);
}

#[tokio::test]
async fn the_first_usable_interface_wins() {
    let offer = || {
        Mock::new([card(&[
            ("JSONRPC", "0.3", HOME),
            ("JSONRPC", "2.0", HOME),
            ("WEBSOCKET", "1.0", "wss://agent.test"),
            ("JSONRPC", "1.0", "not a URL"),
            ("HTTP+JSON", "1.0.1", HOME),
            ("GRPC", "1.0", "agent.test:443"),
        ])])
    };
    let client = offer().builder().allow_legacy().connect().await.unwrap();
    assert_eq!((client.binding(), client.version()), (Binding::HttpJson, Version::V1_0));
    let client = offer().builder().binding(Binding::Grpc).bearer("x").connect().await.unwrap();
    assert_eq!(client.binding(), Binding::Grpc);
}

#[tokio::test]
async fn the_version_never_goes_down_unasked() {
    let old = || Mock::new([card(&[("GRPC", "0.3", HOME), ("JSONRPC", "0.3.0", HOME)])]);
    let error = old().builder().connect().await.unwrap_err().to_string();
    assert!(error.contains("[0.3]") && error.contains("going down a version"), "{error}");
    let client = old().builder().allow_legacy().connect().await.unwrap();
    assert_eq!((client.binding(), client.version()), (Binding::JsonRpc, Version::V0_3));

    let mixed = Mock::new([card(&[("JSONRPC", "0.3", HOME), ("WEBSOCKET", "1.0", HOME)])]);
    assert_fails!(mixed.builder().allow_legacy().connect().await, ClientError::NoInterface(_));
    let newer = Mock::new([card(&[("JSONRPC", "1.1", HOME)])]);
    assert_fails!(newer.builder().connect().await, ClientError::Version(_));
}

#[tokio::test]
async fn requests_go_to_the_advertised_url_with_its_tenant() {
    for &binding in Binding::AVAILABLE {
        let mut card = card_json(&[(binding.name(), "1.0", "https://proxy.test:8443/a/?k=v")]);
        card["supportedInterfaces"][0]["tenant"] = "a b".into();
        let mock = Mock::new([http(200, &[], card), one(task(Completed, &[]))]);
        let client = mock.builder().extension("urn:a").extension("urn:b").connect().await.unwrap();
        client.get_task("x/y?").await.unwrap();

        let seen = &mock.seen()[1];
        assert_eq!(seen.header("a2a-version"), Some("1.0"));
        assert_eq!(seen.header("a2a-extensions"), Some("urn:a,urn:b"));
        match binding {
            Binding::HttpJson => {
                assert_eq!(seen.line, "GET proxy.test:8443/a/a%20b/tasks/x%2Fy%3F?k=v")
            }
            Binding::JsonRpc => {
                assert_eq!(seen.line, "POST proxy.test:8443/a/?k=v");
                assert_eq!(seen.json()["params"], json!({"tenant": "a b", "id": "x/y?"}));
            }
            Binding::Grpc => {
                assert_eq!(GetTaskRequest::decode(&seen.body[5..]).unwrap().tenant, "a b")
            }
        }
    }
}

#[tokio::test]
async fn a_history_length_of_zero_is_sent() {
    let mock = Mock::on(Binding::HttpJson, [one(ListTasksResponse::default())]);
    let request = ListTasksRequest {
        status: TaskState::Working,
        history_length: Some(0),
        ..Default::default()
    };
    mock.connect().await.list_tasks(request).await.unwrap();
    assert_eq!(
        mock.seen()[1].line,
        "GET agent.test/tasks?status=TASK_STATE_WORKING&historyLength=0"
    );
}

#[tokio::test]
async fn a_request_joins_a_trace_or_starts_one() {
    let parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    for &binding in Binding::AVAILABLE {
        let mock = Mock::on(binding, (0..3).map(|_| one(task(Completed, &[]))));
        let client = mock.connect().await;
        for client in [&client.in_trace(TraceContext::parse(parent, Some("a=b"))), &client, &client]
        {
            client.get_task("t").await.unwrap();
        }
        let traces: Vec<_> = mock.seen()[1..]
            .iter()
            .map(|seen| {
                TraceContext::parse(seen.header("traceparent").unwrap(), seen.header("tracestate"))
                    .unwrap()
            })
            .collect();
        assert_eq!((traces[0].traceparent(), traces[0].tracestate()), (parent, Some("a=b")));
        assert_ne!(traces[1].trace_id(), traces[2].trace_id());
    }
}

#[tokio::test(start_paused = true)]
async fn every_card_must_be_signed_by_a_trusted_key() {
    let signer = CardSigner::generate("ours").unwrap();
    let verifier = CardVerifier::from_jwks(signer.jwks()).unwrap();
    let unsigned =
        AgentCard::from_json(card_json(&[("JSONRPC", "1.0", HOME)]).to_string()).unwrap();
    let mut signed = unsigned.clone();
    signer.sign(&mut signed).unwrap();
    let changed = AgentCard { name: "Other".into(), ..signed.clone() };

    for bad in [unsigned, changed] {
        let mock = Mock::new([&bad, &signed, &signed, &bad, &bad].map(|card| one(card.clone())));
        let connect = || mock.builder().verify(verifier.clone()).connect();
        assert_fails!(connect().await, ClientError::Signature(_));
        let client = connect().await.unwrap();
        assert_eq!(client.extended_card().await.unwrap(), signed);
        assert_fails!(client.extended_card().await, ClientError::Signature(_));
        advance(Duration::from_secs(301)).await;
        assert_fails!(client.card().await, ClientError::Signature(_));
    }
}
