//! `demo`, `card`, `send`, `chat` and `task`, against each other and against mock agents.

mod chat;
mod options;
mod outcomes;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2a-forge"));
    command.args(arguments).env("NO_COLOR", "1");
    command.env_remove("A2A_TOKEN").env_remove("A2A_API_KEY").env_remove("A2A_HEADERS");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    fn succeeds(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    fn fails(self, status: i32, cause: &str) {
        assert!(self.status == status && self.err.contains(cause), "{self:?}");
    }

    #[track_caller]
    fn json(self) -> Vec<Value> {
        let out = self.succeeds();
        serde_json::Deserializer::from_str(&out).into_iter().map(Result::unwrap).collect()
    }
}

fn run(arguments: &[&str]) -> Ran {
    Ran::of(&mut command(arguments), "")
}

/// A command that is ended with its test.
struct Running(Child, BufReader<ChildStdout>);

impl Running {
    fn start(arguments: &[&str]) -> Self {
        let mut child = command(arguments).spawn().unwrap();
        let out = BufReader::new(child.stdout.take().unwrap());
        Self(child, out)
    }

    fn line(&mut self) -> String {
        (&mut self.1).lines().next().unwrap().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn demo(more: &[&str]) -> (Running, String) {
    let arguments = [&["demo", "--listen", "127.0.0.1:0", "--store", "memory"], more].concat();
    let mut demo = Running::start(&arguments);
    let url = demo.line();
    (demo, url)
}

/// An agent with the card that `card` makes of its URL, and the answers of `reply` to each body.
fn mock(
    card: impl FnOnce(&str) -> Value,
    reply: impl Fn(Value) -> Value + Send + 'static,
) -> String {
    start_mock(card, move |_, body| reply(body))
}

/// `respond` receives the lines of a request's head, and its body. An array is sent as a stream.
fn start_mock(
    create_card: impl FnOnce(&str) -> Value,
    respond: impl Fn(&[String], Value) -> Value + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let card = create_card(&url);
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut request = BufReader::new(&connection);
            let lines = request.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let body = request.take(length.map_or(0, |length| length.parse().unwrap()));
            let response = match head[0].contains("agent-card") {
                true => card.clone(),
                false => respond(&head, serde_json::from_reader(body).unwrap_or_default()),
            };
            let (media_type, body) = match response {
                Value::Array(events) => {
                    let events = events.iter().map(|event| format!("data: {event}\n\n"));
                    ("text/event-stream", events.collect())
                }
                other => ("application/json", other.to_string()),
            };
            let head = format!("content-type: {media_type}\r\ncontent-length: {}", body.len());
            write!(connection, "HTTP/1.1 200 OK\r\nconnection: close\r\n{head}\r\n\r\n{body}")
                .unwrap();
        }
    });
    url
}

