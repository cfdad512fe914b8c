//! Sets [`Property::constant`](super::Property::constant).

use std::collections::{BTreeMap, HashSet};

use super::{Definition, Form, Kind, Literal, Presence, Type, Variant};

pub(super) fn mark_constants(definitions: &mut [Definition], discriminators: &HashSet<String>) {
    let mut constants = Vec::new();
    for (index, definition) in definitions.iter().enumerate() {
        match &definition.kind {
            Kind::Object(object) => {
                for (key, property) in &object.properties {
                    if property.presence == Presence::Required
                        && let Some((_, Kind::Constant(value))) = resolve(definitions, &property.ty)
                    {
                        constants.push((index, key.clone(), value.clone()));
                    }
                }
            }
            Kind::Union(variants) => {
                constants.extend(find_tags(definitions, variants, discriminators))
            }
            Kind::Constant(_) | Kind::Alias(_) => {}
        }
    }
    for (index, key, value) in constants {
        if let Kind::Object(object) = &mut definitions[index].kind {
            object.properties.entry(key).and_modify(|property| property.constant = Some(value));
        }
    }
}

/// The definition behind `ty` and any aliases, with its index.
fn resolve<'d>(definitions: &'d [Definition], ty: &Type) -> Option<(usize, &'d Kind)> {
    let &Type::Reference(index) = ty else { return None };
    match &definitions[index].kind {
        Kind::Alias(target) => resolve(definitions, target),
        kind => Some((index, kind)),
    }
}

/// The tags of the objects in a union: properties with one value that differs between variants.
///
/// Writing an optional one adds to a value, so it must have a default or be a discriminator.
fn find_tags(
    definitions: &[Definition],
    variants: &[Variant],
    discriminators: &HashSet<String>,
) -> Vec<(usize, String, Literal)> {
    let mut by_key: BTreeMap<&str, Vec<(usize, &Literal)>> = BTreeMap::new();
    for variant in variants {
        let Form::Value(ty) = &variant.form else { continue };
        let Some((index, Kind::Object(object))) = resolve(definitions, ty) else { continue };
        for (key, property) in &object.properties {
            let is_implied = match property.presence {
                Presence::Required => true,
                Presence::Optional => property.has_default || discriminators.contains(key),
                Presence::DefaultNull | Presence::Conditional => false,
            };
            let value = match resolve(definitions, &property.ty).filter(|_| is_implied) {
                Some((_, Kind::Constant(value))) => value,
                Some((_, Kind::Union(variants)))
                    if let [Variant { form: Form::Literal(value), .. }] = &variants[..] =>
                {
                    value
                }
                _ => continue,
            };
            by_key.entry(key).or_default().push((index, value));
        }
    }
    let is_tag = |key: &str, uses: &[(usize, &Literal)]| {
        discriminators.contains(key) || uses.iter().any(|(_, value)| *value != uses[0].1)
    };
    let tags = by_key.iter().filter(|(key, uses)| is_tag(key, uses));
    tags.flat_map(|(&key, uses)| {
        uses.iter().map(move |&(index, value)| (index, key.to_owned(), value.clone()))
    })
    .collect()
}
