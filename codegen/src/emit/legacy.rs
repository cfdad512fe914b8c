//! The types of A2A 0.3, and the members of each of its objects, from its JSON Schema.

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::serde_types::{self, Options};
use crate::{Error, Files, Source};

/// The types that hold a token or a credential. Their `Debug` is written by hand.
const WITH_SECRETS: [&str; 2] = ["PushNotificationAuthenticationInfo", "PushNotificationConfig"];

pub(crate) fn emit(schema: &Source) -> Result<Files, Error> {
    let options =
        Options { keep_extra_properties: true, without_debug: &WITH_SECRETS, ..Options::default() };
    let refuse = |cause: &dyn std::error::Error| schema.problem(0..0, cause.to_string());
    let document = serde_json::from_str(schema.text()).map_err(|error| refuse(&error))?;
    let types = serde_types::emit(&document, &options).map_err(|error| refuse(&*error))?;
    let mut files = Files::default();
    files.add_rust("legacy/types.rs", types)?;
    files.add_rust("legacy/members.rs", sorted(&document["definitions"]).map(members).collect())?;
    Ok(files)
}

/// One constant for an object. Enums, unions and JSON-RPC envelopes have none.
fn members((name, definition): (&String, &Value)) -> TokenStream {
    let properties = &definition["properties"];
    if !properties.is_object() || ["jsonrpc", "code"].iter().any(|key| properties[key].is_object())
    {
        return TokenStream::new();
    }
    let required = definition["required"].as_array();
    let members = sorted(properties).map(|(name, property)| {
        let is_required = required.is_some_and(|names| names.iter().any(|other| other == name));
        let need = if is_required { need(property) } else { quote!(Optional) };
        quote!(Member { name: #name, need: Need::#need })
    });
    let constant = format_ident!("{}", name.to_shouty_snake_case());
    quote!(pub const #constant: &[Member] = &[#(#members),*];)
}

/// What can be written for a required property that 1.0 leaves out.
fn need(property: &Value) -> TokenStream {
    if let Some(tag) = property["const"].as_str() {
        return quote!(Tag(#tag));
    }
    let fallback = match (&property["default"], property["type"].as_str()) {
        _ if property["enum"].is_array() => return quote!(Required),
        (Value::Null, Some("string")) => r#""""#.into(),
        (Value::Null, Some("array")) => "[]".into(),
        (Value::Null, Some("object")) => "{}".into(),
        (Value::Null, _) => return quote!(Required),
        (default, _) => default.to_string(),
    };
    quote!(Fallback(#fallback))
}

/// The members of an object by name, whether or not serde_json was built to keep their order.
fn sorted(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .collect::<std::collections::BTreeMap<_, _>>()
        .into_iter()
}
