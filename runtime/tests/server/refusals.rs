//! Bad requests get the right error, and the server goes on.

use std::time::Duration;

use a2a_forge::v1::Operation;
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::server::Limits;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::agent::Script;
use crate::peer::{
    Running, http, json_of, message, on_every_binding, serve, soon, state, unwrap_reply, with,
};

on_every_binding!(
    limits_are_kept,
    bodies_are_limited_in_total,
    messages_are_validated,
    versions_are_negotiated
);

async fn limits_are_kept(binding: Binding) {
    let limits = Limits { body_bytes: 1 << 20, ..Limits::default() };
    let (server, peer) = serve(Script::new().server().limits(limits), binding).await;
    let parts = |count| with(message(""), "/message/parts", vec![json!({"text": "echo"}); count]);
    assert!(peer.send(parts(1000)).await.is_ok());
    for count in [1001, 50_000] {
        let refused = peer.send(parts(count)).await.unwrap_err();
        assert!(refused.fields == ["message.parts"] && refused.message.contains("1000"));
    }
    let long_id = with(message("echo"), "/message/contextId", "c".repeat(1025));
    assert_eq!(peer.send(long_id).await.unwrap_err().fields, ["message.contextId"]);

    let (_small, small) =
        serve(Script::new().server().limits(Limits { body_bytes: 999, ..limits }), binding).await;
    let refused = small.send(message(&"x".repeat(1000))).await.unwrap_err();
    assert_eq!(
        (refused.code, &*refused.reason),
        ([-32600, 413, 8][binding as usize], "REQUEST_TOO_LARGE")
    );
    assert_goes_on(&server).await;
}

