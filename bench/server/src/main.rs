//! Compares A2A servers by the CPU time and memory that their processes use. It needs Linux and,
//! for the rows of PostgreSQL, that server's programs.

mod clients;
mod compare;
mod growth;
mod load;
mod process;
#[path = "../../src/race.rs"]
#[expect(dead_code, reason = "the codec benchmarks use the rest")]
mod race;
mod store;
mod typed;

use script::Result;

const USAGE: &str =
    "Name a table. With FILTER, only the rows whose name holds it are measured, as in
`speed GRPC` or `databases SQLite`.
  speed [FILTER]       against the peers, with memory stores
  typed [FILTER]       a validated typed call, against the official server
  validation           the cost of validating one payload
  databases [FILTER]   against the peer that has SQLite and PostgreSQL stores
  clients [FILTER]     our client against the official one
  memory               our memory store's size, up to a million tasks
  tasks [FILTER]       our reads with a million stored tasks, on each store
  chunks [FILTER]      our cost of a task with 100,000 chunks, on each store";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (table, filter) = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [table] => (table, ""),
        [table, filter] => (table, filter),
        _ => ("", ""),
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match table {
            "speed" => compare::speed(filter).await,
            "typed" => typed::compare_typed_calls(filter).await,
            "validation" => typed::measure_validation(),
            "databases" => compare::databases(filter).await,
            "clients" => clients::speed(filter).await,
            "memory" => growth::memory().await,
            "tasks" => growth::tasks(filter).await,
            "chunks" => growth::chunks(filter).await,
            _ => {
                eprintln!("{USAGE}");
                std::process::exit(2)
            }
        }
    })
}
