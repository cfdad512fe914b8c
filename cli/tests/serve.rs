//! The options that every serving command shares, as other SDKs' clients see them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_a2a-forge");
const GET_CARD: &str = "GET /.well-known/agent-card.json";

fn build_command(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).args(["--listen", "127.0.0.1:0", "--store", "memory"]);
    command
}

/// A serving command. Dropping it kills the process.
struct ServerProcess {
    child: Child,
    address: String,
}

impl ServerProcess {
    fn start(arguments: &[&str]) -> Self {
        let mut child = build_command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        Self { child, address: url.trim().replace("http://", "") }
    }

    /// Sends no `A2A-Version`, like a client of 0.3.
    fn send_request(&self, method_and_path: &str, host: &str, body: &str) -> Value {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let headers = format!("Host: {host}\r\nContent-Length: {}", body.len());
        write!(stream, "{method_and_path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// The `[protocolBinding, url]` pairs of the card that a request for `host` receives.
    fn get_interfaces(&self, host: &str) -> Value {
        let card = self.send_request(GET_CARD, host, "");
        let interfaces = card["supportedInterfaces"].as_array().unwrap().iter();
        interfaces.map(|entry| json!([entry["protocolBinding"], entry["url"]])).collect()
    }

    fn send_legacy_message(&self, text: &str) -> Value {
        let parts = json!([{"kind": "text", "text": text}]);
        let message = json!({"kind": "message", "messageId": text, "role": "user", "parts": parts});
        let params = json!({"message": message});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params});
        self.send_request("POST /", &self.address, &body.to_string())
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn the_default_card_has_only_urls_of_its_own_origin() {
    let demo = ServerProcess::start(&["demo"]);
    let url = format!("http://{}", demo.address);
    assert_eq!(demo.get_interfaces(&demo.address), json!([["JSONRPC", url], ["HTTP+JSON", url]]));
}

#[test]
fn bindings_are_listed_once_in_the_requested_order() {
    let demo = ServerProcess::start(&["demo", "--bindings", "GRPC, http+json,grpc"]);
    let address = &demo.address;
    let expected = json!([["GRPC", address], ["HTTP+JSON", format!("http://{address}")]]);
    assert_eq!(demo.get_interfaces(address), expected);
    let error = &demo.send_legacy_message("hello")["error"];
    assert!(error["message"].as_str().unwrap().contains("JSONRPC is not served"), "{error}");
}

#[test]
fn grpc_url_is_listed_as_written() {
    let demo = ServerProcess::start(&["demo", "--grpc-url", "localhost:50051"]);
    assert_eq!(demo.get_interfaces(&demo.address)[2], json!(["GRPC", "localhost:50051"]));
}

#[test]
fn invalid_options_are_usage_errors() {
    for (options, expected) in [
        (&["--bindings", "soap"][..], "expected one of jsonrpc, http+json, grpc"),
        (&["--bindings", ""], "expected one of"),
        (&["--bindings", "grpc", "--legacy"], "0.3 needs the JSON-RPC binding"),
        (&["--bindings", "jsonrpc", "--grpc-url", "localhost:1"], "needs grpc in --bindings"),
    ] {
        let output = build_command(&[&["demo"], options].concat()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn a_loopback_card_has_the_origin_of_its_request() {
    let demo = ServerProcess::start(&["demo"]);
    for host in ["localhost:9000", "[::1]:9000", &demo.address] {
        assert_eq!(demo.get_interfaces(host)[0][1], format!("http://{host}"));
    }
    // A public gRPC address turns off the check that `Host` is loopback.
    let demo = ServerProcess::start(&["demo", "--anonymous", "--grpc-url", "agent.example:443"]);
    assert_eq!(demo.get_interfaces("other.example")[0][1], format!("http://{}", demo.address));
}

#[test]
fn legacy_callers_are_served_only_with_the_option() {
    let demo = ServerProcess::start(&["demo"]);
    assert_eq!(demo.send_legacy_message("hello")["error"]["code"], -32009);

    let demo = ServerProcess::start(&["demo", "--legacy"]);
    let url = format!("http://{}", demo.address);
    assert_eq!(demo.send_request(GET_CARD, &demo.address, "")["url"], url);
    assert_eq!(demo.send_legacy_message("hello")["result"]["status"]["state"], "completed");
}

#[test]
fn the_first_word_selects_a_demo_skill() {
    let demo = ServerProcess::start(&["demo", "--legacy"]);
    for (text, state, output) in [
        ("3", "completed", json!("3")),
        ("countdowns are short", "completed", json!("countdowns are short")),
        (" Countdown 1\nFor context:", "completed", json!("1\n")),
        ("countdown", "rejected", Value::Null),
        ("interview me", "input-required", Value::Null),
    ] {
        let task = &demo.send_legacy_message(text)["result"];
        assert_eq!(task["status"]["state"], state, "{text}");
        assert_eq!(task["artifacts"][0]["parts"][0]["text"], output, "{text}");
    }
}

#[test]
fn mcp_agent_serves_legacy_callers() {
    let demo = ServerProcess::start(&["demo"]);
    let url = format!("http://{}", demo.address);
    let command = json!([BINARY, "mcp", "tools", "--store", "memory", url]);
    let skill = "[[skill]]\nid = 'echo'\ntools = ['echo']";
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, format!("[server]\ncommand = {command}\n{skill}")).unwrap();
    let path = config.path().to_str().unwrap();
    let agent = ServerProcess::start(&["mcp", "agent", "--config", path, "--legacy"]);
    let task = &agent.send_legacy_message("marco")["result"];
    assert_eq!(task["status"]["state"], "completed");
    assert!(task["artifacts"].to_string().contains("marco"), "{task}");
}
