//! `a2a-forge convert`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use a2a_forge::legacy::{self, Loss};
use a2a_forge::{FindingKind, v1};

use crate::diagnostic::{self, Diagnostic, Severity};
use crate::document::{AnyMessage, Document, Reading, TypeArgument, Version};
use crate::failure::Failure;
use crate::{input, output};

const AFTER_HELP: &str = "\
Examples:
  a2a-forge convert --from 0.3 old-card.json > agent-card.json
  a2a-forge convert --to 0.3 request.json
  a2a-forge convert --to proto task.json > task.bin
  a2a-forge convert --from proto --type Task task.bin

Whatever the other form cannot carry is listed on standard error.";

/// Converts a document between A2A 1.0, A2A 0.3 and protobuf
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(flatten)]
    expected: TypeArgument,
    /// The form of the input [default: 1.0, or without --type the version that it looks like]
    #[arg(long, value_name = "FORM", requires_if("proto", "type"))]
    from: Option<Form>,
    /// The form of the output
    #[arg(long, value_name = "FORM", default_value = v1::VERSION)]
    to: Form,
    /// One document, bare or in a JSON-RPC envelope, of up to 64 MiB; - is standard input
    file: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    #[value(name = v1::VERSION)]
    Current,
    #[value(name = legacy::VERSION)]
    Legacy,
    Proto,
}

impl Form {
    /// The version of a form that is JSON.
    fn version(self) -> Option<Version> {
        match self {
            Self::Current => Some(Version::Current),
            Self::Legacy => Some(Version::Legacy),
            Self::Proto => None,
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (path, to) = (&arguments.file, arguments.to.version());
    if to.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Usage("protobuf is binary: send it to a file or a pipe".into()));
    }
    let name = input::name(path);
    let mut diagnostics = Vec::new();
    let (result, text) = match (arguments.from, arguments.expected.type_) {
        (Some(Form::Proto), Some(type_)) => {
            let message = type_.read_protobuf(&input::read_binary(path)?).map_err(|error| {
                Failure::Invalid(format!("{name} is not a {} in protobuf: {error}", type_.name))
            })?;
            (encode(&*message, to, &mut diagnostics), None)
        }
        _ => {
            let text = input::read_text(path)?;
            (from_json(&text, arguments, &mut diagnostics), Some(text))
        }
    };
    let converted = result.map_err(|error| diagnostics.push(error));
    diagnostic::print(&name, text.as_deref(), diagnostics);
    let converted = converted.map_err(|()| Failure::DIAGNOSED)?;
    if to.is_some() { output::write_json(converted) } else { output::write(&converted) }
}

fn from_json(
    text: &[u8],
    arguments: &Arguments,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    let (given, to) = (arguments.expected.type_, arguments.to.version());
    let document = Document::new(text, given)?;
    let looks_like = document.version();
    // Naming the type turns guessing off, but a method's name is no guess.
    let is_guessing = given.is_none() || document.type_of_method().is_some();
    let default = if is_guessing { looks_like } else { Version::Current };
    let from = arguments.from.and_then(Form::version).unwrap_or(default);
    if from == Version::Current && looks_like == Version::Legacy {
        let message = "this looks like A2A 0.3, but is read as 1.0; use --from 0.3";
        diagnostics.push(Diagnostic::new(Severity::Warning, Default::default(), message));
    }
    diagnostics.extend(document.mismatch_with_method(given));

    let mut payload = None;
    if let Some(Reading { type_, outcome }) = document.read(given, from)? {
        if given.is_none() || arguments.from.is_none() && from == Version::Legacy {
            let (name, version) = (input::name(&arguments.file), from.number());
            let remark = format!("reading {name} as {}, A2A {version}", type_.name);
            output::remark(Severity::Note, &remark);
        }
        let read = outcome?;
        let mut found: Vec<_> = read.losses.into_iter().map(lost).collect();
        let encoded = encode(&*read.value, to, &mut found);
        diagnostics.extend(found.into_iter().map(|it| it.within(document.payload_key())));
        payload = Some(encoded.map_err(|error| error.within(document.payload_key()))?);
    }
    match (&document.envelope, to, payload) {
        (Some(envelope), Some(to), payload) => envelope.rewrite(to, payload.as_deref()),
        (envelope, _, Some(payload)) => {
            let message = "protobuf has no JSON-RPC envelope, so only the message is written";
            let warning = || Diagnostic::new(Severity::Warning, Default::default(), message);
            diagnostics.extend(envelope.is_some().then(warning));
            Ok(payload)
        }
        _ => Err(Diagnostic::at_member("error", "a JSON-RPC error has no protobuf form")),
    }
}

/// Writes a message as JSON of a version or else as protobuf, and notes what that loses.
fn encode(
    message: &dyn AnyMessage,
    to: Option<Version>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<u8>, Diagnostic> {
    for finding in message.findings() {
        let kind = &finding.kind;
        let consequence = match to {
            _ if kind.is_violation() => "so this is not valid A2A 1.0",
            None if *kind == FindingKind::InexactNumber => "so protobuf changes it",
            None if kind.is_lost_in_protobuf() => "dropped since protobuf cannot carry it",
            Some(Version::Current) if kind.is_lost_in_json() => {
                "dropped since JSON cannot carry them"
            }
            Some(Version::Current) if *kind == FindingKind::UnknownEnumName => {
                "kept as it is; if the input is A2A 0.3, use --from 0.3"
            }
            _ => continue,
        };
        let message = format_args!("{kind}, {consequence}");
        diagnostics.push(Diagnostic::new(Severity::Warning, finding.path, message));
    }
    let Some(version) = to else { return Ok(message.protobuf()) };
    let written = message.json(version).map_err(|error| match error {
        legacy::Error::Inexpressible(path) => {
            let message = "A2A 0.3 needs this, but it is unset or has no 0.3 form";
            Diagnostic::new(Severity::Error, path, message)
        }
        other => Diagnostic::new(Severity::Error, Default::default(), other),
    })?;
    diagnostics.extend(written.losses.into_iter().map(lost));
    Ok(written.value)
}

fn lost(Loss { path, kind }: Loss) -> Diagnostic {
    Diagnostic::new(Severity::Warning, path, kind)
}
