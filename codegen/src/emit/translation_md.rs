//! The translation table for people.

use super::HEADER;
use super::docs::one_line;
use super::rows::{Flat, flatten};
use crate::model::{Disposition, Kind, Model, Table};

pub fn emit(model: &Model) -> String {
    let mut page = format!(
        "<!-- {HEADER} -->\n\n# A2A and OpenWOP: the translation table\n\n\
         Every operation, field and enum value of `{}`, by the sections of OpenWOP's RFC 0152.\n\
         A field that has no row, such as one from a later version, is opaque.\n",
        model.proto.package,
    );
    let legend =
        Disposition::ALL.iter().map(|value| [value.spelled().into(), value.meaning().into()]);
    page += &table(["Disposition", "Meaning"], legend);

    let rows = flatten(model);
    for section in rows.chunk_by(|a, b| a.table == b.table) {
        let name = section[0].table;
        page += &format!("\n## {}: {}\n", name.spelled(), name.meaning());
        page += &match name {
            Table::D1 => operations(model),
            Table::D4 => states(model),
            Table::D5 => events(model),
            Table::D7 => errors(model),
            _ => String::new(),
        };
        let is_listed = |row: &&Flat<'_>| match row.kind {
            Kind::Field => true,
            Kind::Value => row.owner != model.states.name.as_str(),
            Kind::Operation | Kind::Event | Kind::Error => false,
        };
        let members = section.iter().filter(is_listed).map(|row| {
            let name = code(format!("{}.{}", row.owner, row.name));
            [
                name,
                code(row.json_name),
                row.disposition.spelled().into(),
                codes(&row.counterpart),
                text(row.rule),
            ]
        });
        page += &table(["Field or value", "JSON", "Disposition", "OpenWOP", "Rule"], members);
    }
    page
}

fn operations(model: &Model) -> String {
    let rows = model.proto.operations().iter().map(|operation| {
        let row = &operation.row;
        let disposition = row.disposition.spelled().into();
        [
            code(&operation.name),
            codes(&row.legacy),
            disposition,
            codes(&row.calls),
            codes(&row.needs),
            text(row.rule.as_deref()),
        ]
    });
    table(["Operation", "0.3 method", "Disposition", "OpenWOP", "Needs", "Rule"], rows)
}

fn states(model: &Model) -> String {
    let note = |label: &str, value: &Option<String>| {
        value.iter().map(|value| format!("{label} {}", code(value))).collect::<String>()
    };
    let rows = model.states.states.iter().map(|state| {
        let row = &state.row;
        let from = codes(&row.from) + &note(" on the interrupt", &row.on_interrupt);
        let to = code(&row.to) + &note(", subkind", &row.subkind) + &note(", reason", &row.reason);
        [code(&state.name), codes(&row.stored), from, to, text(row.rule.as_deref())]
    });
    let interrupts =
        model.states.interrupts.iter().map(|(kind, status)| [code(kind), code(status)]);
    table(["State", "Stored, and 0.3", "From run status", "To run status", "Rule"], rows)
        + &table(["Interrupt", "Run status"], interrupts)
}

fn events(model: &Model) -> String {
    let types = model.events.types.iter().map(|(name, row)| {
        let status = match &row.kind {
            Some(kind) => format!("by the interrupt {}", code(kind)),
            None if row.waits => "by the interrupt".into(),
            None if row.resolves => codes(&row.status) + ", once no node waits",
            None => codes(&row.status),
        };
        [code(name), codes(&row.becomes), status, codes(&row.crosses)]
    });
    let members = model.events.members.iter().map(|(name, events)| [code(name), codes(events)]);
    table(["Run event", "Becomes", "Run status", "Payload members that cross"], types)
        + &table(["From a peer's stream", "Run events"], members)
}

fn errors(model: &Model) -> String {
    let rows = model.errors.iter().map(|(name, row)| {
        let former = |status: Option<String>| {
            status.map(|status| format!(" ({status})")).unwrap_or_default()
        };
        let grpc = code(row.grpc.spelled())
            + &former(row.former_grpc.map(|status| code(status.spelled())));
        let http = row.http.to_string() + &former(row.former_http.map(|status| status.to_string()));
        let details = row.details.iter().map(|(key, value)| format!("{key}: {value:?}"));
        let openwop = codes([row.openwop.clone()].into_iter().chain(details));
        [
            code(name),
            row.json_rpc.to_string(),
            grpc,
            http,
            openwop,
            codes(&row.answers),
            text(row.rule.as_deref()),
        ]
    });
    table(
        ["Error", "JSON-RPC", "gRPC (1.0.0)", "HTTP (1.0.0)", "To OpenWOP", "From OpenWOP", "Rule"],
        rows,
    )
}

/// Nothing, if there are no rows.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| one_line(&cell).replace('|', "\\|")).join(" | "))
    };
    let body: String = rows.map(line).collect();
    if body.is_empty() {
        return body;
    }
    format!("\n{}{}{body}", line(headings.map(str::to_owned)), line(headings.map(|_| "---".into())))
}

/// Inside a code span only a backtick is markup.
fn code(name: impl AsRef<str>) -> String {
    format!("`{}`", name.as_ref().replace('`', "'"))
}

fn codes(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    names.into_iter().map(code).collect::<Vec<_>>().join(", ")
}

fn text(rule: Option<&str>) -> String {
    rule.unwrap_or_default().to_owned()
}
