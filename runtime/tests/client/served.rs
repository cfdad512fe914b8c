//! The client with our own server, in process and over sockets.

use std::sync::Arc;

use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::{ErrorKind, Message, Task, TaskState};
use a2a_forge::{Skill, payload};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::auth::{MutualTls, Tls};
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use a2a_forge_runtime::server::Store;
use a2a_forge_runtime::server::{Handler, Server, Stop, TaskContext};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::mock::assert_fails;

#[payload]
struct Order {
    items: u32,
}

#[payload]
#[derive(Debug, PartialEq)]
struct Booking {
    items: u32,
    name: String,
    trace_id: Option<String>,
}

/// Books an order.
#[derive(Skill)]
#[skill(tags = ["test"], input = Order, output = Booking)]
struct Book;

impl Handler for Book {
    async fn run(&self, Order { items }: Order, task: &TaskContext) -> Result<Booking, Stop> {
        if items == 0 {
            return Err(Stop::reject("Nothing to book."));
        }
        let name = task.answer().ok_or_else(|| Stop::ask("In whose name?"))?.text();
        let trace_id = task.trace_context().map(|trace| trace.trace_id().to_owned());
        Ok(Booking { items, name, trace_id })
    }
}

async fn serve(server: Server) -> (u16, String) {
    let listening = server.bind("127.0.0.1:0").await.unwrap();
    let found = (listening.address().port(), listening.url());
    tokio::spawn(listening.run_until(std::future::pending::<()>()));
    found
}

async fn book(builder: ClientBuilder) {
    let trace =
        TraceContext::parse("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", None);
    let trace_id = trace.as_ref().map(|trace| trace.trace_id().to_owned());
    let client = builder.connect().await.unwrap().in_trace(trace);

    let asked = client.call::<Book>(&Order { items: 2 }).await;
    let Err(ClientError::Unfinished(task)) = asked else { panic!("{client:?}: {asked:?}") };
    assert_eq!((task.state(), &*task.text()), (TaskState::InputRequired, "In whose name?"));
    assert_eq!(client.get_task(&task.id).await.unwrap(), *task);
    let booking = client.answer::<Book>(&task, "Ada").await.unwrap();
    assert_eq!(booking, Booking { items: 2, name: "Ada".into(), trace_id });

    let error = client.call::<Book>(&Order { items: 0 }).await.unwrap_err().to_string();
    assert!(error.contains("REJECTED") && error.contains("Nothing to book."), "{error}");
    let error = client.cancel_task(&task.id).await.unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::TaskNotCancelable));
}

#[tokio::test]
async fn a_typed_call_is_the_same_on_every_binding_with_or_without_a_socket() {
    let (_, url) = serve(
        Server::new(Book)
            .bindings(Binding::AVAILABLE.iter().copied())
            .store(Store::memory())
            .tenant("acme"),
    )
    .await;
    let router = Server::new(Book)
        .bindings(Binding::AVAILABLE.iter().copied())
        .store(Store::memory())
        .router()
        .unwrap();
    for &binding in Binding::AVAILABLE {
        book(Client::builder(&url).binding(binding)).await;
        book(Client::builder("http://localhost").router(router.clone()).binding(binding)).await;
    }
}

#[tokio::test]
async fn tls_checks_both_sides_on_every_binding() {
    let [server, caller] = ["127.0.0.1", "ada.test"]
        .map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    let tls = Tls::from_pem(server.cert.pem(), server.signing_key.serialize_pem()).unwrap();
    let tls = tls.require_client_certificates(caller.cert.pem()).unwrap();
    let (_, url) = serve(
        Server::new(Book)
            .store(Store::memory())
            .tls(tls)
            .auth(MutualTls::new().grant("ada", "ada.test")),
    )
    .await;

    let saved = |pem: String| format!("\u{feff}{pem}").replace('\n', "\r\n");
    let identity = saved(caller.cert.pem() + &caller.signing_key.serialize_pem());
    let builder = || Client::builder(&url).certificate(&identity).retries(0);
    assert_fails!(builder().connect().await, ClientError::Connect { .. });
    for &binding in Binding::AVAILABLE {
        book(builder().root_certificates(saved(server.cert.pem())).binding(binding)).await;
    }
}

/// Sends a chunk for each permit.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Drip(Arc<Semaphore>);

impl Handler for Drip {
    async fn run(&self, text: String, task: &TaskContext) -> Result<String, Stop> {
        let mut chunks = task.chunks("drops");
        for letter in text.chars() {
            self.0.acquire().await?.forget();
            chunks.send(letter.to_string()).await?;
        }
        Ok(String::new())
    }
}

#[tokio::test]
async fn cut_connections_lose_and_repeat_nothing() {
    for &binding in Binding::AVAILABLE {
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", proxy.local_addr().unwrap());
        let permits = Arc::new(Semaphore::new(1));
        let (port, _) = serve(
            Server::new(Drip(permits.clone()))
                .bindings(Binding::AVAILABLE.iter().copied())
                .store(Store::memory())
                .url(&url),
        )
        .await;
        let connections = Arc::new(Mutex::new(JoinSet::new()));
        let accepted = connections.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = proxy.accept().await {
                let mut far = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                accepted
                    .lock()
                    .spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
            }
        });

        let client = Client::builder(url).binding(binding).connect().await.unwrap();
        let mut events = client.stream(Message::user("abcde")).await.unwrap();
        let mut task = Task::default();
        while let Some(event) = events.next().await {
            let before = task.text();
            task.apply(event.unwrap()).unwrap();
            // One cut while the task goes on, and one in which it ends.
            if task.text() != before && matches!(&*task.text(), "a" | "abc") {
                connections.lock().abort_all();
                permits.add_permits(2);
            }
        }
        assert_eq!((task.state(), &*task.text()), (TaskState::Completed, "abcde"), "{binding}");
    }
}
