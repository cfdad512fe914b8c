//! `cargo xtask bump`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use a2a_forge_codegen::{Error, Project, Release};
use clap::{ArgGroup, Args};

#[derive(Args)]
#[command(group(ArgGroup::new("release").required(true).args(["proto", "tag"])))]
pub struct Arguments {
    /// The proto to bump to
    #[arg(long, value_name = "FILE")]
    proto: Option<PathBuf>,
    /// The upstream tag or commit to bump to
    #[arg(long, value_parser = tag, conflicts_with = "no_download")]
    tag: Option<String>,
    /// Give new messages, fields and enum values opaque rows, and do not stop for a decision
    #[arg(long)]
    accept_opaque: bool,
    /// The version for the pin [default: the tag's, or one made from the hash]
    #[arg(long, value_parser = version)]
    version: Option<String>,
    /// Where other machines can download the file of --proto
    #[arg(long, conflicts_with = "tag")]
    url: Option<String>,
    /// The server that has TAG/specification/a2a.proto
    #[arg(long, value_name = "URL", default_value = Release::UPSTREAM, conflicts_with = "proto")]
    upstream: String,
    /// Where to write the summary [default: .cache/bump.md in the checkout]
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

pub fn run(project: &Project, root: &Path, arguments: Arguments) -> Result<ExitCode, Error> {
    let mut release = match &arguments.proto {
        Some(file) => Release::read(file)?,
        None => Release::download(&arguments.upstream, &arguments.tag.unwrap_or_default())?,
    };
    (release.version, release.url) = (arguments.version, arguments.url);

    let diff = match project.fetch(Project::PROTO) {
        // A draft that was pinned from a file may be lost, and that must not stop the next bump.
        Err(Error::Unavailable { file, cause }) => {
            eprintln!("warning: there is no diff, since {file} is not at hand: {cause}");
            None
        }
        old => Some(project.diff(&old?, release.proto())?),
    };
    diff.iter().try_for_each(crate::print)?;

    let bump = project.bump(&release, diff.as_ref(), arguments.accept_opaque)?;
    let summary = arguments.summary.unwrap_or_else(|| root.join(".cache/bump.md"));
    bump.write(diff.as_ref(), &summary)?;
    eprintln!("Pinned A2A {}, and generated/ is up to date.", bump.pin().version);
    eprintln!("The summary for the pull request is in {}.", summary.display());
    if let Some(caveat) = bump.caveat() {
        eprintln!("note: {caveat}");
    }
    Ok(ExitCode::SUCCESS)
}

/// It becomes part of a URL.
fn tag(text: &str) -> Result<String, &'static str> {
    text.split('/').try_for_each(|part| version(part).map(drop))?;
    Ok(text.to_owned())
}

/// It becomes part of a file's name.
fn version(text: &str) -> Result<String, &'static str> {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-_+".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("use letters and digits, with . - _ or + between them")
}
