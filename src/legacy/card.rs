//! Agent cards.

use std::collections::HashSet;

use super::members::*;
use super::read::{self, Input};
use super::write::{self, Output, Present};
use super::{Convert, Converted, Error, LossKind, VERSION, alike, security, types};
use crate::v1::{
    AgentCapabilities, AgentCard, AgentInterface, AgentProvider, AgentSkill, SecurityScheme,
};
use crate::wire::{self, Shape};
use crate::{DecodeError, Json, Map, Metadata, Step};

alike! {
    AgentProvider: AGENT_PROVIDER,
    AgentExtension: AGENT_EXTENSION,
    AgentCardSignature: AGENT_CARD_SIGNATURE,
}

/// Makes the one card that clients of both generations can read.
///
/// It is the 1.0 card with the members of 0.3 added as unknown fields. The card should list an
/// interface of [`VERSION`], for 0.3 clients to be sent to. Sign the result, not the input.
/// The losses are what a 0.3 client does not see.
pub fn dual_card(card: &AgentCard) -> Result<Converted<AgentCard>, Error> {
    // 1.0 leaves an empty `uri` out, and an unknown field cannot stand in for a known one.
    let mut extensions = card.capabilities.iter().flat_map(|it| &it.extensions);
    if let Some(index) = extensions.position(|extension| extension.uri.is_empty()) {
        let key = |name: &str| Step::Key(name.into());
        let steps = [key("capabilities"), key("extensions"), Step::Index(index), key("uri")];
        return Err(Error::Inexpressible(steps.into_iter().collect()));
    }
    let Converted { value: old, losses } = super::to_json(card)?;
    let old: Metadata = wire::json::read(&old)?;
    let member = |name| old.get(name).map(|value: &Json| value.as_str().as_bytes());
    let skills: Vec<Metadata> = member("skills").map_or(Ok(Vec::new()), wire::json::read)?;
    let schemes: Map<String, Metadata> =
        member("securitySchemes").map_or(Ok(Map::new()), wire::json::read)?;

    let among = |members: Members| move |key: &str| members.iter().any(|it| it.is_named(key));
    let mut value = card.clone();
    add_members(&mut value, old, among(AGENT_CARD));
    for (skill, old) in value.skills.iter_mut().zip(skills) {
        add_members(skill, old, among(AGENT_SKILL));
    }
    for (name, old) in schemes {
        if let Some(scheme) = value.security_schemes.get_mut(&name) {
            add_members(scheme, old, security::is_scheme_member);
        }
    }
    Ok(Converted { value, losses })
}

/// Gives a message those members of its 0.3 form that 1.0 does not have, and no stale ones.
fn add_members<M: Shape>(message: &mut M, old: Metadata, is_member: impl Fn(&str) -> bool) {
    let unknown = message.unknown_mut().json_mut();
    unknown.retain(|key, _| !is_member(key));
    let is_missing = |key: &str| is_member(key) && M::field_index(key).is_none();
    unknown.extend(old.into_iter().filter(|(key, _)| is_missing(key)));
}

