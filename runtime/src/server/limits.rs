use std::time::Duration;

use crate::A2aError;

/// What a server bounds. Change the fields that you need, as in
/// `Limits { body_bytes: 1 << 20, ..Limits::default() }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of a request's body: 32 MiB.
    pub body_bytes: usize,
    /// The same for all requests under way together, past which more are told to try again: 512 MiB.
    pub total_body_bytes: usize,
    /// The parts of a message: 1,000.
    pub parts: usize,
    /// The length of a `messageId` or `contextId`: 1,024 bytes.
    pub id_bytes: usize,
    /// The artifacts of a task: 10,000. Each may have any number of chunks.
    pub artifacts: usize,
    /// How often a repeatable turn is begun before its task fails: 10.
    pub attempts: u32,
    /// How long a finished task is kept: 30 days.
    pub retention: Duration,
    /// The streams that are open at once: 65,536.
    pub streams: usize,
    /// The events that one stream has not read before it is cut off: 64 MiB.
    pub backlog_bytes: usize,
    /// The same for all streams together, past which any that lags is cut off: 512 MiB.
    pub total_backlog_bytes: usize,
    /// The time for a connection's first request to begin, and for a body to arrive, which gets a
    /// second more for each 16 KiB: 30 s.
    pub request_timeout: Duration,
    /// How long a connection with no request is kept at least, and at most twice that: 2 minutes.
    pub idle_timeout: Duration,
    /// How often an idle stream of server-sent events gets a comment: 15 s.
    pub keep_alive: Duration,
    /// The time to clean up for a handler that has asked to hear of cancellation: 5 s.
    pub cancel_grace: Duration,
    /// The time that running handlers get to finish when the server shuts down: 20 s.
    pub shutdown_grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 32 << 20,
            total_body_bytes: 512 << 20,
            parts: 1000,
            id_bytes: 1024,
            artifacts: 10_000,
            attempts: 10,
            retention: Duration::from_secs(30 * 24 * 60 * 60),
            streams: 65_536,
            backlog_bytes: 64 << 20,
            total_backlog_bytes: 512 << 20,
            request_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(120),
            keep_alive: Duration::from_secs(15),
            cancel_grace: Duration::from_secs(5),
            shutdown_grace: Duration::from_secs(20),
        }
    }
}

impl Limits {
    pub(super) fn check_parts(&self, count: usize) -> Result<(), A2aError> {
        let excess = || format!("more than the limit of {} parts", self.parts);
        if count > self.parts { Err(A2aError::invalid("message.parts", excess())) } else { Ok(()) }
    }
}
