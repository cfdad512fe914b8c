//! The smallest agent. Its card is at <http://127.0.0.1:8080/.well-known/agent-card.json>.

use a2a_forge::Skill;
use a2a_forge_runtime::{Handler, ServeError, Server, Stop, TaskContext};

/// Greets someone by name.
#[derive(Skill)]
#[skill(tags = ["greeting"], example = "Ada")]
struct Hello;

impl Handler for Hello {
    async fn run(&self, name: String, _: &TaskContext) -> Result<String, Stop> {
        Ok(format!("Hello, {name}!"))
    }
}

#[tokio::main]
async fn main() -> Result<(), ServeError> {
    Server::new(Hello).serve("127.0.0.1:8080").await
}
