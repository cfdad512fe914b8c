//! The JSON reader, against itself, serde_json and prost-reflect.
#![no_main]

use a2a_forge::Document;
use a2a_forge_fuzz::{descriptor, for_each_root};
use prost_reflect::DynamicMessage;
use serde::de::{DeserializeOwned, IgnoredAny};

libfuzzer_sys::fuzz_target!(|json: &[u8]| for_each_root!(check, json));

fn check<M: Document + prost::Name + DeserializeOwned>(json: &[u8]) {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let (ours, through_serde) = (M::from_json(json), serde_json::from_slice::<M>(json));
    let message = match (ours, through_serde) {
        (Ok(message), Ok(_)) => message,
        // We keep numbers that no double can hold, and count depth for each free-form value apart.
        (Ok(message), Err(error)) if error.is_syntax() => message,
        (Err(error), Err(_)) => return drop(error.to_string()),
        (ours, serde) => panic!("the readers disagree: {:?} and {:?}", ours.err(), serde.err()),
    };
    serde_json::from_slice::<IgnoredAny>(json).unwrap();
    let _ = message.validate();
    let written = message.to_json();
    assert_eq!(M::from_json(&written).unwrap().to_json(), written);
    assert!(!written.contains(&b'\n'));
    M::decode(&message.encode_to_vec()[..]).unwrap();

    let reflect = |json| {
        let mut reader = serde_json::Deserializer::from_slice(json);
        let message = DynamicMessage::deserialize(descriptor::<M>(), &mut reader).ok()?;
        serde_json::to_value(message).ok()
    };
    if let (Some(read), Some(rewritten)) = (reflect(json), reflect(&written)) {
        assert_eq!(read, rewritten);
    }
}
