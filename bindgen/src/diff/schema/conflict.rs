//! Cheap, incomplete tests that let the solver and the walks skip the alternatives of a union.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::conjunction::Conjunction;
use super::formula::{Node, Term, Types};
use super::solver::Solver;

impl Solver<'_> {
    pub fn flatten(&mut self, term: Term) -> Rc<Conjunction> {
        let conjunction = self.conjunctions.entry(term).or_insert_with(|| {
            let conjunction = Conjunction::new(&self.graph, &[term]);
            self.budget.spend(4 * conjunction.terms.len());
            Rc::new(conjunction)
        });
        Rc::clone(conjunction)
    }

    /// Discards what [`Self::flatten`] cached while recursion targets were still unknown.
    pub fn clear_conjunctions(&mut self) {
        self.conjunctions.clear();
    }

    /// Whether `term` contradicts `conjunction` by a type, a tag or a negated term. `false` proves
    /// nothing.
    pub fn excludes(&mut self, conjunction: &Conjunction, term: Term) -> bool {
        if conjunction.terms.contains(&!term) {
            return true;
        }
        if !self.budget.spend(1) {
            return false;
        }
        let other = self.flatten(term);
        let types = conjunction.types.intersection(other.types);
        if types == Types::NONE || self.are_enums_disjoint(conjunction, &other) {
            return true;
        }
        if types == Types::OBJECT {
            for (name, values) in &other.properties {
                self.budget.spend(1);
                if conjunction.required.contains(name) || other.required.contains(name) {
                    for &left in conjunction.properties.get(name).into_iter().flatten() {
                        if values.iter().any(|&right| self.are_values_disjoint(left, right)) {
                            return true;
                        }
                    }
                }
            }
        }
        self.budget.spend(other.terms.len() / 4);
        other.terms.iter().any(|&term| conjunction.terms.contains(&!term))
    }

    /// The branches of `disjunction` that do not contradict `facts` and are not in `skipped`.
    pub fn get_possible_branches(
        &mut self,
        facts: &Conjunction,
        disjunction: Term,
        skipped: &[Term],
    ) -> Vec<Term> {
        let mut branches = self.graph.get_branches(disjunction);
        self.budget.spend(branches.len() * (1 + skipped.len() / 64));
        branches.retain(|branch| !skipped.contains(branch) && !self.excludes(facts, *branch));
        branches
    }

    /// Whether `term` allows exactly one scalar, as a tag does.
    pub fn is_constant(&mut self, term: Term) -> bool {
        let node = self.flatten(term).enumeration.map(|atom| self.graph.get_node(atom));
        matches!(node.as_deref(), Some(Node::Enum(values)) if values.len() == 1)
    }

    /// For each branch, the constant that it is, or that its tag property has. Two branches with
    /// different constants are disjoint.
    pub fn find_tags(&mut self, branches: &[Term]) -> Vec<Option<Term>> {
        let mut tags_by_name = BTreeMap::<_, HashMap<_, _>>::new();
        for &branch in branches {
            let object = self.flatten(branch);
            for name in object.required.iter().filter(|_| object.types == Types::OBJECT) {
                let mut values = object.properties.get(name).into_iter().flatten();
                if let Some(&tag) = values.find(|&&value| self.is_constant(value)) {
                    tags_by_name.entry(name.clone()).or_default().insert(branch, tag);
                }
            }
        }
        let count_distinct = |tags: &HashMap<_, _>| tags.values().collect::<HashSet<_>>().len();
        let tags = tags_by_name.into_values().max_by_key(count_distinct).unwrap_or_default();
        let constants = branches.iter().map(|branch| {
            let term = *tags.get(branch).unwrap_or(branch);
            self.flatten(term).enumeration.filter(|_| self.is_constant(term))
        });
        constants.collect()
    }

    fn are_values_disjoint(&mut self, left: Term, right: Term) -> bool {
        self.budget.spend(1) && left != right && {
            let (left, right) = (self.flatten(left), self.flatten(right));
            !left.types.intersects(right.types) || self.are_enums_disjoint(&left, &right)
        }
    }

    fn are_enums_disjoint(&mut self, left: &Conjunction, right: &Conjunction) -> bool {
        let Some((left, right)) = left.enumeration.zip(right.enumeration) else { return false };
        match (&*self.graph.get_node(left), &*self.graph.get_node(right)) {
            (Node::Enum(left), Node::Enum(right)) => {
                self.budget.spend(left.len().min(right.len())) && left.is_disjoint(right)
            }
            _ => false,
        }
    }
}
