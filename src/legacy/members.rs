//! The members of each 0.3 object, generated from its JSON Schema.

#![allow(dead_code, reason = "the schema also has objects that only others extend")]

include!("../../generated/legacy/members.rs");

pub type Members = &'static [Member];

pub struct Member {
    pub name: &'static str,
    pub need: Need,
}

pub enum Need {
    Optional,
    /// Required, and always this string.
    Tag(&'static str),
    /// Required. This JSON stands for a value that 1.0 leaves out.
    Fallback(&'static str),
    /// Required, and nothing can stand in for it.
    Required,
}

impl Member {
    /// Whether a key names this member, also in the snake case that the Python SDK reads and dumps.
    pub fn is_named(&self, key: &str) -> bool {
        is_spelling(key, self.name)
    }
}

pub fn is_spelling(key: &str, name: &str) -> bool {
    let snake_case = name.bytes().flat_map(|byte| {
        byte.is_ascii_uppercase().then_some(b'_').into_iter().chain([byte.to_ascii_lowercase()])
    });
    key == name || key.len() > name.len() && key.bytes().eq(snake_case)
}

/// The value of the member that tells an object from the others of its union.
pub fn tag(members: Members) -> Option<&'static str> {
    members.iter().find_map(|member| match member.need {
        Need::Tag(tag) => Some(tag),
        _ => None,
    })
}