async fn bodies_are_limited_in_total(binding: Binding) {
    let (script, limits) =
        (Script::new(), Limits { total_body_bytes: 800_000, ..Limits::default() });
    let (_server, peer) = serve(script.server().limits(limits), binding).await;
    let padded = |steps: &str, bytes| message(&format!("{steps};{}", " ".repeat(bytes)));
    let mut held = JoinSet::new();
    let mut hold = async |bytes| {
        let (runs, peer, request) = (script.runs(), peer.clone(), padded("wait;echo", bytes));
        let call = held.spawn(async move { peer.task(request).await });
        while script.runs() == runs {
            assert!(!call.is_finished());
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let assert_refused = async |bytes| {
        let refused = peer.send(padded("echo", bytes)).await.unwrap_err();
        assert_eq!(refused.code, [-32603, 503, 14][binding as usize]);
        assert!(refused.reason == "UNAVAILABLE" && refused.message.contains("800000"));
    };

    hold(795_000).await;
    assert_refused(100_000).await;
    hold(10_000).await;
    assert_refused(0).await;
    for _ in 0..2 {
        script.open_gate();
    }
    assert!(held.join_all().await.iter().all(|task| state(task) == "COMPLETED"));
    assert!(peer.send(padded("echo", 900_000)).await.is_ok());
}

async fn messages_are_validated(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    for (pointer, value, field) in [
        ("/message", Value::Null, "message"),
        ("/message/messageId", json!(""), "message.messageId"),
        ("/message/role", json!("ROLE_AGENT"), "message.role"),
        ("/message/parts", json!([]), "message.parts"),
        ("/message/parts", json!([{"text": "a"}, {}]), "message.parts[1]"),
        ("/configuration/historyLength", json!(-1), "configuration.historyLength"),
    ] {
        let refused = peer.send(with(message("echo"), pointer, value)).await.unwrap_err();
        assert_eq!(
            (refused.code, refused.fields),
            ([-32602, 400, 3][binding as usize], vec![field.into()])
        );
    }
    assert!(peer.send(with(message("echo"), "/message/novelty", 1)).await.is_ok());
}

async fn versions_are_negotiated(binding: Binding) {
    let (_server, peer) = serve(Script::new().server(), binding).await;
    assert!(peer.header("a2a-version", "1.0.7").send(message("echo")).await.is_ok());
    for (version, named) in [("", "0.3"), ("0.3", "0.3"), ("1.1", "1.1"), ("one", "not a version")]
    {
        let refused = peer.header("a2a-version", version).send(message("echo")).await.unwrap_err();
        assert_eq!(refused.reason, "VERSION_NOT_SUPPORTED");
        assert!(refused.message.contains(named) && refused.message.contains("1.0"), "{refused:?}");
    }
}

async fn assert_goes_on(server: &Running) {
    for &binding in Binding::AVAILABLE {
        assert_eq!(state(&server.peer(binding).await.task(message("echo hi")).await), "COMPLETED");
    }
}

async fn post(url: &str, body: impl Into<reqwest::Body>) -> (u16, Value) {
    let response = http().post(url).header("a2a-version", "1.0").body(body).send().await.unwrap();
    (response.status().as_u16(), json_of(response).await)
}

#[tokio::test]
async fn each_json_rpc_error_has_its_own_cause() {
    let server = Running::start(Script::new().server()).await;
    let deep = |depth| {
        format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{{"id":"t","x":{}{}}}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    for (body, code, id) in [
        ("", -32700, "null"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask","par"#, -32700, "null"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask"} x"#, -32700, "null"),
        ("[]", -32600, "null"),
        ("7", -32600, "null"),
        (r#"{"jsonrpc":"1.0","id":1,"method":"GetTask"}"#, -32600, "1"),
        (r#"{"jsonrpc":"2.0","id":{},"method":"GetTask"}"#, -32600, "null"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask","method":"ListTasks"}"#, -32600, "null"),
        (r#"{"jsonrpc":"2.0","id":"a\n","method":5}"#, -32600, r#""a\n""#),
        (r#"{"jsonrpc":"2.0","id":-1.5,"method":"Nothing"}"#, -32601, "-1.5"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"message/send"}"#, -32601, "1"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask"}"#, -32602, "1"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask","params":["t"]}"#, -32602, "1"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":5}}"#, -32602, "1"),
        (
            "\u{feff}{\"params\":{\"id\":\"t\"},\r\n\"method\":\"GetTask\",\"id\":1,\"jsonrpc\":\"2.0\"}",
            -32001,
            "1",
        ),
        (&deep(100), -32001, "1"),
        (&deep(101), -32602, "1"),
        (&deep(100_000), -32602, "null"),
    ] {
        let (status, reply) = post(&server.url, body.to_owned()).await;
        assert_eq!((status, reply["id"].to_string()), (200, id.into()), "{body:.80}");
        let failure = unwrap_reply(reply).unwrap_err();
        assert_eq!(failure.code, code, "{body:.80}");
        assert_eq!(failure.message.contains("0.3"), body.contains("message/send"));
    }
    assert_goes_on(&server).await;
}

#[tokio::test]
async fn http_json_takes_each_route_and_refuses_the_rest() {
    let (server, peer) = serve(Script::new().server().tenant("a b"), Binding::HttpJson).await;
    let id = peer.task(message("ask")).await["id"].as_str().unwrap().to_owned();
    for (method, target, body, status) in [
        ("GET", format!("/tasks/{id}?history_length=1&other=x"), "", 200),
        ("GET", format!("/a%20b/tasks/{id}"), "", 200),
        ("GET", format!("/c/tasks/{id}"), "", 400),
        ("GET", format!("/tasks/{id}:subscribe"), "", 200),
        ("POST", format!("/tasks/{id}:subscribe"), "", 200),
        ("GET", format!("/tasks/{id}?historyLength=many"), "", 400),
        ("GET", "/tasks?includeArtifacts=maybe".into(), "", 400),
        ("GET", "/tasks?status=ASLEEP".into(), "", 400),
        ("GET", "/tasks/%FF".into(), "", 400),
        ("POST", "/message:send".into(), "{\"message\":", 400),
        ("POST", "/message:send".into(), "", 400),
        ("POST", "/tasks/none:cancel".into(), &format!("{{\"id\":\"{id}\"}}"), 404),
        ("POST", format!("/tasks/{id}:cancel"), "", 200),
        ("GET", "/nothing/at/all".into(), "", 404),
        ("PUT", "/message:send".into(), "", 405),
        ("POST", "/.well-known/agent-card.json".into(), "", 405),
    ] {
        let request = peer.http.request(method.parse().unwrap(), format!("{}{target}", server.url));
        let response =
            request.header("a2a-version", "1.0").body(body.to_owned()).send().await.unwrap();
        assert_eq!(response.status(), status, "{method} {target}");
        assert_eq!(response.headers().contains_key("allow"), status == 405);
        if status != 200 {
            assert_eq!(response.headers()["content-type"], "application/a2a+json");
            assert_eq!(unwrap_reply(json_of(response).await).unwrap_err().code, i64::from(status));
        }
    }
    let by_query = peer.http.get(format!("{}/tasks?A2A-Version=1.0", server.url));
    let by_query = by_query.header("accept", "application/json").send().await.unwrap();
    assert_eq!(by_query.status(), 200);
    assert_eq!(by_query.headers()["content-type"], "application/json");
    let form = peer.header("content-type", "text/plain").send(message("echo")).await.unwrap_err();
    assert_eq!((form.code, &*form.reason), (415, "CONTENT_TYPE_NOT_SUPPORTED"));
}

#[tokio::test]
async fn malformed_grpc_gets_a_status() {
    let server = Running::start(Script::new().server()).await;
    let http2 = crate::peer::http2();
    let send = Operation::SendMessage.grpc_path();
    for (path, body, status) in [
        (send, &b""[..], "3"),
        (send, b"\0\0\0\0\x09cut", "3"),
        (send, b"\0\0\0\0\x02\xff\xff", "3"),
        (send, b"\x01\0\0\0\0", "12"),
        ("/lf.a2a.v1.A2AService/Nothing", b"\0\0\0\0\0", "12"),
    ] {
        let request = http2.post(format!("{}{path}", server.url)).body(body);
        let request =
            request.header("content-type", "application/grpc").header("a2a-version", "1.0");
        assert_eq!(request.send().await.unwrap().headers()["grpc-status"], status, "{body:?}");
    }
    assert_goes_on(&server).await;
}

/// Sends bytes, and reads until the server hangs up.
async fn exchange(server: &Running, request: &str, ends_input: bool) -> String {
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    if ends_input {
        stream.shutdown().await.unwrap();
    }
    let mut response = String::new();
    soon(stream.read_to_string(&mut response)).await.unwrap();
    response
}

#[tokio::test]
async fn oversized_truncated_and_slow_requests_are_dropped() {
    let script = Script::new();
    let brief = Duration::from_millis(500);
    let limits = Limits {
        body_bytes: 1000,
        request_timeout: brief,
        idle_timeout: brief,
        ..Limits::default()
    };
    let server = Running::start(script.server().limits(limits)).await;
    let head = |length: &str| {
        format!(
            "POST /message:send HTTP/1.1\r\nHost: localhost\r\nA2A-Version: 1.0\r\n{length}\r\n\r\n"
        )
    };
    let chunked =
        head("Transfer-Encoding: chunked") + &format!("258\r\n{}\r\n", " ".repeat(600)).repeat(2);
    let partial = head("Content-Length: 999") + &message("echo").to_string();
    let cases = [
        (head("Content-Length: 99999999999"), false, "HTTP/1.1 413"),
        (chunked, false, "HTTP/1.1 413"),
        (partial.clone(), true, "HTTP/1.1 400"),
        (partial, false, "HTTP/1.1 408"),
        ("not http\r\n\r\n".into(), false, "HTTP/1.1 400"),
        ("GET /tasks HTTP/1.1\r\nHost: localhost\r\n\r\nGET /ta".into(), false, "HTTP/1.1 400"),
        ("POST / HTTP/1.1\r\nHost: loc".into(), false, ""),
        (String::new(), false, ""),
    ];
    let responses = cases.iter().map(|(request, ends, _)| exchange(&server, request, *ends));
    for (response, (request, _, expected)) in
        futures_util::future::join_all(responses).await.iter().zip(&cases)
    {
        assert_eq!(&response[..response.len().min(12)], *expected, "{request}");
    }
    assert_eq!(script.runs(), 0);
    assert_goes_on(&server).await;
}

#[tokio::test]
async fn a_damaged_request_always_gets_a_reply() {
    let server = Running::start(Script::new().server()).await;
    let call =
        json!({"jsonrpc": "2.0", "id": "é", "method": "SendMessage", "params": message("echo hi")});
    let (mut random, http) = (fastrand::Rng::with_seed(9), http());
    for _ in 0..500 {
        let mut body = call.to_string().into_bytes();
        let at = random.usize(..body.len());
        match random.u8(..3) {
            0 => body.truncate(at),
            1 => body[at] = random.u8(..),
            _ => drop(body.remove(at)),
        }
        let response =
            http.post(&server.url).header("a2a-version", "1.0").body(body).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_ne!(unwrap_reply(json_of(response).await).err().map(|it| it.code), Some(-32603));
    }
}

#[tokio::test]
async fn a_caller_who_sends_a_whole_oversized_body_first_still_gets_the_refusal() {
    let server = Running::start(Script::new().server()).await;
    let length = Limits::default().body_bytes + 1;
    let head = format!("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n");
    let response = exchange(&server, &(head + &" ".repeat(length)), true).await;
    assert!(response.starts_with("HTTP/1.1 413") && response.contains("33554432 bytes"));
}
