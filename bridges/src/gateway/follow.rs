//! Following a run's events into its task, across broken streams and restarts.

use std::future::pending;
use std::mem;
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::openwop::project::{self, HostDocument, Projector, Snapshot};
use a2a_forge::openwop::types::InterruptData;
use a2a_forge::openwop::{Malformed, sse};
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{Message, Part, StreamResponse, TaskState};
use a2a_forge_runtime::{Stop, TaskContext};
use serde::{Deserialize, Serialize};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep, timeout_at};

use super::host::{Events, HostError, Link, MAX_BYTES};
use super::{Shared, results};

/// A live v2 stream has a comment every 30 s. A v1 stream may be silent, and is then opened again.
const SILENCE: Duration = Duration::from_secs(90);
/// How long a waiting run keeps its stream while others have none.
const TURN: Duration = Duration::from_secs(5);
/// How long a wait is held back for the event that has its question.
const LINGER: Duration = Duration::from_millis(250);
/// The first pause before the host is asked again, and the longest.
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(4)];
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// What is stored with the task, always together with the events that it accounts for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Place {
    pub projector: Projector,
    /// The URL of the host that made the run.
    host: String,
    /// The last message that the host has had as an answer.
    pub answered: Option<Id>,
    /// The run's status has changed, and the task does not show it yet.
    pub is_due: bool,
}

impl Place {
    pub fn new(projector: Projector, host: &str) -> Self {
        Self { projector, host: host.into(), answered: None, is_due: false }
    }
}

pub(super) struct Follower<'a> {
    pub gateway: &'a Shared,
    pub task: &'a TaskContext,
    pub link: Link<'a>,
    pub place: Place,
    /// The artifact updates that `place` is ahead of the store by.
    unsent: Vec<StreamResponse>,
    is_attending: bool,
    /// How often the host has failed since the last news.
    failures: u32,
}

/// Why a stream is not read further, before the run has ended or waits.
enum Break {
    Closed,
    Silent,
    Host(HostError),
    Stop(Stop),
}

impl<'a> Follower<'a> {
    pub async fn new(gateway: &'a Shared, task: &'a TaskContext) -> Result<Self, Stop> {
        let Ok(link) = gateway.link(task.caller(), task.trace_context()) else {
            // The run goes on at the host, and a corrected configuration takes it up again.
            tracing::warn!(task = %task.id(), "the run is not followed, since its principal is unknown");
            return pending().await;
        };
        let place = task.saved()?.ok_or("the task has no place in a run")?;
        Ok(Self { gateway, task, link, place, unsent: vec![], is_attending: false, failures: 0 })
    }

    /// Follows a run that waits, until it goes on, ends or waits for something else.
    pub async fn attend(mut self) -> Result<(), Stop> {
        self.is_attending = true;
        self.follow().await
    }

    /// Follows the run until its task has to change its state.
    pub async fn follow(&mut self) -> Result<(), Stop> {
        let mut has_ended = false;
        while !self.is_settled() {
            let cursor = self.place.projector.cursor();
            let streams = &self.gateway.waiting_streams;
            let permit = if self.is_attending { streams.acquire().await.ok() } else { None };
            // Boxed, as is all that a run does not need while it waits for its turn.
            let outcome = Box::pin(self.read(permit)).await;
            self.store(None).await?;
            let is_idle = self.place.projector.cursor() == cursor;
            if !is_idle || matches!(outcome, Err(Break::Silent)) {
                self.failures = 0;
            }
            match outcome {
                Ok(()) | Err(Break::Silent) => {}
                Err(Break::Stop(stop)) => return Err(stop),
                Err(_) if self.is_settled() => {}
                Err(Break::Host(error)) => self.outwait(error).await?,
                Err(Break::Closed) if is_idle => match Box::pin(self.observe(has_ended)).await {
                    Ok(true) => has_ended = true,
                    Ok(false) => self.pause(None).await,
                    Err(error) => self.outwait(error).await?,
                },
                Err(Break::Closed) => {}
            }
        }
        if self.place.projector.state() == TaskState::Completed {
            Box::pin(results::send_variables(self)).await?;
        }
        if self.place.projector.wait().is_some() || self.place.projector.is_finished() {
            return Err(self.stop(|_| {}));
        }
        Box::pin(self.task.checkpoint(&self.place, Vec::new())).await
    }

