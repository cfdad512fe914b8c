//! A2A 0.3: what is converted either way can be read on the other side.
#![no_main]

use a2a_forge::{Document, legacy};
use a2a_forge_fuzz::for_each_root;

libfuzzer_sys::fuzz_target!(|json: &[u8]| for_each_root!(check, json));

fn check<M: Document>(json: &[u8]) {
    let converted = legacy::from_json::<M>(json).map(|converted| converted.value);
    if let Ok(message) = &converted {
        M::from_json(&message.to_json()).unwrap();
    }
    for message in converted.into_iter().chain(M::from_json(json)) {
        if let Ok(old) = legacy::to_json(&message) {
            let _ = legacy::from_json::<M>(&old.value).unwrap();
        }
    }
}
