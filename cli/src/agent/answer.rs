//! Printing an answer's parts exactly once, as they arrive, and saving its files.

use std::collections::{HashMap, HashSet};

use a2a_forge::Id;
use a2a_forge::v1::part::Content;
use a2a_forge::v1::{Artifact, Part};

use super::files::FileSaver;
use super::terminal::Terminal;
use crate::failure::Failure;

/// An artifact's id, and how many artifacts before it in a snapshot have the same id.
type ArtifactKey = (Id, usize);

#[derive(Default)]
pub struct AnswerPrinter {
    pub terminal: Terminal,
    pub saver: Option<FileSaver>,
    /// The joined parts that were printed of each artifact. Snapshots and replacements repeat them.
    printed: HashMap<ArtifactKey, Vec<Part>>,
    last_key: ArtifactKey,
    /// The artifact id and part index of each chunk that continues the file before it.
    continuations: HashMap<Id, HashSet<usize>>,
    saved: HashMap<ArtifactKey, Vec<Part>>,
}

impl AnswerPrinter {
    /// Forgets the artifacts of the last task.
    pub fn reset(&mut self) {
        self.printed.clear();
        self.continuations.clear();
        self.saved.clear();
    }

    /// Prints what is new in each artifact.
    pub fn print_artifacts(&mut self, artifacts: &[Artifact]) -> Result<(), Failure> {
        enumerate_keys(artifacts).try_for_each(|(key, artifact)| self.print_artifact(key, artifact))
    }

    pub fn print_artifact(&mut self, key: ArtifactKey, artifact: &Artifact) -> Result<(), Failure> {
        let parts = artifact.joined_parts();
        let printed = self.printed.remove(&key).unwrap_or_default();
        let new_parts = match strip_prefix(&parts, &printed) {
            Some(new_parts) => new_parts,
            None => {
                self.terminal.end_line()?;
                self.terminal.note(&format!("the agent replaced artifact {:?}", key.0))?;
                parts.clone()
            }
        };
        self.print_chunk(&key, &new_parts)?;
        self.printed.insert(key, parts);
        Ok(())
    }

    pub fn append_chunk(&mut self, chunk: &Artifact) -> Result<(), Failure> {
        let (key, new_parts) = ((chunk.artifact_id.clone(), 0), chunk.joined_parts());
        self.print_chunk(&key, &new_parts)?;
        let printed = self.printed.entry(key).or_default();
        for part in new_parts {
            match (printed.last_mut().and_then(|last| last.content.as_mut()), part.as_text()) {
                (Some(Content::Text(text)), Some(more)) => text.push_str(more),
                _ => printed.push(part),
            }
        }
        Ok(())
    }

    fn print_chunk(&mut self, key: &ArtifactKey, parts: &[Part]) -> Result<(), Failure> {
        if !parts.is_empty() && self.last_key != *key {
            self.terminal.end_line()?;
            self.last_key.clone_from(key);
        }
        parts.iter().try_for_each(|part| self.print_part(part))
    }

    /// Prints the parts of a message, each on its own line.
    pub fn print_lines(&mut self, parts: &[Part]) -> Result<(), Failure> {
        for part in parts.iter().filter(|part| part.has_content()) {
            self.terminal.end_line()?;
            self.print_part(part)?;
            self.terminal.end_line()?;
        }
        Ok(())
    }

    fn print_part(&mut self, part: &Part) -> Result<(), Failure> {
        match &part.content {
            Some(Content::Text(text)) => self.terminal.print(text),
            // Its path is printed once it is saved.
            Some(Content::Raw(_)) if self.saver.is_some() => Ok(()),
            _ => {
                self.terminal.end_line()?;
                self.terminal.print(&(describe_part(part) + "\n"))
            }
        }
    }

    /// Records whether an update's first part continues a file. `artifact` includes the update.
    pub fn record_update(&mut self, artifact: &Artifact, chunk: &Artifact, append: bool) {
        if !append {
            self.continuations.remove(&artifact.artifact_id);
        } else if let Some(index) = artifact.parts.len().checked_sub(chunk.parts.len()) {
            self.continuations.entry(artifact.artifact_id.clone()).or_default().insert(index);
        }
    }

