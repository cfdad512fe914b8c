//! The bindings. Each only reads a request into the engine's terms, and writes its answer.

mod body;
mod codec;
mod crowd;
#[cfg(feature = "grpc")]
mod grpc;
mod head;
mod intake;
mod params;
mod reply;

use std::convert::Infallible;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use a2a_forge::openwop::TraceContext;
use a2a_forge::openwop::version::{Version, Versions};
use a2a_forge::v1::{AgentCard, ErrorKind, Operation, SendMessageResponse};
use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, Request, StatusCode};
use tracing::field::Empty;

use self::body::Body;
use self::codec::Codec;
use self::intake::{Intake, Share};
use self::params::Params;
use self::reply::LentTask;
use super::engine::{Call, Engine, Sent, within};
use super::{Limits, Store};
use crate::auth::{AuthError, Authenticator, Caller};
use crate::protocol::json_rpc::Envelope;
use crate::protocol::{self, CARD_PATH, routes};
use crate::{A2aError, Binding, ErrorCode};

type Response = http::Response<Body>;

/// An agent that is ready to serve, without a socket. Clones are the same agent.
#[derive(Clone)]
pub struct Endpoint(Arc<Shared>);

struct Shared {
    front: Front,
    intake: Intake,
}

pub(super) struct Front {
    pub engine: Arc<Engine>,
    pub store: Store,
    pub authenticator: Option<Box<dyn Authenticator>>,
    pub bindings: Vec<Binding>,
    pub versions: Versions,
}

impl Endpoint {
    pub(super) fn new(front: Front) -> Self {
        front.engine.wake();
        Self(Arc::new(Shared { front, intake: Intake::default() }))
    }

    /// The card and every binding, with JSON-RPC at `/`.
    ///
    /// To put it below a path, use `nest_service`, and give the server the whole
    /// [`url`](super::Server::url).
    pub fn router(&self) -> axum::Router {
        let endpoint = self.clone();
        axum::Router::new().fallback_service(tower::service_fn(
            move |request: axum::extract::Request| {
                let endpoint = endpoint.clone();
                async move { Ok::<_, Infallible>(endpoint.respond(request).await) }
            },
        ))
    }

    /// The public card.
    pub fn card(&self) -> &AgentCard {
        self.0.front.engine.cards.default_card()
    }

    /// Where its tasks are kept.
    pub fn store(&self) -> &Store {
        &self.0.front.store
    }

    /// Refuses new messages, lets running handlers finish, and ends the streams that are left.
    ///
    /// A task that still runs after [`Limits::shutdown_grace`] fails, with a message that says why,
    /// or is left to the next replica if its skill is repeatable.
    pub async fn shut_down(&self) {
        self.0.front.engine.lifecycle.shut_down(self.limits().shutdown_grace).await;
    }

    /// Whether it can be reached, or is advertised, at an address other than loopback.
    pub fn is_public(&self) -> bool {
        self.0.front.engine.is_public
    }

    /// Checks the head of a request for a route of your own, as it would one for the agent: its
    /// `Host`, its `Origin` and its credentials. The error is the refusal to send.
    pub async fn identify(&self, head: &Parts) -> Result<Caller, axum::response::Response> {
        let (codec, span) = (Codec::of(head), &tracing::Span::none());
        let mut exchange =
            Exchange { front: &self.0.front, head, codec, span, headers: Vec::new() };
        let caller = async {
            if !self.is_public() {
                head::check_local(head)?;
            }
            exchange.authenticate().await
        };
        caller.await.map_err(|error| {
            let mut refusal = exchange.codec.refusal(&error);
            refusal.headers_mut().extend(exchange.headers);
            refusal.map(axum::body::Body::new)
        })
    }

    /// What it bounds.
    pub fn limits(&self) -> &Limits {
        &self.0.front.engine.limits
    }

    pub(super) fn url(&self) -> Option<&str> {
        self.0.front.engine.cards.url()
    }

