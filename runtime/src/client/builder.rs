//! The settings of a client.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Secret;
use a2a_forge::openwop::version::Downgrade;
use a2a_forge::v1::AgentCard;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::{Origin, Url};

use super::card::{self, CachedCard};
use super::interface::find_api_key_scheme;
use super::transport::{Transport, parse_url};
use super::{BoxError, Client, ClientError};
use crate::Binding;
use crate::auth::ClientTls;

/// No server has port 0, and a loopback origin lets a card name loopback interfaces.
const NO_ORIGIN: &str = "http://localhost:0";

pub(super) type Hook =
    dyn Fn(CredentialRequest) -> BoxFuture<'static, Result<HeaderMap, BoxError>> + Send + Sync;

/// What the hook of [`ClientBuilder::credentials`] is told.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CredentialRequest {
    /// Where the credentials will go, such as `https://agent.example`.
    pub origin: String,
    /// Whether the agent has just refused the last ones, so that a cached token is of no use.
    pub was_refused: bool,
}

/// Sets up a [`Client`]. A setting that is not valid is reported by [`connect`](Self::connect).
#[must_use]
pub struct ClientBuilder {
    url: String,
    /// In place of the card at `url`.
    card_json: Option<Bytes>,
    /// The client certificate and its key, in PEM.
    identity: Option<Vec<u8>>,
    settings: Settings,
    fault: Option<ClientError>,
}

#[derive(Default)]
pub(super) struct Settings {
    pub binding: Option<Binding>,
    pub downgrade: Downgrade,
    pub endpoint: Option<Url>,
    pub api_key: Option<Secret>,
    /// The parameter's name and the key, if the card asks for the API key in the query.
    pub query_api_key: Option<(String, Secret)>,
    pub extensions: Vec<String>,
    pub headers: HeaderMap,
    pub hook: Option<Arc<Hook>>,
    pub trusted: Vec<Origin>,
    pub tls: ClientTls,
    #[cfg(feature = "signing")]
    pub verifier: Option<crate::signing::CardVerifier>,
    pub router: Option<axum::Router>,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub retries: u32,
    pub max_reply: usize,
}

impl Settings {
    pub fn has_credentials(&self) -> bool {
        !self.headers.is_empty()
            || self.hook.is_some()
            || self.api_key.is_some()
            || self.tls.has_identity()
    }

    /// Puts the API key where the card's security scheme asks for it.
    pub fn apply_api_key(&mut self, card: &AgentCard) -> Result<(), ClientError> {
        let Some(key) = self.api_key.clone() else { return Ok(()) };
        let scheme = find_api_key_scheme(card).ok_or_else(|| {
            ClientError::Setting(
                "the card declares no API key scheme; send the key as a header".into(),
            )
        })?;
        match scheme.location.to_ascii_lowercase().as_str() {
            "query" => {
                self.query_api_key = Some((scheme.name.clone(), key));
                Ok(())
            }
            "cookie" => self.set_header("cookie", &format!("{}={}", scheme.name, key.expose())),
            _ => self.set_header(&scheme.name, key.expose()),
        }
        .map_err(ClientError::Setting)
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| format!("the value of the header {name} has a control character"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }
}

impl ClientBuilder {
    pub(super) fn new(url: String) -> Self {
        let settings = Settings {
            timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(600),
            retries: 3,
            max_reply: 64 << 20,
            ..Settings::default()
        };
        Self { url, card_json: None, identity: None, settings, fault: None }
    }

    /// Starts from a card that you already have, such as a file's. The card then has no origin of
    /// its own, so credentials go only to an [`endpoint`](Self::endpoint) or to an origin that you
    /// [`trust`](Self::trust).
    pub fn from_card(json: impl Into<Vec<u8>>) -> Self {
        Self::new(NO_ORIGIN.into()).with_card(json)
    }

    /// Uses this card as if it had been fetched from the builder's URL.
    pub fn with_card(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.card_json = Some(json.into().into());
        self
    }

    /// Whether a token, header, API key, hook or client certificate is set.
    pub fn has_credentials(&self) -> bool {
        self.settings.has_credentials() || self.identity.is_some()
    }

    /// Removes the token, headers, API key, hook and client certificate.
    pub fn without_credentials(mut self) -> Self {
        let Settings { headers, hook, api_key, .. } = &mut self.settings;
        (*headers, *hook, *api_key) = Default::default();
        self.identity = None;
        self
    }

    /// Calls this URL in place of the interface's own, as for an agent behind a tunnel or a card
    /// with a wrong URL. Credentials may go there.
    pub fn endpoint(self, url: impl AsRef<str>) -> Self {
        self.trust(&url).try_set(|settings| {
            settings.endpoint = Some(parse_url(url.as_ref())?);
            Ok(())
        })
    }

    /// Uses this binding and no other. The default is the card's first that this build speaks.
    pub fn binding(mut self, binding: Binding) -> Self {
        self.settings.binding = Some(binding);
        self
    }

    /// Speaks A2A 0.3 to an agent that offers only 0.x.
    #[cfg(feature = "legacy")]
    pub fn allow_legacy(mut self) -> Self {
        self.settings.downgrade = Downgrade::Always;
        self
    }

    /// Like [`allow_legacy`](Self::allow_legacy), but a request that would carry credentials fails
    /// with [`ClientError::Version`], as section B of OpenWOP's RFC 0152 requires.
    #[cfg(feature = "legacy")]
    pub fn allow_legacy_without_credentials(mut self) -> Self {
        self.settings.downgrade = Downgrade::Anonymous;
        self
    }

