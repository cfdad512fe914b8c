#![doc = include_str!("guide.md")]

mod accumulator;
mod builder;
mod card;
mod error;
mod event_source;
mod events;
mod follower;
#[cfg(feature = "grpc")]
mod grpc;
mod interface;
#[cfg(feature = "legacy")]
mod legacy;
#[cfg(feature = "legacy")]
mod legacy_rest;
mod push;
mod reply;
mod request;
mod transport;

use std::fmt;
use std::sync::Arc;

use a2a_forge::openwop::TraceContext;
use a2a_forge::openwop::version::Version;
use a2a_forge::skill::Call;
use a2a_forge::v1::send_message_response::Payload;
use a2a_forge::v1::{
    AgentCard, CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, Message,
    Part, SendMessageRequest, SendMessageResponse, Task, TaskState, rpc,
};
use a2a_forge::{Id, Rpc};
use futures_util::FutureExt;
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use tracing::Instrument;
use tracing::field::Empty;

pub use builder::{ClientBuilder, CredentialRequest};
pub use error::{BoxError, ClientError};
pub use events::Events;
pub use follower::Follower;
pub use push::{PushReceiver, Pushed};

pub use crate::protocol::Wire;

use self::card::CachedCard;
use self::event_source::EventSource;
use self::interface::Endpoint;
use self::reply::Replies;
use self::transport::{Sender, Transport};
use crate::auth::Caller;
use crate::{Binding, server};

/// Calls one agent, in the same way on every binding. Clones share their connections and card.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    trace: Option<TraceContext>,
    baggage: Option<HeaderValue>,
    sender: Sender,
}

struct Shared {
    transport: Transport,
    endpoint: Endpoint,
    parameters: HeaderMap,
    card: Mutex<CachedCard>,
}

impl Client {
    /// Connects with the default settings. `url` is the agent's base URL, or that of its card.
    pub async fn connect(url: impl Into<String>) -> Result<Self, ClientError> {
        Self::builder(url).connect().await
    }

    /// Connects to a server's router, with no socket. [`ClientBuilder::router`] does the same with
    /// other settings.
    pub async fn in_process(router: axum::Router) -> Result<Self, ClientError> {
        Self::builder("http://localhost").router(router).connect().await
    }

    /// Calls an agent of this process, whatever URL it advertises, and repeats no request.
    pub fn of(endpoint: &server::Endpoint) -> Result<Self, ClientError> {
        let builder = Self::builder("http://localhost").router(endpoint.router());
        builder.retries(0).max_reply(1 << 30).local(endpoint.card().clone())
    }

    /// Starts from the default settings. `url` is as for [`connect`](Self::connect).
    pub fn builder(url: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(url.into())
    }

    fn new(mut transport: Transport, card: CachedCard) -> Result<Self, ClientError> {
        let endpoint = Endpoint::select(&transport, &card)?;
        transport.settings.apply_api_key(&card.card)?;
        let parameters = request::parameters(&transport.settings, &endpoint)?;
        let shared = Shared { transport, endpoint, parameters, card: card.into() };
        Ok(Self { shared: shared.into(), trace: None, baggage: None, sender: Sender::default() })
    }

    /// The same client, with its requests in this trace. Otherwise each starts a trace of its own.
    #[must_use]
    pub fn in_trace(&self, trace: impl Into<Option<TraceContext>>) -> Self {
        Self { trace: trace.into(), ..self.clone() }
    }

    /// The same client, with this W3C `baggage` header in its requests.
    #[must_use]
    pub fn with_baggage(&self, baggage: impl Into<Option<HeaderValue>>) -> Self {
        Self { baggage: baggage.into(), ..self.clone() }
    }

