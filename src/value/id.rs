use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use arrayvec::ArrayString;
use uuid::Uuid;

/// An identifier: any text, held without an allocation when it is no longer than a UUID.
///
/// It dereferences to `str`. The default is empty, which the protocol reads as unset.
#[derive(Clone)]
pub struct Id(Storage);

#[derive(Clone)]
enum Storage {
    Inline(ArrayString<40>),
    /// Shared, since each event of a stream repeats its ids.
    Heap(Arc<str>),
}

impl Id {
    /// A new random UUID.
    pub fn random() -> Self {
        Self::from(&*Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()))
    }

    /// The identifier as text.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Inline(text) => text,
            Storage::Heap(text) => text,
        }
    }
}

impl Default for Id {
    #[inline]
    fn default() -> Self {
        Self(Storage::Inline(ArrayString::new()))
    }
}

impl From<&str> for Id {
    #[inline]
    fn from(text: &str) -> Self {
        Self(ArrayString::from(text).map_or_else(|_| Storage::Heap(text.into()), Storage::Inline))
    }
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&String> for Id {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Id> for Id {
    fn from(id: &Id) -> Self {
        id.clone()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.as_str().into()
    }
}

impl Deref for Id {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Id {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Id {
    fn borrow(&self) -> &str {
        self
    }
}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Id {
    fn eq(&self, other: &T) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl Eq for Id {}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
