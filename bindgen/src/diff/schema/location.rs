//! A position in a payload, with what the source schema says about the value there.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use a2a_forge::Step;
use serde_json::Value;

use super::conjunction::Conjunction;
use super::formula::{Node, Term, Types};
use super::object::MemberRule;
use super::solver::{NoValue, Solution, Solver};

/// The way from a value to one of its members or items.
#[derive(Clone)]
pub enum Edge {
    Property(Rc<str>),
    /// Any member whose name satisfies the term.
    Members(Term),
    Item(usize),
    /// Any item from this index on.
    Items(usize),
}

impl Edge {
    /// Splits a constraint on members or items into its edge and the constraint at that edge.
    pub fn from_node(node: &Node) -> Option<(Self, Term)> {
        match *node {
            Node::Property(ref name, value) => Some((Self::Property(name.clone()), value)),
            Node::Members { name, value } => Some((Self::Members(name), value)),
            Node::Item(index, item) => Some((Self::Item(index), item)),
            Node::Items(start, item) => Some((Self::Items(start), item)),
            _ => None,
        }
    }

    fn to_node(&self, term: Term) -> Node {
        match *self {
            Self::Property(ref name) => Node::Property(name.clone(), term),
            Self::Members(name) => Node::Members { name, value: term },
            Self::Item(index) => Node::Item(index, term),
            Self::Items(start) => Node::Items(start, term),
        }
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Property(name) => Step::Key(name.to_string()).fmt(f),
            Self::Members(_) => f.write_str(".*"),
            Self::Item(index) => Step::Index(*index).fmt(f),
            Self::Items(_) => f.write_str("[*]"),
        }
    }
}

/// What some subschemas declare for one value, in any of their possible alternatives.
#[derive(Default)]
pub struct Declarations {
    pub terms: BTreeSet<Term>,
    pub properties: BTreeMap<Rc<str>, Vec<Term>>,
    /// The keys of `properties`, and the names in `required` and in conditions.
    pub mentioned_names: BTreeSet<Rc<str>>,
    rules: Vec<MemberRule>,
    /// Inclusive index ranges, with the constraint on the items in each.
    items: Vec<(usize, usize, Term)>,
}

impl Declarations {
    /// Reads `roots`, except for the alternatives that contradict `facts` or are in `skipped`.
    pub fn collect(
        solver: &mut Solver,
        roots: &[Term],
        facts: &Conjunction,
        skipped: &[Term],
    ) -> Self {
        let (mut declarations, mut pending) = (Self::default(), roots.to_vec());
        while let Some(term) = pending.pop().map(|term| solver.graph.resolve(term)) {
            if !solver.budget.spend(2) || !declarations.terms.insert(term) {
                continue;
            }
            let node = solver.graph.get_node(term);
            if let Node::Property(name, _) | Node::Required(name) = &*node {
                declarations.mentioned_names.insert(name.clone());
            }
            match *node {
                Node::All(_) if term.is_negated() => {
                    pending.extend(solver.get_possible_branches(facts, term, skipped));
                }
                _ if term.is_negated() => {}
                Node::All(ref operands) => pending.extend(operands),
                Node::Property(ref name, value) => {
                    declarations.properties.entry(name.clone()).or_default().push(value);
                }
                Node::Members { name, value } => {
                    declarations.rules.push(MemberRule { name, value })
                }
                Node::Item(index, item) => declarations.items.push((index, index, item)),
                Node::Items(start, item) => declarations.items.push((start, usize::MAX, item)),
                Node::Contains(_, item) => declarations.items.push((0, usize::MAX, item)),
                _ => {}
            }
        }
        declarations
    }

    /// The subschemas that may apply at `edge`.
    pub fn get_children(&self, solver: &mut Solver, edge: &Edge) -> Vec<Term> {
        solver.budget.spend(self.rules.len() + self.items.len());
        let get_items = |first, last| {
            let overlapping =
                self.items.iter().filter(|&&(start, end, _)| start <= last && first <= end);
            overlapping.map(|&(.., item)| item).collect()
        };
        match *edge {
            Edge::Property(ref name) => {
                let mut children = self.properties.get(name).cloned().unwrap_or_default();
                let name = Value::from(&**name);
                let rules = self
                    .rules
                    .iter()
                    .filter(|rule| solver.evaluate(rule.name, &name) != Some(false));
                children.extend(rules.map(|rule| rule.value));
                children
            }
            Edge::Members(_) => self.rules.iter().map(|rule| rule.value).collect(),
            Edge::Item(index) => get_items(index, index),
            Edge::Items(start) => get_items(start, usize::MAX),
        }
    }
}

