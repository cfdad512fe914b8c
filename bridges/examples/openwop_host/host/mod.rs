//! An OpenWOP host for tests. Its v2 form follows the specification, and its v1 form has the habits
//! of the v1 reference hosts.

mod api;
mod run;
mod workflows;

use std::collections::HashMap;
use std::io;
use std::net::TcpListener;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::HeaderMap;
use serde_json::Value;
use tokio::runtime::{Builder, Handle, Runtime};

pub use self::run::Run;
#[allow(unused_imports, reason = "only tests look for it")]
pub use self::workflows::{PRIVATE, WORKFLOWS};

pub struct Host {
    pub url: String,
    pub shared: Arc<Shared>,
    socket: TcpListener,
    /// Workflows outlive the front, as in a host with a database.
    workers: Option<Runtime>,
    front: Option<Runtime>,
}

pub struct Shared {
    major: u8,
    workers: Handle,
    state: Mutex<State>,
    pub open_streams: AtomicUsize,
}

#[derive(Default)]
pub struct State {
    pub runs: HashMap<String, Arc<Run>>,
    /// Only if it `records`.
    pub requests: Vec<Seen>,
    pub records: bool,
    /// The next request whose path has this text is carried out, and gets this in place of its answer.
    pub mishap: Option<(&'static str, Mishap)>,
    /// Whether it has only the stream mode that is mandatory.
    pub is_minimal: bool,
    /// The body and the answer of each request with an idempotency key.
    replays: HashMap<[String; 3], (Vec<u8>, Value)>,
}

pub enum Mishap {
    BadGateway,
    Silence,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Host {
    pub fn start(major: u8, port: u16) -> io::Result<Self> {
        let socket = TcpListener::bind(("127.0.0.1", port))?;
        socket.set_nonblocking(true)?;
        let (url, workers) = (format!("http://{}", socket.local_addr()?), runtime());
        let (state, open_streams) = Default::default();
        let shared = Shared { major, workers: workers.handle().clone(), state, open_streams };
        let mut host =
            Self { url, shared: shared.into(), socket, workers: Some(workers), front: None };
        host.revive();
        Ok(host)
    }

    pub fn run(&self, id: &str) -> Arc<Run> {
        self.shared.state().runs[id].clone()
    }

    /// Breaks every connection, and each new one at once. The port is kept, or another test might
    /// take it.
    pub fn kill(&mut self) {
        self.serve(async |socket| while socket.accept().await.is_ok() {});
    }

    pub fn revive(&mut self) {
        use axum::serve::ListenerExt;
        let router = axum::Router::new().fallback(api::respond).with_state(self.shared.clone());
        self.serve(async |socket| {
            let socket = socket.tap_io(|stream| _ = stream.set_nodelay(true));
            axum::serve(socket, router).await.unwrap();
        });
    }

    fn serve<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        serve: impl FnOnce(tokio::net::TcpListener) -> F,
    ) {
        end(self.front.take());
        let front = self.front.insert(runtime());
        let _inside = front.enter();
        let socket = self.socket.try_clone().and_then(tokio::net::TcpListener::from_std);
        front.spawn(serve(socket.unwrap()));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        end(self.front.take());
        end(self.workers.take());
    }
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

/// On another thread, since one runtime cannot be dropped inside another.
fn end(runtime: Option<Runtime>) {
    std::thread::spawn(move || drop(runtime)).join().unwrap();
}
