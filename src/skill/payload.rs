//! A skill's input and output, to and from the parts of a message or artifact.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::StringDeserializer;
use serde_path_to_error::Segment;

use super::{LazySchema, media_type, whole_floats};
use crate::v1::part::Content;
use crate::v1::{Part, TaskState};
use crate::{Json, Path, Step, exact};

/// The most characters of the sender's own text that an error repeats.
const MAX_QUOTED: usize = 200;

/// How a skill's input or output travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A `String`, in text parts.
    Text,
    /// [`Parts`] of any kind.
    Parts,
    /// JSON in one part of this media type: a data part, or for `text/plain` a text part.
    Typed(&'static str),
}

impl Format {
    /// The canonical media type of a typed payload.
    pub const fn media_type(self) -> Option<&'static str> {
        match self {
            Self::Typed(media_type) => Some(media_type),
            Self::Text | Self::Parts => None,
        }
    }
}

/// The input or output of a skill that handles parts itself, such as files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts(pub Vec<Part>);

impl<P: Into<Part>> From<P> for Parts {
    fn from(part: P) -> Self {
        Self(vec![part.into()])
    }
}

/// A payload that can be read from parts: any `Deserialize` type, and [`Parts`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a message",
    label = "not `Deserialize`",
    note = "put `#[a2a_forge::payload]` on it, or derive `Deserialize`"
)]
pub trait FromParts: Sized {
    /// Reads the payload.
    ///
    /// A typed payload is in the part of its media type or, if there is none, in the part of plain
    /// JSON; text is all the text parts, a line each. Other parts are context.
    /// An integer may be written as a whole float, as in `4.0`.
    ///
    /// # Errors
    ///
    /// If no part holds the payload, if two do, or if it does not fit the type.
    fn from_parts<'a>(
        parts: impl IntoIterator<Item = &'a Part>,
        format: Format,
    ) -> Result<Self, PayloadError>;
}

/// A payload that can be written as parts: any `Serialize` type, and [`Parts`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written to a message",
    label = "not `Serialize`",
    note = "put `#[a2a_forge::payload]` on it, or derive `Serialize`"
)]
pub trait ToParts {
    /// Writes the payload.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form, as when the keys of a map are not strings.
    fn to_parts(&self, format: Format) -> Result<Vec<Part>, PayloadError>;
}

impl FromParts for Parts {
    fn from_parts<'a>(
        parts: impl IntoIterator<Item = &'a Part>,
        _: Format,
    ) -> Result<Self, PayloadError> {
        Ok(Self(parts.into_iter().cloned().collect()))
    }
}

