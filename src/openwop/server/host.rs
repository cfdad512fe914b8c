//! What a host routes and enforces, from which its card is made.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::{Caller, Content, Egress, InputMapping, Refusal};
use crate::Metadata;
use crate::openwop::Major;
use crate::openwop::types::Capability;
use crate::openwop::version::{Version, Versions};
use crate::v1::{AgentCard, AgentSkill};

/// A workflow that is offered as a skill.
#[derive(Clone)]
pub struct Workflow {
    pub(super) skill: AgentSkill,
    pub(super) inputs: Vec<String>,
    pub(super) mapping: Option<Arc<InputMapping>>,
}

impl Workflow {
    /// The workflow whose id is this skill's.
    pub fn new(skill: AgentSkill) -> Self {
        Self { skill, inputs: Vec::new(), mapping: None }
    }

    /// Declares inputs, which the members of a data part may then fill.
    #[must_use]
    pub fn with_inputs(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.inputs.extend(names.into_iter().map(Into::into));
        self
    }

    /// Makes the inputs with this function instead.
    #[must_use]
    pub fn with_mapping(
        self,
        mapping: impl Fn(Content) -> Result<Metadata, Refusal> + Send + Sync + 'static,
    ) -> Self {
        Self { mapping: Some(Arc::new(mapping)), ..self }
    }
}

impl fmt::Debug for Workflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workflow").field(&self.skill.id).field(&self.inputs).finish()
    }
}

/// An OpenWOP host as an A2A agent.
#[derive(Clone, Debug)]
pub struct Host {
    pub(super) major: Major,
    pub(super) versions: Versions,
    pub(super) identity: AgentCard,
    pub(super) workflows: Vec<Workflow>,
    pub(super) egress: Egress,
    offered: HashSet<Capability>,
}

/// A card has no interface, or one whose `protocolVersion` is no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidHost;

impl Host {
    /// A host that offers nothing yet.
    ///
    /// `identity` gives its name, interfaces, media types, extensions and security. The versions
    /// are those of the interfaces, the first one preferred. Its skills and flags are not read.
    pub fn new(major: Major, identity: AgentCard) -> Result<Self, InvalidHost> {
        let mut named = identity.supported_interfaces.iter().map(|it| it.protocol_version.parse());
        let preferred: Version = named.next().and_then(Result::ok).ok_or(InvalidHost)?;
        let versions =
            named.try_fold(Versions::new(preferred), |all, it| it.map(|it| all.with(it)));
        let versions = match (versions.or(Err(InvalidHost))?, major) {
            (versions, Major::V1) => versions,
            (versions, Major::V2) => versions.preferred_when_unnamed(),
        };
        let (workflows, egress, offered) = Default::default();
        Ok(Self { major, versions, identity, workflows, egress, offered })
    }

    /// Offers optional parts of the protocol.
    #[must_use]
    pub fn offering(mut self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        self.offered.extend(capabilities);
        self
    }

    /// Routes a workflow, in place of any with its id.
    #[must_use]
    pub fn routing(mut self, workflow: Workflow) -> Self {
        self.workflows.retain(|known| known.skill.id != workflow.skill.id);
        self.workflows.push(workflow);
        self
    }

    /// Sets where pushes may go.
    #[must_use]
    pub fn with_egress(self, egress: Egress) -> Self {
        Self { egress, ..self }
    }

    /// Whether it offers this.
    pub fn offers(&self, capability: Capability) -> bool {
        self.offered.contains(&capability)
    }

    /// The versions of A2A that it serves.
    pub fn versions(&self) -> &Versions {
        &self.versions
    }

    /// The public card.
    pub fn card(&self) -> AgentCard {
        let mut card = self.identity.clone();
        card.skills = self.workflows.iter().map(|workflow| workflow.skill.clone()).collect();
        let flags = card.capabilities.get_or_insert_default();
        flags.streaming = Some(self.offers(Capability::Streaming));
        flags.push_notifications = Some(self.offers(Capability::PushNotifications));
        flags.extended_agent_card = Some(self.offers(Capability::ExtendedCard));
        // They were made over another card.
        card.signatures.clear();
        card
    }

    pub(super) fn card_for(&self, caller: &Caller) -> AgentCard {
        let mut card = self.card();
        card.skills.retain(|skill| caller.may_run(&skill.id));
        card
    }
}

impl fmt::Display for InvalidHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a host needs an interface, and each needs a `protocolVersion` such as \"1.0\"")
    }
}

impl std::error::Error for InvalidHost {}
