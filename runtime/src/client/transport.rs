//! HTTP under every binding: where a request may go, its credentials, redirects and retries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::body::Body;
use bytes::Bytes;
use http::header::{HOST, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderName, Method, StatusCode, Version};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tower::ServiceExt;
use url::{Host, Position, Url};

use super::builder::{Hook, Settings};
use super::{ClientError, CredentialRequest};
use crate::auth::Caller;
use crate::protocol::GRPC_RETRY_PUSHBACK;

const MAX_REDIRECTS: usize = 5;
const GETS_CREDENTIALS: &str = "would get the credentials";

pub(super) type Response = http::Response<Body>;

pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub is_grpc: bool,
    /// Whether doing it twice is the same as doing it once.
    pub is_idempotent: bool,
    pub timeout: Duration,
    pub sender: Sender,
}

/// Whom one clone of a client speaks for.
#[derive(Clone, Default)]
pub(super) struct Sender {
    /// In place of the client's own hook.
    pub hook: Option<Arc<Hook>>,
    /// For a router in this process.
    pub caller: Option<Caller>,
}

pub(super) struct Transport {
    /// The URL that the user gave.
    pub home: Url,
    pub settings: Settings,
    pools: Mutex<HashMap<Pool, reqwest::Client>>,
}

/// What reqwest settles for a whole client, and not for each request.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pool {
    is_tls: bool,
    is_grpc: bool,
    is_loopback: bool,
}

impl Transport {
    pub fn new(home: Url, mut settings: Settings) -> Self {
        settings.trusted.push(home.origin());
        Self { home, settings, pools: Mutex::default() }
    }

    /// Decides on a URL that a card or redirect names.
    pub fn admit(&self, url: &Url) -> Result<(), ClientError> {
        let Settings { headers, hook, tls, trusted, .. } = &self.settings;
        let reason = if trusted.contains(&url.origin()) {
            return Ok(());
        } else if !headers.is_empty() || hook.is_some() || tls.has_identity() {
            GETS_CREDENTIALS
        } else if self.home.scheme() == "https" && url.scheme() != "https" {
            "has no TLS"
        } else if may_be_local(url) && !may_be_local(&self.home) {
            "is on this machine"
        } else {
            return Ok(());
        };
        Err(ClientError::Untrusted { origin: url.origin().ascii_serialization(), reason })
    }

    /// Sends the request and has `read` read the response, as often as is allowed and safe.
    pub async fn exchange<T, F>(
        &self,
        request: &Request,
        read: impl Fn(Response) -> F,
    ) -> Result<T, ClientError>
    where
        F: Future<Output = Result<T, ClientError>>,
    {
        let start = Instant::now();
        let attempts = async {
            let (mut retries, mut was_refused) = (0, false);
            loop {
                let (result, put_off) = match self.follow(request, was_refused).await {
                    Ok(response) => {
                        let put_off = put_off(&response);
                        (read(response).await, put_off)
                    }
                    Err(error) => (Err(error), None),
                };
                let Err(error) = result else { return result };
                if !request.is_idempotent
                    && matches!(&error, ClientError::Agent(error) if error.is_outcome_unknown())
                {
                    return Err(error);
                }
                if is_unauthenticated(&error) && self.hook(request).is_some() && !was_refused {
                    was_refused = true;
                    continue;
                }
                let is_undone = put_off.is_some() || matches!(error, ClientError::Connect { .. });
                let is_safe = is_undone || request.is_idempotent && error.is_transient();
                let pause = backoff(retries).max(put_off.unwrap_or_default());
                let has_time = pause < request.timeout.saturating_sub(start.elapsed());
                if !is_safe || !has_time || retries == self.settings.retries {
                    return Err(error);
                }
                retries += 1;
                tracing::debug!(retries, ?pause, "retrying");
                sleep(pause).await;
            }
        };
        let result = timeout(request.timeout, attempts).await;
        result.unwrap_or(Err(ClientError::Timeout(request.timeout)))
    }

    fn hook<'a>(&'a self, request: &'a Request) -> Option<&'a Hook> {
        request.sender.hook.as_deref().or(self.settings.hook.as_deref())
    }

