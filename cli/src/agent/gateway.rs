//! `gateway`.

use std::io;
use std::path::PathBuf;

use a2a_forge_bridges::config::{self, ConfigError, Secret};
use a2a_forge_bridges::gateway::{Config, Gateway};

use super::serve;
use super::terminal::note;
use crate::failure::Failure;
use crate::input;

const KEY: &str = "OPENWOP_API_KEY";

const EXAMPLES: &str = "\
Examples:
  OPENWOP_API_KEY=... a2a-forge gateway --host http://127.0.0.1:3000 --workflow approval
  a2a-forge gateway --config gateway.toml --tokens tokens.txt --push";

/// Serves the workflows of an OpenWOP host as an A2A agent.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("source").args(["host", "config"]).required(true))]
#[group(skip)]
pub struct Arguments {
    /// The host's base URL. Its key is read from OPENWOP_API_KEY
    #[arg(long, value_name = "URL", requires = "workflow")]
    host: Option<String>,
    /// A workflow to serve as a skill. Repeat it for more
    #[arg(long, value_name = "ID")]
    workflow: Vec<String>,
    /// A TOML file with the host, the workflows and each principal's access, in place of --host
    #[arg(long, value_name = "FILE", conflicts_with_all = ["host", "workflow"])]
    config: Option<PathBuf>,
    /// The workflow for messages that select no skill
    #[arg(long, value_name = "ID")]
    default_skill: Option<String>,
    #[command(flatten)]
    serve: serve::Arguments,
}

impl Arguments {
    pub async fn run(self) -> Result<(), Failure> {
        let gateway = self.connect().await?;
        let mut server = gateway.server();
        if self.serve.store.is_none() {
            let store = gateway.default_store();
            server = server.store(store.map_err(Failure::usage)?);
        }
        let listening = gateway.mount(self.serve.bind(server).await?);
        note(&format!("the host speaks OpenWOP v{}", gateway.major().as_str()));
        serve::run(listening).await
    }

    async fn connect(&self) -> Result<Gateway, Failure> {
        let connect = async |config: Result<Config, ConfigError>| {
            let mut config = self.with_callers(config?)?;
            config.default_skill = self.default_skill.clone().or(config.default_skill);
            Gateway::connect(config).await
        };
        let Some(path) = &self.config else {
            let host = self.host.clone().unwrap_or_default();
            let config = Secret::from_env(KEY).map(|key| Config::new(host, key, &self.workflow));
            let names = [
                ("host.url", "--host"),
                ("host.key_env", KEY),
                ("workflows", "--workflow"),
                ("default_skill", "--default-skill"),
            ];
            return connect(config).await.map_err(|error| Failure::usage(error.renaming(&names)));
        };
        let text = io::read_to_string(input::open_text(path)?).map_err(input::unreadable(path))?;
        let connected = connect(config::parse(&text)).await;
        connected.map_err(|error| Failure::usage(error.in_file(input::name(path))))
    }

    fn with_callers(&self, config: Config) -> Result<Config, ConfigError> {
        match (config.principals.is_empty(), self.serve.authenticates()) {
            (true, true) => Ok(config.any_principal()),
            (false, false) => {
                let problem = "callers cannot be told apart: give --tokens FILE, or --issuer URL";
                Err(ConfigError::new("principals", problem))
            }
            _ => Ok(config),
        }
    }
}
