//! Makes a [`Plan`] from cards and local schemas.

use std::collections::{HashMap, HashSet};

use a2a_forge::skill::{Schema, SchemaEntry, SchemaSource, TypedSkills, media_type};
use a2a_forge::v1::{AgentCard, AgentSkill};
use a2a_forge_codegen::json_schema::{self, ModelBuilder, Scope, name_skills};
use serde_json::{Value, json};

use crate::bundle::Bundler;
use crate::input::{CardInput, ExtensionInput, Inputs, SchemaTarget, Side};
use crate::modes::{Modes, select_json_mode};
use crate::plan::{Contract, Payload, Plan, Skill};
use crate::{Error, Warning, input};

pub(crate) fn build_plan(inputs: &Inputs) -> Result<Plan, Error> {
    if inputs.cards.is_empty() && inputs.extensions.is_empty() {
        return Err(Error::Usage("nothing to generate: add a card or an extension".into()));
    }
    let mut planner = Planner {
        inputs,
        bundler: Bundler::new(&inputs.directories)?,
        models: ModelBuilder::new(inputs.model.clone()),
        local_contracts: HashMap::new(),
        warnings: Vec::new(),
    };
    let extensions = planner.add_extensions()?;
    let (mut skills, mut input_paths) = (Vec::new(), Vec::new());
    for card in &inputs.cards {
        skills.extend(match card {
            CardInput::Json(json) => planner.add_card(&input::parse_card(json)?)?,
            CardInput::File(path) => {
                input_paths.push(path.clone());
                input::with_file(path, |json| planner.add_card(&input::parse_card(json)?))?
            }
        });
    }
    planner.check_every_input_is_used(&skills)?;
    input_paths.extend(planner.bundler.take_read_paths());
    input_paths.sort();
    input_paths.dedup();
    let names = name_skills(&skills.iter().map(|skill| &*skill.descriptor.id).collect::<Vec<_>>());
    let model = planner.models.build(Scope::for_types(names.iter().cloned()));
    let skills = names.into_iter().zip(skills).collect();
    Ok(Plan { model, skills, extensions, warnings: planner.warnings, input_paths })
}

struct Planner<'a> {
    inputs: &'a Inputs,
    bundler: Bundler,
    models: ModelBuilder,
    /// By the index in [`Inputs::schemas`].
    local_contracts: HashMap<usize, Contract>,
    warnings: Vec<Warning>,
}

/// The state of reading one card.
struct CardState<'a> {
    typed: &'a TypedSkills,
    /// By media type.
    contracts: HashMap<&'a str, Contract>,
    first_error: Option<Error>,
}

