//! Decides from a skill's media types how its payload travels.

use a2a_forge::skill::{SchemaEntry, TypedSkills, media_type};

/// What a list of media types comes to.
#[derive(Clone, Copy)]
pub(crate) enum Modes<'a> {
    Text,
    /// Just one of them is JSON with a schema.
    Json(&'a SchemaEntry),
    Other,
}

impl<'a> Modes<'a> {
    pub fn classify(modes: &[String], typed: &'a TypedSkills) -> Self {
        let json_modes = modes.iter().filter(|mode| is_json(mode));
        let mut described = json_modes.filter_map(|mode| typed.schema(mode));
        match (described.next(), described.next()) {
            (Some(only), None) => Self::Json(only),
            (None, _) if is_plain_text(modes) => Self::Text,
            _ => Self::Other,
        }
    }
}

/// The media type for JSON whose schema is not on the card. A skill that accepts nothing but text
/// gets its JSON as text.
pub(crate) fn select_json_mode(modes: &[String]) -> &str {
    let listed = modes.iter().find(|mode| is_json(mode)).map(String::as_str);
    listed.unwrap_or(if is_plain_text(modes) { media_type::TEXT } else { media_type::JSON })
}

/// Whether every mode is text, and a text part with no media type is among them.
fn is_plain_text(modes: &[String]) -> bool {
    // Many cards list `text`, which is no media type.
    let is_bare = |mode: &String| mode.eq_ignore_ascii_case("text");
    modes.iter().all(|mode| is_bare(mode) || media_type::matches("text/*", mode))
        && modes.iter().any(|mode| {
            is_bare(mode)
                || media_type::matches(mode, media_type::TEXT)
                || media_type::matches(media_type::TEXT, mode)
        })
}

fn is_json(mode: &str) -> bool {
    let essence = mode.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    essence.ends_with("+json") || essence == media_type::JSON
}
