//! The MCP table: it covers every task state and every outcome of a call, and keeps to the phases.

use super::Check;
use crate::model::{McpRow, Outcome, Phase, Proto, States};

impl Check<'_> {
    /// The rows, in the order of the states.
    pub(super) fn mcp(&mut self, states: &States, proto: &Proto) -> Vec<McpRow> {
        let file = &self.schema.mcp;
        let rows = &file.content.state;
        let Some(known) = proto.enums.iter().find(|known| known.name == states.name) else {
            return Vec::new();
        };
        let names: Vec<_> = known.values.iter().map(|value| value.name.as_str()).collect();
        self.all_exist(file, rows, &names, "task state");
        for &outcome in Outcome::ALL {
            let count =
                rows.values().flat_map(|row| &row.from).filter(|&&it| it == outcome).count();
            if count != 1 {
                let message = format!("`{}` is in `from` {count} times", outcome.spelled());
                self.problems.push(file.source.problem(0..0, message).fix("list it in one row"));
            }
        }
        for name in names.iter().filter(|name| !rows.contains_key(**name)) {
            let message = format!("the task state `{name}` has no row for MCP");
            let problem = file.source.problem(0..0, message);
            self.problems.push(problem.fix("add one that says what a host is shown"));
        }
        let mut found = Vec::new();
        for state in &states.states {
            let Some((name, row)) = rows.get_key_value(state.name.as_str()) else { continue };
            // Any state may be given up on, but none may be shown as of another phase.
            let shown = Some(&row.to).filter(|&&to| to != Outcome::Failed);
            for other in row.from.iter().chain(shown).filter(|&&it| phase(it) != state.row.phase) {
                let message = format!("`{}` does not fit the phase of `{name}`", other.spelled());
                self.problems.push(file.problem(name, message));
            }
            found.push(row.clone());
        }
        found
    }
}

fn phase(outcome: Outcome) -> Phase {
    match outcome {
        Outcome::Working => Phase::Active,
        Outcome::Form | Outcome::Url => Phase::Interrupted,
        Outcome::Result | Outcome::ErrorResult | Outcome::Cancelled | Outcome::Failed => {
            Phase::Terminal
        }
    }
}