impl ToParts for Parts {
    fn to_parts(&self, _: Format) -> Result<Vec<Part>, PayloadError> {
        Ok(self.0.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> FromParts for T {
    fn from_parts<'a>(
        parts: impl IntoIterator<Item = &'a Part>,
        format: Format,
    ) -> Result<Self, PayloadError> {
        let parts = parts.into_iter().enumerate();
        if format == Format::Text {
            return read_text(parts);
        }
        let payload = JsonPayload::find(parts, format)?;
        read_json(payload.json, || payload.location())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + ?Sized> ToParts for T {
    fn to_parts(&self, format: Format) -> Result<Vec<Part>, PayloadError> {
        let unwritable = |error: &dyn fmt::Display| PayloadError::Unwritable(error.to_string());
        let part = if format == Format::Text {
            let text = serde_json::to_value(self).and_then(serde_json::from_value::<String>);
            Part::text(text.map_err(|error| unwritable(&error))?)
        } else {
            let json = Json::new(self).map_err(|error| unwritable(&error))?;
            match format.media_type().unwrap_or(media_type::JSON) {
                media_type::TEXT => Part::text(json.as_str()),
                typed => Part::from(json).with_media_type(typed),
            }
        };
        Ok(vec![part])
    }
}

/// Reads a payload that must match `schema`.
#[cfg_attr(not(feature = "validate"), expect(unused_variables))]
pub(super) fn read_validated<T: FromParts>(
    parts: &[Part],
    format: Format,
    schema: Option<&LazySchema>,
) -> Result<T, PayloadError> {
    #[cfg(feature = "validate")]
    if let Some(schema) = compile_schema(format, schema)? {
        schema.validate_payload(parts, format)?;
    }
    T::from_parts(parts, format)
}

/// Writes a payload that must match `schema`.
#[cfg_attr(not(feature = "validate"), expect(unused_variables))]
pub(super) fn write_validated<T: ToParts>(
    value: &T,
    format: Format,
    schema: Option<&LazySchema>,
) -> Result<Vec<Part>, PayloadError> {
    let parts = value.to_parts(format)?;
    #[cfg(feature = "validate")]
    if let Some(schema) = compile_schema(format, schema)? {
        JsonPayload::find(parts.iter().enumerate(), format)?.validate(schema)?;
    }
    Ok(parts)
}

#[cfg(feature = "validate")]
fn compile_schema(
    format: Format,
    schema: Option<&LazySchema>,
) -> Result<Option<&super::Schema>, PayloadError> {
    let compiled = format.media_type().and(schema).map(LazySchema::compile).transpose();
    compiled.map_err(|error| PayloadError::Schema(error.clone()))
}

/// The JSON text in one part.
#[derive(Clone, Copy)]
pub(super) struct JsonPayload<'a> {
    pub json: &'a str,
    pub part_index: usize,
    pub field: &'static str,
}

impl<'a> JsonPayload<'a> {
    pub fn find(
        parts: impl Iterator<Item = (usize, &'a Part)>,
        format: Format,
    ) -> Result<Self, PayloadError> {
        let (index, part) = find_json(parts, format.media_type().unwrap_or(media_type::JSON))?;
        Self::new(index, part)
    }

    pub fn new(part_index: usize, part: &'a Part) -> Result<Self, PayloadError> {
        let unfit = |reason: &str| PayloadError::unfit(part_index, reason);
        let (json, field) = match &part.content {
            Some(Content::Data(json)) => (json.as_str(), "data"),
            Some(Content::Text(json)) => (json.as_str(), "text"),
            Some(Content::Raw(bytes)) => {
                (str::from_utf8(bytes).map_err(|_| unfit("not UTF-8"))?, "raw")
            }
            _ => return Err(unfit("the payload must be in the part itself")),
        };
        Ok(Self { json, part_index, field })
    }

    fn location(&self) -> [Step; 3] {
        [key("parts"), Step::Index(self.part_index), key(self.field)]
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self, schema: &super::Schema) -> Result<(), PayloadError> {
        schema.validate(self.json).map_err(|violation| PayloadError::Unfit {
            path: self.location().into_iter().chain(violation.path.steps().to_vec()).collect(),
            reason: format!("{} ({})", violation.reason, violation.keyword),
            keyword: Some(violation.keyword),
        })
    }
}

fn read_text<'a, T: DeserializeOwned>(
    parts: impl Iterator<Item = (usize, &'a Part)>,
) -> Result<T, PayloadError> {
    let mut texts = parts.filter_map(|(index, part)| Some((index, part.as_text()?)));
    let (index, first) = texts.next().ok_or(PayloadError::Missing(media_type::TEXT))?;
    let text = texts.fold(first.to_owned(), |text, (_, line)| text + "\n" + line);
    T::deserialize(StringDeserializer::<serde_json::Error>::new(text))
        .map_err(|error| PayloadError::unfit(index, &error.to_string()))
}

fn find_json<'a>(
    parts: impl Iterator<Item = (usize, &'a Part)>,
    canonical: &'static str,
) -> Result<(usize, &'a Part), PayloadError> {
    let is = |wanted, part| media_type::matches(wanted, media_type::of(part));
    let (typed, plain): (Vec<_>, Vec<_>) = parts
        .filter(|(_, part)| is(canonical, part) || is(media_type::JSON, part))
        .partition(|(_, part)| is(canonical, part));
    match if typed.is_empty() { plain } else { typed }[..] {
        [] => Err(PayloadError::Missing(canonical)),
        [only] => Ok(only),
        [(first, _), (second, _), ..] => {
            Err(PayloadError::unfit(second, &format!("parts[{first}] holds the payload already")))
        }
    }
}

/// `place` leads from the message to the payload.
pub(super) fn read_json<T: DeserializeOwned, const N: usize>(
    json: &str,
    place: impl FnOnce() -> [Step; N],
) -> Result<T, PayloadError> {
    if let Ok(value) = serde_json::from_str(json) {
        return Ok(value);
    }
    let json = whole_floats::as_integers(json);
    let mut reader = serde_json::Deserializer::from_str(&json);
    let mut track = serde_path_to_error::Track::new();
    let read = T::deserialize(serde_path_to_error::Deserializer::new(&mut reader, &mut track));
    read.and_then(|value| reader.end().map(|()| value)).map_err(|error| {
        let inner = track.path();
        let inner = inner.iter().map_while(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key: name } | Segment::Enum { variant: name } => Some(key(name)),
            Segment::Unknown => None,
        });
        // The position is in our copy of the text.
        let position = format!(" at line {} column {}", error.line(), error.column());
        let message = error.to_string();
        let message = message.trim_end_matches(&position);
        let (rest, keyword, reason) =
            exact::Error::recover(message).unwrap_or((Path::default(), None, message.to_owned()));
        let path = place().into_iter().chain(inner).chain(rest.steps().to_vec()).collect();
        PayloadError::Unfit { path, reason: shortened(&reason), keyword: keyword.map(String::from) }
    })
}

pub(super) fn key(name: &str) -> Step {
    Step::Key(name.into())
}

/// One short line. A long text loses its middle, since serde says what it expected at the end.
pub(super) fn shortened(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let (head, tail) = (MAX_QUOTED / 2, text.len().saturating_sub(MAX_QUOTED / 2));
    if tail <= head {
        return text;
    }
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(head)],
        &text[text.ceil_char_boundary(tail)..]
    )
}