    /// The same client and connections, with another hook for
    /// [`credentials`](ClientBuilder::credentials): one for each user, say.
    #[must_use]
    pub fn with_credentials<F>(
        &self,
        hook: impl Fn(CredentialRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<HeaderMap, BoxError>> + Send + 'static,
    {
        let mut client = self.clone();
        client.sender.hook = Some(Arc::new(move |request| hook(request).boxed()));
        client
    }

    /// The same client, which a server in this process takes for `caller` with no credentials.
    /// Over a socket this has no effect.
    #[must_use]
    pub fn as_caller(&self, caller: Caller) -> Self {
        let mut client = self.clone();
        client.sender.caller = Some(caller);
        client
    }

    /// The URL of the interface that was picked.
    pub fn url(&self) -> &str {
        self.shared.endpoint.url.as_str()
    }

    /// The binding that was picked.
    pub fn binding(&self) -> Binding {
        self.shared.endpoint.binding
    }

    /// The version of A2A that was agreed on.
    pub fn version(&self) -> Version {
        self.shared.endpoint.version
    }

    /// The public card, from the cache for as long as the agent allows. The client keeps to the
    /// interface that it picked when it connected.
    pub async fn card(&self) -> Result<Arc<AgentCard>, ClientError> {
        let mut cached = self.shared.card.lock().clone();
        if !cached.is_fresh() {
            cached = cached.refresh(&self.shared.transport).await?;
            self.shared.card.lock().clone_from(&cached);
        }
        Ok(cached.card)
    }

    /// The card that this caller may see.
    pub async fn extended_card(&self) -> Result<AgentCard, ClientError> {
        let card = self.invoke::<rpc::GetExtendedAgentCard>(Default::default()).await?;
        card::verify(&self.shared.transport, &card)?;
        Ok(card)
    }

    /// Calls a skill by its types, and waits for the result. A task that asks a question, or that
    /// fails, is [`ClientError::Unfinished`].
    pub async fn call<C: Call>(&self, request: &C::Request) -> Result<C::Response, ClientError> {
        let message = C::message(request)?;
        self.result::<C>(message).await
    }

    /// Answers the question of a waiting task, and waits for the result as [`call`](Self::call)
    /// does.
    pub async fn answer<C: Call>(
        &self,
        task: &Task,
        answer: impl Into<Part>,
    ) -> Result<C::Response, ClientError> {
        let (task_id, context_id) = (task.id.clone(), task.context_id.clone());
        self.result::<C>(Message { task_id, context_id, ..Message::user(answer) }).await
    }

    async fn result<C: Call>(&self, message: Message) -> Result<C::Response, ClientError> {
        let follower = Follower::send(self, message.into(), false).await?;
        match follower.finish_as_response().await? {
            SendMessageResponse { payload: Some(Payload::Task(task)), .. }
                if task.state() != TaskState::Completed =>
            {
                Err(ClientError::Unfinished(task.into()))
            }
            response => Ok(C::read(&response)?),
        }
    }

    /// Sends a message and follows its task to the outcome, whatever the agent supports: it
    /// streams if the card allows, and otherwise sends and polls.
    ///
    /// An error here means that the send failed. Later errors come from the [`Follower`].
    pub async fn follow(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<Follower, ClientError> {
        Follower::send(self, request.into(), self.supports_streaming()).await
    }

    /// Follows an existing task in any state: it subscribes if the card allows, and otherwise
    /// polls. The first event is a snapshot, and no request is made before it is read.
    pub fn follow_task(&self, id: impl Into<Id>) -> Follower {
        Follower::watch(self, id.into())
    }

    /// Sends a message. Unless the request sets `return_immediately`, it returns when the task
    /// [is settled](Task::is_settled), even if the agent responds earlier.
    pub async fn send(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse, ClientError> {
        let request = request.into();
        let configuration = request.configuration.as_ref();
        let is_blocking = !configuration.is_some_and(|options| options.return_immediately);
        let history_length = configuration.and_then(|options| options.history_length);
        match self.send_once(request).await? {
            SendMessageResponse { payload: Some(Payload::Task(task)), .. }
                if is_blocking
                    && matches!(task.state(), TaskState::Submitted | TaskState::Working) =>
            {
                Follower::resume(self, task, history_length)?.finish_as_response().await
            }
            response => Ok(response),
        }
    }

    async fn send_once(
        &self,
        mut request: SendMessageRequest,
    ) -> Result<SendMessageResponse, ClientError> {
        if self.version() == Version::V0_3 {
            // In 0.3, a request without a configuration lets the agent decide whether to block.
            request.configuration.get_or_insert_default();
        }
        self.fill_context_id(&mut request).await;
        self.invoke::<rpc::SendMessage>(request).await
    }

    /// The Python SDK for 0.3 starts a new context for a follow-up that names only its task.
    async fn fill_context_id(&self, request: &mut SendMessageRequest) {
        if self.version() == Version::V0_3
            && let Some(message) = &mut request.message
            && !message.task_id.is_empty()
            && message.context_id.is_empty()
        {
            let id = message.task_id.clone();
            let lookup = GetTaskRequest { id, history_length: Some(0), ..Default::default() };
            // If the task cannot be read, the send reports the cause.
            if let Ok(task) = self.invoke::<rpc::GetTask>(lookup).await {
                message.context_id = task.context_id;
            }
        }
    }

    /// Sends a message and streams what follows, until the task ends or waits.
    pub async fn stream(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<Events, ClientError> {
        let mut source = EventSource::new(self, Id::default());
        let first = source.send(request.into()).await?;
        Ok(Events::new(source, Some(first)))
    }

    /// Streams a task that has not ended: the task as it is, then each later event.
    pub async fn subscribe(&self, id: impl Into<Id>) -> Result<Events, ClientError> {
        let mut source = EventSource::new(self, id.into());
        let first = source.open().await?;
        Ok(Events::new(source, Some(first)))
    }

    /// Reads the cached card, even if it is stale, so that a call costs no extra request.
    fn supports_streaming(&self) -> bool {
        let cached = self.shared.card.lock();
        cached.card.capabilities.as_ref().is_some_and(|offered| offered.streaming == Some(true))
    }

    fn settings(&self) -> &builder::Settings {
        &self.shared.transport.settings
    }

    /// Reads a task.
    pub async fn get_task(&self, id: impl Into<Id>) -> Result<Task, ClientError> {
        self.invoke::<rpc::GetTask>(GetTaskRequest { id: id.into(), ..Default::default() }).await
    }

    /// Reads one page of the caller's tasks.
    pub async fn list_tasks(
        &self,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, ClientError> {
        self.invoke::<rpc::ListTasks>(request).await
    }

    /// Asks to stop a task.
    pub async fn cancel_task(&self, id: impl Into<Id>) -> Result<Task, ClientError> {
        let request = CancelTaskRequest { id: id.into(), ..Default::default() };
        self.invoke::<rpc::CancelTask>(request).await
    }

    /// Any operation of [`rpc`] that has one reply, with its whole request. One that streams does
    /// not compile.
    pub async fn invoke<R>(&self, request: R::Request) -> Result<R::Response, ClientError>
    where
        R: Rpc<Request: Wire, Response: Wire>,
    {
        const { assert!(!R::OPERATION.server_streams(), "use `stream` or `subscribe`") };
        Ok(self.open::<R>(request).await?.0)
    }

    async fn open<R>(&self, message: R::Request) -> Result<(R::Response, Replies), ClientError>
    where
        R: Rpc<Request: Wire, Response: Wire>,
    {
        let Shared { transport, endpoint, parameters, .. } = &*self.shared;
        if self.sender.hook.is_some() && endpoint.version == Version::V0_3 {
            // The version may have been negotiated for a client that had no credentials.
            interface::negotiate_version(&[endpoint.version], transport.settings.downgrade, true)?;
        }
        let span = tracing::info_span!(
            "a2a.client",
            operation = R::OPERATION.name(),
            binding = endpoint.binding.name(),
            host = endpoint.url.authority(),
            trace_id = Empty,
        );
        let mut headers = parameters.clone();
        request::trace(&mut headers, self.trace.as_ref(), &span)?;
        if let Some(baggage) = &self.baggage {
            headers.insert("baggage", baggage.clone());
        }
        let (call, sender) = ((R::OPERATION, &Id::random()), self.sender.clone());
        let request =
            request::write(&transport.settings, endpoint, call, message, headers, sender)?;
        let read = |response| Replies::open(&transport.settings, endpoint, call, response);
        transport.exchange(&request, read).instrument(span).await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Endpoint { url, binding, version, .. } = &self.shared.endpoint;
        write!(f, "Client({binding} {version} at {})", url.authority())
    }
}
