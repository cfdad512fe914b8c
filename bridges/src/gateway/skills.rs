//! Workflows as skills: the one list behind the card, the discovery block and what is admitted.

use std::collections::HashSet;

use a2a_forge::openwop::blob_digest;
use a2a_forge::openwop::server::{Content, Refusal, Workflow};
use a2a_forge::skill::{CardError, SCHEMAS_URI, Schema, media_type};
use a2a_forge::v1::{AgentCard, AgentExtension, AgentSkill};
use a2a_forge::{Json, Metadata};
use serde::Deserialize;
use serde_json::{Value, json};

use super::config::WorkflowConfig;
use crate::config::ConfigError;

/// The input that only a message's files can fill.
const FILES: &str = "files";

/// What `getWorkflow` says that a caller may know. Hosts write `null` for what they lack.
#[derive(Deserialize)]
pub(super) struct Definition {
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    variables: Value,
    metadata: Option<Labels>,
}

#[derive(Deserialize)]
struct Labels {
    tags: Option<Vec<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    required: Option<bool>,
    default_value: Option<serde::de::IgnoredAny>,
}

#[derive(Clone)]
pub(super) struct Skill {
    descriptor: AgentSkill,
    variables: Vec<Variable>,
    text_input: Option<String>,
    pub output_variables: Vec<String>,
    /// The media type and the schema of its input, if it has variables that data can fill.
    input: Option<(String, Value)>,
}

impl Skill {
    pub fn new(
        id: &str,
        config: WorkflowConfig,
        definition: Definition,
    ) -> Result<Self, ConfigError> {
        let refuse = |key, problem| Err(ConfigError::new(format!("workflows.{id}.{key}"), problem));
        let variables = parse_variables(id, &definition.variables);
        let texts = variables.iter().filter(|variable| {
            variable.name != FILES && variable.get_type().is_none_or(|name| name == "string")
        });
        let texts = Vec::from_iter(texts.map(|it| &it.name));
        if let Some(name) = config.text_input.as_ref().filter(|name| !texts.contains(name)) {
            return refuse(
                "text_input",
                format!("{name:?} is none of the string inputs {texts:?}"),
            );
        }
        if let Some(mode) = config.output_modes.iter().find(|it| !media_type::is_valid(it)) {
            return refuse("output_modes", format!("{mode:?} is not a media type"));
        }
        let input = build_schema(id, &variables).map(|schema| (input_mode(id), schema));
        let plain = || [media_type::TEXT, media_type::JSON].map(String::from).into_iter();
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let name = said(definition.name).unwrap_or_else(|| id.into());
        let description = said(config.description).or(said(definition.description));
        let tags = definition.metadata.and_then(|it| it.tags).filter(|tags| !tags.is_empty());
        let descriptor = AgentSkill {
            id: id.into(),
            description: description.unwrap_or_else(|| format!("Runs the workflow {name}.")),
            name,
            tags: tags.unwrap_or_else(|| vec!["workflow".into()]),
            examples: config.examples,
            // Any other type is that of a file.
            input_modes: input
                .iter()
                .map(|(mode, _)| mode.clone())
                .chain(plain())
                .chain(["*/*".into()])
                .collect(),
            output_modes: plain().chain(config.output_modes).collect(),
            ..AgentSkill::default()
        };
        let WorkflowConfig { text_input, output_variables, .. } = config;
        Ok(Self { descriptor, variables, text_input, output_variables, input })
    }

    pub fn id(&self) -> &str {
        &self.descriptor.id
    }

    pub fn workflow(&self) -> Workflow {
        let skill = self.clone();
        Workflow::new(self.descriptor.clone()).with_mapping(move |content| skill.inputs(content))
    }

    /// The inputs that the schema describes: all but `files` and an undeclared `prompt`.
    pub fn select_declared_inputs(&self, inputs: Metadata) -> Metadata {
        let declared = self.variables.iter().map(|variable| variable.name.as_str());
        let declared: HashSet<_> = declared.filter(|name| *name != FILES).collect();
        inputs.into_iter().filter(|(name, _)| declared.contains(name.as_str())).collect()
    }