/// Why a payload could not be read or written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PayloadError {
    /// No part has this media type. A server answers `ContentTypeNotSupportedError`.
    Missing(&'static str),
    /// A part does not match the schema or the type. A server answers invalid parameters.
    #[non_exhaustive]
    Unfit {
        /// Where the fault is in the message, as in `$.parts[1].data.lines[0].quantity`. The parts
        /// of a task are counted through its artifacts.
        path: Path,
        /// What is wrong there. It may quote the payload, so it is for the sender and not for logs.
        reason: String,
        /// The keyword of the schema that the payload violates, such as `minimum`. `reason` ends
        /// with it too. It is `None` if the error is not from a schema.
        keyword: Option<String>,
    },
    /// The value has no JSON form.
    Unwritable(String),
    /// The task is in this state, and so has no result.
    NotCompleted(TaskState),
    /// The skill's own schema cannot be compiled.
    #[cfg(feature = "validate")]
    Schema(super::SchemaError),
}

impl PayloadError {
    fn unfit(part: usize, reason: &str) -> Self {
        let path = [key("parts"), Step::Index(part)].into_iter();
        Self::Unfit { path: path.collect(), reason: shortened(reason), keyword: None }
    }
}

impl fmt::Display for PayloadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(media_type) => write!(f, "no part has the media type {media_type}"),
            Self::Unfit { path, reason, .. } => write!(f, "{path}: {reason}"),
            Self::Unwritable(reason) => write!(f, "the payload has no JSON form: {reason}"),
            Self::NotCompleted(state) => write!(f, "the task has no result: its state is {state}"),
            #[cfg(feature = "validate")]
            Self::Schema(error) => write!(f, "the skill's schema is invalid: {error}"),
        }
    }
}

impl std::error::Error for PayloadError {}
