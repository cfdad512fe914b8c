//! Finds each constraint of the target schema that a value of the source schema can violate.
//!
//! The walk splits "violates the target" into cases, one for each constraint. Only the solver
//! dismisses a case, so the heuristics here affect paths and messages, but not the result.

use std::collections::{HashMap, HashSet, VecDeque};
use std::iter::successors;
use std::rc::Rc;

use super::describe::describe_constraint;
use super::formula::{Node, Term};
use super::location::{Declarations, Edge, Location};
use super::solver::NoValue;
use super::variants::{build_selector, list_alternatives, rank_candidates, split_source};
use super::{Comparison, Direction, FindingKind, MAX_LOCATION_DEPTH};

/// The premises and the source subschemas of a location, and the target subschema.
type Key = (Vec<Term>, Vec<Term>, Term);

/// The one visit of a recursive target subschema.
struct Visit {
    parent_index: Option<usize>,
    /// Whether the walk reached the same key at another location, which it then skipped.
    is_repeated: bool,
    has_dismissal: bool,
}

struct Narrowing<'c, 'a> {
    comparison: &'c mut Comparison<'a>,
    /// Recursive subschemas are visited breadth first, so that each change has its shortest path.
    queue: VecDeque<(Rc<Location>, Term)>,
    visits: Vec<Visit>,
    visit_indexes: HashMap<Key, usize>,
    current_index: Option<usize>,
    /// The other keys that gave neither a finding nor a dismissal.
    clean_keys: HashSet<Key>,
    /// Counts the violations that only an enclosing value rules out, and that may occur elsewhere.
    dismissal_count: usize,
}

pub fn find_narrowings(comparison: &mut Comparison, root: &Rc<Location>, target: Term) {
    let mut walk = Narrowing {
        comparison,
        queue: VecDeque::new(),
        visits: Vec::new(),
        visit_indexes: HashMap::new(),
        current_index: None,
        clean_keys: HashSet::new(),
        dismissal_count: 0,
    };
    walk.visit(root, target);
    let mut index = 0;
    while let Some((location, target)) = walk.queue.pop_front() {
        let dismissal_count = walk.dismissal_count;
        walk.current_index = Some(index);
        walk.check_schema(&location, target);
        walk.visits[index].has_dismissal = walk.dismissal_count > dismissal_count;
        index += 1;
    }
    // A dismissal does not carry over to a skipped location, so the solver decides the whole.
    let visits = &walk.visits;
    let is_incomplete = visits.iter().filter(|visit| visit.has_dismissal).any(|visit| {
        let mut ancestors = successors(Some(visit), |visit| Some(&visits[visit.parent_index?]));
        ancestors.any(|ancestor| ancestor.is_repeated)
    });
    if is_incomplete && walk.comparison.findings.is_empty() {
        walk.report_violation(root, target);
    }
}

impl Narrowing<'_, '_> {
    fn visit(&mut self, location: &Rc<Location>, target: Term) {
        let target = self.comparison.solver.graph.resolve(target);
        let key = (location.premises.clone(), location.sources.clone(), target);
        if let Some(&index) = self.visit_indexes.get(&key) {
            self.visits[index].is_repeated = true;
        } else if self.comparison.solver.graph.is_recursive(target) {
            self.visit_indexes.insert(key, self.visits.len());
            let parent_index = self.current_index;
            self.visits.push(Visit { parent_index, is_repeated: false, has_dismissal: false });
            self.queue.push_back((Rc::clone(location), target));
        } else if !self.clean_keys.contains(&key) {
            let counts = (self.comparison.findings.len(), self.dismissal_count);
            self.check_schema(location, target);
            if counts == (self.comparison.findings.len(), self.dismissal_count) {
                self.clean_keys.insert(key);
            }
        }
    }

    fn is_implied(&mut self, location: &Location, target: Term) -> bool {
        location.facts.terms.contains(&target)
            || self
                .comparison
                .solver
                .is_unsatisfiable(&[&location.premises[..], &[!target]].concat())
    }

    fn check_schema(&mut self, location: &Rc<Location>, target: Term) {
        if self.comparison.is_finished() || self.is_implied(location, target) {
            return;
        }
        if location.depth > MAX_LOCATION_DEPTH {
            self.report_violation(location, target);
            return;
        }
        let assumptions = self.assume_new_properties_absent(location, target);
        if assumptions.is_empty() {
            self.check_constraints(location, target);
        } else if let Ok(location) = location.refine(&mut self.comparison.solver, &assumptions) {
            self.check_constraints(&location, target);
        }
    }

    /// Old callers are taken to send no property that only the new input schema declares.
    fn assume_new_properties_absent(&mut self, location: &Location, target: Term) -> Vec<Term> {
        let mut assumptions = Vec::new();
        if self.comparison.direction == Direction::Output {
            return assumptions;
        }
        let solver = &mut self.comparison.solver;
        for (name, values) in
            Declarations::collect(solver, &[target], &location.facts, &[]).properties
        {
            let source = &location.declarations;
            if values.iter().any(|&value| value != Term::FALSE)
                && !source.mentioned_names.contains(&name)
                && source.get_children(solver, &Edge::Property(name.clone())).is_empty()
            {
                assumptions.push(solver.graph.add(Node::Property(name, Term::FALSE)));
            }
        }
        assumptions
    }

