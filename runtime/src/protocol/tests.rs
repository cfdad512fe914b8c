//! What one side writes, the other reads.

use a2a_forge::Document;
use a2a_forge::v1::{
    ErrorKind, GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTasksRequest, Operation,
    SubscribeToTaskRequest, TaskPushNotificationConfig, TaskState,
};
use http::StatusCode;

use super::json_rpc::{Envelope, write_error};
use super::{A2aError, ErrorCode, routes};

#[test]
fn every_error_crosses_every_binding_unchanged() {
    let codes = ErrorKind::ALL.iter().copied().map(ErrorCode::from).chain(ErrorCode::TRANSPORT);
    let errors =
        codes.map(|code| A2aError::new(code, "größe \"1\"\n").with_metadata("key", "value"));
    for error in errors.chain([A2aError::invalid("message.parts[0]", "empty")]) {
        let status = error.code().spelling().http;
        let mut json_rpc = Vec::new();
        write_error(&mut json_rpc, b"1", &error);
        assert_eq!(Envelope::read(&json_rpc).unwrap().outcome(), Some(Err(error.clone())));

        let http_json = error.to_http_json().to_string().into_bytes();
        for body in [json_rpc, http_json] {
            assert_eq!(A2aError::from_http(status, &body), error);
            assert_eq!(A2aError::from_http(StatusCode::OK, &body), error);
        }
        assert_eq!(A2aError::from(tonic::Status::from(error.clone())), error);
    }
}

#[test]
fn a_bare_status_is_never_taken_for_an_error_of_the_protocol() {
    let read = |status: u16| A2aError::from_http(status.try_into().unwrap(), b"<html>");
    assert_eq!(read(404).code(), ErrorCode::Other(404));
    assert_eq!(read(401).code(), ErrorCode::Unauthenticated);
    assert!(read(502).is_retryable() && read(502).message().contains("502"));
    assert_eq!(A2aError::from(tonic::Status::not_found("")).kind(), None);
}

fn assert_routed<R: Document>(operation: Operation, request: R) {
    let sent = routes::expand(operation.routes(), &request).unwrap();
    let (path, query) = sent.target.split_once('?').unwrap_or((&sent.target, ""));
    let (found, route) = routes::find(sent.method, path).unwrap();
    assert_eq!(found, operation, "{path}");
    let body = sent.body.unwrap_or_default();
    assert_eq!(routes::bind::<R>(route, path, query, &body).unwrap(), request, "{}", sent.target);
}

#[test]
fn any_text_crosses_a_path_or_query_unchanged() {
    const PIECES: &[&str] =
        &["a", "7", "true", "/", ":subscribe", "%2F", "?", "&", "=", "+", " ", "#", "é"];
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = |least| -> String {
        (0..random.usize(least..4)).map(|_| *random.choice(PIECES).unwrap()).collect()
    };
    for _ in 0..300 {
        let (tenant, id) = (text(0), text(1).into());
        let history_length = Some(0);
        assert_routed(
            Operation::GetTask,
            GetTaskRequest { tenant, id, history_length, ..Default::default() },
        );

        let (tenant, id) = (text(0), text(1).into());
        assert_routed(
            Operation::SubscribeToTask,
            SubscribeToTaskRequest { tenant, id, ..Default::default() },
        );

        let list = ListTasksRequest {
            tenant: text(0),
            context_id: text(0).into(),
            page_token: text(0),
            status: TaskState::Working,
            status_timestamp_after: "2026-04-09T08:15:30.5Z".parse().ok(),
            include_artifacts: Some(false),
            ..Default::default()
        };
        assert_routed(Operation::ListTasks, list);

        let (task_id, id) = (text(1).into(), text(1).into());
        let get = GetTaskPushNotificationConfigRequest { task_id, id, ..Default::default() };
        assert_routed(Operation::GetTaskPushNotificationConfig, get);

        let (task_id, url) = (text(1).into(), text(1));
        let create = TaskPushNotificationConfig { task_id, url, ..Default::default() };
        assert_routed(Operation::CreateTaskPushNotificationConfig, create);
    }
}
