//! Damaged input is refused or read, and what is read can be written and read again.

use fastrand::Rng;
use prost::Message;

use crate::{arbitrary, subjects};

fn mutate(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    const PIECES: [&[u8]; 12] = [
        b"\"",
        b"\\",
        b"{",
        b"}",
        b"[",
        b",",
        b":",
        b"null",
        b" ",
        b"\\ud800",
        b"\xff\xff\xff\xff\x0f",
        b"-1.5e3",
    ];
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..=bytes.len());
        let end = (at + rng.usize(..4)).min(bytes.len());
        let piece = match rng.u8(..8) {
            0 => return bytes[..at].to_vec(),
            1 => Vec::new(),
            2..5 => vec![rng.u8(..)],
            _ => rng.choice(PIECES).unwrap().to_vec(),
        };
        bytes.splice(at..end, piece);
    }
    bytes
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn damaged_json_gets_the_same_verdict_as_through_serde_json() {
    let mut rng = Rng::with_seed(9);
    let mut accepted = 0;
    for subject in subjects() {
        for _ in 0..10 {
            let json =
                serde_json::to_vec(&arbitrary::message(&subject.descriptor, &mut rng)).unwrap();
            for _ in 0..30 {
                let damaged = mutate(json.clone(), &mut rng);
                let (ours, serde) =
                    ((subject.json_to_json)(&damaged), (subject.serde_to_json)(&damaged));
                // We keep numbers that no double can hold; serde_json cannot.
                let is_beyond_serde =
                    serde.as_ref().is_err_and(|error| error.to_string().contains("out of range"));
                assert!(
                    ours.is_ok() == serde.is_ok() || is_beyond_serde,
                    "{}",
                    damaged.escape_ascii()
                );
                if let Ok(written) = ours {
                    assert_eq!((subject.json_to_json)(&written).unwrap(), written);
                    (subject.protobuf_to_json)(&(subject.json_to_protobuf)(&written).unwrap())
                        .unwrap();
                    accepted += 1;
                }
            }
        }
    }
    assert!(accepted > 1000);
}

#[test]
#[cfg_attr(no_pinned_proto, ignore = "the pinned proto is not at hand")]
fn damaged_protobuf_is_read_only_if_stock_prost_reads_it() {
    let mut rng = Rng::with_seed(10);
    let mut accepted = 0;
    for subject in subjects() {
        for _ in 0..10 {
            let bytes = arbitrary::message(&subject.descriptor, &mut rng).encode_to_vec();
            for _ in 0..30 {
                let damaged = mutate(bytes.clone(), &mut rng);
                let Ok(written) = (subject.protobuf_to_protobuf)(&damaged) else { continue };
                assert!(
                    subject.through_stock_prost(&damaged).is_ok(),
                    "{}",
                    damaged.escape_ascii()
                );
                assert_eq!((subject.protobuf_to_protobuf)(&written).unwrap(), written);
                (subject.json_to_json)(&(subject.protobuf_to_json)(&damaged).unwrap()).unwrap();
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000);
}
