//! An agent, and the bindings that another team would generate from its card.
//!
//! The descriptions in `inputs/awkward.json` hold code that fails, so this crate's doctests pass
//! only while no description becomes one.

#![deny(warnings)]

pub mod agent;

/// Generated from the card of [`agent::Warehouse`].
pub mod warehouse {
    include!(concat!(env!("OUT_DIR"), "/warehouse.rs"));
}

/// Generated from a card whose text is as awkward as can be.
pub mod awkward {
    include!(concat!(env!("OUT_DIR"), "/awkward.rs"));
}

/// Generated from a card with no schemas, and from local ones.
pub mod shop {
    include!(concat!(env!("OUT_DIR"), "/shop.rs"));
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/own-build.md")]
struct Page;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/contracts.md")]
struct ContractsPage;
