//! What one request says of the host that sent it.

use a2a_forge::openwop::TraceContext;
use http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;

/// The W3C recommendation lets no more be relied on.
const MAX_BAGGAGE_BYTES: usize = 8192;

/// What the host has declared that it can do.
#[derive(Clone, Copy)]
pub(super) struct Host {
    /// Of revision 2026-07-28 or later, where a server sends no requests.
    pub is_modern: bool,
    pub has_tasks: bool,
    pub has_forms: bool,
    pub has_urls: bool,
}

impl Host {
    pub fn of(context: &RequestContext<RoleServer>) -> Self {
        let is_modern = context.protocol_version().is_some_and(|it| !it.has_initialize());
        let capabilities = context.client_capabilities().unwrap_or_default();
        let elicitation = capabilities.elicitation.as_ref();
        Self {
            is_modern,
            has_tasks: is_modern && capabilities.supports_tasks(),
            // An empty capability means forms.
            has_forms: elicitation.is_some_and(|it| it.form.is_some() || it.url.is_none()),
            has_urls: elicitation.is_some_and(|it| it.url.is_some()),
        }
    }
}

/// The trace of a request, from its `_meta` or else its HTTP headers.
pub(super) fn trace(context: &RequestContext<RoleServer>) -> Option<TraceContext> {
    let meta = &context.meta;
    meta.get_traceparent().and_then(|it| TraceContext::parse(it, meta.get_tracestate())).or_else(
        || {
            let parent = header(context, TraceContext::TRACEPARENT)?;
            TraceContext::parse(parent, header(context, TraceContext::TRACESTATE))
        },
    )
}

/// The members of the request's baggage whose keys are `allowed`.
pub(super) fn baggage(context: &RequestContext<RoleServer>, allowed: &[String]) -> Option<String> {
    let baggage = context.meta.get_baggage().or_else(|| header(context, "baggage"))?;
    let may_cross = |member: &&str| {
        let key = member.split_once('=').map(|(key, _)| key.trim_ascii());
        allowed.iter().any(|it| Some(it.as_str()) == key)
            && member.bytes().all(|byte| matches!(byte, b' '..=b'~'))
    };
    let kept =
        baggage.split(',').map(str::trim_ascii).filter(may_cross).collect::<Vec<_>>().join(",");
    (1..=MAX_BAGGAGE_BYTES).contains(&kept.len()).then_some(kept)
}

fn header<'a>(context: &'a RequestContext<RoleServer>, name: &str) -> Option<&'a str> {
    context.extensions.get::<Parts>()?.headers.get(name)?.to_str().ok()
}
