//! `a2a-forge table`.

use a2a_forge::openwop::table;

use crate::failure::Failure;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  a2a-forge table > translation.md
  a2a-forge table --format json > translation.json";

/// Prints the table that translates between A2A and OpenWOP
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Markdown for people, or JSON for programs
    #[arg(long, default_value = "md")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Md,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let text = match arguments.format {
        Format::Md => table::MARKDOWN,
        Format::Json => table::JSON,
    };
    output::write(text.as_bytes())
}
