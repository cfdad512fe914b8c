//! Section E: who asks, and what is theirs.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::Refusal;
use crate::openwop::project::Projector;
use crate::openwop::types::Scope;
use crate::openwop::{PROTOCOL, digest};
use crate::v1::ErrorKind;

/// Whose a task is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner {
    /// The tenant that the principal is bound to. No request can choose it.
    pub tenant: String,
    /// The name that authentication gave the peer.
    pub principal: String,
}

impl Owner {
    /// The `Idempotency-Key` of this owner's message: the same for a repeat, another for another
    /// owner, and valid in both majors whatever the id is.
    pub fn idempotency_key(&self, message_id: &str) -> String {
        format!("{PROTOCOL}-{}", digest::of(&[&self.tenant, &self.principal, message_id]))
    }
}

/// An authenticated peer, with what the host's configuration grants it.
///
/// It has no room for the peer's credential, so that cannot be sent onward.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    owner: Owner,
    scopes: HashSet<Scope>,
    workflows: BTreeSet<String>,
}

/// What a host keeps of a task in order to admit requests about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredTask {
    /// Who created it.
    pub owner: Owner,
    /// Its run, brought up to date.
    pub projector: Projector,
}

impl Caller {
    /// A caller that may do nothing yet.
    pub fn new(tenant: impl Into<String>, principal: impl Into<String>) -> Self {
        let owner = Owner { tenant: tenant.into(), principal: principal.into() };
        Self { owner, scopes: HashSet::new(), workflows: BTreeSet::new() }
    }

    /// Grants scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = Scope>) -> Self {
        self.scopes.extend(scopes);
        self
    }

    /// Grants the use of workflows, by their ids.
    #[must_use]
    pub fn with_workflows(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.workflows.extend(ids.into_iter().map(Into::into));
        self
    }

    /// The owner of the tasks that it creates.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    pub(super) fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    pub(super) fn may_run(&self, workflow_id: &str) -> bool {
        self.has(Scope::RunsCreate) && self.workflows.contains(workflow_id)
    }

    pub(super) fn may_read(&self, owner: &Owner) -> bool {
        self.has(Scope::RunsRead) && self.owner == *owner
    }

    pub(super) fn require(&self, scope: Scope) -> Result<(), Refusal> {
        let refusal = || Refusal::unsupported(format!("the scope {} is needed", scope.as_str()));
        self.has(scope).then_some(()).ok_or_else(refusal)
    }

    /// The only way to a task. One that is another's gets the very answer of one that is not there.
    pub(super) fn open<'a>(
        &self,
        id: &str,
        stored: Option<&'a StoredTask>,
    ) -> Result<&'a Projector, Refusal> {
        let own = stored.filter(|task| self.may_read(&task.owner) && task.projector.run_id() == id);
        own.map(|task| &task.projector).ok_or_else(|| ErrorKind::TaskNotFound.into())
    }
}
