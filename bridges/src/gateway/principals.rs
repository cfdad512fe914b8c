//! Section E: what each principal is at the host, and what it may run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use a2a_forge::openwop::server;
use a2a_forge::openwop::types::Scope;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::{A2aError, ErrorCode};

use super::config::{ANY_PRINCIPAL, Config, PrincipalConfig};
use crate::config::{ConfigError, Secret};
use crate::exchange::{ExchangeError, TokenExchange};

pub(super) struct Principals {
    bindings: BTreeMap<String, Binding>,
    exchange: Option<Arc<Exchange>>,
    /// Whether the configuration names any, so that callers have to be authenticated.
    pub are_named: bool,
}

pub(super) struct Binding {
    pub credential: Credential,
    pub workflows: BTreeSet<String>,
}

pub(super) enum Credential {
    Key(Secret),
    Exchanged(Arc<Exchange>),
}

pub(super) struct Exchange {
    endpoint: TokenExchange,
    audience: String,
    scopes: Vec<String>,
}

impl Principals {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let are_named = !config.principals.is_empty();
        let config = if are_named { config.clone() } else { config.clone().any_principal() };
        check_key("host.key_env", &config.host.key)?;
        config.host.files_key.iter().try_for_each(|key| check_key("host.files_key_env", key))?;
        let exchange = match (config.exchange, config.host.audience) {
            (Some(endpoint), Some(audience)) => {
                Some(Arc::new(Exchange { endpoint, audience, scopes: config.host.scopes }))
            }
            (None, None) => None,
            _ => return Err(ConfigError::new("", "`[exchange]` and `host.audience` go together")),
        };
        if exchange.is_some() && config.principals.values().all(|it| it.key.is_some()) {
            let problem = "no principal uses it: name one without `key_env`";
            return Err(ConfigError::new("exchange", problem));
        }
        let mut bindings = BTreeMap::new();
        for (name, PrincipalConfig { key, workflows }) in config.principals {
            let table = format!("principals.{name}");
            if let Some(id) = workflows.iter().find(|id| !config.workflows.contains_key(*id)) {
                let problem = format!("{id:?} is not among the `workflows`");
                return Err(ConfigError::new(format!("{table}.workflows"), problem));
            }
            key.iter().try_for_each(|key| check_key(&format!("{table}.key_env"), key))?;
            let credential = key.map(Credential::Key);
            let credential = credential.or(exchange.clone().map(Credential::Exchanged));
            let credential = credential
                .ok_or_else(|| ConfigError::new(table, "needs `key_env`, or an `[exchange]`"))?;
            bindings
                .insert(name, Binding { credential, workflows: BTreeSet::from_iter(workflows) });
        }
        Ok(Self { bindings, exchange, are_named })
    }

    pub fn binding(&self, principal: &str) -> Result<&Binding, A2aError> {
        let binding = self.bindings.get(principal).or_else(|| self.bindings.get(ANY_PRINCIPAL));
        let unknown = "The gateway has no access to the host for this caller";
        binding.ok_or_else(|| A2aError::new(ErrorCode::PermissionDenied, unknown))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Binding)> {
        self.bindings.iter()
    }

    pub fn exchanges(&self) -> bool {
        self.exchange.is_some()
    }

    /// Keeps a caller's token, for the runs that are followed in its name.
    pub fn note(&self, caller: &Caller) {
        if let Some(exchange) = &self.exchange {
            exchange.endpoint.note(caller);
        }
    }
}

impl Binding {
    /// The host enforces the scopes of the credential, so none is withheld here.
    pub fn grant(&self, principal: &str) -> server::Caller {
        let scopes = [Scope::RunsCreate, Scope::RunsRead, Scope::ApprovalsRespond];
        server::Caller::new("", principal).with_scopes(scopes).with_workflows(&self.workflows)
    }
}

impl Credential {
    pub async fn token(&self, caller: &Caller) -> Result<Secret, ExchangeError> {
        match self {
            Self::Key(key) => Ok(key.clone()),
            Self::Exchanged(it) => {
                let token = it.endpoint.token(caller, &it.audience, &it.scopes).await?;
                Ok(Secret::new(token.expose()))
            }
        }
    }

    /// The host has refused the token, so the next one must be new.
    pub fn forget(&self, caller: &Caller) {
        if let Self::Exchanged(it) = self {
            it.endpoint.forget(caller, &it.audience, &it.scopes);
        }
    }

    /// The same principal with its latest token, since a run outlasts that of its request.
    pub fn latest(&self, caller: &Caller) -> Caller {
        match self {
            Self::Key(_) => caller.clone(),
            Self::Exchanged(it) => it.endpoint.latest(caller),
        }
    }
}

fn check_key(place: &str, key: &Secret) -> Result<(), ConfigError> {
    let key = key.expose();
    let fits = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
    let problem = "the key must be one word of printable ASCII";
    fits.then_some(()).ok_or_else(|| ConfigError::new(place, problem))
}
