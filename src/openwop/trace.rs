//! W3C trace context, which correlates requests and never decides who a caller is.

use crate::v1::Message;
use crate::{Json, Metadata};

/// The W3C recommendation lets a receiver drop a longer `tracestate`.
const MAX_STATE: usize = 512;

/// A well-formed `traceparent`, with its `tracestate` if that is well formed too.
///
/// ```
/// use a2a_forge::openwop::TraceContext;
///
/// let header = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
/// let trace = TraceContext::parse(header, Some("vendor=1")).unwrap();
/// assert_eq!(trace.trace_id(), "4bf92f3577b34da6a3ce929d0e0e4736");
/// assert_eq!(TraceContext::parse("00-not-a-trace", None), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    parent: String,
    state: Option<String>,
}

impl TraceContext {
    /// The name of the header, and of the key under `metadata.openwop`.
    pub const TRACEPARENT: &str = "traceparent";
    /// The name of the header, and of the key under `metadata.openwop`.
    pub const TRACESTATE: &str = "tracestate";

    /// Reads the two values. A malformed one is ignored, and never fails a request.
    pub fn parse(traceparent: &str, tracestate: Option<&str>) -> Option<Self> {
        let mut fields = traceparent.trim_ascii().split('-');
        let mut hex = |digits| {
            let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            fields.next().filter(|field| field.len() == digits && field.bytes().all(is_hex))
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        let is_zero = |id: &str| id.bytes().all(|byte| byte == b'0');
        // A later version may add fields, which are not passed on.
        let has_excess = version == "00" && fields.next().is_some();
        if version == "ff" || has_excess || is_zero(trace) || is_zero(span) {
            return None;
        }
        let state = tracestate.map(str::trim_ascii).filter(|state| is_state(state));
        Some(Self { parent: format!("00-{trace}-{span}-{flags}"), state: state.map(str::to_owned) })
    }

    /// The context under a message's `metadata.openwop`, which wins over the headers.
    pub fn from_message(message: &Message) -> Option<Self> {
        Self::from_declared(&super::declared::read(message.metadata.as_ref()))
    }

    pub(super) fn from_declared(declared: &Metadata) -> Option<Self> {
        let text = |key| declared.get(key).and_then(Json::to_text);
        Self::parse(&text(Self::TRACEPARENT)?, text(Self::TRACESTATE).as_deref())
    }

    /// Puts the context under a message's `metadata.openwop`, in place of any that is there.
    pub fn attach(&self, message: &mut Message) {
        super::declared::edit(&mut message.metadata, |declared| {
            declared.insert(Self::TRACEPARENT, self.traceparent());
            match self.tracestate() {
                Some(state) => declared.insert(Self::TRACESTATE, state),
                None => declared.remove(Self::TRACESTATE),
            };
        });
    }

    /// The `traceparent` to send on. It is always a valid header value.
    pub fn traceparent(&self) -> &str {
        &self.parent
    }

    /// The `tracestate` to send on. It is always a valid header value.
    pub fn tracestate(&self) -> Option<&str> {
        self.state.as_deref()
    }

    /// The 32 hex digits that name the whole trace.
    pub fn trace_id(&self) -> &str {
        &self.parent[3..35]
    }

    /// The 16 hex digits that name the caller's span.
    pub fn parent_id(&self) -> &str {
        &self.parent[36..52]
    }
}

fn is_state(state: &str) -> bool {
    let is_key = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9') || b"_-*/@".contains(&byte);
    let is_value = |byte| matches!(byte, b' '..=b'~') && byte != b'=';
    let is_member = |member: &str| {
        member.split_once('=').is_some_and(|(key, value)| {
            !key.is_empty()
                && !value.is_empty()
                && key.bytes().all(is_key)
                && value.bytes().all(is_value)
        })
    };
    let members = || {
        let members = state.split(',').map(|member| member.trim_matches([' ', '\t']));
        members.filter(|member| !member.is_empty())
    };
    state.len() <= MAX_STATE && (1..=32).contains(&members().count()) && members().all(is_member)
}
