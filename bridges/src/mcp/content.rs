//! A2A parts and MCP content blocks, each as the other.

use a2a_forge::Metadata;
use a2a_forge::skill::media_type;
use a2a_forge::v1::Part;
use a2a_forge::v1::part::Content;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::Value;

/// Set to `true` in the `_meta` or `metadata` of whatever the other side has written.
pub(super) const UNTRUSTED: &str = "a2a-forge/untrusted";
/// The member of a question's data part that has the schema of its answer, as MCP names it.
pub(super) const REQUESTED_SCHEMA: &str = "requestedSchema";
/// Each note of progress is stored, so the other side cannot be allowed any number of any length.
pub(super) const MAX_NOTES: usize = 1_000;
pub(super) const MAX_NOTE_BYTES: usize = 1_000;

/// A URL is passed on, and never fetched.
pub(super) fn block(part: &Part) -> ContentBlock {
    let kind = media_type::of(part);
    let name = if part.filename.is_empty() { "file" } else { &part.filename };
    match &part.content {
        Some(Content::Text(text)) => ContentBlock::text(text),
        Some(Content::Data(json)) => ContentBlock::text(json.as_str()),
        Some(Content::Raw(bytes)) if media_type::matches("image/*", kind) => {
            ContentBlock::image(STANDARD.encode(bytes), kind)
        }
        Some(Content::Raw(bytes)) if media_type::matches("audio/*", kind) => {
            ContentBlock::audio(STANDARD.encode(bytes), kind)
        }
        Some(Content::Raw(bytes)) => {
            const KEPT: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');
            let uri = format!("attachment:{}", utf8_percent_encode(name, KEPT));
            let contents = match str::from_utf8(bytes) {
                Ok(text) if media_type::matches("text/*", kind) => {
                    ResourceContents::text(text, uri)
                }
                _ => ResourceContents::blob(STANDARD.encode(bytes), uri),
            };
            ContentBlock::resource(contents.with_mime_type(kind))
        }
        // A host refuses the whole result for one link that is no URL.
        Some(Content::Url(url)) if url::Url::parse(url).is_err() => ContentBlock::text(url),
        Some(Content::Url(url)) => {
            let mut link = Resource::new(url, name);
            link.mime_type = Some(part.media_type.clone()).filter(|kind| !kind.is_empty());
            ContentBlock::resource_link(link)
        }
        _ => ContentBlock::text(part.to_json_string()),
    }
}

/// The parts of a tool's result. Its structured content comes first, with the media type `kind`.
pub(super) fn parts(result: CallToolResult, kind: &str) -> Result<Vec<Part>, &'static str> {
    let data = result.structured_content.as_ref();
    // Servers repeat the structured content as text, for hosts that show nothing else.
    let is_repeat = |block: &ContentBlock| {
        let both = block.as_text().zip(data);
        both.is_some_and(|(it, data)| {
            serde_json::from_str(&it.text).is_ok_and(|it: Value| it == *data)
        })
    };
    let first = data.map(|data| match Part::data(data) {
        Ok(part) => Ok(part.with_media_type(kind)),
        Err(_) => Err("its structured content is nested too deeply"),
    });
    let rest = result.content.into_iter().filter(|block| !is_repeat(block)).map(part);
    first.into_iter().chain(rest).map(|part| part.map(untrusted)).collect()
}

fn part(block: ContentBlock) -> Result<Part, &'static str> {
    let file =
        |base64: String| STANDARD.decode(base64).map(Part::raw).or(Err("a file is not base64"));
    let name = |uri: String| uri.rsplit(['/', ':']).next().unwrap_or_default().to_owned();
    let (part, kind) = match block {
        ContentBlock::Text(text) => (Part::text(text.text), None),
        ContentBlock::Image(image) => (file(image.data)?, Some(image.mime_type)),
        ContentBlock::Audio(audio) => (file(audio.data)?, Some(audio.mime_type)),
        ContentBlock::ResourceLink(link) => {
            (Part::url(link.uri).with_filename(link.name), link.mime_type)
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                (Part::text(text).with_filename(name(uri)), mime_type)
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                (file(blob)?.with_filename(name(uri)), mime_type)
            }
            _ => return Err("it has a resource of an unknown kind"),
        },
        _ => return Err("it has content of an unknown kind"),
    };
    Ok(part.with_media_type(kind.unwrap_or_default()))
}

pub(super) fn untrusted(mut part: Part) -> Part {
    part.metadata.get_or_insert_with(Metadata::new).insert(UNTRUSTED, true);
    part
}

/// Protobuf has only doubles, so an SDK that is built on it sends `4.0` for `4`.
pub(super) fn restore_integers(value: &mut Value) {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(members) => members.values_mut().for_each(restore_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < EXACT) {
                *value = (whole as i64).into();
            }
        }
    }
}
