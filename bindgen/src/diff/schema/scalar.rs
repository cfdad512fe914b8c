//! Finds a string, number, Boolean or null that satisfies the atoms of a conjunction.
//!
//! Candidates come from the bounds, patterns and formats. If none fits, `jsonschema` decides
//! whether any value does.

use jsonschema::canonical::{self, Satisfiability};
use jsonschema_regex::{StringSearch, pattern_example, string_matching, to_rust_regex};
use serde_json::{Number, Value, json};

use super::conjunction::Conjunction;
use super::formula::{Node, Term, Types};
use super::solver::{MAX_VALUE_SIZE, NoValue, Solution, Solver};

/// The steps charged for one automaton search or one canonicalization.
const LIBRARY_CALL_COST: usize = 5_000;
/// The steps charged for an automaton search that may have run to its own limit.
const ABANDONED_SEARCH_COST: usize = 300_000;

/// Examples of the formats that the validator asserts, and one string that has none of them.
const SAMPLE_STRINGS: [&str; 16] = [
    "a",
    "https://example.com/",
    "http://example.com/",
    "a@example.com",
    "example.com",
    "2020-01-01",
    "2020-01-01T00:00:00Z",
    "00:00:00Z",
    "P1D",
    "00000000-0000-4000-8000-000000000000",
    "192.0.2.1",
    "::1",
    "/a",
    "0",
    "",
    "( {~\\",
];

