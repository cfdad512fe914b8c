use std::fmt::Write;

use a2a_forge::v1::{Message, Part, Task};
use a2a_forge::{DecodeErrorKind, Json, MAX_DEPTH};

use crate::refused_at;

fn nested(depth: usize) -> String {
    r#"[{"k":"#.repeat(depth / 2) + ["1", "[]"][depth % 2] + &"}]".repeat(depth / 2)
}

#[test]
fn a_value_at_the_depth_limit_stays_readable_inside_a_task() {
    let value: Json = nested(MAX_DEPTH).parse().unwrap();
    let task = Task { history: vec![Message::user(value)], ..Task::default() };
    assert_eq!(Task::from_json(task.to_json()).unwrap(), task);
    #[cfg(feature = "prost")]
    {
        use prost::Message;
        assert_eq!(Task::decode(&*task.encode_to_vec()).unwrap(), task);
    }
}

#[test]
fn a_value_past_the_depth_limit_is_refused() {
    for depth in [MAX_DEPTH + 1, 1_000_000] {
        let value = nested(depth);
        assert_eq!(*value.parse::<Json>().unwrap_err().kind(), DecodeErrorKind::TooDeep);
        assert_eq!(refused_at::<Part>(&format!(r#"{{"data":{value}}}"#)), "$.data");
        assert_eq!(refused_at::<Part>(&format!(r#"{{"later":{value}}}"#)), "$.later");
        assert_eq!(
            refused_at::<Part>(&format!(r#"{{"metadata":{{"k":{value}}}}}"#)),
            "$.metadata.k"
        );
    }
}

/// Comparing each key with the others would take hours here.
#[test]
fn objects_of_very_many_keys_are_read_whole() {
    const KEYS: usize = 200_000;
    let mut members = String::new();
    (0..KEYS).for_each(|key| write!(members, r#""k{key}":{key},"#).unwrap());
    let json = format!(r#"{{"metadata":{{{members}"last":0}},{members}"last":0}}"#);
    let part = Part::from_json(&json).unwrap();
    assert_eq!(part.unknown_fields.json().len(), KEYS + 1);
    assert_eq!(part.metadata.as_ref().unwrap().get("k199999").unwrap().as_str(), "199999");
    assert!(part.to_json() == json.as_bytes() && part == part.clone());
    assert_eq!(refused_at::<Part>(&format!(r#"{{{members}"k7":0}}"#)), "$.k7");
}

#[test]
fn long_text_and_bytes_survive_being_written_in_pieces() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in (4090..4100).chain([3072, 8192, 20_000]) {
        let text: String = (0..len)
            .map(|_| rng.choice(['a', '"', '\\', '\n', '\0', 'é', '🦀']).unwrap())
            .collect();
        let json = Part::text(&text).to_json();
        assert_eq!(json, serde_json::to_vec(&serde_json::json!({ "text": text })).unwrap());
        assert_eq!(Part::from_json(json).unwrap().as_text(), Some(&*text));
        let file = Part::raw(text.into_bytes());
        assert_eq!(Part::from_json(file.to_json()).unwrap(), file);
    }
}

#[test]
fn long_text_does_not_reserve_six_times_its_size() {
    assert!(Part::text("a".repeat(1 << 20)).to_json().capacity() < 3 << 20);
}
