//! The HTTP client of an OpenWOP host, in either major.

mod error;
mod events;
mod link;

use std::fmt::Write;
use std::time::Duration;

use a2a_forge::openwop::Major;
use bytes::Bytes;
use http::Method;
use http::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

pub(super) use self::error::HostError;
pub(super) use self::events::Events;
pub(super) use self::link::Link;
use super::config::HostConfig;
use crate::config::{ConfigError, Secret};
use crate::net::is_private_channel;

/// The size of an answer, an event or an artifact.
pub(super) const MAX_BYTES: usize = 32 << 20;
pub(super) const DISCOVERY_PATH: &str = "/.well-known/openwop";
const VERSION_HEADER: &str = "openwop-version";

const TIMEOUT: Duration = Duration::from_secs(30);
/// Below the five seconds after which Node closes an idle connection.
const POOL_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_CODE_BYTES: usize = 64;

pub(super) struct Api {
    http: reqwest::Client,
    base: Url,
    pub major: Major,
    /// The `major.minor` that the host gave for it.
    pub version: String,
}

impl Api {
    /// A client that has yet to [`discover`](Self::discover) its major.
    pub fn new(config: &HostConfig) -> Result<Self, ConfigError> {
        let refuse = |problem: &str| ConfigError::new("host.url", problem);
        let base =
            Url::parse(&config.url).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let base =
            base.ok_or_else(|| refuse("expected a URL that begins with https:// or http://"))?;
        if base.authority().contains('@') || base.query().is_some() || base.fragment().is_some() {
            return Err(refuse("the URL must have no user, query or fragment"));
        }
        if !is_private_channel(&base) && !config.allow_http {
            return Err(refuse(
                "keys would travel in the clear: use https, or a configuration file with `host.allow_http = true`",
            ));
        }
        let mut http = crate::net::http_client(&base).pool_idle_timeout(POOL_TIMEOUT);
        if base.scheme() == "http" {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|cause| refuse(&cause.to_string()))?;
        Ok(Self { http, base, major: Major::V2, version: String::new() })
    }

    pub fn base(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// Settles on the latest major that the host serves, or on the one that is `wanted`.
    pub async fn discover(&mut self, wanted: Option<Major>) -> Result<(), HostError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Document {
            protocol_versions: Option<Vec<String>>,
            protocol_version: Option<String>,
        }
        let mut failure = HostError::Versions(Vec::new());
        let majors = [Major::V2, Major::V1].into_iter();
        for major in majors.filter(|major| wanted.is_none_or(|wanted| wanted == *major)) {
            let request = self.http.get(format!("{}{DISCOVERY_PATH}", self.base()));
            let request = request.header(VERSION_HEADER, major.as_str()).timeout(TIMEOUT);
            let document: Document = match send(request).await {
                Ok(response) => json(response).await?,
                Err(error) if matches!(error.status(), Some(400 | 406)) => {
                    failure = error;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let mut served = document.protocol_versions.unwrap_or_default();
            served.extend(document.protocol_version);
            if let Some(it) = served.iter().find(|it| it.split('.').next() == Some(major.as_str()))
            {
                (self.major, self.version) = (major, it.clone());
                return Ok(());
            }
            failure = HostError::Versions(served);
        }
        Err(failure)
    }

    pub async fn workflow<T: DeserializeOwned>(
        &self,
        key: &Secret,
        id: &str,
    ) -> Result<T, HostError> {
        let request = self.request(Method::GET, &["workflows", id]).bearer_auth(key.expose());
        json(send(request.timeout(TIMEOUT)).await?).await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend((self.major == Major::V1).then_some("v1")).extend(path);
        }
        self.http.request(method, url).header(VERSION_HEADER, self.major.as_str())
    }

    /// A run's id as one segment of a path. In v2 it has a slash, and an escape of its own.
    fn segment(&self, run: &str) -> String {
        if self.major == Major::V1 {
            return run.into();
        }
        run.bytes().fold(String::with_capacity(run.len() + 2), |mut segment, byte| {
            match byte {
                _ if byte.is_ascii_alphanumeric() => segment.push(byte.into()),
                b'.' | b'_' | b'-' => segment.push(byte.into()),
                _ => _ = write!(segment, "~{byte:02X}"),
            }
            segment
        })
    }
}

/// Any answer but a success is an error.
async fn send(request: RequestBuilder) -> Result<Response, HostError> {
    #[derive(Deserialize)]
    struct Envelope {
        error: String,
    }
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let is_code = |code: &String| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        (1..=MAX_CODE_BYTES).contains(&code.len()) && code.bytes().all(is_plain)
    };
    let code = json(response).await.ok().map(|it: Envelope| it.error).filter(is_code);
    Err(HostError::Refused { status, code, retry_after: seconds.map(Duration::from_secs) })
}

async fn body(mut response: Response) -> Result<Bytes, HostError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BYTES {
            return Err(HostError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

async fn json<T: DeserializeOwned>(response: Response) -> Result<T, HostError> {
    serde_json::from_slice(&body(response).await?).map_err(HostError::unreadable)
}
