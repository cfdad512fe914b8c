//! A set of terms that all hold for one value, indexed for cheap conflict detection.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::formula::{Graph, Node, Term, Types};

#[derive(Clone)]
pub struct Conjunction {
    /// Every term, including the operands of nested conjunctions.
    pub terms: BTreeSet<Term>,
    /// The terms that are neither conjunctions nor disjunctions.
    pub atoms: Vec<Term>,
    pub disjunctions: Vec<Term>,
    /// The types that the value can have. It is empty after a contradiction.
    pub types: Types,
    /// The constraints on each named property, if it is present.
    pub properties: BTreeMap<Rc<str>, Vec<Term>>,
    pub required: BTreeSet<Rc<str>>,
    /// One of the [`Node::Enum`] atoms.
    pub enumeration: Option<Term>,
}

impl Conjunction {
    pub fn new(graph: &Graph, terms: &[Term]) -> Self {
        let mut conjunction = Self {
            terms: BTreeSet::from([Term::TRUE]),
            atoms: Vec::new(),
            disjunctions: Vec::new(),
            types: Types::ALL,
            properties: BTreeMap::new(),
            required: BTreeSet::new(),
            enumeration: None,
        };
        terms.iter().for_each(|&term| conjunction.insert(graph, term));
        conjunction
    }

    pub fn insert(&mut self, graph: &Graph, term: Term) {
        let mut pending = vec![term];
        while let Some(term) = pending.pop().map(|term| graph.resolve(term)) {
            if self.terms.contains(&!term) {
                self.types = Types::NONE;
            }
            if !self.terms.insert(term) {
                continue;
            }
            match &*graph.get_node(term) {
                Node::All(_) if term.is_negated() => self.disjunctions.push(term),
                Node::All(operands) => pending.extend(operands.iter().rev()),
                node => self.insert_atom(term, node),
            }
        }
    }

    fn insert_atom(&mut self, term: Term, node: &Node) {
        self.atoms.push(term);
        if term.is_negated() {
            self.types = self.types.intersection(node.domain());
        }
        match (node, term.is_negated()) {
            (Node::Type(types), false) => self.types = self.types.intersection(*types),
            (Node::Type(types), true) => self.types = self.types.difference(*types),
            (Node::Enum(_), false) => {
                self.types = self.types.intersection(Types::SCALAR);
                self.enumeration = Some(term);
            }
            (Node::Required(name), false) => _ = self.required.insert(name.clone()),
            (Node::Required(name), true) => {
                self.properties.entry(name.clone()).or_default().push(Term::FALSE);
            }
            (Node::Property(name, value), is_negated) => {
                self.properties.entry(name.clone()).or_default().push(value.negate_if(is_negated));
                self.required.extend(is_negated.then(|| name.clone()));
            }
            _ => {}
        }
    }

    /// The inclusive bounds on the size of a value of `kind`, or `None` if no size satisfies them.
    pub fn get_size_bounds(&self, graph: &Graph, kind: Types) -> Option<(usize, usize)> {
        let (mut min, mut max) = (0, usize::MAX);
        for &atom in &self.atoms {
            match (&*graph.get_node(atom), atom.is_negated()) {
                (node, _) if node.domain() != kind => {}
                (Node::MinSize(_, size), false) => min = min.max(*size),
                (Node::MinSize(_, size), true) => max = max.min(size.saturating_sub(1)),
                (Node::MaxSize(_, size), false) => max = max.min(*size),
                (Node::MaxSize(_, size), true) => min = min.max(size.saturating_add(1)),
                (Node::Item(index, _), true) => min = min.max(index + 1),
                _ => {}
            }
        }
        (min <= max).then_some((min, max))
    }

    /// The constraints on the array item at `index`, if it is present.
    pub fn get_item_terms(&self, graph: &Graph, index: usize) -> Vec<Term> {
        let terms = self.atoms.iter().filter_map(|&atom| match *graph.get_node(atom) {
            Node::Item(at, item) if at == index => Some(item.negate_if(atom.is_negated())),
            Node::Items(start, item) if start <= index && !atom.is_negated() => Some(item),
            Node::Contains(1, item) if atom.is_negated() => Some(!item),
            _ => None,
        });
        terms.collect()
    }

    /// The index from which all array items have the same constraints.
    pub fn get_prefix_length(&self, graph: &Graph) -> usize {
        let lengths = self.atoms.iter().map(|&atom| match *graph.get_node(atom) {
            Node::Item(index, _) => index + 1,
            Node::Items(start, _) => start,
            _ => 0,
        });
        lengths.max().unwrap_or(0)
    }
}
