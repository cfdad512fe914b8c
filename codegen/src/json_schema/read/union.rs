//! Resolves `oneOf` and `anyOf` into alternatives, and makes one type of those.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Reader;
use super::conjunction::Conjunction;
use super::node::Node;
use super::types::to_literal;
use crate::json_schema::identifiers::{to_pascal_case, to_suffix};
use crate::json_schema::{
    Error, Extra, Form, Kind, Literal, Object, Presence, Problem, Property, Type, Variant,
};

/// Literals do not count.
const MAX_VARIANTS: usize = 256;

pub(super) struct Alternative {
    pub label: Option<String>,
    pub description: Option<String>,
    pub values: Values,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Values {
    /// One value of an `enum`.
    Literal(Literal),
    Constant(Literal),
    Object(Object),
    Type(Type),
    /// The JSON types that a schema with no `type` allows without describing them.
    Other,
}

impl From<Values> for Alternative {
    fn from(values: Values) -> Self {
        Self { label: None, description: None, values }
    }
}

impl<'a> Reader<'a> {
    /// What a value that satisfies all of `schemas` is, or `None` if no value does.
    pub(super) fn read_kind(
        &mut self,
        schemas: &[Node<'a>],
        name: &str,
        depth: usize,
    ) -> Result<Option<Kind>, Error> {
        let alternatives = self.read_alternatives(Conjunction::default(), schemas, name, depth)?;
        Ok(self.combine_alternatives(alternatives, &schemas[0], name))
    }

    /// The alternatives that satisfy both `all` and `schemas`.
    pub(super) fn read_alternatives(
        &mut self,
        mut all: Conjunction<'a>,
        schemas: &[Node<'a>],
        name: &str,
        depth: usize,
    ) -> Result<Vec<Alternative>, Error> {
        for schema in schemas {
            self.charge(schema, all.schemas.len() + all.branches.len())?;
            self.add_schema(&mut all, schema, depth)?;
        }
        if let Some(target) = all.find_sole_reference().cloned() {
            let label = Some(target.name.to_string());
            return Ok(vec![Alternative { label, ..Values::Type(self.refer_to(target)).into() }]);
        }
        self.expand_references(&mut all, depth)?;
        while let Some(branches) = all.unions.pop() {
            let tags = self.find_tags(&branches, depth)?;
            // Beside shared properties and with no tag, a union states conditions on one object.
            if tags.is_none() && all.has("properties") {
                all.branches.extend(branches);
                continue;
            }
            let mut alternatives = Vec::new();
            for (index, branch) in branches.iter().enumerate() {
                let tag = tags.as_ref().map(|tags| tags[index].label());
                let label = tag.or_else(|| find_label(branch, &branches));
                let name = format!("{name}{}", label.as_deref().map(to_suffix).unwrap_or_default());
                let branch = branch.clone().with_name(&name);
                let schemas = std::slice::from_ref(&branch);
                let mut read = self.read_alternatives(all.clone(), schemas, &name, depth + 1)?;
                if let [only] = &mut read[..] {
                    only.description = branch.get_description().or(only.description.take());
                    only.label = only.label.take().or(label);
                } else if let [first, Alternative { values: Values::Other, .. }] = &mut read[..] {
                    first.label = first.label.take().or(label);
                }
                alternatives.append(&mut read);
            }
            return Ok(alternatives);
        }
        self.read_json_types(&all, name, depth)
    }

    /// The value that each branch gives to a property which distinguishes them, if there is one.
    fn find_tags(
        &mut self,
        branches: &[Node<'a>],
        depth: usize,
    ) -> Result<Option<Vec<Literal>>, Error> {
        let mut by_key: BTreeMap<&str, Vec<Literal>> = BTreeMap::new();
        for (index, branch) in branches.iter().enumerate() {
            for schema in self.flatten_schemas(std::slice::from_ref(branch), depth)?.schemas {
                for (key, property) in schema.get_named_schemas("properties")? {
                    if by_key.get(key).map_or(0, Vec::len) == index
                        && let Some(value) = self.find_only_value(property, depth)?
                    {
                        by_key.entry(key).or_default().push(value);
                    }
                }
            }
            by_key.retain(|_, values| values.len() > index);
            if by_key.is_empty() {
                return Ok(None);
            }
        }
        let count_distinct = |values: &Vec<Literal>| values.iter().collect::<HashSet<_>>().len();
        let best = by_key.into_values().rev().max_by_key(count_distinct);
        Ok(best.filter(|values| count_distinct(values) > 1))
    }

    fn find_only_value(
        &mut self,
        schema: Node<'a>,
        depth: usize,
    ) -> Result<Option<Literal>, Error> {
        let schemas = self.flatten_schemas(&[schema], depth)?.schemas;
        Ok(schemas.iter().find_map(|schema| match schema.get_value("enum") {
            Some(serde_json::Value::Array(values)) if values.len() == 1 => to_literal(&values[0]),
            _ => to_literal(schema.get_value("const")?),
        }))
    }

    /// The simplest kind that has the values of all `alternatives`.
    pub(super) fn combine_alternatives(
        &mut self,
        mut alternatives: Vec<Alternative>,
        node: &Node,
        name: &str,
    ) -> Option<Kind> {
        let mut is_nullable = false;
        let mut distinct = HashSet::new();
        let has_number = alternatives.iter().any(|one| one.values == Values::Type(Type::Number));
        alternatives.retain(|alternative| match &alternative.values {
            Values::Type(Type::Null) => {
                is_nullable = true;
                false
            }
            Values::Type(Type::Integer(None)) if has_number => false,
            Values::Constant(value) => distinct.insert(Values::Literal(value.clone())),
            values => distinct.insert(values.clone()),
        });
        if distinct.contains(&Values::Type(Type::Any)) {
            if distinct.len() > 1 {
                self.fall_back(node, Problem::Untyped("one alternative allows any value"));
            }
            return Some(Kind::Alias(Type::Any));
        }
        if distinct.iter().filter(|values| !matches!(values, Values::Literal(_))).count()
            > MAX_VARIANTS
        {
            let problem = Problem::Limit { limit: MAX_VARIANTS, unit: "alternatives" };
            return Some(Kind::Alias(self.fall_back(node, problem)));
        }
        let kind = match &alternatives[..] {
            [] => return is_nullable.then_some(Kind::Alias(Type::Null)),
            [Alternative { values: Values::Type(ty), .. }] => Kind::Alias(ty.clone()),
            [Alternative { values: Values::Object(object), .. }] => Kind::Object(object.clone()),
            [Alternative { values: Values::Constant(value), .. }] => Kind::Constant(value.clone()),
            _ => Kind::Union(self.define_variants(alternatives, node, name)),
        };
        if !is_nullable {
            return Some(kind);
        }
        // A definition has `name` itself, so the type within its option needs another.
        let name =
            format!("{name}{}", if self.targets.contains_key(&node.id()) { "Value" } else { "" });
        Some(Kind::Alias(Type::Nullable(self.define_inline(node, &name, kind).into())))
    }

    fn define_variants(
        &mut self,
        mut alternatives: Vec<Alternative>,
        node: &Node,
        name: &str,
    ) -> Vec<Variant> {
        // Of equally close variants the first wins, and a double would round a large integer.
        alternatives.sort_by_key(|alternative| match alternative.values {
            Values::Other => 2,
            Values::Type(Type::Double) => 1,
            _ => 0,
        });
        let mut keys = HashSet::new();
        let is_keyed = alternatives.iter().all(|alternative| match &alternative.values {
            Values::Literal(value) | Values::Constant(value) => keys.insert(value.label()),
            Values::Object(object) => {
                find_only_property(object).is_some_and(|(key, _)| keys.insert(key.clone()))
            }
            Values::Type(_) | Values::Other => false,
        });
        let to_variant = |Alternative { label, description, values }| {
            let (label, form) = match values {
                Values::Literal(value) | Values::Constant(value) => {
                    (value.label(), Form::Literal(value))
                }
                Values::Object(ref object)
                    if is_keyed && let Some((key, property)) = find_only_property(object) =>
                {
                    (key.clone(), Form::Keyed(key.clone(), property.ty.clone()))
                }
                Values::Object(object) => {
                    let label = label.unwrap_or_else(|| "Object".to_owned());
                    let name = format!("{name}{}", to_suffix(&label));
                    (label, Form::Value(self.define_inline(node, &name, Kind::Object(object))))
                }
                Values::Type(ty) => {
                    (label.unwrap_or_else(|| label_type(&ty).into()), Form::Value(ty))
                }
                Values::Other => ("Other".to_owned(), Form::Value(Type::Any)),
            };
            Variant { label, description, form }
        };
        alternatives.into_iter().map(to_variant).collect()
    }
}

/// The one property of an object that can have no other, as in serde's default form of an enum.
fn find_only_property(object: &Object) -> Option<(&String, &Property)> {
    let is_only = |(_, property): &(_, &Property)| {
        property.presence == Presence::Required
            && object.properties.len() == 1
            && object.extra == Extra::Forbidden
    };
    object.properties.first_key_value().filter(is_only)
}

/// A label for an inline object: its title, or the required properties that set it apart.
fn find_label(branch: &Node, branches: &[Node]) -> Option<String> {
    let get_required = |branch: &Node<'_>| -> BTreeSet<String> {
        let keys = branch.value["required"].as_array().into_iter().flatten();
        keys.filter_map(|key| key.as_str().map(str::to_owned)).collect()
    };
    if !branch.has("properties")
        || branches.iter().filter(|other| other.value["type"] != "null").nth(1).is_none()
    {
        return None;
    }
    if let Some(title) = branch.value["title"].as_str() {
        return Some(title.to_owned());
    }
    let other = branches.iter().find(|other| other.id() != branch.id() && other.has("properties"));
    let own_keys = &get_required(branch) - &other.map(get_required).unwrap_or_default();
    let is_keyed = branch.value["additionalProperties"] == false && own_keys.len() == 1;
    let label = own_keys.into_iter().take(2).collect::<Vec<_>>().join(" and ");
    // The type under a key is named after that key already.
    let is_only_key =
        is_keyed && branch.value["properties"].as_object().is_some_and(|all| all.len() == 1);
    (other.is_some() && !label.is_empty() && !is_only_key).then_some(label)
}

fn label_type(ty: &Type) -> &'static str {
    match ty {
        Type::Boolean => "Boolean",
        Type::Integer(_) => "Integer",
        Type::Number | Type::Double => "Number",
        Type::String => "String",
        Type::List(_) | Type::Tuple(_) => "Array",
        Type::Map(_) => "Map",
        _ => "Value",
    }
}

/// The name of a type that many schemas repeat, such as `IntegerOrString` or `KindText`.
pub(super) fn name_by_content(kind: &Kind, node: &Node) -> Option<String> {
    match kind {
        Kind::Constant(value) => Some(to_pascal_case(node.key()) + &to_suffix(&value.label())),
        Kind::Union(variants) => {
            let labels = variants.iter().map(|variant| match &variant.form {
                Form::Value(
                    ty @ (Type::Boolean
                    | Type::Integer(_)
                    | Type::Number
                    | Type::Double
                    | Type::String),
                ) => Some(label_type(ty)),
                _ => None,
            });
            Some(labels.collect::<Option<Vec<_>>>()?.join("Or"))
        }
        Kind::Object(_) | Kind::Alias(_) => None,
    }
}
