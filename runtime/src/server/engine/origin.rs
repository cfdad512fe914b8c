//! What is stored of a request, so that another process can run its turn again. It has no credential.

use a2a_forge::Id;
use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::SendMessageRequest;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Call;
use crate::auth::Caller;
use crate::server::TaskContext;
use crate::server::store::Record;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Origin {
    scopes: Vec<String>,
    extensions: Vec<String>,
    trace: Option<(String, Option<String>)>,
    /// Without its message, which the history has.
    request: SendMessageRequest,
    answer: Option<Id>,
}

pub(super) fn write(task: &TaskContext) -> Bytes {
    let (configuration, metadata) = (task.request.configuration.clone(), task.metadata().cloned());
    let origin = Origin {
        scopes: task.caller().scopes().map(str::to_owned).collect(),
        extensions: task.extensions().to_vec(),
        trace: task
            .trace_context()
            .map(|it| (it.traceparent().into(), it.tracestate().map(Into::into))),
        request: SendMessageRequest { configuration, metadata, ..SendMessageRequest::default() },
        answer: task.answer().map(|answer| answer.message_id.clone()),
    };
    serde_json::to_vec(&origin).unwrap_or_default().into()
}

/// `None` if the turn was not stored to be run again.
pub(super) fn read(owner: &str, record: &Record) -> Option<(Call, Box<SendMessageRequest>)> {
    let Origin { scopes, extensions, trace, mut request, answer } =
        serde_json::from_slice(record.origin.as_ref()?).ok()?;
    let mut history = record.task.history.iter();
    request.message = answer.and_then(|id| history.rfind(|it| it.message_id == id).cloned());
    let call = Call {
        caller: Caller::new(owner).with_scopes(scopes),
        extensions,
        trace: trace.and_then(|(parent, state)| TraceContext::parse(&parent, state.as_deref())),
        is_legacy: false,
    };
    Some((call, Box::new(request)))
}
