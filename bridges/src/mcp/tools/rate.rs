//! How often each principal may call.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_mins(1);

/// Counts calls, a minute at a time, so it remembers only the callers of that minute.
pub(super) struct Rate {
    limit: NonZeroU32,
    window: Mutex<(Instant, HashMap<String, u32>)>,
}

/// A call past the limit.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("The limit of {limit} calls a minute is reached. Call again in {seconds} s")]
pub(super) struct Excess {
    limit: NonZeroU32,
    seconds: u64,
}

impl Rate {
    pub fn per_minute(limit: NonZeroU32) -> Self {
        Self { limit, window: (Instant::now() + MINUTE, HashMap::new()).into() }
    }

    pub fn admit(&self, principal: &str) -> Result<(), Excess> {
        let (now, (end, counts)) = (Instant::now(), &mut *self.window.lock());
        if now >= *end {
            (*end, *counts) = (now + MINUTE, HashMap::new());
        }
        let count = counts.entry(principal.into()).or_default();
        if *count == self.limit.get() {
            let seconds = (*end - now).as_secs_f64().ceil() as u64;
            return Err(Excess { limit: self.limit, seconds });
        }
        *count += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_refused_caller_is_admitted_when_it_was_told() {
        let limit = NonZeroU32::MIN;
        let rate = Rate::per_minute(limit);
        assert_eq!(rate.admit("ann"), Ok(()));
        tokio::time::advance(Duration::from_millis(20_500)).await;
        assert_eq!(rate.admit("ann"), Err(Excess { limit, seconds: 40 }));
        tokio::time::advance(Duration::from_secs(40)).await;
        assert_eq!(rate.admit("ann"), Ok(()));
    }
}
