//! `mcp tools` and `mcp agent`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use a2a_forge_bridges::config::{ConfigError, Secret};
use a2a_forge_bridges::mcp::{self, Config, Credentials, ToolAgent, ToolServer, Tools};
use a2a_forge_runtime::Server;
use a2a_forge_runtime::auth::Caller;
use a2a_forge_runtime::server::{Store, termination};
use clap::{Args, Subcommand, value_parser};

use super::options::{API_KEY, HEADERS, TOKEN, read_headers};
use super::serve;
use super::terminal::print;
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::{input, output};

/// The user's token, to be exchanged, for a host that has no HTTP request to bring one in.
const SUBJECT_TOKEN: &str = "A2A_SUBJECT_TOKEN";
const STDIO: &str = "stdio";

/// Offers A2A agents as MCP tools, or an MCP server as an A2A agent.
#[derive(Args)]
#[command(after_help = "Examples:
  a2a-forge mcp tools http://127.0.0.1:8080
  a2a-forge mcp agent --config bridge.toml")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Offers each skill of some agents as an MCP tool.
    #[command(after_help = "Examples:
  A2A_TOKEN=... a2a-forge mcp tools https://agent.example
  a2a-forge mcp tools --listen 127.0.0.1:9000 --config bridge.toml")]
    Tools(ToolsArguments),
    /// Serves chosen tools of an MCP server as an agent, and any [[agent]] as tools at /mcp.
    #[command(after_help = "Examples:
  a2a-forge mcp agent --config bridge.toml
  a2a-forge mcp agent --config bridge.toml --listen 0.0.0.0:8080 --tokens tokens.txt")]
    Agent(AgentArguments),
}

#[derive(Args)]
#[command(
    mut_arg("listen", |it| it.default_value(STDIO).help("The host and port to serve /mcp on")),
    mut_arg("url", |it| it.help("The URL at which hosts reach the bridge, without /mcp")),
    mut_arg("legacy", |arg| arg.help("Call agents that offer only A2A 0.x, even with credentials")),
    mut_arg("bindings", |arg| arg.hide(true)),
    mut_arg("grpc_url", |arg| arg.hide(true)),
    mut_arg("push", |it| it.hide(true)),
    mut_arg("push_allow", |it| it.hide(true)),
)]
struct ToolsArguments {
    /// An agent's base URL, the URL of its card, or a card file
    #[arg(value_name = "URL", required_unless_present = "config")]
    agents: Vec<String>,
    /// A TOML file with agents, their credentials and the policy
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long a call waits, for a host without tasks, before it gives a handle [default: 25]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    wait: Option<u32>,
    /// How long a task may take before it is canceled [default: 86400]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    ttl: Option<u32>,
    #[command(flatten)]
    serve: serve::Arguments,
}

#[derive(Args)]
struct AgentArguments {
    /// A TOML file with the server and the skills
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The skill for messages that select none
    #[arg(long, value_name = "ID")]
    default_skill: Option<String>,
    /// Where the tasks of /mcp are kept [default: beside those of --store]
    #[arg(long, value_name = "STORE", env = "A2A_FORGE_TOOLS_STORE", hide_env_values = true)]
    tools_store: Option<String>,
    #[command(flatten)]
    serve: serve::Arguments,
}

impl Arguments {
    pub async fn run(self) -> Result<(), Failure> {
        match self.command {
            Command::Tools(arguments) => arguments.run().await,
            Command::Agent(arguments) => arguments.run().await,
        }
    }
}

impl ToolsArguments {
    async fn run(self) -> Result<(), Failure> {
        let config = self.config()?;
        if self.serve.listen == STDIO && self.serve.authenticates() {
            return Err(Failure::usage("--tokens and --issuer need --listen"));
        }
        let tools = Tools::connect(&config).await.map_err(blame(self.config.as_deref()))?;
        let server = Server::new(tools.clone());
        if self.serve.listen != STDIO {
            let listening = self.serve.bind(server).await?;
            let endpoint = listening.endpoint();
            let router = ToolServer::new(tools, endpoint)
                .and_then(|server| server.router(endpoint, self.serve.issuer.as_deref()))
                .map_err(blame(self.config.as_deref()))?;
            print(&format!("{}/mcp\n", listening.url().trim_end_matches('/')))?;
            serve::name_store(endpoint.store());
            return listening.with_router(|_| router).run().await.map_err(Failure::usage);
        }
        let endpoint = self.serve.configure(server).await?.build().map_err(Failure::usage)?;
        serve::name_store(endpoint.store());
        let caller = match secret(SUBJECT_TOKEN)? {
            Some(token) => Caller::anonymous().with_subject_token(token.expose()),
            None => Caller::anonymous(),
        };
        let server = ToolServer::new(tools, &endpoint).map_err(Failure::usage)?;
        let served = server.serve_stdio(caller, termination().map_err(Failure::usage)?).await;
        endpoint.shut_down().await;
        // A read of standard input cannot be canceled, and the runtime would wait for it.
        process::exit(served.map_or_else(|error| Failure::usage(error).print().into(), |()| 0))
    }

