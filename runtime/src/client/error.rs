//! Why a call failed.

use std::error::Error;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::openwop::version::Unsupported;
use a2a_forge::skill::PayloadError;
use a2a_forge::v1::{ErrorKind, Message, Task};

use crate::{A2aError, Binding, ErrorCode};

const LEGACY_HINT: &str = "; `ClientBuilder::allow_legacy` (feature `legacy`) allows it";

/// Any error, as a hook for credentials returns it.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// Why a [`Client`](super::Client) has no answer. Its `Display` gives the whole cause on one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The agent, or a proxy before it, refused the request.
    #[error(transparent)]
    Agent(#[from] A2aError),
    /// A URL, header or certificate that the client was given cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The hook for credentials failed.
    #[error("cannot get credentials: {0}")]
    Credentials(BoxError),
    /// No connection was made, so the agent has not seen the request.
    #[error("cannot connect to {origin}: {}", root(&**cause))]
    Connect {
        /// The scheme, host and port.
        origin: String,
        /// What went wrong.
        cause: BoxError,
    },
    /// The connection broke. The agent may have acted on the request.
    #[error("the connection broke: {}", root(&**.0))]
    Broken(BoxError),
    /// The agent did not answer in this time. It may have acted on the request.
    #[error("the agent did not answer within {0:?}")]
    Timeout(Duration),
    /// A reply or event is larger than this limit.
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(usize),
    /// The reply does not follow the protocol.
    #[error("the reply is not valid A2A: {0}")]
    InvalidReply(String),
    /// There is no card to read at the URL.
    #[error("no agent card at {url}: {cause}")]
    NoCard {
        /// Where it was looked for.
        url: String,
        /// What came instead.
        cause: Box<ClientError>,
    },
    /// No trusted key has signed the card.
    #[cfg(feature = "signing")]
    #[error(transparent)]
    Signature(#[from] crate::signing::VerifyError),
    /// The card offers no version of A2A that the client may speak.
    #[error("{0}{hint}", hint = if .0.is_downgrade { LEGACY_HINT } else { "" })]
    Version(Unsupported),
    /// The card offers no binding that the client speaks. These are the ones that it offers.
    #[error("the card has no interface that this client can use; it offers {0:?}")]
    NoInterface(Vec<String>),
    /// The card's interface has no usable URL. [`endpoint`](super::ClientBuilder::endpoint)
    /// replaces it.
    #[error("the URL of the card's {binding} interface is not valid: {cause}")]
    InterfaceUrl {
        /// The interface's binding.
        binding: Binding,
        /// What is wrong with the URL.
        cause: String,
    },
    /// A card or redirect names an origin that needs [`trust`](super::ClientBuilder::trust).
    #[error("the agent points to {origin}, which is not trusted and {reason}")]
    Untrusted {
        /// The scheme, host and port.
        origin: String,
        /// Why it needs trust.
        reason: &'static str,
    },
    /// A stream ended while its task was at work, and could not be taken up again.
    #[error("lost the stream of task {task_id:?}: {cause}")]
    Interrupted {
        /// The task, which may well go on.
        task_id: Id,
        /// The last failure.
        cause: Box<ClientError>,
    },
    /// The task of a typed call has no result: it waits for an answer, or it ended without one.
    #[error("the task {:?} has no result: it is {}, and says {:?}", .0.id, .0.state(), get_status_text(.0))]
    Unfinished(Box<Task>),
    /// The request or result of a typed call does not fit its type.
    #[error(transparent)]
    Payload(#[from] PayloadError),
}

impl From<Unsupported> for ClientError {
    fn from(cause: Unsupported) -> Self {
        Self::Version(cause)
    }
}

impl ClientError {
    /// The error of the protocol that the agent answered with, if it did.
    pub fn kind(&self) -> Option<ErrorKind> {
        if let Self::Agent(error) = self { error.kind() } else { None }
    }

    /// Whether the agent has no such operation, route or task, and so has done nothing.
    pub(super) fn is_unsupported(&self) -> bool {
        use ErrorKind::{MethodNotFound, TaskNotFound, UnsupportedOperation};
        matches!(self, Self::Agent(error) if matches!(
            error.code(),
            ErrorCode::Protocol(MethodNotFound | UnsupportedOperation | TaskNotFound)
                | ErrorCode::Other(404 | 405 | 501)
        ))
    }

    pub(super) fn invalid(cause: impl ToString) -> Self {
        Self::InvalidReply(cause.to_string())
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Agent(error) => error.is_retryable(),
            other => matches!(other, Self::Connect { .. } | Self::Broken(_) | Self::Timeout(_)),
        }
    }
}

/// The layers above the first cause only say that a request failed.
fn root<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

fn get_status_text(task: &Task) -> String {
    task.answer_message().map(Message::text).unwrap_or_default()
}
