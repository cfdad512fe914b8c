//! What the derives expand to. None of it is public API.

use std::marker::PhantomData;

pub use super::derived_schema::{build_input_schema, build_output_schema, intern_schema};
use super::{Format, Parts, Skill, media_type};

/// Asks about a type, however it is spelled. An inherent constant wins over a trait's, so each
/// trait below gives the answer for all other types.
pub struct Probe<T: ?Sized>(PhantomData<T>);

pub enum Kind {
    Text,
    Parts,
    Typed,
}

impl Probe<String> {
    pub const KIND: Kind = Kind::Text;
}

impl Probe<Parts> {
    pub const KIND: Kind = Kind::Parts;
}

pub trait Typed {
    const KIND: Kind = Kind::Typed;
}

impl<T: ?Sized> Typed for Probe<T> {}

impl Kind {
    /// A `String` with a media type of its own is a JSON string.
    pub const fn format(self, media_type: &'static str, is_named: bool) -> Format {
        match self {
            Self::Text if !is_named => Format::Text,
            Self::Parts => Format::Parts,
            Self::Text | Self::Typed => Format::Typed(media_type),
        }
    }
}

/// Where `#[payload]` checks the types of its fields.
pub trait Fields {
    fn check();
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a payload",
    label = "has no JSON Schema",
    note = "put `#[a2a_forge::payload]` on each type of yours in it"
)]
pub trait HasSchema {}

#[diagnostic::do_not_recommend]
impl<T: schemars::JsonSchema + ?Sized> HasSchema for T {}

pub fn has_schema<T: HasSchema + ?Sized>() {}

/// The media types to list on a card: those of the format itself, then `others`.
pub fn modes(format: Format, others: &[&str]) -> Vec<String> {
    let own: &[&str] = match &format {
        Format::Text => &[media_type::TEXT],
        Format::Parts if others.is_empty() => &["*/*"],
        Format::Parts => &[],
        // Most callers know no extension.
        Format::Typed(canonical) => &[canonical, media_type::JSON],
    };
    let others = others.iter().filter(|other| !own.contains(other));
    own.iter().chain(others).map(|&mode| mode.to_owned()).collect()
}

pub const fn is_specific(text: &str) -> bool {
    media_type::is_specific(text)
}

/// What a message can pick a skill by: its id, and the media type of its input.
pub type Keys = [Option<&'static str>; 2];

impl<S: Skill> Probe<S> {
    pub const KEYS: Keys =
        [Some(S::ID), if S::IS_INPUT_CANONICAL { S::INPUT.media_type() } else { None }];
}

/// Keeps a field that is not a skill to the one error that says so.
pub trait NotASkill {
    const KEYS: Keys = [None; 2];
}

impl<T: ?Sized> NotASkill for Probe<T> {}

/// The position of a skill that repeats a key of an earlier one.
pub enum Clash {
    None,
    Id(usize),
    MediaType(usize),
}

pub const fn first_clash<const N: usize>(skills: [Keys; N]) -> Clash {
    match (first_repeat(&skills, 0), first_repeat(&skills, 1)) {
        (Some(position), _) => Clash::Id(position),
        (_, Some(position)) => Clash::MediaType(position),
        _ => Clash::None,
    }
}

/// The compiler limits the steps of a constant's evaluation. So this uses a hash table, which stays
/// half empty, and compares the text of two keys only if their hashes are equal.
const fn first_repeat<const N: usize>(skills: &[Keys; N], which: usize) -> Option<usize> {
    let mut table = [[None::<(usize, &str)>; 2]; N];
    let table = table.as_flattened_mut();
    let mut position = 0;
    while position < N {
        if let Some(key) = skills[position][which] {
            let hash = hash(key);
            let mut slot = hash % table.len();
            while let Some((earlier_hash, earlier)) = table[slot] {
                if earlier_hash == hash && earlier.eq_ignore_ascii_case(key) {
                    return Some(position);
                }
                slot = (slot + 1) % table.len();
            }
            table[slot] = Some((hash, key));
        }
        position += 1;
    }
    None
}

/// FNV-1a, ignoring case.
const fn hash(key: &str) -> usize {
    let (mut hash, mut bytes) = (0x811c_9dc5_u32, key.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ (*byte | 0x20) as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    hash as usize
}

/// A doc comment as prose: wrapped lines are joined, and paragraphs and lists stay. It ends at the
/// first heading or code block after its start, which are for Rust programmers.
pub fn unwrap_lines(docs: &[&str]) -> String {
    let mut text = String::new();
    let mut separator = "";
    for line in docs.iter().flat_map(|doc| doc.split('\n')).map(str::trim) {
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        if !text.is_empty() && (is_heading || line.starts_with("```")) {
            break;
        }
        if line.is_empty() {
            separator = "\n\n";
            continue;
        }
        let marker = line.trim_start_matches(|c: char| c.is_ascii_digit());
        if separator == " " && ["- ", "* ", ". "].iter().any(|bullet| marker.starts_with(bullet)) {
            separator = "\n";
        }
        if !text.is_empty() {
            text.push_str(separator);
        }
        text.push_str(line);
        separator = " ";
    }
    text
}
