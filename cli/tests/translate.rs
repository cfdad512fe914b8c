//! `a2a-forge translate`, as a user runs it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

const RUN: &str = r#"{"runId":"r1","type":"run.started","sequence":0}
{"runId":"r1","type":"run.completed","sequence":1,"payload":{"outputs":{"city":"Zürich"}}}
"#;
const TASK: &str = r#"{"task":{"id":"t1","status":{"state":"TASK_STATE_WORKING"}}}
{"artifactUpdate":{"taskId":"t1","artifact":{"artifactId":"a","parts":[{"text":"Zürich"},{"raw":"aGk="}]}}}
{"statusUpdate":{"taskId":"t1","status":{"state":"TASK_STATE_COMPLETED"}}}
"#;
const DIGEST: &str = "8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4";

fn command(options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2a-forge"));
    command.arg("translate").args(options);
    command
}

/// The exit status, standard output and standard error.
fn translate(options: &[&str], content: impl AsRef<[u8]>) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input"), content).unwrap();
    let output = command(options).arg("input").current_dir(&folder).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), out, errors)
}

#[test]
fn a_file_gives_the_same_however_it_was_saved() {
    for (to, clean) in [("a2a", RUN), ("openwop", TASK)] {
        let expected = translate(&["--to", to], clean);
        assert!(expected.0 == 0 && expected.1.contains("Zürich"), "{expected:?}");
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for saved in [
            marked.clone().into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            format!("\n{}", clean.replace('\n', "\n\n")).into_bytes(),
            clean.trim_end().into(),
        ] {
            assert_eq!(translate(&["--to", to], saved), expected);
        }
    }
}

#[test]
fn a_bad_line_is_named_and_earlier_output_stays() {
    let (status, out, errors) = translate(&["--to", "a2a"], format!("{RUN}\n{{oops}}\n"));
    assert_eq!((status, out), (1, translate(&["--to", "a2a"], RUN).1));
    assert!(errors.contains("input: line 4: invalid JSON"), "{errors}");
    assert_eq!(command(&["--to", "a2a", "no such file"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn the_major_decides_the_run_id() {
    assert!(translate(&["--to", "openwop"], TASK).1.contains(r#""runId":"a2a/"#));
    assert!(translate(&["--to", "openwop", "--openwop", "1"], TASK).1.contains(r#""runId":"t1""#));
}

#[test]
fn bytes_are_saved_or_reported_and_never_in_the_log() {
    let (_, out, errors) = translate(&["--to", "openwop"], TASK);
    assert!(out.contains(DIGEST) && !out.contains("aGk=") && errors.contains("--blobs"));
    let folder = tempfile::tempdir().unwrap();
    let options = ["--to", "openwop", "--blobs", folder.path().to_str().unwrap()];
    assert_eq!(translate(&options, TASK), (0, out, String::new()));
    assert_eq!(fs::read(folder.path().join(DIGEST)).unwrap(), b"hi");
}

#[test]
fn output_comes_while_the_input_is_open_and_a_closed_pipe_is_no_error() {
    let mut command = command(&["--to", "a2a", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (first, last) = RUN.split_once('\n').unwrap();
    writeln!(input, "{first}").unwrap();
    let line = BufReader::new(output).lines().nth(1).unwrap().unwrap();
    assert!(line.contains("TASK_STATE_WORKING"), "{line}");
    write!(input, "{last}").unwrap();
    drop(input);
    assert!(child.wait().unwrap().success());
}
