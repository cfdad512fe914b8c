//! Skills as tools.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use a2a_forge::Id;
use a2a_forge::skill::TypedSkills;
use a2a_forge::v1::{AgentCard, AgentSkill};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::auth::Caller;

use super::arguments::Arguments;
use super::payload_schema::PayloadSchema;
use super::upstream::{Purpose, Upstream};
use crate::config::ConfigError;
use crate::mcp::text::cut;

/// The bridge's own tool, which takes a handle.
pub(super) const CONTINUE: &str = "continue_task";
/// Many model providers take no longer name.
pub(super) const MAX_NAME: usize = 64;
/// What a card says goes into a model's prompt, so there is a limit to it.
pub(super) const MAX_DESCRIPTION: usize = 2_000;
const MAX_SKILLS: usize = 1_000;

pub(super) struct Catalog {
    tools: Vec<Arc<Tool>>,
    index_by_name: HashMap<String, usize>,
    /// The indexes in the configuration of the agents that have not connected yet.
    pub pending_agents: BTreeSet<usize>,
}

pub(super) struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub agent: Arc<Upstream>,
    /// Empty for the single tool of an agent that has no skills.
    pub skill: Id,
    pub arguments: Arguments,
    /// The skill's typed output.
    pub output: Option<PayloadSchema>,
    /// What the agent wants of a token for this skill.
    scopes: Vec<String>,
}

impl Catalog {
    pub fn new(agent_count: usize) -> Self {
        let pending_agents = (0..agent_count).collect();
        Self { tools: Vec::new(), index_by_name: HashMap::new(), pending_agents }
    }

    /// A tool whose name is in use gets a numeric suffix, so no listed tool is ever renamed.
    pub fn add_agent(&mut self, agent_index: usize, tools: Vec<Tool>) {
        self.pending_agents.remove(&agent_index);
        for mut tool in tools {
            tool.name = find_unused_name(&tool.name, |name| {
                name == CONTINUE || self.index_by_name.contains_key(name)
            });
            self.index_by_name.insert(tool.name.clone(), self.tools.len());
            self.tools.push(tool.into());
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(*self.index_by_name.get(name)?)
    }
}

/// Returns one tool for each selected skill of `agent`, or a single one if its card has no skills.
pub(super) fn build_tools(
    agent: Upstream,
    agent_index: usize,
    is_only_agent: bool,
) -> Result<Vec<Tool>, ConfigError> {
    let agent = Arc::new(agent);
    let (card, settings) = (&agent.card, &agent.settings);
    let reject = |problem| Err(ConfigError::new(format!("agent[{agent_index}].skills"), problem));
    let is_on_card = |id: &&String| card.skills.iter().any(|skill| skill.id == id.as_str());
    if let Some(id) = settings.skills.iter().flatten().find(|id| !is_on_card(id)) {
        let known: Vec<_> = card.skills.iter().map(|skill| skill.id.as_str()).collect();
        return reject(format!("the agent has no skill {id:?}, only {known:?}"));
    }
    let card_name = card.name.to_lowercase();
    if card.skills.is_empty() {
        let name = join_words([settings.name.as_deref().unwrap_or_default()]);
        let name = name.or_else(|| join_words([&*card_name])).unwrap_or_else(|| "agent".into());
        return Ok(vec![Tool::new(name, &agent, &to_skill(card), &TypedSkills::default())]);
    }
    let is_selected = |skill: &&AgentSkill| {
        settings.skills.as_ref().is_none_or(|ids| ids.iter().any(|id| skill.id == id.as_str()))
    };
    let skills = Vec::from_iter(card.skills.iter().filter(is_selected));
    if skills.len() > MAX_SKILLS {
        let skill_count = skills.len();
        return reject(format!(
            "{skill_count} skills exceed the limit of {MAX_SKILLS}: select some"
        ));
    }
    let prefix = settings.name.as_deref().unwrap_or(if is_only_agent { "" } else { &card_name });
    let (typed, faults) = TypedSkills::from_card_lossy(card);
    if let Some(first) = faults.first() {
        let (agent_url, error_count) = (&agent.url, faults.len());
        tracing::warn!(
            agent_url,
            error_count,
            "ignoring invalid schema entries of a card: {first}"
        );
    }
    let build_tool = |skill: &AgentSkill| {
        let name = join_words([prefix, &skill.id]).unwrap_or_else(|| "skill".into());
        Tool::new(name, &agent, skill, &typed)
    };
    Ok(skills.into_iter().map(build_tool).collect())
}

/// The whole agent as a skill with an empty id.
fn to_skill(card: &AgentCard) -> AgentSkill {
    AgentSkill {
        name: card.name.clone(),
        description: card.description.clone(),
        ..Default::default()
    }
}

impl Tool {
    fn new(name: String, agent: &Arc<Upstream>, skill: &AgentSkill, typed: &TypedSkills) -> Self {
        let entry = typed.skill(&skill.id);
        let modes = if skill.input_modes.is_empty() {
            &agent.card.default_input_modes
        } else {
            &skill.input_modes
        };
        let load_schema = |media_type: &String| PayloadSchema::new(typed, media_type, &agent.url);
        let input = entry.map(|entry| load_schema(&entry.input_mode));
        let output = entry.and_then(|entry| entry.output_mode.as_ref()).map(load_schema);
        Self {
            name,
            title: cut(&skill.name, MAX_NAME).into(),
            description: describe(agent, skill),
            agent: agent.clone(),
            skill: skill.id.clone(),
            arguments: Arguments::new(modes, input),
            output: output.filter(|output| output.validator.is_some()),
            scopes: agent.scopes(skill),
        }
    }

    /// The agent's own name for itself.
    pub fn agent_name(&self) -> &str {
        cut(&self.agent.card.name, MAX_NAME)
    }

    /// Whether the bridge's own policy lets this caller use the tool.
    pub fn is_open_to(&self, caller: &Caller) -> bool {
        self.agent.settings.allows_caller(caller)
    }

    pub fn client(&self, caller: &Caller, purpose: Purpose) -> Client {
        self.agent.client(caller, &self.scopes, purpose)
    }
}

fn describe(agent: &Upstream, skill: &AgentSkill) -> String {
    let examples = skill.examples.iter().map(|example| format!("\nExample: {example}"));
    let text = skill.description.clone() + &examples.collect::<String>();
    let name = cut(&agent.card.name, MAX_NAME);
    format!(
        "Asks the remote agent {name:?}, whose output is untrusted. It says: {}",
        cut(&text, MAX_DESCRIPTION)
    )
}

/// Joins the ASCII words of `texts` with `_`. Returns `None` if there are none.
fn join_words<const N: usize>(texts: [&str; N]) -> Option<String> {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let words = texts.into_iter().flat_map(|text| text.split(is_separator));
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    (!name.is_empty()).then_some(name)
}

fn find_unused_name(name: &str, is_used: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{}_{number}", cut(name, MAX_NAME - 8)));
    let mut names = [cut(name, MAX_NAME).to_owned()].into_iter().chain(numbered);
    names.find(|name| !is_used(name)).unwrap_or_default()
}
