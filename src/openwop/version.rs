//! Section B: which version of A2A a request uses. Nothing here goes down a version in silence.
//!
//! ```
//! use a2a_forge::openwop::version::{Downgrade, Version, Versions};
//!
//! let ours = Versions::default().with(Version::V0_3);
//!
//! // As a server: the value of the `A2A-Version` header.
//! assert_eq!(ours.accept(Some("1.0")), Ok(Version::V1_0));
//! assert_eq!(ours.accept(None), Ok(Version::V0_3));
//! assert_eq!(ours.accept(Some("2.0")).unwrap_err().supported_versions(), "1.0,0.3");
//!
//! // As a client: what the peer's card offers.
//! assert!(ours.choose(&[Version::V0_3], Downgrade::Never, true).is_err());
//! assert_eq!(ours.choose(&[Version::V0_3], Downgrade::Always, true), Ok(Version::V0_3));
//! ```

use std::fmt;
use std::str::FromStr;

use super::types::{NegotiationOutcome, NegotiationRecord};
use super::{PROTOCOL, digest};
use crate::Timestamp;
use crate::v1::AgentCard;

/// The header, query parameter and gRPC metadata key that names the version.
pub const HEADER: &str = "A2A-Version";

/// The key of `ErrorInfo.metadata` that lists the versions which are served.
pub const SUPPORTED_VERSIONS: &str = "supportedVersions";

/// A version of A2A. A patch number is read, but takes no part in negotiation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u16,
    /// The second number.
    pub minor: u16,
}

impl Version {
    /// A2A 0.3, which a request that names no version has.
    pub const V0_3: Self = Self { major: 0, minor: 3 };
    /// A2A 1.0.
    pub const V1_0: Self = Self { major: 1, minor: 0 };

    /// The versions of a card's interfaces, each once, in the card's order.
    pub fn offered_by(card: &AgentCard) -> Vec<Self> {
        let versions = card.supported_interfaces.iter().map(|it| it.protocol_version.parse());
        let mut seen = std::collections::HashSet::new();
        versions.flatten().filter(|version| seen.insert(*version)).collect()
    }
}

/// Text that is not `major.minor` or `major.minor.patch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidVersion;

/// The versions that one side speaks. The default is 1.0 alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versions {
    /// Never empty; the preferred one comes first.
    all: Vec<Version>,
    unnamed: Version,
}

/// When a client may use a version below its preferred one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Downgrade {
    /// Never.
    #[default]
    Never,
    /// Only for a request without credentials. OpenWOP v1 allows this, and v2 does not.
    Anonymous,
    /// Only for a request with credentials, which is as far as OpenWOP v2 goes.
    Authenticated,
    /// For any request.
    Always,
}

/// No version could be agreed on: `VersionNotSupportedError`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unsupported {
    /// What the client asked for, unless that was no version at all.
    pub requested: Option<Version>,
    /// What the server speaks.
    pub supported: Vec<Version>,
    /// Whether there is a version in common, which the [`Downgrade`] policy ruled out.
    pub is_downgrade: bool,
}

impl Versions {
    /// This version alone, as the preferred one.
    pub fn new(preferred: Version) -> Self {
        Self { all: vec![preferred], unnamed: Version::V0_3 }
    }

    /// Adds a version.
    #[must_use]
    pub fn with(mut self, version: Version) -> Self {
        if !self.all.contains(&version) {
            self.all.push(version);
        }
        self
    }

    /// Reads a request that names no version as the preferred one, as an OpenWOP v2 host does.
    #[must_use]
    pub fn preferred_when_unnamed(self) -> Self {
        Self { unnamed: self.preferred(), ..self }
    }

    /// The preferred version.
    pub fn preferred(&self) -> Version {
        self.all[0]
    }

    /// Every version, the preferred one first.
    pub fn all(&self) -> &[Version] {
        &self.all
    }

