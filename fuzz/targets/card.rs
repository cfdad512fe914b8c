//! The generator of typed calls refuses a card or writes Rust, which it has parsed itself.
#![no_main]

libfuzzer_sys::fuzz_target!(|card: &[u8]| {
    if let Err(error) = a2a_forge_bindgen::bindings(card) {
        assert!(!error.to_string().is_empty());
    }
});
