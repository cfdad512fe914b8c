//! Decides whether every value of one schema, the source, is a value of another, the target.
//!
//! Both compile to one formula graph. Two walks then locate the differences, and ask the solver
//! for a payload that shows each. `jsonschema::canonical` is used for scalars only: it returns no
//! example values or paths, and cannot model some published schemas.

mod array;
mod compile;
mod conflict;
mod conjunction;
mod describe;
mod evaluate;
mod formula;
mod location;
mod narrowing;
mod object;
mod removal;
mod scalar;
mod solver;
mod unevaluated;
mod variants;

use a2a_forge::skill::{Schema, Violation};
use serde_json::Value;

use self::location::Location;
use self::solver::Solver;
use super::budget::Budget;
use super::{BreakingChange, ChangeKind, Direction};

/// The most changes that are reported for one pair of schemas.
const MAX_FINDINGS: usize = 100;
/// The most nested members, items and alternatives that a walk enters. It bounds the call stack.
const MAX_LOCATION_DEPTH: usize = 100;
/// The steps that each formula node adds to the budget.
const STEPS_PER_NODE: usize = 200;

enum FindingKind {
    /// A value of the source violates the constraint that this phrase describes.
    Constraint(String),
    Removal,
}

struct Comparison<'a> {
    solver: Solver<'a>,
    source: &'a Schema,
    target: &'a Schema,
    direction: Direction,
    findings: Vec<BreakingChange>,
}

/// Returns the breaking changes from `old` to `new`, without their skill and media type.
///
/// With `finds_removals`, a property of an input that `new` does not declare is a change too.
pub fn compare_schemas(
    [old, new]: [&Schema; 2],
    direction: Direction,
    finds_removals: bool,
    budget: &mut Budget,
) -> Vec<BreakingChange> {
    if old.as_value() == new.as_value() {
        return Vec::new();
    }
    let (source, target) = if direction == Direction::Input { (old, new) } else { (new, old) };
    let solver = Solver::new(budget);
    let mut comparison = Comparison { solver, source, target, direction, findings: Vec::new() };
    if let Err(reason) = comparison.run(finds_removals && direction == Direction::Input) {
        let message = format!("cannot decide, since {reason}");
        let change = BreakingChange::new(ChangeKind::Undecided, message);
        comparison.findings.push(BreakingChange { path: Some("$".into()), ..change });
    }
    let mut findings = comparison.findings;
    // Where several alternatives reach one constraint, a confirmed finding sorts first and stays.
    findings
        .sort_by_cached_key(|change| (change.path.clone(), change.kind, change.message.clone()));
    findings.dedup_by(|later, earlier| {
        later.path == earlier.path
            && (later.message == earlier.message
                || later.kind == ChangeKind::Undecided && later.path.as_deref() != Some("$"))
    });
    findings
}

impl Comparison<'_> {
    fn run(&mut self, finds_removals: bool) -> Result<(), String> {
        let source = compile::compile_schema(&mut self.solver, self.source.as_value())?;
        let target = compile::compile_schema(&mut self.solver, self.target.as_value())?;
        if source == target {
            return Ok(());
        }
        self.solver.budget.grant(STEPS_PER_NODE * self.solver.graph.node_count());
        if let Ok(root) = Location::new_root(&mut self.solver, source) {
            narrowing::find_narrowings(self, &root, target);
            if finds_removals {
                removal::find_removals(self, &root, source, target);
            }
        }
        // The walks skip whatever they cannot afford, so this check makes their silence a proof.
        match self.is_finished() {
            false => Ok(()),
            true if self.findings.len() < MAX_FINDINGS => {
                Err("the comparison exceeds its work limit".into())
            }
            true => Err(format!("the comparison stops after {MAX_FINDINGS} changes")),
        }
    }

    fn is_finished(&self) -> bool {
        self.findings.len() >= MAX_FINDINGS || self.solver.budget.is_exhausted()
    }

    /// Records a finding. It is undecided unless the validator confirms `payload`.
    fn report(&mut self, finding: FindingKind, path: String, payload: Option<Value>) {
        let example = payload.filter(|payload| {
            let text = payload.to_string();
            let is_rejected = || {
                self.target.validate(&text).is_err_and(|error| error.keyword != Violation::LIMIT)
            };
            self.source.validate(&text).is_ok()
                && (matches!(finding, FindingKind::Removal) || is_rejected())
        });
        let (kind, message) = match (finding, self.direction) {
            (FindingKind::Removal, _) => {
                (ChangeKind::InputPropertyRemoved, "no longer declares this property".into())
            }
            (FindingKind::Constraint(phrase), Direction::Input) => {
                (ChangeKind::InputNarrowed, format!("now requires {phrase}"))
            }
            (FindingKind::Constraint(phrase), Direction::Output) => {
                (ChangeKind::OutputWidened, format!("no longer guarantees {phrase}"))
            }
        };
        let change = match example {
            Some(_) => BreakingChange::new(kind, message),
            None => BreakingChange::new(
                ChangeKind::Undecided,
                format!("cannot decide whether a caller is affected: the schema {message}"),
            ),
        };
        self.findings.push(BreakingChange { path: Some(path), example, ..change });
    }
}
