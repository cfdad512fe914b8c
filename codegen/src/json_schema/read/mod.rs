//! Reads a schema document into [`Definition`]s.
//!
//! The target of a `$ref` is a definition. So is an inline object or union, once, however many
//! `allOf`s repeat it.

mod conjunction;
mod node;
mod object;
mod types;
mod union;

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use referencing::{Draft, Registry};
use serde_json::Value;

use super::identifiers::to_pascal_case;
use super::{Definition, Error, Kind, Options, Problem, Type};
use conjunction::Conjunction;
use node::{Node, NodeId};

const MAX_DEPTH: usize = 48;
/// A subschema is counted each time that it is read, so that one which multiplies out is rejected.
/// The budget is this many reads for each JSON value in the document.
const READS_PER_VALUE: usize = 64;
const MIN_READS: usize = 4_000;
/// Text counts as one read for each so many bytes.
const BYTES_PER_READ: usize = 256;
const BASE_URI: &str = "json-schema:///";

#[derive(Default)]
pub(super) struct Document {
    /// The root is the first, if it is read.
    pub definitions: Vec<Definition>,
    /// Where each definition is.
    pub locations: Vec<Rc<str>>,
    pub warnings: Vec<Error>,
    pub replaced_names: Vec<String>,
    /// The properties that a `discriminator` names.
    pub discriminators: HashSet<String>,
}

