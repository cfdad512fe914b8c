//! Checks that a running agent behaves as its card declares.
//!
//! Each probe asks for a task that does not exist, so it reaches the operation and changes nothing.

use std::time::Duration;

use a2a_forge::skill::SKILL_ID_KEY;
use a2a_forge::v1::security_scheme::Scheme;
use a2a_forge::v1::{
    AgentCard, ErrorKind, GetTaskPushNotificationConfigRequest, Message, TaskState, rpc,
};
use a2a_forge::{Id, Step};
use a2a_forge_runtime::ErrorCode;
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};

use crate::agent::options::CallOptions;
use crate::diagnostic::{Diagnostic, Severity};
use crate::failure::Failure;

/// A card cannot make the command contact more addresses than this.
const MAX_INTERFACES: usize = 16;
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const INVALID_CREDENTIAL: &str = "invalid-credential-from-a2a-forge-check";

#[derive(clap::Args)]
#[command(next_help_heading = "Options for a URL")]
pub struct LiveOptions {
    /// Also send this message over each interface, which makes the agent do work
    #[arg(long, value_name = "TEXT")]
    pub send: Option<String>,
    /// The skill that the message is for
    #[arg(long, value_name = "ID", requires = "send")]
    skill: Option<String>,
    #[command(flatten)]
    pub call: CallOptions,
}

pub fn create_builder(options: &CallOptions, url: &str) -> Result<ClientBuilder, Failure> {
    Ok(options.create_builder(url)?.timeout(PROBE_TIMEOUT).retries(0))
}

/// Probes each interface of the card in `json`. Returns one line for each that says what was confirmed.
pub async fn check_agent(
    url: &str,
    json: &[u8],
    options: &LiveOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<String>, Failure> {
    let Ok(card) = &AgentCard::from_json(json) else { return Ok(Vec::new()) };
    let verified = create_builder(&options.call, url)?.with_card(json).card().await;
    if let Err(error @ ClientError::Signature(_)) = verified {
        diagnostics.push(Diagnostic::at_member("signatures", Failure::from(error)));
        return Ok(Vec::new());
    }
    let mut lines = Vec::new();
    for (index, interface) in card.supported_interfaces.iter().enumerate() {
        let mut probe = Probe { url, card, options, index, diagnostics, confirmed: Vec::new() };
        if index == MAX_INTERFACES {
            probe.report(
                Severity::Warning,
                format!("not checked: only the first {index} interfaces are"),
            );
            break;
        }
        probe.check_interface().await?;
        if !probe.confirmed.is_empty() {
            let (binding, version) = (&interface.protocol_binding, &interface.protocol_version);
            lines.push(format!("{binding} {version}: {}", probe.confirmed.join(", ")));
        }
    }
    Ok(lines)
}

/// What the response to a request for a missing task shows.
enum Access {
    Granted,
    Denied,
    Failed(ClientError),
}

impl Access {
    fn from_result<T>(result: Result<T, ClientError>) -> Self {
        let Err(error) = result else { return Self::Granted };
        match &error {
            ClientError::Agent(agent_error) => match agent_error.code() {
                ErrorCode::Protocol(ErrorKind::TaskNotFound) => Self::Granted,
                ErrorCode::Unauthenticated | ErrorCode::PermissionDenied => Self::Denied,
                _ => Self::Failed(error),
            },
            _ => Self::Failed(error),
        }
    }
}

struct Probe<'a> {
    url: &'a str,
    card: &'a AgentCard,
    options: &'a LiveOptions,
    index: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
    confirmed: Vec<&'static str>,
}

