//! Finding, fetching, caching and verifying a card.

use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Document;
use a2a_forge::v1::{AgentCard, Empty};
use bytes::Bytes;
use http::header::{
    ACCEPT, AGE, CACHE_CONTROL, ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use tokio::time::Instant;
use url::{Position, Url};

use super::ClientError;
use super::reply::whole;
use super::transport::{Request, Response, Sender, Transport, below, header};
use crate::protocol::{CARD_PATH, JSON, VERSION};
use crate::{A2aError, ErrorCode};

/// Where the card was before A2A 0.3.
const LEGACY_CARD_PATH: &str = "/.well-known/agent.json";

/// For a card that does not say how long it is good.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct CachedCard {
    pub card: Arc<AgentCard>,
    /// `None` for a card that has no origin, such as a file's.
    url: Option<Url>,
    /// The card was given and not fetched, so it never expires.
    is_fixed: bool,
    headers: HeaderMap,
    fetched: Instant,
}

impl CachedCard {
    pub fn new(card: AgentCard, url: Option<Url>) -> Self {
        let (headers, fetched) = (HeaderMap::new(), Instant::now());
        Self { card: card.into(), url, is_fixed: false, headers, fetched }
    }

    pub fn into_fixed(self) -> Self {
        Self { is_fixed: true, ..self }
    }

    pub async fn discover(transport: &Transport) -> Result<Self, ClientError> {
        let (card, url, headers) = discover(transport, |json| read_card(transport, &json)).await?;
        Ok(Self { headers, ..Self::new(card, Some(url)) })
    }

    /// Asks whether the card has changed, at the URL where it was found.
    pub async fn refresh(mut self, transport: &Transport) -> Result<Self, ClientError> {
        let Some(url) = &self.url else { return Ok(self) };
        let describe = |cause| describe_error(url, cause);
        match fetch(transport, url, &self.headers).await.map_err(describe)? {
            (headers, Some(json)) => {
                self.card = read_card(transport, &json).map_err(describe)?.into();
                self.headers = headers;
            }
            (headers, None) => {
                self.headers.remove(AGE);
                self.headers.extend(headers);
            }
        }
        Ok(Self { fetched: Instant::now(), ..self })
    }

    /// What relative URLs resolve against: the agent's base URL for a well-known card, and
    /// otherwise the card's own.
    pub fn get_base_url(&self) -> Option<Url> {
        let url = self.url.as_ref()?;
        let is_well_known =
            [CARD_PATH, LEGACY_CARD_PATH].iter().any(|path| url.path().ends_with(path));
        if is_well_known { url.join("..").ok() } else { Some(url.clone()) }
    }

    pub fn is_fresh(&self) -> bool {
        let seconds = |text: &str| Duration::from_secs(text.trim_matches('"').parse().unwrap_or(0));
        let lines = self.headers.get_all(CACHE_CONTROL).iter().flat_map(HeaderValue::to_str);
        let lifetimes = lines.flat_map(|line| line.split(',')).filter_map(|directive| {
            match directive.trim().to_ascii_lowercase().as_str() {
                "no-cache" | "no-store" => Some(Duration::ZERO),
                other => other.strip_prefix("max-age=").map(seconds),
            }
        });
        let age = header(&self.headers, AGE).map(seconds).unwrap_or_default();
        self.is_fixed
            || self.fetched.elapsed()
                < lifetimes.min().unwrap_or(DEFAULT_LIFETIME).saturating_sub(age)
    }
}

pub(super) async fn discover_json(transport: &Transport) -> Result<Bytes, ClientError> {
    let check_object =
        |json: Bytes| Empty::from_json(&json).map(|_| json).map_err(ClientError::invalid);
    Ok(discover(transport, check_object).await?.0)
}

pub(super) fn get_first_url(home: &Url) -> Url {
    if home.path().ends_with(".json") { home.clone() } else { below(home, CARD_PATH) }
}

