//! Runs a connection in rounds of three steps: read, work, write.
//!
//! A round makes one system call each way, although HTTP/2 flushes after every data frame. And
//! connections that are due together take each step together. The kernel's code and ours push each
//! other out of the processor's caches, so that saves over a quarter of a small request's time.

use std::future::poll_fn;
use std::io::{IoSlice, Result};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::task::{Context, Poll, Wake, Waker};

use bytes::{Buf, BytesMut};
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};
use tokio_util::io::poll_read_buf;

/// The size of each buffer. What is larger goes straight through.
const BUFFER: usize = 64 << 10;

/// What the connections of one server share: how many of them are due for a round.
#[derive(Clone, Default)]
pub(super) struct Rounds(Arc<AtomicIsize>);

/// A connection's end of its stream. It leaves flushing to the round.
pub(super) struct Socket<S>(Arc<Mutex<Buffered<S>>>);

struct Buffered<S> {
    unread: BytesMut,
    stream: BufWriter<S>,
}

/// Tells a wake-up of the connection from one of its task, which also wakes between two steps.
struct Alarm {
    is_due: AtomicBool,
    task: AtomicWaker,
    rounds: Rounds,
}

impl Rounds {
    /// Runs the connection that `serve` makes, until it ends or its stream breaks.
    ///
    /// While it `is_shared` by several requests, those that are ready to run go first, so that their
    /// responses leave together.
    pub async fn run<S: AsyncRead + AsyncWrite + Unpin, F: Future<Output = ()>>(
        &self,
        stream: S,
        serve: impl FnOnce(Socket<S>) -> F,
        is_shared: impl Fn() -> bool,
    ) -> Result<()> {
        let stream = BufWriter::with_capacity(BUFFER, stream);
        let socket = Arc::new(Mutex::new(Buffered { unread: BytesMut::new(), stream }));
        let mut connection = pin!(serve(Socket(socket.clone())));
        let (is_due, task) = Default::default();
        let alarm = Arc::new(Alarm { is_due, task, rounds: self.clone() });
        let waker = Waker::from(alarm.clone());
        let context = || Context::from_waker(&waker);
        waker.wake_by_ref();
        loop {
            alarm.due().await;
            let has_company = self.0.load(Relaxed) > 1;
            if has_company || is_shared() {
                let _ = socket.lock().read_ahead(&mut context())?;
                give_way().await;
            }
            alarm.set(false);
            let has_ended = connection.as_mut().poll(&mut context()).is_ready();
            if has_company && !socket.lock().stream.buffer().is_empty() {
                give_way().await;
            }
            let _ = Pin::new(&mut socket.lock().stream).poll_flush(&mut context())?;
            if has_ended {
                return Ok(());
            }
        }
    }
}

/// Lets the tasks that are ready now go first.
async fn give_way() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Alarm {
    /// Returns whether that is a change.
    fn set(&self, is_due: bool) -> bool {
        let has_changed = self.is_due.swap(is_due, AcqRel) != is_due;
        if has_changed {
            self.rounds.0.fetch_add(if is_due { 1 } else { -1 }, Relaxed);
        }
        has_changed
    }

    fn due(&self) -> impl Future<Output = ()> {
        poll_fn(|context| {
            if !self.is_due.load(Acquire) {
                self.task.register(context.waker());
            }
            if self.is_due.load(Acquire) { Poll::Ready(()) } else { Poll::Pending }
        })
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.set(true) {
            self.task.wake();
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.set(false);
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Buffered<S> {
    fn read_ahead(&mut self, context: &mut Context) -> Poll<Result<usize>> {
        if !self.unread.is_empty() {
            return Poll::Ready(Ok(0));
        }
        self.unread.reserve(BUFFER);
        poll_read_buf(Pin::new(&mut self.stream), context, &mut self.unread)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<Result<()>> {
        let Buffered { unread, stream } = &mut *self.0.lock();
        if unread.is_empty() {
            return Pin::new(stream).poll_read(context, buffer);
        }
        let length = unread.len().min(buffer.remaining());
        buffer.put_slice(&unread[..length]);
        unread.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<Result<usize>> {
        Pin::new(&mut self.0.lock().stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<Result<usize>> {
        Pin::new(&mut self.0.lock().stream).poll_write_vectored(context, slices)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.0.lock().stream).poll_shutdown(context)
    }
}
