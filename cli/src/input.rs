//! The files that the user names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure::Failure;
use crate::output;

/// The size of the largest document that is read whole, in MiB.
const LIMIT: usize = 64;

/// The name of an input in messages.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { output::printable(&path.to_string_lossy()) }
}

/// The name of a file or a URL in messages. A URL's user information and query may hold a secret.
pub fn describe_location(location: &str) -> String {
    let Some((scheme, rest)) =
        location.split_once("://").filter(|_| crate::agent::options::is_url(location))
    else {
        return name(Path::new(location));
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    output::printable(&format!("{scheme}://{host}{path}"))
}

/// Opens a file, or standard input for `-`, as UTF-8 whatever byte order mark it has.
pub fn open_text(path: &Path) -> Result<impl Read + use<>, Failure> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(path)?))
}

/// Reads one document of text. Its bytes are not yet known to be UTF-8.
pub fn read_text(path: &Path) -> Result<Vec<u8>, Failure> {
    read_whole(open_text(path)?, path)
}

pub fn read_string(path: &Path) -> Result<String, Failure> {
    io::read_to_string(open_text(path)?).map_err(unreadable(path))
}

pub fn read_binary(path: &Path) -> Result<Vec<u8>, Failure> {
    read_whole(open(path)?, path)
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |cause| Failure::Read { name: name(path), cause }
}

fn open(path: &Path) -> Result<Box<dyn Read>, Failure> {
    Ok(match path == "-" {
        true => Box::new(io::stdin().lock()),
        false => Box::new(File::open(path).map_err(unreadable(path))?),
    })
}

fn read_whole(from: impl Read, path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    from.take((LIMIT << 20) as u64 + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.len() > LIMIT << 20 {
        let cause = format!("it is larger than the limit of {LIMIT} MiB");
        return Err(unreadable(path)(io::Error::new(io::ErrorKind::FileTooLarge, cause)));
    }
    Ok(bytes)
}
