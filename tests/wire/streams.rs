use a2a_forge::ApplyError;
use a2a_forge::v1::*;

fn chunk(id: &str, text: &str, append: bool) -> TaskArtifactUpdateEvent {
    let artifact = Artifact {
        artifact_id: id.into(),
        metadata: Some([(text, 1)].into()),
        ..Artifact::new(text)
    };
    TaskArtifactUpdateEvent {
        task_id: "t".into(),
        artifact: Some(artifact),
        append,
        ..Default::default()
    }
}

fn status(task: &str, status: TaskStatus) -> TaskStatusUpdateEvent {
    TaskStatusUpdateEvent { task_id: task.into(), status: Some(status), ..Default::default() }
}

#[test]
fn chunks_are_appended_and_other_artifacts_replaced() {
    let mut task = Task::default();
    for event in [
        chunk("a", "x", false),
        chunk("b", "old", false),
        chunk("a", "y", true),
        chunk("b", "new", false),
    ] {
        task.apply(event).unwrap();
    }
    assert_eq!((task.id.as_str(), task.text().as_str()), ("t", "xy\nnew"));
    assert_eq!(task.artifacts[0].metadata, Some([("x", 1), ("y", 1)].into()));
    assert_eq!(task.artifacts[1].metadata, Some([("new", 1)].into()));
}

#[test]
fn a_replaced_status_message_joins_the_history_once() {
    let question = Message::agent("Which city?");
    for listed in [vec![], vec![question.clone()]] {
        let mut task = Task { history: listed, ..Task::default() };
        task.apply(status(
            "t",
            TaskStatus::new(TaskState::InputRequired).with_message(question.clone()),
        ))
        .unwrap();
        task.apply(status("t", TaskStatus::new(TaskState::Working))).unwrap();
        assert_eq!((task.state(), task.history), (TaskState::Working, vec![question.clone()]));
    }
}

#[test]
fn a_refused_event_changes_nothing() {
    let mut task = Task::default();
    task.apply(status("t", TaskStatus::new(TaskState::Failed))).unwrap();
    let before = task.clone();
    assert_eq!(task.apply(chunk("a", "x", true)), Err(ApplyError::UnknownArtifact("a".into())));
    assert_eq!(
        task.apply(status("u", TaskStatus::default())),
        Err(ApplyError::OtherTask("u".into()))
    );
    assert_eq!(
        task.apply(status("t", TaskStatus::new(TaskState::Working))),
        Err(ApplyError::Finished(TaskState::Failed))
    );
    assert_eq!(task.apply(TaskStatusUpdateEvent::default()), Err(ApplyError::Empty));
    assert_eq!(
        task.apply(StreamResponse::from_json(r#"{"heartbeat":{}}"#).unwrap()),
        Err(ApplyError::Empty)
    );
    assert_eq!(task, before);
}

#[test]
fn a_direct_reply_is_the_text_of_the_task() {
    let mut task = Task::default();
    task.apply(Message::agent("Sunny")).unwrap();
    assert_eq!(task.text(), "Sunny");
}
