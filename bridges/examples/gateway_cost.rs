//! What the gateway adds to calling the test host directly, for `bench/run`. It needs Linux.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "openwop_host/host/mod.rs"]
mod host;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, fs};

use a2a_forge::v1::Message;
use a2a_forge_bridges::config::Secret;
use a2a_forge_bridges::gateway::{Config, Gateway};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::server::Store;
use futures_util::{StreamExt, TryStreamExt, stream};
use host::Host;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 2000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if let [_, store, host] = &Vec::from_iter(env::args())[..] {
        return serve(store, host).await;
    }
    let folder = tempfile::tempdir()?;
    let stores = |file| {
        let sqlite = format!("sqlite:{}", folder.path().join(file).display());
        [("Memory", "memory".to_owned()), ("SQLite", sqlite)]
    };
    println!("| Store | Work | Direct, µs | Through the gateway, µs | Its CPU, µs |");
    println!("| --- | --- | --: | --: | --: |");
    for (name, store) in stores("calls") {
        let bench = Bench::start(name, &store).await?;
        bench.requests().await?;
        bench.single_events().await?;
        for count in [10_000, 100_000] {
            bench.bursts(count).await?;
        }
    }
    println!("\n| Store | Waiting runs | Resident MiB | Streams to the host | CPU, % of a core |");
    println!("| --- | --: | --: | --: | --: |");
    for (name, store) in stores("waits") {
        Bench::start(name, &store).await?.waits().await?;
    }
    Ok(())
}

async fn serve(store: &str, host: &str) -> Result<()> {
    let config = Config::new(host, Secret::new("key-acme"), ["echo", "idle", "count", "approval"]);
    let gateway = Gateway::connect(config).await?;
    let server = gateway.server().store(Store::open(store).await?);
    let listening = gateway.mount(server.bind("127.0.0.1:0").await?);
    println!("{}", listening.url());
    Ok(listening.run().await?)
}

struct Bench {
    store: &'static str,
    gateway: Process,
    host: Host,
    client: Client,
    http: reqwest::Client,
}

impl Bench {
    async fn start(store: &'static str, location: &str) -> Result<Self> {
        let host = Host::start(2, 0)?;
        let (gateway, url) = Process::start(location, &host.url)?;
        let (client, http) =
            (Client::connect(url).await?, reqwest::Client::builder().no_proxy().build()?);
        Ok(Self { store, gateway, host, client, http })
    }

    fn report(&self, work: &str, times: [Duration; 3]) {
        let [direct, through, cpu] = times.map(|time| time.as_secs_f64() * 1e6);
        println!("| {} | {work} | {direct:.1} | {through:.1} | {cpu:.1} |", self.store);
    }

    /// Creates a run and opens its stream.
    async fn direct(&self, workflow: &str, text: &str) -> Result<(String, reqwest::Response)> {
        let send = |it: reqwest::RequestBuilder| {
            it.bearer_auth("key-acme").header("openwop-version", "2").send()
        };
        let body = json!({"workflowId": workflow, "inputs": {"prompt": text}}).to_string();
        let created = send(self.http.post(format!("{}/runs", self.host.url)).body(body)).await?;
        let created: Value = serde_json::from_slice(&created.bytes().await?)?;
        let [id, path] = ["runId", "eventsUrl"].map(|it| created[it].as_str().unwrap_or_default());
        let events = format!("{}{path}?streamMode=updates,messages", self.host.url);
        Ok((id.into(), send(self.http.get(events)).await?))
    }

    async fn requests(&self) -> Result<()> {
        let direct =
            median(async || Ok(self.direct("echo", "Hi.").await?.1.bytes().await?)).await?;
        let cpu = self.gateway.cpu()?;
        let through = median(async || Ok(self.client.send(to("echo", "Hi.")).await?)).await?;
        let cpu = (self.gateway.cpu()? - cpu) / ROUNDS as u32;
        self.report("A whole run", [direct, through, cpu]);
        Ok(())
    }

