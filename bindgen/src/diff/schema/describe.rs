//! Describes a violated constraint in the terms of JSON Schema.

use super::formula::{Node, Term, Types};
use super::location::{Edge, Location};
use super::solver::Solver;
use crate::diff::truncate;

const MAX_LISTED_VALUES: usize = 8;

/// Returns the path that `constraint` concerns, and a noun phrase that can follow "requires".
pub fn describe_constraint(
    solver: &mut Solver,
    location: &Location,
    constraint: Term,
) -> (String, String) {
    let path = location.get_path();
    let node = solver.graph.get_node(constraint);
    let phrase = match (&*node, constraint.is_negated()) {
        _ if constraint == Term::FALSE && path.ends_with(".*") => {
            "that no other property is present".into()
        }
        _ if constraint == Term::FALSE => "that this value is absent".into(),
        (Node::Required(name), is_negated) => {
            let phrase = if is_negated { "that this value is absent" } else { "this property" };
            return (format!("{path}{}", Edge::Property(name.clone())), phrase.into());
        }
        (Node::All(_), true) => {
            let branches = solver.graph.get_branches(constraint);
            match branches.iter().all(|branch| !branch.is_negated()) {
                true => format!("a match with one of {} alternatives", branches.len()),
                false => "a rule of `if`, `not`, `oneOf` or a dependency".into(),
            }
        }
        (Node::Enum(allowed), false) => {
            let source = location.facts.enumeration.map(|term| solver.graph.get_node(term));
            match source.as_deref() {
                Some(Node::Enum(possible)) => {
                    format!("a value other than {}", list_values(possible.difference(allowed)))
                }
                _ => describe_node(&node),
            }
        }
        (Node::All(_), false) => {
            let atoms = solver.flatten(constraint).atoms.clone();
            let nodes = atoms
                .iter()
                .filter(|atom| !atom.is_negated())
                .map(|&atom| solver.graph.get_node(atom));
            let phrases: Vec<_> = nodes
                .filter(|node| Edge::from_node(node).is_none())
                .take(3)
                .map(|node| describe_node(&node))
                .collect();
            if phrases.is_empty() { describe_node(&node) } else { phrases.join(", ") }
        }
        (Node::Enum(excluded), true) => {
            format!("a value other than {}", list_values(excluded.iter()))
        }
        (node, true) => format!("the opposite of {}", describe_node(node)),
        (node, false) => describe_node(node),
    };
    (path, phrase)
}

fn describe_node(node: &Node) -> String {
    let describe_size = |types, size, is_max: bool| {
        let keywords = Types::SIZE_KEYWORDS.iter().filter(|(kind, ..)| *kind == types);
        keywords
            .map(|(_, min, max)| format!("`{}: {size}`", if is_max { max } else { min }))
            .collect()
    };
    match *node {
        Node::Type(types) => {
            let names = Types::NAMES.iter().filter(|&&(_, named)| {
                let is_redundant = named == Types::INTEGER && types.intersects(Types::FRACTION);
                types.intersects(named) && types.intersection(named) == named && !is_redundant
            });
            format!("type {}", names.map(|(name, _)| *name).collect::<Vec<_>>().join(" or "))
        }
        Node::Enum(ref values) => format!("the value {}", list_values(values.iter())),
        Node::Keyword(_, keyword, ref value) => {
            format!("`{keyword}: {}`", truncate(&value.to_string()))
        }
        Node::MinSize(types, size) => describe_size(types, size, false),
        Node::MaxSize(types, size) => describe_size(types, size, true),
        Node::Required(ref name) => format!("the property {:?}", truncate(name)),
        Node::Property(ref name, _) => format!("a schema for {:?}", truncate(name)),
        Node::Members { .. } => "a schema for other properties".into(),
        Node::Item(..) | Node::Items(..) => "a schema for items".into(),
        Node::Contains(..) => "a rule of `contains`".into(),
        Node::UniqueItems => "`uniqueItems: true`".into(),
        Node::Opaque { keyword, .. } => format!("a rule of `{keyword}`"),
        Node::All(_) | Node::Recursion(_) => "a schema for this value".into(),
    }
}

fn list_values<'a>(mut values: impl Iterator<Item = &'a String>) -> String {
    let mut listed: Vec<_> =
        values.by_ref().take(MAX_LISTED_VALUES).map(|value| truncate(value)).collect();
    listed.extend(values.next().map(|_| format!("{} more", values.count() + 1)));
    listed.join(" or ")
}
