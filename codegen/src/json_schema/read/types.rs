//! Reads `type`, `enum` and `const`, and the keywords of numbers and arrays.

use std::collections::HashSet;

use serde_json::Value;

use super::Reader;
use super::conjunction::Conjunction;
use super::node::Node;
use super::union::{Alternative, Values};
use crate::json_schema::{Error, Literal, Problem, Type};

const JSON_TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const INTEGER_FORMATS: [(&str, &str); 10] = [
    ("int8", "i8"),
    ("int16", "i16"),
    ("int32", "i32"),
    ("int64", "i64"),
    ("int", "i64"),
    ("uint8", "u8"),
    ("uint16", "u16"),
    ("uint32", "u32"),
    ("uint64", "u64"),
    ("uint", "u64"),
];
/// The standard library implements its traits for tuples up to this length.
const MAX_TUPLE_LENGTH: usize = 12;
/// From here on, a double may be another integer that was rounded.
const MAX_EXACT_DOUBLE: f64 = (1_u64 << 53) as f64;

impl<'a> Reader<'a> {
    /// The alternatives of schemas that have no reference or union left: one for each JSON type.
    pub(super) fn read_json_types(
        &mut self,
        all: &Conjunction<'a>,
        name: &str,
        depth: usize,
    ) -> Result<Vec<Alternative>, Error> {
        if all.schemas.iter().any(|schema| schema.value == false) {
            return Ok(Vec::new());
        }
        let listed = self.read_listed_values(&all.schemas)?;
        let stated = read_stated_types(&all.schemas)?;
        let is_open = stated.is_none() && listed.is_none();
        let mut json_types = stated.unwrap_or_else(|| JSON_TYPES.into());
        if let Some(values) = &listed {
            json_types.retain(|&name| values.iter().any(|value| get_json_type(value) == name));
        } else if is_open {
            json_types = self.read_implied_types(all);
        }
        let mut alternatives = Vec::new();
        for &json_type in &json_types {
            let values = listed.iter().flatten().filter(|value| get_json_type(value) == json_type);
            let literals = values.map(|value| to_literal(value)).collect::<Option<Vec<_>>>();
            let is_every_boolean = |literals: &Vec<_>| json_type == "boolean" && literals.len() > 1;
            match (json_type, literals.filter(|all| !all.is_empty() && !is_every_boolean(all))) {
                ("integer", _) if json_types.contains(&"number") => {}
                (_, Some(literals)) => {
                    let wrap = if all.has("const") { Values::Constant } else { Values::Literal };
                    alternatives.extend(literals.into_iter().map(wrap));
                }
                ("object", _) => alternatives.extend(self.read_object(all, name, depth)?),
                ("array", _) => alternatives.push(Values::Type(self.read_array(all, name, depth)?)),
                ("null", _) => alternatives.push(Values::Type(Type::Null)),
                _ => alternatives.push(Values::Type(self.read_scalar(json_type, &all.schemas))),
            }
        }
        if is_open {
            let rest =
                if alternatives.is_empty() { Values::Type(Type::Any) } else { Values::Other };
            alternatives.push(rest);
        }
        Ok(alternatives.into_iter().map(Alternative::from).collect())
    }

