//! Choosing and opening a store.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use bytes::Bytes;

use super::sql::Sql;
use super::{Key, MemoryStore, Refusal, Storage};
use crate::A2aError;

/// Where one agent keeps its tasks: a SQLite file, a PostgreSQL database, or memory.
///
/// Clones are the same store. `Display` names it, with no password.
#[derive(Clone)]
pub struct Store {
    pub(in crate::server) storage: Arc<dyn Storage>,
    name: Arc<str>,
}

impl Store {
    /// Opens the store at `memory`, `sqlite:PATH` or, with the feature `postgres`, `postgres://...`.
    pub async fn open(location: &str) -> Result<Self, StoreError> {
        match location.split_once(':') {
            None if location == "memory" => Ok(Self::memory()),
            Some(("sqlite", path)) if path.starts_with(':') || path.contains('?') => {
                Err(StoreError::Location("use memory, or sqlite:PATH with no options".into()))
            }
            Some(("sqlite", path)) if !path.is_empty() => {
                Self::sqlite(path.strip_prefix("//").unwrap_or(path))
            }
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                let (name, sql) = Sql::postgres(location).await?;
                Ok(Self { storage: Arc::new(sql), name: name.into() })
            }
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                Err(StoreError::Location("PostgreSQL needs the feature `postgres`".into()))
            }
            _ => Err(StoreError::Location("use memory, sqlite:PATH or postgres://...".into())),
        }
    }

    /// A new [`MemoryStore`] with its default bounds.
    pub fn memory() -> Self {
        MemoryStore::new().into()
    }

    /// Opens a SQLite file. Its folder must exist. From then on only its owner can read it.
    pub fn sqlite(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let name = format!("sqlite:{}", path.as_ref().display());
        Ok(Self { storage: Arc::new(Sql::sqlite(path.as_ref(), &name)?), name: name.into() })
    }

    /// Opens the SQLite file of this name in the user's state folder, as a server does by default.
    pub fn named(name: &str) -> Result<Self, StoreError> {
        let folder = dirs::state_dir().or_else(dirs::data_local_dir).ok_or_else(|| {
            StoreError::Location("the user has no home folder, so choose a store".into())
        })?;
        let folder = folder.join("a2a-forge");
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(&folder);
        made.map_err(|cause| StoreError::open(folder.display(), cause))?;
        Self::sqlite(folder.join(file_name(name)))
    }

    /// Whether tasks outlive the process.
    pub fn is_durable(&self) -> bool {
        self.storage.is_durable()
    }

    /// A file that a task of `principal` has [kept](crate::TaskContext::keep_file).
    pub async fn file(&self, principal: &str, name: &str) -> Result<Option<Bytes>, A2aError> {
        match self.storage.file(Key { owner: principal, id: &name.into() }).await {
            Ok(bytes) => Ok(Some(bytes)),
            Err(Refusal::Missing) => Ok(None),
            Err(refusal) => Err(refusal.into()),
        }
    }
}

/// Legible, and different for different names even where file names ignore case.
fn file_name(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut stem: String = words.flat_map(|word| [word, "-"]).collect();
    stem.truncate(64);
    format!("{}{}.sqlite", stem.to_ascii_lowercase(), &super::Digest::of(&[name]).to_string()[..8])
}

impl From<MemoryStore> for Store {
    fn from(store: MemoryStore) -> Self {
        Self { storage: Arc::new(store), name: "memory".into() }
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.name).finish()
    }
}

/// Why a store did not open.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The text names no store. It is not quoted, since it may hold a password.
    #[error("not the location of a store: {0}")]
    Location(String),
    /// The file or the database could not be reached, read or written.
    #[error("cannot open {store}: {cause}")]
    Open {
        /// Its name.
        store: String,
        /// What went wrong.
        cause: Box<dyn Error + Send + Sync>,
    },
    /// A later release wrote the store. It has been left untouched.
    #[error("{store} has format {found}, and this release reads up to {known}: upgrade to open it")]
    Newer {
        /// Its name.
        store: String,
        /// The version of its format.
        found: i64,
        /// The latest version that this release knows.
        known: i64,
    },
}

impl StoreError {
    pub(super) fn open(
        store: impl fmt::Display,
        cause: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        Self::Open { store: store.to_string(), cause: cause.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::file_name;

    #[test]
    fn the_default_file_keeps_its_name() {
        assert_eq!(file_name("Invoice Agent"), "invoice-agent-d3669de9.sqlite");
        assert_eq!(file_name("../\u{4f60}\u{597d}").len(), "00000000.sqlite".len());
        assert_ne!(file_name("a b"), file_name("A/B"));
    }
}
