//! Pairs the schemas of two cards by skill and media type, and compares each pair once.

use std::collections::{HashMap, HashSet};

use a2a_forge::skill::{Schema, SchemaEntry, TypedSkills, media_type};
use a2a_forge::v1::AgentCard;
use serde_json::Value;

use super::budget::Budget;
use super::schema::compare_schemas;
use super::{BreakingChange, ChangeKind, Direction};

/// The schemas of one card.
pub struct Payloads {
    skills: TypedSkills,
    /// The inline JSON Schemas, by media type.
    schemas: HashMap<String, Schema>,
    /// Stands in for the schema of a media type that has none.
    unconstrained: Schema,
}

impl Payloads {
    /// The error is the path and the cause of the first problem.
    pub fn compile(card: &AgentCard) -> Result<Self, String> {
        let skills = TypedSkills::from_card(card).map_err(|faults| faults.to_string())?;
        let mut schemas = HashMap::new();
        for entry in skills.schemas() {
            let schema =
                entry.compile().map_err(|error| format!("{}.schema: {error}", entry.path))?;
            schemas.extend(schema.map(|schema| (entry.media_type.clone(), schema)));
        }
        let unconstrained = Schema::new(&Value::Bool(true)).map_err(|error| error.to_string())?;
        Ok(Self { skills, schemas, unconstrained })
    }

    /// Plain JSON, which callers without the extension use, has the canonical mode's schema.
    fn get_entry(&self, skill_id: &str, direction: Direction, mode: &str) -> Option<&SchemaEntry> {
        self.skills.schema(mode).or_else(|| {
            let skill = self
                .skills
                .skill(skill_id)
                .filter(|_| media_type::matches(media_type::JSON, mode))?;
            self.skills.schema(match direction {
                Direction::Input => &skill.input_mode,
                Direction::Output => skill.output_mode.as_ref()?,
            })
        })
    }

    /// Returns `None` for a schema that is not on the card, or is in another language.
    fn get_schema(&self, entry: Option<&SchemaEntry>) -> Option<&Schema> {
        entry.map_or(Some(&self.unconstrained), |entry| self.schemas.get(&entry.media_type))
    }
}

/// The media types of the old and the new schema.
type Pair = (Direction, [Option<String>; 2]);

pub struct PayloadComparison {
    old: Payloads,
    new: Payloads,
    changes: HashMap<Pair, Vec<BreakingChange>>,
    budget: Budget,
}

impl PayloadComparison {
    pub fn new(old: Payloads, new: Payloads) -> Self {
        Self { old, new, changes: HashMap::new(), budget: Budget::new() }
    }

    /// `modes` are those that the skill has on both cards.
    pub fn compare_skill(
        &mut self,
        skill_id: &str,
        direction: Direction,
        modes: &[&str],
    ) -> Vec<BreakingChange> {
        let (mut pairs, mut changes) = (HashSet::new(), Vec::new());
        for mode in modes {
            let entries @ [old, new] =
                [&self.old, &self.new].map(|card| card.get_entry(skill_id, direction, mode));
            let pair = (direction, entries.map(|entry| Some(entry?.media_type.clone())));
            if !pairs.insert(pair.clone()) {
                continue;
            }
            let compare = || match (self.old.get_schema(old), self.new.get_schema(new)) {
                (Some(old_schema), Some(new_schema)) => compare_schemas(
                    [old_schema, new_schema],
                    direction,
                    new.is_some(),
                    &mut self.budget,
                ),
                _ => Vec::from_iter(compare_unreadable(entries, direction)),
            };
            let media_type = old.or(new).map(|entry| &entry.media_type);
            changes.extend(self.changes.entry(pair).or_insert_with(compare).iter().map(|change| {
                BreakingChange {
                    direction: Some(direction),
                    media_type: media_type.cloned(),
                    ..change.clone()
                }
            }));
        }
        changes
    }
}

/// Compares two entries of which at least one has no inline JSON Schema.
fn compare_unreadable(
    [old, new]: [Option<&SchemaEntry>; 2],
    direction: Direction,
) -> Option<BreakingChange> {
    let is_compatible = match (old, new) {
        (Some(old), Some(new)) => old.source == new.source && old.dialect == new.dialect,
        (Some(_), None) => direction == Direction::Input,
        (None, _) => direction == Direction::Output,
    };
    let message = "cannot decide, since the schema changed and is at a URL or is not a JSON Schema";
    let change = BreakingChange::new(ChangeKind::Undecided, message.into());
    (!is_compatible).then_some(BreakingChange { path: Some("$".into()), ..change })
}