    /// The types whose keywords schemas without `type` use. They allow every other type too.
    fn read_implied_types(&mut self, all: &Conjunction<'a>) -> Vec<&'static str> {
        let keywords = all.schemas.iter().flat_map(Node::type_keywords);
        let mut json_types: Vec<_> = keywords
            .map(
                |keyword| {
                    if matches!(keyword, "items" | "prefixItems") { "array" } else { "object" }
                },
            )
            .collect();
        json_types.sort_unstable();
        json_types.dedup();
        let reason = match () {
            () if !json_types.is_empty() => "without `type`, values of other types are valid too",
            () if all.has("$dynamicRef") || all.has("$recursiveRef") => {
                "a dynamic reference has no type"
            }
            () if all.has("if") || all.has("not") => "`if` and `not` describe no type",
            () => return json_types,
        };
        self.fall_back(&all.schemas[0], Problem::Untyped(reason));
        json_types
    }

    /// The distinct values that every `const` and `enum` allows, if there is one of those.
    fn read_listed_values(
        &mut self,
        schemas: &[Node<'a>],
    ) -> Result<Option<Vec<&'a Value>>, Error> {
        // Of a value that is no literal, only the type matters.
        let identify = |value: &Value| to_literal(value).ok_or(get_json_type(value));
        let mut common: Option<Vec<&Value>> = None;
        for schema in schemas {
            let constant = schema.get_value("const").map(std::slice::from_ref);
            for values in constant.into_iter().chain(schema.get_array("enum")?) {
                let text_length: usize =
                    values.iter().filter_map(Value::as_str).map(str::len).sum();
                self.charge(schema, values.len() + text_length / super::BYTES_PER_READ)?;
                let mut allowed: HashSet<_> = values.iter().map(identify).collect();
                let common = common.get_or_insert_with(|| values.iter().collect());
                common.retain(|value| allowed.remove(&identify(value)));
            }
        }
        Ok(common)
    }

    fn read_scalar(&self, json_type: &str, schemas: &[Node]) -> Type {
        let format = schemas.iter().find_map(|schema| schema.get_value("format")?.as_str());
        if let Some(external) = format.and_then(|format| self.options.formats.get(format)) {
            return Type::External(external.clone());
        }
        match (json_type, format) {
            ("boolean", _) => Type::Boolean,
            ("string", _) => Type::String,
            ("number", Some("float" | "double")) => Type::Double,
            ("number", _) => Type::Number,
            _ => {
                let declared = INTEGER_FORMATS.iter().find(|(name, _)| format == Some(name));
                Type::Integer(
                    declared.map(|&(_, primitive)| primitive).or_else(|| find_width(schemas)),
                )
            }
        }
    }

    fn read_array(
        &mut self,
        all: &Conjunction<'a>,
        name: &str,
        depth: usize,
    ) -> Result<Type, Error> {
        let item_name = format!("{name}Item");
        let mut uniform = Vec::new();
        let mut positional = None;
        for schema in &all.schemas {
            match schema.get_value("items") {
                _ if schema.has("prefixItems") => {
                    positional = Some((schema, "prefixItems", "items"))
                }
                Some(Value::Array(_)) => positional = Some((schema, "items", "additionalItems")),
                _ => {
                    uniform.extend(schema.get_schema("items")?.map(|item| item.with_suffix("Item")))
                }
            }
        }
        let Some((schema, prefix_keyword, rest_keyword)) = positional else {
            let item = self.read_type(&uniform, &item_name, depth)?;
            return Ok(Type::List(item.unwrap_or(Type::Any).into()));
        };
        let prefix = schema.get_schemas(prefix_keyword)?;
        let rest = schema.get_schema(rest_keyword)?;
        let get_bounds = |keyword| {
            all.schemas.iter().filter_map(move |schema| schema.get_value(keyword)?.as_u64())
        };
        let length = prefix.len() as u64;
        let is_closed = get_bounds("maxItems").any(|max| max <= length)
            || rest.as_ref().is_some_and(|rest| rest.value == false);
        let is_full = get_bounds("minItems").any(|min| min >= length);
        if is_closed && is_full && (1..=MAX_TUPLE_LENGTH).contains(&prefix.len()) {
            let items = prefix.into_iter().enumerate().map(|(index, item)| {
                let item =
                    self.read_type(&[item.with_suffix(&format!("Item{index}"))], name, depth)?;
                Ok(item.unwrap_or(Type::Any))
            });
            return items.collect::<Result<_, _>>().map(Type::Tuple);
        }
        if !is_closed && rest.is_none() {
            let problem = Problem::Untyped("a tuple of no fixed length may end in any values");
            return Ok(Type::List(self.fall_back(schema, problem).into()));
        }
        let items: Vec<_> = prefix.into_iter().chain(rest.filter(|_| !is_closed)).collect();
        Ok(Type::List(self.read_any_of(&items, &item_name, depth)?.unwrap_or(Type::Any).into()))
    }

    /// The type of a value that satisfies at least one of `schemas`.
    pub(super) fn read_any_of(
        &mut self,
        schemas: &[Node<'a>],
        name: &str,
        depth: usize,
    ) -> Result<Option<Type>, Error> {
        let [first, _, ..] = schemas else { return self.read_type(schemas, name, depth) };
        let mut alternatives = Vec::new();
        for schema in schemas {
            let schema = [schema.clone().with_name(name)];
            alternatives.extend(self.read_alternatives(
                Conjunction::default(),
                &schema,
                name,
                depth + 1,
            )?);
        }
        let kind = self.combine_alternatives(alternatives, first, name);
        Ok(kind.map(|kind| self.define_inline(first, name, kind)))
    }
}

/// The types that every `type` allows, if there is one. Integers are among the numbers.
fn read_stated_types(schemas: &[Node]) -> Result<Option<Vec<&'static str>>, Error> {
    let mut common: Option<Vec<&str>> = None;
    for stated in schemas.iter().filter_map(|schema| schema.get("type")) {
        let names = stated.value.as_array().map_or(std::slice::from_ref(stated.value), |all| all);
        let is_known = |name: &Value| JSON_TYPES.iter().any(|known| name == known);
        if names.len() > JSON_TYPES.len() || !names.iter().all(is_known) {
            return Err(stated.expected("JSON Schema type names"));
        }
        common.get_or_insert_with(|| JSON_TYPES.into()).retain(|&known| {
            names.iter().any(|name| name == known || (known == "integer" && name == "number"))
        });
    }
    Ok(common)
}

fn get_json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub(super) fn to_literal(value: &Value) -> Option<Literal> {
    match value {
        Value::String(text) => Some(Literal::String(text.clone())),
        Value::Bool(value) => Some(Literal::Boolean(*value)),
        _ => to_integer(value)?.try_into().ok().map(Literal::Integer),
    }
}

/// The value of an integer that was read exactly.
fn to_integer(value: &Value) -> Option<i128> {
    let double =
        value.as_f64().filter(|double| double.fract() == 0.0 && double.abs() < MAX_EXACT_DOUBLE);
    value.as_number()?.as_i128().or(double.map(|double| double as i128))
}

/// The 64-bit primitive that holds every integer between the schemas' bounds.
fn find_width(schemas: &[Node]) -> Option<&'static str> {
    let get_bounds = |keywords: [&'static str; 2]| {
        let values = schemas
            .iter()
            .flat_map(move |schema| keywords.map(|keyword| schema.get_value(keyword)));
        values.flatten().filter_map(to_integer)
    };
    let minimum = get_bounds(["minimum", "exclusiveMinimum"]).max()?;
    let maximum = get_bounds(["maximum", "exclusiveMaximum"]).min()?;
    match minimum {
        0.. => u64::try_from(maximum).ok().map(|_| "u64"),
        _ => i64::try_from(minimum).and(i64::try_from(maximum)).ok().map(|_| "i64"),
    }
}
