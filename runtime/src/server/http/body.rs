//! Reading a request's body within the limits, and sending a response's.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2a_forge::v1::ErrorKind;
use bytes::Bytes;
use futures_util::future::poll_immediate;
use http::header::{CONTENT_TYPE, EXPECT, HeaderValue};
use http::request::Parts;
use http::{HeaderMap, StatusCode, Version};
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::time::{Instant, Sleep, sleep, sleep_until, timeout};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::Response;
use super::codec::Codec;
use super::intake::Share;
use crate::server::Limits;
use crate::server::engine::{Engine, Lifecycle};
use crate::server::feed::{Feed, Next};
use crate::{A2aError, ErrorCode};

/// The slowest that a large body may arrive, in bytes a second.
const SLOWEST: usize = 16 << 10;
/// The longest that the body of a refused request is read on.
const LINGER: Duration = Duration::from_secs(5);
/// A stream that has just been written gathers its events for this long, since a write costs many
/// times more than an event. A lone event, and the last, go out at once.
const GATHERING: Duration = Duration::from_millis(1);

/// Leaves a body for which there is no room in `unread`.
pub(super) async fn read<B>(
    unread: &mut Option<B>,
    share: &mut Share<'_>,
    limits: &Limits,
) -> Result<Bytes, A2aError>
where
    B: http_body::Body<Data = Bytes> + Unpin,
{
    let Some(mut body) = unread.take() else { return Ok(Bytes::new()) };
    let (mut first, mut all, mut began) = (Bytes::new(), Vec::new(), None);
    loop {
        let size = first.len().max(all.len());
        if body.size_hint().lower().saturating_add(size as u64) > limits.body_bytes as u64 {
            let message =
                format!("The request is larger than the limit of {} bytes", limits.body_bytes);
            *unread = Some(body);
            return Err(A2aError::new(ErrorCode::TooLarge, message));
        }
        if body.is_end_stream() {
            break;
        }
        // Nearly every body has come with its head, and then needs no timer.
        let frame = match poll_immediate(body.frame()).await.map(|it| it.map(Result::ok)) {
            Some(frame) => frame,
            None => {
                let allowed = limits
                    .request_timeout
                    .saturating_add(Duration::from_secs((size / SLOWEST) as u64));
                let left = allowed.saturating_sub(began.get_or_insert_with(Instant::now).elapsed());
                let late =
                    |_| A2aError::new(ErrorCode::Timeout, "The request's body came too slowly");
                timeout(left, body.frame()).await.map_err(late)?.map(Result::ok)
            }
        };
        let Some(frame) = frame else { break };
        let cut = || A2aError::because(ErrorKind::InvalidRequest, "the body was cut short");
        let data = frame.ok_or_else(cut)?.into_data().unwrap_or_default();
        // What has arrived counts, since it costs a caller nothing to announce more.
        if let Err(full) = share.grow(data.len(), limits) {
            *unread = Some(body);
            return Err(full);
        }
        if size == 0 {
            first = data;
        } else if !data.is_empty() {
            all.extend_from_slice(&std::mem::take(&mut first));
            all.extend_from_slice(&data);
        }
    }
    Ok(if all.is_empty() { first } else { all.into() })
}

/// Reads on for a while in the body of a refused request. Closing an HTTP/1 connection with data
/// unread resets it, and a caller who is still sending would never see the refusal.
pub(super) fn discard<B>(mut body: B, head: &Parts, limits: &Limits)
where
    B: http_body::Body<Data = Bytes> + Send + Unpin + 'static,
{
    let is_coming = !body.is_end_stream() && !head.headers.contains_key(EXPECT);
    if is_coming && head.version < Version::HTTP_2 {
        let rest = async move { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} };
        tokio::spawn(timeout(limits.request_timeout.min(LINGER), rest));
    }
}

/// The body of a response: its stream, if it has one, then its data, then its trailers.
pub(in crate::server) struct Body {
    stream: Option<Box<Stream>>,
    data: Bytes,
    trailers: Option<HeaderMap>,
}

struct Stream {
    feed: Feed,
    codec: Codec,
    keep_alive: Duration,
    ended: CancellationToken,
    /// When it last had events to write.
    sent: Option<Instant>,
    gathering: Option<Pin<Box<Sleep>>>,
    /// Made when the stream first has to wait, which many never do.
    waits: Option<Waits>,
}

struct Waits {
    beat: Pin<Box<Sleep>>,
    ended: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Body {
    pub(super) fn whole(data: Bytes) -> Self {
        Self { stream: None, data, trailers: None }
    }

    pub(super) fn stream(feed: Feed, codec: Codec, engine: &Engine) -> Self {
        let (keep_alive, ended) = (engine.limits.keep_alive, engine.lifecycle.ended.clone());
        let stream =
            Stream { feed, codec, keep_alive, ended, sent: None, gathering: None, waits: None };
        Self { stream: Some(Box::new(stream)), data: Bytes::new(), trailers: None }
    }

    pub(super) fn with_trailers(self, trailers: Option<HeaderMap>) -> Self {
        Self { trailers, ..self }
    }

    pub(super) fn into_response(self, status: StatusCode, media_type: &'static str) -> Response {
        let mut response = Response::new(self);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        response
    }
}

impl Stream {
    fn poll_next(&mut self, context: &mut Context) -> Poll<Next> {
        if let Some(until) = self.sent.map(|sent| sent + GATHERING)
            && (self.gathering.is_some() || Instant::now() < until)
            && self.feed.gather(context)
        {
            let pause = self.gathering.get_or_insert_with(|| Box::pin(sleep_until(until)));
            ready!(pause.as_mut().poll(context));
        }
        self.gathering = None;
        if let Poll::Ready(next) = self.feed.poll_next(context) {
            self.sent = Some(Instant::now());
            return Poll::Ready(next);
        }
        let Waits { beat, ended } = self.waits.get_or_insert_with(|| Waits {
            beat: Box::pin(sleep(self.keep_alive)),
            ended: Box::pin(self.ended.clone().cancelled_owned()),
        });
        if ended.as_mut().poll(context).is_ready() {
            // The last turn may have ended since the feed was asked.
            let last = self.feed.poll_next(context);
            return if last.is_ready() {
                last
            } else {
                Poll::Ready(Next::End(Err(Lifecycle::shutting_down())))
            };
        }
        if self.codec.has_events() && beat.as_mut().poll(context).is_ready() {
            beat.set(sleep(self.keep_alive));
            return Poll::Ready(Next::Events(b": keep-alive\n\n".into()));
        }
        Poll::Pending
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let body = self.get_mut();
        if let Some(stream) = &mut body.stream {
            match ready!(stream.poll_next(context)) {
                Next::Events(events) => return Poll::Ready(Some(Ok(Frame::data(events.into())))),
                Next::End(end) => {
                    body.trailers = stream.codec.trailers(end.as_ref().map(|_| ()));
                    if let (Err(error), None) = (&end, &body.trailers) {
                        body.data = stream.codec.error_event(error).into();
                    }
                    body.stream = None;
                }
            }
        }
        let data = Some(std::mem::take(&mut body.data)).filter(|data| !data.is_empty());
        Poll::Ready(
            data.map(Frame::data).or_else(|| body.trailers.take().map(Frame::trailers)).map(Ok),
        )
    }

    fn is_end_stream(&self) -> bool {
        self.stream.is_none() && self.data.is_empty() && self.trailers.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match (&self.stream, &self.trailers) {
            (None, None) => SizeHint::with_exact(self.data.len() as u64),
            _ => SizeHint::default(),
        }
    }
}
