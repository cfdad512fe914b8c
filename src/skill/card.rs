//! Builds an agent's card from its skills.

use std::collections::HashSet;
use std::fmt;

use super::publish::{SkillSchemas, build_extension};
use super::{Faults, Skill, SkillSet, SkillVisitor, TypedSkills};
use crate::v1::{
    AgentCapabilities, AgentCard, AgentInterface, AgentProvider, AgentSkill, SecurityRequirement,
    SecurityScheme, StringList, VERSION,
};
use crate::{JsonError, ValidationError};

/// An agent's card, less what only its host knows. [`Agent::card`](super::Agent::card) starts one.
///
/// The other fields of the card, such as `icon_url`, can be set on the result.
#[derive(Clone, Debug)]
#[must_use]
pub struct CardBuilder {
    card: AgentCard,
    skills: Skills,
}

impl CardBuilder {
    pub(super) fn new<S: SkillSet>(about: AgentCard) -> Self {
        let mut skills = Skills::default();
        S::visit(&mut skills);
        Self { card: about, skills }
    }

    /// Adds an address at which the agent speaks this crate's version of A2A. The first is the
    /// preferred one. The standard bindings are `JSONRPC`, `HTTP+JSON` and `GRPC`.
    pub fn interface(self, binding: impl Into<String>, url: impl Into<String>) -> Self {
        self.interfaces([AgentInterface {
            url: url.into(),
            protocol_binding: binding.into(),
            protocol_version: VERSION.into(),
            ..AgentInterface::default()
        }])
    }

    /// Adds interfaces as they are, as for a tenant or another version of the protocol.
    pub fn interfaces(mut self, interfaces: impl IntoIterator<Item = AgentInterface>) -> Self {
        self.card.supported_interfaces.extend(interfaces);
        self
    }

    /// Adds a way to authenticate. Callers need any one of them, with their skill's scopes.
    pub fn security_scheme(mut self, name: impl Into<String>, scheme: SecurityScheme) -> Self {
        self.card.security_schemes.insert(name, scheme);
        self
    }

    /// Says what the host supports. Without this, the card claims nothing.
    pub fn capabilities(mut self, capabilities: AgentCapabilities) -> Self {
        self.card.capabilities = Some(capabilities);
        self
    }

    /// Names the organisation behind the agent.
    pub fn provider(mut self, organization: impl Into<String>, url: impl Into<String>) -> Self {
        let (organization, url) = (organization.into(), url.into());
        self.card.provider = Some(AgentProvider { organization, url, ..AgentProvider::default() });
        self
    }

    /// The card, which is valid.
    ///
    /// # Errors
    ///
    /// If there is no interface or one is unusable, if a skill has scopes and there is no security
    /// scheme, if a skill's schema is invalid, or if two schemas have one media type.
    pub fn build(self) -> Result<AgentCard, CardError> {
        let Self { mut card, skills } = self;
        let extension = build_extension(&skills.schemas)?;
        card.capabilities.get_or_insert_default().extensions.extend(extension);
        card.security_requirements = requirements(&card, &[]);
        for (mut skill, scopes) in skills.descriptors {
            if !scopes.is_empty() {
                if card.security_schemes.is_empty() {
                    return Err(CardError::ScopesWithoutScheme(skill.id.to_string()));
                }
                skill.security_requirements = requirements(&card, scopes);
            }
            card.skills.push(skill);
        }
        card.default_input_modes = distinct(card.skills.iter().flat_map(|s| &s.input_modes));
        card.default_output_modes = distinct(card.skills.iter().flat_map(|s| &s.output_modes));
        card.validate().map_err(CardError::Invalid)?;
        if let Some(interface) = card.supported_interfaces.iter().find(|it| !is_usable(it)) {
            let (binding, url) = (interface.protocol_binding.clone(), interface.url.clone());
            return Err(CardError::Interface { binding, url });
        }
        TypedSkills::from_card(&card).map_err(CardError::TypedSkills)?;
        Ok(card)
    }
}

/// gRPC may be at `host:port`, and a binding of someone's own is named by a URI.
fn is_usable(interface: &AgentInterface) -> bool {
    let is_address = |text: &str| text.contains(':') && !text.contains(char::is_whitespace);
    let scheme = interface.url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    is_address(&interface.url)
        && match interface.protocol_binding.as_str() {
            "JSONRPC" | "HTTP+JSON" => matches!(scheme.as_deref(), Some("http" | "https")),
            "GRPC" => true,
            other => is_address(other),
        }
}

/// One requirement for each scheme, since a card's requirements are alternatives.
fn requirements(card: &AgentCard, scopes: &[&str]) -> Vec<SecurityRequirement> {
    let list = scopes.iter().map(|&scope| scope.to_owned()).collect();
    let scopes = StringList { list, ..StringList::default() };
    let requirement = |(name, _): (&String, _)| SecurityRequirement {
        schemes: [(name.clone(), scopes.clone())].into_iter().collect(),
        ..SecurityRequirement::default()
    };
    card.security_schemes.iter().map(requirement).collect()
}

/// The modes, each where it first appears.
fn distinct<'a>(modes: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    modes.filter(|&mode| seen.insert(mode)).cloned().collect()
}

#[derive(Clone, Debug, Default)]
struct Skills {
    descriptors: Vec<(AgentSkill, &'static [&'static str])>,
    schemas: Vec<SkillSchemas>,
}

impl SkillVisitor for Skills {
    fn skill<S: Skill>(&mut self) {
        self.descriptors.push((S::descriptor(), S::SCOPES));
        self.schemas.push(SkillSchemas::of::<S>());
    }
}

/// Why a card could not be built.
#[derive(Debug)]
#[non_exhaustive]
pub enum CardError {
    /// Something that A2A requires is missing, such as an interface.
    Invalid(ValidationError),
    /// No client could use this interface.
    Interface {
        /// Its `protocolBinding`.
        binding: String,
        /// Its `url`.
        url: String,
    },
    /// The skill with this id has scopes, and a card can list those only under a security scheme.
    ScopesWithoutScheme(String),
    /// The skills break a rule of the typed-skill extension.
    TypedSkills(Faults),
    /// A schema cannot be compiled.
    #[non_exhaustive]
    Schema {
        /// The media type that it describes.
        media_type: String,
        /// What is wrong with it, and where.
        reason: String,
    },
    /// A schema is past the limits of [`Json`](crate::Json).
    Json(JsonError),
}

impl fmt::Display for CardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(error) => write!(f, "the card is not valid: {error}"),
            Self::Interface { binding, url } => write!(
                f,
                "an interface needs a binding (JSONRPC, HTTP+JSON, GRPC or a URI) and then its \
                 address, not {binding:?} and {url:?}"
            ),
            Self::ScopesWithoutScheme(id) => {
                write!(f, "the skill {id:?} has scopes, so the card needs a security scheme")
            }
            Self::TypedSkills(faults) => {
                write!(f, "the skills' types cannot be published: {faults}")
            }
            Self::Schema { media_type, reason } => {
                write!(f, "the schema for {media_type:?} is invalid: {reason}")
            }
            Self::Json(error) => write!(f, "a schema cannot be written: {error}"),
        }
    }
}

impl std::error::Error for CardError {}
