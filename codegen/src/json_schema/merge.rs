//! Joins the definitions of several documents, and keeps one of those that are the same.

use std::collections::HashMap;

use super::Definition;

#[derive(Default)]
pub(super) struct Merged {
    pub definitions: Vec<Definition>,
    /// For each definition with its references zeroed: the first index that has it, and the targets
    /// of those references.
    known: HashMap<Definition, (usize, Vec<usize>)>,
}

impl Merged {
    /// Adds one document's definitions, and returns the index that each has now.
    pub fn add(&mut self, document: Vec<Definition>) -> Vec<usize> {
        let (outlines, targets): (Vec<_>, Vec<_>) = document.iter().map(split_references).unzip();
        let duplicates = self.find_duplicates(&outlines, &targets);
        let mut unused = self.definitions.len()..;
        let indices: Vec<_> =
            duplicates.iter().filter_map(|duplicate| duplicate.or_else(|| unused.next())).collect();

        for (index, (mut definition, outline)) in document.into_iter().zip(outlines).enumerate() {
            if duplicates[index].is_none() {
                definition.kind.visit_references(&mut |target| *target = indices[*target]);
                self.definitions.push(definition);
                let targets = targets[index].iter().map(|&target| indices[target]).collect();
                self.known.entry(outline).or_insert((indices[index], targets));
            }
        }
        indices
    }

    /// For each new definition, the earlier one that is the same to any depth.
    fn find_duplicates(
        &self,
        outlines: &[Definition],
        targets: &[Vec<usize>],
    ) -> Vec<Option<usize>> {
        let similar: Vec<_> = outlines.iter().map(|outline| self.known.get(outline)).collect();
        let mut duplicates: Vec<_> =
            similar.iter().map(|known| known.map(|(index, _)| *index)).collect();
        let mut referrers = vec![Vec::new(); outlines.len()];
        let mut different = Vec::new();
        for (index, new_targets) in targets.iter().enumerate() {
            new_targets.iter().for_each(|&target| referrers[target].push(index));
            let has_same_targets = |(_, old_targets): &(usize, Vec<usize>)| {
                new_targets.iter().zip(old_targets).all(|(&new, &old)| duplicates[new] == Some(old))
            };
            if !similar[index].is_some_and(has_same_targets) {
                different.push(index);
            }
        }
        // A definition that refers to a different one is different too.
        while let Some(index) = different.pop() {
            duplicates[index] = None;
            different.append(&mut referrers[index]);
        }
        duplicates
    }
}

fn split_references(definition: &Definition) -> (Definition, Vec<usize>) {
    let (mut outline, mut targets) = (definition.clone(), Vec::new());
    outline.kind.visit_references(&mut |target| targets.push(std::mem::take(target)));
    (outline, targets)
}
