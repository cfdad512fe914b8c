//! The four operations on push configs. No reply has a secret.

use a2a_forge::openwop::server::PushListing;
use a2a_forge::v1::{
    DeleteTaskPushNotificationConfigRequest, Empty, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, TaskPushNotificationConfig,
};

use super::{Call, Engine};
use crate::A2aError;
use crate::server::push::Courier;
use crate::server::store::Webhook;

impl Engine {
    /// Comes before the request is read, since nothing else matters without it.
    pub fn courier(&self) -> Result<&Courier, A2aError> {
        self.courier.as_deref().ok_or_else(|| ErrorKind::PushNotificationNotSupported.into())
    }

    pub async fn create_push(
        &self,
        call: Call,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        self.check_tenant(&config.tenant)?;
        if config.task_id.is_empty() {
            return Err(A2aError::invalid("taskId", "required"));
        }
        // Only the owner of a task can have a name looked up.
        self.store.webhooks(call.key(&config.task_id)).await?;
        let webhook = self.webhook(&call, config, false).await?;
        let public = webhook.config.public().clone();
        self.store.add_webhook(webhook).await?;
        Ok(public)
    }

    pub async fn get_push(
        &self,
        call: Call,
        request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        self.check_tenant(&request.tenant)?;
        let configs = self.store.webhooks(call.key(&request.task_id)).await?;
        let found = configs.iter().map(|it| it.public()).find(|config| config.id == request.id);
        let none =
            || A2aError::because(ErrorKind::TaskNotFound, "the task has no such push config");
        found.cloned().ok_or_else(none)
    }

    pub async fn list_push(
        &self,
        call: Call,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse, A2aError> {
        self.check_tenant(&request.tenant)?;
        let listing = PushListing::new(request)?;
        Ok(listing.page(&self.store.webhooks(call.key(&listing.run_id)).await?))
    }

    pub async fn delete_push(
        &self,
        call: Call,
        request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<Empty, A2aError> {
        self.check_tenant(&request.tenant)?;
        self.store.remove_webhook(call.key(&request.task_id), &request.id).await?;
        Ok(Empty::default())
    }

    /// Checks a config, which may have come `with_message`.
    pub(super) async fn webhook(
        &self,
        call: &Call,
        config: TaskPushNotificationConfig,
        with_message: bool,
    ) -> Result<Webhook, A2aError> {
        let (owner, token) = (call.caller.principal().into(), config.token.clone());
        let admitted = self.courier()?.admit(config, self.limits.id_bytes).await;
        let config = admitted.map_err(|mut refusal| {
            if with_message {
                refusal = refusal.within("configuration.taskPushNotificationConfig");
            }
            A2aError::from(refusal)
        })?;
        Ok(Webhook { owner, config, token, is_legacy: call.is_legacy })
    }
}
