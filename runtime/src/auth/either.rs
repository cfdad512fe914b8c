use std::collections::HashMap;

use a2a_forge::Map;
use a2a_forge::v1::{SecurityRequirement, SecurityScheme};
use http::HeaderValue;
use http::request::Parts;

use super::authenticator::State;
use super::{AuthError, Authentication, Authenticator};

/// Accepts whoever one of two authenticators accepts. [`Authenticator::or`] makes it.
#[derive(Debug)]
pub struct Either<A, B> {
    first: A,
    second: B,
    schemes: Map<String, SecurityScheme>,
    /// The name on the card of each scheme of `second`, which is numbered if `first` took it.
    names: HashMap<String, String>,
}

impl<A: Authenticator, B: Authenticator> Either<A, B> {
    pub(super) fn new(first: A, second: B) -> Self {
        let mut schemes = first.schemes();
        let mut names = HashMap::new();
        for (name, scheme) in &second.schemes() {
            let mut free = name.clone();
            let mut number = 1;
            while schemes.get(&free).is_some_and(|taken| taken != scheme) {
                number += 1;
                free = format!("{name}{number}");
            }
            schemes.insert(free.clone(), scheme.clone());
            names.insert(name.clone(), free);
        }
        Self { first, second, schemes, names }
    }

    fn ask_second<'a>(&'a self, head: &'a Parts, first: AuthError) -> Authentication<'a> {
        let worse = move |second| std::cmp::max_by_key(second, first, detail);
        match self.second.authenticate(head).0 {
            State::Ready(verdict) => Authentication::ready(verdict.into_inner().map_err(worse)),
            State::Waiting(verdict) => {
                Authentication::later(async move { verdict.await.map_err(worse) })
            }
        }
    }
}

/// Of two refusals, the client hears the one that came closer to accepting it.
fn detail(error: &AuthError) -> u8 {
    match error {
        AuthError::Missing => 0,
        AuthError::Unknown => 1,
        AuthError::Invalid(_) => 2,
        AuthError::Unavailable => 3,
    }
}

impl<A: Authenticator, B: Authenticator> Authenticator for Either<A, B> {
    fn authenticate<'a>(&'a self, head: &'a Parts) -> Authentication<'a> {
        match self.first.authenticate(head).0 {
            State::Ready(verdict) => match verdict.into_inner() {
                Err(error) => self.ask_second(head, error),
                accepted => Authentication::ready(accepted),
            },
            State::Waiting(verdict) => Authentication::later(async move {
                match verdict.await {
                    Err(error) => self.ask_second(head, error).await,
                    accepted => accepted,
                }
            }),
        }
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        self.schemes.clone()
    }

    fn requirements(&self, scopes: &[&str]) -> Vec<SecurityRequirement> {
        let renamed = self.second.requirements(scopes).into_iter().map(|mut requirement| {
            for (name, scopes) in std::mem::take(&mut requirement.schemes) {
                requirement.schemes.insert(self.names.get(&name).unwrap_or(&name), scopes);
            }
            requirement
        });
        union(self.first.requirements(scopes), renamed)
    }

    fn challenges(&self, error: &AuthError) -> Vec<HeaderValue> {
        union(self.first.challenges(error), self.second.challenges(error))
    }
}

fn union<T: PartialEq>(mut items: Vec<T>, more: impl IntoIterator<Item = T>) -> Vec<T> {
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    items
}
