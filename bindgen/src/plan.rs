//! What to generate, for any language: the skills, the extensions and their types.

use std::path::PathBuf;
use std::rc::Rc;

use a2a_forge::v1::AgentSkill;
use a2a_forge_codegen::json_schema::Model;

use crate::Warning;

pub(crate) struct Plan {
    pub model: Model,
    /// Each with the name of its type.
    pub skills: Vec<(String, Skill)>,
    /// The URI of each extension, and the index of its definition.
    pub extensions: Vec<(String, usize)>,
    pub warnings: Vec<Warning>,
    pub input_paths: Vec<PathBuf>,
}

pub(crate) struct Skill {
    /// With the card's defaults filled in.
    pub descriptor: AgentSkill,
    /// The version of its card.
    pub version: String,
    /// Whether the card has a canonical input mode for it.
    pub is_input_canonical: bool,
    pub input: Payload,
    pub output: Payload,
}

pub(crate) enum Payload {
    Text,
    Parts,
    Json { media_type: String, contract: Contract },
}

/// What is known of a JSON payload.
#[derive(Clone, Default)]
pub(crate) struct Contract {
    /// The text of its bundled schema, if it has one that compiles.
    pub schema: Option<Rc<str>>,
    /// The index of its definition, if it has one.
    pub root: Option<usize>,
    /// Whether the validator rejects its schema.
    pub is_unusable: bool,
}

impl Plan {
    /// For each definition, whether a payload contains it.
    pub fn find_used(&self) -> Vec<bool> {
        let inputs = self.skills.iter().filter_map(|(_, skill)| skill.input.root());
        self.model.find_reachable(inputs.chain(self.list_received_roots()))
    }

    /// For each definition, whether a newer agent may send values that its schema does not have.
    pub fn find_open(&self) -> Vec<bool> {
        self.model.find_reachable(self.list_received_roots())
    }

    fn list_received_roots(&self) -> impl Iterator<Item = usize> {
        let outputs = self.skills.iter().filter_map(|(_, skill)| skill.output.root());
        outputs.chain(self.extensions.iter().map(|&(_, root)| root))
    }
}

impl Skill {
    /// Whether it lost a type to a bad schema, or may have to an invalid entry of the extension.
    pub fn is_degraded(&self, has_invalid_entries: bool) -> bool {
        [&self.input, &self.output].into_iter().any(|payload| match payload {
            Payload::Text => false,
            Payload::Parts => has_invalid_entries,
            Payload::Json { contract, .. } => contract.is_unusable,
        })
    }
}

impl Payload {
    pub fn contract(&self) -> Option<&Contract> {
        if let Self::Json { contract, .. } = self { Some(contract) } else { None }
    }

    fn root(&self) -> Option<usize> {
        self.contract()?.root
    }
}
