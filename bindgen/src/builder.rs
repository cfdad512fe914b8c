//! The interface for a `build.rs`.

use std::path::{Path, PathBuf};

use crate::error::escape_controls;
use crate::input::{CardInput, ExtensionInput, Inputs, SchemaInput, SchemaTarget, Side};
use crate::planner::build_plan;
use crate::{Error, Warning, rust};

/// A build script shows this many warnings, since cargo repeats them on every build.
const MAX_CARGO_WARNINGS: usize = 10;

/// Gathers the files for one module of bindings.
///
/// The path of a schema may end in a JSON pointer, as in `order.json#/$defs/Line`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    inputs: Inputs,
    rust: rust::Options,
}

/// The output of a [`Builder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bindings {
    /// The formatted Rust source.
    pub source: String,
    /// Each payload, or part of one, that is plain JSON because it has no exact type.
    pub warnings: Vec<Warning>,
    /// Every file and directory that was read.
    pub input_paths: Vec<PathBuf>,
}

impl Builder {
    /// A builder with no inputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an Agent Card. Each of its skills gets a type that implements `Skill` and `skill::Call`.
    pub fn card(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.cards.push(CardInput::File(path.into()));
        self
    }

    /// Adds an Agent Card from its JSON.
    pub fn card_json(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.inputs.cards.push(CardInput::Json(json.into()));
        self
    }

    /// Sets the JSON Schema of a media type, in place of the card's.
    pub fn schema(self, media_type: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.add_schema(SchemaTarget::MediaType(media_type.into()), path.into())
    }

    /// Sets the JSON Schema of a skill's input, whether or not the card has one.
    pub fn input_schema(self, skill_id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.add_schema(SchemaTarget::Skill(skill_id.into(), Side::Input), path.into())
    }

    /// Sets the JSON Schema of a skill's output, whether or not the card has one.
    pub fn output_schema(self, skill_id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.add_schema(SchemaTarget::Skill(skill_id.into(), Side::Output), path.into())
    }

    fn add_schema(mut self, target: SchemaTarget, path: PathBuf) -> Self {
        self.inputs.schemas.push(SchemaInput { target, path });
        self
    }

    /// Adds a directory with the documents that schemas refer to. A document is found by its `$id`,
    /// or else by the end of the reference's path.
    pub fn schema_directory(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.directories.push(path.into());
        self
    }

    /// Adds the JSON Schema of what an extension keeps in `metadata` under its URI. It becomes the
    /// type `name`, which implements `skill::ExtensionData`.
    pub fn extension(
        mut self,
        name: impl Into<String>,
        uri: impl Into<String>,
        schema: impl Into<PathBuf>,
    ) -> Self {
        let (name, uri, path) = (name.into(), uri.into(), schema.into());
        self.inputs.extensions.push(ExtensionInput { name, uri, path });
        self
    }

    /// Uses `rust_type` for every string or number with this `format`, as `::uuid::Uuid` for `uuid`.
    /// The type must be `Clone`, `Debug`, `PartialEq`, `Serialize` and `Deserialize`.
    pub fn map_format(mut self, format: impl Into<String>, rust_type: impl Into<String>) -> Self {
        self.inputs.model.formats.insert(format.into(), rust_type.into());
        self
    }

    /// Uses `rust_type` in place of the definition `name`, as for [`map_format`](Self::map_format).
    pub fn map_definition(mut self, name: impl Into<String>, rust_type: impl Into<String>) -> Self {
        self.inputs.model.replacements.insert(name.into(), rust_type.into());
        self
    }

    /// Adds a derive, such as `Hash`, to every payload type.
    pub fn derive(mut self, path: impl Into<String>) -> Self {
        self.rust.derives.push((None, path.into()));
        self
    }

    /// Adds a derive to the payload type `type_name`.
    pub fn derive_for(mut self, type_name: impl Into<String>, path: impl Into<String>) -> Self {
        self.rust.derives.push((Some(type_name.into()), path.into()));
        self
    }

    /// Sets the path by which the output reaches `a2a-forge`, if that is not `::a2a_forge`.
    pub fn crate_path(mut self, path: impl Into<String>) -> Self {
        self.rust.crate_path = Some(path.into());
        self
    }

    /// The source, with its warnings.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, a local schema is invalid, or an option names nothing. If a card
    /// has no skills, or only skills whose schemas are unusable.
    pub fn build(&self) -> Result<Bindings, Error> {
        let plan = build_plan(&self.inputs)?;
        let source = rust::emit_source(&plan, &self.rust)?;
        Ok(Bindings { source, warnings: plan.warnings, input_paths: plan.input_paths })
    }

    /// The source alone.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build).
    pub fn generate(&self) -> Result<String, Error> {
        Ok(self.build()?.source)
    }

    /// Writes the source to `file_name` in `OUT_DIR`, passes the warnings to cargo, and has it run
    /// the build script again when an input changes.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and outside a build script.
    pub fn write(&self, file_name: impl AsRef<Path>) -> Result<(), Error> {
        let output_directory = std::env::var_os("OUT_DIR").ok_or_else(|| {
            Error::Usage("OUT_DIR is not set: outside a build script, use `generate`".into())
        })?;
        let Bindings { source, warnings, input_paths } = self.build()?;
        // Cargo would find a file that this very script wrote to be new on every build.
        for path in input_paths.iter().filter(|path| !path.starts_with(&output_directory)) {
            println!("cargo::rerun-if-changed={}", escape_controls(&path.display().to_string()));
        }
        for warning in warnings.iter().take(MAX_CARGO_WARNINGS) {
            println!("cargo::warning={warning}");
        }
        if let Some(count @ 1..) = warnings.len().checked_sub(MAX_CARGO_WARNINGS) {
            println!("cargo::warning=and {count} more warnings, which `Builder::build` returns");
        }
        let path = Path::new(&output_directory).join(file_name);
        std::fs::write(&path, source).map_err(|error| Error::Io(error).in_file(path))
    }
}
