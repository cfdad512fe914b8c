//! The rules that a well-formed card must also follow for a client to use it.

mod url;

use std::collections::HashSet;
use std::fmt;

use self::url::{Protection, is_uri, parse_authority, parse_http_url};
use crate::path::Trail;
use crate::skill::{TypedSkills, media_type};
use crate::v1::o_auth_flows::Flow;
use crate::v1::security_scheme::Scheme;
use crate::v1::{AgentCard, AgentInterface, SecurityRequirement, VERSION};
use crate::{Map, Path};

const BINDINGS: [&str; 3] = ["JSONRPC", "HTTP+JSON", "GRPC"];

/// A rule that a card breaks. See [`AgentCard::find_problems`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CardProblem {
    /// The location on the card.
    pub path: Path,
    /// Whether this can keep a client from using the card. Otherwise it is a warning.
    pub is_error: bool,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for CardProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

impl AgentCard {
    /// Finds what makes this card unusable: duplicate skill ids, undeclared security schemes, and
    /// invalid URLs, versions, modes and typed skills. With the feature `validate`, it also
    /// compiles each schema. Missing fields are left to [`validate`](Self::validate).
    ///
    /// ```
    /// use a2a_forge::v1::AgentCard;
    ///
    /// let card = AgentCard::from_json(br#"{"defaultInputModes": ["text"]}"#)?;
    /// let problems = card.find_problems();
    /// assert!(problems[0].is_error);
    /// assert_eq!(problems[0].path.to_string(), "$.defaultInputModes[0]");
    /// # Ok::<(), a2a_forge::DecodeError>(())
    /// ```
    pub fn find_problems(&self) -> Vec<CardProblem> {
        let mut checker = Checker { card: self, problems: Vec::new() };
        checker.check_interfaces();
        checker.check_links();
        checker.check_extensions();
        checker.check_security();
        checker.check_skills();
        checker.check_typed_skills();
        checker.problems
    }
}

struct Checker<'a> {
    card: &'a AgentCard,
    problems: Vec<CardProblem>,
}

const fn member<'a>(parent: &'a Trail<'a>, key: &'a str) -> Trail<'a> {
    Trail::Key(parent, key)
}

