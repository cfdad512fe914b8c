//! All that JSON, serde and validation need to know of each message and enum.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::rust::{ident, member, number, option, path, snake};
use crate::model::{Enum, Field, Label, Message, Model, Slot};

pub fn emit(model: &Model) -> TokenStream {
    let shapes = model.proto.messages.iter().map(shape);
    let enums = model.proto.enums.iter().map(values);
    quote! {
        use crate::{UnknownFields, v1, wire::{self, Field, FieldSink, Need, Read, Shape, Source}};
        #(#shapes)*
        #(#enums)*
    }
}

fn values(descriptor: &Enum) -> TokenStream {
    let values = descriptor.values.iter().map(|value| {
        let (variant, name) = (ident(&descriptor.variant(value)), &value.name);
        let (number, aliases) = (number(value.number), &value.aliases);
        quote!(#variant = #number as #name #(| #aliases)*)
    });
    let ty = path(&descriptor.name);
    quote!(wire::impl_enum!(#ty { #(#values),* });)
}

fn shape(message: &Message) -> TokenStream {
    let (ty, name) = (path(&message.name), message.name.as_str());
    let fields = message.fields.iter().map(describe);
    let bare_list = message
        .bare_list
        .map(number)
        .map(|index| quote!(const BARE_LIST: Option<usize> = Some(#index);));
    let tolerances = emit_tolerances(message);
    let flags = number(message.fields.len() + message.oneofs.len());
    let keys = message.fields.iter().enumerate().map(|(index, field)| {
        let (keys, index) = (field.keys(), number(index));
        quote!(#(#keys)|* => Some(#index),)
    });
    let starts = message.fields.iter().enumerate().map(|(index, field)| {
        let (key, index) = (Literal::byte_string(key(field).as_bytes()), number(index));
        quote!(_ if json.starts_with(#key) => Some(#index),)
    });
    let reads = message.fields.iter().enumerate().map(|(index, field)| {
        let (index, read) = (number(index), read(message, field));
        quote!(#index => #read,)
    });
    let writes = message.slots().map(|slot| write(message, &slot));
    let allow = message
        .fields
        .is_empty()
        .then(|| quote!(#[allow(unused_variables, clippy::match_single_binding)]));
    quote! {
        #allow
        impl Shape for #ty {
            const FIELDS: &'static [Field] = &[#(#fields),*];
            #bare_list
            #tolerances
            type Flags = [bool; #flags];
            const NO_FLAGS: Self::Flags = [false; #flags];

            #[inline]
            fn field_index(key: &str) -> Option<usize> {
                match key { #(#keys)* _ => None }
            }

            #[inline]
            fn field_at(json: &[u8]) -> Option<usize> {
                match json { #(#starts)* _ => None }
            }

            #[inline]
            fn read_field<S: Source>(&mut self, index: usize, source: S) -> Read<S> {
                match index { #(#reads)* _ => unreachable!() }
            }

            #[inline]
            fn write_fields<S: FieldSink>(&self, sink: &mut S) -> Result<(), S::Error> {
                #(#writes)*
                Ok(())
            }

            #[inline]
            fn unknown(&self) -> &UnknownFields { &self.unknown_fields }

            #[inline]
            fn unknown_mut(&mut self) -> &mut UnknownFields { &mut self.unknown_fields }
        }

        wire::impl_message!(#ty, #name);
    }
}

fn emit_tolerances(message: &Message) -> Option<TokenStream> {
    let mut tolerances: Vec<_> =
        message.inlined_keys.iter().map(|key| quote!(InlinedKey(#key))).collect();
    for (index, field) in message.fields.iter().enumerate() {
        let (index, keys) = (number(index), &field.unwrapped_keys);
        tolerances.extend(field.aliases.iter().map(|alias| quote!(Alias(#index, #alias))));
        tolerances.extend(field.is_bare_string.then(|| quote!(BareString(#index))));
        tolerances.extend(field.is_ignored_if_invalid.then(|| quote!(IgnoredIfInvalid(#index))));
        tolerances.extend((!keys.is_empty()).then(|| quote!(Unwrapped(#index, &[#(#keys),*]))));
    }
    (!tolerances.is_empty()).then(|| {
        quote!(const TOLERANCES: &'static [wire::Tolerance] = &[#(wire::Tolerance::#tolerances),*];)
    })
}

/// The field's name as we write it, with its colon.
fn key(field: &Field) -> String {
    format!("{}:", serde_json::Value::from(field.json_name.as_str()))
}

fn describe(field: &Field) -> TokenStream {
    let name = &field.json_name;
    let key = format!(",{}", key(field));
    let need = match (field.is_required && field.oneof().is_none(), field.may_be_empty) {
        (false, _) => quote!(Nothing),
        (true, true) => quote!(Presence),
        (true, false) => quote!(Content),
    };
    let oneof = option(field.oneof().map(number));
    quote!(Field::new(#name, #key, Need::#need, #oneof))
}

fn read(message: &Message, field: &Field) -> TokenStream {
    let slot = snake(&field.name);
    match (&field.label, field.is_boxed) {
        (&Label::Member(oneof), is_boxed) => {
            let (slot, variant) = member(message, oneof, field);
            let wrap = if is_boxed { quote!(|value| #variant(Box::new(value))) } else { variant };
            quote!(source.member(&mut self.#slot, #wrap))
        }
        (Label::Optional, true) => quote!(source.member(&mut self.#slot, Box::new)),
        (Label::Optional, false) => quote!(source.optional(&mut self.#slot)),
        _ => quote!(source.plain(&mut self.#slot)),
    }
}

fn write(message: &Message, slot: &Slot<'_>) -> TokenStream {
    match *slot {
        Slot::Field(index, field) => {
            let (index, slot) = (number(index), snake(&field.name));
            let described = quote!(&Self::FIELDS[#index]);
            match field.label {
                Label::Optional if field.is_boxed => {
                    quote!(sink.optional(#described, self.#slot.as_deref())?;)
                }
                Label::Optional => quote!(sink.optional(#described, self.#slot.as_ref())?;),
                _ => quote!(sink.plain(#described, &self.#slot)?;),
            }
        }
        Slot::Oneof(position, oneof) => {
            let arms = message.members(position).map(|(index, field)| {
                let (index, (_, variant)) = (number(index), member(message, position, field));
                let value = if field.is_boxed { quote!(&**value) } else { quote!(value) };
                quote!(Some(#variant(value)) => sink.present(&Self::FIELDS[#index], #value)?,)
            });
            let (slot, position) = (snake(&oneof.name), number(position));
            let none = if oneof.is_required {
                quote!(sink.no_member(Self::FIELDS, #position))
            } else {
                quote!({})
            };
            quote!(match &self.#slot { #(#arms)* None => #none })
        }
    }
}