    /// Saves the files that were not saved before, and returns their paths.
    pub fn save_files(
        &mut self,
        artifacts: &[Artifact],
        message_parts: &[Part],
    ) -> Result<Vec<String>, Failure> {
        let Some(saver) = &mut self.saver else { return Ok(Vec::new()) };
        let no_continuations = HashSet::new();
        let mut files = Vec::new();
        for (key, artifact) in enumerate_keys(artifacts) {
            let continuations = self.continuations.get(&key.0).unwrap_or(&no_continuations);
            let saved = self.saved.insert(key, artifact.parts.clone());
            if saved.as_ref() != Some(&artifact.parts) {
                files.extend(collect_files(&artifact.parts, continuations));
            }
        }
        files.extend(collect_files(message_parts, &no_continuations));
        let paths = files.into_iter().map(|(first, chunks)| {
            Ok(saver.save(&first.filename, &first.media_type, &chunks)?.display().to_string())
        });
        paths.collect()
    }
}

pub fn describe_part(part: &Part) -> String {
    match &part.content {
        Some(Content::Text(text) | Content::Url(text)) => text.clone(),
        Some(Content::Data(value)) => value.to_string(),
        Some(Content::Raw(bytes)) => {
            format!("[file {:?}, {} bytes; --json prints it]", part.filename, bytes.len())
        }
        _ => "[a part of an unknown kind; --json prints it]".into(),
    }
}

fn enumerate_keys(artifacts: &[Artifact]) -> impl Iterator<Item = (ArtifactKey, &Artifact)> {
    let mut counts = HashMap::<&Id, usize>::new();
    artifacts.iter().map(move |artifact| {
        let count = counts.entry(&artifact.artifact_id).or_default();
        *count += 1;
        ((artifact.artifact_id.clone(), *count - 1), artifact)
    })
}

/// What `parts` adds to `prefix`, or `None` if it changes it. Both are joined.
fn strip_prefix(parts: &[Part], prefix: &[Part]) -> Option<Vec<Part>> {
    let Some((last, earlier)) = prefix.split_last() else { return Some(parts.to_vec()) };
    let (counterpart, rest) = parts.get(earlier.len()..)?.split_first()?;
    if earlier.iter().zip(parts).any(|(old, new)| old.content != new.content) {
        return None;
    }
    let added_text = match (last.as_text(), counterpart.as_text()) {
        (Some(old), Some(new)) => {
            new.strip_prefix(old).or((old.trim() == new.trim()).then_some(""))?
        }
        _ => (last.content == counterpart.content).then_some("")?,
    };
    Some(
        [Part::text(added_text)]
            .into_iter()
            .filter(Part::has_content)
            .chain(rest.iter().cloned())
            .collect(),
    )
}

/// Each file's first part, and its chunks. A file is a raw part, or a text part with a filename.
fn collect_files<'a>(
    parts: &'a [Part],
    continuations: &HashSet<usize>,
) -> Vec<(&'a Part, Vec<&'a [u8]>)> {
    let mut files: Vec<(&Part, Vec<&[u8]>)> = Vec::new();
    let mut is_after_file = false;
    for (index, part) in parts.iter().enumerate() {
        let open_file = files.last_mut().filter(|(first, _)| {
            let is_same_file = match part.filename.as_str() {
                "" => {
                    part.media_type.is_empty()
                        || !first.filename.is_empty() && part.media_type == first.media_type
                }
                filename => filename == first.filename,
            };
            let is_same_kind = first.as_text().is_some() == part.as_text().is_some();
            is_after_file && continuations.contains(&index) && is_same_file && is_same_kind
        });
        is_after_file = true;
        match (
            part.as_raw().map(|bytes| &bytes[..]).or(part.as_text().map(str::as_bytes)),
            open_file,
        ) {
            (Some(bytes), Some((_, chunks))) => chunks.push(bytes),
            (Some(bytes), None) if part.as_raw().is_some() || !part.filename.is_empty() => {
                files.push((part, vec![bytes]));
            }
            _ => is_after_file = false,
        }
    }
    files
}
