//! The bytes of one connection to a run's event stream.

use std::future::pending;
use std::mem;
use std::pin::pin;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use super::HostError;

/// How far the stream is read ahead of the store.
const BACKLOG_BYTES: usize = 1 << 20;

pub(in crate::gateway) struct Events<'a> {
    stream: BoxStream<'a, Result<Bytes, HostError>>,
    backlog: Vec<u8>,
    end: Option<Result<(), HostError>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(stream: BoxStream<'a, Result<Bytes, HostError>>) -> Self {
        Self { stream, backlog: Vec::new(), end: None }
    }

    /// All that has arrived, or else the next that does. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, HostError> {
        while self.backlog.is_empty() {
            if let Some(end) = &mut self.end {
                return mem::replace(end, Ok(())).map(|()| None);
            }
            self.fill().await;
        }
        Ok(Some(mem::take(&mut self.backlog)))
    }

    /// Reads on while `work` is done, so that a slow write is followed by one large write.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let read_ahead = async {
            while self.end.is_none() && self.backlog.len() < BACKLOG_BYTES {
                self.fill().await;
            }
            pending().await
        };
        tokio::select! {
            biased;
            done = pin!(work) => done,
            never = read_ahead => never,
        }
    }

    async fn fill(&mut self) {
        match self.stream.next().await.transpose() {
            Ok(Some(piece)) => self.backlog.extend_from_slice(&piece),
            end => self.end = Some(end.map(drop)),
        }
    }
}
