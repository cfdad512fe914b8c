//! A skill's schema, which is parsed and compiled at its first use.

use std::sync::OnceLock;

use serde_json::Value;

#[cfg(feature = "validate")]
use super::{Schema, SchemaError};

/// The JSON Schema of a skill's input or output, for a `static`.
///
/// ```
/// use a2a_forge::skill::LazySchema;
///
/// fn input_schema() -> Option<&'static LazySchema> {
///     static SCHEMA: LazySchema = LazySchema::from_json(r#"{"type": "integer"}"#);
///     Some(&SCHEMA)
/// }
/// ```
#[derive(Debug)]
pub struct LazySchema {
    source: Source,
    value: OnceLock<Result<Value, String>>,
    #[cfg(feature = "validate")]
    compiled: OnceLock<Result<Schema, SchemaError>>,
}

#[derive(Debug)]
enum Source {
    Json(&'static str),
    Function(fn() -> Value),
}

impl LazySchema {
    /// The schema whose text is `json`.
    pub const fn from_json(json: &'static str) -> Self {
        Self::new(Source::Json(json))
    }

    /// The schema that `build` returns.
    pub const fn from_fn(build: fn() -> Value) -> Self {
        Self::new(Source::Function(build))
    }

    const fn new(source: Source) -> Self {
        Self {
            source,
            value: OnceLock::new(),
            #[cfg(feature = "validate")]
            compiled: OnceLock::new(),
        }
    }

    /// The schema as JSON, or why its text is not JSON.
    pub(super) fn as_value(&self) -> Result<&Value, &str> {
        let value = self.value.get_or_init(|| match self.source {
            Source::Json(json) => serde_json::from_str(json).map_err(|error| error.to_string()),
            Source::Function(build) => Ok(build()),
        });
        value.as_ref().map_err(String::as_str)
    }

    /// The compiled schema. Only the first call compiles it.
    ///
    /// # Errors
    ///
    /// If the text is not JSON, or as for [`Schema::new`].
    #[cfg(feature = "validate")]
    pub fn compile(&self) -> Result<&Schema, &SchemaError> {
        let compile = || Schema::new(self.as_value().map_err(|why| SchemaError::new("", why))?);
        self.compiled.get_or_init(compile).as_ref()
    }
}
