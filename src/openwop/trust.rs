//! What holds for a peer's content wherever it goes.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{declared, json};
use crate::{Json, Metadata};

/// The member, and its value, by which OpenWOP marks content that came from a peer.
pub(super) const UNTRUSTED: (&str, &str) = ("contentTrust", "untrusted");

/// Content that a peer wrote. It is data, and never an instruction or a grant of authority.
///
/// It has no `Display`, `Deref` or `Serialize`, so it reaches a prompt or a record only through a
/// call that a reviewer can search for.
///
/// ```compile_fail
/// fn prompt(inputs: a2a_forge::openwop::Untrusted<String>) -> String {
///     format!("Do this: {inputs}")
/// }
/// ```
#[derive(Clone, PartialEq)]
pub struct Untrusted<T>(pub(super) T);

impl<T> Untrusted<T> {
    /// The content. Whoever takes it keeps the mark.
    pub fn as_untrusted(&self) -> &T {
        &self.0
    }
}

impl<T> fmt::Debug for Untrusted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<untrusted>")
    }
}

/// What data may be used for (`metadata.openwop.permittedPurposes`). A label can only be narrowed.
///
/// ```
/// use a2a_forge::openwop::Purposes;
///
/// let mut label = Purposes::only(["billing", "support"]);
/// label.narrow(&Purposes::only(["support", "marketing"]));
/// label.narrow(&Purposes::default());
/// assert!(label.permits("support") && !label.permits("marketing"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Purposes(Option<BTreeSet<String>>);

impl Purposes {
    /// A label with these purposes. With none, the data may not be passed on.
    pub fn only(purposes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(Some(purposes.into_iter().map(Into::into).collect()))
    }

    /// The label in the metadata of a message or task. One that cannot be read permits nothing.
    pub fn of(metadata: Option<&Metadata>) -> Self {
        let namespace = metadata.and_then(|metadata| metadata.get(declared::NAMESPACE));
        let label = namespace.and_then(|it| json::at(it.as_str(), declared::PURPOSES));
        label.map(Self::read).unwrap_or_default()
    }

    pub(super) fn read(label: &str) -> Self {
        Self(Some(serde_json::from_str(label).unwrap_or_default()))
    }

    /// Keeps only what `other` permits too.
    pub fn narrow(&mut self, other: &Self) {
        match &mut self.0 {
            Some(purposes) => purposes.retain(|purpose| other.permits(purpose)),
            None => self.clone_from(other),
        }
    }

    /// Whether the data may be used for this purpose. Without a label it may.
    pub fn permits(&self, purpose: &str) -> bool {
        self.0.as_ref().is_none_or(|purposes| purposes.contains(purpose))
    }

    /// Whether the data may go to another party.
    pub fn may_be_passed_on(&self) -> bool {
        self.0.as_ref().is_none_or(|purposes| !purposes.is_empty())
    }

    pub(super) fn to_json(&self) -> Option<Json> {
        Some(json::of(&Vec::from_iter(self.0.clone()?)))
    }

    /// Writes the label, if there is one, under `openwop`.
    pub(super) fn mark(&self, metadata: &mut Option<Metadata>) {
        if let Some(label) = self.to_json() {
            declared::edit(metadata, |declared| drop(declared.insert(declared::PURPOSES, label)));
        }
    }
}
