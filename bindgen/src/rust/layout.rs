//! Decides which references need a `Box`.

use std::collections::HashSet;

use a2a_forge_codegen::json_schema::{Kind, Model, Type};

/// A type with more scalars and collections than this is boxed, so that no value fills a stack.
const MAX_INLINE_VALUES: usize = 128;
/// Bounds the recursion below. A box is correct anywhere.
const MAX_INLINE_DEPTH: usize = 64;

/// The pairs of definitions in which the first holds the second in a `Box`.
pub(super) fn find_boxes(model: &Model) -> HashSet<(usize, usize)> {
    let states = vec![State::Unvisited; model.definitions.len()];
    let mut layout = Layout { model, states, boxes: HashSet::new() };
    (0..model.definitions.len()).for_each(|index| _ = layout.measure_definition(index, 0));
    layout.boxes
}

#[derive(Clone, Copy)]
enum State {
    Unvisited,
    Open,
    /// With the number of values that it holds inline.
    Done(usize),
}

struct Layout<'a> {
    model: &'a Model,
    states: Vec<State>,
    boxes: HashSet<(usize, usize)>,
}

impl Layout<'_> {
    /// `None` if the definition contains itself, or is too deep to follow.
    fn measure_definition(&mut self, index: usize, depth: usize) -> Option<usize> {
        match self.states[index] {
            State::Done(size) => return Some(size),
            State::Unvisited if depth < MAX_INLINE_DEPTH => self.states[index] = State::Open,
            State::Unvisited | State::Open => return None,
        }
        let kind = &self.model.definitions[index].kind;
        let sizes = kind.member_types().into_iter().map(|ty| self.measure_type(ty, index, depth));
        let size = if let Kind::Union(_) = kind { sizes.max().unwrap_or(1) } else { sizes.sum() };
        self.states[index] = State::Done(size);
        Some(size)
    }

    fn measure_type(&mut self, ty: &Type, owner: usize, depth: usize) -> usize {
        match ty {
            Type::Reference(target) => match self.measure_definition(*target, depth + 1) {
                Some(size @ ..=MAX_INLINE_VALUES) => size,
                _ => {
                    self.boxes.insert((owner, *target));
                    1
                }
            },
            Type::Nullable(inner) => self.measure_type(inner, owner, depth),
            Type::Tuple(items) => {
                items.iter().map(|item| self.measure_type(item, owner, depth)).sum()
            }
            _ => 1,
        }
    }
}
