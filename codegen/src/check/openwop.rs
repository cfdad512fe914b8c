//! Operations, states, events and errors: each covers its A2A side and its OpenWOP side, so that
//! the functions made from it are total.

use std::collections::HashSet;

use super::Check;
use crate::mapping::{File, Name, Rows, in_order};
use crate::model::{About, Disposition, ErrorRow, Events, Proto, Row, State, States, Table};

impl<'a> Check<'a> {
    pub(super) fn operations(&mut self, proto: &mut Proto) {
        let file = &self.schema.operations;
        let rows = &file.content.operation;
        let names: Vec<_> =
            proto.operations().iter().map(|operation| operation.name.as_str()).collect();
        self.all_exist(file, rows, &names, "operation");
        for operation in proto
            .operations()
            .iter()
            .filter(|operation| !rows.contains_key(operation.name.as_str()))
        {
            let message = format!("the operation `{}` has no row", operation.name);
            let help = format!(
                "decide what serves it, and add [operation.{}] to {}",
                operation.name, file.source.name
            );
            self.problems.push(proto.problem(&operation.origin, message).fix(help));
        }
        for operation in proto.service.iter_mut().flat_map(|service| &mut service.operations) {
            operation.row = rows.get(operation.name.as_str()).cloned().unwrap_or_default();
        }
        self.known(file, "HostOperation", cells(rows, |row| &row.calls));
        self.known(file, "Capability", cells(rows, |row| &row.needs));
        self.distinct(file, "0.3 method", cells(rows, |row| &row.legacy));
    }

    pub(super) fn states(&mut self, proto: &mut Proto) -> States {
        let file = &self.schema.states;
        let (name, rows) = (&file.content.r#enum, &file.content.state);
        let Some(descriptor) =
            proto.enums.iter_mut().find(|known| known.name.as_str() == name.get_ref())
        else {
            self.problems.push(file.problem(name, format!("the proto has no enum `{name}`")));
            return States::default();
        };
        let names: Vec<_> = descriptor.values.iter().map(|value| value.name.as_str()).collect();
        self.all_exist(file, rows, &names, "task state");

        let mut states = Vec::new();
        for value in &descriptor.values {
            let Some(row) = rows.get(value.name.as_str()) else {
                let span = proto.source.line_span(value.origin.line);
                let problem = proto
                    .source
                    .problem(span, format!("the task state `{}` has no row", value.name));
                self.problems.push(problem.fix(format!(
                    "decide its phase and run status, and add it to {}",
                    file.source.name
                )));
                continue;
            };
            states.push(State {
                name: value.name.clone(),
                variant: descriptor.variant(value),
                row: row.clone(),
            });
        }
        descriptor.about =
            About { meaning: file.content.meaning.clone(), spec: file.content.spec.clone() };
        for (value, State { row, .. }) in descriptor.values.iter_mut().zip(&states) {
            value.row = Row {
                disposition: Disposition::Mapped,
                meaning: row.meaning.clone(),
                table: Some(Table::D4),
                openwop: Some(row.to.clone()),
                rule: row.rule.clone(),
            };
        }

        let (narrowed, general): (Vec<_>, Vec<_>) = cells(rows, |row| &row.from)
            .into_iter()
            .partition(|(state, _)| rows[*state].on_interrupt.is_some());
        self.cover(file, "RunStatus", general);
        self.known(file, "RunStatus", narrowed);
        self.known(file, "RunStatus", cells(rows, |row| [&row.to]));
        self.cover(file, "StoredState", cells(rows, |row| &row.stored));
        self.known(file, "InterruptKind", cells(rows, |row| &row.on_interrupt));
        self.distinct(file, "interrupt", cells(rows, |row| &row.on_interrupt));
        let interrupts = &file.content.interrupt;
        self.cover(file, "InterruptKind", keys(interrupts));
        self.known(file, "RunStatus", cells(interrupts, |status| [status]));
        States { name: descriptor.name.clone(), states, interrupts: owned(interrupts) }
    }

    pub(super) fn events(&mut self, proto: &Proto) -> Events {
        let file = &self.schema.events;
        let (stream, rows, emits) =
            (&file.content.stream, &file.content.event, &file.content.emits);
        let Some(message) =
            proto.messages.iter().find(|known| known.name.as_str() == stream.get_ref())
        else {
            self.problems
                .push(file.problem(stream, format!("the proto has no message `{stream}`")));
            return Events::default();
        };
        let members: Vec<&str> = (message.fields.iter())
            .filter(|field| field.oneof().is_some() && field.row.disposition == Disposition::Mapped)
            .map(|field| field.name.as_str())
            .collect();
        let what = format!("mapped member of {stream} named");
        self.all_exist(file, emits, &members, &what);
        for member in members.iter().filter(|member| !emits.contains_key(**member)) {
            let problem =
                file.problem(stream, format!("`{stream}.{member}` has no row under [emits]"));
            self.problems.push(problem.fix("list the run events that it gives"));
        }
        for (event, member) in cells(rows, |row| &row.becomes) {
            if !members.contains(&member) {
                self.problems
                    .push(file.problem(event, format!("the proto has no {what} `{member}`")));
            }
        }
        self.cover(file, "EventType", keys(rows));
        self.known(file, "RunStatus", cells(rows, |row| &row.status));
        self.known(file, "InterruptKind", cells(rows, |row| &row.kind));
        self.known(file, "EventType", cells(emits, |events| events));
        Events { types: owned(rows), members: owned(emits) }
    }

    pub(super) fn errors(&mut self) -> Vec<(String, ErrorRow)> {
        let file = &self.schema.errors;
        let rows = &file.content.error;
        self.known(file, "ErrorCode", cells(rows, |row| [&row.openwop]));
        self.cover(file, "ErrorCode", cells(rows, |row| &row.answers));
        let codes: Vec<_> =
            rows.iter().map(|(name, row)| (name, row.json_rpc.to_string())).collect();
        self.distinct(
            file,
            "code",
            codes.iter().map(|(name, code)| (*name, code.as_str())).collect(),
        );
        owned(rows)
    }

    /// Each row is for one of `names`.
    pub(super) fn all_exist<F, T>(
        &mut self,
        file: &File<F>,
        rows: &Rows<T>,
        names: &[&str],
        what: &str,
    ) {
        for name in rows.keys().filter(|name| !names.contains(&name.get_ref().as_str())) {
            let problem = file.problem(name, format!("the proto has no {what} `{name}`"));
            self.problems.push(problem.fix("remove the row, or correct the name"));
        }
    }

    /// The values of an enum of the boundary schema.
    fn values(&self, definition: &str) -> Vec<&'a str> {
        let values = self.schema.boundary.content["$defs"][definition]["enum"].as_array();
        values.into_iter().flatten().filter_map(serde_json::Value::as_str).collect()
    }

