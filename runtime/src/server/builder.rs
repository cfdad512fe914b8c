//! Configuring a server, and the checks that keep an unsafe one from starting.

use std::net::SocketAddr;
use std::sync::{Arc, Once};
use std::{fmt, io};

use a2a_forge::Id;
use a2a_forge::openwop::version::{Version, Versions};
use a2a_forge::skill::CardError;
use a2a_forge::v1::{AgentCard, AgentExtension, Message};
use tokio::net::{TcpListener, ToSocketAddrs, lookup_host};

use super::card::{self, Cards};
use super::engine::{Engine, Lifecycle, Router, Skills};
use super::feed::Feeds;
use super::http::Front;
use super::push::Courier;
use super::{Backend, Endpoint, Limits, Listening, Push, Store, StoreError};
use crate::Binding;
use crate::auth::{Authenticator, Caller, Tls, TlsError, is_loopback};

type Edit = Box<dyn FnOnce(&mut AgentCard) + Send>;

/// An agent, and how to serve it. The [guide](crate::server) lists the defaults.
#[must_use]
pub struct Server {
    backend: Box<dyn Backend>,
    authenticator: Option<Box<dyn Authenticator>>,
    is_anonymous: bool,
    tls: Option<Tls>,
    store: Option<Store>,
    push: Option<Push>,
    limits: Limits,
    deduplicates: bool,
    router: Option<Router>,
    card: card::Options,
    edits: Vec<Edit>,
}

impl Server {
    /// A server for a derived agent, a lone skill, or a back end of your own.
    pub fn new(agent: impl Backend) -> Self {
        Self {
            backend: Box::new(agent),
            authenticator: None,
            is_anonymous: false,
            tls: None,
            store: None,
            push: None,
            limits: Limits::default(),
            deduplicates: true,
            router: None,
            card: card::Options::default(),
            edits: Vec::new(),
        }
    }

    /// Asks every caller for credentials, and says so on the card, which anyone may read.
    pub fn auth(mut self, authenticator: impl Authenticator) -> Self {
        self.authenticator = Some(Box::new(authenticator));
        self
    }

    /// Allows an address other than loopback without [`auth`](Self::auth).
    ///
    /// Callers cannot be told apart there. Whoever knows a task's id, or its context's, can read it.
    pub fn anonymous(mut self) -> Self {
        self.is_anonymous = true;
        self
    }

