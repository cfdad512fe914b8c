//! The `pattern` keyword, with bounds on the size of a regular expression and the time of a match.

use std::collections::HashMap;
use std::sync::Arc;

use fancy_regex::{CompileError, Expr, Regex, RegexBuilder};
use jsonschema::json::Node;
use jsonschema::{FancyRegex, Keyword, PatternOptions, ValidationError};
use jsonschema_regex::{RepeatedClass, Sequence};
use serde_json::Value;

use super::budget::{self, Budgeted, Instance};

const MAX_SOURCE_BYTES: usize = 8192;
/// Limits on one compiled automaton. A pattern is charged the first that it fits.
const SIZE_TIERS: [usize; 4] = [16 << 10, 128 << 10, 1 << 20, 8 << 20];
/// The most that all the patterns of a schema are charged.
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_BACKTRACKS: usize = 100_000;
/// The longest text for a pattern that backtracks, since each backtrack may scan the text again.
const MAX_BACKTRACKING_TEXT_BYTES: usize = 16 << 10;
/// The worst case of any other pattern is the product of its atoms and the bytes of the text.
const MAX_LINEAR_STEPS: usize = 1 << 26;
/// A pattern with at most this many atoms, and no backtracking, matches a text of any length.
const MAX_FAST_ATOMS: usize = 256;

/// The options for `patternProperties`, which the validator compiles itself.
pub(super) fn engine_options() -> PatternOptions<FancyRegex> {
    PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS)
}

/// The compiled patterns of one schema.
#[derive(Default)]
pub(super) struct Patterns {
    by_source: HashMap<String, Arc<Pattern>>,
    charged_bytes: usize,
    max_key_bytes: Option<usize>,
}

struct Pattern {
    source: String,
    /// All must match. Leading look-aheads are separate entries, which need no backtracking.
    conjuncts: Vec<Matcher>,
    max_text_bytes: usize,
}

enum Matcher {
    /// `^X{m,n}$`, whose cost does not depend on `n`.
    Class(RepeatedClass),
    /// The sequence, if the pattern is one, is a faster way to match ASCII text.
    Regex(Regex, Option<Sequence>),
}

impl Matcher {
    fn is_match(&self, text: &str) -> bool {
        let (regex, sequence) = match self {
            Self::Class(class) => return class.is_match(text),
            Self::Regex(regex, sequence) => (regex, sequence.as_ref()),
        };
        sequence.and_then(|sequence| sequence.is_match(text.as_bytes())).unwrap_or_else(|| {
            let result = regex.is_match(text);
            result
                .inspect_err(|_| budget::abort("a `pattern` exceeded its backtracking limit"))
                .unwrap_or(false)
        })
    }
}

impl Patterns {
    /// Compiles the `pattern` and the keys of the `patternProperties` of one subschema.
    pub fn compile_all(&mut self, subschema: &Value) -> Result<(), String> {
        if let Some(source) = subschema["pattern"].as_str() {
            self.compile(source)?;
        }
        for (source, _) in subschema["patternProperties"].as_object().into_iter().flatten() {
            let limit = self.compile(source)?.max_text_bytes;
            self.max_key_bytes = Some(self.max_key_bytes().min(limit));
        }
        Ok(())
    }

    /// The longest key that every pattern of `patternProperties` can match in bounded time.
    pub fn max_key_bytes(&self) -> usize {
        self.max_key_bytes.unwrap_or(usize::MAX)
    }

    pub fn has_slow_pattern(&self) -> bool {
        let mut patterns = self.by_source.values();
        patterns.any(|pattern| pattern.max_text_bytes < usize::MAX)
    }

