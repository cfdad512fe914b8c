//! Reduces the validator's tree of errors to one violation.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::json::{Array, JsonTextNode, Node, Object};
use serde_json::Value;

use super::Violation;
use super::budget::{self, Instance};
use crate::{Path, Step};

type Error<'e> = &'e ValidationError<'e>;

/// `error` is absent if the budget ended before the first error.
pub(super) fn to_violation(error: Option<Error<'_>>, root: Instance<'_>) -> Violation {
    let Some(error) = error else {
        return Violation::new(Path::default(), Violation::LIMIT, "the value violates the schema");
    };
    let causes = find_causes(error);
    let cause = causes.first().unwrap_or(&Cause { error, allowed: Vec::new() }).clone();
    let reason = match cause.error.kind() {
        _ if cause.allowed.len() > 1 => {
            let allowed: Vec<_> = cause.allowed.iter().map(ToString::to_string).collect();
            format!("the value is not one of {}", allowed.join(", "))
        }
        // The validator's own message reads the array, which the error does not hold.
        Kind::AdditionalItems { limit } => format!("the array has more than {limit} items"),
        Kind::FalseSchema => "the schema allows no value here".into(),
        _ => cause.error.masked_with("the value").to_string(),
    };
    Violation::new(to_path(cause.error, root.0), cause.error.kind().keyword(), reason)
}

#[derive(Clone)]
struct Cause<'e> {
    error: Error<'e>,
    /// The constants that are allowed at the location, if the error is that it has another value.
    allowed: Vec<&'e Value>,
}

/// The errors behind `error`: for a union, those of its closest alternative.
fn find_causes(error: Error<'_>) -> Vec<Cause<'_>> {
    let allowed = match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            return find_closest_alternative(error, context);
        }
        _ if !budget::is_reliable(error) => return Vec::new(),
        Kind::Constant { expected_value } => vec![&**expected_value],
        Kind::Enum { options } => match options.as_array().map(Vec::as_slice) {
            Some([only]) => vec![only],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    vec![Cause { error, allowed }]
}

fn find_closest_alternative<'e>(
    union: Error<'e>,
    alternatives: &'e [Vec<ValidationError<'static>>],
) -> Vec<Cause<'e>> {
    let union_depth = count_segments(union);
    let mut ranked: Vec<_> = (alternatives.iter())
        .map(|errors| errors.iter().flat_map(find_causes).collect::<Vec<_>>())
        .filter(|causes| !causes.is_empty())
        .map(|causes| (Distance::measure(&causes, union_depth), causes))
        .collect();
    ranked.sort_by_key(|(distance, _)| *distance);
    let mut ranked = ranked.into_iter();
    let Some((distance, mut closest)) = ranked.next() else { return Vec::new() };
    if !distance.has_wrong_tag && !distance.has_wrong_type {
        return closest;
    }
    if budget::get_abort_reason().is_some() {
        // The right alternative may be one that was never examined.
        return Vec::new();
    }
    if let Some(index) = closest.iter().position(|cause| cause.is_wrong_tag(union_depth)) {
        // No alternative has this tag, so the tag is the error, and all of theirs are allowed.
        closest.swap(0, index);
        let location = closest[0].error.instance_path();
        let others = ranked.flat_map(|(_, causes)| causes);
        let others = others.filter(|cause| cause.error.instance_path() == location);
        closest[0].allowed.extend(others.flat_map(|cause| cause.allowed));
    }
    closest
}

impl Cause<'_> {
    fn is_wrong_tag(&self, union_depth: usize) -> bool {
        !self.allowed.is_empty() && count_segments(self.error) <= union_depth + 1
    }
}

/// How far a value is from one alternative. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    has_wrong_type: bool,
    has_wrong_tag: bool,
    /// Errors in the value itself, such as a missing property, and not in its members.
    own_error_count: usize,
    error_count: usize,
}

impl Distance {
    fn measure(causes: &[Cause<'_>], union_depth: usize) -> Self {
        let own = causes.iter().filter(|cause| count_segments(cause.error) == union_depth);
        let is_type =
            |cause: &Cause<'_>| matches!(cause.error.kind(), Kind::Type { .. } | Kind::FalseSchema);
        Self {
            has_wrong_type: own.clone().any(is_type),
            has_wrong_tag: causes.iter().any(|cause| cause.is_wrong_tag(union_depth)),
            own_error_count: own.count(),
            error_count: causes.len(),
        }
    }
}

fn count_segments(error: Error<'_>) -> usize {
    memchr::memchr_iter(b'/', error.instance_path().as_bytes()).count()
}

/// A JSON Pointer does not distinguish the key `"0"` from the index 0, but the document does.
fn to_path(error: Error<'_>, root: JsonTextNode<'_>) -> Path {
    let segments = error.instance_path().as_str().split('/').skip(1);
    let steps = segments.scan(root, |node, segment| {
        if let Some(array) = node.as_array() {
            let index = segment.parse().ok()?;
            *node = array.elements().nth(index)?;
            return Some(Step::Index(index));
        }
        let key = segment.replace("~1", "/").replace("~0", "~");
        *node = node.as_object()?.get(&key)?;
        Some(Step::Key(key))
    });
    steps.collect()
}
