//! The `params` and the `result` of each method.

use super::content::Tagged;
use super::members::{self, *};
use super::read::{self, Input};
use super::write::Output;
use super::{Convert, Error, LossKind, alike};
use crate::v1::{
    AuthenticationInfo, DeleteTaskPushNotificationConfigRequest, Empty,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, Message,
    SendMessageConfiguration, SendMessageRequest, SendMessageResponse, StreamResponse, Task,
    TaskArtifactUpdateEvent, TaskPushNotificationConfig, TaskStatusUpdateEvent,
    send_message_response, stream_response,
};
use crate::{DecodeError, Id, Json};

alike! {
    GetTaskRequest: TASK_QUERY_PARAMS,
    CancelTaskRequest: TASK_ID_PARAMS,
    SubscribeToTaskRequest: TASK_ID_PARAMS,
}

impl Convert for SendMessageRequest {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        Ok(Self {
            message: from.message("message")?,
            configuration: from.message("configuration")?,
            ..from.rest(MESSAGE_SEND_PARAMS)?
        })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(MESSAGE_SEND_PARAMS, self, |to, field| match field.name {
            "message" => to.message(field, &self.message),
            "configuration" => to.message(field, &self.configuration),
            _ => to.copy(field),
        })
    }
}

impl Convert for SendMessageConfiguration {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let push_config = from.take("pushNotificationConfig")?;
        Ok(Self {
            // 0.3 names no default, and its official servers wait unless told not to.
            return_immediately: from.plain("blocking")? == Some(false),
            task_push_notification_config: push_config.map(webhook).transpose()?,
            ..from.rest(MESSAGE_SEND_CONFIGURATION)?
        })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        let mut to = to.object(MESSAGE_SEND_CONFIGURATION);
        to.member("blocking").plain(&!self.return_immediately)?;
        to.fields(self, |to, field| match (field.name, &self.task_push_notification_config) {
            ("returnImmediately", _) => Ok(()),
            ("taskPushNotificationConfig", Some(config)) => {
                let mut to = to.member_for(field, "pushNotificationConfig");
                if !config.task_id.is_empty() {
                    to.key("taskId").lose(LossKind::Dropped);
                }
                write_webhook(config, to)
            }
            _ => to.copy(field),
        })?;
        to.end()
    }
}

/// Reads a push config without its task, which 0.3 names one level up.
fn webhook(from: Input<'_>) -> Result<TaskPushNotificationConfig, DecodeError> {
    let from = from.object()?;
    let authentication = from.message("authentication")?;
    Ok(TaskPushNotificationConfig { authentication, ..from.rest(PUSH_NOTIFICATION_CONFIG)? })
}

fn write_webhook(config: &TaskPushNotificationConfig, to: Output<'_>) -> Result<(), Error> {
    to.message(PUSH_NOTIFICATION_CONFIG, config, |to, field| match field.name {
        "taskId" => Ok(()),
        "authentication" => to.message(field, &config.authentication),
        _ => to.copy(field),
    })
}

impl Convert for TaskPushNotificationConfig {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let config = from.take("pushNotificationConfig")?.map(webhook).transpose()?;
        let task_id = from.or_default("taskId")?;
        from.drop_rest();
        Ok(Self { task_id, ..config.unwrap_or_default() })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        let mut to = to.object(TASK_PUSH_NOTIFICATION_CONFIG);
        to.text("taskId", &self.task_id);
        write_webhook(self, to.member("pushNotificationConfig"))?;
        to.end()
    }
}

impl Convert for AuthenticationInfo {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let mut first = None;
        if let Some(schemes) = from.take("schemes")? {
            schemes.elements(|scheme| {
                match (scheme.plain()?, &first) {
                    (name, None) => first = Some(name),
                    (_, Some(_)) => scheme.lose(LossKind::Dropped),
                }
                Ok(())
            })?;
        }
        let scheme = first.unwrap_or_default();
        Ok(Self { scheme, ..from.rest(PUSH_NOTIFICATION_AUTHENTICATION_INFO)? })
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(PUSH_NOTIFICATION_AUTHENTICATION_INFO, self, |to, field| match field.name {
            "scheme" if !self.scheme.is_empty() => {
                to.member("schemes").plain(&vec![self.scheme.clone()])
            }
            _ => to.copy(field),
        })
    }
}

