//! The other direction: an A2A agent's task as the events of an OpenWOP run.

use a2a_forge::openwop::client::{PeerError, Relay, RelayError, Relayed};
use a2a_forge::openwop::version::SUPPORTED_VERSIONS;
use a2a_forge::openwop::{BlobSink, Purposes};
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{ErrorKind, Part, SendMessageRequest, StreamResponse, Task};
use a2a_forge::{Id, Timestamp};
use a2a_forge_runtime::A2aError;
use a2a_forge_runtime::client::{Client, ClientError, Follower};

/// A call to an agent from a host's invoke node. It ends when the task ends or waits.
///
/// The [`Relay`] is the run's state, which the host keeps. To answer a wait, send a message with
/// the task's id, and go on with the same relay.
#[derive(Debug)]
pub struct Invocation {
    client: Option<Client>,
    follower: Option<Follower>,
    /// Reported by the next call of `next`.
    error: Option<ClientError>,
    task_id: Id,
    /// Whether the message is a follow-up, and no response to it has been relayed yet.
    is_unconfirmed_follow_up: bool,
    /// Whether a snapshot was withheld, so that the outcome must include the artifacts.
    has_withheld_artifacts: bool,
    refusal: Option<String>,
}

/// Why there is no next event. The run has not failed: its relay is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvokeError {
    /// The agent could not be reached, it rejected an answer and still waits, or its task has an
    /// unknown state.
    #[error(transparent)]
    Client(#[from] ClientError),
    /// The [`BlobSink`] failed.
    #[error("cannot store a file: {0}")]
    Blob(std::io::Error),
}

impl Invocation {
    /// Sends a message. `client` may be the error of connecting, such as a version that the agent
    /// lacks: the run then fails with it.
    pub async fn send(
        client: Result<Client, ClientError>,
        request: impl Into<SendMessageRequest>,
    ) -> Self {
        let request = request.into();
        let task_id = request.message.as_ref().map(|it| it.task_id.clone()).unwrap_or_default();
        let mut call = Self { is_unconfirmed_follow_up: !task_id.is_empty(), ..Self::new(task_id) };
        match async { call.client.insert(client?).follow(request).await }.await {
            Ok(follower) => {
                if call.task_id.is_empty() {
                    call.task_id.clone_from(&follower.task().id);
                }
                call.follower = Some(follower);
            }
            Err(error) => call.error = Some(error),
        }
        call
    }

    /// Takes up a task again, as after a restart of the host or an [`InvokeError`].
    pub fn resume(client: Client, task_id: impl Into<Id>) -> Self {
        let task_id = task_id.into();
        let follower = Some(client.follow_task(task_id.clone()));
        Self { client: Some(client), follower, ..Self::new(task_id) }
    }

    fn new(task_id: Id) -> Self {
        Self {
            client: None,
            follower: None,
            error: None,
            task_id,
            is_unconfirmed_follow_up: false,
            has_withheld_artifacts: false,
            refusal: None,
        }
    }

    /// The agent's task. It is empty if the agent refused the message, or replied without a task.
    pub fn task_id(&self) -> &Id {
        &self.task_id
    }

    /// Why the call failed, in the agent's own words. They are for an operator, and enter no log
    /// of a run.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// The next events for the run's log. An agent's refusal is one of them: `run.failed`.
    pub async fn next(
        &mut self,
        relay: &mut Relay,
        blobs: &mut (dyn BlobSink + Send),
    ) -> Result<Option<Relayed>, InvokeError> {
        let Some(response) = self.receive_event(relay).await else { return Ok(None) };
        let is_follow_up = std::mem::take(&mut self.is_unconfirmed_follow_up);
        let failure = match response.map(|event| relay.accept(event, Timestamp::now(), blobs)) {
            Ok(Ok(relayed)) => {
                if relay.is_finished() {
                    self.follower = None;
                }
                return Ok(Some(relayed));
            }
            Ok(Err(RelayError::Blob(cause))) => Err(InvokeError::Blob(cause)),
            Ok(Err(_)) => Ok(ErrorKind::InvalidAgentResponse.into()),
            Err(error) => {
                self.refusal = Some(error.to_string());
                to_peer_error(error, is_follow_up, self.client.as_ref()).await
            }
        };
        self.follower = None;
        let mut relayed = Relayed::default();
        relayed.events = relay.fail(&failure?, Timestamp::now());
        Ok(Some(relayed))
    }