    /// Maps a message to the run's inputs. The server validates them against the schema.
    fn inputs(&self, mut content: Content) -> Result<Metadata, Refusal> {
        let invalid = |problem| Refusal::invalid("message.parts", problem);
        if let Some(name) = self.text_input.as_ref().filter(|_| !content.texts.is_empty()) {
            let text = json!({name: std::mem::take(&mut content.texts).join("\n")});
            content.data.push(Json::new(&text).map_err(|cause| invalid(cause.to_string()))?);
        }
        let names = Vec::from_iter(self.variables.iter().map(|it| it.name.clone()));
        let inputs = content.into_inputs(&names)?;
        let needs_files =
            self.variables.iter().any(|variable| variable.name == FILES && variable.is_required());
        if needs_files && !inputs.contains_key(FILES) {
            return Err(invalid(format!("the input {FILES:?} is required, as file parts")));
        }
        Ok(inputs)
    }
}

/// A malformed variable is logged and left untyped, so that it does not stop the gateway.
fn parse_variables(workflow: &str, definitions: &Value) -> Vec<Variable> {
    if !definitions.is_array() && !definitions.is_null() {
        tracing::warn!(workflow, "ignoring `variables`, which is not an array");
    }
    let parse = |(index, definition): (usize, &Value)| {
        let parsed = serde_path_to_error::deserialize(definition).inspect_err(|error| {
            // The error's text may quote a private default value.
            tracing::warn!(workflow, "`variables[{index}].{}` is not valid", error.path());
        });
        let to_untyped =
            || Some(Variable { name: definition["name"].as_str()?.into(), ..Variable::default() });
        parsed.ok().or_else(to_untyped)
    };
    let variables = definitions.as_array().into_iter().flatten().enumerate().filter_map(parse);
    let mut names = HashSet::new();
    variables.filter(|variable| names.insert(variable.name.clone())).collect()
}

/// Defaults are left out: the card is public, and they may not be.
fn build_schema(workflow: &str, variables: &[Variable]) -> Option<Value> {
    let variables = || variables.iter().filter(|variable| variable.name != FILES);
    variables().next()?;
    let properties = variables().map(|variable| {
        let kind = variable.get_type().map(|kind| ("type", kind));
        let description = variable.description.as_deref().map(|text| ("description", text));
        (&variable.name, Value::from_iter(kind.into_iter().chain(description)))
    });
    let required = variables().filter(|variable| variable.is_required());
    let schema = json!({
        "type": "object",
        "properties": Value::from_iter(properties),
        "required": Value::from_iter(required.map(|variable| variable.name.as_str())),
        "additionalProperties": false,
    });
    let warn = |error: &_| {
        tracing::warn!(workflow, "the input schema is neither published nor enforced: {error}");
    };
    Schema::new(&schema).inspect_err(warn).ok().map(|_| schema)
}

impl Variable {
    fn is_required(&self) -> bool {
        self.required == Some(true) && self.default_value.is_none()
    }

    /// Its type, if JSON Schema has one of that name.
    fn get_type(&self) -> Option<&str> {
        const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "object", "array"];
        self.kind.as_deref().filter(|kind| TYPES.contains(kind))
    }
}

/// An id that cannot stand in a media type as it is, where case does not count, gives its digest.
fn input_mode(id: &str) -> String {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
    let fits = id.len() <= 100 && id.bytes().all(is_plain);
    let name = if fits { id.into() } else { blob_digest(id.as_bytes())[..16].to_owned() };
    format!("application/vnd.{name}.input.v1+json")
}

/// Makes these the card's skills, and publishes their schemas and no others.
pub(super) fn publish<'a>(
    skills: impl Iterator<Item = &'a Skill> + Clone,
    card: &mut AgentCard,
) -> Result<(), CardError> {
    card.skills = skills.clone().map(|skill| skill.descriptor.clone()).collect();
    let typed = skills.filter_map(|skill| Some((skill, skill.input.as_ref()?)));
    let (schemas, modes): (Vec<_>, Vec<_>) = typed
        .map(|(skill, (mode, schema))| {
            let schema = json!({"mediaType": mode, "schema": schema});
            (schema, json!({"skillId": skill.id(), "canonicalInputMode": mode}))
        })
        .unzip();
    let extensions = &mut card.capabilities.get_or_insert_default().extensions;
    extensions.retain(|extension| extension.uri != SCHEMAS_URI);
    if !schemas.is_empty() {
        let [schemas, modes] = [schemas, modes].map(|it| Json::new(&it).map_err(CardError::Json));
        extensions.push(AgentExtension {
            uri: SCHEMAS_URI.into(),
            description: "The schemas of the workflows' inputs.".into(),
            params: Some(Metadata::from([("schemas", schemas?), ("skills", modes?)])),
            ..AgentExtension::default()
        });
    }
    Ok(())
}
