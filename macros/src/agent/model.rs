//! What an agent's fields and `#[agent(...)]` say, and the rules that they must keep.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, LitStr, Member, Path, Result, Type};

use crate::{attr, manifest};

const KEYS: &str = "`name`, `description`, `version` and `crate`";

pub struct Agent<'a> {
    pub item: &'a DeriveInput,
    pub forge: Path,
    pub name: LitStr,
    /// An expression of type `String`.
    pub description: TokenStream,
    pub version: Option<LitStr>,
    pub skills: Vec<SkillField<'a>>,
}

pub struct SkillField<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub is_default: bool,
}

impl<'a> Agent<'a> {
    pub fn new(item: &'a DeriveInput) -> Self {
        Self {
            item,
            forge: manifest::crate_path(),
            name: attr::title(&item.ident),
            description: quote!(::std::string::String::new()),
            version: None,
            skills: Vec::new(),
        }
    }

    pub fn read(&mut self) -> Result<()> {
        let mut description = None;
        attr::for_each_key(&self.item.attrs, "agent", None, |key| {
            match key.name.as_str() {
                "name" => self.name = key.text()?,
                "description" => description = Some(key.text()?),
                "version" => self.version = Some(key.text()?),
                "crate" => self.forge = key.rust("path::to::a2a_forge")?,
                _ => return Err(key.unknown(KEYS)),
            }
            Ok(())
        })?;
        self.description =
            attr::description(description.as_ref(), self.item, "agent", &self.forge)?;

        let refuse = |message| Err(Error::new(self.item.ident.span(), message));
        let Data::Struct(data) = &self.item.data else {
            return refuse(
                "an agent has all its skills at once: make it a struct with a field for each",
            );
        };
        self.read_fields(&data.fields)?;
        if self.skills.is_empty() {
            return refuse(
                "A2A requires a skill on every card: add a field whose type derives `Skill`",
            );
        }
        Ok(())
    }

    fn read_fields(&mut self, fields: &'a Fields) -> Result<()> {
        for (member, field) in fields.members().zip(fields) {
            let (mut is_skipped, mut is_default) = (false, false);
            attr::for_each_key(&field.attrs, "agent", None, |key| {
                match key.name.as_str() {
                    "skip" => is_skipped = true,
                    "default" if self.skills.iter().any(|skill| skill.is_default) => {
                        return Err(key.error("an earlier skill is the default already; keep one"));
                    }
                    "default" => is_default = true,
                    _ => return Err(key.unknown("`skip` and `default`")),
                }
                if is_skipped && is_default {
                    return Err(key.error("a skipped field cannot be the default skill; keep one"));
                }
                key.flag()
            })?;
            if !is_skipped {
                self.skills.push(SkillField { member, ty: &field.ty, is_default });
            }
        }
        Ok(())
    }
}
