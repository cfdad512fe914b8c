use std::sync::Arc;

use a2a_forge_runtime::auth::{
    AuthError, Authenticator, Caller, MutualTls, PeerCertificate, Tls, TlsError,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::support::head;

struct Authority(CertifiedIssuer<'static, KeyPair>);

type Identity = (rcgen::Certificate, KeyPair);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> Identity {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    fn server(&self) -> Tls {
        let (certificate, key) = self.issue("localhost");
        Tls::from_pem(certificate.pem(), key.serialize_pem()).unwrap()
    }

    fn client(&self, identity: Option<Identity>) -> ClientConfig {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let builder =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let Some((certificate, key)) = identity else { return builder.with_no_client_auth() };
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        builder.with_client_auth_cert(vec![certificate.into()], key).unwrap()
    }
}

/// Who the server takes the client for, or `None` if the handshake fails.
async fn caller(tls: &Tls, client: ClientConfig) -> Option<Result<Caller, AuthError>> {
    let (near, far) = tokio::io::duplex(1 << 16);
    let (_client, server) = tokio::join!(
        TlsConnector::from(Arc::new(client)).connect("localhost".try_into().unwrap(), near),
        TlsAcceptor::from(tls.server_config()).accept(far),
    );
    let mut head = head(&[]);
    if let Some(certificate) = PeerCertificate::of(server.ok()?.get_ref().1) {
        head.extensions.insert(certificate);
    }
    Some(MutualTls::new().grant("billing", "billing.test").authenticate(&head).await)
}

#[tokio::test]
async fn a_client_is_known_only_by_a_certificate_of_the_right_authority_and_name() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let billing = || ours.client(Some(ours.issue("billing.test")));
    let required = ours.server().require_client_certificates(ours.0.pem()).unwrap();
    let accepted = ours.server().accept_client_certificates(ours.0.pem()).unwrap();

    for tls in [&required, &accepted] {
        assert_eq!(caller(tls, billing()).await, Some(Ok("billing".into())));
        let other_name = ours.client(Some(ours.issue("sales.test")));
        assert_eq!(caller(tls, other_name).await, Some(Err(AuthError::Unknown)));
        assert_eq!(caller(tls, ours.client(Some(theirs.issue("billing.test")))).await, None);
    }
    assert_eq!(caller(&required, ours.client(None)).await, None);
    assert_eq!(caller(&accepted, ours.client(None)).await, Some(Err(AuthError::Missing)));
    assert_eq!(caller(&ours.server(), billing()).await, Some(Err(AuthError::Missing)));
}

#[test]
fn asking_for_client_certificates_keeps_the_provider() {
    let (authority, identity) =
        (Authority::new(), |tls: &Tls| Arc::as_ptr(tls.server_config().crypto_provider()));
    let tls = authority.server();
    let asking = tls.clone().require_client_certificates(authority.0.pem()).unwrap();
    assert_eq!(identity(&asking), identity(&tls));
}

#[test]
fn pem_is_read_as_saved_and_mistakes_are_named() {
    let authority = Authority::new();
    let (certificate, key) = authority.issue("localhost");
    let (certificate, key) = (certificate.pem(), key.serialize_pem());
    let both = format!("\u{feff}{certificate}\n{key}").replace('\n', "\r\n");
    Tls::from_pem(&both, &both).unwrap();

    assert!(matches!(Tls::from_pem(&key, &key), Err(TlsError::NoCertificate)));
    assert!(matches!(Tls::from_pem(&certificate, &certificate), Err(TlsError::NoPrivateKey)));
    assert!(matches!(Tls::from_pem(authority.0.pem(), &key), Err(TlsError::Unusable(_))));
    let no_roots = authority.server().require_client_certificates("");
    assert!(matches!(no_roots, Err(TlsError::NoCertificate)));
}
