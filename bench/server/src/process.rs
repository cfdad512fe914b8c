//! A server in a process of its own, and what Linux says that it uses.

use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use a2a_forge::Id;
use nix::time::ClockId;
use nix::unistd::Pid;

use crate::Result;
use crate::store::{Kind, Store};

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub const FORGE: &str = "a2a-forge";
pub const OFFICIAL: &str = "a2a-server-lf";
pub const PROTOCOL: &str = "a2a-protocol-server";

/// Builds a server alone. In one build with another, it would pay for the features that the other
/// turns on in the libraries that they share.
fn build(name: &str) -> Result<PathBuf> {
    let package = format!("echo-{name}");
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--quiet",
        "--release",
        "--manifest-path",
        manifest,
        "--package",
        &package,
    ]);
    if !cargo.status()?.success() {
        return Err(format!("{package} did not build").into());
    }
    Ok(std::env::current_exe()?.with_file_name(package))
}

pub struct Process {
    child: Child,
    pub store: Store,
    pub name: &'static str,
    pub http: SocketAddr,
    pub grpc: SocketAddr,
    /// The tasks that it has made over JSON-RPC, for `SendMessage` and for streams.
    pub echoes: RefCell<Vec<Id>>,
    pub streams: RefCell<Vec<Id>>,
}

impl Process {
    pub fn start(name: &'static str, store: Kind) -> Result<Self> {
        let store = Store::create(store)?;
        let mut command = Command::new(build(name)?);
        command.arg(&store.location);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().ok_or("no output")?).read_line(&mut line)?;
        let (http, grpc) = line.trim().split_once(' ').ok_or("the server did not start")?;
        let (http, grpc) = (http.parse()?, grpc.parse()?);
        let (echoes, streams) = Default::default();
        Ok(Self { child, store, name, http, grpc, echoes, streams })
    }

    /// Its user and system time, and that of its database server.
    pub fn cpu(&self) -> Result<Duration> {
        let database = self.store.server().map(family_cpu).transpose()?;
        Ok(cpu(self.child.id().try_into()?)? + database.unwrap_or_default())
    }

    /// The same, once it has done any work that it left until after its replies.
    pub async fn cpu_at_rest(&self) -> Result<Duration> {
        const PAUSE: Duration = Duration::from_millis(20);
        let mut before = self.cpu()?;
        for _ in 0..100 {
            tokio::time::sleep(PAUSE).await;
            let earlier = std::mem::replace(&mut before, self.cpu()?);
            if before.saturating_sub(earlier) < PAUSE / 100 {
                break;
            }
        }
        Ok(before)
    }

    pub fn resident_mib(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let size = status.split_once("VmRSS:").and_then(|it| it.1.split_whitespace().next());
        Ok(size.ok_or("no VmRSS")?.parse::<u64>()? / 1024)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn cpu(process: i32) -> Result<Duration> {
    Ok(ClockId::pid_cpu_clock_id(Pid::from_raw(process))?.now()?.into())
}

/// The time of a process and of its children, also those that have ended.
fn family_cpu(parent: i32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for entry in fs::read_dir("/proc")? {
        let Ok(process) = entry?.file_name().to_string_lossy().parse() else { continue };
        let Ok(stat) = fs::read_to_string(format!("/proc/{process}/stat")) else { continue };
        // They begin with the third of those that `man proc_pid_stat` lists.
        let fields = Vec::from_iter(stat.rsplit_once(") ").ok_or("no name")?.1.split(' '));
        if process == parent || fields[1].parse() == Ok(parent) {
            let ended = fields[13].parse::<u32>()? + fields[14].parse::<u32>()?;
            total += cpu(process).unwrap_or_default() + TICK * ended;
        }
    }
    Ok(total)
}
