use a2a_forge::v1::{ErrorKind, Operation, rpc};
use a2a_forge::{Document, Route, Rpc};

#[test]
fn an_operation_has_its_name_in_every_binding() {
    let cancel = Operation::from_name("CancelTask").unwrap();
    assert_eq!(
        cancel.routes()[0],
        Route { method: "POST", path: "/tasks/{id}:cancel", body: Some("*") }
    );
    assert_eq!(cancel.routes()[1].path, "/{tenant}/tasks/{id}:cancel");
    assert_eq!(cancel.grpc_path(), "/lf.a2a.v1.A2AService/CancelTask");
    assert_eq!(Operation::from_legacy_name("tasks/cancel"), Some(cancel));
    assert_eq!((cancel.request_type(), cancel.response_type()), ("CancelTaskRequest", "Task"));
    assert_eq!(Operation::from_name("tasks/cancel"), None);
}

#[test]
fn subscribing_streams_and_takes_get_and_post() {
    let subscribe = rpc::SubscribeToTask::OPERATION;
    assert!(subscribe.server_streams() && !subscribe.client_streams());
    assert_eq!(<rpc::SubscribeToTask as Rpc>::Response::NAME, "StreamResponse");
    let routes = subscribe.routes().iter().filter(|route| route.path == "/tasks/{id}:subscribe");
    assert_eq!(routes.map(|route| route.method).collect::<Vec<_>>(), ["GET", "POST"]);
}

#[test]
fn an_error_is_known_by_its_code_or_its_reason() {
    for &error in ErrorKind::ALL {
        assert_eq!(ErrorKind::from_json_rpc_code(error.json_rpc_code()), Some(error));
        let is_of_a2a = (-32099..=-32001).contains(&error.json_rpc_code());
        assert_eq!(error.reason().and_then(ErrorKind::from_reason), is_of_a2a.then_some(error));
    }
    let error = ErrorKind::from_reason("TASK_NOT_CANCELABLE").unwrap();
    assert_eq!(
        (error.json_rpc_code(), error.grpc_code(), error.grpc_status(), error.http_status()),
        (-32002, 9, "FAILED_PRECONDITION", 400)
    );
}
