//! The object `metadata.openwop`: the only metadata that has a meaning at the boundary.

use super::json;
use crate::Metadata;

pub(super) const NAMESPACE: &str = "openwop";
pub(super) const INTERRUPT: &str = "interrupt";
pub(super) const PURPOSES: &str = "permittedPurposes";

pub(super) fn read(metadata: Option<&Metadata>) -> Metadata {
    metadata.and_then(|metadata| metadata.get(NAMESPACE)?.to_object()).unwrap_or_default()
}

pub(super) fn edit(metadata: &mut Option<Metadata>, change: impl FnOnce(&mut Metadata)) {
    let mut declared = read(metadata.as_ref());
    change(&mut declared);
    if !declared.is_empty() {
        metadata.get_or_insert_default().insert(NAMESPACE, json::of(&declared));
    } else if let Some(metadata) = metadata {
        metadata.remove(NAMESPACE);
    }
}
