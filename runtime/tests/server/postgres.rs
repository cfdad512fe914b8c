//! What only PostgreSQL has: a network in between, TLS, standbys and row locks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use a2a_forge_runtime::Binding;
use a2a_forge_runtime::auth::Tls;
use a2a_forge_runtime::server::{Push, Store};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use crate::agent::Script;
use crate::peer::{message, serve, soon, state, with};
use crate::stores::{KIND, Kind, Place, folder};

fn place() -> Place {
    KIND.set(Kind::Postgres);
    Place::new()
}

/// Opens the store through a relay, which shows `cuts` what passes either way. If that says so,
/// the database still gets it, but the store hears no more on that connection.
///
/// The relay needs a worker thread, since a server blocks for its first write.
async fn relayed(place: &Place, cuts: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Store {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let database = place.location.split(['@', '/']).nth(3).unwrap().to_owned();
    let location = place.location.replace(&database, &listener.local_addr().unwrap().to_string());
    let cuts = Arc::new(cuts);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut server, cuts) = (TcpStream::connect(&database).await.unwrap(), cuts.clone());
            tokio::spawn(async move {
                let (mut up, mut down) = (vec![0; 1 << 20], vec![0; 1 << 20]);
                client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
                loop {
                    let (read, bytes, to) = tokio::select! {
                        read = client.read(&mut up) => (read, &up, &mut server),
                        read = server.read(&mut down) => (read, &down, &mut client),
                    };
                    let bytes = &bytes[..read.ok().filter(|&size| size > 0)?];
                    to.write_all(bytes).await.ok()?;
                    if cuts(bytes) {
                        break;
                    }
                }
                drop(client);
                server.shutdown().await.ok()?;
                server.read_to_end(&mut down).await.ok()
            });
        }
    });
    Store::open(&location).await.unwrap()
}

