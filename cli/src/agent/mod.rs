//! The commands that serve an agent or call one.

mod answer;
mod call;
mod chat;
mod demo;
mod files;
mod gateway;
mod mcp;
pub mod options;
mod question;
mod send;
mod serve;
mod terminal;
mod transcript;

use clap::Subcommand;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use self::options::ENVIRONMENT_HELP;
use crate::failure::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Prints an agent's card.
    #[command(after_help = format!("Examples:
  a2a-forge card http://127.0.0.1:8080
  a2a-forge card --verify keys.json https://agent.example/card.json
  A2A_TOKEN=... a2a-forge card --extended https://agent.example

{ENVIRONMENT_HELP}"))]
    Card(Box<call::Card>),
    /// Sends a message to an agent, and prints the answer as it comes.
    #[command(after_help = format!("Examples:
  a2a-forge send --skill countdown http://127.0.0.1:8080 3
  a2a-forge send --file invoice.pdf --save-files out https://agent.example 'Summarize it'
  A2A_TOKEN=... a2a-forge send --task ID https://agent.example 'Yes, book it'

{ENVIRONMENT_HELP}"))]
    Send(Box<send::Send>),
    /// Holds a conversation with an agent.
    #[command(after_help = format!("Examples:
  a2a-forge chat http://127.0.0.1:8080
  A2A_TOKEN=... a2a-forge chat --context ID https://agent.example

In the chat, /help lists the commands.

{ENVIRONMENT_HELP}"))]
    Chat(Box<chat::Chat>),
    /// Reads, lists, cancels or watches an agent's tasks.
    #[command(subcommand)]
    #[command(after_help = format!("Examples:
  a2a-forge task list http://127.0.0.1:8080
  A2A_TOKEN=... a2a-forge task watch https://agent.example ID

{ENVIRONMENT_HELP}"))]
    Task(Box<call::Task>),
    /// Serves an agent to try things on, with the skills echo, countdown and interview.
    #[command(after_help = "Examples:
  a2a-forge demo
  a2a-forge demo --listen 0.0.0.0:8080 --tokens tokens.txt")]
    Demo(Box<serve::Arguments>),
    Gateway(Box<gateway::Arguments>),
    Mcp(Box<mcp::Arguments>),
}

pub fn run(command: Command) -> Result<(), Failure> {
    // Standard output is for data, and for MCP.
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    // rmcp logs whole URLs, whose query may hold a secret.
    let shown =
        Targets::new().with_default(LevelFilter::WARN).with_target("rmcp", LevelFilter::OFF);
    logs.finish().with(shown).init();
    block_on(async {
        match command {
            Command::Card(card) => card.run().await,
            Command::Send(send) => send.run().await,
            Command::Chat(chat) => chat.run().await,
            Command::Task(task) => task.run().await,
            Command::Demo(arguments) => arguments.serve(demo::server()).await,
            Command::Gateway(arguments) => arguments.run().await,
            Command::Mcp(arguments) => arguments.run().await,
        }
    })
}

pub fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new();
    runtime.map_err(|cause| Failure::Usage(format!("cannot start: {cause}")))?.block_on(work)
}
