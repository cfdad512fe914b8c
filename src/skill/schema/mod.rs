//! Validates payloads against the JSON Schemas that a card publishes.

mod budget;
mod explain;
mod limits;
mod pattern;
mod scan;

use std::sync::Arc;
use std::{fmt, thread};

use jsonschema::json::JsonText;
use jsonschema::{Draft, Validator};
use serde_json::Value;

use self::budget::{Budgeted, Instance};
use self::pattern::Patterns;
use super::payload::{JsonPayload, shortened};
use super::{Format, PayloadError, whole_floats};
use crate::Path;
use crate::v1::Part;

/// The compiler recurses through several deeply nested `$ref` targets at once, which can overflow
/// the stack of an ordinary thread. Only the pages that it touches are allocated.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// A compiled JSON Schema. Clones share it.
///
/// The dialect is the one that `$schema` names: draft 4, 6, 7, 2019-09 or, by default, 2020-12.
/// Known formats are asserted, and nothing is fetched. The schema may come from an untrusted card:
/// the [module](super#limits) lists the limits.
///
/// ```
/// use a2a_forge::serde_json::json;
/// use a2a_forge::skill::Schema;
///
/// let schema = Schema::new(&json!({"properties": {"quantity": {"minimum": 1}}}))?;
/// assert!(schema.validate(r#"{"quantity": 1}"#).is_ok());
///
/// let violation = schema.validate(r#"{"quantity": -5000}"#).unwrap_err();
/// assert_eq!(violation.path.to_string(), "$.quantity");
/// assert_eq!(violation.keyword, "minimum");
/// # Ok::<(), a2a_forge::skill::SchemaError>(())
/// ```
#[derive(Clone)]
pub struct Schema(Arc<Compiled>);

struct Compiled {
    source: Value,
    validator: Validator<Budgeted>,
    instance_limits: scan::InstanceLimits,
    has_slow_patterns: bool,
}

impl Schema {
    /// The formats that name an integer type, each with the minimum and maximum that it asserts.
    pub const INTEGER_FORMATS: [(&str, i64, u64); 10] = [
        ("int8", i8::MIN as i64, i8::MAX as u64),
        ("int16", i16::MIN as i64, i16::MAX as u64),
        ("int32", i32::MIN as i64, i32::MAX as u64),
        ("int64", i64::MIN, i64::MAX as u64),
        ("int", i64::MIN, i64::MAX as u64),
        ("uint8", 0, u8::MAX as u64),
        ("uint16", 0, u16::MAX as u64),
        ("uint32", 0, u32::MAX as u64),
        ("uint64", 0, u64::MAX),
        ("uint", 0, u64::MAX),
    ];

    /// Compiles `source`.
    ///
    /// # Errors
    ///
    /// If `source` is not a valid schema, refers to another document, or exceeds a limit.
    pub fn new(source: &Value) -> Result<Self, SchemaError> {
        limits::check_size(source)?;
        let compile = || Self::compile(source);
        thread::scope(|scope| {
            match thread::Builder::new()
                .stack_size(COMPILER_STACK_BYTES)
                .spawn_scoped(scope, compile)
            {
                Ok(compiler) => compiler
                    .join()
                    .unwrap_or_else(|_| Err(SchemaError::new("", "the validator panicked"))),
                // The platform has no threads, as on WebAssembly.
                Err(_) => compile(),
            }
        })
    }

    fn compile(source: &Value) -> Result<Self, SchemaError> {
        let mut patterns = Patterns::default();
        let max_depth = limits::check_subschemas(source, &mut patterns)?;
        let instance_limits =
            scan::InstanceLimits { max_depth, max_key_bytes: patterns.max_key_bytes() };
        let has_slow_patterns = patterns.has_slow_pattern();
        let mut options = jsonschema::options_for::<Budgeted>();
        for (format, minimum, maximum) in Self::INTEGER_FORMATS {
            options = options.with_number_format(format, move |number| {
                let integer = number.as_i128().or_else(|| Some(number.as_f64()? as i128));
                integer.is_some_and(|integer| (minimum.into()..=maximum.into()).contains(&integer))
            });
        }
        let validator = options
            .offline()
            .should_validate_formats(true)
            .with_pattern_options(pattern::engine_options())
            .with_keyword("pattern", move |_, source, _| patterns.build_keyword(source))
            .build(source)
            .map_err(|error| SchemaError::new(error.instance_path().as_str(), &error))?;
        let source = source.clone();
        Ok(Self(Arc::new(Compiled { source, validator, instance_limits, has_slow_patterns })))
    }

