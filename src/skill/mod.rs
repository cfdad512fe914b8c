//! Skills with typed inputs and outputs, and the cards that publish them.
//!
#![cfg_attr(feature = "derive", doc = include_str!("../../docs/skills.md"))]

pub mod media_type;

mod agent;
mod call;
mod card;
mod extension;
mod lazy_schema;
mod metadata;
mod payload;
mod publish;
mod whole_floats;

pub use agent::{Agent, Skill, SkillSet, SkillVisitor};
pub use call::{Call, SKILL_ID_KEY};
pub use card::{CardBuilder, CardError};
pub use extension::{
    Fault, Faults, HINTS_URI, SCHEMAS_URI, SchemaEntry, SchemaSource, SkillEntry, TypedSkills,
};
pub use lazy_schema::LazySchema;
pub use metadata::ExtensionData;
pub use payload::{Format, FromParts, Parts, PayloadError, ToParts};

#[cfg(feature = "derive")]
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[cfg(feature = "derive")]
mod derived_schema;
#[cfg(feature = "validate")]
mod schema;

#[cfg(feature = "validate")]
pub use schema::{Schema, SchemaError, Violation};
