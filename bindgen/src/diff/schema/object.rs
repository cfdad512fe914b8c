//! Builds an object that satisfies the atoms of a conjunction.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::conjunction::Conjunction;
use super::formula::{Node, Term, Types};
use super::solver::{NoValue, Solution, Solver};

/// How many combinations of name patterns are tried for one undeclared member.
const MAX_NAME_CLASSES: usize = 16;

/// The members of an object under construction, each with all of its constraints.
type Members = BTreeMap<Rc<str>, Vec<Term>>;

/// Constraints on the name and the value of a member.
#[derive(Clone, Copy)]
pub struct MemberRule {
    pub name: Term,
    pub value: Term,
}

impl Solver<'_> {
    pub(super) fn build_object(&mut self, conjunction: &Conjunction) -> Solution {
        let bounds = conjunction.get_size_bounds(&self.graph, Types::OBJECT);
        let (min, max) = bounds.ok_or(NoValue::Unsatisfiable)?;
        if conjunction.required.len() > max {
            return Err(NoValue::Unsatisfiable);
        }
        let rules = self.get_member_rules(conjunction, false);
        let mut members = Members::new();
        for name in &conjunction.required {
            members.insert(name.clone(), self.get_member_terms(conjunction, &rules, name));
        }
        // One unsatisfiable member decides the result, even after another that is unknown.
        for terms in members.values() {
            if self.solve(terms) == Err(NoValue::Unsatisfiable) {
                return Err(NoValue::Unsatisfiable);
            }
        }
        // Each rule is checked alone first: a failure after another rule's choice proves nothing.
        let existential_rules = self.get_member_rules(conjunction, true);
        for &rule in &existential_rules {
            let member = self.find_member(conjunction, &rules, &members, rule, max);
            if member == Err(NoValue::Unsatisfiable) {
                return Err(NoValue::Unsatisfiable);
            }
        }
        for &rule in &existential_rules {
            let member = self.find_member(conjunction, &rules, &members, rule, max);
            members.extend([member.or(Err(NoValue::Unknown))?]);
        }
        while members.len() < min {
            let name = !self.graph.add_names(members.keys().map(|name| &**name));
            let rule = MemberRule { name, value: Term::TRUE };
            members.extend([self.find_member(conjunction, &rules, &members, rule, max)?]);
        }
        members.iter().map(|(name, terms)| Ok((name.to_string(), self.solve(terms)?))).collect()
    }

    /// The rules that every member satisfies, or with `is_negated`, that some member satisfies.
    pub fn get_member_rules(&self, conjunction: &Conjunction, is_negated: bool) -> Vec<MemberRule> {
        let atoms = conjunction.atoms.iter().filter(|atom| atom.is_negated() == is_negated);
        let rules = atoms.filter_map(|&atom| match *self.graph.get_node(atom) {
            Node::Members { name, value } => {
                Some(MemberRule { name, value: value.negate_if(is_negated) })
            }
            _ => None,
        });
        rules.collect()
    }

    /// The constraints on the property `name`, if it is present.
    pub fn get_member_terms(
        &mut self,
        conjunction: &Conjunction,
        rules: &[MemberRule],
        name: &str,
    ) -> Vec<Term> {
        let mut terms = conjunction.properties.get(name).cloned().unwrap_or_default();
        for rule in rules {
            terms.extend(
                (self.evaluate(rule.name, &name.into()) == Some(true)).then_some(rule.value),
            );
        }
        terms
    }

    /// Finds a member, present or new, that can satisfy `goal`.
    fn find_member(
        &mut self,
        conjunction: &Conjunction,
        rules: &[MemberRule],
        members: &Members,
        goal: MemberRule,
        max_size: usize,
    ) -> Solution<(Rc<str>, Vec<Term>)> {
        let can_grow = members.len() < max_size;
        let absent_names =
            conjunction.properties.keys().filter(|name| !members.contains_key(*name));
        let names: Vec<_> = members.keys().chain(absent_names.filter(|_| can_grow)).collect();
        self.spend(4 * names.len())?;
        let mut failure = NoValue::Unsatisfiable;
        for &name in &names {
            if self.evaluate(goal.name, &Value::from(&**name)) == Some(false) {
                continue;
            }
            let mut terms = match members.get(name) {
                Some(terms) => terms.clone(),
                None => self.get_member_terms(conjunction, rules, name),
            };
            terms.push(goal.value);
            match self.solve(&terms) {
                Ok(_) => return Ok((name.clone(), terms)),
                Err(NoValue::Unknown) => failure = NoValue::Unknown,
                Err(NoValue::Unsatisfiable) => {}
            }
        }
        if !can_grow {
            return Err(failure);
        }
        let is_undeclared = !self.graph.add_names(names.iter().map(|name| &***name));
        let mut name_terms =
            vec![self.graph.add(Node::Type(Types::STRING)), goal.name, is_undeclared];
        for _ in 0..MAX_NAME_CLASSES {
            let name = match self.solve(&name_terms) {
                Ok(name) => name,
                Err(NoValue::Unsatisfiable) => return Err(failure),
                Err(NoValue::Unknown) => break,
            };
            // Undeclared names that satisfy the same rules are interchangeable.
            let (mut class, mut terms) = (Vec::new(), vec![goal.value]);
            for rule in rules {
                let applies = self.evaluate(rule.name, &name).ok_or(NoValue::Unknown)?;
                class.push(rule.name.negate_if(!applies));
                terms.extend(applies.then_some(rule.value));
            }
            match self.solve(&terms) {
                Ok(_) => return Ok((name.as_str().unwrap_or_default().into(), terms)),
                Err(NoValue::Unknown) => failure = NoValue::Unknown,
                Err(NoValue::Unsatisfiable) => {}
            }
            name_terms.push(!self.graph.add_all(class));
        }
        Err(NoValue::Unknown)
    }
}
