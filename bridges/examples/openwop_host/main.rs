//! A small OpenWOP host to try the gateway on. It keeps its runs in memory.
//!
//! ```sh
//! cargo run -p a2a-forge-bridges --example openwop_host -- [MAJOR] [PORT]
//! ```
//!
//! It prints its URL. Any key of the form `key-TENANT` is valid. `host/workflows.rs` has the workflows.

#[allow(dead_code, reason = "the tests use the rest")]
mod host;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let major = arguments.next().map_or(Ok(2), |it| it.parse());
    let port = arguments.next().map_or(Ok(0), |it| it.parse());
    let (Ok(major @ 1..=2), Ok(port)) = (major, port) else {
        eprintln!("Usage: openwop_host [1|2] [PORT]\n\nKeys are key-TENANT. The workflows:");
        host::WORKFLOWS.iter().for_each(|(id, what)| eprintln!("  {id:12}{what}"));
        std::process::exit(2);
    };
    let host = host::Host::start(major, port)?;
    println!("{}", host.url);
    loop {
        std::thread::park();
    }
}
