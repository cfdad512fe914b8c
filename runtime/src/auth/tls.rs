//! TLS for the server, and callers that are known by their certificate.

use std::sync::Arc;

use a2a_forge::Map;
use a2a_forge::v1::{MutualTlsSecurityScheme, SecurityScheme};
use http::request::Parts;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{
    ClientCertVerifierBuilder, ParsedCertificate, ResolvesServerCert, WebPkiClientVerifier,
};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig, ServerConnection};

use super::{AuthError, Authentication, Authenticator, Caller, without_bom};

/// The server's side of TLS 1.2 and 1.3, offering HTTP/2 and HTTP/1.1.
#[derive(Clone, Debug)]
pub struct Tls(Arc<ServerConfig>);

impl Tls {
    /// Takes the certificate chain, the server's own first, and its unencrypted private key.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, TlsError> {
        let identity = identity(chain.as_ref(), key.as_ref())?;
        Self::new(identity, WebPkiClientVerifier::no_client_auth(), provider())
    }

    /// Refuses connections that have no certificate from one of these authorities, in PEM.
    pub fn require_client_certificates(self, roots: impl AsRef<[u8]>) -> Result<Self, TlsError> {
        self.verifying(self.client_verifier(roots.as_ref())?)
    }

    /// Asks for a certificate from one of these authorities, in PEM, but also lets clients connect
    /// without one, to read the card or to use other credentials.
    pub fn accept_client_certificates(self, roots: impl AsRef<[u8]>) -> Result<Self, TlsError> {
        self.verifying(self.client_verifier(roots.as_ref())?.allow_unauthenticated())
    }

    /// The configuration, for an acceptor.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        Arc::clone(&self.0)
    }

    fn client_verifier(&self, pem: &[u8]) -> Result<ClientCertVerifierBuilder, TlsError> {
        let provider = self.0.crypto_provider().clone();
        Ok(WebPkiClientVerifier::builder_with_provider(roots(pem)?.into(), provider))
    }

    fn verifying(&self, clients: ClientCertVerifierBuilder) -> Result<Self, TlsError> {
        let clients = clients.build().map_err(|_| TlsError::NoCertificate)?;
        Self::new(Arc::clone(&self.0.cert_resolver), clients, self.0.crypto_provider().clone())
    }

    fn new(
        identity: Arc<dyn ResolvesServerCert>,
        clients: Arc<dyn ClientCertVerifier>,
        provider: Arc<CryptoProvider>,
    ) -> Result<Self, TlsError> {
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(identity);
        Ok(config.into())
    }
}

/// A configuration of your own, such as one with another provider or with certificates that renew.
///
/// Give it its verifier of clients too: the two methods that ask for client certificates keep only
/// its certificates and its provider.
impl From<ServerConfig> for Tls {
    fn from(mut config: ServerConfig) -> Self {
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Self(Arc::new(config))
    }
}

/// Named outright: the process's default is ambiguous once a program links a second provider.
pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

pub(super) fn identity(chain: &[u8], key: &[u8]) -> Result<Arc<SingleCertAndKey>, TlsError> {
    let chain = certificates(chain)?;
    // The parser's own error may quote a line of the key.
    let key =
        PrivateKeyDer::from_pem_slice(without_bom(key)).map_err(|_| TlsError::NoPrivateKey)?;
    Ok(Arc::new(CertifiedKey::from_der(chain, key, &provider())?.into()))
}

pub(super) fn roots(pem: &[u8]) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    certificates(pem)?.into_iter().try_for_each(|root| roots.add(root))?;
    Ok(roots)
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_bom(pem)).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or(TlsError::NoCertificate)
}

/// Why TLS could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TlsError {
    /// The text that should hold certificates has none, or a broken one.
    #[error("expected one or more certificates in PEM (`BEGIN CERTIFICATE`)")]
    NoCertificate,
    /// The text that should hold the key has none, or a broken or encrypted one.
    #[error("expected an unencrypted private key in PEM (`BEGIN PRIVATE KEY`)")]
    NoPrivateKey,
    /// A certificate or the key is unusable, or they do not belong together.
    #[error("the certificate or its key cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
}

/// The client's certificate, which the handshake verified. It is an extension of each request.
#[derive(Clone, Debug)]
pub struct PeerCertificate(Arc<CertificateDer<'static>>);

impl PeerCertificate {
    /// The certificate that the client of this connection showed, if any.
    pub fn of(connection: &ServerConnection) -> Option<Self> {
        let own = connection.peer_certificates()?.first()?;
        Some(Self(Arc::new(own.clone().into_owned())))
    }

    /// The certificate in DER.
    pub fn der(&self) -> &[u8] {
        &self.0
    }

    /// Whether its subject alternative names cover this DNS name or IP address.
    pub fn is_for(&self, name: &str) -> bool {
        match (ParsedCertificate::try_from(&*self.0), ServerName::try_from(name)) {
            (Ok(parsed), Ok(name)) => rustls::client::verify_server_name(&parsed, &name).is_ok(),
            _ => false,
        }
    }
}

/// Knows callers by the name in their certificate. [`Tls`] must ask clients for one.
#[derive(Clone, Debug, Default)]
pub struct MutualTls(Vec<(String, Caller)>);

impl MutualTls {
    /// No names yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets whoever holds a certificate for this DNS name or IP address act as `caller`.
    #[must_use]
    pub fn grant(mut self, caller: impl Into<Caller>, name: impl Into<String>) -> Self {
        self.0.push((name.into(), caller.into()));
        self
    }
}

impl Authenticator for MutualTls {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        let certificate = head.extensions.get::<PeerCertificate>().ok_or(AuthError::Missing);
        Authentication::ready(certificate.and_then(|certificate| {
            let grant = self.0.iter().find(|(name, _)| certificate.is_for(name));
            grant.map(|(_, caller)| caller.clone()).ok_or(AuthError::Unknown)
        }))
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        [("mtls", SecurityScheme::from(MutualTlsSecurityScheme::default()))].into()
    }
}
