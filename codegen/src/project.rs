//! A checkout of a2a-forge: its pins, its `schema/` and its `generated/`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::{Change, Error, Files, Options, Pin, Schema, Source, generate};

const PINS: &str = "schema/pins.toml";
/// Notes what the output was made from, for the root `build.rs` and for keeping output.
const MANIFEST: &str = "manifest.txt";

/// The inputs of a checkout.
#[derive(Debug)]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) pins_file: Source,
    pins: BTreeMap<String, Pin>,
    pub(crate) schema: Schema,
    pub(crate) may_download: bool,
}

/// What `generated/` should hold.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// Every file.
    pub files: Files,
    /// The pins that were not at hand, and whose unchanged output was kept.
    pub kept: Vec<Pin>,
    /// The manifest's lines for the outputs.
    noted: String,
}

impl Project {
    /// The name of the pin of the A2A proto.
    pub const PROTO: &str = "a2a";
    /// The name of the pin of the A2A 0.3 JSON Schema.
    const LEGACY: &str = "a2a-legacy";

    /// Reads `schema/` below `root`.
    pub fn open(root: &Path) -> Result<Self, Error> {
        let pins_file = Source::read_as(PINS, &root.join(PINS))?;
        Self::new(root, pins_file, Schema::read_as("schema", &root.join("schema"))?)
    }

    pub(crate) fn new(root: &Path, pins_file: Source, schema: Schema) -> Result<Self, Error> {
        let mut pins: BTreeMap<String, Pin> = pins_file.parse_toml()?;
        pins.iter_mut().for_each(|(name, pin)| pin.name.clone_from(name));
        Ok(Self { root: root.to_owned(), pins_file, pins, schema, may_download: true })
    }

    /// Whether a pin's URL is tried when no other source has the file. By default it is.
    pub fn may_download(self, may_download: bool) -> Self {
        Self { may_download, ..self }
    }

    /// The folder of committed output.
    pub fn generated(&self) -> PathBuf {
        self.root.join("generated")
    }

    /// Every pin.
    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.pins.values()
    }

    /// The pinned file of this name, from wherever it can be had, checked against its hash.
    pub fn fetch(&self, pin: &str) -> Result<Source, Error> {
        let pin = self.pin(pin)?;
        if self.may_download { pin.fetch(&self.root) } else { pin.find(&self.root) }
    }

    /// Runs the generator. Nothing is written.
    pub fn generate(&self) -> Result<Outcome, Error> {
        self.generate_from(self.pin(Self::PROTO)?.find(&self.root))
    }

    /// Like [`Self::generate`], once the proto has been looked for.
    pub(crate) fn generate_from(&self, proto: Result<Source, Error>) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        let schema: Vec<&Source> = self.schema.sources().collect();
        self.produce(Self::PROTO, proto, &schema, &mut outcome, |proto| {
            Ok(generate(proto, &self.schema, Options::default())?.files)
        })?;
        let legacy = self.pin(Self::LEGACY)?.find(&self.root);
        self.produce(Self::LEGACY, legacy, &[], &mut outcome, crate::emit::legacy::emit)?;

        let mut manifest = format!("# {}\n", crate::emit::HEADER);
        for input in [&self.pins_file].into_iter().chain(schema) {
            let _ = writeln!(manifest, "input {} {}", input.fingerprint(), input.name);
        }
        outcome.files.0.insert(MANIFEST.into(), manifest + &outcome.noted);
        Ok(outcome)
    }

    /// Adds the output that `emit` makes of one pin and of `inputs`.
    fn produce(
        &self,
        pin: &str,
        found: Result<Source, Error>,
        inputs: &[&Source],
        outcome: &mut Outcome,
        emit: impl FnOnce(&Source) -> Result<Files, Error>,
    ) -> Result<(), Error> {
        let pin = self.pin(pin)?;
        let all_inputs = inputs.iter().fold(pin.sha256.clone(), |all, input| all + input.text());
        let recipe = Source::new(&pin.name, &all_inputs).fingerprint();
        let files = match found {
            Err(Error::Unavailable { .. }) => match self.unchanged_output(&recipe) {
                Ok(files) => {
                    outcome.kept.push(pin.clone());
                    files
                }
                Err(reason) => {
                    let needed = |cause| Error::CannotKeep { reason, cause: Box::new(cause) };
                    emit(&self.fetch(&pin.name).map_err(needed)?)?
                }
            },
            found => emit(&found?)?,
        };
        for (path, text) in files.0 {
            let content = Source::new(&path, &text).fingerprint();
            let _ = writeln!(outcome.noted, "output {recipe} {content} {path}");
            outcome.files.0.insert(path, text);
        }
        Ok(())
    }

    /// The committed files that were made from exactly these inputs, or else what has changed.
    fn unchanged_output(&self, recipe: &str) -> Result<Files, String> {
        let read = |path: &str| {
            Source::read(&self.generated().join(path))
                .map_err(|_| format!("generated/{}", Change::Missing(path.into())))
        };
        let mut files = Files::default();
        for line in read(MANIFEST)?.text().lines() {
            if let ["output", noted, content, path] = line.split(' ').collect::<Vec<_>>()[..]
                && noted == recipe
            {
                let file = read(path)?;
                if file.fingerprint() != content {
                    return Err(format!("generated/{}", Change::Edited(path.into())));
                }
                files.0.insert(path.to_owned(), file.text().to_owned());
            }
        }
        if files.0.is_empty() { Err("schema/ has changed".into()) } else { Ok(files) }
    }

    pub(crate) fn pin(&self, name: &str) -> Result<&Pin, Error> {
        let missing = || self.pins_file.problem(0..0, format!("there is no pin `{name}`")).into();
        self.pins.get(name).ok_or_else(missing)
    }
}
