//! `mcp tools` and `mcp agent`, as processes.

mod legacy_caller;

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

const FORGE: &str = env!("CARGO_BIN_EXE_a2a-forge");

/// The command, run in `folder`, which also has its default stores.
struct Process {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(folder: &Path, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(FORGE);
        command.args(arguments.split(' ')).current_dir(folder).env_remove("A2A_TOKEN");
        command.env("XDG_STATE_HOME", folder).envs(variables.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// A server, and the URL that it prints.
    fn serving(folder: &Path, arguments: &str) -> (Self, String) {
        let mut server = Self::start(folder, &format!("{arguments} --listen 127.0.0.1:0"), &[]);
        let Some(url) = server.lines.next() else { panic!("{:?}", server.end()) };
        (server, url.unwrap())
    }

    /// One request of a host of 2026-07-28 that has tasks and forms.
    fn request(&mut self, method: &str, mut params: Value) -> Value {
        let capabilities =
            json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut response: Value =
            serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    fn until(&mut self, task: &Value, status: &str) -> Value {
        let mut polls = (0..600).map(|_| {
            thread::sleep(Duration::from_millis(100));
            self.request("tasks/get", json!({"taskId": task["taskId"]}))
        });
        polls.find(|task| task["status"] == status).unwrap()
    }

    /// The exit status, and what is left of standard output and standard error.
    fn end(&mut self) -> (i32, String) {
        drop(self.child.stdin.take());
        let mut printed: String = self.lines.by_ref().map(|line| line.unwrap() + "\n").collect();
        self.child.stderr.take().unwrap().read_to_string(&mut printed).unwrap();
        (self.child.wait().unwrap().code().unwrap(), printed)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn the_manuals_host_configuration_works_and_its_tasks_survive_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (_demo, url) = Process::serving(folder, "demo --store memory");
    let manual = include_str!("../../docs/mcp.md").split("```json").nth(1).unwrap();
    let hosts: Value = serde_json::from_str(manual.split("```").next().unwrap()).unwrap();
    let arguments: Vec<String> =
        serde_json::from_value(hosts["mcpServers"]["demo"]["args"].clone()).unwrap();
    let arguments = arguments.join(" ").replace("http://127.0.0.1:8080", &url);

    let mut bridge = Process::start(folder, &arguments, &[]);
    let counting =
        bridge.request("tools/call", json!({"name": "countdown", "arguments": {"text": "4"}}));
    let asking =
        bridge.request("tools/call", json!({"name": "interview", "arguments": {"text": "Hi"}}));
    let asked = bridge.until(&asking, "input_required");
    drop(bridge);

    let mut bridge = Process::start(folder, &arguments, &[]);
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let responses = json!({key: {"action": "accept", "content": {"answer": "Ada"}}});
    bridge
        .request("tasks/update", json!({"taskId": asking["taskId"], "inputResponses": responses}));
    assert_eq!(bridge.until(&asking, "completed")["result"]["content"][1]["text"], "Ada");
    let counted = bridge.until(&counting, "completed")["result"]["content"][1]["text"].take();
    assert_eq!(counted.as_str().unwrap().split_whitespace().collect::<String>(), "4321");
    assert_eq!(bridge.end().0, 0);
    assert_eq!(Process::start(folder, &format!("task list {url}"), &[]).end().1.lines().count(), 2);
}

#[test]
fn both_directions_stand_behind_one_file_of_tokens() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (_demo, demo) = Process::serving(folder, "demo --store memory");
    fs::write(folder.join("tokens"), "alice first scopes=talk\nbob second").unwrap();
    let command = json!([FORGE, "mcp", "tools", "--store", "memory", demo]);
    let skill = "[[skill]]\r\nid = 'say'\r\ntools = ['echo']\r\nscopes = ['talk']";
    let agent = format!("[[agent]]\r\nurl = '{demo}'\r\nscopes = ['talk']");
    fs::write(
        folder.join("both"),
        format!("\u{feff}[server]\r\ncommand = {command}\r\n{skill}\r\n{agent}"),
    )
    .unwrap();
    let (_both, url) =
        Process::serving(folder, "mcp agent --config both --tokens tokens --store sqlite:tasks");
    assert!(folder.join("tasks.tools").exists());

    let send =
        |token| Process::start(folder, &format!("send {url} marco"), &[("A2A_TOKEN", token)]).end();
    assert!(matches!(send("first"), (0, printed) if printed.contains("marco")));
    assert!(matches!(send("second"), (1, printed) if printed.contains("scopes: talk")));

    // With no skill, `mcp agent` lists the tools that a server shows it.
    fs::write(folder.join("probe"), format!("[server]\nurl = '{url}/mcp'\ntoken_env = 'KEY'"))
        .unwrap();
    for (token, expected) in [
        ("first", r#"has ["echo", "countdown", "interview", "continue_task"]"#),
        ("second", r#"has ["continue_task"]"#),
        ("guess", "cannot use the MCP server"),
    ] {
        let (status, printed) =
            Process::start(folder, "mcp agent --config probe", &[("KEY", token)]).end();
        assert!(status == 2 && printed.contains(expected), "{printed}");
    }
}

#[cfg(unix)]
#[test]
fn a_servers_process_gets_only_the_variables_that_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let config = "[server]\ncommand = ['sh', '-c', 'echo \"[$GIVEN$KEPT]\" >&2']\nenv = ['GIVEN']";
    fs::write(folder.path().join("file"), config).unwrap();
    let variables = [("GIVEN", "given"), ("KEPT", "kept")];
    let (status, printed) =
        Process::start(folder.path(), "mcp agent --config file", &variables).end();
    assert!(status == 2 && printed.contains("[given]"), "{printed}");
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (_demo, url) = Process::serving(folder, "demo --store memory");
    fs::write(folder.join("typo"), "\n[sever]").unwrap();
    fs::write(folder.join("absent"), "[server]\ncommand = ['./no-such-server']").unwrap();
    for (arguments, cause) in [
        ("mcp tools".to_owned(), "<URL>"),
        (format!("mcp tools {url} {url}/other"), "A2A_TOKEN would go to several agents"),
        (format!("mcp tools {url}/nobody?key=hidden"), "/nobody: no agent card"),
        (format!("mcp tools {url} --tokens typo"), "need --listen"),
        (format!("mcp tools {url} --listen 127.0.0.1:0 --url https://a.example"), "not a loopback"),
        ("mcp tools --config absent".into(), "absent, agent: expected at least one"),
        ("mcp agent --config typo".into(), "typo, line 2, sever: unknown field"),
        ("mcp agent --config absent".into(), "cannot start \"./no-such-server\""),
    ] {
        let (status, printed) =
            Process::start(folder, &arguments, &[("A2A_TOKEN", "hidden")]).end();
        assert!(status == 2 && printed.contains(cause) && !printed.contains("hidden"), "{printed}");
    }
}

#[tokio::test]
async fn mcp_agent_serves_0_3_callers_with_its_default_skill() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let (_demo, demo_url) = Process::serving(directory, "demo --store memory");
    let command = json!([FORGE, "mcp", "tools", "--store", "memory", demo_url]);
    let skills = "skill = [{id = 'ask', tools = ['interview']}, {id = 'say', tools = ['echo']}]";
    fs::write(directory.join("config"), format!("{skills}\n[server]\ncommand = {command}"))
        .unwrap();
    let arguments = "mcp agent --config config --store memory --legacy --default-skill say";
    let (_agent, url) = Process::serving(directory, arguments);
    legacy_caller::assert_echoes_over_0_3(&url).await;
}

#[test]
fn mcp_tools_warns_of_0_3_and_needs_legacy_only_with_credentials() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let (_demo, url) = Process::serving(directory, "demo --store memory --legacy");
    let card =
        json!({"name": "Old", "url": url, "protocolVersion": "0.3.0", "skills": [{"id": "echo"}]});
    fs::write(directory.join("card.json"), card.to_string()).unwrap();
    let config = format!("[[agent]]\nurl = 'card.json'\ntoken_env = 'KEY'\ntrust = ['{url}']");
    fs::write(directory.join("config"), config).unwrap();
    let start = |arguments| {
        Process::start(directory, &format!("mcp tools --store memory {arguments}"), &[("KEY", "k")])
    };

    let (status, printed) = start("--config config").end();
    assert!(status == 2 && printed.contains("--legacy"), "{printed}");
    for (arguments, has_warning) in [("card.json", true), ("--config config --legacy", false)] {
        let mut bridge = start(arguments);
        let call = json!({"name": "echo", "arguments": {"text": "marco"}});
        let mut result = bridge.request("tools/call", call);
        if result["taskId"].is_string() {
            result = bridge.until(&result, "completed")["result"].take();
        }
        assert_eq!(result["content"][1]["text"], "marco", "{result}");
        assert_eq!(bridge.end().1.contains("offers only A2A 0.x"), has_warning);
    }
}