    /// A host that is down, or that refuses the gateway, fails no task. One that lacks the run does.
    pub async fn outwait(&mut self, error: HostError) -> Result<(), Stop> {
        // Another host cannot know, as when a store is opened with the wrong configuration.
        if error.is_missing() && self.place.host == self.gateway.api.base() {
            return Err(self.fail("The host no longer has the run.".into()));
        }
        if self.failures == 0 {
            let task = self.task.id();
            tracing::warn!(%task, "cannot follow the run at the host, and will try again: {error}");
        }
        self.pause(error.retry_after()).await;
        Ok(())
    }

    /// Puts the open question again, after a remark.
    pub fn ask_again(&mut self, remark: &str) -> Stop {
        self.stop(|question| {
            question.message_id = Id::random();
            question.parts.insert(0, Part::text(remark));
        })
    }

    fn is_settled(&self) -> bool {
        let Place { projector, is_due, .. } = &self.place;
        match projector.wait() {
            Some(_) => *is_due,
            None => self.is_attending || projector.is_finished(),
        }
    }

    /// A host announces one wait with up to three events, and the first may not say for what.
    fn lacks_question(&self) -> bool {
        self.place.projector.wait().is_some_and(|wait| wait.data == InterruptData::default())
    }

    /// Reads one connection.
    async fn read(&mut self, permit: Option<SemaphorePermit<'_>>) -> Result<(), Break> {
        let streams = &self.gateway.waiting_streams;
        let mut events = self.link.renewed().events(self.task.id(), self.place.projector.cursor());
        let (mut decoder, mut last_id) = (sse::Decoder::new(MAX_BYTES), None);
        let (mut heard, mut turn_ends) = (Instant::now(), Instant::now() + TURN);
        loop {
            let mut deadline = heard + if self.is_settled() { LINGER } else { SILENCE };
            if permit.is_some() {
                if turn_ends <= Instant::now() {
                    if streams.available_permits() == 0 {
                        return Err(Break::Silent);
                    }
                    turn_ends = Instant::now() + TURN;
                }
                deadline = deadline.min(turn_ends);
            }
            let arrived = match timeout_at(deadline, events.next()).await {
                Ok(arrived) => arrived.map_err(Break::Host)?.ok_or(Break::Closed)?,
                Err(_) if permit.is_some() && deadline == turn_ends => continue,
                Err(_) => return Err(Break::Silent),
            };
            let mut rest = &arrived[..];
            while let Some(frame) = decoder.decode(&mut rest).map_err(|it| self.unreadable(it))? {
                let id = str::from_utf8(frame.id).ok().and_then(|id| id.parse().ok());
                let own_id = id.filter(|_| mem::replace(&mut last_id, id) != id);
                self.take_frame(frame.data, own_id).await?;
                // What follows a wait belongs to the next turn.
                if self.is_attending && self.place.projector.wait().is_none() {
                    return Ok(());
                }
            }
            if self.is_settled() && !self.lacks_question() {
                return Ok(());
            }
            self.store(Some(&mut events)).await.map_err(Break::Stop)?;
            heard = Instant::now();
        }
    }

