//! The one file that configures both directions.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use a2a_forge_runtime::auth::Caller;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::config::{self, ConfigError, Secret};
use crate::exchange::TokenExchange;
use crate::net::is_loopback_url;

/// What the MCP bridge stands in front of, and its policy. The [guide](super) lists the keys.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    /// The id of the `[[skill]]` for messages that select none.
    pub default_skill: Option<String>,
    /// How long a call waits, for a host without tasks, before it gives a handle.
    #[serde(deserialize_with = "seconds")]
    pub wait: Duration,
    /// How long a task may take before it is canceled.
    #[serde(deserialize_with = "seconds")]
    pub ttl: Duration,
    #[serde(deserialize_with = "seconds")]
    pub(super) linger: Duration,
    pub(super) calls_per_minute: NonZeroU32,
    pub(super) baggage: Vec<String>,
    allow_http: bool,
    pub(super) exchange: Option<TokenExchange>,
    #[serde(rename = "agent")]
    pub(super) agents: Vec<Agent>,
    pub(super) server: Option<Server>,
    #[serde(rename = "skill")]
    pub(super) skills: Vec<Skill>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Agent {
    /// A URL, or the path of a card file.
    pub url: String,
    pub endpoint: Option<String>,
    pub name: Option<String>,
    pub skills: Option<Vec<String>>,
    pub scopes: Vec<String>,
    pub token_env: Option<Secret>,
    pub api_key_env: Option<Secret>,
    pub headers_env: BTreeMap<String, Secret>,
    pub exchange: bool,
    pub audience: Option<String>,
    pub trust: Vec<String>,
    /// Whether A2A 0.x may be used. By default it may if the agent gets no credentials.
    pub legacy: Option<bool>,
}

/// The bridge's own credentials for one agent.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    /// A bearer token.
    pub token: Option<Secret>,
    /// An API key, which is sent where the card's security scheme asks for it.
    pub api_key: Option<Secret>,
    /// Headers, by name.
    pub headers: BTreeMap<String, Secret>,
}

impl Agent {
    pub fn has_credentials(&self) -> bool {
        self.exchange
            || self.token_env.is_some()
            || self.api_key_env.is_some()
            || !self.headers_env.is_empty()
    }

    pub fn allows_caller(&self, caller: &Caller) -> bool {
        self.scopes.iter().all(|scope| caller.has_scope(scope))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Server {
    pub command: Vec<String>,
    pub env: Vec<String>,
    pub url: Option<String>,
    pub token_env: Option<Secret>,
    pub exchange: bool,
    pub audience: Option<String>,
    pub connections: Option<NonZeroU16>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Skill {
    pub id: String,
    pub tools: Vec<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub text: Option<TextRoute>,
}

/// Where a message of plain text goes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TextRoute {
    pub tool: String,
    pub argument: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: None,
            description: None,
            default_skill: None,
            wait: Duration::from_secs(25),
            ttl: Duration::from_hours(24),
            linger: Duration::from_secs(10),
            calls_per_minute: const { NonZeroU32::new(12_000).unwrap() },
            baggage: Vec::new(),
            allow_http: false,
            exchange: None,
            agents: Vec::new(),
            server: None,
            skills: Vec::new(),
        }
    }
}

