//! An issuer's current keys: found through its metadata, and refreshed.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::v1::SecurityScheme;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use http_body_util::{BodyExt, Limited};
use parking_lot::Mutex;
use tokio::time::Instant;
use url::Url;

use super::metadata::{Metadata, list_metadata_urls};
use super::token::Grant;
use crate::auth::is_loopback_url;
use crate::auth::jose::KeySet;

/// Keys of this age are fetched again in the background, so that a withdrawn key stops working.
const REFRESH_AFTER: Duration = Duration::from_mins(5);
/// Keys of this age are not used, even if the issuer cannot be reached.
const EXPIRE_AFTER: Duration = Duration::from_hours(1);
/// The least time between fetches, whatever tokens come in.
const FETCH_INTERVAL: Duration = Duration::from_secs(10);
/// For each of a fetch's two requests. Together they end before the next fetch may begin.
const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_DOCUMENT_BYTES: usize = 1024 * 1024;

/// One fetched key set.
pub(super) struct Keys {
    pub set: KeySet,
    /// Tokens that these keys signed, by digest. They are forgotten with the keys.
    pub grants: Mutex<HashMap<[u8; 32], Grant>>,
    fetched: Instant,
}

type Fetch = Shared<BoxFuture<'static, Option<Arc<Keys>>>>;

pub(super) struct Issuer {
    source: Source,
    /// The name and the security scheme that a card declares for this issuer.
    pub scheme: (&'static str, SecurityScheme),
    keys: Mutex<Arc<Keys>>,
    /// The latest fetch and when it began. All who need newer keys wait for this one.
    latest: Mutex<(Instant, Fetch)>,
}

impl Issuer {
    pub async fn discover(name: &str) -> Result<Self, DiscoveryError> {
        let (source, metadata) = Source::discover(name).await?;
        let keys = source.fetch_keys(&metadata).await?;
        let scheme = metadata.into_scheme(&source.metadata_url);
        let done = std::future::ready(Some(Arc::clone(&keys))).boxed().shared();
        let latest = Mutex::new((keys.fetched, done));
        Ok(Self { source, scheme, latest, keys: Mutex::new(keys) })
    }

    pub fn name(&self) -> &str {
        &self.source.issuer
    }

    /// The keys at hand, unless they have expired.
    pub fn keys(self: &Arc<Self>) -> Option<Arc<Keys>> {
        let keys = Arc::clone(&self.keys.lock());
        let age = keys.fetched.elapsed();
        if age >= REFRESH_AFTER {
            drop(self.refresh());
        }
        (age < EXPIRE_AFTER).then_some(keys)
    }

    /// Starts a fetch, or joins a recent one. It goes on if the request that caused it leaves.
    pub fn refresh(self: &Arc<Self>) -> Fetch {
        let mut latest = self.latest.lock();
        if latest.0.elapsed() >= FETCH_INTERVAL {
            let task = tokio::spawn(Arc::clone(self).replace_keys());
            *latest = (Instant::now(), task.map(|keys| keys.ok().flatten()).boxed().shared());
        }
        latest.1.clone()
    }

    async fn replace_keys(self: Arc<Self>) -> Option<Arc<Keys>> {
        let warn = |error: &DiscoveryError| {
            tracing::warn!(error = error as &dyn Error, "the issuer's keys were not refreshed");
        };
        let metadata = self.source.fetch_metadata().await.inspect_err(warn).ok()?;
        let keys = self.source.fetch_keys(&metadata).await.inspect_err(warn).ok()?;
        *self.keys.lock() = Arc::clone(&keys);
        Some(keys)
    }
}

/// Where keys come from.
struct Source {
    issuer: String,
    metadata_url: Url,
    http: reqwest::Client,
}

impl Source {
    /// Uses the first well-known URL that has valid metadata for `issuer`.
    async fn discover(issuer: &str) -> Result<(Self, Metadata), DiscoveryError> {
        let issuer_url = secure_url(issuer, true)?;
        let http = crate::auth::http_client(&issuer_url).timeout(TIMEOUT).build();
        let http = http
            .map_err(|cause| DiscoveryError::Fetch { url: issuer.into(), cause: cause.into() })?;
        let (mut attempts, mut invalid_document) = (Vec::new(), None);
        for metadata_url in list_metadata_urls(&issuer_url) {
            let source = Self { issuer: issuer.into(), metadata_url, http: http.clone() };
            match source.fetch_metadata().await {
                Ok(metadata) => return Ok((source, metadata)),
                Err(DiscoveryError::Fetch { url, cause }) if cause.is::<StatusError>() => {
                    attempts.push(format!("{url}: {cause}"));
                }
                // The other URLs have the same origin.
                Err(error @ DiscoveryError::Fetch { .. }) => return Err(error),
                // A catch-all route may respond with HTML, or with another tenant's metadata.
                Err(error @ DiscoveryError::OtherIssuer { .. }) => invalid_document = Some(error),
                Err(error) => invalid_document = invalid_document.or(Some(error)),
            }
        }
        Err(invalid_document.unwrap_or(DiscoveryError::NoMetadata { attempts }))
    }