impl Solver<'_> {
    pub(super) fn build_scalar(&mut self, conjunction: &Conjunction, kind: Types) -> Solution {
        let mut atoms = conjunction.atoms.clone();
        atoms.retain(|&atom| match &*self.graph.get_node(atom) {
            Node::Opaque { .. } | Node::Type(_) => false,
            node => node.domain().intersects(kind),
        });
        atoms.sort_unstable();
        let key = (kind, atoms);
        if let Some(solution) = self.scalar_solutions.get(&key) {
            return solution.clone();
        }
        let solution = self.find_scalar(conjunction, kind, &key.1);
        if !self.budget.is_exhausted() {
            self.scalar_solutions.insert(key, solution.clone());
        }
        solution
    }

    fn find_scalar(&mut self, conjunction: &Conjunction, kind: Types, atoms: &[Term]) -> Solution {
        if let Some(enumeration) = conjunction.enumeration {
            return self.select_candidate(kind, atoms, self.get_enum_values(enumeration));
        }
        let solution = match kind {
            Types::NULL => return self.select_candidate(kind, atoms, [Value::Null]),
            Types::BOOLEAN => {
                return self.select_candidate(kind, atoms, [json!(true), json!(false)]);
            }
            Types::STRING => self.find_string(conjunction, atoms),
            _ if self.has_empty_range(atoms)? => Err(NoValue::Unsatisfiable),
            _ => {
                let candidates = self.list_numbers(atoms)?;
                self.select_candidate(kind, atoms, candidates).or(Err(NoValue::Unknown))
            }
        };
        if solution != Err(NoValue::Unknown) {
            return solution;
        }
        self.spend(LIBRARY_CALL_COST * (1 + atoms.len() / 4))?;
        let options = canonical::options().should_validate_formats(true);
        match options.canonicalize(&self.to_schema(kind, atoms)) {
            Ok(schema) if schema.satisfiability() == Satisfiability::No => {
                Err(NoValue::Unsatisfiable)
            }
            _ => Err(NoValue::Unknown),
        }
    }

    /// Returns the first candidate that satisfies `atoms`, or `Unsatisfiable` if each violates one.
    fn select_candidate(
        &mut self,
        kind: Types,
        atoms: &[Term],
        candidates: impl IntoIterator<Item = Value>,
    ) -> Solution {
        let mut failure = NoValue::Unsatisfiable;
        for candidate in candidates {
            self.spend(2 + candidate.as_str().map_or(0, str::len) / 64)?;
            if Types::from_value(&candidate) == kind {
                match self.evaluate_all(atoms.iter().map(|&atom| (atom, &candidate))) {
                    Some(true) => return Ok(candidate),
                    Some(false) => {}
                    None => failure = NoValue::Unknown,
                }
            }
        }
        Err(failure)
    }

    fn get_enum_values(&self, atom: Term) -> Vec<Value> {
        match &*self.graph.get_node(atom) {
            Node::Enum(texts) => texts.iter().filter_map(|text| text.parse().ok()).collect(),
            _ => Vec::new(),
        }
    }

    fn find_string(&mut self, conjunction: &Conjunction, atoms: &[Term]) -> Solution {
        let bounds = conjunction.get_size_bounds(&self.graph, Types::STRING);
        let (min_length, max_length) = bounds.ok_or(NoValue::Unsatisfiable)?;
        if min_length > MAX_VALUE_SIZE * 32 {
            return Err(NoValue::Unknown);
        }
        let (mut patterns, mut excluded_patterns, mut excluded_count) = (Vec::new(), Vec::new(), 0);
        for &atom in atoms {
            match &*self.graph.get_node(atom) {
                Node::Keyword(_, "pattern", Value::String(pattern)) => match atom.is_negated() {
                    true => excluded_patterns.push(pattern.clone()),
                    false => patterns.push(pattern.clone()),
                },
                Node::Enum(values) => excluded_count += values.len(),
                _ => {}
            }
        }
        self.spend(100 * patterns.len())?;
        let examples: Vec<_> =
            patterns.iter().filter_map(|pattern| pattern_example(pattern)).collect();
        let variants = (0..=excluded_count).flat_map(|index| {
            let prefix = examples.first().map_or("a", String::as_str);
            [format!("{prefix}{index}"), format!("{prefix}{}", "a".repeat(index % 64))]
        });
        let texts =
            SAMPLE_STRINGS.map(String::from).into_iter().chain(examples.clone()).chain(variants);
        let candidates = texts.flat_map(|text| {
            let missing_count = min_length.saturating_sub(text.chars().count());
            let [letters, digits] = ["a", "0"].map(|filler| filler.repeat(missing_count));
            // An address grows at its start, and a time in its fraction of a second.
            let padded =
                [format!("{letters}{text}"), text.replacen('Z', &format!(".{digits}Z"), 1)];
            let padded = padded.into_iter().filter(move |_| missing_count > 0);
            [text + &letters].into_iter().chain(padded).map(Value::String)
        });
        if let Ok(value) = self.select_candidate(Types::STRING, atoms, candidates) {
            return Ok(value);
        }
        if patterns.is_empty() && excluded_patterns.is_empty() {
            return Err(NoValue::Unknown);
        }

        // Omitting a pattern that has no automaton only adds strings, so `NoString` stays a proof.
        self.spend(LIBRARY_CALL_COST * (patterns.len() + excluded_patterns.len()))?;
        let translate = |patterns: &[String]| -> Vec<String> {
            patterns
                .iter()
                .filter_map(|pattern| Some(to_rust_regex(pattern).ok()?.into()))
                .collect()
        };
        let (mut matching, mut failing) = (translate(&patterns), translate(&excluded_patterns));
        matching.extend((min_length > 0).then(|| format!("^(?s:.){{{min_length}}}")));
        failing.extend(max_length.checked_add(1).map(|length| format!("^(?s:.){{{length}}}")));
        let [matching, failing] =
            [&matching, &failing].map(|list| list.iter().map(String::as_str).collect::<Vec<_>>());
        match string_matching(&matching, &failing) {
            StringSearch::NoString => Err(NoValue::Unsatisfiable),
            StringSearch::Undecided => self.spend(ABANDONED_SEARCH_COST).and(Err(NoValue::Unknown)),
            StringSearch::Found(text) => {
                self.select_candidate(Types::STRING, atoms, [text.into()]).or(Err(NoValue::Unknown))
            }
        }
    }

    /// Whether a lower bound exceeds an upper one. `jsonschema` cannot decide that near 2^64.
    fn has_empty_range(&mut self, atoms: &[Term]) -> Solution<bool> {
        let (mut lower_bounds, mut upper_bounds) = (Vec::new(), Vec::new());
        for &atom in atoms {
            if let Node::Keyword(_, keyword, Value::Number(bound)) = &*self.graph.get_node(atom)
                && *keyword != "multipleOf"
            {
                let is_lower =
                    matches!(*keyword, "minimum" | "exclusiveMinimum") != atom.is_negated();
                let bounds = if is_lower { &mut lower_bounds } else { &mut upper_bounds };
                bounds.push((bound.as_i128(), bound.as_f64()));
            }
        }
        self.spend(lower_bounds.len() * upper_bounds.len())?;
        Ok(lower_bounds.iter().any(|lower| {
            upper_bounds.iter().any(|upper| match (lower.0, upper.0) {
                (Some(lower), Some(upper)) => lower > upper,
                _ => lower.1 > upper.1,
            })
        }))
    }

    /// Lists numbers at and around each bound and each excluded value.
    fn list_numbers(&mut self, atoms: &[Term]) -> Solution<Vec<Value>> {
        let (mut anchors, mut steps) = (vec![json!(0)], vec![1.0]);
        for &atom in atoms {
            match &*self.graph.get_node(atom) {
                Node::Keyword(_, "multipleOf", divisor) => steps.extend(divisor.as_f64()),
                Node::Keyword(_, _, bound) => anchors.push(bound.clone()),
                _ => anchors.extend(self.get_enum_values(atom)),
            }
        }
        let fractions: Vec<_> = steps.iter().map(|step| step / 2.0).collect();
        steps.push(steps.iter().product());
        steps.extend(fractions);
        self.spend(8 * anchors.len() * steps.len())?;
        // Integers beyond 2^53 need integer arithmetic.
        let integers = anchors.iter().filter_map(|anchor| anchor.as_number()?.as_i128());
        let neighbors = integers.flat_map(|integer| [integer, integer + 1, integer - 1]);
        let mut numbers: Vec<_> =
            neighbors.filter_map(Number::from_i128).map(Value::Number).collect();

        let mut anchors: Vec<_> = anchors.iter().filter_map(Value::as_f64).collect();
        anchors.sort_by(f64::total_cmp);
        let mut floats = anchors.clone();
        for (anchor, step) in anchors.iter().flat_map(|a| steps.iter().map(move |s| (a, s))) {
            let multiples =
                [0.0, 1.0, -1.0, 2.0, -2.0].map(|k| ((anchor / step).floor() + k) * step);
            // Rounding to 15 digits turns 0.30000000000000004 into a multiple of 0.1.
            floats.extend(multiples.iter().filter_map(|x| format!("{x:.14e}").parse::<f64>().ok()));
        }
        floats.extend(anchors.array_windows().map(|[low, high]| low.midpoint(*high)));
        floats.extend(anchors.iter().map(|anchor| anchor * 2.0));
        numbers.extend(floats.into_iter().map(|float| match float as i64 {
            integer if integer as f64 == float => json!(integer),
            _ => json!(float),
        }));
        Ok(numbers)
    }

    fn to_schema(&self, kind: Types, atoms: &[Term]) -> Value {
        let mut operands = vec![match kind {
            Types::STRING => json!({"type": "string"}),
            Types::INTEGER => json!({"type": "integer"}),
            _ => json!({"type": "number", "not": {"type": "integer"}}),
        }];
        for &atom in atoms {
            let schema = match &*self.graph.get_node(atom) {
                Node::Keyword(_, keyword, argument) => json!({ *keyword: argument }),
                Node::MinSize(_, length) => json!({"minLength": length}),
                Node::MaxSize(_, length) => json!({"maxLength": length}),
                Node::Enum(_) => json!({"enum": self.get_enum_values(atom)}),
                _ => continue,
            };
            operands.push(if atom.is_negated() { json!({"not": schema}) } else { schema });
        }
        json!({"allOf": operands})
    }
}
