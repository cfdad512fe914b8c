//! Security schemes and requirements.

use super::members::{self, *};
use super::read::{self, Input};
use super::write::Output;
use super::{Convert, Error, LossKind, alike, types};
use crate::v1::o_auth_flows::Flow;
use crate::v1::security_scheme::Scheme;
use crate::v1::{
    APIKeySecurityScheme, OAuth2SecurityScheme, OAuthFlows, SecurityRequirement, SecurityScheme,
};
use crate::wire::Shape;
use crate::{DecodeError, Id};

alike! {
    HTTPAuthSecurityScheme: HTTP_AUTH_SECURITY_SCHEME,
    OpenIdConnectSecurityScheme: OPEN_ID_CONNECT_SECURITY_SCHEME,
    MutualTlsSecurityScheme: MUTUAL_TLS_SECURITY_SCHEME,
    AuthorizationCodeOAuthFlow: AUTHORIZATION_CODE_O_AUTH_FLOW,
    ClientCredentialsOAuthFlow: CLIENT_CREDENTIALS_O_AUTH_FLOW,
    ImplicitOAuthFlow: IMPLICIT_O_AUTH_FLOW,
    PasswordOAuthFlow: PASSWORD_O_AUTH_FLOW,
}

type ReadScheme = fn(Input<'_>) -> Result<Scheme, DecodeError>;

const SCHEMES: [(Members, ReadScheme); 5] = [
    (API_KEY_SECURITY_SCHEME, |from| Convert::from_legacy(from).map(Scheme::ApiKeySecurityScheme)),
    (HTTP_AUTH_SECURITY_SCHEME, |from| {
        Convert::from_legacy(from).map(Scheme::HttpAuthSecurityScheme)
    }),
    (O_AUTH2_SECURITY_SCHEME, |from| Convert::from_legacy(from).map(Scheme::Oauth2SecurityScheme)),
    (OPEN_ID_CONNECT_SECURITY_SCHEME, |from| {
        Convert::from_legacy(from).map(Scheme::OpenIdConnectSecurityScheme)
    }),
    (MUTUAL_TLS_SECURITY_SCHEME, |from| Convert::from_legacy(from).map(Scheme::MtlsSecurityScheme)),
];

/// Whether any kind of 0.3 security scheme has a member of this name.
pub(super) fn is_scheme_member(key: &str) -> bool {
    SCHEMES.iter().flat_map(|(members, _)| *members).any(|member| member.is_named(key))
}

/// Reads a scheme, or gives `None` for a type that neither version has.
pub(super) fn scheme(from: Input<'_>) -> Result<Option<SecurityScheme>, DecodeError> {
    let object = from.object()?;
    if SecurityScheme::FIELDS.iter().any(|field| object.has(field.name)) {
        // It is written for both generations, and the 1.0 half says the most.
        let mut scheme: SecurityScheme = from.plain()?;
        scheme.unknown_fields.json_mut().retain(|key, _| !is_scheme_member(key));
        return Ok(Some(scheme));
    }
    let named: Id = object.or_default("type")?;
    let reader = SCHEMES.iter().find(|(members, _)| members::tag(members) == Some(&named));
    let scheme = reader.map(|(_, read)| read(from)).transpose()?;
    Ok(scheme.map(|scheme| SecurityScheme { scheme: Some(scheme), ..Default::default() }))
}

impl Convert for SecurityScheme {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        scheme(from)?.ok_or_else(|| from.mismatch("a security scheme of a known `type`"))
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        use Scheme::*;
        match &self.scheme {
            Some(ApiKeySecurityScheme(key)) if location(key).is_some() => {
                to.unwrapped(self, "apiKeySecurityScheme", key)
            }
            Some(HttpAuthSecurityScheme(it)) => to.unwrapped(self, "httpAuthSecurityScheme", it),
            Some(Oauth2SecurityScheme(it)) => to.unwrapped(self, "oauth2SecurityScheme", it),
            Some(OpenIdConnectSecurityScheme(it)) => {
                to.unwrapped(self, "openIdConnectSecurityScheme", it)
            }
            Some(MtlsSecurityScheme(it)) => to.unwrapped(self, "mtlsSecurityScheme", it),
            _ => Ok(()),
        }
    }
}

