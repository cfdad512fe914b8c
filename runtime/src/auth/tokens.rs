use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs, io};

use sha2::{Digest, Sha256};

use super::{AuthError, Caller};

/// Fixed secrets, and the caller that each stands for.
///
/// Only their SHA-256 digests are kept, so the time of a look-up says nothing about a secret.
#[derive(Clone, Default)]
pub struct Tokens(HashMap<[u8; 32], Caller>);

impl Tokens {
    /// No tokens yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets whoever holds `token` act as `caller`. An empty token admits nobody.
    #[must_use]
    pub fn grant(mut self, caller: impl Into<Caller>, token: impl AsRef<str>) -> Self {
        self.0.insert(digest(token.as_ref().trim_ascii().as_bytes()), caller.into());
        self
    }

    /// Reads a file whose lines are `PRINCIPAL TOKEN` or `PRINCIPAL TOKEN scopes=A,B`.
    ///
    /// Blank lines and lines that start with `#` are skipped. [`str::parse`] reads the same text.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, TokensError> {
        let path = path.as_ref();
        let unreadable = |source| TokensError::Read { path: path.to_owned(), source };
        fs::read_to_string(path).map_err(unreadable)?.parse()
    }

    pub(super) fn caller(&self, token: &[u8]) -> Result<Caller, AuthError> {
        if token.is_empty() {
            return Err(AuthError::Missing);
        }
        self.0.get(&digest(token)).cloned().ok_or(AuthError::Unknown)
    }
}

pub(super) fn digest(token: &[u8]) -> [u8; 32] {
    Sha256::digest(token).into()
}

impl FromStr for Tokens {
    type Err = TokensError;

    fn from_str(text: &str) -> Result<Self, TokensError> {
        let mut tokens = HashMap::new();
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (line, text) in (1..).zip(lines) {
            // Scopes are marked, or the second word of a name would pass for the token.
            let (principal, token, scopes) = match text.split_whitespace().collect::<Vec<_>>()[..] {
                [] => continue,
                [first, ..] if first.starts_with('#') => continue,
                [principal, token] if !token.starts_with("scopes=") => (principal, token, ""),
                [principal, token, scopes] => {
                    let scopes = scopes.strip_prefix("scopes=");
                    (principal, token, scopes.ok_or(TokensError::Malformed { line })?)
                }
                _ => return Err(TokensError::Malformed { line }),
            };
            if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(TokensError::NotAscii { line });
            }
            let scopes = scopes.split(',').filter(|scope| !scope.is_empty());
            let caller = Caller::new(principal).with_scopes(scopes);
            if tokens.insert(digest(token.as_bytes()), caller).is_some() {
                return Err(TokensError::Repeated { line });
            }
        }
        if tokens.is_empty() { Err(TokensError::Empty) } else { Ok(Self(tokens)) }
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.values()).finish()
    }
}

/// Why a file of tokens was refused. The text never quotes the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokensError {
    /// The file could not be read as UTF-8 text.
    #[error("cannot read the tokens in {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A line has too few or too many words.
    #[error("line {line} of the tokens is not `PRINCIPAL TOKEN` or `PRINCIPAL TOKEN scopes=A,B`")]
    Malformed {
        /// The line, from 1.
        line: usize,
    },
    /// A token could never be sent in a header.
    #[error("the token on line {line} has a character that is not printable ASCII")]
    NotAscii {
        /// The line, from 1.
        line: usize,
    },
    /// Two lines have the same token.
    #[error("the token on line {line} is also on an earlier line")]
    Repeated {
        /// The later line, from 1.
        line: usize,
    },
    /// Nobody could call.
    #[error("there are no tokens: write one `PRINCIPAL TOKEN` a line")]
    Empty,
}
