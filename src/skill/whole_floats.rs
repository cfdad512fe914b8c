//! Protobuf has one type of number, so a caller that uses it sends `4.0` for `4`.

use crate::wire::json::numbers;

/// From here on, a float may be another integer that was rounded on its way.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// `json` with each whole float written as an integer, and nothing else changed.
///
/// This works on the text because serde buffers tagged and flattened types, out of the reach of a
/// lenient deserializer, and because a `Value` would hide repeated keys.
pub(super) fn as_integers(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let mut copied = 0;
    // From a fault on, the text stays as it is, for its reader to refuse.
    for at in numbers(json).map_while(Result::ok) {
        if let Some(whole) = json[at.clone()].parse().ok().and_then(as_integer) {
            out.extend([&json[copied..at.start], itoa::Buffer::new().format(whole)]);
            copied = at.end;
        }
    }
    out + &json[copied..]
}

fn as_integer(number: f64) -> Option<i64> {
    // Zero keeps its sign, which a float field would otherwise lose.
    let is_minus_zero = number == 0.0 && number.is_sign_negative();
    (number.fract() == 0.0 && number.abs() < EXACT_BELOW && !is_minus_zero).then_some(number as i64)
}
