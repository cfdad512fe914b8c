//! `JsonSchema` for generated types, from the definitions that the generator wrote.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::{Duration, Id, Json, Map, Timestamp};

/// A definition's `$ref`, and how to have the generator define and name that type.
pub type Reference = (&'static str, fn(&mut SchemaGenerator) -> Schema);

/// Parses a definition, and replaces each `$ref` by the one that `generator` uses for that type.
pub fn define(
    generator: &mut SchemaGenerator,
    definition: &str,
    references: &[Reference],
) -> Schema {
    let mut schema: Schema = serde_json::from_str(definition).expect("the generator writes JSON");
    let members = schema.as_object_mut().into_iter().flat_map(|object| object.values_mut());
    members.for_each(|member| resolve(member, generator, references));
    schema
}

fn resolve(value: &mut Value, generator: &mut SchemaGenerator, references: &[Reference]) {
    let Value::Object(object) = value else { return };
    object.values_mut().for_each(|member| resolve(member, generator, references));
    let target = object.get("$ref").and_then(Value::as_str);
    if let Some((_, subschema)) = references.iter().find(|(name, _)| Some(*name) == target) {
        object.remove("$ref");
        for (keyword, value) in std::mem::take(subschema(generator).ensure_object()) {
            object.entry(keyword).or_insert(value);
        }
    }
}

/// Implements `JsonSchema` from a definition and the types that it refers to.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_schema {
    ($type:ty, $name:literal, $definition:literal, [$($reference:literal => $target:ty),*]) => {
        impl $crate::schemars::JsonSchema for $type {
            #[inline]
            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                $name.into()
            }

            #[inline]
            fn schema_id() -> ::std::borrow::Cow<'static, str> {
                concat!(module_path!(), "::", $name).into()
            }

            #[inline]
            fn json_schema(generator: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::wire::schema::define(generator, $definition, &[
                    $(($reference, $crate::schemars::SchemaGenerator::subschema_for::<$target>)),*
                ])
            }
        }
    };
}
pub use __impl_schema as impl_schema;

macro_rules! inline_schema {
    ($($type:ident $(<$($parameter:ident),*>)?: |$generator:pat_param| $schema:tt)*) => {$(
        impl<$($($parameter: JsonSchema),*)?> JsonSchema for $type<$($($parameter),*)?> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn schema_id() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

inline_schema! {
    Id: |_| { "type": "string" }
    Json: |_| {}
    Timestamp: |_| { "type": "string", "format": "date-time" }
    Duration: |_| { "type": "string" }
    Map<K, V>: |generator| { "type": "object", "additionalProperties": generator.subschema_for::<V>() }
}
