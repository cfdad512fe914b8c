//! A2A agents as MCP tools.
//!
//! Each call is a task of the bridge's own engine, which stands for the agent's task. The engine
//! gives it its id, its owner and its durability.
//!
//! `catalog`, `arguments`, `relay` and `desk` are the mapping, and know nothing of MCP's revisions.
//! `host`, `render`, `question`, `call`, `session` and `http` are the framing.

mod arguments;
mod call;
mod catalog;
mod claims;
mod desk;
mod discovery;
mod elicitation_id;
mod host;
mod http;
mod notes;
mod payload_schema;
mod question;
mod rate;
mod relay;
mod remote;
mod render;
mod resource;
mod scopes;
mod server;
mod session;
mod upstream;

use std::fmt;
use std::sync::Arc;

use a2a_forge::Json;
use a2a_forge::skill::CardError;
use a2a_forge::v1::{AgentCard, AgentSkill, Task};
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::{Admission, Backend, Cancellation, Job, Remote};
use a2a_forge_runtime::{A2aError, ErrorCode, Stop, TaskContext};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::timeout;

use self::catalog::{Catalog, Tool};
use self::notes::Notes;
use self::relay::Relay;
use self::remote::CANCEL_TIMEOUT;
pub use self::server::ToolServer;
use super::text::shown;
use super::{Config, Error, config};
use crate::config::ConfigError;

/// The engine's skill for every tool, since its card is fixed and tools may be added later.
const ENGINE_SKILL: &str = "tools/call";
/// In the metadata of a local message: the name of the tool.
const TOOL_KEY: &str = "tool";

/// The skills of some A2A agents, as a back end for a [`Server`](a2a_forge_runtime::Server) whose
/// endpoint a [`ToolServer`] then offers to MCP hosts. Clones are the same.
#[derive(Clone)]
pub struct Tools {
    catalog: watch::Receiver<Catalog>,
    /// Whether any agent was unavailable at start-up.
    may_add_tools: bool,
    config: Arc<Config>,
}

impl Tools {
    /// Reads the card of each agent in `config`.
    ///
    /// An agent that cannot be used is logged and retried in the background, and its tools are
    /// added when it connects. It is an error if no agent can be used and `config` has no `[server]`.
    pub async fn connect(config: &Config) -> Result<Self, Error> {
        if !config.has_agents() {
            return Err(ConfigError::new("agent", "expected at least one [[agent]]").into());
        }
        let config = Arc::new(config.clone());
        let catalog = discovery::discover_agents(&config).await?;
        let is_incomplete = !catalog.borrow().pending_agents.is_empty();
        let may_add_tools = is_incomplete || catalog.borrow().has_changed();
        Ok(Self { catalog, may_add_tools, config })
    }

    /// Lets the caller's tasks go on with the token that it has now.
    fn note(&self, caller: &Caller) {
        if let Some(exchange) = &self.config.exchange {
            exchange.note(caller);
        }
    }

    fn get_tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.catalog.borrow().get(name).cloned()
    }

    fn list_tools(&self) -> Vec<Arc<Tool>> {
        self.catalog.borrow().iter().cloned().collect()
    }

    /// The configuration, and so the tool's name, may have changed since `task` was created.
    fn find_tool(&self, task: &Task) -> Result<Arc<Tool>, MissingTool> {
        let (notes, catalog) = (Notes::of(task), self.catalog.borrow());
        let is_match = |tool: &&Arc<Tool>| {
            tool.agent.url == notes.agent
                && notes.skill.as_ref().map_or(tool.name == notes.tool, |id| tool.skill == *id)
        };
        let tool = catalog.get(&notes.tool).into_iter().chain(catalog.iter()).find(is_match);
        tool.cloned().ok_or_else(|| {
            let mut pending = catalog.pending_agents.iter().copied();
            let index = pending.find(|&index| shown(&self.config.agents[index].url) == notes.agent);
            index.map_or(MissingTool::Removed, MissingTool::Pending)
        })
    }

    /// The settings of the agent of `task`, if it is still configured.
    fn find_agent_settings(&self, task: &Task) -> Option<config::Agent> {
        match self.find_tool(task) {
            Ok(tool) => Some(tool.agent.settings.clone()),
            Err(MissingTool::Pending(index)) => self.config.agents.get(index).cloned(),
            Err(MissingTool::Removed) => None,
        }
    }

    /// After a restart, a stored task waits for its agent as it does during any other outage.
    async fn wait_for_tool(&self, task: &TaskContext) -> Result<Arc<Tool>, Stop> {
        let mut catalog = self.catalog.clone();
        let connected = async {
            while let Err(MissingTool::Pending(_)) = self.find_tool(task.snapshot())
                && catalog.changed().await.is_ok()
            {}
        };
        let remaining = self.config.ttl.saturating_sub(Notes::of(task.snapshot()).age());
        let _ = timeout(remaining + CANCEL_TIMEOUT, connected).await;
        self.find_tool(task.snapshot()).map_err(|error| Stop::fail(error.to_string()))
    }
}

