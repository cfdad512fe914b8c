//! Selects and decodes the variant of a union.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Codec, Encoded, Error, Fit, Probe, Reader};
use crate::wire::json::Next;
use crate::{Json, Number};

/// The value of a `const`, or one of an `enum`.
#[derive(Clone, Copy)]
pub enum Literal {
    /// A string.
    String(&'static str),
    /// An integer.
    Integer(i64),
    /// A boolean.
    Boolean(bool),
}

/// The JSON form of a variant.
pub enum Pattern {
    /// That value.
    Literal(Literal),
    /// A value of a type, with that type's [`Codec::measure_fit`]. With a key, it is the only
    /// member of an object.
    Value(Option<&'static str>, fn(&Probe<'_>) -> Option<Fit>),
}

/// A variant of the union `T`, and the function that decodes its content.
pub struct Variant<T>(pub Pattern, pub fn(&mut Reader<'_>) -> Result<T, Error>);

impl Probe<'_> {
    pub(super) fn fit_literal(&self, literal: Literal) -> Option<Fit> {
        let is_equal = match literal {
            Literal::String(expected) => return self.fit_string(|text| text == expected),
            Literal::Integer(expected) => {
                self.kind == Next::Number && Number::from_token(self.text) == expected
            }
            Literal::Boolean(expected) => self.text.parse() == Ok(expected),
        };
        is_equal.then_some(Fit::TAGGED)
    }

    fn fit_pattern(&self, pattern: &Pattern) -> Option<Fit> {
        match (pattern, self.members.as_deref()) {
            (Pattern::Literal(literal), _) => self.fit_literal(*literal),
            (Pattern::Value(None, measure_fit), _) => measure_fit(self),
            (Pattern::Value(Some(_), _), None) => self.fit_kind(Next::Object),
            (Pattern::Value(Some(expected), _), Some(members)) => {
                matches!(members, [(key, _)] if key == expected).then_some(Fit::TAGGED)
            }
        }
    }

    /// The fit of the closest variant.
    pub fn fit_union<T>(&self, variants: &[Variant<T>]) -> Option<Fit> {
        variants.iter().filter_map(|variant| self.fit_pattern(&variant.0)).min()
    }
}

impl Reader<'_> {
    /// Decodes the closest variant that accepts the value. An open union has `unrecognized` for a
    /// value that is of no known variant; one that is of a variant and violates it is an error.
    pub fn read_union<T>(
        &mut self,
        variants: &[Variant<T>],
        unrecognized: Option<fn(Json) -> T>,
    ) -> Result<T, Error> {
        let probe = Probe::peek(self)?;
        let fits =
            variants.iter().filter_map(|variant| Some((probe.fit_pattern(&variant.0)?, variant)));
        let mut candidates: Vec<_> = fits.collect();
        candidates.sort_by_key(|&(fit, _)| fit);
        let mut errors = Vec::new();
        for (fit, variant) in candidates {
            match self.try_decode(|reader| reader.read_variant(variant))? {
                Ok(value) => return Ok(value),
                Err(error) => errors.push((fit, error)),
            }
        }
        let closest = errors.into_iter().min_by_key(|&(fit, _)| (fit.is_untagged, fit));
        match (closest, unrecognized) {
            (Some((fit, error)), _) if !fit.is_untagged || fit.violation_count == 0 => Err(error),
            (_, Some(unrecognized)) => Json::decode(self).map(unrecognized),
            (Some((_, error)), None) => Err(error),
            (None, None)
                if variants.iter().all(|variant| matches!(variant.0, Pattern::Literal(_))) =>
            {
                Err(Error::unknown_value())
            }
            (None, None) => Err(Error::violation("oneOf", "no variant has this type or tag")),
        }
    }

    fn read_variant<T>(&mut self, Variant(pattern, decode): &Variant<T>) -> Result<T, Error> {
        match pattern {
            Pattern::Literal(_) => self.skip_value().and_then(|_| decode(self)),
            Pattern::Value(None, _) => decode(self),
            Pattern::Value(Some(key), _) => {
                let mut content = None;
                self.read_members(&mut |reader, _| {
                    decode(reader).map(|value| content = Some(value))
                })?;
                content.ok_or_else(|| Error::missing_property(key))
            }
        }
    }
}

/// Encodes the content of a variant, as the only member of an object if it has a `key`.
pub fn encode_keyed<C: Codec, S: Serializer>(
    key: Option<&str>,
    content: &C::Value,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match key {
        Some(key) => serializer.collect_map([(key, Encoded::<C>(content))]),
        None => C::encode(content, serializer),
    }
}

impl Serialize for Literal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::String(value) => serializer.serialize_str(value),
            Self::Integer(value) => serializer.serialize_i64(value),
            Self::Boolean(value) => serializer.serialize_bool(value),
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(value) => write!(f, "{value:?}"),
            Self::Integer(value) => value.fmt(f),
            Self::Boolean(value) => value.fmt(f),
        }
    }
}
