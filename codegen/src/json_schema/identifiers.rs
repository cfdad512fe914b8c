//! Turns text that is not trusted into identifiers and doc comments.

use std::collections::HashMap;

use deunicode::AsciiChars;
use heck::{ToPascalCase, ToSnakeCase};

const MAX_NAME_LENGTH: usize = 80;
/// What generated code means by these must not change.
const PRELUDE: [&str; 12] = [
    "Box", "Default", "Err", "From", "None", "Ok", "Option", "Result", "Some", "String", "TryFrom",
    "Vec",
];

/// Hands out identifiers that are valid, ASCII, and distinct from one another.
#[derive(Debug, Default)]
pub struct Scope {
    /// Each name that is taken, with the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl Scope {
    /// A scope for the types of a module, in which `names` and the prelude's names are taken.
    pub fn for_types(names: impl IntoIterator<Item = String>) -> Self {
        let names = names.into_iter().chain(PRELUDE.map(String::from));
        Self { taken: names.map(|name| (name, 1)).collect() }
    }

    /// A name for a type. One that is taken gets a number.
    pub fn claim_type_name(&mut self, text: &str) -> String {
        self.claim(ensure_letter(to_pascal_case(text), "X"))
    }

    fn claim(&mut self, mut name: String) -> String {
        // syn does not know the keyword `gen`.
        if syn::parse_str::<syn::Ident>(&name).is_err() || name == "gen" {
            name.push('_');
        }
        let mut candidate = name.clone();
        while self.taken.contains_key(&candidate) {
            let number = self.taken.entry(name.clone()).or_insert(1);
            *number += 1;
            candidate = format!("{}{number}", name.trim_end_matches('_'));
        }
        self.taken.insert(candidate.clone(), 1);
        candidate
    }
}

/// The names of variants, in PascalCase, for their `labels`. A name in `reserved` gets a trailing
/// underscore.
///
/// A name never depends on a label's position, so adding a label cannot change what another name
/// means. Where labels such as `a-b` and `a_b` give one name, each gets a hash of its own text.
pub fn name_variants(labels: &[&str], reserved: &[&str]) -> Vec<String> {
    name_members(labels, reserved, |words| ensure_letter(to_pascal_case(words), "X"))
}

/// The names of the types of skills, for their `ids`, by the rules of [`name_variants`].
pub fn name_skills(ids: &[&str]) -> Vec<String> {
    name_variants(ids, &PRELUDE)
}

/// The names of fields, in snake_case, by the rules of [`name_variants`].
pub fn name_fields(keys: &[&str], reserved: &[&str]) -> Vec<String> {
    name_members(keys, reserved, |words| ensure_letter(words.to_snake_case(), "x"))
}

fn name_members(labels: &[&str], reserved: &[&str], convert: fn(&str) -> String) -> Vec<String> {
    let names: Vec<_> = labels.iter().map(|label| convert(&spell_symbols(label))).collect();
    let mut first_labels = HashMap::new();
    let mut is_ambiguous = HashMap::new();
    for (name, label) in names.iter().zip(labels) {
        *is_ambiguous.entry(name).or_insert(false) |=
            first_labels.entry(name).or_insert(label) != &label;
    }
    let mut scope = Scope::default();
    let claim = |(name, label): (&String, &&str)| {
        scope.claim(match name {
            _ if is_ambiguous[name] => format!("{name}_{:06x}", hash_label(label) >> 8),
            _ if reserved.contains(&name.as_str()) => format!("{name}_"),
            _ => name.clone(),
        })
    };
    names.iter().zip(labels).map(claim).collect()
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn hash_label(label: &str) -> u32 {
    let hash = label
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.rotate_left(8)
}

fn to_ascii(text: &str) -> impl Iterator<Item = char> {
    text.ascii_chars().flat_map(|ascii| ascii.unwrap_or(" ").chars()).take(MAX_NAME_LENGTH)
}

/// The words of `text` in ASCII, with a word for each symbol that carries meaning, as in `<=`.
fn spell_symbols(text: &str) -> String {
    let characters: Vec<_> = to_ascii(text).collect();
    let has_words = characters.iter().any(char::is_ascii_alphanumeric);
    let mut words = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_digit_at = |index| characters.get(index).is_some_and(char::is_ascii_digit);
        let is_decimal_point = is_digit_at(index.wrapping_sub(1)) && is_digit_at(index + 1);
        words += match character {
            _ if character.is_ascii_alphanumeric() => {
                words.push(character);
                continue;
            }
            '-' if index == 0 || !has_words => " minus ",
            '.' if is_decimal_point || !has_words => " dot ",
            '!' if characters.get(index + 1) == Some(&'=') || !has_words => " not ",
            '<' => " less ",
            '>' => " greater ",
            '=' => " equal ",
            '+' if index == 0
                || !characters.get(index + 1).is_some_and(char::is_ascii_alphabetic) =>
            {
                " plus "
            }
            '*' => " star ",
            '#' => " hash ",
            '@' => " at ",
            '$' => " dollar ",
            '%' => " percent ",
            '&' => " and ",
            '|' => " pipe ",
            '~' => " tilde ",
            '^' => " caret ",
            _ if has_words => " ",
            '/' => " slash ",
            '\\' => " backslash ",
            ',' => " comma ",
            ':' => " colon ",
            ';' => " semicolon ",
            '?' => " question ",
            '_' => " underscore ",
            ' ' => " space ",
            _ => " symbol ",
        };
    }
    if words.is_empty() { "empty".into() } else { words }
}

fn ensure_letter(name: String, prefix: &str) -> String {
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name
    } else {
        format!("{prefix}{name}")
    }
}

/// The letters and digits of `text` in ASCII and PascalCase, which may be empty or start with a
/// digit. Text that is in PascalCase already, such as `JSONRPCError`, stays.
pub fn to_pascal_case(text: &str) -> String {
    let words: String =
        to_ascii(text).map(|c| if c.is_ascii_alphanumeric() { c } else { ' ' }).collect();
    let is_pascal_case = words.starts_with(|c: char| c.is_ascii_uppercase())
        && words.contains(|c: char| c.is_ascii_lowercase())
        && !words.contains(' ');
    if is_pascal_case { words } else { words.to_pascal_case() }
}

/// `label` as the later part of a type's name.
pub(super) fn to_suffix(label: &str) -> String {
    to_pascal_case(&spell_symbols(label))
}

/// The value of a `#[doc]` attribute that shows `text` and does nothing else.
///
/// It is one line, in which only `code spans` keep their Markdown meaning.
pub fn inert_doc(text: &str) -> String {
    // rustc refuses the characters that change the direction of text.
    let is_blank = |c: char| {
        c.is_whitespace()
            || c.is_control()
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let line = text.split(is_blank).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let has_spans = line.matches('`').count() % 2 == 0 && !line.contains("``");
    let mut doc = String::from(" ");
    let mut in_span = false;
    for (at, c) in line.char_indices() {
        if c == '`' && has_spans {
            in_span = !in_span;
        } else if !in_span && ("\\`~<>[]#*".contains(c) || line[at..].starts_with("://")) {
            doc.push('\\');
        }
        doc.push(c);
    }
    doc
}
