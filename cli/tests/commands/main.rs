//! The commands for documents, run as a user runs them.

mod bindings;
mod check;
mod check_agent;
mod check_card;
mod conventions;
mod convert;
mod diff;
mod manual;
mod server;

use std::io::{Seek, Write};
use std::process::Command;

const MESSAGE: &str = r#"{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hé"}]}"#;
const OLD_MESSAGE: &str =
    r#"{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"text","text":"hé"}]}"#;
const TASK: &str = r#"{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}"#;

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    stdout: Vec<u8>,
    stderr: String,
}

impl Run {
    fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap().trim_end()
    }

    #[track_caller]
    fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    #[track_caller]
    fn says(&self, remark: &str) -> &Self {
        assert!(self.stderr.contains(remark), "no {remark:?} in:\n{}", self.stderr);
        self
    }
}

fn command(arguments: &str, input: impl AsRef<[u8]>) -> Command {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2a-forge"));
    command.args(arguments.split(' ')).stdin(stdin);
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    for variable in ["A2A_TOKEN", "A2A_API_KEY", "A2A_HEADERS"] {
        command.env_remove(variable);
    }
    command
}

fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    Run { status: output.status.code().unwrap(), stdout: output.stdout, stderr }
}

fn run(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    finish(&mut command(arguments, input))
}

fn request(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#)
}

fn response(result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":"a","result":{result}}}"#)
}

/// The reference material that is not part of the project.
fn reference(path: &str) -> std::path::PathBuf {
    let folder = std::env::var("A2A_FORGE_REFERENCE").expect("A2A_FORGE_REFERENCE is set");
    std::path::Path::new(&folder).join(path)
}
