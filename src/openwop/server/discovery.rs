//! Sections A and C: the `a2a` block of the discovery document, and the card against it.

use std::collections::BTreeSet;
use std::fmt;

use super::Host;
use crate::Timestamp;
use crate::openwop::types::{Capability, Discovery};
use crate::openwop::version::Version;
use crate::openwop::{Major, PROTOCOL};
use crate::v1::AgentCard;

const LEGACY_PROFILE: &str = "a2a-0.3-legacy";
/// The last day on which the legacy profile may be advertised.
const LEGACY_UNTIL: &str = "2027-03-12";
const MAX_AGE_IN_DAYS: i64 = 90;
/// The binding that the profile of 1.0 needs.
const JSON_RPC: &str = "JSONRPC";

/// One way in which a block breaks its rules, or a card departs from a block or a host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drift {
    /// This member of the block is missing or cannot be read.
    Missing(&'static str),
    /// This member of the block names a version that the block does not list.
    Unlisted(&'static str),
    /// The preferred version is below the minimum.
    BelowMinimum,
    /// The block's versions were last reviewed more than 90 days ago.
    Stale,
    /// This profile does not exist in the block's major.
    UnknownProfile(String),
    /// This profile is claimed without its version.
    ProfileWithoutVersion(String),
    /// The legacy profile is advertised after its last day.
    LegacyExpired,
    /// The block lists this version, and the card has no interface for it.
    VersionOnlyInBlock(Version),
    /// The card has an interface of this version, which the block does not list.
    VersionOnlyInCard(String),
    /// The card's first interface is not of the preferred version.
    PreferredNotFirst,
    /// The profile of 1.0 is claimed without a JSON-RPC interface at 1.0.
    NoJsonRpc,
    /// The card says otherwise of this capability.
    Flag(Capability),
    /// The card has this skill, which no workflow serves.
    SkillNotRouted(String),
    /// This workflow is routed, and the card has no skill for it.
    SkillMissing(String),
    /// The card's interfaces are not those that are routed.
    Interfaces,
    /// The card's security schemes or requirements are not those that are enforced.
    Security,
}

fn day(time: Timestamp) -> String {
    time.to_string()[..10].into()
}

fn profile(version: Version) -> String {
    format!("{PROTOCOL}-{version}")
}

fn has_json_rpc(card: &AgentCard, version: Version) -> bool {
    let mut interfaces = card.supported_interfaces.iter();
    interfaces
        .any(|it| it.protocol_binding == JSON_RPC && it.protocol_version.parse() == Ok(version))
}

impl Host {
    /// The `a2a` block. `reviewed` is when the host's versions were last held against upstream's.
    pub fn discovery(&self, card_url: impl Into<String>, reviewed: Timestamp) -> Discovery {
        let all = self.versions.all();
        let versions = Some(all.iter().map(Version::to_string).collect());
        let claims_legacy = self.major == Major::V1 && *day(reviewed) <= *LEGACY_UNTIL;
        let serves = |version| has_json_rpc(&self.identity, version);
        let current = serves(Version::V1_0).then(|| profile(Version::V1_0));
        let legacy = (claims_legacy && serves(Version::V0_3)).then(|| LEGACY_PROFILE.into());
        let block = Discovery {
            agent_card_url: Some(card_url.into()),
            preferred_version: Some(self.versions.preferred().to_string()),
            profiles: Some(current.into_iter().chain(legacy).collect()),
            streaming: Some(self.offers(Capability::Streaming)),
            push_notifications: Some(self.offers(Capability::PushNotifications)),
            durable_tasks: Some(self.offers(Capability::DurableTasks)),
            ..Discovery::default()
        };
        match self.major {
            Major::V1 => Discovery { supported: Some(true), protocol_versions: versions, ..block },
            Major::V2 => Discovery {
                versions,
                minimum_version: all.iter().min().map(Version::to_string),
                refreshed_at: Some(day(reviewed)),
                status: Some("stable".into()),
                since: Some("2.0".into()),
                witness: Some("seam-gated".into()),
                ..block
            },
        }
    }

    /// How a card departs from what this host routes and enforces.
    pub fn check_card(&self, card: &AgentCard) -> Vec<Drift> {
        let own = self.card();
        let mut drifts = self.discovery("", Timestamp::default()).check_card(card);
        let extended =
            |it: &AgentCard| it.capabilities.as_ref()?.extended_agent_card.filter(|on| *on);
        if extended(card) != extended(&own) {
            drifts.push(Drift::Flag(Capability::ExtendedCard));
        }
        let [listed, routed] =
            [card, &own].map(|it| BTreeSet::from_iter(it.skills.iter().map(|skill| &skill.id)));
        drifts.extend(listed.difference(&routed).map(|id| Drift::SkillNotRouted(id.to_string())));
        drifts.extend(routed.difference(&listed).map(|id| Drift::SkillMissing(id.to_string())));
        let [listed, routed] = [card, &own].map(|it| {
            BTreeSet::from_iter(
                it.supported_interfaces.iter().map(|it| (&it.url, &it.protocol_binding)),
            )
        });
        drifts.extend((listed != routed).then_some(Drift::Interfaces));
        let is_enforced = card.security_schemes == own.security_schemes
            && card.security_requirements == own.security_requirements;
        drifts.extend((!is_enforced).then_some(Drift::Security));
        drifts
    }
}

impl Discovery {
    fn listed(&self) -> Vec<Version> {
        let listed = self.versions.iter().chain(&self.protocol_versions).flatten();
        listed.flat_map(|version| version.parse()).collect()
    }

    fn claims(&self, profile: &str) -> bool {
        self.profiles.iter().flatten().any(|claimed| claimed == profile)
    }

    /// How the block breaks the rules of its major, as of `now`.
    pub fn check(&self, major: Major, now: Timestamp) -> Vec<Drift> {
        let version = |text: &Option<String>| text.as_ref()?.parse::<Version>().ok();
        let are_versions = |list: &Option<Vec<String>>| {
            let is_version = |it: &String| it.parse::<Version>().is_ok();
            list.as_ref().is_some_and(|list| !list.is_empty() && list.iter().all(is_version))
        };
        let (preferred, minimum) =
            (version(&self.preferred_version), version(&self.minimum_version));
        let reviewed = self.refreshed_at.as_ref().map(|day| format!("{day}T00:00:00Z").parse());
        let reviewed: Option<Timestamp> = reviewed.and_then(Result::ok);
        let needs_card = major == Major::V1 || self.claims(&profile(Version::V1_0));
        let mut required = vec![
            ("preferredVersion", preferred.is_some()),
            ("agentCardUrl", self.agent_card_url.is_some() || !needs_card),
        ];
        required.extend(match major {
            Major::V1 => vec![
                ("supported", self.supported.is_some()),
                ("protocolVersions", are_versions(&self.protocol_versions)),
            ],
            Major::V2 => vec![
                ("versions", are_versions(&self.versions)),
                ("minimumVersion", minimum.is_some()),
                ("refreshedAt", reviewed.is_some()),
                ("status", self.status.is_some()),
                ("since", self.since.is_some()),
                ("witness", self.witness.is_some()),
            ],
        });
        let missing = required.into_iter().filter(|(_, is_there)| !is_there);
        let mut drifts = Vec::from_iter(missing.map(|(name, _)| Drift::Missing(name)));
        if preferred.is_some_and(|preferred| !self.listed().contains(&preferred)) {
            drifts.push(Drift::Unlisted("preferredVersion"));
        }
        drifts.extend((preferred.is_some() && preferred < minimum).then_some(Drift::BelowMinimum));
        let age = reviewed.map(|reviewed| (now.seconds() - reviewed.seconds()) / 86_400);
        drifts.extend((age > Some(MAX_AGE_IN_DAYS)).then_some(Drift::Stale));
        drifts.extend(
            self.profiles.iter().flatten().flat_map(|it| self.check_profile(it, major, now)),
        );
        drifts
    }

    fn check_profile(&self, name: &str, major: Major, now: Timestamp) -> Option<Drift> {
        let is_legacy = name == LEGACY_PROFILE && major == Major::V1;
        let named = name.strip_prefix(PROTOCOL).and_then(|it| it.strip_prefix('-')?.parse().ok());
        match named.or(is_legacy.then_some(Version::V0_3)) {
            None => Some(Drift::UnknownProfile(name.into())),
            Some(it) if !self.listed().contains(&it) => {
                Some(Drift::ProfileWithoutVersion(name.into()))
            }
            Some(_) => (is_legacy && *day(now) > *LEGACY_UNTIL).then_some(Drift::LegacyExpired),
        }
    }

    /// How a card departs from the block.
    pub fn check_card(&self, card: &AgentCard) -> Vec<Drift> {
        let (listed, offered) = (self.listed(), Version::offered_by(card));
        let unserved = listed.iter().filter(|version| !offered.contains(version));
        let mut drifts = Vec::from_iter(unserved.copied().map(Drift::VersionOnlyInBlock));
        let named =
            BTreeSet::from_iter(card.supported_interfaces.iter().map(|it| &it.protocol_version));
        let unlisted =
            named.into_iter().filter(|it| !it.parse().is_ok_and(|it| listed.contains(&it)));
        drifts.extend(unlisted.cloned().map(Drift::VersionOnlyInCard));
        let preferred = self.preferred_version.as_ref().and_then(|it| it.parse().ok());
        if preferred.is_some_and(|it| offered.contains(&it) && offered.first() != Some(&it)) {
            drifts.push(Drift::PreferredNotFirst);
        }
        if self.claims(&profile(Version::V1_0)) && !has_json_rpc(card, Version::V1_0) {
            drifts.push(Drift::NoJsonRpc);
        }
        let flags = card.capabilities.clone().unwrap_or_default();
        for (capability, in_block, in_card) in [
            (Capability::Streaming, self.streaming, flags.streaming),
            (Capability::PushNotifications, self.push_notifications, flags.push_notifications),
        ] {
            let differs = in_block.unwrap_or(false) != in_card.unwrap_or(false);
            drifts.extend(differs.then_some(Drift::Flag(capability)));
        }
        drifts
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(member) => write!(f, "the block has no valid `{member}`"),
            Self::Unlisted(member) => write!(f, "`{member}` is none of the block's versions"),
            Self::BelowMinimum => f.write_str("`preferredVersion` is below `minimumVersion`"),
            Self::Stale => write!(f, "`refreshedAt` is more than {MAX_AGE_IN_DAYS} days ago"),
            Self::UnknownProfile(name) => write!(f, "this major has no profile {name:?}"),
            Self::ProfileWithoutVersion(name) => write!(f, "the version of {name:?} is not listed"),
            Self::LegacyExpired => write!(f, "{LEGACY_PROFILE} is advertised after {LEGACY_UNTIL}"),
            Self::VersionOnlyInBlock(version) => {
                write!(f, "the card has no interface at {version}")
            }
            Self::VersionOnlyInCard(version) => write!(f, "the block lacks the card's {version:?}"),
            Self::PreferredNotFirst => {
                f.write_str("the card does not begin with the preferred version")
            }
            Self::NoJsonRpc => write!(f, "the profile of 1.0 needs a {JSON_RPC} interface at 1.0"),
            Self::Flag(flag) => write!(f, "the card and the host disagree on {}", flag.as_str()),
            Self::SkillNotRouted(id) => write!(f, "no workflow serves the skill {id:?}"),
            Self::SkillMissing(id) => write!(f, "the card has no skill for the workflow {id:?}"),
            Self::Interfaces => f.write_str("the card's interfaces are not those that are routed"),
            Self::Security => f.write_str("the card's security is not that which is enforced"),
        }
    }
}
