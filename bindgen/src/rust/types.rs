//! Writes each payload type, and the invocation of `a2a_forge::exact` that gives it its codec.
//!
//! The invocations are written as text, since prettyplease does not lay out a macro's arguments.

use std::collections::HashSet;

use a2a_forge_codegen::json_schema::{
    Definition, Extra, Form, Kind, Literal, Model, Object, Presence, Type, Variant, inert_doc,
    name_fields,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::{Options, format_items, layout, parse_option};
use crate::Error;
use crate::plan::Plan;

const EXTRA: &str = "extra";
const UNRECOGNIZED: &str = "Unrecognized";

pub(super) fn emit_types(
    plan: &Plan,
    options: &Options,
    forge: &syn::Path,
) -> Result<String, Error> {
    let (is_used, is_open) = (plan.find_used(), plan.find_open());
    let definitions =
        plan.model.definitions.iter().enumerate().filter(|&(index, _)| is_used[index]);
    let mut definitions: Vec<_> = definitions.collect();
    definitions.sort_by_key(|(_, definition)| &definition.name);
    let is_defined = |name: &&String| definitions.iter().any(|(_, one)| one.name == **name);
    if let Some(name) =
        options.derives.iter().flat_map(|(name, _)| name).find(|name| !is_defined(name))
    {
        return Err(Error::Usage(format!("no payload type is named {name:?}")));
    }
    let forge = forge.to_token_stream().to_string().replace(' ', "");
    let (model, boxes) = (&plan.model, &layout::find_boxes(&plan.model));
    let emit = |(index, definition)| {
        Emitter { model, options, boxes, forge: &forge, index, definition, is_open: is_open[index] }
            .emit()
    };
    definitions.into_iter().map(emit).collect()
}

/// Writes one definition.
struct Emitter<'a> {
    model: &'a Model,
    options: &'a Options,
    boxes: &'a HashSet<(usize, usize)>,
    forge: &'a str,
    index: usize,
    definition: &'a Definition,
    /// Whether it keeps values that a newer version of its schema adds.
    is_open: bool,
}

/// A type's item, the derives that it allows beyond the usual three, and its codec.
struct Item {
    tokens: TokenStream,
    derives: &'static [&'static str],
    macro_name: &'static str,
    /// What follows the type's name in the macro's arguments.
    arguments: String,
}

