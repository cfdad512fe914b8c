//! The steps of shutting down.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::{A2aError, ErrorCode};

/// The time for the last writes to the store, and again for the last pushes.
const LAST_CALL: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(in crate::server) struct Lifecycle {
    turns: TaskTracker,
    /// What goes on until the turns are over.
    pub chores: TaskTracker,
    /// No more turns begin.
    pub closing: CancellationToken,
    /// The turns that still run must end now.
    pub overdue: CancellationToken,
    /// No more events will come from here, so the streams that are left must end.
    pub ended: CancellationToken,
}

impl Lifecycle {
    /// A token to hold for the length of a turn.
    pub fn admit(&self) -> Result<TaskTrackerToken, A2aError> {
        let token = self.turns.token();
        if self.turns.is_closed() { Err(Self::shutting_down()) } else { Ok(token) }
    }

    pub fn shutting_down() -> A2aError {
        A2aError::new(ErrorCode::Unavailable, "The agent is shutting down")
    }

    /// What a lost database keeps from being written is settled later, as after a crash.
    pub async fn shut_down(&self, grace: Duration) {
        self.turns.close();
        self.closing.cancel();
        if timeout(grace, self.turns.wait()).await.is_err() {
            self.overdue.cancel();
            let _ = timeout(LAST_CALL, self.turns.wait()).await;
        }
        self.ended.cancel();
        self.chores.close();
        let _ = timeout(LAST_CALL, self.chores.wait()).await;
    }
}

/// The chores of a server that is dropped end with it.
impl Drop for Lifecycle {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}
