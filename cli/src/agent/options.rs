//! The options of every command that calls an agent, and the errors that they can fix.

use std::env;
use std::path::{Path, PathBuf};

use a2a_forge::openwop::version::Version;
use a2a_forge::skill::SKILL_ID_KEY;
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use a2a_forge_runtime::signing::{CardVerifier, VerifyError};
use a2a_forge_runtime::{Binding, ErrorCode};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::terminal::note;
use crate::failure::Failure;
use crate::input;

// Secrets come from the environment, since other users can read a command's arguments.
pub const TOKEN: &str = "A2A_TOKEN";
pub const API_KEY: &str = "A2A_API_KEY";
pub const HEADERS: &str = "A2A_HEADERS";

pub const ENVIRONMENT_HELP: &str = "Environment:
  A2A_TOKEN    A bearer token
  A2A_API_KEY  An API key, sent where the card's security scheme asks for it
  A2A_HEADERS  Headers as for --header, one on each line";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Connection")]
pub struct CallOptions {
    /// Call this URL in place of the one on the card
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Send this header with each request. For a secret, use A2A_HEADERS
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// Request this extension
    #[arg(long = "extension", value_name = "URI")]
    extensions: Vec<String>,
    /// Allow A2A 0.3 even with credentials, if the agent does not offer 1.0
    #[arg(long)]
    legacy: bool,
    /// Call by this binding, not by the first on the card
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = create_binding_parser())]
    binding: Option<Binding>,
    /// Another origin that the agent's card may point to, and that may get the credentials
    #[arg(long, value_name = "URL")]
    trust: Vec<String>,
    /// Reject a card that no key in this JWK set file has signed
    #[arg(long, value_name = "JWKS")]
    verify: Option<PathBuf>,
    /// Accept a signature that omits empty security values, as the official SDKs write it
    #[arg(long, requires = "verify")]
    accept_stripped: bool,
}

#[derive(Args)]
pub struct Agent {
    /// The agent's base URL, the URL of its card, or a card file
    pub url: String,
    #[command(flatten)]
    pub options: CallOptions,
}

impl Agent {
    pub async fn connect(&self) -> Result<Client, Failure> {
        self.options.connect(&self.url).await
    }
}

impl CallOptions {
    /// Without credentials, this also calls an agent that offers only A2A 0.x.
    pub async fn connect(&self, location: &str) -> Result<Client, Failure> {
        let builder = self.create_builder(location)?;
        let builder =
            if self.legacy { builder } else { builder.allow_legacy_without_credentials() };
        let client = builder.connect().await?;
        if client.version() == Version::V0_3 {
            note("the agent does not offer A2A 1.0, so it is called with A2A 0.3");
        }
        Ok(client)
    }

    /// For a card that was verified and then edited.
    pub fn without_verification(&self) -> Self {
        Self { verify: None, ..self.clone() }
    }

    /// `location` is a URL, or the path of a card file.
    pub fn create_builder(&self, location: &str) -> Result<ClientBuilder, Failure> {
        let mut builder = if is_url(location) {
            Client::builder(location)
        } else if location == "-" || Path::new(location).exists() {
            ClientBuilder::from_card(input::read_text(location.as_ref())?)
        } else {
            let cause =
                "expected a URL that starts with http:// or https://, or an existing card file";
            return Err(Failure::usage(cause));
        };
        builder = read_secret(TOKEN).into_iter().fold(builder, ClientBuilder::bearer);
        builder = read_secret(API_KEY).into_iter().fold(builder, ClientBuilder::api_key);
        for (name, value) in read_headers(&self.headers)? {
            builder = builder.header(name, value);
        }
        builder = self.endpoint.iter().fold(builder, ClientBuilder::endpoint);
        builder = self.extensions.iter().fold(builder, ClientBuilder::extension);
        builder = self.binding.into_iter().fold(builder, ClientBuilder::binding);
        builder = self.trust.iter().fold(builder, ClientBuilder::trust);
        if let Some(path) = &self.verify {
            let verifier =
                CardVerifier::from_jwks(input::read_text(path)?).map_err(Failure::usage)?;
            builder = builder.verify(if self.accept_stripped {
                verifier.accept_stripped()
            } else {
                verifier
            });
        }
        Ok(if self.legacy { builder.allow_legacy() } else { builder })
    }
}

pub fn is_url(location: &str) -> bool {
    location.contains("://")
}

/// The headers of the environment, then those of `arguments`.
pub fn read_headers(arguments: &[String]) -> Result<Vec<(String, String)>, Failure> {
    let from_environment = read_secret(HEADERS).unwrap_or_default();
    let lines = from_environment.lines().filter(|line| !line.trim().is_empty());
    let arguments = arguments.iter().map(|header| ("--header", header.as_str()));
    let parse = |(source, header): (&str, &str)| {
        // The error does not quote the header, which may be a secret.
        let (name, value) = (header.split_once(':'))
            .ok_or_else(|| Failure::Usage(format!("{source} expects 'NAME: VALUE'")))?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    };
    lines.map(|line| (HEADERS, line)).chain(arguments).map(parse).collect()
}

fn read_secret(variable: &str) -> Option<String> {
    let value = env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn create_binding_parser() -> impl TypedValueParser<Value = Binding> {
    PossibleValuesParser::new(Binding::AVAILABLE.iter().map(|binding| binding.name()))
        .try_map(|name| Binding::from_name(&name).ok_or("no such binding"))
}

/// Names the option that fixes the error, where the library's message names a method.
fn describe_error(error: &ClientError) -> String {
    match error {
        ClientError::Version(version) if version.is_downgrade => {
            format!("{version}; with credentials or --as openwop, only --legacy allows it")
        }
        ClientError::Untrusted { origin, .. } => {
            format!("{error}; --trust {origin} allows it, and --endpoint URL calls another URL")
        }
        ClientError::Connect { .. } => {
            format!("{error}; if the card names that address wrongly, --endpoint URL replaces it")
        }
        ClientError::InterfaceUrl { .. } => format!("{error}; --endpoint URL replaces it"),
        ClientError::Signature(VerifyError::Stripped) => {
            error.to_string().replace("`accept_stripped`", "--accept-stripped")
        }
        ClientError::Agent(cause) if cause.code() == ErrorCode::Unauthenticated => {
            format!("{error}; put a valid token in {TOKEN}, or an API key in {API_KEY}")
        }
        ClientError::Agent(cause)
            if cause
                .violations()
                .iter()
                .any(|violation| violation.field.ends_with(SKILL_ID_KEY)) =>
        {
            format!("{error}; --skill ID names one")
        }
        _ if error.kind() == Some(a2a_forge::v1::ErrorKind::ExtensionSupportRequired) => {
            format!("{error}; --extension URI requests one")
        }
        _ => error.to_string(),
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        let text = describe_error(&error);
        match error {
            ClientError::Setting(_) | ClientError::Interrupted { .. } => Self::Usage(text),
            _ if error.is_transient() => Self::Usage(text),
            _ => Self::Invalid(text),
        }
    }
}