impl Planner<'_> {
    fn add_extensions(&mut self) -> Result<Vec<(String, usize)>, Error> {
        let (mut names, mut extensions) = (HashSet::new(), Vec::new());
        for ExtensionInput { name, uri, path } in &self.inputs.extensions {
            if !names.insert(name) {
                return Err(Error::Usage(format!("two extensions are named {name:?}")));
            }
            let (origin, schema) = (path.display().to_string(), self.bundler.bundle_file(path)?);
            let root = self.models.add_named_schema(name, &schema);
            let root = root.map_err(|error| Error::Schema(error.to_string()).in_file(path))?;
            self.warn_untyped(&origin, root.warnings);
            extensions.push((uri.clone(), root.index));
        }
        Ok(extensions)
    }

    fn add_card(&mut self, card: &AgentCard) -> Result<Vec<Skill>, Error> {
        if card.skills.is_empty() {
            return Err(Error::NoSkills);
        }
        let mut ids = HashSet::new();
        if let Some(skill) = card.skills.iter().find(|skill| !ids.insert(&skill.id)) {
            return Err(Error::SameId(skill.id.to_string()));
        }
        let (typed, faults) = TypedSkills::from_card_lossy(card);
        let mut state = CardState { typed: &typed, contracts: HashMap::new(), first_error: None };
        let mut skills = Vec::new();
        for skill in &card.skills {
            let mut descriptor = skill.clone();
            fill_default(&mut descriptor.input_modes, &card.default_input_modes);
            fill_default(&mut descriptor.output_modes, &card.default_output_modes);
            fill_default(&mut descriptor.security_requirements, &card.security_requirements);
            let input = self.plan_payload(&descriptor, Side::Input, &mut state)?;
            let output = self.plan_payload(&descriptor, Side::Output, &mut state)?;
            let (version, is_input_canonical) =
                (card.version.clone(), typed.skill(&skill.id).is_some());
            skills.push(Skill { descriptor, version, is_input_canonical, input, output });
        }
        if skills.iter().all(|skill| skill.is_degraded(!faults.is_empty())) {
            return Err(state
                .first_error
                .unwrap_or_else(|| a2a_forge::skill::Faults(faults).into()));
        }
        let to_warning = |fault: a2a_forge::skill::Fault| Warning::new(&fault.path, &fault.message);
        self.warnings.extend(faults.into_iter().map(to_warning));
        Ok(skills)
    }

    fn plan_payload(
        &mut self,
        skill: &AgentSkill,
        side: Side,
        card: &mut CardState,
    ) -> Result<Payload, Error> {
        let entry = card.typed.skill(&skill.id);
        let (canonical, modes, suffix) = match side {
            Side::Input => (entry.map(|entry| &entry.input_mode), &skill.input_modes, "input"),
            Side::Output => {
                (entry.and_then(|entry| entry.output_mode.as_ref()), &skill.output_modes, "output")
            }
        };
        let name = format!("{} {suffix}", skill.id);
        let kind = Modes::classify(canonical.map_or(modes, std::slice::from_ref), card.typed);
        let media_type = match kind {
            Modes::Json(entry) => canonical.unwrap_or(&entry.media_type).clone(),
            Modes::Text | Modes::Other => select_json_mode(modes).to_owned(),
        };
        let find = |is_match: &dyn Fn(&SchemaTarget) -> bool| {
            self.inputs.schemas.iter().position(|schema| is_match(&schema.target))
        };
        let local = find(
            &|target| matches!(target, SchemaTarget::Skill(id, own) if skill.id == **id && *own == side),
        );
        let local = local.or_else(|| {
            let Modes::Json(entry) = kind else { return None };
            find(&|target| matches!(target, SchemaTarget::MediaType(mode) if media_type::matches(mode, &entry.media_type)))
        });
        let contract = match (local, kind) {
            (Some(index), _) => self.read_local_schema(index, &name)?,
            (None, Modes::Json(entry)) => self.read_card_schema(entry, &name, card),
            (None, Modes::Text) => return Ok(Payload::Text),
            (None, Modes::Other) => return Ok(Payload::Parts),
        };
        Ok(Payload::Json { media_type, contract })
    }

    fn read_local_schema(&mut self, index: usize, name: &str) -> Result<Contract, Error> {
        if let Some(contract) = self.local_contracts.get(&index) {
            return Ok(contract.clone());
        }
        let path = &self.inputs.schemas[index].path;
        let (origin, schema) = (path.display().to_string(), self.bundler.bundle_file(path)?);
        let contract = self.add_schema(schema, name, &origin);
        let contract = contract.map_err(|reason| Error::Schema(reason).in_file(path))?;
        self.local_contracts.insert(index, contract.clone());
        Ok(contract)
    }

    fn read_card_schema<'c>(
        &mut self,
        entry: &'c SchemaEntry,
        name: &str,
        card: &mut CardState<'c>,
    ) -> Contract {
        if let Some(contract) = card.contracts.get(&*entry.media_type) {
            return contract.clone();
        }
        let origin = format!("{}.schema", entry.path);
        let schema = match &entry.source {
            SchemaSource::Inline(schema) => Some(with_dialect(schema.clone(), entry)),
            SchemaSource::Url { .. } if self.inputs.directories.is_empty() => None,
            SchemaSource::Url { url, .. } => Some(json!({"$ref": url})),
        };
        let contract = match schema.map(|schema| self.bundler.bundle_inline(schema)) {
            Some(bundled) => bundled.and_then(|schema| self.add_schema(schema, name, &origin)),
            None => Err("the card has only its URL, and nothing is fetched".to_owned()),
        };
        let contract = contract.unwrap_or_else(|reason| {
            let message = format!("{reason}; the payload is JSON that is not validated");
            self.warnings.push(Warning::new(&origin, &message));
            let is_unusable = matches!(entry.source, SchemaSource::Inline(_));
            if !is_unusable {
                return Contract::default();
            }
            card.first_error.get_or_insert(Error::Schema(format!("{origin}: {reason}")));
            Contract { schema: None, root: self.add_untyped(name), is_unusable }
        });
        card.contracts.insert(&entry.media_type, contract.clone());
        contract
    }

    /// The error is why the validator rejects `schema`. One that only has no types is a warning.
    fn add_schema(
        &mut self,
        mut schema: Value,
        name: &str,
        origin: &str,
    ) -> Result<Contract, String> {
        Schema::new(&schema).map_err(|error| error.to_string())?;
        let name = find_title(&schema).unwrap_or(name);
        let (root, warnings) = match self.models.add_schema(name, &schema) {
            Ok(root) => (Some(root.index), root.warnings),
            Err(error) => (self.add_untyped(name), vec![error]),
        };
        self.warn_untyped(origin, warnings);
        schema.sort_all_objects();
        Ok(Contract { schema: Some(schema.to_string().into()), root, is_unusable: false })
    }

    /// A definition for any JSON value.
    fn add_untyped(&mut self, name: &str) -> Option<usize> {
        self.models.add_schema(name, &Value::Bool(true)).ok().map(|root| root.index)
    }

    fn warn_untyped(&mut self, origin: &str, warnings: Vec<json_schema::Error>) {
        let to_warning =
            |warning| Warning::new(&origin, &format!("{warning}; those values are plain JSON"));
        self.warnings.extend(warnings.into_iter().map(to_warning));
    }

    fn check_every_input_is_used(&self, skills: &[Skill]) -> Result<(), Error> {
        let mut schemas = self.inputs.schemas.iter().enumerate();
        let unused = schemas.find(|(index, _)| !self.local_contracts.contains_key(index));
        let message = match (
            unused.map(|(_, schema)| &schema.target),
            self.models.find_unused_replacement(),
        ) {
            (Some(SchemaTarget::MediaType(media_type)), _) => format!(
                "no skill has a typed payload of {media_type:?}: to type a payload that the card \
                 has no schema for, set the skill's input or output schema"
            ),
            (Some(SchemaTarget::Skill(id, _)), _)
                if skills.iter().any(|skill| skill.descriptor.id == **id) =>
            {
                format!("one payload of the skill {id:?} is given two schemas")
            }
            (Some(SchemaTarget::Skill(id, _)), _) => {
                format!("no skill has the id {id:?}")
            }
            (None, Some(name)) => format!("no schema refers to a definition named {name:?}"),
            (None, None) => return Ok(()),
        };
        Err(Error::Usage(message))
    }
}

fn fill_default<T: Clone>(list: &mut Vec<T>, default: &[T]) {
    if list.is_empty() {
        list.extend_from_slice(default);
    }
}

/// `schema`, with the dialect that its entry names if it names none itself.
fn with_dialect(mut schema: Value, entry: &SchemaEntry) -> Value {
    if let Some((keywords, dialect)) = schema.as_object_mut().zip(entry.dialect.as_deref()) {
        keywords.entry("$schema").or_insert_with(|| dialect.into());
    }
    schema
}

/// The author's name for a struct or an enum. That of a list or a scalar, such as `int64`, is none.
fn find_title(schema: &Value) -> Option<&str> {
    let keywords = ["properties", "allOf", "oneOf", "anyOf", "enum"];
    let is_nominal = keywords.iter().any(|keyword| schema.get(keyword).is_some());
    schema["title"].as_str().filter(|_| is_nominal)
}