    pub(super) async fn respond<B>(&self, request: Request<B>) -> Response
    where
        B: http_body::Body<Data = Bytes> + Send + Unpin + 'static,
    {
        self.0.front.engine.wake();
        let (head, body) = request.into_parts();
        let mut unread = Some(body);
        let codec = Codec::of(&head);
        let span = tracing::info_span!(
            "a2a",
            binding = codec.binding().name(),
            operation = Empty,
            trace_id = Empty,
            parent_id = Empty,
        );
        let Shared { front, intake } = &*self.0;
        let mut exchange = Exchange { front, head: &head, codec, span: &span, headers: Vec::new() };
        let answer = within(&span, pin!(exchange.answer(&mut unread, intake.share()))).await;
        let mut response = answer.unwrap_or_else(|error| {
            // The message may quote the request.
            tracing::debug!(parent: &span, reason = error.code().spelling().reason, "refused");
            exchange.codec.refusal(&error)
        });
        if let Some(unread) = unread {
            body::discard(unread, &head, self.limits());
        }
        for (name, value) in exchange.headers {
            response.headers_mut().append(name, value);
        }
        response
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("url", &self.url()).finish_non_exhaustive()
    }
}

/// One request, on its way to a response.
struct Exchange<'a> {
    front: &'a Front,
    head: &'a Parts,
    codec: Codec,
    span: &'a tracing::Span,
    /// For the response, whether that is an error or not.
    headers: Vec<(header::HeaderName, HeaderValue)>,
}

