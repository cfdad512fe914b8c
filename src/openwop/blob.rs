use std::io;

use crate::Bytes;

/// The member that holds a [`BlobSink`]'s reference. A peer's own reference is a `url`, so a peer
/// cannot point to a stored file.
pub(super) const BLOB: &str = "blob";

/// Where the bytes of `raw` parts go, since they never enter a run's inputs or its event log.
///
/// A closure is a sink. One with asynchronous storage can make up the reference and queue the bytes.
pub trait BlobSink {
    /// Keeps the bytes and returns a URI for them.
    ///
    /// The same bytes should get the same URI, so that a repeated request has the same body.
    fn store(&mut self, bytes: &Bytes) -> io::Result<String>;
}

impl<F: FnMut(&Bytes) -> io::Result<String>> BlobSink for F {
    fn store(&mut self, bytes: &Bytes) -> io::Result<String> {
        self(bytes)
    }
}

/// The SHA-256 of a blob in hex, for a [`BlobSink`] to name it by.
pub fn blob_digest(bytes: &[u8]) -> String {
    super::digest::of_bytes(bytes)
}
