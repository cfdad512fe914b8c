//! The gateway's settings, as its TOML file has them.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use a2a_forge::openwop::Major;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::config::Secret;
use crate::exchange::TokenExchange;

/// The principal that stands for every caller who has no entry of their own.
pub const ANY_PRINCIPAL: &str = "*";

/// What a [`Gateway`](super::Gateway) serves, and to whom. [`read`](crate::config::read) gets one
/// from a file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The agent's name on its card.
    pub name: Option<String>,
    /// The agent's description on its card.
    pub description: Option<String>,
    /// The id of the workflow for messages that select no skill.
    pub default_skill: Option<String>,
    /// The host.
    pub host: HostConfig,
    /// The workflows that become skills, by their ids.
    pub workflows: BTreeMap<String, WorkflowConfig>,
    /// Who may call. With none, whoever reaches the gateway runs any workflow with the host's key.
    #[serde(default)]
    pub principals: BTreeMap<String, PrincipalConfig>,
    /// Where the principals that have no key get their tokens.
    pub exchange: Option<TokenExchange>,
}

/// The table `[host]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HostConfig {
    /// The base URL, without `/v1`.
    pub url: String,
    /// The gateway's own credential, which reads the workflows' definitions.
    #[serde(rename = "key_env")]
    pub key: Secret,
    /// The major to speak. By default, the latest that the host serves.
    #[serde(default, deserialize_with = "major")]
    pub major: Option<Major>,
    /// Allows plain http to an address other than loopback.
    #[serde(default)]
    pub allow_http: bool,
    /// What the host presents to fetch a file. By default, the key of the file's sender.
    #[serde(rename = "files_key_env")]
    pub files_key: Option<Secret>,
    /// The host's URL or name at the issuer, for token exchange.
    pub audience: Option<String>,
    /// The scopes to ask for in a token exchange.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// How many waiting runs have a stream open at once. Beyond that they take turns.
    pub waiting_streams: Option<NonZeroU16>,
}

/// A table `[workflows.ID]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WorkflowConfig {
    /// The skill's description, in place of the workflow's.
    pub description: Option<String>,
    /// The skill's examples.
    pub examples: Vec<String>,
    /// The declared input that a message's text fills, in place of `prompt`.
    pub text_input: Option<String>,
    /// The variables whose last values are results, for a host that gives no outputs.
    pub output_variables: Vec<String>,
    /// The media types of its artifacts, beside plain text and JSON.
    pub output_modes: Vec<String>,
}

/// A table `[principals.NAME]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PrincipalConfig {
    /// Its credential at the host. Without one, its token is exchanged.
    #[serde(rename = "key_env")]
    pub key: Option<Secret>,
    /// The ids of the workflows that it may run.
    pub workflows: Vec<String>,
}

impl Config {
    /// Serves these workflows of the host at `url`, with one key for all callers.
    pub fn new(
        url: impl Into<String>,
        key: Secret,
        workflows: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let (major, allow_http, files_key, audience, scopes, waiting_streams) = Default::default();
        let host = HostConfig {
            url: url.into(),
            key,
            major,
            allow_http,
            files_key,
            audience,
            scopes,
            waiting_streams,
        };
        let workflows = workflows.into_iter().map(|id| (id.into(), Default::default())).collect();
        let (name, description, principals, exchange) = Default::default();
        Self { name, description, default_skill: None, host, workflows, principals, exchange }
    }

    /// Binds a principal, or [any](ANY_PRINCIPAL), to a key and to the workflows that it may run.
    /// With no key, its token is exchanged.
    #[must_use]
    pub fn principal(
        mut self,
        name: impl Into<String>,
        key: impl Into<Option<Secret>>,
        workflows: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let workflows = workflows.into_iter().map(Into::into).collect();
        self.principals.insert(name.into(), PrincipalConfig { key: key.into(), workflows });
        self
    }

    /// Lets any principal run every workflow with the host's key.
    #[must_use]
    pub fn any_principal(self) -> Self {
        let (key, workflows) = (self.host.key.clone(), self.workflows.clone().into_keys());
        self.principal(ANY_PRINCIPAL, key, workflows)
    }
}

fn major<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Major>, D::Error> {
    match i64::deserialize(deserializer) {
        Ok(1) => Ok(Some(Major::V1)),
        Ok(2) => Ok(Some(Major::V2)),
        _ => Err(D::Error::custom("expected 1 or 2")),
    }
}
