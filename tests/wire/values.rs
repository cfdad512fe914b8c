use std::collections::HashSet;
use std::time::{Duration as Span, SystemTime, UNIX_EPOCH};

use a2a_forge::{Duration, Id, Json, Map, Timestamp};

#[test]
fn a_timestamp_is_written_in_utc_with_groups_of_three_digits() {
    for (input, output) in [
        ("2024-02-29T23:59:59.1-00:01", "2024-03-01T00:00:59.100Z"),
        ("2000-02-29T00:00:00.0001+00:00", "2000-02-29T00:00:00.000100Z"),
        ("1969-12-31T23:59:59.000000001Z", "1969-12-31T23:59:59.000000001Z"),
        ("0001-01-01T00:00:00.000Z", "0001-01-01T00:00:00Z"),
        ("9999-12-31T23:59:59+23:59", "9999-12-31T00:00:59Z"),
    ] {
        assert_eq!(input.parse::<Timestamp>().unwrap().to_string(), output);
    }
}

#[test]
fn a_timestamp_outside_the_protojson_profile_is_refused() {
    for input in [
        "2026-01-01T00:00:00",
        "2026-01-01 00:00:00Z",
        "2026-01-01t00:00:00Z",
        "2026-01-01T00:00:00z",
        "2026-01-01T00:00:00.Z",
        "2026-01-01T00:00:00.1234567890Z",
        "2026-01-01T00:00:00+0100",
        "2026-01-01T00:00:00+24:00",
        "2026-01-01T24:00:00Z",
        "2016-12-31T23:59:60Z",
        "1900-02-29T00:00:00Z",
        "2026-04-31T00:00:00Z",
        "2026-00-01T00:00:00Z",
        "0000-12-31T23:59:59Z",
        "0001-01-01T00:00:00+00:01",
        "9999-12-31T23:59:59-00:01",
        "+026-01-01T00:00:00Z",
        "2026-01-01T00:00:00Z ",
        "２０２６-01-01T00:00:00Z",
    ] {
        assert!(input.parse::<Timestamp>().is_err(), "{input}");
    }
}

#[test]
fn a_timestamp_converts_to_and_from_system_time() {
    let time = UNIX_EPOCH - Span::from_millis(1500);
    let timestamp = Timestamp::try_from(time).unwrap();
    assert_eq!(timestamp.to_string(), "1969-12-31T23:59:58.500Z");
    assert_eq!(SystemTime::try_from(timestamp), Ok(time));
    assert_eq!(Timestamp::now().nanos() % 1_000_000, 0);
}

#[test]
fn a_duration_keeps_its_sign() {
    assert_eq!("-0.5s".parse::<Duration>().unwrap().to_string(), "-0.500s");
    for input in ["1", "s", "1.s", "+1s", "--1s", "1e3s", "315576000001s", "1sé"] {
        assert!(input.parse::<Duration>().is_err(), "{input}");
    }
    assert!(Duration::new(1, -1).is_err());
}

#[test]
fn an_id_is_any_text() {
    for text in ["", "t-1", &"é".repeat(20), &"é".repeat(21)] {
        let id = Id::from(text);
        assert_eq!(id, text);
        assert!(HashSet::from([id]).contains(text));
    }
    assert_ne!(Id::random(), Id::random());
}

#[test]
fn a_map_behaves_like_an_ordered_list_of_pairs() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut map, mut pairs) = (Map::<u8, u32>::new(), Vec::<(u8, u32)>::new());
    for step in 0..5000_u32 {
        // Around the size at which the map begins to hash.
        let key = rng.u8(..26);
        let position = pairs.iter().position(|pair| pair.0 == key);
        assert_eq!(map.get(&key), position.map(|at| &pairs[at].1));
        match (rng.u8(..30), position) {
            (0, _) => {
                map.retain(|&kept, _| kept > key / 4);
                pairs.retain(|pair| pair.0 > key / 4);
            }
            (1..8, _) => assert_eq!(map.remove(&key), position.map(|at| pairs.remove(at).1)),
            (_, Some(at)) => {
                assert_eq!(map.insert(key, step), Some(std::mem::replace(&mut pairs[at].1, step)))
            }
            (_, None) => {
                assert_eq!(map.insert(key, step), None);
                pairs.push((key, step));
            }
        }
        assert!(map.clone().into_iter().eq(pairs.iter().copied()));
    }
    assert_eq!(map, pairs.into_iter().rev().collect());
}

#[test]
fn json_gives_its_text_and_its_members() {
    let value: Json = r#"{"name":"Zo\u00eb"}"#.parse().unwrap();
    assert_eq!(value.to_object().unwrap().get("name").unwrap().to_text().unwrap(), "Zoë");
    assert_eq!((value.to_text(), Json::NULL.to_object()), (None, None));
}

#[cfg(feature = "serde")]
#[test]
fn json_refuses_a_float_that_it_cannot_hold_wherever_that_is() {
    #[derive(serde::Serialize)]
    enum Holder {
        Newtype(Option<f32>),
        Tuple(u128, Vec<(f32,)>),
        Struct { map: std::collections::BTreeMap<u8, Pair> },
    }
    #[derive(serde::Serialize)]
    struct Pair((), Named);
    #[derive(serde::Serialize)]
    struct Named {
        number: Wrapper,
    }
    #[derive(serde::Serialize)]
    struct Wrapper(f64);

    let holders = |number: f32| {
        let map = [(1, Pair((), Named { number: Wrapper(number.into()) }))].into();
        [Holder::Newtype(Some(number)), Holder::Tuple(7, vec![(number,)]), Holder::Struct { map }]
    };
    for holder in holders(0.1) {
        assert_eq!(Json::new(&holder).unwrap().as_str(), serde_json::to_string(&holder).unwrap());
    }
    for holder in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].into_iter().flat_map(holders) {
        assert_eq!(Json::new(&holder).unwrap_err().to_string(), "JSON cannot hold NaN or infinity");
    }
}

#[cfg(feature = "serde")]
#[test]
fn numbers_keep_their_value_and_order() {
    use a2a_forge::{Integer, Number};
    let ascending = [
        "-1e400",
        "-9223372036854775809",
        "-1.5",
        "-1e-400",
        "0",
        "1e-400",
        "0.1",
        "0.10000000000000000001",
        "1",
        "9007199254740992",
        "9007199254740993.0",
        "1e30",
        "1e400",
    ];
    let numbers = ascending.map(|text| text.parse::<Number>().unwrap());
    assert!(numbers.is_sorted_by(|left, right| left < right));
    for number in &numbers {
        let text = serde_json::to_string(number).unwrap();
        assert_eq!(&serde_json::from_str::<Number>(&text).unwrap(), number);
    }
    let mut rng = fastrand::Rng::with_seed(13);
    for _ in 0..2_000 {
        let (integer, zero_count) = (rng.i128(..) >> rng.u8(..127), rng.usize(1..5));
        let scaled = format!("{integer}.{}e0", "0".repeat(zero_count));
        assert_eq!(scaled.parse::<Integer>().unwrap().as_i128(), Some(integer), "{scaled}");
        let double = (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-300..300));
        assert_eq!(format!("{double:e}").parse::<Number>().unwrap(), double);
    }
    for text in ["", " 1", "01", "1.", "NaN", "\"1\"", "0.5"] {
        assert_eq!(text.parse::<Integer>().unwrap_err().to_string(), "expected a JSON integer");
    }
}
