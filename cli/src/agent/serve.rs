//! What every command that serves an agent takes and does.

use std::path::{Path, PathBuf};
use std::time::Duration;

use a2a_forge_runtime::Binding;
use a2a_forge_runtime::auth::{Bearer, Jwt, Tokens};
use a2a_forge_runtime::server::{Limits, Listening, Push, ServeError, Server, Store};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::terminal::print;
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::{input, output};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Args)]
pub struct Arguments {
    /// The host and port to serve on. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,
    /// The URL at which callers reach the agent, as behind a proxy
    #[arg(long)]
    pub url: Option<String>,
    #[command(flatten)]
    bindings: BindingArguments,
    /// Also serve callers of A2A 0.3, over JSON-RPC
    #[arg(long)]
    pub legacy: bool,
    /// Where tasks are kept: memory, sqlite:PATH or postgres://... [default: a SQLite file in your state folder]
    #[arg(long, env = "A2A_FORGE_STORE", hide_env_values = true)]
    pub store: Option<String>,
    /// How long a finished task is kept
    #[arg(long, value_name = "DAYS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    retention: u32,
    /// Ask callers for a bearer token from this file, whose lines are `PRINCIPAL TOKEN [scopes=A,B]`
    #[arg(long, value_name = "FILE")]
    pub tokens: Option<PathBuf>,
    /// Ask callers for a JWT from this OpenID Connect issuer
    #[arg(long, value_name = "URL", requires = "audience", conflicts_with = "tokens")]
    pub issuer: Option<String>,
    /// The audience that such a JWT must name
    #[arg(long, value_name = "NAME", requires = "issuer")]
    audience: Option<String>,
    /// Serve an address other than loopback without tokens
    #[arg(long, conflicts_with_all = ["tokens", "issuer"])]
    anonymous: bool,
    /// Send push notifications, over https to public addresses
    #[arg(long)]
    push: bool,
    /// Send push notifications, also to this origin, such as http://127.0.0.1:9000. The port may be *
    #[arg(long, value_name = "ORIGIN")]
    push_allow: Vec<String>,
}

#[derive(Args)]
struct BindingArguments {
    /// The bindings to serve and list on the card, of jsonrpc, http+json and grpc [default: all, with grpc listed only under TLS]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_binding)]
    bindings: Vec<Binding>,
    /// The address at which the card lists gRPC, such as agent.example:443
    #[arg(long, value_name = "ADDR", value_parser = NonEmptyStringValueParser::new())]
    grpc_url: Option<String>,
}

impl BindingArguments {
    fn configure(&self, mut server: Server) -> Result<Server, Failure> {
        if !self.bindings.is_empty() {
            if self.grpc_url.is_some() && !self.bindings.contains(&Binding::Grpc) {
                return Err(Failure::usage("--grpc-url needs grpc in --bindings"));
            }
            server = server.bindings(self.bindings.iter().copied());
        }
        Ok(self.grpc_url.iter().fold(server, Server::grpc_url))
    }
}

impl Arguments {
    pub async fn serve(self, server: Server) -> Result<(), Failure> {
        run(self.bind(server).await?).await
    }

    pub fn authenticates(&self) -> bool {
        self.tokens.is_some() || self.issuer.is_some()
    }

    /// Applies the arguments, and opens the store.
    pub async fn configure(&self, mut server: Server) -> Result<Server, Failure> {
        server = server.limits(Limits { retention: DAY * self.retention, ..Limits::default() });
        if let Some(url) = &self.url {
            server = server.url(url);
        }
        server = self.bindings.configure(server)?.legacy(self.legacy);
        if let Some(path) = &self.tokens {
            server = server.auth(Bearer::new(read_tokens(path)?));
        }
        if let (Some(issuer), Some(audience)) = (&self.issuer, &self.audience) {
            let jwt = Jwt::discover(issuer, audience).await;
            server = server.auth(jwt.map_err(Failure::usage)?);
        }
        if self.anonymous {
            server = server.anonymous();
        }
        if self.push || !self.push_allow.is_empty() {
            server = server.push(self.push_allow.iter().fold(Push::new(), Push::allow));
        }
        if let Some(location) = &self.store {
            let store = Store::open(location).await;
            server = server.store(store.map_err(Failure::usage)?);
        }
        Ok(server)
    }

    /// Applies the arguments, and opens the store and the socket.
    pub async fn bind(&self, server: Server) -> Result<Listening, Failure> {
        self.configure(server).await?.bind(&self.listen).await.map_err(|error| {
            Failure::Usage(match error {
                ServeError::Bind(_) if !self.listen.contains(':') => {
                    format!(
                        "cannot listen on {}: give HOST:PORT, as in 127.0.0.1:8080",
                        self.listen
                    )
                }
                ServeError::Bind(cause) => format!("cannot listen on {}: {cause}", self.listen),
                ServeError::Unprotected(address) => {
                    format!(
                        "{address} is not a loopback address: give --tokens FILE or --anonymous"
                    )
                }
                other => other.to_string(),
            })
        })
    }
}

/// Prints the URL and names the store, and then serves until a signal.
pub async fn run(listening: Listening) -> Result<(), Failure> {
    print(&format!("{}\n", listening.url()))?;
    name_store(listening.endpoint().store());
    listening.run().await.map_err(Failure::usage)
}

pub fn name_store(store: &Store) {
    output::remark(Severity::Note, &format!("tasks are kept in {store}"));
}

fn parse_binding(name: &str) -> Result<Binding, String> {
    Binding::from_name(name.trim()).ok_or_else(|| {
        let names: Vec<_> = Binding::AVAILABLE.iter().map(|binding| binding.name()).collect();
        format!("expected one of {}", names.join(", ").to_lowercase())
    })
}

fn read_tokens(path: &Path) -> Result<Tokens, Failure> {
    let text = input::read_string(path)?;
    text.parse().map_err(|cause| Failure::Usage(format!("{}: {cause}", input::name(path))))
}
