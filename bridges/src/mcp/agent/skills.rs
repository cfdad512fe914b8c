//! Groups of tools as skills, and a message as the call of one tool.

use a2a_forge::Json;
use a2a_forge::skill::{Format, FromParts, SCHEMAS_URI, media_type};
use a2a_forge::v1::{AgentCard, AgentExtension, AgentSkill, Message, Part};
use a2a_forge_runtime::A2aError;
use rmcp::model::{CallToolRequestParams, Implementation, JsonObject, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool_list::ToolList;
use super::tool_schemas::{CompiledTool, build_input_schema};
use crate::config::ConfigError;
use crate::mcp::content::restore_integers;
use crate::mcp::{Config, config};

pub(super) struct Skill {
    pub descriptor: AgentSkill,
    pub scopes: Vec<String>,
    tools: Vec<CompiledTool>,
    /// The tool that plain text goes to, and its argument if it takes one.
    text: Option<(String, Option<String>)>,
}

impl Skill {
    pub fn new(
        index: usize,
        settings: &config::Skill,
        offered: &ToolList,
    ) -> Result<Self, ConfigError> {
        let wrong = |key, problem| ConfigError::new(format!("skill[{index}].{key}"), problem);
        let find = |name: &String| offered.get_tool(name).map_err(|cause| wrong("tools", cause));
        let tools =
            settings.tools.iter().map(|name| find(name).cloned()).collect::<Result<Vec<_>, _>>()?;
        let text = match (&settings.text, &tools[..]) {
            (Some(route), _) if takes_text(find(&route.tool)?, &route.argument) => {
                Some((route.tool.clone(), Some(route.argument.clone())))
            }
            (Some(route), _) => {
                let known = properties(find(&route.tool)?).into_iter().flat_map(JsonObject::keys);
                let problem = format!(
                    "expected one of the arguments {:?} that takes a string, with no other required",
                    known.collect::<Vec<_>>()
                );
                return Err(wrong("text.argument", problem));
            }
            (None, [tool]) => match required(tool).next() {
                // Text must not be dropped where the caller may have meant it for an argument.
                None => properties(tool)
                    .is_none_or(JsonObject::is_empty)
                    .then(|| (tool.name.to_string(), None)),
                Some(name) => {
                    takes_text(tool, name).then(|| (tool.name.to_string(), Some(name.to_owned())))
                }
            },
            (None, _) => None,
        };
        let described = || tools.iter().map(|it| it.description.as_deref().unwrap_or(&it.name));
        let mut descriptor = AgentSkill {
            id: settings.id.as_str().into(),
            name: settings.name.clone().unwrap_or_else(|| settings.id.clone()),
            description: settings
                .description
                .clone()
                .unwrap_or_else(|| described().collect::<Vec<_>>().join("\n")),
            tags: if settings.tags.is_empty() { vec!["mcp".into()] } else { settings.tags.clone() },
            input_modes: vec![mode(&settings.id, "input"), media_type::JSON.into()],
            ..AgentSkill::default()
        };
        if descriptor.description.is_empty() {
            descriptor.description.clone_from(&descriptor.name);
        }
        descriptor.input_modes.extend(text.as_ref().map(|_| media_type::TEXT.into()));
        let tools = tools.into_iter().map(CompiledTool::new).collect();
        let mut skill = Self { descriptor, scopes: settings.scopes.clone(), tools, text };
        let outputs = skill.output_schema().map(|_| skill.output_mode()).into_iter();
        skill.descriptor.output_modes = outputs.chain(ANY_OUTPUT.map(String::from)).collect();
        Ok(skill)
    }

    /// The media type of the structured content of a result.
    pub fn output_mode(&self) -> String {
        match self.output_schema() {
            Some(_) => mode(&self.descriptor.id, "output"),
            None => media_type::JSON.into(),
        }
    }

    /// Converts `message` to a call whose arguments match the tool's `inputSchema`.
    pub fn build_call(&self, message: &Message) -> Result<CallToolRequestParams, A2aError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Choice {
            tool: String,
            #[serde(default)]
            arguments: JsonObject,
        }
        let invalid = |problem: String| A2aError::invalid("message.parts", problem);
        let is_text = |part: &&Part| media_type::matches(media_type::TEXT, media_type::of(part));
        let payloads: Vec<_> = message.parts.iter().filter(|part| !is_text(part)).collect();
        let choice = match (&payloads[..], &self.text) {
            ([], Some((tool, argument))) => {
                let arguments = argument.iter().map(|name| (name.clone(), message.text().into()));
                Choice { tool: tool.clone(), arguments: arguments.collect() }
            }
            ([part], _) => {
                let plain = Part::clone(part).with_media_type(media_type::JSON);
                let mut payload = Value::from_parts([&plain], Format::Typed(media_type::JSON))
                    .map_err(|it| invalid(it.to_string()))?;
                restore_integers(&mut payload);
                if let [tool] = &self.tools[..] {
                    payload = json!({"tool": tool.name(), "arguments": payload});
                }
                serde_json::from_value(payload).map_err(|_| invalid(self.expectation()))?
            }
            _ => return Err(invalid(self.expectation())),
        };
        let tool = self.find_tool(&choice.tool).ok_or_else(|| invalid(self.expectation()))?;
        if let Some(schema) = &tool.input {
            schema.validate(&json!(choice.arguments).to_string()).map_err(|violation| {
                invalid(format!("invalid arguments for the tool {:?}: {violation}", choice.tool))
            })?;
        }
        Ok(CallToolRequestParams::new(choice.tool).with_arguments(choice.arguments))
    }

    /// Validates the structured content of a successful call against the tool's `outputSchema`.
    pub fn validate_output(&self, tool_name: &str, content: Option<&Value>) -> Result<(), String> {
        let Some(schema) = self.find_tool(tool_name).and_then(|tool| tool.output.as_ref()) else {
            return Ok(());
        };
        let content = content.ok_or("the result has no `structuredContent`")?;
        schema.validate(&content.to_string()).map_err(|violation| violation.to_string())
    }

    fn find_tool(&self, name: &str) -> Option<&CompiledTool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    fn expectation(&self) -> String {
        match &self.tools[..] {
            [_] => "expected one data part, an object with the arguments".into(),
            tools => format!(
                "expected one data part with `arguments` and a `tool` of {:?}",
                Vec::from_iter(tools.iter().map(CompiledTool::name))
            ),
        }
    }

    fn output_schema(&self) -> Option<&Value> {
        if let [tool] = &self.tools[..] { Some(tool.output.as_ref()?.as_value()) } else { None }
    }
}

