use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use crate::{DecodeError, Path, Step};

thread_local! {
    /// serde's errors carry only text, so the latest one is kept here for [`Error::recover`].
    static LATEST: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Why a value does not match its type. It never quotes the value.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    path: Path,
    /// The JSON Schema keyword that the value violates, if there is one.
    keyword: Option<&'static str>,
    reason: Cow<'static, str>,
}

impl Error {
    #[cold]
    pub(super) fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { path: Path::default(), keyword: None, reason: reason.into() }))
    }

    #[cold]
    pub(super) fn violation(keyword: &'static str, reason: impl Into<Cow<'static, str>>) -> Self {
        let mut error = Self::new(reason);
        error.0.keyword = Some(keyword);
        error
    }

    pub(super) fn duplicate_key() -> Self {
        Self::new("the key is repeated")
    }

    /// A string that is not among an enum's values.
    pub fn unknown_value() -> Self {
        Self::violation("enum", "not one of the allowed values")
    }

    /// The value of the required property `key`, or the error that it is missing.
    pub fn require<T>(value: Option<T>, key: &str) -> Result<T, Self> {
        value.ok_or_else(|| Self::missing_property(key))
    }

    pub(super) fn missing_property(key: &str) -> Self {
        Self::violation("required", "the property is missing").within(Step::Key(key.into()))
    }

    pub(super) fn into_serde<E: serde::de::Error>(self) -> E {
        let error = E::custom(&self);
        LATEST.set(Some(self));
        error
    }

    /// The path, keyword and reason of the error that serde has just reported as `message`.
    pub(crate) fn recover(message: &str) -> Option<(Path, Option<&'static str>, String)> {
        let mut error = LATEST.take().filter(|error| error.to_string() == message)?;
        Some((std::mem::take(&mut error.0.path), error.0.keyword, error.to_string()))
    }

    #[cold]
    pub(super) fn within(mut self, step: Step) -> Self {
        self.0.path.prepend(step);
        self
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::new(error.kind().to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { path, keyword, reason } = &*self.0;
        if !path.steps().is_empty() {
            write!(f, "{path}: ")?;
        }
        f.write_str(reason)?;
        keyword.map_or(Ok(()), |keyword| write!(f, " ({keyword})"))
    }
}
