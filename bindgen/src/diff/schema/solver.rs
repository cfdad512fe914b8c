//! Finds a value that satisfies a formula, or proves that none does.
//!
//! The solver builds the smallest value that satisfies the atoms, and branches only on a
//! disjunction that this value violates. Only [`NoValue::Unsatisfiable`] is trusted: the validator
//! confirms each value before it is reported.

use std::collections::HashMap;
use std::rc::Rc;

use a2a_forge::skill::Schema;
use serde_json::Value;

use super::conjunction::Conjunction;
use super::formula::{Graph, Term, Types};
use crate::diff::budget::Budget;

/// Bounds the call stack.
pub const MAX_DEPTH: usize = 200;
/// The size of the largest example, as [`measure_value`] counts it.
pub const MAX_VALUE_SIZE: usize = 20_000;

/// Why no value was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoValue {
    Unsatisfiable,
    Unknown,
}

pub type Solution<T = Value> = Result<T, NoValue>;

pub struct Solver<'a> {
    pub graph: Graph,
    pub budget: &'a mut Budget,
    solutions: HashMap<Vec<Term>, Solution>,
    /// The goals on the call stack, and whether each was assumed to be unsatisfiable.
    active_goals: HashMap<Vec<Term>, bool>,
    /// The keys of `solutions`, in insertion order, whose entries may depend on such an assumption.
    provisional_goals: Vec<Vec<Term>>,
    pub conjunctions: HashMap<Term, Rc<Conjunction>>,
    pub validators: HashMap<Term, Option<Schema>>,
    pub scalar_solutions: HashMap<(Types, Vec<Term>), Solution>,
    pub depth: usize,
}

impl<'a> Solver<'a> {
    pub fn new(budget: &'a mut Budget) -> Self {
        Self {
            graph: Graph::new(),
            budget,
            solutions: HashMap::new(),
            active_goals: HashMap::new(),
            provisional_goals: Vec::new(),
            conjunctions: HashMap::new(),
            validators: HashMap::new(),
            scalar_solutions: HashMap::new(),
            depth: 0,
        }
    }

    pub fn spend(&mut self, step_count: usize) -> Solution<()> {
        if self.budget.spend(step_count) { Ok(()) } else { Err(NoValue::Unknown) }
    }

    /// Calls [`Self::solve`] with a limit of its own, so that one hard goal leaves steps for others.
    pub fn query(&mut self, terms: &[Term]) -> Solution {
        self.budget.start_query(self.graph.node_count());
        let solution = self.solve(terms);
        self.budget.end_query();
        solution
    }

    pub fn is_unsatisfiable(&mut self, terms: &[Term]) -> bool {
        self.query(terms) == Err(NoValue::Unsatisfiable)
    }

    /// Finds a value that satisfies all of `terms`.
    pub fn solve(&mut self, terms: &[Term]) -> Solution {
        let mut goal: Vec<_> = terms.iter().map(|&term| self.graph.resolve(term)).collect();
        goal.sort_unstable();
        goal.dedup();
        self.spend(goal.len() + 1)?;
        // The smallest value that satisfies a goal contains no other value that satisfies it.
        if let Some(is_assumed) = self.active_goals.get_mut(&goal) {
            *is_assumed = true;
            return Err(NoValue::Unsatisfiable);
        }
        let solution = match self.solutions.get(&goal) {
            Some(solution) => solution.clone(),
            None => self.solve_uncached(goal),
        };
        let size = solution.as_ref().map_or(0, measure_value);
        self.spend(size)?;
        if size > MAX_VALUE_SIZE { Err(NoValue::Unknown) } else { solution }
    }

    fn solve_uncached(&mut self, goal: Vec<Term>) -> Solution {
        let provisional_count = self.provisional_goals.len();
        self.active_goals.insert(goal.clone(), false);
        let solution = self.search(Conjunction::new(&self.graph, &goal));
        let was_assumed = self.active_goals.remove(&goal) == Some(true);
        if was_assumed && solution != Err(NoValue::Unsatisfiable) {
            for invalidated in self.provisional_goals.drain(provisional_count..) {
                self.solutions.remove(&invalidated);
            }
        }
        if !self.budget.is_exhausted() {
            self.provisional_goals.extend(solution.is_err().then(|| goal.clone()));
            self.solutions.insert(goal, solution.clone());
        }
        if self.active_goals.is_empty() {
            self.provisional_goals.clear();
        }
        solution
    }

