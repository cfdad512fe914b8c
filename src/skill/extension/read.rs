//! Reads the extension from a card, and collects every fault with its path.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Fault, HINTS_URI, SCHEMAS_URI, SchemaEntry, SchemaSource, SkillEntry, TypedSkills};
use crate::skill::media_type::{self, essence, normalised};
use crate::v1::{AgentCard, AgentExtension};
use crate::{Path, Step};

pub(super) fn typed_skills(card: &AgentCard) -> (TypedSkills, Vec<Fault>) {
    let extensions = card.capabilities.iter().flat_map(|all| &all.extensions).enumerate();
    let ours = extensions.filter(|(_, one)| one.uri == SCHEMAS_URI || one.uri == HINTS_URI);
    let list = below(&Path::default(), &["capabilities", "extensions"]);
    let ours: Vec<_> = ours.map(|(at, one)| (element(&list, at), one)).collect();

    let mut reader = Reader::default();
    for (path, extension) in &ours {
        if extension.required {
            reader.warn(below(path, &["required"]), "should be false: callers need not know it");
        }
        if extension.uri == SCHEMAS_URI {
            for entry in reader.entries(path, extension, "schemas", true) {
                reader.schema(entry);
            }
        }
    }
    let modes = Modes::of(card);
    for (path, extension) in &ours {
        reader.skills_here = HashSet::new();
        for entry in reader.entries(path, extension, "skills", extension.uri == HINTS_URI) {
            reader.skill(&entry, &modes);
        }
    }
    (reader.read, reader.faults)
}

fn below(path: &Path, keys: &[&str]) -> Path {
    path.steps().iter().cloned().chain(keys.iter().map(|&key| Step::Key(key.into()))).collect()
}

fn element(list: &Path, index: usize) -> Path {
    list.steps().iter().cloned().chain([Step::Index(index)]).collect()
}

/// The normalised input and output modes of each skill, by id.
struct Modes<'a> {
    defaults: [HashSet<String>; 2],
    skills: HashMap<&'a str, [HashSet<String>; 2]>,
}

impl<'a> Modes<'a> {
    fn of(card: &'a AgentCard) -> Self {
        let set = |modes: &Vec<String>| modes.iter().map(|mode| normalised(mode)).collect();
        let skills = card.skills.iter();
        Self {
            defaults: [&card.default_input_modes, &card.default_output_modes].map(set),
            skills: skills.map(|s| (&*s.id, [&s.input_modes, &s.output_modes].map(set))).collect(),
        }
    }

    fn of_skill(&self, id: &str) -> Option<[&HashSet<String>; 2]> {
        let own = self.skills.get(id)?;
        Some(
            [0, 1].map(|side| if own[side].is_empty() { &self.defaults[side] } else { &own[side] }),
        )
    }
}

/// An object in `schemas` or `skills`.
struct Entry {
    path: Path,
    members: serde_json::Map<String, Value>,
}

impl Entry {
    fn path_of(&self, key: &str) -> Path {
        below(&self.path, &[key])
    }
}

#[derive(Default)]
struct Reader {
    read: TypedSkills,
    faults: Vec<Fault>,
    /// Every media type that has an entry, sound or not, so that one fault is reported once.
    described: HashSet<String>,
    /// The same, without their parameters.
    essences: HashSet<String>,
    input_modes: HashSet<String>,
    /// The skills that the extension in hand has named.
    skills_here: HashSet<String>,
}

impl Reader {
    fn fault(&mut self, path: Path, message: impl Into<String>) {
        self.faults.push(Fault { path, message: message.into() });
    }

    fn warn(&mut self, path: Path, message: &str) {
        self.read.warnings.push(Fault { path, message: message.into() });
    }

    fn entries(
        &mut self,
        path: &Path,
        from: &AgentExtension,
        key: &str,
        required: bool,
    ) -> Vec<Entry> {
        let path = below(path, &["params", key]);
        let list = from.params.as_ref().and_then(|params| params.get(key));
        let mut entries = Vec::new();
        match list.map_or(Ok(Value::Null), |list| list.parse()) {
            Ok(Value::Array(list)) => {
                for (at, entry) in list.into_iter().enumerate() {
                    let path = element(&path, at);
                    match entry {
                        Value::Object(members) => entries.push(Entry { path, members }),
                        _ => self.fault(path, "expected an object"),
                    }
                }
            }
            Ok(Value::Null) if required => self.fault(path, "is required"),
            Ok(Value::Null) => {}
            Ok(_) => self.fault(path, "expected an array"),
            Err(error) => self.fault(path, error.to_string()),
        }
        entries
    }

