//! Checking and matching media types.

use crate::v1::Part;
use crate::v1::part::Content;

/// The media type of plain text.
pub const TEXT: &str = "text/plain";
/// The media type of JSON that names no schema.
pub const JSON: &str = "application/json";

/// Whether `actual` is what `declared` asks for.
///
/// Type and subtype must be equal but for case, or `*` in `declared`. Each parameter of `declared`
/// must be in `actual`, which may have more.
///
/// ```
/// use a2a_forge::skill::media_type::matches;
///
/// assert!(matches("text/plain", "Text/Plain; charset=utf-8"));
/// assert!(matches("image/*", "image/png"));
/// assert!(!matches("application/vnd.order+json; v=2", "application/vnd.order+json"));
/// ```
pub fn matches(declared: &str, actual: &str) -> bool {
    let (Some(wanted), Some(found)) =
        (essence(declared).split_once('/'), essence(actual).split_once('/'))
    else {
        return false;
    };
    let fits = |wanted: &str, found: &str| wanted == "*" || wanted.eq_ignore_ascii_case(found);
    fits(wanted.0, found.0)
        && fits(wanted.1, found.1)
        && parameters(declared).all(|wanted| parameters(actual).any(|found| found == wanted))
}

/// The media type of a part: the one that it states, or else the usual one for its content.
pub fn of(part: &Part) -> &str {
    match &part.content {
        _ if !part.media_type.is_empty() => &part.media_type,
        Some(Content::Text(_)) => TEXT,
        Some(Content::Data(_)) => JSON,
        _ => "application/octet-stream",
    }
}

/// Whether `text` is `type/subtype` as in RFC 6838, or a range such as `image/*`, with or without
/// parameters.
pub const fn is_valid(text: &str) -> bool {
    let (kind, rest) = split_name(text.as_bytes());
    let [b'/', rest @ ..] = rest else { return false };
    let (subtype, rest) = split_name(rest);
    let is_range = matches!(subtype, b"*");
    (is_name(kind) || (is_range && matches!(kind, b"*")))
        && (is_name(subtype) || is_range)
        && are_parameters(rest)
}

/// Whether a schema can be published for `text`: it is valid, no range, and not [`JSON`].
pub(super) const fn is_specific(text: &str) -> bool {
    let (kind, [_, rest @ ..]) = split_name(text.as_bytes()) else { return false };
    let (subtype, _) = split_name(rest);
    is_valid(text)
        && is_name(subtype)
        && !(kind.eq_ignore_ascii_case(b"application") && subtype.eq_ignore_ascii_case(b"json"))
}

const fn split_name(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < bytes.len() && !matches!(bytes[end], b'/' | b';' | b' ' | b'=') {
        end += 1;
    }
    bytes.split_at(end)
}

const fn is_name(mut name: &[u8]) -> bool {
    if !matches!(name, [first, ..] if first.is_ascii_alphanumeric()) || name.len() > 127 {
        return false;
    }
    while let [byte, rest @ ..] = name
        && (byte.is_ascii_alphanumeric()
            || matches!(byte, b'!' | b'#' | b'$' | b'&' | b'-' | b'^' | b'_' | b'.' | b'+'))
    {
        name = rest;
    }
    name.is_empty()
}

/// Whether `bytes` is nothing, or printable text that starts with `; name=`.
const fn are_parameters(bytes: &[u8]) -> bool {
    let [b';', first @ ..] = bytes.trim_ascii_start() else { return bytes.is_empty() };
    let (name, [b'=', values @ ..]) = split_name(first.trim_ascii_start()) else { return false };
    let mut rest = values;
    while let [b' '..=b'~', tail @ ..] = rest {
        rest = tail;
    }
    is_name(name) && !values.is_empty() && rest.is_empty()
}

/// `type/subtype`, without the parameters.
pub(super) fn essence(text: &str) -> &str {
    text.split(';').next().unwrap_or_default().trim()
}

/// The one spelling of all those that mean the same.
pub(super) fn normalised(text: &str) -> String {
    let mut parts: Vec<_> =
        parameters(text).map(|(name, value)| format!(";{name}={value}")).collect();
    parts.sort_unstable();
    essence(text).to_ascii_lowercase() + &parts.concat()
}

fn parameters(text: &str) -> impl Iterator<Item = (String, String)> {
    let (mut quoted, mut escaped) = (false, false);
    let is_separator = move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == ';' && !quoted
    };
    text.split(is_separator).skip(1).filter_map(|parameter| {
        let (name, value) = parameter.split_once('=')?;
        let (name, value) = (name.trim().to_ascii_lowercase(), value.trim().trim_matches('"'));
        // RFC 2046 makes this the one parameter whose value ignores case.
        let value = if name == "charset" { value.to_ascii_lowercase() } else { value.to_owned() };
        Some((name, value))
    })
}
