//! Making and reading parts, messages and artifacts.

use crate::v1::part::Content;
use crate::v1::{Artifact, Message, Part, Role, SendMessageRequest};
use crate::{Bytes, Id, Json};

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A structured part, from anything that serialises as JSON.
    #[cfg(feature = "serde")]
    pub fn data<T: serde::Serialize + ?Sized>(value: &T) -> Result<Self, crate::JsonError> {
        Json::new(value).map(Self::from)
    }

    /// A file, by its bytes.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Content::Raw(bytes.into()).into()
    }

    /// A file, by its URL.
    pub fn url(url: impl Into<String>) -> Self {
        Content::Url(url.into()).into()
    }

    /// Sets the media type.
    #[must_use]
    pub fn with_media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), ..self }
    }

    /// Sets the file's name.
    #[must_use]
    pub fn with_filename(self, filename: impl Into<String>) -> Self {
        Self { filename: filename.into(), ..self }
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        if let Some(Content::Text(text)) = &self.content { Some(text) } else { None }
    }

    /// The value, if this is a structured part.
    pub fn as_data(&self) -> Option<&Json> {
        if let Some(Content::Data(value)) = &self.content { Some(value) } else { None }
    }

    /// The bytes, if this part holds a file.
    pub fn as_raw(&self) -> Option<&Bytes> {
        if let Some(Content::Raw(bytes)) = &self.content { Some(bytes) } else { None }
    }

    /// The URL, if this part points to a file.
    pub fn as_url(&self) -> Option<&str> {
        if let Some(Content::Url(url)) = &self.content { Some(url) } else { None }
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content: Some(content), ..Self::default() }
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<Json> for Part {
    fn from(value: Json) -> Self {
        Content::Data(value).into()
    }
}

impl Message {
    /// A client's message with one part and a random id.
    pub fn user(part: impl Into<Part>) -> Self {
        Self::with_role(Role::User, part.into())
    }

    /// An agent's message with one part and a random id.
    pub fn agent(part: impl Into<Part>) -> Self {
        Self::with_role(Role::Agent, part.into())
    }

    fn with_role(role: Role, part: Part) -> Self {
        Self { message_id: Id::random(), role, parts: vec![part], ..Self::default() }
    }

    /// Adds a part.
    #[must_use]
    pub fn with_part(mut self, part: impl Into<Part>) -> Self {
        self.parts.push(part.into());
        self
    }

    /// Names the task that the message continues.
    #[must_use]
    pub fn with_task_id(self, id: impl Into<Id>) -> Self {
        Self { task_id: id.into(), ..self }
    }

    /// Names the conversation that the message belongs to.
    #[must_use]
    pub fn with_context_id(self, id: impl Into<Id>) -> Self {
        Self { context_id: id.into(), ..self }
    }

    /// Sets one key of the metadata.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.get_or_insert_default().insert(key, value);
        self
    }

    /// The text parts, a line each.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
    }

    /// The first structured part.
    pub fn data(&self) -> Option<&Json> {
        self.parts.iter().find_map(Part::as_data)
    }
}

impl From<Message> for SendMessageRequest {
    fn from(message: Message) -> Self {
        Self { message: Some(message), ..Self::default() }
    }
}

impl Artifact {
    /// An artifact with one part and a random id.
    pub fn new(part: impl Into<Part>) -> Self {
        Self { artifact_id: Id::random(), parts: vec![part.into()], ..Self::default() }
    }

    /// Sets the name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The text parts with nothing between them, since each may be one chunk of a stream.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    /// The first structured part.
    pub fn data(&self) -> Option<&Json> {
        self.parts.iter().find_map(Part::as_data)
    }
}
