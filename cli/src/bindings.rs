//! `a2a-forge bindings`.

use std::path::PathBuf;

use a2a_forge_bindgen::{Builder, Error};

use crate::diagnostic::{self, Diagnostic, Severity};
use crate::failure::Failure;
use crate::{input, output};

const AFTER_HELP: &str = "\
Examples:
  a2a-forge bindings agent-card.json > src/invoices.rs
  a2a-forge bindings --input-schema book=schemas/booking.json agent-card.json
  curl -s https://example.com/.well-known/agent-card.json | a2a-forge bindings -

The output needs only the crate a2a-forge. In a build.rs, use the crate a2a-forge-bindgen.";

/// Prints Rust types and a typed call for each skill of an agent's card
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    /// An Agent Card of up to 16 MiB; - is standard input
    card: PathBuf,
    /// Use a local JSON Schema for a skill's input
    #[arg(long, value_name = "SKILL=FILE", value_parser = parse_pair)]
    input_schema: Vec<(String, String)>,
    /// Use a local JSON Schema for a skill's output
    #[arg(long, value_name = "SKILL=FILE", value_parser = parse_pair)]
    output_schema: Vec<(String, String)>,
    /// Look here for the documents that schemas refer to
    #[arg(long, value_name = "DIRECTORY")]
    schema_directory: Vec<PathBuf>,
    /// Use your own type for a format, as in uuid=::uuid::Uuid
    #[arg(long, value_name = "FORMAT=TYPE", value_parser = parse_pair)]
    map_format: Vec<(String, String)>,
    /// Use your own type for a definition
    #[arg(long, value_name = "NAME=TYPE", value_parser = parse_pair)]
    map_definition: Vec<(String, String)>,
    /// Add a derive to every payload type, or with NAME= to one
    #[arg(long, value_name = "[NAME=]PATH")]
    derive: Vec<String>,
}

fn parse_pair(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("expected `=` between two values")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Arguments {
    fn to_builder(&self) -> Builder {
        let mut builder =
            self.schema_directory.iter().fold(Builder::new(), Builder::schema_directory);
        for (skill_id, path) in &self.input_schema {
            builder = builder.input_schema(skill_id, path);
        }
        for (skill_id, path) in &self.output_schema {
            builder = builder.output_schema(skill_id, path);
        }
        for (format, rust_type) in &self.map_format {
            builder = builder.map_format(format, rust_type);
        }
        for (name, rust_type) in &self.map_definition {
            builder = builder.map_definition(name, rust_type);
        }
        self.derive.iter().fold(builder, |builder, derive| match derive.split_once('=') {
            Some((type_name, path)) => builder.derive_for(type_name, path),
            None => builder.derive(derive),
        })
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (name, text) = (input::name(&arguments.card), input::read_text(&arguments.card)?);
    let diagnostics = match arguments.to_builder().card_json(&*text).build() {
        Ok(bindings) => {
            for warning in &bindings.warnings {
                output::remark(Severity::Warning, &format!("{name}: {warning}"));
            }
            return output::write(bindings.source.as_bytes());
        }
        Err(Error::NotACard(error)) => vec![Diagnostic::unreadable(&error, 0)],
        Err(Error::TypedSkills(faults)) => Diagnostic::for_skills(Severity::Error, faults.0),
        Err(error) if is_usage_error(&error) => return Err(Failure::Usage(error.to_string())),
        Err(error @ Error::TooLarge) => return Err(Failure::Usage(format!("{name}: {error}"))),
        Err(error @ Error::InFile { .. }) => return Err(Failure::Invalid(error.to_string())),
        Err(error) => return Err(Failure::Invalid(format!("{name}: {error}"))),
    };
    diagnostic::print(&name, Some(&text), diagnostics);
    Err(Failure::DIAGNOSED)
}

fn is_usage_error(error: &Error) -> bool {
    match error {
        Error::InFile { error, .. } => is_usage_error(error),
        error => matches!(error, Error::Usage(_) | Error::Io(_)),
    }
}
