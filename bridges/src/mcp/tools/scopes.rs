//! Finds the scopes that an HTTP request lacks, before rmcp commits to the status 200.

use a2a_forge_runtime::auth::Caller;
use serde_json::Value;

use super::catalog::CONTINUE;
use super::desk::get_task_by_handle;
use super::server::ToolServer;

impl ToolServer {
    /// Whether `caller` may use every agent, so that its requests need no inspection.
    pub(super) fn allows_all_agents(&self, caller: &Caller) -> bool {
        self.tools.config.agents.iter().all(|agent| agent.allows_caller(caller))
    }

    /// Returns all scopes of the tool or task that `body` addresses, if `caller` lacks any.
    ///
    /// The task of another principal is not found, so the response does not reveal that it exists.
    pub(super) async fn check_scopes(&self, caller: &Caller, body: &[u8]) -> Option<Vec<String>> {
        let request: Value = serde_json::from_slice(body).ok()?;
        let params = &request["params"];
        let find_by_handle = async |handle: &Value| {
            let engine = self.engine.as_caller(caller.clone());
            let task = get_task_by_handle(&engine, handle.as_str()?).await.ok()?;
            self.tools.find_agent_settings(&task)
        };
        let settings = match (request["method"].as_str()?, params["name"].as_str()) {
            ("tools/call", Some(CONTINUE)) => {
                find_by_handle(&params["arguments"]["handle"]).await?
            }
            ("tools/call", Some(name)) => self.tools.get_tool(name)?.agent.settings.clone(),
            ("tasks/get" | "tasks/update" | "tasks/cancel", _) => {
                find_by_handle(&params["taskId"]).await?
            }
            _ => return None,
        };
        (!settings.allows_caller(caller)).then_some(settings.scopes)
    }
}