#[derive(Debug, thiserror::Error)]
enum MissingTool {
    /// With the agent's index in the configuration.
    #[error("The agent of this task has been unavailable since the bridge started")]
    Pending(usize),
    #[error("The bridge no longer offers the tool of this task")]
    Removed,
}

impl Backend for Tools {
    fn describe(&self) -> Result<AgentCard, CardError> {
        let build_skill = |id: &str| AgentSkill {
            id: id.into(),
            name: id.into(),
            description: "Calls a remote agent.".into(),
            tags: vec!["mcp".into()],
            ..AgentSkill::default()
        };
        // A stored task may have its tool's name as its skill, and needs that skill for an answer.
        let tools = self.list_tools();
        let skill_ids = tools.iter().map(|tool| tool.name.as_str()).chain([ENGINE_SKILL]);
        // The name picks the default store, which must stay the same when other settings change.
        let mut urls: Vec<_> = self.config.agents.iter().map(|it| shown(&it.url)).collect();
        urls.sort_unstable();
        Ok(AgentCard {
            name: format!("MCP tools of {}", urls.join(" ")),
            description: "Stands for A2A agents that are called as MCP tools.".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            default_input_modes: vec!["*/*".into()],
            default_output_modes: vec!["*/*".into()],
            skills: skill_ids.map(build_skill).collect(),
            ..AgentCard::default()
        })
    }

    fn is_repeatable(&self, _: &str) -> bool {
        true
    }

    fn start<'a>(&'a self, task: &'a TaskContext) -> Result<Job<'a>, A2aError> {
        Ok(Box::pin(async move {
            // The first poll is on the stack of the host's request, which is deep already.
            tokio::task::yield_now().await;
            let tool = self.wait_for_tool(task).await?;
            Err(Relay::new(task, &tool, self.config.ttl).run().await)
        }))
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Tools {
    /// Nothing is sent before the message is stored, so of two copies only one reaches the agent.
    fn admit<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<Admission, A2aError>> {
        let name = task.opening().metadata.as_ref().and_then(|metadata| metadata.get(TOOL_KEY));
        let tool = name.and_then(|name| self.get_tool(&name.to_text()?));
        let metadata = tool.map(|tool| Notes::opening(&tool).into());
        async { Ok(Admission { metadata, ..Admission::default() }) }.boxed()
    }

    fn attend<'a>(&'a self, task: &'a TaskContext) -> BoxFuture<'a, Result<(), Stop>> {
        Box::pin(async move {
            let tool = self.wait_for_tool(task).await?;
            Relay::new(task, &tool, self.config.ttl).attend().await
        })
    }

    fn cancel<'a>(
        &'a self,
        caller: &'a Caller,
        task: &'a Task,
        saved: Option<&'a Json>,
    ) -> BoxFuture<'a, Result<Cancellation, A2aError>> {
        Box::pin(async move {
            match (self.find_tool(task), saved) {
                (Ok(tool), Some(saved)) => relay::cancel(&tool, caller, task, saved).await?,
                (Err(error @ MissingTool::Pending(_)), Some(_)) => {
                    return Err(A2aError::new(ErrorCode::Unavailable, error.to_string()));
                }
                _ => {}
            }
            Ok(Cancellation::Done)
        })
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.list_tools().iter().map(|tool| &tool.name)).finish()
    }
}
