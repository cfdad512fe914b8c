//! The translation table as flat rows, which the Rust, JSON and Markdown outputs share.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde::Serialize;

use super::docs;
use super::rust::option;
use crate::model::{Disposition, Kind, Model, Row, Table, TypeName};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Flat<'a> {
    pub table: Table,
    pub kind: Kind,
    pub owner: &'a str,
    pub name: &'a str,
    pub json_name: &'a str,
    pub disposition: Disposition,
    pub counterpart: Option<String>,
    pub rule: Option<&'a str>,
}

/// Every row, by section.
pub fn flatten(model: &Model) -> Vec<Flat<'_>> {
    let whole = |table, kind, name| Flat {
        table,
        kind,
        name,
        json_name: name,
        disposition: Disposition::Mapped,
        ..Flat::default()
    };
    let listed = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
    let mut rows = Vec::new();
    rows.extend(model.proto.operations().iter().map(|operation| Flat {
        disposition: operation.row.disposition,
        counterpart: listed(&operation.row.calls),
        rule: operation.row.rule.as_deref(),
        ..whole(Table::D1, Kind::Operation, operation.name.as_str())
    }));
    for message in &model.proto.messages {
        let fields = message.fields.iter();
        rows.extend(fields.map(|field| {
            member(Kind::Field, &message.name, [&field.name, &field.json_name], &field.row)
        }));
    }
    for descriptor in &model.proto.enums {
        let values = descriptor.values.iter();
        rows.extend(
            values.map(|value| member(Kind::Value, &descriptor.name, [&value.name; 2], &value.row)),
        );
    }
    rows.extend(model.events.types.iter().map(|(name, row)| Flat {
        counterpart: listed(&row.becomes),
        ..whole(Table::D5, Kind::Event, name.as_str())
    }));
    rows.extend(model.errors.iter().map(|(name, row)| Flat {
        counterpart: Some(row.openwop.clone()),
        rule: row.rule.as_deref(),
        ..whole(Table::D7, Kind::Error, name.as_str())
    }));
    rows.sort_by_key(|row| row.table);
    rows
}

fn member<'a>(
    kind: Kind,
    owner: &'a TypeName,
    [name, json_name]: [&'a String; 2],
    row: &'a Row,
) -> Flat<'a> {
    Flat {
        table: row.table.unwrap_or_default(),
        kind,
        owner: owner.as_str(),
        name,
        json_name,
        disposition: row.disposition,
        counterpart: row.openwop.clone(),
        rule: row.rule.as_deref(),
    }
}

/// Declares one of the model's vocabularies in the output.
macro_rules! vocabulary {
    ($name:ident, $doc:literal) => {{
        let variants: Vec<_> =
            $name::ALL.iter().map(|value| format_ident!("{}", format!("{value:?}"))).collect();
        let docs = $name::ALL.iter().map(|value| docs::paragraphs([value.meaning()]));
        let spelled = $name::ALL.iter().map(|value| value.spelled());
        let doc = docs::paragraphs([$doc]);
        quote! {
            #doc
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name { #(#docs #variants,)* }

            impl $name {
                /// Its spelling in `translation.json`.
                pub const fn as_str(self) -> &'static str {
                    match self { #(Self::#variants => #spelled,)* }
                }
            }
        }
    }};
}

pub fn emit(model: &Model) -> TokenStream {
    let rows = flatten(model).into_iter().map(|row| {
        let Flat { table, kind, owner, name, json_name, disposition, counterpart, rule } = row;
        let [table, kind, disposition] =
            [format!("{table:?}"), format!("{kind:?}"), format!("{disposition:?}")].map(|name| format_ident!("{name}"));
        let (counterpart, rule) = (option(counterpart), option(rule));
        quote!(Row {
            table: Table::#table, kind: Kind::#kind, owner: #owner, name: #name, json_name: #json_name,
            disposition: Disposition::#disposition, counterpart: #counterpart, rule: #rule,
        })
    });
    let vocabularies = [
        vocabulary!(Table, "A section of RFC 0152."),
        vocabulary!(Kind, "What a row is about."),
        vocabulary!(Disposition, "What may be done with something that crosses the boundary."),
    ];
    quote! {
        #(#vocabularies)*

        /// The whole table, by section.
        pub static ROWS: &[Row] = &[#(#rows),*];

        /// The whole table as JSON, for other languages.
        pub const JSON: &str = include_str!("../translation.json");

        /// The whole table as Markdown, for people.
        pub const MARKDOWN: &str = include_str!("../translation.md");
    }
}