    fn text(&mut self, entry: &Entry, key: &str, required: bool) -> Option<String> {
        match entry.members.get(key) {
            Some(Value::String(text)) => return Some(text.clone()),
            None | Some(Value::Null) if required => self.fault(entry.path_of(key), "is required"),
            None | Some(Value::Null) => {}
            Some(_) => self.fault(entry.path_of(key), "expected a string"),
        }
        None
    }

    fn schema(&mut self, mut entry: Entry) {
        let media_type = self.text(&entry, "mediaType", true);
        if let Some(media_type) = &media_type {
            self.check_media_type(entry.path_of("mediaType"), media_type);
        }
        let source = self.source(&mut entry);
        let dialect = self.text(&entry, "dialect", false);
        let description = self.text(&entry, "description", false);
        if let (Some(media_type), Some(source)) = (media_type, source) {
            self.read.schema_index.insert(normalised(&media_type), self.read.schemas.len());
            let path = entry.path;
            self.read.schemas.push(SchemaEntry { path, media_type, source, dialect, description });
        }
    }

    fn check_media_type(&mut self, path: Path, text: &str) {
        let (full, bare) = (normalised(text), normalised(essence(text)));
        // An entry without parameters matches all that one with them does.
        let overlaps = self.described.contains(&full)
            || self.described.contains(&bare)
            || self.essences.contains(&full);
        if !media_type::is_valid(text) || bare.contains('*') {
            self.fault(path, "expected a media type with no wildcard");
        } else if overlaps {
            self.fault(path, "an earlier schema is for the same media type");
        } else if !media_type::is_specific(text) {
            self.warn(path, "should be specific, as in application/vnd.NAME.v1+json");
        }
        self.described.insert(full);
        self.essences.insert(bare);
    }

    fn source(&mut self, entry: &mut Entry) -> Option<SchemaSource> {
        let schema = entry.members.remove("schema").filter(|schema| !schema.is_null());
        let (url, digest) = (self.text(entry, "url", false), self.text(entry, "digest", false));
        let is_https = |url: &str| url.get(..8).is_some_and(|s| s.eq_ignore_ascii_case("https://"));
        match (schema, url) {
            (Some(schema @ (Value::Object(_) | Value::Bool(_))), None) => {
                return Some(SchemaSource::Inline(schema));
            }
            (None, Some(url)) if is_https(&url) => return Some(SchemaSource::Url { url, digest }),
            (Some(_), None) => {
                self.fault(entry.path_of("schema"), "expected an object or a boolean")
            }
            (None, Some(_)) => self.fault(entry.path_of("url"), "expected an https URL"),
            _ => self.fault(entry.path.clone(), "expected exactly one of schema and url"),
        }
        None
    }

    fn skill(&mut self, entry: &Entry, modes: &Modes) {
        const INPUT: &str = "canonicalInputMode";
        let id = self.text(entry, "skillId", true);
        let listed = id.as_deref().and_then(|id| modes.of_skill(id));
        let input_mode = self.mode(entry, INPUT, true, listed.map(|[inputs, _]| inputs));
        let output_mode =
            self.mode(entry, "canonicalOutputMode", false, listed.map(|[_, out]| out));
        if id.is_some() && listed.is_none() {
            self.fault(entry.path_of("skillId"), "the card has no skill with this id");
        }
        let (Some(id), Some(input_mode)) = (id, input_mode) else { return };
        let is_new_mode = self.input_modes.insert(normalised(&input_mode));
        let read = SkillEntry { input_mode, output_mode };
        let is_new_here = self.skills_here.insert(id.clone());
        match self.read.skills.get(&id) {
            // A card may say the same in both drafts.
            Some(earlier) if *earlier == read && is_new_here => {}
            Some(_) => {
                self.fault(entry.path_of("skillId"), "an earlier entry is for the same skill")
            }
            None if !is_new_mode => {
                self.fault(entry.path_of(INPUT), "an earlier skill has the same input mode");
            }
            None => drop(self.read.skills.insert(id, read)),
        }
    }

    fn mode(
        &mut self,
        entry: &Entry,
        key: &str,
        required: bool,
        listed: Option<&HashSet<String>>,
    ) -> Option<String> {
        let mode = self.text(entry, key, required)?;
        let (full, bare) = (normalised(&mode), normalised(essence(&mode)));
        if !self.described.contains(&full) && !self.described.contains(&bare) {
            self.fault(entry.path_of(key), "has no entry in schemas");
        }
        if listed.is_some_and(|listed| !listed.contains(&full)) {
            self.fault(entry.path_of(key), "is not among the skill's modes");
        }
        Some(mode)
    }
}
