//! Servers in processes of their own, which are killed or lose their database.
//!
//! This program is also that server, when its first argument is `serve`.

mod agent;
mod kills;
mod outages;
mod process;

use std::time::Duration;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [verb, store, runs] = &arguments[..]
        && verb == "serve"
    {
        return block_on(agent::serve(store, runs.into()));
    }
    // The ignored ones need the programs of PostgreSQL, to start a database of their own.
    let trials = vec![
        trial("fifty_kills_on_sqlite", kills::on_sqlite),
        trial("fifty_kills_on_postgres", kills::on_postgres).with_ignored_flag(true),
        trial("a_full_disk_is_outwaited", outages::full_disk)
            .with_ignored_flag(!cfg!(target_os = "linux")),
        trial("three_replicas_outlive_an_owner_and_postgres", outages::replicas)
            .with_ignored_flag(true),
        trial("a_replica_that_was_taken_for_dead_is_fenced_off", outages::fencing)
            .with_ignored_flag(!cfg!(unix)),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial<F: Future<Output = ()>>(name: &str, test: impl FnOnce() -> F + Send + 'static) -> Trial {
    Trial::test(name, || {
        Ok(block_on(async { tokio::time::timeout(Duration::from_secs(240), test()).await })?)
    })
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(future)
}
