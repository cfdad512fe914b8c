//! How proto names are spelled in Rust.

use std::fmt;

use heck::{ToSnakeCase, ToUpperCamelCase};

/// The name of a message or enum within its package, such as `Task` or `Outer.Inner`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypeName(String);

impl TypeName {
    pub fn new(name: &str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn last(&self) -> &str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// The message that it is nested in.
    pub fn parent(&self) -> Option<&str> {
        self.0.rsplit_once('.').map(|(parent, _)| parent)
    }

    /// A type keeps its proto name.
    pub fn ident(&self) -> String {
        escape(self.last().to_owned())
    }

    /// The module that holds the type.
    pub fn module(&self) -> Vec<String> {
        self.parent().into_iter().flat_map(|parent| parent.split('.')).map(snake).collect()
    }

    /// The module that holds a message's oneofs and nested types.
    pub fn own_module(&self) -> Vec<String> {
        self.0.split('.').map(snake).collect()
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The identifier of a field, method or module.
pub(crate) fn snake(name: &str) -> String {
    escape(name.to_snake_case())
}

/// The identifier of a variant, or of a oneof's enum.
pub(crate) fn camel(name: &str) -> String {
    escape(name.to_upper_camel_case())
}

fn escape(name: String) -> String {
    match name.as_str() {
        // These cannot be raw identifiers.
        "self" | "Self" | "super" | "crate" => format!("{name}_"),
        "" | "_" => "__".into(),
        _ if name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{name}"),
        // syn knows every keyword but this one, which the 2024 edition added.
        _ if name == "gen" || syn::parse_str::<syn::Ident>(&name).is_err() => format!("r#{name}"),
        _ => name,
    }
}