impl Checker<'_> {
    fn add_error(&mut self, trail: Trail, message: impl Into<String>) {
        self.add_problem(trail.to_path(), true, message);
    }

    fn add_warning(&mut self, trail: Trail, message: impl Into<String>) {
        self.add_problem(trail.to_path(), false, message);
    }

    fn add_problem(&mut self, path: Path, is_error: bool, message: impl Into<String>) {
        self.problems.push(CardProblem { path, is_error, message: message.into() });
    }

    fn check_interfaces(&mut self) {
        let (list, mut seen) = (member(&Trail::Root, "supportedInterfaces"), HashSet::new());
        for (index, interface) in self.card.supported_interfaces.iter().enumerate() {
            let AgentInterface {
                url,
                protocol_binding: binding,
                protocol_version: version,
                tenant,
                ..
            } = interface;
            let trail = Trail::Index(&list, index);
            if !seen.insert((url, binding, version, tenant)) {
                self.add_warning(trail, "repeats an earlier interface");
            }
            let is_standard = BINDINGS.contains(&binding.as_str());
            if !is_standard && !binding.is_empty() && !is_uri(binding) {
                let message = "expected JSONRPC, HTTP+JSON, GRPC or the URI of a custom binding";
                self.add_error(member(&trail, "protocolBinding"), message);
            }
            match binding.as_str() {
                _ if url.is_empty() => {}
                // gRPC libraries take a bare `host:port`, which does not say whether it has TLS.
                "GRPC"
                    if !url.contains('/')
                        && parse_authority(url).is_some_and(|(_, port)| port.is_some()) =>
                {
                    self.check_url(member(&trail, "url"), &format!("https://{url}"));
                }
                _ if is_standard || url.starts_with("http") => {
                    self.check_url(member(&trail, "url"), url)
                }
                _ if is_uri(url) => {}
                _ => self.add_error(member(&trail, "url"), "expected an absolute URL"),
            }
            self.check_version(member(&trail, "protocolVersion"), version);
        }
    }

    fn check_version(&mut self, trail: Trail, version: &str) {
        let parse = |part: &str| part.parse::<u32>().ok().filter(|_| !part.starts_with('+'));
        let numbers: Option<Vec<_>> = version.split('.').take(4).map(parse).collect();
        let expected = format!("expected the A2A version as major.minor, such as {VERSION:?}");
        match numbers.as_deref() {
            _ if version.is_empty() => {}
            _ if version.get(..4).and_then(parse).is_some() => {
                self.add_error(trail, format!("is a date; {expected}"))
            }
            Some([1, _] | [0, 3]) => {}
            Some([1, _, _] | [0, 3, _]) => {
                self.add_warning(trail, format!("has a patch number; {expected}"))
            }
            Some([0, _] | [0, _, _]) => {
                self.add_warning(trail, "is older than 0.3, and few clients support it")
            }
            Some([_, _] | [_, _, _]) => {
                self.add_warning(trail, format!("is not a known version; {expected}"))
            }
            _ => self.add_error(trail, expected),
        }
    }

    /// Checks a URL that a client must connect to.
    fn check_url(&mut self, trail: Trail, url: &str) {
        match parse_http_url(url) {
            Ok(Protection::Tls | Protection::Loopback) => {}
            Ok(Protection::None) => self.add_warning(trail, "has no TLS; expected https"),
            Err(message) => self.add_error(trail, message),
        }
    }

    fn check_links(&mut self) {
        let provider = member(&Trail::Root, "provider");
        for (trail, url) in [
            (member(&Trail::Root, "documentationUrl"), self.card.documentation_url.as_ref()),
            (member(&Trail::Root, "iconUrl"), self.card.icon_url.as_ref()),
            (member(&provider, "url"), self.card.provider.as_ref().map(|provider| &provider.url)),
        ] {
            if url.is_some_and(|url| !url.is_empty() && !is_uri(url)) {
                self.add_warning(trail, "expected an absolute URL");
            }
        }
    }

    fn check_extensions(&mut self) {
        let Some(capabilities) = &self.card.capabilities else { return };
        let parent = member(&Trail::Root, "capabilities");
        let (list, mut seen) = (member(&parent, "extensions"), HashSet::new());
        for (index, extension) in capabilities.extensions.iter().enumerate() {
            let item = Trail::Index(&list, index);
            let path = || member(&item, "uri").to_path();
            if !is_uri(&extension.uri) {
                self.add_problem(path(), extension.required, "expected an absolute URI");
            } else if !seen.insert(&extension.uri) {
                self.add_problem(path(), false, "an earlier extension has the same URI");
            }
        }
        if capabilities.extended_agent_card == Some(true) && self.card.security_schemes.is_empty() {
            let message = "needs authentication, but the card declares no security scheme";
            self.add_warning(member(&parent, "extendedAgentCard"), message);
        }
    }

    fn check_security(&mut self) {
        let schemes = member(&Trail::Root, "securitySchemes");
        for (name, scheme) in &self.card.security_schemes {
            if let Some(scheme) = &scheme.scheme {
                self.check_scheme(&member(&schemes, name), scheme);
            }
        }
        self.check_requirements(&Trail::Root, &self.card.security_requirements);
        let is_required = !self.card.security_requirements.is_empty()
            || self.card.skills.iter().any(|skill| !skill.security_requirements.is_empty())
            || self
                .card
                .capabilities
                .as_ref()
                .is_some_and(|all| all.extended_agent_card == Some(true));
        if !self.card.security_schemes.is_empty() && !is_required {
            self.add_warning(
                schemes,
                "no `securityRequirements` names a scheme, so clients send no credentials",
            );
        }
    }

    fn check_scheme(&mut self, trail: &Trail, scheme: &Scheme) {
        match scheme {
            Scheme::ApiKeySecurityScheme(key) => {
                let trail = member(trail, "apiKeySecurityScheme");
                if !matches!(key.location.as_str(), "" | "header" | "query" | "cookie") {
                    self.add_error(member(&trail, "location"), "expected header, query or cookie");
                }
                if key.location != "query" && !is_token(&key.name) {
                    self.add_error(
                        member(&trail, "name"),
                        "expected the name of a header or a cookie",
                    );
                }
            }
            Scheme::HttpAuthSecurityScheme(http) if !is_token(&http.scheme) => {
                let trail = member(trail, "httpAuthSecurityScheme");
                self.add_error(member(&trail, "scheme"), "expected one word, such as Bearer");
            }
            Scheme::OpenIdConnectSecurityScheme(oidc) => {
                let trail = member(trail, "openIdConnectSecurityScheme");
                self.check_urls(&trail, &[("openIdConnectUrl", &oidc.open_id_connect_url)]);
            }
            Scheme::Oauth2SecurityScheme(oauth) => {
                let trail = member(trail, "oauth2SecurityScheme");
                self.check_urls(&trail, &[("oauth2MetadataUrl", &oauth.oauth2_metadata_url)]);
                if let Some(flow) = get_flow(scheme) {
                    self.check_urls(&member(&member(&trail, "flows"), flow.key), &flow.urls);
                }
            }
            _ => {}
        }
    }

    fn check_urls(&mut self, parent: &Trail, urls: &[(&str, &String)]) {
        for (key, url) in urls.iter().filter(|(_, url)| !url.is_empty()) {
            self.check_url(member(parent, key), url);
        }
    }

    fn check_requirements(&mut self, parent: &Trail, requirements: &[SecurityRequirement]) {
        let list = member(parent, "securityRequirements");
        for (index, requirement) in requirements.iter().enumerate() {
            let item = Trail::Index(&list, index);
            if requirement.schemes.is_empty() && !requirement.unknown_fields.json().is_empty() {
                self.add_error(
                    item,
                    r#"requires nothing; expected {"schemes": {"NAME": {"list": []}}}"#,
                );
            }
            let schemes = member(&item, "schemes");
            for (name, scopes) in &requirement.schemes {
                let Some(scheme) = self.card.security_schemes.get(name) else {
                    self.add_error(member(&schemes, name), "is not declared in `securitySchemes`");
                    continue;
                };
                let offered = scheme.scheme.as_ref().and_then(get_flow).map(|flow| flow.scopes);
                if offered.is_some_and(|offered| {
                    scopes.list.iter().any(|scope| !offered.contains_key(scope))
                }) {
                    self.add_warning(
                        member(&schemes, name),
                        "has a scope that the scheme's flow does not list",
                    );
                }
            }
        }
    }

    fn check_skills(&mut self) {
        self.check_modes(member(&Trail::Root, "defaultInputModes"), &self.card.default_input_modes);
        self.check_modes(
            member(&Trail::Root, "defaultOutputModes"),
            &self.card.default_output_modes,
        );
        let (list, mut ids) = (member(&Trail::Root, "skills"), HashSet::new());
        for (index, skill) in self.card.skills.iter().enumerate() {
            let trail = Trail::Index(&list, index);
            if !skill.id.is_empty() && !ids.insert(&skill.id) {
                self.add_error(member(&trail, "id"), "an earlier skill has the same id");
            }
            self.check_modes(member(&trail, "inputModes"), &skill.input_modes);
            self.check_modes(member(&trail, "outputModes"), &skill.output_modes);
            self.check_requirements(&trail, &skill.security_requirements);
        }
    }

    fn check_modes(&mut self, list: Trail, modes: &[String]) {
        for (index, _) in modes.iter().enumerate().filter(|(_, mode)| !media_type::is_valid(mode)) {
            let message = "expected a media type, such as text/plain or application/json";
            self.add_error(Trail::Index(&list, index), message);
        }
    }

    fn check_typed_skills(&mut self) {
        let (skills, errors) = TypedSkills::from_card_lossy(self.card);
        for (faults, is_error) in [(&errors[..], true), (skills.warnings(), false)] {
            for fault in faults {
                self.add_problem(fault.path.clone(), is_error, &fault.message);
            }
        }
        #[cfg(feature = "validate")]
        for entry in skills.schemas() {
            if let Err(error) = entry.compile() {
                let path =
                    entry.path.steps().iter().cloned().chain([crate::Step::Key("schema".into())]);
                self.add_problem(path.collect(), true, error.to_string());
            }
        }
    }
}

