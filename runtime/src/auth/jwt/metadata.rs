//! An issuer's metadata document: OpenID Connect Discovery, or RFC 8414.

use a2a_forge::v1::{
    AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow, OAuth2SecurityScheme, OAuthFlows,
    OpenIdConnectSecurityScheme, SecurityScheme,
};
use serde::Deserialize;
use url::Url;

const OPENID_PATH: &str = "/.well-known/openid-configuration";
const OAUTH_PATH: &str = "/.well-known/oauth-authorization-server";

#[derive(Deserialize)]
pub(super) struct Metadata {
    pub issuer: String,
    pub jwks_uri: String,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
    grant_types_supported: Option<Vec<String>>,
}

/// The URLs at which `issuer` may publish its metadata, in the order in which they are tried.
///
/// OpenID Connect appends the well-known path to the issuer's path. RFC 8414 inserts it before
/// that path, for its own document (section 3.1) and for that of OpenID Connect (section 5).
pub(super) fn list_metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut paths = vec![format!("{path}{OPENID_PATH}"), format!("{OAUTH_PATH}{path}")];
    paths.extend((!path.is_empty()).then(|| format!("{OPENID_PATH}{path}")));
    let to_url = |path: &String| {
        let mut url = issuer.clone();
        url.set_path(path);
        url
    };
    paths.iter().map(to_url).collect()
}

impl Metadata {
    /// The name and the security scheme on a card, for metadata that was read from `url`.
    pub fn into_scheme(self, url: &Url) -> (&'static str, SecurityScheme) {
        if !url.path().starts_with(OAUTH_PATH) {
            let scheme = OpenIdConnectSecurityScheme {
                open_id_connect_url: url.to_string(),
                ..Default::default()
            };
            return ("oidc", scheme.into());
        }
        let Some(flows) = self.into_flows() else { return ("bearer", SecurityScheme::bearer()) };
        let scheme = OAuth2SecurityScheme {
            flows: Some(flows),
            oauth2_metadata_url: url.to_string(),
            ..Default::default()
        };
        ("oauth2", scheme.into())
    }

    /// A scheme has one flow. `grant_types_supported` defaults to the authorization code.
    fn into_flows(self) -> Option<OAuthFlows> {
        let token_url = self.token_endpoint?;
        let grant_types = self.grant_types_supported.unwrap_or(vec!["authorization_code".into()]);
        let supports = |name: &str| grant_types.iter().any(|grant_type| grant_type == name);
        match self.authorization_endpoint {
            Some(authorization_url) if supports("authorization_code") => Some(
                AuthorizationCodeOAuthFlow { authorization_url, token_url, ..Default::default() }
                    .into(),
            ),
            _ => supports("client_credentials")
                .then(|| ClientCredentialsOAuthFlow { token_url, ..Default::default() }.into()),
        }
    }
}
