//! Selecting the interface of a card that the client calls.

use a2a_forge::Json;
use a2a_forge::openwop::version::{Downgrade, Version, Versions};
use a2a_forge::v1::security_scheme::Scheme;
use a2a_forge::v1::{APIKeySecurityScheme, AgentCard, AgentInterface};
use url::Url;

use super::ClientError;
use super::card::CachedCard;
use super::transport::{Transport, parse_url};
use crate::Binding;

/// Other names of the bindings, in upper case and without punctuation.
const BINDING_ALIASES: [(&str, Binding); 6] = [
    ("JSONRPC", Binding::JsonRpc),
    ("JSONRPC20", Binding::JsonRpc),
    ("HTTPJSON", Binding::HttpJson),
    ("REST", Binding::HttpJson),
    ("HTTP", Binding::HttpJson),
    ("GRPC", Binding::Grpc),
];

/// The interface that a client calls.
#[derive(Debug)]
pub(super) struct Endpoint {
    pub url: Url,
    pub binding: Binding,
    pub version: Version,
    pub tenant: String,
}

impl Endpoint {
    /// The version comes first, so an error in the interfaces of 1.0 never leads to one of 0.3.
    pub fn select(transport: &Transport, cached: &CachedCard) -> Result<Self, ClientError> {
        let (settings, card) = (&transport.settings, &*cached.card);
        // A card that also has the members of 0.x may name its version only there.
        let card_version = card.unknown_fields.get("protocolVersion").and_then(Json::to_text);
        let default_version = card_version.as_deref().and_then(parse_version);
        let get_version = |interface: &AgentInterface| {
            parse_version(&interface.protocol_version).or(default_version).unwrap_or(Version::V1_0)
        };
        let mut versions: Vec<Version> =
            card.supported_interfaces.iter().map(get_version).collect();
        versions.sort_unstable();
        versions.dedup();
        let version = negotiate_version(&versions, settings.downgrade, settings.has_credentials())?;

        let mut candidates: Vec<(&AgentInterface, Binding)> = (card.supported_interfaces.iter())
            .filter(|interface| get_version(interface) == version)
            .filter_map(|interface| Some((interface, parse_binding(&interface.protocol_binding)?)))
            .filter(|(_, binding)| Binding::AVAILABLE.contains(binding))
            .filter(|(_, binding)| settings.binding.is_none_or(|requested| requested == *binding))
            .collect();
        if version == Version::V0_3 {
            // Only JSON-RPC carries every operation of 0.3 here.
            candidates.retain(|(_, binding)| *binding != Binding::Grpc);
            candidates.sort_by_key(|(_, binding)| *binding != Binding::JsonRpc);
        }
        let mut first_error = None;
        for (interface, binding) in candidates {
            match resolve_url(transport, cached, &interface.url, binding) {
                Ok(url) => {
                    return Ok(Self { url, binding, version, tenant: interface.tenant.clone() });
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let offered = (card.supported_interfaces.iter())
            .map(|interface| format!("{} {}", interface.protocol_binding, get_version(interface)));
        Err(first_error.unwrap_or_else(|| ClientError::NoInterface(offered.collect())))
    }
}

pub(super) fn negotiate_version(
    offered: &[Version],
    downgrade: Downgrade,
    has_credentials: bool,
) -> Result<Version, ClientError> {
    Ok(Versions::default().with(Version::V0_3).choose(offered, downgrade, has_credentials)?)
}

/// Also reads `1`, `v1.0` and `1.0.0-rc`. Every 0.x is called as 0.3, whose methods date from 0.2.
pub(super) fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.trim().trim_start_matches(['v', 'V']).split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next().unwrap_or("0").split('-').next()?.parse().ok()?;
    Some(if major == 0 { Version::V0_3 } else { Version { major, minor } })
}

/// An interface without a binding has JSON-RPC, the default of 0.x.
fn parse_binding(name: &str) -> Option<Binding> {
    let name = name.to_ascii_uppercase().replace(['-', '_', '+', ' ', '.'], "");
    let alias = BINDING_ALIASES.iter().find(|(alias, _)| *alias == name);
    alias.map(|(_, binding)| *binding).or(name.is_empty().then_some(Binding::JsonRpc))
}

fn resolve_url(
    transport: &Transport,
    cached: &CachedCard,
    text: &str,
    binding: Binding,
) -> Result<Url, ClientError> {
    if let Some(url) = &transport.settings.endpoint {
        return Ok(url.clone());
    }
    let (text, base) = (text.trim(), cached.get_base_url());
    let first_segment = text.split('/').next().unwrap_or_default();
    // `agent.example/rpc` is a relative URL by its syntax, but its author meant a host.
    let is_relative = !text.is_empty()
        && !text.contains(' ')
        && !first_segment.trim_start_matches('.').contains(['.', ':']);
    let url = match &base {
        // gRPC libraries take a bare `host:port`, so that is what most cards hold.
        _ if binding == Binding::Grpc && !text.contains("://") && !text.starts_with('/') => {
            let default_scheme = if text.ends_with(":443") { "https" } else { "http" };
            parse_url(&format!("{}://{text}", base.as_ref().map_or(default_scheme, Url::scheme)))
        }
        Some(base) if is_relative => base
            .join(text)
            .map_err(|cause| cause.to_string())
            .and_then(|url| parse_url(url.as_str())),
        _ => parse_url(text),
    };
    let url = url.map_err(|cause| ClientError::InterfaceUrl { binding, cause })?;
    transport.admit(&url)?;
    if transport.settings.api_key.is_some() && !transport.settings.trusted.contains(&url.origin()) {
        let origin = url.origin().ascii_serialization();
        return Err(ClientError::Untrusted { origin, reason: "would get the API key" });
    }
    Ok(url)
}

/// The scheme that says where an API key goes: one that the card requires, or else its first.
pub(super) fn find_api_key_scheme(card: &AgentCard) -> Option<&APIKeySecurityScheme> {
    let requirements = card.security_requirements.iter();
    let required = requirements.flat_map(|requirement| requirement.schemes.keys());
    let required = required.filter_map(|name| card.security_schemes.get(name));
    required.chain(card.security_schemes.values()).find_map(|scheme| match &scheme.scheme {
        Some(Scheme::ApiKeySecurityScheme(api_key)) => Some(api_key),
        _ => None,
    })
}
