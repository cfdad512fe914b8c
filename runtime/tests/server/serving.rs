//! Addresses, proxies and TLS.

use a2a_forge::skill::CardError;
use a2a_forge_runtime::auth::Tls;
use a2a_forge_runtime::{Binding, ServeError, Server};

use crate::agent::Script;
use crate::peer::{Peer, Running, http, json_of, message, serve, state};
use crate::skills::Refund;

#[tokio::test]
async fn an_unsafe_or_impossible_server_does_not_start() {
    let server = || Script::new().server();
    assert!(matches!(server().bind("0.0.0.0:0").await, Err(ServeError::Unprotected(_))));
    for exposed in [server().url("https://agent.example"), server().grpc_url("agent.example:443")] {
        assert!(matches!(exposed.build(), Err(ServeError::Unprotected(_))));
    }
    assert!(matches!(server().url("agent.example").build(), Err(ServeError::Url(_))));
    assert!(matches!(server().extended_card(|_, _| {}).build(), Err(ServeError::Conflict(_))));
    assert!(matches!(server().bindings([]).build(), Err(ServeError::Card(_))));
    assert!(matches!(
        Server::new(Refund).build(),
        Err(ServeError::Card(CardError::ScopesWithoutScheme(_)))
    ));
}

#[tokio::test]
async fn a_server_on_loopback_checks_host_and_origin() {
    let server = Running::start(Script::new().server()).await;
    for (name, value, status) in [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "site.example", 403),
        ("host", "localhost.site.example", 403),
        ("host", "127.0.0.1.site.example:80", 403),
        ("origin", "http://localhost:3000", 200),
        ("origin", "https://site.example", 403),
        ("origin", "null", 403),
    ] {
        let request =
            http().get(format!("{}/tasks?A2A-Version=1.0", server.url)).header(name, value);
        assert_eq!(request.send().await.unwrap().status(), status, "{name}: {value}");
    }
}

#[tokio::test]
async fn agents_share_a_port_under_the_urls_that_they_are_given() {
    let url = |name| format!("https://Proxy.example:443/{name}/");
    let agent = |name| Script::new().server().url(url(name)).anonymous().router().unwrap();
    let listening = Script::new().server().bind("127.0.0.1:0").await.unwrap();
    let address = listening.address();
    let nest =
        |root: axum::Router| root.nest_service("/a", agent("a")).nest_service("/b", agent("b"));
    tokio::spawn(listening.with_router(nest).run_until(std::future::pending::<()>()));

    let card =
        http().get(format!("http://{address}/a/.well-known/agent-card.json")).send().await.unwrap();
    let interfaces = json_of(card).await["supportedInterfaces"].take();
    assert_eq!(
        interfaces.as_array().unwrap().iter().map(|it| &it["url"]).collect::<Vec<_>>(),
        [&url("a"); 2]
    );
    let at = async |path, binding| {
        let mut peer = Peer::connect(address, binding).await;
        peer.url += path;
        peer
    };
    let task = at("/a", Binding::HttpJson).await.task(message("echo hi")).await;
    for path in ["/a", "/a/"] {
        assert_eq!(at(path, Binding::JsonRpc).await.get(&task).await.unwrap(), task);
    }
    for (path, binding) in [("/b", Binding::JsonRpc), ("", Binding::Grpc)] {
        assert_eq!(at(path, binding).await.get(&task).await.unwrap_err().reason, "TASK_NOT_FOUND");
    }
}

#[tokio::test]
async fn it_speaks_tls() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let tls = Tls::from_pem(own.cert.pem(), own.signing_key.serialize_pem()).unwrap();
    let (server, mut peer) = serve(Script::new().server().tls(tls), Binding::JsonRpc).await;
    let root = reqwest::Certificate::from_der(own.cert.der()).unwrap();
    peer.http = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    peer.url = format!("https://{}", server.address);
    assert_eq!(state(&peer.task(message("echo hi")).await), "COMPLETED");
    let card =
        peer.http.get(format!("{}/.well-known/agent-card.json", peer.url)).send().await.unwrap();
    assert_eq!(card.version(), http::Version::HTTP_2);
    let interfaces = json_of(card).await["supportedInterfaces"].take();
    assert!(interfaces.as_array().unwrap().iter().all(|interface| interface["url"] == peer.url));
}
