use std::fmt;
use std::sync::Arc;

/// Who sent a request, and what they may do. Clones share their text.
///
/// Tasks belong to the principal: callers with the same principal see the same tasks.
#[derive(Clone, Default)]
pub struct Caller {
    identity: Option<Arc<Identity>>,
    token: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Identity {
    principal: Box<str>,
    scopes: Vec<Box<str>>,
}

impl Caller {
    /// The caller of a server that asks for no credentials.
    pub const fn anonymous() -> Self {
        Self { identity: None, token: None }
    }

    /// A caller with no scopes. An empty principal is anonymous.
    pub fn new(principal: impl Into<Box<str>>) -> Self {
        let identity = Identity { principal: principal.into(), scopes: Vec::new() };
        Self { identity: Some(identity.into()), token: None }
    }

    /// Adds scopes.
    #[must_use]
    pub fn with_scopes(self, scopes: impl IntoIterator<Item: Into<Box<str>>>) -> Self {
        let mut identity = self.identity.unwrap_or_default();
        Arc::make_mut(&mut identity).scopes.extend(scopes.into_iter().map(Into::into));
        Self { identity: Some(identity), ..self }
    }

    /// Notes the bearer token that the caller came with, as its [subject token](Self::subject_token).
    #[must_use]
    pub fn with_subject_token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The caller's bearer token, to be exchanged for another (RFC 8693) and never to be passed on.
    ///
    /// It is not stored, so a turn that is run again after a restart has none. `Debug` and `==`
    /// leave it out.
    pub fn subject_token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// The name that this caller's tasks are kept under. It is empty for an anonymous caller.
    pub fn principal(&self) -> &str {
        self.identity.as_ref().map_or("", |identity| &identity.principal)
    }

    /// Whether the caller has no name.
    pub fn is_anonymous(&self) -> bool {
        self.principal().is_empty()
    }

    /// The scopes that were granted.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.identity.iter().flat_map(|identity| &identity.scopes).map(AsRef::as_ref)
    }

    /// Whether this scope was granted.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes().any(|granted| granted == scope)
    }
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Caller {}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Caller").field(&self.identity).finish()
    }
}

impl From<&str> for Caller {
    fn from(principal: &str) -> Self {
        Self::new(principal)
    }
}

impl From<String> for Caller {
    fn from(principal: String) -> Self {
        Self::new(principal)
    }
}
