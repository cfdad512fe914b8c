//! What the TOML files of both bridges share.
//!
//! ```
//! use a2a_forge_bridges::config::{self, Secret};
//!
//! #[derive(Debug, serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct Settings {
//!     key_env: Secret,
//! }
//!
//! let error = config::parse::<Settings>("\n\nkey_env = 'NO_SUCH_KEY'").unwrap_err();
//! assert_eq!(error.to_string(), "line 3, key_env: the environment variable NO_SUCH_KEY is not set");
//! ```

use std::env::{self, VarError};
use std::{fmt, fs, path::Path};

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

/// Reads a TOML file. Its errors begin with the file's name.
pub fn read<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, ConfigError> {
    let text = fs::read_to_string(&path);
    let text = text.map_err(|cause| ConfigError::new("", format!("cannot be read: {cause}")));
    text.and_then(|text| parse(&text)).map_err(|error| error.in_file(path.as_ref().display()))
}

/// Reads TOML text, with or without a byte order mark.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
    // The parser's own display quotes the line, where a secret may have been typed by mistake.
    let locate = |key: String, error: &toml::de::Error| {
        let before = error.span().filter(|span| span.end > 0).and_then(|it| text.get(..it.start));
        let line = before.map(|before| before.matches('\n').count() + 1);
        ConfigError { line, ..ConfigError::new(key, error.message()) }
    };
    let document = toml::Deserializer::parse(text).map_err(|it| locate(String::new(), &it))?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        let key = error.path().iter().next().map(|_| error.path().to_string());
        locate(key.unwrap_or_default(), error.inner())
    })
}

/// Returns the index of `default_skill` in `skill_ids`. An unknown id is an error.
pub(crate) fn find_default_skill<'a>(
    default_skill: Option<&str>,
    skill_ids: impl Iterator<Item = &'a str>,
) -> Result<Option<usize>, ConfigError> {
    let Some(default_skill) = default_skill else { return Ok(None) };
    let skill_ids = Vec::from_iter(skill_ids);
    let index = skill_ids.iter().position(|id| *id == default_skill);
    index.map(Some).ok_or_else(|| {
        let problem = format!("{default_skill:?} is not one of the skills {skill_ids:?}");
        ConfigError::new("default_skill", problem)
    })
}

/// What is wrong with a configuration, and where. `Debug` reads like `Display`.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    file: Option<String>,
    line: Option<usize>,
    key: String,
    problem: String,
}

impl ConfigError {
    /// A problem with the value of `key`, such as `host.url`. An empty key means the whole file.
    pub fn new(key: impl Into<String>, problem: impl fmt::Display) -> Self {
        Self { file: None, line: None, key: key.into(), problem: problem.to_string() }
    }

    /// Calls the key by its other name in `names`, as when its value came from a command line.
    #[must_use]
    pub fn renaming(self, names: &[(&str, &str)]) -> Self {
        let name = names.iter().find(|(key, _)| *key == self.key);
        Self { key: name.map_or(self.key, |(_, name)| (*name).into()), ..self }
    }

    /// Names the file.
    #[must_use]
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!("line {line}"));
        let key = Some(self.key.clone()).filter(|key| !key.is_empty());
        match Vec::from_iter([self.file.clone(), line, key].into_iter().flatten()).join(", ") {
            place if place.is_empty() => f.write_str(&self.problem),
            place => write!(f, "{place}: {}", self.problem),
        }
    }
}

impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A credential. A file holds only the name of the environment variable that it is read from.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// A secret that the program has already.
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// Reads a variable, without the white space around its value.
    pub fn from_env(name: &str) -> Result<Self, ConfigError> {
        let is_name = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        // What is no name may be the secret itself, so it is not quoted.
        if name.is_empty() || !name.bytes().all(is_name) {
            let problem = "expected the name of an environment variable, in capitals";
            return Err(ConfigError::new("", problem));
        }
        let problem = match env::var(name).as_deref().map(str::trim) {
            Ok("") => "is empty",
            Ok(value) => return Ok(Self::new(value)),
            Err(VarError::NotPresent) => "is not set",
            Err(VarError::NotUnicode(_)) => "is not UTF-8",
        };
        Err(ConfigError::new("", format!("the environment variable {name} {problem}")))
    }

    /// The value.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_env(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        host: Host,
    }

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Host {
        key_env: Secret,
    }

    #[test]
    fn a_file_from_windows_reads_like_any_other() {
        let file: File = parse("\u{feff}[host]\r\n\r\nkey_env = 'CARGO_PKG_NAME'\r\n").unwrap();
        assert_eq!(file.host.key_env.expose(), env!("CARGO_PKG_NAME"));
        assert_eq!(format!("{file:?}"), "File { host: Host { key_env: <secret> } }");
    }

    #[test]
    fn an_error_gives_the_line_and_the_key_and_no_secret() {
        for (text, expected) in [
            ("", "missing field `host`"),
            ("\u{feff}[host]\r\nkey = 'sk-1'", "line 2, host.key: unknown field `key`"),
            ("[host]\n\nkey_env = 'sk-1'", "line 3, host.key_env: expected the name of an"),
            ("[host]\nkey_env = sk-1", "line 2: "),
        ] {
            let error = parse::<File>(text).unwrap_err().to_string();
            assert!(error.starts_with(expected) && !error.contains("sk-1"), "{error}");
        }
    }
}
