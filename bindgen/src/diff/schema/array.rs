//! Builds an array that satisfies the atoms of a conjunction.

use serde_json::Value;

use super::conjunction::Conjunction;
use super::formula::{Node, Term, Types};
use super::solver::{MAX_VALUE_SIZE, NoValue, Solution, Solver};

/// An array under construction.
struct Layout {
    /// The constraints on each index of the prefix, and then those on every later index.
    templates: Vec<Vec<Term>>,
    /// The constraints on each item that is present.
    items: Vec<Vec<Term>>,
    max_length: usize,
}

impl Layout {
    fn get_terms(&self, index: usize) -> Vec<Term> {
        let template = &self.templates[index.min(self.templates.len() - 1)];
        self.items.get(index).unwrap_or(template).clone()
    }

    fn extend_to(&mut self, length: usize) {
        while self.items.len() < length {
            self.items.push(self.get_terms(self.items.len()));
        }
    }

    fn constrain(&mut self, index: usize, term: Term) {
        self.extend_to(index + 1);
        self.items[index].push(term);
    }
}

impl Solver<'_> {
    pub(super) fn build_array(&mut self, conjunction: &Conjunction) -> Solution {
        let bounds = conjunction.get_size_bounds(&self.graph, Types::ARRAY);
        let (mut min_length, max_length) = bounds.ok_or(NoValue::Unsatisfiable)?;
        let prefix_length = conjunction.get_prefix_length(&self.graph);
        self.spend((prefix_length + 1) * conjunction.atoms.len())?;
        let templates =
            (0..=prefix_length).map(|index| conjunction.get_item_terms(&self.graph, index));
        let mut layout = Layout { templates: templates.collect(), items: Vec::new(), max_length };

        // Each entry is a start index, a count of items from there on, and a term that they satisfy.
        let mut existentials = Vec::new();
        let (mut is_unique, mut excess_counts) = (None, Vec::new());
        for &atom in &conjunction.atoms {
            match (&*self.graph.get_node(atom), atom.is_negated()) {
                (&Node::Items(start, item), true) => existentials.push((start, 1, !item)),
                (&Node::Contains(count, item), false) => existentials.push((0, count, item)),
                (&Node::Contains(count, item), true) => excess_counts.push((count, item)),
                (Node::UniqueItems, is_negated) => is_unique = Some(!is_negated),
                _ => {}
            }
        }
        self.spend(existentials.len() * excess_counts.len())?;
        for &(start, count, term) in &existentials {
            if excess_counts.iter().any(|&(excess, item)| item == term && excess <= count) {
                return Err(NoValue::Unsatisfiable);
            }

            min_length = min_length.max(start.saturating_add(count));
        }
        min_length = min_length.max(if is_unique == Some(false) { 2 } else { 0 });
        if min_length == 0 {
            return Ok(Value::Array(Vec::new()));
        }
        for index in 0..=prefix_length {
            if self.solve(&layout.templates[index]) == Err(NoValue::Unsatisfiable) {
                layout.max_length = layout.max_length.min(index);
            }
        }
        // Each is checked alone first: a failure after another one's choice proves nothing.
        let is_unsatisfiable = min_length > layout.max_length
            || existentials.iter().any(|&(start, _, term)| {
                self.find_index(&layout, start, term) == Err(NoValue::Unsatisfiable)
            });
        if is_unsatisfiable {
            return Err(NoValue::Unsatisfiable);
        }
        if min_length > MAX_VALUE_SIZE {
            return Err(NoValue::Unknown);
        }
        self.spend(min_length)?;
        for &(mut start, count, term) in &existentials {
            for _ in 0..count {
                start = self.find_index(&layout, start, term).or(Err(NoValue::Unknown))? + 1;
                layout.constrain(start - 1, term);
            }
        }
        layout.extend_to(min_length);
        if is_unique == Some(false) {
            // A failure after an index was chosen for `contains` proves nothing.
            let result = self.add_duplicate(&mut layout);
            result.map_err(
                |failure| if existentials.is_empty() { failure } else { NoValue::Unknown },
            )?;
        }
        let is_uniform = prefix_length == 0 && existentials.is_empty();
        let (mut items, mut exclusions) = (Vec::new(), Vec::new());
        for terms in &layout.items {
            let item = match self.solve(&[terms.as_slice(), &exclusions].concat()) {
                // Identical constraints that run out of distinct values do so in any order.
                Err(NoValue::Unsatisfiable) if is_uniform => return Err(NoValue::Unsatisfiable),
                solution => solution.or(Err(NoValue::Unknown))?,
            };
            exclusions.extend((is_unique == Some(true)).then(|| !self.graph.add_enum([&item])));
            items.push(item);
        }
        // An upper bound on the count of `contains` is not enforced above.
        let array = Value::Array(items);
        match self.evaluate_all(conjunction.atoms.iter().map(|&atom| (atom, &array))) {
            Some(false) => Err(NoValue::Unknown),
            _ => Ok(array),
        }
    }

    /// Finds an index, from `start` on, whose item can satisfy `term`.
    fn find_index(&mut self, layout: &Layout, start: usize, term: Term) -> Solution<usize> {
        let last = start.max(layout.items.len()).max(layout.templates.len() - 1);
        let mut failure = NoValue::Unsatisfiable;
        for index in (start..=last).take_while(|&index| index < layout.max_length) {
            self.spend(1)?;
            match self.solve(&[layout.get_terms(index), vec![term]].concat()) {
                Ok(_) => return Ok(index),
                Err(NoValue::Unknown) => failure = NoValue::Unknown,
                Err(NoValue::Unsatisfiable) => {}
            }
        }
        Err(failure)
    }

    /// Constrains two items to be equal.
    fn add_duplicate(&mut self, layout: &mut Layout) -> Solution<()> {
        let end = layout.items.len().max(layout.templates.len()) + 2;
        let mut failure = NoValue::Unsatisfiable;
        for second in 1..end.min(layout.max_length) {
            for first in 0..second {
                self.spend(1)?;
                let terms = [layout.get_terms(first), layout.get_terms(second)].concat();
                match self.solve(&terms) {
                    Ok(value) => {
                        let constant = self.graph.add_enum([&value]);
                        layout.constrain(first, constant);
                        layout.constrain(second, constant);
                        return Ok(());
                    }
                    Err(NoValue::Unknown) => failure = NoValue::Unknown,
                    Err(NoValue::Unsatisfiable) => {}
                }
            }
        }
        Err(failure)
    }
}
