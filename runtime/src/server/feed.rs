//! Carries a task's events to one stream.
//!
//! Events are written straight into the stream's buffer, in the form of its binding. So an event
//! costs no allocation, whatever has gathered goes out in one write, and a backlog has an exact size.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{StreamResponse, Task, TaskState};
use parking_lot::Mutex;

use super::Limits;
use super::engine::view;
use crate::{A2aError, ErrorCode};

/// A buffer is set aside, and counts as backlog, once it has this size.
const BLOCK: usize = 64 << 10;

/// Appends one event to a stream's bytes.
pub(super) type Encoder =
    Box<dyn Fn(&StreamResponse, &mut Vec<u8>) -> Result<(), A2aError> + Send + Sync>;

/// When a stream ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    /// Once the task is finished.
    Finished,
    /// Also once it is waiting.
    Waiting,
    /// Also once it begins to wait anew.
    NextWait,
}

/// What all the streams of a server share.
pub(super) struct Feeds {
    limits: Limits,
    open: AtomicUsize,
    backlog: AtomicUsize,
}

/// The store's end of a stream.
pub(super) struct Watcher(Arc<Channel>);

/// The connection's end of a stream.
pub(super) struct Feed(Arc<Channel>);

struct Channel {
    feeds: Arc<Feeds>,
    encode: Encoder,
    until: Until,
    history: Option<usize>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// The first event, if it is large. It is the caller's own request, and so no backlog.
    snapshot: Vec<u8>,
    blocks: VecDeque<Vec<u8>>,
    /// The size of `blocks`.
    backlog: usize,
    latest: Vec<u8>,
    end: Option<Result<(), A2aError>>,
    reader: Option<Waker>,
    /// Whether the reader is to be woken only for what is urgent.
    is_gathering: bool,
}

impl Queue {
    fn is_urgent(&self) -> bool {
        self.end.is_some() || self.backlog > 0 || !self.snapshot.is_empty()
    }
}

impl Feeds {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, open: AtomicUsize::new(0), backlog: AtomicUsize::new(0) })
    }

    /// A stream whose first event has at most `history` messages.
    pub fn open(
        self: &Arc<Self>,
        encode: Encoder,
        until: Until,
        history: Option<usize>,
    ) -> Result<(Watcher, Feed), A2aError> {
        let queue = Mutex::default();
        let channel = Arc::new(Channel { feeds: self.clone(), encode, until, history, queue });
        let feed = Feed(channel.clone());
        if self.open.fetch_add(1, Relaxed) >= self.limits.streams {
            let message =
                format!("The agent has its limit of {} streams open", self.limits.streams);
            return Err(A2aError::new(ErrorCode::Unavailable, message));
        }
        Ok((Watcher(channel), feed))
    }

    /// When all streams together are too far behind, each is allowed little.
    fn allows(&self, backlog: usize) -> bool {
        let is_short = self.backlog.load(Relaxed) > self.limits.total_backlog_bytes;
        backlog <= if is_short { BLOCK } else { self.limits.backlog_bytes }
    }
}

impl Channel {
    /// Returns whether the stream takes more.
    fn push(&self, event: &StreamResponse, is_last: bool) -> bool {
        let mut queue = self.queue.lock();
        if queue.end.is_some() {
            return false;
        }
        if queue.backlog > 0 && !is_last && !self.feeds.allows(queue.backlog) {
            self.clear(&mut queue);
            let message = "The stream fell too far behind its task; subscribe again";
            queue.end = Some(Err(A2aError::new(ErrorCode::Unavailable, message)));
        } else {
            queue.latest.reserve(1024);
            let written = (self.encode)(event, &mut queue.latest);
            if written.is_err() || is_last {
                queue.end = Some(written);
            }
            if queue.latest.len() >= BLOCK {
                let mut block = mem::take(&mut queue.latest);
                block.shrink_to_fit();
                if matches!(event.payload, Some(Payload::Task(_))) {
                    queue.snapshot = block;
                } else {
                    queue.backlog += block.len();
                    self.feeds.backlog.fetch_add(block.len(), Relaxed);
                    queue.blocks.push_back(block);
                }
            }
        }
        if !queue.is_gathering || queue.is_urgent() {
            queue.reader.take().into_iter().for_each(Waker::wake);
        }
        queue.end.is_none()
    }

    fn clear(&self, queue: &mut Queue) {
        self.feeds.backlog.fetch_sub(queue.backlog, Relaxed);
        *queue = Queue { reader: queue.reader.take(), ..Queue::default() };
    }
}

impl Watcher {
    /// Shows the task as it is. Returns whether the stream takes more.
    pub fn begin(&self, task: &Task) -> bool {
        let is_last = ends(&task.state(), self.0.until == Until::Waiting);
        self.0.push(&view(task, self.0.history, true).into(), is_last)
    }

    /// Shows a later event. Returns whether the stream takes more.
    pub fn publish(&self, event: &StreamResponse) -> bool {
        let status = match &event.payload {
            Some(Payload::StatusUpdate(update)) => update.status.as_ref(),
            _ => None,
        };
        let at_wait = self.0.until != Until::Finished;
        self.0.push(event, status.is_some_and(|status| ends(&status.state, at_wait)))
    }

    pub fn is_open(&self) -> bool {
        self.0.queue.lock().end.is_none()
    }
}

fn ends(state: &TaskState, at_wait: bool) -> bool {
    state.is_terminal() || (at_wait && state.is_interrupted())
}

/// A store that lets go of a watcher early leaves no silent gap.
impl Drop for Watcher {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        let lost = || Err(A2aError::new(ErrorCode::Unavailable, "The stream lost its task"));
        queue.end.get_or_insert_with(lost);
        queue.reader.take().into_iter().for_each(Waker::wake);
    }
}

/// What a [`Feed`] has next.
pub(super) enum Next {
    Events(Vec<u8>),
    End(Result<(), A2aError>),
}

impl Feed {
    /// Makes this the one event of a stream that has not been read yet.
    pub fn replace(&self, event: &StreamResponse) {
        self.0.clear(&mut self.0.queue.lock());
        self.0.push(event, true);
    }

    /// Whether it has a few events, which more may join. If so, only a full block or the end wakes
    /// the reader, until it asks for what is next.
    pub fn gather(&self, context: &Context) -> bool {
        let mut queue = self.0.queue.lock();
        queue.is_gathering = !queue.latest.is_empty() && !queue.is_urgent();
        if queue.is_gathering {
            queue.reader = Some(context.waker().clone());
        }
        queue.is_gathering
    }

    pub fn poll_next(&self, context: &Context) -> Poll<Next> {
        let queue = &mut *self.0.queue.lock();
        queue.is_gathering = false;
        Poll::Ready(if !queue.snapshot.is_empty() {
            Next::Events(mem::take(&mut queue.snapshot))
        } else if let Some(block) = queue.blocks.pop_front() {
            queue.backlog -= block.len();
            self.0.feeds.backlog.fetch_sub(block.len(), Relaxed);
            Next::Events(block)
        } else if !queue.latest.is_empty() {
            Next::Events(mem::take(&mut queue.latest))
        } else if let Some(end) = &queue.end {
            Next::End(end.clone())
        } else {
            queue.reader = Some(context.waker().clone());
            return Poll::Pending;
        })
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        self.0.clear(&mut queue);
        (queue.end, queue.reader) = (Some(Ok(())), None);
        self.0.feeds.open.fetch_sub(1, Relaxed);
    }
}
