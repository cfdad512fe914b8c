//! What `send` prints and saves for each way in which an agent may answer.

use std::fs;

use serde_json::{Value, json};

use crate::{Ran, card_for, fixed, mock, run, start_mock};

fn create_task(state: &str) -> Value {
    json!({"id": "t", "contextId": "c", "status": {"state": state}})
}

fn create_message(text: &str) -> Value {
    json!({"role": "ROLE_AGENT", "parts": [{"text": text}]})
}

fn create_status(state: &str, text: &str) -> Value {
    json!({"statusUpdate": {"taskId": "t", "status": {"state": state, "message": create_message(text)}}})
}

fn create_update(part: Value, append: bool) -> Value {
    let artifact = json!({"artifactId": "a", "parts": [part]});
    json!({"artifactUpdate": {"taskId": "t", "artifact": artifact, "append": append}})
}

/// Sends to an agent that streams `updates`, and then completes its task.
fn send_to_stream(updates: &[Value], options: &[&str]) -> Ran {
    let mut events = vec![json!({"task": create_task("TASK_STATE_SUBMITTED")})];
    events.extend(updates.iter().cloned().chain([create_status("TASK_STATE_COMPLETED", "")]));
    let create_card = |url: &str| {
        let mut card = card_for(url);
        card["capabilities"] = json!({"streaming": true});
        card
    };
    let url = start_mock(create_card, move |head, _| match head[0].starts_with("POST") {
        true => events.clone().into(),
        false => create_task("TASK_STATE_COMPLETED"),
    });
    run(&[&["send", &url, "When?"], options].concat())
}

#[test]
fn the_answer_of_a_stream_is_printed_once() {
    let update = |text, append| create_update(json!({"text": text}), append);
    let cases = [
        vec![update("no", true), update("on", true)],
        vec![update("no", true), update("on", true), update("noon", false)],
        vec![update("n", false), update("o", true), update("noo", false), update("n", true)],
        vec![update("draft", false), update("noon", false)],
        vec![update("noon", false), update("", false)],
        vec![create_status("TASK_STATE_WORKING", "noon")],
        vec![create_status("TASK_STATE_WORKING", "noon"), update("noon", false)],
        vec![json!({"message": create_message("noon")})],
        vec![update("noon", false), create_status("completed", "Done")],
    ];
    for updates in cases {
        assert_eq!(send_to_stream(&updates, &[]).succeeds(), "noon\n", "{updates:?}");
    }
}

#[test]
fn a_replacement_of_printed_text_is_printed_with_a_note() {
    let updates = [("dr", false), ("aft", true), ("noon", false)];
    let sent = send_to_stream(
        &updates.map(|(text, append)| create_update(json!({"text": text}), append)),
        &[],
    );
    assert!(sent.err.contains("replaced artifact"), "{sent:?}");
    assert_eq!(sent.succeeds(), "draft\nnoon\n");
}

#[test]
fn a_task_that_is_left_working_is_polled_for_the_answer_in_its_history() {
    let url = mock(card_for, |request| match request.is_null() {
        false => json!({"task": create_task("TASK_STATE_WORKING")}),
        true => {
            json!({"id": "t", "status": {"state": "completed"}, "history": [create_message("noon")]})
        }
    });
    assert_eq!(run(&["send", &url, "When?"]).succeeds(), "noon\n");
    assert_eq!(run(&["task", "watch", &url, "t"]).succeeds(), "noon\n");
}

#[test]
fn a_failed_or_unknown_state_is_a_failure_with_and_without_json() {
    for state in ["failed", "rejected", "cancelled", "TASK_STATE_HIBERNATING"] {
        let mut task = create_task(state);
        task["status"]["message"] = json!({"parts": [{"data": {"code": "no-chart"}}]});
        let url = fixed(json!({"task": task}));
        run(&["send", &url, "When?"]).fails(1, "no-chart");
        run(&["send", "--json", &url, "When?"]).fails(1, "no-chart");
    }
}

#[test]
fn an_id_in_a_suggested_command_is_quoted() {
    let status = json!({"state": "input-required", "message": create_message("Where?")});
    let sent = run(&["send", &fixed(json!({"task": {"id": "$(a)'b", "status": status}})), "When?"]);
    assert!(sent.err.contains(r"--task '$(a)'\''b' "), "{sent:?}");
}

#[test]
fn saved_files_stay_in_their_directory_and_replace_nothing() {
    let root = tempfile::tempdir().unwrap();
    let (directory, outside) = (root.path().join("out"), root.path().join("outside"));
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("old.txt"), "old").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, directory.join("link")).unwrap();
    let long_name = format!("{}.txt", "é".repeat(300));
    let cases = [
        ("../up.txt", "up.txt"),
        (outside.to_str().unwrap(), "outside"),
        (r"C:\dir\b.txt", "b.txt"),
        ("..", "file.png"),
        ("", "file-2.png"),
        (".bashrc", "bashrc"),
        ("-rf", "rf"),
        ("old.txt", "old-2.txt"),
        ("old.txt", "old-3.txt"),
        ("link", if cfg!(unix) { "link-2" } else { "link" }),
        ("nul.txt", "_nul.txt"),
        ("a\u{1b}\n\0\u{202e}$.txt", "a_____.txt"),
        (&long_name, &long_name[400..]),
    ];
    let parts =
        cases.map(|(name, _)| json!({"raw": "bmV3", "filename": name, "mediaType": "image/png"}));
    let url = fixed(json!({"message": {"parts": parts}}));
    let printed =
        run(&["send", "--save-files", directory.to_str().unwrap(), &url, "go"]).succeeds();

    let expected = cases.map(|(_, name)| directory.join(name));
    assert_eq!(
        Vec::from_iter(printed.lines()),
        expected.each_ref().map(|path| path.to_str().unwrap())
    );
    assert!(expected.iter().all(|path| fs::read(path).unwrap() == b"new"));
    assert_eq!(fs::read(directory.join("old.txt")).unwrap(), b"old");
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[test]
fn chunks_of_a_file_are_joined_and_a_replaced_file_is_not_saved() {
    let updates = [
        create_update(json!({"raw": "AAAA", "filename": "draft.bin"}), false),
        create_update(json!({"raw": "YQ==", "filename": "a.bin"}), false),
        create_update(json!({"raw": "Yg==", "filename": "a.bin"}), true),
        create_update(json!({"raw": "Yw=="}), true),
        create_update(json!({"text": "x,y", "filename": "b.csv"}), true),
    ];
    for options in [&[][..], &["--json"]] {
        let directory = tempfile::tempdir().unwrap();
        send_to_stream(
            &updates,
            &[&["--save-files", directory.path().to_str().unwrap()], options].concat(),
        )
        .succeeds();
        let read = |name| fs::read_to_string(directory.path().join(name)).unwrap();
        assert_eq!([read("a.bin"), read("b.csv")], ["abc", "x,y"]);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
    }
}
