//! A location in a schema document, with checked access to its keywords.

use std::rc::Rc;

use referencing::{Draft, Resolver};
use serde_json::Value;

use crate::json_schema::{Error, Problem};

/// The keywords that make a type, apart from references, `allOf` and the unions.
const TYPE_KEYWORDS: [&str; 10] = [
    "additionalProperties",
    "const",
    "enum",
    "items",
    "patternProperties",
    "prefixItems",
    "properties",
    "required",
    "type",
    "unevaluatedProperties",
];

/// The identity of a [`Node`].
pub(super) type NodeId = *const Value;

#[derive(Clone)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    pub location: Rc<str>,
    /// What a type that is defined here is named after.
    pub name: Rc<str>,
    resolver: Resolver<'a>,
    draft: Draft,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value, name: &str, resolver: Resolver<'a>, draft: Draft) -> Self {
        Self { value, location: "#".into(), name: name.into(), resolver, draft }
    }

    pub fn id(&self) -> NodeId {
        self.value
    }

    pub fn with_name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn with_suffix(self, suffix: &str) -> Self {
        let name = format!("{}{suffix}", self.name);
        self.with_name(&name)
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        let key = key.replace('~', "~0").replace('/', "~1");
        Self { value, location: format!("{}/{key}", self.location).into(), ..self.clone() }
    }

    /// Checks that this is a schema, and applies its `$id` and `$schema`.
    fn into_schema(mut self) -> Result<Self, Error> {
        self.check_schema()?;
        self.draft = self.resolver.detect_draft(self.draft, self.value);
        let resolver = self.resolver.in_subresource(self.draft.create_resource_ref(self.value));
        self.resolver = resolver.map_err(|error| self.unresolved(&error))?;
        Ok(self)
    }

    pub fn check_schema(&self) -> Result<(), Error> {
        let is_schema = self.value.is_object() || self.value.is_boolean();
        if is_schema { Ok(()) } else { Err(self.expected("a schema")) }
    }

    pub fn expected(&self, what: &'static str) -> Error {
        Problem::Expected(what).at(&self.location)
    }

    fn unresolved(&self, error: &referencing::Error) -> Error {
        Problem::Reference(error.to_string().chars().take(300).collect()).at(&self.location)
    }

    /// The value of a keyword, if it has an effect in this schema's draft.
    pub fn get_value(&self, keyword: &str) -> Option<&'a Value> {
        let value = self.value.get(keyword).filter(|_| self.draft.is_known_keyword(keyword))?;
        let ignores_siblings = matches!(self.draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
        let is_ignored = ignores_siblings && keyword != "$ref" && self.value.get("$ref").is_some();
        (!is_ignored).then_some(value)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.get_value(keyword).is_some()
    }

    pub fn get(&self, keyword: &str) -> Option<Self> {
        self.get_value(keyword).map(|value| self.child(keyword, value))
    }

    pub fn get_schema(&self, keyword: &str) -> Result<Option<Self>, Error> {
        self.get(keyword).map(Self::into_schema).transpose()
    }

    /// The elements of the array under `keyword`.
    pub fn get_array(&self, keyword: &str) -> Result<Option<&'a [Value]>, Error> {
        let as_slice = |node: Self| node.value.as_array().ok_or_else(|| node.expected("an array"));
        Ok(self.get(keyword).map(as_slice).transpose()?.map(Vec::as_slice))
    }

    /// The schemas in the array under `keyword`.
    pub fn get_schemas(&self, keyword: &str) -> Result<Vec<Self>, Error> {
        let Some((parent, elements)) = self.get(keyword).zip(self.get_array(keyword)?) else {
            return Ok(Vec::new());
        };
        let to_schema =
            |(index, value): (usize, _)| parent.child(&index.to_string(), value).into_schema();
        elements.iter().enumerate().map(to_schema).collect()
    }

    /// The schemas in the object under `keyword`, sorted whether or not serde_json keeps order.
    pub fn get_named_schemas(&self, keyword: &str) -> Result<Vec<(&'a str, Self)>, Error> {
        let Some(parent) = self.get(keyword) else { return Ok(Vec::new()) };
        let members = parent.value.as_object().ok_or_else(|| parent.expected("an object"))?;
        // An array under `dependencies` lists required properties.
        let mut members: Vec<_> = members.iter().filter(|(_, value)| !value.is_array()).collect();
        members.sort_unstable_by_key(|&(name, _)| name);
        let to_schema = |(name, value): (&'a String, _)| {
            Ok((&**name, parent.child(name, value).into_schema()?))
        };
        members.into_iter().map(to_schema).collect()
    }

    /// The last segment of the location: for the schema of a property, its key.
    pub fn key(&self) -> &str {
        self.location.rsplit('/').next().unwrap_or_default()
    }

    pub fn get_description(&self) -> Option<String> {
        let description = self.value["description"].as_str();
        description.filter(|text| !text.trim().is_empty()).map(str::to_owned)
    }

    pub fn type_keywords(&self) -> impl Iterator<Item = &'static str> {
        TYPE_KEYWORDS.into_iter().filter(|keyword| self.has(keyword))
    }

    /// Whether this only restricts values of a type that other schemas give.
    pub fn is_constraint(&self) -> bool {
        self.value != false
            && self.type_keywords().all(|keyword| keyword == "required")
            && !["$ref", "allOf", "anyOf", "oneOf"].into_iter().any(|keyword| self.has(keyword))
    }

    /// The target of this schema's `$ref`, named after the reference's last segment.
    pub fn resolve_reference(&self) -> Result<Option<Self>, Error> {
        let Some(node) = self.get("$ref") else { return Ok(None) };
        let reference = node.value.as_str().ok_or_else(|| node.expected("a string"))?;
        // A value that is itself a schema is of more use as JSON than as the meta-schema's types.
        if Draft::from_schema_uri(reference) != Draft::Unknown {
            return Ok(None);
        }
        let resolved = self.resolver.lookup(reference).map_err(|error| node.unresolved(&error))?;
        let (value, resolver, draft) = resolved.into_inner();
        let segment = reference.rsplit(['/', '#', ':']).find(|segment| !segment.is_empty());
        let segment = percent_encoding::percent_decode_str(segment.unwrap_or("Root"));
        let name = referencing::unescape_segment(&segment.decode_utf8_lossy()).into_owned();
        let name = name.trim_end_matches(".json").trim_end_matches(".schema");
        let target = Self { value, location: reference.into(), name: name.into(), resolver, draft };
        target.check_schema().map(|()| Some(target))
    }
}
