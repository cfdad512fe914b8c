//! Reads the keywords of objects.

use std::collections::{BTreeMap, BTreeSet};

use super::Reader;
use super::conjunction::Conjunction;
use super::node::Node;
use super::union::Values;
use crate::json_schema::identifiers::to_suffix;
use crate::json_schema::{Error, Extra, Object, Presence, Problem, Property, Type};

const MAX_PROPERTIES: usize = 2_000;

/// The schemas of each property.
type Declarations<'a> = BTreeMap<&'a str, Vec<Node<'a>>>;

impl<'a> Reader<'a> {
    /// The objects that satisfy `all`, or `None` if there are none.
    pub(super) fn read_object(
        &mut self,
        all: &Conjunction<'a>,
        name: &str,
        depth: usize,
    ) -> Result<Option<Values>, Error> {
        let mut declared = self.collect_properties(&all.schemas)?;
        let required = self.collect_required(&all.schemas)?;
        required.iter().for_each(|key| _ = declared.entry(key).or_default());
        if declared.len() > MAX_PROPERTIES {
            let problem =
                Problem::Limit { limit: MAX_PROPERTIES, unit: "properties in one object" };
            return Ok(Some(Values::Type(Type::Map(
                self.fall_back(&all.schemas[0], problem).into(),
            ))));
        }
        let additional = self.collect_additional(&all.schemas)?;
        // Under a condition, omitting a `null` could make a valid value invalid.
        let may_omit_null = !all.has_conditions() && !all.has("minProperties");
        let mut properties = BTreeMap::new();
        for (&key, schemas) in &declared {
            let mut schemas = schemas.clone();
            let description = schemas.iter().find_map(Node::get_description);
            let default = schemas.iter().find_map(|schema| schema.value.get("default"));
            let (has_default, is_default_null) =
                (default.is_some(), default.is_some_and(serde_json::Value::is_null));
            let is_undeclared_in = |owner: &Node| owner.value["properties"].get(key).is_none();
            let inherited = additional.iter().filter(|(owner, _)| is_undeclared_in(owner));
            schemas.extend(inherited.map(|(_, schema)| schema.clone()));
            // Without these, a property that an `allOf` only restricts keeps the type of its origin.
            if schemas.iter().any(|schema| !schema.is_constraint()) {
                schemas.retain(|schema| !schema.is_constraint());
            }
            let ty = self.read_type(&schemas, &format!("{name}{}", to_suffix(key)), depth)?;
            let (presence, ty) = match (required.contains(key), ty) {
                (true, None) => return Ok(None),
                (false, None) => continue,
                (true, Some(ty)) => (Presence::Required, ty),
                (false, Some(Type::Nullable(ty))) if is_default_null && may_omit_null => {
                    (Presence::DefaultNull, *ty)
                }
                (false, Some(ty)) => (Presence::Optional, ty),
            };
            properties.insert(
                key.to_owned(),
                Property { ty, presence, constant: None, description, has_default },
            );
        }
        let extra = self.read_extra(all, additional, name, depth)?;
        if matches!(extra, Extra::Unspecified | Extra::Typed(Type::Any)) {
            let branches = self.flatten_branches(&all.branches, depth)?;
            let mut conditional = self.collect_properties(&branches)?;
            conditional.retain(|key, _| !declared.contains_key(key));
            for (key, mut schemas) in conditional.into_iter().take(MAX_PROPERTIES) {
                let description = schemas.iter().find_map(Node::get_description);
                schemas.retain(|schema| !schema.is_constraint());
                if let Some(ty) =
                    self.read_any_of(&schemas, &format!("{name}{}", to_suffix(key)), depth)?
                {
                    let presence = Presence::Conditional;
                    properties.insert(
                        key.to_owned(),
                        Property { ty, presence, constant: None, description, has_default: false },
                    );
                }
            }
        }
        Ok(Some(match extra {
            Extra::Unspecified if properties.is_empty() => {
                Values::Type(Type::Map(Type::Any.into()))
            }
            Extra::Typed(ty) if properties.is_empty() => Values::Type(Type::Map(ty.into())),
            extra => Values::Object(Object { properties, extra }),
        }))
    }

    fn collect_properties(&mut self, schemas: &[Node<'a>]) -> Result<Declarations<'a>, Error> {
        let mut declared = Declarations::new();
        for schema in schemas {
            for (key, property) in schema.get_named_schemas("properties")? {
                self.charge(&property, 1)?;
                declared.entry(key).or_default().push(property.with_suffix(&to_suffix(key)));
            }
        }
        Ok(declared)
    }

    fn collect_required(&mut self, schemas: &[Node<'a>]) -> Result<BTreeSet<&'a str>, Error> {
        let mut required = BTreeSet::new();
        for schema in schemas {
            for key in schema.get_array("required")?.unwrap_or_default() {
                let key =
                    key.as_str().ok_or_else(|| schema.expected("strings under `required`"))?;
                self.charge(schema, 1 + key.len() / super::BYTES_PER_READ)?;
                required.insert(key);
            }
        }
        Ok(required)
    }

    /// Each schema whose `additionalProperties` covers all that it does not declare, with that.
    fn collect_additional(
        &mut self,
        schemas: &[Node<'a>],
    ) -> Result<Vec<(Node<'a>, Node<'a>)>, Error> {
        let mut additional = Vec::new();
        for owner in schemas.iter().filter(|schema| !schema.has("patternProperties")) {
            let schema = owner.get_schema("additionalProperties")?;
            additional.extend(schema.map(|schema| (owner.clone(), schema.with_suffix("Value"))));
        }
        Ok(additional)
    }

    fn read_extra(
        &mut self,
        all: &Conjunction<'a>,
        additional: Vec<(Node<'a>, Node<'a>)>,
        name: &str,
        depth: usize,
    ) -> Result<Extra, Error> {
        let name = format!("{name}Value");
        if !additional.is_empty() {
            let schemas: Vec<_> = additional.into_iter().map(|(_, schema)| schema).collect();
            return Ok(self
                .read_type(&schemas, &name, depth)?
                .map_or(Extra::Forbidden, Extra::Typed));
        }
        if let Some(owner) = all.schemas.iter().find(|schema| schema.has("patternProperties")) {
            let Some(rest) = owner.get_schema("additionalProperties")? else {
                let problem = Problem::Untyped("a key that matches no pattern may have any value");
                return Ok(Extra::Typed(self.fall_back(owner, problem)));
            };
            let patterns = owner.get_named_schemas("patternProperties")?.into_iter();
            let schemas: Vec<_> = patterns.map(|(_, schema)| schema).chain([rest]).collect();
            return Ok(self
                .read_any_of(&schemas, &name, depth)?
                .map_or(Extra::Forbidden, Extra::Typed));
        }
        let mut unevaluated =
            all.schemas.iter().filter_map(|schema| schema.get_value("unevaluatedProperties"));
        let is_closed = all.has("unevaluatedProperties")
            && !all.has_conditions()
            && unevaluated.all(|schema| schema == false);
        Ok(if is_closed { Extra::Forbidden } else { Extra::Unspecified })
    }
}
