//! Finds input properties that the target schema still accepts but no longer declares.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::formula::{Node, Term};
use super::location::{Declarations, Edge, Location};
use super::solver::NoValue;
use super::{Comparison, FindingKind, MAX_LOCATION_DEPTH};

struct Removal<'c, 'a> {
    comparison: &'c mut Comparison<'a>,
    /// Recursive subschemas are visited breadth first, so that each change has its shortest path.
    queue: VecDeque<(Rc<Location>, Term, Vec<Term>)>,
    /// The source and target subschemas that are recursive, or that gave no finding.
    visited: HashSet<(Term, Vec<Term>)>,
}

pub fn find_removals(comparison: &mut Comparison, root: &Rc<Location>, source: Term, target: Term) {
    let mut walk = Removal { comparison, queue: VecDeque::new(), visited: HashSet::new() };
    walk.visit(root, source, &[target]);
    while let Some((location, source, targets)) = walk.queue.pop_front() {
        walk.check_schema(&location, source, &targets, &[]);
    }
}

impl Removal<'_, '_> {
    /// `targets` are the target subschemas that may apply at `location`.
    fn visit(&mut self, location: &Rc<Location>, source: Term, targets: &[Term]) {
        let graph = &self.comparison.solver.graph;
        let key =
            (graph.resolve(source), targets.iter().map(|&term| graph.resolve(term)).collect());
        if !self.visited.insert(key.clone()) {
            return;
        }
        if graph.is_recursive(key.0) {
            return self.queue.push_back((Rc::clone(location), key.0, key.1));
        }
        let finding_count = self.comparison.findings.len();
        self.check_schema(location, key.0, &key.1, &[]);
        if self.comparison.findings.len() > finding_count {
            self.visited.remove(&key);
        }
    }

    /// `rivals` are the other alternatives of the unions that `source` is an alternative of.
    fn check_schema(
        &mut self,
        location: &Rc<Location>,
        source: Term,
        targets: &[Term],
        rivals: &[Term],
    ) {
        if targets.contains(&source) || self.comparison.is_finished() {
            return;
        }
        if location.depth > MAX_LOCATION_DEPTH {
            return self.comparison.report(FindingKind::Removal, location.get_path(), None);
        }
        let solver = &mut self.comparison.solver;
        // A value that the target rejects as a whole is reported by the other walk.
        let is_rejected = targets.iter().all(|&target| {
            solver.excludes(&location.facts, target)
                || solver.flatten(target).disjunctions.iter().any(|&disjunction| {
                    solver.get_possible_branches(&location.facts, disjunction, rivals).is_empty()
                })
        });
        if is_rejected && !targets.is_empty() {
            return;
        }
        let declarations = Declarations::collect(solver, targets, &location.facts, rivals);
        let constraints = solver.flatten(source);
        let is_changed = |term: &&Term| !declarations.terms.contains(term);
        for &atom in constraints.atoms.iter().filter(is_changed).filter(|atom| !atom.is_negated()) {
            let node = self.comparison.solver.graph.get_node(atom);
            if let Some((edge, value)) = Edge::from_node(&node) {
                self.check_child(location, edge, value, &declarations);
            }
        }
        for &disjunction in constraints.disjunctions.iter().filter(is_changed) {
            let branches = self.comparison.solver.graph.get_branches(disjunction);
            let unchanged = branches.iter().filter(|branch| !is_changed(branch));
            let rivals: Vec<_> = rivals.iter().chain(unchanged).copied().collect();
            for &branch in branches.iter().filter(is_changed) {
                let solver = &mut self.comparison.solver;
                let is_union = matches!(*solver.graph.get_node(branch), Node::All(_));
                if (is_union || !branch.is_negated())
                    && let Ok(case) = location.refine(solver, &[branch])
                {
                    self.check_schema(&case, branch, targets, &rivals);
                }
            }
        }
    }

    fn check_child(
        &mut self,
        location: &Rc<Location>,
        edge: Edge,
        source: Term,
        target: &Declarations,
    ) {
        let solver = &mut self.comparison.solver;
        let targets = target.get_children(solver, &edge);
        let is_removed = targets.is_empty() && matches!(edge, Edge::Property(_));
        let Ok(child) = location.descend(solver, edge) else { return };
        if !is_removed {
            return self.visit(&child, source, &targets);
        }
        // The property is ignored whatever its value, but `null` would not show that.
        let is_null = solver.graph.add_enum([&serde_json::Value::Null]);
        let payload =
            child.find_payload(solver, !is_null).or_else(|_| child.find_payload(solver, source));
        if payload != Err(NoValue::Unsatisfiable) {
            self.comparison.report(FindingKind::Removal, child.get_path(), payload.ok());
        }
    }
}
