//! Each message's fields by number, with their codecs.

use proc_macro2::TokenStream;
use quote::quote;

use super::rust::{member, number, path, snake};
use crate::model::{Field, Label, Message, Model, Type};

pub fn emit(model: &Model) -> TokenStream {
    let impls = model.proto.messages.iter().map(fields);
    quote! {
        use crate::wire::protobuf::{self, DecodeError, Fields, Output, codec};
        #(#impls)*
    }
}

fn fields(message: &Message) -> TokenStream {
    let mut fields: Vec<&Field> = message.fields.iter().collect();
    fields.sort_by_key(|field| field.number);
    let puts = fields.iter().map(|field| put(message, field));
    let merges = fields.iter().map(|field| {
        let (number, merge) = (number(field.number), merge(message, field));
        quote!(#number => #merge,)
    });
    let (ty, package, name) = (path(&message.name), &message.package, message.name.as_str());
    let allow =
        fields.is_empty().then(|| quote!(#[allow(unused_variables, clippy::match_single_binding)]));
    quote! {
        #allow
        impl Fields for #ty {
            #[inline]
            fn put_fields<O: Output>(&self, out: &mut O) { #(#puts)* }

            #[inline]
            fn merge_field(&mut self, field: protobuf::Field<'_, '_>) -> Result<(), DecodeError> {
                match field.number { #(#merges)* _ => field.keep(&mut self.unknown_fields) }
            }
        }

        protobuf::impl_prost!(#ty, #package, #name);
    }
}

fn put(message: &Message, field: &Field) -> TokenStream {
    let (codec, number, slot) = (codecs(field), number(field.number), snake(&field.name));
    match field.label {
        Label::Plain => quote!(out.plain(#codec, #number, &self.#slot);),
        Label::Optional if field.is_boxed => {
            quote!(out.optional(#codec, #number, self.#slot.as_deref());)
        }
        Label::Optional => quote!(out.optional(#codec, #number, self.#slot.as_ref());),
        Label::List { is_packed: true } => quote!(out.packed(#codec, #number, &self.#slot);),
        Label::List { is_packed: false } => quote!(out.list(#codec, #number, &self.#slot);),
        Label::Map(_) => quote!(out.map(#codec, #number, &self.#slot);),
        Label::Member(oneof) => {
            let (slot, variant) = member(message, oneof, field);
            let value = if field.is_boxed { quote!(&**value) } else { quote!(value) };
            quote!(if let Some(#variant(value)) = &self.#slot { out.present(#codec, #number, #value); })
        }
    }
}

fn merge(message: &Message, field: &Field) -> TokenStream {
    let (codec, slot) = (codecs(field), snake(&field.name));
    let unbox = field.is_boxed.then(|| quote!(.as_mut()));
    match field.label {
        Label::Plain => quote!(field.plain(#codec, &mut self.#slot)),
        Label::Optional => quote!(field.plain(#codec, self.#slot.get_or_insert_default() #unbox)),
        Label::List { .. } => quote!(field.list(#codec, &mut self.#slot)),
        Label::Map(_) => quote!(field.map(#codec, &mut self.#slot)),
        Label::Member(oneof) => {
            let (slot, variant) = member(message, oneof, field);
            quote!(field.plain(#codec, protobuf::member!(self.#slot, #variant) #unbox))
        }
    }
}

/// The field's codec, or the pair of them for a map.
fn codecs(field: &Field) -> TokenStream {
    let value = codec(&field.ty);
    match &field.label {
        Label::Map(key) => {
            let key = codec(key);
            quote!((#key, #value))
        }
        _ => value,
    }
}

fn codec(ty: &Type) -> TokenStream {
    let name = match ty {
        Type::Bool | Type::Int32 | Type::Int64 | Type::Uint32 | Type::Uint64 => quote!(Varint),
        Type::Sint32 | Type::Sint64 => quote!(ZigZag),
        Type::Fixed32
        | Type::Fixed64
        | Type::Sfixed32
        | Type::Sfixed64
        | Type::Float
        | Type::Double => quote!(Fixed),
        Type::String => quote!(Text),
        Type::Bytes => quote!(Bytes),
        Type::Struct => quote!(Struct),
        Type::Value => quote!(Value),
        Type::Timestamp => quote!(Timestamp),
        Type::Duration => quote!(Duration),
        Type::Enum(_) => quote!(Enum),
        Type::Message(_) => quote!(Message),
    };
    quote!(codec::#name)
}
