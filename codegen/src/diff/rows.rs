//! The rows of the translation table that a change touches.
//!
//! In the middle of a bump the mapping may already use the new names, so each lookup takes the old
//! name and then the new one.

use serde::Serialize;

use super::{Comparison, Item};
use crate::mapping::{Owner, in_order};
use crate::model::Table;

#[derive(Clone, Debug, Serialize)]
pub(super) struct RowName {
    pub table: Table,
    pub name: String,
    /// If it does not, `table` is where it would go.
    pub exists: bool,
}

impl Comparison<'_> {
    /// An operation, or one of its routes.
    pub(super) fn operation_item(&self, kind: &'static str, names: &[&str]) -> Item {
        let rows = &self.schema.operations.content.operation;
        let known = names.iter().find(|name| rows.contains_key(**name));
        let name = known.unwrap_or(&names[0]).to_string();
        let row = RowName { table: Table::D1, name, exists: known.is_some() };
        Item { kind, name: names[0].into(), rows: vec![row] }
    }

    /// A message or enum, with all its rows.
    pub(super) fn type_item(&self, kind: &'static str, names: &[&str]) -> Item {
        let members = match self.owner(names) {
            Some(owner) => in_order(&owner.rows).into_iter().map(|(name, _)| name).collect(),
            None if self.is_states(names) => self.schema.states.content.state.keys().collect(),
            None => Vec::new(),
        };
        let rows = members.into_iter().map(|member| self.row(names, &[member.get_ref()]));
        Item { kind, name: names[0].into(), rows: rows.collect() }
    }

    /// A field or an enum value.
    pub(super) fn member_item(&self, kind: &'static str, owners: &[&str], names: &[&str]) -> Item {
        let name = format!("{}.{}", owners[0], names[0]);
        let row =
            Some(self.row(owners, names)).filter(|row| row.exists || row.table != Table::Unlisted);
        Item { kind, name, rows: Vec::from_iter(row) }
    }

    fn row(&self, owners: &[&str], names: &[&str]) -> RowName {
        let (owner, is_state) = (self.owner(owners), self.is_states(owners));
        let fallback =
            owner.map_or(if is_state { Table::D4 } else { Table::Unlisted }, |o| o.table);
        let found = names.iter().find_map(|name| match owner {
            Some(owner) => Some((name, owner.rows.get(*name)?.table)),
            None => (is_state && self.schema.states.content.state.contains_key(*name))
                .then_some((name, None)),
        });
        let (name, table) = found.unwrap_or((&names[0], None));
        let owner = owners.iter().find(|name| self.owner(&[name]).is_some()).unwrap_or(&owners[0]);
        let name = format!("{owner}.{name}");
        RowName { table: table.unwrap_or(fallback), name, exists: found.is_some() }
    }

    fn owner(&self, names: &[&str]) -> Option<&Owner> {
        let file = &self.schema.messages.content;
        names.iter().find_map(|name| file.message.get(*name).or_else(|| file.r#enum.get(*name)))
    }

    fn is_states(&self, names: &[&str]) -> bool {
        names.contains(&self.schema.states.content.r#enum.get_ref().as_str())
    }
}
