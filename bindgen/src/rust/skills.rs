//! Writes the unit struct of a skill, and its `Skill`.

use a2a_forge::skill::media_type;
use a2a_forge::v1::AgentSkill;
use a2a_forge_codegen::json_schema::{Model, inert_doc};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::plan::{Payload, Skill};

pub(super) fn emit_skill(
    name: &str,
    skill: &Skill,
    model: &Model,
    forge: &syn::Path,
) -> TokenStream {
    let Skill { descriptor, version, is_input_canonical, input, output } = skill;
    let AgentSkill { id, examples, .. } = descriptor;
    let (name, id) = (format_ident!("{name}"), id.as_str());
    // A card must have these three, and the one that is served should be valid.
    let or_id = |text: &str| if text.trim().is_empty() { id } else { text }.to_owned();
    let (title, description) = (or_id(&descriptor.name), or_id(&descriptor.description));
    let tags = if descriptor.tags.is_empty() { &[id.to_owned()][..] } else { &descriptor.tags };
    let (input_modes, output_modes) =
        (list_modes(&descriptor.input_modes, input), list_modes(&descriptor.output_modes, output));
    // Requirements are alternatives, so any one of them suffices.
    let requirement = descriptor.security_requirements.iter().take(1);
    let scopes = requirement.flat_map(|one| one.schemes.values()).flat_map(|scopes| &scopes.list);

    let doc = inert_doc(if description.is_empty() { "A skill." } else { &description });
    let is_untyped =
        |payload: &Payload| payload.contract().is_some_and(|known| known.root.is_none());
    let note = (is_untyped(input) || is_untyped(output)).then(|| {
        quote! {
            #[doc = ""]
            #[doc = " `Json` represents a payload whose schema is not on the card."]
        }
    });
    let (input_format, input_type) = emit_payload(input, model, forge);
    let (output_format, output_type) = emit_payload(output, model, forge);
    let schemas = [("input_schema", input), ("output_schema", output)].map(|(method, payload)| {
        let (method, schema) = (format_ident!("{method}"), payload.contract()?.schema.as_deref()?);
        Some(quote! {
            fn #method() -> Option<&'static #forge::skill::LazySchema> {
                static SCHEMA: #forge::skill::LazySchema = #forge::skill::LazySchema::from_json(#schema);
                Some(&SCHEMA)
            }
        })
    });
    quote! {
        #[doc = #doc]
        #note
        #[derive(Clone, Copy, Debug, Default)]
        #[allow(clippy::all, non_camel_case_types)]
        pub struct #name;
        #[allow(clippy::all)]
        impl #forge::Skill for #name {
            const ID: &'static str = #id;
            const SCOPES: &'static [&'static str] = &[#(#scopes),*];
            const VERSION: &'static str = #version;
            const INPUT: #forge::skill::Format = #forge::skill::Format::#input_format;
            const OUTPUT: #forge::skill::Format = #forge::skill::Format::#output_format;
            const IS_INPUT_CANONICAL: bool = #is_input_canonical;
            type Input = #input_type;
            type Output = #output_type;
            fn descriptor() -> #forge::v1::AgentSkill {
                #forge::v1::AgentSkill {
                    id: #id.into(),
                    name: #title.into(),
                    description: #description.into(),
                    tags: vec![#(#tags.into()),*],
                    examples: vec![#(#examples.into()),*],
                    input_modes: vec![#(#input_modes.into()),*],
                    output_modes: vec![#(#output_modes.into()),*],
                    ..Default::default()
                }
            }
            #(#schemas)*
        }
    }
}

/// The card's modes, with the one that the payload is sent in.
fn list_modes<'a>(listed: &'a [String], payload: &'a Payload) -> Vec<&'a str> {
    let own = match payload {
        Payload::Text => Some(media_type::TEXT),
        Payload::Parts => listed.is_empty().then_some("*/*"),
        Payload::Json { media_type, .. } => Some(media_type.as_str()),
    };
    let is_new = |own: &&str| !listed.iter().any(|mode| media_type::matches(mode, own));
    listed.iter().map(String::as_str).chain(own.filter(is_new)).collect()
}

/// The variant of `Format`, and the Rust type.
fn emit_payload(payload: &Payload, model: &Model, forge: &syn::Path) -> (TokenStream, TokenStream) {
    match payload {
        Payload::Text => (quote!(Text), quote!(String)),
        Payload::Parts => (quote!(Parts), quote!(#forge::skill::Parts)),
        Payload::Json { media_type, contract } => {
            let name = contract.root.map(|root| format_ident!("{}", model.definitions[root].name));
            (
                quote!(Typed(#media_type)),
                name.map_or_else(|| quote!(#forge::Json), |name| quote!(#name)),
            )
        }
    }
}
