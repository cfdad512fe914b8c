//! A skill that uses an MCP tool inside. It needs no bridge, and callers never see the tool.
//!
//! Give it the command of a server that has a tool `search` with an argument `query`:
//! `cargo run -p a2a-forge-bridges --features mcp --example mcp_inside -- python docs_server.py`

use a2a_forge::Skill;
use a2a_forge_runtime::{Handler, Server, Stop, TaskContext};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};

/// Answers a question from the handbook.
#[derive(Skill)]
#[skill(tags = ["handbook"], example = "How many days of leave do I have?")]
struct Handbook(RunningService<RoleClient, ()>);

impl Handler for Handbook {
    async fn run(&self, question: String, _: &TaskContext) -> Result<String, Stop> {
        let arguments = [("query".into(), question.into())].into_iter().collect();
        let search = CallToolRequestParams::new("search").with_arguments(arguments);
        // A canceled task drops this call, which cancels the tool.
        let found = self.0.call_tool(search).await?;
        match found.content.iter().find_map(|block| block.as_text()) {
            Some(passage) if found.is_error != Some(true) => {
                Ok(format!("The handbook says: {}", passage.text))
            }
            _ => Err(Stop::fail("The handbook does not say.")),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut words = std::env::args_os().skip(1);
    let mut command = tokio::process::Command::new(words.next().ok_or("give a server's command")?);
    command.args(words);
    let tools = ().serve(TokioChildProcess::new(command)?).await?;
    Ok(Server::new(Handbook(tools)).serve("127.0.0.1:8080").await?)
}

#[cfg(test)]
mod tests {
    use a2a_forge_runtime::Client;
    use a2a_forge_runtime::server::Store;
    use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};
    use rmcp::service::RequestContext;
    use rmcp::{ErrorData, RoleServer, ServerHandler};

    use super::*;

    struct Index;

    impl ServerHandler for Index {
        async fn call_tool(
            &self,
            call: CallToolRequestParams,
            _: RequestContext<RoleServer>,
        ) -> Result<CallToolResponse, ErrorData> {
            let passage = format!("{} {}", call.name, call.arguments.unwrap()["query"]);
            Ok(CallToolResult::success(vec![ContentBlock::text(passage)]).into())
        }
    }

    #[tokio::test]
    async fn the_skill_answers_with_what_the_tool_finds() {
        let (near, far) = tokio::io::duplex(1024);
        let (tools, _server) = tokio::join!(().serve(near), Index.serve(far));
        let server = Server::new(Handbook(tools.unwrap())).store(Store::memory());
        let client = Client::in_process(server.router().unwrap()).await.unwrap();
        let answer = client.call::<Handbook>(&"leave".into()).await.unwrap();
        assert_eq!(answer, "The handbook says: search \"leave\"");
    }
}