fn location(key: &APIKeySecurityScheme) -> Option<types::APIKeySecuritySchemeIn> {
    types::APIKeySecuritySchemeIn::from_name(&key.location.to_ascii_lowercase())
}

impl Convert for APIKeySecurityScheme {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        Ok(Self { location: from.or_default("in")?, ..from.rest(API_KEY_SECURITY_SCHEME)? })
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        let location = location(self).ok_or_else(|| to.key("location").inexpressible())?;
        to.message(API_KEY_SECURITY_SCHEME, self, |to, field| match field.name {
            "location" => to.member("in").text(location.as_str()),
            _ => to.copy(field),
        })
    }
}

impl Convert for OAuth2SecurityScheme {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        Ok(Self { flows: from.message("flows")?, ..from.rest(O_AUTH2_SECURITY_SCHEME)? })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(O_AUTH2_SECURITY_SCHEME, self, |to, field| match field.name {
            "flows" => to.message(field, &self.flows),
            _ => to.copy(field),
        })
    }
}

impl Convert for OAuthFlows {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        // 1.0 has room for one flow, and deprecates the last two.
        let flows = [
            flow(&from, "authorizationCode", Flow::AuthorizationCode)?,
            flow(&from, "clientCredentials", Flow::ClientCredentials)?,
            flow(&from, "implicit", Flow::Implicit)?,
            flow(&from, "password", Flow::Password)?,
        ];
        let mut flows = flows.into_iter().flatten();
        let flow = flows.next().map(|(_, flow)| flow);
        flows.for_each(|(name, _)| from.lose(name, LossKind::Dropped));
        Ok(Self { flow, ..from.rest(O_AUTH_FLOWS)? })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(O_AUTH_FLOWS, self, |to, field| match (field.name, &self.flow) {
            (name @ "authorizationCode", Some(Flow::AuthorizationCode(flow))) => {
                flow.to_legacy(to.member_for(field, name))
            }
            (name @ "clientCredentials", Some(Flow::ClientCredentials(flow))) => {
                flow.to_legacy(to.member_for(field, name))
            }
            (name @ "implicit", Some(Flow::Implicit(flow))) => {
                flow.to_legacy(to.member_for(field, name))
            }
            (name @ "password", Some(Flow::Password(flow))) => {
                flow.to_legacy(to.member_for(field, name))
            }
            _ => to.copy(field),
        })
    }
}

fn flow<T: Convert>(
    from: &read::Object<'_>,
    name: &'static str,
    wrap: fn(T) -> Flow,
) -> Result<Option<(&'static str, Flow)>, DecodeError> {
    Ok(from.message(name)?.map(|flow| (name, wrap(flow))))
}

impl Convert for SecurityRequirement {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        // The 1.0 reader takes scopes as a bare array too.
        Ok(Self { schemes: from.plain()?, ..Self::default() })
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        to.drop_all_but(self, &["schemes"]);
        to.key("schemes").map(&self.schemes, |scopes, mut to| {
            to.drop_all_but(scopes, &["list"]);
            to.plain(&scopes.list)
        })
    }
}

/// Takes the requirements of a card or a skill, which may be written for both generations.
pub(super) fn requirements(
    from: &read::Object<'_>,
) -> Result<Vec<SecurityRequirement>, DecodeError> {
    let old: Vec<SecurityRequirement> = from.list("security")?;
    let new: Vec<SecurityRequirement> = from.or_default("securityRequirements")?;
    if new.is_empty() {
        return Ok(old);
    }
    if !old.is_empty() && old != new {
        from.lose("security", LossKind::Replaced("`securityRequirements`"));
    }
    Ok(new)
}
