//! Our codecs against the peers'. Every figure is a speed ratio: above 1, we are faster.
//!
//! `cargo run --release --bin codec [FOLDER...]`, where each folder holds `Type.shape.json` files.
//! With no folder it uses documents of its own.

use std::hint::black_box;
use std::path::PathBuf;

use a2a_forge::{Document, v1};
use a2a_forge_bench::documents::{self, Shape};
use a2a_forge_bench::race::{Runner, geometric_mean, race};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const COLUMNS: [&str; 8] = [
    "from_json",
    "to_json",
    "from_json, sonic-rs",
    "to_json, sonic-rs",
    "serde read",
    "serde write",
    "protobuf read",
    "protobuf write",
];

/// Reading every document of a shape, and writing every one.
struct Codec<'a> {
    read: Runner<'a>,
    write: Runner<'a>,
}

fn codec<'a, T: 'a>(
    inputs: &'a [Vec<u8>],
    read: impl Fn(&[u8]) -> T + 'a,
    write: impl Fn(&T) -> Vec<u8> + 'a,
) -> Codec<'a> {
    let values: Vec<T> = inputs.iter().map(|input| read(input)).collect();
    Codec {
        read: Box::new(move || {
            inputs.iter().for_each(|input| drop(black_box(read(black_box(input)))))
        }),
        write: Box::new(move || {
            values.iter().for_each(|value| drop(black_box(write(black_box(value)))))
        }),
    }
}

fn with_serde_json<'a, T: Serialize + DeserializeOwned + 'a>(inputs: &'a [Vec<u8>]) -> Codec<'a> {
    codec(
        inputs,
        |json| serde_json::from_slice::<T>(json).unwrap(),
        |value| serde_json::to_vec(value).unwrap(),
    )
}

fn with_sonic<'a, T: Serialize + DeserializeOwned + 'a>(inputs: &'a [Vec<u8>]) -> Codec<'a> {
    codec(
        inputs,
        |json| sonic_rs::from_slice::<T>(json).unwrap(),
        |value| sonic_rs::to_vec(value).unwrap(),
    )
}

fn with_prost<'a, T: prost::Message + Default + 'a>(inputs: &'a [Vec<u8>]) -> Codec<'a> {
    codec(inputs, |bytes| T::decode(bytes).unwrap(), T::encode_to_vec)
}

/// How much faster `ours` reads and writes than the best of `peers` at each.
fn compare<const N: usize>(ours: Codec<'_>, peers: [Codec<'_>; N]) -> [f64; 2] {
    let (reads, writes) =
        [ours].into_iter().chain(peers).map(|codec| (codec.read, codec.write)).unzip();
    [reads, writes].map(|runners: Vec<_>| speed_up(&runners))
}

fn speed_up(ours_then_peers: &[Runner<'_>]) -> f64 {
    let seconds = race(ours_then_peers);
    seconds[1..].iter().copied().fold(f64::INFINITY, f64::min) / seconds[0]
}

macro_rules! ratios {
    ($json:expr, $name:ident, $protocol_types_name:ident) => {{
        type Fastest = a2a_protocol_types::$protocol_types_name;
        let json = $json;
        let read = |json: &[u8]| v1::$name::from_json(json).unwrap();
        let ours = || codec(json, read, Document::to_json);
        let protobuf: Vec<_> =
            json.iter().map(|json| prost::Message::encode_to_vec(&read(json))).collect();
        [
            compare(
                ours(),
                [
                    with_serde_json::<Fastest>(json),
                    with_serde_json::<a2a::$name>(json),
                    with_serde_json::<a2a_pb::protojson::$name>(json),
                    with_serde_json::<a2a_types::$name>(json),
                ],
            ),
            compare(ours(), [with_sonic::<Fastest>(json)]),
            compare(with_serde_json::<v1::$name>(json), [with_serde_json::<a2a::$name>(json)]),
            compare(
                with_prost::<v1::$name>(&protobuf),
                [with_prost::<a2a_pb::proto::$name>(&protobuf)],
            ),
        ]
        .concat()
    }};
}

fn measure(shape: &Shape) -> Vec<f64> {
    let json = &shape.documents;
    match shape.name.split('.').next().unwrap_or_default() {
        "SendMessageRequest" => ratios!(json, SendMessageRequest, MessageSendParams),
        "StreamResponse" => ratios!(json, StreamResponse, StreamResponse),
        "Task" => ratios!(json, Task, Task),
        "AgentCard" => ratios!(json, AgentCard, AgentCard),
        "ListTasksResponse" => ratios!(json, ListTasksResponse, TaskListResponse),
        other => panic!("no benchmark for the type {other}"),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "reading it is the work")]
struct Order {
    order_id: String,
    items: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "reading it is the work")]
struct Item {
    title: String,
    quantity: u32,
    unit_price: f64,
    in_stock: bool,
    tags: Vec<String>,
}

/// Keeping `data` as text defers work, so this also reads the data part into a struct.
fn typed_data(json: &[Vec<u8>]) -> f64 {
    let ours = |json: &[u8]| {
        let message = v1::SendMessageRequest::from_json(json).unwrap().message.unwrap();
        message.data().unwrap().parse::<Order>().unwrap()
    };
    let peer = |json: &[u8]| {
        let request: a2a_protocol_types::MessageSendParams = serde_json::from_slice(json).unwrap();
        let data = request.message.parts.into_iter().find_map(|part| match part.content {
            a2a_protocol_types::PartContent::Data(data) => Some(data),
            _ => None,
        });
        serde_json::from_value::<Order>(data.unwrap()).unwrap()
    };
    speed_up(&[codec(json, ours, |_| Vec::new()).read, codec(json, peer, |_| Vec::new()).read])
}

fn main() -> std::io::Result<()> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let shapes = if folders.is_empty() {
        documents::built_in(1)
    } else {
        documents::from_folders(&folders)?
    };
    let cells =
        |ratios: &[f64]| ratios.iter().map(|ratio| format!(" {ratio:.2} |")).collect::<String>();

    println!("| Shape | Bytes | {} |", COLUMNS.join(" | "));
    println!("| --- |{}", " --: |".repeat(COLUMNS.len() + 1));
    let mut columns = vec![Vec::new(); COLUMNS.len()];
    for shape in &shapes {
        let ratios = measure(shape);
        println!("| {} | {} |{}", shape.name, shape.documents[0].len(), cells(&ratios));
        columns.iter_mut().zip(ratios).for_each(|(column, ratio)| column.push(ratio));
    }
    let means: Vec<f64> = columns.iter().map(|column| geometric_mean(column)).collect();
    println!("| Geometric mean | |{}", cells(&means));

    for shape in shapes.iter().filter(|shape| shape.name == "SendMessageRequest.data") {
        let ratio = typed_data(&shape.documents);
        println!("| {}, and its data part into a struct | | {ratio:.2} |", shape.name);
    }
    Ok(())
}
