//! Writing and checking share one comparison, so they cannot disagree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use crate::{Error, Source};

/// The whole content of an output folder: text by relative path, with `/` between names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(pub(crate) BTreeMap<String, String>);

/// One way in which a folder differs from the output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// This file is not there.
    Missing(String),
    /// This file has other content.
    Edited(String),
    /// This file is no output.
    Orphaned(String),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(path) => write!(f, "{path} is missing"),
            Self::Edited(path) => write!(f, "{path} differs"),
            Self::Orphaned(path) => write!(f, "{path} is orphaned"),
        }
    }
}

impl Files {
    /// The text of one file.
    pub fn get(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    /// Lists how `folder` differs from these files. Line ends make no difference.
    pub fn compare(&self, folder: &Path) -> Result<Vec<Change>, Error> {
        let mut changes = Vec::new();
        for (path, text) in &self.0 {
            match fs::read(folder.join(path)) {
                Ok(found) if Source::new(path, &String::from_utf8_lossy(&found)).text() == text => {
                }
                Ok(_) => changes.push(Change::Edited(path.clone())),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    changes.push(Change::Missing(path.clone()));
                }
                Err(error) => return Err(Error::io("read", &folder.join(path))(error)),
            }
        }
        if folder.exists() {
            let present = list(folder, "").map_err(Error::io("list", folder))?;
            let orphans = present.into_iter().filter(|path| !self.0.contains_key(path));
            changes.extend(orphans.map(Change::Orphaned));
        }
        Ok(changes)
    }

    /// Makes `folder` hold exactly these files, and returns what that took. A file that is
    /// already right is not touched, so cargo rebuilds nothing.
    pub fn write(&self, folder: &Path) -> Result<Vec<Change>, Error> {
        let changes = self.compare(folder)?;
        apply(self.edits(folder, &changes))?;
        Ok(changes)
    }

    /// What it takes to undo these changes.
    pub(crate) fn edits(&self, folder: &Path, changes: &[Change]) -> Vec<Edit<'_>> {
        let edit = |change: &Change| {
            let (Change::Missing(name) | Change::Edited(name) | Change::Orphaned(name)) = change;
            (folder.join(name), self.get(name))
        };
        changes.iter().map(edit).collect()
    }
}

/// A file and its new text, or `None` to remove it.
pub(crate) type Edit<'a> = (PathBuf, Option<&'a str>);

/// Makes every edit or, if one fails, puts back what the others replaced.
pub(crate) fn apply(edits: Vec<Edit<'_>>) -> Result<(), Error> {
    let mut replaced = Vec::new();
    let result = edits.into_iter().try_for_each(|(path, text)| {
        let before = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(Error::io("replace", &path))?),
        };
        if before.as_deref() == text.map(str::as_bytes) {
            return Ok(());
        }
        let written = put(&path, text.map(str::as_bytes)).map_err(Error::io("write", &path));
        replaced.push((path, before));
        written
    });
    if result.is_err() {
        for (path, before) in replaced.iter().rev() {
            // The first failure is the one to report.
            let _ = put(path, before.as_deref());
        }
    }
    result
}

fn put(path: &Path, content: Option<&[u8]>) -> io::Result<()> {
    let Some(bytes) = content else { return fs::remove_file(path) };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}

fn list(folder: &Path, prefix: &str) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            paths.extend(list(&entry.path(), &format!("{path}/"))?);
        } else {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
