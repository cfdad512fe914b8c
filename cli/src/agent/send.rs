//! `send`.

use std::path::PathBuf;

use a2a_forge::openwop::Major;
use a2a_forge::openwop::client::{Relay, run_id_for};
use a2a_forge::openwop::types::RunStatus;
use a2a_forge::skill::SKILL_ID_KEY;
use a2a_forge::v1::{ErrorKind, Message, Part};
use a2a_forge_bridges::gateway::{Invocation, InvokeError};
use a2a_forge_runtime::client::ClientError;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::files::{FileSaver, read_file_part};
use super::options::Agent;
use super::transcript::{Mode, Transcript};
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::translate::Blobs;
use crate::{input, output};

/// Where a message goes within an agent.
#[derive(Args)]
pub struct Addressing {
    /// The skill that the message is for
    #[arg(long, value_name = "ID")]
    pub skill: Option<String>,
    /// The waiting task that the message answers
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub task: Option<String>,
    /// The conversation that the message continues
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub context: Option<String>,
}

impl Addressing {
    pub fn create_message(&self, parts: Vec<Part>) -> Message {
        let message = Message { parts, ..Message::user("") }
            .with_task_id(self.task.as_deref().unwrap_or_default())
            .with_context_id(self.context.as_deref().unwrap_or_default());
        match &self.skill {
            Some(skill) => message.with_metadata(SKILL_ID_KEY, skill.as_str()),
            None => message,
        }
    }
}

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    addressing: Addressing,
    /// Send TEXT, which is JSON, as a data part: the input of a typed skill
    #[arg(long, requires = "text")]
    data: bool,
    /// Attach this file, of up to 64 MiB
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Save the files of the answer in this directory
    #[arg(long, value_name = "DIR", conflicts_with = "protocol")]
    save_files: Option<PathBuf>,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
    /// Print the task as the events of an OpenWOP run, one a line
    #[arg(long = "as", value_name = "PROTOCOL", value_parser = ["openwop"], conflicts_with = "json")]
    protocol: Option<String>,
    /// The major version of OpenWOP to write [default: 2]
    #[arg(long, value_name = "1|2", requires = "protocol")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=2))]
    openwop: Option<u8>,
    /// Save the files of the run's outputs in this directory, each under its SHA-256
    #[arg(long, value_name = "DIR", requires = "protocol")]
    blobs: Option<PathBuf>,
    #[command(flatten)]
    agent: Agent,
    /// The message's text, or - for standard input
    #[arg(required_unless_present = "files", help_heading = None)]
    text: Option<String>,
}

impl Send {
    pub async fn run(self) -> Result<(), Failure> {
        let message = self.addressing.create_message(self.read_parts()?);
        if self.protocol.is_some() {
            let major = if self.openwop == Some(1) { Major::V1 } else { Major::V2 };
            return print_run_events(&self.agent, message, major, Blobs::new(self.blobs)).await;
        }
        let saver = self.save_files.map(FileSaver::create).transpose()?;
        let sent = self.agent.connect().await?.follow(message).await;
        let mut follower = sent.map_err(|error| {
            match !self.data && self.files.is_empty() && may_need_data(&error) {
                true => Failure::Invalid(format!("{error}; --data sends JSON as data")),
                false => error.into(),
            }
        })?;
        let mode = if self.json { Mode::Json } else { Mode::Send };
        Transcript::new(mode, saver).follow(&mut follower).await
    }

    fn read_parts(&self) -> Result<Vec<Part>, Failure> {
        let stdin_count = self.files.iter().filter(|path| *path == "-").count()
            + usize::from(self.text.as_deref() == Some("-"))
            + usize::from(self.agent.url == "-");
        if stdin_count > 1 {
            return Err(Failure::usage("only one of URL, TEXT and --file can be standard input"));
        }
        let text = match self.text.as_deref() {
            Some("-") => input::read_string("-".as_ref())?,
            text => text.unwrap_or_default().to_owned(),
        };
        let mut parts = match self.data {
            true => vec![parse_data_part("--data", &text)?],
            false if text.is_empty() && !self.files.is_empty() => Vec::new(),
            false => vec![text.into()],
        };
        for path in &self.files {
            parts.push(read_file_part(path)?);
        }
        Ok(parts)
    }
}

pub fn parse_data_part(option: &str, json: &str) -> Result<Part, Failure> {
    let data = json.parse::<a2a_forge::Json>();
    data.map(Part::from).map_err(|cause| Failure::Invalid(format!("{option} needs JSON: {cause}")))
}

pub fn may_need_data(error: &ClientError) -> bool {
    let ClientError::Agent(error) = error else { return false };
    error.kind() == Some(ErrorKind::ContentTypeNotSupported)
        || error.violations().iter().any(|violation| violation.field == "message")
}

async fn print_run_events(
    agent: &Agent,
    message: Message,
    major: Major,
    mut blobs: Blobs,
) -> Result<(), Failure> {
    let (message_id, is_answer) = (message.message_id.clone(), !message.task_id.is_empty());
    // An OpenWOP host never goes down a version unasked, with or without credentials.
    let client = agent.options.create_builder(&agent.url)?.connect().await;
    let version_error = match &client {
        Err(ClientError::Version(version)) => {
            Some(Failure::from(ClientError::Version(version.clone())))
        }
        _ => None,
    };
    let mut call = Invocation::send(client, message).await;
    // The log of an answer begins anew, so it must not pass for that of the question.
    let id = if is_answer || call.task_id().is_empty() { &message_id } else { call.task_id() };
    let mut relay = Relay::new(major, run_id_for(major, id));
    while let Some(relayed) = call.next(&mut relay, &mut blobs).await? {
        relayed.events.iter().try_for_each(|event| output::write_json(event.to_json()))?;
        for warning in &relayed.warnings {
            output::remark(Severity::Warning, &warning.to_string());
        }
    }
    blobs.finish();
    match relay.run_state().status {
        RunStatus::Failed => Err(version_error.unwrap_or_else(|| {
            Failure::Invalid(call.refusal().unwrap_or("the run has failed").into())
        })),
        RunStatus::Cancelled => Err(Failure::Invalid("the run was cancelled".into())),
        _ => Ok(()),
    }
}

impl From<InvokeError> for Failure {
    fn from(error: InvokeError) -> Self {
        match error {
            InvokeError::Client(error) => error.into(),
            other => Self::Usage(other.to_string()),
        }
    }
}
