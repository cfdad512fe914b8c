//! The extension in which a card publishes the schemas of its skills.

mod read;

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use super::media_type::{essence, normalised};
use crate::Path;
use crate::v1::AgentCard;

/// The extension that holds the schemas, and in our cards the skills' canonical modes too.
pub const SCHEMAS_URI: &str = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
/// The extension to which another draft moves the canonical modes. It is read, never written.
pub const HINTS_URI: &str = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";

/// What a card says about the types of its skills, with the extension's rules checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypedSkills {
    schemas: Vec<SchemaEntry>,
    /// Positions in `schemas`, by normalised media type.
    schema_index: HashMap<String, usize>,
    skills: HashMap<String, SkillEntry>,
    warnings: Vec<Fault>,
}

/// The schema of one media type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SchemaEntry {
    /// Where the entry is on the card.
    pub path: Path,
    /// The media type that it describes.
    pub media_type: String,
    /// The schema, or where it is.
    pub source: SchemaSource,
    /// The URI of the schema's language, if the entry names one. The default is JSON Schema 2020-12.
    pub dialect: Option<String>,
    /// A description for people.
    pub description: Option<String>,
}

#[cfg(feature = "validate")]
impl SchemaEntry {
    /// Compiles the schema in the entry's dialect. Returns `None` if it is at a URL, or in another
    /// language than JSON Schema.
    ///
    /// # Errors
    ///
    /// As for [`Schema::new`](super::Schema::new).
    pub fn compile(&self) -> Result<Option<super::Schema>, super::CardError> {
        let SchemaSource::Inline(source) = &self.source else { return Ok(None) };
        let mut source = std::borrow::Cow::Borrowed(source);
        if let Some(dialect) = &self.dialect {
            if jsonschema::Draft::from_schema_uri(dialect) == jsonschema::Draft::Unknown {
                return Ok(None);
            }
            if let Some(keywords) = source.to_mut().as_object_mut() {
                keywords.entry("$schema").or_insert(dialect.as_str().into());
            }
        }
        super::Schema::new(&source).map(Some).map_err(|error| super::CardError::Schema {
            media_type: self.media_type.clone(),
            reason: error.to_string(),
        })
    }
}

/// Where a schema is. Either way it comes from the card's author, and is not to be trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum SchemaSource {
    /// On the card.
    Inline(Value),
    /// At an `https` URL, which this crate never fetches.
    Url {
        /// The address, perhaps with a JSON pointer as its fragment.
        url: String,
        /// The Subresource Integrity digest of the document.
        digest: Option<String>,
    },
}

/// The canonical modes of one skill.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SkillEntry {
    /// The media type that picks the skill and carries its input.
    pub input_mode: String,
    /// The media type of its result.
    pub output_mode: Option<String>,
}

impl TypedSkills {
    /// Reads the extension in either of its drafts. A card without it has no schemas.
    ///
    /// # Errors
    ///
    /// With every rule of the extension that the card breaks.
    pub fn from_card(card: &AgentCard) -> Result<Self, Faults> {
        let (typed, faults) = read::typed_skills(card);
        if faults.is_empty() { Ok(typed) } else { Err(Faults(faults)) }
    }

    /// Like [`from_card`](Self::from_card), but also returns what can be read of a card that breaks
    /// rules. A skill's mode may then have no [`schema`](Self::schema).
    pub fn from_card_lossy(card: &AgentCard) -> (Self, Vec<Fault>) {
        read::typed_skills(card)
    }

    /// The schemas, in the order of the card.
    pub fn schemas(&self) -> &[SchemaEntry] {
        &self.schemas
    }

    /// The schema published for `media_type`, with its parameters or without any.
    pub fn schema(&self, media_type: &str) -> Option<&SchemaEntry> {
        let position = |media_type| self.schema_index.get(&normalised(media_type));
        self.schemas.get(*position(media_type).or_else(|| position(essence(media_type)))?)
    }

    /// The canonical modes of the skill with this id.
    pub fn skill(&self, id: &str) -> Option<&SkillEntry> {
        self.skills.get(id)
    }

    /// What the card does against the extension's advice, but within its rules.
    pub fn warnings(&self) -> &[Fault] {
        &self.warnings
    }
}

/// Something wrong at one place of a card.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The place, as in `$.capabilities.extensions[0].params.schemas[1].mediaType`.
    pub path: Path,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// Every rule of the extension that a card breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Faults(pub Vec<Fault>);

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Faults {}
