//! Translates a JSON Schema to a formula. The validator has already accepted the schema.

use std::collections::HashMap;

use referencing::{Draft, Registry, Resolver};
use serde_json::{Map, Value, json};

use super::formula::{Node, Term, Types};
use super::solver::Solver;

/// The longest chain of subschemas and references. It bounds the call stack.
const MAX_DEPTH: usize = 256;
const BASE_URI: &str = "json-schema:///";

/// The error is a sentence fragment that says why the schema cannot be compared.
pub type Compiled<T = Term> = Result<T, String>;

/// A subschema, with the context in which its keywords are read.
#[derive(Clone)]
pub struct Subschema<'r> {
    value: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
}

impl<'r> Subschema<'r> {
    /// The value of `keyword`, if it has an effect in this draft.
    pub fn get(&self, keyword: &str) -> Option<&'r Value> {
        let is_ignored =
            self.draft <= Draft::Draft7 && keyword != "$ref" && self.value.get("$ref").is_some();
        self.value.get(keyword).filter(|_| !is_ignored && self.draft.is_known_keyword(keyword))
    }

    pub fn get_list(&self, keyword: &str) -> &'r [Value] {
        self.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn get_entries(
        &self,
        keyword: &str,
    ) -> impl Iterator<Item = (&'r String, &'r Value)> + use<'r> {
        self.get(keyword).and_then(Value::as_object).into_iter().flat_map(Map::iter)
    }

    fn get_size(&self, keyword: &str) -> Option<usize> {
        self.get(keyword)?.as_f64().map(|size| size as usize)
    }

    /// The schemas of the leading items, and that of the remaining ones.
    pub fn get_items(&self) -> (&'r [Value], Option<&'r Value>) {
        match self.get("items") {
            Some(Value::Array(prefix)) => (prefix, self.get("additionalItems")),
            items => (self.get_list("prefixItems"), items),
        }
    }

    pub fn enter(&self, value: &'r Value) -> Compiled<Self> {
        let draft = self.draft.detect(value);
        let resolver = self.resolver.in_subresource(draft.create_resource_ref(value));
        Ok(Self { value, resolver: resolver.map_err(|error| error.to_string())?, draft })
    }
}

/// What a reference keyword refers to.
pub enum Target<'r> {
    Subschema(Subschema<'r>),
    Opaque(Term),
}

enum Progress {
    /// Holds the index of the recursion target, once a reference needs one.
    Started(Option<usize>),
    Finished(Term),
}

pub struct Compiler<'s, 'b> {
    pub solver: &'s mut Solver<'b>,
    progress: HashMap<*const Value, Progress>,
    asserted_formats: HashMap<(Draft, String), bool>,
    /// Whether a dynamic reference has several candidate targets.
    has_dynamic_targets: bool,
    depth: usize,
}

pub fn compile_schema(solver: &mut Solver, schema: &Value) -> Compiled {
    let describe = |error: referencing::Error| error.to_string();
    let draft = Draft::default().detect(schema);
    let builder = Registry::new().draft(draft).add(BASE_URI, draft.create_resource_ref(schema));
    let registry = builder.and_then(|builder| builder.prepare()).map_err(describe)?;
    let resolver = registry.resolver(referencing::uri::from_str(BASE_URI).map_err(describe)?);
    let mut compiler = Compiler {
        solver,
        progress: HashMap::new(),
        asserted_formats: HashMap::new(),
        has_dynamic_targets: count_dynamic_anchors(schema) > 1,
        depth: 0,
    };
    let term = compiler.compile_child(&Subschema { value: schema, resolver, draft }, schema);
    solver.clear_conjunctions();
    term
}

fn count_dynamic_anchors(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_dynamic_anchors).sum(),
        Value::Object(members) => {
            let is_anchor =
                ["$dynamicAnchor", "$recursiveAnchor"].map(|key| members.contains_key(key));
            usize::from(is_anchor.contains(&true))
                + members.values().map(count_dynamic_anchors).sum::<usize>()
        }
        _ => 0,
    }
}

impl Compiler<'_, '_> {
    pub fn add(&mut self, node: Node) -> Term {
        self.solver.graph.add(node)
    }

