//! The compiled schemas of a tool, and the input schema of a skill with several tools.

use a2a_forge::skill::Schema;
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use crate::mcp::schema::nested;

/// A tool of the server. A schema that does not compile is `None`: it is not published, and the
/// server alone validates that payload.
pub(super) struct CompiledTool {
    pub definition: Tool,
    pub input: Option<Schema>,
    pub output: Option<Schema>,
}

impl CompiledTool {
    pub fn new(definition: Tool) -> Self {
        let compile = |member: &str, source: &JsonObject| {
            let warn = |error: &_| {
                let tool = &*definition.name;
                tracing::warn!(tool, "`{member}` is neither published nor enforced: {error}");
            };
            Schema::new(&source.clone().into()).inspect_err(warn).ok()
        };
        let input = compile("inputSchema", &definition.input_schema);
        let output =
            definition.output_schema.as_ref().and_then(|source| compile("outputSchema", source));
        Self { definition, input, output }
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    fn get_input_schema(&self) -> Value {
        self.input.as_ref().map_or_else(any_object, |schema| schema.as_value().clone())
    }
}

fn any_object() -> Value {
    json!({"type": "object"})
}

/// Returns the schema that the card publishes for a skill with `tools`. It always compiles.
pub(super) fn build_input_schema(tools: &[CompiledTool]) -> Value {
    if let [tool] = tools {
        return tool.get_input_schema();
    }
    // Only a root can name a dialect. Draft 4 has no `const`.
    let get_dialect = |tool: &CompiledTool| tool.definition.input_schema.get("$schema").cloned();
    let dialect = tools.first().and_then(get_dialect).filter(|uri| {
        let is_shared = tools.iter().all(|tool| get_dialect(tool).as_ref() == Some(uri));
        is_shared && uri.as_str().is_some_and(|uri| !uri.contains("draft-04"))
    });
    let build_union = |members: Vec<(&CompiledTool, Value)>| {
        let choices = members.into_iter().enumerate().map(|(index, (tool, schema))| {
            let arguments = nested(schema, &format!("/oneOf/{index}/properties/arguments"));
            json!({
                "type": "object",
                "description": tool.definition.description.as_deref().unwrap_or_default(),
                "properties": {"tool": {"type": "string", "const": tool.name()}, "arguments": arguments},
                "required": ["tool", "arguments"],
                "additionalProperties": false,
            })
        });
        let mut union = json!({"oneOf": Vec::from_iter(choices)});
        if let Some(dialect) = &dialect {
            union["$schema"] = dialect.clone();
        }
        Some(union).filter(|union| Schema::new(union).is_ok())
    };
    // A schema may not compile once it is embedded. `Skill::build_call` enforces it regardless.
    let embed = |tool| {
        let schema = CompiledTool::get_input_schema(tool);
        (tool, build_union(vec![(tool, schema.clone())]).map_or_else(any_object, |_| schema))
    };
    build_union(tools.iter().map(embed).collect())
        .or_else(|| build_union(tools.iter().map(|tool| (tool, any_object())).collect()))
        .unwrap_or_else(any_object)
}