/// The parts of an OAuth flow that the rules read, with their JSON names.
struct FlowParts<'a> {
    key: &'static str,
    urls: Vec<(&'static str, &'a String)>,
    scopes: &'a Map<String, String>,
}

fn get_flow(scheme: &Scheme) -> Option<FlowParts<'_>> {
    let Scheme::Oauth2SecurityScheme(oauth) = scheme else { return None };
    let (key, mut urls, refresh_url, scopes) = match oauth.flows.as_ref()?.flow.as_ref()? {
        Flow::AuthorizationCode(flow) => {
            let urls =
                vec![("authorizationUrl", &flow.authorization_url), ("tokenUrl", &flow.token_url)];
            ("authorizationCode", urls, &flow.refresh_url, &flow.scopes)
        }
        Flow::ClientCredentials(flow) => (
            "clientCredentials",
            vec![("tokenUrl", &flow.token_url)],
            &flow.refresh_url,
            &flow.scopes,
        ),
        Flow::Implicit(flow) => (
            "implicit",
            vec![("authorizationUrl", &flow.authorization_url)],
            &flow.refresh_url,
            &flow.scopes,
        ),
        Flow::Password(flow) => {
            ("password", vec![("tokenUrl", &flow.token_url)], &flow.refresh_url, &flow.scopes)
        }
        Flow::DeviceCode(flow) => {
            let urls = vec![
                ("deviceAuthorizationUrl", &flow.device_authorization_url),
                ("tokenUrl", &flow.token_url),
            ];
            ("deviceCode", urls, &flow.refresh_url, &flow.scopes)
        }
    };
    urls.push(("refreshUrl", refresh_url));
    Some(FlowParts { key, urls, scopes })
}

/// Whether `text` has only the characters of an HTTP token (RFC 9110, section 5.6.2).
fn is_token(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}