    async fn follow(&self, request: &Request, was_refused: bool) -> Result<Response, ClientError> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(request, &url, was_refused).await?;
            let keeps_method = match response.status().as_u16() {
                301..=303 => request.method == Method::GET,
                status => matches!(status, 307 | 308),
            };
            let Some(location) = header(response.headers(), LOCATION).filter(|_| keeps_method)
            else {
                return Ok(response);
            };
            let next = url.join(location).map_err(|cause| cause.to_string());
            let next = next.and_then(|next| parse_url(next.as_str()));
            url = next.map_err(|cause| ClientError::invalid(format!("a redirect: {cause}")))?;
            self.admit(&url)?;
        }
        Err(ClientError::invalid(format!("more than {MAX_REDIRECTS} redirects")))
    }

    async fn send(
        &self,
        request: &Request,
        url: &Url,
        was_refused: bool,
    ) -> Result<Response, ClientError> {
        let origin = || url.origin().ascii_serialization();
        let mut headers = request.headers.clone();
        headers.extend(self.settings.headers.clone());
        if let Some(hook) = self.hook(request) {
            // The interface may have been picked for a client that had no credentials.
            if !self.settings.trusted.contains(&url.origin()) {
                return Err(ClientError::Untrusted { origin: origin(), reason: GETS_CREDENTIALS });
            }
            let asked = hook(CredentialRequest { origin: origin(), was_refused });
            let mut credentials = asked.await.map_err(ClientError::Credentials)?;
            credentials.values_mut().for_each(|value| value.set_sensitive(true));
            headers.extend(credentials);
        }
        if let Some(router) = &self.settings.router {
            let mut local = http::Request::builder()
                .method(&request.method)
                .uri(&url[Position::BeforePath..Position::AfterQuery])
                .version(if request.is_grpc { Version::HTTP_2 } else { Version::HTTP_11 })
                .header(HOST, url.authority())
                .body(Body::from(request.body.clone()))
                .map_err(|cause| ClientError::Setting(cause.to_string()))?;
            local.headers_mut().extend(headers);
            if let Some(caller) = &request.sender.caller {
                local.extensions_mut().insert(caller.clone());
            }
            let Ok(response) = router.clone().oneshot(local).await;
            return Ok(response);
        }
        let mut remote = reqwest::Request::new(request.method.clone(), url.clone());
        *remote.headers_mut() = headers;
        *remote.body_mut() = (!request.body.is_empty()).then(|| request.body.clone().into());
        match self.pool(url, request.is_grpc)?.execute(remote).await {
            Ok(response) => Ok(http::Response::from(response).map(Body::new)),
            Err(cause) if cause.is_connect() => {
                Err(ClientError::Connect { origin: origin(), cause: cause.without_url().into() })
            }
            Err(cause) => Err(ClientError::Broken(cause.without_url().into())),
        }
    }

    fn pool(&self, url: &Url, is_grpc: bool) -> Result<reqwest::Client, ClientError> {
        let pool =
            Pool { is_tls: url.scheme() == "https", is_grpc, is_loopback: may_be_local(url) };
        let mut pools = self.pools.lock();
        if let Some(client) = pools.get(&pool) {
            return Ok(client.clone());
        }
        let mut tls = self.settings.tls.clone();
        // Off this machine, a proxy may need TLS even if the agent does not.
        if pool.is_tls || !pool.is_loopback {
            tls = tls.with_system_roots();
        }
        let mut builder = tls.http(pool.is_grpc);
        if pool.is_loopback {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|cause| ClientError::Setting(format!("{cause:?}")))?;
        Ok(pools.entry(pool).or_insert(client).clone())
    }
}

/// The error never quotes the URL, which may hold a secret.
pub(super) fn parse_url(text: &str) -> Result<Url, String> {
    const EXPECTED: &str = "expected a URL that starts with http:// or https://";
    let url = Url::parse(text).map_err(|cause| format!("{EXPECTED} ({cause})"))?;
    match url.scheme() {
        "http" | "https" if url.username().is_empty() && url.password().is_none() => Ok(url),
        "http" | "https" => Err("expected a URL without a user name or password".into()),
        _ => Err(EXPECTED.into()),
    }
}

/// `base` with a path, and maybe a query, after its own.
pub(super) fn below(base: &Url, target: &str) -> Url {
    let (path, query) = target.split_once('?').map_or((target, None), |(p, q)| (p, Some(q)));
    let mut url = base.clone();
    url.set_path(&[base.path().trim_end_matches('/'), path].concat());
    let query = [base.query(), query].into_iter().flatten().collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url
}

pub(super) fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// From about 0.2 seconds, doubling up to about 13, and spread so that clients do not return as one.
pub(super) fn backoff(retries: u32) -> Duration {
    Duration::from_millis(fastrand::u64(150..250) << retries.min(6))
}

/// How long to wait, if the response says that the request was not acted on and may come again.
fn put_off(response: &Response) -> Option<Duration> {
    let wait = header(response.headers(), RETRY_AFTER).and_then(|text| {
        let date = || httpdate::parse_http_date(text).ok();
        let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
        text.parse().ok().map(Duration::from_secs).or_else(|| date().map(until))
    });
    match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Some(wait.unwrap_or_default()),
        // Without the header it may be a proxy's, which has lost the agent's answer.
        StatusCode::SERVICE_UNAVAILABLE => wait,
        // A gRPC error that has no body. A negative number forbids a retry.
        StatusCode::OK => {
            header(response.headers(), GRPC_RETRY_PUSHBACK)?.parse().ok().map(Duration::from_millis)
        }
        _ => None,
    }
}

fn is_unauthenticated(error: &ClientError) -> bool {
    matches!(error, ClientError::Agent(error) if error.code() == crate::ErrorCode::Unauthenticated)
}

fn may_be_local(url: &Url) -> bool {
    let is_local = |ip: std::net::IpAddr| ip.is_loopback() || ip.is_unspecified();
    match url.host() {
        Some(Host::Ipv4(ip)) => is_local(ip.into()),
        Some(Host::Ipv6(ip)) => is_local(ip.to_canonical()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => false,
    }
}
