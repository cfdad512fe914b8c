//! Push configs, delivery and the egress guard. Nothing here connects to anything but loopback.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use a2a_forge::v1::rpc::{
    CreateTaskPushNotificationConfig as Create, DeleteTaskPushNotificationConfig as Delete,
    GetTaskPushNotificationConfig as Get, ListTaskPushNotificationConfigs as List,
};
use a2a_forge_runtime::auth::{Bearer, Tokens};
use a2a_forge_runtime::client::{PushReceiver, Pushed};
use a2a_forge_runtime::server::Push;
use a2a_forge_runtime::{Binding, Server};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::agent::Script;
use crate::peer::{
    answer, http, json_of, message, on_every_binding, serve, soon, state, with, word,
};
use crate::stores::{KIND, Kind, Place, on_every_database, on_every_store};

on_every_binding!(configs_are_kept_and_never_show_a_secret);
on_every_store!(
    events_arrive_in_order_through_failures,
    deleting_a_config_stops_its_deliveries,
    a_dead_receiver_delays_no_other,
    a_receiver_that_stays_dead_is_given_up_on,
);
on_every_database!(what_was_not_delivered_survives_a_restart);

const INLINE: &str = "/configuration/taskPushNotificationConfig";
/// Longer than any pause between attempts here, and than the interval at which they are looked for.
const QUIET: Duration = Duration::from_millis(800);

fn push() -> Push {
    let refuse = |name| async move { Err(std::io::Error::other(format!("{name} is unknown"))) };
    Push::new().allow("http://127.0.0.1:*").retries(100, Duration::from_millis(5)).resolver(refuse)
}

fn server() -> Server {
    Script::new().server().push(push())
}

/// A webhook whose every request the test answers.
struct Hook {
    url: String,
    calls: mpsc::UnboundedReceiver<Call>,
}

struct Call {
    target: String,
    headers: HeaderMap,
    body: Value,
    reply: oneshot::Sender<StatusCode>,
}