    /// As a server: the version of a request with this header. It is never another than was named.
    pub fn accept(&self, header: Option<&str>) -> Result<Version, Unsupported> {
        let named = header.map(str::trim_ascii).filter(|header| !header.is_empty());
        let requested = named.map_or(Some(self.unnamed), |named| named.parse().ok());
        requested.filter(|version| self.all.contains(version)).ok_or_else(|| Unsupported {
            requested,
            supported: self.all.clone(),
            is_downgrade: false,
        })
    }

    /// As a client: the version to name in the header and in every record.
    ///
    /// It is the preferred one if the peer offers that, or else the highest in common.
    pub fn choose(
        &self,
        offered: &[Version],
        downgrade: Downgrade,
        is_authenticated: bool,
    ) -> Result<Version, Unsupported> {
        let may_go_down = match downgrade {
            Downgrade::Never => false,
            Downgrade::Anonymous => !is_authenticated,
            Downgrade::Authenticated => is_authenticated,
            Downgrade::Always => true,
        };
        let common = self.all.iter().copied().filter(|version| offered.contains(version));
        match common.max_by_key(|&version| (version == self.preferred(), version)) {
            Some(version) if version >= self.preferred() || may_go_down => Ok(version),
            best => Err(Unsupported {
                requested: Some(self.preferred()),
                supported: offered.to_vec(),
                is_downgrade: best.is_some(),
            }),
        }
    }

    /// The audit record of an outcome of [`accept`](Self::accept) or [`choose`](Self::choose).
    ///
    /// `requested` is the version that was asked for: the header's, or as a client the preferred
    /// one. Of the peer's origin, only a digest is kept.
    pub fn record(
        &self,
        requested: Option<Version>,
        outcome: &Result<Version, Unsupported>,
        peer_origin: &str,
        at: Timestamp,
    ) -> NegotiationRecord {
        let floor = self.all.iter().min().copied();
        // The other side's best: a server's highest version, or what a client named.
        let best = |it: &Unsupported| it.supported.iter().max().copied().min(it.requested);
        let (kind, reason) = match outcome {
            Ok(_) => (NegotiationOutcome::Accepted, "ok"),
            Err(refused) if best(refused).is_some_and(|best| Some(best) < floor) => {
                (NegotiationOutcome::Refused, "below-floor")
            }
            Err(_) => (NegotiationOutcome::Refused, "unsupported"),
        };
        NegotiationRecord {
            protocol: PROTOCOL.into(),
            outcome: kind,
            version: outcome.as_ref().ok().map(Version::to_string),
            requested: requested.as_ref().map(Version::to_string),
            floor: floor.as_ref().map(Version::to_string),
            peer_digest: digest::of_bytes(peer_origin.as_bytes()),
            reason: Some(reason.into()),
            at,
        }
    }
}

impl Default for Versions {
    fn default() -> Self {
        Self::new(Version::V1_0)
    }
}

impl Unsupported {
    /// The value for [`SUPPORTED_VERSIONS`]: the versions, joined by commas.
    pub fn supported_versions(&self) -> String {
        self.supported.iter().map(Version::to_string).collect::<Vec<_>>().join(",")
    }
}

impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        match text.splitn(3, '.').map(number).collect::<Vec<_>>()[..] {
            [Some(major), Some(minor)] | [Some(major), Some(minor), Some(_)] => {
                Ok(Self { major, minor })
            }
            _ => Err(InvalidVersion),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Version {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for InvalidVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected a version such as \"1.0\"")
    }
}

impl std::error::Error for InvalidVersion {}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.requested {
            Some(version) => write!(f, "A2A {version} is not supported")?,
            None => write!(f, "{HEADER} is not a version")?,
        }
        write!(f, "; the agent speaks [{}]", self.supported_versions())?;
        if self.is_downgrade {
            f.write_str(", and going down a version is not allowed")?;
        }
        Ok(())
    }
}

impl std::error::Error for Unsupported {}
