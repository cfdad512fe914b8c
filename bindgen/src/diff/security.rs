//! Checks that credentials which satisfied the old card's requirements satisfy the new card's.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use a2a_forge::v1::o_auth_flows::Flow;
use a2a_forge::v1::security_scheme::Scheme;
use a2a_forge::v1::{AgentCard, AgentSkill, SecurityRequirement};

use super::budget::Budget;
use super::{BreakingChange, ChangeKind, DiffError, truncate};

/// One alternative of a list of requirements, by the index of each scheme's [`Mechanism`].
type Credentials<'a> = BTreeMap<usize, Grant<'a>>;

#[derive(Clone, Default)]
struct Grant<'a> {
    scheme_name: &'a str,
    scopes: BTreeSet<&'a str>,
    uses_pkce: bool,
}

/// How a caller obtains and presents a credential. A scheme's name and descriptions are only text.
type Mechanism = (&'static str, Vec<String>);

/// Also returns whether the scheme requires PKCE.
fn to_mechanism(scheme: &Scheme) -> (Mechanism, bool) {
    let (kind, parameters, uses_pkce) = match scheme {
        Scheme::ApiKeySecurityScheme(key) => {
            let location = key.location.to_ascii_lowercase();
            let name =
                if location == "header" { key.name.to_ascii_lowercase() } else { key.name.clone() };
            ("apiKey", vec![location, name], false)
        }
        Scheme::HttpAuthSecurityScheme(http) => {
            ("http", vec![http.scheme.to_ascii_lowercase()], false)
        }
        Scheme::OpenIdConnectSecurityScheme(oidc) => {
            ("oidc", vec![oidc.open_id_connect_url.clone()], false)
        }
        Scheme::MtlsSecurityScheme(_) => ("mtls", Vec::new(), false),
        Scheme::Oauth2SecurityScheme(oauth) => match oauth
            .flows
            .as_ref()
            .and_then(|flows| flows.flow.as_ref())
        {
            Some(Flow::AuthorizationCode(flow)) => (
                "code",
                vec![flow.authorization_url.clone(), flow.token_url.clone()],
                flow.pkce_required,
            ),
            Some(Flow::ClientCredentials(flow)) => ("client", vec![flow.token_url.clone()], false),
            Some(Flow::Implicit(flow)) => ("implicit", vec![flow.authorization_url.clone()], false),
            Some(Flow::Password(flow)) => ("password", vec![flow.token_url.clone()], false),
            Some(Flow::DeviceCode(flow)) => (
                "device",
                vec![flow.device_authorization_url.clone(), flow.token_url.clone()],
                false,
            ),
            _ => ("oauth2", vec![oauth.oauth2_metadata_url.clone()], false),
        },
        other => ("other", vec![format!("{other:?}")], false),
    };
    ((kind, parameters), uses_pkce)
}

struct Side<'a> {
    card: &'a AgentCard,
    /// For each scheme name, the index of its mechanism and whether it requires PKCE.
    mechanisms: HashMap<&'a str, (usize, bool)>,
}

impl<'a> Side<'a> {
    /// An empty list is one alternative that needs no credentials.
    fn read_alternatives(&self, requirements: &'a [SecurityRequirement]) -> Vec<Credentials<'a>> {
        let mut alternatives = vec![Credentials::new(); requirements.len().max(1)];
        for (requirement, credentials) in requirements.iter().zip(&mut alternatives) {
            for (name, scopes) in &requirement.schemes {
                let (index, uses_pkce) = self.mechanisms[name.as_str()];
                let scopes = scopes.list.iter().map(String::as_str).collect();
                add_grant(credentials, index, &Grant { scheme_name: name, scopes, uses_pkce });
            }
        }
        alternatives
    }
}

fn add_grant<'a>(credentials: &mut Credentials<'a>, index: usize, grant: &Grant<'a>) {
    let merged = credentials.entry(index).or_default();
    merged.scheme_name = grant.scheme_name;
    merged.scopes.extend(&grant.scopes);
    merged.uses_pkce |= grant.uses_pkce;
}

pub struct Security<'a> {
    old: Side<'a>,
    new: Side<'a>,
    old_defaults: Vec<Credentials<'a>>,
}

