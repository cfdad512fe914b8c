//! Random messages, made from descriptors alone.

use fastrand::Rng;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, Value};

const DEEPEST: usize = 7;

pub fn message(descriptor: &MessageDescriptor, rng: &mut Rng) -> DynamicMessage {
    nested(descriptor, rng, 0)
}

fn nested(descriptor: &MessageDescriptor, rng: &mut Rng, depth: usize) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    let nanos =
        rng.i32(0..1_000_000_000) / rng.choice([1, 1000, 1_000_000, 1_000_000_000]).unwrap();
    let nanos = nanos * 10_i32.pow(rng.u32(..=9 - nanos.max(1).ilog10() - 1));
    let mut set = |name: &str, value| message.set_field_by_name(name, value);
    match descriptor.full_name() {
        "google.protobuf.Timestamp" => {
            set("seconds", Value::I64(rng.i64(-62_135_596_800..=253_402_300_799)));
            set("nanos", Value::I32(nanos));
        }
        "google.protobuf.Duration" => {
            let sign = rng.choice([1, -1]).unwrap();
            set(
                "seconds",
                Value::I64(i64::from(sign) * (rng.i64(0..=315_576_000_000) >> rng.u8(..45))),
            );
            set("nanos", Value::I32(sign * nanos));
        }
        "google.protobuf.Value" => {
            let member =
                descriptor.get_field(rng.u32(1..=if depth < DEEPEST { 6 } else { 4 })).unwrap();
            let value = match member.kind() {
                Kind::Enum(_) => Value::EnumNumber(0),
                Kind::Double => {
                    Value::F64(Some(double(rng)).filter(|number| number.is_finite()).unwrap_or(4.0))
                }
                kind => single(&kind, rng, depth),
            };
            set(member.name(), value);
        }
        _ => {
            for field in descriptor.fields() {
                // Sparser further down, which keeps recursive messages finite.
                if rng.usize(..DEEPEST + 1) > depth {
                    set(field.name(), any(&field, rng, depth));
                }
            }
        }
    }
    message
}

fn any(field: &FieldDescriptor, rng: &mut Rng, depth: usize) -> Value {
    let count = rng.usize(..3);
    match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            let (key, value) =
                (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
            let entry = |_| -> (MapKey, _) {
                (single(&key, rng, depth).into_map_key().unwrap(), single(&value, rng, depth))
            };
            Value::Map((0..count).map(entry).collect())
        }
        kind if field.is_list() => {
            Value::List((0..count).map(|_| single(&kind, rng, depth)).collect())
        }
        kind => single(&kind, rng, depth),
    }
}

fn single(kind: &Kind, rng: &mut Rng, depth: usize) -> Value {
    let bits = rng
        .choice([0, 1, u64::MAX, 1 << 31, 1 << 63, rng.clone().u64(..), rng.clone().u64(..300)])
        .unwrap();
    match kind {
        Kind::Double => Value::F64(double(rng)),
        Kind::Float => Value::F32(double(rng) as f32 + 0.0),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(bits as i32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(bits as i64),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(bits as u32),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(bits),
        Kind::Bool => Value::Bool(rng.bool()),
        Kind::String => Value::String(text(rng)),
        Kind::Bytes => {
            Value::Bytes((0..rng.usize(..70)).map(|_| rng.u8(..)).collect::<Vec<_>>().into())
        }
        Kind::Enum(_) => Value::EnumNumber(rng.i32(-2..10)),
        Kind::Message(descriptor) => Value::Message(nested(descriptor, rng, depth + 1)),
    }
}

fn double(rng: &mut Rng) -> f64 {
    let any = f64::from_bits(rng.u64(..));
    let whole = f64::from(rng.i32(..));
    rng.choice([0.0, 0.1, 1e21, f64::NEG_INFINITY, if any.is_nan() { 1.0 } else { any }, whole])
        .unwrap()
}

fn text(rng: &mut Rng) -> String {
    let len = rng.choice([0, 1, 7, 16, 41, 150]).unwrap();
    let is_plain = rng.bool();
    let mut letter = || match rng.u8(..8) {
        0 if !is_plain => {
            rng.choice(['"', '\\', '\n', '\0', '\u{7f}', '/', ' ', ',', '{', ']']).unwrap()
        }
        1 if !is_plain => rng.char(..),
        _ => rng.alphanumeric(),
    };
    (0..len).map(|_| letter()).collect()
}
