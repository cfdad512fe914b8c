use std::io;

use crate::{MESSAGE, OLD_MESSAGE, TASK, command, finish, run};

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = MESSAGE.replace(',', ",\n").replace("role", "Role");
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    for saved in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        format!("{clean}\n\n\n").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        for arguments in ["check -", "convert -"] {
            assert_eq!(run(arguments, &saved), run(arguments, &clean));
        }
    }
    run("check -", b"{\"text\":\"caf\xe9\"}").exits(1).says("invalid UTF-8");
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let file = tempfile::tempfile().unwrap();
    file.set_len((64 << 20) + 1).unwrap();
    finish(command("check -", "").stdin(file)).exits(2).says("limit of 64 MiB");
    run("check -", format!(r#"{{"data":{}"#, "[".repeat(100_000))).exits(1).says("deeper");
}

#[test]
fn text_from_a_file_cannot_steer_the_terminal() {
    let input = "{\"text\":\"\u{9b}2J\u{202e}\",\"\\u001b[2J\":1}\x1b[2J";
    for input in [input, input.trim_end_matches("\x1b[2J")] {
        let checked = finish(command("check -", input).env("CLICOLOR_FORCE", "1"));
        checked.says("\\u009b2J\\u202e");
        assert!(
            !checked.stderr.contains(['\u{9b}', '\u{202e}']) && !checked.stderr.contains("\x1b[2J")
        );
    }
}

#[test]
fn excerpts_hide_secrets() {
    for input in [
        r#"{"token":"CANARY","url":5}"#,
        r#"{"url":"u","Token":"CANARY"}"#,
        r#"{"scheme":"s","credentials":["CANARY"]}"#,
        r#"{"url":"u,"token":"CANARY"}"#,
    ] {
        assert!(!run("check -", input).says(" | ").stderr.contains("CANARY"), "{input}");
    }
}

#[test]
fn colour_follows_the_environment() {
    let coloured = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        finish(command("check -", "{").envs(variables)).stderr.contains('\x1b')
    };
    assert!(coloured(&["CLICOLOR_FORCE"]));
    assert!(!coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(!coloured(&[]));
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_none() {
    let closed = || io::pipe().unwrap().1;
    for arguments in ["table", "completions bash", "check -", "convert --type Task -"] {
        assert_eq!(finish(command(arguments, TASK).stdout(closed())).exits(0).stderr, "");
    }
    finish(command("check -", OLD_MESSAGE).stdout(closed()).stderr(closed())).exits(1);
}

#[test]
fn the_table_is_the_generated_one() {
    use a2a_forge::openwop::table;
    assert_eq!(run("table", "").stdout, table::MARKDOWN.as_bytes());
    assert_eq!(run("table --format json", "").stdout, table::JSON.as_bytes());
}

#[test]
fn help_has_examples_and_completions_know_the_types() {
    for command in ["", "check ", "diff ", "convert ", "table ", "bindings ", "completions "] {
        assert!(run(&format!("{command}--help"), "").exits(0).text().contains("Examples:"));
    }
    assert!(run("completions bash", "").text().contains("AgentCard"));
}

#[test]
fn damaged_input_never_crashes() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..60 {
        let mut input = crate::response(OLD_MESSAGE).into_bytes();
        let at = rng.usize(..input.len());
        input[at] = rng.choice(*b"\"\\{}[],:\n\xc3\xa9 0").unwrap();
        for arguments in ["check -", "convert -"] {
            assert!(run(arguments, &input).status < 2, "{}", input.escape_ascii());
        }
    }
}
