//! Finds the places of any number of paths in one pass over the text.

use std::collections::HashMap;

use a2a_forge::Step;
use heck::ToLowerCamelCase;
use jiter::{Jiter, JiterError, Peek};

use super::Diagnostic;

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub offset: usize,
    pub line: usize,
    /// In characters.
    pub column: usize,
}

/// The place of each diagnostic: its key or element, or else the nearest thing around it.
pub fn all(text: &[u8], diagnostics: &[Diagnostic]) -> Vec<Place> {
    let mut tree = Tree { children: HashMap::new(), nodes: vec![Node::default()] };
    let nodes: Vec<_> = diagnostics.iter().map(|it| tree.insert(it.path.steps())).collect();
    tree.nodes[0].offset = Some(text.len() - text.trim_ascii_start().len());
    // A diagnostic about broken JSON has its own offset.
    let _ = tree.walk(0, text, &mut Jiter::new(text));
    let offsets = diagnostics.iter().zip(nodes);
    places(text, offsets.map(|(it, node)| it.offset.unwrap_or_else(|| tree.offset(node))))
}

/// The paths, with their common beginnings shared.
struct Tree<'a> {
    children: HashMap<(usize, Edge<'a>), usize>,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Edge<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Default)]
struct Node {
    parent: usize,
    has_children: bool,
    offset: Option<usize>,
}

impl<'a> Tree<'a> {
    fn insert(&mut self, steps: &'a [Step]) -> usize {
        steps.iter().fold(0, |parent, step| {
            let edge = match step {
                Step::Key(key) => Edge::Key(key),
                Step::Index(index) => Edge::Index(*index),
            };
            self.nodes[parent].has_children = true;
            *self.children.entry((parent, edge)).or_insert_with(|| {
                self.nodes.push(Node { parent, ..Node::default() });
                self.nodes.len() - 1
            })
        })
    }

    fn offset(&self, node: usize) -> usize {
        self.nodes[node].offset.unwrap_or_else(|| self.offset(self.nodes[node].parent))
    }

    /// Paths have JSON names, and the file may have proto names.
    fn member(&self, node: usize, key: &str) -> Option<usize> {
        let child = |key: &str| self.children.get(&(node, Edge::Key(key))).copied();
        child(key).or_else(|| child(&key.contains('_').then(|| key.to_lower_camel_case())?))
    }

    fn walk(&mut self, node: usize, text: &[u8], jiter: &mut Jiter<'_>) -> Result<(), JiterError> {
        match jiter.peek()? {
            Peek::Object if self.nodes[node].has_children => {
                let mut after = jiter.current_index();
                let mut next = jiter.known_object()?.map(|key| self.member(node, key));
                while let Some(child) = next {
                    let quote = text[after..].iter().position(|&byte| byte == b'"');
                    self.enter(child, after + quote.unwrap_or_default(), text, jiter)?;
                    after = jiter.current_index();
                    next = jiter.next_key()?.map(|key| self.member(node, key));
                }
            }
            Peek::Array if self.nodes[node].has_children => {
                let (mut next, mut index) = (jiter.known_array()?, 0);
                while next.is_some() {
                    let child = self.children.get(&(node, Edge::Index(index))).copied();
                    self.enter(child, jiter.current_index(), text, jiter)?;
                    (next, index) = (jiter.array_step()?, index + 1);
                }
            }
            peek => jiter.known_skip(peek)?,
        }
        Ok(())
    }

    fn enter(
        &mut self,
        child: Option<usize>,
        offset: usize,
        text: &[u8],
        jiter: &mut Jiter<'_>,
    ) -> Result<(), JiterError> {
        let Some(child) = child else { return jiter.next_skip() };
        self.nodes[child].offset = Some(offset);
        self.walk(child, text, jiter)
    }
}

fn places(text: &[u8], offsets: impl Iterator<Item = usize>) -> Vec<Place> {
    let mut sorted: Vec<_> = offsets.map(|offset| offset.min(text.len())).zip(0..).collect();
    sorted.sort_unstable();
    let mut places = vec![Place::default(); sorted.len()];
    let mut here = Place { offset: 0, line: 1, column: 1 };
    for (offset, index) in sorted {
        for &byte in &text[here.offset..offset] {
            match byte {
                b'\n' => (here.line, here.column) = (here.line + 1, 1),
                // The later bytes of a character.
                0x80..=0xbf => {}
                _ => here.column += 1,
            }
        }
        here.offset = offset;
        places[index] = here;
    }
    places
}
