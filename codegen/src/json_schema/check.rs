//! Rejects references that a compiler or a decoder could not follow to their end.

use std::rc::Rc;

use super::{Definition, Error, Form, Kind, Problem, Type};

/// Each level costs rustc a few of the 128 steps of recursion that it allows by default.
const MAX_LEVELS: usize = 32;

pub(super) fn check_references(
    definitions: &[Definition],
    locations: &[Rc<str>],
) -> Result<(), Error> {
    // A decoder follows an alias or a variant without reading input, so a cycle of those would
    // overflow its stack. A cycle through an object or an array is a recursive type.
    for enters_values in [false, true] {
        let states = vec![State::Unvisited; definitions.len()];
        let mut walk = Walk { definitions, locations, states, enters_values };
        (0..definitions.len()).try_for_each(|index| walk.measure_definition(index, 0).map(drop))?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum State {
    Unvisited,
    Open,
    /// With the number of levels that types nest within it.
    Done(usize),
}

struct Walk<'a> {
    definitions: &'a [Definition],
    locations: &'a [Rc<str>],
    states: Vec<State>,
    enters_values: bool,
}

impl Walk<'_> {
    fn measure_definition(&mut self, index: usize, depth: usize) -> Result<usize, Error> {
        let location = &self.locations[index];
        let too_deep =
            || Problem::Limit { limit: MAX_LEVELS, unit: "levels of nested types" }.at(location);
        match self.states[index] {
            State::Done(levels) => return Ok(levels),
            State::Open if self.enters_values => return Ok(0),
            State::Open => return Err(Problem::Circular.at(location)),
            State::Unvisited if depth > MAX_LEVELS => return Err(too_deep()),
            State::Unvisited => self.states[index] = State::Open,
        }
        let members = match &self.definitions[index].kind {
            kind if self.enters_values => kind.member_types(),
            Kind::Union(variants) => (variants.iter())
                .filter_map(
                    |variant| if let Form::Value(ty) = &variant.form { Some(ty) } else { None },
                )
                .collect(),
            Kind::Alias(ty) => vec![ty],
            Kind::Object(_) | Kind::Constant(_) => Vec::new(),
        };
        let levels = self.measure_members(members, depth)?;
        if levels > MAX_LEVELS {
            return Err(too_deep());
        }
        self.states[index] = State::Done(levels);
        Ok(levels)
    }

    fn measure_members<'t>(
        &mut self,
        members: impl IntoIterator<Item = &'t Type>,
        depth: usize,
    ) -> Result<usize, Error> {
        let mut members = members.into_iter();
        members.try_fold(0, |levels, ty| Ok(levels.max(self.measure_type(ty, depth + 1)? + 1)))
    }

    fn measure_type(&mut self, ty: &Type, depth: usize) -> Result<usize, Error> {
        match ty {
            Type::Reference(index) => self.measure_definition(*index, depth),
            Type::Nullable(inner) => self.measure_type(inner, depth),
            _ if !self.enters_values => Ok(0),
            Type::List(inner) | Type::Map(inner) => self.measure_members([&**inner], depth),
            Type::Tuple(items) => self.measure_members(items, depth),
            _ => Ok(0),
        }
    }
}
