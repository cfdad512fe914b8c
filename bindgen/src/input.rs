//! The cards and schemas that bindings are made from, read within a limit of size.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use a2a_forge::v1::AgentCard;
use a2a_forge_codegen::json_schema;

use crate::Error;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    pub cards: Vec<CardInput>,
    pub schemas: Vec<SchemaInput>,
    pub directories: Vec<PathBuf>,
    pub extensions: Vec<ExtensionInput>,
    pub model: json_schema::Options,
}

#[derive(Clone, Debug)]
pub(crate) enum CardInput {
    File(PathBuf),
    Json(Vec<u8>),
}

#[derive(Clone, Debug)]
pub(crate) struct SchemaInput {
    pub target: SchemaTarget,
    pub path: PathBuf,
}

#[derive(Clone, Debug)]
pub(crate) enum SchemaTarget {
    MediaType(String),
    Skill(String, Side),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    Output,
}

#[derive(Clone, Debug)]
pub(crate) struct ExtensionInput {
    pub name: String,
    pub uri: String,
    pub path: PathBuf,
}

/// The size of the largest card or schema file that is accepted.
pub const MAX_INPUT_BYTES: usize = 16 << 20;

pub(crate) fn parse_card(bytes: &[u8]) -> Result<AgentCard, Error> {
    AgentCard::from_json(json_text(bytes)?).map_err(Error::NotACard)
}

pub(crate) fn read_schema(path: &Path) -> Result<serde_json::Value, Error> {
    with_file(path, |bytes| serde_json::from_slice(json_text(bytes)?).map_err(Error::NotJson))
}

/// Calls `read` with the bytes of a file, and names the file in any error.
pub(crate) fn with_file<T>(
    path: &Path,
    read: impl FnOnce(&[u8]) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::Io)
        .and_then(|_| read(&bytes))
        .map_err(|error| error.in_file(path))
}

fn json_text(bytes: &[u8]) -> Result<&[u8], Error> {
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(Error::TooLarge);
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}
