//! Our server against the peers, at the same work.

use std::time::{Duration, Instant};

use a2a_forge_runtime::Binding::{Grpc, HttpJson, JsonRpc};

use crate::Result;
use crate::load::{Load, SMALL, Work};
use crate::process::{FORGE, OFFICIAL, PROTOCOL, Process};
use crate::store::Kind;

pub const ROUNDS: usize = 6;
pub const BURST: Work = Work::Stream { pace: "burst", chunks: 100 };
const PACED: Work = Work::Stream { pace: "paced", chunks: 100 };
/// One peer keeps 10,000 tasks, and the other has no bound.
const PEERS_FILLING: usize = 12_000;

/// What one request took, or one chunk of a stream.
#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu_microseconds: f64,
    pub per_second: f64,
}

pub async fn speed(filter: &str) -> Result<()> {
    // The last number is of the tasks that fill our store until its memory is flat.
    let works = [
        ("unary", SMALL, 8000, 200_000),
        ("16 KB unary", Work::Unary(16_000), 1000, 20_000),
        ("chunk in a burst", BURST, 64, 0),
        ("chunk, paced", PACED, 64, 0),
        ("chunk, 5 ms apart", Work::Stream { pace: "apart", chunks: 40 }, 32, 0),
    ];
    let start = |name| Process::start(name, Kind::Memory);
    let servers = [start(FORGE)?, start(OFFICIAL)?, start(PROTOCOL)?];
    println!("| CPU µs | {FORGE} | {OFFICIAL} | {PROTOCOL} | Against the faster peer |");
    println!("| --- | --: | --: | --: | --: |");
    for (name, work, requests, filling) in works {
        let load = |binding| Load::new(binding, work, requests);
        let rows = [JsonRpc, HttpJson, Grpc].map(|it| (format!("{it} {name}"), load(it)));
        let shared = Load { is_multiplexed: true, ..load(Grpc) };
        let rows = rows.into_iter().chain([(format!("{Grpc} {name}, one connection"), shared)]);
        let rows = Vec::from_iter(rows.filter(|(name, _)| name.contains(filter)));
        if rows.is_empty() {
            continue;
        }
        // A server that has run for a while evicts, and uses its memory again.
        for server in &servers {
            let tasks = if server.name == FORGE { filling } else { filling.min(PEERS_FILLING) };
            Load::new(JsonRpc, work, tasks).run(server).await?;
        }
        for (name, load) in rows {
            println!("| {name} | {} |", cpu_cells(&take_turns(&servers, load).await?));
        }
    }
    Ok(())
}

pub async fn databases(filter: &str) -> Result<()> {
    println!(
        "| CPU µs | {FORGE} | {PROTOCOL} | Against the peer | Ours a second | The peer's a second |"
    );
    println!("| --- | --: | --: | --: | --: | --: |");
    for store in [Kind::Sqlite, Kind::Postgres] {
        let works = [
            ("unary", SMALL, 600),
            ("chunk in a burst", BURST, 16),
            ("chunk, paced", PACED, 16),
            ("GetTask", Work::Get, 2000),
        ];
        let rows = works.map(|(name, work, requests)| {
            (format!("{} {name}", store.name()), Load::new(JsonRpc, work, requests))
        });
        let rows = Vec::from_iter(rows.into_iter().filter(|(name, _)| name.contains(filter)));
        if rows.is_empty() {
            continue;
        }
        let servers = [Process::start(FORGE, store)?, Process::start(PROTOCOL, store)?];
        for server in &servers {
            Load::new(JsonRpc, SMALL, 2000).run(server).await?;
        }
        for (name, load) in rows {
            let costs = take_turns(&servers, load).await?;
            let rates = costs.iter().map(|cost| cell(cost.map(|it| it.per_second), 0));
            println!("| {name} | {} | {} |", cpu_cells(&costs), Vec::from_iter(rates).join(" | "));
        }
    }
    Ok(())
}

/// The servers take turns, so that a busy moment of the machine falls on all alike. Each is charged
/// for the whole time, and so also for what it does now and then, such as a checkpoint.
pub async fn take_turns(servers: &[Process], load: Load) -> Result<Vec<Option<Cost>>> {
    let before = servers.iter().map(Process::cpu).collect::<Result<Vec<_>>>()?;
    let mut times = vec![Some(Duration::ZERO); servers.len()];
    for round in 0..ROUNDS {
        for at in (0..servers.len()).map(|at| (at + round) % servers.len()) {
            let (Some(time), began) = (times[at], Instant::now()) else { continue };
            let done = load.run(&servers[at]).await;
            let done = done.map_err(|error| eprintln!("{} fails: {error}", servers[at].name));
            times[at] = done.ok().map(|()| time + began.elapsed());
        }
    }
    let (units, mut costs) = ((ROUNDS * load.units()) as f64, Vec::new());
    for ((server, before), time) in servers.iter().zip(before).zip(times) {
        let cpu = server.cpu_at_rest().await?.saturating_sub(before);
        costs.push(time.map(|time| Cost {
            cpu_microseconds: cpu.as_secs_f64() * 1e6 / units,
            per_second: units / time.as_secs_f64(),
        }));
    }
    Ok(costs)
}

/// Each server's CPU time, and then the least of the others' over the first one's.
pub fn cpu_cells(costs: &[Option<Cost>]) -> String {
    let times = Vec::from_iter(costs.iter().map(|cost| cost.map(|it| it.cpu_microseconds)));
    let other = times[1..].iter().flatten().copied().reduce(f64::min);
    let ratio = other.zip(times[0]).map(|(other, first)| other / first);
    let cells = times.iter().map(|&time| cell(time, 1)).chain([cell(ratio, 2)]);
    Vec::from_iter(cells).join(" | ")
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or("fails".into(), |value| format!("{value:.decimals$}"))
}