impl<'a> Security<'a> {
    pub fn new(old: &'a AgentCard, new: &'a AgentCard) -> Self {
        let mut indexes = HashMap::new();
        let [old, new] = [old, new].map(|card| {
            let skill_requirements =
                card.skills.iter().flat_map(|skill| &skill.security_requirements);
            let mut mechanisms = HashMap::new();
            for requirement in card.security_requirements.iter().chain(skill_requirements) {
                for name in requirement.schemes.keys() {
                    mechanisms.entry(name.as_str()).or_insert_with(|| {
                        let scheme = card
                            .security_schemes
                            .get(name)
                            .and_then(|scheme| scheme.scheme.as_ref());
                        let unknown = || (("unknown", vec![name.clone()]), false);
                        let (mechanism, uses_pkce) = scheme.map_or_else(unknown, to_mechanism);
                        let next_index = indexes.len();
                        (*indexes.entry(mechanism).or_insert(next_index), uses_pkce)
                    });
                }
            }
            Side { card, mechanisms }
        });
        Self { old_defaults: old.read_alternatives(&old.card.security_requirements), old, new }
    }

    pub fn compare_agent(&self, budget: &mut Budget) -> Result<Vec<BreakingChange>, DiffError> {
        let required = self.new.read_alternatives(&self.new.card.security_requirements);
        let changes =
            self.old_defaults.iter().map(|held| check_credentials(held, &required, budget));
        changes.filter_map(Result::transpose).collect()
    }

    /// A skill's requirements apply in addition to the card's.
    pub fn compare_skill(
        &self,
        old: &'a AgentSkill,
        new: &'a AgentSkill,
        budget: &mut Budget,
    ) -> Result<Vec<BreakingChange>, DiffError> {
        let required = self.new.read_alternatives(&new.security_requirements);
        let mut changes = Vec::new();
        for own in self.old.read_alternatives(&old.security_requirements) {
            if check_credentials(&own, &required, budget)?.is_none() {
                continue;
            }
            for defaults in &self.old_defaults {
                let mut held = defaults.clone();
                own.iter().for_each(|(&index, grant)| add_grant(&mut held, index, grant));
                changes.extend(check_credentials(&held, &required, budget)?);
            }
        }
        changes.dedup();
        Ok(changes)
    }
}

/// Returns a change unless `held` satisfies one of the alternatives in `required`.
fn check_credentials(
    held: &Credentials,
    required: &[Credentials],
    budget: &mut Budget,
) -> Result<Option<BreakingChange>, DiffError> {
    let measure = |credentials: &Credentials| {
        1 + credentials.values().map(|grant| 1 + grant.scopes.len()).sum::<usize>()
    };
    budget.charge(10 * measure(held))?;
    let mut missing_scopes = None;
    for alternative in required {
        budget.charge(measure(alternative))?;
        let missing = alternative.iter().map(|(index, grant)| {
            let held = held.get(index).filter(|held| held.uses_pkce || !grant.uses_pkce)?;
            Some(grant.scopes.difference(&held.scopes).copied().collect::<Vec<_>>())
        });
        match missing.collect::<Option<Vec<_>>>().map(|lists| lists.concat()) {
            Some(scopes) if scopes.is_empty() => return Ok(None),
            scopes => missing_scopes = missing_scopes.or(scopes),
        }
    }
    let describe =
        |credentials: &Credentials| list_names(credentials.values().map(|grant| grant.scheme_name));
    let (kind, message) = match (missing_scopes, required.first()) {
        (Some(scopes), _) => {
            (ChangeKind::ScopeAdded, format!("the scope {} is now required", list_names(scopes)))
        }
        (None, Some(first)) if held.is_empty() => (
            ChangeKind::AuthenticationAdded,
            format!("authentication with {} is now required", describe(first)),
        ),
        (None, _) => (
            ChangeKind::AuthenticationAdded,
            format!("credentials for the old scheme {} are no longer sufficient", describe(held)),
        ),
    };
    budget.charge(message.len())?;
    Ok(Some(BreakingChange::new(kind, message)))
}

fn list_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("{:?}", truncate(name))).collect();
    quoted.join(" and ")
}
