//! The card, computed from what is routed and enforced.

use std::borrow::Cow;
use std::time::SystemTime;

use a2a_forge::openwop::version::{Version, Versions};
use a2a_forge::skill::CardError;
use a2a_forge::v1::{AgentCapabilities, AgentCard, AgentExtension, AgentInterface, ErrorKind};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::{Backend, ServeError};
use crate::auth::{Authenticator, Caller, is_loopback};
use crate::{A2aError, Binding};

type Extend = Box<dyn Fn(&Caller, &mut AgentCard) + Send + Sync>;
type Sign = Box<dyn Fn(&mut AgentCard) -> Result<(), ServeError> + Send + Sync>;

pub(super) struct Options {
    /// With none, the URL is `scheme` and the host that a request names.
    pub url: Option<String>,
    /// Whether `url` is a loopback default, which a request's own loopback host replaces.
    pub uses_loopback_host: bool,
    pub scheme: &'static str,
    pub grpc_url: Option<String>,
    pub bindings: Vec<Binding>,
    /// Whether `bindings` was set, and is not the default.
    pub has_explicit_bindings: bool,
    pub tenant: String,
    pub has_legacy: bool,
    pub streams: bool,
    pub pushes: bool,
    pub extensions: Vec<AgentExtension>,
    pub extend: Option<Extend>,
    pub sign: Option<Sign>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            url: None,
            uses_loopback_host: false,
            scheme: "http",
            grpc_url: None,
            bindings: Binding::AVAILABLE.to_vec(),
            has_explicit_bindings: false,
            tenant: String::new(),
            has_legacy: false,
            streams: true,
            pushes: false,
            extensions: Vec::new(),
            extend: None,
            sign: None,
        }
    }
}

pub(super) struct Cards {
    options: Options,
    /// Without interfaces or signatures.
    template: AgentCard,
    capabilities: AgentCapabilities,
    /// The pure card, then the one for callers of either version.
    fixed: Vec<Published>,
    pub modified: String,
}

#[derive(Clone)]
pub(super) struct Published {
    pub card: AgentCard,
    pub json: Bytes,
    pub etag: String,
}

impl Cards {
    pub fn new(
        mut card: AgentCard,
        backend: &dyn Backend,
        authenticator: Option<&dyn Authenticator>,
        mut options: Options,
    ) -> Result<Self, ServeError> {
        options.check(authenticator.is_some())?;
        card.signatures.clear();
        secure(&mut card, backend, authenticator)?;

        let mut capabilities = card.capabilities.take().unwrap_or_default();
        capabilities.streaming = Some(options.streams);
        capabilities.push_notifications = Some(options.pushes);
        capabilities.extended_agent_card = Some(options.extend.is_some());
        capabilities.extensions.append(&mut options.extensions);
        card.capabilities = Some(capabilities.clone());

        let modified = httpdate::fmt_http_date(SystemTime::now());
        let mut cards = Self { options, template: card, capabilities, fixed: Vec::new(), modified };
        cards.fixed = vec![cards.publish(None, false)?, cards.publish(None, true)?];
        Ok(cards)
    }

    pub fn template(&self) -> &AgentCard {
        &self.template
    }

    pub fn capabilities(&self) -> &AgentCapabilities {
        &self.capabilities
    }

    pub fn tenant(&self) -> &str {
        &self.options.tenant
    }

    pub fn url(&self) -> Option<&str> {
        self.options.url.as_deref()
    }

    /// What tells this agent from others on the machine, but not its host or port, which change.
    pub fn name(&self) -> String {
        let url = self.url().and_then(|url| url::Url::parse(url).ok());
        let path = url.as_ref().map_or("", |url| url.path().trim_matches('/'));
        format!("{} {path} {}", self.template.name, self.tenant()).trim_end().into()
    }

    pub fn default_card(&self) -> &AgentCard {
        &self.fixed[0].card
    }

