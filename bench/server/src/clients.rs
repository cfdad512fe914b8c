//! Our client against the official one. Both call our server, and the time is that of this thread.

use a2a_client::jsonrpc::JsonRpcTransport;
use a2a_client::rest::RestTransport;
use a2a_client::{A2AClient, Transport};
use a2a_forge::v1::Message;
use a2a_forge_runtime::Binding::{Grpc, HttpJson, JsonRpc};
use a2a_forge_runtime::{Binding, Client};
use futures_util::future::try_join_all;
use futures_util::{Stream, TryStreamExt};
use nix::time::ClockId;

use crate::Result;
use crate::compare::{BURST, ROUNDS};
use crate::load::{Load, SMALL, Work};
use crate::process::{FORGE, Process};
use crate::store::Kind;

enum Caller {
    Forge(Client),
    Official(A2AClient<Box<dyn Transport>>),
}

pub async fn speed(filter: &str) -> Result<()> {
    let server = Process::start(FORGE, Kind::Memory)?;
    println!("| CPU µs | {FORGE} | a2a-client-lf | Against the peer |\n| --- | --: | --: | --: |");
    for (name, work, requests) in
        [("unary", SMALL, 1600), ("16 KB unary", Work::Unary(16_000), 320), ("chunk", BURST, 64)]
    {
        for binding in [JsonRpc, HttpJson, Grpc] {
            let (name, load) = (format!("{binding} {name}"), Load::new(binding, work, requests));
            if name.contains(filter) {
                let callers = Caller::both(&format!("http://{}", server.http), binding).await?;
                let mut times = [0.0; 2];
                for at in (0..ROUNDS).flat_map(|round| [round % 2, 1 - round % 2]) {
                    times[at] += callers[at].microseconds(load).await? / ROUNDS as f64;
                }
                let [ours, peer] = times;
                println!("| {name} | {ours:.1} | {peer:.1} | {:.2} |", peer / ours);
            }
        }
    }
    Ok(())
}

impl Caller {
    async fn both(url: &str, binding: Binding) -> Result<[Self; 2]> {
        let http = a2a_client::default_reqwest_client(None)?;
        let transport: Box<dyn Transport> = match binding {
            JsonRpc => Box::new(JsonRpcTransport::new(http, url.into())),
            Grpc => Box::new(a2a_grpc::GrpcTransport::connect(url).await?),
            _ => Box::new(RestTransport::new(http, url.into())),
        };
        let ours = Client::builder(url).binding(binding).connect().await?;
        Ok([Self::Forge(ours), Self::Official(A2AClient::new(transport))])
    }

    async fn microseconds(&self, load: Load) -> Result<f64> {
        let before = ClockId::CLOCK_THREAD_CPUTIME_ID.now()?;
        try_join_all((0..load.callers).map(async |_| -> Result<()> {
            for _ in 0..load.requests / load.callers {
                self.call(load.work).await?;
            }
            Ok(())
        }))
        .await?;
        let time = std::time::Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now()? - before);
        Ok(time.as_secs_f64() * 1e6 / load.units() as f64)
    }

    async fn call(&self, work: Work) -> Result<()> {
        let text = work.text();
        match (self, work) {
            (Self::Forge(client), Work::Stream { chunks, .. }) => {
                read_all(client.stream(Message::user(text)).await?, chunks).await
            }
            (Self::Official(client), Work::Stream { chunks, .. }) => {
                read_all(client.send_streaming_message(&official(text)).await?, chunks).await
            }
            (Self::Forge(client), _) => Ok(client.send(Message::user(text)).await.map(drop)?),
            (Self::Official(client), _) => {
                Ok(client.send_message(&official(text)).await.map(drop)?)
            }
        }
    }
}

fn official(text: String) -> a2a::SendMessageRequest {
    let message = a2a::Message::new(a2a::Role::User, vec![a2a::Part::text(text)]);
    a2a::SendMessageRequest { message, configuration: None, metadata: None, tenant: None }
}

async fn read_all<T, E: std::error::Error + 'static>(
    events: impl Stream<Item = std::result::Result<T, E>>,
    chunks: usize,
) -> Result<()> {
    let count = events.try_fold(0, async |count, _| Ok(count + 1)).await?;
    // The task comes first, and its last status last.
    if count == chunks + 2 { Ok(()) } else { Err(format!("a stream had {count} events").into()) }
}
