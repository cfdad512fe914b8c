use arrayvec::ArrayString;
use sha2::{Digest, Sha256};

const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// The first `N` hex digits of the SHA-256 of some bytes.
pub(super) fn short<const N: usize>(bytes: &[u8]) -> ArrayString<N> {
    let mut hex = ArrayString::new();
    let nibbles = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.take(N).for_each(|nibble| hex.push(DIGITS[usize::from(nibble)].into()));
    hex
}

/// The SHA-256 of some bytes, in hex.
pub(super) fn of_bytes(bytes: &[u8]) -> String {
    short::<64>(bytes).as_str().into()
}

/// A digest of several texts, in which no text can pass for a part of its neighbour.
pub(super) fn of(texts: &[&str]) -> String {
    let framed: String = texts.iter().map(|text| format!("{}:{text}", text.len())).collect();
    of_bytes(framed.as_bytes())
}