    async fn single_events(&self) -> Result<()> {
        let (id, mut frames) = self.direct("idle", "Go.").await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
        let run = self.host.run(&id);
        let direct = median(async || {
            run.chunk("word ", false);
            while !frames.chunk().await?.ok_or("no frame")?.windows(5).any(|it| it == b"word ") {}
            Ok(())
        });
        let direct = direct.await?;
        let mut events = self.client.stream(to("idle", "Go.")).await?;
        let first = serde_json::to_value(events.next().await.ok_or("no task")??)?;
        let run = self.host.run(first["task"]["id"].as_str().ok_or("no task")?);
        let cpu = self.gateway.cpu()?;
        let through = median(async || {
            run.chunk("word ", false);
            Ok(events.next().await.ok_or("no event")??)
        });
        let (through, cpu) = (through.await?, (self.gateway.cpu()? - cpu) / ROUNDS as u32);
        self.report("An event that follows the last at once", [direct, through, cpu]);
        run.complete(json!({}));
        Ok(())
    }

    async fn bursts(&self, count: u32) -> Result<()> {
        let start = Instant::now();
        self.direct("count", &count.to_string()).await?.1.bytes().await?;
        let (direct, start, cpu) = (start.elapsed() / count, Instant::now(), self.gateway.cpu()?);
        let events = self.client.stream(to("count", &count.to_string())).await?;
        assert_eq!(events.try_fold(0, async |seen, _| Ok(seen + 1)).await?, count + 2);
        let (through, cpu) = (start.elapsed() / count, (self.gateway.cpu()? - cpu) / count);
        self.report(&format!("Each of {count} events"), [direct, through, cpu]);
        Ok(())
    }

    async fn waits(&self) -> Result<()> {
        const WATCH: Duration = Duration::from_secs(10);
        let Self { store, gateway, host, client, .. } = self;
        let mut waiting = 0;
        for count in [0, 2000, 20_000] {
            let sends = stream::iter(waiting..count).map(|_| client.send(to("approval", "Pay.")));
            sends.buffer_unordered(32).try_for_each(async |_| Ok(())).await?;
            waiting = count;
            let before = gateway.cpu()?;
            tokio::time::sleep(WATCH).await;
            let share = (gateway.cpu()? - before).div_duration_f64(WATCH) * 100.0;
            let memory = gateway.resident_kib()? / 1024;
            let streams = host.shared.open_streams.load(SeqCst);
            println!("| {store} | {count} | {memory} | {streams} | {share:.1} |");
        }
        Ok(())
    }
}

fn to(skill: &str, text: &str) -> Message {
    Message::user(text).with_metadata("skillId", skill)
}

async fn median<T>(mut round: impl AsyncFnMut() -> Result<T>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        round().await?;
        times.push(start.elapsed());
    }
    Ok(*times.select_nth_unstable(ROUNDS / 2).1)
}

struct Process(Child);

impl Process {
    fn start(store: &str, host: &str) -> Result<(Self, String)> {
        let mut command = Command::new(env::current_exe()?);
        let mut child = command.args([store, host]).stdout(Stdio::piped()).spawn()?;
        let url = BufReader::new(child.stdout.take().ok_or("no output")?).lines().next();
        Ok((Self(child), url.ok_or("the gateway did not start")??))
    }

    /// User and system time, which Linux counts in hundredths of a second.
    fn cpu(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let times = stat.rsplit_once(") ").ok_or("no name")?.1.split(' ').skip(11).take(2);
        Ok(Duration::from_millis(10 * times.map(number).sum::<Result<u64>>()?))
    }

    fn resident_kib(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        number(status.split_once("VmRSS:").ok_or("no VmRSS")?.1)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn number(text: &str) -> Result<u64> {
    Ok(text.split_whitespace().next().unwrap_or_default().parse()?)
}
