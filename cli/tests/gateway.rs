//! `gateway` as a process before the test host, and `send --as openwop`.

#[allow(dead_code, reason = "the bridges' tests use the rest")]
#[path = "../../bridges/examples/openwop_host/host/mod.rs"]
mod host;
mod legacy_caller;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use host::{Host, Mishap};
use serde_json::{Value, json};

const PAGE: &str = include_str!("../../docs/gateway.md");

fn command(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2a-forge"));
    command.args(arguments).current_dir(home).env("OPENWOP_API_KEY", "key-acme");
    command.env("HOME", home).env("XDG_STATE_HOME", home);
    command.env_remove("A2A_TOKEN").env_remove("A2A_FORGE_STORE");
    command
}

/// The exit status, standard output and standard error.
fn output(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), out, err)
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Dropping it kills the process, which gets no time to tidy up.
struct Gateway {
    process: Child,
    url: String,
}

impl Gateway {
    fn start(command: &mut Command) -> Self {
        let command = command.args(["--listen", "127.0.0.1:0"]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, url: url.expect("the gateway did not start").unwrap() }
    }

    fn of(home: &Path, host: &Host, workflow: &str) -> Self {
        Self::start(&mut command(home, &["gateway", "--host", &host.url, "--workflow", workflow]))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn only_run(host: &Host) -> std::sync::Arc<host::Run> {
    eventually(|| !host.shared.state().runs.is_empty());
    let runs = Vec::from_iter(host.shared.state().runs.values().cloned());
    assert_eq!(runs.len(), 1);
    runs[0].clone()
}

#[test]
fn the_five_commands_of_the_page_finish_an_approval() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(2, 0).unwrap());
    let page = PAGE.replace('\r', "");
    let session = page.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let (mut gateway, mut task) = (None::<Gateway>, "TASK".to_owned());
    let steps = Vec::from_iter(session.split("$ ").skip(1));
    assert_eq!(steps.len(), 5);
    for (line, shown) in steps.iter().map(|step| step.split_once('\n').unwrap()) {
        let url = gateway.as_ref().map_or("", |gateway| &gateway.url);
        let line = line.replace("http://127.0.0.1:3000", &host.url).replace("TASK", &task);
        let line = line.replace("http://127.0.0.1:8080", url);
        let quoted = line.split('\'').enumerate();
        let words = quoted.flat_map(|(index, piece)| match index % 2 {
            0 => piece.split_whitespace().collect(),
            _ => vec![piece],
        });
        match &Vec::from_iter(words)[..] {
            ["export", "OPENWOP_API_KEY=key-acme"] => {}
            ["a2a-forge", arguments @ .., "&"] => {
                gateway = Some(Gateway::start(&mut command(home.path(), arguments)));
            }
            ["a2a-forge", arguments @ ..] => {
                let (status, out, err) = output(&mut command(home.path(), arguments));
                assert_eq!(status, 0, "{err}");
                if arguments[0] == "send" {
                    task.clone_from(&only_run(&host).id);
                }
                for line in shown.lines().map(|line| line.replace("TASK", &task)) {
                    assert!(out.contains(&line) || err.contains(&line), "{line}\n{out}\n{err}");
                }
            }
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(only_run(&host).status(), "completed");
}

#[test]
fn the_configuration_of_the_page_binds_principals() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(2, 0).unwrap());
    let file = PAGE.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let file = file.replace("https://host.example", &host.url);
    std::fs::write(home.path().join("gateway.toml"), file).unwrap();
    std::fs::write(home.path().join("tokens.txt"), "billing one\nsupport two\n").unwrap();
    let serve = |more: &[&str]| {
        let mut serve = command(home.path(), &["gateway", "--config", "gateway.toml"]);
        serve.args(more).env("BILLING_KEY", "key-billing").env("SUPPORT_KEY", "key-support");
        serve
    };
    let (status, _, err) = output(serve(&[]).env_remove("SUPPORT_KEY"));
    let cause = "principals.support.key_env: the environment variable SUPPORT_KEY is not set";
    assert!(status == 2 && err.contains("gateway.toml, line ") && err.contains(cause), "{err}");
    let (status, _, err) = output(&mut serve(&[]));
    assert!(status == 2 && err.contains("gateway.toml, principals: callers cannot"), "{err}");

    let gateway = Gateway::start(&mut serve(&["--tokens", "tokens.txt"]));
    let invoice = ["send", "--skill", "invoice", "--data", &gateway.url, r#"{"amount": 7}"#];
    let send = |token| output(command(home.path(), &invoice).env("A2A_TOKEN", token));
    assert_eq!((send("two").0, send("one").1), (1, "7\n".into()));
    assert_eq!(only_run(&host).tenant, "billing");
}

#[test]
fn a_fault_of_the_command_line_is_named_in_its_terms() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(1, 0).unwrap());
    for (key, workflow, cause) in [
        ("", "echo", "error: the environment variable OPENWOP_API_KEY is empty"),
        ("wrong", "echo", "error: OPENWOP_API_KEY: the host refuses the key"),
        ("key-acme", "nope", r#"error: --workflow: the host has no workflow "nope""#),
    ] {
        let arguments = ["gateway", "--host", &host.url, "--workflow", workflow];
        let (status, _, err) = output(command(home.path(), &arguments).env("OPENWOP_API_KEY", key));
        assert_eq!((status, err.trim_end()), (2, cause));
    }
}