    fn check_constraints(&mut self, location: &Rc<Location>, target: Term) {
        let constraints = self.comparison.solver.flatten(target);
        let mut terms = [&constraints.atoms[..], &constraints.disjunctions].concat();
        terms.retain(|term| !location.facts.terms.contains(term));
        let graph = &self.comparison.solver.graph;
        terms.sort_by_key(|&term| !matches!(*graph.get_node(term), Node::Type(_)));
        for term in terms {
            if self.comparison.is_finished() {
                return;
            }
            let node = self.comparison.solver.graph.get_node(term);
            match (&*node, Edge::from_node(&node)) {
                (Node::All(_), _) => self.check_disjunction(location, term),
                (_, Some((edge, child))) if !term.is_negated() => {
                    // Descending forgets the source's open disjunctions, so they are used first.
                    if location.facts.disjunctions.is_empty() || !self.is_implied(location, term) {
                        self.check_children(location, edge, child);
                    }
                }
                (&Node::Contains(count, item), _) if !term.is_negated() => {
                    self.check_contains(location, term, count, item)
                }
                // After a change of type, the keywords of either type are noise.
                (Node::Type(_), _) if self.report_violation(location, term) => return,
                (Node::Type(_), _) => {}
                _ => _ = self.report_violation(location, term),
            }
        }
    }

    /// Visits separately each member or item at `edge` that the source schema names.
    fn check_children(&mut self, location: &Rc<Location>, edge: Edge, target: Term) {
        let solver = &mut self.comparison.solver;
        let mut edges = Vec::new();
        match edge {
            Edge::Members(name_term) => {
                let names = location.declarations.properties.keys();
                for name in names.clone() {
                    if solver.evaluate(name_term, &(**name).into()) != Some(false) {
                        edges.push(Edge::Property(name.clone()));
                    }
                }
                let is_undeclared = !solver.graph.add_names(names.map(|name| &**name));
                edges.push(Edge::Members(solver.graph.add_all([name_term, is_undeclared])));
            }
            Edge::Items(start) => {
                let end = start.max(location.facts.get_prefix_length(&solver.graph));
                edges.extend((start..end).map(Edge::Item).chain([Edge::Items(end)]));
            }
            edge => edges.push(edge),
        }
        for edge in edges {
            let Ok(child) = location.descend(&mut self.comparison.solver, edge) else { continue };
            match child.sources.is_empty() {
                // The source says nothing about this value, so one finding covers all constraints.
                true => _ = self.report_violation(&child, target),
                false => self.visit(&child, target),
            }
        }
    }

    /// An array that violates `contains` has an item that matched only the source's `contains`.
    fn check_contains(
        &mut self,
        location: &Rc<Location>,
        contains: Term,
        count: usize,
        target: Term,
    ) {
        let solver = &mut self.comparison.solver;
        let target_terms = &solver.flatten(target).terms;
        let atoms = location.facts.atoms.iter().filter(|atom| !atom.is_negated());
        let sources: Vec<_> = atoms
            .filter_map(|&atom| match *solver.graph.get_node(atom) {
                Node::Contains(source_count, item) if source_count >= count => Some(item),
                _ => None,
            })
            .collect();
        let closest = sources
            .into_iter()
            .max_by_key(|&item| solver.flatten(item).terms.intersection(target_terms).count());
        let Some(source) = closest else {
            self.report_violation(location, contains);
            return;
        };
        let item = location
            .refine(solver, &[!contains])
            .and_then(|array| array.descend(solver, Edge::Items(0)))
            .and_then(|item| item.refine(solver, &[source]));
        if let Ok(item) = item {
            self.visit(&item, target);
        }
    }

    /// Pairs each alternative of the source with those of `disjunction` that it is meant for.
    fn check_disjunction(&mut self, location: &Rc<Location>, disjunction: Term) {
        if self.is_implied(location, disjunction) {
            return;
        }
        let solver = &mut self.comparison.solver;
        let branches = list_alternatives(solver, disjunction);
        let mut changed_branches = branches.clone();
        changed_branches
            .retain(|branch| branches.len() == 1 || !location.declarations.terms.contains(branch));
        let source_branches = split_source(solver, location, disjunction);
        let unchanged_branches: HashSet<_> = branches.iter().collect();
        for &source in source_branches.iter().filter(|branch| !unchanged_branches.contains(branch))
        {
            let solver = &mut self.comparison.solver;
            let rivals: Vec<_> =
                source_branches.iter().copied().filter(|&rival| rival != source).collect();
            let Ok(variant) = location.select_variant(solver, &[source], &rivals) else { continue };
            let (source_facts, mut candidates) = (solver.flatten(source), changed_branches.clone());
            candidates.retain(|&branch| !solver.excludes(&source_facts, branch));
            rank_candidates(solver, &variant.declarations, &mut candidates);
            let mut remainder = vec![!disjunction];
            for branch in candidates {
                let solver = &mut self.comparison.solver;
                let selector = build_selector(solver, location, branch, &branches);
                if let Ok(case) = variant.refine(solver, &[&remainder[..], &[selector]].concat()) {
                    self.check_schema(&case, branch);
                }
                remainder.push(!selector);
            }
            if let Ok(case) = variant.refine(&mut self.comparison.solver, &remainder) {
                self.report_violation(&case, disjunction);
            }
        }
    }

    /// Returns whether a payload may violate `constraint` at `location`.
    fn report_violation(&mut self, location: &Location, constraint: Term) -> bool {
        if self.comparison.is_finished() || self.is_implied(location, constraint) {
            return false;
        }
        let payload = location.find_payload(&mut self.comparison.solver, !constraint);
        if payload == Err(NoValue::Unsatisfiable) {
            self.dismissal_count += 1;
            return false;
        }
        let (path, constraint) =
            describe_constraint(&mut self.comparison.solver, location, constraint);
        self.comparison.report(FindingKind::Constraint(constraint), path, payload.ok());
        true
    }
}
