use a2a_forge::v1::*;

#[test]
fn a_message_in_one_line_is_valid() {
    let message =
        Message::user("hi").with_part(Part::url("https://a.example/f")).with_part("there");
    assert_eq!(message.validate(), Ok(()));
    assert_eq!((&message.role, message.text().as_str()), (&Role::User, "hi\nthere"));
    assert_ne!(message.message_id, Message::user("hi").message_id);
    assert_eq!(SendMessageRequest::from(message).validate(), Ok(()));
}

#[cfg(feature = "serde")]
#[test]
fn data_goes_in_and_out_as_the_callers_type() {
    let message = Message::agent(Part::data(&(u64::MAX, "a")).unwrap());
    assert_eq!(message.data().unwrap().parse::<(u64, &str)>().unwrap(), (u64::MAX, "a"));
    assert!(Part::data(&std::collections::BTreeMap::from([((1, 2), 3)])).is_err());
}

#[test]
fn a_tasks_text_is_its_artifacts_or_else_its_status_message() {
    let status =
        TaskStatus::new(TaskState::InputRequired).with_message(Message::agent("Which city?"));
    let mut task = Task { status: Some(status), ..Task::default() };
    assert_eq!(task.text(), "Which city?");
    let chunks = Artifact { parts: vec!["Sun".into(), "ny".into()], ..Artifact::default() };
    task.artifacts = vec![chunks, Artifact::new(Part::raw(vec![1])), Artifact::new("Warm")];
    assert_eq!(task.text(), "Sunny\nWarm");
}

#[test]
fn states_know_their_phase() {
    use TaskState::*;
    let those = |is: fn(&TaskState) -> bool| {
        TaskState::ALL.iter().filter(|state| is(state)).cloned().collect::<Vec<_>>()
    };
    assert_eq!(those(TaskState::is_terminal), [Completed, Failed, Canceled, Rejected]);
    assert_eq!(those(TaskState::is_interrupted), [InputRequired, AuthRequired]);
}
