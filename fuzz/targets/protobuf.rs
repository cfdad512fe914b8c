//! The protobuf reader, against itself and stock prost.
#![no_main]

use a2a_forge::Document;
use a2a_forge_fuzz::{descriptor, for_each_root};
use prost_reflect::DynamicMessage;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| for_each_root!(check, bytes));

fn check<M: Document + prost::Name>(bytes: &[u8]) {
    let Ok(message) = M::decode(bytes) else { return };
    let written = message.encode_to_vec();
    assert_eq!(written.len(), message.encoded_len());
    assert_eq!(M::decode(&written[..]).unwrap().encode_to_vec(), written);
    M::from_json(&message.to_json()).unwrap();

    let mut all = a2a_forge_oracle::a2a::STOCK.iter();
    let (_, rewrite) = all.find(|(name, _)| *name == M::full_name()).unwrap();
    let stock = |bytes| {
        let rewritten = rewrite(bytes).expect("stock prost refuses what we read");
        serde_json::to_value(DynamicMessage::decode(descriptor::<M>(), &rewritten[..]).ok()?).ok()
    };
    if let Some(read) = stock(bytes) {
        assert_eq!(Some(read), stock(&written));
    }
}