#[test]
fn a_gateway_that_is_killed_in_a_stream_loses_and_repeats_nothing() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(2, 0).unwrap());
    let home = home.path();
    let mut gateway = Gateway::of(home, &host, "idle");
    let mut sender = command(home, &["send", &gateway.url, "Go."]);
    let mut sender = sender.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (run, mut expected) = (only_run(&host), String::new());
    for _ in 0..3 {
        eventually(|| host.shared.open_streams.load(std::sync::atomic::Ordering::SeqCst) == 1);
        let mut write = |count| {
            for _ in 0..count {
                let chunk = format!("{} ", expected.len());
                run.chunk(&chunk, false);
                expected += &chunk;
                std::thread::sleep(Duration::from_micros(500));
            }
        };
        write(200);
        drop(gateway);
        write(20);
        gateway = Gateway::of(home, &host, "idle");
    }
    run.complete(json!({}));
    let (status, out, err) = output(&mut command(home, &["task", "watch", &gateway.url, &run.id]));
    assert_eq!((status, out), (0, expected + "\n"), "{err}");
    let _ = sender.kill().and_then(|()| sender.wait());
}

#[tokio::test]
async fn a_gateway_that_is_killed_before_it_records_a_run_makes_no_second() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(2, 0).unwrap());
    let message = a2a_forge::v1::Message::user("Hello.");
    let connect = |gateway: &Gateway| a2a_forge_runtime::Client::builder(&gateway.url).connect();

    let gateway = Gateway::of(home.path(), &host, "echo");
    host.shared.state().mishap = Some(("runs", Mishap::Silence));
    let client = connect(&gateway).await.unwrap();
    let created = async {
        while host.shared.state().runs.is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        answer = client.send(message.clone()) => panic!("{answer:?}"),
        () = created => drop(gateway),
    }
    let gateway = Gateway::of(home.path(), &host, "echo");
    let answer = connect(&gateway).await.unwrap().send(message).await.unwrap();
    let task = &serde_json::to_value(answer).unwrap()["task"];
    assert_eq!(task["id"], only_run(&host).id);
    assert_eq!(task["status"]["state"], "TASK_STATE_COMPLETED");
}

#[test]
fn send_writes_a_task_as_run_events() {
    let home = tempfile::tempdir().unwrap();
    let demo = Gateway::start(&mut command(home.path(), &["demo", "--store", "memory"]));
    let send = |more: &[&str]| {
        let (status, out, _) =
            output(command(home.path(), &["send", "--as", "openwop", &demo.url]).args(more));
        let events = lines(&out);
        let types = Vec::from_iter(events.iter().map(|it| it["type"].as_str().unwrap()));
        (status, types.join(" "), events)
    };
    let (status, types, asked) = send(&["--skill", "interview", "Hello."]);
    assert_eq!((status, types.as_str()), (0, "run.started interrupt.requested"));
    let task = asked[0]["payload"]["metadata"]["a2a"]["taskId"].as_str().unwrap();
    assert_eq!(asked[0]["runId"], format!("a2a/{task}"));

    let (status, types, answered) = send(&["--openwop", "1", "--task", task, "Ada"]);
    assert!(status == 0 && types.ends_with("run.completed"), "{types}");
    assert_eq!(answered[0]["payload"]["metadata"]["a2a"]["taskId"], task);
    assert!(!answered[0]["runId"].as_str().unwrap().contains(task));
    assert!(answered.last().unwrap()["payload"]["outputs"].to_string().contains("Ada"));

    let (status, types, refused) = send(&["--task", "no-such-task", "Ada"]);
    assert_eq!((status, types.as_str()), (1, "run.started run.failed"));
    assert_eq!(refused[1]["payload"]["error"]["code"], "not_found");

    let arguments = ["send", "--as", "openwop", "--skill", "nope", &demo.url, "Hello."];
    let (_, out, err) = output(&mut command(home.path(), &arguments));
    assert!(err.contains("not among the skills") && !out.contains("not among"), "{out}{err}");
}

#[tokio::test]
async fn the_gateway_serves_0_3_callers_with_its_default_skill() {
    let (home, host) = (tempfile::tempdir().unwrap(), Host::start(2, 0).unwrap());
    let mut command = command(home.path(), &["gateway", "--host", &host.url, "--legacy"]);
    command.args(["--workflow", "approval", "--workflow", "echo", "--default-skill", "echo"]);
    legacy_caller::assert_echoes_over_0_3(&Gateway::start(&mut command).url).await;
}
