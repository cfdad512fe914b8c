//! The tools of an MCP server, and the reason for each that the bridge cannot call.

use std::collections::HashMap;

use rmcp::ServiceError;
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::dial::Service;

/// Bounds the memory for a server whose cursors form a cycle.
pub(super) const MAX_PAGES: usize = 1_000;

/// One `tools/list` result. Its tools are parsed separately, so that one cannot hide the others.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    pub tools: Vec<Value>,
    pub next_cursor: Option<String>,
}

#[derive(Default)]
pub(super) struct ToolList {
    tools: Vec<Tool>,
    /// The reason, by tool name.
    unusable: HashMap<String, String>,
}

impl ToolList {
    pub async fn fetch(service: &Service) -> Result<Self, ServiceError> {
        let (mut list, mut cursor) = (Self::default(), None);
        for _ in 0..MAX_PAGES {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
            let page: Page = serde_json::from_value(json!(service.send_request(request).await?))
                .map_err(|_| ServiceError::UnexpectedResponse)?;
            page.tools.into_iter().for_each(|definition| list.add_tool(definition));
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            if cursor.is_none() {
                return Ok(list);
            }
        }
        Err(ServiceError::UnexpectedResponse)
    }

    fn add_tool(&mut self, mut definition: Value) {
        // rmcp accepts only objects as schemas. The wrapper leaves any other value to the validator.
        if let Some(members) = definition.as_object_mut() {
            members.entry("inputSchema").or_insert(Value::Null);
            members.retain(|name, value| name == "inputSchema" || !value.is_null());
            for (name, schema) in members {
                if matches!(name.as_str(), "inputSchema" | "outputSchema") && !schema.is_object() {
                    *schema = json!({"allOf": [schema]});
                }
            }
        }
        match serde_path_to_error::deserialize(&definition) {
            Ok(tool) => self.tools.push(tool),
            Err(error) => {
                self.reject_tool(&definition, format!("has an invalid definition: {error}"))
            }
        }
    }

    pub fn reject_tool(&mut self, definition: &Value, reason: String) {
        self.unusable.extend(definition["name"].as_str().map(|name| (name.to_owned(), reason)));
    }

    pub fn get_tool(&self, name: &str) -> Result<&Tool, String> {
        if let Some(reason) = self.unusable.get(name) {
            return Err(format!("the tool {name:?} {reason}"));
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        tool.ok_or_else(|| format!("there is no tool {name:?}; {}", self.describe_names()))
    }

    pub fn describe_names(&self) -> String {
        let names = self.tools.iter().map(|tool| &*tool.name);
        let usable = Vec::from_iter(names.filter(|name| !self.unusable.contains_key(*name)));
        format!("the server has {usable:?}")
    }
}
