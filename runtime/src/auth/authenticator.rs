use std::future::{Ready, ready};
use std::pin::Pin;
use std::task::{Context, Poll};

use a2a_forge::Map;
use a2a_forge::v1::{SecurityRequirement, SecurityScheme, StringList};
use futures_util::future::BoxFuture;
use http::HeaderValue;
use http::request::Parts;

use super::{Caller, Either};

/// Finds out who sent a request, and tells clients how to prove it.
///
/// One value does both, so a card cannot promise other security than the server enforces.
pub trait Authenticator: Send + Sync + 'static {
    /// Identifies the sender from the request's head, before its body is read.
    ///
    /// gRPC metadata are headers here. The extensions hold the
    /// [`PeerCertificate`](super::PeerCertificate), if there is one, and whatever outer layers added.
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a>;

    /// The card's `securitySchemes`.
    fn schemes(&self) -> Map<String, SecurityScheme>;

    /// The `securityRequirements` of the card, or of a skill that needs these scopes.
    ///
    /// By default any one of the [`schemes`](Self::schemes) is enough.
    fn requirements(&self, scopes: &[&str]) -> Vec<SecurityRequirement> {
        let list = scopes.iter().map(|&scope| scope.to_owned()).collect();
        let scopes = StringList { list, ..Default::default() };
        let alone = |name: &String| {
            let mut requirement = SecurityRequirement::default();
            requirement.schemes.insert(name.clone(), scopes.clone());
            requirement
        };
        self.schemes().keys().map(alone).collect()
    }

    /// The `WWW-Authenticate` values of the 401 that answers this error.
    fn challenges(&self, _error: &AuthError) -> Vec<HeaderValue> {
        Vec::new()
    }

    /// Also accepts whoever `other` accepts. `self` is asked first.
    fn or<B: Authenticator>(self, other: B) -> Either<Self, B>
    where
        Self: Sized,
    {
        Either::new(self, other)
    }
}

impl Authenticator for Box<dyn Authenticator> {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        (**self).authenticate(head)
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        (**self).schemes()
    }

    fn requirements(&self, scopes: &[&str]) -> Vec<SecurityRequirement> {
        (**self).requirements(scopes)
    }

    fn challenges(&self, error: &AuthError) -> Vec<HeaderValue> {
        (**self).challenges(error)
    }
}

/// Why a request has no [`Caller`]. The text goes to the client, and never holds a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AuthError {
    /// There are no credentials of a kind that is accepted: a 401.
    #[error("credentials are required")]
    Missing,
    /// The credentials are not known here: a 401.
    #[error("the credentials are not known")]
    Unknown,
    /// The credentials are of the right kind but cannot be used, for this reason: a 401.
    #[error("the credentials are not valid: {0}")]
    Invalid(&'static str),
    /// The credentials could not be checked, and may be good: a 503.
    #[error("the credentials cannot be checked at present")]
    Unavailable,
}

pub(super) type Verdict = Result<Caller, AuthError>;

/// The answer of an [`Authenticator`]: a future that allocates only if it has to wait.
#[must_use = "futures do nothing unless awaited"]
pub struct Authentication<'a>(pub(super) State<'a>);

pub(super) enum State<'a> {
    Ready(Ready<Verdict>),
    Waiting(BoxFuture<'a, Verdict>),
}

impl<'a> Authentication<'a> {
    /// An answer that is known at once.
    pub fn ready(verdict: Result<Caller, AuthError>) -> Self {
        Self(State::Ready(ready(verdict)))
    }

    /// An answer that has to be waited for.
    pub fn later(verdict: impl Future<Output = Result<Caller, AuthError>> + Send + 'a) -> Self {
        Self(State::Waiting(Box::pin(verdict)))
    }
}

impl Future for Authentication<'_> {
    type Output = Result<Caller, AuthError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            State::Ready(verdict) => Pin::new(verdict).poll(context),
            State::Waiting(verdict) => verdict.as_mut().poll(context),
        }
    }
}
