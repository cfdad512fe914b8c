//! Keeps a second agent out of a store, where it would show the first one's tasks and take them over.

use std::collections::BTreeSet;
use std::thread;

use a2a_forge::Id;
use a2a_forge::v1::AgentCard;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::Sql;
use super::driver::{Statement, Step, UNAVAILABLE};
use super::value::{Row, values};
use super::work::Work;
use super::writer::Order;
use crate::server::store::Refusal;

/// Gives the agent that came first, even of two that start together.
static OFFER: Statement = Statement {
    parameters: "body bytea",
    sql: "INSERT INTO a2a_agent AS a VALUES (1, :body)
          ON CONFLICT (one) DO UPDATE SET body = a.body RETURNING body",
};
static REPLACE: Statement =
    Statement { parameters: "body bytea", sql: "UPDATE a2a_agent SET body = :body" };

#[derive(PartialEq, Serialize, Deserialize)]
struct Agent {
    name: String,
    tenant: String,
    skills: BTreeSet<Id>,
}

impl Agent {
    fn of(card: &AgentCard) -> Self {
        let tenant = card.supported_interfaces.first().map(|interface| interface.tenant.clone());
        let skills = card.skills.iter().map(|skill| skill.id.clone()).collect();
        Self { name: card.name.clone(), tenant: tenant.unwrap_or_default(), skills }
    }

    /// Under a new name, an agent is known by its skills, of which it may have gained or lost some.
    fn succeeds(&self, earlier: &Self) -> bool {
        self.tenant == earlier.tenant
            && (self.name == earlier.name
                || self.skills.is_superset(&earlier.skills)
                || self.skills.is_subset(&earlier.skills))
    }
}

impl Sql {
    pub(super) fn keep_for(&self, card: &AgentCard) -> Result<Option<String>, Refusal> {
        let agent = Agent::of(card);
        let body = Bytes::from(serde_json::to_vec(&agent).map_err(|_| Refusal::Damaged)?);
        let mut row = self.run_now(OFFER.with(values![body.clone()]))?.pop().ok_or(UNAVAILABLE)?;
        let earlier = serde_json::from_slice(&row.bytes()?).map_err(|_| Refusal::Damaged)?;
        if !agent.succeeds(&earlier) {
            return Ok(Some(earlier.name));
        }
        if agent != earlier {
            self.run_now(REPLACE.with(values![body]))?;
        }
        Ok(None)
    }

    /// Blocks, since a server is built without an await. tokio lets only another thread wait so.
    fn run_now(&self, step: Step) -> Result<Vec<Row>, Refusal> {
        let (reply, done) = oneshot::channel();
        self.send(Order { reply: Some(reply), ..Order::new(Work::Run(None, vec![step])) })?;
        let done = thread::scope(|scope| scope.spawn(|| done.blocking_recv()).join());
        Ok(done.ok().and_then(Result::ok).ok_or(UNAVAILABLE)??.rows)
    }
}