pub struct Location {
    parent: Option<(Rc<Location>, Edge)>,
    pub depth: usize,
    /// What holds for the value: the source schema's constraints, and the case being examined.
    pub premises: Vec<Term>,
    /// The premises, with their direct consequences.
    pub facts: Conjunction,
    rules: Vec<MemberRule>,
    /// The source subschemas that may apply, including those of undetermined alternatives.
    pub sources: Vec<Term>,
    /// The alternatives of the source that belong to other cases.
    rivals: Rc<[Term]>,
    pub declarations: Declarations,
}

impl Location {
    pub fn new_root(solver: &mut Solver, source: Term) -> Solution<Rc<Self>> {
        Self::new(solver, None, vec![source], vec![source], Rc::default()).map(Rc::new)
    }

    fn new(
        solver: &mut Solver,
        parent: Option<(Rc<Self>, Edge)>,
        mut premises: Vec<Term>,
        mut sources: Vec<Term>,
        rivals: Rc<[Term]>,
    ) -> Solution<Self> {
        for terms in [&mut premises, &mut sources] {
            terms.iter_mut().for_each(|term| *term = solver.graph.resolve(*term));
            terms.sort_unstable();
            terms.dedup();
        }
        let mut facts = Conjunction::new(&solver.graph, &premises);
        solver.spend(10 + 2 * facts.terms.len())?;
        solver.propagate(&mut facts)?;
        let declarations = Declarations::collect(solver, &sources, &facts, &rivals);
        solver.spend(1)?;
        let depth = parent.as_ref().map_or(0, |(parent, _)| parent.depth + 1);
        let rules = solver.get_member_rules(&facts, false);
        Ok(Self { parent, depth, premises, facts, rules, sources, rivals, declarations })
    }

    /// The same position, for the case that `terms` hold too.
    pub fn refine(&self, solver: &mut Solver, terms: &[Term]) -> Solution<Rc<Self>> {
        self.select_variant(solver, terms, &[])
    }

    /// Like [`Self::refine`], but what the alternatives in `rivals` declare no longer counts.
    pub fn select_variant(
        &self,
        solver: &mut Solver,
        terms: &[Term],
        rivals: &[Term],
    ) -> Solution<Rc<Self>> {
        let (premises, rivals) =
            ([&self.premises, terms].concat(), [&self.rivals, rivals].concat());
        let refined =
            Self::new(solver, self.parent.clone(), premises, self.sources.clone(), rivals.into())?;
        Ok(Rc::new(Self { depth: self.depth + 1, ..refined }))
    }

    pub fn descend(self: &Rc<Self>, solver: &mut Solver, edge: Edge) -> Solution<Rc<Self>> {
        let kind = edge.to_node(Term::TRUE).domain();
        let premises = match edge {
            _ if !self.facts.types.intersects(kind) => return Err(NoValue::Unsatisfiable),
            Edge::Property(ref name) => solver.get_member_terms(&self.facts, &self.rules, name),
            Edge::Members(name) => {
                let is_string = solver.graph.add(Node::Type(Types::STRING));
                let mut covers =
                    |rule: &MemberRule| solver.is_unsatisfiable(&[is_string, name, !rule.name]);
                self.rules.iter().filter(|rule| covers(rule)).map(|rule| rule.value).collect()
            }
            Edge::Item(index) => self.facts.get_item_terms(&solver.graph, index),
            Edge::Items(start) if start >= self.facts.get_prefix_length(&solver.graph) => {
                self.facts.get_item_terms(&solver.graph, start)
            }
            Edge::Items(_) => Vec::new(),
        };
        solver.spend(if kind == Types::ARRAY { self.facts.atoms.len() } else { 1 })?;
        let sources = self.declarations.get_children(solver, &edge);
        Self::new(solver, Some((Rc::clone(self), edge)), premises, sources, Rc::default())
            .map(Rc::new)
    }

    /// Finds a whole payload that has a value here, which satisfies the premises and `term`.
    pub fn find_payload(&self, solver: &mut Solver, term: Term) -> Solution {
        let (mut location, mut goal) = (self, term);
        loop {
            goal = solver.graph.add_all(location.premises.iter().copied().chain([goal]));
            let Some((parent, edge)) = &location.parent else { return solver.query(&[goal]) };
            (location, goal) = (parent, !solver.graph.add(edge.to_node(!goal)));
        }
    }

    pub fn get_path(&self) -> String {
        match &self.parent {
            Some((parent, edge)) => format!("{}{edge}", parent.get_path()),
            None => "$".into(),
        }
    }
}