    pub fn build_keyword<'a>(
        &self,
        source: &'a Value,
    ) -> Result<Box<dyn for<'i> Keyword<'i, Budgeted>>, ValidationError<'a>> {
        let source = source.as_str().ok_or_else(|| ValidationError::schema("expected a string"))?;
        // Only a `$dynamicRef` reaches a subschema that `compile_all` has not seen.
        let pattern = match self.by_source.get(source) {
            Some(pattern) => Arc::clone(pattern),
            None => {
                let charged_bytes = MAX_TOTAL_BYTES - SIZE_TIERS[1];
                let mut patterns = Self { charged_bytes, ..Self::default() };
                patterns.compile(source).map_err(ValidationError::schema)?
            }
        };
        Ok(Box::new(PatternKeyword(pattern)))
    }

    fn compile(&mut self, source: &str) -> Result<Arc<Pattern>, String> {
        if let Some(pattern) = self.by_source.get(source) {
            return Ok(Arc::clone(pattern));
        }
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("a pattern is longer than {MAX_SOURCE_BYTES} bytes"));
        }
        let describe = |problem: String| format!("the pattern {source:?} {problem}");
        let parse = |part: &String| parse_pattern(part).filter(|(_, tree)| count_hard(tree) == 0);
        let split = jsonschema_regex::split_leading_lookaheads(source);
        let parts = split.and_then(|parts| parts.iter().map(parse).collect::<Option<Vec<_>>>());
        let parts = parts.or_else(|| Some(vec![parse_pattern(source)?]));
        let parts = parts.ok_or_else(|| describe("is not a valid regular expression".into()))?;

        let mut conjuncts = Vec::new();
        let (mut atom_count, mut is_backtracking) = (1_usize, false);
        for (translated, tree) in &parts {
            if let Some(class) = RepeatedClass::from_translated(translated) {
                self.charged_bytes = self.add_to_charge(SIZE_TIERS[0]).map_err(describe)?;
                conjuncts.push(Matcher::Class(class));
                continue;
            }
            let hard_count = count_hard(tree);
            if hard_count > 0 && tree.has_descendant_or_self(is_ambiguous_repetition) {
                return Err(describe("backtracks exponentially: it repeats a repetition".into()));
            }
            // The text in and between look-arounds is compiled to separate automata.
            let regex = self.build_regex(translated, 2 * hard_count + 1).map_err(describe)?;
            conjuncts.push(Matcher::Regex(regex, Sequence::compile(translated)));
            atom_count = atom_count.saturating_add(count_atoms(tree));
            is_backtracking |= hard_count > 0;
        }
        let mut max_text_bytes =
            if atom_count > MAX_FAST_ATOMS { MAX_LINEAR_STEPS / atom_count } else { usize::MAX };
        if is_backtracking {
            max_text_bytes = max_text_bytes.min(MAX_BACKTRACKING_TEXT_BYTES);
        }
        let pattern = Arc::new(Pattern { source: source.into(), conjuncts, max_text_bytes });
        self.by_source.insert(source.into(), Arc::clone(&pattern));
        Ok(pattern)
    }

    /// Returns the total with `byte_count` more, if that is within the limit.
    fn add_to_charge(&self, byte_count: usize) -> Result<usize, String> {
        let total = Some(self.charged_bytes + byte_count).filter(|&total| total <= MAX_TOTAL_BYTES);
        total.ok_or_else(|| {
            format!("takes the schema's compiled patterns past {MAX_TOTAL_BYTES} bytes")
        })
    }

    fn build_regex(&mut self, translated: &str, automaton_count: usize) -> Result<Regex, String> {
        for size_limit in SIZE_TIERS {
            let charged_bytes = self.add_to_charge(size_limit * automaton_count)?;
            let mut builder = RegexBuilder::new(translated);
            match builder.backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(size_limit).build() {
                Ok(regex) => {
                    self.charged_bytes = charged_bytes;
                    return Ok(regex);
                }
                Err(fancy_regex::Error::CompileError(error)) if matches!(&*error, CompileError::InnerError(inner) if inner.size_limit().is_some()) =>
                    {}
                Err(error) => return Err(format!("cannot be compiled: {error}")),
            }
        }
        Err(format!("compiles to more than {} bytes", SIZE_TIERS[SIZE_TIERS.len() - 1]))
    }
}

/// Translates an ECMA-262 pattern to the engine's syntax, and parses that.
fn parse_pattern(source: &str) -> Option<(String, Expr)> {
    let translated = jsonschema_regex::to_rust_regex(source).ok()?;
    let tree = Expr::parse_tree(&translated).ok()?.expr;
    Some((translated.into_owned(), tree))
}

/// Counts the constructs that need a backtracking engine, such as look-arounds and backreferences.
fn count_hard(expression: &Expr) -> usize {
    use Expr::{Alt, Any, Assertion, Concat, Delegate, Empty, Group, Literal, Repeat};
    let is_regular = matches!(expression, Empty | Any { .. } | Literal { .. } | Delegate { .. })
        || matches!(expression, Assertion(_) | Concat(_) | Alt(_) | Group(_) | Repeat { .. });
    usize::from(!is_regular) + expression.children_iter().map(count_hard).sum::<usize>()
}

/// Counts the characters and classes, with each counted repetition written out.
fn count_atoms(expression: &Expr) -> usize {
    let inner = expression.children_iter().map(count_atoms).fold(0, usize::saturating_add).max(1);
    match *expression {
        Expr::Repeat { lo, hi: usize::MAX, .. } => inner.saturating_mul(lo.max(1)),
        Expr::Repeat { hi, .. } => inner.saturating_mul(hi),
        _ => inner,
    }
}

/// Whether this is like `(a+)+`, which can divide a text in exponentially many ways. Other slow
/// patterns are stopped by [`MAX_BACKTRACKS`].
fn is_ambiguous_repetition(expression: &Expr) -> bool {
    matches!(expression, Expr::Repeat { child, hi: usize::MAX, .. } if is_bare_repetition(child))
}

/// Whether `expression` can match an unbounded repetition with nothing before or after it.
fn is_bare_repetition(expression: &Expr) -> bool {
    match expression {
        Expr::Repeat { hi: usize::MAX, .. } => true,
        Expr::Repeat { .. } | Expr::Group(_) | Expr::Alt(_) => {
            expression.children_iter().any(is_bare_repetition)
        }
        Expr::Concat(items) => {
            let mut required =
                items.iter().filter(|item| !matches!(item, Expr::Repeat { lo: 0, .. }));
            match (required.next(), required.next()) {
                (None, _) => items.iter().any(is_bare_repetition),
                (Some(only), None) => is_bare_repetition(only),
                _ => false,
            }
        }
        _ => false,
    }
}

struct PatternKeyword(Arc<Pattern>);

impl<'i> Keyword<'i, Budgeted> for PatternKeyword {
    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        // The error of a custom keyword has no marker that shows an aborted match.
        if self.is_valid(instance) || budget::get_abort_reason().is_some() {
            return Ok(());
        }
        Err(ValidationError::custom(format!("the value does not match {:?}", self.0.source)))
    }

    fn is_valid(&self, instance: Instance<'i>) -> bool {
        let Some(text) = instance.as_string() else { return true };
        if text.len() > self.0.max_text_bytes {
            budget::abort("a string is too long to be matched against its `pattern`");
        }
        self.0.conjuncts.iter().all(|matcher| budget::consume_step() && matcher.is_match(&text))
    }
}
