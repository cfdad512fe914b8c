//! The server's own socket: HTTP/1.1 and HTTP/2 on one port, TLS, time-outs and shutdown.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use axum::Router;
use axum::body::Body;
use http::header::{CONTENT_TYPE, DATE};
use http::{HeaderMap, Request, Version};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::socket::Rounds;
use super::{Endpoint, ServeError};
use crate::auth::{PeerCertificate, Tls};

/// The time that connections get to send their last responses when the server shuts down.
const FLUSH_TIME: Duration = Duration::from_secs(2);
/// The pause after a failure to accept, as when the process has no descriptor left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Has the kernel ask whether a silent caller is still there. Unlike the pings of HTTP/2, that costs
/// a request nothing, and covers HTTP/1.
const KEEP_ALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(10));
/// An idle connection may still be sending a large response. It gets this many idle time-outs.
const LINGER: u32 = 5;

/// A server whose socket is open. Connections wait until it runs.
#[must_use = "nothing is served until it runs"]
pub struct Listening {
    listener: TcpListener,
    address: SocketAddr,
    site: Site,
}

struct Site {
    endpoint: Endpoint,
    router: Option<Router>,
    tls: Option<TlsAcceptor>,
    http: auto::Builder<TokioExecutor>,
    rounds: Rounds,
    closing: CancellationToken,
}

impl Listening {
    pub(super) fn new(
        listener: TcpListener,
        address: SocketAddr,
        tls: Option<Tls>,
        endpoint: Endpoint,
    ) -> Self {
        let limits = endpoint.limits();
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().writev(true);
        http.http2().auto_date_header(false).max_concurrent_streams(
            u32::try_from(limits.streams).unwrap_or(u32::MAX).saturating_add(200),
        );
        let tls = tls.map(|tls| tls.server_config().into());
        let (router, rounds, closing) = Default::default();
        let site = Site { endpoint, router, tls, http, rounds, closing };
        Self { listener, address, site }
    }

    /// The address of the socket, with the port that was chosen for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL on the card or, for an address such as `0.0.0.0`, one that works on this machine.
    pub fn url(&self) -> String {
        let scheme = if self.site.tls.is_some() { "https" } else { "http" };
        let local = || format!("{scheme}://localhost:{}", self.address.port());
        self.site.endpoint.url().map_or_else(local, str::to_owned)
    }

    /// The agent behind the socket.
    pub fn endpoint(&self) -> &Endpoint {
        &self.site.endpoint
    }

    /// Serves what `wrap` makes of the agent's router, which may add tower layers and routes.
    pub fn with_router(mut self, wrap: impl FnOnce(Router) -> Router) -> Self {
        let router = self.site.router.take().unwrap_or_else(|| self.site.endpoint.router());
        self.site.router = Some(wrap(router));
        self
    }

    /// Serves until Ctrl-C or SIGTERM, and then shuts down gracefully.
    pub async fn run(self) -> Result<(), ServeError> {
        self.run_until(termination().map_err(ServeError::Signals)?).await;
        Ok(())
    }

    /// Serves until `stop` resolves, and then shuts down as [`Endpoint::shut_down`] describes.
    pub async fn run_until(self, stop: impl Future) {
        tracing::info!(url = self.url(), store = %self.endpoint().store(), "listening");
        let (site, mut connections) = (Arc::new(self.site), JoinSet::new());
        // Callers can still read and cancel their tasks while the last handlers finish.
        let mut done = pin!(async {
            stop.await;
            tracing::info!("shutting down");
            site.endpoint.shut_down().await;
        });
        loop {
            tokio::select! {
                () = &mut done => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(site.clone().connect(stream))),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        drop(self.listener);
        site.closing.cancel();
        let closed = async { while connections.join_next().await.is_some() {} };
        let _ = timeout(FLUSH_TIME, closed).await;
    }
}

impl Site {
    async fn connect(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let _ = SockRef::from(&stream).set_tcp_keepalive(&KEEP_ALIVE);
        let Some(tls) = &self.tls else { return self.serve(stream, None).await };
        let handshake =
            timeout(self.endpoint.limits().request_timeout, Box::pin(tls.accept(stream)));
        if let Ok(Ok(stream)) = handshake.await {
            let peer = PeerCertificate::of(stream.get_ref().1);
            Box::pin(self.serve(stream, peer)).await;
        }
    }

    /// One timer watches the whole connection, so that a request sets none.
    async fn serve(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        peer: Option<PeerCertificate>,
    ) {
        // It counts the requests so far, and each one holds a reference until its response ends.
        let requests = Arc::new(AtomicU64::new(0));
        let service = service_fn(|mut request: Request<Incoming>| {
            requests.fetch_add(1, Relaxed);
            if let Some(peer) = &peer {
                request.extensions_mut().insert(peer.clone());
            }
            let (site, in_flight) = (self.clone(), requests.clone());
            // Boxed, since HTTP/2 moves it several times.
            Box::pin(async move {
                let is_http2 = request.version() == Version::HTTP_2;
                let mut response = match &site.router {
                    Some(router) => Box::pin(router.clone().oneshot(request)).await?,
                    None => site.endpoint.respond(request).await.map(Body::new),
                };
                if is_http2 {
                    date(response.headers_mut());
                }
                let hold = move |error| (error, &in_flight).0;
                Ok::<_, Infallible>(response.map(|body| body.map_err(hold)))
            })
        });
        let limits = self.endpoint.limits();
        let in_flight = || Arc::strong_count(&requests) - 1;
        let serve = async |socket| {
            let mut connection = pin!(self.http.serve_connection(TokioIo::new(socket), service));
            let mut closing = pin!(self.closing.cancelled());
            let (mut check, mut seen) = (pin!(sleep(limits.request_timeout)), 0);
            loop {
                tokio::select! {
                    biased;
                    _ = &mut connection => return,
                    () = &mut closing => break,
                    () = &mut check => {
                        let count = requests.load(Relaxed);
                        if count == seen && in_flight() == 0 {
                            break;
                        }
                        seen = count;
                        check.set(sleep(limits.idle_timeout));
                    }
                }
            }
            if requests.load(Relaxed) > 0 {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(limits.idle_timeout.saturating_mul(LINGER), connection).await;
            }
        };
        let _ = self.rounds.run(stream, serve, || in_flight() > 1).await;
    }
}

/// HTTP asks for a date on each response, but gRPC has no use for one.
fn date(headers: &mut HeaderMap) {
    let is_grpc = headers.get(CONTENT_TYPE).is_some_and(|it| it == "application/grpc");
    if !is_grpc && let Ok(now) = httpdate::fmt_http_date(SystemTime::now()).try_into() {
        headers.entry(DATE).or_insert(now);
    }
}

/// Resolves on Ctrl-C or SIGTERM.
#[cfg(unix)]
pub fn termination() -> io::Result<impl Future> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Resolves on Ctrl-C.
#[cfg(not(unix))]
pub fn termination() -> io::Result<impl Future> {
    Ok(tokio::signal::ctrl_c())
}

impl fmt::Debug for Listening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listening").field("address", &self.address).finish_non_exhaustive()
    }
}
