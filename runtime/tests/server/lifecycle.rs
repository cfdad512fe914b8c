//! Shutting down.

use std::time::Duration;

use a2a_forge_runtime::Binding;
use a2a_forge_runtime::server::Limits;
use tokio::net::TcpStream;

use crate::agent::Script;
use crate::peer::{message, on_every_binding, serve, state, text};

on_every_binding!(running_work_finishes_and_new_work_is_refused, overdue_work_fails_and_says_why);

async fn running_work_finishes_and_new_work_is_refused(binding: Binding) {
    let script = Script::new();
    let (server, peer) = serve(script.server(), binding).await;
    let (address, waiting) = (server.address, peer.task(message("ask")).await);
    let mut watching = peer.subscribe(&waiting).await.unwrap();
    let running = peer.stream(message("wait;echo done")).await.unwrap();

    let done = server.shut_down();
    assert_eq!(peer.get(&waiting).await.unwrap(), waiting);
    assert_eq!(peer.send(message("echo")).await.unwrap_err().reason, "UNAVAILABLE");
    script.open_gate();
    assert_eq!(running.outline().await, ["task WORKING", "done", "COMPLETED"]);
    watching.next().await;
    assert_eq!(watching.try_next().await.unwrap_err().reason, "UNAVAILABLE");
    done.await.unwrap();
    assert!(TcpStream::connect(address).await.is_err());
}

async fn overdue_work_fails_and_says_why(binding: Binding) {
    let limits = Limits { shutdown_grace: Duration::from_millis(50), ..Limits::default() };
    let (server, peer) = serve(Script::new().server().limits(limits), binding).await;
    let events = peer.stream(message("hang")).await.unwrap();
    let done = server.shut_down();
    let last = events.rest().await.pop().unwrap()["statusUpdate"].take();
    assert_eq!(state(&last), "FAILED");
    assert!(text(&last["status"]["message"]).contains("shut down"));
    done.await.unwrap();
}
