//! Bounds the bodies of all requests together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::server::Limits;
use crate::{A2aError, ErrorCode};

/// The last eighth of the room is for bodies up to this size, so that uploads alone cannot keep
/// callers from reading or canceling their tasks.
const SMALL: usize = 16 << 10;

/// The bytes of the requests that have not been answered yet.
#[derive(Default)]
pub(super) struct Intake(AtomicUsize);

/// One request's part of the [`Intake`], until it is dropped.
pub(super) struct Share<'a> {
    intake: &'a Intake,
    bytes: usize,
}

impl Intake {
    pub fn share(&self) -> Share<'_> {
        Share { intake: self, bytes: 0 }
    }
}

impl Share<'_> {
    /// Only what the others hold counts against a request, so one that is alone always fits.
    pub fn grow(&mut self, bytes: usize, limits: &Limits) -> Result<(), A2aError> {
        let others = self.intake.0.fetch_add(bytes, Relaxed) - self.bytes;
        self.bytes += bytes;
        let limit = limits.total_body_bytes;
        if others <= if self.bytes > SMALL { limit - limit / 8 } else { limit } {
            return Ok(());
        }
        let message = format!("The requests under way are at the agent's limit of {limit} bytes");
        Err(A2aError::new(ErrorCode::Unavailable, message))
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.intake.0.fetch_sub(self.bytes, Relaxed);
    }
}
