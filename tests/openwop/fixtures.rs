//! A host, its callers and its runs, and both translations over JSON values.

use std::io;

use a2a_forge::Bytes;
use a2a_forge::openwop::project::{HostDocument, Projector};
use a2a_forge::openwop::server::{
    Caller, Command, CreateRun, Headers, Host, Refusal, Request, StoredTask, Workflow,
};
use a2a_forge::openwop::stream::Translator;
use a2a_forge::openwop::types::{Capability, Scope};
use a2a_forge::openwop::{Major, blob_digest};
use a2a_forge::v1::{AgentCard, AgentSkill, ErrorKind, Operation, StreamResponse, Task};
use serde_json::{Value, json};

pub const RUN: &str = "acme/0123456789abcdef";
pub const TIME: &str = "2026-10-01T08:00:00Z";
/// It is also valid base64.
pub const CANARY: &str = "CANARY00";
pub const HOOK: &str = "https://hooks.example.com/a2a";

pub fn value(json: impl serde::Serialize) -> Value {
    serde_json::to_value(json).unwrap()
}

pub fn from<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// `base` with the members of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn blobs(bytes: &Bytes) -> io::Result<String> {
    Ok(format!("blob:{}", &blob_digest(bytes)[..8]))
}

pub fn interface(binding: &str, version: &str) -> Value {
    json!({"url": "https://host.example/a2a", "protocolBinding": binding, "protocolVersion": version})
}

pub fn identity() -> AgentCard {
    from(json!({
        "name": "Ledger", "description": "Runs workflows.", "version": "7",
        "supportedInterfaces": [interface("JSONRPC", "1.0")],
        "defaultInputModes": ["text/plain", "application/json", "image/*"],
        "defaultOutputModes": ["text/plain"],
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
    }))
}

pub fn workflow(id: &str) -> Workflow {
    let skill: AgentSkill = from(json!({"id": id, "name": id, "description": id, "tags": ["t"]}));
    Workflow::new(skill).with_inputs(["amount", "files"])
}

/// It offers nothing optional.
pub fn plain_host(major: Major, identity: AgentCard) -> Host {
    Host::new(major, identity).unwrap().routing(workflow("reconcile")).routing(workflow("payroll"))
}

pub fn host() -> Host {
    use Capability::*;
    plain_host(Major::V2, identity()).offering([
        Streaming,
        DurableTasks,
        PushNotifications,
        ExtendedCard,
    ])
}

pub fn caller(tenant: &str, principal: &str) -> Caller {
    use Scope::*;
    let scopes = [RunsCreate, RunsRead, RunsCancel, ApprovalsRespond];
    Caller::new(tenant, principal).with_scopes(scopes).with_workflows(["reconcile"])
}

pub fn ada() -> Caller {
    caller("acme", "ada")
}

/// The log of `RUN`. Event N happens N seconds after `TIME`.
pub fn log(events: &[(&str, Value)]) -> Vec<Value> {
    let events = events.iter().enumerate().map(|(sequence, (kind, payload))| {
        json!({"eventId": format!("event-{sequence}"), "runId": RUN, "type": kind, "payload": payload,
               "sequence": sequence, "timestamp": format!("2026-10-01T08:00:{sequence:02}Z")})
    });
    events.collect()
}

pub fn started() -> (&'static str, Value) {
    ("run.started", json!({"workflowId": "reconcile"}))
}

pub fn interrupt(kind: &str, data: Value) -> (&'static str, Value) {
    ("interrupt.requested", json!({"nodeId": "gate", "kind": kind, "key": "k", "data": data}))
}

pub fn approval() -> (&'static str, Value) {
    interrupt("approval", json!({"title": "Pay?", "actions": ["accept", "reject"]}))
}

pub fn question() -> (&'static str, Value) {
    interrupt("clarification", json!({"questions": [{"id": "q1", "question": "Which year?"}]}))
}

pub fn chunk(text: &str, is_last: bool) -> (&'static str, Value) {
    ("output.chunk", json!({"nodeId": "draft", "runId": RUN, "chunk": text, "isLast": is_last}))
}

pub fn feed(projector: &mut Projector, document: &Value) -> Vec<StreamResponse> {
    match HostDocument::parse(document.to_string().as_bytes()).unwrap() {
        HostDocument::Event(event) => projector.project(&event).unwrap(),
        HostDocument::Snapshot(snapshot) => projector.observe(&snapshot).unwrap(),
        other => panic!("{other:?}"),
    }
}

/// Ada's task, after its start and these events.
pub fn stored(events: &[(&str, Value)]) -> StoredTask {
    let mut projector = Projector::new(RUN).in_context("talk");
    for event in log(&[&[started()], events].concat()) {
        feed(&mut projector, &event);
    }
    StoredTask { owner: ada().owner().clone(), projector }
}

pub fn finished() -> StoredTask {
    stored(&[("run.completed", json!({}))])
}

/// One request, which a test changes before it is sent.
pub struct Call {
    pub host: Host,
    pub caller: Caller,
    pub headers: Headers<'static>,
    pub stored: Option<StoredTask>,
}

impl Call {
    pub fn new() -> Self {
        let headers = Headers { version: Some("1.0"), ..Headers::default() };
        Self { host: host(), caller: ada(), headers, stored: Some(stored(&[])) }
    }

    pub fn about(task: StoredTask) -> Self {
        Self { stored: Some(task), ..Self::new() }
    }