/// The card of an agent with no streams.
fn card_for(url: &str) -> Value {
    let interface = json!({"url": url, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"});
    json!({"supportedInterfaces": [interface]})
}

fn fixed(reply: Value) -> String {
    mock(card_for, move |_| reply.clone())
}

#[test]
fn the_card_lists_three_skills_on_three_bindings() {
    let (_demo, url) = demo(&["--bindings", "jsonrpc,http+json,grpc"]);
    let card = &run(&["card", &url]).json()[0];
    let all = |list: &str, key: &str| -> Value {
        card[list].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
    };
    assert_eq!(all("skills", "id"), json!(["echo", "countdown", "interview"]));
    assert_eq!(
        all("supportedInterfaces", "protocolBinding"),
        json!(["JSONRPC", "HTTP+JSON", "GRPC"])
    );
}

#[test]
fn echo_is_the_default_and_its_text_stays_text() {
    let (_demo, url) = demo(&[]);
    assert_eq!(run(&["send", &url, "Grüße"]).succeeds(), "Grüße\n");
    let piped = Ran::of(&mut command(&["send", &url, "-"]), "\u{feff}a\tb\r\nc\n");
    assert_eq!(piped.succeeds(), "a\tb\r\nc\n");
    let hostile = "\u{1b}[2J\r\u{9b}\u{202e}";
    assert_eq!(run(&["send", &url, hostile]).succeeds(), "\\u001b[2J\\u000d\\u009b\\u202e\n");
    let events = run(&["send", "--json", &url, hostile]).json();
    assert!(
        events.iter().any(|it| it["artifactUpdate"]["artifact"]["parts"][0]["text"] == hostile)
    );
}

#[test]
fn a_question_is_answered_by_its_task() {
    let (_demo, url) = demo(&[]);
    let asked = run(&["send", "--skill", "interview", &url, "hello"]);
    let id = asked.err.split_once("--task ").unwrap().1.split(' ').next().unwrap().to_owned();
    assert_eq!(asked.succeeds(), "What is your name?\n");
    assert_eq!(run(&["send", "--task", &id, &url, "Ada"]).succeeds(), "Ada\n");
    assert_eq!(run(&["task", "watch", &url, &id]).succeeds(), "Ada\n");

    let task = &run(&["task", "get", &url, &id]).json()[0];
    assert_eq!(task["status"]["state"], "TASK_STATE_COMPLETED");
    run(&["send", &url, "another"]).succeeds();
    assert_eq!(run(&["task", "list", &url]).json().len(), 2);
    let listed = run(&["task", "list", &url, task["contextId"].as_str().unwrap()]).json();
    assert!(listed.iter().map(|task| &task["id"]).eq([&id]));
}

#[test]
fn chunks_are_printed_as_they_come_until_a_cancel() {
    let (_demo, url) = demo(&[]);
    let mut send = Running::start(&["send", "--skill", "countdown", &url, "3600"]);
    assert_eq!(send.line(), "3600");
    let id = run(&["task", "list", &url]).json()[0]["id"].as_str().unwrap().to_owned();
    let mut watch = Running::start(&["task", "watch", &url, &id]);
    assert_eq!([watch.line(), watch.line(), send.line()], ["3600", "3599", "3599"]);

    let canceled = &run(&["task", "cancel", &url, &id]).json()[0];
    assert_eq!(canceled["status"]["state"], "TASK_STATE_CANCELED");
    assert_eq!([&mut send, &mut watch].map(|it| it.0.wait().unwrap().code()), [Some(1); 2]);
    assert_eq!(run(&["send", "--skill", "countdown", &url, "2"]).succeeds(), "2\n1\n");
}

#[test]
fn each_failure_has_its_status_and_cause() {
    let (_demo, url) = demo(&[]);
    run(&["send", "--skill", "countdown", &url, "soon"]).fails(1, "rejected: Send a whole number");
    run(&["send", "--skill", "nope", &url, "hello"]).fails(1, "countdown");
    for action in ["get", "cancel", "watch"] {
        run(&["task", action, &url, "missing"]).fails(1, "not found");
    }
    run(&["card", &format!("{url}/elsewhere")]).fails(1, "no agent card at");
    run(&["card", &url["http://".len()..]]).fails(2, "http://");
    run(&["demo", "--listen", &url["http://".len()..]]).fails(2, "cannot listen on 127.0.0.1:");
    run(&["demo", "--store", "paper"]).fails(2, "memory");
    Ran::of(&mut command(&["demo", "--tokens", "-"]), "ada\n").fails(2, "line 1");
}

#[test]
fn a_token_shows_only_its_own_tasks() {
    let mut tokens = tempfile::NamedTempFile::new().unwrap();
    write!(tokens, "\u{feff}ada first-token\r\n\r\nbea second-token\r\n").unwrap();
    let (_demo, url) = demo(&["--tokens", tokens.path().to_str().unwrap()]);
    let with = |token, arguments: &[&str]| Ran::of(command(arguments).env("A2A_TOKEN", token), "");
    run(&["send", &url, "hello"]).fails(1, "A2A_TOKEN");
    assert_eq!(with("first-token", &["send", &url, "hello"]).succeeds(), "hello\n");
    assert_eq!(with("first-token", &["task", "list", &url]).json().len(), 1);
    assert_eq!(with("second-token", &["task", "list", &url]).succeeds(), "");
}

#[test]
fn a_token_goes_to_another_origin_only_with_trust() {
    let mut tokens = tempfile::NamedTempFile::new().unwrap();
    writeln!(tokens, "ada first-token").unwrap();
    let (_demo, agent) = demo(&["--tokens", tokens.path().to_str().unwrap()]);
    let directory = mock(|_| card_for(&agent), |_| Value::Null);
    let send = |more: &[&str]| {
        let mut send = command(&["send", &directory, "hello"]);
        Ran::of(send.args(more).env("A2A_TOKEN", "first-token"), "")
    };
    let hint = format!("--trust {} allows it", agent.trim_end_matches('/'));
    send(&[]).fails(1, &hint);
    send(&["--trust", &directory]).fails(1, &hint);
    assert_eq!(send(&["--trust", &agent]).succeeds(), "hello\n");
}

#[test]
fn an_agent_of_0_3_needs_legacy_only_with_credentials_or_as_openwop() {
    let url = mock(
        |url| json!({"url": url, "protocolVersion": "0.3.0"}),
        |request| {
            let [method, role] = [&request["method"], &request["params"]["message"]["role"]];
            let parts = json!([{"kind": "text", "text": format!("{method} from {role}")}]);
            let reply =
                json!({"kind": "message", "messageId": "m", "role": "agent", "parts": parts});
            json!({"jsonrpc": "2.0", "id": request["id"], "result": reply})
        },
    );
    let expected = "\"message/send\" from \"user\"\n";
    let anonymous = run(&["send", &url, "hello"]);
    assert!(anonymous.err.contains("A2A 0.3"), "{anonymous:?}");
    assert_eq!(anonymous.succeeds(), expected);
    run(&["send", "--as", "openwop", &url, "hello"]).fails(1, "--legacy allows it");
    run(&["send", "--as", "openwop", "--legacy", &url, "hello"]).succeeds();
    for (variable, value) in [("A2A_TOKEN", "t"), ("A2A_API_KEY", "k"), ("A2A_HEADERS", "x: y")] {
        let mut send = command(&["send", &url, "hello"]);
        Ran::of(send.env(variable, value), "").fails(1, "--legacy allows it");
    }
    let mut send = command(&["send", "--legacy", &url, "hello"]);
    assert_eq!(Ran::of(send.env("A2A_TOKEN", "t"), "").succeeds(), expected);
}

#[test]
fn an_agent_without_streams_is_sent_to_and_every_part_is_shown() {
    let parts = json!([{"text": "a"}, {"data": {"n": 1}}, {"url": "urn:b"}, {"raw": "AAA=", "filename": "c"}]);
    let artifacts = json!([{"artifactId": "1", "parts": parts}]);
    let status = json!({"state": "TASK_STATE_COMPLETED"});
    let url = fixed(json!({"task": {"id": "t", "status": status, "artifacts": artifacts}}));
    let expected = "a\n{\"n\":1}\nurn:b\n[file \"c\", 2 bytes; --json prints it]\n";
    assert_eq!(run(&["send", &url, "hello"]).succeeds(), expected);
}

#[test]
fn a_list_that_never_ends_is_an_error() {
    let url = fixed(json!({"tasks": [], "nextPageToken": "again"}));
    run(&["task", "list", &url]).fails(1, "repeated a nextPageToken");
}

#[test]
fn a_binding_can_be_chosen() {
    let (_demo, url) = demo(&["--bindings", "jsonrpc,http+json,grpc"]);
    run(&["task", "get", "--binding", "grpc", &url, "none"]).fails(1, "not found");
    run(&["task", "get", "--binding", "soap", &url, "none"]).fails(2, "HTTP+JSON, GRPC");
}

#[test]
fn data_is_sent_as_json_and_not_as_text() {
    let (_demo, url) = demo(&[]);
    run(&["send", "--data", &url, "{\"items\":2}"]).fails(1, "content type is not supported");
    run(&["send", "--data", &url, "items"]).fails(1, "--data needs JSON");
}
