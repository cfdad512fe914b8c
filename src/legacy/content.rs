//! Parts, messages, tasks and their events.

use super::members::{self, *};
use super::read::{self, Input};
use super::write::Output;
use super::{Convert, Error, LossKind, types};
use crate::v1::part::Content;
use crate::v1::{
    Artifact, Message, Part, Role, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use crate::wire::OpenEnum;
use crate::{DecodeError, Id, Json, Metadata, Timestamp};

/// 0.3 has only objects as data. The official SDKs put any other value under [`WRAPPED`], and set
/// this key in the part's metadata.
const WRAPPER_FLAG: &str = "data_part_compat";
const WRAPPED: &str = "value";

/// Pairs the variants that the two generated enums name alike.
macro_rules! pairs {
    ($name:ident: $new:ident, $old:ident { $($variant:ident),* $(; $extra:expr)? }) => {
        const $name: &[($new, types::$old)] =
            &[$(($new::$variant, types::$old::$variant),)* $($extra)?];
    };
}

pairs!(ROLES: Role, MessageRole { User, Agent });
pairs!(STATES: TaskState, TaskState {
    Submitted, Working, InputRequired, AuthRequired, Completed, Canceled, Failed, Rejected;
    (TaskState::Unspecified, types::TaskState::Unknown)
});

/// Takes an enum. A name that neither version has is kept, as 1.0 keeps it, and reported.
fn newer<N: Clone + Default + OpenEnum, O: PartialEq>(
    from: &read::Object<'_>,
    member: &str,
    pairs: &[(N, O)],
    parse: fn(&str) -> Option<O>,
) -> Result<N, DecodeError> {
    let Some(name) = from.plain::<Id>(member)? else { return Ok(N::default()) };
    let old = parse(&name);
    let pair = pairs.iter().find(|pair| Some(&pair.1) == old.as_ref());
    let new = pair.map_or_else(|| N::named(&name), |pair| pair.0.clone());
    if new.known().is_err() {
        from.lose(member, LossKind::UnknownName);
    }
    Ok(new)
}

fn older<N: PartialEq, O: Copy>(pairs: &[(N, O)], new: &N) -> Option<O> {
    pairs.iter().find(|pair| pair.0 == *new).map(|pair| pair.1)
}

impl Convert for Part {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        // Each kind of part has its content in the member that is named like the kind.
        let mut kinds = [TEXT_PART, FILE_PART, DATA_PART].into_iter().filter_map(members::tag);
        let kind = from.take("kind")?;
        let named: Option<Id> = kind.map(Input::plain).transpose()?;
        match kinds.find(|kind| named.as_ref().map_or_else(|| from.has(kind), |name| name == kind))
        {
            Some("text") => {
                let content = from.plain("text")?.map(Content::Text);
                Ok(Self { content, ..from.rest(TEXT_PART)? })
            }
            Some("file") => file_part(&from),
            Some("data") => data_part(&from),
            _ => Err(kind.unwrap_or(from.whole).mismatch("a part of kind text, file or data")),
        }
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        match &self.content {
            Some(Content::Text(_)) => to.message(TEXT_PART, self, |to, field| to.copy(field)),
            Some(Content::Data(data)) => write_data_part(self, data, to),
            Some(Content::Raw(_)) => write_file_part(self, FILE_WITH_BYTES, "bytes", to),
            Some(Content::Url(_)) => write_file_part(self, FILE_WITH_URI, "uri", to),
            _ => Ok(()),
        }
    }
}

fn file_part(from: &read::Object<'_>) -> Result<Part, DecodeError> {
    let file = from.take("file")?;
    let mut part: Part = from.rest(FILE_PART)?;
    if let Some(file) = file {
        let file = file.object()?;
        part.filename = file.or_default("name")?;
        part.media_type = file.or_default("mimeType")?;
        part.content = match file.plain("bytes")? {
            Some(bytes) if !(crate::Bytes::is_empty(&bytes) && file.has("uri")) => {
                Some(Content::Raw(bytes))
            }
            _ => file.plain("uri")?.map(Content::Url),
        };
        file.drop_rest();
    }
    Ok(part)
}

fn write_file_part(part: &Part, form: Members, name: &str, to: Output<'_>) -> Result<(), Error> {
    to.message(FILE_PART, part, |to, field| match field.name {
        "raw" | "url" => {
            let mut file = to.member("file").object(form);
            file.text("name", &part.filename);
            file.text("mimeType", &part.media_type);
            file.rename(field, name)?;
            file.end()
        }
        "filename" | "mediaType" => Ok(()),
        _ => to.copy(field),
    })
}

fn data_part(from: &read::Object<'_>) -> Result<Part, DecodeError> {
    let data = from.take("data")?;
    let mut part: Part = from.rest(DATA_PART)?;
    let Some(data) = data else { return Ok(part) };
    if let Some(metadata) = part.metadata.as_mut().filter(|metadata| is_flagged(metadata))
        && let Some(value) = data.plain::<Metadata>().ok().and_then(unwrap)
    {
        metadata.remove(WRAPPER_FLAG);
        part.metadata.take_if(|metadata| metadata.is_empty());
        part.content = Some(Content::Data(value));
    } else {
        part.content = Some(Content::Data(data.plain()?));
    }
    Ok(part)
}

fn is_flagged(metadata: &Metadata) -> bool {
    metadata.get(WRAPPER_FLAG).is_some_and(|flag| flag.as_str() == "true")
}

fn unwrap(mut wrapper: Metadata) -> Option<Json> {
    wrapper.remove(WRAPPED).filter(|_| wrapper.is_empty())
}

