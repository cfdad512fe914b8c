//! One remote agent, and the credentials that it gets.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use a2a_forge::openwop::version::Versions;
use a2a_forge::v1::{AgentCard, AgentSkill};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::client::{BoxError, ClientBuilder, ClientError};
use encoding_rs_io::DecodeReaderBytesBuilder;
use http::HeaderMap;
use http::header::AUTHORIZATION;

use crate::exchange::{ExchangeError, TokenExchange};
use crate::mcp::text::shown;
use crate::mcp::{Config, Error, config};

/// The limit that the client has for a card that it fetches.
const MAX_CARD_BYTES: u64 = 64 << 20;

pub(super) struct Upstream {
    pub url: String,
    pub card: Arc<AgentCard>,
    pub settings: config::Agent,
    client: Client,
    exchange: Option<TokenExchange>,
}

/// What a request to the agent is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// New work needs the very token that it was asked for with.
    Send,
    /// Following a task may outlast that token, and goes on with the principal's latest.
    Follow,
}

impl Upstream {
    pub async fn connect(settings: &config::Agent, config: &Config) -> Result<Self, Error> {
        let exchange = config.exchange.clone().filter(|_| settings.exchange);
        let url = shown(&settings.url).to_owned();
        let failed = |cause: ClientError| Error::Agent { url: url.clone(), cause };
        let mut builder = create_builder(&settings.url).map_err(failed)?;
        builder = settings.trust.iter().fold(builder, ClientBuilder::trust);
        builder = settings.endpoint.iter().fold(builder, ClientBuilder::endpoint);
        for (name, value) in &settings.headers_env {
            builder = builder.header(name, value.expose());
        }
        if let Some(token) = &settings.token_env {
            builder = builder.bearer(token.expose());
        }
        if let Some(api_key) = &settings.api_key_env {
            builder = builder.api_key(api_key.expose());
        }
        if exchange.is_some() {
            // The card is read with none, but the interface must be one that may get credentials.
            builder = builder.credentials(|_| async { Ok(HeaderMap::new()) });
        }
        // RFC 0152, section B: credentials never go to an earlier version without an opt-in.
        if settings.legacy.unwrap_or(!settings.has_credentials()) {
            builder = builder.allow_legacy();
        }
        let client = builder.connect().await.map_err(failed)?;
        let card = client.card().await.map_err(failed)?;
        if settings.legacy.is_none() && client.version() < Versions::default().preferred() {
            tracing::warn!("the agent at {url} offers only A2A 0.x, so that version is used");
        }
        Ok(Self { url, card, settings: settings.clone(), client, exchange })
    }

    pub fn streams(&self) -> bool {
        self.card.capabilities.as_ref().is_some_and(|it| it.streaming == Some(true))
    }

    /// The scopes of the first requirement that has any, the skill's before the card's.
    pub fn scopes(&self, skill: &AgentSkill) -> Vec<String> {
        let requirements =
            skill.security_requirements.iter().chain(&self.card.security_requirements);
        let mut lists = requirements.flat_map(|it| it.schemes.values()).map(|scopes| &scopes.list);
        lists.find(|list| !list.is_empty()).cloned().unwrap_or_default()
    }

    /// A client that speaks for `caller`, whose own token goes only to the token endpoint.
    pub fn client(&self, caller: &Caller, scopes: &[String], purpose: Purpose) -> Client {
        let Some(exchange) = self.exchange.clone() else { return self.client.clone() };
        let url = || shown(self.client.url()).to_owned();
        let audience = self.settings.audience.clone().unwrap_or_else(url);
        let grant = Arc::new((exchange, caller.clone(), audience, scopes.to_vec()));
        self.client.with_credentials(move |request| {
            let grant = grant.clone();
            async move {
                let (exchange, caller, audience, scopes) = &*grant;
                let token = async |caller: &Caller| {
                    if request.was_refused {
                        exchange.forget(caller, audience, scopes);
                    }
                    exchange.token(caller, audience, scopes).await
                };
                let latest = exchange.latest(caller);
                let is_own = purpose == Purpose::Send && caller.subject_token().is_some();
                let token = match token(if is_own { caller } else { &latest }).await {
                    // The latest token may allow less than the one that began the task.
                    Err(ExchangeError::Refused(_))
                        if !is_own && caller.subject_token() != latest.subject_token() =>
                    {
                        token(caller).await
                    }
                    token => token,
                };
                let value = format!("Bearer {}", token?.expose()).try_into()?;
                Ok::<_, BoxError>(HeaderMap::from_iter([(AUTHORIZATION, value)]))
            }
        })
    }
}

/// `location` is a URL, or the path of a card file.
fn create_builder(location: &str) -> Result<ClientBuilder, ClientError> {
    if location.contains("://") {
        return Ok(Client::builder(location));
    }
    let mut json = Vec::new();
    let byte_count = File::open(location).and_then(|file| {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        text.take(MAX_CARD_BYTES + 1).read_to_end(&mut json)
    });
    match byte_count {
        Ok(count) if count as u64 > MAX_CARD_BYTES => {
            Err(ClientError::TooLarge(MAX_CARD_BYTES as usize))
        }
        Ok(_) => Ok(ClientBuilder::from_card(json)),
        Err(cause) => Err(ClientError::Setting(format!(
            "expected a URL that starts with http:// or https://, or a card file ({cause})"
        ))),
    }
}