impl Convert for AgentCard {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let mut capabilities: AgentCapabilities =
            object_or_none(&from, "capabilities")?.unwrap_or_default();
        let has_extended_card = from.plain("supportsAuthenticatedExtendedCard")?;
        capabilities.extended_agent_card = capabilities.extended_agent_card.or(has_extended_card);
        let mut card = Self {
            supported_interfaces: interfaces(&from)?,
            provider: object_or_none(&from, "provider")?,
            capabilities: Some(capabilities),
            security_schemes: from.take("securitySchemes")?.map_or(Ok(Map::new()), schemes)?,
            security_requirements: security::requirements(&from)?,
            skills: from.list("skills")?,
            signatures: from.list("signatures")?,
            ..from.rest(AGENT_CARD)?
        };
        if card.provider.take_if(|provider| AgentProvider::validate(provider).is_err()).is_some() {
            from.lose("provider", LossKind::Dropped);
        }
        if !card.signatures.is_empty() {
            from.lose("signatures", LossKind::StaleSignatures);
        }
        let plain_text = vec!["text/plain".to_owned()];
        assume(&from, "description", &mut card.description, &card.name, "the name");
        assume(
            &from,
            "defaultInputModes",
            &mut card.default_input_modes,
            &plain_text,
            "text/plain",
        );
        assume(
            &from,
            "defaultOutputModes",
            &mut card.default_output_modes,
            &plain_text,
            "text/plain",
        );
        Ok(card)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        let mut to = to.object(AGENT_CARD);
        to.fields(self, |to, field| match field.name {
            "supportedInterfaces" => write_interfaces(&self.supported_interfaces, field, to),
            "provider" => to.message(field, &self.provider),
            "capabilities" => self.capabilities.iter().try_for_each(|capabilities| {
                write_capabilities(capabilities, to.member_for(field, field.name))?;
                let flag = capabilities.extended_agent_card;
                flag.map_or(Ok(()), |it| to.member("supportsAuthenticatedExtendedCard").plain(&it))
            }),
            "securitySchemes" => {
                to.member_for(field, field.name).map(&self.security_schemes, Convert::to_legacy)
            }
            "securityRequirements" => {
                to.member_for(field, "security").list(&self.security_requirements)
            }
            "skills" => to.list(field, &self.skills),
            "signatures" => {
                to.to.key(field.name).lose(LossKind::StaleSignatures);
                to.list(field, &self.signatures)
            }
            _ => to.copy(field),
        })?;
        to.end()
    }
}

/// Takes a member that a card can do without, and that real cards also give as text or as a list.
fn object_or_none<T: Convert>(
    from: &read::Object<'_>,
    name: &str,
) -> Result<Option<T>, DecodeError> {
    match from.take(name)? {
        Some(member) if !member.is_object() => {
            member.lose(LossKind::Dropped);
            Ok(None)
        }
        member => member.map(T::from_legacy).transpose(),
    }
}

/// Fills a field that 1.0 requires and real 0.3 cards leave empty, with a value that claims little.
fn assume<V: wire::Value + Clone>(
    from: &read::Object<'_>,
    name: &str,
    field: &mut V,
    value: &V,
    description: &'static str,
) {
    if field.is_default() && !value.is_default() {
        field.clone_from(value);
        from.lose(name, LossKind::Assumed(description));
    }
}

/// Leaves out a scheme of an unknown type. Requirements still name it, so nobody meets them.
fn schemes(from: Input<'_>) -> Result<Map<String, SecurityScheme>, DecodeError> {
    let schemes = from.object()?.map(|from| {
        let scheme = security::scheme(from)?;
        if scheme.is_none() {
            from.lose(LossKind::Dropped);
        }
        Ok(scheme)
    })?;
    Ok(schemes.into_iter().filter_map(|(name, scheme)| Some((name, scheme?))).collect())
}

/// The interfaces of a card, the preferred one first, each once.
fn interfaces(card: &read::Object<'_>) -> Result<Vec<AgentInterface>, DecodeError> {
    let version = card.plain::<String>("protocolVersion")?.filter(|version| !version.is_empty());
    let version = version.as_deref().map_or(VERSION, without_patch);
    let transport = card.plain("preferredTransport")?.filter(|name: &String| !name.is_empty());
    let preferred = AgentInterface {
        url: card.or_default("url")?,
        protocol_binding: transport
            .unwrap_or_else(|| types::TransportProtocol::Jsonrpc.as_str().into()),
        ..Default::default()
    };
    let mut old: Vec<AgentInterface> = card.list("additionalInterfaces")?;
    let is_preferred = |other: &AgentInterface| {
        other.url == preferred.url && other.protocol_binding == preferred.protocol_binding
    };
    match old.iter().position(is_preferred) {
        Some(position) => old[..=position].rotate_right(1),
        None if preferred.url.is_empty() => {}
        None => old.insert(0, preferred),
    }
    old.iter_mut().for_each(|interface| interface.protocol_version = version.into());

    let mut all: Vec<AgentInterface> = card.list("supportedInterfaces")?;
    let identity = |it: &AgentInterface| {
        (
            it.url.clone(),
            it.protocol_binding.clone(),
            without_patch(&it.protocol_version).to_owned(),
        )
    };
    let mut seen: HashSet<_> = all.iter().map(identity).collect();
    all.extend(old.into_iter().filter(|interface| seen.insert(identity(interface))));
    Ok(all)
}

