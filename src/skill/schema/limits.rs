//! Rejects a schema that would cost too much time, memory or stack.

use jsonschema::{Draft, ReferencingError, Registry, uri};
use jsonschema_graph::{NodeId, Position, SchemaGraph};
use serde_json::{Map, Value};

use super::SchemaError;
use super::pattern::Patterns;
use crate::MAX_DEPTH;

/// The most bytes of a schema, as compact JSON without escapes.
const MAX_BYTES: usize = 4 << 20;
/// The most bytes that the locations of all its values take, since the validator stores them.
const MAX_LOCATION_BYTES: usize = 64 << 20;
/// The longest chain of `$ref`, `allOf` and the like that applies to one value.
const MAX_CHAIN: usize = 64;
/// The most subschemas that apply to one value, once references are expanded.
const MAX_EXPANSION: usize = 50_000;
/// The most subschemas on the validator's call stack.
const MAX_STACK_DEPTH: usize = 600;
const DEFAULT_BASE_URI: &str = "json-schema:///";

pub(super) fn check_size(schema: &Value) -> Result<(), SchemaError> {
    let reject = |reason| Err(SchemaError::new("", reason));
    let (mut byte_count, mut location_byte_count) = (0, 0);
    let mut pending = vec![(schema, 0, 0)];
    while let Some((value, depth, location_length)) = pending.pop() {
        location_byte_count += location_length;
        byte_count += match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => {
                return reject(format!("the schema is nested more than {MAX_DEPTH} levels deep"));
            }
            Value::Array(items) => {
                pending.extend(items.iter().map(|item| (item, depth + 1, location_length + 2)));
                items.len() + 1
            }
            Value::Object(members) => {
                let ids = ["$id", "id"].into_iter().filter_map(|key| members.get(key)?.as_str());
                let prefix = location_length + ids.map(str::len).sum::<usize>() + 1;
                pending.extend(members.iter().map(|(key, v)| (v, depth + 1, prefix + key.len())));
                members.keys().map(|key| key.len() + r#""":,"#.len()).sum::<usize>() + 1
            }
            Value::String(text) => text.len() + 2,
            _ => 1,
        };
        if byte_count > MAX_BYTES {
            return reject(format!("the schema is larger than {MAX_BYTES} bytes"));
        }
        if location_byte_count > MAX_LOCATION_BYTES {
            return reject(format!(
                "the paths of the schema's values total more than {MAX_LOCATION_BYTES} bytes"
            ));
        }
    }
    Ok(())
}

/// Checks the references and compiles the patterns of each subschema that `schema` applies.
///
/// Returns how deep a document may nest before the validator's stack is at risk.
pub(super) fn check_subschemas(
    schema: &Value,
    patterns: &mut Patterns,
) -> Result<usize, SchemaError> {
    let draft = Draft::default().detect(schema);
    if draft == Draft::Unknown {
        let supported = "drafts 4, 6, 7, 2019-09 and 2020-12";
        let reason = format!("the dialect {} is not one of {supported}", schema["$schema"]);
        return Err(SchemaError::new("/$schema", reason));
    }
    let resource = draft.create_resource_ref(schema);
    let base = resource.id().filter(|id| !uri::is_relative(id)).unwrap_or(DEFAULT_BASE_URI);
    // The default retriever of a registry fails for every URI.
    let registry = Registry::new().draft(draft).retrieve_known_draft_meta_schemas(true);
    let registry = registry.add(base, resource)?.skip_ignored_conditionals().prepare()?;
    let resolver = registry.resolver(uri::from_str(DEFAULT_BASE_URI)?);
    let graph = SchemaGraph::build(resolver.lookup(base.trim_end_matches('#'))?)?;

    let longest_chain = measure_chains(&graph)?;
    for node in graph.nodes().map(|id| graph.node(id)) {
        patterns
            .compile_all(node.contents())
            .map_err(|why| SchemaError::new(node.pointer(), why))?;
    }
    Ok(MAX_DEPTH.min(MAX_STACK_DEPTH / longest_chain))
}

/// The subschemas that apply to the same value as a subschema does, itself included.
#[derive(Clone, Copy)]
enum Expansion {
    Unvisited,
    InProgress,
    Done { count: usize, chain_length: usize },
}

/// Returns the length of the longest chain of subschemas that apply to one value.
fn measure_chains(graph: &SchemaGraph<'_>) -> Result<usize, SchemaError> {
    let mut expansions = vec![Expansion::Unvisited; graph.nodes().count()];
    graph
        .nodes()
        .try_fold(1, |longest, id| Ok(expand_node(graph, id, 1, &mut expansions)?.1.max(longest)))
}

/// Returns the count and the chain length. `depth` is the position of `id` in the current chain.
fn expand_node(
    graph: &SchemaGraph<'_>,
    id: NodeId,
    depth: usize,
    expansions: &mut [Expansion],
) -> Result<(usize, usize), SchemaError> {
    let reject = |reason: &str| Err(SchemaError::new(graph.node(id).pointer(), reason));
    let reject_chain = || {
        reject(&format!("more than {MAX_CHAIN} nested subschemas or `$ref`s apply to one value"))
    };
    match expansions[id.index()] {
        Expansion::Done { count, chain_length } => return Ok((count, chain_length)),
        Expansion::InProgress => {
            return reject("a `$ref` cycle returns here with no object or array in between");
        }
        Expansion::Unvisited if depth > MAX_CHAIN => return reject_chain(),
        Expansion::Unvisited => expansions[id.index()] = Expansion::InProgress,
    }
    let (mut count, mut chain_length) = (1 + count_required_names(graph.node(id).contents()), 1);
    for edge in graph.edges(id).iter().filter(|edge| edge.position == Position::Instance) {
        let (target_count, target_length) = expand_node(graph, edge.target, depth + 1, expansions)?;
        count = count.saturating_add(target_count);
        chain_length = chain_length.max(target_length + 1);
    }
    if count > MAX_EXPANSION {
        return reject(&format!(
            "with each `$ref` expanded, more than {MAX_EXPANSION} subschemas apply to one value"
        ));
    }
    if chain_length > MAX_CHAIN {
        return reject_chain();
    }
    expansions[id.index()] = Expansion::Done { count, chain_length };
    Ok((count, chain_length))
}

/// Each name counts as a subschema, since each can be an error of its own.
fn count_required_names(subschema: &Value) -> usize {
    let dependencies = ["dependentRequired", "dependencies"].into_iter();
    let lists =
        dependencies.filter_map(|keyword| subschema[keyword].as_object()).flat_map(Map::values);
    lists.chain([&subschema["required"]]).filter_map(Value::as_array).map(Vec::len).sum()
}

#[doc(hidden)]
impl From<ReferencingError> for SchemaError {
    fn from(error: ReferencingError) -> Self {
        match error {
            ReferencingError::Unretrievable { uri, .. } => {
                let uri = uri.trim_start_matches(DEFAULT_BASE_URI);
                Self::new("", format!("`$ref` names another document, which is not fetched: {uri}"))
            }
            other => Self::new("", other),
        }
    }
}