    async fn take_frame(&mut self, data: &[u8], id: Option<u64>) -> Result<(), Break> {
        let documents = match documents(data) {
            Ok(documents) => documents,
            // With no id of its own it is not part of the log.
            Err(_) if id.is_none() => return Ok(()),
            Err(cause) => return Err(self.unreadable(cause)),
        };
        for document in documents {
            let HostDocument::Event(mut event) = document else { continue };
            event.sequence = event.sequence.or(id);
            if event.sequence.is_some() && event.sequence <= self.place.projector.cursor() {
                continue;
            }
            if let Some(id) = event.artifact_id() {
                event.content =
                    Box::pin(results::artifact(self, &id)).await.map_err(Break::Host)?;
            }
            let responses = self.place.projector.project(&event);
            self.take(responses.map_err(|cause| self.unreadable(cause))?);
        }
        Ok(())
    }

    fn take(&mut self, responses: Vec<StreamResponse>) {
        for response in responses {
            match response.payload {
                Some(Payload::ArtifactUpdate(_)) => self.unsent.push(response),
                _ => self.place.is_due = true,
            }
        }
    }

    /// Whether the run has ended although its log does not say so. The snapshot has no outputs, so
    /// it is believed only once the log has been read again after the end.
    async fn observe(&mut self, believes: bool) -> Result<bool, HostError> {
        let snapshot = self.link.renewed().snapshot(self.task.id()).await?;
        let mut projector = self.place.projector.clone();
        projector.observe(&read_snapshot(&snapshot)?).map_err(HostError::unreadable)?;
        let has_ended = projector.is_finished();
        if has_ended && believes {
            self.place.projector = projector;
        }
        Ok(has_ended)
    }

    /// Events that give no artifact need no write: to read them again repeats nothing.
    async fn store(&mut self, events: Option<&mut Events<'_>>) -> Result<(), Stop> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let write = Box::pin(self.task.checkpoint(&self.place, mem::take(&mut self.unsent)));
        match events {
            Some(events) => events.during(write).await,
            None => write.await,
        }
    }

    async fn pause(&mut self, asked: Option<Duration>) {
        let longest = (PAUSES[0] * (1 << self.failures.min(10))).min(PAUSES[1]);
        self.failures = self.failures.saturating_add(1);
        let pause = longest.mul_f32(0.5 + fastrand::f32() / 2.0);
        sleep(pause.max(asked.unwrap_or_default().min(MAX_RETRY_AFTER))).await;
    }

    /// The run's status as the end of the turn.
    fn stop(&mut self, edit: impl FnOnce(&mut Message)) -> Stop {
        let task = self.place.projector.task();
        let mut status = task.status.unwrap_or_default();
        status.message.as_mut().map(edit);
        self.place.is_due = false;
        let stop = Stop::new(status.state, status.message).saving(&self.place);
        match task.metadata {
            Some(metadata) => stop.with_metadata(metadata),
            None => self.ending_wait(stop),
        }
    }

    fn fail(&self, reason: String) -> Stop {
        tracing::error!(task = %self.task.id(), "{reason}");
        self.ending_wait(Stop::fail(reason))
    }

    fn ending_wait(&self, stop: Stop) -> Stop {
        match self.is_attending {
            true => stop.with_metadata(project::after_wait(self.task.snapshot().metadata.as_ref())),
            false => stop,
        }
    }

    /// To skip the event would give a result with a hole in it.
    fn unreadable(&self, cause: impl std::fmt::Display) -> Break {
        Break::Stop(self.fail(format!("The host sent an event that cannot be read: {cause}.")))
    }
}

/// A document, or those of a batch or a poll.
pub(super) fn documents(json: &[u8]) -> Result<Vec<HostDocument<'_>>, Malformed> {
    match HostDocument::parse(json)? {
        HostDocument::Many(all) => {
            all.iter().map(|it| HostDocument::parse(it.as_bytes())).collect()
        }
        one => Ok(vec![one]),
    }
}

pub(super) fn read_snapshot(json: &[u8]) -> Result<Snapshot<'_>, HostError> {
    match HostDocument::parse(json) {
        Ok(HostDocument::Snapshot(snapshot)) => Ok(snapshot),
        _ => Err(HostError::unreadable("it is not a snapshot")),
    }
}
