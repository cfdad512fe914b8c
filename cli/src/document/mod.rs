//! A JSON file as an A2A document: its envelope, its version and its type.

mod envelope;
mod infer;
mod json;
mod types;
mod version;

use a2a_forge::legacy::{self, Converted};
use a2a_forge::{DecodeError, DecodeErrorKind, Path, v1};

use crate::diagnostic::{Diagnostic, Severity};

pub use envelope::Envelope;
pub use types::{AnyMessage, Type};
pub use version::Version;

use json::Value;

#[derive(clap::Args)]
pub struct TypeArgument {
    /// The A2A 1.0 message to expect, such as AgentCard or Task [default: the one that fits]
    #[arg(id = "type", long, value_name = "TYPE", value_parser = Type::parser())]
    #[arg(ignore_case = true, hide_possible_values = true)]
    pub type_: Option<&'static Type>,
}

/// A file that is known to be JSON.
pub struct Document<'a> {
    pub envelope: Option<Envelope<'a>>,
    /// The message. A JSON-RPC error response has none.
    payload: Option<Value<'a>>,
}

/// What came of reading a document's message.
pub struct Reading {
    pub type_: &'static Type,
    pub outcome: Result<Converted<Box<dyn AnyMessage>>, Diagnostic>,
}

impl<'a> Document<'a> {
    /// Finds the message in a file. `type_` only serves to give a syntax error its path.
    pub fn new(text: &'a [u8], type_: Option<&Type>) -> Result<Self, Diagnostic> {
        let whole = Value::new(text).ok_or_else(|| not_json(text, type_))?;
        let envelope = Envelope::recognise(&whole)?;
        let payload = envelope.as_ref().map_or(Some(whole), Envelope::payload);
        Ok(Self { envelope, payload })
    }

    /// The key of the envelope under which the message is.
    pub fn payload_key(&self) -> Option<&'static str> {
        self.envelope.as_ref().map(Envelope::payload_key)
    }

    /// The version that the document looks like.
    pub fn version(&self) -> Version {
        let named = self.envelope.as_ref().and_then(Envelope::method).map(|(_, version)| version);
        let is_legacy = || self.payload.as_ref().is_some_and(version::looks_legacy);
        named.unwrap_or_else(|| if is_legacy() { Version::Legacy } else { Version::Current })
    }

    /// The type that the envelope's method takes.
    pub fn type_of_method(&self) -> Option<&'static Type> {
        let (operation, _) = self.envelope.as_ref()?.method()?;
        Type::named(operation.request_type())
    }

    /// A warning, if the given type is not the one that the method takes.
    pub fn mismatch_with_method(&self, given: Option<&Type>) -> Option<Diagnostic> {
        let (given, taken) = (given?.name, self.type_of_method()?.name);
        let message = format_args!("this method takes {taken}, not {given}");
        (given != taken).then(|| Diagnostic::at_member("method", message).into_warning())
    }

    /// Reads the message as the given type, or else as the one that fits best.
    ///
    /// A JSON-RPC error response gives `None`.
    pub fn read(
        &self,
        type_: Option<&'static Type>,
        version: Version,
    ) -> Result<Option<Reading>, Diagnostic> {
        let Some(payload) = &self.payload else { return Ok(None) };
        let candidates = match type_.or_else(|| self.type_of_method()) {
            Some(type_) => vec![type_],
            None => infer::candidates(payload, version, self.envelope.is_some()),
        };
        let is_alone = candidates.len() == 1;
        let mut best: Option<Reading> = None;
        for type_ in candidates {
            let outcome = self.read_as(payload, type_, version);
            if is_alone || outcome.as_ref().is_ok_and(|read| read.value.is_valid()) {
                return Ok(Some(Reading { type_, outcome }));
            }
            if best.as_ref().is_none_or(|best| best.outcome.is_err() && outcome.is_ok()) {
                best = Some(Reading { type_, outcome });
            }
        }
        best.map(Some).ok_or_else(|| {
            let message = "this is like no A2A message; name the one to expect with --type";
            Diagnostic::new(Severity::Error, Path::default(), message).within(self.payload_key())
        })
    }

    fn read_as(
        &self,
        payload: &Value<'_>,
        type_: &Type,
        version: Version,
    ) -> Result<Converted<Box<dyn AnyMessage>>, Diagnostic> {
        // Servers answer `null` where there is nothing to say, and 0.3 has no `params` for a card.
        let is_nothing = self.envelope.is_some() && payload.text == b"null";
        let text = if is_nothing && version == Version::Current { b"{}" } else { payload.text };
        let diagnostic = match type_.read_json(text, version) {
            Ok(read) => return Ok(read),
            Err(legacy::Error::Decode(error)) => Diagnostic::unreadable(&error, payload.start),
            Err(other) => Diagnostic::new(Severity::Error, Path::default(), other),
        };
        Err(diagnostic.within(self.payload_key()))
    }
}

/// Says why a file is not JSON, in the words of the library's reader.
fn not_json(text: &[u8], type_: Option<&Type>) -> Diagnostic {
    // A mismatch before the syntax error may only mean that the message is in an envelope.
    let is_syntax = |error: &DecodeError| matches!(error.kind(), DecodeErrorKind::Syntax(_));
    let error = match type_.map(|type_| type_.read_json(text, Version::Current)) {
        Some(Err(legacy::Error::Decode(error))) if is_syntax(&error) => Some(error),
        _ => v1::Empty::from_json(text).err(),
    };
    match error {
        _ if text.trim_ascii().is_empty() => Diagnostic::new(
            Severity::Error,
            Path::default(),
            "expected JSON, but the file is empty",
        ),
        Some(error) => Diagnostic::unreadable(&error, 0),
        None => Diagnostic::new(Severity::Error, Path::default(), "expected one JSON value"),
    }
}