    pub fn to_plain_host() -> Self {
        Self { host: plain_host(Major::V2, identity()), ..Self::new() }
    }

    pub fn send(&self, operation: Operation, params: Value) -> Result<Command, Refusal> {
        let request = Request::from_json(operation, params.to_string().as_bytes())?;
        self.host.admit(&self.caller, &self.headers, request, self.stored.as_ref(), &mut blobs)
    }

    pub fn refusal(&self, operation: Operation, params: Value) -> ErrorKind {
        self.send(operation, params).unwrap_err().kind
    }

    pub fn create(&self, params: Value) -> CreateRun {
        let command = self.send(Operation::SendMessage, params).unwrap();
        let Command::Create(create) = command else { panic!("{command:?}") };
        create
    }

    /// The resume value that a reply gives.
    pub fn resume(&self, more: Value) -> Result<Value, ErrorKind> {
        match self.send(Operation::SendMessage, message(with(json!({"taskId": RUN}), more))) {
            Ok(Command::Resolve(resolve)) => Ok(value(resolve.body())["resumeValue"].take()),
            other => Err(other.unwrap_err().kind),
        }
    }
}

/// The params of a message with these members changed.
pub fn message(more: Value) -> Value {
    let message = json!({"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": "Go"}]});
    json!({"message": with(message, more)})
}

pub fn configured(configuration: Value) -> Value {
    with(message(json!({})), json!({"configuration": configuration}))
}

pub fn data(data: Value) -> Value {
    json!({"parts": [{"data": data}]})
}

/// The body of the run that a message creates.
pub fn body(more: Value) -> Value {
    value(Call::new().create(message(more)).body())
}

pub fn lines(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("{document}\n")).collect()
}

pub fn translate(mut translator: Translator<'_>, input: &str) -> Result<Vec<Value>, String> {
    let mut out = Vec::new();
    translator.push(input.as_bytes(), &mut out).map_err(|error| error.to_string())?;
    translator.finish(&mut out).map_err(|error| error.to_string())?;
    let lines = str::from_utf8(&out).unwrap().lines();
    Ok(lines.map(|line| serde_json::from_str(line).unwrap()).collect())
}

pub fn to_a2a(documents: &[Value]) -> Vec<Value> {
    translate(Translator::to_a2a(), &lines(documents)).unwrap()
}

pub fn to_openwop(major: Major, documents: &[Value]) -> Vec<Value> {
    translate(Translator::to_openwop(major, blobs), &lines(documents)).unwrap()
}

/// Checks that a stream is valid A2A that begins with its task, and returns the task at its end.
pub fn fold(stream: &[Value]) -> Task {
    assert!(stream[0]["task"].is_object(), "{stream:?}");
    let mut task = Task::default();
    for response in stream {
        assert!(!task.state().is_terminal(), "{response} follows the end");
        let response: StreamResponse = from(response.clone());
        assert_eq!(a2a_forge::Document::inspect(&response), []);
        task.apply(response).unwrap();
    }
    task
}

/// The states of a stream, without their prefix.
pub fn states(stream: &[Value]) -> Vec<&str> {
    let states = stream
        .iter()
        .flat_map(|it| ["task", "statusUpdate"].map(|key| &it[key]["status"]["state"]));
    states.filter_map(|state| state.as_str()?.strip_prefix("TASK_STATE_")).collect()
}

pub fn types(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

pub fn said(text: &str) -> Value {
    json!({"messageId": format!("said {text}"), "role": "ROLE_AGENT", "parts": [{"text": text}]})
}

/// A peer's status update, with more members of the status.
pub fn status(state: &str, more: Value) -> Value {
    let status = with(json!({"state": format!("TASK_STATE_{state}"), "timestamp": TIME}), more);
    json!({"statusUpdate": {"taskId": "t1", "contextId": "talk", "status": status}})
}

pub fn artifact(artifact: Value, append: bool, last_chunk: bool) -> Value {
    let artifact = with(json!({"artifactId": "a1"}), artifact);
    json!({"artifactUpdate": {"taskId": "t1", "contextId": "talk", "artifact": artifact,
                              "append": append, "lastChunk": last_chunk}})
}

pub fn text(text: &str) -> Value {
    json!({"parts": [{"text": text}]})
}

/// A valid request of each operation, about `RUN` where it is about a task.
pub fn requests() -> Vec<(Operation, Value)> {
    let push =
        json!({"taskId": RUN, "id": "p1", "url": HOOK, "authentication": {"scheme": "Basic"}});
    let send = configured(json!({"taskPushNotificationConfig": push}));
    let (by_id, config) = (json!({"id": RUN}), json!({"taskId": RUN, "id": "p1"}));
    let reply = message(with(json!({"taskId": RUN}), data(json!({"action": "accept"}))));
    vec![
        (Operation::SendMessage, send),
        (Operation::SendMessage, reply.clone()),
        (Operation::SendStreamingMessage, reply),
        (Operation::GetTask, by_id.clone()),
        (Operation::ListTasks, json!({})),
        (Operation::CancelTask, by_id.clone()),
        (Operation::SubscribeToTask, by_id),
        (Operation::CreateTaskPushNotificationConfig, push),
        (Operation::GetTaskPushNotificationConfig, config.clone()),
        (Operation::ListTaskPushNotificationConfigs, json!({"taskId": RUN})),
        (Operation::DeleteTaskPushNotificationConfig, config),
        (Operation::GetExtendedAgentCard, json!({})),
    ]
}