    /// Passes on progress and artifacts. A message or a settled status would end the run, so it is
    /// withheld until the follower has the complete outcome.
    async fn receive_event(
        &mut self,
        relay: &mut Relay,
    ) -> Option<Result<StreamResponse, ClientError>> {
        if let Some(error) = self.error.take() {
            return Some(Err(error));
        }
        let follower = self.follower.as_mut()?;
        while let Some(received) = follower.next().await {
            let Ok(event) = received else { return Some(received) };
            let task = follower.task();
            if self.task_id.is_empty() {
                self.task_id.clone_from(&task.id);
            }
            match &event.payload {
                Some(Payload::Message(message)) => {
                    relay.narrow(&Purposes::of(message.metadata.as_ref()));
                }
                Some(Payload::StatusUpdate(update)) if task.is_settled() => {
                    relay.narrow(&Purposes::of(update.metadata.as_ref()));
                }
                Some(Payload::Task(_)) if task.is_settled() => self.has_withheld_artifacts = true,
                _ => return Some(Ok(event)),
            }
        }
        let outcome = self.follower.take()?.finish().await;
        Some(outcome.map(|task| self.build_final_event(task)))
    }

    /// Puts the answer or question into the status message, where the relay reads it.
    fn build_final_event(&mut self, mut task: Task) -> StreamResponse {
        let (state, mut message) = (task.state(), task.answer_message().cloned());
        if task.id.is_empty()
            && let Some(message) = message
        {
            // A direct response to a follow-up does not report the state of the task.
            let client = self.client.as_ref().filter(|_| !self.task_id.is_empty());
            self.follower = client.map(|client| client.follow_task(self.task_id.clone()));
            return message.into();
        }
        if !state.is_terminal() && !state.is_interrupted() {
            let cause =
                ClientError::InvalidReply(format!("unknown task state {:?}", state.to_string()));
            let task_id = task.id.clone();
            self.error = Some(ClientError::Interrupted { task_id, cause: cause.into() });
        }
        // The question of a run is text.
        if let Some(question) =
            message.as_mut().filter(|message| state.is_interrupted() && message.text().is_empty())
        {
            let data = question.parts.iter().filter_map(Part::as_data);
            question.parts = data.map(|json| Part::text(json.as_str())).collect();
        }
        task.status.get_or_insert_default().message = message;
        if !self.has_withheld_artifacts {
            task.artifacts.clear();
        }
        task.into()
    }
}

/// What the run fails with. An error that says nothing of the task is the host's to handle.
async fn to_peer_error(
    error: ClientError,
    is_follow_up: bool,
    client: Option<&Client>,
) -> Result<PeerError, InvokeError> {
    let error = match error {
        ClientError::Interrupted { cause, .. } if cause.kind() == Some(ErrorKind::TaskNotFound) => {
            *cause
        }
        error => error,
    };
    match (error.kind(), error) {
        (Some(ErrorKind::InvalidParams | ErrorKind::ContentTypeNotSupported), error)
            if is_follow_up =>
        {
            Err(error.into())
        }
        (Some(kind), ClientError::Agent(error)) => Ok(detailed(kind, &error, client).await),
        (_, ClientError::Version(refused)) => Ok(refused.into()),
        (_, ClientError::InvalidReply(_) | ClientError::TooLarge(_)) => {
            Ok(ErrorKind::InvalidAgentResponse.into())
        }
        (_, error) => Err(error.into()),
    }
}

/// An agent's refusal, with the details that section B and D.7 ask for.
async fn detailed(kind: ErrorKind, error: &A2aError, client: Option<&Client>) -> PeerError {
    let mut failure = PeerError::from(kind);
    failure.requested = client.map(Client::version);
    let listed = error.metadata().get(SUPPORTED_VERSIONS).into_iter().flat_map(|it| it.split(','));
    failure.supported = listed.flat_map(|version| version.trim().parse()).collect();
    if kind == ErrorKind::ExtensionSupportRequired
        && let Some(client) = client
        && let Ok(card) = client.card().await
    {
        // The agent's own words do not cross. They only pick among what its card requires.
        let listed = card.capabilities.iter().flat_map(|it| &it.extensions);
        let required = Vec::from_iter(listed.filter(|it| it.required).map(|it| &it.uri));
        let is_meant = |uri: &&&String| required.len() == 1 || error.message().contains(**uri);
        failure.extension =
            required.iter().filter(is_meant).max_by_key(|uri| uri.len()).map(|uri| uri.to_string());
    }
    failure
}
