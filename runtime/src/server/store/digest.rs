use std::fmt;

use sha2::{Digest as _, Sha256};

/// Stands for some texts in an index or a header: short, and free of whatever a caller put in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::server) struct Digest(pub(super) [u8; 16]);

impl Digest {
    /// No text can pass for a part of its neighbour. Stores hold these, so this must never change.
    pub fn of(texts: &[&str]) -> Self {
        let mut hash = Sha256::new();
        for text in texts {
            hash.update((text.len() as u64).to_le_bytes());
            hash.update(text);
        }
        let hash = hash.finalize();
        Self(std::array::from_fn(|index| hash[index]))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}
