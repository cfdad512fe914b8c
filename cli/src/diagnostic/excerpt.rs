//! The piece of a line that a diagnostic shows.

use unicode_width::UnicodeWidthStr;

use crate::output::printable;

/// How many bytes are shown on each side of the place.
const REACH: usize = 48;

/// A value is hidden if its key has one of these words, since diagnostics end up in logs.
const SECRET_WORDS: [&str; 6] =
    ["token", "credential", "secret", "password", "authorization", "key"];

/// A file's text without its secrets.
pub struct Source(Vec<u8>);

impl Source {
    pub fn new(text: &[u8]) -> Self {
        let mut text = text.to_vec();
        let (mut at, mut is_secret) = (0, false);
        while let Some(quote) = text.iter().skip(at).position(|&byte| byte == b'"') {
            let start = at + quote + 1;
            let end = string_end(&text, start);
            at = end + 1;
            if text.get(at..).is_some_and(|rest| rest.trim_ascii_start().starts_with(b":")) {
                let key = String::from_utf8_lossy(&text[start..end]).to_ascii_lowercase();
                is_secret = !key.ends_with("url") && SECRET_WORDS.iter().any(|it| key.contains(it));
            } else if is_secret {
                text[start..end].fill(b'*');
            }
        }
        Self(text)
    }

    /// The text around an offset, and how far into it the offset is on a screen.
    ///
    /// After a syntax error nobody knows what is a secret, so the excerpt stops there.
    pub fn around(&self, offset: usize, stops_there: bool) -> (String, usize) {
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let (before, after) = self.0.split_at(offset);
        let start = self.boundary(offset.saturating_sub(REACH));
        let end = self.boundary(offset + if stops_there { 1 } else { REACH });
        let before = before[start.min(offset)..].rsplit(is_break).next().unwrap_or_default();
        let after = after[..end - offset].split(is_break).next().unwrap_or_default();

        let cut = |next: Option<&u8>| if next.is_none_or(is_break) { "" } else { "…" };
        let show = |bytes| printable(&String::from_utf8_lossy(bytes).replace('\t', "  "));
        let before = format!("{}{}", cut(self.0[..offset - before.len()].last()), show(before));
        let rest = cut(self.0.get(offset + after.len()));
        (format!("{before}{}{rest}", show(after)), before.width())
    }

    /// The start of the next character.
    fn boundary(&self, offset: usize) -> usize {
        let rest = self.0.iter().skip(offset).take(3);
        (offset + rest.take_while(|byte| matches!(byte, 0x80..=0xbf)).count()).min(self.0.len())
    }
}

/// The position of the closing quote, or the end of the text.
fn string_end(text: &[u8], mut at: usize) -> usize {
    loop {
        match text.get(at) {
            None => return text.len(),
            Some(b'"') => return at,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}
