//! The structs and enums, nested as in the proto.

use std::collections::{BTreeMap, HashSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::docs;
use super::rust::{camel, field_type, ident, local_oneof_path, local_path, snake};
use crate::model::{Enum, Message, Model, Phase, Slot, Type};

pub fn emit(model: &Model) -> TokenStream {
    let mut root = Module::default();
    for message in &model.proto.messages {
        root.at(message.name.module()).items.extend(message_struct(model, message));
        for oneof in 0..message.oneofs.len() {
            root.at(message.name.own_module()).items.extend(oneof_enum(message, oneof));
        }
        root.items.extend(conversions(message));
    }
    for descriptor in &model.proto.enums {
        root.at(descriptor.name.module()).items.extend(open_enum(model, descriptor));
    }
    root.items.extend(phases(model));
    root.items.extend(message_list(model));
    root.into_tokens()
}

#[derive(Default)]
struct Module {
    items: TokenStream,
    children: BTreeMap<String, Module>,
}

impl Module {
    fn at(&mut self, path: Vec<String>) -> &mut Self {
        path.into_iter().fold(self, |module, name| module.children.entry(name).or_default())
    }

    fn into_tokens(self) -> TokenStream {
        let children = self.children.into_iter().map(|(name, child)| {
            let (name, child) = (ident(&name), child.into_tokens());
            quote! {
                /// The types inside the message of this name.
                pub mod #name { #child }
            }
        });
        let items = self.items;
        quote!(#items #(#children)*)
    }
}

/// The way from a nested module back to `v1`.
fn way_up(depth: usize) -> TokenStream {
    (0..depth).map(|_| quote!(super::)).collect()
}

/// A type keeps its proto name, even one that Rust would not choose.
fn allow_name(name: &str) -> Option<TokenStream> {
    let is_usual = name.starts_with(char::is_uppercase) && !name.contains('_');
    (!is_usual).then(|| quote!(#[allow(non_camel_case_types)]))
}

fn message_struct(model: &Model, message: &Message) -> TokenStream {
    let v1 = way_up(message.name.module().len());
    let fields = message.slots().map(|slot| match slot {
        Slot::Field(_, field) => {
            let (doc, name, ty) = (docs::field(field), snake(&field.name), field_type(field, &v1));
            quote!(#doc pub #name: #ty)
        }
        Slot::Oneof(index, oneof) => {
            let members: Vec<_> =
                message.members(index).map(|(_, field)| format!("`{}`", field.name)).collect();
            let count = if oneof.is_required { "Exactly" } else { "At most" };
            let doc = docs::paragraphs([format!("{count} one of {}.", members.join(", "))]);
            let (name, ty) = (snake(&oneof.name), local_oneof_path(message, index));
            quote!(#doc pub #name: Option<#v1 #ty>)
        }
    });
    let doc = docs::item(model, message.name.as_str(), &message.about, &message.origin);
    let (allow, name) = (allow_name(message.name.last()), ident(&message.name.ident()));
    quote! {
        #doc
        #[derive(Clone, Debug, Default, PartialEq)]
        #allow
        pub struct #name {
            #(#fields,)*
            /// Fields that this version of the protocol does not have.
            pub unknown_fields: crate::UnknownFields,
        }
    }
}

fn oneof_enum(message: &Message, index: usize) -> TokenStream {
    let v1 = way_up(message.name.own_module().len());
    let variants = message.members(index).map(|(_, field)| {
        let (doc, name, ty) = (docs::field(field), camel(&field.name), field_type(field, &v1));
        quote!(#doc #name(#ty))
    });
    let oneof = &message.oneofs[index];
    let doc = docs::paragraphs([format!("The `{}` of a `{}`.", oneof.name, message.name)]);
    let (doc, name) = (docs::with_upstream(doc, &oneof.origin), camel(&oneof.name));
    quote! {
        #doc
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant)]
        pub enum #name { #(#variants,)* }
    }
}

/// `From` for each message that a oneof can hold. Where several members have one type, it gives
/// the one with the lowest number, which a later member cannot change.
fn conversions(message: &Message) -> TokenStream {
    let mut members: Vec<_> = message.fields.iter().filter(|field| !field.is_boxed).collect();
    members.sort_by_key(|field| field.number);
    let mut seen = HashSet::new();
    let impls = members.into_iter().filter_map(|field| {
        let (Some(oneof), Type::Message(held)) = (field.oneof(), &field.ty) else { return None };
        let (owner, from) =
            (local_path(&message.name), local_path(seen.insert(held).then_some(held)?));
        let (slot, path) = (snake(&message.oneofs[oneof].name), local_oneof_path(message, oneof));
        let variant = camel(&field.name);
        Some(quote! {
            impl ::std::convert::From<#from> for #owner {
                #[inline]
                fn from(value: #from) -> Self {
                    Self { #slot: Some(#path::#variant(value)), ..Self::default() }
                }
            }
        })
    });
    impls.collect()
}

fn open_enum(model: &Model, descriptor: &Enum) -> TokenStream {
    let declarations = descriptor.values.iter().map(|value| {
        let variant = ident(&descriptor.variant(value));
        let doc = docs::row(
            &format!("`{}`, number {}.", value.name, value.number),
            &value.row,
            &value.origin,
        );
        let default = (value.number == 0).then(|| quote!(#[default]));
        quote!(#doc #default #variant)
    });
    let doc = docs::item(model, descriptor.name.as_str(), &descriptor.about, &descriptor.origin);
    let (allow, name) = (allow_name(descriptor.name.last()), ident(&descriptor.name.ident()));
    quote! {
        #doc
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #allow
        pub enum #name {
            #(#declarations,)*
            /// A value that this version of the protocol does not have.
            Unrecognized(crate::Unrecognized),
        }
    }
}

fn phases(model: &Model) -> TokenStream {
    let is_in = |phase| {
        let states = model.states.states.iter().filter(|state| state.row.phase == phase);
        let variants: Vec<_> = states.map(|state| ident(&state.variant)).collect();
        if variants.is_empty() {
            quote!(false)
        } else {
            quote!(matches!(self, #(Self::#variants)|*))
        }
    };
    let (terminal, interrupted) = (is_in(Phase::Terminal), is_in(Phase::Interrupted));
    let name = local_path(&model.states.name);
    quote! {
        impl #name {
            /// Whether the task has ended, and can change no more.
            pub fn is_terminal(&self) -> bool { #terminal }

            /// Whether the task waits for its caller.
            pub fn is_interrupted(&self) -> bool { #interrupted }
        }
    }
}

fn message_list(model: &Model) -> TokenStream {
    let messages = model.proto.messages.iter().map(|message| local_path(&message.name));
    quote! {
        /// Calls a macro with the type of every message, separated by commas.
        #[macro_export]
        macro_rules! for_each_message {
            ($callback:ident) => { $callback! { #($crate::v1::#messages),* } };
        }
    }
}