    /// The schema as it was given to [`new`](Self::new).
    pub fn as_value(&self) -> &Value {
        &self.0.source
    }

    /// Validates one JSON document.
    ///
    /// Whatever passes is valid for every reader of the text. So a repeated key is rejected, and a
    /// number that an `f64` cannot hold must be valid as both of the doubles around it.
    ///
    /// # Errors
    ///
    /// With the first violation. For `oneOf` and `anyOf`, it is that of the closest alternative.
    pub fn validate(&self, json: &str) -> Result<(), Violation> {
        let scan = scan::scan_instance(json, self.0.instance_limits)?;
        let mut readings = [Some(json), scan.rounded_outward.as_deref()].into_iter().flatten();
        readings.try_for_each(|json| self.validate_text(json, scan.max_path_bytes))
    }

    /// Validates the part that [`FromParts`](super::FromParts) reads for `format`.
    ///
    /// # Errors
    ///
    /// If no part holds the payload, if two do, or if it violates the schema.
    pub fn validate_payload(&self, parts: &[Part], format: Format) -> Result<(), PayloadError> {
        self.validate_received(JsonPayload::find(parts.iter().enumerate(), format)?)
    }

    /// Validates the JSON in `part`. An error's path starts with `$.parts[index]`.
    ///
    /// # Errors
    ///
    /// If the part holds no JSON, or that violates the schema.
    pub fn validate_part(&self, index: usize, part: &Part) -> Result<(), PayloadError> {
        self.validate_received(JsonPayload::new(index, part)?)
    }

    /// Protobuf sends `4.0` for `4`, which only draft 4 does not count as an integer.
    fn validate_received(&self, payload: JsonPayload<'_>) -> Result<(), PayloadError> {
        if self.0.validator.draft() != Draft::Draft4 {
            return payload.validate(self);
        }
        JsonPayload { json: &whole_floats::as_integers(payload.json), ..payload }.validate(self)
    }

    fn validate_text(&self, json: &str, max_path_bytes: usize) -> Result<(), Violation> {
        let document = JsonText::parse(json.as_bytes()).map_err(Violation::syntax)?;
        let root = Instance(document.root());
        let Compiled { validator, has_slow_patterns, .. } = &*self.0;

        budget::reset(json.len(), max_path_bytes, *has_slow_patterns);
        let is_valid = validator.is_valid(root);
        if let Some(reason) = budget::get_abort_reason() {
            return Err(Violation::new(Path::default(), Violation::LIMIT, reason));
        }
        if is_valid {
            return Ok(());
        }
        budget::reset(json.len(), max_path_bytes, *has_slow_patterns);
        Err(explain::to_violation(validator.validate(root).err().as_ref(), root))
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(self.as_value()).finish()
    }
}

/// Why a schema cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchemaError {
    /// The JSON Pointer to the cause, within its schema resource. It is empty for the root.
    pub pointer: String,
    /// What is wrong there, on one line.
    pub reason: String,
}

impl SchemaError {
    pub(super) fn new(pointer: &str, reason: impl fmt::Display) -> Self {
        Self { pointer: shortened(pointer), reason: shortened(&reason.to_string()) }
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => f.write_str(&self.reason),
            pointer => write!(f, "#{pointer}: {}", self.reason),
        }
    }
}

impl std::error::Error for SchemaError {}

/// How a JSON document violates a [`Schema`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The location in the document.
    pub path: Path,
    /// The keyword that failed, such as `minimum`, or else [`SYNTAX`](Self::SYNTAX) or
    /// [`LIMIT`](Self::LIMIT).
    pub keyword: String,
    /// What is wrong, on one line. It may quote the document's keys, but none of its values.
    pub reason: String,
}

impl Violation {
    /// The [`keyword`](Self::keyword) for text that is not JSON, or that repeats a key.
    pub const SYNTAX: &str = "syntax";
    /// The [`keyword`](Self::keyword) for a document whose validation exceeds a limit. The schema
    /// itself may allow it.
    pub const LIMIT: &str = "limit";

    fn new(path: Path, keyword: &str, reason: impl fmt::Display) -> Self {
        Self { path, keyword: keyword.into(), reason: shortened(&reason.to_string()) }
    }

    fn syntax(error: impl fmt::Display) -> Self {
        Self::new(Path::default(), Self::SYNTAX, error)
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} ({})", self.path, self.reason, self.keyword)
    }
}

impl std::error::Error for Violation {}
