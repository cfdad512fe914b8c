use std::net::SocketAddr;

use a2a_forge::{Agent, Skill};
use a2a_forge_runtime::server::{MemoryStore, Store};
use a2a_forge_runtime::{Binding, Handler, Server, Stop, TaskContext};
use script::order::{Order, Receipt, price_order};
use script::{CHUNK, LOOPBACK, Stream};

/// Echoes text.
#[derive(Skill)]
#[skill(tags = ["benchmark"])]
struct Echo;

impl Handler for Echo {
    async fn run(&self, text: String, task: &TaskContext) -> Result<String, Stop> {
        let Some(stream) = Stream::asked_by(&text) else { return Ok(text) };
        let mut chunks = task.chunks("");
        for _ in 1..stream.chunks {
            stream.pause().await;
            chunks.send(CHUNK).await?;
        }
        stream.pause().await;
        chunks.finish(CHUNK).await?;
        Ok(String::new())
    }
}

/// Prices an order.
#[derive(Skill)]
#[skill(tags = ["benchmark"], input = Order, output = Receipt)]
struct Price;

impl Handler for Price {
    async fn run(&self, order: Order, _: &TaskContext) -> Result<Receipt, Stop> {
        Ok(price_order(order))
    }
}

/// Serves the benchmarks.
#[derive(Agent)]
struct Benchmark(#[agent(default)] Echo, Price);

fn main() -> script::Result<()> {
    script::serve(start)
}

async fn start(store: &str) -> script::Result<[SocketAddr; 2]> {
    let store = match store {
        "unbounded" => MemoryStore::new().max_tasks(usize::MAX).max_bytes(usize::MAX).into(),
        location => Store::open(location).await?,
    };
    let server = Server::new(Benchmark(Echo, Price)).bindings(Binding::AVAILABLE.iter().copied());
    let server = server.store(store).bind(LOOPBACK).await?;
    let address = server.address();
    tokio::spawn(server.run());
    Ok([address; 2])
}