async fn listen(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

impl Hook {
    fn router() -> (axum::Router, mpsc::UnboundedReceiver<Call>) {
        let (sender, calls) = mpsc::unbounded_channel();
        let take = move |uri: http::Uri, headers, body: bytes::Bytes| async move {
            let (reply, status) = oneshot::channel();
            let body = serde_json::from_slice(&body).unwrap();
            let _ = sender.send(Call { target: uri.to_string(), headers, body, reply });
            (status.await.unwrap_or(StatusCode::BAD_GATEWAY), [("location", "/elsewhere")])
        };
        (axum::Router::new().fallback(take), calls)
    }

    async fn start() -> Self {
        let (router, calls) = Self::router();
        Self { url: listen(router).await + "/hook?id=1", calls }
    }

    async fn next(&mut self) -> Call {
        soon(self.calls.recv()).await.unwrap()
    }

    /// Accepts events up to the one with this word, and gives a word for each.
    async fn until(&mut self, last: &str) -> Vec<String> {
        let mut words = Vec::new();
        while words.last().is_none_or(|word| word != last) {
            let call = self.next().await;
            words.push(word(&call.body));
            call.reply.send(StatusCode::OK).unwrap();
        }
        words
    }

    async fn stays_quiet(&mut self) {
        assert!(tokio::time::timeout(QUIET, self.calls.recv()).await.is_err());
    }

    fn on(&self, request: Value) -> Value {
        with(request, INLINE, json!({"id": "hook", "url": self.url}))
    }
}

async fn configs_are_kept_and_never_show_a_secret(binding: Binding) {
    let tokens = Tokens::new().grant("alice", "alice-secret").grant("bob", "bob-secret");
    let (running, nobody) = serve(server().auth(Bearer::new(tokens)), binding).await;
    assert_eq!(running.card().await["capabilities"]["pushNotifications"], true);
    let (alice, bob) = (nobody.token("alice-secret"), nobody.token("bob-secret"));
    let task = alice.task(message("echo done")).await["id"].take();

    let public = json!({"taskId": task, "id": "a", "url": "http://127.0.0.1:9/a", "authentication": {"scheme": "Basic"}});
    let given =
        with(with(public.clone(), "/token", "hidden"), "/authentication/credentials", "hidden");
    let (one, all) = (json!({"taskId": task, "id": "a"}), json!({"taskId": task}));
    assert_eq!(alice.call::<Create>(given.clone()).await.unwrap(), public);
    assert_eq!(alice.call::<Get>(one.clone()).await.unwrap(), public);
    for refused in [
        bob.call::<Create>(given.clone()).await,
        bob.call::<Get>(one.clone()).await,
        bob.call::<List>(all.clone()).await,
        bob.call::<Delete>(one.clone()).await,
    ] {
        assert_eq!(refused.unwrap_err().reason, "TASK_NOT_FOUND");
    }

    for number in 1..16 {
        let unnamed = json!({"taskId": task, "url": format!("http://127.0.0.1:9/{number}")});
        assert_ne!(alice.call::<Create>(unnamed).await.unwrap()["id"], Value::Null);
    }
    assert_eq!(
        alice.call::<Create>(with(given.clone(), "/id", "b")).await.unwrap_err().fields,
        ["id"]
    );
    alice.call::<Create>(given).await.unwrap();
    let first = alice.call::<List>(with(all.clone(), "/pageSize", 10)).await.unwrap();
    let rest =
        alice.call::<List>(with(all, "/pageToken", first["nextPageToken"].clone())).await.unwrap();
    assert_eq!([&first, &rest].map(|page| page["configs"].as_array().unwrap().len()), [10, 6]);
    assert!(!format!("{first}{rest}").contains("hidden"));

    for _ in 0..2 {
        alice.call::<Delete>(one.clone()).await.unwrap();
    }
    assert_eq!(alice.call::<Get>(one).await.unwrap_err().reason, "TASK_NOT_FOUND");
}

async fn events_arrive_in_order_through_failures() {
    let (mut hook, (_server, peer)) =
        (Hook::start().await, serve(server(), Binding::JsonRpc).await);
    let authentication = json!({"scheme": "Basic", "credentials": "c2VjcmV0"});
    let config =
        json!({"url": hook.url, "token": "for-this-task", "authentication": authentication});
    let task = peer.task(with(message("count 3;ask"), INLINE, config)).await;
    peer.task(answer(&task, "echo done")).await;

    let mut keys = Vec::new();
    for status in [500, 307, 401] {
        let Call { target, headers, body, reply } = hook.next().await;
        assert_eq!((&*target, &body["task"]["id"]), ("/hook?id=1", &task["id"]));
        assert_eq!(headers["authorization"], "Basic c2VjcmV0");
        assert_eq!(headers["x-a2a-notification-token"], "for-this-task");
        assert_eq!(headers["content-type"], "application/a2a+json");
        keys.push(headers["idempotency-key"].clone());
        reply.send(status.try_into().unwrap()).unwrap();
    }
    assert!(keys.iter().all(|key| *key == keys[0]));
    let expected =
        ["task WORKING", "0", "1", "2", "INPUT_REQUIRED", "WORKING", "done", "COMPLETED"];
    assert_eq!(hook.until("COMPLETED").await, expected);
    hook.stays_quiet().await;
}

async fn deleting_a_config_stops_its_deliveries() {
    let (place, mut hook) = (Place::new(), Hook::start().await);
    let (_server, peer) = serve(server().store(place.open()), Binding::JsonRpc).await;
    let task = peer.task(message("put before;ask")).await;
    let config =
        json!({"taskId": task["id"], "id": "a", "url": hook.url, "token": "to-be-forgotten"});
    peer.call::<Create>(config).await.unwrap();
    peer.task(answer(&task, "count 5")).await;

    let call = hook.next().await;
    assert_eq!(word(&call.body), "WORKING");
    let files = || {
        let path = std::path::Path::new(place.location.strip_prefix("sqlite:")?);
        let files = path.parent()?.read_dir().unwrap().map(|it| it.unwrap().path());
        // Another process reads them, since closing a file would drop this one's locks on it.
        let mut grep = std::process::Command::new("grep");
        Some(grep.args(["-q", "to-be-forgotten"]).args(files).status().unwrap().success())
    };
    assert_eq!(files(), (KIND.get() == Kind::Sqlite).then_some(true));
    peer.call::<Delete>(json!({"taskId": task["id"], "id": "a"})).await.unwrap();
    assert_ne!(files(), Some(true));
    call.reply.send(StatusCode::OK).unwrap();
    hook.stays_quiet().await;
}

async fn a_dead_receiver_delays_no_other() {
    let (mut dead, mut alive) = (Hook::start().await, Hook::start().await);
    let (_server, peer) = serve(server(), Binding::JsonRpc).await;
    futures_util::future::join_all((0..100).map(|_| peer.task(dead.on(message("echo lost")))))
        .await;
    let hanging = dead.next().await;
    peer.task(alive.on(message("echo heard"))).await;
    assert_eq!(alive.until("COMPLETED").await, ["task WORKING", "heard", "COMPLETED"]);
    assert!(!hanging.reply.is_closed(), "the living receiver waited for a time-out");
}

async fn a_receiver_that_stays_dead_is_given_up_on() {
    let server = server().push(push().retries(2, Duration::from_millis(5)));
    let (mut hook, (_server, peer)) = (Hook::start().await, serve(server, Binding::JsonRpc).await);
    let task = peer.task(hook.on(message("count 3;ask"))).await;
    for _ in 0..2 {
        assert_eq!(word(&hook.next().await.body), "task WORKING");
    }
    hook.stays_quiet().await;
    peer.task(answer(&task, "echo large")).await;
    hook.until("WORKING").await;
    hook.next().await.reply.send(StatusCode::PAYLOAD_TOO_LARGE).unwrap();
    assert_eq!(hook.until("COMPLETED").await, ["COMPLETED"]);
}

async fn what_was_not_delivered_survives_a_restart() {
    let (place, mut hook) = (Place::new(), Hook::start().await);
    let patient = server().push(push().retries(100, Duration::from_millis(300)));
    let (running, peer) = serve(patient.store(place.open()), Binding::JsonRpc).await;
    peer.task(hook.on(message("echo kept"))).await;
    hook.until("task WORKING").await;
    let mut done = running.shut_down();
    while tokio::select! { _ = &mut done => false, _ = hook.next() => true } {}

    let _server = serve(server().store(place.open()), Binding::JsonRpc).await;
    assert_eq!(hook.until("COMPLETED").await, ["kept", "COMPLETED"]);
}

#[tokio::test]
async fn every_closed_range_is_refused_as_an_address_and_behind_a_name() {
    let closed = "0.0.0.0 10.255.255.255 100.64.0.1 127.0.0.1 127.255.0.9 169.254.169.254 172.16.0.1 \
        172.31.255.255 192.0.0.1 192.0.2.1 192.168.0.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 \
        255.255.255.255 :: ::1 fc00::1 fdff::1 fe80::1 febf::1 ff02::1 2001:db8::1 ::ffff:10.0.0.1 \
        ::ffff:7f00:1 ::a00:1 64:ff9b::a9fe:a9fe 2002:c0a8:1::1";
    let closed: Vec<IpAddr> = closed.split(' ').map(|address| address.parse().unwrap()).collect();
    let table = closed.clone();
    let resolve = move |name: String| {
        let index: usize = name.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap();
        // One closed address among open ones is enough.
        std::future::ready(Ok(vec![[93, 184, 215, 14].into(), table[index]]))
    };
    let (_server, peer) =
        serve(server().push(Push::new().resolver(resolve)), Binding::JsonRpc).await;
    // It has finished, so nothing would be sent even if a config were taken.
    let task = peer.task(message("echo done")).await;

    let literals = closed
        .iter()
        .map(|&address| format!("https://{}/", std::net::SocketAddr::new(address, 443)));
    let names = (0..closed.len()).map(|index| format!("https://host-{index}.example/"));
    let others = "http://open.example/ https://localhost/ https://a.localhost/ https://metadata/ \
        https://metadata.google.internal./ https://2130706433/ https://0x7f.1/ https://me@open.example/ ftp://a.example";
    for url in literals.chain(names).chain(others.split(' ').map(String::from)) {
        let refused = peer.call::<Create>(json!({"taskId": task["id"], "url": url})).await;
        assert_eq!(refused.expect_err(&url).fields, ["url"]);
    }
    let inline = with(message("echo never"), INLINE, json!({"url": "http://open.example/"}));
    assert_eq!(
        peer.send(inline).await.unwrap_err().fields,
        ["configuration.taskPushNotificationConfig.url"]
    );
    assert_eq!(peer.list(json!({})).await.unwrap()["totalSize"], 1);
}

#[test]
fn only_an_origin_can_be_allowed() {
    let starts = |origin| server().push(Push::new().allow(origin)).build().is_ok();
    assert!(["http://a.example", "https://[::1]:8/", "http://127.0.0.1:*"].into_iter().all(starts));
    let others = ["http://127.0.0.1:9/hook", "http://a.example?b", "http://*:9", "127.0.0.1:9"];
    assert!(!others.into_iter().any(starts));
}

#[tokio::test]
async fn a_secret_cannot_add_a_header() {
    let (_server, peer) = serve(server(), Binding::JsonRpc).await;
    let task = peer.task(message("echo done")).await;
    let authentication = json!({"scheme": "Bearer", "credentials": "fine"});
    let config = json!({"taskId": task["id"], "url": "http://127.0.0.1:9/", "authentication": authentication});
    for field in ["/token", "/authentication/scheme", "/authentication/credentials", "/url"] {
        for value in ["http://127.0.0.1:9/\r\nHost: x".into(), "x".repeat(9000)] {
            let refused =
                peer.call::<Create>(with(config.clone(), field, value)).await.unwrap_err();
            assert_eq!(refused.fields, [field.split('/').nth(1).unwrap()]);
        }
    }
}

#[tokio::test]
async fn a_name_that_turns_to_a_closed_address_is_not_connected_to() {
    let target = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let lookups = Arc::new(AtomicUsize::new(0));
    let counted = lookups.clone();
    // Only the lookup at registration, which connects to nothing, finds an open address.
    let resolve = move |_| {
        let address =
            if counted.fetch_add(1, SeqCst) == 0 { [93, 184, 215, 14] } else { [127, 0, 0, 1] };
        std::future::ready(Ok(vec![address.into()]))
    };
    let push = Push::new().retries(3, Duration::from_millis(5)).resolver(resolve);
    let (_server, peer) = serve(server().push(push), Binding::JsonRpc).await;
    let task = peer.task(message("ask")).await;
    let url = format!("https://turns.example:{}/", target.local_addr().unwrap().port());
    peer.call::<Create>(json!({"taskId": task["id"], "url": url})).await.unwrap();
    assert_eq!(lookups.load(SeqCst), 1);
    peer.cancel(&task).await.unwrap();
    soon(async {
        while lookups.load(SeqCst) < 4 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
    assert!(tokio::time::timeout(QUIET, target.accept()).await.is_err());
}

#[tokio::test]
async fn https_goes_to_the_address_that_was_checked_and_verifies_the_name() {
    let certified = rcgen::generate_simple_self_signed(["hooks.example".to_owned()]).unwrap();
    let (pem, (router, calls)) = (certified.cert.pem(), Hook::router());
    let tls = a2a_forge_runtime::auth::Tls::from_pem(&pem, certified.signing_key.serialize_pem());
    let listening = Script::new().server().tls(tls.unwrap()).bind("127.0.0.1:0").await.unwrap();
    let port = listening.address().port();
    tokio::spawn(listening.with_router(|_| router).run_until(std::future::pending::<()>()));

    let push = push()
        .allow("https://hooks.example:*")
        .allow("https://other.example:*")
        .root_certificates(pem);
    let push = push.resolver(|_| std::future::ready(Ok(vec![[127, 0, 0, 1].into()])));
    let (_server, peer) = serve(server().push(push), Binding::JsonRpc).await;
    let mut hook = Hook { url: format!("https://hooks.example:{port}"), calls };
    peer.task(hook.on(message("echo safe"))).await;
    assert_eq!(hook.until("COMPLETED").await, ["task WORKING", "safe", "COMPLETED"]);
    hook.url = format!("https://other.example:{port}");
    peer.task(hook.on(message("echo unsafe"))).await;
    hook.stays_quiet().await;
}

#[tokio::test]
async fn a_config_from_0_3_gets_whole_tasks_in_that_form() {
    let (mut hook, (running, _)) =
        (Hook::start().await, serve(server().legacy(true), Binding::JsonRpc).await);
    let message = json!({"kind": "message", "messageId": "1", "role": "user", "parts": [{"kind": "text", "text": "count 9"}]});
    let configuration =
        json!({"blocking": true, "pushNotificationConfig": {"url": hook.url, "token": "old"}});
    let params = json!({"message": message, "configuration": configuration});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params});
    let request = http().post(&running.url).header("content-type", "application/json");
    let task = json_of(request.body(call.to_string()).send().await.unwrap()).await["result"].take();

    hook.next().await.reply.send(StatusCode::OK).unwrap();
    let Call { headers, body, reply, .. } = hook.next().await;
    assert_eq!((&body, &body["status"]["state"]), (&task, &json!("completed")));
    assert_eq!(headers["x-a2a-notification-token"], "old");
    reply.send(StatusCode::OK).unwrap();
    hook.stays_quiet().await;
}

#[tokio::test]
async fn the_receiver_takes_only_its_agents_events_and_can_ask_for_one_again() {
    let (sender, mut received) = mpsc::unbounded_channel();
    let calls = Arc::new(AtomicUsize::new(0));
    let handle = move |pushed: Pushed| {
        sender.send(pushed).unwrap();
        std::future::ready(if calls.fetch_add(1, SeqCst) == 0 { Err("not yet") } else { Ok(()) })
    };
    let url = listen(PushReceiver::new("", "shared").router(handle)).await;
    for (token, body, status) in
        [("wrong", r#"{"task":{}}"#, 401), ("shared", "{}", 400), ("shared", "{", 400)]
    {
        assert_eq!(
            http().post(&url).bearer_auth(token).body(body).send().await.unwrap().status(),
            status
        );
    }

    let (_server, peer) = serve(server(), Binding::JsonRpc).await;
    let config = serde_json::to_value(PushReceiver::new(url, "shared").config()).unwrap();
    assert_eq!(state(&peer.task(with(message("fail"), INLINE, config)).await), "FAILED");
    let mut next = async || soon(received.recv()).await.unwrap();
    let [first, again, last] = [next().await, next().await, next().await];
    assert!(first == again && first.key.is_some() && first.key != last.key);
    assert_eq!(word(&serde_json::to_value(last.event).unwrap()), "FAILED");
}
