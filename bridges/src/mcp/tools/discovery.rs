//! Connects to the configured agents, and keeps retrying those that are unavailable at start-up.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge_runtime::client::ClientError;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::watch;
use tokio::time::sleep;

use super::catalog::{Catalog, Tool, build_tools};
use super::upstream::Upstream;
use crate::mcp::text::shown;
use crate::mcp::{Config, Error};

/// How long start-up waits for the other agents if one is connected. Hosts time out a slow start.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(3);
const MIN_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);

/// The result of one attempt to connect to `config.agents[index]`.
struct Attempt {
    index: usize,
    result: Result<Vec<Tool>, Error>,
    /// The delay that preceded this attempt.
    delay: Duration,
    previous_error: Option<String>,
}

type Attempts = FuturesUnordered<BoxFuture<'static, Attempt>>;

/// Returns the catalog, to which a background task adds each agent that connects later.
///
/// Fails if an agent's settings are invalid, or if the process would have nothing to serve.
pub(super) async fn discover_agents(
    config: &Arc<Config>,
) -> Result<watch::Receiver<Catalog>, Error> {
    let indexes = 0..config.agents.len();
    let mut attempts: Attempts =
        indexes.map(|index| connect_agent(config.clone(), index, Duration::ZERO, None)).collect();
    let (mut finished, mut deadline) = (Vec::<Attempt>::new(), pin!(sleep(STARTUP_TIMEOUT)));
    let mut can_serve = config.server.is_some();
    while !attempts.is_empty() {
        tokio::select! {
            Some(attempt) = attempts.next() => {
                if let Err(error @ Error::Agent { cause: ClientError::Setting(_), .. }) = attempt.result {
                    return Err(error);
                }
                can_serve |= attempt.result.is_ok();
                finished.push(attempt);
            }
            () = &mut deadline, if can_serve => break,
        }
    }
    // Tool names depend on the order in which agents are added.
    finished.sort_by_key(|attempt| attempt.index);
    if !can_serve && let Some(Attempt { result: Err(error), .. }) = finished.drain(..).next() {
        return Err(error);
    }
    for (index, agent) in config.agents.iter().enumerate() {
        if finished.iter().all(|attempt| attempt.index != index) {
            let url = shown(&agent.url);
            tracing::warn!(
                "the agent at {url} has not responded; its tools are added when it does"
            );
        }
    }
    let catalog = watch::Sender::new(Catalog::new(config.agents.len()));
    for attempt in finished {
        record_attempt(attempt, config, &catalog, &attempts);
    }
    let (receiver, config) = (catalog.subscribe(), config.clone());
    tokio::spawn(async move {
        while let Some(attempt) =
            tokio::select! { attempt = attempts.next() => attempt, () = catalog.closed() => None }
        {
            record_attempt(attempt, &config, &catalog, &attempts);
        }
    });
    Ok(receiver)
}

/// Adds the agent's tools to `catalog`, or else its next attempt to `attempts`.
fn record_attempt(
    Attempt { index, result, delay, previous_error }: Attempt,
    config: &Arc<Config>,
    catalog: &watch::Sender<Catalog>,
    attempts: &Attempts,
) {
    match result {
        Ok(tools) => catalog.send_modify(|catalog| catalog.add_agent(index, tools)),
        Err(error) => {
            let error = error.to_string();
            if previous_error.as_ref() != Some(&error) {
                tracing::warn!("{error}; its tools are added when it becomes available");
            }
            let delay = (delay * 2).clamp(MIN_RETRY_DELAY, MAX_RETRY_DELAY);
            attempts.push(connect_agent(config.clone(), index, delay, Some(error)));
        }
    }
}

fn connect_agent(
    config: Arc<Config>,
    index: usize,
    delay: Duration,
    previous_error: Option<String>,
) -> BoxFuture<'static, Attempt> {
    let result = async move {
        sleep(delay).await;
        let agent = Upstream::connect(&config.agents[index], &config).await?;
        // Compiling the schemas of a large card must not delay the other agents.
        let build = move || build_tools(agent, index, config.agents.len() == 1);
        let tools = tokio::task::spawn_blocking(build).await;
        Ok(tools.map_err(|error| Error::Host(error.to_string()))??)
    };
    result.map(move |result| Attempt { index, result, delay, previous_error }).boxed()
}
