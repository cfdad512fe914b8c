//! OpenWOP as the A2A server: a request becomes a [`Command`] or a [`Refusal`].
//!
//! One [`Host`] is the source of the card, of the discovery block and of what is admitted, so the
//! three cannot drift apart.

mod admit;
mod caller;
mod command;
mod discovery;
mod egress;
mod host;
mod inputs;
mod list;
mod push;
mod refusal;
mod request;
mod resume;
mod send;

pub use caller::{Caller, Owner, StoredTask};
pub use command::{Command, CreateRun, Delivery, Reply, ResolveInterrupt};
pub use discovery::Drift;
pub use egress::{Destination, Egress, EgressError};
pub use host::{Host, InvalidHost, Workflow};
pub use inputs::{Content, InputMapping};
pub use list::ListRuns;
pub use push::{PushConfig, PushListing, PushSelection};
pub use refusal::Refusal;
pub use request::{Headers, Request};
