//! Evaluates a formula on a value.

use std::collections::HashSet;

use a2a_forge::skill::{Schema, Violation};
use serde_json::{Value, json};

use super::formula::{Node, Term, Types, to_canonical_text};
use super::solver::{MAX_DEPTH, Solver};

impl Solver<'_> {
    /// Whether `value` satisfies `term`, or `None` if that is unknown.
    pub fn evaluate(&mut self, term: Term, value: &Value) -> Option<bool> {
        if self.depth >= 2 * MAX_DEPTH || !self.budget.spend(1) {
            return None;
        }
        let term = self.graph.resolve(term);
        self.depth += 1;
        let result = self.evaluate_node(term.negate_if(term.is_negated()), value);
        self.depth -= 1;
        result.map(|is_satisfied| is_satisfied != term.is_negated())
    }

    fn evaluate_node(&mut self, term: Term, value: &Value) -> Option<bool> {
        let (node, kind) = (self.graph.get_node(term), Types::from_value(value));
        if !node.domain().intersects(kind) {
            return Some(true);
        }
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        match &*node {
            Node::All(operands) => self.evaluate_all(operands.iter().map(|&term| (term, value))),
            Node::Recursion(_) | Node::Opaque { .. } => None,
            Node::Type(types) => Some(types.intersects(kind)),
            Node::Enum(values) => {
                Some(Types::SCALAR.intersects(kind) && values.contains(&to_canonical_text(value)))
            }
            Node::Keyword(_, keyword, argument) => {
                let text = value.to_string();
                self.spend(10 + text.len() / 16).ok()?;
                let validator = self.validators.entry(term).or_insert_with(|| {
                    self.budget.spend(200);
                    Schema::new(&json!({ *keyword: argument })).ok()
                });
                match validator.as_ref()?.validate(&text) {
                    Ok(()) => Some(true),
                    Err(violation) => (violation.keyword != Violation::LIMIT).then_some(false),
                }
            }
            Node::MinSize(_, size) => Some(get_size(value) >= *size),
            Node::MaxSize(_, size) => Some(get_size(value) <= *size),
            Node::Required(name) => Some(value.get(&**name).is_some()),
            Node::Property(name, term) => self.evaluate_all(value.get(&**name).map(|v| (*term, v))),
            Node::Members { name: name_term, value: value_term } => {
                let mut members = Vec::new();
                for (name, member) in value.as_object()? {
                    if self.evaluate(*name_term, &name.as_str().into())? {
                        members.push((*value_term, member));
                    }
                }
                self.evaluate_all(members)
            }
            Node::Item(index, term) => self.evaluate_all(items.get(*index).map(|v| (*term, v))),
            Node::Items(start, term) => {
                self.evaluate_all(items.iter().skip(*start).map(|item| (*term, item)))
            }
            Node::Contains(count, term) => {
                let matches = items.iter().map(|item| self.evaluate(*term, item).map(usize::from));
                Some(matches.sum::<Option<usize>>()? >= *count)
            }
            Node::UniqueItems => Some(items.iter().collect::<HashSet<_>>().len() == items.len()),
        }
    }

    pub fn evaluate_all<'v>(
        &mut self,
        pairs: impl IntoIterator<Item = (Term, &'v Value)>,
    ) -> Option<bool> {
        let mut result = Some(true);
        for (term, value) in pairs {
            match self.evaluate(term, value) {
                Some(false) => return Some(false),
                None if self.budget.is_exhausted() => return None,
                None => result = None,
                Some(true) => {}
            }
        }
        result
    }
}

fn get_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    }
}
