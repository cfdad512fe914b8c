//! Typed calls: the cost of validation alone, and of a whole call against the official server.

use std::hint::black_box;

use a2a_forge::skill::{Format, FromParts};
use a2a_forge::v1::Message;
use a2a_forge::{Json, Skill};
use a2a_forge_runtime::Binding::{Grpc, HttpJson, JsonRpc};
use script::order::{Order, OrderLine};

use crate::Result;
use crate::compare::{cpu_cells, take_turns};
use crate::load::{Load, Work};
use crate::process::{FORGE, OFFICIAL, Process};
use crate::race::{Runner, race};
use crate::store::Kind;

/// The number of different orders of each size.
const ORDER_COUNT: u64 = 8;

/// Prices an order.
#[derive(Skill)]
#[skill(tags = ["benchmark"], input = Order)]
struct Price;

fn build_orders(line_count: usize) -> Result<Vec<Json>> {
    let mut rng = fastrand::Rng::with_seed(line_count as u64);
    let mut build_line = |_| OrderLine {
        sku: format!("SKU-{}", rng.u32(..1_000_000)),
        description: format!("Schraube M{}, verzinkt, für Müller AG", rng.u8(2..30)),
        quantity: rng.u32(1..500),
        unit_cents: rng.u32(1..100_000),
        discount: rng.bool().then(|| f64::from(rng.u8(1..50)) / 100.0),
    };
    let orders = (0..ORDER_COUNT).map(|index| Order {
        customer: format!("buyer{index}@example.com"),
        currency: "EUR".into(),
        lines: (0..line_count).map(&mut build_line).collect(),
    });
    orders.map(|order| Ok(Json::new(&order)?)).collect()
}

pub fn measure_validation() -> Result<()> {
    let schema = Price::input_schema().ok_or("no schema")?.compile().map_err(Clone::clone)?;
    println!(
        "| Order lines | Bytes | serde alone | Validation alone | `read_input` | MB/s validated |"
    );
    println!("| --: | --: | --: | --: | --: | --: |");
    for line_count in [3, 100, 1000, 10_000] {
        let orders = build_orders(line_count)?;
        let messages: Vec<_> = orders.iter().cloned().map(Message::user).collect();
        let read_unvalidated = |message: &Message| Order::from_parts(&message.parts, Format::Parts);
        let runners: [Runner<'_>; 3] = [
            Box::new(|| {
                assert!(messages.iter().all(|message| black_box(read_unvalidated(message)).is_ok()))
            }),
            Box::new(|| {
                assert!(orders.iter().all(|order| schema.validate(order.as_str()).is_ok()))
            }),
            Box::new(|| {
                assert!(
                    messages.iter().all(|message| black_box(Price::read_input(message)).is_ok())
                )
            }),
        ];
        let micros: Vec<_> =
            race(&runners).iter().map(|time| time * 1e6 / orders.len() as f64).collect();
        let bytes = orders.iter().map(|order| order.as_str().len()).sum::<usize>() / orders.len();
        let rate = bytes as f64 / micros[1];
        println!(
            "| {line_count} | {bytes} | {:.1} | {:.1} | {:.1} | {rate:.0} |",
            micros[0], micros[1], micros[2]
        );
    }
    Ok(())
}

pub async fn compare_typed_calls(filter: &str) -> Result<()> {
    println!("| CPU µs | {FORGE}, validated | {OFFICIAL}, not validated | Against the peer |");
    println!("| --- | --: | --: | --: |");
    // The last number is of the tasks that fill our store until its memory is flat.
    for (line_count, request_count, warmup_count) in
        [(3, 3000, 100_000), (100, 300, 16_000), (1000, 32, 1600)]
    {
        let work = Work::Typed(build_orders(line_count)?.leak());
        let rows = [JsonRpc, HttpJson, Grpc]
            .map(|binding| (format!("{binding}, {line_count} order lines"), binding));
        let rows: Vec<_> = rows.into_iter().filter(|(name, _)| name.contains(filter)).collect();
        if rows.is_empty() {
            continue;
        }
        let servers =
            [Process::start(FORGE, Kind::Memory)?, Process::start(OFFICIAL, Kind::Memory)?];
        Load::new(JsonRpc, work, warmup_count).run(&servers[0]).await?;
        // The official store has no bound, so its memory never becomes flat.
        Load::new(JsonRpc, work, request_count).run(&servers[1]).await?;
        for (name, binding) in rows {
            let costs = take_turns(&servers, Load::new(binding, work, request_count)).await?;
            println!("| {name} | {} |", cpu_cells(&costs));
        }
    }
    Ok(())
}
