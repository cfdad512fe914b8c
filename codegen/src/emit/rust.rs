//! The model's names and types as tokens.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};

use crate::model::{Disposition, Field, Label, Message, Type, TypeName, names};

pub fn ident(name: &str) -> Ident {
    format_ident!("{name}")
}

pub fn snake(name: &str) -> Ident {
    ident(&names::snake(name))
}

pub fn camel(name: &str) -> Ident {
    ident(&names::camel(name))
}

pub fn number(value: impl TryInto<i64>) -> Literal {
    Literal::i64_unsuffixed(value.try_into().unwrap_or(i64::MAX))
}

pub fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

/// The path of a type within `v1`.
pub fn local_path(name: &TypeName) -> TokenStream {
    let module = name.module().into_iter().map(|module| ident(&module));
    let name = ident(&name.ident());
    quote!(#(#module::)* #name)
}

/// The path of a type from any module that imports `v1`.
pub fn path(name: &TypeName) -> TokenStream {
    let local = local_path(name);
    quote!(v1::#local)
}

/// The path of a oneof's enum within `v1`.
pub fn local_oneof_path(message: &Message, oneof: usize) -> TokenStream {
    let module = message.name.own_module().into_iter().map(|module| ident(&module));
    let name = camel(&message.oneofs[oneof].name);
    quote!(#(#module::)* #name)
}

/// The struct field and the variant that hold a member of a oneof.
pub fn member(message: &Message, oneof: usize, field: &Field) -> (Ident, TokenStream) {
    let (path, variant) = (local_oneof_path(message, oneof), camel(&field.name));
    (snake(&message.oneofs[oneof].name), quote!(v1::#path::#variant))
}

/// The type of a struct field or variant. `v1` is the way from there to that module.
pub fn field_type(field: &Field, v1: &TokenStream) -> TokenStream {
    let value = match &field.ty {
        Type::String if field.row.disposition == Disposition::Secret => quote!(crate::Secret),
        Type::String if field.is_identifier => quote!(crate::Id),
        other => value_type(other, v1),
    };
    let value = if field.is_boxed { quote!(Box<#value>) } else { value };
    match &field.label {
        Label::Plain | Label::Member(_) => value,
        Label::Optional => quote!(Option<#value>),
        Label::List { .. } => quote!(Vec<#value>),
        Label::Map(key) => {
            let key = value_type(key, v1);
            quote!(crate::Map<#key, #value>)
        }
    }
}

fn value_type(ty: &Type, v1: &TokenStream) -> TokenStream {
    match ty {
        Type::Double => quote!(f64),
        Type::Float => quote!(f32),
        Type::Int32 | Type::Sint32 | Type::Sfixed32 => quote!(i32),
        Type::Int64 | Type::Sint64 | Type::Sfixed64 => quote!(i64),
        Type::Uint32 | Type::Fixed32 => quote!(u32),
        Type::Uint64 | Type::Fixed64 => quote!(u64),
        Type::Bool => quote!(bool),
        Type::String => quote!(String),
        Type::Bytes => quote!(crate::Bytes),
        Type::Struct => quote!(crate::Metadata),
        Type::Value => quote!(crate::Json),
        Type::Timestamp => quote!(crate::Timestamp),
        Type::Duration => quote!(crate::Duration),
        Type::Enum(name) | Type::Message(name) => {
            let local = local_path(name);
            quote!(#v1 #local)
        }
    }
}

/// A function that matches its one argument, given the arms.
pub fn lookup<P: ToTokens, V: ToTokens>(
    signature: TokenStream,
    argument: TokenStream,
    arms: impl IntoIterator<Item = (P, V)>,
) -> TokenStream {
    let arms = arms.into_iter().map(|(pattern, value)| quote!(#pattern => #value,));
    quote!(#signature { match #argument { #(#arms)* } })
}

/// The last arm of a lookup that may find nothing.
pub fn or_none() -> [(TokenStream, TokenStream); 1] {
    [(quote!(_), quote!(None))]
}
