//! What `schema/mapping/` says. Each row is read from TOML as it stands here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TypeName;

/// Declares an enum whose values have a spelling and a description for the outputs.
macro_rules! vocabulary {
    ($(#[$attribute:meta])* $name:ident { $($(#[$default:meta])? $variant:ident = $spelled:literal: $meaning:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
        pub(crate) enum $name {
            $($(#[$default])? #[serde(rename = $spelled)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn spelled(self) -> &'static str {
                match self { $(Self::$variant => $spelled,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

vocabulary!(Table {
    C = "C": "Agent card",
    D1 = "D.1": "Operations",
    D2 = "D.2": "Message",
    D3 = "D.3": "Part and artifact",
    D4 = "D.4": "Task and state",
    D5 = "D.5": "Streams",
    D6 = "D.6": "Configuration and push",
    D7 = "D.7": "Errors",
    E = "E": "Identity",
    #[default]
    Unlisted = "unlisted": "Not in RFC 0152",
});

vocabulary!(Disposition {
    Mapped = "mapped": "It has a declared counterpart in a run, its events or its errors.",
    Recorded = "recorded": "It is kept with the task, and does not enter the run.",
    Control = "control": "It shapes the reply, and changes neither the run nor the record.",
    Derived = "derived": "The host computes it from what it routes and enforces.",
    Hint = "hint": "It may help to route a request, and never decides who the caller is.",
    #[default]
    Opaque = "opaque": "It may be carried along, but never becomes authority, a prompt, a tool call or a workflow variable.",
    Secret = "secret": "It is in no log, event, task record or reply.",
});

vocabulary!(Kind {
    #[default]
    Operation = "operation": "An A2A operation.",
    Field = "field": "A field of an A2A message.",
    Value = "value": "A value of an A2A enum.",
    Event = "event": "A type of OpenWOP run event.",
    Error = "error": "An A2A error.",
});

/// Of a message or enum as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    pub meaning: String,
    pub spec: Option<String>,
}

/// Of a field or an enum value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Row {
    pub disposition: Disposition,
    #[serde(default)]
    pub meaning: String,
    /// `check` fills in the owner's.
    pub table: Option<Table>,
    pub openwop: Option<String>,
    pub rule: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OperationRow {
    #[serde(skip_serializing)]
    pub meaning: String,
    #[serde(skip_serializing)]
    pub spec: Option<String>,
    pub disposition: Disposition,
    pub legacy: Option<String>,
    #[serde(default)]
    pub calls: Vec<String>,
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(skip_serializing)]
    pub rule: Option<String>,
}

vocabulary!(Outcome {
    #[default]
    Working = "working": "It goes on: the task status `working`.",
    Form = "form": "It waits for a form to be filled in: `input_required`.",
    Url = "url": "It waits for the user to visit a URL: `input_required`.",
    Result = "result": "It has a result: `completed`.",
    ErrorResult = "error-result": "It has a result with `isError`: `completed` too.",
    Cancelled = "cancelled": "It was stopped on request: `cancelled`.",
    Failed = "failed": "It ended in a JSON-RPC error: `failed`.",
});

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpRow {
    pub to: Outcome,
    #[serde(default)]
    pub from: Vec<Outcome>,
}

#[derive(Debug, Default)]
pub(crate) struct States {
    /// The enum of task states.
    pub name: TypeName,
    /// In the order of the enum.
    pub states: Vec<State>,
    /// The run status of each kind of interrupt.
    pub interrupts: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct State {
    pub name: String,
    pub variant: String,
    pub row: StateRow,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all(serialize = "camelCase"))]
pub(crate) struct StateRow {
    #[serde(skip_serializing)]
    pub meaning: String,
    pub phase: Phase,
    pub stored: Option<String>,
    #[serde(default)]
    pub from: Vec<String>,
    pub on_interrupt: Option<String>,
    pub to: String,
    pub subkind: Option<String>,
    pub reason: Option<String>,
    #[serde(skip_serializing)]
    pub rule: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Active,
    Interrupted,
    Terminal,
}

#[derive(Debug, Default)]
pub(crate) struct Events {
    pub types: Vec<(String, EventRow)>,
    /// The run events that each mapped member of the stream's message can give.
    pub members: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventRow {
    pub becomes: Vec<String>,
    pub status: Option<String>,
    #[serde(default)]
    pub waits: bool,
    pub kind: Option<String>,
    #[serde(default)]
    pub resolves: bool,
    #[serde(default)]
    pub crosses: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all(serialize = "camelCase"))]
pub(crate) struct ErrorRow {
    pub message: String,
    #[serde(default)]
    pub standard: bool,
    pub json_rpc: i32,
    pub grpc: GrpcStatus,
    pub former_grpc: Option<GrpcStatus>,
    pub http: u16,
    pub former_http: Option<u16>,
    pub openwop: String,
    #[serde(default)]
    pub details: BTreeMap<String, String>,
    #[serde(default)]
    pub answers: Vec<String>,
    #[serde(skip_serializing)]
    pub rule: Option<String>,
}

/// The statuses of gRPC, by their numbers.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum GrpcStatus {
    Cancelled = 1,
    Unknown,
    InvalidArgument,
    DeadlineExceeded,
    NotFound,
    AlreadyExists,
    PermissionDenied,
    ResourceExhausted,
    FailedPrecondition,
    Aborted,
    OutOfRange,
    Unimplemented,
    Internal,
    Unavailable,
    DataLoss,
    Unauthenticated,
}

impl GrpcStatus {
    pub fn spelled(self) -> String {
        heck::AsShoutySnakeCase(format!("{self:?}")).to_string()
    }
}

impl ErrorRow {
    /// The `ErrorInfo` reason of the error with this name.
    pub fn reason(&self, name: &str) -> Option<String> {
        (!self.standard).then(|| heck::AsShoutySnakeCase(Self::stem(name)).to_string())
    }

    /// The name without its last word, `Error`.
    pub fn stem(name: &str) -> &str {
        name.strip_suffix("Error").unwrap_or(name)
    }
}