    /// Adds a constraint that is equivalent to no other.
    pub fn add_unique_opaque(&mut self, keyword: &'static str) -> Term {
        self.add(Node::Opaque { keyword, identity: self.solver.graph.node_count().to_string() })
    }

    pub fn compile_child<'r>(&mut self, parent: &Subschema<'r>, child: &'r Value) -> Compiled {
        self.compile(&parent.enter(child)?)
    }

    fn compile_list(&mut self, schema: &Subschema, keyword: &str) -> Compiled<Vec<Term>> {
        schema.get_list(keyword).iter().map(|child| self.compile_child(schema, child)).collect()
    }

    pub fn compile_keyword(&mut self, schema: &Subschema, keyword: &str) -> Compiled<Option<Term>> {
        schema.get(keyword).map(|child| self.compile_child(schema, child)).transpose()
    }

    fn compile(&mut self, schema: &Subschema) -> Compiled {
        if let Value::Bool(accepts) = schema.value {
            return Ok(Term::TRUE.negate_if(!accepts));
        }
        let key = std::ptr::from_ref(schema.value);
        match self.progress.get_mut(&key) {
            Some(Progress::Finished(term)) => return Ok(*term),
            Some(Progress::Started(index)) => {
                let targets = &mut self.solver.graph.recursion_targets;
                let index = *index.get_or_insert_with(|| {
                    targets.push(None);
                    targets.len() - 1
                });
                return Ok(self.add(Node::Recursion(index)));
            }
            None if self.depth == MAX_DEPTH => {
                return Err(format!("subschemas and references nest more than {MAX_DEPTH} deep"));
            }
            None => self.progress.insert(key, Progress::Started(None)),
        };
        self.depth += 1;
        let mut terms = self.compile_assertions(schema);
        terms.extend(self.compile_applicators(schema)?);
        terms.extend(self.compile_object_keywords(schema)?);
        terms.extend(self.compile_array_keywords(schema)?);
        terms.extend(self.compile_unevaluated(schema)?);
        self.depth -= 1;
        let term = self.solver.graph.add_all(terms);
        if let Some(Progress::Started(Some(index))) =
            self.progress.insert(key, Progress::Finished(term))
        {
            self.solver.graph.recursion_targets[index] = Some(term);
        }
        Ok(term)
    }

    /// Compiles the keywords that have no subschemas.
    fn compile_assertions(&mut self, schema: &Subschema) -> Vec<Term> {
        let mut nodes = Vec::new();
        if let Some(names) = schema.get("type") {
            let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
            let listed = Types::NAMES.iter().filter(|(name, _)| names.contains(&json!(name)));
            let types = listed.fold(Types::NONE, |all, (_, types)| all.union(*types));
            nodes.push(Node::Type(types));
            if schema.draft == Draft::Draft4 && types.intersection(Types::NUMBER) == Types::INTEGER
            {
                // In this draft, 1.0 is no integer.
                nodes.push(Node::Opaque { keyword: "type", identity: String::new() });
            }
        }
        for (inclusive, exclusive) in
            [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")]
        {
            let is_exclusive = schema.get(exclusive) == Some(&Value::Bool(true));
            let bounds = [
                (if is_exclusive { exclusive } else { inclusive }, schema.get(inclusive)),
                (exclusive, schema.get(exclusive).filter(|bound| bound.is_number())),
            ];
            nodes.extend(bounds.into_iter().filter_map(|(keyword, bound)| {
                Some(Node::Keyword(Types::NUMBER, keyword, bound?.clone()))
            }));
        }
        for (format, minimum, maximum) in a2a_forge::skill::Schema::INTEGER_FORMATS {
            if schema.get("format").is_some_and(|name| name == format) {
                nodes.push(Node::Keyword(Types::NUMBER, "minimum", minimum.into()));
                nodes.push(Node::Keyword(Types::NUMBER, "maximum", maximum.into()));
            }
        }
        for (types, keyword) in [(Types::NUMBER, "multipleOf"), (Types::STRING, "pattern")] {
            nodes.extend(
                schema.get(keyword).map(|value| Node::Keyword(types, keyword, value.clone())),
            );
        }
        if let Some(Value::String(format)) = schema.get("format")
            && self.is_asserted_format(schema.draft, format)
        {
            nodes.push(Node::Keyword(Types::STRING, "format", json!(format)));
        }
        let content = ["contentEncoding", "contentMediaType"].map(|keyword| schema.get(keyword));
        if schema.draft == Draft::Draft7 && content != [None, None] {
            nodes.push(Node::Opaque {
                keyword: "contentMediaType",
                identity: json!(content).to_string(),
            });
        }
        for (types, min_keyword, max_keyword) in Types::SIZE_KEYWORDS {
            nodes.extend(schema.get_size(min_keyword).map(|size| Node::MinSize(types, size)));
            nodes.extend(schema.get_size(max_keyword).map(|size| Node::MaxSize(types, size)));
        }
        nodes
            .extend((schema.get("uniqueItems") == Some(&json!(true))).then_some(Node::UniqueItems));

        let mut terms: Vec<_> = nodes.into_iter().map(|node| self.add(node)).collect();
        terms.extend(schema.get("required").map(|names| self.add_required(names)));
        let graph = &mut self.solver.graph;
        terms.extend(schema.get("const").map(|value| graph.add_enum([value])));
        terms.extend(schema.get("enum").map(|_| graph.add_enum(schema.get_list("enum"))));
        terms
    }

    fn is_asserted_format(&mut self, draft: Draft, format: &str) -> bool {
        *self.asserted_formats.entry((draft, format.into())).or_insert_with(|| {
            let options = jsonschema::options().with_draft(draft).should_validate_formats(true);
            options.should_ignore_unknown_formats(false).build(&json!({"format": format})).is_ok()
        })
    }

    fn add_required(&mut self, names: &Value) -> Term {
        let names = names.as_array().into_iter().flatten().filter_map(Value::as_str);
        let terms: Vec<_> = names.map(|name| self.add(Node::Required(name.into()))).collect();
        self.solver.graph.add_all(terms)
    }

    /// Adds the constraint that a value is an object with the property `name`.
    pub fn add_presence(&mut self, name: &str) -> Term {
        let terms =
            [Node::Type(Types::OBJECT), Node::Required(name.into())].map(|node| self.add(node));
        self.solver.graph.add_all(terms)
    }

    pub fn resolve_references<'r>(&mut self, schema: &Subschema<'r>) -> Compiled<Vec<Target<'r>>> {
        let mut targets = Vec::new();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(Value::String(reference)) = schema.get(keyword) else { continue };
            let address = reference.split_once("://").map(|(_, address)| address);
            targets.push(if keyword == "$recursiveRef" && schema.draft != Draft::Draft201909 {
                continue;
            } else if keyword != "$ref" && self.has_dynamic_targets {
                Target::Opaque(self.add_unique_opaque(keyword))
            } else if address.is_some_and(|address| address.starts_with("json-schema.org/")) {
                Target::Opaque(self.add(Node::Opaque { keyword, identity: reference.clone() }))
            } else {
                let resolved =
                    schema.resolver.lookup(reference).map_err(|error| error.to_string())?;
                let (value, resolver, draft) = resolved.into_inner();
                Target::Subschema(Subschema { value, resolver, draft: draft.detect(value) })
            });
        }
        Ok(targets)
    }

    /// Compiles the keywords whose subschemas apply to the same value.
    fn compile_applicators(&mut self, schema: &Subschema) -> Compiled<Vec<Term>> {
        let mut terms = self.compile_list(schema, "allOf")?;
        for target in self.resolve_references(schema)? {
            terms.push(match target {
                Target::Subschema(target) => self.compile(&target)?,
                Target::Opaque(term) => term,
            });
        }
        terms.extend(self.compile_keyword(schema, "not")?.map(|term| !term));
        for keyword in
            ["anyOf", "oneOf"].into_iter().filter(|keyword| schema.get(keyword).is_some())
        {
            let branches = self.compile_list(schema, keyword)?;
            if keyword == "oneOf" {
                terms.extend(self.add_exclusions(&branches)?);
            }
            terms.push(self.solver.graph.add_any(branches));
        }
        if let Some(condition) = self.compile_keyword(schema, "if")? {
            for (keyword, exemption) in [("then", !condition), ("else", condition)] {
                let consequence = self.compile_keyword(schema, keyword)?;
                terms.extend(consequence.map(|term| self.solver.graph.add_any([exemption, term])));
            }
        }
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, dependency) in schema.get_entries(keyword) {
                let consequence = match dependency {
                    Value::Array(_) => self.add_required(dependency),
                    _ => self.compile_child(schema, dependency)?,
                };
                let is_present = self.add_presence(name);
                terms.push(self.solver.graph.add_any([!is_present, consequence]));
            }
        }
        Ok(terms)
    }

    /// Adds "not both" for each pair of `branches` that no type or tag separates.
    fn add_exclusions(&mut self, branches: &[Term]) -> Compiled<Vec<Term>> {
        let (mut terms, mut untagged) = (Vec::new(), Vec::new());
        let mut branches_by_tag = HashMap::<_, Vec<_>>::new();
        for (index, tag) in self.solver.find_tags(branches).into_iter().enumerate() {
            let (branch, conjunction) = (branches[index], self.solver.flatten(branches[index]));
            let others = match tag {
                Some(tag) => [&untagged[..], branches_by_tag.entry(tag).or_default()].concat(),
                None => branches[..index].to_vec(),
            };
            tag.map_or(&mut untagged, |tag| branches_by_tag.entry(tag).or_default()).push(branch);
            for other in others {
                if !self.solver.excludes(&conjunction, other) {
                    terms.push(!self.solver.graph.add_all([branch, other]));
                    self.solver.spend(20).or(Err("a `oneOf` has too many alternatives"))?;
                }
            }
        }
        Ok(terms)
    }

    /// Adds the constraint that a name matches a key of `patternProperties`.
    pub fn add_pattern(&mut self, pattern: &str) -> Term {
        self.add(Node::Keyword(Types::STRING, "pattern", json!(pattern)))
    }

    fn compile_object_keywords(&mut self, schema: &Subschema) -> Compiled<Vec<Term>> {
        let (mut nodes, mut declared_names) = (Vec::new(), Vec::new());
        for (name, child) in schema.get_entries("properties") {
            nodes.push(Node::Property(name.as_str().into(), self.compile_child(schema, child)?));
        }
        for (pattern, child) in schema.get_entries("patternProperties") {
            let name = self.add_pattern(pattern);
            declared_names.push(name);
            nodes.push(Node::Members { name, value: self.compile_child(schema, child)? });
        }
        if let Some(value) = self.compile_keyword(schema, "additionalProperties")? {
            let names = schema.get_entries("properties").map(|(name, _)| name.as_str());
            declared_names.push(self.solver.graph.add_names(names));
            nodes.push(Node::Members { name: !self.solver.graph.add_any(declared_names), value });
        }
        if let Some(name) = self.compile_keyword(schema, "propertyNames")? {
            nodes.push(Node::Members { name: !name, value: Term::FALSE });
        }
        Ok(nodes.into_iter().map(|node| self.add(node)).collect())
    }

    fn compile_array_keywords(&mut self, schema: &Subschema) -> Compiled<Vec<Term>> {
        let (prefix, rest) = schema.get_items();
        let mut terms = Vec::new();
        for (index, child) in prefix.iter().enumerate() {
            let item = self.compile_child(schema, child)?;
            terms.push(self.add(Node::Item(index, item)));
        }
        if let Some(child) = rest {
            let item = self.compile_child(schema, child)?;
            terms.push(self.add(Node::Items(prefix.len(), item)));
        }
        if let Some(item) = self.compile_keyword(schema, "contains")? {
            terms.push(self.add(Node::Contains(schema.get_size("minContains").unwrap_or(1), item)));
            if let Some(max) = schema.get_size("maxContains") {
                let excess =
                    [Node::Type(Types::ARRAY), Node::Contains(max.saturating_add(1), item)];
                let excess = excess.map(|node| self.add(node));
                terms.push(!self.solver.graph.add_all(excess));
            }
        }
        Ok(terms)
    }
}
