//! Rustdoc for generated items: our own line first, then the facts.

use proc_macro2::TokenStream;
use quote::quote;

use crate::json_schema::inert_doc;
use crate::model::{About, Field, Model, Origin, Row};

/// Paragraphs of our own, as doc attributes. Empty ones are left out.
pub fn paragraphs<S: AsRef<str>>(paragraphs: impl IntoIterator<Item = S>) -> TokenStream {
    let lines =
        paragraphs.into_iter().map(|text| one_line(text.as_ref())).filter(|line| !line.is_empty());
    let lines = lines.enumerate().map(|(index, line)| {
        let (blank, line) = ((index > 0).then(|| quote!(#[doc = ""])), format!(" {line}"));
        quote!(#blank #[doc = #line])
    });
    lines.collect()
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A message, enum or operation.
pub fn item(model: &Model, name: &str, about: &About, origin: &Origin) -> TokenStream {
    let anchor = about.spec.as_ref().map(|anchor| format!("#{anchor}")).unwrap_or_default();
    let link = format!("`{name}` in the [specification]({}{anchor}).", model.specification);
    with_upstream(paragraphs([&about.meaning, &link]), origin)
}

pub fn field(field: &Field) -> TokenStream {
    // A name that is not the default one is upstream's text.
    let key: String = field.json_name.escape_default().filter(|&c| c != '`').collect();
    let required = if field.is_required { ", required" } else { "" };
    let deprecated = if field.is_deprecated { ", deprecated" } else { "" };
    row(&format!("JSON `{key}`{required}{deprecated}."), &field.row, &field.origin)
}

/// A field or an enum value, after the facts about its wire form.
pub fn row(wire: &str, row: &Row, origin: &Origin) -> TokenStream {
    let (table, disposition) = (row.table.unwrap_or_default().spelled(), row.disposition.spelled());
    let counterpart = row.openwop.as_ref().map(|name| format!(", `{name}`")).unwrap_or_default();
    let facts = format!("{wire} OpenWOP ({table}): {disposition}{counterpart}.");
    with_upstream(paragraphs([&row.meaning, &facts]), origin)
}

pub fn with_upstream(ours: TokenStream, origin: &Origin) -> TokenStream {
    let theirs = origin.comment.as_deref().map(inert_doc).into_iter();
    quote!(#ours #(#[doc = ""] #[doc = #theirs])*)
}
