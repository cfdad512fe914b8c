//! The translation table of RFC 0152: as rows to query, and as total functions both ways.
//!
//! ```
//! use a2a_forge::openwop::table::{self, Disposition};
//! use a2a_forge::openwop::types::RunStatus;
//! use a2a_forge::v1::TaskState;
//!
//! assert_eq!(table::task_state(RunStatus::Paused, None), TaskState::Working);
//! assert_eq!(table::run_state(&TaskState::Rejected).reason, Some("rejected_by_remote"));
//! assert_eq!(table::disposition("Message", "referenceTaskIds"), Disposition::Opaque);
//! ```

use super::types::{
    Capability, ErrorCode, EventType, HostOperation, InterruptKind, RunStatus, StoredState,
};

generated!("openwop/rows.rs");
generated!("openwop/functions.rs");

/// What RFC 0152 says of one operation, field, enum value, event type or error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The section of the RFC.
    pub table: Table,
    /// What kind of thing the row is about.
    pub kind: Kind,
    /// The message of a field, or the enum of a value. Empty for other kinds.
    pub owner: &'static str,
    /// The name in the proto, or of the event type or error.
    pub name: &'static str,
    /// The name in JSON, which differs from `name` only for a field.
    pub json_name: &'static str,
    /// What may be done with it.
    pub disposition: Disposition,
    /// What stands for it on the other side, if anything does.
    pub counterpart: Option<&'static str>,
    /// What else holds.
    pub rule: Option<&'static str>,
}

/// The OpenWOP side of a peer's task state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunState {
    /// The status of the run.
    pub status: RunStatus,
    /// `metadata.subkind` of a waiting run.
    pub subkind: Option<&'static str>,
    /// Why a failed run failed.
    pub reason: Option<&'static str>,
}

/// What a run event does to the status of its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    None,
    /// It sets this status.
    Status(RunStatus),
    /// It begins a wait, on this kind of interrupt or else on the one that its payload names.
    Wait(Option<InterruptKind>),
    /// It ends the wait of its node, and sets this status once no node waits.
    Resolve(RunStatus),
}

/// The row of a field, by its message and its proto or JSON name.
pub fn field(message: &str, field: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| {
        row.kind == Kind::Field
            && row.owner == message
            && [row.name, row.json_name].contains(&field)
    })
}

/// The disposition of a field. One that has no row is opaque.
pub fn disposition(message: &str, name: &str) -> Disposition {
    field(message, name).map_or(Disposition::Opaque, |row| row.disposition)
}

/// The rows of one section.
pub fn rows(table: Table) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.table == table)
}
