//! Types with serde's derives for the definitions of a JSON Schema of ours or a pinned one.
//!
//! typify's `typespace` boxes cycles, picks the derives and writes the serde attributes. These types
//! sit inside hand-written serde code, so a number is an `i64` or `f64`, and `null` reads as absent.

use std::collections::{BTreeMap, HashMap};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;
use typify::typespace::build::{
    self, Enum, EnumTagType, EnumVariant, Native, NewtypeStruct, Struct, StructProperty,
    StructPropertySerde, StructPropertyState, UnitStruct, VariantDetails,
};
use typify::typespace::settings::{ContainerType, Settings, Std};
use typify::typespace::{TypespaceBuilder, TypespaceTrait as Trait};

use crate::json_schema::{
    self, Definition, Extra, Form, Kind, Literal, Model, ModelBuilder, Object, Presence, Scope,
    Type, Variant, inert_doc, name_fields, name_variants,
};

pub(crate) type Error = Box<dyn std::error::Error>;

const REQUIRED_TRAITS: [Trait; 4] =
    [Trait::Clone, Trait::PartialEq, Trait::Serialize, Trait::Deserialize];

#[derive(Default)]
pub(crate) struct Options {
    /// Whether descriptions become doc comments.
    pub keep_descriptions: bool,
    /// Whether an object with no `additionalProperties` has a field `extra` too.
    pub keep_extra_properties: bool,
    /// Existing types to use in place of definitions, by the definition's name.
    pub replacements: BTreeMap<String, String>,
    /// The types for which the caller writes `Debug`, as for a secret.
    pub without_debug: &'static [&'static str],
}