/// What to read of a document.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    /// The root with this name, or its target if it is only a `$ref`.
    Root(&'a str),
    NamedRoot(&'a str),
    Definitions,
}

pub(super) fn read_document(
    schema: &Value,
    start: Start,
    options: &Options,
) -> Result<Document, Error> {
    let unresolved = |error: referencing::Error| Problem::Reference(error.to_string()).at("#");
    let draft = Draft::default().detect(schema);
    let registry = Registry::new().add(BASE_URI, draft.create_resource_ref(schema));
    let registry =
        registry.and_then(|builder| builder.draft(draft).prepare()).map_err(unresolved)?;
    let resolver = registry.resolver(referencing::uri::from_str(BASE_URI).map_err(unresolved)?);
    let resolver =
        resolver.in_subresource(draft.create_resource_ref(schema)).map_err(unresolved)?;
    let root = Node::root(schema, "Root", resolver, draft);
    root.check_schema()?;

    let mut reader = Reader::new(options, MIN_READS.max(count_values(schema) * READS_PER_VALUE));
    match start {
        Start::Root(name) => {
            let mut all = Conjunction::default();
            reader.add_schema(&mut all, &root, 0)?;
            reader.enqueue(all.find_sole_reference().cloned().unwrap_or(root.with_name(name)));
        }
        Start::NamedRoot(name) => _ = reader.enqueue(root.with_name(name)),
        Start::Definitions => {
            for keyword in ["$defs", "definitions"] {
                for (name, node) in root.get_named_schemas(keyword)? {
                    reader.refer_to(node.with_name(name));
                }
            }
        }
    }
    while let Some((index, node)) = reader.queue.pop_front() {
        let kind = reader.read_kind(std::slice::from_ref(&node), &node.name, 0)?;
        let definition = &mut reader.document.definitions[index];
        definition.description = node.get_description();
        definition.kind = kind.unwrap_or(Kind::Alias(Type::Any));
    }
    Ok(reader.document)
}

fn count_values(document: &Value) -> usize {
    let (mut count, mut pending) = (0, vec![document]);
    while let Some(value) = pending.pop() {
        count += 1 + value.as_str().map_or(0, str::len) / BYTES_PER_READ;
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
    }
    count
}

struct Reader<'a> {
    options: &'a Options,
    document: Document,
    /// The targets of references that have an index and are still to be read.
    queue: VecDeque<(usize, Node<'a>)>,
    targets: HashMap<NodeId, usize>,
    inline_types: HashMap<Vec<NodeId>, InlineType>,
    inline_definitions: HashMap<(String, Kind), usize>,
    warned: HashSet<NodeId>,
    read_count: usize,
    read_limit: usize,
}

/// The type of a list of inline schemas.
enum InlineType {
    /// It is being read. If it turns out to contain itself, it has the index of a definition.
    Open(Option<usize>),
    /// `None` if no value satisfies the schemas.
    Done(Option<Type>),
}

impl<'a> Reader<'a> {
    fn new(options: &'a Options, read_limit: usize) -> Self {
        Self {
            options,
            document: Document::default(),
            queue: VecDeque::new(),
            targets: HashMap::new(),
            inline_types: HashMap::new(),
            inline_definitions: HashMap::new(),
            warned: HashSet::new(),
            read_count: 0,
            read_limit,
        }
    }

    /// The index of the definition for `target`, which is read later.
    fn enqueue(&mut self, target: Node<'a>) -> usize {
        if let Some(&index) = self.targets.get(&target.id()) {
            return index;
        }
        let name = to_pascal_case(&target.name);
        let index = self.reserve_definition(&target, &name, false);
        self.targets.insert(target.id(), index);
        self.queue.push_back((index, target.with_name(&name)));
        index
    }

    fn reserve_definition(&mut self, node: &Node, name: &str, is_inline: bool) -> usize {
        let (name, kind) = (to_pascal_case(name), Kind::Alias(Type::Any));
        self.document.definitions.push(Definition { name, description: None, kind, is_inline });
        self.document.locations.push(node.location.clone());
        self.document.definitions.len() - 1
    }

    /// The type of a reference to `target`.
    fn refer_to(&mut self, target: Node<'a>) -> Type {
        let name = to_pascal_case(&target.name);
        let find = |name: &str| self.options.replacements.get_key_value(name);
        if let Some((name, replacement)) = find(&target.name).or_else(|| find(&name)) {
            self.document.replaced_names.push(name.clone());
            return Type::External(replacement.clone());
        }
        Type::Reference(self.enqueue(target))
    }

    /// The type of a value that satisfies all of `schemas`, or `None` if no value does. It is named
    /// after its schema if there is just one, and otherwise `name`.
    fn read_type(
        &mut self,
        schemas: &[Node<'a>],
        name: &str,
        depth: usize,
    ) -> Result<Option<Type>, Error> {
        let Some(first) = schemas.first() else { return Ok(Some(Type::Any)) };
        let name = if schemas.len() == 1 { &first.name } else { name };
        let mut key: Vec<_> = schemas.iter().map(Node::id).collect();
        key.sort_unstable();
        key.dedup();
        match self.inline_types.get(&key) {
            Some(InlineType::Done(ty)) => return Ok(ty.clone()),
            Some(&InlineType::Open(index)) => {
                let index = index.unwrap_or_else(|| self.reserve_definition(first, name, true));
                self.inline_types.insert(key, InlineType::Open(Some(index)));
                return Ok(Some(Type::Reference(index)));
            }
            None => self.inline_types.insert(key.clone(), InlineType::Open(None)),
        };
        let kind = self.read_kind(schemas, name, depth + 1)?;
        let ty = match self.inline_types.get(&key) {
            Some(&InlineType::Open(Some(index))) => {
                self.document.definitions[index].kind = kind.unwrap_or(Kind::Alias(Type::Any));
                Some(Type::Reference(index))
            }
            _ => kind.map(|kind| self.define_inline(first, name, kind)),
        };
        self.inline_types.insert(key, InlineType::Done(ty.clone()));
        Ok(ty)
    }

    /// A type for `kind`, with a definition if it needs one.
    fn define_inline(&mut self, node: &Node, name: &str, kind: Kind) -> Type {
        let name = match &kind {
            Kind::Alias(ty) => return ty.clone(),
            _ => union::name_by_content(&kind, node).unwrap_or_else(|| name.to_owned()),
        };
        let key = (name, kind);
        if let Some(&index) = self.inline_definitions.get(&key) {
            return Type::Reference(index);
        }
        let index = self.reserve_definition(node, &key.0, true);
        self.document.definitions[index].kind = key.1.clone();
        self.inline_definitions.insert(key, index);
        Type::Reference(index)
    }

    /// Notes that a part of the schema at `node` stays JSON, and returns that type.
    fn fall_back(&mut self, node: &Node, problem: Problem) -> Type {
        if self.warned.insert(node.id()) {
            self.document.warnings.push(problem.at(&node.location));
        }
        Type::Any
    }

    /// Counts `item_count` reads of `node`.
    fn charge(&mut self, node: &Node, item_count: usize) -> Result<(), Error> {
        let text = node.location.len() + node.value["description"].as_str().map_or(0, str::len);
        self.read_count += item_count + item_count.min(1) * text / BYTES_PER_READ;
        check_limit(self.read_count, self.read_limit, "parts once it is expanded", node)
    }
}

fn check_limit(count: usize, limit: usize, unit: &'static str, node: &Node) -> Result<(), Error> {
    if count > limit {
        return Err(Problem::Limit { limit, unit }.at(&node.location));
    }
    Ok(())
}
