//! The `a2a-forge` command.

mod agent;
mod bindings;
mod check;
mod convert;
mod diagnostic;
mod diff;
mod document;
mod failure;
mod input;
mod output;
mod table;
mod translate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;

const AFTER_HELP: &str = "\
Examples:
  a2a-forge check agent-card.json
  a2a-forge diff old-card.json agent-card.json
  a2a-forge convert --from 0.3 old-card.json > agent-card.json
  a2a-forge translate --to a2a run-events.jsonl

Data goes to standard output, and diagnostics to standard error. NO_COLOR turns colour off.
Exit status: 0 success, 1 invalid input, 2 wrong usage or an I/O error.";

/// Checks, converts and translates A2A documents, and calls and serves agents.
#[derive(Parser)]
#[command(name = "a2a-forge", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(Box<check::Arguments>),
    Diff(diff::Arguments),
    Convert(convert::Arguments),
    Translate(translate::Arguments),
    #[command(flatten)]
    Agent(agent::Command),
    Table(table::Arguments),
    Bindings(bindings::Arguments),
    /// Prints a completion script for a shell
    #[command(after_help = "Examples:\n  source <(a2a-forge completions bash)")]
    Completions {
        /// The shell that will run the script
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Translate(arguments) => translate::run(&arguments),
        Command::Agent(command) => agent::run(command),
        Command::Table(arguments) => table::run(&arguments),
        Command::Bindings(arguments) => bindings::run(&arguments),
        Command::Completions { shell } => completions(shell),
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // Through a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "a2a-forge", &mut script);
    output::write(&script)
}