fn has(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs a throwaway PostgreSQL, named by A2A_FORGE_TEST_POSTGRES"]
async fn a_commit_whose_answer_is_lost_counts_once() {
    let (script, place, to_cut) = (Script::new(), place(), Arc::new(AtomicUsize::new(0)));
    let left = to_cut.clone();
    let cuts = move |bytes: &[u8]| {
        // The query, and not the answer that has the same word.
        has(bytes, "Q\0\0\0\x0bCOMMIT\0")
            && left.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok()
    };
    let store = relayed(&place, cuts).await;
    let (_server, peer) = serve(script.server().store(store), Binding::JsonRpc).await;

    let events = peer.stream(message("wait;count 50")).await.unwrap();
    to_cut.store(2, SeqCst);
    script.open_gate();
    let numbers = Vec::from_iter((0..50).map(|number| number.to_string()));
    assert_eq!(soon(events.outline()).await[1..], [&numbers[..], &["COMPLETED".into()]].concat());

    // The task is stored, but its sender is refused and no handler runs. It must not stay working.
    let request = message("echo never");
    to_cut.store(1, SeqCst);
    assert_eq!(peer.send(request.clone()).await.unwrap_err().reason, "UNAVAILABLE");
    assert_eq!((state(&soon(peer.task(request)).await), script.runs()), ("FAILED", 1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs a throwaway PostgreSQL, named by A2A_FORGE_TEST_POSTGRES"]
async fn replicas_that_push_each_others_events_do_not_deadlock() {
    const DEADLOCK: &str = "C40P01\0";
    let (delivered, deadlocks) = (Arc::new(Semaphore::new(0)), Arc::new(AtomicUsize::new(0)));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hook = json!({"url": format!("http://{}", listener.local_addr().unwrap())});
    let counted = delivered.clone();
    let receiver = axum::Router::new().fallback(async move || counted.add_permits(1));
    tokio::spawn(async { axum::serve(listener, receiver).await });

    let (script, place) = (Script::new(), place());
    let replica = async || {
        let deadlocks = deadlocks.clone();
        let count = move |bytes: &[u8]| {
            deadlocks.fetch_add(has(bytes, DEADLOCK).into(), SeqCst);
            false
        };
        let server = script.server().push(Push::new().allow("http://127.0.0.1:*"));
        serve(server.store(relayed(&place, count).await), Binding::JsonRpc).await
    };
    let replicas = [replica().await, replica().await];
    let (tasks, steps) = (32, 20);
    let request = || message(&vec!["wait;progress on"; steps].join(";"));
    let request = || with(request(), "/configuration/taskPushNotificationConfig", hook.clone());
    let sent = join_all(replicas.iter().cycle().take(tasks).map(|(_, peer)| peer.task(request())));
    // Each delivery lets a handler go on, so that events and deliveries share their commits.
    let paced = async {
        for _ in 0..tasks * (steps + 2) {
            delivered.acquire().await.unwrap().forget();
            (0..2).for_each(|_| script.open_gate());
        }
    };
    soon(async { tokio::join!(sent, paced) }).await;
    assert_eq!(deadlocks.load(SeqCst), 0);
}

#[tokio::test]
#[ignore = "needs a throwaway PostgreSQL, named by A2A_FORGE_TEST_POSTGRES"]
async fn a_request_that_is_given_up_leaves_no_session_waiting_for_a_lock() {
    let place = place();
    let (_server, peer) = serve(Script::new().server().store(place.open()), Binding::JsonRpc).await;
    let task = peer.task(message("echo hi")).await;
    let (admin, socket) =
        tokio_postgres::connect(&place.location, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(socket);
    admin.batch_execute("BEGIN; LOCK TABLE a2a_entries").await.unwrap();
    assert_eq!(peer.get(&task).await.unwrap_err().reason, "UNAVAILABLE");
    let waiting = "SELECT FROM pg_locks WHERE relation = 'a2a_entries'::regclass AND NOT granted";
    soon(async {
        while !admin.query(waiting, &[]).await.unwrap().is_empty() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a throwaway PostgreSQL, named by A2A_FORGE_TEST_POSTGRES"]
async fn a_host_that_cannot_be_written_is_passed_over() {
    let location = place().location + "%20-cdefault_transaction_read_only%3Don";
    let error = Store::open(&location).await.unwrap_err().to_string();
    assert!(error.contains("does not allow writes"), "{error}");
}

/// Whether a store that trusts `root` says who it is to a host that answers its wish for TLS so.
async fn logs_in(answer: u8, tls: &Tls, root: &str) -> bool {
    let (listener, file) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), folder().join("root"));
    std::fs::write(&file, root).unwrap();
    let (address, file) = (listener.local_addr().unwrap(), file.display());
    let location = format!("postgres://me@{address}/?sslmode=require&sslrootcert={file}");
    let host = async {
        let mut stream = listener.accept().await.unwrap().0;
        stream.read_u64().await.unwrap();
        stream.write_u8(answer).await.unwrap();
        match answer {
            b'S' => TlsAcceptor::from(tls.server_config()).accept(stream).await?.read_u8().await,
            _ => stream.read_u8().await,
        }
    };
    tokio::join!(host, Store::open(&location)).0.is_ok()
}

#[tokio::test]
async fn tls_needs_the_root_and_the_name() {
    let identity = |name: &str| {
        let made = rcgen::generate_simple_self_signed([name.into()]).unwrap();
        (Tls::from_pem(made.cert.pem(), made.signing_key.serialize_pem()).unwrap(), made.cert.pem())
    };
    let [(tls, root), (misnamed, other_root)] = ["127.0.0.1", "other.test"].map(identity);
    assert!(logs_in(b'S', &tls, &root).await);
    assert!(!logs_in(b'N', &tls, &root).await);
    assert!(!logs_in(b'S', &tls, &other_root).await);
    assert!(!logs_in(b'S', &misnamed, &other_root).await);
}