    /// The public card. `is_dual` asks for the one that 0.3 can read too, if that is served.
    pub fn public(
        &self,
        host: Option<&str>,
        is_dual: bool,
    ) -> Result<Cow<'_, Published>, A2aError> {
        match self.options.resolve_url(host) {
            Cow::Borrowed(_) => Ok(Cow::Borrowed(&self.fixed[usize::from(is_dual)])),
            Cow::Owned(_) => self.publish(host, is_dual).map(Cow::Owned).map_err(unpublishable),
        }
    }

    pub fn extended(
        &self,
        caller: &Caller,
        host: Option<&str>,
        may_use: impl Fn(&str) -> bool,
    ) -> Result<AgentCard, A2aError> {
        let none =
            || A2aError::because(ErrorKind::UnsupportedOperation, "there is no extended card");
        let extend = self.options.extend.as_ref().ok_or_else(none)?;
        let mut card = self.at(host);
        card.skills.retain(|skill| may_use(&skill.id));
        extend(caller, &mut card);
        self.sign(&mut card).map_err(unpublishable)?;
        Ok(card)
    }

    fn publish(&self, host: Option<&str>, is_dual: bool) -> Result<Published, ServeError> {
        let mut card = self.at(host);
        card.validate().map_err(CardError::Invalid)?;
        if is_dual && self.options.has_legacy {
            card = dual(card)?;
        }
        self.sign(&mut card)?;
        let json = Bytes::from(card.to_json());
        let etag = format!("\"{}\"", URL_SAFE_NO_PAD.encode(&Sha256::digest(&json)[..18]));
        Ok(Published { card, json, etag })
    }

    fn sign(&self, card: &mut AgentCard) -> Result<(), ServeError> {
        self.options.sign.as_ref().map_or(Ok(()), |sign| sign(card))
    }

    fn at(&self, host: Option<&str>) -> AgentCard {
        let Options { bindings, tenant, has_legacy, .. } = &self.options;
        let url = self.options.resolve_url(host);
        let current = bindings.iter().map(|&binding| (binding, Versions::default().preferred()));
        let legacy = has_legacy.then_some((Binding::JsonRpc, Version::V0_3));
        let interfaces = current.chain(legacy).filter_map(|(binding, version)| {
            Some(AgentInterface {
                url: match binding {
                    Binding::Grpc => self.options.resolve_grpc_address(&url)?,
                    _ => url.to_string(),
                },
                protocol_binding: binding.name().into(),
                protocol_version: version.to_string(),
                tenant: tenant.clone(),
                ..AgentInterface::default()
            })
        });
        AgentCard { supported_interfaces: interfaces.collect(), ..self.template.clone() }
    }
}

impl Options {
    /// The URL to advertise to a request for `host`. It is borrowed if `host` has no effect.
    fn resolve_url(&self, host: Option<&str>) -> Cow<'_, str> {
        let requested = format!("{}://{}", self.scheme, host.unwrap_or("localhost"));
        let uses_host = self.uses_loopback_host && host.is_some_and(is_loopback);
        match &self.url {
            Some(url) if !uses_host || *url == requested => url.into(),
            _ => requested.into(),
        }
    }

    /// The gRPC address to advertise for an agent at `url`, if any.
    ///
    /// The official Python, JavaScript and Go SDKs dial only a bare `host:port`, while Google ADK
    /// rejects a whole card that has one. So a bare address is listed only on request. Under TLS
    /// it has a scheme, without which the official Rust SDK would connect in plaintext.
    fn resolve_grpc_address(&self, url: &str) -> Option<String> {
        if self.grpc_url.is_some() {
            return self.grpc_url.clone();
        }
        let url = url::Url::parse(url).ok().filter(|url| url.path() == "/")?;
        let address = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        match url.scheme() {
            "https" => Some(format!("https://{address}")),
            _ => self.has_explicit_bindings.then_some(address),
        }
    }

    fn check(&self, authenticates: bool) -> Result<(), ServeError> {
        let conflict = if self.bindings.iter().any(|it| !Binding::AVAILABLE.contains(it)) {
            "gRPC needs the feature `grpc`"
        } else if self.has_legacy && !self.bindings.contains(&Binding::JsonRpc) {
            "A2A 0.3 needs the JSON-RPC binding"
        } else if self.extend.is_some() && !authenticates {
            "an extended card needs authentication"
        } else if self.sign.is_some() && self.url.is_none() {
            "a signed card needs one address: set `url`"
        } else {
            return Ok(());
        };
        Err(ServeError::Conflict(conflict))
    }
}

/// Makes the card's security that of the authenticator.
fn secure(
    card: &mut AgentCard,
    backend: &dyn Backend,
    authenticator: Option<&dyn Authenticator>,
) -> Result<(), CardError> {
    card.security_schemes = authenticator.map(Authenticator::schemes).unwrap_or_default();
    card.security_requirements = authenticator.map(|it| it.requirements(&[])).unwrap_or_default();
    for skill in &mut card.skills {
        let scopes = backend.scopes(&skill.id);
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        skill.security_requirements = match authenticator {
            _ if scopes.is_empty() => Vec::new(),
            Some(authenticator) => authenticator.requirements(&scopes),
            None => return Err(CardError::ScopesWithoutScheme(skill.id.to_string())),
        };
    }
    Ok(())
}

#[cfg(feature = "legacy")]
fn dual(card: AgentCard) -> Result<AgentCard, ServeError> {
    Ok(a2a_forge::legacy::dual_card(&card)
        .map_err(|error| ServeError::Publish(error.into()))?
        .value)
}

#[cfg(not(feature = "legacy"))]
fn dual(_: AgentCard) -> Result<AgentCard, ServeError> {
    Err(ServeError::Conflict("A2A 0.3 needs the feature `legacy`"))
}

fn unpublishable(error: ServeError) -> A2aError {
    tracing::error!(%error, "a card could not be made");
    ErrorKind::Internal.into()
}
