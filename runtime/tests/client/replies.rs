//! Single replies: limits, time-outs, retries and nonsense.

use std::time::Duration;

use a2a_forge::v1::TaskState::Completed;
use a2a_forge::v1::{ErrorKind, Message, SendMessageResponse};
use a2a_forge_runtime::client::{Client, ClientError};
use a2a_forge_runtime::{Binding, ErrorCode};
use tokio::time::Instant;

use crate::mock::*;

fn done() -> SendMessageResponse {
    task(Completed, &["a"]).into()
}

#[tokio::test]
async fn every_error_of_the_protocol_keeps_its_kind() {
    for &binding in Binding::AVAILABLE {
        for &kind in ErrorKind::ALL.iter().filter(|kind| kind.reason().is_some()) {
            let client = Mock::on(binding, [refusal(kind)]).connect().await;
            assert_eq!(client.get_task("t").await.unwrap_err().kind(), Some(kind), "{binding}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_is_repeated_up_to_the_limit() {
    for &binding in Binding::AVAILABLE {
        let failures = || {
            [http(502, &[], "<h1>"), ending(task(Completed, &[]), End::Break), http(503, &[], "")]
        };
        let mock = Mock::on(binding, failures().into_iter().chain([one(task(Completed, &[]))]));
        assert_eq!(mock.connect().await.get_task("t").await.unwrap(), task(Completed, &[]));

        let mock = Mock::on(binding, failures());
        let client = mock.builder().retries(1).connect().await.unwrap();
        assert_fails!(client.get_task("t").await, ClientError::Broken(_));
        assert_eq!(mock.unused(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_may_have_been_acted_on_is_never_repeated() {
    for &binding in Binding::AVAILABLE {
        let hang = ending(done(), End::Hang);
        for failure in [http(502, &[], ""), http(503, &[], ""), ending(done(), End::Break), hang] {
            let mock = Mock::on(binding, [failure, one(done())]);
            assert!(mock.connect().await.send(Message::user("pay")).await.is_err());
            assert_eq!(mock.unused(), 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_was_put_off_is_repeated_when_the_agent_says() {
    let script = [
        http(429, &[("retry-after", "7")], ""),
        http(503, &[("retry-after", "5")], ""),
        one(done()),
    ];
    let (mock, start) = (Mock::on(Binding::JsonRpc, script), Instant::now());
    assert_eq!(mock.connect().await.send(Message::user("pay")).await.unwrap(), done());
    assert_eq!(start.elapsed().as_secs(), 12);
    assert_eq!(mock.seen()[1].body, mock.seen()[3].body);
}

#[tokio::test(start_paused = true)]
async fn a_wait_past_the_time_out_is_not_begun() {
    for wait in ["31", "18446744073709551615", "Fri, 31 Dec 9999 23:59:59 GMT"] {
        let mock = Mock::on(Binding::JsonRpc, [http(429, &[("retry-after", wait)], "")]);
        let result = mock.connect().await.get_task("t").await;
        assert_fails!(result, ClientError::Agent(error) if error.code() == ErrorCode::Unavailable);
    }
}

#[tokio::test(start_paused = true)]
async fn work_has_longer_than_a_read() {
    for &binding in Binding::AVAILABLE {
        let script = [ending(task(Completed, &[]), End::Hang), ending(done(), End::Hang)];
        let client = Mock::on(binding, script).connect().await;
        assert_fails!(client.get_task("t").await, ClientError::Timeout(time) if time.as_secs() == 30);
        let sent = client.send(Message::user("go")).await;
        assert_fails!(sent, ClientError::Timeout(time) if time.as_secs() == 600);
    }
}

#[tokio::test]
async fn time_outs_can_be_switched_off() {
    let mock = Mock::on(Binding::Grpc, [one(done())]);
    let client = mock.builder().timeout(Duration::MAX).idle_timeout(Duration::MAX).connect().await;
    assert_eq!(client.unwrap().send(Message::user("go")).await.unwrap(), done());
}

#[tokio::test]
async fn a_large_reply_is_refused_before_it_ends() {
    for &binding in Binding::AVAILABLE {
        let mock = Mock::on(binding, [ending(task(Completed, &[&"a".repeat(1000)]), End::Hang)]);
        let client = mock.builder().max_reply(1000).connect().await.unwrap();
        assert_fails!(client.get_task("t").await, ClientError::TooLarge(1000));
    }
    let mock = Mock::on(Binding::JsonRpc, []);
    assert_fails!(mock.builder().max_reply(9).connect().await, ClientError::TooLarge(9));
}

#[tokio::test]
async fn nonsense_is_never_taken_for_a_result() {
    let deep = format!(r#"{{"metadata":{{"a":{}}}}}"#, "[".repeat(100_000));
    let foreign = r#"{"jsonrpc":"2.0","id":"other","result":{"id":"t"}}"#;
    for &binding in Binding::AVAILABLE {
        for body in ["", "null", "{}", "[]", "<html>", r#"{"ok":true}"#, r#"{"id":7}"#, &deep] {
            let client = Mock::on(binding, [http(200, &[], body)]).connect().await;
            assert_fails!(client.get_task("t").await, ClientError::InvalidReply(_));
        }
    }
    let client = Mock::on(Binding::JsonRpc, [http(200, &[], foreign)]).connect().await;
    assert_fails!(client.get_task("t").await, ClientError::InvalidReply(_));
}

#[tokio::test]
async fn a_grpc_reply_stands_only_with_its_status() {
    let headers = [("grpc-status", "5"), ("grpc-status-details-bin", "!")];
    let script = [ending(done(), End::Refuse(ErrorKind::Internal)), http(200, &headers, "")];
    let client = Mock::on(Binding::Grpc, script).connect().await;
    let error = client.send(Message::user("go")).await.unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::Internal));
    assert_fails!(client.get_task("t").await, ClientError::InvalidReply(_));
}

#[tokio::test]
async fn a_closed_port_is_named() {
    // Bound and not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let error = Client::builder(format!("{url}/?key=secret")).retries(0).connect().await;
    let error = error.unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot connect to {url}: ")), "{error}");
    assert!(!format!("{error:?}").contains("secret"));
}