/// Implements [`Convert`] for requests whose identifiers have other names in 0.3.
macro_rules! renamed {
    ($($type:ident: $members:ident { $($field:ident: $new:literal from $old:literal),* })*) => {$(
        impl Convert for $type {
            fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
                let from = from.object()?;
                Ok(Self { $($field: from.or_default($old)?,)* ..from.rest($members)? })
            }

            fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
                to.message($members, self, |to, field| match field.name {
                    $($new => Ok(to.text($old, &self.$field)),)*
                    _ => to.copy(field),
                })
            }
        }
    )*};
}

renamed! {
    GetTaskPushNotificationConfigRequest: GET_TASK_PUSH_NOTIFICATION_CONFIG_PARAMS {
        task_id: "taskId" from "id", id: "id" from "pushNotificationConfigId"
    }
    DeleteTaskPushNotificationConfigRequest: DELETE_TASK_PUSH_NOTIFICATION_CONFIG_PARAMS {
        task_id: "taskId" from "id", id: "id" from "pushNotificationConfigId"
    }
    ListTaskPushNotificationConfigsRequest: LIST_TASK_PUSH_NOTIFICATION_CONFIG_PARAMS {
        task_id: "taskId" from "id"
    }
}

impl Convert for ListTaskPushNotificationConfigsResponse {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let mut response = Self::default();
        if !from.is_null() {
            response.configs = from.elements(Convert::from_legacy)?;
        }
        Ok(response)
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        to.drop_all_but(self, &["configs"]);
        to.key("configs").list(&self.configs)
    }
}

impl Convert for GetExtendedAgentCardRequest {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        if from.is_null() { Ok(Self::default()) } else { from.object()?.rest(&[]) }
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        to.message(&[], self, |to, field| to.copy(field))
    }
}

impl Convert for Empty {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        if from.is_null() { Ok(Self::default()) } else { from.object()?.rest(&[]) }
    }

    fn to_legacy(&self, mut to: Output<'_>) -> Result<(), Error> {
        to.drop_all_but(self, &[]);
        to.plain(&Json::NULL)
    }
}

/// Whether an object is of one kind: by its tag or, lacking that, by the members that tell.
fn is_a(from: &read::Object<'_>, kind: Option<&Id>, members: Members, signs: &[&str]) -> bool {
    match kind {
        Some(kind) => members::tag(members) == Some(kind),
        None => signs.iter().all(|name| from.has(name)),
    }
}

impl Convert for SendMessageResponse {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        use stream_response::Payload;
        match StreamResponse::from_legacy(from)?.payload {
            Some(Payload::Task(task)) => Ok(task.into()),
            Some(Payload::Message(message)) => Ok(message.into()),
            _ => Err(from.mismatch("a task or a message")),
        }
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        use send_message_response::Payload;
        match &self.payload {
            Some(Payload::Task(task)) => to.unwrapped(self, "task", task),
            Some(Payload::Message(message)) => to.unwrapped(self, "message", message),
            _ => Ok(()),
        }
    }
}

impl Convert for StreamResponse {
    fn from_legacy(from: Input<'_>) -> Result<Self, DecodeError> {
        let from = from.object()?;
        let tag = from.take("kind")?;
        let kind = tag.map(Input::plain).transpose()?;
        let is_a = |members, signs| is_a(&from, kind.as_ref(), members, signs);
        if is_a(TASK_ARTIFACT_UPDATE_EVENT, &["artifact"]) {
            TaskArtifactUpdateEvent::from_object(&from).map(Self::from)
        } else if is_a(TASK_STATUS_UPDATE_EVENT, &["taskId", "status"]) {
            TaskStatusUpdateEvent::from_object(&from).map(Self::from)
        } else if is_a(TASK, &["status"]) {
            Task::from_object(&from).map(Self::from)
        } else if is_a(MESSAGE, &["parts"]) {
            Message::from_object(&from).map(Self::from)
        } else {
            Err(tag.unwrap_or(from.whole).mismatch("a task, a message or an update"))
        }
    }

    fn to_legacy(&self, to: Output<'_>) -> Result<(), Error> {
        use stream_response::Payload;
        match &self.payload {
            Some(Payload::Task(task)) => to.unwrapped(self, "task", task),
            Some(Payload::Message(message)) => to.unwrapped(self, "message", message),
            Some(Payload::StatusUpdate(event)) => to.unwrapped(self, "statusUpdate", event),
            Some(Payload::ArtifactUpdate(event)) => to.unwrapped(self, "artifactUpdate", event),
            _ => Ok(()),
        }
    }
}
