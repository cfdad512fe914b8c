//! A stream that outlives its connection.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use a2a_forge::v1::{SendMessageResponse, StreamResponse};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};

use super::ClientError;
use super::accumulator::Accumulator;
use super::event_source::EventSource;

/// The events of a task as the agent sent them, or a single message. Dropping it leaves the task
/// running. To get the task's outcome, use a [`Follower`](super::Follower).
///
/// When the connection drops, the client subscribes again, and the next event is a snapshot of the
/// task. So [`Task::apply`](a2a_forge::v1::Task::apply) on each event never misses or repeats
/// anything.
///
/// The stream ends after a single message, a terminal state or an interrupted state. Any other end
/// is an error.
#[must_use]
pub struct Events {
    stream: BoxStream<'static, Result<StreamResponse, ClientError>>,
    max_reply: usize,
}

impl Events {
    /// `first` is the event that opened `source`, unless the caller has consumed it.
    pub(super) fn new(source: EventSource, first: Option<StreamResponse>) -> Self {
        let max_reply = source.client.settings().max_reply;
        let rest = stream::try_unfold(source, |mut source| async {
            Ok(source.next().await?.map(|event| (event, source)))
        });
        Self { stream: stream::iter(first.map(Ok)).chain(rest).fuse().boxed(), max_reply }
    }

    /// The next event. It is safe to cancel, as in `tokio::select!`.
    pub async fn next(&mut self) -> Option<Result<StreamResponse, ClientError>> {
        self.stream.next().await
    }

    /// Reads the stream from its first event, and returns what a blocking send would have.
    ///
    /// It fails for a task that grows past `max_reply`, or streams more than 10,000 artifacts.
    pub async fn finish(mut self) -> Result<SendMessageResponse, ClientError> {
        let mut accumulator = Accumulator::new(self.max_reply, None);
        while let Some(mut event) = self.next().await.transpose()? {
            accumulator.normalize(&mut event);
            accumulator.apply(event)?;
        }
        accumulator.merge_messages();
        Ok(accumulator.into_response())
    }
}

impl Stream for Events {
    type Item = Result<StreamResponse, ClientError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.stream.poll_next_unpin(cx)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
