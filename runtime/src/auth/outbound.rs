//! TLS and HTTP for the connections that we make.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore};
use url::Url;

use super::is_loopback_url;
use super::tls::{TlsError, identity, provider, roots};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Reading them takes longer than a whole local call.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// Whom a client trusts, and the certificate that it shows.
#[derive(Clone)]
pub(crate) struct ClientTls {
    roots: RootCertStore,
    identity: Option<Arc<SingleCertAndKey>>,
}

impl Default for ClientTls {
    fn default() -> Self {
        Self { roots: RootCertStore::empty(), identity: None }
    }
}

impl ClientTls {
    pub fn trust(&mut self, pem: &[u8]) -> Result<(), TlsError> {
        roots(pem).map(|more| self.roots.extend(more.roots))
    }

    pub fn with_system_roots(mut self) -> Self {
        self.roots.extend(SYSTEM_ROOTS.roots.iter().cloned());
        self
    }

    /// Takes a chain and its key, in one PEM.
    pub fn show(&mut self, pem: &[u8]) -> Result<(), TlsError> {
        identity(pem, pem).map(|identity| self.identity = Some(identity))
    }

    pub fn has_identity(&self) -> bool {
        self.identity.is_some()
    }

    pub fn config(self) -> ClientConfig {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("the provider has suites for TLS 1.2 and 1.3")
            .with_root_certificates(self.roots);
        match self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity),
            None => builder.with_no_client_auth(),
        }
    }

    /// An HTTP client that follows no redirect.
    pub fn http(self, is_only_http2: bool) -> reqwest::ClientBuilder {
        let mut tls = self.config();
        tls.alpn_protocols = vec![b"h2".into()];
        tls.alpn_protocols.extend((!is_only_http2).then(|| b"http/1.1".into()));
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("a2a-forge/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if is_only_http2 { builder.http2_prior_knowledge() } else { builder }
    }
}

/// The HTTP client for a service that the operator named. The bridges share it.
#[doc(hidden)]
pub fn http_client(service: &Url) -> reqwest::ClientBuilder {
    let builder = ClientTls::default().with_system_roots().http(false);
    if is_loopback_url(service) { builder.no_proxy() } else { builder }
}
