//! `cargo xtask`: the commands that maintain `generated/`.

mod bump;

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use a2a_forge_codegen::{Error, Problem, Project, Source};
use clap::{Parser, Subcommand, ValueEnum};
use miette::{MietteHandlerOpts, Report};

/// Maintains generated/ from the pinned A2A schemas and the mapping in schema/.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
struct Arguments {
    /// The checkout to work on [default: the one that holds the current folder]
    #[arg(long, global = true, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Never download a pinned file from its URL
    #[arg(long, global = true)]
    no_download: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write generated/
    Codegen {
        /// Write nothing, and exit 1 if a file is edited, missing or orphaned
        #[arg(long)]
        check: bool,
    },
    /// Put every pinned file into the local cache
    Fetch,
    /// List what a proto changes in meaning; exit 0 if it is compatible, 1 if it breaks, 2 on an error
    Diff {
        /// The new proto
        #[arg(value_name = "NEW.proto")]
        new: PathBuf,
        /// The proto to compare it with [default: the pinned one]
        #[arg(long, value_name = "FILE")]
        old: Option<PathBuf>,
        /// Text for people, or JSON for CI
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Pin another proto, show the diff, write generated/ and a summary for the pull request
    Bump(bump::Arguments),
    /// Run the official Python and JavaScript SDKs against our server and our client
    Interop,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn main() -> ExitCode {
    let Arguments { root, no_download, command } = Arguments::parse();
    run(command, &root.unwrap_or_else(enclosing_checkout), !no_download).unwrap_or_else(|error| {
        report(error);
        ExitCode::from(2)
    })
}

fn run(command: Command, root: &Path, may_download: bool) -> Result<ExitCode, Error> {
    let project = Project::open(root)?.may_download(may_download);
    match command {
        Command::Codegen { check } => codegen(&project, check),
        Command::Fetch => Ok(fetch(&project, root)),
        Command::Diff { new, old, format } => diff(&project, old.as_deref(), &new, format),
        Command::Bump(arguments) => bump::run(&project, root, arguments),
        Command::Interop => interop(root),
    }
}

fn codegen(project: &Project, check: bool) -> Result<ExitCode, Error> {
    let outcome = project.generate()?;
    for pin in &outcome.kept {
        eprintln!("{} is not at hand; kept its output, whose inputs are unchanged", pin.file);
    }
    let changes = match check {
        true => outcome.files.compare(&project.generated())?,
        false => outcome.files.write(&project.generated())?,
    };
    if changes.is_empty() {
        eprintln!("generated/ is up to date");
    } else if check {
        changes.iter().for_each(|change| eprintln!("generated/{change}"));
        eprintln!("error: generated/ is out of date. Run `cargo xtask codegen`.");
        return Ok(ExitCode::FAILURE);
    } else {
        eprintln!("generated/ is up to date; files changed: {}", changes.len());
    }
    Ok(ExitCode::SUCCESS)
}

/// Goes on after a failure, so that one missing file does not keep the others out of the cache.
fn fetch(project: &Project, root: &Path) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for pin in project.pins() {
        let line = format!("{} is in the cache: {}\n", pin.file, pin.cache_path(root).display());
        if let Err(error) = project.fetch(&pin.name).and_then(|_| print(line)) {
            report(error);
            code = ExitCode::from(2);
        }
    }
    code
}

fn diff(
    project: &Project,
    old: Option<&Path>,
    new: &Path,
    format: Format,
) -> Result<ExitCode, Error> {
    let new = Source::read(new)?;
    let old = old.map_or_else(|| project.fetch(Project::PROTO), Source::read)?;
    let diff = project.diff(&old, &new)?;
    match format {
        Format::Text => print(&diff)?,
        Format::Json => print(diff.to_json() + "\n")?,
    }
    Ok(ExitCode::from(u8::from(diff.is_breaking())))
}

fn interop(root: &Path) -> Result<ExitCode, Error> {
    let path = root.join("tests/interop/run");
    let mut script = std::process::Command::new(&path);
    // Cargo has set these for xtask, and the script's own build would take them for changes.
    let of_xtask =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(of_xtask)) {
        script.env_remove(name);
    }
    let status = script.status().map_err(|cause| Error::Io { action: "run", path, cause })?;
    Ok(ExitCode::from(u8::from(!status.success())))
}

/// A reader that stops early, such as `head`, is no failure.
fn print(text: impl Display) -> Result<(), Error> {
    match io::stdout().write_all(text.to_string().as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Io { action: "write", path: "standard output".into(), cause })
        }
        _ => Ok(()),
    }
}

fn enclosing_checkout() -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    let root = here.ancestors().find(|folder| folder.join("schema/pins.toml").is_file());
    root.unwrap_or(&here).to_owned()
}

fn report(error: Error) {
    match &error {
        Error::Problems(problems) => report_problems(problems),
        Error::Undecided { problems, .. } if !problems.is_empty() => {
            report_problems(problems);
            eprintln!("error: {error}");
        }
        _ => eprintln!("error: {error}"),
    }
}

fn report_problems(problems: &[Problem]) {
    // Unwrapped, so that a row can be pasted from the help as it stands.
    let _ = miette::set_hook(Box::new(|_| {
        Box::new(MietteHandlerOpts::new().wrap_lines(false).context_lines(0).build())
    }));
    let count = problems.len();
    // Standard error has no buffer, and a report is written in many small pieces.
    let reports = problems.iter().map(|problem| format!("{:?}\n", Report::new(problem.clone())));
    reports.for_each(|report| eprint!("{report}"));
    eprintln!(
        "error: {count} {}; nothing was written",
        if count == 1 { "problem" } else { "problems" }
    );
}
