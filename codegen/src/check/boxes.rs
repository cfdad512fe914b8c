//! A message that holds itself, other than in a list or map, needs a `Box` to have a size.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Check;
use crate::model::{Field, Label, Message, Proto, Type};

impl Check<'_> {
    /// Boxes each field on a cycle, but for those that `wire.toml` keeps as they are.
    pub(super) fn boxes(&mut self, proto: &mut Proto) {
        for (message, field) in on_cycles(&proto.messages) {
            let field = &mut proto.messages[message].fields[field];
            field.is_boxed = !field.is_never_boxed;
        }
        for (message, field) in on_cycles(&proto.messages) {
            let (owner, field) =
                (&proto.messages[message].name, &proto.messages[message].fields[field]);
            let refusal = format!("`{owner}` holds itself through `{}`", field.name);
            let help = format!("take it out of `never_boxed` in {}", self.schema.wire.source.name);
            self.problems.push(proto.problem(&field.origin, refusal).fix(help));
        }
    }
}

/// The positions of the unboxed fields that lead back to their own message.
fn on_cycles(messages: &[Message]) -> Vec<(usize, usize)> {
    let mut graph = DiGraph::<(), usize>::new();
    let nodes: HashMap<_, _> =
        messages.iter().map(|message| (&message.name, graph.add_node(()))).collect();
    let held = |field: &Field| match (&field.label, &field.ty, field.is_boxed) {
        (Label::Optional | Label::Member(_), Type::Message(name), false) => {
            nodes.get(name).copied()
        }
        _ => None,
    };
    for (owner, message) in messages.iter().enumerate() {
        let fields = message.fields.iter().enumerate();
        graph.extend_with_edges(
            fields.filter_map(|(index, field)| Some((NodeIndex::new(owner), held(field)?, index))),
        );
    }
    let mut cycle = vec![0; messages.len()];
    for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|node| cycle[node.index()] = number);
    }
    let edges = graph.raw_edges().iter();
    let edges = edges.filter(|edge| cycle[edge.source().index()] == cycle[edge.target().index()]);
    edges.map(|edge| (edge.source().index(), edge.weight)).collect()
}