impl Exchange<'_> {
    async fn answer<B>(
        &mut self,
        unread: &mut Option<B>,
        mut share: Share<'_>,
    ) -> Result<Response, A2aError>
    where
        B: http_body::Body<Data = Bytes> + Unpin,
    {
        let (Front { engine, bindings, versions, .. }, head) = (self.front, self.head);
        let (method, path) = (&head.method, head.uri.path());
        if !engine.is_public {
            head::check_local(head)?;
        }
        if path == CARD_PATH {
            return match *method {
                Method::GET | Method::HEAD => self.card(),
                _ => Ok(self.not_allowed(["GET", "HEAD"])),
            };
        }
        let binding = self.codec.binding();
        if !bindings.contains(&binding) {
            return Err(A2aError::because(
                ErrorKind::MethodNotFound,
                format!("{binding} is not served"),
            ));
        }
        let route = match binding {
            Binding::HttpJson => match routes::find(method.as_str(), path) {
                None if routes::candidates(path).next().is_none() => {
                    return Err(A2aError::because(ErrorKind::MethodNotFound, "no such path"));
                }
                None => return Ok(self.not_allowed(routes::candidates(path).map(|it| it.1.method))),
                route => route,
            },
            _ if method != Method::POST => return Ok(self.not_allowed(["POST"])),
            _ => None,
        };

        let caller = self.authenticate().await?;
        let body = body::read(unread, &mut share, &engine.limits).await?;
        if binding != Binding::Grpc && !body.is_empty() && !head::is_json(head) {
            let error = A2aError::because(
                ErrorKind::ContentTypeNotSupported,
                "the body must be JSON, and say so",
            );
            return Ok(self.codec.refusal_as(StatusCode::UNSUPPORTED_MEDIA_TYPE, &error));
        }
        let (operation, params) = match (binding, route) {
            (Binding::JsonRpc, _) => self.json_rpc(&body)?,
            (_, Some((operation, route))) => {
                head::current_version(head, versions)?;
                (operation, Params::Routed { route, uri: &head.uri, body: &body })
            }
            #[cfg(feature = "grpc")]
            (_, None) => {
                head::current_version(head, versions)?;
                (grpc::operation(path)?, Params::Protobuf(grpc::unframe(&body)?))
            }
            #[cfg(not(feature = "grpc"))]
            (_, None) => return Err(ErrorKind::MethodNotFound.into()),
        };
        let has_bearer_token = caller.subject_token().is_some();
        let call = self.call(caller, operation);
        match self.perform(operation, call, params).await {
            Err(error) if has_bearer_token && error.code() == ErrorCode::PermissionDenied => {
                let challenge = error
                    .metadata()
                    .get("scopes")
                    .map(|scopes| crate::auth::build_scope_challenge(scopes));
                self.headers.extend(challenge.map(|value| (header::WWW_AUTHENTICATE, value)));
                Err(error)
            }
            // Clients of 0.3 look for the refusal of a stream in the stream.
            Err(error)
                if self.codec.is_legacy()
                    && operation.server_streams()
                    && error.kind().is_some() =>
            {
                let event = Body::whole(self.codec.error_event(&error).into());
                Ok(event.into_response(StatusCode::OK, protocol::EVENT_STREAM))
            }
            answer => answer,
        }
    }

    async fn perform(
        &self,
        operation: Operation,
        call: Call,
        params: Params<'_>,
    ) -> Result<Response, A2aError> {
        let (engine, codec) = (&self.front.engine, &self.codec);
        let stream = |feed| codec.stream(feed, engine);
        match operation {
            Operation::SendMessage => {
                let answer = engine.send(call, params.message(&engine.limits)?)?;
                match answer.await? {
                    Sent::Task(task) => codec.reply(&LentTask(&task)),
                    Sent::Reply(message) => codec.reply(&SendMessageResponse::from(*message)),
                }
            }
            Operation::SendStreamingMessage => {
                let feed = engine.send_streaming(
                    call,
                    params.message(&engine.limits)?,
                    codec.encoder(),
                )?;
                feed.await.map(stream)
            }
            Operation::GetTask => codec.reply(&*engine.get(call, params.read()?).await?),
            Operation::ListTasks => codec.reply(&engine.list(call, params.read()?).await?),
            Operation::CancelTask => {
                codec.reply(&*Box::pin(engine.cancel(call, params.read()?)).await?)
            }
            Operation::SubscribeToTask => {
                let until = codec.subscription_end();
                engine.subscribe(call, params.read()?, codec.encoder(), until).await.map(stream)
            }
            Operation::GetExtendedAgentCard => {
                let mut card =
                    engine.extended_card(&call, &params.read()?, head::host(self.head))?;
                if codec.is_legacy() {
                    // They are of the 1.0 form.
                    card.signatures.clear();
                }
                let mut response = codec.reply(&card)?;
                let private = HeaderValue::from_static("private, no-cache");
                response.headers_mut().insert(header::CACHE_CONTROL, private);
                Ok(response)
            }
            Operation::CreateTaskPushNotificationConfig => {
                engine.courier()?;
                codec.reply(&Box::pin(engine.create_push(call, params.read()?)).await?)
            }
            Operation::GetTaskPushNotificationConfig => {
                engine.courier()?;
                codec.reply(&Box::pin(engine.get_push(call, params.read()?)).await?)
            }
            Operation::ListTaskPushNotificationConfigs => {
                engine.courier()?;
                codec.reply(&Box::pin(engine.list_push(call, params.read()?)).await?)
            }
            Operation::DeleteTaskPushNotificationConfig => {
                engine.courier()?;
                codec.reply(&Box::pin(engine.delete_push(call, params.read()?)).await?)
            }
            _ => Err(ErrorKind::UnsupportedOperation.into()),
        }
    }

    async fn authenticate(&mut self) -> Result<Caller, A2aError> {
        // Only code in this process can set an extension.
        if let Some(caller) = self.head.extensions.get::<Caller>() {
            return Ok(caller.clone());
        }
        let Some(authenticator) = &self.front.authenticator else { return Ok(Caller::anonymous()) };
        authenticator.authenticate(self.head).await.map_err(|error| {
            if error == AuthError::Unavailable {
                return A2aError::new(ErrorCode::Unavailable, error.to_string());
            }
            let challenges = authenticator.challenges(&error).into_iter();
            self.headers.extend(challenges.map(|value| (header::WWW_AUTHENTICATE, value)));
            A2aError::new(ErrorCode::Unauthenticated, format!("Not authenticated: {error}"))
        })
    }

    fn json_rpc<'b>(&mut self, body: &'b [u8]) -> Result<(Operation, Params<'b>), A2aError> {
        let envelope = Envelope::read(body)?;
        let id = str::from_utf8(envelope.id()).unwrap_or("null");
        self.codec = Codec::JsonRpc { id: id.into(), is_legacy: false };
        let (method, params) = envelope.call()?;
        let is_legacy = head::version(self.head, &self.front.versions)? == Version::V0_3;
        let cause = match (
            is_legacy,
            Operation::from_name(&method),
            Operation::from_legacy_name(&method),
        ) {
            (false, Some(operation), _) => return Ok((operation, Params::Json(params))),
            #[cfg(feature = "legacy")]
            (true, _, Some(operation)) => {
                self.codec = Codec::JsonRpc { id: id.into(), is_legacy };
                return Ok((operation, Params::Legacy(params)));
            }
            (false, None, Some(operation)) => {
                format!("{method} is a method of A2A 0.3, which 1.0 calls {}", operation.name())
            }
            (true, Some(_), _) => {
                format!("{method} is not a method of A2A 0.3; send A2A-Version: 1.0")
            }
            _ => return Err(ErrorKind::MethodNotFound.into()),
        };
        Err(A2aError::because(ErrorKind::MethodNotFound, cause))
    }

    fn call(&mut self, caller: Caller, operation: Operation) -> Call {
        let name =
            if self.codec.is_legacy() { protocol::LEGACY_EXTENSIONS } else { protocol::EXTENSIONS };
        let declared = &self.front.engine.cards.capabilities().extensions;
        let extensions = head::extensions(self.head, &name, declared);
        if !extensions.is_empty() {
            self.headers.extend(extensions.join(",").try_into().ok().map(|active| (name, active)));
        }
        let trace = head::trace_context(self.head);
        if !self.span.is_disabled() {
            self.span.record("operation", operation.name());
            self.span.record("trace_id", trace.as_ref().map(TraceContext::trace_id));
            self.span.record("parent_id", trace.as_ref().map(TraceContext::parent_id));
        }
        Call { caller, extensions, trace, is_legacy: self.codec.is_legacy() }
    }

    fn card(&mut self) -> Result<Response, A2aError> {
        let (cards, versions) = (&self.front.engine.cards, &self.front.versions);
        let is_dual = head::version(self.head, versions) == Ok(Version::V0_3);
        let published = cards.public(head::host(self.head), is_dual)?;
        let headers = [
            (header::CACHE_CONTROL, "public, max-age=300"),
            (header::ETAG, &published.etag),
            (header::LAST_MODIFIED, &cards.modified),
            (header::VARY, "A2A-Version"),
        ];
        let headers =
            headers.into_iter().filter_map(|(name, it)| Some((name, it.try_into().ok()?)));
        self.headers.extend(headers);
        let (status, json) = if head::is_fresh(self.head, &published.etag, &cards.modified) {
            (StatusCode::NOT_MODIFIED, Bytes::new())
        } else {
            self.headers.push((header::CONTENT_LENGTH, published.json.len().into()));
            let is_head = self.head.method == Method::HEAD;
            (StatusCode::OK, if is_head { Bytes::new() } else { published.json.clone() })
        };
        Ok(Body::whole(json).into_response(status, protocol::JSON))
    }

    fn not_allowed(&mut self, methods: impl IntoIterator<Item = &'static str>) -> Response {
        let methods: std::collections::BTreeSet<_> = methods.into_iter().collect();
        let methods = Vec::from_iter(methods).join(", ");
        let error =
            A2aError::because(ErrorKind::MethodNotFound, format!("this path takes {methods}"));
        self.headers.extend(methods.try_into().ok().map(|methods| (header::ALLOW, methods)));
        self.codec.refusal_as(StatusCode::METHOD_NOT_ALLOWED, &error)
    }
}
