//! Moves a checkout to another proto. All is worked out in memory, and then written as one.

mod edit;
mod release;

use std::fmt::Write;
use std::path::Path;

pub use self::release::Release;
use crate::check::{self, Gap, Joined};
use crate::diff::code;
use crate::{Diff, Error, Outcome, Pin, Project, Schema, Source, output, proto};

/// A bump that has been checked and generated, but not yet written.
#[derive(Debug)]
pub struct Bump {
    old_version: String,
    pin: Pin,
    proto: Source,
    /// The checkout as it will be.
    next: Project,
    outcome: Outcome,
    /// The files of `schema/` that it changes.
    edited: Vec<Source>,
    made_opaque: Vec<String>,
}

impl Project {
    /// Works out a bump to `release`. Nothing is written.
    ///
    /// A message, field or enum value without a row is [`Error::Undecided`], unless
    /// `accept_opaque` gives it one. A task state or operation without a row is always a problem,
    /// and so is anything that `diff` knows under an earlier name.
    pub fn bump(
        &self,
        release: &Release,
        diff: Option<&Diff>,
        accept_opaque: bool,
    ) -> Result<Bump, Error> {
        let ingested = proto::ingest(release.proto(), false)?;
        let renames = diff.map_or(&[][..], Diff::renames);
        let Joined { problems, gaps, .. } = check::join(ingested, &self.schema, renames);
        let messages = &self.schema.messages.source;
        if !gaps.is_empty() && !accept_opaque {
            let rows = edit::rows_to_paste(&self.schema, &gaps);
            return Err(Error::Undecided { file: messages.name.to_string(), rows, problems });
        }
        Error::unless(problems, ())?;

        let pin = release.pin(self)?;
        let pins = edit::with_pin(&self.pins_file, &pin)?;
        let mut edited = vec![pins.clone()];
        if !gaps.is_empty() {
            edited.push(edit::with_rows(messages, &gaps)?);
        }
        // Output is made from each file as it will be on disk, which the build checks.
        let schema = Schema::load(|file| {
            let name = format!("schema/{file}");
            let edit = edited.iter().find(|source| *source.name == name).cloned();
            edit.map_or_else(|| Source::read_as(&name, &self.root.join(&name)), Ok)
        })?;
        let next = Self::new(&self.root, pins, schema)?;
        let next = next.may_download(self.may_download);
        Ok(Bump {
            old_version: self.pin(Self::PROTO)?.version.clone(),
            pin,
            proto: release.proto().clone(),
            outcome: next.generate_from(Ok(release.proto().clone()))?,
            next,
            edited,
            made_opaque: gaps.iter().map(Gap::name).collect(),
        })
    }
}

impl Bump {
    /// The new pin.
    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    /// What other machines have to do, if the pin does not tell them where to get the proto.
    pub fn caveat(&self) -> Option<String> {
        let Pin { file, path, url: None, package: None, .. } = &self.pin else { return None };
        let at_path = path.as_ref().map(|path| format!("at {} or ", code(path)));
        Some(format!(
            "The pin has no URL. Other checkouts build and pass `cargo xtask codegen --check` \
             without the proto. To generate again, or to run the tests that read it, they need \
             it {}as {} in the folder that `A2A_FORGE_MIRROR` names. To give it a URL, bump again \
             with `--url`.",
            at_path.unwrap_or_default(),
            code(file),
        ))
    }

    /// Writes the pin, the mapping, `generated/`, the cached proto and a summary for a pull
    /// request: all of them, or none. `diff` is `None` if the old proto could not be had.
    pub fn write(&self, diff: Option<&Diff>, summary_file: &Path) -> Result<(), Error> {
        let (root, generated) = (&self.next.root, self.next.generated());
        let summary = self.summary(diff);
        let inputs = self.edited.iter().map(|file| (root.join(&*file.name), Some(file.text())));
        let mut edits: Vec<_> = inputs.collect();
        let files = &self.outcome.files;
        edits.extend(files.edits(&generated, &files.compare(&generated)?));
        edits.push((self.pin.cache_path(root), Some(self.proto.text())));
        edits.push((summary_file.to_owned(), Some(&summary)));
        output::apply(edits)
    }

    fn summary(&self, diff: Option<&Diff>) -> String {
        let (old, new) = (code(&self.old_version), code(&self.pin.version));
        let mut text = format!("# Bump A2A from {old} to {new}\n\n");
        let _ = writeln!(text, "- SHA-256: {}", code(&self.pin.sha256));
        if let Some(url) = &self.pin.url {
            let _ = writeln!(text, "- Source: {}", code(url));
        }
        if let Some(caveat) = self.caveat() {
            let _ = writeln!(text, "- {caveat}");
        }
        text += "\n## Changes\n\n";
        text += &diff
            .map_or("Not compared: the old proto was not at hand.\n".into(), Diff::to_markdown);
        if !self.made_opaque.is_empty() {
            text += "\n## Added as opaque\n\nThese are carried along and never acted on. Review each, \
                     and mark any credential as `secret`.\n\n";
            text.extend(self.made_opaque.iter().map(|name| format!("- [ ] {}\n", code(name))));
        }
        text
    }
}
