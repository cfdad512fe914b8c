//! D.3 inbound: the parts of a message as the inputs of a run.

use super::Refusal;
use crate::openwop::BlobSink;
use crate::openwop::blob::BLOB;
use crate::openwop::json::{self, Object};
use crate::v1::{ErrorKind, Message, part};
use crate::{Json, Metadata};

const PROMPT: &str = "prompt";
const FILES: &str = "files";

/// A workflow's own way from a message's content to its inputs.
pub type InputMapping = dyn Fn(Content) -> Result<Metadata, Refusal> + Send + Sync;

/// All of a message that can become an input. It has no room for an opaque field.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Content {
    /// The text parts.
    pub texts: Vec<String>,
    /// The data parts.
    pub data: Vec<Json>,
    /// The files: objects with `blob` for stored bytes or `url` for a peer's reference, which is
    /// never fetched, and with `mediaType` and `filename` where the part has them.
    pub files: Vec<Json>,
}

impl Content {
    pub(super) fn of(message: &Message, blobs: &mut dyn BlobSink) -> Result<Self, Refusal> {
        let mut content = Self::default();
        for part in &message.parts {
            let file = |key, reference: &str| {
                let file = Object::new().text(key, reference);
                let file = file.text_if_any("mediaType", &part.media_type);
                file.text_if_any("filename", &part.filename).finish()
            };
            match &part.content {
                Some(part::Content::Text(text)) => content.texts.push(text.clone()),
                Some(part::Content::Data(data)) => content.data.push(data.clone()),
                Some(part::Content::Url(url)) => content.files.push(file("url", url)),
                Some(part::Content::Raw(bytes)) => {
                    let failed = Refusal::new(ErrorKind::Internal, "a file could not be stored");
                    content.files.push(file(BLOB, &blobs.store(bytes).or(Err(failed))?));
                }
                _ => {
                    return Err(Refusal::wrong_content(
                        "a part has content of a kind that is not taken",
                    ));
                }
            }
        }
        Ok(content)
    }

    /// The default mapping: text to `prompt`, files to `files`, and the members of a data object
    /// to the `declared` inputs of their names. Data with no such place is refused, not dropped.
    pub fn into_inputs(self, declared: &[String]) -> Result<Metadata, Refusal> {
        let invalid = |problem: String| Refusal::invalid("message.parts", problem);
        let mut inputs = Vec::new();
        for data in &self.data {
            let not_object = || invalid("a data part must be an object with each key once".into());
            inputs.extend(data.to_object().ok_or_else(not_object)?);
        }
        // Data that could fill `files` could point to another caller's blob.
        let fillable =
            Vec::from_iter(declared.iter().map(String::as_str).filter(|it| *it != FILES));
        if let Some((name, _)) = inputs.iter().find(|(name, _)| !fillable.contains(&name.as_str()))
        {
            return Err(invalid(format!("{name:.60?} is none of the inputs {fillable:?}")));
        }
        inputs.extend(
            (!self.texts.is_empty()).then(|| (PROMPT.into(), self.texts.join("\n").into())),
        );
        inputs.extend((!self.files.is_empty()).then(|| (FILES.into(), json::of(&self.files))));
        // Hosts compare the bytes of a repeated request.
        inputs.sort_by(|(one, _), (other, _)| one.cmp(other));
        match inputs.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(invalid(format!("the input {:?} is given twice", pair[0].0))),
            None => Ok(Metadata::from_iter(inputs)),
        }
    }
}

/// Refuses media types that the skill does not take or cannot give. An empty list allows all.
pub(super) fn check_modes(
    message: &Message,
    takes: &[String],
    accepted: &[String],
    gives: &[String],
) -> Result<(), Refusal> {
    let fits = |mode: &str, modes: &[String]| {
        modes.is_empty() || modes.iter().any(|other| overlap(mode, other))
    };
    let is_taken =
        |part: &crate::v1::Part| part.media_type.is_empty() || fits(&part.media_type, takes);
    if let Some(index) = message.parts.iter().position(|part| !is_taken(part)) {
        return Err(Refusal::wrong_content(format!(
            "part {index} is none of the media types {takes:?}"
        )));
    }
    if !accepted.is_empty() && !accepted.iter().any(|mode| fits(mode, gives)) {
        return Err(Refusal::wrong_content(format!(
            "the skill gives only the media types {gives:?}"
        )));
    }
    Ok(())
}

/// Whether two media ranges have a type in common. A bare `text`, as many clients send, is `text/*`.
fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|range| {
        let essence = range.split(';').next().unwrap_or(range).trim();
        <[&str; 2]>::from(essence.split_once('/').unwrap_or((essence, "*")))
    });
    one.iter()
        .zip(other)
        .all(|(one, other)| [*one, other].contains(&"*") || one.eq_ignore_ascii_case(other))
}
