#![doc = include_str!("guide.md")]

mod answer;
mod backend;
mod config;
mod files;
mod follow;
mod host;
mod invoke;
mod principals;
mod results;
mod routes;
mod skills;

use std::fmt;
use std::sync::{Arc, OnceLock};

use a2a_forge::openwop::Major;
use a2a_forge::openwop::server::Host;
use a2a_forge::openwop::version::Versions;
use a2a_forge::skill::media_type;
use a2a_forge::v1::{AgentCard, AgentInterface};
use a2a_forge_runtime::server::{Server, Store, StoreError};
use serde::de::IgnoredAny;
use tokio::sync::Semaphore;

pub use self::config::{ANY_PRINCIPAL, Config, HostConfig, PrincipalConfig, WorkflowConfig};
use self::files::Files;
use self::host::{Api, DISCOVERY_PATH, HostError};
pub use self::invoke::{Invocation, InvokeError};
use self::principals::{Credential, Principals};
use self::skills::Skill;
use crate::config::{ConfigError, find_default_skill};

/// Half of the descriptors that a process usually has.
const WAITING_STREAMS: u16 = 512;

/// The workflows of an OpenWOP host as an A2A agent. Clones are the same gateway.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    api: Api,
    /// The card, less its skills and what the server sets.
    identity: AgentCard,
    skills: Vec<Skill>,
    default_skill_index: Option<usize>,
    routing: Host,
    principals: Principals,
    files: Files,
    waiting_streams: Semaphore,
}

impl Gateway {
    /// Checks the configuration against the host, and reads the workflows' definitions.
    pub async fn connect(config: Config) -> Result<Self, ConfigError> {
        if config.workflows.is_empty() {
            return Err(ConfigError::new("workflows", "name at least one"));
        }
        for (key, text) in [("name", &config.name), ("description", &config.description)] {
            if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(ConfigError::new(key, "must not be empty"));
            }
        }
        let ids = config.workflows.keys().map(String::as_str);
        let default_skill_index = find_default_skill(config.default_skill.as_deref(), ids)?;
        let (principals, mut api) = (Principals::new(&config)?, Api::new(&config.host)?);
        if let Err(cause) = api.discover(config.host.major).await {
            return Err(undiscovered(&api, config.host.major, &cause));
        }
        let mut skills = Vec::new();
        for (id, workflow) in config.workflows {
            let definition = api.workflow(&config.host.key, &id).await;
            skills.push(Skill::new(&id, workflow, definition.map_err(|it| unread(&id, &it))?)?);
        }
        check_keys(&api, &principals).await?;

        let modes = Vec::from([media_type::TEXT, media_type::JSON].map(String::from));
        let identity = AgentCard {
            name: config.name.unwrap_or_else(|| "OpenWOP gateway".into()),
            description: (config.description)
                .unwrap_or_else(|| "Runs the workflows of an OpenWOP host.".into()),
            version: env!("CARGO_PKG_VERSION").into(),
            default_input_modes: modes.clone(),
            default_output_modes: modes,
            ..AgentCard::default()
        };
        let streams = config.host.waiting_streams.map_or(WAITING_STREAMS, u16::from);
        Ok(Self(Arc::new(Shared {
            routing: routing(api.major, &skills)?,
            api,
            identity,
            skills,
            default_skill_index,
            principals,
            files: Files { base: OnceLock::new(), key: config.host.files_key },
            waiting_streams: Semaphore::new(streams.into()),
        })))
    }

    /// The major of OpenWOP that it speaks with the host.
    pub fn major(&self) -> Major {
        self.0.api.major
    }

    /// A SQLite file in the user's state folder, for this host and name and no other.
    pub fn default_store(&self) -> Result<Store, StoreError> {
        Store::named(&format!("{} {}", self.0.identity.name, self.0.api.base()))
    }

    /// A server for the gateway, to configure, bind and [`mount`](Self::mount).
    ///
    /// If the configuration names principals, it needs [`auth`](Server::auth), and gives each an
    /// extended card with its own workflows.
    pub fn server(&self) -> Server {
        let gateway = self.0.clone();
        let server = Server::new(self.clone()).route(move |_, caller| {
            let workflows = &gateway.principals.binding(caller.principal()).ok()?.workflows;
            workflows.first().filter(|_| workflows.len() == 1).cloned()
        });
        if !self.0.principals.are_named {
            return server;
        }
        let gateway = self.0.clone();
        server.extended_card(move |caller, card| {
            let binding = gateway.principals.binding(caller.principal()).ok();
            let may_run =
                |skill: &&Skill| binding.is_some_and(|it| it.workflows.contains(skill.id()));
            // These are some of the public card's, which were published without an error.
            let _ = skills::publish(gateway.skills.iter().filter(may_run), card);
        })
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gateway").field(&self.0.api.base()).field(&self.major()).finish()
    }
}

fn routing(major: Major, skills: &[Skill]) -> Result<Host, ConfigError> {
    let protocol_version = Versions::default().preferred().to_string();
    let supported_interfaces = vec![AgentInterface { protocol_version, ..Default::default() }];
    let host = Host::new(major, AgentCard { supported_interfaces, ..AgentCard::default() });
    let host = host.map_err(|cause| ConfigError::new("", cause))?;
    Ok(skills.iter().map(Skill::workflow).fold(host, Host::routing))
}

fn undiscovered(api: &Api, wanted: Option<Major>, cause: &HostError) -> ConfigError {
    let is_of_version = matches!(cause, HostError::Versions(_)) || cause.status() == Some(406);
    if wanted.is_some() && is_of_version {
        return ConfigError::new("host.major", format!("the host does not serve it: {cause}"));
    }
    let base = api.base();
    let is_prefixed = base.ends_with("/v1") || base.ends_with("/v2");
    let hint = if is_prefixed { ". Give the URL without the version at its end" } else { "" };
    ConfigError::new(
        "host.url",
        format!("no OpenWOP host at {base}{DISCOVERY_PATH}: {cause}{hint}"),
    )
}

fn unread(id: &str, cause: &HostError) -> ConfigError {
    match cause.status() {
        Some(401) => ConfigError::new("host.key_env", "the host refuses the key"),
        Some(404) => ConfigError::new("workflows", format!("the host has no workflow {id:?}")),
        _ => ConfigError::new("workflows", format!("the host does not give {id:?}: {cause}")),
    }
}

/// A principal's key need not be allowed to read a definition, but the host must know it.
async fn check_keys(api: &Api, principals: &Principals) -> Result<(), ConfigError> {
    for (name, binding) in principals.iter().filter(|_| principals.are_named) {
        if let (Credential::Key(key), Some(id)) = (&binding.credential, binding.workflows.first())
            && api.workflow::<IgnoredAny>(key, id).await.is_err_and(|it| it.status() == Some(401))
        {
            let place = format!("principals.{name}.key_env");
            return Err(ConfigError::new(place, "the host refuses the key"));
        }
    }
    Ok(())
}