impl Probe<'_> {
    fn report(&mut self, severity: Severity, message: impl std::fmt::Display) {
        let path = [Step::Key("supportedInterfaces".into()), Step::Index(self.index)];
        self.diagnostics.push(Diagnostic::new(severity, path.into_iter().collect(), message));
    }

    /// Builds a client for this interface alone. The client's rules on origins still apply.
    fn create_builder(&self) -> Result<ClientBuilder, Failure> {
        let card = AgentCard {
            supported_interfaces: vec![self.card.supported_interfaces[self.index].clone()],
            capabilities: self.card.capabilities.clone(),
            security_schemes: self.card.security_schemes.clone(),
            security_requirements: self.card.security_requirements.clone(),
            ..AgentCard::default()
        };
        let builder = create_builder(&self.options.call.without_verification(), self.url)?
            .with_card(card.to_json());
        let extensions = card.capabilities.into_iter().flat_map(|all| all.extensions);
        let required = extensions.filter(|extension| extension.required);
        Ok(required.fold(builder, |builder, extension| builder.extension(extension.uri)))
    }

    fn create_anonymous_builder(&self) -> Result<ClientBuilder, Failure> {
        Ok(self.create_builder()?.without_credentials().allow_legacy())
    }

    async fn check_interface(&mut self) -> Result<(), Failure> {
        let anonymous = match self.create_anonymous_builder()?.connect().await {
            Ok(client) => client,
            Err(ClientError::NoInterface(_) | ClientError::Version(_)) => {
                self.report(
                    Severity::Warning,
                    "not checked: its binding or version is not selected or not supported",
                );
                return Ok(());
            }
            Err(error) => {
                self.report(Severity::Error, Failure::from(error));
                return Ok(());
            }
        };
        let requirements = &self.card.security_requirements;
        let is_protected =
            !requirements.is_empty() && requirements.iter().all(|one| !one.schemes.is_empty());
        let is_open = match probe_access(&anonymous).await {
            Access::Granted => true,
            Access::Denied => false,
            Access::Failed(error) => {
                self.report_failure(&error);
                return Ok(());
            }
        };
        self.confirmed.push("responds");
        match (is_protected, is_open) {
            (true, true) => self.report(
                Severity::Error,
                "the card requires authentication, but GetTask works without credentials",
            ),
            (true, false) => self.check_invalid_credentials().await?,
            (false, true) => {}
            (false, false) => self
                .report(Severity::Error, "GetTask requires authentication, but the card does not"),
        }
        let has_extended_card =
            self.card.capabilities.as_ref().and_then(|all| all.extended_agent_card) == Some(true);
        if has_extended_card && anonymous.extended_card().await.is_ok() {
            self.report(Severity::Error, "the extended card is served without authentication");
        }
        if is_protected
            && let Some(message) = self.build_message()
            && anonymous.follow(message).await.is_ok()
        {
            self.report(
                Severity::Error,
                "the card requires authentication, but a message is accepted without credentials",
            );
        }

        let authenticated = self.connect_with_credentials().await?;
        let is_authenticated = authenticated.is_some();
        match authenticated.or(is_open.then_some(anonymous)) {
            Some(client) => {
                self.check_capabilities(&client, is_authenticated).await;
                self.check_message(&client).await;
            }
            None if self.create_builder()?.has_credentials() => {}
            None => self.report_unchecked("it needs credentials; set A2A_TOKEN or A2A_API_KEY"),
        }
        Ok(())
    }

    fn report_unchecked(&mut self, reason: impl std::fmt::Display) {
        // A message that was requested and not sent must not pass in silence.
        let severity =
            if self.options.send.is_some() { Severity::Error } else { Severity::Warning };
        self.report(severity, format!("not fully checked: {reason}"));
    }

    fn report_failure(&mut self, error: &ClientError) {
        let summary = match error.kind() {
            Some(ErrorKind::VersionNotSupported) => {
                "the agent rejects the declared protocol version"
            }
            Some(ErrorKind::MethodNotFound) => {
                "the agent lacks GetTask of the declared protocol version"
            }
            _ => "GetTask for a missing task failed, and not with TaskNotFoundError",
        };
        self.report(Severity::Error, format!("{summary}: {error}"));
    }

    /// Returns `None` if the user gave no credentials, or if they cannot be used here.
    async fn connect_with_credentials(&mut self) -> Result<Option<Client>, Failure> {
        let builder = self.create_builder()?;
        if !builder.has_credentials() {
            return Ok(None);
        }
        match builder.connect().await {
            Ok(client) => match probe_access(&client).await {
                Access::Granted => return Ok(Some(client)),
                Access::Denied => {
                    self.report(Severity::Error, "the agent rejects the given credentials")
                }
                Access::Failed(error) => self.report_failure(&error),
            },
            Err(error) => self.report_unchecked(Failure::from(error)),
        }
        Ok(None)
    }

    /// An agent that only tests whether a credential is present enforces nothing.
    async fn check_invalid_credentials(&mut self) -> Result<(), Failure> {
        let mut builders = [None, None];
        for scheme in
            self.card.security_schemes.values().filter_map(|scheme| scheme.scheme.as_ref())
        {
            match scheme {
                Scheme::ApiKeySecurityScheme(_) if builders[0].is_none() => {
                    builders[0] =
                        Some(self.create_anonymous_builder()?.api_key(INVALID_CREDENTIAL));
                }
                Scheme::ApiKeySecurityScheme(_) | Scheme::MtlsSecurityScheme(_) => {}
                _ if builders[1].is_none() => {
                    builders[1] = Some(self.create_anonymous_builder()?.bearer(INVALID_CREDENTIAL));
                }
                _ => {}
            }
        }
        for builder in builders.into_iter().flatten() {
            // The client sends no credential, valid or not, to an origin that is not trusted.
            if let Ok(client) = builder.connect().await
                && matches!(probe_access(&client).await, Access::Granted)
            {
                self.report(Severity::Error, "the agent accepts an invalid credential");
                return Ok(());
            }
        }
        self.confirmed.push("authentication enforced");
        Ok(())
    }

    async fn check_capabilities(&mut self, client: &Client, is_authenticated: bool) {
        let Some(capabilities) = &self.card.capabilities else { return };
        if capabilities.streaming == Some(true) {
            let access = Access::from_result(client.subscribe(Id::random()).await);
            self.record_capability("streaming", "SubscribeToTask", access);
        }
        if capabilities.push_notifications == Some(true) {
            let request = GetTaskPushNotificationConfigRequest {
                task_id: Id::random(),
                id: Id::random(),
                ..Default::default()
            };
            let access = Access::from_result(
                client.invoke::<rpc::GetTaskPushNotificationConfig>(request).await,
            );
            self.record_capability("pushNotifications", "GetTaskPushNotificationConfig", access);
        }
        if capabilities.extended_agent_card == Some(true) {
            match Access::from_result(client.extended_card().await) {
                Access::Granted if !is_authenticated => {}
                access => {
                    self.record_capability("extendedAgentCard", "GetExtendedAgentCard", access)
                }
            }
        }
    }

    fn record_capability(&mut self, capability: &'static str, operation: &str, access: Access) {
        match access {
            Access::Granted => self.confirmed.push(capability),
            Access::Denied => self.report(
                Severity::Warning,
                format!("{capability} is not checked: {operation} needs other credentials"),
            ),
            Access::Failed(error) => self.report(
                Severity::Error,
                format!("the card declares {capability}, but {operation} fails: {error}"),
            ),
        }
    }

    fn build_message(&self) -> Option<Message> {
        let message = Message::user(self.options.send.clone()?);
        Some(match &self.options.skill {
            Some(skill) => message.with_metadata(SKILL_ID_KEY, skill.as_str()),
            None => message,
        })
    }

    async fn check_message(&mut self, client: &Client) {
        let Some(message) = self.build_message() else { return };
        let outcome = tokio::time::timeout(SEND_TIMEOUT, async {
            client.follow(message).await?.finish().await
        });
        match outcome.await.unwrap_or(Err(ClientError::Timeout(SEND_TIMEOUT))) {
            Ok(task)
                if matches!(
                    task.state(),
                    TaskState::Failed | TaskState::Rejected | TaskState::Canceled
                ) =>
            {
                self.report(Severity::Error, ClientError::Unfinished(task.into()));
            }
            Ok(_) => self.confirmed.push("message accepted"),
            Err(error) => self.report(Severity::Error, format!("the message failed: {error}")),
        }
    }
}

async fn probe_access(client: &Client) -> Access {
    match client.get_task(Id::random()).await {
        Ok(_) => Access::Failed(ClientError::InvalidReply("it reports success".into())),
        result => Access::from_result(result),
    }
}
