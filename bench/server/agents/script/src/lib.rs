//! One agent, written for each server, with that server's own stores and default settings.
//!
//! It makes a task and echoes the text as an artifact. To the text `burst N`, `paced N` or
//! `apart N` it sends N chunks instead: all at once, with a return to the scheduler between, or with
//! 5 ms between. To a data part with an order, it responds with the receipt.

pub mod order;

use std::net::SocketAddr;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const CHUNK: &str = "a few more words, ";
pub const LOOPBACK: &str = "127.0.0.1:0";

/// Serves on one worker thread until the input closes. `start` gets the store that the first
/// argument names, and gives the HTTP and gRPC addresses, which are printed.
pub fn serve(start: impl AsyncFnOnce(&str) -> Result<[SocketAddr; 2]>) -> Result<()> {
    let store = std::env::args().nth(1).ok_or("name a store")?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let [http, grpc] = runtime.block_on(start(&store))?;
    println!("{http} {grpc}");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Stream {
    pace: Pace,
    pub chunks: usize,
}

#[derive(Clone, Copy)]
enum Pace {
    Burst,
    Paced,
    Apart,
}

impl Stream {
    pub fn asked_by(text: &str) -> Option<Self> {
        let (pace, chunks) = match text.split_once(' ')? {
            ("burst", chunks) => (Pace::Burst, chunks),
            ("paced", chunks) => (Pace::Paced, chunks),
            ("apart", chunks) => (Pace::Apart, chunks),
            _ => return None,
        };
        Some(Self { pace, chunks: chunks.parse().ok()? })
    }

    pub async fn pause(self) {
        match self.pace {
            Pace::Burst => {}
            Pace::Paced => tokio::task::yield_now().await,
            Pace::Apart => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}
