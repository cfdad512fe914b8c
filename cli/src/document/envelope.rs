//! The JSON-RPC request or response around a message.

use std::collections::HashSet;

use a2a_forge::Json;
use a2a_forge::v1::Operation;

use super::Version;
use super::json::{Child, Value};
use crate::diagnostic::{Diagnostic, did_you_mean};

const MEMBERS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

pub struct Envelope<'a> {
    whole: Value<'a>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Request(Operation, Version),
    Result,
    Error,
}

impl<'a> Envelope<'a> {
    /// Takes a document as an envelope if it has the members of one.
    pub fn recognise(whole: &Value<'a>) -> Result<Option<Self>, Diagnostic> {
        let has_all = |keys: &[&str]| keys.iter().all(|key| whole.has(key));
        let is_only_envelope = || whole.children().all(|(key, _)| MEMBERS.contains(&key));
        let lacks_version = has_all(&["method", "params"]) || has_all(&["id", "result"]);
        if !(whole.has("jsonrpc") || lacks_version && is_only_envelope()) {
            return Ok(None);
        }
        let mut seen = HashSet::new();
        if let Some((key, _)) = whole.children().find(|(key, _)| !seen.insert(*key)) {
            return Err(Diagnostic::at_member(key, a2a_forge::DecodeErrorKind::Duplicate));
        }
        let has_error = whole.get("error").is_some_and(|error| error.text != b"null");
        let has_result = whole.get("result").is_some_and(|it| !has_error || it.text != b"null");
        let kind = match (whole.has("method"), has_result, has_error) {
            (true, false, false) => request(&whole.string("method").unwrap_or_default())?,
            (false, true, false) => Kind::Result,
            (false, false, true) => Kind::Error,
            _ => {
                let message = "JSON-RPC needs exactly one of `method`, `result` and `error`";
                return Err(Diagnostic::at_member("jsonrpc", message));
            }
        };
        Ok(Some(Self { whole: whole.clone(), kind }))
    }

    pub fn method(&self) -> Option<(Operation, Version)> {
        match self.kind {
            Kind::Request(operation, version) => Some((operation, version)),
            _ => None,
        }
    }

    pub fn payload_key(&self) -> &'static str {
        match self.kind {
            Kind::Request(..) => "params",
            Kind::Result => "result",
            Kind::Error => "error",
        }
    }

    pub(super) fn payload(&self) -> Option<Value<'a>> {
        let absent = Child { text: b"null", start: self.whole.start };
        let payload = self.whole.get(self.payload_key()).unwrap_or(absent);
        (!matches!(self.kind, Kind::Error)).then(|| payload.open())
    }

    /// What is wrong with the envelope itself.
    pub fn faults(&self) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        if self.whole.string("jsonrpc").as_deref() != Some("2.0") {
            faults.push(Diagnostic::at_member("jsonrpc", r#"expected "2.0""#));
        }
        match self.whole.get("id").map(|id| id.text[0]) {
            Some(b'"' | b'-' | b'0'..=b'9' | b'n') => {}
            Some(_) => faults.push(Diagnostic::at_member("id", "expected a string or a number")),
            None if self.method().is_some() => {
                let fault = Diagnostic::at_member("id", "missing, so no answer will come");
                faults.push(fault.into_warning());
            }
            None => faults.push(Diagnostic::at_member("id", "required in a response")),
        }
        if let (Kind::Error, Some(error)) = (self.kind, self.whole.get("error")) {
            let error = error.open();
            let is_integer = |code: Child<'_>| serde_json::from_slice::<i64>(code.text).is_ok();
            if !error.get("code").is_some_and(is_integer) || error.string("message").is_none() {
                let message = "expected an integer `code` and a string `message`";
                faults.push(Diagnostic::at_member("error", message));
            }
        }
        for (key, _) in self.whole.children().filter(|(key, _)| !MEMBERS.contains(key)) {
            let message = format_args!("unknown field{}", did_you_mean(key, MEMBERS));
            faults.push(Diagnostic::at_member(key, message).into_warning());
        }
        faults
    }

    /// The same envelope on one line, in another version and around another message.
    pub fn rewrite(&self, version: Version, payload: Option<&[u8]>) -> Result<Vec<u8>, Diagnostic> {
        let mut members = Vec::new();
        for (key, child) in self.whole.children() {
            let value = match (self.kind, payload) {
                (_, Some(payload)) if key == self.payload_key() => payload.to_vec(),
                (Kind::Request(operation, _), _) if key == "method" => {
                    Json::from(method_name(operation, version)?).as_str().into()
                }
                _ => compact(key, child)?.as_str().into(),
            };
            members.push([Json::from(key).as_str().as_bytes(), b":", &value].concat());
        }
        Ok([b"{", &members.join(&b',')[..], b"}"].concat())
    }
}

fn compact(key: &str, child: Child<'_>) -> Result<Json, Diagnostic> {
    let text =
        str::from_utf8(child.text).map_err(|_| Diagnostic::at_member(key, "invalid UTF-8"))?;
    text.parse().map_err(|error| Diagnostic::unreadable(&error, child.start).within(Some(key)))
}

fn request(method: &str) -> Result<Kind, Diagnostic> {
    let current = Operation::from_name(method).map(|it| Kind::Request(it, Version::Current));
    let legacy = Operation::from_legacy_name(method).map(|it| Kind::Request(it, Version::Legacy));
    current.or(legacy).ok_or_else(|| {
        let known = Operation::ALL.iter().flat_map(|it| [Some(it.name()), it.legacy_name()]);
        let help = did_you_mean(method, known.flatten());
        Diagnostic::at_member("method", format_args!("not a method of A2A 1.0 or 0.3{help}"))
    })
}

fn method_name(operation: Operation, version: Version) -> Result<&'static str, Diagnostic> {
    match version {
        Version::Current => Ok(operation.name()),
        Version::Legacy => operation.legacy_name().ok_or_else(|| {
            Diagnostic::at_member("method", format_args!("A2A 0.3 has no {}", operation.name()))
        }),
    }
}
