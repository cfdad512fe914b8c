//! Walks a message and notes what is missing, unknown or hard to carry.

use std::convert::Infallible;

use super::json::numbers;
use super::shape::{members, unknown_members};
use super::{Field, FieldSink, Key, Shape, Sink, Value};
use crate::path::Trail;
use crate::{Finding, FindingKind, Json, Map, Unrecognized};

pub(crate) fn violations(value: &impl Value) -> Vec<Finding> {
    walk(value, false)
}

pub(crate) fn findings(value: &impl Value) -> Vec<Finding> {
    walk(value, true)
}

fn walk(value: &impl Value, is_thorough: bool) -> Vec<Finding> {
    let mut found = Vec::new();
    let Ok(()) = value.write(Inspector { found: &mut found, trail: Trail::Root, is_thorough });
    found
}

struct Inspector<'a> {
    found: &'a mut Vec<Finding>,
    trail: Trail<'a>,
    /// Whether to look for more than violations.
    is_thorough: bool,
}

impl Inspector<'_> {
    fn key<'a>(&'a mut self, key: &'a str) -> Inspector<'a> {
        Inspector { found: self.found, trail: Trail::Key(&self.trail, key), ..*self }
    }

    fn index(&mut self, index: usize) -> Inspector<'_> {
        Inspector { found: self.found, trail: Trail::Index(&self.trail, index), ..*self }
    }

    #[cold]
    fn note(&mut self, kind: FindingKind) {
        self.found.push(Finding { path: self.trail.to_path(), kind });
    }
}

type Walked = Result<(), Infallible>;

impl Sink for Inspector<'_> {
    type Ok = ();
    type Error = Infallible;

    fn text(self, _: &str) -> Walked {
        Ok(())
    }

    fn bool(self, _: bool) -> Walked {
        Ok(())
    }

    fn integer(self, _: i64) -> Walked {
        Ok(())
    }

    fn double(self, _: f64) -> Walked {
        Ok(())
    }

    fn bytes(self, _: &[u8]) -> Walked {
        Ok(())
    }

    fn unrecognized(mut self, value: &Unrecognized) -> Walked {
        match value {
            _ if !self.is_thorough => {}
            Unrecognized::Name(_) => self.note(FindingKind::UnknownEnumName),
            Unrecognized::Number(_) => self.note(FindingKind::UnknownEnumNumber),
        }
        Ok(())
    }

    fn json(mut self, value: &Json) -> Walked {
        let json = value.as_str();
        if self.is_thorough && !numbers(json).all(|at| at.is_ok_and(|at| fits_double(&json[at]))) {
            self.note(FindingKind::InexactNumber);
        }
        Ok(())
    }

    fn list<T: Value>(mut self, list: &[T]) -> Walked {
        list.iter().enumerate().try_for_each(|(index, element)| element.write(self.index(index)))
    }

    fn map<K: Key, V: Value>(mut self, map: &Map<K, V>) -> Walked {
        map.iter().try_for_each(|(key, value)| value.write(self.key(&key.to_key())))
    }

    fn message<M: Shape>(mut self, message: &M) -> Walked {
        message.write_fields(&mut self)?;
        if self.is_thorough {
            for (key, _) in unknown_members(message) {
                let known = M::FIELDS.iter().map(|field| field.name).collect();
                self.key(key).note(FindingKind::UnknownField { known });
            }
            if !message.unknown().protobuf().is_empty() {
                self.note(FindingKind::UnknownProtobufFields);
            }
        }
        Ok(())
    }
}

impl FieldSink for Inspector<'_> {
    type Error = Infallible;

    fn present<V: Value>(&mut self, field: &'static Field, value: &V) -> Walked {
        value.write(self.key(field.name))
    }

    fn missing(&mut self, field: &'static Field) {
        self.key(field.name).note(FindingKind::Missing);
    }

    fn no_member(&mut self, fields: &'static [Field], oneof: usize) {
        self.note(FindingKind::NoMember { members: members(fields, oneof) });
    }
}

/// Whether an integer is below 2^53, or any other number is finite.
fn fits_double(number: &str) -> bool {
    match number.contains(['.', 'e', 'E']) {
        true => number.parse().is_ok_and(f64::is_finite),
        false => number.parse().is_ok_and(|whole: i64| whole.unsigned_abs() < 1 << 53),
    }
}
