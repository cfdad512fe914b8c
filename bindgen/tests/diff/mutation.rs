//! Single edits of a schema, as a developer would make them.

use fastrand::Rng;
use referencing::Draft;
use serde_json::{Map, Value, json};

type Keywords = Map<String, Value>;
/// Returns `None` if the edit does not apply to this subschema.
type Edit = fn(&mut Keywords, &mut Rng) -> Option<()>;

pub const EDITS: [(&str, Edit); 13] = [
    (ADDITION, |schema, _| {
        get_properties(schema)?.insert("added".into(), json!({"type": "integer"}));
        Some(())
    }),
    ("remove a property", |schema, rng| take_property(schema, rng).map(drop)),
    ("rename a property", |schema, rng| {
        let (property, was_required) = take_property(schema, rng)?;
        get_properties(schema)?.insert("renamed".into(), property);
        if was_required { require_property(schema, "renamed") } else { Some(()) }
    }),
    ("require a property", |schema, rng| {
        let name = rng.choice(get_properties(schema)?.keys())?.clone();
        require_property(schema, &name)
    }),
    ("make a property optional", |schema, rng| remove_entry(schema, &["required"], rng)),
    ("raise a bound", |schema, rng| shift_bound(schema, 1, rng)),
    ("lower a bound", |schema, rng| shift_bound(schema, -1, rng)),
    ("add a bound", |schema, _| {
        let keyword = match schema.get("type")?.as_str()? {
            "string" => "maxLength",
            "integer" | "number" => "maximum",
            "array" => "maxItems",
            _ => return None,
        };
        schema.insert(keyword.into(), json!(40)).is_none().then_some(())
    }),
    ("add an enum value", |schema, _| {
        schema.get_mut("enum")?.as_array_mut()?.push(json!("added"));
        Some(())
    }),
    ("remove an enum value", |schema, rng| remove_entry(schema, &["enum"], rng)),
    ("add an alternative", |schema, _| {
        let keyword =
            ["anyOf", "oneOf"].into_iter().find(|keyword| schema.contains_key(*keyword))?;
        schema[keyword].as_array_mut()?.push(json!({"type": "array", "minItems": 3}));
        Some(())
    }),
    ("remove an alternative", |schema, rng| remove_entry(schema, &["anyOf", "oneOf"], rng)),
    (REFACTOR, |schema, rng| {
        // `additionalProperties` depends on the `properties` beside it.
        let is_closed = schema.get("additionalProperties").is_some_and(|value| value != true);
        let properties = get_properties(schema).filter(|_| !is_closed)?;
        let name = rng.choice(properties.keys())?.clone();
        let moved = json!({"properties": {&name: properties.remove(&name)?}});
        schema.entry("allOf").or_insert(json!([])).as_array_mut()?.push(moved);
        Some(())
    }),
];

pub const ADDITION: &str = "add a property";
/// The edit that changes no value's validity.
pub const REFACTOR: &str = "move a property into allOf";

/// Applies `edit` to a random subschema that it fits.
pub fn mutate_schema(schema: &Value, edit: Edit, rng: &mut Rng) -> Option<Value> {
    let (mut pointers, mut pending) = (Vec::new(), vec![(schema, String::new())]);
    while let Some((subschema, pointer)) = pending.pop() {
        let children = Draft::Draft202012.subresource_locations(subschema).into_iter();
        pending.extend(children.map(|(child, suffix)| (child, format!("{pointer}{suffix}"))));
        pointers.push(pointer);
    }
    rng.shuffle(&mut pointers);
    pointers.iter().find_map(|pointer| {
        let mut keywords = schema.pointer(pointer)?.as_object()?.clone();
        edit(&mut keywords, rng)?;

        let mut mutated = schema.clone();
        *mutated.pointer_mut(pointer)? = keywords.into();
        Some(mutated)
    })
}

fn get_properties(schema: &mut Keywords) -> Option<&mut Keywords> {
    schema.get_mut("properties")?.as_object_mut().filter(|properties| !properties.is_empty())
}

/// Returns the removed schema, and whether the property was required.
fn take_property(schema: &mut Keywords, rng: &mut Rng) -> Option<(Value, bool)> {
    let properties = get_properties(schema)?;
    let name = rng.choice(properties.keys())?.clone();
    let property = properties.remove(&name)?;
    let required = schema.get_mut("required").and_then(Value::as_array_mut);
    Some((
        property,
        required.is_some_and(|names| names.extract_if(.., |entry| *entry == name).count() > 0),
    ))
}

fn require_property(schema: &mut Keywords, name: &str) -> Option<()> {
    let names = schema.entry("required").or_insert(json!([])).as_array_mut()?;
    (!names.contains(&json!(name))).then(|| names.push(json!(name)))
}

fn remove_entry(schema: &mut Keywords, keywords: &[&str], rng: &mut Rng) -> Option<()> {
    let keyword = keywords.iter().find(|keyword| schema.contains_key(**keyword))?;
    let entries = schema[*keyword].as_array_mut().filter(|entries| entries.len() > 1)?;
    entries.remove(rng.usize(..entries.len()));
    Some(())
}

fn shift_bound(schema: &mut Keywords, offset: i64, rng: &mut Rng) -> Option<()> {
    let is_bound = |keyword: &str| keyword.starts_with("min") || keyword.starts_with("max");
    let bounds: Vec<_> = schema.iter_mut().filter(|(keyword, _)| is_bound(keyword)).collect();
    let (_, bound) = rng.choice(bounds)?;
    *bound = json!(bound.as_i64()?.checked_add(offset).filter(|shifted| *shifted >= 0)?);
    Some(())
}
