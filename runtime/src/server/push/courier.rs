//! One delivery, through the egress guard.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::openwop::server::{Destination, Egress, EgressError, PushConfig, Refusal};
use a2a_forge::v1::TaskPushNotificationConfig;
use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{Request, StatusCode, Uri};
use http_body_util::Full;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::Push;
use crate::protocol::{self, PUSH_KEY, PUSH_TOKEN};
use crate::server::ServeError;
use crate::server::store::{Digest, Parcel, Verdict};

/// The time for a whole delivery, from the lookup to the status.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// The time for one address to answer, if the name has more.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// The length of a URL or a secret, as common servers limit a header.
const MAX_TEXT: usize = 8192;

type Failure = Box<dyn Error + Send + Sync>;

pub(in crate::server) struct Courier {
    push: Push,
    egress: Egress,
    tls: TlsConnector,
}

impl Courier {
    pub fn new(push: Push) -> Result<Self, ServeError> {
        let allow = |egress: Egress, origin: &String| {
            egress.allowing(origin).map_err(|_| ServeError::PushOrigin(origin.clone()))
        };
        let egress = push.allowed.iter().try_fold(Egress::default(), allow)?;
        let mut tls = crate::auth::ClientTls::default().with_system_roots();
        push.roots.iter().try_for_each(|pem| tls.trust(pem)).map_err(ServeError::PushRoots)?;
        Ok(Self { push, egress, tls: Arc::new(tls.config()).into() })
    }

    /// Checks a config as it is registered. A name that cannot be looked up now may be later.
    pub async fn admit(
        &self,
        given: TaskPushNotificationConfig,
        id_bytes: usize,
    ) -> Result<PushConfig, Refusal> {
        let authentication = given.authentication.as_ref();
        let lengths = [
            ("id", given.id.len(), id_bytes),
            ("url", given.url.len(), MAX_TEXT),
            ("token", given.token.expose().len(), MAX_TEXT),
            (
                "authentication",
                authentication.map_or(0, |it| it.scheme.len() + it.credentials.expose().len()),
                MAX_TEXT,
            ),
        ];
        if let Some((field, _, most)) = lengths.into_iter().find(|(_, length, most)| length > most)
        {
            return Err(Refusal::invalid(field, format!("longer than the limit of {most} bytes")));
        }
        let config = PushConfig::new(given, &self.egress)?;
        let (url, refuse) = (&config.public().url, |cause| Refusal::invalid("url", cause));
        url.parse::<Uri>().map_err(|_| refuse(EgressError::Unclear))?;
        let destination = self.egress.destination(url).map_err(refuse)?;
        if let Ok(Ok(found)) = timeout(CONNECT_TIMEOUT, self.resolve(&destination)).await {
            destination.addresses(found).map_err(refuse)?;
        }
        Ok(config)
    }

    async fn resolve(&self, destination: &Destination) -> std::io::Result<Vec<IpAddr>> {
        match destination.host().parse() {
            Ok(address) => Ok(vec![address]),
            Err(_) => (self.push.resolver)(destination.host().into()).await,
        }
    }

    pub(super) async fn deliver(&self, parcel: &Parcel, body: Bytes) -> Verdict {
        let sent = timeout(TIMEOUT, self.post(parcel, body)).await;
        let cause = match sent.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(status) if status.is_success() => return Verdict::Done,
            // It would never fit, and the events behind it may.
            Ok(StatusCode::PAYLOAD_TOO_LARGE) => {
                tracing::warn!(task = %parcel.webhook.key().id, "a push was too large for its receiver");
                return Verdict::Done;
            }
            Ok(status) => status.to_string(),
            Err(failure) => failure.to_string(),
        };
        // The URL may hold a secret.
        let (task, attempts) = (parcel.webhook.key().id, parcel.failures + 1);
        if attempts >= self.push.attempts {
            tracing::warn!(%task, attempts, cause, "giving up on the pushes that are queued");
            return Verdict::GiveUp;
        }
        match attempts {
            1 => tracing::warn!(%task, cause, "a push failed, and will be tried again"),
            _ => tracing::debug!(%task, attempts, cause, "a push failed again"),
        }
        let pause = self.push.first_pause.saturating_mul(2_u32.saturating_pow(parcel.failures));
        Verdict::Retry(pause.min(LONGEST_PAUSE).mul_f64(1.0 - fastrand::f64() / 5.0))
    }

    /// Connects to an address that it has just checked. It knows of no proxy and no redirect.
    async fn post(&self, parcel: &Parcel, body: Bytes) -> Result<StatusCode, Failure> {
        let url = &parcel.webhook.config.public().url;
        let (destination, uri) = (self.egress.destination(url)?, url.parse::<Uri>()?);
        let stream = connect(&destination.addresses(self.resolve(&destination).await?)?).await?;
        let request = request(parcel, &uri, body)?;
        if destination.is_https() {
            let name = ServerName::try_from(destination.host().to_owned())?;
            exchange(self.tls.connect(name, stream).await?, request).await
        } else {
            exchange(stream, request).await
        }
    }
}

async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream, Failure> {
    let (last, others) = addresses.split_last().ok_or("the name has no address")?;
    for address in others {
        if let Ok(Ok(stream)) = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            return Ok(stream);
        }
    }
    Ok(TcpStream::connect(last).await?)
}

fn request(parcel: &Parcel, uri: &Uri, body: Bytes) -> Result<Request<Full<Bytes>>, Failure> {
    let webhook = &parcel.webhook;
    let key = Digest::of(&[webhook.key().id, webhook.id(), &parcel.sequence.to_string()]);
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    let mut request = Request::post(format!("{}{query}", uri.path()))
        .header(header::HOST, uri.authority().map_or("", |authority| authority.as_str()))
        .header(
            header::CONTENT_TYPE,
            if webhook.is_legacy { protocol::JSON } else { protocol::A2A_JSON },
        )
        .header(header::USER_AGENT, "a2a-forge")
        .header(PUSH_KEY, key.to_string());
    let secrets = [
        (header::AUTHORIZATION, webhook.config.authorization()),
        (PUSH_TOKEN, Some(&webhook.token)),
    ];
    for (name, secret) in secrets {
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            let mut value = HeaderValue::from_str(secret.expose())?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
    }
    Ok(request.body(Full::new(body))?)
}

/// The body of the response is never read.
async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    request: Request<Full<Bytes>>,
) -> Result<StatusCode, Failure> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let mut response = pin!(sender.send_request(request));
    let response = tokio::select! {
        response = &mut response => response,
        _ = connection => response.await,
    };
    Ok(response?.status())
}
