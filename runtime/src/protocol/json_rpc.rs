//! The envelopes of JSON-RPC 2.0. Ids, parameters and results stay JSON text.

use a2a_forge::MAX_DEPTH;
use a2a_forge::v1::ErrorKind;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

use super::A2aError;

/// The longest id, since each event of a stream repeats it.
const MAX_ID: usize = 1024;

/// The members of a request or response, each as its JSON text.
#[derive(Default)]
pub(crate) struct Envelope<'a> {
    version: Option<&'a [u8]>,
    id: Option<&'a [u8]>,
    method: Option<&'a [u8]>,
    params: Option<&'a [u8]>,
    result: Option<&'a [u8]>,
    error: Option<&'a [u8]>,
}

impl<'a> Envelope<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, A2aError> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let mut envelope = Self::default();
        match envelope.fill(body) {
            Ok(None) => Ok(envelope),
            Ok(Some(fault)) => Err(invalid(fault)),
            Err(error) => Err(match error.error_type {
                JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                    A2aError::invalid(
                        "",
                        format!("nested deeper than the limit of {MAX_DEPTH} levels"),
                    )
                }
                _ => A2aError::because(ErrorKind::JsonParse, error.description(&Jiter::new(body))),
            }),
        }
    }

    /// Reads to the end, since broken JSON is reported before the fault of an envelope.
    fn fill(&mut self, body: &'a [u8]) -> Result<Option<&'static str>, JiterError> {
        let mut jiter = Jiter::new(body);
        if jiter.peek()? != jiter::Peek::Object {
            jiter.next_skip()?;
            return jiter.finish().map(|()| Some("expected one JSON object, and no batch"));
        }
        let (mut fault, mut other) = (None, None);
        let mut next = jiter.known_object()?;
        while let Some(key) = next {
            let member = match key {
                "jsonrpc" => &mut self.version,
                "id" => &mut self.id,
                "method" => &mut self.method,
                "params" => &mut self.params,
                "result" => &mut self.result,
                "error" => &mut self.error,
                _ => &mut other,
            };
            let (peek, start) = (jiter.peek()?, jiter.current_index());
            jiter.known_skip(peek)?;
            if member.replace(&body[start..jiter.current_index()]).is_some() {
                fault = Some("a member is given twice");
            }
            other = None;
            next = jiter.next_key()?;
        }
        jiter.finish().map(|()| fault)
    }

    /// The id, or `null` if there is none that can be sent back.
    pub(crate) fn id(&self) -> &'a [u8] {
        self.id.filter(|id| is_id(id)).unwrap_or(b"null")
    }

    /// The method and parameters of a request.
    pub(crate) fn call(&self) -> Result<(String, &'a [u8]), A2aError> {
        if self.version != Some(b"\"2.0\"") {
            return Err(invalid("`jsonrpc` must be \"2.0\""));
        }
        if !self.id.is_none_or(is_id) {
            return Err(invalid("`id` must be a number or a short string"));
        }
        let method =
            self.method.and_then(|text| Jiter::new(text).next_str().ok().map(str::to_owned));
        let method = method.ok_or_else(|| invalid("`method` must be a string"))?;
        Ok((method, self.params.filter(|params| params != b"null").unwrap_or(b"{}")))
    }

    /// The result or the error of a response. `None` if it has neither.
    pub(crate) fn outcome(&self) -> Option<Result<&'a [u8], A2aError>> {
        match self.error.filter(|error| error != b"null") {
            Some(error) => A2aError::from_json_rpc(&serde_json::from_slice(error).ok()?).map(Err),
            None => self.result.map(Ok),
        }
    }
}

fn is_id(text: &[u8]) -> bool {
    matches!(text, [b'"' | b'-' | b'0'..=b'9' | b'n', ..])
        && text.len() <= MAX_ID
        && str::from_utf8(text).is_ok()
}

fn invalid(cause: &str) -> A2aError {
    A2aError::because(ErrorKind::InvalidRequest, cause)
}

/// Writes a request. `method` needs no escaping.
pub(crate) fn write_request(
    out: &mut Vec<u8>,
    id: &[u8],
    method: &str,
    params: impl FnOnce(&mut Vec<u8>),
) {
    write(out, id, br#","method":""#, |out| {
        out.extend_from_slice(method.as_bytes());
        out.extend_from_slice(br#"","params":"#);
        params(out);
    });
}

pub(crate) fn write_result(out: &mut Vec<u8>, id: &[u8], result: impl FnOnce(&mut Vec<u8>)) {
    write(out, id, br#","result":"#, result);
}

pub(crate) fn write_error(out: &mut Vec<u8>, id: &[u8], error: &A2aError) {
    let error = error.to_json_rpc().to_string();
    write(out, id, br#","error":"#, |out| out.extend_from_slice(error.as_bytes()));
}

fn write(out: &mut Vec<u8>, id: &[u8], key: &[u8], value: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    out.extend_from_slice(id);
    out.extend_from_slice(key);
    value(out);
    out.push(b'}');
}