fn without_patch(version: &str) -> &str {
    version.match_indices('.').nth(1).map_or(version, |(dot, _)| &version[..dot])
}

/// A 0.3 card has one version for all its interfaces. It gets those that speak 0.3, or else an
/// earlier version, or else all of them.
fn write_interfaces(
    all: &[AgentInterface],
    field: Present<'_>,
    card: &mut write::Object<'_>,
) -> Result<(), Error> {
    let versions = || all.iter().map(|interface| without_patch(&interface.protocol_version));
    let version = versions().find(|&version| version == VERSION);
    let version = version.or_else(|| versions().find(|version| version.starts_with("0.")));
    let mut listed = Vec::new();
    for (index, (interface, spoken)) in all.iter().zip(versions()).enumerate() {
        let mut list = card.to.key(field.name);
        match version {
            Some(version) if version != spoken => {
                list.index(index).lose(LossKind::Dropped);
                continue;
            }
            Some(_) => {}
            None => list.index(index).key("protocolVersion").lose(LossKind::Replaced(VERSION)),
        }
        listed.push((index, interface));
    }
    let Some((_, preferred)) = listed.first() else {
        return Err(card.to.key(field.name).inexpressible());
    };
    card.text("url", &preferred.url);
    card.text("preferredTransport", &preferred.protocol_binding);
    card.text("protocolVersion", &format!("{}.0", version.unwrap_or(VERSION)));
    // 0.3 asks for the preferred interface among the additional ones.
    card.member_for(field, "additionalInterfaces").elements(listed, write_interface)
}

impl Convert for AgentInterface {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        if from.has("protocolBinding") && from.has("protocolVersion") {
            return from.whole.plain();
        }
        let binding = [from.plain("transport")?, from.plain("protocolBinding")?];
        Ok(Self {
            protocol_binding: binding.into_iter().flatten().next().unwrap_or_default(),
            protocol_version: VERSION.into(),
            ..from.rest(AGENT_INTERFACE)?
        })
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        if without_patch(&self.protocol_version) != VERSION {
            to.key("protocolVersion").lose(LossKind::Dropped);
        }
        write_interface(self, to)
    }
}

/// Writes all but the version, which 0.3 has on the card itself.
fn write_interface(interface: &AgentInterface, to: Output<'_>) -> Result<(), Error> {
    to.message(AGENT_INTERFACE, interface, |to, field| match field.name {
        "protocolBinding" => to.rename(field, "transport"),
        "protocolVersion" => Ok(()),
        _ => to.copy(field),
    })
}

impl Convert for AgentCapabilities {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        if from.or_default("stateTransitionHistory")? {
            from.lose("stateTransitionHistory", LossKind::Dropped);
        }
        Ok(Self {
            extensions: from.list("extensions")?,
            extended_agent_card: from.plain("extendedAgentCard")?,
            ..from.rest(AGENT_CAPABILITIES)?
        })
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        if self.extended_agent_card.is_some() {
            to.key("extendedAgentCard").lose(LossKind::Dropped);
        }
        write_capabilities(self, to)
    }
}

/// Writes all but the flag for the extended card, which 0.3 has on the card itself.
fn write_capabilities(capabilities: &AgentCapabilities, to: Output<'_>) -> Result<(), Error> {
    to.message(AGENT_CAPABILITIES, capabilities, |to, field| match field.name {
        "extensions" => to.list(field, &capabilities.extensions),
        "extendedAgentCard" => Ok(()),
        _ => to.copy(field),
    })
}

impl Convert for AgentSkill {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let security_requirements = security::requirements(&from)?;
        let mut skill = Self { security_requirements, ..from.rest(AGENT_SKILL)? };
        assume(&from, "id", &mut skill.id, &skill.name.as_str().into(), "the name");
        let id = skill.id.to_string();
        assume(&from, "name", &mut skill.name, &id, "the id");
        assume(&from, "description", &mut skill.description, &skill.name, "the name");
        let tags = if id.is_empty() { Vec::new() } else { vec![id] };
        assume(&from, "tags", &mut skill.tags, &tags, "the id as the one tag");
        Ok(skill)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(AGENT_SKILL, self, |to, field| match field.name {
            "securityRequirements" => {
                to.member_for(field, "security").list(&self.security_requirements)
            }
            _ => to.copy(field),
        })
    }
}