    /// Speaks TLS on the socket that this server binds.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// The URL at which callers reach the agent, as behind a proxy. The card has it as written.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.card.url = Some(url.into());
        self
    }

    /// Lists gRPC on the card at this address, as written.
    ///
    /// Otherwise the address is the host and port of the URL, as [`bindings`](Self::bindings)
    /// describes. A URL with a path yields none, since gRPC cannot be moved to one.
    #[cfg(feature = "grpc")]
    pub fn grpc_url(mut self, url: impl Into<String>) -> Self {
        self.card.grpc_url = Some(url.into());
        self
    }

    /// Serves only these bindings, and lists them on the card in this order.
    ///
    /// By default all are served, but gRPC is listed only under TLS: its plaintext address is a
    /// bare `host:port`, and Google ADK rejects a card that has one.
    pub fn bindings(mut self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        self.card.has_explicit_bindings = true;
        self.card.bindings.clear();
        for binding in bindings {
            if !self.card.bindings.contains(&binding) {
                self.card.bindings.push(binding);
            }
        }
        self
    }

    /// The `tenant` of the card's interfaces, for a gateway that routes by it.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.card.tenant = tenant.into();
        self
    }

    /// Also serves A2A 0.3, over JSON-RPC.
    #[cfg(feature = "legacy")]
    pub fn legacy(mut self, is_served: bool) -> Self {
        self.card.has_legacy = is_served;
        self
    }

    /// Whether the streaming operations are served. They are by default.
    pub fn streaming(mut self, is_served: bool) -> Self {
        self.card.streams = is_served;
        self
    }

    /// Declares an extension. If it is required, a message without it is refused.
    pub fn extension(mut self, extension: AgentExtension) -> Self {
        self.card.extensions.push(extension);
        self
    }

    /// Sets what only you know of the card, such as its `provider` or `icon_url`.
    ///
    /// The interfaces, security and capabilities are computed after this.
    pub fn card(mut self, edit: impl FnOnce(&mut AgentCard) + Send + 'static) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    /// Serves each authenticated caller a card of their own.
    ///
    /// `extend` gets the public card with just the skills that the caller may use.
    pub fn extended_card(
        mut self,
        extend: impl Fn(&Caller, &mut AgentCard) + Send + Sync + 'static,
    ) -> Self {
        self.card.extend = Some(Box::new(extend));
        self
    }

    /// Signs the public card and each extended one.
    #[cfg(feature = "signing")]
    pub fn signer(mut self, signer: crate::signing::CardSigner) -> Self {
        let sign = move |card: &mut AgentCard| {
            signer.sign(card).map_err(|error| ServeError::Publish(error.into()))
        };
        self.card.sign = Some(Box::new(sign));
        self
    }

    /// Picks the skill, by its id, for a message that picks none. `None` leaves it to the default.
    pub fn route<I: Into<Id>>(
        mut self,
        route: impl Fn(&Message, &Caller) -> Option<I> + Send + Sync + 'static,
    ) -> Self {
        self.router = Some(Box::new(move |message, caller| route(message, caller).map(Into::into)));
        self
    }

    /// Where tasks are kept. By default, in a SQLite file that is [named](Store::named) after the agent.
    pub fn store(mut self, store: impl Into<Store>) -> Self {
        self.store = Some(store.into());
        self
    }

    /// Serves push notifications, which are off by default.
    pub fn push(mut self, push: Push) -> Self {
        (self.push, self.card.pushes) = (Some(push), true);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Whether a caller who repeats a `messageId` gets the first task again. They do by default.
    pub fn deduplicate(mut self, is_on: bool) -> Self {
        self.deduplicates = is_on;
        self
    }

    /// Serves at `address` until Ctrl-C or SIGTERM, and then shuts down gracefully.
    pub async fn serve(self, address: impl ToSocketAddrs) -> Result<(), ServeError> {
        self.bind(address).await?.run().await
    }

    /// Checks the configuration and opens the socket, so that you know the URL before serving.
    pub async fn bind(mut self, address: impl ToSocketAddrs) -> Result<Listening, ServeError> {
        let addresses: Vec<_> = lookup_host(address).await.map_err(ServeError::Bind)?.collect();
        for &address in &addresses {
            self.check_exposure(Some(address))?;
        }
        let listener = TcpListener::bind(&addresses[..]).await.map_err(ServeError::Bind)?;
        let address = listener.local_addr().map_err(ServeError::Bind)?;
        let tls = self.tls.take();
        self.card.scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Listening::new(listener, address, tls, self.finish(Some(address))?))
    }

    /// The agent without a socket, for an application of your own.
    ///
    /// It cannot know where you bind. Unless that is loopback, give it its [`url`](Self::url).
    /// It blocks for one write to a database, which notes whose store that is.
    pub fn build(self) -> Result<Endpoint, ServeError> {
        if self.tls.is_some() {
            return Err(ServeError::Conflict("`tls` needs the server's own socket: use `bind`"));
        }
        self.finish(None)
    }

    /// Short for [`build`](Self::build), then [`Endpoint::router`].
    pub fn router(self) -> Result<axum::Router, ServeError> {
        Ok(self.build()?.router())
    }

    fn finish(mut self, bound: Option<SocketAddr>) -> Result<Endpoint, ServeError> {
        let is_public = self.check_exposure(bound)?;
        // An address such as 0.0.0.0 has no one name. The card then uses the one that it is asked by.
        if self.card.url.is_none() && bound.is_none_or(|address| !address.ip().is_unspecified()) {
            let host = bound.map_or("localhost".to_owned(), |address| address.to_string());
            self.card.url = Some(format!("{}://{host}", self.card.scheme));
            // Clients such as Google ADK require the origin that they read the card from, and
            // `localhost` is not the origin of `127.0.0.1`. A card is signed for one URL only.
            self.card.uses_loopback_host = is_loopback(&host) && self.card.sign.is_none();
        }
        let (mut versions, bindings) = (Versions::default(), self.card.bindings.clone());
        if self.card.has_legacy {
            versions = versions.with(Version::V0_3);
        }
        let mut card = self.backend.describe()?;
        let default = self.backend.default_skill().and_then(|index| card.skills.get(index));
        let default = default.map(|skill| skill.id.clone());
        self.edits.into_iter().for_each(|edit| edit(&mut card));
        let cards = Cards::new(card, &*self.backend, self.authenticator.as_deref(), self.card)?;
        let skills = Skills::new(&*self.backend, cards.template(), default, self.router)?;
        let courier = self.push.map(Courier::new).transpose()?.map(Arc::new);
        let store = self.store.map_or_else(|| Store::named(&cards.name()), Ok)?;
        match store.storage.dedicate(cards.default_card()) {
            Ok(None) => {}
            Ok(Some(agent)) => return Err(ServeError::Taken { store: store.to_string(), agent }),
            Err(_) => return Err(ServeError::Unwritable(store.to_string())),
        }
        let engine = Engine {
            skills,
            backend: self.backend,
            store: store.storage.clone(),
            courier,
            cards,
            feeds: Feeds::new(self.limits),
            lifecycle: Lifecycle::default(),
            woken: Once::new(),
            limits: self.limits,
            deduplicates: self.deduplicates,
            is_public,
        };
        let (engine, authenticator) = (Arc::new(engine), self.authenticator);
        Ok(Endpoint::new(Front { engine, store, authenticator, bindings, versions }))
    }

    /// Whether any address, bound or advertised, is not loopback.
    fn check_exposure(&self, bound: Option<SocketAddr>) -> Result<bool, ServeError> {
        let bound = bound.filter(|address| !address.ip().to_canonical().is_loopback());
        let mut exposed = bound.map(|address| address.to_string());
        if let Some(text) = &self.card.url {
            let url =
                url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or_else(|| ServeError::Url(text.clone()))?;
            exposed = exposed.or((!is_loopback(url.authority())).then(|| text.clone()));
        }
        let grpc = self.card.grpc_url.as_ref();
        let grpc = grpc.filter(|url| !is_loopback(url.rsplit("://").next().unwrap_or(url)));
        match exposed.or(grpc.cloned()) {
            Some(address) if self.authenticator.is_none() && !self.is_anonymous => {
                Err(ServeError::Unprotected(address))
            }
            exposed => Ok(exposed.is_some()),
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("url", &self.card.url).finish_non_exhaustive()
    }
}

/// Why a server did not start. `Debug` reads like `Display`, since `main` prints that.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The socket could not be opened.
    #[error("cannot listen on the address: {0}")]
    Bind(io::Error),
    /// The signals that end a server cannot be received.
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    /// This address is not loopback, and there is neither authentication nor a choice to have none.
    #[error("{0} is not a loopback address: add authentication, or choose `anonymous`")]
    Unprotected(String),
    /// This is not an absolute `http` or `https` URL.
    #[error("{0:?} is not an absolute http or https URL")]
    Url(String),
    /// Two settings do not go together.
    #[error("{0}")]
    Conflict(&'static str),
    /// The agent has no valid card.
    #[error(transparent)]
    Card(#[from] CardError),
    /// The default store did not open.
    #[error("the default store cannot be used, so choose another: {0}")]
    Store(#[from] StoreError),
    /// The store has the tasks of another agent, or of another tenant.
    #[error(
        "{store} belongs to another agent or tenant, named {agent:?}: give this one a store of its \
         own or, to hand the tasks over, run `DELETE FROM a2a_agent` in that database"
    )]
    Taken {
        /// Its name.
        store: String,
        /// The name on the other agent's card.
        agent: String,
    },
    /// This store is open, but did not take its first write. The cause is logged.
    #[error("cannot write to {0}")]
    Unwritable(String),
    /// This was to be allowed for push, and is not an origin.
    #[error(
        "cannot allow pushes to {0:?}: give an origin with no path, as in http://10.0.0.7:9000"
    )]
    PushOrigin(String),
    /// The root certificates for push cannot be used.
    #[error("cannot use the root certificates for push: {0}")]
    PushRoots(TlsError),
    /// The card could not be signed, or given its 0.3 form.
    #[error("the card cannot be published: {0}")]
    Publish(Box<dyn std::error::Error + Send + Sync>),
}

