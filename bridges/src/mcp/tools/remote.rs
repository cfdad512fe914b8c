//! Reading and steering an agent's task, whatever local task stands for it.

use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::v1::{Message, Part, SendMessageConfiguration, SendMessageRequest, Task};
use a2a_forge_runtime::client::ClientError;
use a2a_forge_runtime::{Client, ErrorCode};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

/// How long a cancellation is tried for, if the agent or a token cannot be had.
pub(super) const CANCEL_TIMEOUT: Duration = Duration::from_hours(1);

/// Tells one status of a task from the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    /// The state and the words.
    gist: String,
    /// It differs if the same is asked again. Some agents make up another for each reader.
    instance: String,
}

impl Mark {
    /// A status that only lacks its message, as some agents store it, is not a new one.
    pub fn is_superseded_by(&self, remote: &Task) -> bool {
        let has_message = remote.status.as_ref().is_some_and(|status| status.message.is_some());
        let current = mark(remote).gist;
        if has_message { self.gist != current } else { !self.gist.starts_with(&current) }
    }
}

/// Cancels the agent's task once its id is known, or gives it if it has ended by itself.
pub(super) async fn abandon(
    client: Client,
    mut known: watch::Receiver<Option<Id>>,
) -> Option<Task> {
    let attempts = async {
        let (id, backoff) = (known.wait_for(Option::is_some).await.ok()?.clone()?, Backoff::new());
        loop {
            match client.follow_task(id.clone()).history_length(0).until(|_| true).finish().await {
                Ok(remote) if remote.state().is_terminal() => return Some(remote),
                Err(error) if is_retryable(&error) => {}
                _ if client
                    .cancel_task(id.clone())
                    .await
                    .is_err_and(|error| is_retryable(&error)) => {}
                _ => return None,
            }
            backoff.wait().await;
        }
    };
    let given_up = |_: &_| tracing::warn!("could not cancel a task of an agent");
    timeout(CANCEL_TIMEOUT, attempts).await.inspect_err(given_up).ok()?
}

/// A blocking send would not report the task's id, which a cancellation needs, until the end.
pub(super) fn build_request(message: Message, streams: bool) -> SendMessageRequest {
    let configuration = SendMessageConfiguration {
        return_immediately: !streams,
        // The last message may be the answer, and an agent need not store it for `GetTask`.
        history_length: Some(1),
        ..Default::default()
    };
    SendMessageRequest { configuration: Some(configuration), ..message.into() }
}

pub(super) fn mark(remote: &Task) -> Mark {
    let Some(status) = &remote.status else { return Mark::default() };
    let (words, instance) = match &status.message {
        Some(message) => {
            let data = message.parts.iter().filter_map(Part::as_data).map(|json| json.as_str());
            let text = Some(message.text()).filter(|text| !text.is_empty());
            (text.unwrap_or_else(|| data.collect()), message.message_id.to_string())
        }
        None => (String::new(), status.timestamp.iter().map(ToString::to_string).collect()),
    };
    Mark { gist: format!("{} {words}", status.state), instance }
}

/// Returns the error that interrupted a follower, or else `error` itself.
pub(super) fn get_cause(error: &ClientError) -> &ClientError {
    if let ClientError::Interrupted { cause, .. } = error { cause } else { error }
}

/// Whether the agent may come back, or the host bring a token that works.
pub(super) fn is_retryable(error: &ClientError) -> bool {
    let error = get_cause(error);
    error.is_transient()
        || matches!(error, ClientError::Credentials(_))
        || matches!(error, ClientError::Agent(error) if error.code() == ErrorCode::Unauthenticated)
}

/// A quarter of the time so far, so a quick task is seen to end quickly and a slow one costs little.
pub(super) struct Backoff(Instant);

impl Backoff {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub async fn wait(&self) {
        sleep((self.0.elapsed() / 4).clamp(Duration::from_millis(25), Duration::from_secs(10)))
            .await;
    }
}
