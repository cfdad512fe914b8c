//! What a host adds to a message that it sends.

use std::fmt;

use crate::openwop::{Purposes, TraceContext};
use crate::v1::Message;

/// The data's label is `[]`, so it may not go to another party.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotPermitted;

/// Readies a message for a peer: it gets the trace context, and the label of the data that went
/// into it, narrowed by any label that it has.
pub fn outbound(
    mut message: Message,
    purposes: &Purposes,
    trace: Option<&TraceContext>,
) -> Result<Message, NotPermitted> {
    let mut label = Purposes::of(message.metadata.as_ref());
    label.narrow(purposes);
    if !label.may_be_passed_on() {
        return Err(NotPermitted);
    }
    label.mark(&mut message.metadata);
    if let Some(trace) = trace {
        trace.attach(&mut message);
    }
    Ok(message)
}

impl fmt::Display for NotPermitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the data's `permittedPurposes` label does not allow passing it on")
    }
}

impl std::error::Error for NotPermitted {}
