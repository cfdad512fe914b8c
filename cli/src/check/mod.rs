//! `a2a-forge check`.

mod live;

use std::any::Any;
use std::path::PathBuf;

use a2a_forge::FindingKind;
use a2a_forge::v1::AgentCard;

use self::live::LiveOptions;
use crate::diagnostic::{self, Diagnostic, Severity};
use crate::document::{AnyMessage, Document, Envelope, Reading, Type, TypeArgument, Version};
use crate::failure::Failure;
use crate::{agent, input, output};

const AFTER_HELP: &str = "\
Examples:
  a2a-forge check agent-card.json requests/*.json
  a2a-forge check --type Task response.json
  A2A_TOKEN=... a2a-forge check https://agent.example

For a URL, it checks the card and then whether the agent behaves as the card declares.
Exit status: 0 if every input is valid, 1 if one is invalid, 2 if one cannot be read.";

/// Checks that JSON files are valid A2A 1.0, or that a running agent matches its card
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(flatten)]
    expected: TypeArgument,
    /// An agent's URL, or a document, bare or in a JSON-RPC envelope, of up to 64 MiB; - is
    /// standard input
    #[arg(required = true, value_name = "FILE|URL")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    live: LiveOptions,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let urls = arguments
        .inputs
        .iter()
        .map(|path| path.to_str().filter(|text| agent::options::is_url(text)));
    if arguments.live.send.is_some() && urls.clone().all(|url| url.is_none()) {
        return Err(Failure::usage("--send needs the URL of an agent"));
    }
    let statuses = arguments.inputs.iter().zip(urls).map(|(path, url)| {
        let result = match url {
            Some(url) => agent::block_on(check_url(url, &arguments.live)),
            None => input::read_text(path).and_then(|text| {
                Report::new(input::name(path), &text, arguments.expected.type_).print()
            }),
        };
        result.map_or_else(Failure::print, |()| 0)
    });
    match statuses.max() {
        None | Some(0) => Ok(()),
        Some(status) => Err(Failure::Reported(status)),
    }
}

async fn check_url(url: &str, options: &LiveOptions) -> Result<(), Failure> {
    let name = input::describe_location(url);
    let fetched = live::create_builder(&options.call, url)?.card_json().await;
    let text =
        fetched.map_err(|error| Failure::Usage(format!("{name}: {}", Failure::from(error))))?;
    let mut report = Report::new(name, &text, Type::named("AgentCard"));
    report.details = live::check_agent(url, &text, options, &mut report.diagnostics).await?;
    report.print()
}

/// The result for one input.
struct Report<'a> {
    name: String,
    text: &'a [u8],
    /// The type that the input was read as.
    subject: String,
    diagnostics: Vec<Diagnostic>,
    /// Lines that follow the summary.
    details: Vec<String>,
}

impl<'a> Report<'a> {
    fn new(name: String, text: &'a [u8], type_: Option<&'static Type>) -> Self {
        let mut diagnostics = Vec::new();
        let subject = examine(text, type_, &mut diagnostics).unwrap_or_else(|error| {
            diagnostics.push(error);
            "document".into()
        });
        Self { name, text, subject, diagnostics, details: Vec::new() }
    }

    fn print(self) -> Result<(), Failure> {
        let Self { name, text, subject, diagnostics, details } = self;
        let [error_count, warning_count] = [Severity::Error, Severity::Warning]
            .map(|severity| diagnostics.iter().filter(|found| found.severity == severity).count());
        diagnostic::print(&name, Some(text), diagnostics);

        let validity = if error_count == 0 { "valid" } else { "invalid" };
        let counts =
            [format_count(error_count, "error"), format_count(warning_count, "warning")].concat();
        let details: String =
            details.iter().map(|line| format!("  {}\n", output::printable(line))).collect();
        let written =
            output::write(format!("{name}: {validity} {subject}{counts}\n{details}").as_bytes());
        if error_count == 0 { written } else { Err(Failure::after_output(written)) }
    }
}

fn format_count(count: usize, noun: &str) -> String {
    match count {
        0 => String::new(),
        1 => format!(", 1 {noun}"),
        _ => format!(", {count} {noun}s"),
    }
}

/// Collects what is notable in a file, and says what the file was taken as.
fn examine(
    text: &[u8],
    given: Option<&'static Type>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<String, Diagnostic> {
    let document = Document::new(text, given)?;
    diagnostics.extend(document.envelope.iter().flat_map(Envelope::faults));
    diagnostics.extend(document.mismatch_with_method(given));
    let is_legacy = document.version() == Version::Legacy;
    let type_ = match is_legacy && given.is_none() {
        true => document.read(None, Version::Legacy)?.map(|reading| reading.type_),
        false => given,
    };
    let Some(Reading { type_, outcome }) = document.read(type_, Version::Current)? else {
        return Ok("JSON-RPC error response".into());
    };
    match outcome {
        Ok(read) => {
            let found = inspect(&*read.value, is_legacy);
            diagnostics.extend(found.into_iter().map(|it| it.within(document.payload_key())));
        }
        Err(error) => diagnostics.push(error),
    }
    if is_legacy {
        // What 1.0 reads just as well, such as a text part with a `kind`, is still valid.
        let has_legacy_method = document.type_of_method().is_some();
        let fails =
            has_legacy_method || diagnostics.iter().any(|it| it.severity == Severity::Error);
        let severity = if fails { Severity::Error } else { Severity::Warning };
        let message = "this looks like A2A 0.3; `a2a-forge convert --from 0.3` turns it into 1.0";
        diagnostics.insert(0, Diagnostic::new(severity, Default::default(), message));
    }
    let envelope = document.payload_key().map(|key| format!(" in JSON-RPC {key}"));
    let how = match (is_legacy, given) {
        (true, _) => " (looks like A2A 0.3)",
        (false, None) => " (inferred)",
        (false, Some(_)) => "",
    };
    Ok(format!("{}{how}{}", type_.name, envelope.unwrap_or_default()))
}

fn inspect(message: &dyn AnyMessage, is_legacy: bool) -> Vec<Diagnostic> {
    let findings = message.findings().into_iter().filter_map(|finding| {
        let severity = match finding.kind {
            FindingKind::InexactNumber => return None,
            // A later 1.x may add a state, but none will bring back the spellings of 0.3.
            FindingKind::UnknownEnumName if is_legacy => Severity::Error,
            _ if finding.kind.is_violation() => Severity::Error,
            _ => Severity::Warning,
        };
        Some(Diagnostic::explaining(severity, finding))
    });
    let card = (message as &dyn Any).downcast_ref::<AgentCard>();
    let problems = card.into_iter().flat_map(AgentCard::find_problems).map(|problem| {
        let severity = if problem.is_error { Severity::Error } else { Severity::Warning };
        Diagnostic::new(severity, problem.path, problem.message)
    });
    findings.chain(problems).collect()
}
