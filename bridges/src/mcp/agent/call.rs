//! One `tools/call` in flight, which may outlast the turn that began it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_forge::Id;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
    ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    ProgressNotificationParam, ProtocolVersion, RequestMetaObject, ServerResult,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::pool::Connection;
use crate::mcp::implementation;

pub(super) enum Event {
    Progress(String),
    /// The server asks while the call stays open, as it does before 2026-07-28.
    Question(Box<ElicitRequestParams>, oneshot::Sender<ElicitResult>),
    End(Box<Result<ServerResult, ServiceError>>),
}

/// Dropping it cancels the call.
pub(super) struct Call {
    events: tokio::sync::Mutex<mpsc::Receiver<Event>>,
    /// The way back for the answer to the open question.
    pub reply: Mutex<Option<oneshot::Sender<ElicitResult>>>,
    pub ended: CancellationToken,
    deadline: Instant,
}

impl Call {
    pub fn start(
        connection: Arc<Connection>,
        params: CallToolRequestParams,
        meta: RequestMetaObject,
        patience: Duration,
    ) -> Self {
        let (sender, events) = mpsc::channel(16);
        let (ended, deadline) = (CancellationToken::new(), Instant::now() + patience);
        let guard = ended.clone().drop_guard();
        tokio::spawn(async move {
            let listener = connection.service.service();
            *listener.asked.lock() = connection.is_legacy.then(|| sender.clone());
            let result = drive(&connection, params, meta, &sender, deadline).await;
            *listener.asked.lock() = None;
            drop((connection, guard));
            let _ = sender.send(Event::End(result.into())).await;
        });
        Self { events: events.into(), reply: Mutex::default(), ended, deadline }
    }

    pub async fn next(&self) -> Event {
        let event = self.events.lock().await.recv().await;
        event.unwrap_or_else(|| Event::End(Err(ServiceError::TransportClosed).into()))
    }
}

async fn drive(
    connection: &Connection,
    params: CallToolRequestParams,
    meta: RequestMetaObject,
    events: &mpsc::Sender<Event>,
    deadline: Instant,
) -> Result<ServerResult, ServiceError> {
    let (start, mut progress) = (Instant::now(), connection.service.service().progress.subscribe());
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let options = PeerRequestOptions::no_options().with_meta(meta);
    let mut handle = connection.service.send_cancellable_request(request, options).await?;
    loop {
        tokio::select! {
            result = &mut handle.rx => return result.unwrap_or(Err(ServiceError::TransportClosed)),
            note = progress.recv() => {
                let note = note.ok().filter(|note| note.progress_token == handle.progress_token);
                let Some(ProgressNotificationParam { progress, total, message, .. }) = note else { continue };
                let count = || total.map_or(progress.to_string(), |total| format!("{progress} of {total}"));
                // Progress that comes faster than it is stored is left out.
                let _ = events.try_send(Event::Progress(message.unwrap_or_else(count)));
            }
            () = events.closed() => break,
            () = sleep_until(deadline) => break,
        }
    }
    handle.cancel(Some("The task was canceled or has expired".into())).await?;
    Err(ServiceError::Timeout { timeout: start.elapsed() })
}

/// The calls in flight, by task.
#[derive(Default)]
pub(super) struct Calls(Mutex<HashMap<Id, Arc<Call>>>);

impl Calls {
    pub fn insert(&self, task: &Id, call: Call) -> Arc<Call> {
        let (mut calls, call) = (self.0.lock(), Arc::new(call));
        // A task that another replica has ended leaves its call behind.
        if calls.len() == calls.capacity() {
            calls.retain(|_, call| Instant::now() < call.deadline);
        }
        calls.insert(task.clone(), call.clone());
        call
    }

    pub fn get(&self, task: &Id) -> Option<Arc<Call>> {
        self.0.lock().get(task).cloned()
    }

    pub fn remove(&self, task: &Id) {
        self.0.lock().remove(task);
    }
}

/// Hears what the server sends unasked on one connection.
pub(super) struct Listener {
    /// The one call that a question can belong to.
    asked: Mutex<Option<mpsc::Sender<Event>>>,
    progress: broadcast::Sender<ProgressNotificationParam>,
}

impl Listener {
    pub fn new() -> Self {
        Self { asked: Mutex::default(), progress: broadcast::Sender::new(64) }
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        let elicitation = ElicitationCapability::new().with_form(Default::default());
        capabilities.elicitation = Some(elicitation.with_url(Default::default()));
        ClientConfig::new(capabilities, implementation())
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ((reply, answer), call) = (oneshot::channel(), self.asked.lock().clone());
        let question = Event::Question(request.into(), reply);
        match call {
            Some(call) => drop(call.send(question).await),
            None => drop(question),
        }
        Ok(answer.await.unwrap_or_else(|_| ElicitResult::new(ElicitationAction::Cancel)))
    }

    async fn on_progress(
        &self,
        note: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.progress.send(note);
    }
}
