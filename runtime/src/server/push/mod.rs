//! Push notifications: where they may go, and how they get there.

mod courier;
mod dispatch;

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;

pub(super) use courier::Courier;
pub(super) use dispatch::deliver;

type Resolver = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// A lookup keeps its thread even when it is given up. This leaves half of those that tokio has by
/// default to the rest of the server, such as reads from SQLite, while name servers are silent.
const MAX_LOOKUPS: usize = 256;

/// How a [`Server`](super::Server) pushes: by default, only over https to public addresses.
#[derive(Clone)]
#[must_use]
pub struct Push {
    allowed: Vec<String>,
    roots: Option<Vec<u8>>,
    resolver: Resolver,
    first_pause: Duration,
    attempts: u32,
}

impl Push {
    /// The defaults.
    pub fn new() -> Self {
        let resolver =
            blocking(|name| Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect()));
        let first_pause = Duration::from_secs(1);
        Self { allowed: Vec::new(), roots: None, resolver, first_pause, attempts: 100 }
    }

    /// Also allows one origin that is plain http or not public, such as `http://10.0.0.7:9000`.
    /// The port may be `*`.
    pub fn allow(mut self, origin: impl Into<String>) -> Self {
        self.allowed.push(origin.into());
        self
    }

    /// Trusts these PEM certificates, besides the system's.
    pub fn root_certificates(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { roots: Some(pem.into()), ..self }
    }

    /// Looks names up with `resolve`, and not the system. What it finds is still checked.
    pub fn resolver<F>(self, resolve: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        Self { resolver: Arc::new(move |name| Box::pin(resolve(name))), ..self }
    }

    /// Sets how many attempts may fail in a row, and the pause after the first: 100, and a second.
    ///
    /// The pause doubles up to 15 minutes, so by default a receiver may be down for about a day.
    pub fn retries(self, attempts: u32, first_pause: Duration) -> Self {
        Self { attempts, first_pause, ..self }
    }
}

fn blocking(look_up: fn(String) -> io::Result<Vec<IpAddr>>) -> Resolver {
    let places = Arc::new(Semaphore::new(MAX_LOOKUPS));
    Arc::new(move |name| {
        let place = places.clone().acquire_owned();
        Box::pin(async move {
            let place = place.await;
            tokio::task::spawn_blocking(move || (look_up(name), place).0).await?
        })
    })
}

impl Default for Push {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Push").field("allowed", &self.allowed).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn lookups_that_hang_leave_threads_for_other_work() {
        static SILENCE: Semaphore = Semaphore::const_new(0);
        let resolve = blocking(|_| {
            let _ = tokio::runtime::Handle::current().block_on(SILENCE.acquire());
            Ok(Vec::new())
        });
        for _ in 0..600 {
            let lookup = tokio::task::unconstrained(resolve("silent.invalid".into()));
            assert!(lookup.now_or_never().is_none());
        }
        let other = tokio::task::spawn_blocking(|| ());
        let other = tokio::time::timeout(Duration::from_secs(60), other).await;
        SILENCE.close();
        assert!(other.is_ok());
    }
}
