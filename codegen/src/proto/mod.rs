//! From proto text to plain structs. Nothing after this module sees a descriptor.

mod compile;
mod lower;
mod names;
mod service;

pub use compile::descriptors;
#[cfg(feature = "xtask")]
pub(crate) use {
    compile::MAIN,
    lower::{is_required, is_set},
    service::routes,
};

use crate::model::Proto;
use crate::{Error, Source};

/// Refuses what the generator does not support, all at once.
pub(crate) fn ingest(source: &Source, keep_comments: bool) -> Result<Proto, Error> {
    let (file, locations) = compile::compile(source)?;
    let (proto, mut problems) = lower::lower(source, &file, &locations, keep_comments);
    problems.extend(names::clashes(&proto));
    Error::unless(problems, proto)
}
