//! `a2a-forge diff`.

use std::fmt::Write;
use std::path::Path;

use a2a_forge::v1::AgentCard;
use a2a_forge_bindgen::diff::{BreakingChange, DiffError, find_breaking_changes};
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use serde_json::json;

use crate::failure::Failure;
use crate::{agent, input, output};

const AFTER_HELP: &str = "\
Examples:
  a2a-forge diff agent-card.json http://127.0.0.1:8080
  git show main:agent-card.json | a2a-forge diff --format json - agent-card.json

Exit status: 0 if NEW is compatible, 1 if it has a breaking change, 2 on an error.";

/// The most bytes of an example in text output.
const MAX_EXAMPLE_BYTES: usize = 2000;

/// Lists the changes between two cards that can break a caller of the old one
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The card that callers know: a file, a URL, or - for standard input
    old: String,
    /// The card that replaces it
    new: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { format, old, new } = arguments;
    if old == "-" && new == "-" {
        return Err(Failure::usage("only one of OLD and NEW can be standard input"));
    }
    let changes =
        find_breaking_changes(&load_card(old)?, &load_card(new)?).map_err(|error| match error {
            DiffError::InvalidOldCard(cause) => describe_error(old, cause),
            DiffError::InvalidNewCard(cause) => describe_error(new, cause),
            other => Failure::usage(other),
        })?;
    let written = match format {
        Format::Text => output::write(format_text(&changes).as_bytes()),
        Format::Json => output::write_json(format_json(&changes).to_string().into_bytes()),
    };
    if changes.is_empty() { written } else { Err(Failure::after_output(written)) }
}

/// Sends no credentials, since OLD and NEW may belong to different parties.
fn load_card(location: &str) -> Result<AgentCard, Failure> {
    let builder = match agent::options::is_url(location) {
        true => Client::builder(location),
        false => ClientBuilder::from_card(input::read_text(Path::new(location))?),
    };
    let card = agent::block_on(async {
        builder.allow_legacy().card().await.map_err(|error| match error {
            ClientError::InvalidReply(cause) => {
                describe_error(location, format!("not an Agent Card: {cause}"))
            }
            other => describe_error(location, other),
        })
    })?;
    Ok(std::sync::Arc::unwrap_or_clone(card))
}

/// Every error has exit status 2, since 1 reports a breaking change.
fn describe_error(location: &str, cause: impl std::fmt::Display) -> Failure {
    Failure::Usage(format!("{}: {cause}", input::describe_location(location)))
}

fn format_text(changes: &[BreakingChange]) -> String {
    let mut text = String::new();
    for change in changes {
        let _ = writeln!(text, "breaking: {}", output::printable(&change.to_string()));
        if let Some(example) = change.example.as_ref().map(ToString::to_string) {
            let shown = &example[..example.floor_char_boundary(MAX_EXAMPLE_BYTES)];
            let suffix =
                if shown.len() < example.len() { "… (--format json has the rest)" } else { "" };
            let _ = writeln!(text, "  example: {}{suffix}", output::printable(shown));
        }
    }
    match changes.len() {
        0 => text + "no breaking changes\n",
        1 => text + "1 breaking change\n",
        count => format!("{text}{count} breaking changes\n"),
    }
}

fn format_json(changes: &[BreakingChange]) -> serde_json::Value {
    let to_json = |change: &BreakingChange| {
        let members = [
            ("kind", Some(json!(change.kind.name()))),
            ("skill", change.skill.as_ref().map(|skill| json!(skill))),
            ("direction", change.direction.map(|direction| json!(direction.to_string()))),
            ("mediaType", change.media_type.as_ref().map(|media_type| json!(media_type))),
            ("path", change.path.as_ref().map(|path| json!(path))),
            ("message", Some(json!(change.message))),
            // An example can be `null`, so one that is absent is left out.
            ("example", change.example.clone()),
        ];
        members
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect::<serde_json::Value>()
    };
    json!({"compatible": changes.is_empty(), "changes": changes.iter().map(to_json).collect::<Vec<_>>()})
}
