//! OpenWOP as the A2A client: a peer's task as a run, and its errors as envelopes.

mod document;
mod error;
mod event;
mod log;
mod outbound;
mod outputs;
mod relay;

use std::{fmt, io};

pub use self::document::PeerDocument;
pub use self::error::PeerError;
pub use self::event::RunEvent;
pub use self::log::run_id_for;
pub use self::outbound::{NotPermitted, outbound};
pub use self::relay::Relay;
use super::Malformed;

/// What one response of a peer gives.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Relayed {
    /// The events to append to the run's log.
    pub events: Vec<RunEvent>,
    /// What had no counterpart.
    pub warnings: Vec<Warning>,
}

/// Something from one side that the other does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The state is unspecified, or is one that the schema lacks.
    UnknownState,
    /// A part or a response has no content of a kind that the table maps.
    UnknownContent,
    /// The task did not complete, and only `run.completed` carries data and files. They can be had
    /// from [`Relay::outputs`].
    UnsentOutputs,
    /// An artifact came after the task's end.
    LateArtifact,
    /// A run has a status that OpenWOP has added since, or none at all.
    UnknownStatus,
    /// A run event's `sequence` is not above that of the events before it.
    OutOfSequence,
}

/// Why a response was not relayed. The relay is as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum RelayError {
    /// The response is not valid A2A. It converts into a [`PeerError`].
    Invalid(Malformed),
    /// The [`BlobSink`](super::BlobSink) failed.
    Blob(io::Error),
}

impl From<Malformed> for RelayError {
    fn from(cause: Malformed) -> Self {
        Self::Invalid(cause)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownState => "the task's state is unspecified or unknown, so the run's stays",
            Self::UnknownContent => "content of an unknown kind is left out",
            Self::UnsentOutputs => {
                "the task did not complete, so the data and files of its artifacts are left out"
            }
            Self::LateArtifact => "an artifact that follows the end of its task is left out",
            Self::UnknownStatus => "the run's status is unknown, so its task is shown as not ended",
            Self::OutOfSequence => "an event whose `sequence` does not rise is taken for a repeat",
        })
    }
}

impl fmt::Display for RelayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(cause) => cause.fmt(f),
            Self::Blob(cause) => write!(f, "cannot store a file: {cause}"),
        }
    }
}

impl std::error::Error for RelayError {}
