//! Finds upstream files by their hash.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Error, Source};

/// One entry of `schema/pins.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pin {
    /// The entry's name.
    #[serde(skip)]
    pub name: String,
    /// The upstream release.
    pub version: String,
    /// The file's name in a mirror and in messages.
    pub file: String,
    /// The SHA-256 of its text with LF line ends and no byte order mark, in hexadecimal.
    pub sha256: String,
    /// A copy, relative to the project's root.
    pub(crate) path: Option<String>,
    /// A registry crate that ships the same bytes.
    #[serde(rename = "crate")]
    pub(crate) package: Option<Package>,
    /// Where upstream has it.
    pub url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Package {
    pub name: String,
    pub version: String,
    pub path: String,
}

impl Pin {
    /// Looks in the cache, the mirror, the pin's own path and the registry, in that order.
    ///
    /// Fails with [`Error::Unavailable`] if none has the file.
    pub(crate) fn find(&self, root: &Path) -> Result<Source, Error> {
        let cached = fs::read(self.cache_path(root)).ok().filter(|bytes| self.matches(bytes));
        if let Some(bytes) = cached {
            return Ok(self.source(&bytes));
        }
        let named = self.path.as_ref().map(|path| root.join(path)).filter(|path| path.is_file());
        let path = match (self.in_mirror()?.or(named), &self.package) {
            (Some(path), _) => path,
            (None, Some(package)) => package.file(root).map_err(|cause| self.unavailable(cause))?,
            (None, None) => return Err(self.unavailable("it is not in the cache or the mirror")),
        };
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        self.accept(&bytes, &path.to_string_lossy(), root)
    }

    /// Like [`Self::find`], with the pin's URL as the last resort.
    pub(crate) fn fetch(&self, root: &Path) -> Result<Source, Error> {
        let found = self.find(root);
        #[cfg(feature = "xtask")]
        if let (Err(Error::Unavailable { cause, .. }), Some(url)) = (&found, &self.url) {
            let failed = |error| self.unavailable(format!("{cause}, and {url} failed: {error}"));
            let bytes = download(url).map_err(failed)?;
            return self.accept(&bytes, url, root);
        }
        found
    }

    /// The file with the pin's name, or else any file with its hash.
    fn in_mirror(&self) -> Result<Option<PathBuf>, Error> {
        let Some(mirror) = env::var_os("A2A_FORGE_MIRROR").filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let mirror = Path::new(&mirror);
        let named = mirror.join(&self.file);
        if named.is_file() {
            return Ok(Some(named));
        }
        let entries = fs::read_dir(mirror).map_err(Error::io("list the mirror", mirror))?;
        let mut files = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file());
        Ok(files.find(|path| fs::read(path).is_ok_and(|bytes| self.matches(&bytes))))
    }

    /// Checks the hash, and keeps the file for next time.
    fn accept(&self, bytes: &[u8], origin: &str, root: &Path) -> Result<Source, Error> {
        let source = self.source(bytes);
        if !self.matches(bytes) {
            return Err(Error::WrongHash {
                pin: self.name.clone(),
                origin: origin.to_owned(),
                pinned: self.sha256.clone(),
                actual: sha256(&source),
            });
        }
        let path = self.cache_path(root);
        fs::create_dir_all(root.join(CACHE))
            .and_then(|()| fs::write(&path, source.text()))
            .map_err(Error::io("write", &path))?;
        Ok(source)
    }

    fn matches(&self, bytes: &[u8]) -> bool {
        sha256(&self.source(bytes)).eq_ignore_ascii_case(&self.sha256)
    }

    fn source(&self, bytes: &[u8]) -> Source {
        Source::new(&self.file, &String::from_utf8_lossy(bytes))
    }

    /// Where the checkout at `root` keeps its copy.
    pub fn cache_path(&self, root: &Path) -> PathBuf {
        root.join(CACHE).join(&self.sha256)
    }

    fn unavailable(&self, cause: impl Into<String>) -> Error {
        Error::Unavailable { file: self.file.clone(), cause: cause.into() }
    }
}

/// Relative to the project's root, and ignored by git.
const CACHE: &str = ".cache/pins";

pub(crate) fn sha256(source: &Source) -> String {
    Sha256::digest(source.text()).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(feature = "xtask")]
pub(crate) fn download(url: &str) -> Result<Vec<u8>, ureq::Error> {
    let patience = std::time::Duration::from_secs(60);
    let request = ureq::get(url).config().timeout_global(Some(patience)).build();
    request.call()?.body_mut().read_to_vec()
}

impl Package {
    /// Has cargo download the crate, so that the user's registry settings apply. Nothing compiles.
    fn file(&self, root: &Path) -> Result<PathBuf, String> {
        let Self { name, version, path } = self;
        let failed =
            |cause: &dyn std::fmt::Display| format!("cargo cannot get {name} {version} ({cause})");
        let scratch = tempfile::tempdir().map_err(|error| failed(&error))?;
        let manifest = scratch.path().join("Cargo.toml");
        let text = format!(
            "package = {{ name = 'pin', edition = '2024' }}\n\
             lib.path = 'none.rs'\n\
             dependencies.{name} = {{ version = '={version}', default-features = false }}\n\
             [workspace]\n"
        );
        fs::write(&manifest, text).map_err(|error| failed(&error))?;

        let metadata = |flags: &[&str]| {
            let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
                .args(["metadata", "--quiet", "--format-version=1", "--filter-platform=host-tuple"])
                .args(flags)
                .arg("--manifest-path")
                .arg(&manifest)
                .current_dir(root)
                .output()
                .map_err(|error| failed(&error))?;
            serde_json::from_slice::<Metadata>(&output.stdout)
                .map_err(|_| failed(&String::from_utf8_lossy(&output.stderr).trim()))
        };
        // A crate that is already on this machine should not need the network.
        let packages = metadata(&["--offline"]).or_else(|_| metadata(&[]))?.packages;
        let package = packages.into_iter().find(|package| package.name == *name);
        let package = package.ok_or_else(|| failed(&"it is not among the packages"))?;
        Ok(package.manifest_path.with_file_name("").join(path))
    }
}

/// What we need of the output of `cargo metadata`.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Downloaded>,
}

#[derive(Deserialize)]
struct Downloaded {
    name: String,
    manifest_path: PathBuf,
}