    fn search(&mut self, conjunction: Conjunction) -> Solution {
        if self.depth >= MAX_DEPTH {
            return Err(NoValue::Unknown);
        }
        self.depth += 1;
        let solution = self.search_branches(conjunction);
        self.depth -= 1;
        solution
    }

    fn search_branches(&mut self, mut conjunction: Conjunction) -> Solution {
        self.spend(conjunction.terms.len())?;
        let open_disjunctions = self.propagate(&mut conjunction)?;
        let candidate = self.build_value(&conjunction);
        if candidate == Err(NoValue::Unsatisfiable) {
            return candidate;
        }
        let mut violated = open_disjunctions;
        if let Ok(value) = &candidate {
            violated.retain(|(disjunction, _)| self.evaluate(*disjunction, value) != Some(true));
        }
        let narrowest = violated.into_iter().rev().min_by_key(|(_, branches)| branches.len());
        let Some((_, branches)) = narrowest else { return candidate };
        let mut failure = NoValue::Unsatisfiable;
        for branch in branches {
            self.spend(1)?;
            let mut narrowed = conjunction.clone();
            narrowed.insert(&self.graph, branch);
            match self.search(narrowed) {
                Ok(value) => return Ok(value),
                Err(NoValue::Unknown) => failure = NoValue::Unknown,
                Err(NoValue::Unsatisfiable) => {}
            }
        }
        Err(failure)
    }

    /// Inserts each branch that is the only possible one of its disjunction. Returns the
    /// disjunctions that remain open, with their possible branches.
    pub fn propagate(&mut self, conjunction: &mut Conjunction) -> Solution<Vec<(Term, Vec<Term>)>> {
        loop {
            let (term_count, mut open_disjunctions) = (conjunction.terms.len(), Vec::new());
            for disjunction in std::mem::take(&mut conjunction.disjunctions) {
                let mut branches = self.graph.get_branches(disjunction);
                self.budget.spend(branches.len());
                if branches.iter().any(|branch| conjunction.terms.contains(branch)) {
                    continue;
                }
                branches.retain(|&branch| !self.excludes(conjunction, branch));
                match branches[..] {
                    [] => conjunction.types = Types::NONE,
                    [only] => conjunction.insert(&self.graph, only),
                    _ => {
                        conjunction.disjunctions.push(disjunction);
                        open_disjunctions.push((disjunction, branches));
                    }
                }
            }
            if conjunction.types == Types::NONE {
                return Err(NoValue::Unsatisfiable);
            }
            self.spend(conjunction.terms.len() - term_count)?;
            if conjunction.terms.len() == term_count {
                return Ok(open_disjunctions);
            }
        }
    }

    fn build_value(&mut self, conjunction: &Conjunction) -> Solution {
        let domains = conjunction.atoms.iter().map(|&atom| self.graph.get_node(atom).domain());
        let constrained =
            domains.filter(|&domain| domain != Types::ALL).fold(Types::NONE, Types::union);
        // A schema with `properties` and no `type` is meant for objects, so they are tried first.
        let preferred = conjunction.types.intersection(constrained);
        let mut failure = NoValue::Unsatisfiable;
        for kind in preferred.iter().chain(conjunction.types.difference(preferred).iter()) {
            let solution = match kind {
                Types::OBJECT => self.build_object(conjunction),
                Types::ARRAY => self.build_array(conjunction),
                _ => self.build_scalar(conjunction, kind),
            };
            match solution {
                Ok(value) => return Ok(value),
                Err(NoValue::Unknown) => failure = NoValue::Unknown,
                Err(NoValue::Unsatisfiable) => {}
            }
        }
        Err(failure)
    }
}

/// The memory that `value` occupies, in units of about 64 bytes.
fn measure_value(value: &Value) -> usize {
    match value {
        Value::String(text) => 1 + text.len() / 64,
        Value::Array(items) => 1 + items.iter().map(measure_value).sum::<usize>(),
        Value::Object(members) => {
            let sizes =
                members.iter().map(|(name, value)| 1 + name.len() / 64 + measure_value(value));
            8 + sizes.sum::<usize>()
        }
        _ => 1,
    }
}