fn write_data_part(part: &Part, data: &Json, mut to: Output<'_>) -> Result<(), Error> {
    // With the flag already set, a reader would unwrap an object that we did not wrap.
    if data.as_str().starts_with('{') && !part.metadata.as_ref().is_some_and(is_flagged) {
        return to.message(DATA_PART, part, |to, field| to.copy(field));
    }
    to.key("data").lose(LossKind::Replaced("an object that holds it as `value`"));
    let mut metadata = part.metadata.clone().unwrap_or_default();
    if metadata.insert(WRAPPER_FLAG, true).is_some() {
        to.key("metadata").key(WRAPPER_FLAG).lose(LossKind::Clash);
    }
    to.message(DATA_PART, part, |to, field| match field.name {
        "data" => {
            to.member("data").plain(&Metadata::from([(WRAPPED, data.clone())]))?;
            to.member("metadata").plain(&metadata)
        }
        "metadata" => Ok(()),
        _ => to.copy(field),
    })
}

impl Convert for Message {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        Self::from_object(&from.object()?)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(MESSAGE, self, |to, field| match field.name {
            "role" => older(ROLES, &self.role)
                .map_or(Ok(()), |role| to.member("role").text(role.as_str())),
            "parts" => to.list(field, &self.parts),
            _ => to.copy(field),
        })
    }
}

/// A member of a union, which is read once its `kind` has been looked at.
pub(super) trait Tagged: Sized {
    fn from_object(from: &read::Object<'_>) -> Result<Self, DecodeError>;
}

impl Tagged for Message {
    fn from_object(from: &read::Object<'_>) -> Result<Self, DecodeError> {
        let role = newer(from, "role", ROLES, types::MessageRole::from_name)?;
        let parts = from.list("parts")?;
        Ok(Self { role, parts, ..from.rest(MESSAGE)? })
    }
}

impl Convert for Artifact {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        Ok(Self { parts: from.list("parts")?, ..from.rest(ARTIFACT)? })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(ARTIFACT, self, |to, field| match field.name {
            "parts" => to.list(field, &self.parts),
            _ => to.copy(field),
        })
    }
}

impl Convert for TaskStatus {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        Ok(Self {
            state: newer(&from, "state", STATES, types::TaskState::from_name)?,
            message: from.message("message")?,
            timestamp: from.take("timestamp")?.map(timestamp).transpose()?.flatten(),
            ..from.rest(TASK_STATUS)?
        })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(TASK_STATUS, self, |to, field| match field.name {
            "state" => {
                let mut to = to.member_for(field, "state");
                let state = older(STATES, &self.state).unwrap_or_else(|| {
                    to.lose(LossKind::Replaced("the state `unknown`"));
                    types::TaskState::Unknown
                });
                to.text(state.as_str())
            }
            "message" => to.message(field, &self.message),
            _ => to.copy(field),
        })
    }
}

/// 0.3 takes any ISO 8601 text, and agents in Python often leave the zone out.
fn timestamp(from: Input<'_>) -> Result<Option<Timestamp>, DecodeError> {
    let text: Id = from.plain()?;
    Ok(text.parse().ok().or_else(|| {
        let in_utc = format!("{text}Z").parse().ok();
        from.lose(if in_utc.is_some() { LossKind::Assumed("UTC") } else { LossKind::Dropped });
        in_utc
    }))
}

impl Tagged for Task {
    fn from_object(from: &read::Object<'_>) -> Result<Self, DecodeError> {
        Ok(Self {
            status: from.message("status")?,
            artifacts: from.list("artifacts")?,
            history: from.list("history")?,
            ..from.rest(TASK)?
        })
    }
}

impl Convert for Task {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        Self::from_object(&from.object()?)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(TASK, self, |to, field| match field.name {
            "status" => to.message(field, &self.status),
            "artifacts" => to.list(field, &self.artifacts),
            "history" => to.list(field, &self.history),
            _ => to.copy(field),
        })
    }
}

/// Whether a 1.0 stream ends with this status, which is what `final` says in 0.3.
fn is_final(status: Option<&TaskStatus>) -> bool {
    status.is_some_and(|status| status.state.is_terminal() || status.state.is_interrupted())
}

impl Tagged for TaskStatusUpdateEvent {
    fn from_object(from: &read::Object<'_>) -> Result<Self, DecodeError> {
        let status = from.message("status")?;
        if from.plain("final")?.is_some_and(|said: bool| said != is_final(status.as_ref())) {
            from.lose("final", LossKind::Dropped);
        }
        Ok(Self { status, ..from.rest(TASK_STATUS_UPDATE_EVENT)? })
    }
}

impl Convert for TaskStatusUpdateEvent {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        Self::from_object(&from.object()?)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        let status = self.status.as_ref();
        let mut to = to.object(TASK_STATUS_UPDATE_EVENT);
        to.fields(self, |to, field| match field.name {
            "status" => to.message(field, &self.status),
            _ => to.copy(field),
        })?;
        to.member("final").plain(&is_final(status))?;
        to.end()
    }
}

impl Tagged for TaskArtifactUpdateEvent {
    fn from_object(from: &read::Object<'_>) -> Result<Self, DecodeError> {
        Ok(Self { artifact: from.message("artifact")?, ..from.rest(TASK_ARTIFACT_UPDATE_EVENT)? })
    }
}

impl Convert for TaskArtifactUpdateEvent {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        Self::from_object(&from.object()?)
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(TASK_ARTIFACT_UPDATE_EVENT, self, |to, field| match field.name {
            "artifact" => to.message(field, &self.artifact),
            _ => to.copy(field),
        })
    }
}
