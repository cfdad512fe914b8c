//! The types that a set of schemas describes, independent of any language.
//!
//! A type accepts every value that its schema accepts and loses nothing of it. It may accept more:
//! constraints such as `pattern` are the validator's.

use std::collections::BTreeMap;

use super::name_variants;

/// Named types that refer to each other by index.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Model {
    /// Each has a distinct name in PascalCase.
    pub definitions: Vec<Definition>,
}

/// A named type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Definition {
    /// The type's name.
    pub name: String,
    /// The schema's own text, which is not trusted.
    pub description: Option<String>,
    /// What it is.
    pub kind: Kind,
    /// Whether the name is derived from the type's location, not given by the schema's author.
    pub(super) is_inline: bool,
}

/// What a [`Definition`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An object with declared properties.
    Object(Object),
    /// One of several variants, or an `enum`.
    Union(Vec<Variant>),
    /// A `const`.
    Constant(Literal),
    /// Another name for a type.
    Alias(Type),
}

/// A use of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Any JSON value.
    Any,
    /// Only `null`.
    Null,
    /// A boolean.
    Boolean,
    /// An integer, with its Rust primitive (`i8` to `u64`) if the schema bounds it.
    Integer(Option<&'static str>),
    /// A number of any precision.
    Number,
    /// A number that the schema declares to be floating point.
    Double,
    /// A string.
    String,
    /// That type, or `null`.
    Nullable(Box<Type>),
    /// An array.
    List(Box<Type>),
    /// An array of fixed length.
    Tuple(Vec<Type>),
    /// An object with any keys.
    Map(Box<Type>),
    /// The index of a [`Definition`].
    Reference(usize),
    /// A type that the [`Options`](super::Options) name.
    External(String),
}

/// An object with declared properties.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Object {
    /// By their names in JSON.
    pub properties: BTreeMap<String, Property>,
    /// What other properties it may have.
    pub extra: Extra,
}

/// A declared property.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Property {
    /// The type of its value.
    pub ty: Type,
    /// Whether it may be absent.
    pub presence: Presence,
    /// Its only value, if it is always to be written: a required `const`, or the tag of a union.
    pub constant: Option<Literal>,
    /// The schema's own text, which is not trusted.
    pub description: Option<String>,
    pub(super) has_default: bool,
}

/// Whether a property may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    /// It may not.
    Required,
    /// It may, and that differs from `null`.
    Optional,
    /// It may, and `null` is its default, so the two are the same. Its type excludes `null`.
    DefaultNull,
    /// It may, and only a condition such as `if` declares it. Otherwise it may have any value.
    Conditional,
}

/// The properties that an object does not declare.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extra {
    /// There are none.
    Forbidden,
    /// The schema does not mention them, so they may be anything.
    Unspecified,
    /// They have this type.
    Typed(Type),
}

/// One alternative of a union.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variant {
    /// The text to name it after, which is not yet an identifier.
    pub label: String,
    /// The schema's own text, which is not trusted.
    pub description: Option<String>,
    /// Its values.
    pub form: Form,
}

/// The values of a [`Variant`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// That one.
    Literal(Literal),
    /// Objects whose only property has this name and type.
    Keyed(String, Type),
    /// Those of a type.
    Value(Type),
}

/// The value of a `const`, or one of an `enum`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// A string.
    String(String),
    /// An integer.
    Integer(i64),
    /// A boolean.
    Boolean(bool),
}

impl Literal {
    /// The text to name it after.
    pub fn label(&self) -> String {
        match self {
            Self::String(value) => value.clone(),
            Self::Integer(value) => value.to_string(),
            Self::Boolean(value) => value.to_string(),
        }
    }
}

impl Variant {
    /// The identifier of each of `variants`, by the rules of [`name_variants`].
    pub fn list_names(variants: &[Self], reserved: &[&str]) -> Vec<String> {
        name_variants(&variants.iter().map(|variant| &*variant.label).collect::<Vec<_>>(), reserved)
    }

    /// The values of `variants`, if each is one string.
    pub fn list_strings(variants: &[Self]) -> Option<Vec<&str>> {
        let strings = variants.iter().map(|variant| match &variant.form {
            Form::Literal(Literal::String(text)) => Some(text.as_str()),
            _ => None,
        });
        strings.collect()
    }
}

impl Model {
    /// For each definition, whether a value of one of `roots` can contain one of it. The type of a
    /// [constant](Property::constant) does not count.
    pub fn find_reachable(&self, roots: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut is_reachable = vec![false; self.definitions.len()];
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_reachable[index], true) {
                for ty in self.definitions[index].kind.member_types() {
                    ty.clone().visit_references(&mut |target| pending.push(*target));
                }
            }
        }
        is_reachable
    }
}

impl Kind {
    /// The types of the properties other than constants, of the variants, or of the alias.
    pub fn member_types(&self) -> Vec<&Type> {
        match self {
            Self::Object(Object { properties, extra }) => {
                let fields = properties.values().filter(|property| property.constant.is_none());
                let extra = if let Extra::Typed(ty) = extra { Some(ty) } else { None };
                fields.map(|property| &property.ty).chain(extra).collect()
            }
            Self::Union(variants) => (variants.iter())
                .filter_map(|variant| match &variant.form {
                    Form::Literal(_) => None,
                    Form::Keyed(_, ty) | Form::Value(ty) => Some(ty),
                })
                .collect(),
            Self::Constant(_) => Vec::new(),
            Self::Alias(ty) => vec![ty],
        }
    }

    /// Calls `visit` with every reference, in a fixed order.
    pub(super) fn visit_references(&mut self, visit: &mut impl FnMut(&mut usize)) {
        match self {
            Self::Object(Object { properties, extra }) => {
                properties.values_mut().for_each(|property| property.ty.visit_references(visit));
                if let Extra::Typed(ty) = extra {
                    ty.visit_references(visit);
                }
            }
            Self::Union(variants) => {
                for variant in variants {
                    if let Form::Keyed(_, ty) | Form::Value(ty) = &mut variant.form {
                        ty.visit_references(visit);
                    }
                }
            }
            Self::Constant(_) => {}
            Self::Alias(ty) => ty.visit_references(visit),
        }
    }
}

impl Type {
    fn visit_references(&mut self, visit: &mut impl FnMut(&mut usize)) {
        match self {
            Self::Reference(index) => visit(index),
            Self::Nullable(inner) | Self::List(inner) | Self::Map(inner) => {
                inner.visit_references(visit);
            }
            Self::Tuple(items) => items.iter_mut().for_each(|item| item.visit_references(visit)),
            _ => {}
        }
    }
}
