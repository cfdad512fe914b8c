//! The schemas that one value must satisfy together.
//!
//! That one idea covers `allOf`, a `$ref` with siblings, and a union beside shared properties.

use std::collections::HashSet;

use super::node::{Node, NodeId};
use super::{MAX_DEPTH, Reader, check_limit};
use crate::json_schema::Error;

/// Keywords under which a property's presence or type depends on the rest of the value.
const CONDITION_KEYWORDS: [&str; 8] = [
    "$dynamicRef",
    "$recursiveRef",
    "anyOf",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "not",
];

#[derive(Clone, Default)]
pub(super) struct Conjunction<'a> {
    /// Every schema so far. Those that it has under `allOf` are here too.
    pub schemas: Vec<Node<'a>>,
    /// The targets of `$ref`s that are not yet in `schemas`.
    pub references: Vec<Node<'a>>,
    /// The alternatives of each `oneOf` and `anyOf` that is not yet resolved.
    pub unions: Vec<Vec<Node<'a>>>,
    /// Schemas that apply to some values only.
    pub branches: Vec<Node<'a>>,
    visited: HashSet<NodeId>,
}

impl<'a> Conjunction<'a> {
    /// The one target that is referred to, if nothing else changes its type.
    pub fn find_sole_reference(&self) -> Option<&Node<'a>> {
        let target = self.references.first()?;
        let repeats_type = |schema: &Node| schema.get_value("type") == target.get_value("type");
        let adds_nothing = |schema: &Node| {
            schema.value != false
                && schema.type_keywords().all(|keyword| keyword == "type" && repeats_type(schema))
        };
        let is_sole = self.unions.is_empty()
            && self.branches.iter().all(Node::is_constraint)
            && self.references.iter().all(|other| other.id() == target.id())
            && self.schemas.iter().all(adds_nothing);
        is_sole.then_some(target)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.schemas.iter().any(|schema| schema.has(keyword))
    }

    pub fn has_conditions(&self) -> bool {
        !self.branches.is_empty() || CONDITION_KEYWORDS.into_iter().any(|keyword| self.has(keyword))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn add_schema(
        &mut self,
        all: &mut Conjunction<'a>,
        schema: &Node<'a>,
        depth: usize,
    ) -> Result<(), Error> {
        check_limit(depth, MAX_DEPTH, "levels of nesting", schema)?;
        self.charge(schema, 1)?;
        if !all.visited.insert(schema.id()) {
            return Ok(());
        }
        all.schemas.push(schema.clone());
        let discriminator = schema.value["discriminator"]["propertyName"].as_str();
        self.document.discriminators.extend(discriminator.map(str::to_owned));
        all.references.extend(schema.resolve_reference()?);
        for member in schema.get_schemas("allOf")? {
            self.add_schema(all, &member, depth + 1)?;
        }
        for keyword in ["oneOf", "anyOf"] {
            let alternatives = schema.get_schemas(keyword)?;
            self.charge(schema, alternatives.len())?;
            if alternatives.iter().all(Node::is_constraint) {
                all.branches.extend(alternatives);
            } else {
                all.unions.push(alternatives);
            }
        }
        for keyword in ["then", "else"].into_iter().filter(|_| schema.has("if")) {
            all.branches.extend(schema.get_schema(keyword)?);
        }
        for keyword in ["dependentSchemas", "dependencies"] {
            let branches = schema.get_named_schemas(keyword)?;
            self.charge(schema, branches.len())?;
            all.branches.extend(branches.into_iter().map(|(_, branch)| branch));
        }
        Ok(())
    }

    /// Replaces every reference with its target.
    pub(super) fn expand_references(
        &mut self,
        all: &mut Conjunction<'a>,
        depth: usize,
    ) -> Result<(), Error> {
        while !all.references.is_empty() {
            for target in std::mem::take(&mut all.references) {
                self.add_schema(all, &target, depth + 1)?;
            }
        }
        Ok(())
    }

    /// `schemas`, with every reference expanded.
    pub(super) fn flatten_schemas(
        &mut self,
        schemas: &[Node<'a>],
        depth: usize,
    ) -> Result<Conjunction<'a>, Error> {
        let mut all = Conjunction::default();
        schemas.iter().try_for_each(|schema| self.add_schema(&mut all, schema, depth))?;
        self.expand_references(&mut all, depth).map(|()| all)
    }

    /// `branches`, and every schema that applies under one of them.
    pub(super) fn flatten_branches(
        &mut self,
        branches: &[Node<'a>],
        depth: usize,
    ) -> Result<Vec<Node<'a>>, Error> {
        let mut all = Conjunction { branches: branches.to_vec(), ..Conjunction::default() };
        while let Some(branch) = all.branches.pop() {
            self.add_schema(&mut all, &branch, depth)?;
            self.expand_references(&mut all, depth)?;
            all.branches.extend(all.unions.drain(..).flatten());
        }
        all.schemas.reverse();
        Ok(all.schemas)
    }
}
