//! Bounds the work of a comparison by counting steps, so that results do not depend on the machine.

use super::DiffError;

/// The steps that one comparison of two cards starts with.
const BASE_STEPS: usize = 10_000_000;
/// The most steps of one solver query.
const MAX_QUERY_STEPS: usize = 500_000;

pub struct Budget {
    remaining_steps: usize,
    /// The value of `remaining_steps` at which the current query is abandoned, or 0 outside one.
    query_end: usize,
}

impl Budget {
    pub fn new() -> Self {
        Self { remaining_steps: BASE_STEPS, query_end: 0 }
    }

    pub fn grant(&mut self, step_count: usize) {
        self.remaining_steps += step_count;
    }

    /// Returns whether work may continue.
    pub fn spend(&mut self, step_count: usize) -> bool {
        let available = self.remaining_steps - self.query_end;
        self.remaining_steps -= step_count.min(available);
        step_count < available
    }

    /// Like [`Self::spend`], for work that has no undecided result.
    pub fn charge(&mut self, step_count: usize) -> Result<(), DiffError> {
        if self.spend(step_count) { Ok(()) } else { Err(DiffError::TooLarge) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.remaining_steps == self.query_end
    }

    /// `node_count` is the size of the formula graph, which a query may have to read in full.
    pub fn start_query(&mut self, node_count: usize) {
        self.query_end = self.remaining_steps.saturating_sub(MAX_QUERY_STEPS + 20 * node_count);
    }

    pub fn end_query(&mut self) {
        self.query_end = 0;
    }
}
