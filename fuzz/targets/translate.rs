//! The projector and the relay: what they write is valid, however the input is split.
#![no_main]

use a2a_forge::Bytes;
use a2a_forge::openwop::Major;
use a2a_forge::openwop::stream::Translator;
use a2a_forge::v1::StreamResponse;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let whole = translate(Translator::to_a2a(), input, usize::MAX);
    assert_eq!(whole, translate(Translator::to_a2a(), input, 7));
    for line in whole.lines() {
        StreamResponse::from_json(line).unwrap().validate().unwrap();
    }
    for major in [Major::V1, Major::V2] {
        let relay = Translator::to_openwop(major, |_: &Bytes| Ok("blob".to_owned()));
        for line in translate(relay, input, usize::MAX).lines() {
            serde_json::from_str::<serde::de::IgnoredAny>(line).unwrap();
        }
    }
});

/// The output up to the first error.
fn translate(mut translator: Translator, input: &[u8], piece: usize) -> String {
    let mut output = Vec::new();
    if input.chunks(piece).all(|piece| translator.push(piece, &mut output).is_ok()) {
        let _ = translator.finish(&mut output);
    }
    String::from_utf8(output).unwrap()
}
