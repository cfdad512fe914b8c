//! Heuristics that pair the alternatives of a source union with those of a target union.

use std::cmp::Reverse;

use super::formula::{Node, Term, Types};
use super::location::{Declarations, Location};
use super::solver::Solver;

/// The branches of `disjunction`, with those of directly nested disjunctions in their place.
fn flatten_branches(solver: &mut Solver, disjunction: Term) -> Vec<Term> {
    let branches = solver.graph.get_branches(disjunction).into_iter();
    let branches: Vec<_> = branches.flat_map(|branch| solver.graph.get_branches(branch)).collect();
    solver.budget.spend(branches.len());
    branches
}

/// The branches that are subschemas, as opposed to the negated condition of an `if`.
pub fn list_alternatives(solver: &mut Solver, disjunction: Term) -> Vec<Term> {
    flatten_branches(solver, disjunction)
        .into_iter()
        .filter(|branch| !branch.is_negated())
        .collect()
}

/// Returns cases that together cover every source value: the branches of the source union that
/// is most similar to `disjunction`, or else just `TRUE`.
pub fn split_source(solver: &mut Solver, location: &Location, disjunction: Term) -> Vec<Term> {
    let no_facts = solver.flatten(Term::TRUE);
    if list_alternatives(solver, disjunction).len() < 2 {
        return vec![Term::TRUE];
    }
    let target = Declarations::collect(solver, &[disjunction], &no_facts, &[]);
    let mut unions = location.facts.disjunctions.clone();
    unions.retain(|&union| {
        location.declarations.terms.contains(&union) && list_alternatives(solver, union).len() > 1
    });
    let closest = unions.into_iter().max_by_key(|&union| {
        let source = Declarations::collect(solver, &[union], &no_facts, &[]);
        source.terms.intersection(&target.terms).count()
    });
    closest.map_or(vec![Term::TRUE], |union| flatten_branches(solver, union))
}

/// Sorts `candidates` by their similarity to `source`, the most similar first.
pub fn rank_candidates(solver: &mut Solver, source: &Declarations, candidates: &mut [Term]) {
    candidates.sort_by_cached_key(|&branch| {
        let constraints = solver.flatten(branch);
        let shared_atoms = constraints.atoms.iter().filter(|atom| source.terms.contains(atom));
        let (shared_names, other_names): (Vec<_>, Vec<_>) =
            constraints.properties.keys().partition(|name| source.properties.contains_key(*name));
        (Reverse(shared_atoms.count() + shared_names.len()), other_names.len())
    });
}

/// Builds the condition under which a value is meant for `branch`, one of `branches`.
pub fn build_selector(
    solver: &mut Solver,
    location: &Location,
    branch: Term,
    branches: &[Term],
) -> Term {
    if branches.len() == 1 {
        return Term::TRUE;
    } else if solver.is_constant(branch) {
        return branch;
    }
    solver.budget.spend(branches.len());
    let rivals = branches.iter().filter(|&&rival| rival != branch);
    let mut rivals: Vec<_> = rivals.map(|&rival| solver.flatten(rival)).collect();
    rivals.retain(|rival| rival.types.intersects(Types::OBJECT));
    let constraints = solver.flatten(branch);
    let (mut tags, mut required) = (Vec::new(), Vec::new());
    for &atom in constraints.atoms.iter().filter(|atom| !atom.is_negated()) {
        match *solver.graph.get_node(atom) {
            _ if rivals.iter().all(|rival| rival.terms.contains(&atom)) => {}
            Node::Property(_, value) if solver.is_constant(value) => tags.push(atom),
            Node::Required(_) if location.declarations.terms.contains(&atom) => required.push(atom),
            _ => {}
        }
    }
    // A property that has only now become constant is a change within the variant, not its tag.
    if tags.iter().any(|tag| location.declarations.terms.contains(tag)) {
        tags.retain(|tag| location.declarations.terms.contains(tag));
    }
    let mut terms = if tags.is_empty() { required } else { tags };
    let is_numeric = constraints.types.intersects(Types::NUMBER);
    let types = constraints.types.union(if is_numeric { Types::NUMBER } else { Types::NONE });
    terms.push(solver.graph.add(Node::Type(types)));
    solver.graph.add_all(terms)
}