impl Emitter<'_> {
    fn emit(&self) -> Result<String, Error> {
        let Definition { name, description, kind, .. } = self.definition;
        let Item { tokens, derives, macro_name, arguments } = match kind {
            Kind::Object(object) => self.emit_struct(object)?,
            Kind::Union(variants) => self.emit_enum(variants)?,
            Kind::Constant(value) => self.emit_constant(value),
            Kind::Alias(ty) => {
                let (name, inner) = (format_ident!("{name}"), self.emit_type(ty)?);
                let arguments = format!(": {}", self.format_codec(ty));
                Item {
                    tokens: quote!(pub struct #name(pub #inner);),
                    derives: &[],
                    macro_name: "newtype",
                    arguments,
                }
            }
        };
        let added = self
            .options
            .derives
            .iter()
            .filter(|(target, _)| target.iter().all(|target| target == name));
        let paths = ["Clone", "Debug", "PartialEq"].iter().chain(derives).copied();
        let mut seen = HashSet::new();
        let paths = paths
            .chain(added.map(|(_, path)| &**path))
            .filter(|path| seen.insert(path.rsplit("::").next()));
        let paths = paths.map(|path| parse_option::<syn::Path>(path, "the path of a derive"));
        let (paths, doc) = (paths.collect::<Result<Vec<_>, _>>()?, emit_doc(description));
        let item = format_items(quote! {
            #doc
            #[derive(#(#paths),*)]
            #[allow(clippy::all, missing_docs, nonstandard_style)]
            #tokens
        })?;
        Ok(format!("{item}{}::exact::{macro_name}! {{ {name}{arguments} }}\n", self.forge))
    }

    fn emit_struct(&self, object: &Object) -> Result<Item, Error> {
        let keys: Vec<_> = object.properties.keys().map(String::as_str).collect();
        let (mut fields, mut constants, mut required, mut optional) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (name, (key, property)) in name_fields(&keys, &[EXTRA]).iter().zip(&object.properties) {
            let presence = match property.presence {
                Presence::Required => "required",
                Presence::Optional => "optional",
                Presence::DefaultNull => "nullable",
                Presence::Conditional => "conditional",
            };
            if let Some(value) = &property.constant {
                constants.push(format!("{key:?} {presence}: {value:?}"));
                continue;
            }
            let (mut ty, codec) = (self.emit_type(&property.ty)?, self.format_codec(&property.ty));
            if property.presence == Presence::Required {
                required.push(format!("{name} {key:?}: {codec}"));
            } else {
                optional.push(format!("{name} {key:?} {presence}: {codec}"));
                ty = quote!(Option<#ty>);
            }
            let (name, doc) = (format_ident!("{name}"), emit_doc(&property.description));
            fields.push(quote!(#doc pub #name: #ty));
        }
        let mut arguments = format_groups([
            ("constants", &constants),
            ("required", &required),
            ("optional", &optional),
        ]);
        let extra = match &object.extra {
            Extra::Forbidden if !self.is_open => None,
            Extra::Forbidden | Extra::Unspecified => Some(Type::Map(Type::Any.into())),
            Extra::Typed(ty) => Some(Type::Map(ty.clone().into())),
        };
        if let Some(extra) = extra {
            let (name, ty) = (format_ident!("{EXTRA}"), self.emit_type(&extra)?);
            fields.push(quote!(pub #name: #ty));
            arguments += &format!("\n    ..{EXTRA}: {}", self.format_codec(&extra));
        }
        let name = format_ident!("{}", self.definition.name);
        let derives: &[_] = if required.is_empty() { &["Default"] } else { &[] };
        Ok(Item {
            tokens: quote!(pub struct #name { #(#fields),* }),
            derives,
            macro_name: "object",
            arguments,
        })
    }

    fn emit_enum(&self, variants: &[Variant]) -> Result<Item, Error> {
        let is_strings = Variant::list_strings(variants).is_some();
        let (mut tokens, mut literals, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (name, variant) in Variant::list_names(variants, &[UNRECOGNIZED]).iter().zip(variants) {
            let content = match &variant.form {
                Form::Literal(Literal::String(text)) if is_strings => {
                    literals.push(format!("{name} = {text:?}"));
                    None
                }
                Form::Literal(value) => {
                    literals.push(format!("{name} = {value:?}"));
                    None
                }
                Form::Keyed(key, ty) => {
                    values.push(format!("{name} {key:?}: {}", self.format_codec(ty)));
                    Some(self.emit_type(ty)?)
                }
                Form::Value(ty) => {
                    values.push(format!("{name}: {}", self.format_codec(ty)));
                    Some(self.emit_type(ty)?)
                }
            };
            let (name, doc, content) =
                (format_ident!("{name}"), emit_doc(&variant.description), content.iter());
            tokens.push(quote!(#doc #name #((#content))*));
        }
        let mut arguments = format_groups([("literals", &literals), ("values", &values)]);
        let is_open = self.is_open && can_grow(variants);
        if is_open {
            let name = format_ident!("{UNRECOGNIZED}");
            let content = self.emit_type(if is_strings { &Type::String } else { &Type::Any })?;
            tokens.push(quote!(#[doc = " A value that the schema did not have."] #name(#content)));
            arguments += &format!("\n    else {UNRECOGNIZED}");
        }
        let derives: &[_] = match (values.is_empty(), is_open) {
            (true, false) => &["Copy", "Eq", "Hash"],
            (true, true) => &["Eq", "Hash"],
            (false, _) => &[],
        };
        let (name, macro_name) =
            (format_ident!("{}", self.definition.name), if is_strings { "names" } else { "union" });
        Ok(Item { tokens: quote!(pub enum #name { #(#tokens),* }), derives, macro_name, arguments })
    }

    fn emit_constant(&self, value: &Literal) -> Item {
        let label = value.label();
        let variant = a2a_forge_codegen::json_schema::name_variants(&[&label], &[]).concat();
        let arguments = format_groups([("literals", &vec![format!("{variant} = {value:?}")])]);
        let (name, variant) =
            (format_ident!("{}", self.definition.name), format_ident!("{variant}"));
        let tokens = quote!(pub enum #name { #[default] #variant });
        Item { tokens, derives: &["Copy", "Default", "Eq", "Hash"], macro_name: "union", arguments }
    }

    fn emit_type(&self, ty: &Type) -> Result<TokenStream, Error> {
        let source = self.format_type(ty, true, &str::to_owned);
        Ok(parse_option::<syn::Type>(&source, "a Rust type")?.into_token_stream())
    }

    fn format_codec(&self, ty: &Type) -> String {
        self.format_type(ty, true, &|external| format!("{}::exact::Serde<{external}>", self.forge))
    }

    /// `is_inline` is whether no collection is between the definition and `ty`.
    fn format_type(
        &self,
        ty: &Type,
        is_inline: bool,
        format_external: &dyn Fn(&str) -> String,
    ) -> String {
        let (forge, format) =
            (self.forge, |ty, is_inline| self.format_type(ty, is_inline, format_external));
        match ty {
            Type::Any => format!("{forge}::Json"),
            Type::Null => "()".into(),
            Type::Boolean => "bool".into(),
            Type::Integer(Some(primitive)) => (*primitive).into(),
            Type::Integer(None) => format!("{forge}::Integer"),
            Type::Number => format!("{forge}::Number"),
            Type::Double => "f64".into(),
            Type::String => "String".into(),
            Type::Nullable(inner) => format!("Option<{}>", format(inner, is_inline)),
            Type::List(item) => format!("Vec<{}>", format(item, false)),
            Type::Tuple(items) => {
                let items: Vec<_> =
                    items.iter().map(|item| format(item, is_inline) + ",").collect();
                format!("({})", items.join(" "))
            }
            Type::Map(value) if **value == Type::Any => format!("{forge}::Metadata"),
            Type::Map(value) => {
                format!("::std::collections::BTreeMap<String, {}>", format(value, false))
            }
            Type::Reference(target) => {
                let name = &self.model.definitions[*target].name;
                let is_boxed = is_inline && self.boxes.contains(&(self.index, *target));
                if is_boxed { format!("Box<{name}>") } else { name.clone() }
            }
            Type::External(path) => format_external(path),
        }
    }
}

/// Whether a newer schema could add a variant that no present one accepts. For a choice of JSON
/// types, that would be a change of type.
fn can_grow(variants: &[Variant]) -> bool {
    let is_named = |variant: &Variant| {
        !matches!(variant.form, Form::Value(_))
            || matches!(variant.form, Form::Value(Type::Reference(_)))
    };
    variants.iter().any(is_named)
        && variants.iter().all(|variant| variant.form != Form::Value(Type::Any))
}

/// Each group that has entries, as `name { entry, ... }`, with as many entries on a line as fit.
fn format_groups<const N: usize>(groups: [(&str, &Vec<String>); N]) -> String {
    const MAX_LINE_LENGTH: usize = 96;
    let mut text = String::new();
    for (name, entries) in groups.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        let mut line = format!("\n    {name} {{");
        for entry in entries {
            if line.len() + entry.len() > MAX_LINE_LENGTH {
                text += &std::mem::replace(&mut line, "\n       ".to_owned());
            }
            line += &format!(" {entry},");
        }
        text += &format!("{line} }}");
    }
    text
}

fn emit_doc(description: &Option<String>) -> Option<TokenStream> {
    let doc = inert_doc(description.as_deref()?);
    Some(quote!(#[doc = #doc]))
}
