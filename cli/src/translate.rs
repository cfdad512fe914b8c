//! `a2a-forge translate`.

use std::fs;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use a2a_forge::Bytes;
use a2a_forge::openwop::client::RelayError;
use a2a_forge::openwop::stream::{StreamError, Translator};
use a2a_forge::openwop::{BlobSink, Major, blob_digest};

use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::{input, output};

const EXAMPLES: &str = "\
Examples:
  a2a-forge translate --to a2a events.jsonl
  curl -N $HOST/runs/$RUN/events | a2a-forge translate --to a2a -
  a2a-forge translate --to openwop --openwop 1 --blobs files/ stream.sse

Exit status: 0 translated, 1 a bad line (the output before it stays), 2 usage or I/O.";

/// Translates a stream between A2A and OpenWOP
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The protocol to write, as JSON Lines
    #[arg(long)]
    to: Protocol,
    /// The major version of OpenWOP to write; both are read
    #[arg(long, value_name = "1|2", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=2))]
    openwop: u8,
    /// Save the bytes of `raw` parts in this folder, each under its SHA-256
    #[arg(long, value_name = "FOLDER")]
    blobs: Option<PathBuf>,
    /// JSON Lines, a JSON array or SSE; - for standard input
    file: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Protocol {
    A2a,
    Openwop,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut blobs = Blobs::new(arguments.blobs.clone());
    let major = if arguments.openwop == 1 { Major::V1 } else { Major::V2 };
    let translator = match arguments.to {
        Protocol::A2a => Translator::to_a2a(),
        Protocol::Openwop => Translator::to_openwop(major, |bytes: &Bytes| blobs.store(bytes)),
    };
    translate(&arguments.file, translator)?;
    blobs.finish();
    Ok(())
}

/// The folder that `--blobs` names, if it was given.
pub struct Blobs {
    folder: Option<PathBuf>,
    unsaved: u64,
}

impl Blobs {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, unsaved: 0 }
    }

    pub fn finish(self) {
        let unsaved = self.unsaved;
        if unsaved > 0 {
            let text = format!(
                "run events name a file by its SHA-256 and never hold its bytes; \
                 --blobs FOLDER saves them ({unsaved} here)"
            );
            output::remark(Severity::Warning, &text);
        }
    }
}

impl BlobSink for Blobs {
    fn store(&mut self, bytes: &Bytes) -> std::io::Result<String> {
        let digest = blob_digest(bytes);
        match &self.folder {
            Some(folder) => {
                fs::create_dir_all(folder).and(fs::write(folder.join(&digest), bytes))?
            }
            None => self.unsaved += 1,
        }
        Ok(format!("sha256:{digest}"))
    }
}

/// Writes after every read, so that nothing is held back while the input stalls.
fn translate(path: &Path, mut translator: Translator<'_>) -> Result<(), Failure> {
    let mut input = input::open_text(path)?;
    let (mut piece, mut lines) = (vec![0; 1 << 16], Vec::new());
    let failure = |error: StreamError| match error.cause {
        RelayError::Blob(cause) => Failure::Write(cause),
        _ => Failure::Invalid(format!("{}: {error}", input::name(path))),
    };
    loop {
        let length = match input.read(&mut piece) {
            Ok(0) => break,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            length => length.map_err(input::unreadable(path))?,
        };
        let outcome = translator.push(&piece[..length], &mut lines);
        write(&mut lines)?;
        outcome.map_err(failure)?;
    }
    let notices = translator.finish(&mut lines);
    write(&mut lines)?;
    for notice in notices.map_err(failure)? {
        output::remark(Severity::Warning, &format!("{}: {notice}", input::name(path)));
    }
    Ok(())
}

fn write(lines: &mut Vec<u8>) -> Result<(), Failure> {
    if io::stdout().is_terminal() {
        let mut each = lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        each.try_for_each(|line| output::write_json(line.to_vec()))?;
    } else {
        output::write(lines)?;
    }
    lines.clear();
    Ok(())
}