    /// Asks for the extension with this URI in every request.
    pub fn extension(mut self, uri: impl Into<String>) -> Self {
        self.settings.extensions.push(uri.into());
        self
    }

    /// Sends a bearer token.
    pub fn bearer(self, token: impl AsRef<str>) -> Self {
        self.header(AUTHORIZATION, format!("Bearer {}", token.as_ref()))
    }

    /// Sends a header, such as an API key. It counts as a credential.
    pub fn header(self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.try_set(|settings| settings.set_header(name.as_ref(), value.as_ref()))
    }

    /// Sends an API key in the header, cookie or query parameter that the card's security scheme
    /// names. [`connect`](Self::connect) fails if the card declares no such scheme.
    pub fn api_key(mut self, key: impl AsRef<str>) -> Self {
        self.settings.api_key = Some(key.as_ref().into());
        self
    }

    /// Asks `hook` for headers before each request, and once more if the agent refuses them.
    pub fn credentials<F>(
        mut self,
        hook: impl Fn(CredentialRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<HeaderMap, BoxError>> + Send + 'static,
    {
        self.settings.hook = Some(Arc::new(move |request| hook(request).boxed()));
        self
    }

    /// Treats the origin of `url` like that of the agent's own URL: credentials may go there.
    pub fn trust(self, url: impl AsRef<str>) -> Self {
        self.try_set(|settings| {
            settings.trusted.push(parse_url(url.as_ref())?.origin());
            Ok(())
        })
    }

    /// Accepts servers under these certificates, in PEM, as well as under the system's.
    pub fn root_certificates(self, pem: impl AsRef<[u8]>) -> Self {
        self.try_set(|settings| settings.tls.trust(pem.as_ref()).map_err(|it| it.to_string()))
    }

    /// Shows a client certificate: its chain and private key, in one PEM. It is a credential.
    pub fn certificate(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.identity = Some(pem.as_ref().into());
        self
    }

    /// Refuses any card, public or extended, that no key of `verifier` has signed.
    #[cfg(feature = "signing")]
    pub fn verify(mut self, verifier: crate::signing::CardVerifier) -> Self {
        self.settings.verifier = Some(verifier);
        self
    }

    /// Hands every request to `router`, in this process, and opens no socket.
    pub fn router(mut self, router: axum::Router) -> Self {
        self.settings.router = Some(router);
        self
    }

    /// The time for a call that waits for no work, retries included. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// How long a working agent may be silent: before it answers a send, or within a stream.
    /// The default is 10 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.settings.idle_timeout = timeout;
        self
    }

    /// How often a request is repeated where that is safe, and how often in a row a stream is
    /// taken up again without any news. The default is 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.settings.retries = retries;
        self
    }

    /// The most bytes in one reply, event or card. The default is 64 MiB.
    pub fn max_reply(mut self, bytes: usize) -> Self {
        self.settings.max_reply = bytes;
        self
    }

    /// Fetches the card, verifies it if asked to, and picks an interface.
    pub async fn connect(self) -> Result<Client, ClientError> {
        let (transport, card) = self.load_card().await?;
        Client::new(transport, card)
    }

    /// Fetches the card and verifies it if asked to, whether or not it has a usable interface.
    pub async fn card(self) -> Result<Arc<AgentCard>, ClientError> {
        Ok(self.load_card().await?.1.card)
    }

    /// Fetches the card as the agent wrote it: a JSON object that is neither validated nor verified.
    pub async fn card_json(self) -> Result<Bytes, ClientError> {
        match self.card_json.clone() {
            Some(json) => Ok(json),
            None => card::discover_json(&self.transport()?).await,
        }
    }

    async fn load_card(mut self) -> Result<(Transport, CachedCard), ClientError> {
        let (json, has_origin) = (self.card_json.take(), self.url != NO_ORIGIN);
        let transport = self.transport()?;
        let card = match json {
            Some(json) => {
                let url = has_origin.then(|| card::get_first_url(&transport.home));
                CachedCard::new(card::read_card(&transport, &json)?, url).into_fixed()
            }
            None => CachedCard::discover(&transport).await?,
        };
        Ok((transport, card))
    }

    /// The card is not fetched, since its URLs are those of the outside.
    pub(super) fn local(self, mut card: AgentCard) -> Result<Client, ClientError> {
        card.supported_interfaces
            .iter_mut()
            .for_each(|interface| interface.url.clone_from(&self.url));
        let transport = self.transport()?;
        let card_url = card::get_first_url(&transport.home);
        Client::new(transport, CachedCard::new(card, Some(card_url)))
    }

    fn transport(mut self) -> Result<Transport, ClientError> {
        if let Some(pem) = self.identity.take() {
            self =
                self.try_set(|settings| settings.tls.show(&pem).map_err(|cause| cause.to_string()));
        }
        let url: Url = parse_url(&self.url).map_err(ClientError::Setting)?;
        self.fault.map_or_else(|| Ok(Transport::new(url, self.settings)), Err)
    }

    fn try_set(mut self, set: impl FnOnce(&mut Settings) -> Result<(), String>) -> Self {
        if let Err(fault) = set(&mut self.settings) {
            self.fault.get_or_insert(ClientError::Setting(fault));
        }
        self
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
}
