//! `chat`, with its messages on standard input.

use serde_json::json;

use crate::{Ran, card_for, command, demo, mock, run};

fn run_chat(url: &str, input: &str) -> Ran {
    Ran::of(&mut command(&["chat", url]), input)
}

fn list_contexts(url: &str) -> Vec<String> {
    let tasks = run(&["task", "list", url]).json();
    let mut contexts = Vec::from_iter(tasks.iter().map(|task| task["contextId"].to_string()));
    contexts.sort();
    contexts.dedup();
    contexts
}

#[test]
fn a_chat_keeps_its_context_and_answers_questions() {
    let (_demo, url) = demo(&[]);
    let input = "\u{feff}hello\r\n\r\n/skill interview\r\nstart\r\nAda\r\n/skill\r\n//etc";
    assert_eq!(run_chat(&url, input).succeeds(), "hello\nWhat is your name?\nAda\n/etc\n");
    assert_eq!(run(&["task", "list", &url]).json().len(), 3);
    assert_eq!(list_contexts(&url).len(), 1);

    assert_eq!(run_chat(&url, "a\n/new\nb\n/quit\nc\n").succeeds(), "a\nb\n");
    assert_eq!(list_contexts(&url).len(), 3);
}

#[test]
fn a_chat_continues_after_a_failure_and_reports_it_in_its_status() {
    let (_demo, url) = demo(&[]);
    let chat =
        run_chat(&url, "/skill countdown\nsoon\n/skill nope\n/nope\n/data {\n/skill echo\nhello\n");
    assert_eq!(chat.out, "hello\n");
    for cause in ["rejected", "no skill \"nope\"", "unknown command /nope"] {
        assert!(chat.err.contains(cause), "{chat:?}");
    }
    chat.fails(1, "/data needs JSON");
}

#[test]
fn a_question_can_be_canceled_or_answered_in_a_later_chat() {
    let (_demo, url) = demo(&[]);
    let chat = run_chat(&url, "/skill interview\nstart\n/cancel\nagain\n");
    let resume =
        chat.err.split_once("continue with: a2a-forge ").unwrap().1.trim().replace("URL", &url);
    assert_eq!(chat.succeeds(), "What is your name?\nWhat is your name?\n");
    assert_eq!(
        Ran::of(&mut command(&Vec::from_iter(resume.split(' '))), "Ada\n").succeeds(),
        "Ada\n"
    );
    let tasks = run(&["task", "list", &url]).json();
    let states = tasks.iter().map(|task| task["status"]["state"].as_str().unwrap());
    assert_eq!(Vec::from_iter(states), ["TASK_STATE_COMPLETED", "TASK_STATE_CANCELED"]);
}

#[test]
fn questions_in_data_parts_are_shown_and_answered_as_text() {
    let response = json!({"interruptResponse": {"interruptId": "i", "response": "Ada"}});
    let cases = [
        (
            json!({"name": "adk_request_input", "args": {"message": "Who?"}}),
            "Who?",
            json!({"text": "Ada"}),
        ),
        (
            json!({"interrupts": [{"interruptId": "i"}]}),
            r#"{"interrupts":[{"interruptId":"i"}]}"#,
            json!({"data": response}),
        ),
    ];
    for (question, shown, expected) in cases {
        let url = mock(card_for, move |request| {
            let (state, part) = match request["message"]["taskId"].is_null() {
                true => ("TASK_STATE_INPUT_REQUIRED", json!({"data": question})),
                false => ("TASK_STATE_COMPLETED", json!({"data": request["message"]["parts"][0]})),
            };
            json!({"task": {"id": "t", "status": {"state": state, "message": {"parts": [part]}}}})
        });
        assert_eq!(run_chat(&url, "start\nAda\n").succeeds(), format!("{shown}\n{expected}\n"));
    }
}

#[test]
fn a_message_after_a_broken_task_starts_a_new_one() {
    let url = crate::start_mock(card_for, |head, request| {
        let (state, task_id) = match request["message"]["parts"][0]["text"].as_str() {
            Some("first") => ("TASK_STATE_WORKING", json!(null)),
            _ if head[0].starts_with("GET") => return json!("not a task"),
            _ => ("TASK_STATE_COMPLETED", request["message"]["taskId"].clone()),
        };
        json!({"task": {"id": "t", "status": {"state": state, "message": {"parts": [{"data": [task_id]}]}}}})
    });
    let chat = run_chat(&url, "first\nsecond\n");
    assert_eq!(chat.out, "[null]\n", "{chat:?}");
    chat.fails(1, "may still be running");
}
