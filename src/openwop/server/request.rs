use super::Refusal;
use super::refusal::field_of;
use crate::openwop::TraceContext;
use crate::v1::{Operation, rpc};
use crate::{Document, Rpc, ValidationError};

/// What a request's transport says beside its body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headers<'a> {
    /// `A2A-Version`.
    pub version: Option<&'a str>,
    /// `A2A-Extensions`: URIs, separated by commas.
    pub extensions: Option<&'a str>,
    /// `traceparent` and `tracestate`.
    pub trace: Option<TraceContext>,
}

macro_rules! requests {
    ($($operation:ident),*) => {
        /// A request of one of the operations that D.1 maps.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "it is moved once, into `admit`")]
        pub enum Request {
            $(
                #[doc = concat!("The request of `", stringify!($operation), "`.")]
                $operation(<rpc::$operation as Rpc>::Request),
            )*
        }

        impl Request {
            /// Reads the `params` of a JSON-RPC call.
            pub fn from_json(operation: Operation, json: &[u8]) -> Result<Self, Refusal> {
                #[allow(unreachable_patterns, reason = "a later schema may have more operations")]
                let request = match operation {
                    $(Operation::$operation => Document::from_json(json).map(Self::$operation),)*
                    _ => return Err(crate::v1::ErrorKind::UnsupportedOperation.into()),
                };
                request.map_err(|error| Refusal::invalid(field_of(error.path()), error.kind()))
            }

            /// The operation.
            pub fn operation(&self) -> Operation {
                match self {
                    $(Self::$operation(_) => Operation::$operation,)*
                }
            }

            pub(super) fn validate(&self) -> Result<(), ValidationError> {
                match self {
                    $(Self::$operation(request) => request.validate(),)*
                }
            }
        }
    };
}

requests!(
    SendMessage,
    SendStreamingMessage,
    GetTask,
    ListTasks,
    CancelTask,
    SubscribeToTask,
    CreateTaskPushNotificationConfig,
    GetTaskPushNotificationConfig,
    ListTaskPushNotificationConfigs,
    DeleteTaskPushNotificationConfig,
    GetExtendedAgentCard
);

impl Request {
    /// The task that the request is about: the one to load for [`Host::admit`](super::Host::admit).
    pub fn task_id(&self) -> Option<&str> {
        let id = match self {
            Self::SendMessage(it) | Self::SendStreamingMessage(it) => &it.message.as_ref()?.task_id,
            Self::GetTask(it) => &it.id,
            Self::CancelTask(it) => &it.id,
            Self::SubscribeToTask(it) => &it.id,
            Self::CreateTaskPushNotificationConfig(it) => &it.task_id,
            Self::GetTaskPushNotificationConfig(it) => &it.task_id,
            Self::ListTaskPushNotificationConfigs(it) => &it.task_id,
            Self::DeleteTaskPushNotificationConfig(it) => &it.task_id,
            Self::ListTasks(_) | Self::GetExtendedAgentCard(_) => return None,
        };
        Some(id.as_str()).filter(|id| !id.is_empty())
    }
}
