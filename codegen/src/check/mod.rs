//! Joins the proto with its mapping, and checks each against the other.

mod boxes;
mod gap;
mod mcp;
mod messages;
mod openwop;
mod wire;

pub(crate) use gap::Gap;

use crate::emit::serde_types;
use crate::model::{Model, Proto};
use crate::{Problem, Schema};

/// The model is sound only if there are no problems.
pub(crate) struct Joined {
    pub model: Model,
    pub problems: Vec<Problem>,
    pub gaps: Vec<Gap>,
}

/// The full names of a message, enum, field or value in the pinned proto and in a newer one.
#[derive(Debug)]
pub(crate) struct Rename {
    pub old: String,
    pub new: String,
}

/// Finds every problem at once.
pub(crate) fn join(mut proto: Proto, schema: &Schema, renames: &[Rename]) -> Joined {
    let mut check = Check { schema, renames, problems: Vec::new(), gaps: Vec::new() };
    check.messages(&mut proto);
    check.wire(&mut proto);
    check.boxes(&mut proto);
    check.operations(&mut proto);
    let states = check.states(&mut proto);
    let model = Model {
        specification: schema.wire.content.specification.clone(),
        mcp: check.mcp(&states, &proto),
        states,
        events: check.events(&proto),
        errors: check.errors(),
        boundary: check.boundary_types(),
        proto,
    };
    Joined { model, problems: check.problems, gaps: check.gaps }
}

struct Check<'a> {
    schema: &'a Schema,
    renames: &'a [Rename],
    problems: Vec<Problem>,
    gaps: Vec<Gap>,
}

impl Check<'_> {
    fn boundary_types(&mut self) -> proc_macro2::TokenStream {
        let options = serde_types::Options {
            keep_descriptions: true,
            replacements: [("Timestamp".into(), "crate::Timestamp".into())].into(),
            ..serde_types::Options::default()
        };
        let file = &self.schema.boundary;
        match serde_types::emit(&file.content, &options) {
            Ok(types) => types,
            Err(error) => {
                self.problems.push(file.source.problem(0..0, error.to_string()));
                proc_macro2::TokenStream::new()
            }
        }
    }
}