/// Tries each URL where the card may be, until `read` accepts a response.
async fn discover<T>(
    transport: &Transport,
    read: impl Fn(Bytes) -> Result<T, ClientError>,
) -> Result<(T, Url, HeaderMap), ClientError> {
    let home = &transport.home;
    let fetch_at = async |url: &Url| match fetch(transport, url, &HeaderMap::new()).await? {
        (headers, Some(json)) => Ok((read(json)?, url.clone(), headers)),
        (_, None) => Err(ClientError::invalid("status 304 for an unconditional request")),
    };
    let first_url = get_first_url(home);
    let is_file = first_url == *home;
    let first_error = match fetch_at(&first_url).await {
        Err(error) if !is_file && (is_absent(&error) || is_unauthenticated(&error)) => error,
        result => return result.map_err(|cause| describe_error(&first_url, cause)),
    };
    let mut other_urls = [home.clone(), below(home, LEGACY_CARD_PATH)];
    if home.path() == "/" {
        other_urls.reverse();
    }
    // A gateway may respond with 401 for every path but the card's.
    let is_protected = is_unauthenticated(&first_error);
    let mut reported = (&first_url, first_error);
    for url in other_urls.iter().filter(|url| !is_protected || *url == home && home.path() != "/") {
        match fetch_at(url).await {
            Ok(found) => return Ok(found),
            // These show that a card is there, so they say more than the first error.
            #[cfg(feature = "signing")]
            Err(error @ ClientError::Signature(_)) => return Err(error),
            Err(error @ (ClientError::Version(_) | ClientError::TooLarge(_))) => return Err(error),
            Err(error) if is_unauthenticated(&error) => reported = (url, error),
            Err(_) => {}
        }
    }
    Err(describe_error(reported.0, reported.1))
}

fn is_absent(error: &ClientError) -> bool {
    matches!(error, ClientError::Agent(_) | ClientError::InvalidReply(_)) && !error.is_transient()
}

fn is_unauthenticated(error: &ClientError) -> bool {
    matches!(error, ClientError::Agent(error) if error.code() == ErrorCode::Unauthenticated)
}

fn describe_error(url: &Url, cause: ClientError) -> ClientError {
    match cause {
        ClientError::Agent(_) | ClientError::InvalidReply(_) if !is_unauthenticated(&cause) => {
            ClientError::NoCard { url: url[..Position::AfterPath].to_owned(), cause: cause.into() }
        }
        _ => cause,
    }
}

/// `cached_headers` makes the request conditional. The body is `None` if it has not changed.
async fn fetch(
    transport: &Transport,
    url: &Url,
    cached_headers: &HeaderMap,
) -> Result<(HeaderMap, Option<Bytes>), ClientError> {
    let mut headers = HeaderMap::new();
    headers.insert(ACCEPT, HeaderValue::from_static(JSON));
    headers.insert(VERSION, HeaderValue::from_static(a2a_forge::v1::VERSION));
    for (validator, condition) in [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)] {
        headers.extend(cached_headers.get(validator).map(|value| (condition, value.clone())));
    }
    let request = Request {
        method: Method::GET,
        url: url.clone(),
        headers,
        body: Bytes::new(),
        is_grpc: false,
        is_idempotent: true,
        timeout: transport.settings.timeout,
        sender: Sender::default(),
    };
    let read = |response: Response| async {
        let (head, body) = response.into_parts();
        let body = whole(body, transport.settings.max_reply).await?;
        match head.status {
            StatusCode::NOT_MODIFIED => Ok((head.headers, None)),
            status if status.is_success() => Ok((head.headers, Some(body))),
            status => Err(A2aError::from_http(status, &body).into()),
        }
    };
    transport.exchange(&request, read).await
}

pub(super) fn read_card(transport: &Transport, json: &[u8]) -> Result<AgentCard, ClientError> {
    let card = AgentCard::from_json_lenient(json).map_err(ClientError::invalid)?;
    if !card.supported_interfaces.is_empty() {
        // A signature covers the card as it was written, and not its lenient reading.
        #[cfg(feature = "signing")]
        if transport.settings.verifier.is_some() {
            let card = AgentCard::from_json(json).map_err(ClientError::invalid)?;
            return verify(transport, &card).map(|()| card);
        }
        return Ok(card);
    }
    if !card.unknown_fields.json().contains_key("url") {
        return Err(ClientError::invalid("$.supportedInterfaces: a card needs an interface"));
    }
    #[cfg(feature = "legacy")]
    return super::legacy::read_card(transport, json, &card);
    #[cfg(not(feature = "legacy"))]
    {
        let offered = [a2a_forge::openwop::version::Version::V0_3];
        super::interface::negotiate_version(&offered, transport.settings.downgrade, false)
            .map(|_| card)
    }
}

#[cfg_attr(not(feature = "signing"), allow(unused_variables))]
pub(super) fn verify(transport: &Transport, card: &AgentCard) -> Result<(), ClientError> {
    #[cfg(feature = "signing")]
    if let Some(verifier) = &transport.settings.verifier {
        verifier.verify(card)?;
    }
    Ok(())
}