pub(crate) fn emit(schema: &Value, options: &Options) -> Result<TokenStream, Error> {
    let replacements = options.replacements.clone();
    let mut models = ModelBuilder::new(json_schema::Options { replacements, ..Default::default() });
    models.add_definitions(schema)?;
    if let Some(name) = models.find_unused_replacement() {
        return Err(format!("there is no definition {name:?} to replace").into());
    }
    let model = models.build(Scope::for_types([]));

    let settings = Settings::minimal().with_std(Std::Unqualified);
    let settings = settings.with_map_type(ContainerType::btree_map());
    let settings = settings.with_desired_trait(Trait::Default);
    let settings = REQUIRED_TRAITS.into_iter().fold(settings, Settings::with_required_trait);
    let builder = TypespaceBuilder::new(settings);
    let mut emitter = Emitter { model: &model, options, builder, ids: HashMap::new() };
    let mut accessors = TokenStream::new();
    for definition in &model.definitions {
        let ty = emitter.convert_definition(definition)?;
        emitter.builder.insert(definition.name.clone(), ty)?;
        accessors.extend(emit_accessors(definition));
    }
    let types = emitter.builder.finalize(|id| format!("Box<{id}>"))?.to_codespace().into_stream();
    Ok(quote!(#types #accessors))
}

/// A definition's id is its name. Any other type's is a number.
struct Emitter<'a> {
    model: &'a Model,
    options: &'a Options,
    builder: TypespaceBuilder<String>,
    ids: HashMap<Type, String>,
}

impl Emitter<'_> {
    fn convert_definition(
        &mut self,
        definition: &Definition,
    ) -> Result<build::Type<String>, Error> {
        let name = &*definition.name;
        let mut derives =
            Vec::from_iter((!self.options.without_debug.contains(&name)).then_some("Debug"));
        let mut attributes = vec!["#[allow(missing_docs, clippy::all)]".to_owned()];
        attributes.extend(
            self.convert_doc(&definition.description).map(|doc| format!("#[doc = {doc:?}]")),
        );
        macro_rules! finish {
            ($builder:expr) => {
                Ok($builder.name(name).extra_derives(derives).extra_attrs(attributes).build()?)
            };
        }
        match &definition.kind {
            Kind::Object(object) => {
                let builder = Struct::new().properties(self.convert_properties(object)?);
                finish!(if object.extra == Extra::Forbidden {
                    builder.deny_unknown_fields()
                } else {
                    builder
                })
            }
            Kind::Union(variants) => {
                let is_untagged =
                    variants.iter().any(|variant| matches!(variant.form, Form::Value(_)));
                if Variant::list_strings(variants).is_some() {
                    derives.extend(["Copy", "Eq", "Hash"]);
                }
                let tag_type =
                    if is_untagged { EnumTagType::Untagged } else { EnumTagType::External };
                finish!(
                    Enum::new()
                        .tag_type(tag_type)
                        .variants(self.convert_variants(variants, is_untagged)?)
                )
            }
            Kind::Constant(value) => {
                derives.extend(["Copy", "Eq", "Hash"]);
                match value {
                    Literal::String(text) => {
                        let variant = EnumVariant::new(
                            name_variants(&[text], &[]).concat(),
                            VariantDetails::Unit,
                        );
                        let builder = Enum::new().tag_type(EnumTagType::External);
                        finish!(
                            builder
                                .variants([variant.with_rename(text)])
                                .default(Value::from(&**text))
                        )
                    }
                    Literal::Integer(value) => finish!(UnitStruct::new(Value::from(*value))),
                    Literal::Boolean(value) => finish!(UnitStruct::new(Value::from(*value))),
                }
            }
            Kind::Alias(ty) => finish!(NewtypeStruct::new(self.convert_type(ty)?)),
        }
    }

    fn convert_properties(
        &mut self,
        object: &Object,
    ) -> Result<Vec<StructProperty<String>>, Error> {
        let keys: Vec<_> = object.properties.keys().map(String::as_str).collect();
        let mut fields = Vec::new();
        for (name, (key, property)) in
            name_fields(&keys, &["extra"]).into_iter().zip(&object.properties)
        {
            let ty = match &property.ty {
                ty if matches!(ty, Type::Nullable(_))
                    || property.presence == Presence::Required =>
                {
                    ty
                }
                ty => &Type::Nullable(ty.clone().into()),
            };
            let mut field = StructProperty::new(&name, self.convert_type(ty)?);
            if name != *key {
                field = field.with_json_name(StructPropertySerde::Rename(key.clone()));
            }
            if property.presence != Presence::Required {
                field = field.with_state(StructPropertyState::Optional);
            }
            fields.push(
                self.convert_doc(&property.description)
                    .into_iter()
                    .fold(field, StructProperty::with_description),
            );
        }
        let extra = match &object.extra {
            Extra::Typed(ty) => ty,
            Extra::Unspecified if self.options.keep_extra_properties => &Type::Any,
            Extra::Unspecified | Extra::Forbidden => return Ok(fields),
        };
        let extra =
            StructProperty::new("extra", self.convert_type(&Type::Map(extra.clone().into()))?);
        fields.push(extra.with_json_name(StructPropertySerde::Flatten));
        Ok(fields)
    }

    fn convert_variants(
        &mut self,
        variants: &[Variant],
        is_untagged: bool,
    ) -> Result<Vec<EnumVariant<String>>, Error> {
        let mut converted = Vec::new();
        for (name, variant) in Variant::list_names(variants, &[]).into_iter().zip(variants) {
            let new = match &variant.form {
                Form::Value(ty) => {
                    EnumVariant::new(name, VariantDetails::Item(self.convert_type(ty)?))
                }
                Form::Keyed(key, ty) => {
                    EnumVariant::new(name, VariantDetails::Item(self.convert_type(ty)?))
                        .with_rename(key)
                }
                Form::Literal(Literal::String(text)) if !is_untagged => {
                    EnumVariant::new(name, VariantDetails::Unit).with_rename(text)
                }
                Form::Literal(_) => {
                    return Err(
                        format!("serde cannot derive the variant {:?}", variant.label).into()
                    );
                }
            };
            converted.push(
                self.convert_doc(&variant.description)
                    .into_iter()
                    .fold(new, EnumVariant::with_description),
            );
        }
        Ok(converted)
    }

    fn convert_type(&mut self, ty: &Type) -> Result<String, Error> {
        if let Some(id) = self.ids.get(ty) {
            return Ok(id.clone());
        }
        let native = |path, more: Option<Trait>| {
            let traits = REQUIRED_TRAITS.into_iter().chain(more).collect();
            build::Type::Native(Native::new(path, traits, Vec::new()))
        };
        let converted = match ty {
            Type::Reference(index) => return Ok(self.model.definitions[*index].name.clone()),
            Type::Any => native("crate::Json", None),
            Type::Map(value) if **value == Type::Any => {
                native("crate::Metadata", Some(Trait::Default))
            }
            Type::External(path) => native(path, None),
            Type::Null => build::Type::Unit,
            Type::Boolean => build::Type::Boolean,
            Type::Integer(primitive) => build::Type::Integer(primitive.unwrap_or("i64").into()),
            Type::Number | Type::Double => build::Type::Float("f64".into()),
            Type::String => build::Type::String,
            Type::Nullable(inner) => build::Type::Option(self.convert_type(inner)?),
            Type::List(item) => build::Type::Vec(self.convert_type(item)?),
            Type::Tuple(items) => build::Type::Tuple(
                items.iter().map(|item| self.convert_type(item)).collect::<Result<_, _>>()?,
            ),
            Type::Map(value) => {
                build::Type::Map(self.convert_type(&Type::String)?, self.convert_type(value)?)
            }
        };
        let id = self.ids.len().to_string();
        self.builder.insert(id.clone(), converted)?;
        self.ids.insert(ty.clone(), id.clone());
        Ok(id)
    }

    fn convert_doc(&self, description: &Option<String>) -> Option<String> {
        description.as_deref().filter(|_| self.options.keep_descriptions).map(inert_doc)
    }
}

/// `as_str` and `from_name`, for an enum of strings.
fn emit_accessors(definition: &Definition) -> Option<TokenStream> {
    let Kind::Union(variants) = &definition.kind else { return None };
    let strings = Variant::list_strings(variants)?;
    let name = format_ident!("{}", definition.name);
    let variants: Vec<_> =
        Variant::list_names(variants, &[]).iter().map(|name| format_ident!("{name}")).collect();
    Some(quote! {
        impl #name {
            #[doc = " The string that represents this value in JSON."]
            pub const fn as_str(self) -> &'static str {
                match self { #(Self::#variants => #strings,)* }
            }
            #[doc = " The value that `name` represents in JSON."]
            pub fn from_name(name: &str) -> Option<Self> {
                match name { #(#strings => Some(Self::#variants),)* _ => None }
            }
        }
    })
}
