use prost::Message;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::Value;

use crate::{Subject, arbitrary, subjects};

/// Calls `check` with random messages of every type.
fn for_all(seed: u64, check: impl Fn(&Subject, &[DynamicMessage])) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for subject in subjects() {
        let messages: Vec<_> =
            (0..40).map(|_| arbitrary::message(&subject.descriptor, &mut rng)).collect();
        check(&subject, &messages);
    }
}

fn from_protobuf(subject: &Subject, bytes: &[u8]) -> DynamicMessage {
    DynamicMessage::decode(subject.descriptor.clone(), bytes).unwrap()
}

fn from_json(subject: &Subject, json: &[u8]) -> DynamicMessage {
    DynamicMessage::deserialize(
        subject.descriptor.clone(),
        &mut serde_json::Deserializer::from_slice(json),
    )
    .unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(json)))
}

/// prost-reflect tells a default value that was set from one that was not; its JSON does not.
#[track_caller]
fn assert_same(actual: &DynamicMessage, expected: &DynamicMessage) {
    assert_eq!(serde_json::to_value(actual).unwrap(), serde_json::to_value(expected).unwrap());
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn protobuf_agrees_with_stock_prost_both_ways() {
    for_all(1, |subject, messages| {
        for message in messages {
            let stock = subject.through_stock_prost(&message.encode_to_vec()).unwrap();
            let ours = (subject.protobuf_to_protobuf)(&stock).unwrap();
            assert_same(&from_protobuf(subject, &ours), message);
            assert_same(
                &from_protobuf(subject, &subject.through_stock_prost(&ours).unwrap()),
                message,
            );
        }
    });
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn two_encodings_in_a_row_merge_as_in_stock_prost() {
    let compared = std::cell::Cell::new(0);
    for_all(2, |subject, messages| {
        for pair in messages.chunks(2) {
            let bytes = [pair[0].encode_to_vec(), pair[1].encode_to_vec()].concat();
            let stock = from_protobuf(subject, &subject.through_stock_prost(&bytes).unwrap());
            // Two durations can merge into one with mixed signs, which neither side takes.
            let Ok(ours) = (subject.protobuf_to_protobuf)(&bytes) else {
                assert!(subject.descriptor.get_field_by_name("span").is_some());
                continue;
            };
            assert_same(&from_protobuf(subject, &ours), &stock);
            compared.update(|count| count + 1);
        }
    });
    assert!(compared.get() > 1000);
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn prost_reflect_reads_the_json_that_we_write() {
    for_all(3, |subject, messages| {
        for message in messages {
            let json = (subject.protobuf_to_json)(&message.encode_to_vec()).unwrap();
            assert_same(&from_json(subject, &json), message);
            assert_eq!((subject.json_to_json)(&json).unwrap(), json);
        }
    });
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn we_read_the_json_that_prost_reflect_writes_in_each_of_its_styles() {
    for_all(4, |subject, messages| {
        for (style, message) in messages.iter().enumerate() {
            let options = SerializeOptions::new()
                .use_proto_field_name(style & 1 == 0)
                .use_enum_numbers(style & 2 == 0)
                .stringify_64_bit_integers(style & 4 == 0)
                .skip_default_fields(style & 8 == 0);
            let mut json = Vec::new();
            message
                .serialize_with_options(&mut serde_json::Serializer::pretty(&mut json), &options)
                .unwrap();
            assert_same(
                &from_protobuf(subject, &(subject.json_to_protobuf)(&json).unwrap()),
                message,
            );
            assert!(!(subject.json_to_json)(&json).unwrap().contains(&b'\n'));
        }
    });
}

/// Whether `ours` is `theirs`, but for REQUIRED fields at their default and the spelling of numbers.
fn is_spelled_alike(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let is_default = |value: &Value| {
                matches!(&*value.to_string(), "\"\"" | "0" | "[]" | "{}")
                    || value.to_string().ends_with("_UNSPECIFIED\"")
            };
            theirs.keys().all(|key| ours.contains_key(key))
                && ours.iter().all(|(key, ours)| {
                    theirs
                        .get(key)
                        .map_or(is_default(ours), |theirs| is_spelled_alike(ours, theirs))
                })
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(ours, theirs)| is_spelled_alike(ours, theirs))
        }
        (Value::Number(ours), Value::Number(theirs)) => ours.as_f64() == theirs.as_f64(),
        _ => ours == theirs,
    }
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn we_spell_values_as_prost_reflect_does() {
    for_all(5, |subject, messages| {
        for message in messages {
            let ours = serde_json::from_slice(
                &(subject.protobuf_to_json)(&message.encode_to_vec()).unwrap(),
            )
            .unwrap();
            let theirs = serde_json::from_str(&serde_json::to_string(message).unwrap()).unwrap();
            assert!(is_spelled_alike(&ours, &theirs), "{ours}\n{theirs}");
        }
    });
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn serde_agrees_with_the_fast_codec() {
    let value = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap();
    for_all(6, |subject, messages| {
        for message in messages {
            let json = serde_json::to_vec(message).unwrap();
            let expected = value(&(subject.json_to_json)(&json).unwrap());
            assert_eq!(value(&(subject.serde_to_json)(&json).unwrap()), expected);
            assert_eq!(value(&(subject.json_to_serde)(&json).unwrap()), expected);
        }
    });
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn serde_works_in_a_binary_format() {
    use a2a_forge::v1::Task;
    let subject =
        subjects().into_iter().find(|subject| subject.descriptor.name() == "Task").unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let task =
            Task::decode(&*arbitrary::message(&subject.descriptor, &mut rng).encode_to_vec())
                .unwrap();
        let mut cbor = Vec::new();
        ciborium::into_writer(&task, &mut cbor).unwrap();
        assert_eq!(ciborium::from_reader::<Task, _>(&*cbor).unwrap(), task);
    }
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn what_we_write_fits_our_json_schema_unless_a_required_member_is_absent() {
    use jsonschema::error::ValidationErrorKind::{OneOfNotValid, Required};
    let (valid, refused) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    for_all(8, |subject, messages| {
        let name =
            subject.descriptor.full_name().strip_prefix(subject.descriptor.package_name()).unwrap();
        let mut document: Value = serde_json::from_str(subject.document).unwrap();
        document["$ref"] = format!("#/$defs/{}", &name[1..]).into();
        for schema in [document, (subject.schema)().to_value()] {
            let validator =
                jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
            for message in messages {
                let json = (subject.protobuf_to_json)(&message.encode_to_vec()).unwrap();
                let is_valid = (subject.is_valid)(&json);
                valid.update(|count| count + usize::from(is_valid));
                for error in validator.iter_errors(&serde_json::from_slice(&json).unwrap()) {
                    assert!(
                        !is_valid && matches!(error.kind(), Required { .. } | OneOfNotValid { .. }),
                        "{name}: {error}"
                    );
                    refused.update(|count| count + 1);
                }
            }
        }
    });
    assert!(valid.get() > 1000 && refused.get() > 100);
}