    fn config(&self) -> Result<Config, Failure> {
        let mut config = self.config.as_deref().map(read).transpose()?.unwrap_or_default();
        let headers =
            read_headers(&[])?.into_iter().map(|(name, value)| (name, Secret::new(value)));
        let credentials = Credentials {
            token: secret(TOKEN)?,
            api_key: secret(API_KEY)?,
            headers: headers.collect(),
        };
        for (variable, key, is_set) in [
            (TOKEN, "token_env", credentials.token.is_some()),
            (API_KEY, "api_key_env", credentials.api_key.is_some()),
            (HEADERS, "headers_env", !credentials.headers.is_empty()),
        ] {
            if is_set && self.agents.len() > 1 {
                return Err(Failure::usage(format!(
                    "{variable} would go to several agents: give each its `{key}` in --config"
                )));
            }
        }
        for url in &self.agents {
            config = config.with_agent(url, credentials.clone()).map_err(Failure::usage)?;
        }
        if self.serve.legacy {
            config = config.allow_legacy();
        }
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        config.wait = self.wait.map_or(config.wait, seconds);
        config.ttl = self.ttl.map_or(config.ttl, seconds);
        Ok(config)
    }
}

impl AgentArguments {
    async fn run(self) -> Result<(), Failure> {
        let mut config = read(&self.config)?;
        config.default_skill = self.default_skill.clone().or(config.default_skill);
        let agent = ToolAgent::connect(&config).await.map_err(blame(Some(&self.config)))?;
        let server = match self.serve.store {
            Some(_) => Server::new(agent),
            None => {
                let store = Store::named(agent.store_name()).map_err(Failure::usage)?;
                Server::new(agent).store(store)
            }
        };
        let listening = self.serve.bind(server).await?;
        if !config.has_agents() {
            return serve::run(listening).await;
        }
        let tools = Tools::connect(&config).await.map_err(blame(Some(&self.config)))?;
        let mut server = Server::new(tools.clone()).limits(*listening.endpoint().limits());
        if let Some(location) = self.tools_store()? {
            server = server.store(Store::open(&location).await.map_err(Failure::usage)?);
        }
        let endpoint = server.build().map_err(Failure::usage)?;
        let router = ToolServer::new(tools, &endpoint)
            .and_then(|server| server.router(listening.endpoint(), self.serve.issuer.as_deref()))
            .map_err(blame(Some(&self.config)))?;
        output::remark(
            Severity::Note,
            &format!("the tasks of /mcp are kept in {}", endpoint.store()),
        );
        let served = serve::run(listening.with_router(|agent| agent.merge(router))).await;
        endpoint.shut_down().await;
        served
    }

    /// A store serves one engine, and each direction has its own.
    fn tools_store(&self) -> Result<Option<String>, Failure> {
        match (self.tools_store.clone(), self.serve.store.as_deref()) {
            (None, Some("memory")) => Ok(Some("memory".into())),
            (Some(own), Some(other)) if own == other && own != "memory" => {
                Err(Failure::usage("--tools-store must be another than --store"))
            }
            (None, Some(file)) if file.starts_with("sqlite:") => Ok(Some(format!("{file}.tools"))),
            (None, Some(_)) => {
                Err(Failure::usage("give --tools-store, with another database or schema"))
            }
            (own, _) => Ok(own),
        }
    }
}

fn read(path: &Path) -> Result<Config, Failure> {
    let text = input::read_string(path)?;
    text.parse().map_err(|error: ConfigError| Failure::usage(error.in_file(input::name(path))))
}

fn secret(name: &str) -> Result<Option<Secret>, Failure> {
    let is_set = env::var_os(name).is_some_and(|value| !value.is_empty());
    is_set.then(|| Secret::from_env(name)).transpose().map_err(Failure::usage)
}

fn blame(file: Option<&Path>) -> impl Fn(mcp::Error) -> Failure {
    move |error| match (error, file) {
        (mcp::Error::Config(error), Some(file)) => Failure::usage(error.in_file(input::name(file))),
        (error, _) => Failure::usage(error),
    }
}
