//! An MCP server as an A2A agent.
//!
//! `skills` and `form` are the mapping. `dial`, `pool` and `call` are the framing, and `turn` joins them.

mod call;
mod dial;
mod form;
mod pool;
mod skills;
mod task_support;
mod tool_list;
mod tool_schemas;
mod turn;

use std::time::Duration;
use std::{env, fmt};

use a2a_forge::Json;
use a2a_forge::skill::CardError;
use a2a_forge::v1::{AgentCard, ErrorKind, Task};
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::{Admission, Backend, Cancellation, Job, Remote};
use a2a_forge_runtime::{A2aError, Stop, TaskContext};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use self::call::Calls;
use self::pool::Pool;
use self::skills::Skill;
use self::turn::Saved;
use super::text::fingerprint;
use super::{Config, Error, config};
use crate::config::{ConfigError, find_default_skill};

/// Chosen tools of an MCP server, as a back end for a [`Server`](a2a_forge_runtime::Server).
pub struct ToolAgent {
    card: AgentCard,
    skills: Vec<Skill>,
    default_skill_index: Option<usize>,
    pool: Pool,
    calls: Calls,
    ttl: Duration,
    store_name: String,
}

impl ToolAgent {
    /// Starts or calls the `[server]` of `config`, and checks each `[[skill]]` against its tools.
    pub async fn connect(config: &Config) -> Result<Self, Error> {
        let server =
            config.server.as_ref().ok_or_else(|| ConfigError::new("server", "is required"))?;
        let pool = Pool::new(server, config.exchange.as_ref())?;
        let (info, tools) = pool.list_tools().await.map_err(Error::Server)?;
        if config.skills.is_empty() {
            let problem = format!("expected at least one [[skill]]; {}", tools.describe_names());
            return Err(ConfigError::new("skill", problem).into());
        }
        let skills =
            config.skills.iter().enumerate().map(|(index, it)| Skill::new(index, it, &tools));
        let skills = skills.collect::<Result<Vec<_>, _>>()?;
        let ids = config.skills.iter().map(|skill| skill.id.as_str());
        let default_skill_index = find_default_skill(config.default_skill.as_deref(), ids)?;
        let card = skills::card(config, info, &skills)?;
        let (calls, store_name) = (Calls::default(), store_name(server));
        Ok(Self { card, skills, default_skill_index, pool, calls, ttl: config.ttl, store_name })
    }

    /// A name for [`Store::named`](a2a_forge_runtime::server::Store::named) that stands for this
    /// server alone. The card's name would not do: unrelated servers may report the same one.
    pub fn store_name(&self) -> &str {
        &self.store_name
    }

    fn skill(&self, id: &str) -> Result<&Skill, A2aError> {
        let skill = self.skills.iter().find(|skill| skill.descriptor.id == id);
        skill.ok_or_else(|| ErrorKind::UnsupportedOperation.into())
    }

    /// A message that does not fit is refused, so a question stays open after a bad answer.
    fn check(&self, task: &TaskContext) -> Result<Admission, A2aError> {
        let Some(answer) = task.answer() else {
            self.skill(task.skill())?.build_call(task.opening())?;
            return Ok(Admission {
                saved: Json::new(&Saved::new(self.ttl)).ok(),
                ..Admission::default()
            });
        };
        let saved: Option<Saved> = task.saved().ok().flatten();
        saved
            .as_ref()
            .and_then(Saved::question)
            .map(|it| form::response(it, answer))
            .transpose()?;
        Ok(Admission::default())
    }
}

/// By the URL, or by the command and its folder. They may hold a secret.
fn store_name(server: &config::Server) -> String {
    let place = server
        .url
        .clone()
        .unwrap_or_else(|| env::current_dir().unwrap_or_default().to_string_lossy().into_owned());
    let words: Vec<_> = server.command.iter().chain([&place]).map(String::as_str).collect();
    format!("MCP server {}", fingerprint(&words))
}

impl Backend for ToolAgent {
    fn describe(&self) -> Result<AgentCard, CardError> {
        Ok(self.card.clone())
    }

    fn default_skill(&self) -> Option<usize> {
        self.default_skill_index
    }

    fn scopes(&self, skill: &str) -> Vec<String> {
        self.skill(skill).map(|skill| skill.scopes.clone()).unwrap_or_default()
    }

    /// Each tool has its own schemas, which are enforced even where the card cannot publish them.
    fn validates_payloads(&self) -> bool {
        true
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        Ok(self.run(self.skill(task.skill())?, task).boxed())
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for ToolAgent {
    fn admit<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<Admission, A2aError>> {
        async { self.check(task) }.boxed()
    }

    fn attend<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<(), Stop>> {
        self.wait(task).boxed()
    }

    fn cancel<'a>(
        &'a self,
        _: &'a Caller,
        task: &'a Task,
        _: Option<&'a Json>,
    ) -> BoxFuture<'a, Result<Cancellation, A2aError>> {
        self.calls.remove(&task.id);
        async { Ok(Cancellation::Done) }.boxed()
    }
}

impl fmt::Debug for ToolAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ToolAgent").field(&self.card.name).finish()
    }
}