impl fmt::Debug for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::{BodyExt, Empty};

    use super::*;
    use crate::protocol::CARD_PATH;
    use crate::{Handler, Stop, TaskContext};

    /// Echoes.
    #[derive(a2a_forge::Skill)]
    #[skill(tags = ["test"])]
    struct Echo;

    impl Handler for Echo {
        async fn run(&self, text: String, _: &TaskContext) -> Result<String, Stop> {
            Ok(text)
        }
    }

    /// Here, where no such socket has to be opened.
    #[tokio::test]
    async fn a_server_on_every_address_advertises_the_one_that_it_is_asked_by() {
        let everywhere = "0.0.0.0:80".parse().ok();
        let endpoint =
            Server::new(Echo).store(Store::memory()).anonymous().finish(everywhere).unwrap();
        for (host, url) in [("a.example:8", "http://a.example:8"), ("x/y", "http://localhost")] {
            let request = http::Request::get(CARD_PATH).header("host", host).body(Empty::new());
            let body = endpoint.respond(request.unwrap()).await.collect().await.unwrap().to_bytes();
            assert_eq!(AgentCard::from_json(body).unwrap().supported_interfaces[0].url, url);
        }
        let signed = Server::new(Echo).signer(crate::signing::CardSigner::generate("key").unwrap());
        assert!(matches!(signed.anonymous().finish(everywhere), Err(ServeError::Conflict(_))));
    }
}
