//! Counts the parts of a request's message without reading them.
//!
//! An empty part is three bytes on the wire and over a hundred in memory. Whatever is malformed
//! ends the count, and is left for the decoder to report.

use jiter::{Jiter, JiterResult, Peek};

pub(super) fn in_json(json: &[u8]) -> usize {
    let mut jiter = Jiter::new(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
    let mut count = 0;
    let _ = each_member(&mut jiter, "message", |jiter| {
        each_member(jiter, "parts", |jiter| {
            let mut next = if jiter.peek()? == Peek::Array {
                jiter.known_array()?
            } else {
                return jiter.next_skip();
            };
            while let Some(element) = next {
                count += 1;
                jiter.known_skip(element)?;
                next = jiter.array_step()?;
            }
            Ok(())
        })
    });
    count
}

fn each_member(
    jiter: &mut Jiter,
    name: &str,
    mut visit: impl FnMut(&mut Jiter) -> JiterResult<()>,
) -> JiterResult<()> {
    if jiter.peek()? != Peek::Object {
        return jiter.next_skip();
    }
    let mut next = jiter.known_object()?;
    while let Some(key) = next {
        if key == name {
            visit(jiter)?
        } else {
            jiter.next_skip()?
        }
        next = jiter.next_key()?;
    }
    Ok(())
}

#[cfg(feature = "grpc")]
pub(super) fn in_protobuf(request: &[u8]) -> usize {
    // The numbers of `SendMessageRequest.message` and `Message.parts`, which protobuf never changes.
    fields(request, 2).flat_map(|message| fields(message, 5)).count()
}

/// The contents of each length-delimited field with this number.
#[cfg(feature = "grpc")]
fn fields(mut rest: &[u8], wanted: u32) -> impl Iterator<Item = &[u8]> {
    use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};
    std::iter::from_fn(move || {
        loop {
            let (number, kind) = decode_key(&mut rest).ok()?;
            if (number, kind) == (wanted, WireType::LengthDelimited) {
                let length = prost::decode_length_delimiter(&mut rest).ok()?;
                return rest.split_off(..length);
            }
            skip_field(kind, number, &mut rest, DecodeContext::default()).ok()?;
        }
    })
}
