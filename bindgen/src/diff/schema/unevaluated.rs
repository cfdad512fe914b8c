//! Translates `unevaluatedProperties` and `unevaluatedItems`, which depend on sibling subschemas.

use std::collections::BTreeMap;

use super::compile::{Compiled, Compiler, Subschema, Target};
use super::formula::{Node, Term};

/// The formula doubles in size with each conditional name pattern.
const MAX_CONDITIONAL_PATTERNS: usize = 4;

/// The subschemas that apply to one value, each with the condition under which it does.
type Siblings<'r> = Vec<(Subschema<'r>, Term)>;

impl Compiler<'_, '_> {
    pub(super) fn compile_unevaluated(&mut self, schema: &Subschema) -> Compiled<Vec<Term>> {
        let mut terms = Vec::new();
        for keyword in ["unevaluatedProperties", "unevaluatedItems"] {
            let value = self.compile_keyword(schema, keyword)?;
            let Some(value) = value.filter(|&value| value != Term::TRUE) else { continue };
            let term = match (self.collect_siblings(schema)?, keyword) {
                (Some(siblings), "unevaluatedItems") => {
                    self.add_unevaluated_items(&siblings, value)
                }
                (Some(siblings), _) => self.add_unevaluated_properties(&siblings, value),
                (None, _) => None,
            };
            terms.push(term.unwrap_or_else(|| self.add_unique_opaque(keyword)));
        }
        Ok(terms)
    }

    /// The first entry is `schema` itself. Returns `None` if a reference is opaque.
    fn collect_siblings<'r>(&mut self, schema: &Subschema<'r>) -> Compiled<Option<Siblings<'r>>> {
        let (mut siblings, mut pending) = (Vec::new(), vec![(schema.clone(), Term::TRUE)]);
        while let Some((schema, condition)) = pending.pop() {
            self.solver
                .spend(20)
                .or(Err("`unevaluatedProperties` depends on too many subschemas"))?;
            for target in self.resolve_references(&schema)? {
                let Target::Subschema(target) = target else { return Ok(None) };
                pending.push((target, condition));
            }
            let mut children: Vec<_> =
                schema.get_list("allOf").iter().map(|child| (child, Term::TRUE)).collect();
            for child in schema.get_list("anyOf").iter().chain(schema.get_list("oneOf")) {
                children.push((child, self.compile_child(&schema, child)?));
            }
            if let Some(test) = self.compile_keyword(&schema, "if")? {
                for (keyword, guard) in [("if", test), ("then", test), ("else", !test)] {
                    children.extend(schema.get(keyword).map(|child| (child, guard)));
                }
            }
            for (name, child) in schema.get_entries("dependentSchemas") {
                children.push((child, self.add_presence(name)));
            }
            // The validator and the specification disagree on whether this keyword evaluates.
            if schema.get_entries("dependencies").any(|(_, child)| child.is_object()) {
                return Ok(None);
            }
            for (child, guard) in children {
                pending.push((schema.enter(child)?, self.solver.graph.add_all([condition, guard])));
            }
            siblings.push((schema, condition));
        }
        Ok(Some(siblings))
    }

    fn add_unevaluated_properties(&mut self, siblings: &Siblings, value: Term) -> Option<Term> {
        let mut conditions_by_name = BTreeMap::<&str, Vec<Term>>::new();
        let mut conditions_by_pattern = BTreeMap::<Term, Vec<Term>>::new();
        for (index, (schema, condition)) in siblings.iter().enumerate() {
            for (name, _) in schema.get_entries("properties") {
                self.solver.spend(1).ok()?;
                conditions_by_name.entry(name).or_default().push(*condition);
            }
            let evaluates_all = schema.get("additionalProperties").is_some()
                || index > 0 && schema.get("unevaluatedProperties").is_some();
            let patterns = schema.get_entries("patternProperties");
            let patterns = patterns.map(|(pattern, _)| self.add_pattern(pattern));
            for pattern in patterns.chain(evaluates_all.then_some(Term::TRUE)) {
                conditions_by_pattern.entry(pattern).or_default().push(*condition);
            }
        }
        let mut terms = Vec::new();
        for (&name, conditions) in &conditions_by_name {
            let mut branches = conditions.clone();
            for (&pattern, conditions) in &conditions_by_pattern {
                if self.solver.evaluate(pattern, &name.into())? {
                    branches.extend(conditions);
                }
            }
            if !branches.contains(&Term::TRUE) {
                branches.push(self.add(Node::Property(name.into(), value)));
                terms.push(self.solver.graph.add_any(branches));
            }
        }

        let graph = &mut self.solver.graph;
        let (unconditional, conditional): (Vec<_>, Vec<_>) = conditions_by_pattern
            .iter()
            .partition(|(_, conditions)| conditions.contains(&Term::TRUE));
        if conditional.len() > MAX_CONDITIONAL_PATTERNS {
            return None;
        }
        let mut always_evaluated = vec![graph.add_names(conditions_by_name.into_keys())];
        always_evaluated.extend(unconditional.into_iter().map(|(pattern, _)| pattern));
        // For each subset of the patterns: one of them applies, or only the others evaluate names.
        for subset in 0..1 << conditional.len() {
            let (mut branches, mut evaluated) = (Vec::new(), always_evaluated.clone());
            for (bit, &(pattern, conditions)) in conditional.iter().enumerate() {
                match subset >> bit & 1 {
                    1 => branches.extend(conditions),
                    _ => evaluated.push(*pattern),
                }
            }
            if !evaluated.contains(&Term::TRUE) {
                let name = !graph.add_any(evaluated);
                branches.push(graph.add(Node::Members { name, value }));
                terms.push(graph.add_any(branches));
            }
        }
        Some(graph.add_all(terms))
    }

    fn add_unevaluated_items(&mut self, siblings: &Siblings, item: Term) -> Option<Term> {
        let mut conditions_by_count = BTreeMap::from([(0, Vec::new())]);
        for (index, (schema, condition)) in siblings.iter().enumerate() {
            if schema.get("contains").is_some() {
                return None;
            }
            let (prefix, rest) = schema.get_items();
            let evaluates_all =
                rest.is_some() || index > 0 && schema.get("unevaluatedItems").is_some();
            let count = if evaluates_all { usize::MAX } else { prefix.len() };
            conditions_by_count.entry(count).or_default().push(*condition);
        }
        // From each count on, the items are unevaluated unless a sibling evaluates more of them.
        let (graph, mut terms, mut exemptions) = (&mut self.solver.graph, Vec::new(), Vec::new());
        for (count, conditions) in conditions_by_count.into_iter().rev() {
            if count != usize::MAX && !exemptions.contains(&Term::TRUE) {
                let items = graph.add(Node::Items(count, item));
                terms.push(graph.add_any(exemptions.iter().copied().chain([items])));
            }
            exemptions.extend(conditions);
        }
        Some(graph.add_all(terms))
    }
}