impl Config {
    /// Reads and checks a TOML file. [`str::parse`] does the same for text.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let checked = config::read::<Self>(&path)?.checked();
        checked.map_err(|error| error.in_file(path.as_ref().display()))
    }

    /// Adds an agent with all its skills, and the bridge's own credentials for it.
    pub fn with_agent(
        mut self,
        url: impl Into<String>,
        credentials: Credentials,
    ) -> Result<Self, ConfigError> {
        let Credentials { token: token_env, api_key: api_key_env, headers: headers_env } =
            credentials;
        self.agents.push(Agent {
            url: url.into(),
            token_env,
            api_key_env,
            headers_env,
            ..Agent::default()
        });
        self.checked()
    }

    /// Allows A2A 0.x, even with credentials, for each agent so far that does not set `legacy`.
    #[must_use]
    pub fn allow_legacy(mut self) -> Self {
        for agent in &mut self.agents {
            agent.legacy.get_or_insert(true);
        }
        self
    }

    /// Whether there is any agent to offer as tools.
    pub fn has_agents(&self) -> bool {
        !self.agents.is_empty()
    }

    /// All that a caller needs to use every agent.
    pub(super) fn scopes(&self) -> Vec<&str> {
        let all = self.agents.iter().flat_map(|agent| &agent.scopes).map(String::as_str);
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn may_get_credentials(&self, url: &str) -> bool {
        let is_clear = |url: Url| url.scheme() == "http" && !is_loopback_url(&url);
        self.allow_http || !Url::parse(url).is_ok_and(is_clear)
    }

    fn checked(mut self) -> Result<Self, ConfigError> {
        const NO_EXCHANGE: &str = "needs the table [exchange]";
        const IN_THE_CLEAR: &str = "credentials would travel in the clear: use https, or a \
            configuration file with `allow_http = true`";
        let require = |holds: bool, key: String, problem: &str| {
            if holds { Ok(()) } else { Err(ConfigError::new(key, problem)) }
        };
        // The path identifies the agent in stored tasks, whatever the working directory is.
        for agent in self.agents.iter_mut().filter(|agent| !agent.url.contains("://")) {
            if let Ok(path) = std::fs::canonicalize(&agent.url) {
                agent.url = path.display().to_string();
            }
        }
        for (index, agent) in self.agents.iter().enumerate() {
            let key = |name| format!("agent[{index}].{name}");
            require(!agent.url.is_empty(), key("url"), "is required")?;
            let has_skills = agent.skills.as_ref().is_none_or(|ids| !ids.is_empty());
            require(has_skills, key("skills"), "expected at least one id; omit the key for all")?;
            if agent.has_credentials() {
                let endpoint = agent.endpoint.iter().map(|url| ("endpoint", url));
                // A card file has no scheme of its own that its interfaces could be held to.
                let trusted = agent.trust.iter().filter(|_| !agent.url.contains("://"));
                let trusted = trusted.map(|url| ("trust", url));
                for (name, url) in [("url", &agent.url)].into_iter().chain(endpoint).chain(trusted)
                {
                    require(self.may_get_credentials(url), key(name), IN_THE_CLEAR)?;
                }
            }
            if agent.exchange {
                require(self.exchange.is_some(), key("exchange"), NO_EXCHANGE)?;
                require(agent.token_env.is_none(), key("token_env"), "rules out `exchange`")?;
            }
            require(
                agent.exchange || agent.audience.is_none(),
                key("audience"),
                "needs `exchange`",
            )?;
        }
        if let Some(server) = &self.server {
            let key = |name| format!("server.{name}");
            let is_remote = server.url.is_some();
            let one_of = "needs either `command` or `url`";
            require(is_remote == server.command.is_empty(), "server".into(), one_of)?;
            require(is_remote || server.token_env.is_none(), key("token_env"), "needs `url`")?;
            require(is_remote || !server.exchange, key("exchange"), "needs `url`")?;
            if let Some(url) = &server.url
                && (server.exchange || server.token_env.is_some())
            {
                require(self.may_get_credentials(url), key("url"), IN_THE_CLEAR)?;
            }
            require(!is_remote || server.env.is_empty(), key("env"), "needs `command`")?;
            require(!server.exchange || self.exchange.is_some(), key("exchange"), NO_EXCHANGE)?;
            require(
                server.exchange || server.audience.is_none(),
                key("audience"),
                "needs `exchange`",
            )?;
        }
        let mut ids = HashSet::new();
        for (index, skill) in self.skills.iter().enumerate() {
            let key = |name| format!("skill[{index}].{name}");
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            let is_id = (1..=64).contains(&skill.id.len()) && skill.id.bytes().all(is_plain);
            require(is_id, key("id"), "expected up to 64 letters, digits, `-`, `_` or `.`")?;
            require(ids.insert(skill.id.to_ascii_lowercase()), key("id"), "is taken")?;
            require(!skill.tools.is_empty(), key("tools"), "expected at least one tool")?;
            let tools: HashSet<_> = skill.tools.iter().collect();
            require(tools.len() == skill.tools.len(), key("tools"), "lists a tool twice")?;
            let is_listed = skill.text.as_ref().is_none_or(|text| tools.contains(&text.tool));
            require(is_listed, key("text.tool"), "is not among the skill's `tools`")?;
        }
        Ok(self)
    }
}

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        config::parse::<Self>(text)?.checked()
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    match f64::deserialize(deserializer) {
        Ok(seconds) if seconds > 0.0 && seconds <= YEAR => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(D::Error::custom("expected a number of seconds, above 0 and up to a year")),
    }
}
