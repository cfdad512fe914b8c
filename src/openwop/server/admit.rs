//! D.1: the checks that every request passes, and the command of each operation.

use super::{
    Caller, Command, Headers, Host, ListRuns, PushConfig, PushListing, PushSelection, Refusal,
    Reply, Request, StoredTask,
};
use crate::openwop::types::{Capability, Scope};
use crate::openwop::{BlobSink, table};
use crate::v1::{ErrorKind, Operation};

/// One request on its way in.
pub(super) struct Admission<'a> {
    pub host: &'a Host,
    pub caller: &'a Caller,
    pub headers: &'a Headers<'a>,
    pub stored: Option<&'a StoredTask>,
}

impl Host {
    /// Decides what a request asks of the host.
    ///
    /// `stored` is what the host has under [`Request::task_id`], whoever owns it. The request's
    /// `tenant` is never read. `blobs` gets the files of a message that starts a run.
    pub fn admit(
        &self,
        caller: &Caller,
        headers: &Headers<'_>,
        request: Request,
        stored: Option<&StoredTask>,
        blobs: &mut dyn BlobSink,
    ) -> Result<Command, Refusal> {
        self.versions.accept(headers.version)?;
        self.check_extensions(headers)?;
        table::needs(request.operation()).iter().try_for_each(|&needed| self.require(needed))?;
        request.validate()?;
        Admission { host: self, caller, headers, stored }.command(request, blobs)
    }

    pub(super) fn require(&self, capability: Capability) -> Result<(), Refusal> {
        match capability {
            _ if self.offers(capability) => Ok(()),
            Capability::PushNotifications => Err(ErrorKind::PushNotificationNotSupported.into()),
            _ => Err(Refusal::unsupported(format!("{} is not offered", capability.as_str()))),
        }
    }

    fn check_extensions(&self, headers: &Headers<'_>) -> Result<(), Refusal> {
        let is_asked_for =
            |uri| headers.extensions.is_some_and(|all| all.split(',').any(|it| it.trim() == uri));
        let mut listed = self.identity.capabilities.iter().flat_map(|it| &it.extensions);
        let missing = listed.find(|extension| extension.required && !is_asked_for(&extension.uri));
        missing.map_or(Ok(()), |extension| {
            let metadata = vec![("extension", extension.uri.clone())];
            Err(Refusal { metadata, ..ErrorKind::ExtensionSupportRequired.into() })
        })
    }
}

impl Admission<'_> {
    fn command(&self, request: Request, blobs: &mut dyn BlobSink) -> Result<Command, Refusal> {
        let open = |id: &str| self.caller.open(id, self.stored);
        let run_id = |id: &str| open(id).map(|run| run.run_id().clone());
        let streams = Operation::server_streams(request.operation());
        Ok(match request {
            Request::SendMessage(it) | Request::SendStreamingMessage(it) => {
                self.send(it, streams, blobs)?
            }
            Request::GetTask(it) => Command::Read {
                reply: Reply::with_history("historyLength", it.history_length)?,
                run_id: run_id(&it.id)?,
            },
            Request::ListTasks(it) => Command::List(ListRuns::new(self.caller, it)?),
            Request::CancelTask(it) => {
                if open(&it.id)?.is_finished() {
                    return Err(ErrorKind::TaskNotCancelable.into());
                }
                self.caller.require(Scope::RunsCancel)?;
                Command::Cancel { run_id: it.id }
            }
            Request::SubscribeToTask(it) if open(&it.id)?.is_finished() => {
                return Err(Refusal::unsupported("the task has ended"));
            }
            Request::SubscribeToTask(it) => Command::Subscribe { run_id: it.id },
            Request::CreateTaskPushNotificationConfig(it) => {
                open(&it.task_id)?;
                Command::CreatePush(PushConfig::new(it, &self.host.egress)?)
            }
            Request::GetTaskPushNotificationConfig(it) => {
                Command::GetPush(PushSelection { run_id: run_id(&it.task_id)?, id: it.id })
            }
            Request::DeleteTaskPushNotificationConfig(it) => {
                Command::DeletePush(PushSelection { run_id: run_id(&it.task_id)?, id: it.id })
            }
            Request::ListTaskPushNotificationConfigs(it) => {
                open(&it.task_id)?;
                Command::ListPush(PushListing::new(it)?)
            }
            Request::GetExtendedAgentCard(_) => Command::Card(self.host.card_for(self.caller)),
        })
    }
}