    /// Each cell is a value of `definition`.
    fn known<F>(&mut self, file: &File<F>, definition: &str, cells: Cells<'_>) {
        let values = self.values(definition);
        for (row, value) in cells.into_iter().filter(|(_, value)| !values.contains(value)) {
            let boundary = &self.schema.boundary.source.name;
            let problem = file.problem(row, format!("`{value}` is no {definition} of {boundary}"));
            self.problems.push(problem.fix(format!("use one of: {}", values.join(", "))));
        }
    }

    /// No two cells are the same.
    fn distinct<F>(&mut self, file: &File<F>, what: &str, cells: Cells<'_>) {
        let mut seen = HashSet::new();
        for (row, value) in cells.into_iter().filter(|(_, value)| !seen.insert(*value)) {
            self.problems
                .push(file.problem(row, format!("the {what} `{value}` already has a row")));
        }
    }

    /// Each value of `definition` is in exactly one cell.
    fn cover<F>(&mut self, file: &File<F>, definition: &str, cells: Cells<'_>) {
        for value in self.values(definition) {
            if !cells.iter().any(|(_, cell)| *cell == value) {
                let problem =
                    file.source.problem(0..0, format!("the {definition} `{value}` has no row"));
                self.problems.push(problem.fix("say what it becomes in A2A"));
            }
        }
        self.known(file, definition, cells.clone());
        self.distinct(file, definition, cells);
    }
}

/// The values in one column, each with the name of its row.
type Cells<'a> = Vec<(&'a Name, &'a str)>;

fn cells<'a, T, I: IntoIterator<Item = &'a String>>(
    rows: &'a Rows<T>,
    column: impl Fn(&'a T) -> I,
) -> Cells<'a> {
    let rows = in_order(rows).into_iter();
    rows.flat_map(|(name, row)| column(row).into_iter().map(move |cell| (name, cell.as_str())))
        .collect()
}

fn keys<T>(rows: &Rows<T>) -> Cells<'_> {
    rows.keys().map(|name| (name, name.get_ref().as_str())).collect()
}

fn owned<T: Clone>(rows: &Rows<T>) -> Vec<(String, T)> {
    in_order(rows).into_iter().map(|(name, row)| (name.get_ref().clone(), row.clone())).collect()
}
