//! Where protobuf has cases of its own.

use a2a_forge::MAX_DEPTH;
use a2a_forge::v1::{Message as A2aMessage, Part, Role, TaskStatus};
use a2a_forge_oracle::v1::{Lists, Scalars, Tree};
use prost::Message;
use prost::bytes::Buf;
use prost::encoding::{encode_varint, encoded_len_varint};

/// `depth` fields inside each other, whose keys cycle through `keys`.
fn nested(keys: &[u8], depth: usize) -> Vec<u8> {
    let mut lengths = vec![0];
    (1..depth).for_each(|level| {
        lengths.push(lengths[level - 1] + 1 + encoded_len_varint(lengths[level - 1] as u64))
    });
    let mut bytes = Vec::new();
    for (key, len) in keys.iter().cycle().zip(lengths.iter().rev()) {
        bytes.push(*key);
        encode_varint(*len as u64, &mut bytes);
    }
    bytes
}

#[test]
fn recursive_messages_stop_at_the_depth_limit_in_every_codec() {
    let json = |depth: usize| r#"{"left":"#.repeat(depth - 1) + "{}" + &"}".repeat(depth - 1);
    let deepest = Tree::from_json(json(MAX_DEPTH)).unwrap();
    assert_eq!(Tree::decode(&*deepest.encode_to_vec()).unwrap(), deepest);
    assert_eq!(serde_json::from_str::<Tree>(&json(MAX_DEPTH)).unwrap(), deepest);
    for depth in [MAX_DEPTH + 1, 200_000] {
        assert!(Tree::from_json(json(depth)).is_err());
        assert!(serde_json::from_str::<Tree>(&json(depth)).is_err());
        assert!(Tree::decode(&*nested(&[0x0a], depth - 1)).is_err());
    }
}

#[test]
fn deep_values_and_groups_are_refused() {
    let lists = nested(&[0x32, 0x0a], 200_000);
    let mut part = vec![0x22];
    encode_varint(lists.len() as u64, &mut part);
    for bytes in [[part, lists].concat(), vec![0x7b; 200_000]] {
        assert!(Part::decode(&*bytes).unwrap_err().to_string().contains("deeper"));
    }
}

#[test]
fn unknown_fields_of_every_wire_type_are_written_back() {
    let unknown =
        b"\xf8\x07\x96\x01\xfd\x07abcd\xf9\x07abcdefgh\xfa\x07\x02hi\xfb\x07\x08\x01\xfc\x07";
    let bytes = [b"\x0a\x01a".as_slice(), unknown].concat();
    let part = Part::decode(&*bytes).unwrap();
    assert_eq!((part.as_text(), part.unknown_fields.protobuf()), (Some("a"), unknown.as_slice()));
    assert_eq!(part.encode_to_vec(), bytes);
    assert_eq!(part.to_json(), br#"{"text":"a"}"#);
}

#[test]
fn what_protobuf_cannot_carry_is_lost_as_documented() {
    let json =
        r#"{"role":"user","later":1,"parts":[{"data":[4,20.0,-0.0,9007199254740993,1e999]}]}"#;
    let back = A2aMessage::decode(&*A2aMessage::from_json(json).unwrap().encode_to_vec()).unwrap();
    assert_eq!((&back.role, back.unknown_fields.is_empty()), (&Role::Unspecified, true));
    let numbers = back.data().unwrap().as_str();
    assert!(numbers.starts_with("[4,20,-0.0,9007199254740992.0,1.797"), "{numbers}");
}

#[test]
fn values_that_json_cannot_hold_are_refused() {
    assert!(
        Part::decode(&*[b"\x22\x09\x11".as_slice(), &f64::NAN.to_le_bytes()].concat()).is_err()
    );
    assert!(TaskStatus::decode(b"\x1a\x06\x10\x80\x94\xeb\xdc\x03".as_slice()).is_err());
}

#[test]
fn a_key_that_is_not_text_is_refused_though_another_replaces_it() {
    let entry = |first: u8| {
        [b"\x22\x0e\x2a\x0c\x0a\x0a\x0a\x01", &[first][..], b"\x0a\x01b\x12\x02\x08\x00"].concat()
    };
    assert_eq!(Part::decode(&*entry(b'a')).unwrap().to_json(), br#"{"data":{"b":null}}"#);
    assert!(Part::decode(&*entry(0xff)).is_err());
}

#[test]
fn floats_keep_nan_and_the_sign_of_zero() {
    let json = r#"{"aDouble":-0.0,"aFloat":"NaN"}"#;
    let scalars = Scalars::decode(&*Scalars::from_json(json).unwrap().encode_to_vec()).unwrap();
    assert_eq!(scalars.to_json(), json.as_bytes());
    assert!(Scalars::from_json(r#"{"aFloat":1e39}"#).is_err());
    assert_eq!(
        Scalars::from_json(r#"{"anInt64":9007199254740993.0}"#).unwrap().an_int64,
        (1 << 53) + 1
    );
}

#[test]
fn a_value_that_occurs_again_is_merged() {
    let merged = |values: &[&str]| {
        let parts =
            values.iter().map(|value| Part::from(value.parse::<a2a_forge::Json>().unwrap()));
        let bytes: Vec<u8> = parts.flat_map(|part| part.encode_to_vec()).collect();
        Part::decode(&*bytes).unwrap().as_data().unwrap().to_string()
    };
    assert_eq!(merged(&["[]", "[1]", "[]", "[2,3]"]), "[1,2,3]");
    assert_eq!(merged(&[r#"{"a":1}"#, r#"{"b":2}"#]), r#"{"a":1,"b":2}"#);
    assert_eq!(merged(&["[1]", "{}", "[2]"]), "[2]");
    assert_eq!(merged(&["[1]", "null"]), "null");
}

#[test]
fn a_list_is_read_packed_or_not() {
    let lists = Lists::decode(b"\x10\x01\x12\x02\x02\x03\x1a\x01\x01".as_slice()).unwrap();
    assert_eq!((lists.int64s, lists.unpacked), (vec![1, 2, 3], vec![-1]));
}

#[test]
fn the_other_entry_points_of_prost_work() {
    let message = A2aMessage::user(Part::data(&["a", "b"]).unwrap());
    let framed = message.encode_length_delimited_to_vec();
    assert_eq!(A2aMessage::decode_length_delimited(&*framed).unwrap(), message);

    let bytes = message.encode_to_vec();
    assert_eq!(A2aMessage::decode(bytes[..9].chain(&bytes[9..])).unwrap(), message);
    let error = message.encode(&mut [0; 5].as_mut_slice()).unwrap_err();
    assert_eq!((error.required_capacity(), error.remaining()), (bytes.len(), 5));
}