/// A tool does not declare what content it gives.
const ANY_OUTPUT: [&str; 3] = [media_type::JSON, media_type::TEXT, "*/*"];

pub(super) fn card(
    config: &Config,
    server: Option<Implementation>,
    skills: &[Skill],
) -> Result<AgentCard, ConfigError> {
    let (mut schemas, mut entries) = (Vec::new(), Vec::new());
    for skill in skills {
        let (id, input) = (skill.descriptor.id.as_str(), &skill.descriptor.input_modes[0]);
        schemas.push(json!({"mediaType": input, "schema": build_input_schema(&skill.tools)}));
        let mut entry = json!({"skillId": id, "canonicalInputMode": input});
        if let Some(schema) = skill.output_schema() {
            schemas.push(json!({"mediaType": skill.output_mode(), "schema": schema}));
            entry["canonicalOutputMode"] = skill.output_mode().into();
        }
        entries.push(entry);
    }
    let params = [("schemas", schemas), ("skills", entries)].into_iter().map(|(key, list)| {
        let list = Json::new(&list).map_err(|error| ConfigError::new("skill", error))?;
        Ok((key.to_owned(), list))
    });
    let extension = AgentExtension {
        uri: SCHEMAS_URI.into(),
        description: "The schemas of the tools' arguments and results.".into(),
        params: Some(params.collect::<Result<_, ConfigError>>()?),
        ..AgentExtension::default()
    };
    let (name, version) = server.map(|it| (it.name, it.version)).unwrap_or_default();
    let or = |text: String, default: &str| if text.is_empty() { default.into() } else { text };
    let name = or(config.name.clone().unwrap_or(name), "MCP server");
    let mut card = AgentCard {
        description: config.description.clone().unwrap_or_else(|| format!("Tools of {name}.")),
        name,
        version: or(version, "0"),
        default_input_modes: vec![media_type::JSON.into()],
        default_output_modes: ANY_OUTPUT.map(String::from).into(),
        skills: skills.iter().map(|skill| skill.descriptor.clone()).collect(),
        ..AgentCard::default()
    };
    card.capabilities.get_or_insert_default().extensions.push(extension);
    Ok(card)
}

fn mode(skill: &str, direction: &str) -> String {
    format!("application/vnd.{}.{direction}.v1+json", skill.to_ascii_lowercase())
}

fn properties(tool: &Tool) -> Option<&JsonObject> {
    tool.input_schema.get("properties")?.as_object()
}

fn required(tool: &Tool) -> impl Iterator<Item = &str> {
    let names = tool.input_schema.get("required").and_then(Value::as_array);
    names.into_iter().flatten().filter_map(Value::as_str)
}

/// Whether a string for this argument is a whole call.
fn takes_text(tool: &Tool, argument: &str) -> bool {
    let schema = properties(tool).and_then(|properties| properties.get(argument));
    schema.is_some_and(|schema| schema["type"] == "string")
        && required(tool).all(|name| name == argument)
}
