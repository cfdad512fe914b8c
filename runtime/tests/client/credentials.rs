//! Where credentials and requests may go. Every host here is answered by the mock, with no socket.

use std::sync::Arc;

use a2a_forge::v1::TaskState::Completed;
use a2a_forge::v1::{Message, SendMessageResponse};
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use a2a_forge_runtime::{Binding, ErrorCode};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;

use crate::mock::*;

fn with_hook(builder: ClientBuilder) -> ClientBuilder {
    builder.credentials(|request| async move {
        let token = if request.was_refused { "new" } else { "old" };
        Ok(HeaderMap::from_iter([(AUTHORIZATION, token.parse()?)]))
    })
}

const CREDENTIALS: [fn(ClientBuilder) -> ClientBuilder; 3] =
    [|it| it.bearer("secret"), |it| it.header("X-Key", "secret"), with_hook];

#[tokio::test]
async fn credentials_never_reach_another_origin() {
    for other in [
        "https://other.test",
        "https://agent.test:444",
        "http://agent.test",
        "https://a.agent.test",
    ] {
        let redirect = || http(307, &[("location", other)], "");
        for authenticate in CREDENTIALS {
            for mock in [
                Mock::new([card(&[("JSONRPC", "1.0", other)])]),
                Mock::new([card(&[("GRPC", "1.0", other)])]),
                Mock::new([redirect()]),
                Mock::on(Binding::JsonRpc, [redirect()]),
            ] {
                let call =
                    async { authenticate(mock.builder()).connect().await?.get_task("t").await };
                assert_fails!(call.await, ClientError::Untrusted { origin, .. } if origin == other);
                assert_eq!(mock.unused(), 0);
            }
        }
    }
}

#[tokio::test]
async fn a_trusted_origin_gets_them() {
    let card =
        card(&[("JSONRPC", "1.0", "https://other.test"), ("JSONRPC", "1.0", "https://api.test/a")]);
    let mock = Mock::new([card, one(task(Completed, &[]))]);
    let client = mock.builder().bearer("secret").trust("https://api.test").connect().await.unwrap();
    client.get_task("t").await.unwrap();
    let seen = &mock.seen()[1];
    assert_eq!(
        (&*seen.line, seen.header("authorization")),
        ("POST api.test/a", Some("Bearer secret"))
    );
}

#[tokio::test]
async fn a_card_cannot_drop_tls_or_point_at_this_machine() {
    for url in
        ["http://agent.test", "https://localhost", "https://127.1", "https://[::ffff:7f00:1]"]
    {
        let mock = Mock::new([card(&[("JSONRPC", "1.0", url)])]);
        assert_fails!(mock.builder().connect().await, ClientError::Untrusted { .. });
    }
}

#[tokio::test]
async fn redirects_keep_the_request_and_are_bounded() {
    let moved = |status| http(status, &[("location", "/b")], "");
    let done = SendMessageResponse::from(task(Completed, &[]));
    let script = [moved(302), card(&[("JSONRPC", "1.0", HOME)]), moved(308), one(done), moved(302)];
    let mock = Mock::new(script.into_iter().chain((0..6).map(|_| moved(307))));
    let client = mock.builder().bearer("secret").connect().await.unwrap();
    client.send(Message::user("go")).await.unwrap();
    let [_, _, before, after] = &mock.seen()[..] else { panic!() };
    assert_eq!(
        (&*after.line, &after.body, &after.headers),
        ("POST agent.test/b", &before.body, &before.headers)
    );

    let sent = client.send(Message::user("go")).await;
    assert_fails!(sent, ClientError::Agent(error) if error.code() == ErrorCode::Other(302));
    assert_fails!(client.get_task("t").await, ClientError::InvalidReply(_));
}

#[tokio::test]
async fn the_hook_gets_one_chance_to_renew() {
    for &binding in Binding::AVAILABLE {
        let refused = || match binding {
            Binding::Grpc => http(200, &[("grpc-status", "16")], ""),
            _ => http(401, &[], ""),
        };
        let mock = Mock::on(binding, [refused(), one(task(Completed, &[])), refused(), refused()]);
        let client = with_hook(mock.builder()).connect().await.unwrap();
        client.get_task("t").await.unwrap();
        let again = client.get_task("t").await;
        assert_fails!(again, ClientError::Agent(error) if error.code() == ErrorCode::Unauthenticated);
        let seen = mock.seen();
        let tokens: Vec<_> = seen.iter().filter_map(|seen| seen.header("authorization")).collect();
        assert_eq!(tokens, ["old", "old", "new", "old", "new"]);
    }
}

#[tokio::test]
async fn a_clones_credentials_are_its_own_and_go_only_where_any_may() {
    let as_ada = |client: &Client| {
        client.with_credentials(|_| async {
            Ok(HeaderMap::from_iter([(AUTHORIZATION, "ada".parse()?)]))
        })
    };
    let mock = Mock::on(Binding::JsonRpc, [(); 2].map(|()| one(task(Completed, &[]))));
    let client = mock.builder().connect().await.unwrap();
    as_ada(&client).get_task("t").await.unwrap();
    client.get_task("t").await.unwrap();
    let seen = mock.seen();
    assert_eq!(
        (seen[1].header("authorization"), seen[2].header("authorization")),
        (Some("ada"), None)
    );

    let mock = Mock::new([card(&[("JSONRPC", "1.0", "https://other.test")])]);
    let client = mock.builder().connect().await.unwrap();
    assert_fails!(as_ada(&client).get_task("t").await, ClientError::Untrusted { .. });
    assert_eq!(mock.seen().len(), 1);
}

#[tokio::test]
async fn a_bad_setting_is_named_and_not_quoted() {
    let mock = Mock::new([]);
    let at = |url: &str| Client::builder(url).router(mock.router());
    for builder in [
        at("agent.test/secret"),
        at("localhost:1/secret"),
        at("https://user:secret@agent.test"),
        at(HOME).bearer("secret\r\nx: y"),
        at(HOME).header("secret value", "x"),
        at(HOME).trust("secret"),
        at(HOME).root_certificates("secret"),
        at(HOME).certificate("secret"),
    ] {
        assert!(!format!("{builder:?}").contains("secret"));
        assert_fails!(builder.connect().await, ClientError::Setting(text) if !text.contains("secret"));
    }
}

#[tokio::test(start_paused = true)]
async fn logs_hold_no_content_and_no_secret() {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    // A subscriber for one thread misses the call sites that another test reaches first.
    subscriber.with_writer(move || writer.clone()).init();
    let done = SendMessageResponse::from(task(Completed, &["hush"]));
    let card = card(&[("JSONRPC", "1.0", "https://agent.test/?key=hush")]);
    let mock = Mock::new([card, http(429, &[], "hush"), one(done)]);
    let client = mock.builder().bearer("hush").connect().await.unwrap();
    client.send(Message::user("hush")).await.unwrap();

    let log = format!("{}{client:?}", String::from_utf8_lossy(&log.0.lock()));
    let trace_id = mock.seen()[1].header("traceparent").unwrap()[3..35].to_owned();
    assert!(
        log.contains("a2a.client") && log.contains(&trace_id) && !log.contains("hush"),
        "{log}"
    );
}
