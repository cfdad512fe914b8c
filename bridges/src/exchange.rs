//! OAuth 2.0 Token Exchange (RFC 8693): a caller's token in, a token for one other service out.
//!
//! A caller's token was issued for the bridge. It goes to the issuer's token endpoint, and nowhere else.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Secret;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::{A2aError, ErrorCode};
use aws_lc_rs::digest::{SHA256, digest};
use hashlink::LruCache;
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use crate::config;
use crate::net::{http_client, is_private_channel, root_cause};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 * 1024;
/// The life of a token whose issuer names none.
const DEFAULT_LIFE: Duration = Duration::from_mins(1);
const MAX_LIFE: Duration = Duration::from_hours(1);
const MAX_LOGGED_BYTES: usize = 500;
/// A logged word of this length that occurs in a secret is treated as a fragment of it.
const MIN_FRAGMENT_BYTES: usize = 8;
/// How many issued tokens are cached, and how many principals' latest tokens.
const CAPACITY: usize = 10_000;

type Slot = Arc<OnceCell<Result<(Secret, Instant), ExchangeError>>>;

/// A token endpoint, and the tokens that it has issued. Clones share them.
///
/// In a file it is a table with `url` and, if the endpoint knows the bridge as a client,
/// `client_id` and `client_secret_env`. [`url_as_audience`](Self::url_as_audience) is optional.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Table")]
pub struct TokenExchange {
    url: Url,
    http: reqwest::Client,
    client: Option<(String, Secret)>,
    resource: Option<String>,
    url_as_audience: bool,
    memory: Arc<Mutex<Memory>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    url: String,
    client_id: Option<String>,
    client_secret_env: Option<config::Secret>,
    #[serde(default)]
    url_as_audience: bool,
}

impl TryFrom<Table> for TokenExchange {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let exchange = Self::new(&table.url).map_err(|error| error.to_string())?;
        let exchange = exchange.url_as_audience(table.url_as_audience);
        match (table.client_id, table.client_secret_env) {
            (Some(id), Some(secret)) => Ok(exchange.client(id, secret.expose())),
            (None, None) => Ok(exchange),
            _ => Err("give both `client_id` and `client_secret_env`, or neither".into()),
        }
    }
}

struct Memory {
    /// By subject token and not by principal, whose other tokens may allow less.
    issued: LruCache<Vec<u8>, Slot>,
    latest: LruCache<String, Caller>,
}

impl TokenExchange {
    /// Uses the token endpoint at `url`, which must be https unless it is on loopback.
    pub fn new(url: &str) -> Result<Self, ExchangeError> {
        let url = Url::parse(url).ok().filter(is_private_channel).ok_or(ExchangeError::Endpoint)?;
        let http = http_client(&url).timeout(TIMEOUT).build().map_err(unavailable)?;
        let memory = Memory { issued: LruCache::new(CAPACITY), latest: LruCache::new(CAPACITY) };
        let memory = Arc::new(memory.into());
        Ok(Self { url, http, client: None, resource: None, url_as_audience: false, memory })
    }

    /// Identifies the bridge to the endpoint, by HTTP Basic.
    #[must_use]
    pub fn client(self, id: impl Into<String>, secret: impl Into<Secret>) -> Self {
        Self { client: Some((id.into(), secret.into())), ..self }
    }

    /// The `resource` (RFC 8707) of requests whose target is sent as `audience`. MCP requires one.
    #[must_use]
    pub fn resource(self, uri: impl Into<String>) -> Self {
        Self { resource: Some(uri.into()), ..self }
    }

    /// Sends a target that is a URL as `audience`, for an issuer whose audience names are URLs.
    #[must_use]
    pub fn url_as_audience(self, url_as_audience: bool) -> Self {
        Self { url_as_audience, ..self }
    }

    /// Returns a token for `caller` at `target`. It is cached for nine tenths of its lifetime, and
    /// concurrent calls share one request.
    ///
    /// An http or https URL is sent as `resource`, and any other name as `audience` (RFC 8693, 2.1).
    pub async fn token(
        &self,
        caller: &Caller,
        target: &str,
        scopes: &[String],
    ) -> Result<Secret, ExchangeError> {
        let form = self.form(caller, target, scopes)?;
        let slot = {
            let issued = &mut self.memory.lock().issued;
            let is_usable = |slot: &Slot| {
                slot.get().is_none_or(|result| {
                    result.as_ref().is_ok_and(|(_, expiry)| Instant::now() < *expiry)
                })
            };
            let key = key(&form);
            let slot = issued.get(&key).cloned().filter(is_usable).unwrap_or_default();
            issued.insert(key, slot.clone());
            slot
        };
        let (token, _) = slot.get_or_init(|| self.request(caller, target, form)).await.clone()?;
        self.note(caller);
        Ok(token)
    }

    /// Drops the token that [`token`](Self::token) would give, as when `target` has rejected it.
    pub fn forget(&self, caller: &Caller, target: &str, scopes: &[String]) {
        if let Ok(form) = self.form(caller, target, scopes) {
            self.memory.lock().issued.remove(&key(&form));
        }
    }

    /// Keeps `caller`, in memory, as the [`latest`](Self::latest) of its principal.
    pub fn note(&self, caller: &Caller) {
        if caller.subject_token().is_some() {
            self.memory.lock().latest.insert(caller.principal().into(), caller.clone());
        }
    }

    /// The same principal as last seen, for work that outlasts a request's token or the process.
    pub fn latest(&self, caller: &Caller) -> Caller {
        self.memory.lock().latest.get(caller.principal()).unwrap_or(caller).clone()
    }