    async fn fetch_metadata(&self) -> Result<Metadata, DiscoveryError> {
        let body = self.get(&self.metadata_url).await?;
        let metadata: Metadata =
            serde_json::from_slice(&body).map_err(|_| DiscoveryError::Unusable {
                url: self.metadata_url.to_string(),
                reason: "it is not JSON with `issuer` and `jwks_uri`",
            })?;
        if metadata.issuer != self.issuer {
            let given = self.issuer.clone();
            return Err(DiscoveryError::OtherIssuer { given, found: metadata.issuer });
        }
        Ok(metadata)
    }

    async fn fetch_keys(&self, metadata: &Metadata) -> Result<Arc<Keys>, DiscoveryError> {
        let url = secure_url(&metadata.jwks_uri, is_loopback_url(&self.metadata_url))?;
        let set = KeySet::from_jwks(&self.get(&url).await?)
            .map_err(|reason| DiscoveryError::Unusable { url: url.to_string(), reason })?;
        Ok(Arc::new(Keys { set, grants: Mutex::default(), fetched: Instant::now() }))
    }

    async fn get(&self, url: &Url) -> Result<Bytes, DiscoveryError> {
        let body = async {
            let response = self.http.get(url.clone()).send().await?;
            if !response.status().is_success() {
                return Err(StatusError(response.status()).into());
            }
            let body = Limited::new(reqwest::Body::from(response), MAX_DOCUMENT_BYTES);
            Ok(body.collect().await?.to_bytes())
        };
        body.await.map_err(|cause| DiscoveryError::Fetch { url: url.to_string(), cause })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the response status is {0}")]
struct StatusError(http::StatusCode);

fn secure_url(text: &str, loopback_allowed: bool) -> Result<Url, DiscoveryError> {
    let secure = |url: &Url| match url.scheme() {
        "https" => true,
        "http" => loopback_allowed && is_loopback_url(url),
        _ => false,
    };
    Url::parse(text)
        .ok()
        .filter(secure)
        .ok_or_else(|| DiscoveryError::Insecure { url: text.into() })
}

/// Why an issuer's keys could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DiscoveryError {
    /// Keys that come in the clear could be anyone's.
    #[error("{url:?} is not an https URL (only an issuer on loopback may use http)")]
    Insecure {
        /// The URL of the configuration or the keys.
        url: String,
    },
    /// A request failed, took over 4 s, was redirected, or gave over 1 MiB.
    #[error("cannot fetch {url}")]
    Fetch {
        /// What was asked for.
        url: String,
        /// What went wrong.
        #[source]
        cause: Box<dyn Error + Send + Sync>,
    },
    /// None of the well-known URLs of the issuer has a document.
    #[error("the issuer has no OpenID Connect or RFC 8414 metadata: {}", attempts.join("; "))]
    NoMetadata {
        /// Each URL that was tried, with the status of its response.
        attempts: Vec<String>,
    },
    /// A document is not what it should be.
    #[error("cannot use {url}: {reason}")]
    Unusable {
        /// Where it came from.
        url: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The provider calls itself otherwise, perhaps only by a final `/`.
    #[error("the issuer {given:?} calls itself {found:?}, and the two must be equal")]
    OtherIssuer {
        /// The name that was given.
        given: String,
        /// The name in the provider's configuration.
        found: String,
    },
}

#[cfg(test)]
mod tests {
    use super::secure_url;

    #[test]
    fn only_loopback_may_be_plain_and_only_for_an_issuer_on_loopback() {
        for url in ["http://localhost:1/k", "http://127.0.0.2/k", "http://[::1]/k"] {
            assert!(secure_url(url, true).is_ok() && secure_url(url, false).is_err(), "{url}");
        }
        for url in
            ["http://id.invalid", "http://localhost.invalid", "ftp://localhost", "id.invalid"]
        {
            assert!(secure_url(url, true).is_err(), "{url}");
        }
        assert!(secure_url("https://id.invalid/k", false).is_ok());
    }
}
