//! Plain structs for everything that the emitters see.

pub(crate) mod names;
mod proto;
mod table;

pub(crate) use names::TypeName;
pub(crate) use proto::*;
pub(crate) use table::*;

/// The proto joined with its mapping. Every name in it is known to exist.
pub(crate) struct Model {
    pub proto: Proto,
    /// The URL that `spec` anchors point into.
    pub specification: String,
    pub states: States,
    /// A row for each of the states, in their order.
    pub mcp: Vec<McpRow>,
    pub events: Events,
    pub errors: Vec<(String, ErrorRow)>,
    /// The Rust types of the OpenWOP boundary schema.
    pub boundary: proc_macro2::TokenStream,
}
