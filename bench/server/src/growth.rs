//! How costs grow with the number of tasks, and with the size of one.

use a2a_forge_runtime::Binding::JsonRpc;

use crate::Result;
use crate::compare::{cpu_cells, take_turns};
use crate::load::{Load, SMALL, Work};
use crate::process::{FORGE, Process};
use crate::store::Kind;

fn stores(filter: &str) -> impl Iterator<Item = Kind> {
    let all = [Kind::Unbounded, Kind::Sqlite, Kind::Postgres];
    all.into_iter().filter(move |store| store.name().contains(filter))
}

pub async fn memory() -> Result<()> {
    println!("| Tasks so far | Resident MiB |\n| --: | --: |");
    let (server, mut done) = (Process::start(FORGE, Kind::Memory)?, 0);
    for tasks in [10_000, 100_000, 250_000, 1_000_000] {
        Load::new(JsonRpc, SMALL, tasks - done).run(&server).await?;
        println!("| {tasks} | {} |", server.resident_mib()?);
        done = tasks;
    }
    Ok(())
}

pub async fn tasks(filter: &str) -> Result<()> {
    println!("| CPU µs | 10,000 tasks | 1,000,000 tasks | Growth |\n| --- | --: | --: | --: |");
    for store in stores(filter) {
        let servers = [Process::start(FORGE, store)?, Process::start(FORGE, store)?];
        for (server, tasks) in servers.iter().zip([10_000, 1_000_000]) {
            Load { callers: 256, ..Load::new(JsonRpc, SMALL, tasks) }.run(server).await?;
            server.store.settle().await?;
        }
        servers.iter().try_for_each(|server| server.store.warm())?;
        for (name, work, requests) in [("GetTask", Work::Get, 5000), ("ListTasks", Work::List, 500)]
        {
            let costs = take_turns(&servers, Load::new(JsonRpc, work, requests)).await?;
            println!("| {} {name} | {} |", store.name(), cpu_cells(&costs));
        }
    }
    Ok(())
}

pub async fn chunks(filter: &str) -> Result<()> {
    const TASKS: usize = 4;
    println!("| CPU µs a chunk | 10,000 chunks | 100,000 chunks | Growth |");
    println!("| --- | --: | --: | --: |");
    for store in stores(filter) {
        let mut rows = ["in a burst", "paced", "read back"].map(|name| (name, Vec::new()));
        for chunks in [10_000, 100_000] {
            let server = Process::start(FORGE, store)?;
            let stream = |pace| Work::Stream { pace, chunks };
            let works = [stream("burst"), stream("paced"), Work::GetChunks(chunks)];
            for (work, (_, times)) in works.into_iter().zip(&mut rows) {
                let load = Load { callers: 1, ..Load::new(JsonRpc, work, TASKS) };
                let before = server.cpu_at_rest().await?;
                load.run(&server).await?;
                let cpu = server.cpu_at_rest().await?.saturating_sub(before);
                times.push(cpu.as_secs_f64() * 1e6 / load.units() as f64);
            }
        }
        for (name, times) in rows {
            let (few, many) = (times[0], times[1]);
            println!("| {} {name} | {few:.2} | {many:.2} | {:.2} |", store.name(), many / few);
        }
    }
    Ok(())
}
