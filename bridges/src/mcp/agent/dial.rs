//! Reaching the MCP server, and finding out which revision it speaks.

use std::sync::OnceLock;
use std::time::Duration;

use a2a_forge::Secret;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tokio::process::Command;
use tokio::time::Instant;
use url::Url;

use super::call::Listener;
use crate::config::ConfigError;
use crate::mcp::{Error, config};
use crate::net::{http_client, root_cause};

/// After this rmcp gives up its probe, and sends the earlier handshake on the same connection.
const PROBE_TIME: Duration = Duration::from_secs(10);
/// All that a server's process inherits unasked, so that it gets none of the bridge's secrets.
const INHERITED: [&str; 16] = [
    "APPDATA",
    "HOME",
    "LANG",
    "LOCALAPPDATA",
    "LOGNAME",
    "PATH",
    "PATHEXT",
    "PROGRAMFILES",
    "SHELL",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TERM",
    "TMPDIR",
    "USER",
    "USERPROFILE",
];

pub(super) type Service = RunningService<RoleClient, Listener>;

pub(super) struct Dialer {
    pub target: Target,
    /// Spares later connections the probe.
    is_legacy: OnceLock<bool>,
}

pub(super) enum Target {
    Program { command: Vec<String>, env: Vec<String> },
    Web { url: Url, http: reqwest::Client },
}

impl Dialer {
    pub fn new(settings: &config::Server) -> Result<Self, Error> {
        let target = match &settings.url {
            Some(url) => Target::web(url)?,
            None => Target::program(settings)?,
        };
        Ok(Self { target, is_legacy: OnceLock::new() })
    }

    pub async fn connect(&self, token: Option<&Secret>) -> Result<Service, String> {
        let service = self.negotiate(token).await?;
        self.is_legacy.get_or_init(|| is_legacy(&service));
        Ok(service)
    }

    /// Whether arguments that are marked `x-mcp-header` must also go in headers.
    pub fn mirrors_arguments(&self, service: &Service) -> bool {
        matches!(self.target, Target::Web { .. }) && !is_legacy(service)
    }

    /// The cause of an error, without the URL's query, which may hold a secret.
    pub fn explain(&self, error: &dyn std::error::Error) -> String {
        match &self.target {
            Target::Web { url, .. } if let Some(query) = url.query() => {
                root_cause(error).replace(&format!("?{query}"), "")
            }
            _ => root_cause(error),
        }
    }

    async fn negotiate(&self, token: Option<&Secret>) -> Result<Service, String> {
        let connected = match self.is_legacy.get() {
            Some(true) => self.target.open(token, ClientLifecycleMode::Initialize).await?,
            _ => self.probe_revision(token).await?,
        };
        let advice = match self.target {
            Target::Web { .. } => {
                "check that `url` is its MCP endpoint, which often ends in /mcp, and takes the token"
            }
            Target::Program { .. } => "its program has exited or does not speak MCP",
        };
        connected.map_err(|error| {
            let cause = match &error {
                // Its own text is mostly the names of rmcp's types.
                ClientInitializeError::TransportError { error, .. } => self.explain(error),
                error => self.explain(error),
            };
            format!("{cause}; {advice}")
        })
    }

    /// Sends `server/discover`. If rmcp's own fallback on that connection fails, opens another.
    async fn probe_revision(
        &self,
        token: Option<&Secret>,
    ) -> Result<Result<Service, ClientInitializeError>, String> {
        let (start, preferred_versions) = (Instant::now(), vec![ProtocolVersion::V_2026_07_28]);
        let probe = ClientLifecycleMode::Auto {
            preferred_versions: preferred_versions.clone(),
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let mut connected = self.target.open(token, probe).await?;
        // A server that started slowly has accepted the probe, and so rejects `initialize`.
        // One that exited is not probed again: it may have crashed, and would hang without input.
        let has_responded = |error: &_| {
            use ClientInitializeError::{ConnectionClosed, TransportError};
            !matches!(error, ConnectionClosed(_) | TransportError { .. })
        };
        if connected.as_ref().is_err_and(has_responded) && start.elapsed() >= PROBE_TIME {
            let discover = ClientLifecycleMode::Discover { preferred_versions };
            connected = self.target.open(token, discover).await?;
        }
        match connected {
            Err(error) if self.should_retry_with_initialize(&error) => {
                self.target.open(token, ClientLifecycleMode::Initialize).await
            }
            connected => Ok(connected),
        }
    }

    fn should_retry_with_initialize(&self, error: &ClientInitializeError) -> bool {
        match error {
            // The server understands the probe, and supports only earlier revisions.
            ClientInitializeError::NoCompatibleProtocolVersion { .. } => true,
            // rmcp returns this for an error code of 2026-07-28, which rules out the fallback.
            ClientInitializeError::JsonRpcError(_) => false,
            // An unknown first request may make a process exit, or leave its session unusable.
            _ => matches!(self.target, Target::Program { .. }),
        }
    }
}

impl Target {
    fn program(settings: &config::Server) -> Result<Self, Error> {
        if let Some(name) = settings.env.iter().find(|name| std::env::var_os(name).is_none()) {
            // A value may be a secret, and is not quoted.
            let problem = match name.contains('=') {
                true => "expected only the names of variables, as in env = [\"API_KEY\"]".into(),
                false => format!("the environment variable {name} is not set"),
            };
            return Err(ConfigError::new("server.env", problem).into());
        }
        Ok(Self::Program { command: settings.command.clone(), env: settings.env.clone() })
    }

    fn web(url: &str) -> Result<Self, Error> {
        let is_web =
            |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none();
        let url = Url::parse(url).ok().filter(is_web).ok_or_else(|| {
            ConfigError::new("server.url", "expected an http or https URL with no password")
        })?;
        let http = http_client(&url).build().map_err(|error| Error::Server(error.to_string()))?;
        Ok(Self::Web { url, http })
    }

    /// The outer error is for a process that did not start.
    async fn open(
        &self,
        token: Option<&Secret>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Result<Service, ClientInitializeError>, String> {
        Ok(match self {
            Self::Web { url, http } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .max_concurrent_requests(1024);
                config.auth_header = token.map(|token| token.expose().into());
                let transport = StreamableHttpClientTransport::with_client(http.clone(), config);
                Listener::new().serve_with_lifecycle(transport, lifecycle).await
            }
            Self::Program { command, env } => {
                let child = TokioChildProcess::new(build_command(command, env)?)
                    .map_err(|error| format!("cannot start {:?}: {error}", command[0]))?;
                Listener::new().serve_with_lifecycle(child, lifecycle).await
            }
        })
    }
}

/// `variable_names` are inherited in addition to [`INHERITED`].
pub(super) fn build_command(
    words: &[String],
    variable_names: &[String],
) -> Result<Command, String> {
    let (program, arguments) = words.split_first().ok_or("`server.command` is empty")?;
    let names = INHERITED.into_iter().chain(variable_names.iter().map(String::as_str));
    let mut command = Command::new(program);
    command.args(arguments).env_clear().kill_on_drop(true);
    command.envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
    Ok(command)
}

/// Whether the server is of a revision before 2026-07-28.
pub(super) fn is_legacy(service: &Service) -> bool {
    service.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
}
