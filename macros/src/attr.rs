//! Reading attributes: what both derives share.

use heck::ToTitleCase;
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, DeriveInput, Error, Expr, Lit, LitStr, Meta, Path, Result, Token, parse_quote,
};

/// One key in an attribute, before its value is read.
pub struct Key<'a> {
    pub name: String,
    meta: ParseNestedMeta<'a>,
}

/// Calls `read` with each key of each `#[attribute(...)]`. Only `repeatable` may come twice.
pub fn for_each_key(
    attrs: &[Attribute],
    attribute: &str,
    repeatable: Option<&str>,
    mut read: impl FnMut(&Key) -> Result<()>,
) -> Result<()> {
    let mut seen = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident(attribute)) {
        attr.parse_nested_meta(|meta| {
            let key = Key { name: meta.path.to_token_stream().to_string(), meta };
            if seen.contains(&key.name) && repeatable != Some(&key.name) {
                return Err(key.error(format!("`{}` is given twice; keep one", key.name)));
            }
            read(&key)?;
            seen.push(key.name);
            Ok(())
        })?;
    }
    Ok(())
}

impl Key<'_> {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new_spanned(&self.meta.path, message)
    }

    pub fn unknown(&self, keys: &str) -> Error {
        self.error(format!("unknown key `{}`; the keys here are {keys}", self.name))
    }

    fn value<T>(&self, form: &str, parse: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
        let message = format!("expected `{} = {form}`", self.name);
        let input = self.meta.value().map_err(|_| self.error(&message))?;
        parse(input).map_err(|error| Error::new(error.span(), message))
    }

    pub fn flag(&self) -> Result<()> {
        if self.meta.input.is_empty() || self.meta.input.peek(Token![,]) {
            return Ok(());
        }
        Err(self.error(format!("`{}` takes no value; remove it", self.name)))
    }

    /// A type or a path, which is written without quotes.
    pub fn rust<T: Parse>(&self, example: &str) -> Result<T> {
        self.value(example, T::parse)
    }

    pub fn text(&self) -> Result<LitStr> {
        self.value("\"...\"", <LitStr as Parse>::parse).and_then(|text| self.filled(text))
    }

    pub fn texts(&self) -> Result<Vec<LitStr>> {
        let texts = self.value("[\"...\", \"...\"]", |input| {
            let content;
            syn::bracketed!(content in input);
            content.parse_terminated(<LitStr as Parse>::parse, Token![,])
        })?;
        if texts.is_empty() {
            return Err(self.error(format!("`{}` is empty; list at least one", self.name)));
        }
        texts.into_iter().map(|text| self.filled(text)).collect()
    }

    fn filled(&self, text: LitStr) -> Result<LitStr> {
        if text.value().trim().is_empty() {
            let message = format!("`{}` cannot be blank; write some text", self.name);
            return Err(Error::new(text.span(), message));
        }
        Ok(text)
    }
}

/// `ReconcileInvoice` as "Reconcile Invoice".
pub fn title(ident: &Ident) -> LitStr {
    LitStr::new(&ident.unraw().to_string().to_title_case(), ident.span())
}

/// The lines of the doc comment, which may be macro calls, such as `include_str!`.
fn doc_comment(input: &DeriveInput, attribute: &str) -> Result<Vec<TokenStream>> {
    let lines = input.attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    let is_blank = |line: &Expr| matches!(line, Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if text.value().trim().is_empty());
    if lines.clone().all(is_blank) {
        let message = format!(
            "callers choose by the description: add a doc comment to `{}`, \
             or `#[{attribute}(description = \"...\")]`",
            input.ident
        );
        return Err(Error::new(input.ident.span(), message));
    }
    Ok(lines.map(ToTokens::to_token_stream).collect())
}

/// An expression for the description: the one that was given, or else the doc comment.
pub fn description(
    given: Option<&LitStr>,
    input: &DeriveInput,
    attribute: &str,
    forge: &Path,
) -> Result<TokenStream> {
    Ok(match given {
        Some(text) => parse_quote!(::std::string::String::from(#text)),
        None => {
            let lines = doc_comment(input, attribute)?;
            parse_quote!(#forge::skill::__private::unwrap_lines(&[#(#lines),*]))
        }
    })
}