    fn form(
        &self,
        caller: &Caller,
        target: &str,
        scopes: &[String],
    ) -> Result<String, ExchangeError> {
        let subject = caller.subject_token().ok_or(ExchangeError::NoSubject)?;
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([
            ("grant_type", GRANT),
            ("subject_token", subject),
            ("subject_token_type", ACCESS_TOKEN),
            ("requested_token_type", ACCESS_TOKEN),
        ]);
        if is_http_url(target) && !self.url_as_audience {
            // A `resource` must not have a fragment.
            form.append_pair("resource", target.split('#').next().unwrap_or(target));
        } else {
            form.append_pair("audience", target);
            form.extend_pairs(self.resource.iter().map(|resource| ("resource", resource)));
        }
        if !scopes.is_empty() {
            form.append_pair("scope", &scopes.join(" "));
        }
        Ok(form.finish())
    }

    async fn request(
        &self,
        caller: &Caller,
        target: &str,
        form: String,
    ) -> Result<(Secret, Instant), ExchangeError> {
        let start = Instant::now();
        let mut request = (self.http.post(self.url.clone()).body(form))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        if let Some((id, secret)) = &self.client {
            // RFC 6749, section 2.3.1.
            let encode =
                |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(encode(id), Some(encode(secret.expose())));
        }
        let mut response = request.send().await.map_err(unavailable)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unavailable)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(ExchangeError::Unusable("it is larger than 64 KiB"));
            }
        }
        let (status, body) = (response.status(), serde_json::from_slice(&body).unwrap_or_default());
        let error = match read(status, &body) {
            Ok((token, _)) if caller.subject_token() == Some(token.expose()) => {
                ExchangeError::Unusable("it has the caller's own token")
            }
            Ok((token, lifetime)) => return Ok((token, start + lifetime.mul_f32(0.9))),
            Err(error) => error,
        };
        let client_secret = self.client.iter().map(|(_, secret)| secret.expose());
        let secrets = Vec::from_iter(client_secret.chain(caller.subject_token()));
        let get_member = |name| body[name].as_str().map(|text| redact_secrets(text, &secrets));
        tracing::warn!(
            principal = caller.principal(),
            service = target,
            status = status.as_u16(),
            error_code = get_member("error"),
            error_description = get_member("error_description"),
            "{error}"
        );
        Err(error)
    }
}

fn is_http_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// Prepares an issuer's error text for the log. It may quote a secret, or a fragment of one.
fn redact_secrets(text: &str, secrets: &[&str]) -> String {
    const REDACTED: &str = "<redacted>";
    let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));
    let text = &text[..text.floor_char_boundary(MAX_LOGGED_BYTES)];
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !"-_".contains(character);
    let redact_word = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let is_fragment =
            word.len() >= MIN_FRAGMENT_BYTES && secrets.iter().any(|secret| secret.contains(word));
        if is_fragment { piece.replacen(word, REDACTED, 1) } else { piece.to_owned() }
    };
    text.split_inclusive(is_separator).map(redact_word).collect()
}

fn key(form: &str) -> Vec<u8> {
    digest(&SHA256, form.as_bytes()).as_ref().into()
}

fn read(status: StatusCode, reply: &Value) -> Result<(Secret, Duration), ExchangeError> {
    /// Those of RFC 6749 and RFC 8693. Any other text of the endpoint may quote the token.
    const CODES: [&str; 7] = [
        "invalid_request",
        "invalid_client",
        "invalid_grant",
        "unauthorized_client",
        "unsupported_grant_type",
        "invalid_scope",
        "invalid_target",
    ];
    let text = |name| reply[name].as_str().unwrap_or_default();
    let token = text("access_token");
    match status.as_u16() {
        200 if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(ExchangeError::Unusable("it has no valid `access_token`"))
        }
        200 if !text("token_type").eq_ignore_ascii_case("bearer") => {
            Err(ExchangeError::Unusable("its `token_type` is not Bearer"))
        }
        200 => {
            let life = reply["expires_in"].as_u64().map_or(DEFAULT_LIFE, Duration::from_secs);
            Ok((token.into(), life.min(MAX_LIFE)))
        }
        400 | 401 | 403 => {
            let code = CODES.into_iter().find(|code| *code == text("error"));
            Err(ExchangeError::Refused(code.unwrap_or("no known reason")))
        }
        _ => Err(ExchangeError::Unavailable(format!("it answered {status}"))),
    }
}

fn unavailable(error: reqwest::Error) -> ExchangeError {
    ExchangeError::Unavailable(root_cause(&error.without_url()))
}

impl fmt::Debug for TokenExchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TokenExchange").field(&self.url.host_str()).finish()
    }
}

/// Why there is no token. The text never holds one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExchangeError {
    /// The endpoint's URL cannot be used.
    #[error("the token endpoint must be an https URL (only one on loopback may use http)")]
    Endpoint,
    /// The caller came with no bearer token, or the process has restarted since.
    #[error("the caller has no bearer token to exchange")]
    NoSubject,
    /// The endpoint said no, with this OAuth error code.
    #[error("the token exchange was refused: {0}")]
    Refused(&'static str),
    /// The endpoint gave no answer. Asking again later may work.
    #[error("the token endpoint is not available: {0}")]
    Unavailable(String),
    /// The endpoint's answer is wrong in this way.
    #[error("the answer of the token endpoint cannot be used: {0}")]
    Unusable(&'static str),
}

impl From<ExchangeError> for A2aError {
    fn from(error: ExchangeError) -> Self {
        let code = match error {
            ExchangeError::NoSubject | ExchangeError::Refused(_) => ErrorCode::PermissionDenied,
            _ => ErrorCode::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
