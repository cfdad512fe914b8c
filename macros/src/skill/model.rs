//! What `#[skill(...)]` says, and the rules that it must keep.

use heck::ToKebabCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, LitStr, Path, Result, Type};

use crate::{attr, manifest};

const KEYS: &str = "`id`, `name`, `description`, `tags`, `example`, `examples`, `scopes`, `input`, \
    `output`, `input_media_type`, `output_media_type`, `input_modes`, `output_modes`, `contract` \
    and `crate`";
/// Leaves room for the rest of a media type's 127 characters.
const MAX_ID: usize = 100;

pub struct Skill<'a> {
    pub item: &'a DeriveInput,
    pub forge: Path,
    pub id: LitStr,
    pub name: LitStr,
    /// An expression of type `String`.
    pub description: TokenStream,
    pub tags: Vec<LitStr>,
    pub examples: Vec<LitStr>,
    pub scopes: Vec<LitStr>,
    pub input: Side,
    pub output: Side,
    /// The skill that supplies all of the above.
    pub contract: Option<Type>,
}

/// A skill's input or output.
pub struct Side {
    pub name: &'static str,
    pub ty: Option<Type>,
    pub media_type: Option<LitStr>,
    pub modes: Vec<LitStr>,
}

impl<'a> Skill<'a> {
    pub fn new(item: &'a DeriveInput) -> Self {
        let side = |name| Side { name, ty: None, media_type: None, modes: Vec::new() };
        Self {
            item,
            forge: manifest::crate_path(),
            id: LitStr::new(&item.ident.unraw().to_string().to_kebab_case(), item.ident.span()),
            name: attr::title(&item.ident),
            description: quote!(::std::string::String::new()),
            tags: Vec::new(),
            examples: Vec::new(),
            scopes: Vec::new(),
            input: side("input"),
            output: side("output"),
            contract: None,
        }
    }

    pub fn read(&mut self) -> Result<()> {
        let (mut description, mut contract_conflict) = (None, None);
        attr::for_each_key(&self.item.attrs, "skill", Some("example"), |key| {
            match key.name.as_str() {
                "id" => self.id = key.text()?,
                "name" => self.name = key.text()?,
                "description" => description = Some(key.text()?),
                "tags" => self.tags = key.texts()?,
                "example" => self.examples.push(key.text()?),
                "examples" => self.examples.extend(key.texts()?),
                "scopes" => self.scopes = key.texts()?,
                "input" => self.input.ty = Some(key.rust("SomeType")?),
                "output" => self.output.ty = Some(key.rust("SomeType")?),
                "input_media_type" => self.input.media_type = Some(key.text()?),
                "output_media_type" => self.output.media_type = Some(key.text()?),
                "input_modes" => self.input.modes = key.texts()?,
                "output_modes" => self.output.modes = key.texts()?,
                "contract" => self.contract = Some(key.rust("OtherSkill")?),
                "crate" => self.forge = key.rust("path::to::a2a_forge")?,
                _ => return Err(key.unknown(KEYS)),
            }
            if !matches!(key.name.as_str(), "contract" | "crate") {
                let message = format!("`contract` supplies `{}`; remove one of the two", key.name);
                contract_conflict.get_or_insert(key.error(message));
            }
            Ok(())
        })?;
        if let Some(attr) = inner_attributes(&self.item.data).find(|a| a.path().is_ident("skill")) {
            return Err(Error::new_spanned(
                attr,
                "`#[skill(...)]` describes the type; move it there",
            ));
        }
        if self.contract.is_some() {
            return contract_conflict.map_or(Ok(()), Err);
        }
        self.description =
            attr::description(description.as_ref(), self.item, "skill", &self.forge)?;
        self.validate()
    }

    fn validate(&self) -> Result<()> {
        if self.tags.is_empty() {
            let message = "A2A requires a tag on every skill: add `#[skill(tags = [\"...\"])]`";
            return Err(Error::new(self.item.ident.span(), message));
        }
        let id = self.id.value();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if id.is_empty() || id.len() > MAX_ID || !id.chars().all(is_allowed) {
            let message = format!(
                "the id {id:?} cannot be part of a media type: give `#[skill(id = \"...\")]` \
                 up to {MAX_ID} ASCII letters, digits, `-`, `_` and `.`"
            );
            return Err(Error::new(self.id.span(), message));
        }
        if let Some(scope) = self.scopes.iter().find(|s| s.value().contains(char::is_whitespace)) {
            let message = "a scope has no spaces; list each one: `scopes = [\"read\", \"write\"]`";
            return Err(Error::new(scope.span(), message));
        }
        for Side { name, ty, media_type, .. } in [&self.input, &self.output] {
            if let (None, Some(media_type)) = (ty, media_type) {
                let message = format!(
                    "this names the media type of a typed {name}: add `{name} = SomeType`, \
                     or list untyped media in `{name}_modes`"
                );
                return Err(Error::new(media_type.span(), message));
            }
        }
        Ok(())
    }
}

fn inner_attributes(data: &Data) -> Box<dyn Iterator<Item = &syn::Attribute> + '_> {
    match data {
        Data::Struct(data) => Box::new(data.fields.iter().flat_map(|field| &field.attrs)),
        Data::Enum(data) => Box::new(data.variants.iter().flat_map(|variant| &variant.attrs)),
        Data::Union(data) => Box::new(data.fields.named.iter().flat_map(|field| &field.attrs)),
    }
}
